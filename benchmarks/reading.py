"""Reading one simulated well as CSV and as xlsx, beside pandas. Run `python -m benchmarks.reading`."""

import argparse
import tempfile
import time
from pathlib import Path

import pandas as pd

import lcspark
from lcspark.domain.channels import CHANNELS, UNITS
from lcspark.simulate import simulate_well


def rig_log(hours):
    frame = simulate_well("bench", hours, 0).readings.to_pandas().drop(columns="well").dropna(axis=1, how="all")
    frame["time"] = frame["time"].dt.tz_localize(None)
    return frame.round(3).rename(columns={channel: f"{channel} ({UNITS[channel]})" for channel in CHANNELS})


def best_of(repeats, work):
    """The least wall and CPU seconds. The first run, which pays for imports, is not counted."""
    work()
    runs = []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), time.process_time()
        work()
        runs.append((time.perf_counter() - wall, time.process_time() - cpu))
    return [min(seconds) for seconds in zip(*runs, strict=True)]


def compare(path, baseline, read_with_pandas, target, repeats):
    ours = lcspark.read(path)
    theirs = read_with_pandas().set_index("time").dropna(how="all")
    pd.testing.assert_series_equal(ours["pit_volume"], theirs["pit_volume (m3)"], check_names=False, check_index=False)
    wall, cpu = best_of(repeats, lambda: lcspark.read(path))
    their_wall, their_cpu = best_of(repeats, read_with_pandas)
    print(
        f"{path.name}, {len(ours):,} rows, {path.stat().st_size / 1e6:.1f} MB: lcspark {wall:.3f} s, {baseline} "
        f"{their_wall:.3f} s: {their_wall / wall:.1f}x (target {target}x; {their_cpu / cpu:.1f}x in CPU time)"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hours", type=float, default=1440, help="of 5 s rows in the long CSV")
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    frame = rig_log(options.hours)
    with tempfile.TemporaryDirectory() as scratch:
        text, day, book = (Path(scratch, name) for name in ("well.csv", "day.csv", "day.xlsx"))
        frame.to_csv(text, index=False)
        frame.head(24 * 720).to_csv(day, index=False)
        frame.head(24 * 720).to_excel(book, index=False)
        compare(text, "pandas.read_csv", lambda: pd.read_csv(text, parse_dates=["time"]), 2, options.repeats)
        compare(day, "pandas.read_csv", lambda: pd.read_csv(day, parse_dates=["time"]), 2, options.repeats)
        compare(book, "pandas.read_excel", lambda: pd.read_excel(book), 4, options.repeats)


if __name__ == "__main__":
    main()
