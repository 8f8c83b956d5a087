"""`lcspark context`: files as people save them, and what loading them does to a lake."""

import re
from datetime import date

import openpyxl
import pytest
from lxml import etree

from lcspark.domain.context import CONTEXT
from lcspark.domain.errors import InputError
from lcspark.lake import Lake
from lcspark.readers.context.sheet import Options
from lcspark.workflows.context.following import follow_renames
from tests.workflows.context.support import read_context
from tests.workflows.ingest.field import Field, pits

BBL = 0.158987294928
TOPS = "well,formation,top (m)\nA-1,Alder,1524\nA-1,Birch,1905\n"
SHOWN = {
    "tops": ("formation", "top_m"),
    "sections": ("section", "top_m", "bottom_m"),
    "surveys": ("md_m", "tvd_m"),
    "well_headers": ("latitude", "longitude", "datum_m", "mud_cost_per_m3", "currency"),
    "reported_losses": ("day", "reported_m3"),
}


def shown(table, *columns):
    rows = table.select(columns).to_pylist()
    return [tuple(round(it, 2) if isinstance(it, float) else it for it in row.values()) for row in rows]


@pytest.fixture
def save(tmp_path):
    def save(*texts):
        paths = [tmp_path / f"given{number}.csv" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_text(text, encoding="utf-8")
        return paths

    return save


@pytest.fixture
def read(save):
    def read(table, *texts, **options):
        return shown(read_context(save(*texts), Options(**options))[table], *SHOWN[table])

    return read


@pytest.mark.parametrize(
    "text",
    [
        TOPS,
        "Formation tops\n\nWELL;FORMATION;TOP [M]\nA-1;Alder;1524,0\n;;\n;Birch;1905,0\n",
        "Well: A-1\nFm\tTop MD\tTVD\n\tft\tft\nAlder\t5,000\t4,900\nBirch\t6,250\t6,000\n",
        "formation;top_m\nAlder;1.524\nCedar;NP\nBirch;1.905\nTD;2.500\n",
        "Marker,Depth (mMD RKB),Depth (mTVDSS)\nAlder,1524,1400\nBirch,1905,1700\n",
        "formation,top\nAlder,5000'\nBirch,1905 m\n",
        "formation,top (m)\nAlder,1524 m MD\nBirch,6250 ft\n",
        "well,formation,top (m)\nTotal E-1,Alder,1524\nTotal E-1,Birch,1905\n",
        "formation,top,unit\nAlder,5000,ft\nBirch,1905,m\n",
        "Скважина;Пласт;Кровля, м\nA-1;Alder;1524\nA-1;Birch;1905\n",
        "formation,top (m)\nOak Group,1524\nAlder,1524\nformation,top (m)\nBirch,1905\n",
    ],
)
def test_tops_as_people_save_them(read, text):
    assert read("tops", text) == [("Alder", 1524), ("Birch", 1905)]


def test_a_first_top_of_1000_ft_is_not_a_row_of_units(read):
    assert read("tops", "formation,top\nAlder,1000 ft\nBirch,2000 ft\n") == [("Alder", 304.8), ("Birch", 609.6)]


def test_columns_and_units_can_be_named(read):
    options = {"columns": {"formation": "Rock", "top": "Seen"}, "units": {"depth": "ft"}}
    assert read("tops", "Rock,Seen,Top\nAlder,5000,1\n", **options) == [("Alder", 1524)]


SLANT = "md (m),inc,azi\n0,60,10\n3000,60,10\n"


def test_vertical_and_subsea_tops_are_placed_through_the_survey(read):
    assert read("tops", "formation,top (m TVD)\nAlder,500\n", SLANT) == [("Alder", 1000)]
    for depth in (470, -470):
        assert read("tops", f"formation,TVDSS (m)\nAlder,{depth}\n", SLANT, "KB (m)\n30\n") == [("Alder", 1000)]


BY_CASING = [("13 3/8 in casing", 0, 900), ("9 5/8 in casing", 900, 2000), ("below 9 5/8 in casing", 2000, None)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('casing size,shoe (m)\n13 3/8",900\n9 5/8",2000\n', BY_CASING),
        ("Casing OD (mm);Setting depth (m)\n244,5;2000\n339,7;900\n", BY_CASING),
        ('casing,top (m),bottom (m)\n13-3/8 in,0,900\n9⅝" liner,800,2000\n9 5/8" tie-back,0,800\n', BY_CASING),
        ("size (in),shoe (m)\n13.375,900\n9.625,2000\n4.5,1900\n", BY_CASING),
        (
            "hole size (in),casing size (in),hole TD (m),shoe (m)\n17.5,13.375,905,900\n12.25,,2000,\n",
            [("17 1/2 in", 0, 905), ("12 1/4 in", 905, 2000)],
        ),
        ("section,top (m)\nSurface,30\nProduction,900\n", [("Surface", 30, 900), ("Production", 900, None)]),
        ("casing,shoe (m)\nSurface,900\n", [("Surface", 0, 900), ("open hole", 900, None)]),
    ],
)
def test_sections(read, text, expected):
    assert read("sections", text) == expected


