"""Housekeeping, which changes no row: join small files, and delete the files that nothing needs any more."""

from collections.abc import Iterator
from functools import partial
from itertools import accumulate, takewhile
from typing import Any

from lcspark.domain.support.progress import Progress, no_progress
from lcspark.lake import Lake
from lcspark.lake.catalog import add_new_columns, candidate_tables
from lcspark.lake.intake import READINGS
from lcspark.lake.ledger import LEDGERS, Ledger
from lcspark.lake.scoring import scoring_ledger, scoring_ledgers, scoring_tables
from lcspark.lake.series import DataFile, SeriesTable
from lcspark.lake.tables import PRIVATE, PROBES, until_not_overtaken
from lcspark.lake.unused import UnusedFiles
from lcspark.workflows.engine import Engine, RunPlan, Task, in_process
from lcspark.workflows.ingest.merge_parts import sound_intake

_JOINED_ROWS = 1_000_000  # a task reads a file whole

Files = tuple[DataFile, ...]


def compact(lake: Lake, engine: Engine = in_process, progress: Progress = no_progress) -> int:
    """Join each well's files of `readings` and of `scores`. Gives how many fewer there are."""

    def readings() -> int:
        ledger = sound_intake(lake)
        wells = ledger.contents.wells
        joined, fewer = _join_wells(
            lake, READINGS, {name: well.files for name, well in wells.items()}, run_plan, progress
        )
        if fewer:
            wells = {name: well.model_copy(update={"files": joined[name]}) for name, well in wells.items()}
            ledger.commit(ledger.contents.model_copy(update={"wells": wells}))
        return fewer

    def scores() -> int:
        ledger = scoring_ledger(lake)
        lost, wells = ledger.publish(), ledger.contents.wells
        files = {name: well.files["scores"] for name, well in wells.items() if name not in lost}
        joined, fewer = _join_wells(lake, scoring_tables("")["scores"], files, run_plan, progress)
        if fewer:
            changed = {
                name: wells[name].model_copy(update={"files": wells[name].files | {"scores": files}})
                for name, files in joined.items()
            }
            ledger.commit(ledger.contents.model_copy(update={"wells": wells | changed}))
        return fewer

    with engine(lake) as run_plan:
        return until_not_overtaken(readings) + until_not_overtaken(scores)


def _join_wells(
    lake: Lake, table: SeriesTable, wells: dict[str, Files], run_plan: RunPlan, progress: Progress
) -> tuple[dict[str, Files], int]:
    groups = [(name, group) for name, files in wells.items() for group in _groups(files)]
    to_join = [group for _, group in groups if len(group) > 1]
    plan = [Task(partial(table.join, lake.files, group), sum(file.rows for file in group)) for group in to_join]
    made, joined = iter(run_plan(plan, progress)), dict.fromkeys(wells, Files())
    for name, group in groups:
        joined[name] += (next(made) if len(group) > 1 else group[0],)
    return joined, sum(len(group) - 1 for group in to_join)


def _groups(files: Files) -> Iterator[Files]:
    """The last file stays as it is, because every night rewrites it. No file is rewritten to add less than its size."""
    start = 0
    while start < len(files):
        totals = list(takewhile(lambda rows: rows <= _JOINED_ROWS, accumulate(it.rows for it in files[start:-1])))
        count = len(totals) if totals and totals[-1] >= 2 * totals[0] else 1
        yield files[start : (start := start + count)]


def vacuum(lake: Lake, keep_hours: int) -> int:
    """Delete the files that were replaced, or left by killed runs, more than `keep_hours` ago. Gives their number."""
    lake.mark_format()
    add_new_columns(lake)
    scorings = scoring_ledgers(lake)
    for ledger in scorings:
        ledger.publish()
    ledgers: list[Ledger[Any]] = [sound_intake(lake), *scorings]
    listed = {table.name for ledger in ledgers for table in ledger.contents.files()}
    private = {name for name in listed if name.startswith(PRIVATE)}
    ours, unused = listed - private | {"runs"}, UnusedFiles(lake, keep_hours)
    expired = [path for folder in (*private, PROBES) for path in unused.expired_in_folder(folder)]
    for name in ours | {*lake.table_names(), *candidate_tables(lake)}:
        # In other tables' folders, a file that Delta has never heard of is not ours to delete.
        expired += unused.expired_in_table(name, strays=name in ours)
    old_ledgers = {
        path for name in lake.files.names(LEDGERS) for path in unused.expired_in_table(f"{LEDGERS}/{name}", strays=True)
    }
    # A part or a save was replaced along with the last ledger that lists it, so that ledger is deleted after it.
    needed = {path for ledger in ledgers for path in ledger.paths_listed(old_ledgers)}
    doomed = [*(path for path in expired if path not in needed), *old_ledgers]
    unused.delete(doomed)
    return len(doomed)
