"""The ledger of `ingest`: which files were taken, the rows that each gave, and each well's merged readings."""

from collections.abc import Iterable, Mapping
from datetime import datetime
from difflib import get_close_matches
from typing import Literal

import pyarrow as pa
from pydantic import AliasChoices, BaseModel, Field
from pydantic.dataclasses import dataclass

from lcspark.domain import tables
from lcspark.domain.errors import InputError
from lcspark.domain.rows import Row
from lcspark.domain.times import NEVER
from lcspark.lake.ledger import Contents, Holding, Ledger
from lcspark.lake.series import DataFile, SeriesTable
from lcspark.lake.tables import PRIVATE, Lake

READINGS = SeriesTable("readings", tables.READINGS.append(pa.field("source", pa.string())), takes_extras=True)
# Each file's own rows are kept, so that withdrawing one brings back the values that it had overridden.
PARTS = SeriesTable(f"{PRIVATE}/parts", READINGS.schema, takes_extras=True)
FILES = SeriesTable(
    "files",
    pa.schema(
        [
            ("source", pa.string()),
            ("fate", pa.string()),
            ("reason", pa.string()),
            ("notes", pa.string()),
            ("wells", pa.string()),
            ("rows", pa.int64()),
            ("rows_left_out", pa.int64()),
            ("first_time", tables.TIME),
            ("last_time", tables.TIME),
            ("recorded", tables.TIME),
            ("has_zone", pa.bool_()),
        ]
    ),
)
_AGE_TO_SPAN = 4  # joined changes span at most a quarter of the versions since


class WellReadings(BaseModel, frozen=True):
    files: tuple[DataFile, ...] = ()
    timezone: str | None = None  # the zone that its files were read in
    # (ledger version, earliest time that it changed), both rising: a later, earlier change absorbs those before it.
    changes: tuple[tuple[int, int], ...] = ()

    @property
    def revision(self) -> int:
        return self.changes[-1][0]

    def changed_since(self, revision: int) -> int:
        return next((time for version, time in self.changes if version > revision), NEVER)

    def with_change(self, version: int, time: int) -> tuple[tuple[int, int], ...]:
        """Old changes are joined, or each ingest would add one for ever. A run that is far behind rescores more."""
        kept: list[tuple[int, int]] = []
        for made, first in (change for change in self.changes if change[1] < time):
            if len(kept) > 1 and (made - kept[-2][0]) * _AGE_TO_SPAN <= version - made:
                first = kept.pop()[1]
            kept.append((made, first))
        return (*kept, (version, time))


@dataclass(frozen=True, slots=True, kw_only=True)
class Part:
    """Some of one source's rows for one well, in time order."""

    source: str
    edition: int
    timezone: str | None
    file: DataFile


@dataclass(frozen=True, slots=True, kw_only=True)
class Taken:
    """What a source held, and how it was read, when its rows were last taken."""

    content: str  # a digest
    size: int = 0  # of the content, in bytes
    opening: str = ""  # a digest of its start, by which it is known once it has grown
    settings: str  # a digest
    edition: int  # rises each time; the parts with this number hold the rows that the file has now
    wells: tuple[str, ...]
    rows: int
    rows_left_out: int
    has_zone: bool | None = None  # format 1 did not record it
    checksum: float  # of the values, without their times
    varies: bool = True  # its pits or returns do
    first: int
    last: int
    notes: tuple[str, ...]
    version: int | None = None  # of a long Delta table, after which only new versions need be read
    rule: str = ""  # a digest of the options that it was read with then


Fate = Literal["ingested", "set_aside", "skipped", "withdrawn", "renamed"]


@dataclass(frozen=True, slots=True, kw_only=True)
class SourceRecord:
    fate: Fate
    reason: str | None = None  # for a renamed file, its new path
    recorded: datetime
    # A digest of the file's size and dates and of its rule: while it holds, the file is not opened.
    status: str = Field(default="", validation_alias=AliasChoices("status", "glance"))  # as in format 1
    taken: Taken | None = None  # outlives a later refusal, as the rows do
    refused: str = ""  # a digest of the content and the rule with which it was last set aside
    original: str | None = None  # the source that it is a copy of
    file_wells: dict[str, str] | None = None  # the wells that are named by the file, by sheet


class Move(BaseModel, frozen=True):
    """A well's readings from `first` to `last` went to another well or time, or both."""

    well: str
    first: int
    last: int
    to_well: str
    shift: int  # microseconds later
    revision: int = 0  # the version of the ledger that made it

    def is_like(self, other: "Move") -> bool:
        return (self.to_well, self.shift) == (other.to_well, other.shift)


class Readings(Contents):
    """The part of the ledger that scoring needs."""

    wells: dict[str, WellReadings] = Field(default_factory=dict)
    listing: tuple[DataFile, ...] = ()
    moves: tuple[Move, ...] = ()  # for labels and verdicts to follow

    def files(self) -> Mapping[SeriesTable, Iterable[Holding]]:
        return {
            READINGS: [(name, file) for name, well in self.wells.items() for file in well.files],
            FILES: [(None, file) for file in self.listing],
        }

    def require_wells(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self.wells:
                alike = " or ".join(map(repr, get_close_matches(name, self.wells)))
                remedy = f"did you mean {alike}?" if alike else "see `SELECT DISTINCT well FROM readings`"
                raise InputError(f"the lake has no well {name!r}; {remedy}")


class Intake(Readings):
    parts: dict[str, tuple[Part, ...]] = Field(default_factory=dict)  # by well, in the order ingested
    sources: dict[str, SourceRecord] = Field(default_factory=dict)
    layouts: dict[str, str] = Field(default_factory=dict)  # the readers' own JSON
    encodings: dict[str, str] = Field(default_factory=dict)  # by the file or folder that each was given with

    def files(self) -> Mapping[SeriesTable, Iterable[Holding]]:
        parts = [(well, part.file) for well, parts in self.parts.items() for part in parts]
        return {**super().files(), PARTS: parts}


def intake_ledger(lake: Lake) -> Ledger[Intake]:
    return Ledger(lake, "readings", Intake())


def readings_ledger(lake: Lake) -> Ledger[Readings]:
    """For reading and publishing only."""
    return Ledger(lake, "readings", Readings())


def zoneless_wells(files: Iterable[Row]) -> set[str]:
    """Those with a file whose times have no zone, from the rows of the `files` table."""
    without = (file for file in files if file["fate"] == "ingested" and file["has_zone"] is False)
    return {well for file in without for well in file["wells"].splitlines()}


def list_sources(lake: Lake, sources: Mapping[str, SourceRecord]) -> tuple[DataFile, ...]:
    """Write the rows of the `files` table."""
    rows = []
    for name, record in sources.items():
        row: dict[str, object] = {
            "source": name,
            "fate": record.fate,
            "reason": record.reason,
            "recorded": record.recorded,
        }
        if taken := record.taken:
            row |= {"notes": "\n".join(taken.notes) or None, "wells": "\n".join(taken.wells), "rows": taken.rows}
            row |= {"rows_left_out": taken.rows_left_out, "first_time": taken.first, "last_time": taken.last}
            row["has_zone"] = taken.has_zone
        rows.append(row)
    return (FILES.write(lake.files, pa.Table.from_pylist(rows, FILES.schema)),) if rows else ()