def test_one_formation_or_section_has_one_spelling(read):
    assert read("tops", TOPS + "B-2,ALDER Fm.,1500\n")[-1] == ("Alder", 1500)
    sections = read("sections", 'well,section,from (m),to (m)\nA,12 1/4",0,900\nB,12.25 in,0,800\n')
    assert [name for name, _, _ in sections] == ['12 1/4"'] * 2


@pytest.mark.parametrize(
    "text",
    [
        "latitude,longitude,datum (m),mud cost (USD/bbl)\n58.5,-1.25,30.48,100\n",
        "Lat;Long;KB elevation (ft);Mud cost per bbl;Currency\n58,500;-1,250;100;100;usd\n",
        "lat;lon;RKB (m);datum;mud cost\n58° 30' 00\" N;1°15'W;30.48;WGS84;100 USD/bbl\n",
        "latitude,longitude,datum_m,mud_cost_per_m3,currency\n58.5,-1.25,30.48,628.98,USD\n",
    ],
)
def test_well_headers(read, text):
    assert read("well_headers", text) == [(58.5, -1.25, 30.48, 628.98, "USD")]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("well,date,mud_lost (bbl)\nA,2025-03-12,100\nA,2025-03-13,0\nA,2025-03-14,\n", {}),
        ("Date;Losses in bbl\n12.03.2025;60,5\n;39,5\n13.03.2025;nil\nTotal;100\n", {}),
        ("date,surface losses (bbl),downhole losses (bbl),total losses (bbl)\n3/12/25,5,100,105\n3/13/25,5,0,5\n", {}),
        ("date,losses\n12 Mar 2025,100 bbl\n13 Mar 2025,0 bbl\n", {}),
        ("well,date,losses (bbl)\nTotal 1,2025-03-12,100\nTotal 1,2025-03-13,0\nTotal 1 Total,,100\n", {}),
        ("date,surface losses (bbl),total losses (bbl)\n12 Mar 2025,5,105\n13 Mar 2025,5,5\n", {}),
        ("date,type,volume (bbl)\n2025-03-12,Sub-surface,100\n2025-03-12,Shakers,7\n2025-03-13,surface,7\n", {}),
        ("report date,losses (bbl)\n2025-03-13 06:00,-100\n2025-03-14 06:00,0\n", {"dated_by": "end"}),
        ("day ending,losses (bbl),cumulative losses (bbl)\n2025-03-13,100,100\n2025-03-14,0,100\n", {}),
    ],
)
def test_reported_losses(read, text, options):
    expected = [(date(2025, 3, 12), round(100 * BBL, 2)), (date(2025, 3, 13), 0)]
    assert read("reported_losses", text, **options) == expected


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        (["formation,top\nAlder,1500\n"], "'top' has no unit"),
        (["formation,top (m)\nAlder,1500\nBirch,1400\n"], "out of order: row 2"),
        (["formation,top (m)\nAlder,deep\n"], "row 1 has 'deep'"),
        (["formation,top (m)\nAlder,150000\n"], "between 0 and 16,000 m"),
        (["formation,top (m)\nAlder,1500 mTVDSS\n"], "one kind of depth"),
        (["formation,depth (m),depth type\nAlder,1500,TVD\n"], "one kind of depth"),
        (["formation,tvd (m)\nAlder,1500\n"], "no survey"),
        (["formation,tvdss (m)\nAlder,1500\n", SLANT], "no datum"),
        ([TOPS, TOPS.replace("1905", "1950")], "differs from"),
        ([SLANT, "md (m),inc,azi\n1500,10,10\n"], "differs from"),
        (["md (m),inc,azi\n0,0,0\n900,1,0\n200,2,0\n"], "above the station before"),
        (["section,top (m),bottom (m)\na,0,900\nb,500,2000\n"], "above the bottom of 'a'"),
        (["casing size,shoe (m)\n95/8,900\n"], "give a size"),
        (["date,losses (bbl/h)\n2025-03-12,10\n"], "no unit of volume"),
        (["date,losses (bbl)\n03/04/2025,10\n"], "--date-order"),
        (["date,losses (bbl)\nMonday,10\n"], "give a date"),
        (['date,losses (bbl)\n2025-03-12,"1,250"\n'], "--decimal"),
        (["latitude,longitude\n58.5,\n"], "only one of"),
        (["mud cost (USD)\n100\n"], "unit"),
        (["time,pit volume (m3)\n2025-03-12 00:00,50\n"], "are not those of tops"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_cause(save, texts, cause):
    with pytest.raises(InputError, match=re.escape(cause)):
        read_context(save(*texts))


def test_witsml_markers(read):
    marker = (
        "<formationMarker><nameWell>A</nameWell><name>{}</name><mdTopSample uom='ft'>{}</mdTopSample></formationMarker>"
    )
    text = f"<?xml version='1.0'?><formationMarkers>{marker.format('Birch', 6250)}{marker.format('Alder', 5000)}"
    assert read("tops", text + "</formationMarkers>") == [("Alder", 1524), ("Birch", 1905)]


def test_volve(rigdata):
    folder = rigdata / "context"
    tables = read_context([folder])
    stations = etree.parse(folder / "F-4_trajectory.xml").findall(".//{*}trajectoryStation")
    own = sorted((float(it.findtext("{*}md")), float(it.findtext("{*}tvd"))) for it in stations)
    assert tables["surveys"]["tvd_m"].to_pylist() == pytest.approx([tvd for _, tvd in own], abs=0.01)
    assert shown(tables["well_headers"], "well", "latitude", "datum_m") == [("NO 15/9-F-4", None, 54.9)]
    expected = [("10 3/4 in casing", 20, 593), ("9 5/8 in casing", 593, 2630), ("7 in", 2630, 3510)]
    assert shown(tables["sections"], *SHOWN["sections"]) == expected


@pytest.fixture
def field(tmp_path, run_cli):
    field = Field(tmp_path, run_cli)
    field.save("A-1.csv", pits(range(20)))
    field.save("other.csv", pits(range(20), 1), well="15/9-F-4")
    field.ingest()
    return field


def stored(field, table, *columns):
    return sorted(shown(Lake(field.lake).read(table, CONTEXT[table]), *(columns or SHOWN[table])))


@pytest.mark.slow
def test_loading_again_corrects_and_a_well_can_be_removed(field, save):
    def load(*texts):
        return field.run("context", *save(*texts), "--well", "a-1")

    reports = "date,mud_lost (m3)\n2025-03-12,5\n2025-03-13,6\n"
    said = load("formation,tvd (m)\nAlder,500\nBirch,600\n", SLANT, reports, "lat,lon,kb (m)\n58,2,30\n")
    assert "Kept 2 tops, 2 survey stations, 1 well header, 2 reported days for 1 well" in said
    load("md (m),inc\n0,0\n", "date,mud_lost (m3)\n2025-03-13,7\n", "lat,lon,kb (m)\n,,35\n")
    assert stored(field, "tops") == [("Alder", 500), ("Birch", 600)]
    assert stored(field, "reported_losses", "reported_m3") == [(5,), (7,)]
    assert stored(field, "well_headers") == [(58, 2, 35, None, None)]
    field.run("context", *save("well,formation,top (m)\nNO 15/9-F-4,ALDER,700\n"))
    load("formation,top (m)\nCedar,800\n")
    assert stored(field, "tops", "well", "formation") == [("15/9-F-4", "Alder"), ("A-1", "Cedar")]
    field.run("context", "--well", "A-1", "--remove", "all")
    assert [len(stored(field, table)) for table in CONTEXT] == [1, 0, 0, 0, 0]


@pytest.mark.slow
def test_one_unknown_well_stops_every_file_unless_it_is_skipped(field, save, run_cli):
    paths = save(TOPS, "well,date,mud_lost (bbl)\nA-11,2025-03-12,5\n")
    code, _, warned = run_cli("context", *paths, "--lake", field.lake)
    assert (code, stored(field, "tops")) == (2, []) and "no well 'A-11'; the nearest are 'A-1'" in warned
    assert "'A-11'" in field.run("context", *paths, "--skip-unknown")
    assert (len(stored(field, "tops")), stored(field, "reported_losses")) == (2, [])


@pytest.mark.slow
def test_a_workbook_may_have_sheets_of_several_kinds(field, tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Prepared by the geologist"])
    for name, rows in {
        "A-1": [["Formation", "Top (ft)"], ["Alder", 5000], [], ["Birch", "6250"]],
        "Mud": [["Daily losses"], ["Well", "Date", "Losses"], [None, None, "m3"], ["A-1", date(2025, 3, 4), 1.125]],
    }.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(tmp_path / "book.xlsx")
    assert "'Sheet' was left out" in field.run("context", tmp_path / "book.xlsx")
    assert stored(field, "tops") == [("Alder", 1524), ("Birch", 1905)]
    assert stored(field, "reported_losses") == [(date(2025, 3, 4), 1.12)]


@pytest.mark.slow
def test_context_follows_a_renamed_well_once(field, save):
    field.run("context", *save(TOPS))
    field.run("ingest", field.exports / "A-1.csv", "--well", "B-2")
    follow_renames(Lake(field.lake))
    assert stored(field, "tops", "well") == [("B-2",)] * 2
    field.run("ingest", field.save("new.csv", pits(range(20), 2), well="A-1"))
    field.run("context", *save("well,formation,top (m)\nA-1,Cedar,800\n"))
    follow_renames(Lake(field.lake))
    assert stored(field, "tops", "well") == [("A-1",), ("B-2",), ("B-2",)]
