"""Which events count, and which are still open, in a lake whose events are made by hand."""

import re

import pandas as pd
import pyarrow as pa
import pytest

from lcspark.detector.tracker.event import Event
from lcspark.domain.tables import DAILY, EVENTS
from lcspark.evaluation.changes import event_changes
from lcspark.workflows.review.query import sql
from lcspark.workflows.scan.summary import summarise
from tests.report.support import START, Page, as_csv, steady_well
from tests.workflows.ingest.field import Field

# Each well has one plain loss, of whose row these columns are replaced.
MADE = {
    "likely": {"volume_m3": 10.0},
    "ongoing": {"volume_m3": 4.0, "status": "ongoing", "end_time": None, "latest_rate_m3_h": 7.5},
    "unseen": {"volume_m3": 20.0, "status": "out_of_sight", "end_time": None},
    "doubted": {"volume_m3": 50.0, "confidence": "suspected"},
    "faint": {"volume_m3": 0.5, "confidence": "suspected"},
}


@pytest.fixture
def field(tmp_path, run_cli, monkeypatch):
    row = Event.row
    interval = {"volume_low_m3": 3.0, "volume_high_m3": 60.0, "volume_in_pits_m3": 0.25, "peak_rate_m3_h": 99.0}
    monkeypatch.setattr(Event, "row", lambda event, well, *rest: row(event, well, *rest) | interval | MADE[well])
    field = Field(tmp_path, run_cli)
    add(field, *(steady_well(name, 2, (1, 0.2, 0.6)) for name in MADE))
    field.ids = sql("FROM events", field.lake).set_index("well").event_id
    return field


def add(field, *wells):
    field.exports.mkdir(exist_ok=True)
    (field.exports / f"{len(list(field.exports.iterdir()))}.csv").write_text(as_csv(pd.concat(wells)))
    field.ingest()
    field.said = field.run("nightly", "--no-spark")


def reported(field):
    said = field.run("report", "--out", out := field.lake.with_name("report"))
    return said.replace("\N{NO-BREAK SPACE}", " "), Page(out / "index.html").text


def at_the_top(field):
    top = reported(field)[1].partition("Still open at")[2].partition("Wells, by")[0]
    return re.findall(rf"({'|'.join(MADE)}) 2025", top)


def assert_totals(field, events, m3, suspected, suspected_m3):
    for name in ("losses_by_month", "losses_by_depth", "losses_by_rig_state"):
        totals = sql(name, field.lake)[["events", "volume_m3", "suspected_events", "suspected_volume_m3"]].sum()
        assert totals.tolist() == [events, m3, suspected, suspected_m3]
    said, text = reported(field)
    assert f"{events} loss events ({m3:.1f} m³) and {suspected} suspected ({suspected_m3:.1f} m³)" in said
    assert f"{m3:.1f} m³ mud lost {events} loss events" in text
    assert f"{suspected} suspected, of {suspected_m3:.1f} m³; not in the totals" in text


@pytest.mark.slow
def test_totals_count_likely_and_confirmed_events_and_give_the_suspected_apart(field):
    assert "3 loss events (+3) and 2 suspected (+2)" in field.said
    assert "3 loss events (+0) and 2 suspected (+0)" in field.run("nightly", "--no-spark")
    assert list(sql("to_review", field.lake).well) == ["ongoing", "unseen", "likely", "doubted", "faint"]
    assert_totals(field, 3, 34, 2, 50.5)
    field.run("label", "--confirm", field.ids["doubted"], "--dismiss", field.ids["likely"])
    assert_totals(field, 3, 74, 1, 0.5)
    field.run("label", "--dismiss", field.ids["doubted"])
    assert_totals(field, 2, 24, 1, 0.5)


@pytest.mark.slow
def test_unsure_events_stay_to_review_last_and_their_old_rows_undo_no_later_verdict(field, tmp_path):
    (sheet := tmp_path / "review.csv").write_text(
        f"event_id,verdict,comment\n{field.ids['ongoing']},unsure,Ask\n{field.ids['likely']},unsure,\n"
    )
    field.run("label", sheet)
    assert list(sql("to_review", field.lake).well) == ["unseen", "doubted", "faint", "ongoing", "likely"]
    field.run("sql", "to_review", "--out", sheet)
    field.run("label", "--confirm", field.ids["likely"])
    sheet.write_text(sheet.read_text().replace("Ask", "Asked"))
    field.run("label", sheet)
    kept = sql("FROM verdicts ORDER BY well", field.lake)
    assert kept.verdict.tolist() == ["confirmed", "unsure"] and kept.comment[1] == "Asked"


