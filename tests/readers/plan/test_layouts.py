"""What one run settles, a later one reuses."""

import pytest

from lcspark.domain.errors import InputError
from lcspark.readers import Layout, Tally, find_sources, make_profile, read_plan, settle, survey_source


def plan_for(path, earlier=None, **options):
    known = [Layout.model_validate_json(it.model_dump_json()) for it in earlier.layouts.values()] if earlier else []
    (plan,) = settle([survey_source(source, make_profile(**options)) for source in find_sources([path])], known)
    return plan


def values(plan):
    return [
        (str(row["time"]), *list(row.values())[2:]) for table in read_plan(plan, Tally()) for row in table.to_pylist()
    ]


def test_columns_units_order_and_zone_are_reused(write):
    first = write("1.csv", "n,when,level", "1,03/01/2019 10:00:01,1000")
    options = {"columns": {"time": "when", "pit_volume": "level"}, "units": {"pit_volume": "L"}}
    earlier = plan_for(first, well="A", date_order="dmy", timezone="Europe/Oslo", **options)
    later = write("2.csv", "n,when,level", "1,04/01/2019 10:00:01,2000")
    assert values(plan_for(later, earlier, well="A")) == [("2019-01-04 09:00:01+00:00", 2)]
    assert plan_for(later, earlier, well="B").problem.fate == "refused"


def test_the_fingerprint_changes_only_with_a_correction(write):
    path = write("1.csv", "time,TVA", "2019-01-04 10:00:01,1000")
    earlier = plan_for(path, units={"pit_volume": "L"})
    assert plan_for(path, earlier).fingerprint == earlier.fingerprint
    for correction in (
        {"units": {"pit_volume": "m3"}},
        {"timezone": "Asia/Tokyo"},
        {"well": "B", "units": {"pit_volume": "L"}},
    ):
        corrected = plan_for(path, earlier, **correction)
        assert corrected.fingerprint != earlier.fingerprint
    assert values(plan_for(path, earlier, units={"pit_volume": "m3"}))[0][1] == 1000


@pytest.mark.parametrize(("first", "chosen"), [(["30,0", "31,0"], 0), (["0,0", "0,0"], 41)])
def test_a_column_chosen_live_is_kept_and_one_chosen_dead_is_not(write, first, chosen):
    def day(name, cells):
        return write(
            name, "time,MFOP (%),Return Flow (%)", *(f"2019-01-04 10:00:0{n},{it}" for n, it in enumerate(cells))
        )

    later = plan_for(day("2.csv", ["0,40", "0,41"]), plan_for(day("1.csv", first), well="A"), well="A")
    assert values(later)[1][1] == chosen


def test_a_later_file_of_the_same_name_in_another_folder_is_another_well(write):
    first, second = (write(f"{folder}/log.csv", "time,TVA (m3)", "2019-01-04 10:00:01,1") for folder in "AB")
    assert [plan_for(path, plan_for(first)).layouts[0].well for path in (first, second)] == ["log", "B/log"]


def test_a_header_that_changed_since_the_plan_is_refused(write):
    plan = plan_for(write("1.csv", "time,TVA (m3)", "2019-01-04 10:00:01,1"))
    write("1.csv", "time,TVA (bbl)", "2019-01-04 10:00:01,1")
    with pytest.raises(InputError, match="changed"):
        values(plan)


def test_a_unit_given_for_earlier_files_does_not_override_a_later_files_own(write):
    bare = write("1.csv", "time,TVA", "2019-01-04 10:00:01,1000")
    stated = write("2.csv", "time,TVA (m3)", "2019-01-04 10:00:01,50")
    options = {"units": {"pit_volume": "L"}}
    assert values(plan_for(stated, plan_for(bare, **options), **options))[0][1] == 50
