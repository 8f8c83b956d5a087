import json
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.errors import InputError
from lcspark.domain.tables import TIME
from lcspark.lake import Lake
from lcspark.lake.intake import WellReadings
from lcspark.readers import make_profile
from lcspark.workflows.ingest import merge_parts, staging
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.ingest.withdraw import withdraw
from lcspark.workflows.nightly.compact import vacuum
from tests.lake.support import export, files_under, slow_but, small_files

START = datetime(2024, 3, 1, tzinfo=UTC)


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "lake", create=True)


@pytest.fixture
def log(tmp_path):
    """Write a well's CSV from {minute: pit volume}."""

    def write(name, pits, well="A", header="pit_volume (m3)"):
        lines = [f"{well},{START + timedelta(minutes=minute):%Y-%m-%d %H:%M:%S},{pit}" for minute, pit in pits.items()]
        path = tmp_path / "drop" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text("\n".join([f"well,time,{header}", *lines, ""]))
        return path

    return write


def pits(lake, well="A"):
    rows = [row for row in lake.read("readings").to_pylist() if row["well"] == well]
    by_minute = {(row["time"] - START) // timedelta(minutes=1): row["pit_volume"] for row in rows}
    assert len(by_minute) == len(rows)
    return by_minute


def fates(lake):
    return {row["source"].rpartition("/")[2]: row["fate"] for row in lake.read("files").to_pylist()}


def test_the_latest_value_wins_and_withdrawing_brings_back_the_earlier(lake, log):
    ingest([log("a.csv", {0: 50, 1: 51, 2: 52})], lake)
    summary = ingest([fix := log("fix.csv", {1: 61, 2: "", 3: 63})], lake)
    assert pits(lake) == {0: 50, 1: 61, 2: 52, 3: 63}
    assert summary.overridden == {"A": 1}
    assert lake.read("readings").sort_by("time")["source"][1].as_py() == str(fix)
    withdraw(lake, [fix])
    assert pits(lake) == {0: 50, 1: 51, 2: 52}
    assert ingest([fix.parent], lake).withdrawn == [str(fix)]
    assert fates(lake) == {"a.csv": "ingested", "fix.csv": "withdrawn"}
    ingest([fix], lake)
    assert pits(lake)[1] == 61


def test_a_withdrawn_well_goes_and_can_be_forced_back(lake, log, run_cli):
    folder = log("a.csv", {0: 50, 1: 51}).parent
    ingest([log("b.csv", {0: 70, 1: 71}, well="B").parent], lake)
    assert run_cli("withdraw", "--well", "A", "--lake", lake.uri)[0] == 0
    assert (pits(lake), pits(lake, "B")) == ({}, {0: 70, 1: 71})
    assert run_cli("withdraw", "--well", "A", "--lake", lake.uri)[0] == 2
    assert run_cli("withdraw", folder / "never.csv", "--lake", lake.uri)[0] == 2
    notes = ingest([folder], lake, force=True).ingested
    assert pits(lake) == {0: 50, 1: 51}
    assert ["had been withdrawn" in "".join(own) for own in notes.values()] == [True, False]


def test_a_folder_keeps_the_encoding_that_it_was_given(lake, log):
    def save(name, readings):
        path = log(name, readings, well="Южная")
        path.write_bytes(path.read_text().encode("cp1251"))
        return path

    first = save("a.csv", {0: 50, 1: 51})
    ingest([first.parent], lake, make_profile(encoding="cp1251"))
    save("b.csv", {2: 52, 3: 53})
    assert ingest([first.parent], lake).unchanged == [str(first)]
    assert pits(lake, "Южная") == {0: 50, 1: 51, 2: 52, 3: 53}
    with pytest.raises(InputError, match="--encoding"):
        ingest([save("c.csv", {4: 54}).rename(first.parents[1] / "c.csv")], lake)
    ingest([first.parent], lake, make_profile(encoding="cp1252"))
    assert set(lake.read("readings")["well"].to_pylist()) == {"Южная".encode("cp1251").decode("cp1252")}


@pytest.mark.slow
def test_withdrawing_a_folder_spares_those_whose_names_begin_alike(lake, log, tmp_path):
    for number, name in enumerate(["rig", "rig-2", "rig2", "rig/deeper"]):
        (folder := tmp_path / name).mkdir()
        ingest([log("a.csv", {number: 50}).rename(folder / "a.csv")], lake)
    withdraw(lake, [tmp_path / "rig"])
    assert sorted(pits(lake)) == [1, 2]


def test_an_unchanged_file_is_skipped_even_if_touched(lake, log):
    ingest([path := log("a.csv", {0: 50, 1: 51})], lake)
    before = files_under(path.parents[1] / "lake/readings")
    assert ingest([path], lake).unchanged == [str(path)]
    path.touch()
    assert ingest([path], lake).unchanged == [str(path)]
    assert files_under(path.parents[1] / "lake/readings") == before


def test_an_edit_that_keeps_size_and_date_is_seen(lake, log):
    ingest([path := log("a.csv", {0: 50, 1: 51})], lake)
    status = path.stat()
    os.utime(log("a.csv", {0: 50, 1: 59}), ns=(status.st_atime_ns, status.st_mtime_ns))
    ingest([path], lake)
    assert pits(lake) == {0: 50, 1: 59}


def test_a_grown_file_gives_only_its_new_rows_so_a_correction_stands(lake, log):
    ingest([log("live.csv", {0: 50, 1: 51}), log("fix.csv", {1: 61, 5: 65})], lake)
    assert ingest([log("live.csv", {0: 50, 1: 51, 2: 52, 5: 55})], lake).rows == 2
    assert pits(lake) == {0: 50, 1: 61, 2: 52, 5: 55}


@pytest.mark.parametrize(
    ("again", "expected"),
    slow_but(
        [
            ({0: 50, 2: 57}, {0: 50, 2: 57}),  # a row removed and one mended
            ({60: 50, 61: 51, 62: 52}, {60: 50, 61: 51, 62: 52}),  # the clock mended
            ({3: 53, 4: 54}, {0: 50, 1: 51, 2: 52, 3: 53, 4: 54}),  # the next export
            ({2: 59, 3: 53}, {0: 50, 1: 51, 2: 59, 3: 53}),  # a rolling export
        ]
    ),
)
def test_a_rewritten_file_is_a_correction_or_the_next_export(lake, log, again, expected):
    ingest([log("export.csv", {0: 50, 1: 51, 2: 52})], lake)
    ingest([log("export.csv", again)], lake)
    assert pits(lake) == expected


def test_a_file_read_part_way_through_a_line_has_only_grown(lake, log):
    live = log("live.csv", {0: 50, 1: 51, 2: 52})
    live.write_text(live.read_text()[:-2])
    ingest([live, log("fix.csv", {0: 60, 1: 61})], lake)
    ingest([log("live.csv", {0: 50, 1: 51, 2: 52, 3: 53})], lake)
    assert pits(lake) == {0: 60, 1: 61, 2: 52, 3: 53}


@pytest.mark.slow
def test_a_stray_stamp_does_not_make_the_next_export_a_correction(lake, log):
    first_day = {minute: 50 + minute % 7 for minute in range(0, 1440, 5)}
    next_day = {-60: 40} | {minute: 60 + minute % 7 for minute in range(1440, 2880, 5)}
    ingest([log("export.csv", first_day)], lake)
    ingest([log("export.csv", next_day)], lake)
    assert pits(lake) == first_day | next_day


@pytest.mark.slow
def test_a_shut_down_rigs_next_export_is_not_a_mended_clock(lake, log):
    ingest([log("export.csv", {0: 50, 1: 50})], lake)
    ingest([log("export.csv", {2: 50, 3: 50})], lake)
    assert sorted(pits(lake)) == [0, 1, 2, 3]


def test_another_well_saved_under_the_same_name_leaves_the_first(lake, log):
    ingest([log("export.csv", {0: 50, 1: 51})], lake)
    [[note]] = ingest([log("export.csv", {0: 70, 1: 71}, well="B")], lake).ingested.values()
    assert (pits(lake), pits(lake, "B")) == ({0: 50, 1: 51}, {0: 70, 1: 71})
    assert "earlier rows stay" in note


@pytest.mark.slow
def test_a_fields_export_repeats_a_finished_well_beside_a_live_ones_next_day(lake, log):
    finished = log("export.csv", {-100: 70, -99: 71}, well="B").read_text().partition("\n")[2]
    for day in ({0: 50, 1: 51}, {1440: 52, 1441: 53}):
        (path := log("export.csv", day)).write_text(path.read_text() + finished)
        ingest([path], lake)
    assert (pits(lake), pits(lake, "B")) == ({0: 50, 1: 51, 1440: 52, 1441: 53}, {-100: 70, -99: 71})


@pytest.mark.slow
def test_a_rolling_export_that_gains_a_column_keeps_its_earlier_rows(lake, log):
    ingest([log("export.csv", {0: 50, 1: 51})], lake)
    ingest([log("export.csv", {1: "51,900", 2: "52,901"}, header="pit_volume (m3),spp (kPa)")], lake)
    assert pits(lake) == {0: 50, 1: 51, 2: 52}


@pytest.mark.parametrize(
    ("mistake", "mended"),
    slow_but(
        [
            ({"timezone": "America/Chicago"}, {"timezone": "UTC"}),
            ({"date_order": "mdy"}, {}),
            ({"well": "B"}, {}),
        ]
    ),
)
def test_a_file_that_grew_before_its_settings_were_corrected_is_not_doubled(lake, tmp_path, mistake, mended):
    (path := tmp_path / "A.csv").write_text("time,pit_volume (m3)\n01/03/2024 00:00:00,50\n01/03/2024 00:01:00,51\n")
    ingest([path], lake, make_profile(**{"date_order": "dmy"} | mistake))
    path.write_text(path.read_text() + "01/03/2024 00:02:00,52\n")
    ingest([path], lake, make_profile(date_order="dmy", **mended))
    assert (pits(lake), pits(lake, "B")) == ({0: 50, 1: 51, 2: 52}, {})


@pytest.mark.slow
def test_a_withdrawn_file_comes_back_though_it_was_refused_in_between(lake, log):
    paths = [log("a.csv", {0: 50, 1: 51}), log("b.csv", {0: 70, 1: 71}, well="B")]
    ingest(paths, lake)
    withdraw(lake, paths[:1])
    content = paths[0].read_bytes()
    paths[0].write_bytes(b"")
    assert ingest(paths, lake).set_aside
    paths[0].write_bytes(content)
    ingest(paths, lake)
    assert pits(lake) == {0: 50, 1: 51}


def test_a_first_ingest_is_not_refused_because_another_commits_meanwhile(lake, log, monkeypatch):
    read_ledger = merge_parts.intake_ledger

    def overtaken_at_once(lake):
        monkeypatch.undo()
        ledger = read_ledger(lake)
        ingest([log("b.csv", {2: 52, 3: 53})], lake)
        return ledger

    monkeypatch.setattr(merge_parts, "intake_ledger", overtaken_at_once)
    ingest([log("a.csv", {0: 50, 1: 51})], lake)
    assert pits(lake) == {0: 50, 1: 51, 2: 52, 3: 53}


def test_a_corrected_unit_zone_or_well_replaces_the_files_rows(lake, tmp_path):
    path = tmp_path / "A.csv"
    path.write_text("time,pit_volume\n2024-03-01 00:00:00,50\n2024-03-01 00:01:00,51\n")
    options = {"units": {"pit_volume": "bbl"}}
    ingest([path], lake, make_profile(**options))
    assert pits(lake) == pytest.approx({0: 50 * M3_PER_BBL, 1: 51 * M3_PER_BBL})
    ingest([path], lake, make_profile(**(options := {"units": {"pit_volume": "m3"}})))
    assert pits(lake) == {0: 50, 1: 51}
    ingest([path], lake, make_profile(**(options := options | {"timezone": "Europe/Oslo"})))
    assert pits(lake) == {-60: 50, -59: 51}
    ingest([path], lake, make_profile(**options, well="B"))
    assert (pits(lake), pits(lake, "B")) == ({}, {-60: 50, -59: 51})


def test_the_lake_settles_a_later_files_date_order(lake, tmp_path):
    for name, day in {"first.csv": "29/02/2024", "second.csv": "01/03/2024"}.items():
        (tmp_path / name).write_text(f"well,time,pit_volume (m3)\nA,{day} 00:00:00,50\nA,{day} 00:01:00,51\n")
        ingest([tmp_path / name], lake)
    assert sorted(pits(lake)) == [-1440, -1439, 0, 1]


def test_a_bad_file_is_set_aside_and_the_rest_go_in(lake, log, run_cli):
    log("good.csv", {0: 50, 1: 51})
    bad = log("bad.csv", {0: 70, 1: 71}, well="B", header="pit_volume (buckets)")
    code, said, warned = run_cli("ingest", bad.parent, "--lake", lake.uri)
    assert (code, pits(lake)) == (2, {0: 50, 1: 51})
    assert "1 set aside" in said and "bad.csv" in warned and "--unit" in warned
    assert fates(lake) == {"good.csv": "ingested", "bad.csv": "set_aside"}
    [run] = lake.read("runs").to_pylist()
    assert (run["status"], run["rows"], list(json.loads(run["failures"]))) == ("partial", 2, [str(bad)])
    assert run_cli("ingest", bad.parent, "--lake", lake.uri, "--force")[0] == 2
    withdraw(lake, [bad])
    code, said, _ = run_cli("ingest", bad.parent, "--lake", lake.uri)
    assert (code, "set aside" in said) == (0, False)


def test_a_file_that_is_set_aside_fails_a_run_only_when_it_is_new_or_changed(lake, log, run_cli):
    good, bad = log("good.csv", {0: 50, 1: 51}), log("bad.csv", {0: 70, 1: 71}, well="B", header="pit_volume (pails)")

    def night(*options):
        code, said, warned = run_cli("ingest", bad.parent, "--lake", lake.uri, "--json", *options)
        told = json.loads(said)
        (run,) = [run for run in lake.read("runs").to_pylist() if run["run_id"] == told["run_id"]]
        assert told["status"] == run["status"] == ("partial" if code else "ok")
        assert ("bad.csv" in warned) == (fates(lake)["bad.csv"] == "set_aside")
        return code, told["rows"], list(told["failures"]), list(told["still_set_aside"])

    assert night() == (2, 2, [str(bad)], [])
    assert night() == (0, 0, [], [str(bad)])
    bad.write_bytes(bad.read_bytes())  # as a nightly copy does
    assert night() == (0, 0, [], [str(bad)])
    log("bad.csv", {0: 70, 1: 72}, well="B", header="pit_volume (pails)")
    assert night() == (2, 0, [str(bad)], [])
    good.unlink()
    assert night() == (0, 0, [], [str(bad)])
    assert night("--unit", "pit_volume=m3") == (0, 2, [], [])


def test_a_file_that_goes_bad_keeps_the_rows_it_gave(lake, log):
    ingest([log("a.csv", {0: 50, 1: 51}), log("b.csv", {0: 70, 1: 71}, well="B")], lake)
    (path := log("a.csv", {})).write_bytes(b"")
    ingest([path.parent], lake)
    assert pits(lake) == {0: 50, 1: 51}


@pytest.mark.parametrize("header", slow_but(["pit_volume (buckets)", "spp (psi)", None]))
def test_refused_input_leaves_the_lake_as_it_was(lake, log, tmp_path, run_cli, header):
    bad = log("bad.csv", {0: 70, 1: 71}, well="B", header=header) if header else tmp_path / "missing.csv"
    assert run_cli("ingest", bad, "--lake", lake.uri)[0] == 2
    assert not (tmp_path / "lake").exists()
    ingest([log("a.csv", {0: 50, 1: 51})], lake)
    before = files_under(tmp_path / "lake")
    assert run_cli("ingest", bad, "--lake", lake.uri)[0] == 2
    assert files_under(tmp_path / "lake") == before


def test_a_lake_inside_the_folder_is_not_read_back_in(log):
    folder = log("a.csv", {0: 50, 1: 51}).parent
    ingest([folder], lake := Lake(folder / "lake", create=True))
    assert ingest([folder], lake).rows == 0
    assert ingest([folder / "a.csv"], Lake(folder, create=True)).rows == 2


def test_a_file_name_that_is_not_utf8(lake, log):
    ingest([log(os.fsdecode(b"br\xf8nn.csv"), {0: 50, 1: 51}).parent], lake)
    assert pits(lake) == {0: 50, 1: 51}


def test_a_delta_table_is_taken_as_it_grows(lake, tmp_path):
    for minutes in ([0, 1], [2, 3]):
        times = pa.array([START + timedelta(minutes=minute) for minute in minutes], TIME)
        rows = pa.table({"well": ["A", "A"], "time": times, "pit_volume": [50.0 + minute for minute in minutes]})
        write_deltalake(tmp_path / "history", rows, mode="append", partition_by=["well"])
        assert ingest([tmp_path / "history"], lake).rows == 2
    assert pits(lake) == {0: 50, 1: 51, 2: 52, 3: 53}


def test_a_parquet_table_partitioned_by_well(lake, tmp_path):
    rows = pa.table({"well": ["A", "15/9 F"], "time": pa.array([START, START], TIME), "pit_volume": [50.0, 70.0]})
    pq.write_to_dataset(rows, tmp_path / "history", partition_cols=["well"])
    ingest([tmp_path / "history"], lake)
    assert (pits(lake), pits(lake, "15/9 F")) == ({0: 50}, {0: 70})


@pytest.mark.slow
def test_small_files_share_a_file_in_the_lake_and_can_still_be_withdrawn_or_grow(lake, log, tmp_path):
    paths = [log(f"{n}.csv", {n: 50 + n, n + 1: 70 + n}, well="AB"[n % 2]) for n in range(6)]
    paths.append(log("fix.csv", {2: 99, 3: 98}))
    ingest(paths, lake)
    assert len(list(tmp_path.glob("lake/_lcspark/parts/*"))) == 2
    assert pits(lake) == {0: 50, 1: 70, 2: 99, 3: 98, 4: 54, 5: 74}
    assert {row["source"] for row in lake.read("readings").to_pylist()} == set(map(str, paths)) - {str(paths[2])}
    withdraw(lake, [paths[0], paths[-1]])
    vacuum(lake, keep_hours=0)
    assert ingest([log("4.csv", {4: 54, 5: 74, 6: 76})], Lake(lake.uri)).rows == 1
    assert pits(lake) == {2: 52, 3: 72, 4: 54, 5: 74, 6: 76}
    assert pits(lake, "B") == {1: 51, 2: 71, 3: 53, 4: 73, 5: 55, 6: 75}


def test_rows_added_while_a_file_is_being_read_are_taken_next_time(lake, log, monkeypatch):
    paths, read_plans = [log("a.csv", {0: 50, 1: 51}), log("b.csv", {2: 52, 3: 53})], staging.read_plans

    def growing(plans):
        for reading in read_plans(plans):
            log("b.csv", {2: 52, 3: 53, 4: 54})
            yield reading

    with monkeypatch.context() as patch:
        patch.setattr(staging, "read_plans", growing)
        ingest(paths, lake)
    ingest(paths, lake)
    assert sorted(pits(lake)) == [0, 1, 2, 3, 4]


def test_a_wells_list_of_changes_stays_short_and_never_hides_one():
    well = WellReadings()
    for version in range(1, 2001):
        well = WellReadings(changes=well.with_change(version, 10 * version))
    assert len(well.changes) < 60
    for revision in range(2000):
        needless_versions = revision + 1 - well.changed_since(revision) // 10
        assert 0 <= needless_versions <= (2000 - revision) / 4


@pytest.mark.slow
def test_ingests_at_once_lose_nothing(lake, log):
    paths = [log(f"{n}.csv", {2 * n: n, 2 * n + 1: n}) for n in range(4)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda path: ingest([path], lake), paths))
    assert pits(lake) == {minute: minute // 2 for minute in range(8)}
    assert lake.read("runs")["status"].to_pylist() == ["ok"] * 4


def test_rows_written_by_another_program_are_never_dropped(lake, log):
    ingest([path := log("a.csv", {0: 50, 1: 51})], lake)
    write_deltalake(f"{lake.uri}/readings", lake.read("readings").set_column(0, "well", [["B", "B"]]), mode="append")
    with pytest.raises(InputError, match="restore the table to version 1"):
        ingest([path], lake)
    assert pits(lake, "B") == {0: 50, 1: 51}
    DeltaTable(f"{lake.uri}/readings").restore(1)
    assert ingest([path], lake).unchanged


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.slow
def test_files_and_withdrawals_in_any_order_match_a_naive_merge(lake, tmp_path, monkeypatch, seed):
    small_files(monkeypatch, 40)
    monkeypatch.setattr(merge_parts, "_WINDOW_ROWS", 60)
    monkeypatch.setattr(staging, "_BUFFER_BYTES", 1)
    random, standing = np.random.default_rng(seed), {}
    for number in range(7):
        if number in (3, 5):
            withdraw(lake, [gone := list(standing)[random.integers(len(standing))]])
            del standing[gone]
        else:
            minutes = 60 * (random.integers(300) + random.permutation(200)[:120])
            pit = pa.array(random.uniform(40, 60, 120), mask=random.random(120) < 0.2)
            times = pa.array([START + timedelta(minutes=int(minute)) for minute in minutes], TIME)
            path = export(
                tmp_path / f"{number}.parquet", pa.table({"well": ["A"] * 120, "time": times, "pit_volume": pit})
            )
            ingest([path], lake)
            standing[path] = dict(zip(minutes.tolist(), pit.to_pylist(), strict=True))
        expected = {minute: pit for file in standing.values() for minute, pit in file.items() if pit is not None}
        assert {minute: pit for minute, pit in pits(lake).items() if pit is not None} == expected
