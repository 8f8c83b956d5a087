"""Small files alike are parsed together, and must give all that each gives alone."""

import gzip

import numpy as np
import pandas as pd
import pytest

from lcspark.domain.errors import InputError
from lcspark.readers import find_sources, make_profile, read_plans, read_wells, settle, survey_sources
from lcspark.readers.channels.evidence import evidence_of
from lcspark.readers.inspect.inspection import inspect_files
from lcspark.readers.inspect.inspection_text import describe
from lcspark.readers.plan import bundles

HEADER = ["Time", "Well", "TVA (m3)", "MFOA (L/min)", "Flow Out (L/min)", "MFIA (L/min)", "Remark", "ROP (m/h)"]
# A column, the rows to change in it, and their new text.
FAULTS = [
    *[(0, slice(0), "")] * 12,
    (0, slice(2, 3), "later"),
    (0, slice(None), ""),
    (0, slice(1, 2), "1970-01-01 00:00:00"),
    (1, slice(3, None), "B"),
    (1, slice(1), ""),
    (1, slice(None), ""),
    (1, slice(None), "Åsgard"),
    (2, slice(1, 2), "BAD"),
    (2, slice(None), "-999.25"),
    (2, slice(None), "9000"),
    (2, slice(None), "1.234"),
    (3, slice(None), "0"),
    (slice(2, None), slice(4, 5), ""),
    (6, slice(1, 2), '"open'),
    (6, slice(1, 2), '"two\nlines"'),
    (6, slice(1, 2), "one;too,many"),
    (7, slice(-1, None), "1"),
]


def write_folder(folder, random, separator, stamp, encoding):
    for number in range(40):
        times = pd.date_range("2024-10-26 23:50", periods=6, freq="20s") + pd.Timedelta(minutes=9 * number)
        cells = np.char.mod("%.2f", random.uniform(20, 90, (len(times), len(HEADER)))).astype(object)
        cells = np.char.replace(cells.astype(str), ".", ",").astype(object) if separator == ";" else cells
        cells[:, 0], cells[:, 1], cells[:, 6] = times.strftime(stamp), "AC"[number // 20], "ok"
        cells[:, 3] = cells[:, 5] if number < 30 else cells[:, 3]
        column, rows, text = FAULTS[random.integers(len(FAULTS))]
        cells[rows, column] = text
        lines = [HEADER, *cells[:: random.choice([1, 1, -1])]][: random.choice([1, *[9] * 15])]
        content = ("\r\n".join(map(separator.join, lines)) + random.choice(["", "\r\n", "\r\n\r\n"])).encode(encoding)
        (folder / f"{number:02}.csv").write_bytes(gzip.compress(content) if number == 7 else content)


@pytest.mark.parametrize(
    ("separator", "stamp", "encoding", "options"),
    [
        (",", "%Y-%m-%d %H:%M:%S", "utf-8", {}),
        (";", "%d.%m.%Y %H:%M", "cp1252", {"timezone": "Europe/Oslo"}),
        ("\t", "%m/%d/%y %I:%M:%S %p", "utf-16", {"columns": {"well": ""}}),
        (",", "%Y%m%d%H%M%S", "utf-8-sig", {"well": "A", "units": {"pit_volume": "bbl"}}),
    ],
)
def test_files_read_together_as_they_do_alone(tmp_path, monkeypatch, separator, stamp, encoding, options):
    write_folder(tmp_path, np.random.default_rng(len(stamp)), separator, stamp, encoding)
    profile, sources = make_profile(**options), find_sources([tmp_path])

    def results():
        plans, read = settle(list(survey_sources(sources, profile))), []
        for _, tally, tables in read_plans(plans):
            try:
                read.append(([row for table in tables for row in table.to_pylist()], tally))
            except InputError as error:
                read.append(str(error))
        return plans, read, read_wells([tmp_path], profile), list(describe(inspect_files([tmp_path], profile)))

    assert sum(map(bool, bundles.bundled((it, profile.for_file(it.name)) for it in sources))) > 15
    together = results()
    monkeypatch.setattr(bundles, "_FEWEST_FILES", 100)
    assert together == results()


STEPS = pd.date_range("2024-03-14 13:00", periods=30, freq="5s")
CLOCKS = {
    "text": STEPS.strftime("%H:%M:%S,"),
    "digits": STEPS.strftime("%H%M%S,"),
    "share of a day": [f"{share:.8f}," for share in (STEPS - STEPS.normalize()) / pd.Timedelta(days=1)],
    "twelve hours": STEPS.strftime("%I:%M:%S,PM"),
}
FIRST_PIT = {"a": 0, "b": 100, "c": 200}  # equal readings would be copies of one well


def write_clocks(path, clock, ends=("\n",)):
    rows = enumerate(CLOCKS[clock], FIRST_PIT[path.stem])
    lines = ["date,time,AM/PM,TVA (m3)", *(f"2024-03-14,{cells},{pit}" for pit, cells in rows)]
    path.write_bytes("".join(line + ends[row % len(ends)] for row, line in enumerate(lines)).encode())


def assert_all_whole(folder):
    found = read_wells([folder])
    assert list(found.wells) == ["a", "b", "c"]
    for well, table in found.wells.items():
        assert table["time"].to_pylist() == list(STEPS.tz_localize("UTC"))
        assert table["pit_volume"].to_pylist() == [FIRST_PIT[well] + row for row in range(30)]


@pytest.mark.parametrize("usual", CLOCKS)
@pytest.mark.parametrize("odd", CLOCKS)
def test_a_file_with_another_kind_of_clock_keeps_its_own_times(tmp_path, usual, odd):
    for name, clock in zip("abc", (usual, usual, odd), strict=True):
        write_clocks(tmp_path / f"{name}.csv", clock)
    assert_all_whole(tmp_path)


@pytest.mark.parametrize("ends", [("\r\n", "\n", "\r"), ("\r", "\n", "\r"), ("\r\n", "\n"), ("\r",)])
def test_mixed_line_ends_move_no_row_to_the_next_file(tmp_path, ends):
    for name in "abc":
        write_clocks(tmp_path / f"{name}.csv", "text", ends if name == "a" else ends[:1])
    assert_all_whole(tmp_path)


def test_evidence_matches_a_naive_twin():
    random, steps = np.random.default_rng(0), np.arange(30.0)
    noisy, gappy = random.normal(2e4, 1, 30), np.where(steps % 9, steps, np.nan)
    pairs = [(a, b) for a in (steps, noisy, gappy, steps * 0, steps * np.nan) for b in (steps, 3 * noisy + 1, gappy)]
    values, originals = (np.concatenate(column) for column in zip(*pairs, strict=True))
    for (ours, theirs), seen in zip(pairs, evidence_of(values, range(0, len(values), 30), [originals]), strict=True):
        column, varies = pd.Series(ours), pd.Series(ours).nunique() > 1
        assert (seen.count, seen.own) == (column.count(), varies and column.corr(pd.Series(theirs)) < 1 - 1e-7)
        assert not seen.count or (seen.low, seen.high) == (column.min(), column.max())
