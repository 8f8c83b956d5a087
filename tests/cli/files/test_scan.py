import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import lcspark
from lcspark.detector import load_model
from lcspark.domain.channels import CHANNELS, M3_PER_BBL
from lcspark.domain.settings import WellSettings
from lcspark.domain.tables import EVENTS, SCORES
from lcspark.workflows.scan import folder as scan_folder
from lcspark.workflows.scan.job import scan_wells
from tests.detector.plain_rig import PlainRig, l_min
from tests.report.support import as_csv, run_alone, steady_well


@pytest.fixture
def rig_file(tmp_path):
    """A loss of 4.8 m3, in oilfield units and local time."""
    rig = PlainRig()
    rig.lose(l_min(60), 120, 150)
    readings = rig.readings()
    columns = {
        "time": readings.time.dt.tz_convert("America/Chicago").dt.tz_localize(None),
        "pit_volume (bbl)": readings.pit_volume / M3_PER_BBL,
        "flow_out_pct (%)": readings.flow_out_pct,
        "spp (psi)": readings.spp / 6.894757,
    }
    pd.DataFrame(columns).to_csv(file := tmp_path / "north 7.csv", index=False)
    return file


def test_scan_writes_what_the_python_calls_give(rig_file, tmp_path, run_cli):
    code, said, _ = run_cli("scan", rig_file, "--timezone", "America/Chicago", "--out", out := tmp_path / "out")
    assert (code, said.startswith("Found 1 loss event"), str(out) in said) == (0, True, True)
    readings = lcspark.read(rig_file, timezone="America/Chicago")
    result = lcspark.scan(readings)

    events = pd.read_csv(out / "events.csv")
    assert list(events.columns) == EVENTS.names
    assert (events.well[0], events.volume_m3[0]) == ("north 7", pytest.approx(4.8, rel=0.1))
    assert (events.event_id[0], pd.Timestamp(events.alarm_time[0])) == tuple(
        result.events.loc[0, ["event_id", "alarm_time"]]
    )
    scores = pd.read_parquet(out / "scores.parquet")
    assert list(scores.columns) == [*SCORES.names, *CHANNELS]
    pd.testing.assert_frame_equal(scores, result.scores)
    pd.testing.assert_series_equal(scores.pit_volume, readings.pit_volume)
    assert list(pd.read_csv(out / "daily.csv").day) == [str(day) for day in result.daily.day] == ["2026-02-28"]
    assert events.event_id[0] in (out / "report.html").read_text(encoding="utf-8")


def test_a_wells_name_stays_text_in_a_spreadsheet_and_exact_in_parquet(rig_file, tmp_path, run_cli):
    run_cli("scan", rig_file, "--well", "=1+1", "--out", tmp_path, "--no-report")
    assert list(pd.read_csv(tmp_path / "events.csv").well) == ["'=1+1"]
    assert set(pd.read_parquet(tmp_path / "scores.parquet").well) == {"=1+1"}
    assert not (tmp_path / "report.html").exists()


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "absent.csv"),
        ("time,pit_volume (firkins)\n2026-01-01,3", "firkins"),
        ("time,spp (psi)\n2026-01-01,3", "pit"),
    ],
)
def test_bad_input_exits_2_with_its_cause_and_writes_nothing(content, cause, tmp_path, run_cli):
    if content:
        (tmp_path / "absent.csv").write_text(content)
    code, _, error = run_cli("scan", tmp_path / "absent.csv", "--out", tmp_path / "out")
    assert (code, cause in error, (tmp_path / "out").exists()) == (2, True, False)


def test_an_output_folder_that_cannot_be_made_is_a_message(rig_file, run_cli):
    code, _, error = run_cli("scan", rig_file, "--out", rig_file)
    assert (code, rig_file.name in error) == (2, True)


