"""The two small figures that need no script: losses against depth, and a shapelet over its trace."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from lcspark.domain.rows import Row
from lcspark.report.well import Well
from lcspark.report.wording import Units
from lcspark.workflows.context.placing import depth_of
from lcspark.workflows.review.shape_match import Match

_MOST_BANDS, _THINNEST_BAND_M = 12, 20
SKETCH_WIDTH, SKETCH_HEIGHT = 240, 64


@dataclass
class Band:
    depths: str  # in the unit shown
    events: list[tuple[Well, Row]] = field(default_factory=list)  # downwards, dismissed ones too

    def count(self, counts_as: str) -> int:
        return sum(event["counts_as"] == counts_as for _, event in self.events)

    @property
    def volume_m3(self) -> float:
        return sum(event["volume_m3"] for _, event in self.events if event["counts_as"] == "loss")


def depth_bands(events: Iterable[tuple[Well, Row]], units: Units) -> list[Band]:
    """Even bands of hole depth, from the shallowest event to the deepest. Every event is in one."""
    factor, events = units.of("hole_depth")[1], sorted(events, key=lambda it: depth_of(it[1]) or math.inf)
    depths = [(depth_of(event) or math.nan) * factor for _, event in events]
    bands: dict[float | None, Band] = {}
    step = math.nan
    if known := list(filter(math.isfinite, depths)):
        least = max((max(known) - min(known)) / (_MOST_BANDS - 1), _THINNEST_BAND_M * factor)
        step = next(size for digit in (1, 2, 5, 10) if (size := digit * 10 ** math.floor(math.log10(least))) >= least)
        numbers = range(int(min(known) // step), int(max(known) // step) + 1)
        bands = {it: Band(f"{it * step:,} to {(it + 1) * step:,}") for it in numbers}
    for depth, event in zip(depths, events, strict=True):
        bands.setdefault(depth // step if math.isfinite(depth) else None, Band("not known")).events.append(event)
    return list(bands.values())


def sketch(match: Match) -> list[str]:
    """The points of two SVG polylines: the trace, and the shapelet."""
    both = np.array([match.trace, match.shapelet])
    heights = 4 + (SKETCH_HEIGHT - 8) * (both.max() - both) / np.ptp(both)
    across = np.linspace(4, SKETCH_WIDTH - 4, both.shape[1])
    return [" ".join(f"{x:.0f},{y:.0f}" for x, y in zip(across, line, strict=True)) for line in heights]
