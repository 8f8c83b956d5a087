"""Reads files, or a table in memory, to the readings of each well."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.support.memory import release_unused
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.readers.formats import open_logs, widened
from lcspark.readers.long.settling import settle
from lcspark.readers.long.sums import with_terms
from lcspark.readers.plan.bundles import KeptBundles
from lcspark.readers.plan.copies import NamedLog, copy_note, same_wells
from lcspark.readers.plan.layout import Plan
from lcspark.readers.plan.survey import Opener, survey_sources
from lcspark.readers.plan.well_names import folder_note
from lcspark.readers.problems import FileNotes, Problem, some_of
from lcspark.readers.profile import FileRule, Profile
from lcspark.readers.raw import RawLog
from lcspark.readers.reading import read_plans
from lcspark.readers.sources import Source, find_sources
from lcspark.readers.wells.merging import WellReadings, joined_copies, merged_well
from lcspark.readers.wells.waiting import Kept, Waiting

if TYPE_CHECKING:
    import pandas as pd

_FILES_KEPT_OPEN = 8
_REFUSALS_SHOWN = 5
CELLS_IN_MEMORY = 4_000_000  # with `read_any_length`: two weeks of one well

Readings = TypeVar("Readings", pa.Table, WellReadings)


@dataclass
class Found(Generic[Readings]):
    """Each well's table has `well`, `time` rising, and the channels that it has values for."""

    wells: dict[str, Readings] = field(default_factory=dict)  # by name, in order
    zones: dict[str, str] = field(default_factory=dict)  # for the wells that were read with one
    zoneless: set[str] = field(default_factory=set)  # wells with times that gave none, and are kept as written
    notes: list[str] = field(default_factory=list)  # what was left out or assumed: show these
    refused: dict[str, str] = field(default_factory=dict)  # bad files, with the reason: show these, and exit 2
    skipped: dict[str, str] = field(default_factory=dict)  # files in a folder that are not rig logs

    def check(self) -> None:
        """Raise if any file was refused."""
        if self.refused:
            files: dict[str, list[str]] = defaultdict(list)
            for file, reason in self.refused.items():
                files[reason].append(file)
            lines = [f"{some_of(names)}: {reason}" for reason, names in files.items()]
            more = [f"and {len(lines) - _REFUSALS_SHOWN} more"] if len(lines) > _REFUSALS_SHOWN else []
            raise InputError("\n".join(lines[:_REFUSALS_SHOWN] + more))


def read_wells(
    paths: Iterable[Path | str], profile: Profile | None = None, progress: Progress = no_progress
) -> Found[pa.Table]:
    """A bad file is listed in `refused` and the rest are read. With no readable file, it raises."""
    return _as_tables(_read_files(paths, profile, progress, Waiting(), KeptBundles()))


def read_any_length(
    paths: Iterable[Path | str], profile: Profile | None = None, progress: Progress = no_progress
) -> Found[WellReadings]:
    """As `read_wells`, in bounded memory. The rest of the readings wait in a temporary file."""
    found = _read_files(paths, profile, progress, Waiting(CELLS_IN_MEMORY), KeptBundles(most_cells=CELLS_IN_MEMORY))
    release_unused()
    return found


def _as_tables(found: Found[WellReadings]) -> Found[pa.Table]:
    wells = {name: well.whole() for name, well in found.wells.items()}
    return Found(wells, found.zones, found.zoneless, found.notes, found.refused, found.skipped)


def _read_files(
    paths: Iterable[Path | str], profile: Profile | None, progress: Progress, waiting: Waiting, kept: KeptBundles
) -> Found[WellReadings]:
    paths = list(paths)
    sources = find_sources(paths)
    last = set(sources[-_FILES_KEPT_OPEN:])
    opened: dict[Source, list[RawLog]] = {}

    def open_once(source: Source, rule: FileRule) -> list[RawLog]:
        logs = opened.pop(source, None) or open_logs(source, rule)
        if source in last:  # a workbook is parsed whole, so spare a second parse
            opened[source] = logs
        return logs

    found = _collect(sources, profile or Profile(), open_once, progress, waiting, kept)
    if not found.wells:
        found.check()
        others = "".join(f"\n{file}: {reason}" for file, reason in list(found.skipped.items())[:_REFUSALS_SHOWN])
        raise InputError(f"there is no rig log in {', '.join(map(str, paths))}; name a rig file or its folder{others}")
    return found


