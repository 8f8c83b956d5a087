"""Starting Spark's Java, whether Spark can run on it, and the command that installs one."""

import os
import re
import shutil
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pyspark import SparkConf

# Java 17 is the one version that both Spark 3.5 and Spark 4 run on.
_INSTALLERS = {
    "apt-get": "sudo apt-get install openjdk-17-jre-headless",
    "dnf": "sudo dnf install java-17-openjdk-headless",
    "brew": "brew install --cask temurin@17",
    "winget": "winget install EclipseAdoptium.Temurin.17.JRE",
}
_ANYWHERE = "conda install -c conda-forge openjdk=17"
_INCUBATOR_WARNING = b"WARNING: Using incubator modules"
_STANDARD_ERROR = 2
_LAST_WORDS_S = 2  # how long to wait for what a Java that did not start has written


def launch_java(conf: "SparkConf") -> Any:
    """Gives PySpark's gateway to it. All that it writes to standard error is passed on, but for one warning.

    Spark 4 always loads an incubator module, and Java has no option against warning of it. Cron would mail that line.
    """
    from pyspark.java_gateway import launch_gateway

    reading, writing = os.pipe()
    (passing := threading.Thread(target=_pass_on, args=(reading,), daemon=True)).start()
    try:
        with os.fdopen(writing, "wb") as errors:
            return launch_gateway(conf, {"stderr": errors})
    except Exception:
        passing.join(_LAST_WORDS_S)
        raise


def _pass_on(reading: int) -> None:
    with os.fdopen(reading, "rb") as errors:
        for line in errors:
            if not line.startswith(_INCUBATOR_WARNING):
                with suppress(OSError):  # Java would hang if this stopped reading
                    os.write(_STANDARD_ERROR, line)


def java_problem(least: int, most: int | None = None) -> str | None:
    """As Spark's scripts do, this takes the Java in JAVA_HOME, and only without that the one on the PATH."""
    home = os.environ.get("JAVA_HOME")
    java, place = (
        (shutil.which("java", path=Path(home, "bin")), f"in JAVA_HOME ({home})")
        if home
        else (shutil.which("java"), "on the PATH")
    )
    version = _version(java) if java else None
    if version and least <= version <= (most or version):
        return None
    found = f"the one {place} is Java {version}" if version else f"there is none {place}"
    install = next((command for tool, command in _INSTALLERS.items() if shutil.which(tool)), _ANYWHERE)
    then = ", and point JAVA_HOME at it" if home else ""
    needs = f"this Spark needs Java {least} to {most}" if most else f"Spark needs Java {least} or later"
    return f"{needs}, and {found}; install Java with `{install}`{then}"


def _version(java: str) -> int | None:
    """None if it does not run: macOS has a `java` that only offers to install one. Java 8 calls itself 1.8."""
    result = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace", check=False)
    return int(found[1]) if (found := re.search(r'version "(?:1\.)?(\d+)', result.stderr)) else None
