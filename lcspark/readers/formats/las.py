"""Time-indexed LAS.

lasio parses each header line. Its whole-file reader is not used: there one short row shifts every later value, and
repeated mnemonics take time as the cube of their number.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from lasio.reader import read_header_line

from lcspark.domain import units
from lcspark.readers import limits, text
from lcspark.readers.formats.delimited import Dialect
from lcspark.readers.numbers import null_marker
from lcspark.readers.problems import Tally, damaged
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted
from lcspark.readers.sources import Source

_BATCH_ROWS = 50_000
_MAX_HEADER_LINE = 300  # lasio's patterns slow down sharply on longer ones
_DATA_MARK = re.compile(r"^[ \t]*~(?:A|Log_Data).*$", re.M | re.I)

_Item = dict[str, str]  # name, unit, value and descr


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    content = text.decode(source.content(), rule.encoding).replace("\r\n", "\n").replace("\r", "\n")
    if not (mark := _DATA_MARK.search(content)):
        raise damaged(ValueError("no ~A section"))
    curves, facts = _header(content[: mark.start()])
    nulls = null_marker(facts["NULL"]["value"])
    headings = [Heading(it["name"], it["unit"], re.sub(r"^\d+\s+", "", it["descr"]), nulls) for it in curves]
    lines = [line for line in content[mark.end() :].split("\n") if line.strip() and not line.startswith("#")]
    width, separator = len(headings), {"COMMA": ",", "TAB": "\t"}.get(facts["DLM"]["value"].upper())

    def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
        split = (line.split(separator) for line in lines)
        rows = _unwrapped(split, width) if facts["WRAP"]["value"].upper() == "YES" else _with_one_stamp(split, width)
        while some := list(islice(rows, _BATCH_ROWS)):
            yield Dialect(" ", width, width, width).from_rows(some, wanted, tally)

    well = facts["WELL"]["descr" if facts["VERS"]["value"].startswith("1") else "value"]  # 1.2 has them swapped
    # A start is written in the comment beside STRT. The line was cut at a colon, which may be the stamp's own.
    start = re.search(r"\d+[/.-]\w+[/.-]\d+[ T]+\d\d?:\d\d.*", f"{facts['STRT']['value']}:{facts['STRT']['descr']}")
    by_depth = units.conversion(curves[0]["unit"], "hole_depth") is not None
    return [RawLog(headings, batches, well=well, start=start and start[0], decimal=".", depth_indexed=by_depth)]


def _header(header: str) -> tuple[list[_Item], dict[str, _Item]]:
    """The curves, and the items of the version and well sections by name."""
    curves: list[_Item] = []
    facts: dict[str, _Item] = defaultdict(lambda: defaultdict(str))
    section = ""
    for line in (" ".join(line.split())[:_MAX_HEADER_LINE] for line in header.split("\n")):
        if line.startswith("~"):
            section = "C" if line.upper().startswith("~LOG_DEF") else line[1:2].upper()
        elif section in ("V", "W", "C") and "." in line and not line.startswith("#"):
            with suppress(AttributeError):  # how lasio says that no pattern fits
                item = read_header_line(line, section_name="Curves" if section == "C" else "Well")
                if section == "C":
                    curves.append(item)
                else:
                    facts[item["name"].upper()] = item
            limits.check_columns(len(curves))
    if not curves:
        raise damaged(ValueError("no curves in its ~C section"))
    return curves, facts


def _unwrapped(lines: Iterator[list[str]], width: int) -> Iterator[list[str]]:
    """In a wrapped file each row's index stands alone on a line."""
    row: list[str] = []
    for cells in lines:
        if len(cells) == 1 and len(row) >= width:
            yield row
            row = []
        row += cells
    yield row


def _with_one_stamp(lines: Iterator[list[str]], width: int) -> Iterator[list[str]]:
    """A stamp written with spaces in it is still one cell. The first row shows how many it has."""
    parts = 0
    for cells in lines:
        parts = parts or (len(cells) - width + 1 if len(cells) > width and ":" in "".join(cells[1:4]) else 1)
        yield [" ".join(cells[:parts]), *cells[parts:]]
