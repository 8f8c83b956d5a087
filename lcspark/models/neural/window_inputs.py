"""A recipe's channels and wavelet bands as a network's input windows. Training and scoring both call this."""

from collections.abc import Mapping

import numpy as np

from lcspark.domain.support.kernels import kernel
from lcspark.models.channel_features import channel_features, end_to_end, last_rows
from lcspark.models.recipes import Recipe


def input_series(recipe: Recipe, channels: Mapping[str, np.ndarray]) -> np.ndarray:
    """(input, row): each channel's smoothed level and then the wavelet bands, worked out once along the series."""
    rows = np.arange(len(channels[recipe.channels[0]]))
    features = channel_features(recipe.model_copy(update={"levels": "raw"}), (), channels, rows)
    return np.ascontiguousarray(features.T, np.float32)


def input_windows(recipe: Recipe, series: np.ndarray, at: np.ndarray, knees: np.ndarray) -> np.ndarray:
    """(row of `at`, input, time). Past its knee an input grows as a square root, so connections drown nothing."""
    centred = len(recipe.channels) if recipe.levels == "change" else 0
    return _windows(series, at, recipe.window, centred, knees)


def case_inputs(recipe: Recipe, cases: np.ndarray, knees: np.ndarray | None = None) -> np.ndarray:
    """The same for (case, channel, time), real or generated, of `recipe.rows` rows. The default is no knee."""
    series = input_series(recipe, end_to_end(recipe, cases))
    return input_windows(recipe, series, last_rows(cases), np.full(len(series), np.inf) if knees is None else knees)


def usual_sizes(cases: np.ndarray) -> np.ndarray:
    """For each channel of (case, channel, time), the median size of its values that are not zero."""
    sizes = (np.abs(own[own != 0]) for own in cases.swapaxes(0, 1))
    return np.array([np.median(own) if len(own) else 1 for own in sizes], np.float64)


@kernel
def _windows(series: np.ndarray, at: np.ndarray, window: int, centred: int, knees: np.ndarray) -> np.ndarray:
    """The first `centred` inputs have their window's mean taken off."""
    out = np.empty((len(at), len(series), window), np.float32)
    for place in range(len(at)):
        for own in range(len(series)):
            values, bent = series[own, at[place] - window + 1 : at[place] + 1], out[place, own]
            total = 0.0
            if own < centred:
                for value in values:
                    total += value
            mean, sharpness = np.float32(total / window), np.float32(1 / knees[own])
            for row in range(len(values)):
                change = values[row] - mean
                bent[row] = change / np.sqrt(np.float32(1) + abs(change) * sharpness)
    return out
