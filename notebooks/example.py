"""What the notebooks share: running a command, and a lake to work on."""

import os
import subprocess
import sys
from pathlib import Path

OUT = Path(__file__).parents[1] / "out" / "notebooks"


def run(*arguments):
    """As `!lcspark ...`, but from this kernel's environment, and a failure stops the notebook."""
    command = [Path(sys.executable).with_name("lcspark"), *map(str, arguments)]
    plain = {name: value for name, value in os.environ.items() if name != "FORCE_COLOR"}  # no progress bars
    done = subprocess.run(command, env=plain, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    print(done.stdout, end="")
    done.check_returncode()


def open_lake():
    """The lake that LCSPARK_LAKE names, else a simulated one, made on first use."""
    if lake := os.environ.get("LCSPARK_LAKE"):
        return lake
    if not (OUT / "lake" / "events").exists():
        run("simulate", "--wells", 8, "--hours", 36, "--out", OUT / "field")
        run("ingest", OUT / "field" / "wells", "--lake", OUT / "lake")
        run("nightly", "--lake", OUT / "lake", "--no-spark")
    return str(OUT / "lake")
