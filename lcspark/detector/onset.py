"""When a loss began, and what showed it: read from the sheet at the moment of the alarm."""

import numpy as np

from lcspark.domain.grid import TICK_S, TICKS_PER_MINUTE
from lcspark.domain.rig_states import RigState
from lcspark.signals.balance.sheet import NO_PUMP_CHANNEL

_PIT_LAG_TICKS = 4
_RAMP_TICKS = (1, 5, 11)  # how long returns take to fall to their new level


def find_onset(ticks: np.ndarray) -> int:
    """The place of the last tick before the loss, in ticks that end at the alarm.

    It is the start at which a bend in the pits and a fall in returns together fit best.
    """
    last = ticks[-1]
    suspected_minutes = max(
        last["pit_falling_minutes"] + 4 * (last["pit_falling_minutes"] > 0.3), last["returns_low_minutes"]
    )
    first = max(len(ticks) - round((1.6 * suspected_minutes + 8) * TICKS_PER_MINUTE), 0)
    ticks = ticks[first:]
    since = np.arange(len(ticks)) - np.arange(len(ticks) - 1)[:, None]  # (start, tick)
    if not len(since):
        return first
    misfit = np.zeros(len(since))
    if last["pit_known"]:
        bends = np.cumsum((since > _PIT_LAG_TICKS) & ticks["pit_settled"], axis=1)
        misfit += _misfit(-ticks["pit_steady_m3"], bends.astype(float))
    running = ticks["returns_known"] & (ticks["flow"] > 0)
    if running.sum() > 2:
        shortfall = ticks["shortfall"][running].astype(float)
        ramps = [np.clip(since[:, running] / ramp, 0, 1) for ramp in _RAMP_TICKS]
        misfit += np.min([_misfit(shortfall, ramp) for ramp in ramps], axis=0)
    # Starts within a stop fit alike, and the loss shows from the end of it.
    misfit[(ticks["flow"][1:] == 0) & ~ticks["on_trip_tank"][1:]] += 1
    return first + int(np.argmin(misfit))


def _misfit(series: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """Log of the share of the variance left by a constant plus a positive multiple of each shape."""
    series, shapes = series - series.mean(), shapes - shapes.mean(axis=1, keepdims=True)
    explained = np.maximum((shapes * series).sum(axis=1), 0) ** 2 / ((shapes**2).sum(axis=1) + 1e-12)
    return np.log(1.001 - explained / ((series**2).sum() + 1e-12))


def describe_evidence(ticks: np.ndarray) -> str:
    """In a driller's words, from the ticks between the onset and the alarm."""
    first, last = ticks[0], ticks[-1]
    minutes = max(round((len(ticks) - 1) * TICK_S / 60), 1)
    down_m3 = first["pit_unexplained_m3"] - last["pit_unexplained_m3"]
    if last["on_trip_tank"]:
        return f"trip tank down {max(down_m3, 0):.1f} m3 more than the steel moved in {minutes} min; pumps off"

    shortfall = float(ticks["shortfall"][len(ticks) // 2 :].mean())
    if not last["returns_known"]:
        returns = "no sound returns sensor"
    elif last["shortfall"] > 0.9:
        returns = "no returns"
    elif shortfall > max(0.01, last["returns_noise"]):
        returns = f"returns {shortfall:.0%} under expected for {minutes} min"
    else:
        returns = "no clear fall in returns"

    pits = f"pits down {down_m3:.1f} m3 in {minutes} min" if down_m3 >= 0.05 else "pits not down yet"
    if last["pump_source"] == NO_PUMP_CHANNEL:
        pumps = "pumps not known"
    elif (ticks["flow"] == 0).any():
        pumps = "pumps restarted"
    else:
        pumps = "pump rate changed" if (ticks["rig_state"] == RigState.PUMP_RAMP).any() else "pumps steady"
    return "; ".join([returns, pits if last["pit_known"] else "no sound pit volume", pumps])
