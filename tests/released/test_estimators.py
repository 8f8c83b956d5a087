"""Files that release 0.1.0's estimators saved load with their settings, and answer as they did then."""

import json
from pathlib import Path

import numpy as np
import pytest
from safetensors.numpy import load_file

from lcspark import models
from tests.lake.support import slow_but

ESTIMATORS = Path(__file__).parent / "0.1.0" / "estimators"
SETTINGS = json.loads((ESTIMATORS / "settings.json").read_text())
INPUTS, OUTPUTS = load_file(ESTIMATORS / "inputs.safetensors"), load_file(ESTIMATORS / "outputs.safetensors")

CALLS = {
    "ShapeletTransform": lambda loaded: loaded.transform(INPUTS["cases"]),
    **dict.fromkeys(
        ["SVM", "KNN", "Logistic", "ANN", "XGBoost", "RandomForest"],
        lambda loaded: loaded.predict_proba(INPUTS["rows"]),
    ),
    **dict.fromkeys(["FusionNet", "SerialNet", "LSTM", "BiLSTM"], lambda loaded: loaded.predict_proba(INPUTS["cases"])),
    "TimeGAN": lambda loaded: loaded.sample(4, random_state=1),
    "RCGAN": lambda loaded: loaded.sample(4, y=1, random_state=1),
}


def load(name):
    return getattr(models, name).load(ESTIMATORS / f"{name}.safetensors")


@pytest.mark.parametrize("name", slow_but(SETTINGS, "SVM", "XGBoost", "RandomForest"))
def test_an_estimator_keeps_its_settings_and_its_answers(name):
    loaded = load(name)
    assert {setting: loaded.get_params()[setting] for setting in SETTINGS[name]} == SETTINGS[name]
    np.testing.assert_allclose(CALLS[name](loaded), OUTPUTS[name], atol=1e-5)


def test_shapelets_keep_where_they_were_cut_from():
    then = json.loads((ESTIMATORS / "shapelets.json").read_text())
    for shapelet, fields in zip(load("ShapeletTransform").shapelets_, then, strict=True):
        assert list(shapelet.values) == fields.pop("values")
        assert {name: getattr(shapelet, name) for name in fields} == fields
