"""From each file's survey to its plan: here siblings, and the layouts kept from earlier runs, come to agree."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache

from lcspark.domain import units
from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS, UNITS, is_extra, is_reading
from lcspark.domain.errors import InputError
from lcspark.domain.support.digest import digest
from lcspark.readers.channels import names
from lcspark.readers.channels.candidates import SPARE, Candidate, is_idle
from lcspark.readers.channels.evidence import Evidence, joined
from lcspark.readers.channels.spares import PIT
from lcspark.readers.plan.choice import Choice, choose_channels
from lcspark.readers.plan.date_orders import DateOrders
from lcspark.readers.plan.layout import Layout, Plan
from lcspark.readers.plan.namesakes import with_namesakes_apart
from lcspark.readers.plan.survey import LogSurvey, Survey
from lcspark.readers.plan.unread import (
    Table,
    doubted_depth,
    numbered_pits_question,
    other_pits,
    unmet_needs,
    unread_columns,
)
from lcspark.readers.plan.well_names import Naming, keep_wells_apart, name_well
from lcspark.readers.problems import NeedsOption, Problem, quoted
from lcspark.readers.profile import FileRule
from lcspark.readers.sources import Source
from lcspark.readers.times.stamp_text import needs_zone

_MOST_LONG_COLUMNS = 8


@dataclass
class Settled:
    """One table, with all that was decided about it. `inspect` shows this even for a refused file."""

    survey: Survey
    log: LogSurvey
    naming: Naming
    choice: Choice = field(default_factory=Choice)
    layout: Layout | None = None  # as far as it could be settled, if there is a refusal
    notes: list[str] = field(default_factory=list)
    unread: dict[str, list[Candidate]] = field(default_factory=dict)  # likely columns, by the note that names them
    refusal: str | None = None
    asks_for_pits: bool = False
    lacks_pit_and_returns: bool = False

    @cached_property
    def key(self) -> str:
        return f"{self.log.signature}:{self.naming.well}"


FileWells = Mapping[Source, Mapping[str, str]]  # each file's `Plan.file_wells` from an earlier run


def settle(surveys: Sequence[Survey], known: Iterable[Layout] = (), kept: FileWells | None = None) -> list[Plan]:
    """One plan a survey, in order. What the options say overrides what is known, which overrides a fresh choice."""
    return [plan for plan, _ in settle_in_full(surveys, known, kept)]


def settle_in_full(
    surveys: Sequence[Survey], known: Iterable[Layout] = (), kept: FileWells | None = None
) -> list[tuple[Plan, list[Settled]]]:
    earlier = {layout.key: layout for layout in known}
    surveys = with_namesakes_apart(surveys, earlier.values())
    _tell_rigs_apart([log for survey in surveys for log in survey.logs], earlier.values())
    by_source = [_named(survey, kept.get(survey.source, {}) if kept else {}) for survey in surveys]
    tables = [table for _, them in by_source for table in them]
    keep_wells_apart([table.naming for table in tables], earlier.values())

    evidence: dict[str, dict[int, Evidence]] = defaultdict(dict)
    orders = DateOrders(earlier.values())
    for table in tables:
        orders.add(table.survey.source, table.naming.well, table.log)
        evidence[table.key] = joined(evidence[table.key], table.log.evidence)
    choices: dict[object, Choice] = {}
    zones = {(it.well, it.stamp_style): it.timezone for it in earlier.values() if it.timezone}
    for table, rule in zip(tables, _with_units_that_apply(tables, earlier.values()), strict=True):
        # Files of one bundle share their candidates, and most of them the few facts that the choice goes by.
        seen = evidence[table.key]
        health = tuple(
            [
                (seen[it.position].count > 0, is_idle(it, seen[it.position]))
                for name, them in table.log.candidates.items()
                if name in UNITS
                for it in them
            ]
        )
        kept_layout = earlier.get(table.key)
        grounds = (id(table.log.candidates), rule, health, kept_layout and tuple(kept_layout.channels.items()))
        if grounds not in choices:
            choices[grounds] = choose_channels(table.log.candidates, seen, rule, kept_layout)
        table.choice = choices[grounds]
        table.notes += filter(None, [table.naming.note, *table.choice.notes])
    _tell_of_unread(tables, evidence, earlier)
    for table in tables:
        _lay_out(table, earlier.get(table.key), orders, zones.get((table.naming.well, table.log.stamp_style)))
    _check_pit_or_returns(tables, list(earlier.values()))
    _check_claims(tables, list(earlier.values()))
    return [(_finished(plan, them), them) for plan, them in by_source]


def _tell_rigs_apart(logs: Sequence[LogSurvey], earlier: Iterable[Layout]) -> None:
    """A rig's name stands for the well's in the layouts where some file holds more than one rig."""
    mixed = {log.signature for log in logs if log.rigs[1:]} | {
        it.signature for it in earlier if it.named_by == "column"
    }
    for log in logs:
        if log.rigs and log.signature in mixed:
            log.well_column, log.wells = log.rig_column, log.rigs


def _tell_of_unread(
    tables: list[Settled], evidence: Mapping[str, Mapping[int, Evidence]], earlier: Mapping[str, Layout]
) -> None:
    """Well by well, since one of a well's logs may have what another lacks."""
    alike: dict[str, dict[tuple[str, int], list[Settled]]] = defaultdict(lambda: defaultdict(list))
    for table in tables:
        alike[table.naming.well][table.key, id(table.choice)].append(table)
    kept: dict[str, list[Layout]] = defaultdict(list)
    for layout in earlier.values():
        kept[layout.well].append(layout)
    for well, groups in alike.items():
        if not (kept[well] or len(groups) > 1 or _has_other_columns(next(iter(groups.values()))[0])):
            continue
        views = [Table(it.log.candidates, evidence[it.key], it.choice) for it, *_ in groups.values()]
        needs = unmet_needs(views, kept[well])
        for view, group in zip(views, groups.values(), strict=True):
            # Files that a lake already takes are not held up by a question.
            known = earlier.get(group[0].key)
            question = numbered_pits_question(view) if PIT in needs and not known else None
            notes = unread_columns(view, [need for need in needs if not (question and need == PIT)])
            notes |= {} if known else other_pits(view)
            was_taken = known and known.channels.get("hole_depth")
            depth = None if was_taken else doubted_depth(view, views, kept[well])
            for table in group:
                table.unread, table.refusal, table.asks_for_pits = notes, question, bool(question)
                table.notes += notes
                if depth:
                    _leave_out_depth(table, depth)


