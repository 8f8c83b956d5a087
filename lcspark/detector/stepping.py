"""`step` and `flush`: the only scoring code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lcspark.detector.binning import Bins, next_bin
from lcspark.detector.day import Day, smallest_visible_rate
from lcspark.detector.model import Model
from lcspark.detector.scores import score_rows
from lcspark.detector.state import State, start
from lcspark.detector.status import is_scored, tick_status, unready
from lcspark.detector.tracing import PAST_TICKS, Traces
from lcspark.detector.tracker.event import Event
from lcspark.domain.settings import WellSettings
from lcspark.domain.tables import DAILY, EVENTS

# Raise it when the same readings and model give other results: lakes are then rescored, and training windows remade.
SCORING_VERSION = "1"
CHUNK_ROWS = 32_768  # large enough to hide the cost of a call, and small enough to stay in the cache


@dataclass(frozen=True)
class Scored:
    scores: pa.Table
    events: pa.Table
    daily: pa.Table
    channels: dict[str, np.ndarray]  # before cleaning, a value for each row of `scores`; absent ones are left out


def step(state: State, chunk: pa.Table | pa.RecordBatch) -> tuple[State, Scored]:
    """Take readings later than all before, and give the rows that are now final. The state given is left as it was."""
    state = state.copy()
    bins, scores, events, days = _advance(state, chunk)
    return state, _scored(state, bins, scores, events, days)


def flush(state: State) -> Scored:
    """The rows that later readings may still change: the open bin, the latest event and the day in progress."""
    state = state.copy()
    bins, scores, events, days = _advance(state, next_bin(state.tracer.memory[0]["bins"]))
    if state.day:
        if state.alarm.event:
            state.day.book(state.alarm.event)
            events.append(state.alarm.event)
        days.append(state.day.row(state.well, int(bins.numbers[-1]) + 1))
    return _scored(state, bins, scores, events, days)


def score_well(
    well: str, tables: Iterable[pa.Table], model: Model, settings: WellSettings | None = None
) -> Iterator[Scored]:
    """A well from its start to its end, in bounded pieces."""
    state = start(well, model, settings)
    for table in tables:
        for first in range(0, table.num_rows, CHUNK_ROWS):
            state, scored = step(state, table.slice(first, CHUNK_ROWS))
            yield scored
    yield flush(state)


def _advance(
    state: State, chunk: pa.Table | pa.RecordBatch
) -> tuple[Bins, pa.Table, list[Event], list[dict[str, Any]]]:
    bins, traces = state.tracer.trace(chunk, state.settings)
    status, probabilities = np.empty(0, np.int64), np.empty(0, np.float32)
    if len(traces.at):
        probabilities = state.model.scorer.probabilities(traces, state.learned).astype(np.float32)
        status = unready(tick_status(traces), np.isnan(probabilities))
    held = np.append(state.status, status), np.append(np.float32(state.probability), np.nan_to_num(probabilities))
    scores = score_rows(state, bins, traces, *held)
    state.status, state.probability = int(held[0][-1]), float(held[1][-1])
    scored_bins = bins.numbers[scores["probability"].is_valid().to_numpy()]
    events, days = _total_days(state, bins, scored_bins, traces, np.where(is_scored(status), probabilities, np.nan))
    return bins, scores, events, days


def _total_days(
    state: State, bins: Bins, scored_bins: np.ndarray, traces: Traces, probabilities: np.ndarray
) -> tuple[list[Event], list[dict[str, Any]]]:
    """Run the alarm a day at a time, so that an event open at the cut-off is shared between its days."""
    events: list[Event] = []
    days: list[dict[str, Any]] = []
    if not len(bins.numbers):
        return events, days
    ticks, scored = traces.ticks, np.isfinite(probabilities)
    seeping = scored & ticks["pit_settled"] & ticks["pit_known"]
    seeped = np.where(seeping, np.diff(traces.sheet["seeped_m3"][PAST_TICKS - 1 :]), np.nan)
    visible = np.where(scored, smallest_visible_rate(traces), np.nan)
    threshold = state.model.thresholds[state.settings.sensitivity]
    day = state.day or Day.starting_at(int(bins.numbers[0]), state.settings)
    while True:
        first, end = np.searchsorted(ticks["bin"], [day.first_bin, day.end_bin])
        final, in_alarm = state.alarm.advance(
            traces.sheet[first : PAST_TICKS + end], probabilities[first:end], threshold
        )
        day.add_ticks(seeped[first:end][~in_alarm], visible[first:end])
        day.scored_bins += int(np.diff(np.searchsorted(scored_bins, [day.first_bin, day.end_bin]))[0])
        for event in final:
            day.book(event)
        events += final
        if bins.numbers[-1] < day.end_bin:
            state.day = day
            return events, days
        if state.alarm.event:
            day.book(state.alarm.event)
        days.append(day.row(state.well, day.end_bin))
        day = Day.starting_at(day.end_bin, state.settings)


def _scored(state: State, bins: Bins, scores: pa.Table, events: list[Event], days: list[dict[str, Any]]) -> Scored:
    rows = [event.row(state.well, state.model.name, state.settings) for event in events]
    return Scored(scores, pa.Table.from_pylist(rows, EVENTS), pa.Table.from_pylist(days, DAILY), bins.channels)
