"""Each way of reading and scoring, on exports of awkward sizes: `python -m benchmarks.sizes [SHAPE...]`.

Figures are whole commands, with the peak memory of the largest Python process. The baselines do far less than ours:
pandas only reads the files, and Spark only passes the rows through an identity `applyInPandas`.
"""

import argparse
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.commands import lcspark, measure, spark_submit
from benchmarks.rig_files import SHAPES

PANDAS = """
import glob, pandas, sys
pandas.concat([pandas.read_csv(file, parse_dates=["time"]) for file in glob.glob(sys.argv[1] + "/*")])
"""
PYTHON = "import lcspark, sys; lcspark.scan(lcspark.read(sys.argv[1]))"


def costs(shape, folder):
    files, lake = folder / "files", ("--lake", folder / "lake")
    yield "baseline: pandas.read_csv", measure(sys.executable, "-c", PANDAS, files)
    yield "inspect", lcspark("inspect", files)
    yield "scan, with its report", lcspark("scan", files, "--out", folder / "scan")
    yield "lcspark.scan(lcspark.read())", measure(sys.executable, "-c", PYTHON, files)
    if shape.files == 1:
        yield "watch", lcspark("watch", *files.iterdir(), "--no-follow", "--out", folder / "watch")
    yield "ingest", lcspark("ingest", files, *lake)
    yield "ingest, unchanged", lcspark("ingest", files, *lake)
    on_spark = (sys.executable, "-m", "benchmarks.identity", lake[1])
    yield "baseline: Spark's identity", measure(*on_spark, folder / "copy")
    yield "lcspark.spark.score", measure(*on_spark, folder / "scores", "score")
    yield "spark-submit jobs/nightly.py", spark_submit("jobs/nightly.py", *lake)
    yield "report", lcspark("report", *lake, "--out", folder / "report")
    yield "sql", lcspark("sql", "coverage", *lake)
    yield "compact", lcspark("compact", *lake)
    yield "withdraw", lcspark("withdraw", min(files.iterdir()), *lake)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES), metavar="SHAPE", help=", ".join(SHAPES))
    options = parser.parse_args()
    print(f"--help: {statistics.median(lcspark('--help').seconds for _ in range(5)):.2f} s (target: under 0.3)")
    with tempfile.TemporaryDirectory() as scratch:
        SHAPES["day"].write(Path(scratch, "files"))
        lcspark("scan", Path(scratch, "files"), "--out", Path(scratch, "scan"))  # it may compile
    for shape in map(SHAPES.get, options.shapes):
        with tempfile.TemporaryDirectory() as scratch:
            print(f"{shape.title}, {shape.write(Path(scratch, 'files')):,} rows")
            for work, cost in costs(shape, Path(scratch)):
                print(f"  {work:32}{cost}", flush=True)


if __name__ == "__main__":
    main()
