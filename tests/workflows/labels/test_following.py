"""Labels and verdicts follow their readings, and a verdict covers only what its author could see."""

import pandas as pd
import pytest

import lcspark
from lcspark.workflows.ingest import job
from tests.lake.support import slow_but
from tests.report.support import START, as_csv, steady_well
from tests.workflows.ingest.field import Field

HOUR = pd.Timedelta(hours=1)


@pytest.fixture
def field(tmp_path, run_cli):
    (tmp_path / "exports").mkdir()
    return Field(tmp_path, run_cli)


def save(field, name, readings):
    plain = readings.drop(columns="well").assign(time=readings.time.dt.tz_localize(None))
    (path := field.exports / name).write_text(as_csv(plain))
    return path


def night(field, *options):
    field.ingest(*options)
    field.run("nightly", "--no-spark")


def table(field, query):
    return lcspark.sql(query, field.lake)


def labels(field):
    rows = table(field, "SELECT well, start_time, end_time, label FROM labels ORDER BY ALL").itertuples(index=False)
    return [
        (well, round((start - START) / HOUR, 2), round((end - START) / HOUR, 2), it) for well, start, end, it in rows
    ]


def review(field, tmp_path):
    """Dismiss the one event, label its loss, and mark the rest of the well normal."""
    field.run("label", "--dismiss", table(field, "FROM events").event_id.item())
    (tmp_path / "labels.csv").write_text("well,start,end\nA,2025-03-01 01:00,2025-03-01 01:12\n")
    field.run("label", tmp_path / "labels.csv", "--rest-normal")


CORRECTIONS = [
    (["--well", "B"], "B", 0),
    (["--timezone", "America/Chicago"], "A", 6),
    (["--well", "B", "--timezone", "Europe/Oslo", "--unit", "pit_volume=bbl"], "B", -1),
]


@pytest.mark.parametrize("withdrawn", slow_but([False, True]))
@pytest.mark.parametrize(("options", "well", "hours"), slow_but(CORRECTIONS, CORRECTIONS[1]))
def test_a_corrected_name_or_zone_takes_labels_and_verdicts_along(field, tmp_path, options, well, hours, withdrawn):
    path = save(field, "A.csv", steady_well("A", 2, (1, 0.2, 0.3)))
    night(field)
    review(field, tmp_path)
    if withdrawn:
        field.run("withdraw", path)
    field.run("ingest", path, *options)
    assert table(field, "SELECT well, verdict FROM judged_events").values.tolist() == [["A", "dismissed"]]
    for _ in range(2):
        assert labels(field) == [(well, hours, hours + 2, "normal"), (well, hours + 1, round(hours + 1.2, 2), "loss")]
        field.run("nightly", "--no-spark")
        assert table(field, "SELECT well, verdict FROM judged_events").values.tolist() == [[well, "dismissed"]]


@pytest.mark.slow
def test_a_verdict_given_between_the_correction_and_the_next_night_follows_too(field):
    save(field, "A.csv", steady_well("A", 2, (1, 0.2, 0.3)))
    night(field)
    field.ingest("--timezone", "America/Chicago")
    field.run("label", "--dismiss", table(field, "FROM events").event_id.item())
    field.run("nightly", "--no-spark")
    assert table(field, "FROM judged_events").verdict.tolist() == ["dismissed"]


@pytest.mark.slow
def test_labels_follow_though_the_ingest_was_killed_first_and_through_two_corrections(field, tmp_path, monkeypatch):
    save(field, "A.csv", steady_well("A", 2, (1, 0.2, 0.3)))
    night(field)
    review(field, tmp_path)
    monkeypatch.setattr(job, "move_with_readings", lambda *_: None)
    field.ingest("--well", "B")
    night(field, "--well", "C", "--timezone", "Europe/Oslo")
    assert labels(field) == [("C", -1, 1, "normal"), ("C", 0, 0.2, "loss")]
    assert table(field, "FROM judged_events").verdict.tolist() == ["dismissed"]


@pytest.mark.slow
def test_only_the_labels_of_the_files_that_moved_go_with_them(field, tmp_path):
    readings = steady_well("A", 3, (1, 0.2, 0.3))
    paths = [save(field, f"{hour}.csv", readings[720 * hour : 720 * (hour + 1)]) for hour in range(3)]
    night(field, "--well", "A")
    review(field, tmp_path)
    field.run("ingest", *paths[1:], "--well", "B")
    assert labels(field) == [("A", 0, 1, "normal"), ("B", 1, 3, "normal"), ("B", 1, 1.2, "loss")]


