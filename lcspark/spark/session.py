"""Starting Spark: by itself on this machine, on a given master, under `spark-submit`, or through Spark Connect."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lcspark.domain.errors import InputError
from lcspark.domain.support.environment import environment, under_spark_submit
from lcspark.domain.support.extras import missing
from lcspark.spark.java import java_problem, launch_java

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"
_MASTER = re.compile(r"local((-cluster)?\[.+\])?|yarn|(spark|k8s|sc)://.+")
_CONNECT, _CONNECT_VARIABLE = "sc://", "SPARK_REMOTE"
_CONNECT_WAIT_S = 20  # PySpark itself would try for ten minutes
_ON_THIS_MACHINE = re.compile(r"local|spark://(127\.0\.0\.1|localhost):")

# Defaults: a property from spark-submit or spark-defaults.conf wins.
_EVERYWHERE = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.parquet.outputTimestampType": "TIMESTAMP_MICROS",
    # With any other limit, Spark 4 measures a batch again after each row that it hands to Python.
    "spark.sql.execution.arrow.maxBytesPerBatch": str(2**31 - 1),
    "spark.sql.optimizer.canChangeCachedPlanOutputPartitioning": "true",  # or a cached table is always 200 tasks
}
_FOR_PLANS = {"spark.sql.codegen.wholeStage": "false"}  # a plan has a few rows, so compiling for it only delays it
_LOCAL = {"spark.driver.host": LOOPBACK, "spark.driver.bindAddress": LOOPBACK, "spark.ui.enabled": "false"}
# For plans the JVM only hands out tasks. Its optimising compiler and parallel collector would take cores from them.
# It loads only Spark's own classes, and verifying them slows its start.
_LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
_LOGGING = Path(__file__).with_name("log4j2.properties")


class SparkMissing(InputError):
    """pyspark or Java is not installed."""


def submitted() -> bool:
    """Whether this process was given its Spark: by `spark-submit`, by a platform, or as a Connect server's address."""
    return under_spark_submit() or bool(os.environ.get(_CONNECT_VARIABLE))


def is_connect(spark: "SparkSession") -> bool:
    """Such a session has no SparkContext."""
    return any(kind.__module__.startswith("pyspark.sql.connect") for kind in type(spark).__mro__)


def is_local(spark: "SparkSession") -> bool:
    """Whether tasks run inside the driver's own JVM."""
    return not is_connect(spark) and str(spark.sparkContext.master).partition("[")[0] == "local"


def spark_problem() -> str | None:
    """Why Spark cannot start here, with the remedy, or None if it can."""
    if submitted():
        return None
    return missing("Spark", "pyspark") or _java_problem()


def _java_problem() -> str | None:
    from pyspark import __version__

    # Spark 3 has Arrow 12, which cannot allocate memory on Java 21.
    return java_problem(8, 17) if __version__.startswith("3.") else java_problem(17)


@contextmanager
def spark_session(master: str | None = None, *, plans_only: bool = False) -> Iterator["SparkSession"]:
    """A session that is already running, as in a notebook, is used as it is and left running.

    With no master: the Connect server in SPARK_REMOTE, else the master of `spark-submit`, else this machine.
    `plans_only` starts sooner, but is slow on large DataFrames.
    """
    if problem := missing("Spark", "pyspark"):
        raise SparkMissing(problem)
    if master and not _MASTER.fullmatch(master):
        raise InputError(
            f"{master.partition(';')[0]!r} is not a Spark master; "  # a token may follow
            "give --master local[N], spark://HOST:PORT, yarn, k8s://... or, for Spark Connect, sc://HOST:PORT"
        )
    from pyspark.sql import SparkSession

    if running := SparkSession.getActiveSession():
        yield running
        return
    master = master or os.environ.get(_CONNECT_VARIABLE)  # which may also be local[N]
    with _connected(master) if master and master.startswith(_CONNECT) else _started(master, plans_only) as session:
        yield session


