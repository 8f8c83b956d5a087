import os
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path

import psutil
import pytest

from lcspark.domain.support.environment import environment
from lcspark.spark import spark_session
from lcspark.spark.session import is_connect
from tests.lake.support import free_ports, listening, wait_until
from tests.spark.standalone import QUICK_JVM, SPARK_HOME, running, standalone_cluster

ROOT = Path(__file__).parents[2]


@contextmanager
def _session(master):
    """For a few rows, Java's optimising compiler and Spark's 200 partitions cost more than the work."""
    with ExitStack() as stack:
        with environment({"PYSPARK_SUBMIT_ARGS": f"--driver-java-options '{QUICK_JVM}' pyspark-shell"}):
            session = stack.enter_context(spark_session(master))
        session.conf.set("spark.sql.shuffle.partitions", 4)
        yield session


@pytest.fixture(scope="module")
def spark():
    with _session("local[2]") as session:
        yield session


@pytest.fixture(scope="package")
def connect_server(tmp_path_factory):
    """The address of a Spark Connect server that listens on loopback alone."""
    folder, (port,) = tmp_path_factory.mktemp("connect"), free_ports(1)
    settings = {
        "spark.connect.grpc.binding.address": "127.0.0.1",
        "spark.connect.grpc.binding.port": port,
        "spark.sql.shuffle.partitions": 4,
    }
    command = [SPARK_HOME / "bin/spark-submit", "--properties-file", ROOT / "conf/spark-local.properties"]
    command += ["--master", "local[2]", *(f"--conf={name}={value}" for name, value in settings.items())]
    command += ["--class", "org.apache.spark.sql.connect.service.SparkConnectServer", "spark-internal"]
    variables = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    with (
        (folder / "log").open("w") as log,
        running(command, cwd=folder, env=variables, stdout=log, stderr=log) as server,
    ):
        wait_until(lambda: listening(port) or server.poll() is not None, "the Connect server")
        assert server.poll() is None, (folder / "log").read_text()
        open_ports = [it.laddr for it in psutil.Process(server.pid).net_connections() if it.status == "LISTEN"]
        assert {it.ip.removeprefix("::ffff:") for it in open_ports} == {"127.0.0.1"}
        yield f"sc://127.0.0.1:{port}"


@pytest.fixture(scope="module", params=["classic", "connect"])
def master(request):
    return "local[2]" if request.param == "classic" else request.getfixturevalue("connect_server")


@pytest.fixture(scope="module")
def any_spark(master):
    with _session(master) as session:
        assert is_connect(session) == master.startswith("sc://")
        yield session


@pytest.fixture
def started(tmp_path):
    """Start a program of this environment, as if it were activated. Its `.log` has what it has printed."""
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }

    def start(*command):
        log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
        of_a_session = ("PYSPARK_", "SPARK_CONNECT_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(of_a_session)}
        stream = stack.enter_context(log.open("w"))
        process = stack.enter_context(
            running(command, cwd=ROOT, env=inherited | variables, stdout=stream, stderr=stream)
        )
        process.log = log
        return process

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with standalone_cluster(tmp_path_factory.mktemp("cluster")) as found:
        found.options += ["--driver-java-options", QUICK_JVM, f"--conf=spark.executor.defaultJavaOptions={QUICK_JVM}"]
        yield found
