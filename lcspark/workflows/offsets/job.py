"""An offset study: of the whole field, or of the wells around a planned one."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from lcspark.domain.errors import InputError
from lcspark.lake import Lake
from lcspark.lake.tables import NothingScored
from lcspark.readers.context.sheet import Options
from lcspark.readers.problems import counted, quoted
from lcspark.workflows.context.settling import spelling_key
from lcspark.workflows.offsets.plan import Plan, read_plan
from lcspark.workflows.offsets.risk import Risk, ranked_risks
from lcspark.workflows.offsets.wells import OffsetWell, drilled_wells, nearest_wells
from lcspark.workflows.review.views import Views

NO_TOPS = "no scored well of the lake has tops; load them with `lcspark context`"


@dataclass(frozen=True)
class Study:
    wells: Sequence[OffsetWell]
    risks: Sequence[Risk]
    plan: Plan | None = None
    notes: Sequence[str] = ()


def study_field(lake: Lake, views: Views | None = None) -> Study:
    wells = drilled_wells(views) if views else _wells(lake)
    return Study(wells, ranked_risks(wells), notes=[*_without_tops(wells), *_uncounted(wells)])


def study_plan(
    lake: Lake, paths: Iterable[Path | str], options: Options, *, position: str | None, nearest: int, within_km: float
) -> Study:
    if not within_km > 0:
        raise InputError("--within-km must be over 0")
    drilled = _wells(lake)
    if not (known := [well for well in drilled if well.context.tops]):
        raise InputError(NO_TOPS)
    datums = [datum for well in known if (datum := well.context.header.get("datum_m")) is not None]
    plan = read_plan(paths, options, position, median(datums or [0.0]))
    notes = [*plan.notes, *_without_tops(drilled)]
    wells = nearest_wells(known, plan.context.header, nearest, 1000 * within_km, notes)
    risks = ranked_risks(wells, plan.context.tops)
    notes += _uncounted(wells)
    notes += [_unknown(risk.formation, wells) for risk in risks if risk.share is None]
    return Study(wells, risks, plan, notes)


def _wells(lake: Lake) -> list[OffsetWell]:
    if not lake.has("events"):
        raise NothingScored(lake)
    return drilled_wells(Views(lake))


def _without_tops(wells: Sequence[OffsetWell]) -> list[str]:
    without = [well.name for well in wells if not well.context.tops]
    if not 0 < len(without) < len(wells):
        return []
    return [f"the ranking leaves out the wells with no tops: {', '.join(without)}"]


def _uncounted(wells: Sequence[OffsetWell]) -> Iterator[str]:
    """What makes the risks too low, or too high."""
    known = [well for well in wells if well.context.tops]
    if unplaced := [it for well in known for it in well.events if it["counts_as"] == "loss" and not it["formation"]]:
        losses, names = counted(len(unplaced), "loss event"), ", ".join(dict.fromkeys(it["well"] for it in unplaced))
        yield f"the ranking leaves out {losses} with no depth, or no top for it, in {names}"
    if known and not any(len(well.metres) for well in known):
        yield (
            "no metres of new hole are known, so only wells that lost mud are counted and the risks are too high; if "
            "an earlier release scored the lake, run `lcspark nightly`"
        )


def _unknown(formation: str, wells: Sequence[OffsetWell]) -> str:
    names = {spelling_key(top["formation"]): top["formation"] for well in wells for top in well.context.tops}
    note = f"the risk in {quoted(formation)} is not known: "
    if spelling_key(formation) in names:
        return note + "none of these wells was scored in it"
    near = difflib.get_close_matches(spelling_key(formation), names, 1)
    return note + "none of these wells has that top" + (f"; is it {quoted(names[near[0]])}?" if near else "")
