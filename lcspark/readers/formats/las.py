"""Time-indexed LAS 1.2 and 2.0. lasio reads the header; rows are cut here, so that a short one shifts no other."""

import io
import logging
import re
from collections.abc import Iterator
from itertools import islice

import lasio

from lcspark.domain import units
from lcspark.readers import limits, text
from lcspark.readers.formats.delimited import Dialect
from lcspark.readers.problems import Tally, damaged
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted
from lcspark.readers.sources import Source

_BATCH_ROWS = 50_000
_MAX_HEADER_LINE = 1000  # lasio's patterns slow down sharply on longer ones
_DATA_MARK = re.compile(r"^[ \t]*~(?:A|Log_Data).*$", re.M | re.I)


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    content = text.decode(source.content(), rule.encoding).replace("\r\n", "\n").replace("\r", "\n")
    if not (mark := _DATA_MARK.search(content)):
        raise damaged(ValueError("no ~A section"))
    header = [line[:_MAX_HEADER_LINE] for line in content[: mark.start()].splitlines() if not line.startswith("#")]
    limits.check_columns(len(header) // 2)
    las = _read_header("\n".join(header))
    null = _item(las.well, "NULL").value
    nulls = () if isinstance(null, str) else (float(null),)
    headings = [
        Heading(curve.original_mnemonic, curve.unit, re.sub(r"^\s*\d+\s+", "", curve.descr), nulls)
        for curve in las.curves
    ]
    if not headings:
        raise damaged(ValueError("no curves in its ~C section"))
    width = len(headings)
    separator = {"COMMA": ",", "TAB": "\t"}.get(str(_item(las.version, "DLM").value).upper())
    wrapped = str(_item(las.version, "WRAP").value).upper() == "YES"
    lines = [line for line in content[mark.end() :].split("\n") if line.strip() and not line.startswith("#")]

    def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
        split = (line.split(separator) for line in lines)
        rows = _unwrapped(split, width) if wrapped else (_with_one_stamp(cells, width) for cells in split)
        while some := list(islice(rows, _BATCH_ROWS)):
            yield Dialect(" ", width, width, width).from_rows(some, wanted, tally)

    well = str(_item(las.well, "WELL").value).strip() or None
    by_depth = units.conversion(headings[0].unit or "", "hole_depth") is not None
    return [RawLog(headings, batches, well=well, start=_start(las), decimal=".", depth_indexed=by_depth)]


def _read_header(header: str) -> lasio.LASFile:
    logging.getLogger("lasio").setLevel(logging.ERROR)
    try:
        return lasio.read(io.StringIO(header), ignore_data=True, ignore_header_errors=True)
    except Exception as error:  # lasio lets any error of a bad header through
        raise damaged(error) from None


def _item(section: lasio.SectionItems, mnemonic: str) -> lasio.HeaderItem:
    return next((item for item in section if item.mnemonic == mnemonic), lasio.HeaderItem(mnemonic))


def _unwrapped(lines: Iterator[list[str]], width: int) -> Iterator[list[str]]:
    """In a wrapped file each row's index stands alone on a line."""
    row: list[str] = []
    for cells in lines:
        if len(cells) == 1 and len(row) >= width:
            yield row
            row = []
        row += cells
    yield row


def _with_one_stamp(cells: list[str], width: int) -> list[str]:
    """A stamp written with a space in it is still one cell."""
    extra = len(cells) - width
    return [" ".join(cells[: extra + 1]), *cells[extra + 1 :]] if extra > 0 and ":" in cells[1] else cells


def _start(las: lasio.LASFile) -> str | None:
    """The stamp in the comment beside STRT. lasio cuts that line at a colon, which may be one of the stamp's own."""
    item = _item(las.well, "STRT")
    stamp = re.search(r"\d+[/.-]\w+[/.-]\d+[ T]+\d\d?:\d\d.*", f"{item.value}:{item.descr}")
    return stamp[0].strip() if stamp else None
