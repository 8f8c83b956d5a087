"""How a channel is logged, learned from the readings so far: how long one stands, and how far apart they come.

Historians store a value every minute or five, or only when it changes. Silence means something else in each.
"""

import numpy as np

from lcspark.domain.grid import BINS_PER_HOUR, HOLD_BINS, HOLD_STEPS, LONGEST_STEP_BINS
from lcspark.domain.support.kernels import subkernel

QUICK_STEP_BINS = 6  # a log this quick needs no allowance
_INTERVALS = 8  # that are remembered
# A channel is kept on change if it skips rows at uneven intervals, and never writes the same value twice running.
_LEAST_SKIPS, _SKIPS_KEPT = 2.5, 0.99  # the share that is left after each reading
_FORGOTTEN_SKIPS = 0.3
_ON_CHANGE_HOLD_BINS = BINS_PER_HOUR

CADENCE_MEMORY = np.dtype(
    [
        ("readings", "i8"),
        ("last_bin", "i8"),
        ("intervals", "i8", (_INTERVALS,)),  # in bins; 0 where there has been none yet
        ("slow_for", "i8"),  # more readings for which a slow interval is among those
        ("step_bins", "i8"),  # the shortest of them; 0 in a quick log
        ("extra_hold_bins", "i8"),
        ("skips", "f8"),
        ("unbroken", "i8"),  # readings in successive bins
    ]
)


@subkernel
def note_reading(bin_number: int, skipped_rows: bool, repeated: bool, memory: np.void) -> None:
    """`skipped_rows`: other channels were written since this one last was. `repeated`: its value has not changed."""
    interval, count, intervals = bin_number - memory["last_bin"], memory["readings"], memory["intervals"]
    memory["last_bin"], memory["readings"] = bin_number, count + 1
    if not count:
        return
    before = intervals[(count - 1) % _INTERVALS]
    intervals[count % _INTERVALS], memory["unbroken"] = interval, memory["unbroken"] + 1 if interval == 1 else 0
    if repeated and interval <= max(HOLD_BINS, memory["step_bins"] + 1):  # a rarer repeat is a historian's heartbeat
        memory["skips"] = 0
    elif skipped_rows and before and interval > HOLD_STEPS * before:
        memory["skips"] += 1
    else:
        memory["skips"] = _SKIPS_KEPT * memory["skips"] if memory["skips"] > _FORGOTTEN_SKIPS else 0.0
    if interval > QUICK_STEP_BINS:
        memory["slow_for"] = _INTERVALS + 1
    if memory["slow_for"]:
        memory["slow_for"] -= 1
        _learn_step(memory)


@subkernel
def _learn_step(memory: np.void) -> None:
    """The hold goes by the second longest interval, since the longest may be an outage."""
    shortest, longest, second = 0, 0, 0
    for interval in memory["intervals"]:
        if interval:
            shortest = min(shortest or interval, interval)
            longest, second = max(longest, interval), max(second, min(longest, interval))
    memory["step_bins"] = shortest if second and shortest > QUICK_STEP_BINS else 0
    hold = round(HOLD_STEPS * second) if second <= LONGEST_STEP_BINS else 0
    memory["extra_hold_bins"] = max(hold - HOLD_BINS, 0)


@subkernel
def is_in_every_bin(memory: np.void) -> bool:
    """Whether a reading in the very next bin can teach nothing, and so needs only its bin to be kept."""
    return memory["unbroken"] > _INTERVALS and not memory["skips"]


@subkernel
def is_kept_on_change(memory: np.void) -> bool:
    return memory["skips"] > _LEAST_SKIPS


@subkernel
def hold_bins(memory: np.void) -> int:
    """For how many more bins the last reading stands."""
    return _ON_CHANGE_HOLD_BINS if is_kept_on_change(memory) else HOLD_BINS + memory["extra_hold_bins"]
