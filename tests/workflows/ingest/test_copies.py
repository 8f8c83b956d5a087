"""A file is known by its content as well as its path."""

import shutil

import pyarrow.parquet as pq
import pytest

from lcspark.readers.plan import copies
from tests.lake.support import slow_but
from tests.workflows.ingest.field import pits

NORTH, LONGER = pits(range(100)), pits(range(150))
COPIES = {
    "a copy": ("archive/North15.csv", NORTH, ","),
    "a copy that sorts first": ("North15 - Copy.csv", NORTH, ","),
    "saved again": ("North15_final.csv", NORTH, ";"),
    "grown": ("North15_final.csv", LONGER, ","),
    "an older copy": ("archive/North15.csv", pits(range(40)), ","),
    "the next export": ("North15_0302.csv", pits(range(60, 150)), ","),
    "the export before": ("North15_0229.csv", pits(range(-50, 30)), ","),
}


def save_copy(field, case):
    name, readings, separator = COPIES[case]
    field.save(name, readings, separator=separator)
    return NORTH | readings


@pytest.mark.parametrize("together", slow_but([True, False]))
@pytest.mark.parametrize("case", slow_but(COPIES, "a copy", "the next export"))
def test_a_copy_is_counted_once(field, case, together):
    field.save("North15.csv", NORTH)
    field.save("South2.csv", south := pits(range(100), well=1))
    if not together:
        field.ingest()
    expected = save_copy(field, case)
    assert "is named" not in field.ingest()
    assert field.readings() == {"North15": expected, "South2": south}
    for path in field.exports.rglob("*.csv"):
        path.touch()
    field.ingest()
    assert field.readings() == {"North15": expected, "South2": south}


@pytest.mark.parametrize("case", slow_but(COPIES, "grown"))
def test_scan_counts_a_copy_once(field, run_cli, tmp_path, case):
    field.save("North15.csv", NORTH)
    expected = save_copy(field, case)
    code, _, warned = run_cli("scan", field.exports, "--out", tmp_path / "out", "--no-report")
    scores = pq.read_table(tmp_path / "out/scores.parquet").to_pandas()
    assert (code, set(scores.well), set(scores.pit_volume.dropna())) == (0, {"North15"}, set(expected.values()))
    assert "joins that well" in warned and "is named" not in warned


@pytest.mark.parametrize("readings", slow_but([NORTH, LONGER]))
def test_a_renamed_file_keeps_its_well_and_the_options_given_once(field, readings):
    path = field.save("North15.csv", NORTH, header="pit_volume")
    field.ingest("--unit", "pit_volume=m3", "--timezone", "Europe/Oslo")
    path.unlink()
    field.save("North15_final.csv", readings, header="pit_volume")
    field.ingest()
    field.save("North15_final.csv", pits(range(200, 210)), header="pit_volume")
    field.ingest()
    assert field.readings() == {"North15": {at - 60: pit for at, pit in (readings | pits(range(200, 210))).items()}}
    field.run("withdraw", path)
    assert field.readings() == {}


@pytest.mark.parametrize("well", slow_but(["A", None]))
@pytest.mark.parametrize("carry", slow_but([shutil.move, shutil.copytree]))
def test_a_withdrawn_file_stays_out_when_its_folder_is_renamed_or_copied(field, well, carry):
    field.save("rig/A.csv", NORTH, well)
    bad = field.save("rig/bad.csv", dict.fromkeys(range(10), 1.0) if well else pits(range(10), well=1), well)
    field.ingest()
    field.run("withdraw", bad)
    carry(field.exports / "rig", field.exports / "rig-2024")
    assert "withdrawn" in field.ingest()
    assert field.readings() == {"A": NORTH}


@pytest.mark.parametrize("carry", slow_but([shutil.move, shutil.copytree]))
def test_a_renamed_or_copied_folder_does_not_undo_a_fix(field, carry):
    field.save("rig/log.csv", NORTH, "A")
    field.ingest()
    field.save("rig/fix.csv", fix := {5: 1.0, 6: 2.0}, "A")
    field.ingest()
    carry(field.exports / "rig", field.exports / "rig-2024")
    field.save("rig-2024/log.csv", LONGER, "A")
    field.ingest()
    assert field.readings() == {"A": LONGER | fix}


def test_withdrawing_a_copy_leaves_the_original_and_withdrawing_that_takes_its_copies(field):
    original = field.save("North15.csv", NORTH)
    first, _ = (field.save(f"{folder}/North15.csv", NORTH) for folder in ("archive", "backup"))
    field.ingest()
    assert f"{original} also gives" in field.run("withdraw", first)
    assert field.readings() == {"North15": NORTH}
    assert "withdrawn too" in field.run("withdraw", original)
    field.ingest()
    assert field.readings() == {}


