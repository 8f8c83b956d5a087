"""The report, SQL and `watch` against their targets, on simulated wells. Run `python -m benchmarks.report`.

Times are of whole commands, start-up included, unless a line says otherwise.
"""

import argparse
import statistics
import tempfile
import time
from collections import defaultdict
from pathlib import Path

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq

from benchmarks.commands import lcspark
from lcspark import detector
from lcspark.lake import Lake
from lcspark.readers import Feed, Profile
from lcspark.simulate import Field, simulate_well
from lcspark.workflows.context.job import load_context
from lcspark.workflows.demo.context_files import context_rows
from lcspark.workflows.demo.simulate import simulate_field
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.job import nightly
from lcspark.workflows.review.query import sql
from lcspark.workflows.watch.job import Watch
from tests.report.browser import CHROMIUM, chromium


def scored_field(folder, wells, days):
    """Every well is its own, with its tops, casing, survey, header and daily reports."""
    (folder / "files").mkdir()
    (folder / "context").mkdir()
    rock, context = Field.draw(0, 24 * days), defaultdict(list)
    for name in (f"well-{number}" for number in range(wells)):
        well = simulate_well(name, 24 * days, 0, geology=(geology := rock.well(name)))
        pq.write_table(well.readings, folder / "files" / f"{name}.parquet")
        for kind, rows in context_rows(name, geology, well).items():
            context[kind] += rows
    for kind, rows in context.items():
        pyarrow.csv.write_csv(pa.Table.from_pylist(rows), folder / "context" / f"{kind}.csv")
    ingest([folder / "files"], lake := Lake(folder / "lake", create=True))
    assert len(load_context(lake, [folder / "context"]).wells) == wells
    assert nightly(lake).run.wells == wells
    return lake


def timed(work):
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def report(lake, out, size):
    cost, events = lcspark("report", "--lake", lake.uri, "--out", out), lake.dataset("events").count_rows()
    pages = sorted(out.glob("wells/*.html"), key=lambda page: page.stat().st_size)
    print(
        f"report, {size}, {events:,} events: {cost.seconds:.1f} s (target: under 15 for 100 wells of 30 days), "
        f"{cost.python_mb:.0f} MB of memory, {sum(page.stat().st_size for page in pages) / 1e6:.0f} MB of pages"
    )
    if not CHROMIUM:
        print("  pages were not opened: install Chromium")
        return
    with chromium() as browser:
        for name, file, drawn in (("field", out / "index.html", ".wells"), ("largest well", pages[-1], ".js-line")):
            page = browser.new_page()
            began = time.perf_counter()
            page.goto(file.as_uri())
            page.locator(".plot, .wells").first.scroll_into_view_if_needed()
            page.wait_for_selector(drawn, state="attached")
            print(f"  the {name} page opens in {time.perf_counter() - began:.2f} s (target: under 2)")


def query(lake, out):
    day = "SELECT * FROM readings WHERE well = 'well-0' AND time >= '2025-01-02' AND time < '2025-01-03'"
    assert len(sql(day, lake.uri)) == 17_280
    call = statistics.median(timed(lambda: sql(day, lake.uri)) for _ in range(5))
    command = statistics.median(lcspark("sql", day, "--lake", lake.uri, "--out", out).seconds for _ in range(5))
    print(
        f"sql, one well's day out of {lake.dataset('readings').count_rows():,} rows: {call:.2f} s from Python, "
        f"{command:.2f} s as a command (target: under 1 out of 20 M)"
    )


def watch(folder, days):
    files = {length: simulate_field(1, 24 * length, 0, folder / f"{length}").files[0] for length in (1, days, 3 * days)}
    for length, file in files.items():
        cost = lcspark("watch", file, "--no-follow", "--out", file.with_suffix(""))
        print(
            f"watch replays {length} days in {cost.seconds:.1f} s and {cost.python_mb:.0f} MB (target: seconds; flat)"
        )
    lines = files[1].read_text().splitlines()[:1000]
    feed, watching = Feed(Profile()), Watch(None, folder / "live", Profile(), detector.load_model(), id, id)
    each = [timed(lambda line=line: watching.take(feed.push([line]))) for line in lines]
    print(f"watch, row by row, in process: {1000 * statistics.median(each):.1f} ms a row (target: well under 1,000)")
    seconds = [
        lcspark("scan", files[1], "--out", folder / "scan", flag).seconds for flag in ("--report", "--no-report")
    ]
    print(f"scan of one rig day: {seconds[0]:.1f} s with its report (target: under 3), {seconds[1]:.1f} s without")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wells", type=int, default=100)
    parser.add_argument("--days", type=int, default=30, help="2 or more")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        lake = scored_field(folder := Path(scratch), options.wells, options.days)
        report(lake, folder / "report", f"{options.wells} wells of {options.days} days")
        query(lake, folder / "day.parquet")
        watch(folder, options.days)


if __name__ == "__main__":
    main()
