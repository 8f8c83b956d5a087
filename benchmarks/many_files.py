"""`ingest` of a field's night, one CSV file a well, beside pandas. Run `python -m benchmarks.many_files`.

The baseline is `pandas.read_csv` with date parsing on each file, and one `write_deltalake` with a file for each well,
as the lake has. Both run in this process after a small warm-up, so neither pays for its imports. On every sixth night
`ingest` also joins each well's small files, which `--nights 6` takes in.
"""

import argparse
import shutil
import tempfile
from datetime import timedelta
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
from deltalake import write_deltalake

from benchmarks.ageing import timed
from lcspark.domain.channels import UNITS
from lcspark.lake import Lake
from lcspark.simulate import simulate_well
from lcspark.workflows.ingest.job import ingest

HOUR_ROWS = 720


def write_exports(folder, wells, hours, night, named_by_file):
    folder.mkdir(exist_ok=True)
    for number in range(wells):
        readings = simulate_well(f"well-{number}", hours, night).readings
        log = {} if named_by_file else {"well": readings["well"]}
        log["time"] = pc.add(readings["time"], night * timedelta(hours=hours)).cast(pa.timestamp("s"))
        log |= {f"{name} ({UNITS[name]})": pc.round(readings[name], 3) for name in readings.column_names[2:]}
        with (folder / f"well-{number}.csv").open("wb") as file:
            file.write(",".join(log).encode() + b"\n")
            plain = pyarrow.csv.WriteOptions(include_header=False, quoting_style="none")
            pyarrow.csv.write_csv(pa.table(log), file, plain)


def with_pandas(exports, table):
    logs = []
    for path in sorted(exports.iterdir()):
        log = pd.read_csv(path, parse_dates=["time"])
        logs.append(log if "well" in log else log.assign(well=path.stem))
    rows = pd.concat(logs, ignore_index=True).rename(columns=lambda header: header.split()[0])
    logs.clear()
    write_deltalake(table, rows, partition_by="well")


def compare(wells, hours, nights, named_by_file):
    """For each night, the wall and CPU seconds of `ingest`, and then those of pandas."""
    with tempfile.TemporaryDirectory() as scratch:
        lake, table = Lake(Path(scratch, "lake"), create=True), Path(scratch, "table")
        for night in range(nights):
            exports = Path(scratch, "exports" if named_by_file else f"night-{night}")
            write_exports(exports, wells, hours, night, named_by_file)
            yield *timed(partial(ingest, [exports], lake)), *timed(partial(with_pandas, exports, table))
            assert lake.dataset("readings").count_rows() == (night + 1) * wells * round(hours * HOUR_ROWS)
            for folder in (exports, table):
                shutil.rmtree(folder)


def in_words(wall, cpu, their_wall, their_cpu):
    return (
        f"ingest {wall:.2f} s, pandas {their_wall:.2f} s: {their_wall / wall:.2f}x (target 1.5x); "
        f"in CPU time {cpu:.2f} s and {their_cpu:.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wells", type=int, default=1000)
    parser.add_argument("--hours", type=float, default=24, help="of 5 s rows in each file")
    parser.add_argument("--nights", type=int, default=1, help="the lake grows by 1.4 GB a night")
    parser.add_argument("--named-by-file", action="store_true", help="no well column, and the same paths each night")
    options = parser.parse_args()
    list(compare(2, 1, 2, options.named_by_file))
    print(f"{options.wells:,} files of {options.hours:g} h")
    nights = []
    for seconds in compare(options.wells, options.hours, options.nights, options.named_by_file):
        nights.append(seconds)
        print(f"night {len(nights)}: {in_words(*seconds)}", flush=True)
    if nights[1:]:
        print(f"all nights: {in_words(*map(sum, zip(*nights, strict=True)))}")


if __name__ == "__main__":
    main()
