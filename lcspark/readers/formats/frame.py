"""A pandas or Arrow table in memory."""

import pandas as pd
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.readers.formats.parquet import BATCH_ROWS, typed_log
from lcspark.readers.raw import RawLog


def frame_log(frame: pd.DataFrame | pa.Table) -> RawLog:
    if not isinstance(frame, pd.DataFrame | pa.Table):
        raise InputError(f"expected a pandas DataFrame of readings, not a {type(frame).__name__}")
    table = frame if isinstance(frame, pa.Table) else _as_arrow(frame)
    return typed_log(table.schema, lambda columns: table.to_batches(BATCH_ROWS))


def _as_arrow(frame: pd.DataFrame) -> pa.Table:
    columns = [(str(name), values) for name, values in frame.items()]
    for number, name in enumerate(frame.index.names):
        level = frame.index.get_level_values(number)
        if name is not None or isinstance(level, pd.DatetimeIndex):
            columns.append(("index" if name is None else str(name), level.to_series()))
    return pa.table([_column(values) for _, values in columns], names=[name for name, _ in columns])


def _column(values: pd.Series) -> pa.Array:
    try:
        return pa.array(values, from_pandas=True)
    except (pa.ArrowException, OverflowError):  # numbers among text
        return pa.array(values.astype("string"))