def _has_other_columns(table: Settled) -> bool:
    """Than those that it reads."""
    return len(table.log.evidence) > sum(map(len, table.choice.channels.values()))


def _leave_out_depth(table: Settled, header: str) -> None:
    channels = {channel: picks for channel, picks in table.choice.channels.items() if channel != "hole_depth"}
    table.choice = replace(table.choice, channels=channels)
    table.notes.append(
        f"left out {quoted(header)}, which may be the bit's depth or the hole's, since another log of this well gives "
        "the hole's; to take it, name it for this file as bit_depth or hole_depth in a --profile"
    )


def _named(survey: Survey, kept: Mapping[str, str]) -> tuple[Plan, list[Settled]]:
    plan = Plan(survey.source, survey.rule, problem=survey.problem)
    usable = [log for log in survey.logs if not log.unusable and any(map(is_reading, log.candidates))]
    logs = usable or sorted(survey.logs, key=lambda log: -len(log.candidates))[:1]
    plan.notes += [
        f"left out {quoted(log.label)}: {log.unusable or 'it has no rig channel'}"
        for log in survey.logs
        if usable and not any(log is it for it in usable)
    ]
    served = Counter(channel for log in logs for channel in LOSS_CHANNELS if channel in log.candidates)
    alike = any(count > 1 for count in served.values())
    try:
        return plan, [
            Settled(
                survey,
                log,
                name_well(
                    survey.source, survey.rule, log.wells, log.well_column is not None, log.label if alike else "", kept
                ),
            )
            for log in logs
        ]
    except InputError as error:
        plan.problem = Problem("refused", str(error), needs_option=True)
        return plan, []


