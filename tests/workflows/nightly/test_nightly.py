import json
import os
import shutil
from contextlib import contextmanager
from datetime import UTC, date, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable

from lcspark import detector
from lcspark.domain.errors import InputError
from lcspark.domain.settings import FieldSettings
from lcspark.domain.times import DAY_US
from lcspark.lake import Lake
from lcspark.lake.intake import readings_ledger
from lcspark.lake.settings import kept_settings
from lcspark.readers import Profile, make_profile
from lcspark.workflows.engine import in_process
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.ingest.withdraw import withdraw
from lcspark.workflows.nightly import score_well
from lcspark.workflows.nightly.compact import compact, vacuum
from lcspark.workflows.nightly.job import Rescore, nightly
from lcspark.workflows.nightly.registry import promote
from tests.lake.support import assert_same_as_scan, export, files_under, other_model, rig, small_files
from tests.report.support import steady_well

DAY = 17_280


@pytest.fixture(autouse=True)
def a_save_each_day(monkeypatch):
    """These wells are shorter than the usual time between saves."""
    monkeypatch.setattr(score_well, "_BETWEEN_SAVES_US", DAY_US)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake", create=True)


@pytest.fixture
def feed(lake, tmp_path):
    def take(readings, profile=None):
        path = export(tmp_path / f"drop/{len(list(tmp_path.glob('drop/*')))}.parquet", readings)
        ingest([path], lake, profile)
        return path

    return take


def no_engine(lake):
    pytest.fail("the engine was started")


def test_only_new_rows_are_scored_and_an_idle_night_starts_nothing(lake, feed, tmp_path):
    first = feed(rig()[:DAY])
    assert nightly(lake).run.rows == DAY
    feed(rig()[DAY - 100 :])
    assert nightly(lake).run.rows == len(rig()) - DAY
    ingest([shutil.copy(first, tmp_path / "twice.parquet")], lake)
    assert nightly(lake, no_engine).run.rows == 0
    assert_same_as_scan(lake, rig())
    runs = lake.read("runs").sort_by("started").filter(pc.field("command") == "nightly").to_pylist()
    assert [(run["status"], run["rows"]) for run in runs] == [("ok", DAY), ("ok", len(rig()) - DAY), ("ok", 0)]
    assert {run["model"] for run in runs} == {detector.load_model(None).name}


def test_a_correction_rescores_from_the_midnight_before_and_its_event_goes(lake, feed):
    start, rows = DAY + 2_000, 700
    stretch = rig()[start : start + rows]
    for channel, change in {"pit_volume": [-0.02 * row for row in range(rows)], "flow_out_pct": [-30.0] * rows}.items():
        stretch = stretch.set_column(stretch.schema.get_field_index(channel), channel, pc.add(stretch[channel], change))
    feed(rig())
    mistake = feed(stretch)
    nightly(lake)
    with_mistake = set(lake.read("events")["event_id"].to_pylist())
    withdraw(lake, [mistake])
    assert nightly(lake).run.rows == len(rig()) - DAY
    assert with_mistake - set(lake.read("events")["event_id"].to_pylist())
    assert_same_as_scan(lake, rig())


def test_a_long_well_on_threads_gives_the_same_and_stops_where_the_old_results_hold(lake, feed, monkeypatch):
    monkeypatch.setattr(score_well, "_LONG_ROWS", 0)
    small_files(monkeypatch, 5_000)
    for rows in (rig()[:3_000], rig()[3_000:]):  # the first night leaves a save that a rescoring does not make
        feed(rows)
        nightly(lake)
    assert_same_as_scan(lake, rig())
    assert nightly(lake, rescore=Rescore(["A"], until=date(2025, 1, 1))).run.rows == DAY
    assert_same_as_scan(lake, rig())


def test_an_event_open_at_midnight_keeps_its_id(lake, feed):
    midnight = datetime(2025, 6, 1, tzinfo=UTC)
    readings = pa.Table.from_pandas(steady_well("A", 4, (1.9, 0.5, 0.6), start=midnight - timedelta(hours=2)))
    feed(readings.filter(pc.field("time") < midnight))
    nightly(lake)
    [that_night] = lake.read("events").to_pylist()
    feed(readings.filter(pc.field("time") >= midnight))
    nightly(lake)
    next_night = lake.read("events").sort_by("alarm_time").to_pylist()[0]
    assert (that_night["end_time"], that_night["event_id"]) == (None, next_night["event_id"])
    assert next_night["end_time"] >= midnight


@pytest.mark.slow
def test_rescoring_on_purpose(lake, feed):
    feed(pa.concat_tables([rig(), rig("B", 2)]))
    nightly(lake)
    assert nightly(lake, rescore=Rescore(["B"])).run.rows == len(rig("B", 2))
    assert nightly(lake, rescore=Rescore(since=date(2025, 1, 2))).run.rows == len(rig()) - DAY
    assert nightly(lake, rescore=Rescore(["A"], until=date(2025, 1, 1))).run.rows == DAY
    assert_same_as_scan(lake, rig(), rig("B", 2))
    assert nightly(lake, rescore=Rescore()).run.rows == len(rig()) + len(rig("B", 2))
    assert_same_as_scan(lake, rig(), rig("B", 2))
    with pytest.raises(InputError, match="no well 'B1'; did you mean 'B'"):
        nightly(lake, rescore=Rescore(["B1"]))


