"""The wavelet paper's kind of model: the fusion network, or one of its baselines, on windows of channels and bands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import load_file, save_file

from lcspark.detector.status import is_scored, tick_status
from lcspark.detector.tracing import Traces
from lcspark.domain.errors import InputError
from lcspark.models.compiled import to_probability
from lcspark.models.neural.compiled import CompiledNetwork
from lcspark.models.neural.window_inputs import input_series, input_windows
from lcspark.models.recipes import Recipe

_WEIGHTS_FILE = "network.safetensors"
_WINDOWS_AT_ONCE = 256  # they stay in the cache until the network reads them


@dataclass(frozen=True)
class NetworkWindows:
    recipe: Recipe  # with its channels settled
    knees: np.ndarray  # one for each input
    network: CompiledNetwork
    prior_log_odds: float  # the network learned from as many losses as normal windows; this restores their rarity

    @property
    def channels(self) -> tuple[str, ...]:
        return self.recipe.channels

    @property
    def history(self) -> int:
        return self.recipe.rows - 1

    def probabilities(self, traces: Traces, memory: dict[str, np.ndarray]) -> np.ndarray:
        probabilities, scored = np.full(len(traces.at), np.nan), is_scored(tick_status(traces))
        probabilities[scored] = to_probability(self.log_odds(traces.channels, traces.at[scored]) + self.prior_log_odds)
        return probabilities

    def log_odds(self, channels: dict[str, np.ndarray], at: np.ndarray) -> np.ndarray:
        """For the windows that end at these rows. It is NaN unless all that a window looks back over is known."""
        series, log_odds = input_series(self.recipe, channels), np.full(len(at), np.nan)
        if not len(series) == len(self.knees) == len(self.network.arrays["offsets"]):  # the kernels check no bounds
            raise InputError("the model's recipe does not fit its network; copy or train it again")
        unknown = np.append(0, np.cumsum(~np.isfinite(series).all(axis=0)))
        firsts = at + 1 - self.recipe.window
        ready = np.flatnonzero((firsts >= 0) & (unknown[at + 1] == unknown[np.maximum(firsts, 0)]))
        for first in range(0, len(ready), _WINDOWS_AT_ONCE):
            own = ready[first : first + _WINDOWS_AT_ONCE]
            log_odds[own] = self.network.log_odds(input_windows(self.recipe, series, at[own], self.knees))
        return log_odds

    def save(self, folder: Path) -> dict[str, Any]:
        save_file({**self.network.arrays, "knees": self.knees}, folder / _WEIGHTS_FILE)
        return {
            "recipe": self.recipe.model_dump(mode="json"),
            "form": self.network.form,
            "prior_log_odds": self.prior_log_odds,
        }


def load(folder: Path, settings: dict[str, Any]) -> NetworkWindows:
    arrays, recipe = load_file(folder / _WEIGHTS_FILE), Recipe.model_validate(settings["recipe"])
    knees = arrays.pop("knees")
    return NetworkWindows(recipe, knees, CompiledNetwork(settings["form"], arrays), settings["prior_log_odds"])
