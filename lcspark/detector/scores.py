"""The rows of `scores`: each bin carries the score of the last tick at or before it."""

import numpy as np
import pyarrow as pa

from lcspark.detector.binning import Bins
from lcspark.detector.state import State
from lcspark.detector.status import Reason, describe, is_scored
from lcspark.detector.tracing import PAST_TICKS, Traces, held_over_bins
from lcspark.domain.channels import LOSS_CHANNELS
from lcspark.domain.grid import BIN_S, BIN_US
from lcspark.domain.rig_states import RigState
from lcspark.domain.tables import TIME


def score_rows(state: State, bins: Bins, traces: Traces, status: np.ndarray, probabilities: np.ndarray) -> pa.Table:
    """`status` and `probabilities` begin with the tick before the new ones. Text columns are dictionary arrays."""
    ticks = traces.sheet[PAST_TICKS - 1 :]
    tick_of = held_over_bins(np.arange(len(ticks)), traces.at - state.model.scorer.history, bins)
    has_data = np.zeros(len(bins.numbers), dtype=bool)
    for channel in (*LOSS_CHANNELS, "trip_tank"):
        if channel in bins.channels:
            has_data |= np.isfinite(bins.channels[channel])

    kinds, kind_of = np.unique(np.append(status, Reason.NO_DATA), return_inverse=True)
    scored = is_scored(status)[tick_of] & has_data
    expecting = (ticks["returns_known"] & (ticks["flow"] > 0))[tick_of] & scored
    pit_known = ticks["pit_known"][tick_of] & has_data
    same = np.zeros(len(tick_of), np.int32)
    return pa.table(
        {
            "well": _words(same, [state.well]),
            "time": pa.array(bins.numbers * BIN_US, TIME),
            "probability": _numbers(probabilities, tick_of, scored),
            "status": _words(np.where(has_data, kind_of[tick_of], kind_of[-1]), [describe(int(k)) for k in kinds]),
            "rig_state": _words(ticks["rig_state"][tick_of], [rig_state.name.lower() for rig_state in RigState]),
            "model": _words(same, [state.model.name]),
            "seconds": bins.widths * BIN_S,
            "returns_pct_of_expected": _numbers(100 - 100 * ticks["shortfall"], tick_of, expecting),
            "pit_unexplained_m3": _numbers(ticks["pit_unexplained_m3"], tick_of, pit_known),
        }
    )


def _words(places: np.ndarray, words: list[str]) -> pa.Array:
    return pa.DictionaryArray.from_arrays(places.astype(np.int32, copy=False), pa.array(words, pa.string()), safe=False)


def _numbers(by_tick: np.ndarray, tick_of: np.ndarray, known: np.ndarray) -> pa.Array:
    buffers = [np.packbits(known, bitorder="little"), by_tick.astype(np.float32)[tick_of]]
    return pa.Array.from_buffers(pa.float32(), len(known), [pa.py_buffer(buffer) for buffer in buffers])
