"""Rows of a result, for a person or a program."""

import io
import json
import math
from datetime import date, datetime
from typing import IO, TYPE_CHECKING

from lcspark.cli.console import as_text

if TYPE_CHECKING:
    import pyarrow as pa

TABLE_ROWS = 1000  # more would only scroll past


def write_rows(batches: "pa.RecordBatchReader", form: str, file: IO[bytes]) -> tuple[int, bool]:
    """Gives how many rows were written, and whether those were all."""
    import pyarrow as pa

    from lcspark.workflows.spreadsheet import write_csv

    def put(text: str) -> None:
        file.write((as_text(text.replace("\r\n", "\n")) if file.isatty() else text).encode())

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
            put(",\n" * (count > 0) + ",\n".join(map(json_line, batch.to_pylist())))
            count += len(batch)
        put("]\n")
    else:
        shown = batches.schema.empty_table()
        for batch in batches:
            if len(shown := pa.concat_tables([shown, pa.Table.from_batches([batch])])) > TABLE_ROWS:
                break
        put(aligned(shown.slice(0, TABLE_ROWS)) + "\n")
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


def aligned(table: "pa.Table") -> str:
    """Columns are never cut to fit the terminal: an id has to be copied whole."""
    import pyarrow as pa
    from rich.cells import cell_len

    columns = []
    for field, column in zip(table.schema, table.columns, strict=True):
        cells = [_cell(value) for value in (field.name, *column.to_pylist())]
        width = max(map(cell_len, cells))
        cells.insert(1, "-" * width)
        is_number = pa.types.is_integer(field.type) or pa.types.is_floating(field.type)
        gaps = [" " * (width - cell_len(cell)) for cell in cells]
        columns.append([gap + cell if is_number else cell + gap for cell, gap in zip(cells, gaps, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return str(round(value, 4) if abs(value) >= 0.01 else float(f"{value:.3g}"))
    if isinstance(value, datetime):
        return str(value).replace("+00:00", "Z")
    return "" if value is None else as_text(str(value)).replace("\n", "\\n").replace("\t", "\\t")
