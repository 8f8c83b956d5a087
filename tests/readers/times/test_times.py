import pandas as pd
import pyarrow as pa
import pytest

from lcspark.domain.errors import InputError
from lcspark.readers import FileRule, Profile, parse_times


def log(write, stamps, header="time", name="w.csv"):
    return write(name, f"{header};TVA (m3)", *(f"{stamp};{row}" for row, stamp in enumerate(stamps)))


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        *(
            ("time", stamp)
            for stamp in [
                "2024-03-14T15:04:05Z",
                "2024-03-14 17:04:05+02:00",
                "2024-03-14T10:04:05.0000000-0500",
                "2024-03-14 15:04:05 UTC",
                "2024/3/14 15:04:05",
                "3/14/2024 3:04:05 PM",
                "03/14/24, 03:04:05 p.m.",
                "14.03.2024 15:04:05,000",
                "14.03.2024 15.04.05",
                "14-Mar-24 15:04:05",
                "March 14, 2024 3:04:05 PM",
                "Thu Mar 14 15:04:05 2024",
                "15:04:05/14-Mar-2024",
                "15:04:05 14/03/2024",
                "2024年3月14日 15时04分05秒",
                "2024/3/14 下午3:04:05",
                "20240314T150405",
                "20240314150405",
                "45365.627835648",
                "45365,627835648",
                "1710428645",
                "1710428645000",
                "1710428645000000000",
            ]
        ),
        ("Time (UTC+8)", "2024-03-14 23:04:05"),
        ("date;time", "2024-03-14;15:04:05"),
        ("time;date", "3:04:05 PM;3/14/2024"),
        ("YYYY/MM/DD;HH:MM:SS", "2024/03/14;15:04:05"),
        ("DATE;TIME", "240314;150405"),
        ("DATE;TIME", "45365;0.627835648"),
        ("date;time", "2024-03-14 00:00:00;15:04:05"),
        ("date;time", "2024-03-14;2024-03-14 15:04:05"),
        ("Date (yy/mm/dd);Time", "24/03/14;15:04:05"),
        ("Time (s);Timestamp", "0;2024-03-14 15:04:05"),
        ("Date;Time;AM/PM", "3/14/2024;3:04:05;PM"),
        ("Time;Period", "3/14/2024 3:04:05;p.m."),
        ("AM PM;Time", "下午;2024-03-14 03:04:05"),
        ("index", "2024-03-14 15:04:05"),
    ],
)
def test_one_instant_in_every_form(write, rows, header, stamp):
    assert rows(log(write, [stamp], header))["time"] == ["2024-03-14 15:04:05"]


def test_twelve_oclock_and_a_midnight_written_as_a_date(write, rows):
    stamps = ["3/14/2024 12:00:05 PM", "3/15/2024", "3/15/2024 12:00:05 AM"]
    assert rows(log(write, stamps))["time"] == ["2024-03-14 12:00:05", "2024-03-15 00:00:00", "2024-03-15 00:00:05"]


def test_an_open_date_order_is_refused_until_given(write, rows):
    path = log(write, ["03/01/2019 10:00:00"])
    with pytest.raises(InputError, match="--date-order"):
        rows(path)
    assert [rows(path, date_order=order)["time"][0][:10] for order in ("mdy", "dmy")] == ["2019-03-01", "2019-01-03"]


@pytest.mark.parametrize("last", ["13/01/2019 10:00:01", "04/01/2019 00:00:01"])
def test_a_late_row_settles_the_order(write, rows, any_blocks, last):
    stamps = [f"03/01/2019 23:59:{second:02}" for second in range(30)]
    assert rows(log(write, [*stamps, last]))["time"][0] == "2019-01-03 23:59:00"


def test_a_date_that_reads_alike_both_ways_does_not_end_the_search(write, rows, any_blocks):
    stamps = [f"07/07/2019 10:59:{second:02}" for second in range(30)]
    assert rows(log(write, [*stamps, "14/07/2019 10:00:01"]))["time"][-1] == "2019-07-14 10:00:01"


def test_a_sibling_settles_the_order_but_another_folder_does_not(write, read):
    doubtful = log(write, ["03/01/2019 10:00:00"], name="one/a.csv")
    found = read(doubtful, log(write, ["20/01/2019 10:00:00"], name="one/b.csv"))
    assert str(found.wells["a"]["time"][0])[:10] == "2019-01-03"
    with pytest.raises(InputError, match="--date-order"):
        read(doubtful, log(write, ["20/01/2019 10:00:00"], name="two/b.csv"))


