"""What the tests of the lake, its workflows and Spark share."""

import os
import socket
import time
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable

import lcspark
from lcspark import detector
from lcspark.domain.channels import UNITS
from lcspark.domain.tables import DAILY, EVENTS, SCORES
from lcspark.lake import series
from lcspark.simulate import simulate_well

FORMAT_1 = Path(__file__).parents[1] / "released/0.1.0/with-states"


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


def other_model(folder):
    """The bundled trees, ringing sooner."""
    bundled = detector.load_model()
    thresholds = {level: threshold / 2 for level, threshold in bundled.thresholds.items()}
    return detector.save_model(folder, "other", bundled.scorer, thresholds).folder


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


def assert_same_as_scan(lake, *wells, folder="", **options):
    """The lake's tables, read by deltalake alone, hold exactly these readings and what `scan` makes of them."""
    readings = pa.concat_tables(wells, promote_options="default")
    assert_same_rows(delta_rows(lake, "readings"), readings, readings.schema)
    expected = lcspark.scan(readings.to_pandas(), **options)
    for name, schema in {"scores": SCORES, "events": EVENTS, "daily": DAILY}.items():
        assert_same_rows(delta_rows(lake, folder + name), pa.Table.from_pandas(getattr(expected, name)), schema)


def delta_rows(lake, name):
    return DeltaTable(f"{lake.uri}/{name}", storage_options=lake.files.delta_options).to_pyarrow_table(
        engine="datafusion"
    )


def assert_same_rows(found, expected, schema):
    order = [(name, "ascending") for name in ("well", "time", "alarm_time", "day") if name in schema.names]
    found, expected = (rows.select(schema.names).cast(schema).sort_by(order).to_pandas() for rows in (found, expected))
    pd.testing.assert_frame_equal(found, expected, check_exact=True)


def slow_but(cases, *quick):
    """For `parametrize`: the first case is quick, or else those named, and the rest are slow."""
    quick = quick or [next(iter(cases))]
    return [
        pytest.param(*(case if isinstance(case, tuple) else [case]), marks=[] if case in quick else pytest.mark.slow)
        for case in cases
    ]
