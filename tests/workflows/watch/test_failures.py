"""Output that cannot be written, saves that fail, and a log that is rotated."""

import errno
import io
import json
import os
import shutil
import signal
import sys
from pathlib import Path

import psutil
import pytest

from lcspark.cli.app import main
from lcspark.workflows.watch import job as workflow
from lcspark.workflows.watch.followed_file import FollowedFile
from tests.workflows.watch.support import IN_FIRST_LOSS, LINES, blocks_of, kinds


class Breaking(io.BytesIO):
    def __init__(self, number, lines):
        super().__init__()
        self.number, self.lines = number, lines

    def write(self, content):
        if content and self.getvalue().count(b"\n") >= self.lines:
            raise OSError(self.number, os.strerror(self.number))
        return super().write(content)


def run_with(stream, file, tmp_path):
    (tmp_path / "rig.csv").write_bytes(b"".join(LINES))
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as stop:
        patch.setattr(sys, "stderr", sys.stderr)  # which typer replaces after a broken pipe
        patch.setattr(sys, stream, text := io.TextIOWrapper(file, "utf-8"))
        main(["watch", str(tmp_path / "rig.csv"), "--no-follow", "--json", "--out", str(tmp_path / "out")])
    written = file.getvalue()
    file.lines = float("inf")
    text.close()
    return stop.value.code, written


@pytest.mark.parametrize(("number", "lines"), [(errno.EPIPE, 0), (errno.ENOSPC, 1), (errno.EPIPE, 2)])
def test_a_notice_that_could_not_be_written_is_given_after_a_restart(watched, tmp_path, number, lines):
    code, written = run_with("stdout", Breaking(number, lines), tmp_path)
    before = list(map(json.loads, written.splitlines()))
    assert (code, len(before)) == (1, lines)
    assert kinds(before + watched([])[0]) == ["alarm", "ended", "alarm"]


def test_a_full_log_of_remarks_does_not_stop_the_alarms(tmp_path, capsys):
    assert run_with("stderr", Breaking(errno.ENOSPC, 0), tmp_path)[0] == 0
    assert kinds(map(json.loads, capsys.readouterr().out.splitlines())) == ["alarm", "ended", "alarm"]


@pytest.mark.parametrize("name", [workflow.STATE_FILE, "events.csv"])
@pytest.mark.parametrize("number", [errno.ENOSPC, errno.EACCES])
def test_a_failed_save_is_told_once_and_tried_again(watched, scanned, tmp_path, monkeypatch, name, number):
    replace, failures = Path.replace, []

    def failing(partial, target):
        if target.name == name:
            failures.append(target)
            raise OSError(number, os.strerror(number))
        return replace(partial, target)

    def feed():
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", failing)
            yield from blocks_of(LINES, 500)
        yield b""  # no row has to come for it to try again
        assert (tmp_path / "out" / name).is_file()

    monkeypatch.setattr(workflow, "_SAVE_EVERY_S", 0)
    notices, said = watched(feed())
    assert kinds(notices) == ["alarm", "ended", "alarm"] and len(failures) > 2
    assert said.count(f"{name} could not be saved") == said.count(f"{name} is being saved again") == 1
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(LINES)
    assert watched(LINES[-1:])[0] == []


def test_a_last_save_that_fails_is_an_error_after_every_alarm(watched, tmp_path):
    (tmp_path / "out/events.csv").mkdir(parents=True)
    notices, said = watched(blocks_of(LINES, 500), code=1)
    assert kinds(notices) == ["alarm", "ended", "alarm"]
    assert "error: events.csv could not be saved" in said and "Written" not in said


def test_an_out_that_can_never_be_written_is_refused_at_the_start(watched, tmp_path):
    (tmp_path / "out").write_text("")
    assert watched([b"".join(LINES)], code=2)[0] == []


@pytest.mark.filterwarnings("ignore:flock not supported")
@pytest.mark.parametrize("number", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_drive_with_no_file_locks_does_not_stop_the_alarms(watched, monkeypatch, number):
    def no_locks(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr("fcntl.flock", no_locks)
    assert kinds(watched([b"".join(LINES)])[0]) == ["alarm", "ended", "alarm"]


def copy_and_empty(log, old):
    shutil.copy(log, old)
    log.write_bytes(b"")


@pytest.mark.parametrize("rotate", [Path.rename, copy_and_empty])
def test_the_log_is_closed_between_reads_and_a_rotation_loses_no_row(run_cli, scanned, tmp_path, monkeypatch, rotate):
    (log := tmp_path / "rig.csv").write_bytes(b"".join(LINES[:600]))
    (tmp_path / "another rig.csv").write_bytes(b"".join(LINES[:1] + LINES[9:]))

    def logger():
        with log.open("ab") as file:
            file.write(b"".join(LINES[600:IN_FIRST_LOSS]))
        rotate(log, tmp_path / "yesterday.csv")
        log.write_bytes(b"".join(LINES[:1] + LINES[IN_FIRST_LOSS:]))
        yield
        yield signal.raise_signal(signal.SIGINT)

    class Stop(workflow.threading.Event):
        def wait(self, timeout):
            assert str(log) not in [file.path for file in psutil.Process().open_files()]
            next(steps)

    steps = logger()
    with monkeypatch.context() as patch:
        patch.setattr("lcspark.cli.files.watch.threading", type("threading", (), {"Event": Stop}))
        assert run_cli("watch", log, "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(LINES)


def test_a_log_that_cannot_be_opened_for_a_moment_is_read_later(run_cli, scanned, tmp_path, monkeypatch):
    (log := tmp_path / "rig.csv").write_bytes(b"".join(LINES))
    monkeypatch.setattr("lcspark.workflows.watch.followed_file._BLOCK_BYTES", log.stat().st_size // 2 + 1)
    read, calls = FollowedFile.read, []

    def held(file):
        calls.append(file)
        if len(calls) == 2:
            raise PermissionError(errno.EACCES, "in use")
        if len(calls) == 4:
            signal.raise_signal(signal.SIGINT)
        return read(file)

    monkeypatch.setattr(FollowedFile, "read", held)
    assert run_cli("watch", log, "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(LINES)
