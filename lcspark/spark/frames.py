"""Scores for a Spark DataFrame, with no lake."""

from collections.abc import Iterable, Iterator
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS
from lcspark.domain.errors import InputError
from lcspark.domain.settings import FieldSettings
from lcspark.domain.tables import SCORES, TIME
from lcspark.spark.shipping import ship_package

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from lcspark.workflows.score_well import PackedModel


def score(readings: "DataFrame", model: Path | str | None = None, settings: FieldSettings | None = None) -> "DataFrame":
    """The scores that `lcspark.scan` gives, for readings with `well`, `time` and channels in their stored units.

    The rows may be in any order. Spark sorts them, and each well then streams through the detector, so a well need not
    fit in memory. This shuffles every row; for an archive, `lcspark nightly` is several times faster.
    """
    from pyspark.sql import functions as sql
    from pyspark.sql.pandas.types import from_arrow_schema

    from lcspark import detector
    from lcspark.workflows.score_well import PackedModel

    types = dict(readings.dtypes)
    if "well" not in types or not types.get("time", "").startswith("timestamp"):
        raise InputError("the readings need a `well` column and a timestamp column `time`, as lcspark.read gives them")
    if not set(types) & set(LOSS_CHANNELS):
        raise InputError(f"the readings have no pit volume or return flow; name a column {' or '.join(LOSS_CHANNELS)}")
    channels = [sql.col(name).cast("double") for name in CHANNELS if name in types]
    arrival = sql.monotonically_increasing_id().alias("arrival")  # of two rows for one time, the later wins
    in_order = (
        readings.select(sql.col("well").cast("string"), "time", *channels, arrival)
        .repartition("well")
        .sortWithinPartitions("well", "time", "arrival")
        .drop("arrival")
    )
    packed = PackedModel.of(detector.load_model(Path(model) if model else None))
    context = readings.sparkSession.sparkContext
    work = context.broadcast(partial(_score_wells, packed, settings or FieldSettings()))
    use_drivers_package = ship_package(context)

    def score_partition(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        use_drivers_package()
        yield from work.value(batches)

    return in_order.mapInArrow(score_partition, from_arrow_schema(SCORES))


def _score_wells(
    model: "PackedModel", settings: FieldSettings, batches: Iterable[pa.RecordBatch]
) -> Iterator[pa.RecordBatch]:
    from lcspark import detector
    from lcspark.workflows.score_well import unpack

    for well, pieces in groupby(_by_well(batches), key=lambda piece: piece[0]):
        state = detector.start(well, unpack(model), settings.for_well(well))
        for chunk in _one_row_a_time(rows for _, rows in pieces):
            state, final = detector.step(state, chunk)
            yield from final.scores.cast(SCORES).to_batches()
        yield from detector.flush(state).scores.cast(SCORES).to_batches()


def _by_well(batches: Iterable[pa.RecordBatch]) -> Iterator[tuple[str, pa.Table]]:
    for batch in map(_readings_in, batches):
        if batch["well"].null_count or batch["time"].null_count:
            raise InputError("some readings have no well or no time; drop them with dropna(subset=['well', 'time'])")
        rows = batch.drop_columns("well").set_column(0, "time", batch["time"].cast(TIME))
        wells, start = pc.run_end_encode(batch["well"].combine_chunks()), 0
        for well, stop in zip(wells.values.to_pylist(), wells.run_ends.to_pylist(), strict=True):
            yield well, rows.slice(start, stop - start)
            start = stop


def _readings_in(batch: pa.RecordBatch) -> pa.Table:
    """As `scan` reads a table: NaN and markers such as -999.25 are no value, and a row of no values is no reading."""
    from lcspark.readers.numbers import to_numbers
    from lcspark.readers.rows import without_readings

    channels = {name: to_numbers(batch[name]).values for name in batch.schema.names if name in CHANNELS}
    rows = pa.table({"well": batch["well"], "time": batch["time"], **channels})
    return rows.filter(~without_readings(list(channels.values()), len(rows)))


def _one_row_a_time(pieces: Iterable[pa.Table]) -> Iterator[pa.Table]:
    """The last row of a piece waits for the next, which may repeat its time."""
    from lcspark.readers.merge import merge_well

    waiting: list[pa.Table] = []
    for piece in pieces:
        rows = merge_well([*waiting, piece]).table
        waiting = [rows.slice(len(rows) - 1)]
        if len(rows) > 1:
            yield rows.slice(0, len(rows) - 1)
    yield from waiting
