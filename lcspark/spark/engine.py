"""Runs a workflow's plan on Spark. Spark moves the plan, never rows: each task reads and writes its own files."""

import heapq
import pickle
import tempfile
import threading
import uuid
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import Progress
from lcspark.lake import Lake
from lcspark.lake.store import Store
from lcspark.lake.tables import PROBES
from lcspark.spark.session import cause_of, is_connect, is_local, spark_session
from lcspark.spark.shipping import shipped
from lcspark.workflows.engine import Engine, Outcome, RunPlan, Task

if TYPE_CHECKING:
    import pandas as pd
    from pyspark import SparkContext
    from pyspark.sql import DataFrame, Row, SparkSession

_BUNDLES_A_CORE = 4
_SPARKS_PARTITIONS = 200  # the default of spark.sql.shuffle.partitions
_MOST_IN_A_REQUEST = 32 << 20  # bytes; a quarter of Spark Connect's default limit


def on_spark(master: str | None = None) -> Engine:
    """The master is found as `spark_session` finds it."""

    @contextmanager
    def engine(lake: Lake) -> Iterator[RunPlan]:
        with spark_session(master, plans_only=True) as spark:
            yield partial(_run, spark, lake)

    return engine


def bundle(weights: Sequence[int], count: int) -> list[list[int]]:
    """Share tasks, by index, among at most `count` bundles of even weight. The heaviest bundle comes first."""
    bundles: list[tuple[int, int, list[int]]] = [(0, number, []) for number in range(min(count, len(weights)))]
    for index in sorted(range(len(weights)), key=lambda index: -weights[index]):
        weight, number, members = bundles[0]
        heapq.heapreplace(bundles, (weight + max(weights[index], 1), number, [*members, index]))
    return [members for _, _, members in sorted(bundles, reverse=True)]


def _run(spark: "SparkSession", lake: Lake, plan: Sequence[Task[Outcome]], progress: Progress) -> list[Outcome]:
    from py4j.protocol import Py4JError
    from pyspark.errors import PySparkException

    if not plan:
        return []
    bundles = bundle([task.weight for task in plan], _most_bundles(spark))
    store, probe = lake.files, f"{PROBES}/{uuid.uuid4().hex}"
    works = pickle.dumps((store, [[(index, plan[index].work) for index in members] for members in bundles]))
    store.write(probe, b"")
    try:
        run_bundles = shipped(partial(_run_bundles, _sent(spark, works), probe), spark)
        results = spark.range(0, len(bundles), 1, len(bundles)).mapInPandas(run_bundles, "outcomes binary")
        rows = _collected(results, len(bundles), progress)
    except (Py4JError, PySparkException) as error:
        if "ModuleNotFoundError" in (cause := cause_of(error)):
            raise InputError(
                f"the executors' Python lacks a package ({cause}); ship a packed environment, as docs/clusters.md shows"
            ) from None
        if "DirectByteBuffer" in cause:
            raise InputError(
                f"this Spark's Arrow does not run on its Java ({cause}); use Java 17, or Spark 4"
            ) from None
        raise OSError(f"Spark gave up on the job ({cause}); nothing was committed") from None
    finally:
        store.delete(probe)
    answers = [pickle.loads(bytes(row["outcomes"])) for row in rows]
    if None in answers:
        raise InputError(f"an executor cannot see {lake.uri}; keep it in a bucket, or on a disk that all of them mount")
    by_index = dict(pair for answer in answers for pair in answer)
    return [by_index[index] for index in range(len(plan))]


def _most_bundles(spark: "SparkSession") -> int:
    """Each costs a tenth of a second, more than a well's day does.

    Connect does not tell its cores, and a cluster's executors may not have registered yet. So there the session's
    number of partitions is the least.
    """
    for_cores = 0 if is_connect(spark) else _BUNDLES_A_CORE * spark.sparkContext.defaultParallelism
    if is_local(spark):
        return for_cores
    partitions = str(spark.conf.get("spark.sql.shuffle.partitions"))  # "auto" on Databricks
    return max(for_cores, int(partitions) if partitions.isdecimal() else _SPARKS_PARTITIONS)


def _sent(spark: "SparkSession", content: bytes) -> bytes | str:
    """Connect limits a request's size, so it is sent a large plan as a file. This then gives the file's name."""
    if len(content) <= _MOST_IN_A_REQUEST or not is_connect(spark):
        return content
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, f"lcspark-plan-{uuid.uuid4().hex}")).write_bytes(content)
        spark.addArtifact(str(path), file=True)
    return path.name


def _run_bundles(sent: bytes | str, probe: str, batches: Iterable["pd.DataFrame"]) -> Iterator["pd.DataFrame"]:
    import pandas as pd

    store, works = _opened(sent)
    sees_lake = not store.missing([probe])
    for batch in batches:
        for number in batch["id"]:
            outcomes = [(index, work()) for index, work in works[number]] if sees_lake else None
            yield pd.DataFrame({"outcomes": [pickle.dumps(outcomes)]})


@lru_cache(maxsize=1)
def _opened(sent: bytes | str) -> tuple[Store, list[list[tuple[int, Callable[[], object]]]]]:
    """Once for all of a worker's tasks."""
    if isinstance(sent, str):
        from pyspark import SparkFiles

        sent = Path(SparkFiles.get(sent)).read_bytes()
    return pickle.loads(sent)


def _collected(results: "DataFrame", total: int, progress: Progress) -> list["Row"]:
    if not is_connect(results.sparkSession):
        with _reporting(results.sparkSession.sparkContext, total, progress):
            return results.collect()
    rows = []
    for row in results.toLocalIterator():  # Connect runs all the tasks at once, and sends their rows as they come
        rows.append(row)
        progress(len(rows), total)
    return rows


@contextmanager
def _reporting(context: "SparkContext", total: int, progress: Progress) -> Iterator[None]:
    tracker, finished = context.statusTracker(), threading.Event()

    def watch() -> None:
        while not finished.wait(0.5):
            for stage in filter(None, map(tracker.getStageInfo, tracker.getActiveStageIds())):
                progress(stage.numCompletedTasks, total)

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        finished.set()
        watcher.join()
