"""`scan`'s peak memory, report included, as its input grows: `python -m benchmarks.scan_memory [WELLSxYEARS...]`.

Each well is one CSV file of simulated readings at 5 s, about 0.9 GB a year. To save time, one month is repeated.
"""

import argparse
import tempfile
from pathlib import Path

import pyarrow as pa
import pyarrow.csv

from benchmarks.commands import lcspark
from benchmarks.rig_files import Shape
from lcspark.domain.grid import BIN_S

MONTH = Shape("A month", 24 * 365 / 12)


def write(folder, month, wells, years):
    folder.mkdir()
    stamps = month["time"].to_numpy()
    for well in range(wells):
        month = month.set_column(0, "well", pa.repeat(f"well-{well}", len(month)))
        with pyarrow.csv.CSVWriter(folder / f"well-{well}.csv", month.schema) as file:
            for number in range(round(12 * years)):
                file.write(month.set_column(1, "time", pa.array(stamps + number * len(month) * BIN_S)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", default=["1x1", "1x3", "3x1"], metavar="WELLSxYEARS")
    sizes, month = parser.parse_args().sizes, MONTH.log("well")
    with tempfile.TemporaryDirectory() as scratch:  # compiling has a peak of its own
        Shape("A day", 24).write(Path(scratch, "files"))
        lcspark("scan", Path(scratch, "files"), "--out", Path(scratch, "scan"))
    for size in sizes:
        wells, years = size.split("x")
        with tempfile.TemporaryDirectory() as scratch:
            write(files := Path(scratch, "files"), month, int(wells), float(years))
            cost = lcspark("scan", files, "--out", Path(scratch, "scan"))
            print(f"wells: {wells}, years of each: {years}: {cost} (target: flat, under 600 MB)", flush=True)


if __name__ == "__main__":
    main()
