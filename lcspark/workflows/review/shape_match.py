"""Which of a model's shapelets, if any, an alarm's own trace followed."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from lcspark.detector import Model
from lcspark.detector.features import SHAPELET_WINDOW_TICKS
from lcspark.detector.scorers.boosted import BoostedTrees
from lcspark.domain.channels import is_reading
from lcspark.domain.grid import BIN_US, TICK_BINS
from lcspark.domain.times import microseconds
from lcspark.workflows.review.history import History, Samples

_CLOSE = 0.7  # of a shapelet's own variation. A flat trace follows none of it.
_EVENTS_AT_ONCE = 128


@dataclass(frozen=True)
class Shape:
    column: str  # of `scores` or `readings`
    values: np.ndarray  # in that column's unit, about zero
    step_us: int
    window: int  # the steps before an alarm in which the model looks for it
    any_size: bool = False  # the model compares z-normalised stretches


@dataclass(frozen=True)
class Match:
    column: str
    shapelet: np.ndarray  # moved to the trace's level
    trace: np.ndarray
    start: int
    end: int
    closeness: float


def shapes_of(model: Model) -> list[Shape]:
    """The shapelets that can move its score: those that no tree asks about are left out."""
    scorer, shapes = model.scorer, []
    if isinstance(scorer, BoostedTrees):
        asked = {scorer.features[it // 2] for it in np.unique(scorer.trees["inputs"])}
        for residual, column, factor in (
            ("pit_unexplained_m3", "pit_unexplained_m3", 1),
            ("shortfall", "returns_pct_of_expected", -100),
        ):
            own = [factor * (values - values.mean()) for name, values in scorer.shapelets if name == residual]
            used = [values for number, values in enumerate(own) if f"{residual}_shapelet_{number}" in asked]
            shapes += [Shape(column, values, TICK_BINS * BIN_US, SHAPELET_WINDOW_TICKS) for values in used]
    elif recipe := getattr(scorer, "recipe", None):
        for shapelet in getattr(scorer, "shapelets", ()):
            if is_reading(str(shapelet.channel_name)):
                values = np.array(shapelet.values) - np.mean(shapelet.values)
                any_size = recipe.shapelets.normalise == "z"
                shapes.append(Shape(shapelet.channel_name, values, BIN_US, recipe.window, any_size))
    return [shape for shape in shapes if shape.values.any()]


class Matcher:
    """Give its `samples` the well's tables, then ask for `matches`."""

    def __init__(self, history: History, model: Model) -> None:
        self._shapes = shapes_of(model)
        self._events = [event for event in history.events if event["model"] == model.name]
        self._alarms = np.array([microseconds(event["alarm_time"]) for event in self._events], np.int64)
        self.samples = [
            Samples(shape.column, self._alarms[:, None] + shape.step_us * np.arange(1 - shape.window, 1))
            for shape in self._shapes
        ]

    def matches(self) -> dict[str, Match]:
        """The closest shapelet of each event that has a close one, by event id."""
        best: dict[str, Match] = {}
        for shape, samples in zip(self._shapes, self.samples, strict=True):
            for first in range(0, len(self._events), _EVENTS_AT_ONCE):
                rows = slice(first, first + _EVENTS_AT_ONCE)
                for row, match in _close_matches(shape, samples.values[rows], self._alarms[rows]):
                    name = self._events[first + row]["event_id"]
                    if name not in best or match.closeness > best[name].closeness:
                        best[name] = match
        return best


def _close_matches(shape: Shape, before_alarms: np.ndarray, alarms: np.ndarray) -> Iterator[tuple[int, Match]]:
    """For each row in which the shape fits closely, where it fits best."""
    traces = sliding_window_view(before_alarms, len(shape.values), axis=1)  # (event, start, step)
    levels = traces.mean(axis=2, keepdims=True)
    sizes = traces.std(axis=2, keepdims=True) / shape.values.std() if shape.any_size else np.ones_like(levels)
    sized = shape.values * sizes
    with np.errstate(invalid="ignore"):
        closeness = np.nan_to_num(1 - ((traces - levels - sized) ** 2).sum(axis=2) / (sized**2).sum(axis=2))
    for row in np.flatnonzero(closeness.max(axis=1) > _CLOSE).tolist():
        at = row, int(closeness[row].argmax())
        start = int(alarms[row]) + shape.step_us * (at[1] + 1 - shape.window)
        end = start + shape.step_us * (len(shape.values) - 1)
        yield row, Match(shape.column, levels[at] + sized[at], traces[at], start, end, float(closeness[at]))
