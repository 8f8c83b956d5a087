import io
import json
import queue
import re
import signal
import subprocess
import sys
import threading
import zipfile
from contextlib import ExitStack, closing
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from lcspark.workflows.watch import job as workflow
from lcspark.workflows.watch.folder_lock import FolderLock
from lcspark.workflows.watch.followed_file import StartsAgain
from lcspark.workflows.watch.lines import arriving_lines
from tests.lake.support import other_model
from tests.report.support import HOSTILE, START, as_csv, steady_well
from tests.workflows.watch.support import IN_FIRST_LOSS, LINES, WELL, cut, kinds

RUBBISH = [b"\xff\xfe\x00\x80junk\n", b'A,"never closed\n', b"A,yesterday,1,2,3,4,5,6\n", b"\n", b"," * 9000 + b"\n"]
WITS = {"0126": "pit_volume", "0128": "flow_out_pct", "0130": "flow_in", "0121": "spp", "0110": "hole_depth"}
WITS_OPTIONS = ["--well=A", *(f"--unit={it}" for it in ("pit_volume=m3", "flow_in=L/min", "spp=kPa", "hole_depth=m"))]


def frames(readings):
    for row in readings.to_dict("records"):
        items = [f"0105{row['time']:%y%m%d}", f"0106{row['time']:%H%M%S}", *(f"{k}{row[v]}" for k, v in WITS.items())]
        yield "\r\n".join(["&&", *items, "!!", ""]).encode()


@pytest.mark.parametrize("count", [0, 60])
def test_split_lines_and_rubbish_give_scans_events(watched, scanned, tmp_path, count):
    noisy = list(LINES)
    for place, junk in enumerate([*RUBBISH, LINES[0], b"x" * 300_000 + b"\n"]):
        noisy.insert(IN_FIRST_LOSS - 99 * place, junk)
    notices, err = watched(cut(noisy, count))
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(LINES)
    assert kinds(notices) == ["alarm", "ended", "alarm"]
    assert "left out" in err


def test_split_wits_frames_and_broken_ones_give_scans_events(watched, scanned, tmp_path):
    clean = list(frames(WELL))
    noisy = [b"26250.1\r\n!!\r\n", *clean[:800], b"&&\r\n01261.0\r\n", *RUBBISH, *clean[800:]]
    notices, _ = watched(cut(noisy, 40), *WITS_OPTIONS)
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(clean, *WITS_OPTIONS)
    assert kinds(notices) == ["alarm", "ended", "alarm"]


def test_an_alarm_is_told_on_the_row_at_which_it_rings(watched, scanned, monkeypatch):
    rings = pd.Timestamp(pd.read_csv(io.BytesIO(scanned(LINES))).alarm_time[0])
    row, sent, told_after = (rings - START).seconds // 5 + 1, [], []
    monkeypatch.setattr("lcspark.cli.files.watch.say", lambda _: told_after.append(sent[-1]))
    watched(sent.append(block) or block for block in [b"".join(LINES[: row - 3]), *LINES[row - 3 : row + 3]])
    assert told_after == [LINES[row]]


def test_repeated_swapped_and_future_rows_do_not_blind_it(watched, scanned, tmp_path):
    lines = list(LINES)
    lines[730], lines[733] = lines[733], lines[730]
    lines.insert(740, lines[739].rpartition(b",")[0] + b",\n")
    expected = scanned(lines)
    lines.insert(700, lines[699].replace(b"2025-03-01", b"2025-03-09"))
    notices, _ = watched([b"".join(lines[:698]), *lines[698:745], b"".join(lines[745:])])
    assert (tmp_path / "out/events.csv").read_bytes() == expected
    assert kinds(notices) == ["alarm", "ended", "alarm"]


def reordered(readings):
    return as_csv(readings[["time", "spp", "flow_in", "flow_out_pct", "pit_volume", "bit_depth", "hole_depth", "well"]])


@pytest.mark.parametrize(
    "rest",
    [LINES, LINES[:1] + LINES[IN_FIRST_LOSS:], [b"5,1020\n", *LINES[IN_FIRST_LOSS:]], [reordered(WELL[800:]).encode()]],
    ids=["from the start", "with its header", "in mid-line with no header", "with other columns"],
)
def test_a_restart_carries_on_and_repeats_no_alarm(watched, scanned, tmp_path, rest):
    before, _ = watched([*cut(LINES[:IN_FIRST_LOSS], 3), LINES[IN_FIRST_LOSS][:30]])
    after, _ = watched(cut(rest, 5))
    assert (kinds(before), kinds(after)) == (["alarm"], ["ended", "alarm"])
    assert before[0]["event_id"] == after[0]["event_id"]
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(LINES)


