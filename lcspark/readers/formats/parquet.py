"""Typed tables: Parquet files, Delta tables and tables in memory. Here a plain channel name means the stored unit."""

from collections.abc import Callable, Iterable, Iterator

import pyarrow as pa
import pyarrow.parquet as pq

from lcspark.readers import limits
from lcspark.readers.channels import names
from lcspark.readers.problems import Tally, damaged
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted
from lcspark.readers.sources import Source

BATCH_ROWS = 200_000


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    if source.path.is_dir():
        return [_delta_log(source)]
    unpacked = source.member is None and source.path.suffix.lower() != ".gz"
    place = source.path if unpacked else pa.py_buffer(source.content())
    with pq.ParquetFile(place) as file:
        schema, metadata = file.schema_arrow, file.metadata
    size = sum(metadata.row_group(group).total_byte_size for group in range(metadata.num_row_groups))
    limits.check_unpacked(max(size, metadata.num_rows), source.path.stat().st_size)

    def read(columns: list[str]) -> Iterator[pa.RecordBatch]:
        with pq.ParquetFile(place, pre_buffer=False) as file:
            yield from file.iter_batches(BATCH_ROWS, columns=columns)

    return [typed_log(schema, read)]


def typed_log(schema: pa.Schema, read: Callable[[list[str]], Iterable[pa.RecordBatch]]) -> RawLog:
    """`read` gives batches that hold at least the columns named."""

    def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
        chosen = {place: schema.names[place] for place in wanted.positions()}
        for batch in read(list(dict.fromkeys(chosen.values()))):
            yield {
                place: _plain(batch.column(batch.schema.get_all_field_indices(name)[schema.names[:place].count(name)]))
                for place, name in chosen.items()
            }

    headings = [Heading(names.plain(field.name), _unit(field)) for field in schema]
    return RawLog(headings, batches, stored_units=True)


def _unit(field: pa.Field) -> str | None:
    metadata = field.metadata or {}
    return (metadata.get(b"unit") or metadata.get(b"units") or b"").decode(errors="replace") or None


def _plain(column: pa.Array) -> pa.Array:
    column = column.dictionary_decode() if pa.types.is_dictionary(column.type) else column
    return column.cast(pa.string()) if column.type in (pa.large_string(), pa.string_view()) else column


def _delta_log(source: Source) -> RawLog:
    import deltalake

    try:
        dataset = deltalake.DeltaTable(source.path).to_pyarrow_dataset()
    except deltalake.exceptions.DeltaError as error:
        raise damaged(error) from None
    return typed_log(dataset.schema, lambda columns: dataset.to_batches(columns=columns, batch_size=BATCH_ROWS))
