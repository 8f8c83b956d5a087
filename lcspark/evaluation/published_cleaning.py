"""The papers' own cleaning of one channel of a whole well. All of it sees the future, so it never scores a well."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.interpolate import CubicSpline

_SIGMA_WINDOW = 61  # rows; the paper gives no size


def three_sigma_and_spline(series: np.ndarray) -> np.ndarray:
    """Rows over three standard deviations from the mean around them are dropped, and a cubic spline fills every gap."""
    around = pd.Series(series).rolling(_SIGMA_WINDOW, center=True, min_periods=1)
    is_outlier = np.abs(series - around.mean().to_numpy()) > 3 * around.std().to_numpy() + 1e-9 * np.abs(series)
    kept = np.flatnonzero(np.isfinite(series) & ~is_outlier)
    if len(kept) < 2:
        return series
    return CubicSpline(kept, series[kept])(np.clip(np.arange(len(series)), kept[0], kept[-1]))


def box_plot_and_mean(series: np.ndarray) -> np.ndarray:
    """Rows beyond the whiskers are dropped, and the mean of the rest fills every gap. No channel needs a mode."""
    known = series[np.isfinite(series)]
    if not len(known):
        return series
    lower, upper = np.quantile(known, [0.25, 0.75])
    is_kept = (series >= lower - 1.5 * (upper - lower)) & (series <= upper + 1.5 * (upper - lower))
    return np.where(is_kept, series, series[is_kept].mean())


CLEANINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "three-sigma-spline": three_sigma_and_spline,
    "box-plot-mean": box_plot_and_mean,
}
