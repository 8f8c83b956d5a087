"""A recipe's features of raw channels. Training and scoring both call this. A row depends on its window alone."""

from collections.abc import Mapping, Sequence

import numpy as np

from lcspark.domain.support.kernels import kernel
from lcspark.models.recipes import Recipe
from lcspark.models.shapelet import Shapelet
from lcspark.signals import shapelet_distances, wavelet_bands


def channel_features(
    recipe: Recipe, shapelets: Sequence[Shapelet], channels: Mapping[str, np.ndarray], at: np.ndarray
) -> np.ndarray:
    """(row of `at`, feature): each channel's level, then its wavelet bands, then the distance to each shapelet."""
    columns = [np.empty((len(at), 0)), *(levels(recipe, channels[name], at) for name in recipe.channels)]
    wavelets = recipe.wavelets
    for name in recipe.channels:
        if wavelets.bands and (wavelets.channels is None or name in wavelets.channels):
            series = channels[name]
            if wavelets.after_smoothing:
                series = _trailing_means(series, recipe.smoothing, np.arange(len(series)))
            columns.append(wavelet_bands(series, wavelets.family, wavelets.level, wavelets.bands, at=at))
    for each in shapelets:
        series = channels[recipe.channels[each.channel]]
        columns.append(shapelet_distances(series, [each.values], recipe.window, recipe.shapelets.normalise, at=at))
    return np.column_stack(columns)


def case_features(recipe: Recipe, shapelets: Sequence[Shapelet], cases: np.ndarray) -> np.ndarray:
    """The same for (case, channel, time), real or generated, of at least `recipe.rows` rows."""
    return channel_features(recipe, shapelets, end_to_end(recipe, cases), last_rows(cases))


def correlation(recipe: Recipe, cases: np.ndarray, is_loss: np.ndarray) -> float:
    """The size of the recipe's correlation between the label and the level of one channel's (case, time)."""
    from scipy.stats import pearsonr, spearmanr

    values = levels(recipe, cases.ravel(), last_rows(cases))
    values, is_loss = values[np.isfinite(values)], is_loss[np.isfinite(values)]
    if len(np.unique(values)) < 2 or len(np.unique(is_loss)) < 2:
        return 0.0
    return abs(float((spearmanr if recipe.select == "spearman" else pearsonr)(values, is_loss).statistic))


def levels(recipe: Recipe, series: np.ndarray, at: np.ndarray) -> np.ndarray:
    smoothed = _trailing_means(series, recipe.smoothing, at)
    return smoothed if recipe.levels == "raw" else smoothed - _trailing_means(series, recipe.window, at)


def end_to_end(recipe: Recipe, cases: np.ndarray) -> dict[str, np.ndarray]:
    return {name: cases[:, place].ravel() for place, name in enumerate(recipe.channels)}


def last_rows(cases: np.ndarray) -> np.ndarray:
    return np.arange(1, len(cases) + 1) * cases.shape[-1] - 1


@kernel
def _trailing_means(series: np.ndarray, rows: int, at: np.ndarray) -> np.ndarray:
    """Each is summed afresh, since a running sum would remember where the series was cut."""
    means = np.full(len(at), np.nan)
    for place, last in enumerate(at):
        if last >= rows - 1:
            total = 0.0
            for value in series[last - rows + 1 : last + 1]:
                total += value
            means[place] = total / rows
    return means
