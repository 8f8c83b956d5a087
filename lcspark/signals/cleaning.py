"""Causal cleaning. Each filter keeps what it must remember in a record, and lets a real change through."""

import numpy as np

from lcspark.domain.grid import LONGEST_STEP_BINS
from lcspark.domain.support.kernels import kernel, subkernel

SPIKE_MEMORY = np.dtype([("rows", "i8"), ("last", "f8"), ("before_last", "f8")])
RAMP_MEMORY = np.dtype([("known", "i8"), ("target", "f8"), ("slope", "f8"), ("rows_left", "i8")])
STEP_MEMORY = np.dtype(
    [
        ("started", "i8"),
        ("last", "f8"),
        ("removed", "f8"),  # the sum of all steps so far
        ("level", "f8"),  # the reading, smoothed; during a step, what it would have been without it
        ("slope", "f8"),  # m3 a bin, over the last half minute
        ("drift", "f8"),  # and over the last three
        ("jitter", "f8"),  # the mean size of a change, apart from the slope
        ("resolution", "f8"),  # the smallest change seen
        ("changes", "i8"),
        ("still_bins", "i8"),
        ("waiting_bins", "i8"),  # until a step is taken to be over
        ("last_step", "f8"),
        ("like_bins", "i8"),  # for which steps of about one size have followed each other
    ]
)
_SLOWEST_LOGGER_BINS = 6
_STILL_BINS, _STEP_SETTLES_BINS = 2 * _SLOWEST_LOGGER_BINS, _SLOWEST_LOGGER_BINS + 2
# A step is a surprise larger than the least size, a change in flow and the jitter together.
_SMALLEST_STEP_M3, _SMALLEST_STEP_RESOLUTIONS = 0.17, 1.2  # just over a barrel, and over the sensor's own step
_COARSEST_M3 = 1.0  # resolution of a pit sensor
_FLOW_CHANGE_M3_BIN, _STEP_JITTERS = 0.025, 5
_FIRST_JITTER_M3, _FIRST_JITTER_CHANGES = 0.15, 5
# Steps that follow each other, each within these ratios of the last, are a fast flow.
_LEAST_LIKE_RATIO, _MOST_LIKE_RATIO, _FAST_FLOW_BINS = 0.85, 3, 3
_FASTEST_M3_BIN = 0.5  # 6,000 L/min: more than any rig pumps
# The fraction of the way to a new value that is gone each bin.
_LEVEL_SMOOTHING, _DRIFT_SMOOTHING, _JITTER_SMOOTHING = 0.15, 0.03, 0.01
_SLOPE_SMOOTHING, _MOST_SLOPE_SMOOTHING = 0.12, 0.5


@kernel
def remove_spikes(series: np.ndarray, lowest: float, highest: float, memory: np.void) -> np.ndarray:
    """The median of each row and the two before it. A real step comes through one row late.

    A value outside the bounds is unknown.
    """
    cleaned = np.empty(len(series))
    rows, last, before_last = memory["rows"], memory["last"], memory["before_last"]
    for row in range(len(series)):
        value = series[row]
        cleaned[row] = max(min(last, before_last), min(max(last, before_last), value)) if rows >= 2 else value
        if not lowest <= value <= highest:
            cleaned[row], rows = np.nan, -1
        rows, last, before_last = min(rows + 1, 2), value, last
    memory["rows"], memory["last"], memory["before_last"] = rows, last, before_last
    return cleaned


@kernel
def ramp_slow_log(series: np.ndarray, step_bins: np.ndarray, is_taken: np.ndarray, memory: np.void) -> np.ndarray:
    """Straight lines between a slow log's readings, one step late. Held, each would be a jump and then a standstill.

    In a slow log, only the rows that are taken count. One that is too slow to follow is unknown.
    """
    ramped = np.empty(len(series))
    known, target, slope, rows_left = memory["known"], memory["target"], memory["slope"], memory["rows_left"]
    for row in range(len(series)):
        value = series[row] if step_bins[row] <= LONGEST_STEP_BINS else np.nan
        if not (known and step_bins[row]):
            rows_left, slope = 0, 0.0
        elif not is_taken[row] and not np.isnan(value):
            value = target
        elif value != target:
            rows_left, slope = step_bins[row], (value - (target - slope * rows_left)) / step_bins[row]
        known, target, rows_left = not np.isnan(value), value, max(rows_left - 1, 0)
        ramped[row] = target - slope * rows_left
    memory["known"], memory["target"], memory["slope"], memory["rows_left"] = known, target, slope, rows_left
    return ramped


