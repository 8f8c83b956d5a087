"""The memory that `ingest` needs for one huge CSV of simulated rows. Run `python -m benchmarks.ingest`."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv

from benchmarks.commands import lcspark
from lcspark.domain.channels import UNITS
from lcspark.domain.grid import BIN_S
from lcspark.lake import Lake
from lcspark.simulate import simulate_well


def write_csv(path, size, wells):
    """Ten simulated days, over and over. Several wells take turns row by row, as in a field-wide export."""
    days = simulate_well("bench", 240, 0).readings
    days = days.rename_columns([f"{name} ({UNITS[name]})" if name in UNITS else name for name in days.column_names])
    rows = 0
    with path.open("wb") as file:
        while file.tell() < size:
            numbers = rows + np.arange(len(days))
            times = np.datetime64("2020-01-01T00:00:00") + numbers // wells * BIN_S
            block = days.set_column(0, "well", pa.array(np.char.add("well-", (numbers % wells).astype(str))))
            pyarrow.csv.write_csv(
                block.set_column(1, "time", pa.array(times)), file, pyarrow.csv.WriteOptions(include_header=not rows)
            )
            rows += len(days)
    return rows


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gigabytes", type=float, default=2)
    options = parser.parse_args()
    for wells in (1, 40):
        with tempfile.TemporaryDirectory() as scratch:
            path, lake = Path(scratch, "field.csv"), Path(scratch, "lake")
            rows = write_csv(path, options.gigabytes * 1e9, wells)
            cost = lcspark("ingest", path, "--lake", lake)
            assert Lake(lake).dataset("readings").count_rows() == rows
            again = lcspark("ingest", path, "--lake", lake)
            print(
                f"{path.stat().st_size / 1e9:.2f} GB, {rows:,} rows, {wells} well(s): peak {cost.python_mb:.0f} MB "
                f"(target: under 1,000), {cost.seconds:.1f} s; unchanged, {again.seconds:.1f} s"
            )


if __name__ == "__main__":
    main()
