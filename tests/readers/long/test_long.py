import gzip

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from deltalake import write_deltalake

from lcspark.domain.errors import InputError
from lcspark.readers import read_frame
from lcspark.readers.long import shelf
from lcspark.readers.long.cells import values_of

HEADER = "well,time,tag,value,unit"
T = [f"2024-03-01 10:00:{second:02}" for second in range(0, 60, 5)]
PLAIN = [f"A,{T[0]},TVA,50,m3", f"A,{T[0]},SPP,1,MPa", f"A,{T[1]},TVA,51,m3", f"A,{T[2]},SPP,2,MPa"]
EXPECTED = {"well": ["A"] * 3, "time": T[:3], "pit_volume": [50, 51, None], "spp": [1000, None, 2000]}


def as_frame(lines):
    return pd.DataFrame([line.split(",") for line in lines], columns=HEADER.split(",")).astype({"value": float})


@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 2, 1, 3), (3, 2, 1, 0), (2, 3, 0, 1, 0, 3)])
def test_rows_in_any_order_and_repeated(write, read, rows, any_blocks, order):
    path = write("a.csv", HEADER, *(PLAIN[row] for row in order))
    assert (rows(path), read(path).notes) == (EXPECTED, [])


WRITERS = {
    "a.parquet": lambda frame, path: frame.astype({"time": "datetime64[ns]", "tag": "category"}).to_parquet(path),
    "a.xlsx": lambda frame, path: frame.astype({"time": "datetime64[ns]"}).to_excel(path, index=False),
    "delta": lambda frame, path: write_deltalake(path, frame, partition_by=["well", "tag"]),
    "a.csv.gz": lambda frame, path: path.write_bytes(gzip.compress(frame.to_csv(index=False).encode())),
    "a.txt": lambda frame, path: path.write_text(
        frame.assign(time=frame["time"].str.replace(" ", "T")).to_string(index=False)
    ),
    "commas.csv": lambda frame, path: frame.to_csv(path, index=False, sep=";", decimal=","),
}


@pytest.mark.parametrize("name", WRITERS)
def test_every_format(tmp_path, rows, name):
    WRITERS[name](as_frame(PLAIN), tmp_path / name)
    assert rows(tmp_path / name) == EXPECTED


def test_in_a_frame_a_plain_channel_name_means_the_stored_unit():
    frame = as_frame(PLAIN).drop(columns="unit").replace({"TVA": "pit_volume", "SPP": "spp"})
    assert read_frame(frame).wells["A"]["spp"].to_pylist() == [1, None, 2]


def test_an_export_of_pi(write, read, rows):
    path = write(
        "Rig 7.csv",
        "PI DataLink export",
        "Tag,Timestamp,Value,Status,Questionable",
        r"\\PI01\RIG7:Pit Volume (m3).PV,01-Mar-24 10:00:00,50,Good,False",
        r"\\PI01\RIG7:Pit Volume (m3).PV,01-Mar-24 10:00:05,I/O Timeout,Good,False",
        r"\\PI01\RIG7:Pit Volume (m3).PV,01-Mar-24 10:00:10,0,Bad,False",
        r"\\PI01\RIG7:Pit Volume (m3).PV,01-Mar-24 10:00:15,9,Good,True",
        r"\\PI01\RIG7:Pit Volume (m3).PV,01-Mar-24 10:00:20,52,Substituted,False",
        r"\\PI01\RIG7:Rig State.PV,01-Mar-24 10:00:01,Drilling,Good,False",
    )
    pit = {"pit_volume": [50, None, None, None, 52], "extra_bad_pit_volume": [None, 1, 1, 1, None]}
    assert rows(path) == {"well": ["Rig 7"] * 5, "time": T[:5], **pit}
    notes = " ".join(read(path).notes)
    assert "2 rows that the historian marks" in notes
    assert "1 cell with no readable number, such as 'I/O Timeout'" in notes


