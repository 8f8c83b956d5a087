"""Prints every figure in the docs, each with its baseline: `python -m benchmarks [NAME...]`.

The figures on real records need what is not in this repository: LCSPARK_RIGDATA, a folder with `records/`, and
LCSPARK_YARDSTICK, the script that puts losses into them, with `whole.py` beside it.
"""

import argparse
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.commands import ROOT

PYTHON, LCSPARK = sys.executable, Path(sys.executable).with_name("lcspark")
PEERS, MODELS = ROOT / "out/peers", ROOT / "out/benchmark-models"
PEER_PACKAGES = ("stumpy", "aeon", "wildboar", "safetensors", "scikit-learn<1.8")


def module(name, *arguments):
    return [[PYTHON, "-m", f"benchmarks.{name}", *arguments]]


def on_real_records():
    rigdata, yardstick = os.environ.get("LCSPARK_RIGDATA"), os.environ.get("LCSPARK_YARDSTICK")
    if not (rigdata and yardstick):
        print("The figures on real records are left out: set LCSPARK_RIGDATA and LCSPARK_YARDSTICK")
        return
    yield from module("realism", Path(rigdata, "records"))
    yield from ([PYTHON, yardstick, "--seed", seed] for seed in range(3))
    yield from ([PYTHON, Path(yardstick).with_name("whole.py"), "--seed", seed] for seed in range(3))
    if not MODELS.exists():
        print("Only the bundled model is judged: `few-labels` and `feature-worth` make the others")
    yield from ([PYTHON, yardstick, "--model", folder] for folder in sorted(MODELS.glob("*/*")))


# Run one at a time, on a machine that does nothing else.
TIMED = {
    **{name: module(name) for name in ("reading", "ingest", "nightly", "report", "sizes", "training", "neural")},
    "ageing": module("ageing"),
    "many-files": module("many_files"),
    "dataframes": module("dataframes"),
    "first-runs": module("first_runs"),
    "whole-field": module("whole_field"),
    "rehearse": module("rehearse"),
    "scan-memory": module("scan_memory"),
    "planning": module("planning"),
    "ray-workers": module("ray_workers"),
    "long-layout": module("long_layout"),
    "shapelets": [
        [PYTHON, "-m", "venv", PEERS],
        [PEERS / "bin/pip", "install", "--quiet", *PEER_PACKAGES],
        [PEERS / "bin/python", "-m", "benchmarks.shapelets"],
    ],
    "detection": module("detection"),
}
# Their figures do not depend on the clock, so they share the cores. The longest come first.
UNTIMED = {
    "papers": [[LCSPARK, "evaluate", "--paper", "worth"]],
    "few-labels": [*module("few_labels", "--keep", MODELS / "few-labels"), *module("few_labels", "--memory")],
    "whole-losses": module("whole_losses"),
    "sines": module("neural", "--sines", 4000),
    "feature-worth": module("feature_worth", "--keep", MODELS / "feature-worth"),
}


def run(command, threads=None):
    """Gives whether it failed."""
    words, began = [str(word) for word in command], time.monotonic()
    limits = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"), str(threads)) if threads else {}
    done = subprocess.run(words, cwd=ROOT, env=os.environ | limits, capture_output=True, text=True)
    title = " ".join([Path(words[0]).name, *words[1:]])
    print(f"\n## {title} ({time.monotonic() - began:.0f} s, exit {done.returncode})\n{done.stdout}", end="", flush=True)
    # The yardstick exits 1 for a model that misses its goal, which is a figure like any other.
    if failed := done.returncode != 0 and not any(words in done.stdout for words in ("x sooner", "short of its goal")):
        print(done.stderr, end="", file=sys.stderr, flush=True)
    return failed


def main():
    known = [*TIMED, *UNTIMED, "real-records"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=known, metavar="NAME", help=", ".join(known))
    names = parser.parse_args().names
    if unknown := set(names) - set(known):
        parser.error(f"there is no benchmark {min(unknown)}; use {', '.join(known)}")
    failures = [run(command) for name in TIMED if name in names for command in TIMED[name]]
    with ThreadPoolExecutor(os.cpu_count()) as cores:
        failures += cores.map(lambda it: run(it, 1), [it for name in UNTIMED if name in names for it in UNTIMED[name]])
        if "real-records" in names:
            failures += cores.map(lambda it: run(it, 1), on_real_records())
    sys.exit(any(failures))


if __name__ == "__main__":
    main()
