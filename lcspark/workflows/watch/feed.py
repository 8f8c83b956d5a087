"""A feed across restarts: it may be joined after its header, repeat it, or begin again with another."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from itertools import filterfalse

import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.readers import Feed, Profile, Tally
from lcspark.readers.encoding import Encoding
from lcspark.readers.formats.delimited import SEPARATORS, recognise
from lcspark.readers.formats.header import LEAST_SCORE

_NUMBER_CELL = re.compile(rf'[{SEPARATORS}][" ]*[-+]?[\d.]+[" ]*(?:[{SEPARATORS}]|$)')
# A long row with a state for its value names a channel and has no number, like a header. A zone's offset is no stamp.
_STAMP = re.compile(r'(?<![-+\d:])\d\d?:\d\d|^[" ]*\d{5}')
_SEPARATOR = re.compile(f"[{SEPARATORS}]")
_FIRST_LINES = 320  # any title, the header, and rows enough to settle the columns as before


class RestartingFeed:
    def __init__(
        self, profile: Profile, name: str, earlier_lines: Sequence[str] = (), encoding: Encoding | None = None
    ) -> None:
        """`earlier_lines` are the `first_lines` of the last run."""
        self._profile, self._name, self._earlier = profile, name, list(earlier_lines)
        self.rule = profile.for_file(name)
        self._past, self._encoding = Tally(), encoding
        self._begin()

    def _begin(self) -> None:
        self._feed, self._first, self._header = Feed(self._profile, self._name, self._encoding), list[str](), ""

    @property
    def first_lines(self) -> list[str]:
        return self._first if self._feed.layout and self._header else self._earlier

    @property
    def timezone(self) -> str | None:
        return self._feed.layout.timezone if self._feed.layout else self.rule.timezone

    @property
    def is_zoneless(self) -> bool:
        return not (self._past.has_zone or self._feed.tally.has_zone)

    @property
    def column_notes(self) -> list[str]:
        """The first shows that the feed is understood."""
        if not (layout := self._feed.layout):
            return []
        channels = ", ".join(
            f"{channel} ({picks[0].unit or 'as written'})" for channel, picks in layout.channels.items() if picks
        )
        return [f"Reading {channels}", *self._feed.notes]

    @property
    def row_notes(self) -> list[str]:
        total = Tally()
        for tally in (self._past, self._feed.tally):
            total.add(tally)
        return total.notes()

    def push(self, lines: list[str], arrived: datetime) -> Iterator[pa.Table]:
        start = 0
        headers = set(filter(self._is_header, filterfalse(_NUMBER_CELL.search, lines)))
        for place in [place for place, line in enumerate(lines) if line in headers] if headers else ():
            yield from self._push(lines[start:place], arrived)
            header, start = lines[place].removeprefix("\ufeff"), place + 1
            if self._feed.layout and header == self._header:
                continue
            if self._feed.layout:
                title = self._first[: self._first.index(self._header)] if self._header in self._first else []
                yield from self.start_again()
                yield from self._push(title, arrived, may_rejoin=False)
            self._header = header
            yield from self._push([header], arrived)
        yield from self._push(lines[start:], arrived)

    def without_cut_number(self, last_line: str) -> str:
        return self._feed.without_cut_number(last_line)

    def start_again(self) -> list[pa.Table]:
        held, self._earlier = self.finish(cut_short=True), self.first_lines
        self._past.add(self._feed.tally)
        self._begin()
        return held

    def finish(self, cut_short: bool) -> list[pa.Table]:
        """A feed that ends by itself before it could be read is refused, with the reason."""
        return self._feed.finish() if self._feed.layout or (self._first and not cut_short) else []

    def _push(self, lines: list[str], arrived: datetime, may_rejoin: bool = True) -> list[pa.Table]:
        if self._feed.layout is None:
            if may_rejoin and self._earlier and not self._header and any(map(_NUMBER_CELL.search, lines)):
                self._rejoin()
            else:
                self._first += lines[: _FIRST_LINES - len(self._first)]
        return self._feed.push(lines, arrived) if lines else []

    def _rejoin(self) -> None:
        """Rows have come with no header, so the last run's is used. The rows under it were scored then."""
        self._begin()
        self._first = list(self._earlier)
        self._header = next(filter(self._is_header, self._first), "")
        self._feed.push(self._first)

    def _is_header(self, line: str) -> bool:
        if not _SEPARATOR.search(line) or _NUMBER_CELL.search(line) or _STAMP.search(line):
            return False
        with suppress(InputError):  # noise with thousands of commas
            return bool((found := recognise([line], self.rule)) and found[0].score >= LEAST_SCORE)
        return False