def test_one_wells_files_settle_the_order_by_following_on(write, rows):
    paths = log(write, ["03/01/2019 23:59:55"], name="a.csv"), log(write, ["03/02/2019 00:00:05"], name="b.csv")
    assert rows(*paths, well="w")["time"] == ["2019-03-01 23:59:55", "2019-03-02 00:00:05"]


@pytest.mark.parametrize(
    ("stamps", "order", "cause"),
    [
        (["20/01/2019 10:00:00"], "mdy", "cannot be mdy"),
        (["20/01/2019 10:00:00", "01/21/2019 10:00:00"], None, "both day-first"),
        (["10:00:00", "10:00:05"], None, "no date and time of day"),
        (["2024-03-14", "2024-03-14"], None, "no date and time of day"),
        ([40000, 40005, 40010], None, "elapsed time"),
    ],
)
def test_times_that_cannot_be_placed_are_refused(write, read, stamps, order, cause):
    with pytest.raises(InputError, match=cause):
        read(log(write, stamps), date_order=order)


def test_elapsed_time_runs_on_through_a_clock_change(write, rows):
    profile = Profile(files=(FileRule(start="2024-03-31 01:59:55", timezone="Europe/Oslo"),))
    assert rows(log(write, [0, 10]), profile=profile)["time"] == ["2024-03-31 00:59:55", "2024-03-31 01:00:05"]


@pytest.mark.parametrize("newest_first", [False, True])
def test_rows_that_share_a_minute_are_spread_through_it(write, rows, any_blocks, newest_first):
    stamps = [f"2024-03-14 10:{minute:02}" for minute in range(5) for _ in range(6)] + ["2024-03-14 10:05"] * 4
    lines = [f"{stamp},{row}" for row, stamp in enumerate(stamps)]
    read = rows(write("w.csv", "time,TVA (m3)", *lines[:: -1 if newest_first else 1]))
    seconds = (pd.to_datetime(read["time"]) - pd.Timestamp("2024-03-14 10:00")).total_seconds()
    assert list(seconds) == [*range(0, 300, 10), 300, 315, 330, 345]
    assert read["pit_volume"] == list(range(34))


@pytest.mark.parametrize("newest_first", [False, True])
@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%m/%d/%Y %I:%M %p"])
@pytest.mark.parametrize("start", ["2024-03-10 06:30", "2024-11-03 05:30", "2024-11-03 06:40"])
def test_both_clock_changes_for_interleaved_wells(write, read, any_blocks, start, form, newest_first):
    times = pd.date_range(start, periods=40, freq="5min", tz="UTC")
    local = times.tz_convert("America/Chicago").strftime(form)
    lines = [f"{stamp},{well},{row}" for row, stamp in enumerate(local) for well in "ab"]
    path = write("w.csv", "time,well,TVA (m3)", *lines[:: -1 if newest_first else 1])
    found = read(path, timezone="America/Chicago", date_order="mdy")
    for well in "ab":
        assert found.wells[well]["time"].to_pylist() == list(times)
        assert found.wells[well]["pit_volume"].to_pylist() == list(range(40))
    assert (found.notes, found.zones["a"]) == ([], "America/Chicago")


@pytest.mark.parametrize(
    ("stamp", "said"),
    [
        ("2024-03-31 02:30:01", "1 row stamped in the hour that the clocks skipped"),
        ("2024-10-27 02:30:01", "in an unclear order"),
    ],
)
def test_a_stamp_that_the_zone_cannot_place_is_reported(write, read, stamp, said):
    assert said in read(log(write, ["2024-01-01 00:00:01", stamp]), timezone="Europe/Oslo").notes[0]


def test_an_offset_in_the_stamp_overrides_the_zone(write, rows):
    read = rows(log(write, ["2024-01-01 10:00:01Z", "2024-01-01 12:00:01"]), timezone="Europe/Oslo")
    assert read["time"] == ["2024-01-01 10:00:01", "2024-01-01 11:00:01"]


