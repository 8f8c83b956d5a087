import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcspark.domain.errors import InputError
from lcspark.readers import FileRule, Profile, merge_well, read_wells

T = [f"2024-03-14 10:00:{second:02}" for second in (1, 6, 11)]
LOG = ("time,TVA (m3)", f"{T[0]},50")


def test_overlapping_files_and_separate_logs_join_into_one_well(write, rows, read):
    paths = [
        write("1.csv", "time,TVA (m3)", f"{T[0]},50", f"{T[1]},51"),
        write("2.csv", "time,TVA (m3),MFOP (%)", f"{T[0]},,30", f"{T[1]},60,31", f"{T[2]},52,"),
        write("hydraulics.csv", "time,SPP (kPa)", f"{T[2]},9000"),
    ]
    assert rows(*paths, well="A") == {
        "well": ["A"] * 3,
        "time": T,
        "pit_volume": [50, 60, 52],
        "flow_out_pct": [30, 31, None],
        "spp": [None, None, 9000],
    }
    assert "is this one well?" in read(*paths, well="A").notes[0]


def test_a_table_partitioned_by_well_takes_the_names_from_its_folders(tmp_path, read):
    table = pa.table({"well": ["A", "15/9 F=1"], "day": [1, 1], "time": T[:2], "pit_volume": [50.0, 70.0]})
    pq.write_to_dataset(table, tmp_path / "history", partition_cols=["well", "day"])
    (tmp_path / "history/_SUCCESS").touch()
    wells = read(tmp_path / "history").wells
    assert {well: rows["pit_volume"].to_pylist() for well, rows in wells.items()} == {"A": [50], "15/9 F=1": [70]}


def test_one_wells_files_agree_on_a_column(write, rows):
    header = "time,MFOP (%),Return Flow (%)"
    paths = write("1.csv", header, f"{T[0]},0,5"), write("2.csv", header, f"{T[1]},0,30", f"{T[2]},0,31")
    assert rows(*paths, well="A")["flow_out_pct"] == [5, 30, 31]


def test_many_wells_in_one_file(write, read, any_blocks):
    lines = [f"{time},{well},{row}" for row, time in enumerate(T) for well in ("007", "7", "NA", " NA ", "")]
    found = read(write("w.csv", "time,well,TVA (m3)", *lines))
    assert list(found.wells) == ["007", "7", "NA"]
    assert [table["pit_volume"].to_pylist() for table in found.wells.values()] == [[0, 1, 2]] * 3
    assert "3 rows with no well name" in found.notes[0]


@pytest.mark.parametrize(
    ("rule", "well"),
    [
        (FileRule(), "Well-15_day2"),
        (FileRule(well="{folder}"), "North"),
        (FileRule(well_pattern=r"(Well-\d+)_"), "Well-15"),
        (FileRule(pattern="north/*.CSV.GZ", well="X"), "X"),
        (FileRule(pattern="south/*", well="X"), "Well-15_day2"),
        (FileRule(rename={"Well-15_day2": "Y"}), "Y"),
    ],
)
def test_naming_by_path(write, read, rule, well):
    assert list(read(write("North/Well-15_day2.csv.gz", *LOG), profile=Profile(files=(rule,))).wells) == [well]


def test_a_line_break_in_a_name_is_told(write, read):
    found = read(write("w.csv", "time,well,TVA (m3)", f'{T[0]},"A\n1",50', f'{T[1]},"A\n1",51'))
    assert (list(found.wells), ["line break" in note for note in found.notes]) == (["A 1"], [True])


def test_a_title_can_name_the_well(write, read):
    assert list(read(write("w.csv", "Well name:,B-2", *LOG)).wells) == ["B-2"]


def test_like_named_files_of_two_folders_are_two_wells(write, read, tmp_path):
    write("A/log.csv", *LOG), write("B/log.csv", *LOG)
    assert list(read(tmp_path).wells) == ["A/log", "B/log"]


