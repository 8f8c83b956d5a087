"""Bringing each well's rows to one task, in time order and in bounded memory.

Spark spends far more on a row than on its bytes. So each task sorts the rows that it has, and packs runs of a well into
binary values. Spark shuffles those, and sorts them by their first times. The receiving task merges them as they come.
A packed row is eight bytes of time and eight for each column, so packing costs nothing more where runs are short.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import accumulate, groupby, pairwise
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import UNITS
from lcspark.domain.errors import InputError
from lcspark.domain.tables import TIME
from lcspark.spark.shipping import shipped

if TYPE_CHECKING:
    from pyspark.sql import Column, DataFrame

_SORTED_AT_ONCE_BYTES = 16 << 20
_PACK_BYTES = 4096  # Spark hands Python 10,000 values at a time, however large they are
_PIECE_BYTES = 8 << 20
_PACKS = "well string, first bigint, rows binary"
_TEXT_OR_NULL = ("string", "varchar", "char", "void")

# From a well's name and its rows, to results. The tables have `time` and then floats, with NaN for no value.
WellWork = Callable[[str, Iterable[pa.Table]], Iterable[pa.Table]]


def check_readings(readings: "DataFrame") -> dict[str, str]:
    """Gives each column's type, as Spark spells it."""
    if not hasattr(readings, "sparkSession"):
        raise InputError(
            f"expected a Spark DataFrame, not {type(readings).__module__}.{type(readings).__name__}; "
            f"make one with {'its to_spark()' if hasattr(type(readings), 'to_spark') else 'spark.createDataFrame'}"
        )
    if readings.isStreaming:
        raise InputError(
            "a streaming DataFrame has no end, so it cannot be sorted; for a live feed use `lcspark watch`"
        )
    types = dict(readings.dtypes)
    if absent := [name for name in ("well", "time") if name not in types]:
        raise InputError(
            f"the readings need a `well` column and a timestamp column `time`, but have no {absent[0]!r}; "
            "add it, or rename a column to exactly that"
        )
    if not (kind := _type_of(readings, "time")).startswith("timestamp"):
        raise InputError(f"`time` must be a timestamp column, not {kind}; convert it with to_timestamp")
    if "<" in (kind := _type_of(readings, "well")) or kind.startswith(("variant", "interval")):
        raise InputError(f"the column 'well' is of type {kind}; cast it to string")
    return types


def _type_of(readings: "DataFrame", name: str) -> str:
    kinds = [kind for column, kind in readings.dtypes if column == name]
    if len(kinds) > 1:
        raise InputError(f"the readings have {len(kinds)} columns called {name!r}; drop or rename all but one")
    return kinds[0]


def _check_values(readings: "DataFrame", names: Iterable[str]) -> None:
    """Text is read as in a rig file. Any other type would pass for a sensor with no readings."""
    for name in names:
        if not is_numeric(kind := _type_of(readings, name)) and not kind.startswith(_TEXT_OR_NULL):
            raise InputError(f"the column {name!r} is of type {kind}; cast it to double, or drop it")


def is_numeric(spark_type: str) -> bool:
    return spark_type.partition("(")[0] in ("tinyint", "smallint", "int", "bigint", "float", "double", "decimal")


def by_well(readings: "DataFrame", names: Sequence[str], work: WellWork, schema: pa.Schema) -> "DataFrame":
    """What `work` makes of each well's rows of these columns. Rows of one time come in the order that they had."""
    from pyspark.sql import functions as sql
    from pyspark.sql.pandas.types import from_arrow_schema

    _check_values(readings, names)
    spark, places = readings.sparkSession, {name: place for place, name in enumerate(readings.columns)}

    def column(name: str) -> "Column":
        return sql.col(f"_{places[name]}")

    # Columns go by their places, since Spark reads dots and backticks in a name, and ignores its case.
    numbered = readings.toDF(*(f"_{place}" for place in range(len(readings.columns))))
    rows = numbered.select(*map(column, ("well", "time", *names))).where(column("time").isNotNull())
    packs = (
        rows.mapInArrow(shipped(partial(pack, names), spark, kernels=False), _PACKS)
        .withColumn("arrival", sql.monotonically_increasing_id())
        .repartition("well")
        .sortWithinPartitions("well", "first")
    )
    # A time with no zone stays so, or a join with the readings would depend on the session's zone.
    if dict(readings.dtypes)["time"] == "timestamp_ntz":
        schema = pa.schema(field.with_type(pa.timestamp("us")) if field.type == TIME else field for field in schema)
    work_on_wells = shipped(partial(_work_on_wells, names, work, schema), spark)
    return packs.mapInArrow(work_on_wells, from_arrow_schema(schema, prefer_timestamp_ntz=True))


