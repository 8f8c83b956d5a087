"""Simulated rig exports of awkward sizes: brief and long, dense and sparse, narrow and wide, one file and many."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.csv

from lcspark.domain.channels import UNITS
from lcspark.domain.grid import BIN_S
from lcspark.simulate import simulate_well

SEED = 11
CORE = ("pit_volume", "flow_out_pct", "spp")


@dataclass(frozen=True)
class Shape:
    title: str
    hours: float  # of each well
    step_s: int = BIN_S
    columns: int = 17  # besides the well and the time
    wells: int = 1
    files: int = 1  # for each well

    def write(self, folder):
        """Gives the number of rows written."""
        folder.mkdir(parents=True)
        rows = 0
        for number in range(self.wells):
            log = self.log(f"well-{number}")
            each = -(-len(log) // self.files)
            for part in range(self.files):
                pyarrow.csv.write_csv(log.slice(part * each, each), folder / f"{number:03}-{part:04}.csv")
            rows += len(log)
        return rows

    def log(self, well):
        readings = simulate_well(well, self.hours, SEED).readings
        seconds = np.arange(0, len(readings) * BIN_S, self.step_s)
        readings = readings.take(seconds // BIN_S)
        log = {"well": readings["well"], "time": np.datetime64("2025-01-01T00:00:00") + seconds}
        for channel in CORE if self.columns == len(CORE) else readings.column_names[2:]:
            log[f"{channel} ({UNITS[channel]})"] = readings[channel]
        random = np.random.default_rng(SEED)
        for number in range(self.columns + 2 - len(log)):
            log[f"Analog {number}"] = random.normal(100, 10, len(seconds)).round(2)
        return pa.table(log)


SHAPES = {
    "hour": Shape("An hour", 1),
    "day": Shape("A day", 24),
    "year": Shape("A year", 24 * 365),
    "1s": Shape("A week at 1 s", 24 * 7, step_s=1),
    "30s": Shape("A month at 30 s", 24 * 30, step_s=30),
    "narrow": Shape("A month of 3 channels", 24 * 30, columns=3),
    "wide": Shape("A week of 200 columns", 24 * 7, columns=200),
    "files": Shape("10,000 files", 100, wells=25, files=400),
}