def test_one_name_for_two_wells_is_refused(write, read, any_blocks):
    path = write("w.csv", "time,well,TVA (m3)", *[f"{T[0]},A,1"] * 20, f"{T[1]},A1,2")
    with pytest.raises(InputError, match="would merge"):
        read(path, well="C")
    assert list(read(path, well="C", profile=Profile(files=(FileRule(rename={"A1": "A"}),))).wells) == ["C"]


def test_a_folder_walk_skips_what_is_no_rig_log_and_sets_aside_what_is_bad(write, tmp_path):
    write("wells/a.csv", *LOG)
    write("labels.csv", "well,start_time,end_time,label", f"a,{T[0]},{T[1]},loss")
    write("out/events.csv", "event_id,well,hole_depth_m")
    write("out/report.html", "<html>"), write("notes.txt", "The pit volume fell."), write(".hidden.csv", "x")
    (
        write("lake/readings/_delta_log/0.json", "{}"),
        write("wells/empty.csv"),
        write("wells/odd.csv", "when,level", "1,2"),
    )
    (tmp_path / "wells/loop").symlink_to(tmp_path)
    found = read_wells([tmp_path, tmp_path / "wells/a.csv"])
    names = [[name.rsplit("/")[-1] for name in fate] for fate in (found.skipped, found.refused)]
    assert names == [["labels.csv", "readings", "notes.txt", "events.csv", "report.html"], ["empty.csv", "odd.csv"]]
    assert list(found.wells) == ["a"] and not any("joined" in note for note in found.notes)
    with pytest.raises(InputError, match="holds labels"):
        read_wells([tmp_path / "labels.csv"])


@given(st.lists(st.tuples(st.just("a"), st.integers(0, 4), *[st.none() | st.floats(0, 9)] * 2), min_size=1))
def test_merge_matches_a_naive_twin(rows):
    names = ["well", "time", "pit_volume", "spp"]
    naive = {}
    for row in rows:
        kept = naive.get(row[:2], row)
        naive[row[:2]] = tuple(old if new is None else new for old, new in zip(kept, row, strict=True))
    types = [pa.string(), pa.int64(), pa.float64(), pa.float64()]
    table = pa.table(list(map(list, zip(*rows, strict=True))), pa.schema(zip(names, types, strict=True)))
    merged = merge_well([table[:2], table[2:]]).table
    assert [tuple(row.values()) for row in merged.to_pylist()] == [naive[key] for key in sorted(naive)]


@pytest.mark.parametrize(("other_pit", "doubted"), [(50, False), (80, True)])
def test_files_that_interleave_with_other_values_are_questioned(write, read, other_pit, doubted):
    paths = [
        write(
            f"{first}.csv", "time,TVA (m3)", *(f"2024-03-14 10:00:{second:02},{pit}" for second in range(first, 60, 4))
        )
        for first, pit in ((1, 50), (2, other_pit))
    ]
    assert any("is this one well?" in note for note in read(*paths, well="A").notes) == doubted
    assert "add --well" in read(*paths).notes[0]


@pytest.mark.parametrize("title", ["Well: {}", "Well: {},", "Well,{}"])
def test_exports_pasted_end_to_end_must_be_of_one_well(write, read, title):
    def pasted(second):
        return write("w.csv", title.format("A"), *LOG, f"{T[1]},51", title.format(second), LOG[0], f"{T[2]},52")

    assert read(pasted("A")).wells["A"]["pit_volume"].to_pylist() == [50, 51, 52]
    with pytest.raises(InputError, match="from the well 'A' to 'B'"):
        read(pasted("B"))


@pytest.mark.parametrize("header", ["Job Name", "Job No", "Lease", "Lease Name"])
def test_jobs_and_leases_tell_wells_apart(write, read, header):
    lines = [f"{well},2024-03-01 10:0{at}:00,{50 + at}" for at, well in enumerate("AABB")]
    assert list(read(write("both.csv", f"{header},time,TVA (m3)", *lines)).wells) == ["A", "B"]
    assert list(read(write("one.csv", f"{header},time,TVA (m3)", *lines[:2])).wells) == ["one"]
