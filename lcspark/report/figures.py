"""The two small figures that need no script: losses against depth, and a shapelet over its trace."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lcspark.report.wording import Units
from lcspark.workflows.history import Row
from lcspark.workflows.shape_match import Match

_MOST_BANDS = 12
SKETCH_WIDTH, SKETCH_HEIGHT = 240, 64


@dataclass
class Band:
    top: float  # in the unit shown
    bottom: float
    events: int = 0
    volume_m3: float = 0.0


def depth_bands(events: Iterable[Row], units: Units) -> list[Band]:
    """Even bands of hole depth, from the shallowest loss to the deepest. Dismissed events are left out."""
    factor = units.of("hole_depth")[1]
    losses = [
        (depth * factor, event["volume_m3"])
        for event in events
        if (depth := event["hole_depth_m"] or event["bit_depth_m"]) is not None and event["verdict"] != "dismissed"
    ]
    if not losses:
        return []
    shallowest, deepest = min(losses)[0], max(losses)[0]
    least = max((deepest - shallowest) / (_MOST_BANDS - 1), 10)
    step = next(size for digit in (1, 2, 5, 10) if (size := digit * 10 ** math.floor(math.log10(least))) >= least)
    bands = {it: Band(it * step, (it + 1) * step) for it in range(int(shallowest // step), int(deepest // step) + 1)}
    for depth, volume in losses:
        bands[int(depth // step)].events += 1
        bands[int(depth // step)].volume_m3 += volume
    return list(bands.values())


def sketch(match: Match) -> list[str]:
    """The points of two SVG polylines: the trace, and the shapelet."""
    both = np.array([match.trace, match.shapelet])
    heights = 4 + (SKETCH_HEIGHT - 8) * (both.max() - both) / np.ptp(both)
    across = np.linspace(4, SKETCH_WIDTH - 4, both.shape[1])
    return [" ".join(f"{x:.0f},{y:.0f}" for x, y in zip(across, line, strict=True)) for line in heights]