@pytest.mark.slow
def test_a_new_model_rescores_all_and_a_candidate_has_tables_of_its_own(lake, feed, tmp_path):
    other = other_model(tmp_path / "other")
    feed(rig("A", 2))
    nightly(lake)
    nightly(lake, model=other, folder="candidates/other")
    assert_same_as_scan(lake, rig("A", 2), folder="candidates/other/", model=other)
    assert_same_as_scan(lake, rig("A", 2))
    promote(lake, str(other))
    assert nightly(lake).run.rows == len(rig("A", 2))
    assert set(lake.read("scores")["model"].to_pylist()) == {detector.load_model(other).name}


def test_settings_rescore_their_well_and_stay_until_replaced(lake, feed):
    def days(well):
        return sorted(lake.read("daily").filter(pc.field("well") == well)["day"].to_pylist())

    feed(pa.concat_tables([rig("A", 2), rig("B", 2)]))
    nightly(lake)
    morning = FieldSettings(wells=[{"pattern": "A", "day_starts": "01:00"}])
    assert nightly(lake, profile=morning).resettled == ["A"]
    assert nightly(lake, no_engine).run.rows == nightly(lake, no_engine, profile=make_profile(well="x")).run.rows == 0
    assert days("A") == [date(2024, 12, 31), date(2025, 1, 1)]
    feed(rig("C", 2), Profile(wells=[{"pattern": "C", "sensitivity": "high"}]))
    feed(rig("C", 2), Profile(wells=morning.wells))
    assert [rule.pattern for rule in kept_settings(lake).wells] == ["A", "C"]
    assert nightly(lake, profile=FieldSettings(wells=[])).resettled == ["A"]
    assert days("A") == days("B")


def test_the_zone_given_at_ingest_sets_the_wells_days(lake, feed):
    feed(rig("A", 2), make_profile(timezone="America/Chicago"))
    nightly(lake)
    assert lake.read("daily")["day"].to_pylist() == [date(2024, 12, 31)]


def test_a_withdrawn_well_leaves_every_table(lake, feed):
    feed(pa.concat_tables([rig("A", 2), rig("B", 2)]))
    nightly(lake)
    withdraw(lake, wells=["B"])
    nightly(lake, no_engine)
    assert_same_as_scan(lake, rig("A", 2))


def test_one_bad_well_is_recorded_and_the_rest_are_scored(lake, feed, tmp_path, run_cli):
    path = feed(pa.concat_tables([rig("A", 2), rig("B", 2)]))
    (tmp_path / "lake/readings" / readings_ledger(lake).contents.wells["B"].files[0].name).write_bytes(b"rot")
    code, said, warned = run_cli("nightly", "--lake", lake.uri, "--no-spark")
    assert (code, set(lake.read("scores")["well"].to_pylist())) == (1, {"A"})
    assert "1 well failed" in said and "well B" in warned
    run = lake.read("runs").sort_by("started").to_pylist()[-1]
    assert (run["status"], list(json.loads(run["failures"]))) == ("partial", ["B"])
    ingest([path], lake, force=True)
    assert run_cli("nightly", "--lake", lake.uri, "--no-spark")[0] == 0
    assert_same_as_scan(lake, rig("A", 2), rig("B", 2))


def test_a_state_of_a_newer_format_is_refused_and_its_results_stay(lake, feed, monkeypatch):
    feed(rig("A", 2)[:700])
    with monkeypatch.context() as patch:
        patch.setattr("lcspark.detector.state.FORMAT", 1_000)
        patch.setattr("lcspark.workflows.nightly.job.SCORING_VERSION", "later")
        nightly(lake)
    before = lake.read("scores")
    feed(rig("A", 2)[700:])
    assert "upgrade" in nightly(lake).run.failures["A"]
    assert lake.read("scores") == before


def test_a_changed_detector_rescores_without_opening_the_old_states(lake, feed, monkeypatch):
    feed(rig("A", 2)[:700])
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("lcspark.workflows.nightly.job.SCORING_VERSION", "earlier")
        earlier_release.setattr(detector.State, "to_bytes", lambda state: b"laid out otherwise")
        nightly(lake)
    feed(rig("A", 2)[700:])
    assert nightly(lake).run.rows == len(rig("A", 2))
    assert nightly(lake, no_engine).run.rows == 0
    assert_same_as_scan(lake, rig("A", 2))


def test_lost_saves_are_worked_out_again(lake, feed, tmp_path):
    feed(rig("A", 2)[:700])
    nightly(lake)
    shutil.rmtree(tmp_path / "lake/_lcspark/saves")
    feed(rig("A", 2)[700:])
    assert nightly(lake).run.failures == {}
    assert_same_as_scan(lake, rig("A", 2))


