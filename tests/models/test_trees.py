import numpy as np
import pytest
import xgboost

from lcspark import InputError
from lcspark.models.trees import tree_arrays, tree_log_odds


@pytest.mark.parametrize(("depth", "rows"), [(1, 1), (3, 33), (7, 500)])
def test_the_arrays_score_as_xgboost_does(depth, rows):
    rng = np.random.default_rng(depth)
    features = rng.integers(-5, 5, (2000, 6)).astype(np.float32)  # whole numbers fall exactly on thresholds
    labels = features[:, 0] * features[:, 1] + rng.standard_normal(2000) > 3
    features[rng.random(features.shape) < 0.1] = np.nan
    settings = {"objective": "binary:logistic", "max_depth": depth, "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(features, labels), 20)
    expected = booster.inplace_predict(features[:rows], predict_type="margin")
    np.testing.assert_allclose(tree_log_odds(tree_arrays(booster), features[:rows]), expected, atol=1e-5)
    with pytest.raises(InputError, match="more than the 0 features"):
        tree_log_odds(tree_arrays(booster), features[:, :0])
