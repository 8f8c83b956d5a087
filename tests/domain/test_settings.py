import pytest
from pydantic import ValidationError

from lcspark.domain.settings import FieldSettings, WellSettings


def test_a_later_rule_overrides_only_what_it_names():
    field = FieldSettings(
        wells=[{"sensitivity": "low", "day_starts": "06:00"}, {"pattern": "A[1]", "sensitivity": "high"}]
    )
    own, other = field.for_well("A[1]", "Asia/Baku"), field.for_well("B")
    assert (own.sensitivity, own.day_starts.hour, own.timezone) == ("high", 6, "Asia/Baku")
    assert (other.sensitivity, other.timezone) == ("low", "UTC")


@pytest.mark.parametrize(("typed", "zone"), [("utc", "UTC"), ("europe/oslo ", "Europe/Oslo")])
def test_a_zone_is_found_in_any_letter_case(typed, zone):
    assert WellSettings(timezone=typed).timezone == zone


@pytest.mark.parametrize(
    "settings",
    [
        {"timezone": "Mars/Olympus"},
        {"severity_bbl_h": (50, 10)},
        {"no_returns_depths_m": [(300, 0)]},
        {"no_returns_times": [("2026-01-01T00:00Z", "2026-01-02T00:00")]},
    ],
)
def test_senseless_settings_are_refused(settings):
    with pytest.raises(ValidationError):
        WellSettings(**settings)
