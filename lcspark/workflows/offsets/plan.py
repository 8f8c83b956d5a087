"""A well that has yet to be drilled, from files like those that `lcspark context` takes."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from lcspark.domain.context import CONTEXT
from lcspark.domain.errors import InputError
from lcspark.domain.rows import Row
from lcspark.readers.context.sheet import Options
from lcspark.readers.problems import quoted
from lcspark.workflows.context.placing import WellContext
from lcspark.workflows.context.reading import as_table, read_files
from lcspark.workflows.context.settling import Tables, settled

_UNNAMED = "The planned well"
_STRAIGHT_DOWN = [{"md_m": md, "inclination_deg": 0.0, "azimuth_deg": 0.0, "tvd_m": None} for md in (0.0, 1.0)]
_LIMITS_DEG = (90, 180)


@dataclass(frozen=True)
class Plan:
    name: str
    context: WellContext
    notes: list[str]


def read_plan(paths: Iterable[Path | str], options: Options, position: str | None, usual_datum_m: float) -> Plan:
    """With no survey it is vertical, and with no datum it has the usual one. Neither changes its ranking."""
    given = read_files(paths, options, lambda names, guessed: "" if guessed else names[0])
    named = {well.casefold(): well for wells in given.tables.values() for well in wells if well}
    if len(named) > 1:
        first, second, *_ = map(quoted, named.values())
        raise InputError(f"a plan is of one well, but its files name {first} and {second}; remove all but one")
    name = next(iter(named.values()), _UNNAMED)
    rows = {table: [row for own in wells.values() for row in own] for table, wells in given.tables.items()}
    if not rows["tops"]:
        raise InputError("the plan has no tops; give a file with the columns `formation, top (m)`")
    if not rows["surveys"]:
        rows["surveys"] = _STRAIGHT_DOWN
        given.notes.append("the plan has no survey, so it is taken as vertical")
    header: Row = {"datum_m": usual_datum_m}
    for row in rows["well_headers"]:
        header |= row
    if position is not None:
        header |= _position(position)
    rows["well_headers"] = [header]
    new: Tables = {table: {name: own} if own else {} for table, own in rows.items()}
    own = settled({table: {} for table in CONTEXT}, new, given.notes)
    survey = as_table("surveys", own["surveys"])
    return Plan(name, WellContext(own["tops"][name], own["sections"].get(name, ()), survey, header), given.notes)


def _position(text: str) -> Row:
    """Numbers too large for degrees are on the map grid."""
    try:
        first, second = map(float, text.replace(",", " ").split())
    except ValueError:
        first = second = math.nan
    if not math.isfinite(first + second):
        raise InputError(
            f"the position {quoted(text)} is not two numbers; give LATITUDE,LONGITUDE in decimal degrees, or "
            "EASTING,NORTHING in metres"
        )
    unknown = dict.fromkeys(("latitude", "longitude", "easting_m", "northing_m"))
    if abs(first) <= _LIMITS_DEG[0] and abs(second) <= _LIMITS_DEG[1]:
        return unknown | {"latitude": first, "longitude": second}
    return unknown | {"easting_m": first, "northing_m": second}
