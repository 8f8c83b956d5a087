"""Runs a workflow's plan on Spark. Spark moves the plan, never rows: each task reads and writes its own files."""

import heapq
import pickle
import threading
import uuid
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import Progress
from lcspark.lake import Lake
from lcspark.lake.tables import PROBES
from lcspark.spark.session import cause_of, is_local, spark_session
from lcspark.spark.shipping import ship_package
from lcspark.workflows.engine import Engine, Outcome, RunPlan, Task

if TYPE_CHECKING:
    import pandas as pd
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

_BUNDLES_A_CORE = 4
_BUNDLES_ON_A_CLUSTER = 2_000  # at least: its executors may not have registered when the plan is cut


def on_spark(master: str | None = None) -> Engine:
    """With no master, the one that `spark-submit` was given, else this machine."""

    @contextmanager
    def engine(lake: Lake) -> Iterator[RunPlan]:
        with spark_session(master) as spark:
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
    context, store = spark.sparkContext, lake.files
    least = 0 if is_local(context) else _BUNDLES_ON_A_CLUSTER
    bundles = bundle([task.weight for task in plan], max(least, _BUNDLES_A_CORE * context.defaultParallelism))
    shared = context.broadcast((store, [[(index, plan[index].work) for index in members] for members in bundles]))
    use_drivers_package = ship_package(context)
    probe = f"{PROBES}/{uuid.uuid4().hex}"

    def run_bundles(batches: Iterable["pd.DataFrame"]) -> Iterator["pd.DataFrame"]:
        import pandas as pd

        use_drivers_package()
        lake_files, work_by_bundle = shared.value
        sees_lake = not lake_files.missing([probe])
        for batch in batches:
            for number in batch["id"]:
                outcomes = [(index, work()) for index, work in work_by_bundle[number]] if sees_lake else None
                yield pd.DataFrame({"outcomes": [pickle.dumps(outcomes)]})

    store.write(probe, b"")
    try:
        with _reporting(context, len(bundles), progress):
            rows = spark.range(0, len(bundles), 1, len(bundles)).mapInPandas(run_bundles, "outcomes binary").collect()
    except (Py4JError, PySparkException) as error:
        if "ModuleNotFoundError" in (cause := cause_of(error)):
            raise InputError(
                f"the executors' Python lacks a package ({cause}); ship a packed environment, as docs/clusters.md shows"
            ) from None
        raise OSError(f"Spark gave up on the job ({cause}); nothing was committed") from None
    finally:
        store.delete(probe)
    answers = [pickle.loads(bytes(row["outcomes"])) for row in rows]
    if None in answers:
        raise InputError(f"an executor cannot see {lake.uri}; keep the lake on S3, or on a disk that all of them mount")
    by_index = dict(pair for answer in answers for pair in answer)
    return [by_index[index] for index in range(len(plan))]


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
