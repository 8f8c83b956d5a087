from pathlib import Path

import pytest

from lcspark.domain.errors import InputError
from lcspark.readers import FileRule, make_profile

EXAMPLE = Path(__file__).parents[2] / "conf/profile-example.toml"


def test_the_example_loads_and_shows_every_setting():
    shown = {name for rule in make_profile(EXAMPLE).files for name in rule.model_fields_set}
    assert shown == set(FileRule.model_fields)


def test_options_override_the_profile_setting_by_setting(write):
    path = write("p.toml", '\ufeff[[files]]\nwell = "A"\nunits = {spp = "psi", wob = "t"}\ncolumns = {flow_out = "Q"}')
    rule = make_profile(path, units={"SPP": "bar"}, columns={"flow_out_pct": "q"}).for_file("/x/w.csv")
    assert (rule.well, rule.units, rule.columns) == ("A", {"spp": "bar", "wob": "t"}, {"flow_out_pct": "q"})


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"timezone": "Mars"}, "--timezone: unknown time zone"),
        ({"date_order": "day"}, "--date-order"),
        ({"units": {"pit_volume": "psi"}}, "--unit: 'psi' is not a known unit of pit_volume"),
        ({"columns": {"pits": "A"}}, "--column: unknown channel 'pits'"),
        ({"well": " "}, "--well"),
        ({"profile": "absent.toml"}, "cannot read the profile"),
    ],
)
def test_a_bad_option_is_named(options, cause):
    with pytest.raises(InputError, match=cause):
        make_profile(**options)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[[files]", "not valid TOML"),
        ('[[files]]\nzone = "UTC"', "files #1 zone: there is no such setting"),
        ("[[files]]\n[[files]]\npattern = 3", "at files #2 pattern: Input should be"),
        ('[[files]]\nwell_pattern = "A-1"', "one pair of brackets"),
    ],
)
def test_a_bad_profile_says_where(write, text, cause):
    with pytest.raises(InputError, match=cause):
        make_profile(write("p.toml", text))