def read_frame(frame: "pd.DataFrame | pa.Table", profile: Profile | None = None) -> Found[pa.Table]:
    """Headers are read as a file's are, but a plain channel name means the stored unit. The time may be the index."""
    from lcspark.readers.formats.frame import frame_log

    log = frame_log(frame)
    opened = cache(lambda _, rule: widened([log], rule))
    sources = [Source(Path("/well"), shown="the table")]
    found = _collect(sources, profile or Profile(), opened, no_progress, Waiting(), KeptBundles())
    found.check()
    return _as_tables(found)


def _collect(
    sources: Sequence[Source], profile: Profile, opener: Opener, progress: Progress, waiting: Waiting, kept: KeptBundles
) -> Found[WellReadings]:
    surveys = []
    for survey in survey_sources(sources, profile, opener, kept):
        surveys.append(survey)
        progress(len(surveys), 4 * len(sources))
    found = Found[WellReadings]()
    tables: dict[str, dict[str, list[Kept]]] = defaultdict(lambda: defaultdict(list))  # by well and file
    notes = FileNotes()
    by_file: dict[str, Plan] = {}  # the first file of each well that is named by one
    settled = [with_terms(plan) for plan in settle(surveys)] if sources[1:] else settle(surveys)  # a sum may span files
    for done, (plan, tally, readings) in enumerate(read_plans(settled, opener, kept), start=1):
        problem = plan.problem
        try:
            read = [] if problem else [(table["well"][0].as_py(), waiting.keep(table)) for table in readings]
        except InputError as error:
            problem = Problem("refused", str(error))
        progress(len(sources) + 3 * done, 4 * len(sources))
        if problem:
            (found.skipped if problem.fate == "skipped" else found.refused)[str(plan.source)] = problem.reason
            continue
        for well in plan.file_wells.values():
            by_file.setdefault(well, plan)
        for well, table in read:
            tables[well][str(plan.source)].append(table)
            if plan.timezone:
                found.zones[well] = plan.timezone
        if not tally.has_zone:
            found.zoneless.update(well for well, _ in read)
        notes.add(str(plan.source), plan.notes, tally)
    found.notes = [f"{some_of(files)}: {note}" for note, files in notes.files_by_note().items()]
    for well in sorted(tables):
        found.wells[well] = merged_well(well, waiting.windows(tables.pop(well)), found.notes)
    _join_copies(found, by_file)
    plans = {plan.source: plan for well, plan in by_file.items() if well in found.wells}.values()
    alike = Counter(
        (it.source.unpacked.parent, key) for it in plans for key in {of.signature for of in it.layouts.values()}
    )
    if max(alike.values(), default=0) > 1:
        found.notes.append("each file that names no well is a well of its own; for one well in many files, add --well")
    return found


def _join_copies(found: Found[WellReadings], by_file: Mapping[str, Plan]) -> None:
    def log_of(well: str) -> NamedLog:
        rows = found.wells[well]
        return NamedLog(well, by_file[well].source.unpacked, rows.pieces[0].first, rows.pieces[-1].last, rows.tables)

    for well, logs in same_wells([log_of(well) for well in by_file if well in found.wells]).items():
        found.wells[well] = joined_copies(well, [found.wells.pop(log.well) for log in reversed(logs)])
        if zones := [found.zones.pop(log.well) for log in logs if log.well in found.zones]:
            found.zones[well] = zones[0]
        if any(log.well in found.zoneless for log in logs):
            found.zoneless.add(well)
        outdated = {f"{by_file[log.well].source}: {folder_note(log.well)}" for log in logs if log.well != well}
        found.notes = [note for note in found.notes if note not in outdated]
        found.notes.append(f"{some_of([str(by_file[log.well].source) for log in logs[1:]])}: {copy_note(well)}")
    found.wells = dict(sorted(found.wells.items()))
