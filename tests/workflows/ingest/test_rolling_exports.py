"""A file that is written again removes only the rows that it corrects."""

import pytest

from tests.lake.support import slow_but
from tests.report.support import as_csv, csv_rows, steady_well
from tests.workflows.ingest.field import pits

DAY = 1440


def days(first, last, well=0):
    return pits(range(first * DAY, (last + 1) * DAY, 5), well)


@pytest.mark.slow
def test_a_stopped_wells_last_days_keep_its_history_and_its_loss(field):
    readings = steady_well("A", 3, (0.7, 0.25, 0.3))
    field.exports.mkdir()
    for hour in range(3):
        (field.exports / "last.csv").write_text(as_csv(readings[720 * hour :]))
        field.ingest()
        field.run("nightly", "--no-spark")
        query = "SELECT (SELECT count(*) FROM readings) AS readings, (SELECT count(*) FROM events) AS events"
        assert csv_rows(field.run("sql", query, "--format", "csv")) == [{"readings": "2160", "events": "1"}]


@pytest.mark.parametrize("well", slow_but(["A", None]))
@pytest.mark.parametrize(("first", "last"), slow_but([(1, 2), (0, 1), (1, 1), (1, 3)]))
def test_rows_outside_the_span_that_a_file_holds_stay(field, well, first, last):
    field.save("A.csv", days(0, 2), well)
    field.ingest()
    field.save("A.csv", days(first, last), well)
    assert "earlier rows stay" in field.ingest()
    assert field.readings() == {"A": days(0, max(last, 2))}


def test_a_trimmed_file_corrects_only_inside_its_span_whatever_a_stray_stamp_says(field):
    field.save("A.csv", days(0, 2))
    field.ingest()
    again = {5: 1.0} | days(2, 2) | {2 * DAY + 10: 99.0}
    del again[2 * DAY + 20]
    field.save("A.csv", again)
    field.ingest()
    assert field.readings() == {"A": days(0, 1) | again}


def test_a_rolling_export_does_not_undo_a_fix(field):
    field.save("A.csv", days(0, 2), "A")
    field.ingest()
    field.save("fix.csv", fix := {2 * DAY: 1.0, 2 * DAY + 5: 2.0}, "A")
    field.ingest()
    field.save("A.csv", days(1, 3), "A")
    assert "Took 288 rows" in field.ingest()
    assert field.readings() == {"A": days(0, 3) | fix}


@pytest.mark.slow
def test_a_well_that_drops_out_of_a_fields_export_stays(field):
    finished = field.save("field.csv", days(0, 0, well=1), "B").read_text().partition("\n")[2]
    (path := field.save("field.csv", days(0, 1), "A")).write_text(path.read_text() + finished)
    field.ingest()
    field.save("field.csv", days(0, 1), "A")
    field.ingest()
    assert field.readings() == {"A": days(0, 1), "B": days(0, 0, well=1)}


@pytest.mark.parametrize("rolls_again", slow_but([False, True]))
def test_a_corrected_zone_moves_only_what_the_file_still_holds(field, rolls_again):
    for first in range(1 if rolls_again else 2):
        field.save("A.csv", days(first, 2))
        field.ingest()
    field.save("A.csv", days(1, 2))
    assert "earlier exports keep their well and times" in field.ingest("--timezone", "America/Chicago")
    assert field.readings() == {"A": days(0, 0) | {minute + 360: pit for minute, pit in days(1, 2).items()}}


def test_a_name_mended_in_a_file_that_has_also_grown_moves_its_rows(field):
    field.save("export.csv", days(0, 0), "Nroth")
    field.ingest()
    field.save("export.csv", days(0, 1), "North")
    field.ingest()
    assert field.readings() == {"North": days(0, 1)}


@pytest.mark.slow
def test_trimmed_rows_go_by_withdrawing_the_file_and_naming_it_again(field):
    field.save("A.csv", days(0, 1))
    field.ingest()
    path = field.save("A.csv", days(1, 1))
    field.ingest()
    field.run("withdraw", path)
    field.run("ingest", path)
    assert field.readings() == {"A": days(1, 1)}


def test_a_corrected_name_keeps_the_zone_and_unit_that_were_given_once(field):
    field.save("export.csv", pits(range(60, 90)), header="pit_volume")
    field.ingest("--timezone", "Europe/Oslo", "--unit", "pit_volume=m3")
    before = field.readings()["export"]
    field.ingest("--well", "North")
    assert min(before) == 0 and field.readings() == {"North": before}


@pytest.mark.parametrize("well", slow_but([0, 1]), ids=["its name is mended", "the rig's next well"])
def test_a_file_keeps_its_zone_when_its_column_names_a_new_well(field, well):
    field.save("export.csv", pits(range(60, 90)), "Nroth")
    field.ingest("--timezone", "Europe/Oslo")
    field.save("export.csv", pits(range(60, 90), well), "North")
    field.ingest()
    assert list(field.readings()["North"]) == list(range(30))