def test_a_feed_that_ends_inside_a_number_does_not_take_it(watched):
    lines = [b"time,TVA (m3)\n", *(b"2025-03-01 00:00:%02d,150.5\n" % second for second in range(5, 30, 5))]
    assert "cut short" in watched([b"".join(lines)[:-5]])[1]


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_files_encoding_is_found_as_scan_finds_it(run_cli, scanned, tmp_path, encoding):
    expected = scanned([as_csv(WELL.assign(well="Åsgard")).replace("(m3)", "(m³)").encode(encoding)])
    assert run_cli("watch", tmp_path / "clean.txt", "--no-follow", "--out", tmp_path / "out")[0] == 0
    assert (tmp_path / "out/events.csv").read_bytes() == expected


def test_wits_units_come_as_a_set_and_it_says_what_it_reads(watched):
    frame = next(frames(WELL))
    assert "--unit wits=metric" in watched([frame], code=2)[1]
    said = watched([frame], "--unit=wits=fps", "--unit=spp=bar")[1]
    assert "the last reading was not scored" in said
    assert "Reading pit_volume (bbl), flow_out_pct (%), flow_out (gal/min), flow_in (gal/min), spp (bar)" in said


def test_a_pit_that_starts_late_with_no_unit_is_told(watched):
    said = watched([b"&&\n012850\n!!\n", b"&&\n012670\n!!\n"])[1]
    assert "'0126' now has values, but no known unit" in said


def test_two_watches_cannot_share_a_folder(watched, tmp_path):
    watched([b"".join(LINES[:50])])
    saved = (tmp_path / "out" / workflow.STATE_FILE).read_bytes()
    with closing(FolderLock(tmp_path / "out")) as other:
        other.take()
        assert "another watch" in watched([b"".join(LINES)], code=2)[1]
    assert (tmp_path / "out" / workflow.STATE_FILE).read_bytes() == saved


def test_a_file_that_is_no_feed_is_sent_to_scan(run_cli, tmp_path):
    WELL.to_parquet(tmp_path / "w.parquet")
    code, _, error = run_cli("watch", tmp_path / "w.parquet", "--out", tmp_path / "out")
    assert (code, "lcspark scan" in error) == (2, True)


def test_a_sender_that_starts_again_with_other_columns_is_read_by_them(watched, scanned, tmp_path):
    watched([b"".join(LINES[:501]) + reordered(WELL[500:]).encode()])
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(LINES)


def test_wells_that_share_a_feed_are_kept_apart_and_names_stay_text(run_cli, scanned, tmp_path):
    both = pd.concat([WELL, steady_well(HOSTILE, 3, (2, 0.3, 0.6))]).sort_values("time", kind="stable")
    expected = scanned([as_csv(both).encode()])
    code, out, _ = run_cli("watch", tmp_path / "clean.txt", "--no-follow", "--out", tmp_path / "out")
    assert (code, out.count(" ALARM "), out.count(" ENDED "), "\x1b" in out) == (0, 3, 2, False)
    assert re.search(r"ENDED +A: severe loss of .*bbl\): alarm raised by returns .* \[ev\w+\]\n", out)
    assert out.splitlines()[-1].startswith("Found 3 loss events")
    assert (tmp_path / "out/events.csv").read_bytes() == expected


@pytest.mark.parametrize(("offset", "named"), [("", ""), ("+00:00", " UTC")])
def test_an_alarms_time_names_a_zone_only_if_the_feed_gave_one(run_cli, tmp_path, offset, named):
    well = WELL.assign(time=WELL.time.dt.strftime(f"%Y-%m-%d %H:%M:%S{offset}"))
    (tmp_path / "feed.csv").write_text(as_csv(well), encoding="utf-8")
    out = run_cli("watch", tmp_path / "feed.csv", "--no-follow", "--out", tmp_path / "out")[1]
    assert re.search(rf"^[\d-]+ \d\d:\d\d{named}  ALARM ", out, re.MULTILINE)


