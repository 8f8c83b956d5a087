"""The calls for a DataFrame equal the local ones. Each test runs on classic Spark and on Spark Connect."""

from decimal import Decimal

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import pywt

import lcspark
from lcspark.domain.errors import InputError
from lcspark.domain.tables import EVENTS, SCORES
from lcspark.signals import shapelet_distances, wavelet_bands
from lcspark.simulate import simulate_well
from lcspark.spark import events, features, score, shapelet_udf, wavelet_udf, windows
from tests.lake.support import assert_same_rows

pytestmark = pytest.mark.spark

ODD = "Gas `total`.ppm (%)"
COLUMNS = ["spp", "SPP", ODD]
SHAPELETS = [np.sin(np.arange(size) / 3) for size in (9, 30)]


def random_wells(seed):
    random, wells = np.random.default_rng(seed), []
    for name in ("15/9-F-14", "井-1", "short"):
        count = 20 if name == "short" else random.integers(300, 900)
        start = pd.Timestamp("2025-03-01", tz="UTC") + pd.Timedelta(seconds=5 * random.integers(1000))
        rows = {"well": name, "time": pd.date_range(start, periods=count, freq="5s"), "remark": "text"}
        wells.append(pd.DataFrame(rows | {column: random.normal(size=count).cumsum() for column in COLUMNS}))
    return wells


def scattered(spark, rows, partitions):
    return spark.createDataFrame(rows.sample(frac=1, random_state=0)).repartition(partitions)


def ordered(frame):
    return frame.toPandas().sort_values(["well", "time"], ignore_index=True)


@pytest.mark.parametrize(
    ("seed", "partitions", "wavelet", "normalise"), [(0, 1, "db4", "z"), (1, 5, pywt.Wavelet("coif3"), "none")]
)
def test_features_are_the_signals_of_each_well(any_spark, seed, partitions, wavelet, normalise):
    wells, expected = random_wells(seed), []
    for well in wells:
        rows = {"well": well["well"], "time": well["time"].dt.tz_localize(None)}
        for name in COLUMNS:
            rows |= {f"{name}_d{n + 1}": band for n, band in enumerate(wavelet_bands(well[name], wavelet, 3).T[:3])}
        distances = shapelet_distances(well[ODD], SHAPELETS, 60, normalise)
        rows = pd.DataFrame(rows | {f"{ODD}_shapelet_{n}": column for n, column in enumerate(distances.T)})
        expected.append(rows[(well.index >= 59) & (well["time"].astype("int64") % (7 * 5 * 10**9) == 0)])
    readings = scattered(any_spark, pd.concat([*wells, wells[0][::3]]), partitions)
    found = features(readings, 60, 7, wavelet, 3, {ODD: SHAPELETS}, normalise, clean=False)
    pd.testing.assert_frame_equal(ordered(found), pd.concat(expected, ignore_index=True), check_exact=True)


def test_the_udfs_on_windows_give_the_features_in_sql_too(any_spark):
    readings = scattered(any_spark, pd.concat(random_wells(2))[["well", "time", "spp"]], 3)
    expected = ordered(features(readings, shapelets={"spp": SHAPELETS}))
    any_spark.udf.register("distances", shapelet_udf(SHAPELETS))
    windows(readings).withColumn("bands", wavelet_udf("db4", level=3)("spp")).createOrReplaceTempView("cut")
    found = ordered(any_spark.sql("SELECT well, time, concat(bands, distances(spp)) AS features FROM cut"))
    assert len(found) > 50
    pd.testing.assert_frame_equal(found[["well", "time"]], expected[["well", "time"]])
    np.testing.assert_array_equal(np.stack(found["features"]), expected.iloc[:, 2:])


def test_the_udfs_give_null_for_what_an_array_cannot_tell(any_spark):
    arrays = [[4, 2, 2, 0], None, [], [3, 1], [1, None, 3, 1]]
    frame = any_spark.createDataFrame([(it,) for it in arrays], "x array<int>")
    found = frame.select(wavelet_udf("haar", 2)("x"), shapelet_udf([[3, 1], [4, 2, 3]], "none")("x")).collect()
    root, nothing = pytest.approx(2**0.5), [None, None]
    assert [list(row) for row in found] == [
        [[root, pytest.approx(2)], [root, 1]],
        [None, None],
        [nothing, nothing],
        [[root, None], [0, None]],
        [[root, None], nothing],
    ]


