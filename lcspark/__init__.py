"""Finds lost circulation in rig sensor logs: `lcspark.scan(lcspark.read("well.csv")).events`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lcspark.domain.errors import InputError

if TYPE_CHECKING:
    from lcspark.api import ScanResult, read, scan
    from lcspark.workflows.review.query import sql

if not Path(__file__).is_file():
    raise ImportError("lcspark needs its files unpacked: install it, or use spark-submit's --archives, not --py-files")

__all__ = ["InputError", "ScanResult", "read", "scan", "sql"]


def __getattr__(name: str) -> Any:
    """Imported on first use, so that the command line starts without pandas."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("lcspark.workflows.review.query" if name == "sql" else "lcspark.api"), name)