@pytest.mark.parametrize(("zone", "hours"), slow_but([("Etc/GMT+1", 1), ("Etc/GMT-1", -1)]))
def test_labels_move_once_when_a_wells_files_are_corrected_in_turn(field, tmp_path, zone, hours):
    readings = steady_well("A", 6)
    paths = [save(field, "first.csv", readings[:2160]), save(field, "second.csv", readings[2160:])]
    field.ingest("--well", "A")
    rows = [f"A,{START + at * HOUR:%F %T},{START + (at + 0.25) * HOUR:%F %T}\n" for at in (2.5, 3.5)]
    (tmp_path / "labels.csv").write_text("well,start,end\n" + "".join(rows))
    field.run("label", tmp_path / "labels.csv")
    for path in paths[::hours]:
        field.run("ingest", path, "--well", "A", "--timezone", zone)
    assert labels(field) == [("A", at + hours, at + hours + 0.25, "loss") for at in (2.5, 3.5)]


@pytest.mark.slow
def test_labels_stay_when_only_a_log_without_pits_or_returns_moves(field, tmp_path):
    readings = steady_well("A", 2, (1, 0.2, 0.3))
    pressure = save(field, "pressure.csv", readings[["well", "time", "spp"]])
    save(field, "mud.csv", readings.drop(columns="spp"))
    night(field, "--well", "A")
    review(field, tmp_path)
    field.run("ingest", pressure, "--well", "A", "--timezone", "Europe/Oslo")
    assert labels(field) == [("A", 0, 2, "normal"), ("A", 1, 1.2, "loss")]


def test_each_side_of_a_clock_change_moves_by_its_own_offset(field, tmp_path):
    save(field, "A.csv", steady_well("A", 5, start=pd.Timestamp("2025-03-30", tz="UTC")))
    field.ingest()
    rows = "".join(f"A,2025-03-30 0{hour}:10,2025-03-30 0{hour}:20\n" for hour in (1, 4))
    (tmp_path / "labels.csv").write_text("well,start,end\n" + rows)
    field.run("label", tmp_path / "labels.csv")
    field.ingest("--timezone", "Europe/Oslo")
    assert [f"{at:%H:%M}" for at in table(field, "FROM labels ORDER BY ALL").start_time] == ["00:10", "02:10"]


@pytest.mark.parametrize("from_an_old_export", slow_but([False, True]))
def test_a_dismissed_event_that_grows_is_counted_and_reviewed_again(field, tmp_path, from_an_old_export):
    readings = steady_well("A", 2.5, (1, 0.6, 0.2))
    save(field, "A.csv", readings[:765])
    night(field)
    field.run("sql", "to_review", "--out", sheet := tmp_path / "review.csv")
    (seen := pd.read_csv(sheet)).assign(verdict="dismissed").to_csv(sheet, index=False)
    if not from_an_old_export:
        field.run("label", sheet)
        assert table(field, "to_review").empty
    save(field, "A.csv", readings)
    night(field)
    if from_an_old_export:
        assert "stays to be reviewed" in field.run("label", sheet)
    [event] = table(field, "to_review").itertuples()
    assert seen.volume_m3.item() < 2 and event.volume_m3 > 12
    assert table(field, "losses_by_month").volume_m3.item() == event.volume_m3
    assert "1 loss event" in field.run("report", "--out", tmp_path / "report")
    field.run("label", "--dismiss", event.event_id)
    assert table(field, "losses_by_month").volume_m3.item() == 0


@pytest.mark.slow
@pytest.mark.parametrize(("verdict", "hours"), [("dismiss", 0.1), ("confirm", 0.6)])
def test_a_dismissed_event_that_only_ends_and_a_confirmed_one_that_grows_keep_their_verdicts(field, verdict, hours):
    readings = steady_well("A", 2.5, (1, hours, 0.2))
    save(field, "A.csv", readings[:800])
    night(field)
    [event] = table(field, "FROM events WHERE end_time IS NULL").event_id
    field.run("label", f"--{verdict}", event)
    save(field, "A.csv", readings)
    night(field)
    assert table(field, "FROM judged_events WHERE end_time NOT NULL").verdict.tolist() == [f"{verdict}ed"]
