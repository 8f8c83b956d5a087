"""The jobs and `score` on real local Spark."""

import os
import signal

import duckdb
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import DeltaTable

import lcspark
from lcspark.domain.tables import DAILY, EVENTS, READINGS, SCORES
from lcspark.lake import Lake
from lcspark.simulate import simulate_well
from lcspark.spark import on_spark, score
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.job import nightly
from tests.lake.support import assert_same_as_scan, assert_same_rows, delta_rows, export, rig, wait_until
from tests.training.test_training import config, saved, study_of

pytestmark = pytest.mark.spark

ODD_NAMES = [
    "15/9-F-14",
    "../up",
    "007",
    "a=b%2F",
    'O\'Neil "1" #2',
    "井-1",
    "__HIVE_DEFAULT_PARTITION__",
    "ab",
    "AB",
    "w" * 400,
]


def arrow_rows(frame, schema):
    """Spark 3.5 has no `toArrow`."""
    return pa.Table.from_pandas(frame.toPandas()[schema.names])


def test_any_well_name_reads_the_same_from_deltalake_duckdb_and_spark(spark, tmp_path):
    wells = [rig(), *(rig(name, 1) for name in ODD_NAMES)]
    lake = Lake(tmp_path / "lake", create=True)
    ingest([export(tmp_path / "field.parquet", pa.concat_tables(wells))], lake, engine=on_spark())
    nightly(lake, on_spark())
    assert_same_as_scan(lake, *wells)
    for name, schema in {"readings": READINGS, "scores": SCORES, "events": EVENTS, "daily": DAILY}.items():
        table, expected = DeltaTable(f"{lake.uri}/{name}"), delta_rows(lake, name)
        assert len(expected) > 0
        assert_same_rows(duckdb.from_arrow(table.to_pyarrow_dataset()).to_arrow_table(), expected, schema)
        assert_same_rows(duckdb.read_parquet(table.file_uris()).to_arrow_table(), expected, schema)
        in_spark = spark.read.option("basePath", table.table_uri).parquet(*table.file_uris())
        assert_same_rows(arrow_rows(in_spark, schema), expected, schema)


@pytest.mark.filterwarnings("ignore:.*no reading")
@pytest.mark.parametrize("time_type", ["timestamp", "timestamp_ntz"])
def test_score_reads_empty_rows_and_null_markers_as_scan_does(spark, time_type):
    readings = rig("A", 2).select(["well", "time", "pit_volume"]).to_pandas()
    readings["time"] = readings["time"].dt.tz_localize(None)
    readings.loc[300:500, "pit_volume"] = readings.loc[1400:, "pit_volume"] = float("nan")
    readings.loc[900:1000, "pit_volume"] = -999.25
    frame = spark.createDataFrame(readings[::-1], f"well string, time {time_type}, pit_volume double")
    assert_same_rows(arrow_rows(score(frame), SCORES), pa.Table.from_pandas(lcspark.scan(readings).scores), SCORES)


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_score_leaves_out_the_rows_that_scan_does_and_tidies_names(spark):
    readings = rig("A 1", 2).select(["well", "time", "pit_volume"]).to_pandas()
    readings.loc[[5, 6, 7], "well"] = [None, "", " A  1 "]
    strays = [None, "1970-01-01 00:00:05Z", "2099-01-01 00:00:05Z", "1990-01-01 00:00:05Z", "2060-01-01 00:00:05Z"]
    readings.loc[10:14, "time"] = pd.to_datetime(strays, utc=True)
    readings["pit_volume"] = readings["pit_volume"].astype(str).mask(readings.index == 20, "#N/A")
    by_minute = rig("B", 2).select(["well", "time", "pit_volume"]).to_pandas().astype({"pit_volume": str})
    by_minute["time"] = by_minute["time"].dt.floor("min")
    for rows in (readings, by_minute):
        expected = pa.Table.from_pandas(lcspark.scan(rows).scores)
        assert len(expected) == 1440
        assert_same_rows(arrow_rows(score(spark.createDataFrame(rows)), SCORES), expected, SCORES)


