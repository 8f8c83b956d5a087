"""What the lake assumes of an S3 store, against a real server."""

from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from lcspark.lake import Lake
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.compact import vacuum
from lcspark.workflows.nightly.job import nightly
from lcspark.workflows.review.query import sql
from tests.lake.seaweed import s3_server
from tests.lake.support import assert_same_as_scan, export, rig

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module", autouse=True)
def server(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")):
        yield


def test_conditional_writes_keep_racing_commits_apart():
    lake, one = Lake("s3://field/racing", create=True), pa.table({"count": [1]})

    def add_one(_):
        lake.update("labels", one.schema, lambda rows: pa.concat_tables([rows, one]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(8)))
    assert len(lake.read("labels")) == 8


def test_small_files_are_ingested_scored_and_queried(tmp_path):
    lake, readings = Lake("s3://field/å lake+1", create=True), rig("A", 2)
    ingest(
        [export(tmp_path / f"{start}.parquet", readings[start : start + 500]) for start in (0, 400, 900, 1400)], lake
    )
    nightly(lake)
    vacuum(lake, keep_hours=0)
    assert_same_as_scan(lake, readings)
    assert sql("coverage", lake.uri).hours.sum() == pytest.approx(2, abs=0.02)


def test_a_wrong_secret_is_not_taken_for_a_missing_lake(run_cli, monkeypatch):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "wrong")
    code, _, error = run_cli("sql", "coverage", "--lake", "s3://field/racing")
    assert (code, "cannot reach" in error) == (2, True)
