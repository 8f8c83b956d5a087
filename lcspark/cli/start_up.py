"""Keeping a command's start short."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass


@contextmanager
def without(package: str) -> Iterator[None]:
    """Run as if a package were not installed, unless it is already loaded.

    pyarrow loads pandas, and tslearn loads torch, only because they are there. Each takes longer than the command's
    own work. Those libraries remember the absence, so this is for a command's process and not for a user's.
    Asking `find_spec` for the package raises too, and PySpark asks, so never start Spark inside this.
    """
    sys.meta_path.insert(0, finder := _Absent(package))
    try:
        yield
    finally:
        sys.meta_path.remove(finder)


@dataclass(eq=False)
class _Absent:
    package: str

    def find_spec(self, name: str, path: object, target: object = None, /) -> None:
        if name == self.package:
            raise ModuleNotFoundError(f"No module named {name!r}", name=name)