def test_killed_runs_are_made_good_by_the_jobs_under_spark_submit(started, tmp_path):
    wells = [rig(name, 100) for name in "ABCDEF"]
    for number, well in enumerate(wells):
        export(tmp_path / f"drop/{number}.parquet", well)
    lake = tmp_path / "lake"
    for arguments, first_work in ((["ingest", tmp_path / "drop"], "readings"), (["nightly"], "scores")):
        run = started("lcspark", *arguments, "--lake", lake)
        wait_until(lambda: any(lake.glob(f"{first_work}/*.parquet")), "the run to write")  # noqa: B023
        os.killpg(run.pid, signal.SIGKILL)
        assert run.wait() == -signal.SIGKILL
        options = ["--properties-file", "conf/spark-local.properties", "--master", "local[2]"]
        job = started("spark-submit", *options, f"jobs/{arguments[0]}.py", *arguments[1:], "--lake", lake)
        assert job.wait() == 0, job.log.read_text()
    assert_same_as_scan(Lake(lake), *wells)
    assert Lake(lake).read("runs").sort_by("started")["status"].to_pylist() == ["unfinished", "ok"] * 2


def test_java_says_nothing_on_a_good_night_and_its_cause_when_it_cannot_start(started, tmp_path):
    """Cron mails whatever goes to standard error."""
    ingest([export(tmp_path / "a.parquet", rig("A", 1))], lake := Lake(tmp_path / "lake", create=True))
    night = ["sh", "-c", 'lcspark nightly --lake "$0" --master "local[1]" > /dev/null', lake.uri]
    bad = started("env", "PYSPARK_SUBMIT_ARGS=--nonsense pyspark-shell", *night)
    assert bad.wait() == 2 and "Unrecognized option: --nonsense" in bad.log.read_text()
    lcspark.scan(rig("A", 1).to_pandas())  # or the night may say that it is compiling
    good = started(*night)
    assert (good.wait(), good.log.read_text()) == (0, "") and lake.has("scores")


def test_spark_submit_passes_on_a_refusal(started, tmp_path):
    job = started("spark-submit", "jobs/nightly.py", "--lake", tmp_path / "nowhere")
    assert job.wait() == 2
    assert "there is no lake" in job.log.read_text()


def test_score_takes_carried_columns_and_marks_as_scan_does(spark):
    plain = rig("A", 2).to_pandas()
    late = plain[["well", "time"]][::7].assign(time=lambda rows: rows["time"] + pd.Timedelta("2s"))
    carried = pd.concat([plain, late.assign(ecd=1200.0, extra_gas=3.0)])
    dead = plain.assign(extra_bad_pit_volume=pd.Series(1.0, [700]))[(plain.index < 600) | (plain.index % 50 == 0)]
    dead.loc[700:, "pit_volume"] = float("nan")
    for given, alike in ((carried, plain), (dead, dead)):
        expected = pa.Table.from_pandas(lcspark.scan(alike).scores)
        assert_same_rows(arrow_rows(score(spark.createDataFrame(given)), SCORES), expected, SCORES)


def test_executors_trust_the_types_that_the_driver_does(spark, tmp_path, monkeypatch):
    """The session is already running, so its workers have not inherited the variable."""
    steps = [["only", {"kind": "sklearn.linear_model.LogisticRegression"}]]
    settings = config("sklearn.pipeline.Pipeline", model={"settings": {"steps": steps}})
    well = simulate_well("A", 6, seed=4, losses_per_day=12)
    saved(study_of({"A": well}, settings).train(settings), model := tmp_path / "model")
    monkeypatch.setenv("LCSPARK_TRUSTED_TYPES", "sklearn.pipeline.Pipeline")
    ingest([export(tmp_path / "a.parquet", well.readings)], lake := Lake(tmp_path / "lake", create=True))
    nightly(lake, on_spark(), model=model)
    assert_same_as_scan(lake, well.readings, model=model)
    scored = arrow_rows(score(spark.createDataFrame(well.readings.to_pandas()), model), SCORES)
    assert_same_rows(scored, delta_rows(lake, "scores"), SCORES)
