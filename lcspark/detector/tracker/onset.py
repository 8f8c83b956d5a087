"""When a loss began, read from the sheet at the moment of the alarm."""

import numpy as np

from lcspark.domain.grid import TICKS_PER_MINUTE

# The search goes back further than the loss has been suspected. Pits are suspected minutes after they begin to fall.
_SEARCH_RATIO, _SEARCH_EXTRA_MINUTES = 1.6, 8
_PIT_FALLING_MINUTES, _PIT_LATE_MINUTES = 0.3, 4
_PIT_LAG_TICKS = 4
_RAMP_TICKS = np.array([1, 5, 11])  # how long returns take to fall to their new level
_LEAST_RETURNS_TICKS = 3
_STOPPED_MISFIT = 1  # added to a start within a stop: those fit alike, and the loss shows from the end of it
_ALL_VARIANCE_SHARE, _NO_VARIANCE = 1.001, 1e-12  # these keep a perfect fit and a flat series finite


def find_onset(ticks: np.ndarray) -> int:
    """The place of the last tick before the loss, in ticks that end at the alarm.

    It is the start at which a bend in the pits and a fall in returns together fit best.
    """
    last = ticks[-1]
    pit_minutes = last["pit_falling_minutes"]
    if pit_minutes > _PIT_FALLING_MINUTES:
        pit_minutes += _PIT_LATE_MINUTES
    search_minutes = _SEARCH_RATIO * max(pit_minutes, last["returns_low_minutes"]) + _SEARCH_EXTRA_MINUTES
    first = max(len(ticks) - round(search_minutes * TICKS_PER_MINUTE), 0)
    ticks = ticks[first:]
    since = np.arange(len(ticks)) - np.arange(len(ticks) - 1)[:, None]  # (start, tick)
    if not len(since):
        return first
    misfit = np.zeros(len(since))
    if last["pit_known"]:
        bends = np.cumsum((since > _PIT_LAG_TICKS) & ticks["pit_settled"], axis=1)
        misfit += _misfit(-ticks["pit_steady_m3"], bends.astype(float))
    running = ticks["returns_known"] & (ticks["flow"] > 0)
    if running.sum() >= _LEAST_RETURNS_TICKS:
        shortfall = ticks["shortfall"][running].astype(float)
        ramps = np.clip(since[:, running] / _RAMP_TICKS[:, None, None], 0, 1)
        misfit += _misfit(shortfall, ramps).min(axis=0)
    misfit[(ticks["flow"][1:] == 0) & ~ticks["on_trip_tank"][1:]] += _STOPPED_MISFIT
    return first + int(np.argmin(misfit))


def _misfit(series: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Log of the share of the variance left by a constant plus a positive multiple of each shape."""
    series, shapes = series - series.mean(), shapes - shapes.mean(axis=-1, keepdims=True)
    explained = np.maximum((shapes * series).sum(axis=-1), 0) ** 2 / ((shapes**2).sum(axis=-1) + _NO_VARIANCE)
    return np.log(_ALL_VARIANCE_SHARE - explained / ((series**2).sum() + _NO_VARIANCE))
