"""Getting this very code to executors, whether their Python has another version of it or none.

The code travels inside the function that Spark sends. That needs no SparkContext, and not even a session.
"""

import importlib
import io
import os
import pickle
import sys
import zipfile
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcspark.spark.kernel_cache import CachedKernels, cached_kernels, take_kernels
from lcspark.spark.session import is_local

if TYPE_CHECKING:
    from pyspark.sql import SparkSession

_PACKAGE = Path(__file__).parents[1]


def shipped(work: Callable[..., Any], spark: "SparkSession | None", *, kernels: bool = True) -> Callable[..., Any]:
    """`work`, as a function that Spark can send anywhere, with the compiled kernels and the types that the user trusts.

    Spark sends nested functions by value, so they run where the package is missing, provided they name nothing in it.
    """
    from lcspark.models.own import trust

    def fingerprint(package: Path) -> str:
        import hashlib

        examples = package / "examples"  # which only a wheel has
        sources = (path for path in sorted(package.rglob("*.py")) if examples not in path.parents)
        return hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:16]

    def use_drivers_package() -> None:
        import importlib.util
        import tempfile
        from contextlib import suppress

        # An installed copy of the same code is better, because its kernels may be compiled already.
        found = importlib.util.find_spec("lcspark")
        if found and found.origin and fingerprint(Path(found.origin).parent) == ours:
            return
        from pyspark import SparkFiles

        folder = Path(SparkFiles.getRootDirectory(), f"lcspark-{ours}")  # an executor's tasks share it, and its kernels
        if not folder.exists():
            folder.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as draft, zipfile.ZipFile(io.BytesIO(archive)) as files:
                files.extractall(Path(draft, "copy"))
                with suppress(OSError):  # another task was first
                    Path(draft, "copy").rename(folder)
        sys.path.insert(0, str(folder))
        for name in [name for name in sys.modules if name.partition(".")[0] == "lcspark"]:
            del sys.modules[name]  # of another version, loaded by the worker's earlier tasks

    def run(*arguments):  # type: ignore[no-untyped-def]  # annotations would tell pandas_udf another kind of UDF
        if not loaded:
            os.environ.update(trusted)
            if archive and getattr(sys.modules.get("lcspark"), "_fingerprint", None) != ours:
                use_drivers_package()
                vars(importlib.import_module("lcspark"))["_fingerprint"] = ours  # for the worker's later tasks
            loaded.append(pickle.loads(pickled))
        return loaded[0](*arguments)

    trusted = {trust.VARIABLE: os.environ.get(trust.VARIABLE, "")}
    ours = "" if spark and is_local(spark) else fingerprint(_PACKAGE)
    archive = _zipped(ours) if ours else b""
    pickled = pickle.dumps(partial(_with_kernels, cached_kernels(), work) if ours and kernels else work)
    loaded: list[Callable[..., Any]] = []
    return run


def _with_kernels(kernels: CachedKernels, work: Callable[..., Any], *arguments: Any) -> Any:
    take_kernels(kernels)
    return work(*arguments)


@cache
def _zipped(fingerprint: str) -> bytes:
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in _PACKAGE.rglob("*"):
            name = path.relative_to(_PACKAGE.parent)
            if path.is_file() and "__pycache__" not in name.parts and name.parts[1] != "examples":
                archive.write(path, name)
    return content.getvalue()
