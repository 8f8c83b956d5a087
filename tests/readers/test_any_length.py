"""Readings that wait on disk, and are merged a few days at a time, equal those merged in memory."""

import pandas as pd
import pytest

from lcspark.readers import read_any_length, read_wells
from tests.report.support import as_csv, steady_well

ROWS = steady_well("A", 4 * 24)[::60].reset_index(drop=True)  # 288 a day
NAMELESS = ROWS.drop(columns="well")


def with_two_pumps():
    """The second last reports before midnight, and must be held into the next day."""
    tags = [("TVA", "m3", ROWS), ("SPM1", "", ROWS), ("SPM2", "", ROWS[280::288])]
    lines = [f"A,{row.time},{tag},{row.flow_out_pct},{unit}" for tag, unit, rows in tags for row in rows.itertuples()]
    return "\n".join(["well,time,tag,value,unit", *lines])


FILES = {
    "backwards": {"a.csv": as_csv(ROWS[::-1])},
    "overlapping": {"a.csv": as_csv(ROWS[:700]), "b.csv": as_csv(ROWS[500:].assign(pit_volume=99).drop(columns="spp"))},
    "two wells": {"a.csv": as_csv(pd.concat([ROWS, ROWS[:400].assign(well="B")]).sort_values("time"))},
    "two depths": {
        "a.csv": as_csv(ROWS),
        "b.csv": as_csv(ROWS[["well", "time", "hole_depth", "spp"]].assign(hole_depth=lambda it: it.hole_depth - 500)),
    },
    "copies": {"A.csv": as_csv(NAMELESS[:900]), "A (1).csv": as_csv(NAMELESS)},
    "summed": {"a.csv": with_two_pumps()},
}


@pytest.mark.parametrize("cells_in_memory", [0, 6000])
@pytest.mark.parametrize("files", FILES.values(), ids=FILES)
def test_the_same_readings_and_notes(files, cells_in_memory, write, monkeypatch):
    monkeypatch.setattr("lcspark.readers.collect.CELLS_IN_MEMORY", cells_in_memory)
    monkeypatch.setattr("lcspark.readers.wells.waiting.WINDOW_ROWS", 300)
    paths = [write(name, text) for name, text in files.items()]
    found, expected = read_any_length(paths), read_wells(paths)
    assert ({name: well.whole() for name, well in found.wells.items()}, found.notes) == (expected.wells, expected.notes)
    assert cells_in_memory or all(len(well.pieces) > 1 for well in found.wells.values()) or "A (1).csv" in files