@pytest.mark.parametrize(
    "stray", ["1970-01-01 00:00:00", "2099-01-01 00:00:00", "2000-01-01 00:00:00", "9999-12-31 0:00", "soon"]
)
def test_a_stray_stamp_is_left_out_and_counted(write, read, stray):
    found = read(
        log(write, [stray, "2024-03-14 10:00:01", "2024-03-14 10:00:06", "2024-03-14 10:00:11"]), timezone="UTC"
    )
    assert found.wells["w"]["pit_volume"].to_pylist() == [1, 2, 3]
    assert "left out 1 row" in found.notes[0]


def test_parse_times_reads_any_column():
    times = parse_times(pa.array(["14/03/2024 10:00", "", "2024-03-01"]), "Europe/Oslo")
    assert times.to_pylist() == [pd.Timestamp("2024-03-14 09:00Z"), None, pd.Timestamp("2024-02-29 23:00Z")]


def test_a_clock_as_large_as_a_serial_is_still_a_clock(write, rows):
    assert rows(log(write, ["240314;043000"], "DATE;TIME"))["time"] == ["2024-03-14 04:30:00"]


@pytest.mark.parametrize("stray", ["12/31/1969 18:00:00", "12/31/69 18:00:00", "31/12/2099 00:00:00"])
def test_a_stray_stamp_settles_no_date_order(write, rows, stray):
    path = log(write, ["03/04/2024 10:00:01", "03/04/2024 10:00:06", stray])
    with pytest.raises(InputError, match="could be month first or day first"):
        rows(path)
    assert [rows(path, date_order=order)["time"][0][:10] for order in ("mdy", "dmy")] == ["2024-03-04", "2024-04-03"]


@pytest.mark.parametrize("days", [("24-03-14", "24-03-15"), ("14-03-24", "15-03-24")])
def test_a_midnight_shows_where_a_two_digit_year_stands(write, rows, any_blocks, days):
    evening, morning = [f"{days[0]} 23:59:{second}" for second in range(30, 60)], [f"{days[1]} 00:00:01"]
    apart = log(write, evening, name="1.csv"), log(write, morning, name="2.csv")
    for paths in ([log(write, evening + morning)], apart):
        assert rows(*paths, well="A")["time"][-2:] == ["2024-03-14 23:59:59", "2024-03-15 00:00:01"]


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("Time UTC+8", "2024-03-14 23:04:05"),
        ("Date (UTC);Time", "2024-03-14;15:04:05"),
        ("Date (DDMMYY);Time", "140324;160405"),
        ("Date (MMDDYY);Time", "31424;160405"),
        ("Date;Time", "14032024;160405"),
    ],
)
def test_zones_in_headers_and_dates_of_digits(write, rows, header, stamp):
    assert rows(log(write, [stamp], header), timezone="Europe/Oslo")["time"] == ["2024-03-14 15:04:05"]


@pytest.mark.parametrize(
    ("header", "clocks", "setting", "last"),
    [
        ("Time (HHMM)", ["0905", "1504"], None, "15:04:00"),
        ("Time", ["5", "1504"], "hhmm", "15:04:00"),
        ("Time", ["5", "1504"], "hhmmss", "00:15:04"),
        ("0106", ["5", "1504"], None, "00:15:04"),
        ("Time", ["000005", "001504"], None, "00:15:04"),
        ("Time", [*range(2300, 2360), 2405], None, "00:24:05"),
    ],
)
def test_a_clock_of_few_digits(write, rows, any_blocks, header, clocks, setting, last):
    path = log(write, [f"2024-03-14;{clock}" for clock in clocks], f"Date;{header}")
    assert rows(path, profile=Profile(files=(FileRule(clock=setting),)))["time"][-1] == f"2024-03-14 {last}"


def test_a_clock_that_could_be_hhmm_is_refused(write, rows):
    with pytest.raises(InputError, match='clock = "hhmm"'):
        rows(log(write, ["2024-03-14;1504", "2024-03-14;1505"], "Date;Time"))


@pytest.mark.parametrize(("date", "order"), [("24-03-14", "ymd"), ("14-03-24", "dmy"), ("24/03/14", "ymd")])
def test_one_date_with_a_two_digit_year_at_either_end_is_refused_until_given(write, rows, date, order):
    path = log(write, [f"{date} 10:00:01"])
    with pytest.raises(InputError, match="day first or year first"):
        rows(path)
    assert rows(path, date_order=order)["time"] == ["2024-03-14 10:00:01"]