def optimize_and_vacuum(path):
    DeltaTable(path).optimize.z_order(["well"])
    DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False)


@pytest.mark.parametrize(
    ("table", "harm"),
    [
        ("daily", lambda path: DeltaTable(path).delete("well = 'A'")),
        ("scores", shutil.rmtree),
        ("scores", optimize_and_vacuum),
        ("readings", optimize_and_vacuum),
    ],
)
@pytest.mark.slow
def test_the_next_run_repairs_a_table(lake, feed, table, harm):
    feed(pa.concat_tables([rig("A", 2), rig("B", 2)]))
    nightly(lake)
    harm(f"{lake.uri}/{table}")
    nightly(lake)
    assert_same_as_scan(lake, rig("A", 2), rig("B", 2))


def test_a_run_overtaken_by_a_newer_one_does_not_undo_it(lake, feed):
    @contextmanager
    def slow_engine(lake):
        feed(rig("A", 2)[700:])
        nightly(lake)
        with in_process(lake) as run_plan:
            yield run_plan

    feed(rig("A", 2)[:700])
    assert nightly(lake, slow_engine).run.rows == 0
    assert_same_as_scan(lake, rig("A", 2))


def test_a_task_that_runs_twice_doubles_nothing(lake, tmp_path):
    @contextmanager
    def speculating(lake):
        yield lambda plan, progress: [(task.work(), task.work())[1] for task in plan]

    for number, piece in enumerate([rig("A", 2)[:700], rig("A", 2)[600:]]):
        ingest([export(tmp_path / f"{number}.parquet", piece)], lake, engine=speculating)
        nightly(lake, speculating)
    assert_same_as_scan(lake, rig("A", 2))


@pytest.mark.slow
def test_nights_do_not_pile_up_files_and_housekeeping_changes_no_row(lake, feed, tmp_path, monkeypatch):
    def live_files(name):
        return len(DeltaTable(f"{lake.uri}/{name}").file_uris())

    small_files(monkeypatch, 400)
    for start in range(0, 1200, 200):
        feed(rig("A", 2)[start : start + 200])
        nightly(lake)
    assert live_files("readings") == 3 and live_files("scores") <= 3
    nightly(lake, folder="candidates/same")
    assert compact(lake) >= 1 and live_files("readings") == 2
    assert vacuum(lake, keep_hours=1) == 0 < vacuum(lake, keep_hours=0)
    assert len(list(tmp_path.glob("lake/scores/*.parquet"))) == live_files("scores")
    assert_same_as_scan(lake, rig("A", 2)[:1200], folder="candidates/same/")
    feed(rig("A", 2)[1200:])
    assert nightly(lake).run.rows == 240
    assert_same_as_scan(lake, rig("A", 2))


def test_compacting_each_week_does_not_rewrite_the_same_rows_each_week(lake, feed, monkeypatch):
    small_files(monkeypatch, 100)
    sizes = []
    for start, stop in [(0, 500), (500, 600), (600, 1000)]:
        feed(rig("A", 2)[start:stop])
        compact(lake)
        sizes.append([file.rows for file in readings_ledger(lake).contents.wells["A"].files])
    assert sizes == [[400, 100], [400, 100, 100], [900, 100]]
    assert lake.read("readings").sort_by("time")["pit_volume"] == rig("A", 2)["pit_volume"][:1000]


@pytest.mark.slow
def test_vacuum_goes_by_when_a_file_was_replaced_and_expired_logs_lose_nothing(lake, feed, tmp_path):
    for number in range(10):  # the ninth commit makes a checkpoint
        replaced = list(tmp_path.glob("lake/readings/*.parquet"))
        for path in [*replaced, *tmp_path.glob("lake/**/_delta_log/*")]:
            os.utime(path, (datetime.now(UTC).timestamp() - 40 * 86_400,) * 2)
        feed(rig("A", 2)[10 * number : 10 * number + 10])
        if number >= 8:
            vacuum(lake, keep_hours=168)
            assert all(path.exists() for path in replaced)
    assert not (tmp_path / f"lake/readings/_delta_log/{0:020}.json").exists()
    assert (len(lake.read("readings")), len(lake.read("runs"))) == (100, 10)


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "there is none on the PATH"),
        ("echo 'Unable to locate a Java Runtime.' >&2; exit 1", "there is none on the PATH"),
        ("echo 'openjdk version \"1.7.0_80\"' >&2", "is Java 7"),
    ],
)
def test_without_a_fit_java_one_message_and_the_lake_as_it_was(
    lake, feed, tmp_path, run_cli, monkeypatch, script, cause
):
    if script:
        (tmp_path / "java").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "java").chmod(0o755)
    feed(rig("A", 2))
    before = files_under(tmp_path / "lake")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("JAVA_HOME", raising=False)
    code, _, warned = run_cli("nightly", "--lake", lake.uri)
    assert (
        (code, warned.count("\n")) == (2, 2)
        and "--no-spark" in warned
        and cause in warned
        and "install Java with `" in warned
    )
    assert files_under(tmp_path / "lake") == before
