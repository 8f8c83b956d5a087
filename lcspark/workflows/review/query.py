"""Read-only SQL over a lake, by DuckDB."""

import itertools
import re
import tempfile
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, get_args

import duckdb
import pyarrow as pa

from lcspark.domain.context import CONTEXT
from lcspark.domain.errors import InputError
from lcspark.domain.oilfield import UnitSystem
from lcspark.domain.times import DAY_US
from lcspark.lake import Lake
from lcspark.lake.catalog import candidate_tables, schema_of
from lcspark.lake.tables import NothingScored, storable
from lcspark.workflows.review.oilfield import in_oilfield_units, without_units

if TYPE_CHECKING:
    import pandas as pd
    from pyarrow.dataset import Dataset

Parameters = Sequence[object] | Mapping[str, object] | None
_VIEWS = ("judged_events", "judged_daily", "drilled_metres", "onsets")
_QUERIES = Path(__file__).with_name("queries")
_QUERY_STARTS = (b"SELECT", b"FROM", b"WITH", b"PIVOT", b"EXPLAIN", b"(")
_BATCH_ROWS = 65_536


def named_queries() -> dict[str, str]:
    queries = {file.stem: file.read_text(encoding="utf-8") for file in _QUERIES.glob("*.sql")}
    by_place = (_QUERIES / "by_place.sql.in").read_text(encoding="utf-8").format
    for name, table in (("formation", "tops"), ("section", "sections")):
        undrilled = f"UNION ALL BY NAME SELECT {name}, top_m FROM {table}"
        queries[f"losses_by_{name}"] = by_place(name=name, place=name, undrilled=undrilled, order="avg(top_m)")
    band = "try_cast(100 * floor(tvd_m / 100) AS BIGINT)"
    queries["losses_by_vertical_depth"] = by_place(name="from_tvd_m", place=band, undrilled="", order="from_tvd_m")
    return dict(sorted(queries.items()))


def sql(query: str, lake: str | Path, parameters: Parameters = None, *, units: UnitSystem = "metric") -> "pd.DataFrame":
    """The rows of a SELECT, or of a named query. `parameters` fill each `?` or `$name`, so a well's name stays text."""
    notes: list[str] = []
    with run_query(Lake(lake), query, parameters, units, notes.append) as rows:
        frame = rows.read_all().to_pandas()
    for note in notes:
        warnings.warn(note, stacklevel=2)
    return frame


@contextmanager
def run_query(
    lake: Lake, query: str, parameters: Parameters, units: UnitSystem, warn: Callable[[str], None]
) -> Iterator[pa.RecordBatchReader]:
    """The rows, a batch at a time. The query sees the lake's tables, and no file, extension or network."""
    if units not in get_args(UnitSystem):
        raise InputError(f"unknown units {units!r}; use metric or oilfield")
    named = named_queries()
    if re.fullmatch(r"\s*\w*\s*", query) and query.strip() not in named:
        raise InputError(f"{query!r} is not a query; give a SELECT, or one of {', '.join(named)}")
    values = parameters.values() if isinstance(parameters, Mapping) else parameters or ()
    if any(isinstance(text, str) and storable(text) != text for text in (query, *values)):
        raise InputError("the query holds bytes that are not UTF-8; set the terminal or the script to UTF-8")
    is_own, query = query.strip() not in named, named.get(query.strip(), query)
    tables, stored_names = _table_names(lake), set[str]()
    with tempfile.TemporaryDirectory() as spill, _connect(spill) as database:
        try:
            statements = database.extract_statements(query)
            written = [it for it in statements[:-1] if it.query] + statements[-1:]  # DuckDB 1 adds its own to a PIVOT
            if not written or not all(map(_only_reads, written)):
                raise InputError("`sql` only reads; give a SELECT. `ingest`, `withdraw` and `label` change a lake")
            # Opening a table costs a read of its log. A query that names none, such as SHOW TABLES, gets them all.
            wanted = [name for name in tables if _is_named(name, query)]
            for name, table in _opened(lake, wanted or [it for it in tables if it in _VIEWS or lake.has(it)]):
                database.register(name, table)
                stored_names.update(table.schema.names)
            result = database.sql(query, params=parameters).arrow(_BATCH_ROWS)  # `to_arrow_reader` is not in DuckDB 1.4
        except duckdb.CatalogException as error:
            if "events" not in tables and re.search(rf"(?i)name (scores|events|daily|{'|'.join(_VIEWS)}) ", str(error)):
                raise NothingScored(lake) from None
            raise InputError(f"{error}\nThe lake's tables are: {', '.join(tables)}") from None
        except duckdb.Error as error:
            raise InputError(str(error)) from None
        rows = _plain_rows(result)
        if units == "oilfield" and is_own and (unconverted := without_units(rows.schema, stored_names)):
            warn(
                f"not converted to oilfield units: {', '.join(unconverted)}. A column is converted if its name ends in "
                "its metric unit, as in `sum(volume_m3) AS lost_m3`"
            )
        try:
            yield in_oilfield_units(rows) if units == "oilfield" else rows
        except OverflowError:
            raise InputError("a time in the result, such as 'infinity', cannot be written; cast it to TEXT") from None


