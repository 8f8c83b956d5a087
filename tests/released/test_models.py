"""Model folders that release 0.1.0 trained score as they did then."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

MODELS = Path(__file__).parent / "0.1.0" / "models"
BOOSTED = ["boosted", "boosted-afresh"]
CLASSIFIERS = ["svm", "knn", "logistic", "ann", "xgboost", "forest"]
NETWORKS = ["fusion", "serial", "lstm", "bilstm"]


@pytest.mark.parametrize("name", [*BOOSTED, *CLASSIFIERS, *NETWORKS])
def test_a_model_keeps_its_name_and_its_scores(name, run_cli, tmp_path):
    code, _, errors = run_cli("scan", MODELS / "well.csv.gz", "--model", MODELS / name, "--out", tmp_path)
    assert code == 0, errors
    now, then = pd.read_parquet(tmp_path / "scores.parquet"), pd.read_parquet(MODELS / "scores" / f"{name}.parquet")
    assert now["time"].tolist() == then["time"].tolist()
    assert set(now["model"]) == set(then["model"])
    # Another processor may round the last digits differently.
    np.testing.assert_allclose(now["probability"], then["probability"], rtol=1e-4)