def test_garbled_names_do_not_use_up_the_limit_on_wells(watched, monkeypatch):
    monkeypatch.setattr(workflow, "_MOST_WELLS", 4)
    garbled = [b"%d" % row + line if row % 200 == 199 else line for row, line in enumerate(LINES)]
    blocks = [b"".join(garbled[row : row + 200]) for row in range(0, len(LINES), 200)]
    assert kinds(watched(blocks)[0]) == ["alarm", "ended", "alarm"]
    crowd = [b"%d" % number + LINES[-1] for number in range(5)]
    assert "over 4 wells" in watched([b"".join(crowd)], code=2)[1]


def test_it_says_when_rows_come_but_a_loss_would_not_be_seen(watched):
    well = steady_well("A", 2)
    well.loc[600:800, ["pit_volume", "flow_out_pct"]] = np.nan
    assert kinds(watched(cut([as_csv(well).encode()], 60))[0]) == ["blind", "scoring"]


def test_what_it_keeps_does_not_grow_with_the_feed(watched, tmp_path):
    lines, sizes = as_csv(steady_well("A", 40)).encode().splitlines(keepends=True), []
    for end in (2 * 720, len(lines)):
        watched([b"".join(lines[:end])])
        sizes.append((tmp_path / "out" / workflow.STATE_FILE).stat().st_size)
    assert sizes[1] < 1.05 * sizes[0]


def test_a_state_that_cannot_be_resumed_is_refused_and_kept(watched, tmp_path):
    watched([b"".join(LINES[:50])])
    state = tmp_path / "out" / workflow.STATE_FILE
    saved = state.read_bytes()
    assert "belongs to the model" in watched(LINES, "--model", other_model(tmp_path / "model"), code=2)[1]
    assert state.read_bytes() == saved
    with zipfile.ZipFile(state, "w") as archive:
        archive.writestr("watch.json", '{"format": 99}')
    assert "newer lcspark" in watched(LINES, code=2)[1]
    state.write_bytes(saved[:99])
    assert "To start again" in watched(LINES, code=2)[1]


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "no readings"), (b"time,TVA\n2025-03-01 00:00:05,1\n", "--unit"), (LINES[1], "feed")]
)
def test_a_feed_that_cannot_be_read_is_refused(watched, tmp_path, content, message):
    assert message in watched([content], code=2)[1].partition("error:")[2]
    assert not (tmp_path / "out").exists()


def test_a_file_is_followed_as_it_grows_is_rotated_and_is_rewritten(tmp_path):
    (file := tmp_path / "feed").write_bytes(b"one\ntw")
    arrivals = arriving_lines(file, "utf-8", True, threading.Event())

    def new():
        return next(it for _, it in zip(range(9), arrivals, strict=False) if it)

    assert new() == ["one"]
    with file.open("ab") as growing:
        growing.write(b"o\ncut of")
    assert new() == ["two"]
    file.rename(tmp_path / "old")
    assert next(arrivals) == []
    file.write_bytes(b"three\n")
    assert isinstance(new(), StartsAgain) and new() == ["three"]
    file.write_bytes(b"longer than before\n")
    assert isinstance(new(), StartsAgain) and new() == ["longer than before"]


@pytest.mark.slow
def test_a_real_process_reports_a_stall_is_killed_and_resumes(scanned, tmp_path):
    def start():
        command = [Path(sys.executable).with_name("lcspark"), "watch", "-", "--out", tmp_path / "out", "--json"]
        process = stack.enter_context(
            subprocess.Popen([*command, "--stale", "1"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
        )
        stack.callback(process.kill)
        threading.Thread(target=lambda: [told.put(json.loads(line)) for line in process.stdout], daemon=True).start()
        return process

    def wait_for(kind):
        while (notice := told.get(timeout=120))["notice"] != kind:
            assert notice["notice"] in ("stale", "live", "worse", "out_of_sight", "in_sight")
        return notice

    told = queue.Queue()
    with ExitStack() as stack:
        first = start()
        first.stdin.write(b"".join(LINES[:IN_FIRST_LOSS]))
        alarm = wait_for("alarm")
        assert wait_for("stale")["well"] == "A"
        first.stdin.write(LINES[IN_FIRST_LOSS])
        wait_for("live")
        wait_for("stale")
        first.kill()
        first.wait()

        second = start()
        second.stdin.write(b"".join(LINES))
        assert wait_for("ended")["event_id"] == alarm["event_id"]
        wait_for("alarm")
        wait_for("stale")
        second.send_signal(signal.SIGTERM)
        assert second.wait(120) == 0
    assert (tmp_path / "out/events.csv").read_bytes() == scanned(LINES)
