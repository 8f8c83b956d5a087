"""A Spark standalone cluster on loopback."""

import os
import shutil
import signal
import subprocess
import venv
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import pyspark

from tests.lake.support import free_ports, listening, wait_until

SPARK_HOME = Path(pyspark.__file__).parent
QUICK_JVM = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"


@contextmanager
def running(command, **options):
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, text=True, **options)
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextmanager
def standalone_cluster(folder):
    """A master and two one-core workers, whose own Python has no packages at all. `options` are for `spark-submit`."""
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
            return stack.enter_context(running(command, cwd=folder, env=environment, stdout=log, stderr=log))

        daemon("master.Master", pages.pop(), "--port", port)
        wait_until(lambda: listening(port), "the master")
        workers = [
            daemon("worker.Worker", page, "--cores", 1, "--memory", "1g", "--work-dir", folder / str(page), url)
            for page in pages
        ]
        wait_until(lambda: (folder / "log").read_text().count("Successfully registered") == 2, "the workers")
        yield SimpleNamespace(options=["--master", url, "--executor-cores", 1], workers=workers, folder=folder)