def test_any_type_of_number_and_a_time_with_no_zone(any_spark):
    moments = pd.date_range("2025-01-01", periods=3, freq="5s").to_pydatetime()
    rows = [(7, moment, n, n + 0.5, Decimal(n)) for n, moment in enumerate(moments)] + [(7, None, 9, 9.0, None)]
    frame = any_spark.createDataFrame(rows, "well int, time timestamp_ntz, a tinyint, b float, c decimal(5, 2)")
    found = windows(frame, length=3, step=1, clean=False)
    assert dict(found.dtypes)["time"] == "timestamp_ntz"
    assert [tuple(row) for row in found.collect()] == [("7", moments[2], [0, 1, 2], [0.5, 1.5, 2.5], [0, 1, 2])]
    assert features(frame.limit(0), columns=["c"]).collect() == []


def test_scores_and_events_are_those_of_scan(any_spark):
    readings = pa.concat_tables(simulate_well(name, 6, seed=4, losses_per_day=12).readings for name in "AB").to_pandas()
    frame = scattered(any_spark, pd.concat([readings, readings[::2].assign(pit_volume=np.nan)]), 3)
    expected = lcspark.scan(readings)
    assert len(expected.events) > 1
    for found, own, schema in ((score(frame), expected.scores, SCORES), (events(frame), expected.events, EVENTS)):
        assert found.columns == schema.names
        assert_same_rows(pa.Table.from_pandas(found.toPandas()), pa.Table.from_pandas(own), schema)


def test_times_with_no_zone_join_with_their_scores_in_any_session_zone(any_spark):
    frame = any_spark.sql("SELECT 'A' AS well, timestamp_ntz '2025-01-01 00:00:05' AS time, 50.0 AS pit_volume")
    any_spark.conf.set("spark.sql.session.timeZone", "America/Denver")
    try:
        assert score(frame).join(frame, ["well", "time"]).count() == 1
        assert {kind for name, kind in events(frame).dtypes if name.endswith("_time")} == {"timestamp_ntz"}
    finally:
        any_spark.conf.set("spark.sql.session.timeZone", "UTC")


def test_a_channel_under_another_name_is_not_left_out_in_silence(any_spark):
    frame = any_spark.sql("SELECT 'A' AS well, now() AS time, 1.0 AS pit_volume, 1.0 AS FLOW_IN, 2 AS label")
    with pytest.warns(UserWarning, match="give 'FLOW_IN' as flow_in, in L/min$"):
        score(frame)


def test_bad_arguments_are_refused_before_any_work(any_spark):
    frame = any_spark.sql("SELECT 'A' AS well, now() AS time, 1.0 AS spp, 'x' AS remark")
    for message, call in {
        "expected a Spark DataFrame": lambda: features(pd.DataFrame()),
        "streaming DataFrame": lambda: score(any_spark.readStream.format("rate").load()),
        "timestamp column, not decimal": lambda: windows(frame.withColumn("time", frame.spp)),
        "have no 'well'": lambda: score(frame.withColumnRenamed("well", "Well")),
        "'well' is of type array": lambda: windows(frame.selectExpr("array(well) AS well", "time", "spp")),
        "'pit_volume' is of type boolean": lambda: score(frame.selectExpr("*", "true AS pit_volume")),
        "'extra_bad_spp' is of type boolean": lambda: features(frame.selectExpr("*", "true AS extra_bad_spp")),
        "takes a list of one or more names": lambda: windows(frame, columns=[frame.spp]),
        "no numeric column;": lambda: windows(frame.drop("spp")),
        "no numeric column 'remark'": lambda: windows(frame, columns=["remark"]),
        "2 columns called 'spp'": lambda: windows(frame.select("*", "spp")),
        "length must be": lambda: windows(frame, length=1.5),
        "step must be": lambda: features(frame, step=0),
        "unknown wavelet 'morl'": lambda: features(frame, wavelet="morl"),
        "level must be": lambda: wavelet_udf("db4", level="3"),
        "shapelets for 'rpm'": lambda: features(frame, shapelets={"rpm": SHAPELETS}),
        "by column": lambda: features(frame, shapelets=SHAPELETS),
        "'spp'.*1 to 20 rows": lambda: features(frame, length=20, shapelets={"spp": SHAPELETS}),
        "normalise must be": lambda: features(frame, normalise="minmax"),
        "no feature": lambda: features(frame, wavelet=None),
        "holds a NaN": lambda: shapelet_udf([[1, np.nan]]),
        "list of numbers": lambda: shapelet_udf({"spp": SHAPELETS}),
        "no pit volume": lambda: events(frame),
    }.items():
        with pytest.raises(InputError, match=message):
            call()
