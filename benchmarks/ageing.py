"""A night's `ingest` and `nightly` as a lake grows old. Run `python -m benchmarks.ageing`.

Both run in this process, so that Spark's start-up cannot hide a slow drift. Each well gains a day each night, as a new
file in a folder that keeps all the earlier ones. Once the lake is old, its last nights take turns with the first nights
of a new lake, on the same readings, so that both meet the same machine and the same losses. Delta's logs are
made a day older each night, so that they expire after 30 days as a real lake's do.
"""

import argparse
import os
import statistics
import tempfile
import time
from pathlib import Path

import pyarrow.parquet as pq

from benchmarks.commands import lcspark
from lcspark.lake import Lake
from lcspark.simulate import simulate_well
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.job import nightly

DAY_ROWS = 17_280
DAY_S = 86_400
TIMED_NIGHTS = 20  # two rounds of Delta's checkpoints
NIGHTS_OF_COMMANDS = 5


class Field:
    def __init__(self, folder, keep_logs):
        self.keep_logs = keep_logs
        self.exports, self.uri = folder / "exports", folder / "lake"
        self.exports.mkdir(parents=True, exist_ok=True)

    def add_day(self, number, wells):
        for well, readings in enumerate(wells):
            pq.write_table(readings.slice(number * DAY_ROWS, DAY_ROWS), self.exports / f"{number:04}-{well}.parquet")
        for path in () if self.keep_logs else self.uri.glob("**/_delta_log/*"):
            os.utime(path, (path.stat().st_mtime - DAY_S,) * 2)

    def night_of_commands(self, number, wells):
        """Gives the seconds of both, start-up included."""
        self.add_day(number, wells)
        commands = ("ingest", self.exports), ("nightly", "--no-spark")
        return sum(lcspark(*command, "--lake", self.uri).seconds for command in commands)

    def night(self, number, wells):
        """Gives the wall and CPU seconds of each command."""
        self.add_day(number, wells)
        return {
            "ingest": timed(lambda: ingest([self.exports], Lake(self.uri, create=True))),
            "nightly": timed(lambda: nightly(Lake(self.uri))),
        }


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--nights", type=int, default=365, help="before the timed ones")
    parser.add_argument("--wells", type=int, default=1)
    parser.add_argument("--keep-logs", action="store_true", help="as if all the nights were in one month")
    options = parser.parse_args()
    nights = options.nights + TIMED_NIGHTS
    wells = [
        simulate_well(f"well-{number}", 24 * (nights + NIGHTS_OF_COMMANDS), 0).readings
        for number in range(options.wells)
    ]
    with tempfile.TemporaryDirectory() as scratch:
        old, new = (Field(Path(scratch, name), options.keep_logs) for name in ("old", "new"))
        for number in range(options.nights):
            old.night(number, wells)
        pairs = [(new.night(it, wells), old.night(it, wells)) for it in range(options.nights, nights)]
        last = range(nights, nights + NIGHTS_OF_COMMANDS)
        whole = [(new.night_of_commands(it, wells), old.night_of_commands(it, wells)) for it in last]
        assert Lake(old.uri).dataset("scores").count_rows() >= 0.95 * sum(map(len, wells))
    print(f"{options.wells} well(s), medians of {TIMED_NIGHTS} nights: the first, and those after {options.nights}")
    for commands in (["ingest"], ["nightly"], ["ingest", "nightly"]):
        (first, first_cpu), (late, late_cpu) = (
            [statistics.median(sum(night[it][clock] for it in commands) for night in lake) for clock in (0, 1)]
            for lake in zip(*pairs, strict=True)
        )
        print(
            f"{' and '.join(commands)}: {first:.3f} s, then {late:.3f} s: {late / first - 1:+.0%} "
            f"(target: within 20%; {late_cpu / first_cpu - 1:+.0%} in CPU time)"
        )
    first, late = map(statistics.median, zip(*whole, strict=True))
    print(f"both as whole commands, with no Spark: {first:.2f} s, then {late:.2f} s: {late / first - 1:+.0%}")


if __name__ == "__main__":
    main()
