"""`step` and `flush`: the only scoring code."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lcspark.detector.binning import Bins, next_bin
from lcspark.detector.day import Day, book, smallest_visible_rate
from lcspark.detector.depths import depth_rows
from lcspark.detector.model import Model
from lcspark.detector.scores import score_rows, tick_verdicts
from lcspark.detector.state import State, start
from lcspark.detector.status import is_scored, tick_status, unready
from lcspark.detector.tracing import PAST_TICKS, Traces
from lcspark.detector.tracker.course import TRACK
from lcspark.detector.tracker.event import Event
from lcspark.domain.settings import WellSettings
from lcspark.domain.tables import DAILY, EVENTS

# Raise it when the same readings and model give other results: lakes are then rescored, and training windows remade.
SCORING_VERSION = "4"
CHUNK_ROWS = 32_768  # large enough to hide the cost of a call, and small enough to stay in the cache


@dataclass(frozen=True)
class Scored:
    scores: pa.Table
    events: pa.Table
    daily: pa.Table
    hole_depths: pa.Table
    channels: dict[str, np.ndarray]  # before cleaning, a value for each row of `scores`; absent ones are left out
    traces: Traces  # what the model saw


def step(state: State, chunk: pa.Table | pa.RecordBatch) -> tuple[State, Scored]:
    """Take readings later than all before, and give the rows that are now final. The state given is left as it was."""
    state = state.copy()
    return state, _advance(state, chunk, is_last=False)


def flush(state: State) -> Scored:
    """The rows that later readings may still change: the open bin, the latest event, and the days from its alarm on."""
    return _advance(state.copy(), next_bin(state.tracer.memory[0]["bins"]), is_last=True)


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


def threshold_of(model: Model, settings: WellSettings) -> float:
    if settings.threshold is not None and settings.threshold_model in (None, model.name):
        return settings.threshold
    return model.thresholds[settings.sensitivity]


def _advance(state: State, chunk: pa.Table | pa.RecordBatch, is_last: bool) -> Scored:
    bins, traces = state.tracer.trace(chunk, state.settings)
    status, probabilities = np.empty(0, np.int64), np.empty(0, np.float32)
    if len(traces.at):
        probabilities = state.model.scorer.probabilities(traces, state.learned).astype(np.float32)
        status = unready(tick_status(traces), np.isnan(probabilities))
    events, days, track = _total_days(state, bins, traces, np.where(is_scored(status), probabilities, np.nan))
    verdicts = np.concatenate([state.verdict, tick_verdicts(traces.ticks, status, probabilities, track)])
    scores, state.verdict = score_rows(state, bins, traces, verdicts), verdicts[-1:].copy()
    scored_bins = bins.numbers[scores["probability"].is_valid().to_numpy()]
    for day in (*days, *state.days):
        day.scored_bins += int(np.diff(np.searchsorted(scored_bins, [day.first_bin, day.end_bin]))[0])
    if is_last:
        if state.alarm.event:
            book(state.alarm.event, state.days)
            events.append(state.alarm.event)
        days += state.days
    return Scored(
        scores,
        _table([event.row(state.well, state.model.name, state.settings) for event in events], EVENTS),
        _table([day.row(state.well, int(bins.numbers[-1])) for day in days], DAILY),
        depth_rows(state.well, bins, traces, is_scored(status)),
        bins.channels,
        traces,
    )


def _total_days(
    state: State, bins: Bins, traces: Traces, probabilities: np.ndarray
) -> tuple[list[Event], list[Day], np.ndarray]:
    """Run the alarm a day at a time. A day is final only with the event that was open at its cut-off."""
    events, days, tracks = list[Event](), list[Day](), [np.empty(0, TRACK)]
    if not len(bins.numbers):
        return events, days, tracks[0]
    ticks, scored = traces.ticks, np.isfinite(probabilities)
    seeping = scored & ticks["pit_settled"] & ticks["pit_known"]
    seeped = np.where(seeping, np.diff(traces.sheet["seeped_m3"][PAST_TICKS - 1 :]), np.nan)
    visible = np.where(scored, smallest_visible_rate(traces), np.nan)
    threshold = threshold_of(state.model, state.settings)
    waiting = state.days = state.days or [Day.starting_at(int(bins.numbers[0]), state.settings)]
    while True:
        day = waiting[-1]
        first, end = np.searchsorted(ticks["bin"], [day.first_bin, day.end_bin])
        final, track = state.alarm.advance(traces.sheet[first : PAST_TICKS + end], probabilities[first:end], threshold)
        day.add_ticks(seeped[first:end][~track["in_event"]], visible[first:end])
        tracks.append(track)
        for event in final:
            book(event, waiting)
            days += waiting[:-1]
            del waiting[:-1]
        events += final
        if bins.numbers[-1] < day.end_bin:
            return events, days, np.concatenate(tracks)
        if latest := state.alarm.event:
            latest.at_cut_offs_m3.append(latest.volume_m3)
        else:
            days.append(waiting.pop())
        waiting.append(Day.starting_at(day.end_bin, state.settings))


def _table(rows: list[dict[str, Any]], schema: pa.Schema) -> pa.Table:
    """By way of one struct, which is several times as quick as `Table.from_pylist` for a few rows."""
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(schema)))
