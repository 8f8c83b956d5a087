"""A standalone master and two workers that have none of our packages, with the lake on an S3 server."""

import os
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

import lcspark
from lcspark.lake import Lake
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.compact import compact, vacuum
from lcspark.workflows.nightly.job import nightly
from tests.lake.seaweed import s3_server
from tests.lake.support import assert_same_as_scan, export, other_model, prerequisite, rig, wait_until

pytestmark = pytest.mark.spark


@pytest.fixture
def s3_lake(tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")):
        yield Lake("s3://field/a lake", create=True)


def busy_executor(cluster):
    """An executor whose Python has loaded Arrow, so is inside a task."""
    with suppress(psutil.Error, OSError):  # a process may end while it is looked at
        for executor in (child for worker in cluster.workers for child in psutil.Process(worker.pid).children()):
            for python in executor.children(recursive=True):
                if "libarrow" in Path(f"/proc/{python.pid}/maps").read_text():
                    return executor
    return None


def test_a_packed_environment_scores_a_lake_on_s3_though_an_executor_dies(cluster, s3_lake, started, tmp_path):
    packed = prerequisite(os.environ.get("LCSPARK_PACKED_ENV"), "LCSPARK_PACKED_ENV names no packed environment")
    wells, model = [rig(name) for name in "ABCD"], other_model(tmp_path / "model")
    ingest([export(tmp_path / f"{number}.parquet", well[:-500]) for number, well in enumerate(wells)], s3_lake)
    lcspark.scan(wells[0].to_pandas(), model=model)  # so the driver has the kernels
    options = ["--properties-file", "conf/spark-cluster.properties", "--archives", f"{packed}#env", *cluster.options]
    job = started("spark-submit", *options, "jobs/nightly.py", "--lake", s3_lake.uri, "--model", model)
    executor = wait_until(lambda: busy_executor(cluster) or job.poll() is not None, "a task to start")
    assert job.poll() is None, job.log.read_text()
    executor.kill()
    assert job.wait() == 0, job.log.read_text()
    assert "ExecutorLostFailure" in job.log.read_text()
    logs = [path.read_text() for path in cluster.folder.glob("*/app-*/*/stderr")]
    assert len(logs) > 2 and not any("Compiling for this machine" in log for log in logs)

    # The states that the executors saved carry on here, after housekeeping.
    compact(s3_lake)
    assert vacuum(s3_lake, keep_hours=0) > 0
    ingest([export(tmp_path / f"next-{number}.parquet", well[-500:]) for number, well in enumerate(wells)], s3_lake)
    assert nightly(s3_lake, model=model).run.rows == 2_000
    assert_same_as_scan(s3_lake, *wells, model=model)


def test_executors_without_the_packages_get_a_message(cluster, started, tmp_path):
    ingest([export(tmp_path / "a.parquet", rig("A", 1))], lake := Lake(tmp_path / "lake", create=True))
    job = started("spark-submit", *cluster.options, "jobs/nightly.py", "--lake", lake.uri)
    assert job.wait() == 2
    assert "ship a packed environment" in job.log.read_text()
    assert not lake.has("scores")
