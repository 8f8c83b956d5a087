import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lcspark import detector
from lcspark.detector.scorers.boosted import BoostedTrees
from lcspark.domain import units
from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.tables import TIME
from lcspark.domain.times import moment_at
from lcspark.report.wording import Units
from lcspark.workflows import similar
from lcspark.workflows.review.history import History
from lcspark.workflows.review.shape_match import Matcher
from tests.report.support import HOSTILE, START, Page, as_csv, run_alone, steady_well


@pytest.fixture
def reported(run_cli, tmp_path):
    def report(lake, *options):
        code, out, _ = run_cli("report", "--lake", lake, "--out", tmp_path / "report", *options)
        assert code == 0
        assert out.strip().endswith("index.html")
        return Page(tmp_path / "report/index.html").text

    return report


def part(text, start, end):
    return text.partition(start)[2].partition(end)[0]


def test_the_field_page_ranks_the_last_day_and_says_what_could_not_be_scored(field_lake, events, reported):
    text = reported(field_lake)
    wells = part(text, "Wells, by mud lost", "Dismissed")
    assert wells.index("heavy") < wells.index(HOSTILE) < wells.index("silent") < wells.index("gappy")
    assert f"heavy {events['big'].volume_m3:.1f} m³ 1 " in wells  # its earlier loss is over a day old
    assert re.search(r"gappy 0.0 m³ .* no readings 3 h", wells)
    assert "silent 0.0 m³ 0 6 h 18 h readings have stopped 18 h" in wells
    assert HOSTILE in part(text, "Still open at", "Wells, by")
    assert "2025-03-02 05:0" in text and "JST" in text
    assert "a pit gain raises no alarm. This is not a well-control system" in text


def test_an_event_left_open_before_the_period_is_still_counted_as_open(run_cli, reported, tmp_path):
    wells = [steady_well("stopped", 2, (1.5, 1, 0.6)), steady_well("drilling", 4)]
    (tmp_path / "in.csv").write_text(as_csv(pd.concat(wells)))
    run_cli("ingest", tmp_path / "in.csv", "--lake", tmp_path / "lake")
    run_cli("nightly", "--lake", tmp_path / "lake", "--no-spark")
    text = reported(tmp_path / "lake", "--hours", 1)
    assert "0 loss events, in 0 of 2 wells 1 still open" in text
    assert "stopped" in part(text, "Still open at", "Wells, by")


def test_units_zone_and_period_are_options(field_lake, events, reported):
    text = reported(field_lake, "--units", "oilfield", "--timezone", "America/Chicago", "--hours", 9.5)
    assert f"{events['big'].volume_m3 / M3_PER_BBL:.1f} bbl" in text
    assert "2025-03-01 14:0" in text and "CST" in text
    assert not re.search(r"m³|m3|JST", text)
    half = float(re.search(r"heavy ([\d.]+) bbl", text)[1]) * M3_PER_BBL
    assert half == pytest.approx(events["big"].volume_m3 / 2, rel=0.2)


@pytest.mark.parametrize("channel", ["pit_volume", "flow_in", "spp", "hole_depth"])
def test_oilfield_units_undo_the_readers_conversions(channel):
    unit, factor = Units("oilfield").of(channel)
    assert factor * units.conversion(unit, channel).factor == pytest.approx(1)


def test_the_evidence_gives_the_same_rates_as_the_columns():
    event = {"evidence": "pits down 1.0 m3; peak 45.6 m3/h", "peak_rate_m3_h": 45.56, "latest_rate_m3_h": 0.0}
    assert " ".join(Units("oilfield").evidence(event).split()) == "pits down 6.3 bbl; peak 286.6 bbl/h"


def test_a_dismissed_event_is_shown_and_not_counted(lake, events, reported, run_cli, tmp_path):
    run_cli("label", "--lake", lake, "--dismiss", events["big"].event_id, "--confirm", events["early"].event_id)
    text = reported(lake)
    assert "heavy 0.0 m³ 0 and 1 dismissed" in text
    assert f"heavy {events['early'].volume_m3:.1f} m³ 1 1 confirmed and 1 dismissed" in text
    page = Page(next((tmp_path / "report/wells").glob("heavy-*"))).text
    assert re.search(r"heavy, 2025-03-02 05:\d\d JST \w+ likely dismissed", page)


