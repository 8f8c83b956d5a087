"""Causal cleaning. Each filter keeps what it must remember in a record, and lets a real change through."""

import math

import numba
import numpy as np

from lcspark.domain.grid import HOLD_BINS

SPIKE_MEMORY = np.dtype([("rows", "i8"), ("last", "f8"), ("before_last", "f8")])
STEP_MEMORY = np.dtype(
    [
        ("anchored", "i8"),
        ("last", "f8"),
        ("removed", "f8"),  # the sum of all steps so far
        ("still_bins", "i8"),
        ("changes", "i8"),
        ("slope", "f8"),  # m3 a bin
        ("jitter", "f8"),  # the mean size of a change, apart from the slope
        ("last_step", "f8"),  # the previous change, if it was taken for a step
    ]
)
_FASTEST_M3_BIN = 0.5  # 6,000 L/min: more than any rig pumps
_SMALLEST_STEP_M3 = 0.17  # just over a barrel, the coarsest resolution of a pit sensor


@numba.njit(cache=True, nogil=True)
def remove_spikes(series: np.ndarray, memory: np.void) -> np.ndarray:
    """The median of each row and the two before it. A real step comes through one row late."""
    cleaned = np.empty(len(series))
    rows, last, before_last = memory["rows"], memory["last"], memory["before_last"]
    for row in range(len(series)):
        value = series[row]
        cleaned[row] = max(min(last, before_last), min(max(last, before_last), value)) if rows >= 2 else value
        if math.isnan(value):
            cleaned[row], rows = np.nan, -1
        rows, last, before_last = min(rows + 1, 2), value, last
    memory["rows"], memory["last"], memory["before_last"] = rows, last, before_last
    return cleaned


@numba.njit(cache=True, nogil=True)
def remove_steps(volume: np.ndarray, memory: np.void) -> tuple[np.ndarray, np.ndarray]:
    """A tank's volume without the jumps that no flow could make, and the size of each jump.

    An empty tank reads as unknown, since its level can no longer fall. What happens while it is unknown is left out.
    """
    cleaned, steps = np.full(len(volume), np.nan), np.zeros(len(volume))
    for row in range(len(volume)):
        value = volume[row]
        if not value > 0:
            memory["anchored"] = min(memory["anchored"], 0) if memory["last"] == 0 else -1
            continue
        if memory["anchored"] < 0:
            memory["removed"] += value - memory["last"]
            memory["slope"] = 0.0
        elif memory["anchored"] > 0:
            memory["still_bins"] += 1
            if value != memory["last"]:
                steps[row] = _step_in(value - memory["last"], memory)
                memory["removed"] += steps[row]
        memory["anchored"], memory["last"] = 1, value
        cleaned[row] = value - memory["removed"]
    return cleaned, steps


@numba.njit(cache=True, nogil=True)
def _step_in(change: float, memory: np.void) -> float:
    """The part of a change that is a step. Slow loggers repeat a value, so time runs from the last change."""
    bins = min(memory["still_bins"], HOLD_BINS)
    if memory["still_bins"] > HOLD_BINS:
        memory["slope"] = memory["last_step"] = 0.0
    memory["still_bins"] = 0
    surprise = change - memory["slope"] * bins
    jitter = memory["jitter"] if memory["changes"] > 5 else 0.15
    sudden = abs(surprise) > _SMALLEST_STEP_M3 + 0.03 * bins + 5 * jitter
    ratio = surprise / memory["last_step"] if memory["last_step"] else 0.0
    fading = 0 < ratio < 0.8 and abs(surprise) > 2 * jitter  # a step seen through the sensor's own smoothing
    sustained = 0.8 <= ratio < 3 and abs(change) < _FASTEST_M3_BIN * bins  # no step after all: a fast flow
    if (sudden or fading) and not sustained:
        memory["last_step"] = surprise
        return surprise
    memory["last_step"] = 0.0
    memory["changes"] += 1
    memory["slope"] += (1.0 if sustained else min(0.15 * bins, 0.6)) * surprise / bins
    memory["jitter"] += max(1 / memory["changes"], 0.01) * (abs(surprise) - memory["jitter"])
    return 0.0