def test_wells_scored_in_pieces_are_written_in_order_and_read_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr("lcspark.detector.stepping.CHUNK_ROWS", 100)
    monkeypatch.setattr(scan_folder, "_GROUP_ROWS", 250)
    readings = pa.Table.from_pandas(PlainRig().readings())
    wells = {name: readings[:rows] for name, rows in zip("ABCDE", [1500, 1, 30, 300, 400], strict=True)}
    settings, model = dict.fromkeys(wells, WellSettings()), load_model()
    with scan_folder.write_scan(wells, settings, model, tmp_path) as written:
        for history, rows in zip(written.histories, wells.values(), strict=True):
            read = pa.concat_tables(history.read(["pit_volume"]))
            assert read.to_pydict() == rows.select(["time", "pit_volume"]).to_pydict()
    scores = pq.read_table(tmp_path / "scores.parquet")
    assert scores == scan_wells(wells, settings, model).scores.cast(scores.schema)


@pytest.mark.parametrize("failing", ["lcspark.detector.stepping.flush", "lcspark.report.write_scan_report"])
def test_a_failed_scan_leaves_the_earlier_results_as_they_were(failing, rig_file, tmp_path, run_cli, monkeypatch):
    def fail(*_):
        raise OSError("No space left on device")

    run_cli("scan", rig_file, "--out", out := tmp_path / "out")
    before = {file: file.read_bytes() for file in out.iterdir()}
    monkeypatch.setattr(failing, fail)
    assert run_cli("scan", rig_file, "--well", "other", "--out", out)[0] == 1
    assert {file: file.read_bytes() for file in out.iterdir()} == before


def test_the_python_calls_give_frames_that_can_be_changed(rig_file):
    readings = lcspark.read(rig_file)
    for frame in (lcspark.scan(readings).scores, readings):
        frame.loc[0] = frame.loc[1]
        assert frame.time[0] == frame.time[1]


@pytest.mark.slow
def test_scan_loads_no_engine_and_no_training_library(rig_file, tmp_path):
    _, loaded = run_alone("scan", rig_file, "--out", tmp_path)
    assert (
        not {"pyspark", "ray", "torch", "sklearn", "xgboost", "tslearn", "matplotlib", "duckdb", "deltalake"} & loaded
    )


def test_the_real_records_are_scored_within_the_false_alarm_limits(rigdata):
    with pytest.warns(UserWarning, match="well of its own"):
        result = lcspark.scan(lcspark.read(rigdata / "records"))
    hours = result.daily.groupby("well")[["hours_scored", "hours_unscored"]].sum()
    assert len(hours) == 7
    assert (hours.hours_scored > hours.hours_unscored).all()  # one spends a third of its day on a trip
    span = pd.Timedelta(hours=hours.sum().sum())
    assert len(result.events) <= 2 * span / pd.Timedelta(days=1)
    assert (result.events.end_time - result.events.alarm_time).sum() <= 0.02 * span


def test_readings_that_wait_on_disk_give_the_same_files(tmp_path, run_cli, monkeypatch):
    readings = steady_well("A", 3, (1.25, 1, 0.5), start=pd.Timestamp("2025-03-01 22:30Z"))  # a loss over midnight
    readings["Gas"] = readings.spp[::50]
    (file := tmp_path / "a.csv").write_text(as_csv(readings))
    options = ("--column", "extra_gas=Gas", "--no-report")
    assert "1 loss event" in run_cli("scan", file, "--out", tmp_path / "memory", *options)[1]
    monkeypatch.setattr("lcspark.readers.collect.CELLS_IN_MEMORY", 0)
    monkeypatch.setattr("lcspark.readers.wells.waiting.WINDOW_ROWS", 1)
    run_cli("scan", file, "--out", tmp_path / "disk", *options)
    for name, read in (("events.csv", pd.read_csv), ("daily.csv", pd.read_csv), ("scores.parquet", pd.read_parquet)):
        pd.testing.assert_frame_equal(rows := read(tmp_path / "disk" / name), read(tmp_path / "memory" / name))
    assert rows.extra_gas.notna().all()
