import pytest

from lcspark.domain.errors import InputError
from lcspark.readers import Feed, make_profile

HEADER = "well,time,tag,value,unit"


def stamp(second, *tags, well="A", day=1):
    units = {"TVA": "m3", "Total Pit Volume": "m3", "SPP": "kPa", "HKLA": "kN"}
    return [f"{well},2024-03-{day:02} 10:00:{second:02},{tag},{len(tag) + second},{units[tag]}" for tag in tags]


def given(tables):
    return [
        (row["well"], row["time"].second, row["pit_volume"], row.get("spp")) for it in tables for row in it.to_pylist()
    ]


@pytest.fixture
def feed():
    feed = Feed(make_profile())
    assert len(given(feed.push([HEADER, *stamp(5, "TVA", "SPP"), *stamp(10, "TVA", "SPP")]))) == 2
    return feed


def test_a_stamp_is_given_as_soon_as_its_usual_tags_have_come(feed):
    assert feed.push(stamp(15, "TVA")) == []
    assert given(feed.push(stamp(15, "SPP"))) == [("A", 15, 18, 18)]
    assert given(feed.push(stamp(20, "TVA") + stamp(25, "SPP"))) == [("A", 20, 23, None)]
    assert given(feed.finish()) == [("A", 25, None, 28)]


def test_a_quality_that_changes_between_zero_and_one_is_taken_as_turning_bad():
    feed = Feed(make_profile())
    lines = [f"{stamp(second, 'TVA')[0]},{int(second == 20)}" for second in range(5, 35, 5)]
    found = [row for line in [f"{HEADER},Quality", *lines] for it in feed.push([line]) for row in it.to_pylist()]
    assert [row["time"].second for row in found if row.get("pit_volume")] == [5, 10, 15, 25, 30]
    assert "holds both 0 and 1" in "".join(feed.notes)


def test_the_choice_waits_for_a_whole_round_of_tags():
    feed = Feed(make_profile())
    lines = [HEADER, *(line for second in (5, 10, 15) for line in stamp(second, "Total Pit Volume", "SPP", "TVA"))]
    assert [row[2] for line in lines for row in given(feed.push([line]))] == [8, 13, 18]


def test_a_tag_or_a_well_may_come_late(feed):
    (table,) = feed.push(stamp(15, "TVA", "SPP", "HKLA", "Total Pit Volume"))
    assert (table["hook_load"].to_pylist(), table["pit_volume"].to_pylist()) == ([19], [18])
    assert feed.push(stamp(15, "SPP", well="B") + stamp(20, "SPP", well="B")) == []
    later = stamp(25, "TVA", "SPP", well="B") + stamp(30, "TVA", "SPP", well="B")
    assert [row[:2] for row in given(feed.push(later))] == [("B", second) for second in (15, 20, 25, 30)]


def test_a_clock_that_goes_back_is_passed_on_as_it_came(feed):
    lines = stamp(15, "TVA", "SPP", day=9) + stamp(20, "TVA", "SPP")
    assert [time.day for it in feed.push(lines) for time in it["time"].to_pylist()] == [9, 1]


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        ([line.removesuffix("m3") for line in stamp(5, "TVA") + stamp(10, "TVA")], {}, "gives no unit"),
        (stamp(5, "SPP") + stamp(10, "SPP"), {}, "no pit volume or return flow"),
        (stamp(5, "TVA") + stamp(5, "TVA", well="B"), {"well": "X"}, "would merge the wells"),
    ],
)
def test_a_feed_that_cannot_be_read_says_why(lines, options, cause):
    feed = Feed(make_profile(**options))
    with pytest.raises(InputError, match=cause):
        feed.push([HEADER, *lines]), feed.finish()


def test_a_feed_that_is_sorted_by_tag_is_told_of(feed):
    feed.push(stamp(15, "HKLA") * 1000)
    assert any("sorted by tag" in note for note in feed.notes)


def test_a_silent_pump_keeps_its_rate_when_a_new_tag_comes(feed):
    def pumps(second, **rates):
        lines = [f"A,2024-03-01 10:00:{second},{tag},{rate},spm" for tag, rate in rates.items()]
        return [*lines, *stamp(second, "TVA", "SPP")]

    lines = [*pumps(15, SPM1=60), *pumps(20, SPM2=50), *pumps(25), *stamp(30, "HKLA"), *pumps(30, SPM1=61)]
    rows = [row for line in lines for it in feed.push([line]) for row in it.to_pylist()]
    assert [row["pump_rate"] for row in rows if row["pump_rate"]] == [60, 110, 111]
