"""How every numba kernel is compiled, and where its machine code is kept."""

import gc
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
from numba.extending import register_jitable

_IMPORTED = re.compile(r"^from (lcspark[\w.]*) import (.*)", re.MULTILINE)
KERNELS: list[Any] = []  # of the modules that have been imported
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Any:
    """Compiled at its first call and cached: beside its source, or else in the user's cache folder.

    Numba notices a change only to a kernel's own file, so after an upgrade it would run old code with the old constants
    of other files. Its cache goes by the kernel's name, which is therefore given a digest of those files.
    """
    _announcer()
    function.__qualname__ += "_" + _digest_with_imports(function.__module__)
    try:
        KERNELS.append(numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    except RuntimeError:  # neither place can be written, as on many executors
        numba.config.CACHE_DIR = _private_temporary_folder()  # type: ignore[attr-defined]
        KERNELS.append(numba.njit(cache=True, nogil=True, **_OPTIONS)(function))
    return KERNELS[-1]


def subkernel(function: Callable[..., Any]) -> Any:
    """Compiled only into the kernels that call it, which takes less time. Called from Python, it runs as Python."""
    return register_jitable(**_OPTIONS)(function)


def cache_files(compiled: Any, suffix: str) -> list[Path]:
    """Of a kernel. An `nbc` file has the code for one set of types, and the `nbi` file is their index."""
    stem = Path(compiled.py_func.__code__.co_filename).stem
    pattern = f"{stem}.{compiled.py_func.__qualname__}-*.py{sys.version_info.major}{sys.version_info.minor}*.{suffix}"
    return list(Path(compiled.stats.cache_path).glob(pattern))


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
    """It also holds back the garbage collector, which would walk numba's many objects again and again."""

    told = False
    collects_after: Any = None  # the kernel

    def on_start(self, compiling: Any) -> None:
        if (dispatcher := compiling.data["dispatcher"]) not in KERNELS:
            return
        if not self.told:
            self.told = True
            logging.getLogger("lcspark").warning("Compiling for this machine; later runs will start at once.")
        if gc.isenabled():
            self.collects_after = dispatcher
            gc.disable()

    def on_end(self, compiling: Any) -> None:
        if compiling.data["dispatcher"] is self.collects_after:
            self.collects_after = None
            gc.enable()


@cache
def _announcer() -> _Announcer:
    event.register("numba:compile", announcer := _Announcer())
    return announcer
