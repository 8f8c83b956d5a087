"""Wells side by side against depth: where each formation, shoe, stretch of hole and loss is drawn."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np

from lcspark.domain.rows import Row
from lcspark.workflows.context.placing import WellContext, depth_of
from lcspark.workflows.context.settling import spelling_key
from lcspark.workflows.offsets.job import Study
from lcspark.workflows.offsets.wells import OffsetWell

HEIGHT = 640  # pixels, as are all places here
_MARGIN_SHARE, _LEAST_MARGIN_M = 0.04, 10
_MOST_TICKS = 12
_SMALLEST_RADIUS, _LARGEST_RADIUS = 4, 18
_GOLDEN_ANGLE_DEG = 137.5  # between hues, so that neighbours differ
Span = tuple[float, float]


@dataclass(frozen=True)
class Band:
    formation: str
    top: float
    base: float
    hue: int


@dataclass(frozen=True)
class Column:
    name: str
    well: OffsetWell | None  # None for the plan
    bands: list[Band]
    shoes: list[tuple[float, Row]]
    scored: list[Span]
    unscored: list[Span]
    events: list[tuple[float, float, Row]]  # each with its place and radius, the largest first


class DepthChart:
    """The axis is the truest depth that all the wells have. It covers the hole in the readings, and the plan's tops."""

    def __init__(self, study: Study, per_metre: float) -> None:
        """`per_metre` is how many of the shown unit make one."""
        wells = [well for well in study.wells if len(_along(well))]
        plan = study.plan.context if study.plan else None
        contexts = [well.context for well in wells]
        self._is_vertical = not any(np.isnan(well.context.vertical(_along(well))).any() for well in wells)
        self._is_subsea = self._is_vertical and all(it.header.get("datum_m") is not None for it in contexts)
        self.axis = "Vertical depth below sea level" if self._is_subsea else "Vertical depth"
        if not self._is_vertical:
            self.axis = "Measured depth"
        depths = [self._depths(well.context, _along(well)) for well in wells]
        depths += [self._depths(plan, [top["top_m"] for top in plan.tops])] if plan else []
        known = np.concatenate(depths or [np.zeros(1)])
        margin_m = max(_MARGIN_SHARE * np.ptp(known), _LEAST_MARGIN_M)
        self._range_m = (known.min() - margin_m, known.max() + margin_m)
        self.ticks = [(float(self._place(it / per_metre)), it) for it in _ticks(*np.multiply(self._range_m, per_metre))]
        self._hues: dict[str, int] = {}
        self._largest_m3 = max((event["volume_m3"] for well in wells for event in well.events), default=0) or 1
        self.columns = [self._column(well.name, well.context, well) for well in wells]
        if study.plan:
            self.columns.insert(0, self._column(study.plan.name, study.plan.context, None))

    def hue(self, formation: str) -> int:
        return self._hues.setdefault(spelling_key(formation), round(len(self._hues) * _GOLDEN_ANGLE_DEG + 45) % 360)

    def _depths(self, context: WellContext, along_m: Sequence[float] | np.ndarray) -> np.ndarray:
        along_m = np.asarray(along_m, np.float64)
        if not self._is_vertical:
            return along_m
        return context.vertical(along_m) - (context.header["datum_m"] if self._is_subsea else 0)

    def _place(self, depths_m: np.ndarray | float) -> np.ndarray:
        return np.round(np.interp(depths_m, self._range_m, (0, HEIGHT)), 1)

    def _column(self, name: str, context: WellContext, well: OffsetWell | None) -> Column:
        def places(along_m: Sequence[float] | np.ndarray) -> list[float]:
            along_m = np.asarray(along_m, np.float64)
            depths = self._depths(context, along_m)
            if well and np.isnan(depths).any():  # beyond the hole whose vertical depth was logged
                seen = _along(well)
                below_m = seen - self._depths(context, seen)
                depths = np.where(np.isnan(depths), along_m - np.interp(along_m, seen, below_m), depths)
            return list(self._place(depths).tolist())

        end = max(places(_along(well)[-1:])) if well else HEIGHT
        tops, bands = context.tops, []
        bases_m = [top["base_m"] or (below and below["top_m"]) for top, below in zip_longest(tops, tops[1:])]
        lowers = iter(places([base_m for base_m in bases_m if base_m]))
        for top, upper, base_m in zip(tops, places([top["top_m"] for top in tops]), bases_m, strict=True):
            if (lower := next(lowers) if base_m else end) > upper:
                bands.append(Band(top["formation"], upper, lower, self.hue(top["formation"])))
        cased = [section for section in context.sections if section.get("shoe_m")]
        shoes = [it for it in zip(places([it["shoe_m"] for it in cased]), cased, strict=True) if 0 < it[0] < HEIGHT]
        if well is None:
            return Column(name, None, bands, shoes, [], [], [])
        middles, is_scored = well.metres["depth_m"].to_numpy(), well.metres["scored"].to_numpy()
        scored, unscored = (_joined(places(_runs(middles[it]))) for it in (is_scored, ~is_scored))
        events = sorted((it for it in well.events if depth_of(it)), key=lambda it: -it["volume_m3"])
        radii = [
            max(_LARGEST_RADIUS * math.sqrt(it["volume_m3"] / self._largest_m3), _SMALLEST_RADIUS) for it in events
        ]
        drawn = zip(places([depth_of(it) or 0 for it in events]), np.round(radii, 1).tolist(), events, strict=True)
        return Column(name, well, bands, shoes, scored, unscored, list(drawn))


def _along(well: OffsetWell) -> np.ndarray:
    """The measured depths of its hole and its events, downwards."""
    return np.sort(np.append(well.metres["depth_m"].to_numpy(), [*filter(None, map(depth_of, well.events))]))


def _runs(middles_m: np.ndarray) -> np.ndarray:
    """The top and the bottom of each unbroken run of metres, in turn."""
    breaks = np.flatnonzero(np.diff(middles_m, prepend=-np.inf, append=np.inf) > 1)
    return np.column_stack([middles_m[breaks[:-1]] - 0.5, middles_m[breaks[1:] - 1] + 0.5]).ravel()


def _joined(ends: list[float]) -> list[Span]:
    """Runs that meet on the page are drawn as one."""
    spans: list[Span] = []
    for top, bottom in sorted(map(sorted, zip(ends[::2], ends[1::2], strict=True))):
        if spans and top <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(bottom, spans[-1][1]))
        else:
            spans.append((top, bottom))
    return spans


def _ticks(low: float, high: float) -> range:
    step = next(it for power in range(9) for each in (1, 2, 5) if (high - low) / (it := each * 10**power) < _MOST_TICKS)
    return range(math.ceil(low / step) * step, math.floor(high) + 1, step)