@pytest.mark.parametrize(
    ("options", "expected"),
    slow_but(
        [
            (["--well", "N-15"], {"N-15": NORTH}),
            (["--timezone", "Europe/Oslo"], {"North15": {at - 60: pit for at, pit in NORTH.items()}}),
        ]
    ),
)
def test_a_correction_reaches_a_files_copies(field, options, expected):
    original, copy = field.save("North15.csv", NORTH), field.save("archive/North15.csv", NORTH)
    field.ingest()
    field.run("ingest", original, *options)
    assert field.readings() == expected
    copy.touch()
    field.run("ingest", copy.parent)
    assert field.readings() == expected


@pytest.mark.slow
def test_a_mended_copy_outlives_its_withdrawn_original(field):
    original, _ = field.save("North15.csv", NORTH), field.save("North15_fixed.csv", NORTH)
    field.ingest()
    field.save("North15_fixed.csv", NORTH | {5: 1.0})
    field.ingest()
    field.run("withdraw", original)
    assert field.readings() == {"North15": NORTH | {5: 1.0}}


@pytest.mark.slow
def test_a_renamed_folder_that_names_its_well_renames_the_well(field):
    field.save("Nroth/day1.csv", NORTH)
    field.ingest("--well", "{folder}")
    (field.exports / "Nroth").rename(field.exports / "North")
    field.ingest("--well", "{folder}")
    assert field.readings() == {"North": NORTH}


def test_like_named_files_keep_their_wells_when_only_one_grows(field):
    field.save("A/log.csv", NORTH), field.save("B/log.csv", south := pits(range(100), well=1))
    field.ingest()
    field.save("A/log.csv", LONGER)
    field.ingest()
    assert field.readings() == {"A/log": LONGER, "B/log": south}


@pytest.mark.parametrize("together", slow_but([True, False]))
@pytest.mark.parametrize(
    ("first", "second", "by_column", "options"),
    [
        (NORTH, NORTH, True, []),
        (NORTH, NORTH, False, ["--well", "{stem}"]),
        (NORTH, NORTH | {99: 1.0}, False, []),
        (dict.fromkeys(range(9), 50.0), dict.fromkeys(range(9), 50.0), False, []),
        (NORTH, pits(range(99, 200)), False, []),
    ],
    ids=["named in a column", "named by an option", "one value differs", "both shut down", "one row shared"],
)
def test_these_are_two_wells(field, first, second, by_column, options, together):
    field.save("A.csv", first, "A" if by_column else None)
    if not together:
        field.ingest(*options)
    field.save("B.csv", second, "B" if by_column else None)
    field.ingest(*options)
    assert field.readings() == {"A": first, "B": second}


def test_a_short_file_that_fits_two_wells_does_not_join_them(field):
    field.save("A.csv", NORTH), field.save("B.csv", NORTH | {99: 1.0}), field.save("A_start.csv", pits(range(20)))
    field.ingest()
    assert field.readings() == {"A": NORTH, "B": NORTH | {99: 1.0}}


def test_wells_that_share_only_their_pits_do_not_hide_a_copy(field, monkeypatch):
    for well in range(4):
        readings = {at: f"{pit},{well}" for at, pit in NORTH.items()}
        field.save(f"W{well}.csv", readings, header="pit_volume (m3),spp (kPa)")
    shutil.copy(field.exports / "W3.csv", field.exports / "W3_final.csv")
    monkeypatch.setattr(copies, "_MOST_CANDIDATES", 1)
    field.ingest()
    assert list(field.readings().values()) == [NORTH] * 4


def in_oslo(readings):
    return {at - 60: pit for at, pit in readings.items()}


@pytest.mark.parametrize("one_by_one", slow_but([False, True]))
def test_a_longer_copy_loses_no_rows_when_both_have_their_zone_corrected(field, one_by_one):
    original = field.save("North15.csv", NORTH)
    field.ingest()
    copy = field.save("Final.csv", LONGER)
    field.ingest()
    for path in [copy, original] if one_by_one else [field.exports]:
        field.run("ingest", path, "--timezone", "Europe/Oslo")
    assert field.readings() == {"North15": in_oslo(LONGER)}


@pytest.mark.parametrize(
    ("archive", "well", "minutes"),
    slow_but(
        [
            (shutil.move, None, 100),
            (shutil.copy, "latest", 100),
            (shutil.copy, None, 150),
        ]
    ),
)
def test_an_archived_export_answers_for_the_rows_that_the_live_file_has_dropped(field, archive, well, minutes):
    for night in range(3):
        if night:
            archive(field.exports / "latest.csv", field.exports / f"archived-{night}.csv")
        field.save("latest.csv", pits(range(100 * night, 100 * night + minutes)), well)
        field.ingest()
    field.ingest("--timezone", "Europe/Oslo")
    assert field.readings() == {"latest": in_oslo(pits(range(200 + minutes)))}
    field.run("withdraw", field.exports / "archived-1.csv")
    assert field.readings() == {"latest": in_oslo(pits(range(100, 200 + minutes)))}
