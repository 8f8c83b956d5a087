"""From the rows that each file gave to `readings`: one row a well and time, where the latest value wins."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcspark.domain.channels import readings_among
from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.times import ALWAYS, DAY_US, NEVER, between, times
from lcspark.lake import Lake
from lcspark.lake.intake import PARTS, READINGS, Intake, Move, Part, WellReadings, intake_ledger, list_sources
from lcspark.lake.ledger import Ledger
from lcspark.lake.series import DataFile, SeriesTable, SeriesWriter, repeated
from lcspark.lake.store import Store
from lcspark.readers import Layout
from lcspark.readers.long.sums import HOLD_US, summed, sums_in
from lcspark.readers.long.table import LONG_MARK
from lcspark.readers.merge import Merged, merge_well
from lcspark.workflows.engine import RunPlan, in_process, run_in_batches
from lcspark.workflows.ingest.appending import appended, small_last_files

_WINDOW_ROWS = 250_000
_TASK_ROWS = 200_000
_WELL_ROWS = 10_000  # what a well costs apart from its rows

Layer = tuple[SeriesTable, DataFile]  # in a list of layers, a later one overrides an earlier one


def part_layers(parts: Sequence[Part]) -> list[Layer]:
    return [(PARTS, part.file) for part in parts]


def windows(layers: Sequence[Layer], first: int, last: int) -> Iterator[tuple[int, int]]:
    """Cut `first` to `last` into stretches that fit in memory, passing over time with no rows."""
    inside = _touching(layers, first, last)
    if not inside:
        return
    files = [file for _, file in inside]
    first, last = max(first, min(file.first for file in files)), min(last, max(file.last for file in files))
    rows = sum(f.rows * (min(last, f.last) - max(first, f.first) + 1) / (f.last - f.first + 1) for f in files)
    if rows <= _WINDOW_ROWS or last - first < DAY_US:
        yield first, last
    else:
        middle = (first + last) // 2
        yield from windows(inside, first, middle)
        yield from windows(inside, middle + 1, last)


def merged(store: Store, layers: Sequence[Layer], first: int, last: int) -> Merged:
    """The rows of one window, however many files repeat them."""
    so_far = Merged(READINGS.empty, 0, 0)
    waiting: list[pa.Table] = []
    touching = _touching(layers, first, last)
    for count, (table, file) in enumerate(touching, start=1):
        rows = between(table.read(store, file), first, last)
        if len(rows) < file.rows:
            rows = rows.take(np.arange(len(rows)))  # a slice would keep its whole file in memory
        waiting.append(READINGS.conform(rows))
        if count == len(touching) or sum(map(len, waiting)) > _WINDOW_ROWS:
            now, waiting = merge_well([so_far.table, *waiting]), []
            so_far = Merged(now.table, so_far.repeats + now.repeats, so_far.conflicts + now.conflicts)
    return so_far


def first_difference(old: pa.Table, new: pa.Table) -> int:
    """The first time at which two runs of readings differ in a row or a value."""
    shared = min(len(old), len(new))
    old_times, new_times = times(old), times(new)
    differs = old_times[:shared] != new_times[:shared]
    sides = [dict(zip(it.column_names, it.columns, strict=True)) for it in (old, new) if shared]
    for channel in readings_among(name for side in sides for name in side):
        before, after = (side[channel][:shared].to_numpy() if channel in side else np.nan for side in sides)
        differs |= (before != after) & ~(np.isnan(before) & np.isnan(after))
    place = int(differs.argmax()) if differs.any() else shared
    return min((int(stamps[place]) for stamps in (old_times, new_times) if place < len(stamps)), default=NEVER)


def _touching(layers: Sequence[Layer], first: int, last: int) -> list[Layer]:
    return [(table, file) for table, file in layers if file.first <= last and file.last >= first]


class _Rewritten(NamedTuple):
    files: tuple[DataFile, ...]
    changed: int  # the first time at which they differ from the old files
    conflicts: int  # pit or returns readings that a different one replaced


@dataclass(frozen=True)
class _WellMerge:
    store: Store
    well: str
    files: tuple[DataFile, ...]  # its readings so far
    parts: tuple[Part, ...]  # all that it should now have
    added: list[Part]  # on top of all the others
    reworked: list[Part]  # removed, or put beneath others
    has_sums: bool  # so a row may depend on earlier ones, from other files

    def __call__(self) -> _Rewritten:
        is_only_more = self.added and not self.reworked and (self.files or len(self.added) == len(self.parts))
        if is_only_more and not self.has_sums:
            with suppress(pa.ArrowException):  # a damaged part is reported below
                if new := appended(self.store, self.well, self.files, [part.file for part in self.added]):
                    return _Rewritten((*self.files, *new), new[0].first if self.files else ALWAYS, 0)
        if self.files:
            with suppress(OSError, pa.ArrowException):  # if a file of readings is damaged, the parts hold everything
                return self._rewrite(self.files, self.added, self.reworked)
        try:
            return self._rewrite((), self.parts, ())._replace(changed=ALWAYS)
        except (FileNotFoundError, pa.ArrowException) as error:
            raise InputError(
                f"the lake's rows of well {self.well} are damaged ({error}); withdraw the well and ingest it again"
            ) from None

    def _rewrite(self, files: Sequence[DataFile], added: Sequence[Part], reworked: Sequence[Part]) -> _Rewritten:
        writer, changed, conflicts = SeriesWriter(self.store, READINGS), NEVER, 0
        new, gone = part_layers(added), part_layers(reworked)
        reach = HOLD_US if self.has_sums else 0
        # Each file answers for the time since the one before it, and None for all that comes after them.
        ends, small = [file.last for file in files], small_last_files(files)
        to_join = small if small and _touching(new, small[-1].last + 1, NEVER) else []
        for file, after, last in zip([*files, None], [ALWAYS, *ends], [*ends, NEVER], strict=True):
            old: list[Layer] = [(READINGS, file)] if file else []
            if file and not _touching(new + gone, after + 1 - reach, last):
                if file in to_join:
                    writer.add(READINGS.read(self.store, file))
                else:
                    writer.keep(file)
                continue
            layers = part_layers(self.parts) if _touching(gone, after + 1, last) else old + new
            for window in windows(old + layers, after + 1, last):
                rows, _, overridden = merged(self.store, layers, *window)
                if self.has_sums:
                    rows = merged(self.store, part_layers(self.parts), window[0] - reach, window[1]).table
                rows = between(summed(rows), *window)
                if changed == NEVER:
                    changed = first_difference(merged(self.store, old, *window).table, rows)
                # A copy's parts were written under the name that it gave itself.
                writer.add(rows.set_column(0, "well", repeated(self.well, len(rows))))
                conflicts += overridden
        return _Rewritten(writer.finish(), changed, conflicts)


def _merge_each(merges: Sequence[_WellMerge]) -> list[_Rewritten]:
    return [merge() for merge in merges]


def commit_intake(
    lake: Lake,
    ledger: Ledger[Intake],
    intake: Intake,
    run_plan: RunPlan,
    progress: Progress = no_progress,
    lost: Collection[str] = (),
    moves: Sequence[Move] = (),
) -> dict[str, int]:
    """Commit `intake` with the readings that follow from its parts. `lost` wells are built afresh.

    Gives, by well, how many pit or returns readings were replaced by different ones.
    """
    before = ledger.contents
    parts = intake.parts
    wells = {well: readings for well, readings in before.wells.items() if well in parts}
    long = (Layout.model_validate_json(text) for key, text in intake.layouts.items() if key.startswith(LONG_MARK))
    merges, summing = [], {layout.well for layout in long if sums_in(layout)}
    for well, now in parts.items():
        earlier = before.parts.get(well, ())
        if now != earlier or well in lost:
            files = wells[well].files if well in wells and well not in lost else ()
            merges.append(_WellMerge(lake.files, well, files, now, *_differences(earlier, now), well in summing))
    weights = [_WELL_ROWS + sum(part.file.rows for part in merge.added + merge.reworked) for merge in merges]
    outcomes, conflicts = run_in_batches(run_plan, _merge_each, merges, weights, _TASK_ROWS, progress), {}
    for merge, (files, changed, overridden) in zip(merges, outcomes, strict=True):
        conflicts[merge.well] = overridden
        stored = wells.get(merge.well, WellReadings())
        changes = stored.changes if changed == NEVER else stored.with_change(ledger.version + 1, changed)
        zone = next((part.timezone for part in reversed(merge.parts) if part.timezone), None)
        wells[merge.well] = WellReadings(files=files, timezone=zone, changes=changes)
    all_moves = (*before.moves, *(move.model_copy(update={"revision": ledger.version + 1}) for move in moves))
    listing = list_sources(lake, intake.sources)
    ledger.commit(intake.model_copy(update={"wells": wells, "listing": listing, "moves": all_moves}))
    return conflicts


def _differences(earlier: Sequence[Part], now: Sequence[Part]) -> tuple[list[Part], list[Part]]:
    """The new parts that lie on top, and all others that have come or gone."""
    old, new = ({part.file for part in parts} for parts in (earlier, now))
    top = max((place + 1 for place, part in enumerate(now) if part.file in old), default=0)
    beneath = [part for part in now[:top] if part.file not in old]
    return list(now[top:]), [*beneath, *(part for part in earlier if part.file not in new)]


def sound_intake(lake: Lake) -> Ledger[Intake]:
    """The ledger, after finishing what a killed run left and rebuilding any readings whose files have vanished."""
    has_readings = lake.has(READINGS.name)  # asked first, or another run's first commit could fall between the two
    ledger = intake_ledger(lake)
    if has_readings and not ledger.version:
        raise InputError(
            f"{lake.uri}/readings is not in this lake's ledger; move it elsewhere and add it with `lcspark ingest`"
        )
    if lost := ledger.publish():
        with in_process(lake) as run_plan:
            commit_intake(lake, ledger, ledger.contents, run_plan, lost=lost)
    return ledger