def pack(names: Sequence[str], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The batches hold the well, the time and then these columns."""
    waiting, count = [], 0
    for batch in batches:
        waiting.append(batch)
        if (count := count + len(batch)) * _row_bytes(names) >= _SORTED_AT_ONCE_BYTES:
            yield _packed(names, waiting)
            waiting, count = [], 0
    if count:
        yield _packed(names, waiting)


def _row_bytes(names: Sequence[str]) -> int:
    return 8 * (1 + len(names))


def _packed(names: Sequence[str], batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    wells, numbers = _wells(pa.chunked_array([batch.column(0) for batch in batches]))
    rows = np.empty((len(numbers), 1 + len(names)), np.int64)
    for batch, end in zip(batches, accumulate(map(len, batches)), strict=True):
        _fill(rows[end - len(batch) : end], names, batch)
    stamps = rows[:, 0].copy()
    if not np.where(numbers[1:] == numbers[:-1], stamps[1:] >= stamps[:-1], numbers[1:] > numbers[:-1]).all():
        order = np.lexsort((stamps, numbers))
        rows, numbers = rows.take(order, axis=0), numbers[order]
    well_bounds = np.searchsorted(numbers, np.arange(len(wells) + 1, dtype=numbers.dtype))
    rows_a_pack = max(_PACK_BYTES // _row_bytes(names), 1)
    starts = np.concatenate([np.arange(first, end, rows_a_pack) for first, end in pairwise(well_bounds)])
    offsets = (np.append(starts, len(rows)) * _row_bytes(names)).astype(np.int32)
    content = pa.Array.from_buffers(pa.binary(), len(starts), [None, pa.py_buffer(offsets), pa.py_buffer(rows)])
    packs = pa.record_batch(
        [pa.array(wells, pa.string()).take(numbers[starts]), rows[starts, 0], content], ["well", "first", "rows"]
    )
    return packs.filter(pc.not_equal(packs["well"], "")) if "" in wells else packs


def _wells(cells: pa.ChunkedArray) -> tuple[list[str], np.ndarray]:
    """The names, and each row's place among them. They are in the order met, so whole wells need no sorting."""
    from lcspark.readers.plan.well_names import wells_in

    spellings, spelling_of_row = wells_in(cells)
    places = {well: place for place, well in enumerate(dict.fromkeys(spellings))}
    return list(places), np.array([places[well] for well in spellings], np.int32).take(spelling_of_row)


def _fill(rows: np.ndarray, names: Sequence[str], batch: pa.RecordBatch) -> None:
    from lcspark.readers.channels.numbers import to_numbers

    rows[:, 0] = batch.column(1).view(pa.int64()).to_numpy()
    for name, cells, values in zip(names, batch.columns[2:], rows.view(np.float64).T[1:], strict=True):
        if pa.types.is_floating(cells.type) or pa.types.is_integer(cells.type):
            values[:] = cells.to_numpy(zero_copy_only=False)
        elif pa.types.is_decimal(cells.type):
            values[:] = cells.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        else:
            try:
                values[:] = to_numbers(cells.cast(pa.string()), unit=UNITS.get(name, "")).values.to_numpy()
            except InputError as error:  # whose remedy is for a file
                raise InputError(f"column {name!r}: {str(error).partition(';')[0]}; convert it to double") from None


def _work_on_wells(
    names: Sequence[str], work: WellWork, schema: pa.Schema, packs: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    for well, own in groupby(_runs(packs), key=lambda run: run[0]):
        try:
            for results in work(well, merge(names, (run for _, run in own))):
                if len(results):
                    yield from results.cast(schema).to_batches()
        except InputError as error:
            raise InputError(f"well {well}: {error}") from None


def _runs(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, pa.RecordBatch]]:
    for batch in batches:
        wells = pc.run_end_encode(batch["well"])
        bounds = pairwise([0, *wells.run_ends.to_pylist()])
        for well, (start, stop) in zip(wells.values.to_pylist(), bounds, strict=True):
            yield well, batch.slice(start, stop - start)


def merge(names: Sequence[str], batches: Iterable[pa.RecordBatch]) -> Iterator[pa.Table]:
    """One well's packs, in the order of their first times, as tables in time order. No time is split between two."""
    rows, arrivals = np.empty((0, 1 + len(names)), np.int64), np.empty(0, np.int64)
    for batch in batches:
        for first in range(0, len(batch), at_once := _PIECE_BYTES // _PACK_BYTES):
            packs = batch.slice(first, at_once)
            content = packs["rows"].cast(pa.large_binary())
            offsets = np.frombuffer(content.buffers()[1], np.int64, len(content) + 1, 8 * content.offset)
            more = np.frombuffer(content.buffers()[2][offsets[0] : offsets[-1]], np.int64).reshape(-1, rows.shape[1])
            rows = np.concatenate([rows, more])
            arrivals = np.append(arrivals, packs["arrival"].to_numpy().repeat(np.diff(offsets) // _row_bytes(names)))
            if not ((stamps := rows[:, 0].copy())[1:] > stamps[:-1]).all():
                order = np.lexsort((arrivals, stamps))
                rows, arrivals, stamps = rows.take(order, axis=0), arrivals[order], stamps[order]
            if final := int(np.searchsorted(stamps, packs["first"][-1].as_py())):  # no later pack begins before this
                yield _as_table(names, rows[:final])
                rows, arrivals = rows[final:], arrivals[final:]
    yield _as_table(names, rows)


def _as_table(names: Sequence[str], rows: np.ndarray) -> pa.Table:
    columns = np.ascontiguousarray(rows.T)
    return pa.table([pa.array(columns[0], TIME), *columns[1:].view(np.float64)], ["time", *names])
