"""Readings at any step to bins of the one grid. A bin closes when a later reading arrives."""

import math
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from lcspark.domain.channels import CHANNELS
from lcspark.domain.errors import InputError
from lcspark.domain.grid import BIN_US, HOLD_BINS
from lcspark.domain.support.kernels import kernel
from lcspark.domain.tables import TIME

_GAP_ROWS = HOLD_BINS + 2  # a reading's own bin, those that hold it, and one row for the rest of the gap
_CHANNEL_MEMORY = np.dtype([("sum", "f8"), ("count", "i8"), ("held", "f8"), ("held_bins", "i8")])
BIN_MEMORY = np.dtype(
    [
        ("readings", "i8"),
        ("last_time", "i8"),
        ("open_bin", "i8"),
        *((channel, _CHANNEL_MEMORY) for channel in CHANNELS),
    ]
)


@dataclass(frozen=True)
class Bins:
    numbers: np.ndarray  # counted from 1970
    widths: np.ndarray  # in bins: 1, except on the one row that stands for the rest of a gap
    is_gap: np.ndarray
    channels: dict[str, np.ndarray]  # each bin's mean, or the value still held; only the channels that have either


def close_bins(chunk: pa.Table | pa.RecordBatch, memory: np.void) -> Bins:
    """The bins that this chunk closes."""
    if chunk["time"].null_count:
        raise InputError("a reading has no time; leave such rows out")
    times = _writable(chunk["time"].cast(TIME, safe=False).cast(pa.int64()))
    if (times[1:] <= times[:-1]).any() or (len(times) and memory["readings"] and times[0] <= memory["last_time"]):
        raise InputError("a well's readings must come in time order, one row a time")
    numbers, widths, is_gap, slots = _lay_out(times, memory)
    channels = {}
    for channel in CHANNELS:
        given = channel in chunk.schema.names and chunk[channel].null_count < len(times)
        own = memory[channel]
        if given or own["count"] or own["held_bins"]:
            values = _writable(chunk[channel].cast(pa.float64())) if given else np.full(len(times), np.nan)
            channels[channel] = _means(values, slots, len(numbers), own)
    return Bins(numbers, widths, is_gap, channels)


def next_bin(memory: np.void) -> pa.Table:
    """A reading of nothing, just late enough to close the open bin."""
    times = [(int(memory["open_bin"]) + 1) * BIN_US] if memory["readings"] else []
    return pa.table({"time": pa.array(times, TIME)})


def _writable(column: pa.Array | pa.ChunkedArray) -> np.ndarray:
    """Numba would compile each kernel a second time for a read-only array."""
    return np.require(column.to_numpy(zero_copy_only=False), requirements=["C", "W"])


@kernel
def _lay_out(times: np.ndarray, memory: np.void) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The closed rows, and the row that each reading falls in. One past the last row is the open bin."""
    slots, bins = np.empty(len(times), np.int64), -(-times // BIN_US)
    if len(times) and not memory["readings"]:
        memory["open_bin"] = bins[0]
    rows, previous = 0, memory["open_bin"]
    for reading in range(len(times)):
        rows += min(bins[reading] - previous, _GAP_ROWS)
        slots[reading], previous = rows, bins[reading]
    numbers, widths, is_gap = np.empty(rows, np.int64), np.ones(rows, np.int64), np.zeros(rows, np.bool_)
    row, previous = 0, memory["open_bin"]
    for reading in range(len(times)):
        for later in range(slots[reading] - row):
            numbers[row + later] = previous + later
        if slots[reading] - row == _GAP_ROWS:
            gap = slots[reading] - 1
            numbers[gap], widths[gap], is_gap[gap] = bins[reading] - 1, bins[reading] - numbers[gap], True
        row, previous = slots[reading], bins[reading]
    if len(times):
        memory["readings"] += len(times)
        memory["last_time"], memory["open_bin"] = times[-1], previous
    return numbers, widths, is_gap, slots


@kernel
def _means(values: np.ndarray, slots: np.ndarray, rows: int, memory: np.void) -> np.ndarray:
    means = np.empty(rows)
    total, count, held, held_bins = memory["sum"], memory["count"], memory["held"], memory["held_bins"]
    row = 0
    for reading in range(len(values)):
        while row < slots[reading]:
            if count:
                held, held_bins = total if count == 1 else total / count, HOLD_BINS + 1
            means[row] = held if held_bins else np.nan
            total, count, held_bins, row = 0.0, 0, max(held_bins - 1, 0), row + 1
        if math.isfinite(values[reading]):
            total, count = total + values[reading], count + 1
    memory["sum"], memory["count"], memory["held"], memory["held_bins"] = total, count, held, held_bins
    return means
