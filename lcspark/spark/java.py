"""Whether the Java that Spark would run is there and new enough, and the command that installs one."""

import os
import re
import shutil
import subprocess
from pathlib import Path

_INSTALLERS = {
    "apt-get": "sudo apt-get install openjdk-17-jre-headless",
    "dnf": "sudo dnf install java-21-openjdk-headless",
    "brew": "brew install --cask temurin@21",
    "winget": "winget install EclipseAdoptium.Temurin.21.JRE",
}
_ANYWHERE = "conda install -c conda-forge openjdk=21"


def java_problem(least: int) -> str | None:
    """As Spark's scripts do, this takes the Java in JAVA_HOME, and only without that the one on the PATH."""
    home = os.environ.get("JAVA_HOME")
    java, place = (
        (shutil.which("java", path=Path(home, "bin")), f"in JAVA_HOME ({home})")
        if home
        else (shutil.which("java"), "on the PATH")
    )
    version = _version(java) if java else None
    if version and version >= least:
        return None
    found = f"the one {place} is Java {version}" if version else f"there is none {place}"
    install = next((command for tool, command in _INSTALLERS.items() if shutil.which(tool)), _ANYWHERE)
    then = ", and point JAVA_HOME at it" if home else ""
    return f"Spark needs Java {least} or later, and {found}; install Java with `{install}`{then}"


def _version(java: str) -> int | None:
    """None if it does not run: macOS has a `java` that only offers to install one. Java 8 calls itself 1.8."""
    result = subprocess.run([java, "-version"], capture_output=True, text=True, errors="replace", check=False)
    return int(found[1]) if (found := re.search(r'version "(?:1\.)?(\d+)', result.stderr)) else None
