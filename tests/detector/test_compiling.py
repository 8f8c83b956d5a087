import os
import subprocess
import sys

import numba
import pytest

SCORE_A_LOSS = """
from lcspark import detector
from lcspark.detector.tracker import course
from lcspark.simulate import simulate_well

readings = simulate_well("well", 12, 0, losses_per_day=8).readings
events = sum(len(piece.events) for piece in detector.score_well("well", [readings], detector.load_model()))
print(events > 0, [(len(it.stats.cache_hits), len(it.stats.cache_misses)) for it in (course.begin, course.follow)])
"""


@pytest.mark.slow
@pytest.mark.skipif(numba.config.NUMBA_DEFAULT_NUM_THREADS < 2, reason="one core compiles all by itself")
def test_on_a_new_machine_the_tracker_comes_from_another_process(tmp_path):
    (tmp_path / "numpy.py").write_text("raise SystemExit('the working folder must not be imported from')")
    new_machine = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "kernels")}
    command = [sys.executable, "-P", "-c", SCORE_A_LOSS]
    done = subprocess.run(command, cwd=tmp_path, env=new_machine, capture_output=True, text=True, check=True)
    assert done.stdout.strip() == "True [(1, 0), (1, 0)]"
    assert done.stderr.count("Compiling") == 1
