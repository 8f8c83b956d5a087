"""Rows of a result, for a person or a program."""

import io
import json
import math
import sys
from datetime import date, datetime
from typing import IO, TYPE_CHECKING

from lcspark.cli.console import SPELLED, as_text
from lcspark.domain.support.text_table import aligned

if TYPE_CHECKING:
    import pyarrow as pa

TABLE_ROWS = 1000  # more would only scroll past


def write_rows(batches: "pa.RecordBatchReader", form: str, file: IO[bytes]) -> tuple[int, bool]:
    """Gives how many rows were written, and whether those were all."""
    import pyarrow as pa

    from lcspark.domain.support.spreadsheet import write_csv

    # What a person reads is in the encoding of the rest that they read. Data is always UTF-8.
    is_read = (form == "table" or file.isatty()) and file is sys.stdout.buffer
    encoding = sys.stdout.encoding if is_read else "utf-8"

    def put(text: str) -> None:
        file.write((as_text(text.replace("\r\n", "\n")) if file.isatty() else text).encode(encoding, SPELLED))

    count = 0
    if form == "parquet":
        import pyarrow.parquet

        with pyarrow.parquet.ParquetWriter(file, batches.schema) as writer:
            for batch in batches:
                writer.write(batch)
                count += len(batch)
    elif form == "csv":
        write_csv(batches.schema.empty_table(), text := io.StringIO())
        put(text.getvalue())
        for batch in batches:
            write_csv(pa.Table.from_batches([batch]), text := io.StringIO(), header=False)
            put(text.getvalue())
            count += len(batch)
    elif form == "json":
        put("[")
        for batch in filter(len, batches):
            put((",\n" if count else "") + ",\n".join(map(json_line, batch.to_pylist())))
            count += len(batch)
        put("]\n")
    else:
        shown = batches.schema.empty_table()
        for batch in batches:
            if len(shown := pa.concat_tables([shown, pa.Table.from_batches([batch])])) > TABLE_ROWS:
                break
        put(_as_table(shown.slice(0, TABLE_ROWS)) + "\n")
        return min(len(shown), TABLE_ROWS), len(shown) <= TABLE_ROWS
    return count, True


def json_line(row: object) -> str:
    """Times are ISO 8601. JSON has no NaN or infinity, so they are null."""
    return json.dumps(_for_json(row), default=str)


def _for_json(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {key: _for_json(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [_for_json(each) for each in value]
    return value.isoformat().replace("+00:00", "Z") if isinstance(value, date) else value


def _as_table(rows: "pa.Table") -> str:
    import pyarrow as pa
    from rich.cells import cell_len

    columns = [list(map(_cell, [name, *it.to_pylist()])) for name, it in zip(rows.schema.names, rows, strict=True)]
    ruled = [[name, "-" * max(map(cell_len, [name, *cells])), *cells] for name, *cells in columns]
    kinds = enumerate(rows.schema.types)
    numbers = [place for place, kind in kinds if pa.types.is_integer(kind) or pa.types.is_floating(kind)]
    return aligned(list(zip(*ruled, strict=True)), to_the_right=numbers)


def _cell(value: object) -> str:
    if isinstance(value, float):
        return str(round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}"))
    if isinstance(value, datetime):
        return str(value).replace("+00:00", "Z")
    return "" if value is None else as_text(str(value)).replace("\n", "\\n").replace("\t", "\\t")
