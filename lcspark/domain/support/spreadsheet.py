"""Tables as CSV for people, who will open it in a spreadsheet."""

import csv
from datetime import datetime
from typing import TextIO

import pyarrow as pa

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def write_csv(table: pa.Table, file: TextIO, *, header: bool = True) -> None:
    """Times are ISO 8601. Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    writer = csv.writer(file, lineterminator="\r\n")
    if header:
        writer.writerow(map(_cell, table.column_names))
    for batch in table.to_batches(10_000):
        writer.writerows(zip(*(map(_cell, column.to_pylist()) for column in batch.columns), strict=True))


def unguarded(text: str) -> str:
    """The text that `write_csv` was given for this cell."""
    return text[1:] if text.startswith("'") and text[1:].startswith(_FORMULA_STARTS) else text


def _cell(value: object) -> object:
    if isinstance(value, datetime):
        return value.isoformat().replace("+00:00", "Z")
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value