def _with_units_that_apply(tables: list[Settled], earlier: Iterable[Layout]) -> Iterator[FileRule]:
    """A given unit corrects a stated one, unless files under the same settings state none: then it is for them."""
    lacking = {it for layout in earlier for it in layout.units_lacking} | {
        it for table in tables for it in _units_lacking(table)
    }
    for table in tables:
        rule = table.survey.rule
        own = [
            channel for channel in rule.units if _unit_scope(rule, channel) in lacking and _states_unit(table, channel)
        ]
        if own:
            table.notes.append(f"it keeps its own unit for {', '.join(own)}; --unit serves the files with none")
        given = {name: unit for name, unit in rule.units.items() if name not in own}
        yield rule.model_copy(update={"units": given}) if own else rule


def _states_unit(table: Settled, channel: str) -> bool:
    stated = [it.meaning.unit for it in table.log.candidates.get(channel, ()) if not it.meaning.vague]
    return any(unit and units.conversion(unit, channel) for unit in stated)


@lru_cache(maxsize=1024)
def _unit_scope(rule: FileRule, channel: str) -> str:
    columns = {name: headers for name, headers in rule.columns.items() if not is_extra(name)}
    return f"{channel}:{digest(rule.model_dump(exclude={'clock'}) | {'columns': columns})}"


def _units_lacking(table: Settled) -> tuple[str, ...]:
    rule = table.survey.rule
    return tuple(
        _unit_scope(rule, it) for it in rule.units if it in table.log.candidates and not _states_unit(table, it)
    )


def _lay_out(table: Settled, known: Layout | None, orders: DateOrders, known_zone: str | None) -> None:
    log, source, rule = table.log, table.survey.source, table.survey.rule
    reuse_time = known is not None and not rule.columns.keys() & {"time", "date"} and log.has_rows
    time = (known.time, known.date) if known and reuse_time else log.time
    if time is None:
        table.refusal = log.unusable
        return
    refusals = list(filter(None, [table.naming.refusal, table.choice.refusal, table.refusal]))
    order = None
    try:
        order, note = orders.settle(source, table.naming.well, log, rule.date_order, known)
        table.notes += filter(None, [note])
    except NeedsOption as error:
        refusals.append(str(error))
    except InputError as error:
        table.refusal = str(error)
        return
    zone = rule.timezone or (known.timezone if known else known_zone)
    if log.open_zone and not zone:
        refusals.append(needs_zone(log.open_zone))
    if log.open_clock:
        refusals.append(
            f"the clock in {quoted(log.headers[time[0]])} has at most four digits, so 1504 could be 15:04 or "
            '00:15:04; set clock = "hhmm" or clock = "hhmmss" in a --profile'
        )
    table.refusal = "; ".join(refusals) or None
    table.layout = Layout(
        well=table.naming.well,
        named_by=table.naming.named_by,
        origin=source.name,
        signature=log.signature,
        well_id=(log.well_id, log.wells[0]) if log.well_id and log.wells else None,
        time=time[0],
        date=time[1],
        well_column=log.well_column if table.naming.named_by == "column" else None,
        stamp_style=log.stamp_style,
        date_order=order,
        timezone=zone,
        channels=table.choice.channels,
        units_lacking=_units_lacking(table),
    )


def _check_claims(tables: list[Settled], earlier: list[Layout]) -> None:
    """A claimed header may be missing from some files, such as a well's other log, but not from all."""
    met = {(name, header) for table in tables for name, header in _claims_met(table)}
    picked = {pick.header for layout in earlier for picks in layout.channels.values() for pick in picks}
    sums = {"+".join(pick.header for pick in picks) for layout in earlier for picks in layout.channels.values()}
    for table in tables:
        for name, headers in table.survey.rule.claims().items():
            for header in headers:
                if (name, header) not in met and not any(names.claimed_by(header, it) for it in picked | sums):
                    table.refusal = f"it has no column {quoted(header)} for --column {name}; {_listed(table.log)}"
                elif (name, header) not in _claims_met(table) and name in table.log.candidates:
                    table.notes.append(f"it has no column {quoted(header)}, so {name} is found by its usual names")


