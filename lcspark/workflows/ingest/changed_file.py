"""What a changed file does to the rows that it gave before.

Only a correction of the same rows removes any, so doubt is settled for keeping them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from math import isclose

import numpy as np

from lcspark.domain.times import MINUTE_US, NEVER, Span, times
from lcspark.lake.intake import PARTS, Move, Part, Taken
from lcspark.lake.series import DataFile, SeriesWriter, span_of
from lcspark.lake.store import Store
from lcspark.workflows.ingest.merge_parts import first_difference, merged, windows
from lcspark.workflows.ingest.moved_rows import MovedRows

_STEP_US = 10 * MINUTE_US  # two exports of one stretch fill the same steps, whatever their sampling
_MOST_STRAYS = 10  # rows at one end of a file, more than a step from the rest


@dataclass
class Change:
    """Each is by well. Earlier rows that none of them names stay as they are."""

    added: dict[str, Sequence[DataFile]]
    still_held: dict[str, Span] = field(default_factory=dict)  # the file has its last edition's rows here, unchanged
    corrected: dict[str, Span] = field(default_factory=dict)  # all that it or its copies gave here goes
    replaced: set[str] = field(default_factory=set)  # all of its last edition goes
    moves: list[Move] = field(default_factory=list)


@dataclass(frozen=True)
class ChangedFile:
    store: Store
    earlier: Taken
    earlier_parts: Mapping[str, Sequence[Part]]  # of its last edition, less any that were withdrawn
    now: Taken
    files: Mapping[str, Sequence[DataFile]]  # all that it holds now
    timezone: str | None
    extends: bool  # its bytes are the earlier ones, with or without more at their end

    def change(self, force: bool) -> Change:
        """With `force`, rows are taken again even where they are the same."""
        change, moved = Change(dict(self.files)), MovedRows(self.store, self.files)
        for well in self.earlier.wells:
            old = [part.file for part in self.earlier_parts.get(well, ())]
            if old and not force and (growth := self._growth(well, old)) is not None:
                change.added[well], change.still_held[well] = growth, span_of(self.files[well])
            elif self._has_the_same_rows:
                change.moves += moved.within(well, old) or self._moved_whole(well, old)
                if old:
                    change.replaced.add(well)
                    change.corrected[well] = _span_without_strays(self.store, old)
            elif old and (moves := self._moved_in_part(well, old, moved)):
                change.moves += moves
                change.corrected[well] = moves[0].first, moves[-1].last
            elif old and well in self.files and self._covers_the_same_time(old, self.files[well]):
                change.corrected[well] = _span_without_strays(self.store, self.files[well])
        change.moves = [move for move in change.moves if move.shift or move.to_well != move.well]
        return change

    @property
    def _is_read_otherwise(self) -> bool:
        return self.earlier.settings != self.now.settings

    @property
    def _has_the_same_rows(self) -> bool:
        """Perhaps under other times or another name. A shut-down rig's frozen values prove nothing."""
        earlier, now = self.earlier, self.now
        same_values = earlier.rows == now.rows and isclose(earlier.checksum, now.checksum, rel_tol=1e-12)
        return self.extends or (same_values and now.varies)

    def _growth(self, well: str, old: Sequence[DataFile]) -> Sequence[DataFile] | None:
        """Only the rows after the old ones, if those it still has are unchanged: they must not undo a later fix."""
        if well not in self.files or self.earlier_parts[well][-1].timezone != self.timezone:
            return None
        (start, end), (first, last) = span_of(old), span_of(self.files[well])
        if not start <= first <= end or (self.extends and first != start):
            return None
        before, after = [(PARTS, file) for file in old], [(PARTS, file) for file in self.files[well]]
        differences = (
            first_difference(merged(self.store, before, *window).table, merged(self.store, after, *window).table)
            for window in windows(before + after, first, end if self.extends else min(end, last))
        )
        changed = next((time for time in differences if time != NEVER), NEVER)
        was_cut_short = changed == end and self.extends and not self._is_read_otherwise  # part-way through a line
        if changed != NEVER and not was_cut_short:
            return None
        writer = SeriesWriter(self.store, PARTS)
        for window in windows(after, min(changed, end + 1), NEVER):
            writer.add(merged(self.store, after, *window).table)
        return writer.finish()

    def _moved_whole(self, well: str, old: Sequence[DataFile]) -> list[Move]:
        """Where values cannot tell, as after a change of unit or a withdrawal, the first row is still the first."""
        others = [well] if well in self.files else list(self.files.keys() - set(self.earlier.wells))
        if len(others) != 1:
            return []
        first, last = span_of(old) if old else (self.earlier.first, self.earlier.last)
        shift = self.now.first - self.earlier.first
        return [Move(well=well, first=first, last=last, to_well=others[0], shift=shift)]

    def _moved_in_part(self, well: str, old: Sequence[DataFile], moved: MovedRows) -> list[Move]:
        """The rows that it still has, if it was both exported again and given another name or zone."""
        has_another_name = well not in self.files and not self.files.keys() <= set(self.earlier.wells)
        if not (has_another_name or self._is_read_otherwise) or not (moves := moved.within(well, old)):
            return []
        if all(not move.shift and move.to_well == well for move in moves):
            return []
        if any(move.shift for move in moves) and not self._is_read_otherwise:
            return []
        first = _span_without_strays(self.store, self.files[moves[0].to_well])[0] - moves[0].shift
        last = _span_without_strays(self.store, self.files[moves[-1].to_well])[1] - moves[-1].shift
        inside = (it.model_copy(update={"first": max(it.first, first), "last": min(it.last, last)}) for it in moves)
        return [move for move in inside if move.first <= move.last]

    def _covers_the_same_time(self, old: Sequence[DataFile], new: Sequence[DataFile]) -> bool:
        """If both of its ends have moved the same way, it is the next export."""
        (start, end), (first, last) = span_of(old), span_of(new)
        if (first - start) * (last - end) > 0:
            return False
        before, after = _steps(self.store, old), _steps(self.store, new)
        return 2 * len(before & after) > min(len(before), len(after))


def _steps(store: Store, files: Sequence[DataFile]) -> set[int]:
    stamps = (times(PARTS.read(store, file, ["time"])) for file in files)
    return {step for its in stamps for step in np.unique(its // _STEP_US).tolist()}


def _span_without_strays(store: Store, files: Sequence[DataFile]) -> Span:
    """A historian may add the last value from before an export. That stamp must not claim all the time since."""
    count = _MOST_STRAYS + 1
    stamps = (times(PARTS.read(store, file, ["time"])) for file in files)
    ends = np.unique(np.concatenate([np.append(its[:count], its[-count:]) for its in stamps]))
    head, tail = ends[:count], ends[-count:]
    first = head[1:][np.diff(head) > _STEP_US].max(initial=head[0])
    last = tail[:-1][np.diff(tail) > _STEP_US].min(initial=tail[-1])
    return (int(first), int(last)) if first <= last else (int(ends[0]), int(ends[-1]))
