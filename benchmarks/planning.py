"""`context`, `offsets`, `label` and the named queries, as a field grows: `python -m benchmarks.planning`.

Each runs on a usual field, on one with ten times the wells, and on one whose wells are ten times as long. Times are
of the work alone, in this process, since a command's second of start-up would hide how they grow.
"""

import argparse
import tempfile
from functools import partial
from pathlib import Path

from benchmarks.commands import ROOT
from benchmarks.report import scored_field, timed
from lcspark.readers.context.sheet import Options
from lcspark.report.offsets import write_offset_page
from lcspark.workflows.context.job import load_context
from lcspark.workflows.labels.job import label
from lcspark.workflows.offsets.job import study_field, study_plan
from lcspark.workflows.review.query import named_queries, sql

GROWTH, TRIES = 10, 2  # the first try also imports
PLAN, POSITION = ROOT / "conf/plan-example.csv", "500400,6000900"


def seconds_of(folder, wells, days):
    """Every event gets a verdict, so the queries must apply them all."""
    lake, verdicts = scored_field(folder, wells, days), folder / "verdicts.csv"
    query = """SELECT event_id, if(confidence = 'likely', 'confirmed', 'dismissed') AS verdict, 'Checked' AS comment,
                      if(confidence = 'likely', volume_m3 / 2, NULL) AS corrected_volume_m3 FROM events"""
    (events := sql(query, lake.uri)).to_csv(verdicts, index=False)
    print(f"{wells} wells of {days} days: {len(events):,} events", flush=True)
    around_plan = partial(study_plan, lake, [PLAN], Options(), position=POSITION, nearest=10, within_km=50)
    work = {
        "context": partial(load_context, lake, [folder / "context"]),
        "label, with a verdict file": partial(label, lake, verdicts),
        "offsets of the field, with its page": lambda: write_offset_page(study_field(lake), folder / "field.html"),
        "offsets of a plan, with its page": lambda: write_offset_page(around_plan(), folder / "plan.html"),
        **{f"sql {name}": partial(sql, name, lake.uri) for name in named_queries()},
    }
    return {title: min(timed(each) for _ in range(TRIES)) for title, each in work.items()}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--wells", type=int, default=10)
    parser.add_argument("--days", type=int, default=5)
    options, results = parser.parse_args(), []
    for more_wells, more_days in ((1, 1), (GROWTH, 1), (1, GROWTH)):
        with tempfile.TemporaryDirectory() as scratch:
            results.append(seconds_of(Path(scratch), options.wells * more_wells, options.days * more_days))
    usual, *larger = results
    print(f"{'Seconds':36}{'usual':>8}{'more wells':>18}{'longer wells':>18}   (target: at most about {GROWTH}x)")
    for title, seconds in usual.items():
        grown = "".join(f"{it[title]:10.2f} ({it[title] / seconds:4.1f}x)" for it in larger)
        print(f"{title:36}{seconds:8.2f}{grown}")


if __name__ == "__main__":
    main()
