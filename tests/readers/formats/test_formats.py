import zipfile
from datetime import date, datetime, time
from pathlib import Path

import deltalake
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest

from lcspark.domain.errors import InputError
from lcspark.readers import make_profile, read_columns, read_frame

TIMES = ["2024-03-14 10:00:00", "2024-03-14 10:00:05"]
TWO_ROWS = {"time": TIMES, "pit_volume": [50.5, 50.25]}


def witsml(curves, data, index="date time", prolog=""):
    return (
        f'{prolog}<logs xmlns="http://www.witsml.org/schemas/131"><log><nameWell>A-1</nameWell>'
        f"<indexType>{index}</indexType><nullValue>-1</nullValue>{curves}<logData>{data}</logData></log></logs>"
    )


CURVES = (
    "<logCurveInfo><mnemonic>X7</mnemonic><unit>m3</unit><columnIndex>2</columnIndex>"
    "<curveDescription>Tank Volume (active)</curveDescription></logCurveInfo>"
    "<logCurveInfo><mnemonic>Time</mnemonic><columnIndex>1</columnIndex></logCurveInfo>"
)
DATA = "<data>2024-03-14T11:00:05+01:00,50.25</data><data>2024-03-14T11:00:02+01:00,-1</data>"
DATA += "<data>2024-03-14T11:00:00+01:00,50.5</data>"
LAS = "~V\nVERS. 2.0 :\nWRAP. {wrap} :\n~W\n{start}\nNULL. -1 :\nWELL. A-1 : well\n"
LAS += "~C\n{index} :\nTVA.m3 :\nX.m :\n~A\n{data}"
FRAME = "&&\n0101A-1\n0105240314\n0106{}\n0126{}\n!!\n&&\n1111999\n!!"
FILES = {
    "1311.xml": witsml(CURVES, DATA),
    "1411.xml": witsml(CURVES, "<mnemonicList>Time,X7</mnemonicList><unitList>s,m3</unitList>" + DATA),
    "two blocks.xml": witsml(
        "<dataDelimiter>||</dataDelimiter>" + CURVES,
        "<mnemonicList>Time,Other,X7</mnemonicList><data>2024-03-14T10:00:00Z||1,2||50.5</data></logData>"
        "<logData><mnemonicList>Time,X7,Other</mnemonicList><data>2024-03-14T10:00:05Z||50.25||7</data></logData>"
        "<logData><mnemonicList>Time,Other</mnemonicList><data>2024-03-14T10:00:09Z||7</data>",
    ),
    "own null.xml": witsml(
        CURVES.replace("</unit>", "</unit><nullValue>7</nullValue>"), DATA.replace(",-1<", ",7<")
    ).replace("<nullValue>-1", "<nullValue>50.5"),
    "elapsed.xml": witsml(
        "<startDateTimeIndex>2024-03-14T11:00:00+01:00</startDateTimeIndex><indexCurve>E</indexCurve>" + CURVES,
        "<mnemonicList>E,X7</mnemonicList><unitList>ms,m3</unitList><data>0,50.5</data><data>5000,50.25</data>",
        index="elapsed time",
    ),
    "2.xml": '<Log xmlns="http://www.energistics.org/energyml/data/witsmlv2"><ChannelSet>'
    "<Index><IndexType>date time</IndexType><Mnemonic>Time</Mnemonic></Index>"
    "<Channel><Mnemonic>TVA</Mnemonic><Uom>m3</Uom></Channel><Channel><Mnemonic>X</Mnemonic></Channel>"
    '<Data><Data>[[["2024-03-14T10:00:00Z"], [50.5, "a"]], [["2024-03-14T10:00:02Z"], [null, 1]],'
    '[["2024-03-14T10:00:05Z"], [[50.25, true]]]]</Data></Data></ChannelSet>'
    "<Wellbore><Title>A-1</Title></Wellbore></Log>",
    "1.2.las": "~V\nVERS. 1.2:\n~W\nWELL. WELL: A-1\n~C\nTIME.:\nTVA.M3:\n~A\n  # a remark\n"
    f"{TIMES[0]} 50.5\n{TIMES[1]} 50.25",
    "3.las": "~Version\nVERS. 3.0 :\nDLM . COMMA :\n~Well\nWELL. A-1 : well {S}\n"
    "~Core_Definition\nCORT.M : top {F}\n~Core_Data[1] | Core_Definition\n1200\n"
    "~Drilling_Definition\nTIME. : {YY-MM-DD hh:mm:ss}\nNOTE. : {S}\nV7.m3 : Tank Volume (active) {F} | RUN[1]\n"
    '~Drilling_Data | Drilling_Definition\n24-03-14 10:00:00,"a, b",50.5\n24-03-14 10:00:05,,50.25\n'
    "~Tops_Definition\nTOPT.M :\nTOPB.M :\nX.:\n~Tops_Data | Tops_Definition\n1,2,3",
    "aligned.txt": "Well: A-1\n\nDate Time            Pit Volume (m3)  Rig state\n-------------------  ------  ---\n"
    f"{TIMES[0]}     50.5  in slips\n{TIMES[1]}    50.25  in slips",
    "spaced.txt": "well date time TVA (m3)\nA-1 3/14/2024 10:00:00 AM 50.5\nA-1 3/14/2024 10:00:05 AM 50.25",
    "elapsed.las": LAS.format(
        wrap="NO",
        start="STRT.s 0 : 03/14/24 05:00:00.00 (Central Daylight Time)",
        index="Time.s",
        data="0 50.5 1\n2 -1 1\n3 7\n5 50.25 1",
    ),
    "stamped.las": LAS.format(wrap="NO", start="", index="TIME.", data=f"{TIMES[0]} 50.5 1\n{TIMES[1]} 50.25 1"),
    "wrapped.las": LAS.format(wrap="YES", start="", index="TIME.s", data="1710410400\n50.5\n1\n1710410405\n50.25 1"),
    "capture.txt": "\n".join(["12651\n!!", FRAME.format("100000", 50.5), FRAME.format("100005", 50.25), "&&\n01265"]),
}


