"""Model folders that release 0.1.0 trained score as they did then."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tests.lake.support import slow_but

MODELS = Path(__file__).parent / "0.1.0" / "models"
BOOSTED = ["boosted", "boosted-afresh"]
CLASSIFIERS = ["svm", "knn", "logistic", "ann", "xgboost", "forest"]
NETWORKS = ["fusion", "serial", "lstm", "bilstm"]


def check_scores(run_cli, out, name, well):
    code, _, errors = run_cli("scan", MODELS / well, "--model", MODELS / name, "--out", out)
    assert code == 0, errors
    now, then = pd.read_parquet(out / "scores.parquet"), pd.read_parquet(MODELS / "scores" / f"{name}.parquet")
    assert now["time"].tolist() == then["time"].tolist()
    assert set(now["model"]) == set(then["model"])
    # Another processor may round the last digits differently.
    np.testing.assert_allclose(now["probability"], then["probability"], rtol=1e-4)


@pytest.mark.parametrize("name", slow_but([*BOOSTED, *CLASSIFIERS, *NETWORKS], *BOOSTED, "xgboost", "forest"))
def test_a_model_keeps_its_name_and_its_scores(name, run_cli, tmp_path):
    check_scores(run_cli, tmp_path, name, "well.csv.gz")


def test_a_model_that_splits_on_missing_alone_scores_as_xgboost_does(run_cli, tmp_path):
    """0.1.0 stored its trees rightly but scored them wrongly, so these scores are XGBoost's own."""
    check_scores(run_cli, tmp_path, "boosted-xgboost-3.4", "no-returns.csv.gz")
