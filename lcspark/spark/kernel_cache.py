"""Giving executors the kernels that the driver has compiled, which saves each of them the time to compile.

Numba's own cache files travel with the work. Numba uses one only on the same source and the same kind of processor.
"""

import importlib
import os
import pickle
import sys
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa

from lcspark.domain.support.atomic_file import atomic_file

_OTHERS_WRITE = 0o022  # the group, or anyone


class CachedKernels(NamedTuple):
    versions: tuple[str, ...]
    compressed: bytes  # by each kernel's module and name, its files


def cached_kernels() -> CachedKernels:
    """Of the modules that this process has imported."""
    from lcspark.domain.support.kernels import KERNELS

    files = {_name(kernel): own for kernel in KERNELS if (own := _read(kernel))}
    with pa.CompressedOutputStream(content := pa.BufferOutputStream(), "zstd") as stream:
        stream.write(pickle.dumps(files))
    return CachedKernels(_versions(), content.getvalue().to_pybytes())


@lru_cache(maxsize=1)  # once for all of a worker's tasks
def take_kernels(sent: CachedKernels) -> None:
    """Into this machine's cache, where it has nothing of its own. A kernel that is not taken is compiled as usual."""
    from lcspark.domain.support.kernels import KERNELS, cache_files

    if sent.versions != _versions():
        return
    files = pickle.loads(pa.CompressedInputStream(pa.py_buffer(sent.compressed), "zstd").read())
    for module in {module for module, _ in files}:
        with suppress(ImportError):  # it needs an extra that only the driver has
            importlib.import_module(module)
    for kernel in KERNELS:
        if not cache_files(kernel, "nbi"):
            with suppress(OSError):
                for name, content in files.get(_name(kernel), {}).items():
                    with atomic_file(Path(kernel.stats.cache_path, name), durable=False) as file:
                        file.write(content)


def _versions() -> tuple[str, ...]:
    """Numba's cache does not note NumPy's version, though the code depends on it."""
    import numba
    import numpy as np

    return sys.implementation.cache_tag, numba.__version__, np.__version__


def _name(kernel: Any) -> tuple[str, str]:
    return kernel.py_func.__module__, kernel.py_func.__qualname__


def _read(kernel: Any) -> dict[str, bytes]:
    """The index comes last, so that no task reads it before the code is there."""
    from lcspark.domain.support.kernels import cache_files

    paths = [*cache_files(kernel, "nbc"), *cache_files(kernel, "nbi")]
    with suppress(OSError):
        source = Path(kernel.py_func.__code__.co_filename).stat()
        if paths and all(_is_as_safe(path.stat(), source) for path in (paths[0].parent, *paths)):
            return {path.name: path.read_bytes() for path in paths}
    return {}


def _is_as_safe(cached: os.stat_result, source: os.stat_result) -> bool:
    """Executors run this code. So nobody else may be able to change it, unless they could change its source too."""
    owners = (source.st_uid, os.geteuid()) if sys.platform != "win32" else (source.st_uid,)
    return cached.st_uid in owners and not cached.st_mode & ~source.st_mode & _OTHERS_WRITE