def test_what_is_missing_from_the_report_is_named_and_withdrawn_wells_go(lake, reported, run_cli, tmp_path):
    (tmp_path / "new").mkdir()
    later = steady_well("silent", 2, start=START + pd.Timedelta(hours=12))
    (tmp_path / "new/more.csv").write_text(as_csv(pd.concat([later, steady_well("newcomer", 1)])))
    (tmp_path / "new/bad.csv").write_text("time,pit_volume (furlongs)\n2025-03-01 00:00:00,1\n")
    run_cli("ingest", tmp_path / "new", "--lake", lake, "--timezone", "Asia/Tokyo")
    text = reported(lake)
    assert "have not been scored: newcomer" in text
    assert "waiting for the nightly run 2 h" in text
    assert "furlongs" in text
    run_cli("nightly", "--lake", lake, "--no-spark")
    reported(lake)
    (mine := tmp_path / "report/wells/notes.html").touch()
    assert len(list(mine.parent.glob("newcomer-*"))) == 1
    run_cli("withdraw", tmp_path / "new/more.csv", "--lake", lake)
    run_cli("nightly", "--lake", lake, "--no-spark")
    assert "newcomer" not in reported(lake)
    assert mine.exists() and not list(mine.parent.glob("newcomer-*"))


def test_a_wells_name_is_never_markup_or_a_path(field_lake, reported, tmp_path):
    reported(field_lake)
    files = [file for file in tmp_path.rglob("*") if file.is_file() and file.name != "plotly.min.js"]
    assert len(files) == 7
    assert all(
        re.fullmatch(r"report/(index|offsets|verdicts|wells/[a-z0-9-]+)\.html", it.relative_to(tmp_path).as_posix())
        for it in files
    )
    assert not any("img" in Page(file).elements for file in files)
    assert sum(HOSTILE in Page(file).text for file in files) == 5  # two list it as a similar event


@pytest.mark.parametrize(
    ("options", "message"), [(("--timezone", "Mars/Base"), "unknown time zone"), (("--hours", 0), "--hours")]
)
def test_a_bad_option_is_refused(field_lake, run_cli, tmp_path, options, message):
    code, _, err = run_cli("report", "--lake", field_lake, "--out", tmp_path / "report", *options)
    assert (code, message in err, list(tmp_path.iterdir())) == (2, True, [])


def test_a_scan_writes_one_file(run_cli, tmp_path):
    idle = steady_well("idle", 1).assign(flow_in=0.0, spp=0.0, flow_out_pct=0.0)
    wells = [steady_well("A", 4, (2, 0.5, 0.6)), idle, steady_well("one row", 1)[:1]]
    (tmp_path / "in.csv").write_text(as_csv(pd.concat(wells)))
    assert run_cli("scan", tmp_path / "in.csv", "--out", tmp_path / "out")[0] == 0
    text = Page(tmp_path / "out/report.html").text
    assert pd.read_csv(tmp_path / "out/events.csv").event_id.item() in text
    assert "one row not known" in text and "None of this well could be scored" in text


@pytest.mark.slow
def test_the_nearest_event_is_the_one_with_the_same_loss(field_lake, events, run_cli):
    out, loaded = run_alone("similar", events["early"].event_id, "--lake", field_lake, "--format", "json")
    found = json.loads(out)
    assert (len(found), found[0]["event_id"]) == (3, events["twin"].event_id)
    assert not {"tslearn", "torch"} & loaded
    assert found[0]["distance"] < found[1]["distance"] / 3
    assert run_cli("similar", "ev0", "--lake", field_lake)[0] == 2


@pytest.mark.slow
def test_the_report_lists_similar_events_with_no_heavy_import(field_lake, tmp_path):
    _, loaded = run_alone("report", "--lake", field_lake, "--out", tmp_path)
    assert not {"tslearn", "sklearn", "torch"} & loaded
    assert "Similar events, nearest first gappy" in Page(next(tmp_path.glob("wells/heavy-*"))).text


def test_warping_finds_a_delayed_twin_that_a_plain_distance_would_miss():
    outlines = np.zeros((3, 32, 2))
    outlines[0, 8:12], outlines[1, 14:18] = 1, 1
    assert similar.nearest(outlines, [0], 2) == [[(1, 0), (2, pytest.approx(8**0.5))]]


def test_warping_stops_at_a_quarter_of_an_outline():
    def spike(place):
        return np.where(np.arange(32)[:, None] == place, 1.0, np.zeros((32, 2)))

    delayed = np.array([spike(5 + delay) for delay in (8, 9)])
    assert similar.warped_distances(np.array([spike(5)] * 2), delayed).tolist() == [0, 2]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:h5py")
