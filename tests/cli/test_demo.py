import re
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.spark
def test_the_demo_scores_on_spark_and_finds_most_losses(tmp_path):
    """In a process of its own, as `make demo` runs it, so that nothing is already imported."""
    program = Path(sys.executable).with_name("lcspark")
    run = subprocess.run([program, "demo", "--out", tmp_path], capture_output=True, text=True)
    assert (run.returncode, "Scoring on Spark" in run.stdout) == (0, True), run.stderr
    caught, losses = map(int, re.search(r"Found (\d+) of the (\d+) simulated losses", run.stdout).groups())
    assert caught > losses / 2
    assert "sim-0-001" in (tmp_path / "report/index.html").read_text(encoding="utf-8")