@pytest.mark.parametrize(
    ("good", "bad"),
    [
        ("192", "0"),
        ("216", "64"),
        ("192", "24"),
        ("0", "2147483648"),
        ("0", "0x40000000"),
        ("0", "-246"),
        ("100", "0"),
        ("GOOD", "Uncertain"),
        ("", "Bad_NotConnected"),
        ("true", "false"),
        ("Drilling", "questionable"),
    ],
)
def test_marks_of_quality(write, rows, good, bad):
    path = write("a.csv", "time,tag,value,quality", f"{T[0]},TVA (m3),1,{bad}", f"{T[1]},TVA (m3),2,{good}")
    assert rows(path)["pit_volume"] == [None, 2]


@pytest.mark.parametrize("form", ["RIG7_{}", "Site/Rig 7/{}", "R-7.Mud.{}.Value", "ns=2;s=Rig.{}", r"\\af\Wells\A|{}"])
def test_a_prefix_is_passed_over(write, rows, form):
    lines = [line.replace(tag, form.format(tag)) for line in PLAIN for tag in ("TVA", "SPP") if tag in line]
    others = [f"A,{T[5]},{form.format(tag)},7,m3" for tag in ("Cement.TVA", "Alarm.TVA", "Reserve_Pit_Volume")]
    assert rows(write("a.csv", HEADER, *others, *lines)) == EXPECTED


def test_the_tags_of_two_rigs_are_two_wells(write, read):
    tags = {"Mud.TVA (m3)": 50, "Mud.MFOP (%)": 40, "Pumps.SPP (kPa)": 9}
    lines = [f"{T[0]},F.R{rig}.{tag},{value + rig}" for rig in (1, 12) for tag, value in tags.items()]
    wells = read(write("a.csv", "time,tag,value", *lines)).wells
    assert {well: (it["pit_volume"][0].as_py(), it["spp"][0].as_py()) for well, it in wells.items()} == {
        "R1": (51, 10),
        "R12": (62, 21),
    }


def test_each_well_has_its_own_tags_and_units(write, read):
    lines = [f"B,{T[0]},Active Pit Volume,1000,L", f"C,{T[0]},SPP,1,kPa", f"D,{T[0]},Wind,1,", f",{T[0]},TVA,1,m3"]
    found = read(path := write("a.csv", HEADER, *PLAIN, *lines, HEADER))
    assert {well: it["pit_volume"][0].as_py() for well, it in found.wells.items()} == {"A": 50, "B": 1}
    assert [note.split(": ")[1] for note in found.notes] == [
        "left out 'C'",
        "left out 'D'",
        "left out 1 row with no well name",
    ]
    with pytest.raises(InputError, match="would merge wells"):
        read(path, well="X")


def test_units_come_from_rows_or_options_and_are_never_guessed(write, rows):
    lines = [
        f"A,{T[0]},TVA,Bad,",
        f"A,{T[1]},TVA,50,m3",
        f"A,{T[2]},TVA,51000,L",
        f"A,{T[3]},TVA,52,",
        f"A,{T[4]},TVA,1,ft",
    ]
    assert rows(write("a.csv", HEADER, *lines))["pit_volume"] == [None, 50, 51, 52, None]
    path = write("b.csv", "time,tag,value", f"{T[0]},LT-101,7000", f"{T[0]},TVA,3")
    with pytest.raises(InputError, match="'TVA' gives no unit: add --unit pit_volume"):
        rows(path)
    assert rows(path, columns={"pit_volume": "lt-101"}, units={"pit_volume": "L"})["pit_volume"] == [7]


def test_a_description_names_a_tag_that_is_only_a_code(write, rows):
    path = write("a.csv", "Date,Time,Point,Descriptor,Value,EngUnits", "13/03/2024,10:00:05,LT-1,Pit Volume,5,m3")
    assert rows(path) == {"well": ["a"], "time": ["2024-03-13 10:00:05"], "pit_volume": [5]}


