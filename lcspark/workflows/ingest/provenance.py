"""Which file gave which rows, and which paths are the same file, while one run changes them.

Every path owns the rows that it gave. A copy's lie beneath all others, so they never undo a correction, and they go
when the original's are corrected or withdrawn. Rows that a file no longer holds pass to a copy that still does.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import fields, replace
from datetime import UTC, datetime
from itertools import count
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from lcspark.domain.times import Span
from lcspark.lake.intake import PARTS, Intake, Move, Part, SourceRecord, Taken
from lcspark.lake.store import Store
from lcspark.readers import Layout
from lcspark.readers.plan.well_names import tidy
from lcspark.readers.sources import still_exists
from lcspark.workflows.ingest.changed_file import Change

_NO_EDITION = -1  # of rows that a path took over from another


class _Placed(NamedTuple):
    rank: int  # a higher one overrides a lower
    well: str
    part: Part


class Provenance:
    """Files are named by their absolute paths or their addresses."""

    def __init__(self, store: Store, intake: Intake) -> None:
        self._store, self._above, self._beneath = store, count(), count(-1, -1)
        self.sources, self.encodings = dict(intake.sources), intake.encodings
        self.layouts = {key: Layout.model_validate_json(text) for key, text in intake.layouts.items()}
        self._placed: dict[str, list[_Placed]] = defaultdict(list)
        for well, parts in intake.parts.items():
            for part in parts:
                self._placed[part.source].append(_Placed(next(self._above), well, part))
        self._copies: dict[str, set[str]] = defaultdict(set)
        for name, record in self.sources.items():
            if record.original:
                self._copies[record.original].add(name)
        self._named_by_file = {layout.well for layout in self.layouts.values() if layout.named_by == "file"}

    def intake(self) -> Intake:
        parts = defaultdict[str, list[Part]](list)
        for _, well, part in sorted((it for own in self._placed.values() for it in own), key=lambda it: it.rank):
            parts[well].append(part)
        layouts = {key: layout.model_dump_json() for key, layout in self.layouts.items() if layout.well in parts}
        by_well = {well: tuple(own) for well, own in parts.items()}
        return Intake(parts=by_well, sources=self.sources, layouts=layouts, encodings=self.encodings)

    def taken(self, name: str | None) -> Taken | None:
        return self.sources[name].taken if name in self.sources else None

    def parts(self, name: str, last_edition: bool = False) -> dict[str, list[Part]]:
        """By well, the lowest first."""
        found, taken = defaultdict[str, list[Part]](list), self.taken(name)
        for _, well, part in sorted(self._placed[name], key=lambda it: it.rank):
            if not last_edition or (taken and part.edition == taken.edition):
                found[well].append(part)
        return dict(found)

    def file_wells(self, name: str) -> Mapping[str, str]:
        """The wells that the file names by itself. Format 1 did not record them, but its layouts show them."""
        if (record := self.sources.get(name)) is None:
            return {}
        if record.file_wells is None and record.taken and len(wells := record.taken.wells) == 1:
            is_its_own = wells[0] in self._named_by_file or wells[0] == tidy(PurePosixPath(name).stem)
            return {"": wells[0]} if is_its_own else {}
        return record.file_wells or {}

    def is_withdrawn(self, name: str) -> bool:
        """A later refusal overwrites the fate, but the rows are still out."""
        if (record := self.sources.get(name)) is None:
            return False
        if record.fate == "withdrawn" or record.taken is None or record.original:
            return record.fate == "withdrawn"
        return set(record.taken.wells) != set(self.parts(name, last_edition=True))

    def record(self, name: str, **facts: Any) -> None:
        """Change what is known of a file. `recorded` is when its fate, its reason or its rows last changed."""
        before = self.sources.get(name) or SourceRecord(fate="ingested", recorded=datetime.now(UTC))
        after = replace(before, **facts)
        if (after.fate, after.reason, after.taken) != (before.fate, before.reason, before.taken):
            after = replace(after, recorded=datetime.now(UTC))
        self._copies[before.original or ""].discard(name)
        self._copies[after.original or ""].add(name)
        self.sources[name] = after

    def copies_of(self, name: str) -> list[str]:
        return sorted(self._copies[name])

    def original_of(self, name: str) -> str | None:
        """The file that this is only a copy of: one that is still there, in the lake, and starts as this does."""
        record = self.sources.get(name)
        if not (record and record.original and record.taken and (theirs := self.taken(record.original))):
            return None
        stands = theirs.first == record.taken.first and self.sources[record.original].fate != "withdrawn"
        return record.original if stands and not is_gone(record.original) else None

    def same_file(self, name: str) -> list[str]:
        """The paths that a correction of this one reaches. A copy speaks for its original only once that has gone."""
        original = self.sources[name].original
        if original and not is_gone(original):
            return [name]
        return [original or name, *self.copies_of(original or name)]

    def rename(self, name: str, to: str) -> None:
        """The old path keeps its wells' names, for the next file that is put there."""
        record, file_wells = self.sources[name], self.file_wells(name)
        self.record(to, **{it.name: getattr(record, it.name) for it in fields(record)} | {"file_wells": file_wells})
        self.record(name, fate="renamed", reason=to, taken=None, original=None, file_wells=file_wells)
        for copy in self.copies_of(name):
            self.record(copy, original=to)
        self._placed[to] += [_changed(it, source=to) for it in self._placed.pop(name, ())]

    def apply(self, name: str, change: Change, taken: Taken, timezone: str | None, beneath: bool) -> None:
        """Before `taken` is recorded."""
        if earlier := self.taken(name):
            paths = self.same_file(name) if change.corrected else ()
            for path in [it for it in paths if not self._has_had_the_correction(it, name, taken, timezone)]:
                self._placed[path] = [
                    it for it, inside in self._cut(self._placed[path], change.corrected) if not inside
                ]
            last = [it for it in self._placed[name] if it.part.edition == earlier.edition]
            self._placed[name] = [it for it in self._placed[name] if it.part.edition != earlier.edition]
            heir = self._whole_copy(name, earlier)
            for it, inside in self._cut([it for it in last if it.well not in change.replaced], change.still_held):
                if inside:
                    self._placed[name].append(_changed(it, edition=taken.edition))
                elif heir:
                    self._placed[heir].append(_changed(it, source=heir, edition=_NO_EDITION))
                else:
                    self._placed[name].append(it)
        for well, files in change.added.items():
            rank = next(self._beneath if beneath else self._above)
            parts = (Part(source=name, edition=taken.edition, timezone=timezone, file=file) for file in files)
            self._placed[name] += [_Placed(rank, well, part) for part in parts]

    def _has_had_the_correction(self, copy: str, name: str, now: Taken, timezone: str | None) -> bool:
        """Then its rows are at their new times, and those in the stretch that is being corrected are other rows."""

        def is_read_so(path: str) -> tuple[bool, bool]:
            taken, parts = self.taken(path), self.parts(path, last_edition=True).values()
            return bool(taken and taken.settings == now.settings), any(own[-1].timezone == timezone for own in parts)

        return any(theirs and not ours for theirs, ours in zip(is_read_so(copy), is_read_so(name), strict=True))

    def _whole_copy(self, name: str, taken: Taken) -> str | None:
        """One that has all that the file held, as an archived export does."""
        for copy in self.copies_of(name):
            theirs, wells = self.taken(copy), self.parts(copy, last_edition=True).keys()
            if theirs and self.original_of(copy) and theirs.last >= taken.last and wells >= {*taken.wells}:
                return copy
        return None

    def follow(self, name: str, moves: Sequence[Move]) -> None:
        """When a file's well is given another name, its copies must not bring the old one back."""
        renamed = {move.well: move.to_well for move in moves if move.to_well != move.well}
        for path in self.same_file(name) if renamed else ():
            if path != name:
                self.record(path, file_wells={key: renamed.get(it, it) for key, it in self.file_wells(path).items()})

    def join(self, name: str, well: str, to_well: str, beneath: bool) -> None:
        """Give a file's rows of one well to another."""
        rank, taken = next(self._beneath), self.taken(name)
        self._placed[name] = [
            _Placed(rank if beneath else it.rank, to_well, it.part) if it.well == well else it
            for it in self._placed[name]
        ]
        for key in [key for key, layout in self.layouts.items() if layout.well == well]:
            layout = self.layouts.pop(key).model_copy(update={"well": to_well})
            self.layouts.setdefault(layout.key, layout)
        wells = tuple(dict.fromkeys(to_well if it == well else it for it in taken.wells)) if taken else ()
        file_wells = {sheet: to_well if it == well else it for sheet, it in self.file_wells(name).items()}
        self.record(name, file_wells=file_wells, taken=taken and replace(taken, wells=wells))

    def remove(self, name: str, wells: Collection[str] | None = None) -> Sequence[tuple[str, Part]]:
        """All of a file's rows, or those of some wells. Gives what was removed."""
        gone = [(well, part) for _, well, part in self._placed[name] if wells is None or well in wells]
        self._placed[name] = [it for it in self._placed[name] if wells is not None and it.well not in wells]
        return gone

    def _cut(self, placed: Sequence[_Placed], spans: Mapping[str, Span]) -> Iterator[tuple[_Placed, bool]]:
        """Pieces that lie wholly inside their well's span, or wholly outside it."""
        for it in placed:
            if it.well not in spans:
                yield it, False
                continue
            first, last = spans[it.well]
            for file in PARTS.cut(self._store, it.part.file, first, last):
                yield _changed(it, file=file), first <= file.first <= last


def is_gone(name: str) -> bool:
    return not still_exists(name)


def _changed(placed: _Placed, **facts: Any) -> _Placed:
    return placed._replace(part=replace(placed.part, **facts))
