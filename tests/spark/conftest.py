import os
import shutil
import signal
import subprocess
import sys
import venv
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import psutil
import pyspark
import pytest

from lcspark.spark import spark_session
from lcspark.spark.session import is_connect
from tests.lake.support import free_ports, listening, wait_until

ROOT = Path(__file__).parents[2]
SPARK_HOME = Path(pyspark.__file__).parent
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="module")
def spark():
    with spark_session("local[2]") as session:
        yield session


@pytest.fixture(scope="module")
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
    environment = os.environ | {"PYSPARK_PYTHON": sys.executable, "SPARK_LOCAL_IP": "127.0.0.1"}
    with (
        (folder / "log").open("w") as log,
        _running(command, cwd=folder, env=environment, stdout=log, stderr=log) as server,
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
    with spark_session(master) as session:
        assert is_connect(session) == master.startswith("sc://")
        yield session


@contextmanager
def _running(command, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, text=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@pytest.fixture
def started(tmp_path):
    """Start a program of this environment, as if it were activated. Its `.log` has what it has printed."""
    environment = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "SPARK_LOCAL_IP": "127.0.0.1",
    }

    def start(*command):
        log = tmp_path / f"{len(list(tmp_path.glob('*.log')))}.log"
        of_a_session = ("PYSPARK_", "SPARK_CONNECT_")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(of_a_session)}
        stream = stack.enter_context(log.open("w"))
        process = stack.enter_context(
            _running(command, cwd=ROOT, env=inherited | environment, stdout=stream, stderr=stream)
        )
        process.log = log
        return process

    with ExitStack() as stack:
        yield start


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A standalone master and two one-core workers, whose own Python has no packages at all."""
    folder = tmp_path_factory.mktemp("cluster")
    venv.create(folder / "bare", symlinks=True)
    port, *pages = free_ports(4)
    environment = {name: os.environ[name] for name in ("JAVA_HOME",) if name in os.environ} | {
        "PATH": os.pathsep.join([str(folder / "bare/bin"), str(Path(shutil.which("java") or "").parent), os.defpath]),
        "HOME": str(folder),
        "SPARK_HOME": str(SPARK_HOME),
        "AWS_EC2_METADATA_DISABLED": "true",
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_DAEMON_JAVA_OPTS": f"-Dspark.master.rest.enabled=false {QUICK_JVM}",
    }
    url = f"spark://127.0.0.1:{port}"
    with ExitStack() as stack:
        log = stack.enter_context((folder / "log").open("w"))

        def daemon(name, page, *arguments):
            command = [SPARK_HOME / "bin/spark-class", f"org.apache.spark.deploy.{name}", "--host", "127.0.0.1"]
            command += ["--webui-port", page, *arguments]
            return stack.enter_context(_running(command, cwd=folder, env=environment, stdout=log, stderr=log))

        daemon("master.Master", pages.pop(), "--port", port)
        wait_until(lambda: listening(port), "the master")
        workers = [
            daemon("worker.Worker", page, "--cores", 1, "--memory", "1g", "--work-dir", folder / str(page), url)
            for page in pages
        ]
        wait_until(lambda: (folder / "log").read_text().count("Successfully registered") == 2, "the workers")
        options = ["--master", url, "--executor-cores", 1, "--driver-java-options", QUICK_JVM]
        yield SimpleNamespace(
            options=[*options, "--conf", f"spark.executor.defaultJavaOptions={QUICK_JVM}"],
            workers=workers,
            folder=folder,
        )