def test_pumps_that_report_in_turn_are_summed(write, rows):
    pumps = [f"A,{T[at]},SPM{pump},{rate}," for at, pump, rate in [(0, 1, 60), (0, 2, 50), (3, 1, 61), (5, 2, 0)]]
    assert rows(write("a.csv", HEADER, *PLAIN, *pumps))["pump_rate"] == [110, None, None, 111, 61]


def test_each_tag_tells_its_own_passes_of_a_repeated_hour(write, rows):
    pit = [f"A,2024-11-03 {at}:05,TVA,{n},m3" for n, at in enumerate(["00:50", "01:10", "01:50", "01:10", "02:10"])]
    spp = [f"A,2024-11-03 {at}:05,SPP,{n},kPa" for n, at in enumerate(["01:50", "01:20"])]
    read = rows(write("a.csv", HEADER, *pit, *spp), timezone="America/Chicago")
    assert [time[11:16] for time in read["time"]] == ["05:50", "06:10", "06:50", "07:10", "07:20", "08:10"]
    assert (read["pit_volume"], read["spp"]) == ([0, 1, 2, 3, None, 4], [None, None, 0, None, 1, None])


def test_stamps_of_whole_minutes_are_spread_only_where_a_tag_repeats_them(write, rows):
    lines = [
        f"A,2024-03-01 10:0{at},{tag},{at},{unit}" for at in (0, 1) for tag, unit in [("TVA", "m3"), ("SPP", "kPa")]
    ]
    assert [time[14:] for time in rows(write("a.csv", HEADER, *lines))["time"]] == ["00:00", "01:00"]
    twice = sorted(lines * 2)
    assert [time[14:] for time in rows(write("b.csv", HEADER, *twice))["time"]] == ["00:00", "00:30", "01:00", "01:30"]


def test_a_file_that_lacks_the_usual_pit_is_not_read_by_another(write, read):
    def night(name, at, *tags):
        return write(name, HEADER, *(f"A,{T[at + n]},{tag},{size + n},m3" for n in (0, 1) for tag, size in tags))

    spp = write("3.csv", HEADER, f"A,{T[5]},SPP,1,kPa")
    found = read(
        night("1.csv", 0, ("Total Pit Volume", 200)), night("2.csv", 2, ("TVA", 50), ("Total Pit Volume", 200)), spp
    )
    assert found.wells["A"]["pit_volume"].to_pylist() == [50, 51, None]


def test_a_wide_table_with_a_name_and_a_value_stays_wide(write, rows):
    assert rows(write("a.csv", "time,name,value,TVA (m3)", f"{T[0]},SPP (kPa),3,50"))["pit_volume"] == [50]


def test_what_does_not_fit_in_memory_reads_the_same(write, read, monkeypatch):
    stamps = pd.date_range("2024-03-01", periods=300, freq="3601s")
    lines = [
        f"{well},{at},{tag},{n},{unit}"
        for tag, unit in [("TVA", "m3"), ("SPP", "kPa")]
        for n, at in enumerate(stamps)
        for well in "AB"
    ]
    path = write("a.csv", HEADER, *np.random.default_rng(0).permutation(lines))
    monkeypatch.setattr(shelf, "MEMORY_BYTES", 500)
    wells = read(path).wells
    assert [it[name].to_pylist() for it in wells.values() for name in ("pit_volume", "spp")] == [list(range(300))] * 4


def test_inspect_lists_tags_as_columns(write, run_cli, tmp_path):
    path = write("a.csv", HEADER, *PLAIN, f"A,{T[0]},Wind,3,m/s")
    code, said, _ = run_cli("inspect", path, "--write-profile", tmp_path / "p.toml")
    lines = [line.split() for line in said.splitlines()]
    assert code == 0
    assert ["TVA", "pit_volume", "m3", "50", "to", "51"] in [line[:6] for line in lines]
    assert ["Wind", "-", "m/s", "3"] in [line[:4] for line in lines]
    assert "well A: 3 rows" in said