@pytest.mark.parametrize("name", FILES)
def test_formats_that_name_their_well(write, rows, name):
    units = {"pit_volume": "m3"} if name == "capture.txt" else None
    assert rows(write(name, FILES[name]), units=units) == TWO_ROWS | {"well": ["A-1"] * 2}


def test_xls(rows):
    assert rows(Path(__file__).with_name("two_rows.xls")) == TWO_ROWS | {"well": ["two_rows"] * 2}


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


def test_a_workbooks_typed_dates_and_clocks_beside_a_sheet_of_notes(tmp_path, rows):
    log = [
        ["Date", "Time", "TVA (m3)"],
        [date(2024, 3, 14), time(10), 50.5],
        [date(2024, 3, 14), time(10, 0, 5), "50,25"],
    ]
    assert rows(workbook(tmp_path / "w.xlsx", Notes=[["Read me"]], Log=log)) == TWO_ROWS | {"well": ["w"] * 2}


def test_sheets_alike_are_wells_and_sheets_unlike_are_one_wells_logs(tmp_path, read):
    pits, returns = ([["time", header], [datetime(2024, 3, 14, 1, 2, 3), 5]] for header in ("TVA (m3)", "MFOP (%)"))
    assert list(read(workbook(tmp_path / "w.xlsx", A=pits, B=pits)).wells) == ["w A", "w B"]
    (table,) = read(workbook(tmp_path / "w.xlsx", A=pits, B=returns)).wells.values()
    assert (len(table), table.column_names[2:]) == (1, ["pit_volume", "flow_out_pct"])


def test_each_member_of_a_zip_is_a_file(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "logs.zip", "w") as archive:
        archive.writestr("a.csv", f"time,TVA (m3)\n{TIMES[0]},1")
        archive.writestr("deep/b.xml", FILES["1311.xml"])
        archive.writestr("__MACOSX/._a.csv", "\0")
        archive.writestr("report.pdf", "%PDF")
    found = read(tmp_path / "logs.zip")
    assert (list(found.wells), len(found.skipped)) == (["A-1", "a"], 1)


