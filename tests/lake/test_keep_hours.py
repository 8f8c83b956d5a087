"""`compact --keep-hours N` keeps each file for N hours after it was replaced, however long before it was written."""

import json
import os
import shutil
import time

import pytest
from deltalake import DeltaTable

from lcspark.lake import Lake
from tests.lake.support import FORMAT_1, assert_same_as_scan, export, rig

DAY_S = 86_400
TIMES = ("timestamp", "deletionTimestamp", "modificationTime")


def let_days_pass(lake, days):
    """Move every time that the lake holds into the past, then checkpoint and expire each log as Delta would."""
    for log in lake.rglob("_delta_log"):
        for commit in log.glob("*.json"):
            actions, written = [json.loads(line) for line in commit.read_text().splitlines()], commit.stat().st_mtime
            for fields in (fields for action in actions for fields in action.values()):
                fields.update({key: fields[key] - days * DAY_S * 1000 for key in TIMES if fields.get(key)})
            commit.write_text("\n".join(map(json.dumps, actions)))
            os.utime(commit, (written, written))
    if (noted := lake / "_lcspark/replaced.json").exists():
        noted.write_text(json.dumps({path: at - days * DAY_S for path, at in json.loads(noted.read_text()).items()}))
    for path in lake.rglob("*"):
        os.utime(path, (path.stat().st_mtime - days * DAY_S,) * 2)
    for log in lake.rglob("_delta_log"):
        DeltaTable(log.parent).create_checkpoint()
        DeltaTable(log.parent).cleanup_metadata()


def data_files(lake):
    return {path for path in lake.rglob("*.parquet") if path.parent.name != "_delta_log"}


@pytest.fixture
def lake(tmp_path):
    return shutil.copytree(FORMAT_1 / "lake", tmp_path / "lake", copy_function=shutil.copy)


@pytest.fixture
def run(run_cli, lake):
    def run(*command):
        code, _, error = run_cli(*command, "--lake", lake)
        assert code == 0, error

    return run


@pytest.fixture
def replaced(lake, run, tmp_path):
    """Files of every kind that 0.1.0 wrote 100 days ago, and that have just been replaced."""
    old = {path for path in data_files(lake) if path.parent.name != "well_settings"}
    assert {"parts", "saves", "readings", "scores", "runs"} <= {path.parent.name for path in old}
    let_days_pass(lake, 100)
    run("withdraw", "--well", "A")
    run("ingest", export(tmp_path / "B.parquet", rig("B", 1)))
    run("nightly", "--no-spark")
    return old


def test_files_replaced_8_days_ago_outlast_a_month_but_not_a_week(lake, run, replaced):
    let_days_pass(lake, 8)
    before = data_files(lake)
    run("compact", "--keep-hours", 720)
    assert data_files(lake) == before
    run("compact")
    assert not replaced & data_files(lake)
    assert_same_as_scan(Lake(lake), rig("B", 1))


@pytest.mark.slow
def test_parts_and_saves_are_aged_from_when_they_were_replaced(lake, run, replaced):
    run("compact", "--keep-hours", 1)
    assert replaced <= data_files(lake)


@pytest.mark.slow
@pytest.mark.parametrize("was_seen", [True, False])
def test_files_outlast_the_commits_that_replaced_them(lake, run, replaced, tmp_path, was_seen):
    if was_seen:
        run("compact", "--keep-hours", 24 * 60)
    let_days_pass(lake, 45)
    run("ingest", export(tmp_path / "C.parquet", rig("C", 1)))
    run("nightly", "--no-spark")
    let_days_pass(lake, 0)
    for log in lake.rglob("_delta_log"):  # Delta may keep a commit or two more than it has to
        for commit in sorted(log.glob("*.json"))[:-1]:
            commit.unlink()
    run("compact", "--keep-hours", 24 * 60)
    assert replaced <= data_files(lake)
    let_days_pass(lake, 20 if was_seen else 61)
    run("compact", "--keep-hours", 24 * 60)
    assert not replaced & data_files(lake)


def test_a_killed_runs_files_are_aged_from_when_they_were_written_and_a_users_files_stay(lake, run):
    let_days_pass(lake, 20)
    strays = {}
    for folder in ("scores", "_lcspark/parts", "well_settings"):
        for days in (6, 8):
            (path := lake / folder / f"{days}.parquet").touch()
            os.utime(path, (time.time() - days * DAY_S,) * 2)
            strays[path] = days == 6 or folder == "well_settings"
    run("compact")
    assert {path: path.exists() for path in strays} == strays
