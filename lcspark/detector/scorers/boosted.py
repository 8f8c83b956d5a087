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
from lcspark.signals.balance.sheet import NO_PUMP_CHANNEL

Shapelets = Sequence[tuple[str, np.ndarray]]
_QUIET_PADDLE_PROBABILITY = 0.6  # enough to ring at the normal sensitivity, and not at the low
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


def _quiet_paddle_falls(traces: Traces) -> np.ndarray:
    """A sustained fall of a quiet, trusted paddle at steady pumps, which the pits have not yet had time to answer.

    That is reason enough to ring. Trees would wait for the pits, since little is lost by their measure in the meantime.
    """
    ticks = traces.ticks
    fall, minutes = np.minimum(ticks["recent_shortfall"], ticks["shortfall"] + 0.01), ticks["returns_low_minutes"]
    noise = np.maximum(6 * ticks["returns_noise"], 3 * traces.returns_fall.ripple)
    clear = (ticks["returns_noise"] < 0.022) & (fall > np.maximum(np.maximum(noise, 2 * ticks["returns_doubt"]), 0.028))
    steady = ticks["returns_settled"] & (np.abs(traces.flow_fall.size[2]) < 0.015 * ticks["flow"])
    new = (traces.returns_fall.size[2] > np.maximum(traces.returns_fall.worst[2], 0.4 * fall)) & (minutes < 4)
    # Where there are pits but no pump channel, the pits soon tell a loss from a cut in rate.
    pits_wait = ~ticks["pit_known"] | (ticks["pump_source"] != NO_PUMP_CHANNEL)
    return clear & steady & pits_wait & (minutes > 1.4) & (ticks["pumping_minutes"] > 6) & (new | ~ticks["pit_known"])


@dataclass(frozen=True)
class BoostedTrees:
    features: tuple[str, ...]
    shapelets: Shapelets
    trees: dict[str, np.ndarray]

    channels = ()  # it scores whatever a well has
    history = 0

    def probabilities(self, traces: Traces, memory: dict[str, np.ndarray]) -> np.ndarray:
        log_odds = tree_log_odds(self.trees, feature_matrix(traces, self.shapelets, self.features))
        return np.maximum(to_probability(log_odds), _QUIET_PADDLE_PROBABILITY * _quiet_paddle_falls(traces))

    def save(self, folder: Path) -> dict[str, Any]:
        save_file(self.trees, folder / _TREES_FILE)
        shapelets = [{"residual": residual, "values": values.tolist()} for residual, values in self.shapelets]
        return {"features": self.features, "shapelets": shapelets}

    @classmethod
    def load(cls, folder: Path, settings: dict[str, Any]) -> "BoostedTrees":
        shapelets = [(shapelet["residual"], np.array(shapelet["values"])) for shapelet in settings["shapelets"]]
        return cls(tuple(settings["features"]), shapelets, load_file(folder / _TREES_FILE))
