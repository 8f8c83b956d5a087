"""Two first runs that a user waits for: `python -m benchmarks.first_runs`.

One is a `scan` on a new machine, which compiles. The other is `nightly` on one long well, which is one task.
"""

import argparse
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.commands import lcspark
from benchmarks.rig_files import SHAPES
from lcspark.domain.grid import BIN_US
from lcspark.domain.support.environment import environment
from lcspark.domain.tables import TIME
from lcspark.domain.times import times
from lcspark.lake import Lake
from lcspark.simulate import simulate_well
from lcspark.workflows.nightly.job import nightly

MOST_FIRST_SCAN_RATIO = 6
MONTH_HOURS = 30 * 24


def first_scan(folder):
    SHAPES["day"].write(folder / "day")
    with environment({"NUMBA_CACHE_DIR": str(folder / "kernels")}):
        first, later = (lcspark("scan", folder / "day", "--out", folder / "scan").seconds for _ in range(2))
    ratio = f"{first / later:.1f} times (target: at most {MOST_FIRST_SCAN_RATIO})"
    print(f"scan of a rig day: the first {first:.1f} s, a later one {later:.1f} s, {ratio}", flush=True)


def one_well(folder, rows):
    """A simulated month, repeated."""
    month = simulate_well("well", MONTH_HOURS, 0).readings
    with pq.ParquetWriter(folder / "well.parquet", month.schema) as writer:
        for first in range(0, rows, len(month)):
            later = pa.array(times(month) + first * BIN_US, TIME)
            writer.write_table(month.set_column(month.column_names.index("time"), "time", later)[: rows - first])
    pq.write_table(month, folder / "month.parquet")
    for name in ("month", "well"):  # the month loads the kernels
        lcspark("ingest", folder / f"{name}.parquet", "--lake", folder / name)
        began, cpu_began = time.perf_counter(), time.process_time()
        nightly(Lake(folder / name))
    seconds, cpu_seconds = time.perf_counter() - began, time.process_time() - cpu_began
    cores = f"{cpu_seconds / seconds:.2f} cores (target: more than one)"
    print(f"nightly of one well of {rows:,} rows, in this process: {seconds:.1f} s on {cores}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000_000, help="of the long well")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        first_scan(Path(scratch))
        one_well(Path(scratch), options.rows)


if __name__ == "__main__":
    main()
