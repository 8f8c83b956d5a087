import subprocess
import sys

import pandas as pd
import pytest

import lcspark
from lcspark.domain.channels import CHANNELS, M3_PER_BBL
from lcspark.domain.tables import EVENTS, SCORES
from tests.detector.plain_rig import PlainRig, l_min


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


def test_scan_loads_no_engine_and_no_training_library(rig_file, tmp_path):
    program = (
        "import atexit, sys; from lcspark.cli.app import main;"
        "atexit.register(lambda: print(sorted({'pyspark', 'ray', 'torch', 'sklearn', 'xgboost'} & set(sys.modules))));"
        "main(sys.argv[1:])"
    )
    run = subprocess.run(
        [sys.executable, "-c", program, "scan", rig_file, "--out", tmp_path], capture_output=True, text=True
    )
    assert (run.returncode, run.stdout.splitlines()[-1]) == (0, "[]")


def test_the_real_records_are_scored_within_the_false_alarm_limits(rigdata):
    with pytest.warns(UserWarning, match="well of its own"):
        result = lcspark.scan(lcspark.read(rigdata / "records"))
    hours = result.daily.groupby("well")[["hours_scored", "hours_unscored"]].sum()
    assert len(hours) == 7
    assert (hours.hours_scored > hours.hours_unscored).all()  # one spends a third of its day on a trip
    span = pd.Timedelta(hours=hours.sum().sum())
    assert len(result.events) <= 2 * span / pd.Timedelta(days=1)
    assert (result.events.end_time - result.events.alarm_time).sum() <= 0.02 * span
