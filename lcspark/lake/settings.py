"""The `well_settings` table: a profile's `[[wells]]` rules, kept so that they hold on later nights."""

import pyarrow as pa

from lcspark.domain.settings import FieldSettings, WellRule
from lcspark.lake.catalog import WELL_SETTINGS
from lcspark.lake.tables import Lake

_NAME = "well_settings"


def names_rules(profile: FieldSettings) -> bool:
    """A profile that says only how to read files leaves the kept rules alone; `wells = []` clears them."""
    return "wells" in profile.model_fields_set


def kept_settings(lake: Lake) -> FieldSettings:
    return FieldSettings(wells=_rules(lake.read(_NAME, WELL_SETTINGS)))


def keep_settings(lake: Lake, given: FieldSettings, *, drop_others: bool) -> None:
    """Without `drop_others`, only the rules with the same patterns are replaced."""
    patterns = {rule.pattern for rule in given.wells}

    def change(rows: pa.Table) -> pa.Table:
        # Later rules override earlier ones, so a replaced rule's place is taken by its successor.
        incoming = iter(given.wells)
        kept = () if drop_others else _rules(rows)
        rules = [*(next(incoming, None) if rule.pattern in patterns else rule for rule in kept), *incoming]
        changed = [
            {"position": position, "pattern": rule.pattern, "rule": rule.model_dump_json(exclude_unset=True)}
            for position, rule in enumerate(filter(None, rules))
        ]
        return pa.Table.from_pylist(changed, WELL_SETTINGS)

    if names_rules(given) and change(rows := lake.read(_NAME, WELL_SETTINGS)) != rows:
        lake.update(_NAME, WELL_SETTINGS, change)


def _rules(rows: pa.Table) -> tuple[WellRule, ...]:
    return tuple(map(WellRule.model_validate_json, rows.sort_by("position")["rule"].to_pylist()))