def _only_reads(statement: duckdb.Statement) -> bool:
    """For a plain message. What keeps the lake safe is that DuckDB is given no way to write to it."""
    if statement.type != duckdb.StatementType.MULTI:
        return statement.type in (duckdb.StatementType.SELECT, duckdb.StatementType.EXPLAIN)
    # Any statement with a PIVOT in it has this type, so its first word tells.
    first = next(byte for byte, kind in duckdb.tokenize(statement.query) if kind != duckdb.token_type.comment)
    return statement.query.encode()[first:].upper().startswith(_QUERY_STARTS)


def _is_named(table: str, query: str) -> bool:
    in_quotes = table.replace('"', '""')
    return re.search(rf"(?i)\b{re.escape(in_quotes)}\b", query) is not None


def _table_names(lake: Lake) -> list[str]:
    """A candidate model's tables go by their paths, in quotes: "candidates/MODEL/changes"."""
    names = lake.table_names()
    views = _VIEWS if "events" in names else ()
    return list(dict.fromkeys([*names, *views, *CONTEXT, *candidate_tables(lake)]))


def _connect(spill: str) -> duckdb.DuckDBPyConnection:
    offline = {"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    database = duckdb.connect(config={**offline, "python_enable_replacements": False, "temp_directory": spill})
    database.execute("SET TimeZone = 'UTC'; SET enable_external_access = false; SET lock_configuration = true")
    return database


def _opened(lake: Lake, names: Sequence[str]) -> Iterator[tuple[str, "pa.Table | Dataset"]]:
    """A table of context that has not been loaded is empty, so that the named queries need none."""
    if wanted := [name for name in names if name in _VIEWS]:
        from lcspark.workflows.review.views import Views

        views = Views(lake)
        yield from ((name, getattr(views, name)) for name in wanted)
    for name in names:
        if name not in _VIEWS:
            yield name, lake.read(name, CONTEXT[name]) if name in CONTEXT else lake.dataset(name, schema_of(name))


def _plain_rows(result: pa.RecordBatchReader) -> pa.RecordBatchReader:
    """With types and names that pandas, JSON and Parquet all take. A join's second `well` becomes `well_1`."""
    types: dict[str, pa.DataType] = {}
    for field in result.schema:
        names = (f"{field.name}_{number}" if number else field.name for number in itertools.count())
        types[next(name for name in names if name not in types)] = _plain(pa.nulls(0, field.type)).type
    schema = pa.schema(types)

    def batches() -> Iterator[pa.RecordBatch]:
        try:
            for batch in result:
                yield pa.record_batch([_plain(column) for column in batch.columns], schema=schema)
        except (OSError, pa.ArrowInvalid, duckdb.Error) as error:  # a query can fail on its millionth row
            raise InputError(str(error)) from None

    return pa.RecordBatchReader.from_batches(schema, batches())


def _plain(column: pa.Array) -> pa.Array:
    if pa.types.is_decimal(column.type):  # DuckDB sums integers into 128 bits
        return column.cast(pa.float64() if column.type.scale else pa.int64())
    if pa.types.is_timestamp(column.type):  # Python's times stop at microseconds, as the lake's do
        return column.cast(pa.timestamp("us", column.type.tz), safe=False)
    if pa.types.is_interval(column.type):  # such as end_time - onset_time; to DuckDB a month is 30 days
        spans = [it and (30 * it.months + it.days) * DAY_US + it.nanoseconds // 1000 for it in column.to_pylist()]
        return pa.array(spans, pa.duration("us"))
    return column
