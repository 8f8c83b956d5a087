import os
import shutil
import signal
import subprocess
import sys
import venv
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pyspark
import pytest

from lcspark.spark import spark_session
from tests.lake.support import free_ports, listening, wait_until

ROOT = Path(__file__).parents[2]
SPARK_HOME = Path(pyspark.__file__).parent
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@pytest.fixture(scope="module")
def spark():
    with spark_session("local[2]") as session:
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
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PYSPARK_")}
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
            options=[*options, "--conf", f"spark.executor.defaultJavaOptions={QUICK_JVM}"], workers=workers
        )
