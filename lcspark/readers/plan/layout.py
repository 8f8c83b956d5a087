"""How one source's columns are read for one well: settled once, kept in the lake and reused."""

from dataclasses import dataclass, field
from typing import Literal

from pydantic import BaseModel, ConfigDict

from lcspark.domain.support.digest import digest
from lcspark.readers.problems import Problem
from lcspark.readers.profile import LONG_ROLES, DateOrder, FileRule
from lcspark.readers.sources import Source


class Pick(BaseModel):
    """A column that serves a channel."""

    model_config = ConfigDict(frozen=True)

    position: int
    header: str
    unit: str
    firm: bool  # given by the user, or live when chosen: later files keep it


class Layout(BaseModel):
    model_config = ConfigDict(frozen=True)

    version: Literal[1] = 1
    well: str  # with a well column, the first well in it
    named_by: Literal["option", "column", "metadata", "file"]
    origin: str = ""  # the source that it was settled for
    signature: str = ""  # of the headers and their units
    well_id: tuple[str, str] | None = None  # as the file gives it, and the name that stands for it
    time: int
    date: int | None = None
    well_column: int | None = None
    stamp_style: str = ""  # the time headers and the stamps' punctuation, which tell one exporter from another
    date_order: DateOrder | None = None
    timezone: str | None = None
    channels: dict[str, tuple[Pick, ...]]  # several columns are summed
    units_lacking: tuple[str, ...] = ()  # channels whose unit had to be given, each with the settings that gave it

    @property
    def key(self) -> str:
        return f"{self.signature}:{self.well}"


@dataclass
class Plan:
    """All that is needed to read one source, or why it cannot be read."""

    source: Source
    rule: FileRule
    layouts: dict[int, Layout] = field(default_factory=dict)  # by the place of the sheet or log in the file
    file_wells: dict[str, str] = field(default_factory=dict)  # the wells that are named by the file, by sheet
    notes: list[str] = field(default_factory=list)
    problem: Problem | None = None

    @property
    def timezone(self) -> str | None:
        return next((layout.timezone for layout in self.layouts.values() if layout.timezone), None)

    @property
    def fingerprint(self) -> str:
        """Changes when, and only when, a setting that shapes the rows does."""
        facts = [
            self.rule.model_dump(include={"rename", "start", "decimal", "encoding", "nulls"}),
            *filter(None, [self.rule.clock]),
            *([role, self.rule.columns[role]] for role in LONG_ROLES if role in self.rule.columns),
            *(
                [place, it.well, it.time, it.date, it.well_column, it.date_order, it.timezone]
                + [[name, pick.position, pick.unit] for name, picks in sorted(it.channels.items()) for pick in picks]
                for place, it in self.layouts.items()
            ),
        ]
        return digest(facts)
