"""The bundled kind of model: boosted trees on the balance, wavelet and shapelet features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from lcspark.detector.features import Feature, balance_features, shapelet_features, wavelet_features
from lcspark.detector.tracing import Traces
from lcspark.domain.errors import InputError
from lcspark.models.scorers import to_probability
from lcspark.models.trees import tree_log_odds

Shapelets = Sequence[tuple[str, np.ndarray]]
_TREES_FILE = "trees.safetensors"


def all_features(traces: Traces, shapelets: Shapelets) -> Iterator[Feature]:
    yield from balance_features(traces)
    yield from wavelet_features(traces)
    yield from shapelet_features(traces, shapelets)


def feature_matrix(traces: Traces, shapelets: Shapelets, names: Sequence[str]) -> np.ndarray:
    """(tick, feature), in the order of `names`."""
    found = {name: values for name, _, values in all_features(traces, shapelets)}
    if missing := [name for name in names if name not in found]:
        raise InputError(f"the model needs the feature {missing[0]}, which this lcspark lacks; upgrade it")
    return np.array([found[name] for name in names], dtype=np.float32).T


@dataclass(frozen=True)
class BoostedTrees:
    features: tuple[str, ...]
    shapelets: Shapelets
    trees: dict[str, np.ndarray]

    channels = ()  # it scores whatever a well has
    history = 0

    def probabilities(self, traces: Traces, memory: dict[str, np.ndarray]) -> np.ndarray:
        return to_probability(tree_log_odds(self.trees, feature_matrix(traces, self.shapelets, self.features)))

    def save(self, folder: Path) -> dict[str, Any]:
        save_file(self.trees, folder / _TREES_FILE)
        shapelets = [{"residual": residual, "values": values.tolist()} for residual, values in self.shapelets]
        return {"features": self.features, "shapelets": shapelets}

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> "BoostedTrees":
        shapelets = [(shapelet["residual"], np.array(shapelet["values"])) for shapelet in settings["shapelets"]]
        return cls(tuple(settings["features"]), shapelets, load_file(folder / _TREES_FILE))
