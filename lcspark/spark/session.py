"""Starting Spark: by itself on this machine, on a given master, or under `spark-submit`."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from lcspark.domain.errors import InputError
from lcspark.domain.support.extras import missing
from lcspark.spark.java import java_problem

if TYPE_CHECKING:
    from pyspark import SparkContext
    from pyspark.sql import SparkSession

LOOPBACK = "127.0.0.1"
_MASTER = re.compile(r"local((-cluster)?\[.+\])?|yarn|(spark|k8s)://.+")
_ON_THIS_MACHINE = re.compile(r"local|spark://(127\.0\.0\.1|localhost):")

# Defaults: a property from spark-submit or spark-defaults.conf wins.
_EVERYWHERE = {
    "spark.sql.session.timeZone": "UTC",
    "spark.sql.codegen.wholeStage": "false",  # a plan has a few rows, so compiling for it only delays the start
}
_LOCAL = {"spark.driver.host": LOOPBACK, "spark.driver.bindAddress": LOOPBACK, "spark.ui.enabled": "false"}
# The JVM only hands out tasks. Its optimising compiler and parallel collector would take cores from them.
# It loads only Spark's own classes, and verifying them slows its start.
_LIGHT_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -XX:+UnlockDiagnosticVMOptions -XX:-BytecodeVerificationRemote"
_LOGGING = Path(__file__).with_name("log4j2.properties")


class SparkMissing(InputError):
    """pyspark or Java is not installed."""


def submitted() -> bool:
    """Whether `spark-submit` started this process, so that a JVM is already there."""
    return "PYSPARK_GATEWAY_PORT" in os.environ


def is_local(context: "SparkContext") -> bool:
    """Whether tasks run inside the driver's own JVM."""
    return str(context.master).partition("[")[0] == "local"


def spark_problem() -> str | None:
    """Why Spark cannot start here, with the remedy, or None if it can."""
    if submitted():
        return None
    if problem := missing("Spark", "pyspark"):
        return problem
    from pyspark import __version__

    return java_problem(8 if __version__.startswith("3.") else 17)


@contextmanager
def spark_session(master: str | None = None) -> Iterator["SparkSession"]:
    """A session that is already running, as in a notebook, is used as it is and left running."""
    if problem := missing("Spark", "pyspark"):
        raise SparkMissing(problem)
    if master and not _MASTER.fullmatch(master):
        raise InputError(
            f"{master!r} is not a Spark master; give --master local[N], spark://HOST:PORT, yarn or k8s://..."
        )
    from pyspark.sql import SparkSession

    if running := SparkSession.getActiveSession():
        yield running
        return
    if problem := spark_problem():
        raise SparkMissing(problem)
    session = _start(master)
    try:
        yield session
    finally:
        session.stop()


def _start(master: str | None) -> "SparkSession":
    from py4j.protocol import Py4JError
    from pyspark import SparkConf, SparkContext
    from pyspark.errors import PySparkException
    from pyspark.sql import SparkSession

    launch = SparkConf(loadDefaults=False)
    if not submitted():
        master = master or "local[*]"
        launch.setMaster(master).setAppName("lcspark").set("spark.ui.showConsoleProgress", "false")
        launch.set("spark.driver.defaultJavaOptions", f"{_LIGHT_JVM} -Dlog4j2.configurationFile={_LOGGING.as_uri()}")
        os.environ.setdefault("PYSPARK_PYTHON", sys.executable)  # else Spark runs whichever python3 is on the PATH
        if _ON_THIS_MACHINE.match(master):
            os.environ.setdefault("SPARK_LOCAL_IP", LOOPBACK)
    try:
        # Only a running JVM knows the properties from spark-submit and spark-defaults.conf. No public call starts one
        # without also opening its ports, before we could know whether to keep them on loopback.
        SparkContext._ensure_initialized(conf=launch)
        conf = SparkConf()
        conf.setMaster(master := master or conf.get("spark.master", "local[*]"))
        for name, value in (_EVERYWHERE | (_LOCAL if _ON_THIS_MACHINE.match(master) else {})).items():
            conf.setIfMissing(name, value)
        return SparkSession.builder.config(conf=conf).getOrCreate()
    except (Py4JError, PySparkException) as error:
        raise InputError(
            f"Spark did not start ({cause_of(error)}); check --master, and that Java is 17 or 21"
        ) from None


def cause_of(error: Exception) -> str:
    """The line that matters in Spark's long report: a Python traceback's last, else Java's first."""
    java = getattr(error, "java_exception", None)
    lines = [line for line in str(java.toString() if java else error).splitlines() if line[:1].strip()] or [repr(error)]
    python = [line for line in lines if line.split(":")[0].endswith("Error") and "Py4J" not in line]
    return (python[-1] if python else lines[0])[:500]
