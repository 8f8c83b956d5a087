"""When a loss began, and what showed it: read from the sheet at the moment of the alarm."""

import numpy as np

from lcspark.domain.grid import TICKS_PER_MINUTE
from lcspark.domain.rig_states import RigState
from lcspark.signals.balance.sheet import NO_PUMP_CHANNEL

# The search goes back further than the loss has been suspected. Pits are suspected minutes after they begin to fall.
_SEARCH_RATIO, _SEARCH_EXTRA_MINUTES = 1.6, 8
_PIT_FALLING_MINUTES, _PIT_LATE_MINUTES = 0.3, 4
_PIT_LAG_TICKS = 4
_RAMP_TICKS = (1, 5, 11)  # how long returns take to fall to their new level
_LEAST_RETURNS_TICKS = 3
_STOPPED_MISFIT = 1  # added to a start within a stop: those fit alike, and the loss shows from the end of it
_ALL_VARIANCE_SHARE, _NO_VARIANCE = 1.001, 1e-12  # these keep a perfect fit and a flat series finite

_NO_RETURNS_SHORTFALL, _LEAST_TOLD_SHORTFALL, _LEAST_TOLD_M3 = 0.9, 0.01, 0.05  # in the evidence


def find_onset(ticks: np.ndarray) -> int:
    """The place of the last tick before the loss, in ticks that end at the alarm.

    It is the start at which a bend in the pits and a fall in returns together fit best.
    """
    last = ticks[-1]
    pit_minutes = last["pit_falling_minutes"] + _PIT_LATE_MINUTES * (last["pit_falling_minutes"] > _PIT_FALLING_MINUTES)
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
        ramps = [np.clip(since[:, running] / ramp, 0, 1) for ramp in _RAMP_TICKS]
        misfit += np.min([_misfit(shortfall, ramp) for ramp in ramps], axis=0)
    misfit[(ticks["flow"][1:] == 0) & ~ticks["on_trip_tank"][1:]] += _STOPPED_MISFIT
    return first + int(np.argmin(misfit))


def _misfit(series: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Log of the share of the variance left by a constant plus a positive multiple of each shape."""
    series, shapes = series - series.mean(), shapes - shapes.mean(axis=1, keepdims=True)
    explained = np.maximum((shapes * series).sum(axis=1), 0) ** 2 / ((shapes**2).sum(axis=1) + _NO_VARIANCE)
    return np.log(_ALL_VARIANCE_SHARE - explained / ((series**2).sum() + _NO_VARIANCE))


def describe_evidence(ticks: np.ndarray) -> str:
    """In a driller's words, from the ticks between the onset and the alarm."""
    first, last = ticks[0], ticks[-1]
    minutes = max(round((len(ticks) - 1) / TICKS_PER_MINUTE), 1)
    down_m3 = first["pit_unexplained_m3"] - last["pit_unexplained_m3"]
    if last["on_trip_tank"]:
        return f"trip tank down {max(down_m3, 0):.1f} m3 more than the steel moved in {minutes} min; pumps off"

    shortfall = float(ticks["shortfall"][len(ticks) // 2 :].mean())
    if not last["returns_known"]:
        returns = "no sound returns sensor"
    elif last["shortfall"] > _NO_RETURNS_SHORTFALL:
        returns = "no returns"
    elif shortfall > max(_LEAST_TOLD_SHORTFALL, last["returns_noise"]):
        returns = f"returns {shortfall:.0%} under expected for {minutes} min"
    else:
        returns = "no clear fall in returns"

    pits = f"pits down {down_m3:.1f} m3 in {minutes} min" if down_m3 >= _LEAST_TOLD_M3 else "pits not down yet"
    if last["pump_source"] == NO_PUMP_CHANNEL:
        pumps = "pumps not known"
    elif (ticks["flow"] == 0).any():
        pumps = "pumps restarted"
    else:
        pumps = "pump rate changed" if (ticks["rig_state"] == RigState.PUMP_RAMP).any() else "pumps steady"
    return "; ".join([returns, pits if last["pit_known"] else "no sound pit volume", pumps])
