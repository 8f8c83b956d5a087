"""How every numba kernel is compiled, and where its machine code is kept."""

import hashlib
import inspect
import logging
import os
import re
import sys
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core import event

_IMPORTED = re.compile(r"^from (lcspark[\w.]*) import (.*)", re.MULTILINE)
KERNELS: list[Any] = []  # of the modules that have been imported


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled at its first call and cached: beside its source, or else in the user's cache folder.

    Numba notices a change only to a kernel's own file, so after an upgrade it would run old code with the old constants
    of other files. Its cache goes by the kernel's name, which is therefore given a digest of those files.
    """
    _announcer()
    function.__qualname__ += "_" + _digest_with_imports(function.__module__)
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy"}
    try:
        KERNELS.append(numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither place can be written, as on many executors
        numba.config.CACHE_DIR = _private_temporary_folder()  # type: ignore[attr-defined]
        KERNELS.append(numba.njit(cache=True, **options)(function))
    return KERNELS[-1]


@cache
def _digest_with_imports(module: str) -> str:
    names, digest = [module], hashlib.sha256()
    for name in names:  # which grows as they are read
        digest.update((source := inspect.getsource(sys.modules[name])).encode())
        for origin, listed in _IMPORTED.findall(source):
            submodules = [f"{origin}.{name}" for name in listed.split(", ") if f"{origin}.{name}" in sys.modules]
            names += [
                imported for imported in submodules or [origin] if imported not in names and imported in sys.modules
            ]
    return digest.hexdigest()[:8]


def _private_temporary_folder() -> str:
    """Cached code is run, so a folder that anyone else could have written is not used."""
    with tempfile.TemporaryFile() as own:  # its owner is this user, on any system
        user = os.fstat(own.fileno()).st_uid
    folder = Path(tempfile.gettempdir(), f"lcspark-kernels-{user}")
    if not os.path.lexists(folder):
        folder.mkdir(mode=0o700, exist_ok=True)
    found = folder.lstat()
    is_private = found.st_uid == user and not found.st_mode & 0o077
    return str(folder) if is_private else tempfile.mkdtemp(prefix="lcspark-kernels-")


class _Announcer(event.Listener):
    told = False

    def on_start(self, compiling: Any) -> None:
        if not self.told and compiling.data["dispatcher"].py_func.__module__.startswith("lcspark."):
            self.told = True
            logging.getLogger("lcspark").warning("Compiling for this machine; later runs will start at once.")

    def on_end(self, compiling: Any) -> None:
        pass


@cache
def _announcer() -> _Announcer:
    event.register("numba:compile", announcer := _Announcer())
    return announcer
