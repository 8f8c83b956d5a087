"""Writes how files were read as a profile to edit. Read back unedited, it gives the same rows."""

import glob
from collections import Counter
from collections.abc import Sequence
from typing import Any

import tomlkit
from tomlkit.items import Table

from lcspark.domain import units
from lcspark.readers.inspect.inspection import Inspection
from lcspark.readers.plan.settling import Settled
from lcspark.readers.profile import Profile
from lcspark.readers.sources import Source
from lcspark.readers.times import dates

_INTRODUCTION = """\
# Written by `lcspark inspect`. Edit it, then pass it to any command as --profile FILE.
# Each [[files]] table applies to the files whose path ends in its `pattern`; a later one overrides an earlier one.
# A channel set to "" under [files.columns] is left out. Under [files.units], "" means not yet known.
"""


def profile_text(inspections: Sequence[Inspection], profile: Profile) -> str:
    groups: dict[str, tuple[Table, list[Source]]] = {}  # by what the table says
    for inspection in inspections:
        if tables := [table.settled for table in inspection.tables]:
            rule = _rule(tables)
            groups.setdefault(rule.as_string(), (rule, []))[1].append(inspection.plan.source)
    everything = [inspection.plan.source for inspection in inspections]
    for rule, sources in groups.values():
        rule["pattern"] = _one_or_list(_patterns(sources, everything))
    wells = [rule.model_dump(exclude_unset=True) for rule in profile.wells]
    document = tomlkit.parse(_INTRODUCTION).add("files", tomlkit.aot())
    document["files"].extend(rule for rule, _ in groups.values())
    return tomlkit.dumps(document.add("wells", wells) if wells else document)


def _rule(tables: list[Settled]) -> Table:
    given, layout, log = tables[0].survey.rule, tables[0].layout, tables[0].log
    rule = tomlkit.table().add("pattern", "")
    rule.update(given.model_dump(exclude_defaults=True, exclude={"pattern", "columns", "units", "rename"}))
    if layout and layout.date_order:
        rule["date_order"] = layout.date_order
    if not (given.well or given.well_pattern) and tables[0].naming.named_by == "file":
        _suggest(rule, "well", "{folder}", "or a name; as it is, each file is a well named after it")
    if not given.timezone:
        _suggest(rule, "timezone", "America/Chicago", "for times that give no zone; as it is, they are kept as written")
    if "date_order" not in rule and any(map(dates.depends_on_order, log.seen_dates)):
        _suggest(rule, "date_order", "mdy", 'NEEDED: "mdy", "dmy" or "ymd"')
    if log.open_clock:
        _suggest(rule, "clock", "hhmm", 'NEEDED: "hhmm" or "hhmmss"')
    if given.rename:
        rule["rename"] = given.rename
    return rule.add("columns", _columns(tables)).add("units", _units(tables))


def _columns(tables: list[Settled]) -> Table:
    firm, dead = dict(tables[0].survey.rule.columns), dict[str, Any]()
    for table in tables:
        for channel, picks in table.choice.channels.items():
            if picks:
                (firm if picks[0].firm else dead).setdefault(channel, tuple(pick.header for pick in picks))
        for channel, candidates in table.choice.unknown.items():
            if not candidates[0].meaning.by_unit:  # else it is left unclaimed, so that the unit can decide its channel
                firm.setdefault(channel, tuple(it.header for it in candidates))
    columns = tomlkit.table()
    columns.update({channel: _one_or_list(headers) for channel, headers in firm.items()})
    for channel in (channel for channel in dead if channel not in firm):
        _suggest(columns, channel, _one_or_list(dead[channel]), "no live values, so a live column may take its place")
    return columns


def _units(tables: list[Settled]) -> Table:
    stated, unknown, section = dict[str, str](), dict[str, str](), tomlkit.table()
    for table in tables:
        stated |= {channel: picks[0].unit for channel, picks in table.choice.channels.items() if picks}
        for channel, (column, *_) in table.choice.unknown.items():
            unknown |= dict.fromkeys([channel, "flow_out_pct"] if column.meaning.by_unit else [channel], column.header)
    section.update(tables[0].survey.rule.units)
    for channel in (channel for channel in unknown if channel not in section):
        header = tomlkit.string(unknown[channel]).as_string()
        section.add(channel, tomlkit.string("").comment(f"{header}: {units.examples(channel)}"))
    for channel in (channel for channel in stated if channel not in section):
        _suggest(section, channel, stated[channel], "as the file says")
    return section


def _suggest(table: Table, name: str, value: object, remark: str) -> None:
    """A setting that takes effect once its # is removed."""
    table.add(tomlkit.comment(f"{name} = {tomlkit.item(value).as_string()}  # {remark}"))


def _one_or_list(texts: str | Sequence[str]) -> str | Sequence[str]:
    return texts[0] if len(texts) == 1 else texts


def _patterns(sources: list[Source], everything: list[Source]) -> list[str]:
    """As wide as can be without taking in a file that is read otherwise, so that later exports match too."""

    def forms(source: Source) -> tuple[str, ...]:
        folder, name = (glob.escape(part) for part in ("/" + source.name).split("/")[-2:])
        ending = "*" + name[name.lower().removesuffix(".gz").rfind(".") :] if "." in name else name
        return ending, f"{folder}/{ending}", name, f"{folder}/{name}", glob.escape(source.name)

    inside = Counter(form.casefold() for source in sources for form in forms(source))
    anywhere = Counter(form.casefold() for source in everything for form in forms(source))
    chosen = (
        next((form for form in forms(it) if inside[form.casefold()] == anywhere[form.casefold()]), forms(it)[-1])
        for it in sources
    )
    return list(dict.fromkeys(chosen))