def test_warping_gives_tslearns_distances():
    from tslearn.metrics import dtw_accumulated_matrix

    outlines = np.random.default_rng(0).normal(size=(30, 32, 2)).cumsum(axis=1)
    band = np.abs(np.arange(32)[:, None] - np.arange(32)) <= 8
    for place, found in enumerate(similar.nearest(outlines, range(30), 29)):
        expected = [dtw_accumulated_matrix(outlines[place], it, band, be="numpy")[-1, -1] ** 0.5 for it in outlines]
        assert [other for other, _ in found] == np.argsort(expected)[1:].tolist()
        assert [distance for _, distance in found] == pytest.approx(sorted(expected)[1:], rel=1e-12)


def test_a_shapelet_is_shown_only_where_the_trace_follows_it_and_a_tree_asks():
    fall, times = -(np.linspace(0, 2, 10) ** 2), np.arange(200) * 20_000_000
    pit = np.concatenate([np.zeros(140), fall, np.full(50, fall[-1])]) + 7
    table = pa.table({"time": pa.array(times, TIME), "pit_unexplained_m3": pit})

    def matches(asked):
        features, trees = ("other", "pit_unexplained_m3_shapelet_0"), {"inputs": np.array([[0, 2 * asked]])}
        model = replace(detector.load_model(), scorer=BoostedTrees(features, [("pit_unexplained_m3", fall)], trees))
        rows = [{"event_id": it, "model": model.name, "alarm_time": moment_at(times[it])} for it in (100, 155)]
        matcher = Matcher(History("A", None, 0, 0, 0, rows, [], None), model)
        for samples in matcher.samples:
            samples.add(table)
        return matcher.matches()

    assert {event: (it.start, it.end) for event, it in matches(1).items()} == {155: (times[140], times[149])}
    assert matches(0) == {}


@pytest.mark.slow
def test_the_demo_runs_without_java_and_again_and_spares_other_data(run_cli, tmp_path, monkeypatch):
    monkeypatch.setenv("JAVA_HOME", str(tmp_path))
    monkeypatch.delenv("PYSPARK_GATEWAY_PORT", raising=False)
    monkeypatch.setattr("lcspark.workflows.demo.job.WELLS", 3)
    first, second = (run_cli("demo", "--out", tmp_path / "demo") for _ in range(2))
    assert first == second
    assert "in one process, not on Spark: Spark needs Java" in first[1]
    found, losses = map(int, re.search(r"Found (\d+) of the (\d+) simulated losses.*index.html$", first[1]).groups())
    assert 0 < found <= losses == (pd.read_csv(tmp_path / "demo/field/labels.csv").label == "loss").sum()

    (tmp_path / "real.csv").write_text(as_csv(steady_well("real", 1)))
    for folder in ("demo", "other"):
        run_cli("ingest", tmp_path / "real.csv", "--lake", tmp_path / folder / "lake")
        assert run_cli("demo", "--out", tmp_path / folder)[0] == 2
        assert "real" in run_cli("sql", "SELECT DISTINCT well FROM readings", "--lake", tmp_path / folder / "lake")[1]


def test_times_that_give_no_zone_are_not_called_utc(run_cli, reported, tmp_path):
    (files := tmp_path / "in").mkdir()
    (files / "bare.csv").write_text(as_csv(steady_well("bare", 1, start=START.tz_localize(None))))
    (files / "zoned.csv").write_text(as_csv(steady_well("zoned", 1)))
    (files / "long.csv").write_text("well,time,tag,value,unit\nlong,2025-03-01 00:10:05,TVA,50,m3\n")
    run_cli("scan", files, "--out", tmp_path)
    text = Page(tmp_path / "report.html").text
    assert "bare 2025-03-01 00:00 to 2025-03-01 00:59 Files give no time zone" in text
    assert "zoned 2025-03-01 00:00 UTC to" in text

    run_cli("ingest", files, "--lake", lake := tmp_path / "lake")
    run_cli("nightly", "--lake", lake, "--no-spark")
    assert "Files of bare, long give no time zone, so their times are shown as written" in reported(lake)
    assert "00:00 to 2025-03-01 00:59 Files" in Page(next(tmp_path.glob("report/wells/bare-*"))).text
    assert "their times were taken as UTC" in reported(lake, "--timezone", "Asia/Tokyo")
    run_cli("ingest", files, "--lake", lake, "--timezone", "Asia/Tokyo")
    run_cli("nightly", "--lake", lake, "--no-spark")
    assert "no time zone" not in reported(lake)