def test_its_own_columns_may_be_named_by_options(write, rows):
    path = write("a.csv", "Loc,When,What,How much,In,Status", *(f"{line},Bad" for line in PLAIN))
    columns = {"well": "Loc", "time": "When", "tag": "What", "value": "How much", "unit": "In", "quality": ""}
    assert rows(path, columns=columns) == EXPECTED


def test_a_tag_may_be_carried_as_it_is_written(write, rows):
    path = write("a.csv", HEADER, *PLAIN, f"A,{T[1]},Gas,3,ppm")
    extras = {"extra_gas": [None, 3, None], "extra_spp": [1, None, 2]}
    assert rows(path, columns={"extra_gas": "Gas", "extra_spp": "SPP"}) == EXPECTED | extras


def test_rigs_are_wells_where_some_file_holds_several(write, read):
    header = HEADER.replace("well", "Rig")
    alone, both = write("1.csv", header, *PLAIN), write("2.csv", header, f"A,{T[5]},TVA,1,m3", f"B,{T[5]},TVA,2,m3")
    assert list(read(alone).wells) == ["1"]
    assert {well: len(it) for well, it in read(alone, both).wells.items()} == {"A": 4, "B": 1}


def test_two_wells_under_an_unknown_header_are_not_merged(write, read):
    lines = [f"{well},{at},TVA,{pit},m3" for well, pit in [("A", 50), ("B", 90)] for at in T]
    with pytest.raises(InputError, match="two wells interleaved"):
        read(write("a.csv", HEADER.replace("well", "Thing"), *lines))
    (note,) = read(write("b.csv", HEADER, *lines[: len(T)], f"A,{T[0]},TVA,51,m3")).notes
    assert "the later won" in note


def test_tags_get_the_questions_and_notes_that_headers_do(write, read):
    def long(*tags):
        return write(
            "a.csv", HEADER, *(f"A,{at},{tag},{50 + n},{unit}" for n, at in enumerate(T) for tag, unit in tags)
        )

    with pytest.raises(InputError, match="Pit Volume 1"):
        read(long(("Pit Volume 1", "m3"), ("Pit Volume 2", "m3"), ("MFOP", "%")))
    assert any("'LT-7'" in note for note in read(long(("LT-7", "m3"), ("MFOP", "%"))).notes)


def test_a_parquet_folder_that_is_partitioned_by_well_and_tag(tmp_path, rows):
    as_frame([*PLAIN, f"A,{T[5]},Wind,3,m/s"]).to_parquet(tmp_path / "table", partition_cols=["well", "tag"])
    assert rows(tmp_path / "table") == EXPECTED


def test_a_sum_waits_for_all_its_pumps_at_the_start_of_an_export(write, rows):
    pumps = [f"A,{T[at]},SPM{pump},{rate}," for at, pump, rate in [(0, 2, 50), (1, 1, 60), (2, 2, 51)]]
    assert rows(write("a.csv", HEADER, *PLAIN, *pumps))["pump_rate"] == [None, 110, 111]


def test_odd_cells(write, read, rows):
    path = write("a.csv", HEADER.replace(",", ";"), f"A;{T[0]};TVA\0;1,234;m3", ";;;;", f"A;{T[1]};;5;m3")
    assert rows(path)["pit_volume"] == [1.234]
    assert read(path).notes == [f"{path}: left out 1 row with no tag"]
    with pytest.raises(InputError, match="add --column tag=HEADER --column value=HEADER"):
        read(write("b.csv", "well,time,what,how much,in", *PLAIN))


@pytest.mark.parametrize("last", ["7", " 7 ", "7,0"])
def test_numbers_among_states_in_any_slice(last):
    cells = pa.chunked_array(
        [pa.array(["x", "1", "Bad", "", None, "-2e1"])[1:], [""], ["NaN", "-999.25", "Сбой", last]]
    )
    numbers = values_of(cells, None, ())
    assert numbers.values.to_pylist() == [1, None, None, None, -20, None, None, None, None, 7]
    assert (numbers.unreadable, numbers.example) == (2, "Bad")


