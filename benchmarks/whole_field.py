"""One large field from files to a report, on a Spark standalone cluster: `python -m benchmarks.whole_field`.

Each figure is a whole command, start-up included. The memory is the peak of all processes together: the master, the two
workers, their executors and the command. It is sampled, and a page that several share counts once.
"""

import argparse
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path

import psutil
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.commands import ROOT, lcspark, measure
from lcspark.domain.grid import BINS_PER_HOUR
from lcspark.lake import Lake
from lcspark.simulate import simulate_well
from tests.spark.standalone import standalone_cluster

SIMULATED = 10  # the other wells are copies under other names
DISK_BYTES_A_ROW = 200  # for the files and the lake together
SAMPLE_S = 0.5  # more often would take a core from the work
OVER_EVERY_SCORE = "SELECT well, max(probability), count(*) FROM scores GROUP BY well"


def write_field(folder, wells, rows):
    """A Parquet file a well. Gives the number of rows."""
    folder.mkdir()
    logs = [simulate_well("any", rows / wells / BINS_PER_HOUR, seed).readings for seed in range(min(SIMULATED, wells))]

    def write(number):
        log = logs[number % len(logs)]
        log = log.set_column(0, "well", pa.repeat(f"well-{number}", len(log)))
        pq.write_table(log, folder / f"{number}.parquet", use_dictionary=["well"])
        return len(log)

    with ThreadPoolExecutor(psutil.cpu_count()) as cores:
        return sum(cores.map(write, range(wells)))


def memory_gb():
    """Of all the processes that this one has started, and of the JVMs among them."""
    total = java = 0
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):  # it may end while it is looked at
            total += (own := process.memory_full_info().pss / 1e9)
            java += own if process.name() == "java" else 0
    return total, java


def step(title, run, *arguments):
    with ThreadPoolExecutor(1) as pool:
        command, (total, java) = pool.submit(run, *arguments), memory_gb()
        while wait([command], SAMPLE_S).not_done:
            total, java = max((total, java), memory_gb())
    print(f"  {title:28}{command.result().seconds:6.1f} s, {total:.1f} GB ({java:.1f} of it in JVMs)", flush=True)


def folder_gb(folder):
    return sum(path.stat().st_size for path in folder.rglob("*") if path.is_file()) / 1e9


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wells", type=int, default=1_000)
    parser.add_argument("--rows", type=int, default=100_000_000, help="in all")
    options = parser.parse_args()
    if shutil.disk_usage(tempfile.gettempdir()).free < (needed := options.rows * DISK_BYTES_A_ROW):
        parser.error(f"this needs {needed / 1e9:.0f} GB in {tempfile.gettempdir()}; set TMPDIR to a larger disk")
    with tempfile.TemporaryDirectory() as scratch:
        files, lake, report = (Path(scratch, name) for name in ("files", "lake", "report"))
        rows = write_field(files, options.wells, options.rows)
        print(f"{options.wells:,} wells, {rows:,} rows, in {folder_gb(files):.1f} GB of Parquet files", flush=True)
        lcspark("scan", files / "0.parquet", "--out", Path(scratch, "scan"))  # numba compiles once for an installation
        with standalone_cluster(Path(scratch)) as cluster:
            submit = [Path(sys.executable).with_name("spark-submit"), *cluster.options]
            submit += ["--properties-file", ROOT / "conf/spark-cluster.properties"]
            submit += [f"--conf=spark.pyspark.{name}={sys.executable}" for name in ("python", "driver.python")]
            step("ingest", measure, *submit, ROOT / "jobs/ingest.py", files, "--lake", lake)
            shutil.rmtree(files)
            step("nightly", measure, *submit, ROOT / "jobs/nightly.py", "--lake", lake)
        print("With the cluster stopped, since these do not use Spark:")
        step("report", lcspark, "report", "--lake", lake, "--out", report)
        step("sql losses_by_month", lcspark, "sql", "losses_by_month", "--lake", lake)
        step("sql over every score", lcspark, "sql", OVER_EVERY_SCORE, "--lake", lake)
        done = Lake(lake)
        assert done.dataset("readings").count_rows() == rows
        assert len(done.read("daily")["well"].unique()) == options.wells
        print(f"{len(done.read('events')):,} events; lake {folder_gb(lake):.1f} GB, report {folder_gb(report):.2f} GB")


if __name__ == "__main__":
    main()