@contextmanager
def session_for_cluster_mode() -> Iterator[None]:
    """YARN's cluster mode fails an application that has no SparkContext within 100 s, even if it had nothing to do."""
    if under_spark_submit() and not os.environ.get(_CONNECT_VARIABLE):
        from pyspark import SparkConf, SparkContext

        SparkContext._ensure_initialized()
        if SparkConf().get("spark.submit.deployMode") == "cluster":
            with spark_session(plans_only=True):
                yield
            return
    yield


@contextmanager
def _connected(address: str) -> Iterator["SparkSession"]:
    if problem := missing("Spark Connect", "grpc", "grpc_status"):
        raise SparkMissing(problem)
    import grpc
    from pyspark.errors import PySparkException
    from pyspark.sql.connect.session import SparkSession

    server = address.partition(";")[0].rstrip("/")  # what follows may be a token
    with environment({"SPARK_CONNECT_MODE_ENABLED": "1"}):  # by which pyspark.sql.functions knows its kind of session
        try:
            session = SparkSession.builder.remote(address).create()
        except (PySparkException, ValueError):
            raise InputError(f"the address of {server} is not of the form sc://HOST:PORT/;NAME=VALUE") from None
        try:
            try:
                grpc.channel_ready_future(session.client._channel).result(_CONNECT_WAIT_S)
                for name, value in _EVERYWHERE.items():
                    if session.conf.isModifiable(name):
                        session.conf.set(name, value)
            except grpc.FutureTimeoutError:
                session.release_session_on_close = False  # or `stop` would keep trying it too
                raise InputError(f"no Spark Connect server answers at {server}; check its address") from None
            except PySparkException as error:
                raise InputError(f"{server} refused the session ({cause_of(error)})") from None
            yield session  # type: ignore[misc]
        finally:
            session.stop()


@contextmanager
def _started(master: str | None, plans_only: bool) -> Iterator["SparkSession"]:
    if not under_spark_submit() and (problem := _java_problem()):
        raise SparkMissing(problem)
    with environment({_CONNECT_VARIABLE: None}):  # or PySpark would refuse the master
        session = _start(master, plans_only)
    try:
        yield session
    finally:
        session.stop()


def _start(master: str | None, plans_only: bool) -> "SparkSession":
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    launch = SparkConf(loadDefaults=False)
    if not under_spark_submit():
        master = master or "local[*]"
        launch.setMaster(master).setAppName("lcspark").set("spark.ui.showConsoleProgress", "false")
        logging = f"-Dlog4j2.configurationFile={_LOGGING.as_uri()}"
        launch.set("spark.driver.defaultJavaOptions", f"{_LIGHT_JVM} {logging}" if plans_only else logging)
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # else Spark runs whichever python3 is on the PATH
        if _ON_THIS_MACHINE.match(master):
            os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK)
    try:
        # Only a running JVM knows the properties from spark-submit and spark-defaults.conf. No public call starts one
        # without also opening its ports, before we could know whether to keep them on loopback.
        SparkContext._ensure_initialized(gateway=SparkContext._gateway or launch_java(launch))
        conf = SparkConf()
        conf.setMaster(master := master or conf.get("spark.master", "local[*]"))
        defaults = _EVERYWHERE | (_FOR_PLANS if plans_only else {}) | (_LOCAL if _ON_THIS_MACHINE.match(master) else {})
        for name, value in defaults.items():
            conf.setIfMissing(name, value)
        return SparkSession.builder.config(conf=conf).getOrCreate()
    except (Py4JError, PySparkException) as error:
        raise InputError(
            f"Spark did not start ({cause_of(error)}); check --master, and that this Spark runs on your Java"
        ) from None


def cause_of(error: Exception) -> str:
    """The line that matters in Spark's long report: a Python traceback's last, else Java's first."""
    java = getattr(error, "java_exception", None)
    lines = [line for line in str(java.toString() if java else error).splitlines() if line[:1].strip()] or [repr(error)]
    python = [line for line in lines if line.split(":")[0].endswith("Error") and "Py4J" not in line]
    return (python[-1] if python else lines[0])[:500]
