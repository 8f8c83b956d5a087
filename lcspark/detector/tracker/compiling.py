"""On a new machine, a second process compiles the tracker into the cache, while this one compiles the rest.

The tracker is half of all that there is to compile. If that process fails, the tracker is compiled here as usual.
"""

import os
import subprocess
import sys
import threading
from contextlib import suppress

import numba

from lcspark.detector.tracker import course
from lcspark.domain.support.kernels import cache_files

_FOLLOW_A_LOSS = """
import numpy as np
from lcspark.detector.tracker.event import Event
from lcspark.signals.balance import TICK
Event.ring(np.zeros(2, TICK))
"""


class _Aside:
    def __init__(self) -> None:
        self._lock, self._is_decided = threading.Lock(), False
        self._thread: threading.Thread | None = None

    def begin(self) -> None:
        with self._lock:
            if not self._is_decided and _has_cores() and not cache_files(course.follow, "nbi"):
                self._thread = threading.Thread(target=_compile_in_a_process)
                self._thread.start()
            self._is_decided = True

    def wait(self) -> None:
        if self._thread:
            self._thread.join()


def _has_cores() -> bool:
    return numba.config.NUMBA_DEFAULT_NUM_THREADS > 1  # type: ignore[attr-defined]


def _compile_in_a_process() -> None:
    """With this process's own modules and cache. `-P` keeps it from importing from the working folder."""
    own = {"PYTHONPATH": os.pathsep.join(sys.path), "NUMBA_CACHE_DIR": numba.config.CACHE_DIR}  # type: ignore[attr-defined]
    with suppress(OSError):
        subprocess.run(
            [sys.executable, "-P", "-c", _FOLLOW_A_LOSS],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            env=os.environ | own,
            check=False,
        )


ASIDE = _Aside()
