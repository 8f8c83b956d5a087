"""The offset wells: those drilled nearest to a position, each with its hole and its losses."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.errors import InputError
from lcspark.domain.rows import Row
from lcspark.workflows.context.placing import WellContext, by_well
from lcspark.workflows.review.views import Views

_EARTH_RADIUS_M = 6_371_000


@dataclass(frozen=True)
class OffsetWell:
    name: str
    context: WellContext
    metres: pa.Table  # its rows of `drilled_metres`, downwards
    events: Sequence[Row]  # those not dismissed, downwards
    distance_m: float | None = None


def drilled_wells(views: Views) -> list[OffsetWell]:
    """Those with any new hole or event, by name."""
    metres = by_well(views.drilled_metres, "depth_m")
    events = by_well(views.judged_events.filter(pc.field("counts_as") != "dismissed"), "hole_depth_m")
    return [
        OffsetWell(
            name,
            views.contexts[name],
            metres.get(name, views.drilled_metres[:0]),
            events[name].to_pylist() if name in events else (),
        )
        for name in sorted({*metres, *events})
    ]


def nearest_wells(
    wells: Sequence[OffsetWell], header: Row, count: int, within_m: float, notes: list[str]
) -> list[OffsetWell]:
    """The nearest first."""
    if header.get("latitude") is None and header.get("easting_m") is None:
        raise InputError("the plan has no position; add --position, or a file with its header")
    distances = [(distance_m(header, well.context.header), well) for well in wells]
    placed = sorted(((it, well) for it, well in distances if it is not None), key=lambda pair: pair[0])
    if not placed:
        kind = "a latitude and longitude" if header.get("latitude") is not None else "an easting and northing"
        raise InputError(
            f"no well with tops has {kind}, as the plan does; load the wells' headers with `lcspark context`, or give "
            "the plan's position in the same way as theirs"
        )
    if unplaced := [well.name for it, well in distances if it is None]:
        notes.append(f"left out the wells with no position like the plan's: {', '.join(unplaced)}")
    if placed[0][0] > within_m:
        raise InputError(
            f"the nearest well, {placed[0][1].name}, is {placed[0][0] / 1000:,.1f} km away; check the position and "
            "the order of its two numbers, or raise --within-km"
        )
    return [replace(it, distance_m=far) for far, it in placed[:count] if far <= within_m]


def distance_m(header: Row, other: Row) -> float | None:
    """Between two wellheads, on the map grid if both have one."""
    if header.get("easting_m") is not None and other.get("easting_m") is not None:
        return math.dist(*((it["easting_m"], it["northing_m"]) for it in (header, other)))
    if header.get("latitude") is None or other.get("latitude") is None:
        return None
    chord = math.dist(*(_on_a_unit_sphere(it["latitude"], it["longitude"]) for it in (header, other)))
    return 2 * _EARTH_RADIUS_M * math.asin(min(chord / 2, 1))


def _on_a_unit_sphere(latitude: float, longitude: float) -> tuple[float, float, float]:
    north, east = math.radians(latitude), math.radians(longitude)
    return math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)