@pytest.mark.slow
def test_an_open_event_is_at_the_top_and_one_out_of_sight_leaves_on_a_verdict(field):
    assert at_the_top(field) == ["ongoing", "unseen"]
    assert "2 still open: 1 ongoing, 1 out of sight" in reported(field)[1]
    page = Page(next(field.lake.with_name("report").glob("wells/ongoing-*"))).text
    assert "80% interval 3.0 to 60.0 m³ Pits showed 0.2 m³; the rest is estimated" in page
    assert "Peak rate 99.0 m³/h Latest rate 7.5 m³/h" in page and "Still open at" in page
    field.run("label", "--confirm", field.ids["unseen"], "--confirm", field.ids["ongoing"])
    assert at_the_top(field) == ["ongoing"]


@pytest.mark.slow
def test_an_event_out_of_sight_stops_where_it_was_last_seen_and_leaves_the_top_after_a_week(field):
    add(field, steady_well("unseen", 1, start=START + pd.Timedelta("6D")))
    assert "unseen" in at_the_top(field) and "0.0 m³ mud lost 0 loss events" in reported(field)[1]
    add(field, steady_well("unseen", 1, start=START + pd.Timedelta("7D 2h")))
    assert "unseen" not in at_the_top(field)


@pytest.mark.slow
@pytest.mark.parametrize("is_renamed", [False, True], ids=["by its id", "by its times"])
def test_a_verdict_on_an_event_out_of_sight_does_not_reach_a_later_loss(field, tmp_path, is_renamed):
    add(field, steady_well("unseen", 2, (1, 0.2, 0.6), start=START + pd.Timedelta("2D")))
    field.run("sql", "to_review", "--out", sheet := tmp_path / "review.csv")
    first = pd.read_csv(sheet).query("event_id == @field.ids.unseen").assign(verdict="confirmed")
    (first.assign(event_id="old") if is_renamed else first).to_csv(sheet, index=False)
    field.run("label", sheet)
    judged = sql("FROM judged_events WHERE well = 'unseen' ORDER BY alarm_time", field.lake)
    assert judged.verdict.notna().tolist() == [True, False]
    assert sql("FROM verdicts", field.lake).end_time.item() == judged.last_seen_time[0]


@pytest.mark.slow
def test_an_events_own_status_is_not_taken_for_a_verdict(field, run_cli, tmp_path):
    field.run("sql", "FROM events", "--out", sheet := tmp_path / "events.csv")
    assert "no verdict column" in run_cli("label", sheet, "--lake", field.lake)[2]


def test_an_event_out_of_sight_is_not_matched_with_a_candidates_later_one():
    def events(hours, status):
        onset = START + pd.Timedelta(hours=hours)
        times = {"onset_time": onset, "alarm_time": onset, "last_seen_time": onset + pd.Timedelta("1h")}
        return pa.Table.from_pylist([{"well": "A", "status": status} | times], EVENTS)

    assert event_changes(events(0, "out_of_sight"), events(50, "ongoing"))["change"].to_pylist() == ["lost", "gained"]


@pytest.mark.parametrize(
    ("likely", "suspected", "expected"),
    [
        (0, 0, "Found 0 loss events in"),
        (0, 1, "Found 0 loss events and 1 suspected (0.5 m3, 3 bbl) in"),
        (2, 3, "Found 2 loss events (20.0 m3, 126 bbl) and 3 suspected (1.5 m3, 9 bbl) in"),
    ],
)
def test_the_closing_line_gives_suspected_events_apart(likely, suspected, expected):
    day = {"well": "A", "hours_scored": 24, "events": likely, "volume_m3": 10 * likely}
    day |= {"suspected_events": suspected, "suspected_volume_m3": suspected / 2}
    assert summarise(pa.Table.from_pylist([day], DAILY)).startswith(expected)


def test_a_total_says_how_much_of_it_may_be_ballooning_until_a_verdict(tmp_path, run_cli, monkeypatch):
    row = Event.row
    monkeypatch.setattr(Event, "row", lambda *given: row(*given) | {"ballooning": True, "volume_m3": 10.0})
    add(field := Field(tmp_path, run_cli), steady_well("A", 2, (1, 0.2, 0.6)))
    assert "10.0 m³ mud lost; 10.0 m³ of it may be ballooning" in reported(field)[1]
    assert "looks like ballooning, but it counts" in Page(next(tmp_path.glob("report/wells/*"))).text
    field.run("label", "--confirm", sql("FROM events", field.lake).event_id[0])
    assert "10.0 m³ mud lost 1 loss event" in reported(field)[1]