@kernel
def remove_steps(volume: np.ndarray, memory: np.void) -> tuple[np.ndarray, np.ndarray]:
    """A tank's volume without the jumps that no flow could make, and the size of each jump.

    A jump is measured once the level has settled, so one that comes straight back removes nothing. An empty tank
    reads as unknown, since its level can no longer fall, and what happens while it is unknown is left out.
    """
    cleaned, steps = np.full(len(volume), np.nan), np.zeros(len(volume))
    for row in range(len(volume)):
        value = volume[row]
        if not value > 0:
            memory["waiting_bins"], memory["slope"] = memory["started"], 0.0
            continue
        if not memory["started"]:
            memory["started"], memory["last"], memory["level"] = 1, value, value
        memory["still_bins"] += 1
        if memory["still_bins"] > _STILL_BINS:
            memory["slope"] = 0.0
        if value != memory["last"]:
            steps[row] = _step_in(value - memory["last"], memory)
            memory["last"] = value
        # Only a slope that has lasted is carried across a step.
        memory["level"] += memory["drift"] if memory["drift"] * memory["slope"] > 0 else 0.0
        if memory["waiting_bins"]:
            memory["waiting_bins"] -= 1
            cleaned[row] = memory["level"] - memory["removed"]
            if not memory["waiting_bins"]:
                memory["removed"] += value - memory["level"]
                memory["level"] = value
        else:
            memory["level"] += _LEVEL_SMOOTHING * (value - memory["level"])
            memory["drift"] += _DRIFT_SMOOTHING * (memory["slope"] - memory["drift"])
            cleaned[row] = value - memory["removed"]
    return cleaned, steps


@subkernel
def _step_in(change: float, memory: np.void) -> float:
    """The part of a change that is a step. Slow loggers repeat a value, so time runs from the last change."""
    bins, memory["still_bins"] = min(memory["still_bins"], _SLOWEST_LOGGER_BINS), 0
    surprise = change - memory["slope"] * bins
    jitter = memory["jitter"] if memory["changes"] > _FIRST_JITTER_CHANGES else _FIRST_JITTER_M3
    coarse = memory["resolution"] if memory["resolution"] <= _COARSEST_M3 else 0.0
    memory["resolution"] = min(memory["resolution"] or np.inf, abs(change))
    smallest = max(_SMALLEST_STEP_M3, _SMALLEST_STEP_RESOLUTIONS * coarse)
    if abs(surprise) > smallest + _FLOW_CHANGE_M3_BIN * bins + _STEP_JITTERS * jitter:
        alike = memory["last_step"] != 0 and _LEAST_LIKE_RATIO < surprise / memory["last_step"] < _MOST_LIKE_RATIO
        memory["like_bins"] = memory["like_bins"] + bins if alike and abs(change) < _FASTEST_M3_BIN * bins else 0
        memory["last_step"] = surprise
        if memory["like_bins"] < _FAST_FLOW_BINS:
            memory["waiting_bins"] = _STEP_SETTLES_BINS
            return surprise
        memory["waiting_bins"], memory["slope"] = 0, change / bins  # no step after all, but a fast flow
    elif not memory["waiting_bins"]:
        memory["changes"] += 1
        memory["slope"] += min(_SLOPE_SMOOTHING * bins, _MOST_SLOPE_SMOOTHING) * surprise / bins
        memory["jitter"] += max(1 / memory["changes"], _JITTER_SMOOTHING) * (abs(surprise) - memory["jitter"])
    memory["last_step"] = 0.0
    return 0.0
