"""Profiles for release 0.1.0 read and score their files as they did then. Both say the same, in different words."""

import json
from pathlib import Path

import pandas as pd
import pytest

import lcspark

RELEASE = Path(__file__).parent / "0.1.0"
PROFILES = RELEASE / "profiles"
EXPORTS = PROFILES / "exports"


@pytest.fixture(params=["every-key.toml", "inspected.toml"])
def profile(request):
    return PROFILES / request.param


def test_the_rules_for_files_give_the_same_readings(profile):
    then = pd.read_parquet(PROFILES / "readings.parquet")
    pd.testing.assert_frame_equal(lcspark.read(EXPORTS, profile=profile), then, rtol=1e-9)


def test_the_rules_for_wells_give_the_same_alarms_days_and_unscored_time(profile, run_cli, tmp_path):
    model = RELEASE / "models" / "svm"  # the bundled one may be rebuilt
    code, _, errors = run_cli("scan", EXPORTS, "--profile", profile, "--model", model, "--out", tmp_path)
    assert code == 0, errors
    then = json.loads((PROFILES / "scan.json").read_text())

    events = pd.read_csv(tmp_path / "events.csv")
    assert events[["well", "alarm_time", "severity"]].to_numpy().tolist() == then["events"]

    daily = pd.read_csv(tmp_path / "daily.csv")
    daily["hours"] = (daily["hours_scored"] + daily["hours_unscored"]).round(2)
    assert daily[["well", "day", "hours"]].to_numpy().tolist() == then["hours"]

    scores = pd.read_parquet(tmp_path / "scores.parquet")
    excused = scores[scores["status"].str.startswith("no_returns_expected")]
    assert excused["seconds"].sum() == then["seconds_with_no_returns_expected"]