def test_a_sum_of_pits_needs_all_of_them(write, rows):
    pits = [f"A,2024-03-01 10:0{at}:05,Pit {pit},{size},m3" for at, pit, size in [(0, 1, 60), (2, 2, 50), (3, 1, 61)]]
    read = rows(write("a.csv", HEADER, *pits), columns={"pit_volume": "Pit 1+Pit 2"})
    assert [pit for pit in read["pit_volume"] if pit is not None] == [110, 111]


def test_an_export_of_ignition(write, rows):
    path = write(
        "a.csv",
        "tagpath,intvalue,floatvalue,dataintegrity,time",
        f"[default]Rig/Pit Volume (m3),NULL,50.5,192,{T[0]}",
        f"[default]Rig/SPP (kPa),9000,NULL,192,{T[0]}",
        f"[default]Rig/SPP (kPa),9001,,200,{T[1]}",
        f"[default]Rig/Pit Volume (m3),,50.5,500,{T[1]}",
    )
    expected = {"well": ["a"] * 2, "time": T[:2], "pit_volume": [50.5, None], "spp": [9000, 9001]}
    expected["extra_bad_pit_volume"] = [None, 1]
    assert rows(path) == expected
    pd.read_csv(path).to_parquet(path.with_suffix(".parquet"))
    assert rows(path.with_suffix(".parquet")) == expected


def test_an_export_of_aspen(write, rows):
    path = write(
        "a.csv", "NAME,TS,IP_TREND_VALUE,IP_TREND_QSTATUS,IP_ENG_UNITS", f"TVA,{T[0]},1,Bad,m3", f"TVA,{T[1]},2,Good,m3"
    )
    assert rows(path)["pit_volume"] == [None, 2]


@pytest.mark.parametrize(("header", "code"), [("quality", 24), ("dataintegrity", 0)])
def test_an_export_with_no_good_value(write, rows, header, code):
    night = [f"{HEADER},{header}", f"A,{T[0]},TVA,50,m3,192"], [f"{HEADER},{header}", f"A,{T[1]},TVA,0,m3,{code}"]
    assert rows(write("1.csv", *night[0]).parent, write("2.csv", *night[1]))["pit_volume"] == [50, None]


def test_a_quality_of_zero_and_one_is_asked_about(write, read, rows):
    path = write("a.csv", f"{HEADER},Quality", f"A,{T[0]},TVA,50,m3,0", f"A,{T[1]},TVA,60,m3,1")
    with pytest.raises(InputError, match="--column good='Quality' if 1 is good"):
        read(path)
    assert rows(path, columns={"good": "Quality"})["pit_volume"] == [None, 60]
    assert rows(path, columns={"questionable": "Quality"})["pit_volume"] == [50, None]
    assert rows(path, columns={"quality": ""})["pit_volume"] == [50, 60]


def test_a_quality_that_is_always_zero_is_told_of(write, read):
    (note,) = read(write("a.csv", f"{HEADER},Quality", f"A,{T[0]},TVA,50,m3,0")).notes
    assert "'Quality' is 0 throughout" in note


def test_a_rig_with_no_pit_or_with_other_names_is_not_mixed_with_another(write, read):
    tags = {"R1": ["SPP", "DBTM", "HKLA"], "R2": ["SPP", "DBTM", "HKLA", "TVA"]}
    tags["R3"] = ["Standpipe Pressure", "Bit Depth", "Hookload", "Pit Volume"]
    lines = [
        f"{T[0]},{rig}.{tag},{rig[1]},{unit}"
        for rig, own in tags.items()
        for tag, unit in zip(own, ["kPa", "m", "kN", "m3"], strict=False)
    ]
    found = read(write("a.csv", "time,tag,value,unit", *lines))
    assert {well: it["spp"].to_pylist() for well, it in found.wells.items()} == {"R2": [2], "R3": [3]}
    assert "left out 'R1'" in found.notes[0]
