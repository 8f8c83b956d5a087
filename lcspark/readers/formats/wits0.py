"""WITS0 captures: frames between && and !!, one item a line. Record 1 holds the time-based channels."""

from collections.abc import Iterable, Iterator

import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.readers import text
from lcspark.readers.problems import Tally
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted
from lcspark.readers.sources import Source

WELL, DATE, TIME = "0101", "0105", "0106"
ITEMS = [f"01{item:02}" for item in range(1, 100)]


def frames(lines: Iterable[str]) -> Iterator[dict[str, str] | None]:
    """Each frame's values by item number, as soon as it closes. None stands for a frame that was cut off."""
    frame: dict[str, str] | None = None
    for line in map(str.strip, lines):
        if line == "&&":
            if frame:
                yield None
            frame = {}
        elif line == "!!":
            yield frame
            frame = None
        elif frame is not None and len(line) > 4 and line[:4].isdecimal():
            frame[line[:4]] = line[4:].strip()
    if frame:
        yield None


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    found = list(frames(text.decode(source.content(), rule.encoding).splitlines()))
    rows = [frame for frame in found if frame and any(item.startswith("01") for item in frame)]
    if not rows:
        raise InputError("it has no WITS record 1, which holds the pit volume and the returns")
    items = sorted({item for frame in rows for item in frame})
    if DATE not in items or TIME not in items:
        raise InputError(
            f"its WITS frames carry no date and time (items {DATE} and {TIME}), so a capture cannot be placed in time; "
            "score such a feed as it arrives, with `lcspark watch`"
        )

    def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
        tally.drop("in frames that were cut off", found.count(None))
        tally.drop("of WITS records other than 1", len(found) - found.count(None) - len(rows))
        yield {place: pa.array([frame.get(items[place], "") for frame in rows]) for place in wanted.positions()}

    return [RawLog([Heading(item) for item in items], batches, decimal=".")]