@pytest.fixture
def frame():
    return pd.DataFrame(TWO_ROWS | {"well": "A-1", "flow_out": [7.0, 8.0]}).astype({"time": "datetime64[ns]"})


def test_in_a_typed_table_a_plain_channel_name_means_the_stored_unit(tmp_path, rows, frame):
    frame.to_parquet(tmp_path / "w.parquet")
    deltalake.write_deltalake(tmp_path / "readings", pa.Table.from_pandas(frame.astype({"time": "datetime64[us]"})))
    expected = TWO_ROWS | {"well": ["A-1"] * 2, "flow_out": [7, 8]}
    assert rows(tmp_path / "w.parquet") == rows(tmp_path / "readings") == expected


@pytest.mark.parametrize(
    "reshape",
    [
        lambda frame: frame.set_index("time").rename_axis(None),
        lambda frame: frame.set_index(["well", "time"]),
        lambda frame: frame.iloc[::-1].astype({"well": "category", "pit_volume": object, "time": str}),
        lambda frame: frame.assign(time=frame["time"].dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo")),
        lambda frame: frame.assign(**{"Flow Out (L/min)": frame.pop("flow_out")}, spp=float("nan"), notes=[{}, "x"]),
    ],
)
def test_a_frame_in_any_shape(frame, reshape):
    expected = frame.assign(time=frame["time"].dt.tz_localize("UTC"))[["well", "time", "pit_volume", "flow_out"]]
    (table,) = read_frame(reshape(frame.copy())).wells.values()
    pd.testing.assert_frame_equal(table.to_pandas(), expected, check_dtype=False)


def test_a_frame_takes_the_options(frame):
    found = read_frame(frame.drop(columns="well"), make_profile(well="B", units={"flow_out": "L/s"}))
    assert found.wells["B"]["flow_out"].to_pylist() == [420, 480]


def test_named_columns_of_any_table(write):
    path = write("labels.csv", "My labels", "Well;Start Time;note", "007;2024-03-14;x")
    assert read_columns(path, ["well", "start_time", "label"]).to_pydict() == {
        "well": ["007"],
        "start_time": ["2024-03-14"],
    }


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("w.xml", witsml(CURVES, DATA, index="measured depth"), "depth-indexed"),
        ("w.xml", witsml(CURVES, DATA, index="length"), "depth-indexed"),
        (
            "w.xml",
            witsml(CURVES, f"{DATA}</logData><logData><mnemonicList>Time,X7</mnemonicList><unitList>s,bbl</unitList>"),
            "changes its unit",
        ),
        ("w.las", LAS.format(wrap="NO", start="", index="DEPT.F", data="1 2 3"), "depth-indexed"),
        ("w.csv", "Depth (m),TVA (m3)\n1000,50\n1001,51", "depth-indexed"),
        ("w.csv", f"time,SPP (psi)\n{TIMES[0]},1", "no pit volume or return flow"),
        ("w.csv", f"time,TVA (m3)\n{TIMES[0]},-999.25", "holds no values"),
        ("w.txt", "&&\n012650\n!!", "no date and time"),
        ("w.xml", "<trajectorys/>", "no WITSML"),
        ("w.xml", witsml(CURVES, "<data>&a;</data>", prolog='<!DOCTYPE logs [<!ENTITY a "1">]>'), "never expanded"),
    ],
)
def test_what_cannot_show_a_loss_is_refused_with_the_reason(write, read, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(write(name, content))


def test_a_workbook_whose_days_and_months_were_half_swapped_is_refused(tmp_path, read):
    book = openpyxl.Workbook()
    for row in (["time", "TVA (m3)"], [datetime(2024, 12, 3, 23, 59, 55), 50], ["13/03/2024 00:00:00", 51]):
        book.active.append(row)
    book.save(tmp_path / "w.xlsx")
    with pytest.raises(InputError, match="swapped day and month"):
        read(tmp_path / "w.xlsx")
