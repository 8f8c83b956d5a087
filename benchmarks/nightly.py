"""`nightly` and `scan` on a simulated field, beside an identity `applyInPandas`. Run `python -m benchmarks.nightly`.

Each figure is a whole command on `local[2]`, start-up included.
"""

import argparse
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.commands import lcspark, measure
from lcspark.lake import Lake
from lcspark.simulate import simulate_well
from lcspark.workflows.nightly.job import nightly

DAY_ROWS = 17_280
IDENTITIES = {"identity": ("all channels", 4), "narrow": ("10 channels", 3)}  # with the target ratio


class Field:
    """Wells of `rows` readings each in a lake, with their next day waiting in a folder."""

    def __init__(self, folder, wells, rows):
        self.history, self.next_day, self.lake = folder / "history", folder / "next-day", folder / "lake"
        self.rows, self.name = wells * rows, f"{wells} wells of {rows:,} rows"
        self.history.mkdir(parents=True)
        self.next_day.mkdir()
        for number in range(wells):
            readings = simulate_well(f"well-{number}", (rows + DAY_ROWS) / 720, 0).readings
            pq.write_table(readings.slice(0, rows), self.history / f"{number}.parquet")
            pq.write_table(readings.slice(rows), self.next_day / f"{number}.parquet")
        lcspark("ingest", self.history, "--lake", self.lake)

    def night(self):
        return lcspark("nightly", "--lake", self.lake, "--master", "local[2]")

    def first_night(self):
        cost = self.night()
        assert Lake(self.lake).dataset("scores").count_rows() >= 0.95 * self.rows
        print(f"nightly, {self.name}: {speed(self.rows, cost)}, {memory(cost)}")
        return cost

    def next_night(self):
        lcspark("ingest", self.next_day, "--lake", self.lake)
        return self.night()

    def identity(self, kind="identity"):
        cost = measure(sys.executable, "-m", "benchmarks.identity", self.lake, self.lake.with_name(kind), kind)
        print(f"identity applyInPandas of {IDENTITIES[kind][0]}, {self.name}: {speed(self.rows, cost)}")
        return cost


def speed(rows, cost):
    return f"{cost.seconds:.1f} s, {rows / cost.seconds / 1e6:.2f} M rows/s"


def memory(cost):
    return f"largest Python {cost.python_mb:.0f} MB (target: under 1,000)"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wells", type=int, default=40)
    parser.add_argument("--rows", type=int, default=500_000, help="in each well")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        nightly(Lake(Field(Path(scratch, "warm-up"), 1, DAY_ROWS).lake))  # numba compiles once for an installation
        whole = Field(Path(scratch, "whole"), options.wells, options.rows)
        short = Field(Path(scratch, "short"), options.wells, options.rows // 10)
        few = Field(Path(scratch, "few"), max(options.wells // 10, 1), options.rows)

        seconds, tenth = whole.first_night().seconds, {}
        for kind, (_, target) in IDENTITIES.items():
            print(f"  nightly is {whole.identity(kind).seconds / seconds:.1f} times as fast (target: {target})")
        for field, what in ((short, "rows"), (few, "wells")):
            tenth[what] = field.first_night().seconds
            ratio = seconds / tenth[what]
            print(
                f"  {whole.rows / field.rows:.0f} times the {what} takes {ratio:.1f} times as long (target: at most 11)"
            )
        scan = lcspark("scan", few.history, "--out", Path(scratch, "scan"), "--no-report")
        print(f"scan, {few.name}: {speed(few.rows, scan)}")
        few.identity()

        idle = whole.night()
        print(f"nothing new: {idle.seconds:.1f} s (target: under 3), {'a' if idle.started_java else 'no'} JVM")
        for field in (short, whole):
            print(f"one new day after {field.name}: {field.next_night().seconds:.1f} s (target: the same for both)")


if __name__ == "__main__":
    main()