def _claims_met(table: Settled) -> set[tuple[str, str]]:
    return {
        (name, it.claim) for name in table.survey.rule.columns for it in table.log.candidates.get(name, ()) if it.claim
    }


def _check_pit_or_returns(tables: list[Settled], earlier: list[Layout]) -> None:
    """A log with neither is welcome beside one of the same well that has them."""

    def has_loss_channel(table: Settled) -> bool:
        picks = [pick for channel in LOSS_CHANNELS for pick in table.choice.channels.get(channel, ())]
        seen = [table.log.evidence.get(pick.position) for pick in picks]
        return bool(table.choice.refusal) or table.asks_for_pits or any(it is None or it.count for it in seen)

    covered = {layout.well for layout in earlier if any(map(layout.channels.get, LOSS_CHANNELS))}
    for table in filter(has_loss_channel, tables):
        if not table.refusal:
            covered.update([table.naming.well, *table.naming.own])
    for table in tables:
        beside = any(table.choice.channels.values()) and covered & {table.naming.well, *table.naming.own}
        keeps_reason = table.refusal and table.log.unusable and not _is_timed(table.log)
        if not (has_loss_channel(table) or beside or keeps_reason):
            likely = [note for note, columns in table.unread.items() if columns[0].meaning.channel in LOSS_CHANNELS]
            table.refusal = "; ".join([_no_pit_or_returns(table.log), *likely])
            table.lacks_pit_and_returns = True


def _is_timed(log: LogSurvey) -> bool:
    """It has rows, and is not a depth log: then the lack of a pit matters more than trouble with its times."""
    return log.has_rows and (
        log.candidates.keys() <= {SPARE} or any(not it.meaning.vague for it in log.candidates.get("time", ()))
    )


def _no_pit_or_returns(log: LogSurvey) -> str:
    columns = [it for channel in LOSS_CHANNELS for it in log.candidates.get(channel, ())]
    found = _listed(log)
    if columns and not (seen := log.evidence[columns[0].position]).count:
        holds = f"no numbers, only text such as {quoted(seen.unreadable)}" if seen.unreadable else "no values"
        found = f"{quoted(columns[0].header)} holds {holds}"
    may_be_long = len(log.headers) <= _MOST_LONG_COLUMNS and not log.candidates.keys() & set(CHANNELS)
    if_long = ". If each row holds one tag, add --column tag=HEADER --column value=HEADER" if may_be_long else ""
    return (
        f"it has no pit volume or return flow, so no loss could be seen ({found}). Name one with --column "
        f"pit_volume=HEADER or flow_out_pct=HEADER, or read it with the same well's log that has one{if_long}"
    )


def _listed(log: LogSurvey) -> str:
    headers = [header for header in log.headers if header]
    garbled = "; if they look garbled, add --encoding" if log.may_be_garbled else ""
    return f"its columns are {', '.join(map(quoted, headers[:8]))}{', ...' if len(headers) > 8 else ''}{garbled}"


def _finished(plan: Plan, tables: list[Settled]) -> Plan:
    plan.notes = list(dict.fromkeys([*plan.notes, *(note for table in tables for note in table.notes)]))
    if refused := next((table for table in tables if table.refusal), None):
        where = f"in {quoted(refused.log.label)}, " if len(tables) > 1 else ""
        plan.problem = Problem("refused", f"{where}{refused.refusal}")
    elif plan.problem is None:
        plan.layouts = {table.log.place: table.layout for table in tables if table.layout}
        plan.file_wells = {it.naming.sheet: it.naming.well for it in tables if it.naming.named_by == "file"}
    return plan
