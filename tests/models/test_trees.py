import json

import numpy as np
import pytest
import xgboost

from lcspark import InputError
from lcspark.models.trees import tree_arrays, tree_log_odds


def margins(booster, features):
    return booster.inplace_predict(features, predict_type="margin")


@pytest.mark.parametrize(("depth", "rows"), [(1, 1), (3, 33), (7, 500)])
def test_the_arrays_score_as_xgboost_does(depth, rows):
    rng = np.random.default_rng(depth)
    features = rng.integers(-5, 5, (2000, 6)).astype(np.float32)  # whole numbers fall exactly on thresholds
    labels = features[:, 0] * features[:, 1] + rng.standard_normal(2000) > 3
    features[rng.random(features.shape) < 0.1] = np.nan
    settings = {"objective": "binary:logistic", "max_depth": depth, "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(features, labels), 20)
    features = features[np.lexsort(features.T)[:: len(features) // rows]]  # so that blocks of rows go down together
    expected = margins(booster, features[:rows])
    np.testing.assert_allclose(tree_log_odds(tree_arrays(booster), features[:rows]), expected, atol=1e-5)
    with pytest.raises(InputError, match="more than the 0 features"):
        tree_log_odds(tree_arrays(booster), features[:, :0])


def test_a_learned_split_on_missing_alone_scores_as_xgboost_does():
    """From XGBoost 3.3 on, its threshold is -inf. The constraint is what puts the missing rows on the left."""
    rng = np.random.default_rng(0)
    labels = rng.random(200) < 0.5
    features = np.where(labels, rng.standard_normal(200), np.nan)[:, None]
    settings = {"objective": "binary:logistic", "monotone_constraints": (1,), "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(features, labels), 5)
    np.testing.assert_allclose(tree_log_odds(tree_arrays(booster), features), margins(booster, features), atol=1e-5)


LARGEST = float(np.finfo(np.float32).max)
EDGES = [-np.inf, -LARGEST, 0.0, LARGEST, np.inf]


@pytest.mark.parametrize("threshold", EDGES)
@pytest.mark.parametrize("default_left", [0, 1])
@pytest.mark.parametrize("node", [0, 1, 2])
def test_any_value_at_any_threshold_goes_the_way_xgboost_sends_it(threshold, default_left, node):
    corners = np.array([[-1, -1], [-1, 1], [1, -1], [1, 1]] * 10)
    labels = np.tile([0.1, 0.3, 0.6, 0.9], 10)
    settings = {"objective": "binary:logistic", "max_depth": 2, "lambda": 0, "nthread": 1}
    booster = xgboost.train(settings, xgboost.DMatrix(corners, labels), 1)
    model = json.loads(booster.save_raw("json"))
    (tree,) = model["learner"]["gradient_booster"]["model"]["trees"]
    assert len(set(tree["split_conditions"][3:])) == 4  # every leaf can be told from the others
    tree["split_conditions"][node], tree["default_left"][node] = threshold, default_left
    booster.load_model(bytearray(json.dumps(model).encode()))

    values = [np.nan, *EDGES]
    features = np.array([[first, second] for first in values for second in values], np.float32)
    arrays, expected = tree_arrays(booster), margins(booster, features)
    np.testing.assert_allclose(tree_log_odds(arrays, features), expected, atol=1e-5)
    np.testing.assert_allclose([tree_log_odds(arrays, row[None])[0] for row in features], expected, atol=1e-5)
