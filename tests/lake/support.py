"""What the tests of the lake, its workflows and Spark share."""

import os
import socket
import time
from contextlib import ExitStack
from functools import cache

import pyarrow.parquet as pq
import pytest

from lcspark.domain.channels import UNITS
from lcspark.lake import series
from lcspark.simulate import simulate_well


@cache
def rig(name="A", hours=30, seed=1):
    return simulate_well(name, hours, seed).readings


def export(path, readings):
    """Save readings as a rig file, without rounding."""
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(
        readings.rename_columns([f"{n} ({UNITS[n]})" if n in UNITS else n for n in readings.column_names]), path
    )
    return path


def files_under(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def prerequisite(found, reason):
    if not found:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)
    return found


def free_ports(count):
    with ExitStack() as stack:
        return [stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def wait_until(condition, what, seconds=240):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        if time.monotonic() > deadline:
            pytest.fail(f"gave up waiting for {what}")
        time.sleep(0.02)
    return found


def small_files(monkeypatch, rows):
    """So that a short well spans many files."""
    monkeypatch.setattr(series, "FILE_ROWS", rows)
