"""Estimators, on scikit-learn's conventions. Each is imported on first use, so that scoring loads no scikit-learn."""

from importlib import import_module
from typing import Any

from lcspark.domain.support.extras import require

_MODULES = {
    "ShapeletTransform": "shapelet_transform",
    **dict.fromkeys(("SVM", "KNN", "Logistic", "ANN", "XGBoost", "RandomForest"), "classifiers"),
    **dict.fromkeys(("FusionNet", "SerialNet", "LSTM", "BiLSTM"), "neural.networks"),
    "TimeGAN": "neural.timegan",
    "RCGAN": "neural.rcgan",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    require(name, "sklearn")
    if _MODULES[name].startswith("neural."):
        require(name, "torch")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