def test_the_usual_forms_of_a_two_digit_year_need_no_option(write, read):
    found = [read(log(write, [f"{date} 10:00:01"])) for date in ("14/03/24", "14.03.24", "03/14/24")]
    assert {str(it.wells["w"]["time"][0])[:10] for it in found} == {"2024-03-14"}
    assert ["--date-order ymd" in "".join(it.notes) for it in found] == [True, False, False]


@pytest.mark.parametrize("well", ["A", None])
@pytest.mark.parametrize("days", [("24-03-14", "24-03-16"), ("14-03-24", "16-03-24")])
def test_another_day_shows_where_a_two_digit_year_stands(write, read, days, well):
    found = read(*(log(write, [f"{day} 10:00:01"], name=f"{day}.csv") for day in days), well=well)
    dates = [str(time)[:10] for table in found.wells.values() for time in table["time"]]
    assert dates == ["2024-03-14", "2024-03-16"]


@pytest.mark.parametrize(
    ("header", "stamp"),
    [
        ("time", "2024-01-14 09:04:05 CST"),
        ("time", "Sun Jan 14 09:04:05 CST 2024"),
        ("time", "1/14/2024 9:04:05 AM (Central America Standard Time)"),
        ("Time (CST)", "2024-01-14 09:04:05"),
    ],
)
def test_a_zone_of_uncertain_offset_is_refused_until_given(write, rows, header, stamp):
    with pytest.raises(InputError, match=r"name the zone .* add --timezone"):
        rows(log(write, [stamp], header))
    assert rows(log(write, [stamp], header), timezone="America/Chicago")["time"] == ["2024-01-14 15:04:05"]


def test_a_stray_zone_costs_only_its_row(write, read):
    stamps = [f"{time} CDT" for time in pd.date_range("2024-10-14", periods=150, freq="5s")]
    found = read(log(write, [*stamps, "2024-11-14 00:00:00 CST"]))
    assert (len(found.wells["w"]), "left out 1 row whose zone's name" in found.notes[0]) == (150, True)


def test_a_twelve_hour_clock_without_its_half_of_the_day_is_refused(write, rows):
    with pytest.raises(InputError, match="no AM or PM"):
        rows(log(write, ["3/14/2024 12:59:56", "3/14/2024 1:00:01"]))


def clock_going_back(day, step):
    utc = pd.date_range("2023-11-05 05:30", "2023-11-05 08:30", freq=step, tz="UTC")
    return [f"{day} {time:%T},{50 + row}" for row, time in enumerate(utc.tz_convert("America/Chicago"))]


@pytest.mark.parametrize("step", ["50s", "5min"])
@pytest.mark.parametrize("direction", [1, -1])
def test_a_repeated_hour_is_refused_until_the_zone_is_given(write, rows, any_blocks, step, direction):
    lines = clock_going_back("2023-11-05", step)
    path = write("w.csv", "time,TVA (m3)", *lines[::direction])
    with pytest.raises(InputError, match=r"goes back from 2023-11-05 01:5.*--timezone"):
        rows(path)
    assert rows(path, timezone="America/Chicago")["pit_volume"] == list(range(50, 50 + len(lines)))


def test_an_overlap_or_a_stray_row_is_no_clock_change(write, rows):
    assert len(rows(write("w.csv", "time,TVA (m3)", *clock_going_back("2023-06-14", "50s")))["time"]) == 145
    lines = clock_going_back("2023-11-05", "5min")[:18]
    lines.insert(15, lines.pop(7))
    assert rows(write("w.csv", "time,TVA (m3)", *lines))["pit_volume"] == list(range(50, 68))


@pytest.mark.parametrize(
    ("stamp", "month"),
    [
        *[("17 мая 2023 08:00:01", 5), ("17/out/2023 08:00:01", 10), ("08:00:01 set 17 2023", 9)],
        *[("17-févr-2023 08:00:01", 2), ("17 juin 2023 08:00:01", 6), ("17 juil. 2023 08:00:01", 7)],
    ],
)
def test_month_names_in_russian_portuguese_and_french(write, rows, stamp, month):
    assert rows(write("w.csv", "time,TVA (m3)", f"{stamp},50"))["time"] == [f"2023-{month:02}-17 08:00:01"]
