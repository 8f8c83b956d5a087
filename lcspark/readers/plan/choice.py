"""Chooses each channel's column and unit. A unit is stated, given or remembered, and never guessed."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from lcspark.domain import units
from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS, extras_among
from lcspark.readers.channels.candidates import Candidate, is_idle
from lcspark.readers.channels.evidence import Evidence
from lcspark.readers.plan.layout import Layout, Pick
from lcspark.readers.problems import quoted
from lcspark.readers.profile import FileRule

_RETURNS = ("flow_out_pct", "flow_out")


@dataclass
class Choice:
    channels: dict[str, tuple[Pick, ...]] = field(default_factory=dict)
    unknown: dict[str, tuple[Candidate, ...]] = field(default_factory=dict)  # the best column has no known unit
    notes: list[str] = field(default_factory=list)
    refusal: str | None = None


def choose_channels(
    candidates: Mapping[str, list[Candidate]], evidence: Mapping[int, Evidence], rule: FileRule, known: Layout | None
) -> Choice:
    choice = Choice()
    claimed = {it.position for channel in CHANNELS for it in candidates.get(channel, ()) if it.claimed}
    taken: set[int] = set()
    for channel in CHANNELS:
        offered = [it for it in candidates.get(channel, ()) if it.position not in taken]
        earlier = known.channels.get(channel) if known else None
        if rule.claims().get(channel) == () or (earlier == () and not any(it.claimed for it in offered)):
            choice.channels[channel] = ()
        elif earlier and _still_stands(earlier, offered, claimed | taken):
            choice.channels[channel] = tuple(
                it.model_copy(update={"unit": rule.units.get(channel, it.unit)}) for it in earlier
            )
        else:
            remembered = {pick.position: pick.unit for pick in earlier or ()}
            _choose(choice, channel, offered, evidence, rule, remembered)
        taken.update(pick.position for pick in choice.channels.get(channel, ()))
    _explain(choice, candidates)
    for name in extras_among([*candidates, *rule.columns, *(known.channels if known else ())]):
        terms = {it.meaning.pump: it for it in reversed(candidates.get(name, ()))}
        if terms or rule.claims().get(name) == ():
            choice.channels[name] = tuple(
                Pick(position=it.position, header=it.header, unit="", firm=True) for it in reversed(terms.values())
            )
        elif known and name in known.channels:
            choice.channels[name] = known.channels[name]
    return choice


def _still_stands(earlier: tuple[Pick, ...], offered: list[Candidate], unavailable: set[int]) -> bool:
    return not any(it.claimed for it in offered) and all(it.firm and it.position not in unavailable for it in earlier)


def _choose(
    choice: Choice,
    channel: str,
    offered: list[Candidate],
    evidence: Mapping[int, Evidence],
    rule: FileRule,
    remembered: Mapping[int, str],
) -> None:
    def unit_of(candidate: Candidate) -> str | None:
        unit = rule.units.get(channel) or remembered.get(candidate.position) or candidate.meaning.unit
        return unit if unit and units.conversion(unit, channel) else None

    def merit(columns: tuple[Candidate, ...]) -> tuple[object, ...]:
        seen = [evidence[it.position] for it in columns]
        unknown, meaning = not all(map(unit_of, columns)), columns[0].meaning
        # A worse column with a known unit must not stand in, unasked, for the pit or the returns.
        early = unknown and channel not in LOSS_CHANNELS
        return (
            not any(it.count for it in seen),
            early,
            meaning.vague,
            all(map(is_idle, columns, seen)),
            meaning.rank,
            unknown,
        )

    if channel == "flow_out_pct":  # a name that fits both kinds of returns is a rate, until a unit says otherwise
        both_given = "flow_out" in rule.units
        offered = [
            it
            for it in offered
            if it.meaning.unit or not it.meaning.by_unit or (unit_of(it) and not (both_given and _is_rate(it, offered)))
        ]
    pumps: dict[int, Candidate] = {}
    for part in sorted(offered, key=lambda it: merit((it,))):
        if part.meaning.pump is not None and (part.claimed or evidence[part.position].count or unit_of(part)):
            pumps.setdefault(part.meaning.pump, part)
    options: list[tuple[Candidate, ...]] = [(it,) for it in offered if it.meaning.pump is None]
    if pumps:
        options.append(tuple(pumps[number] for number in sorted(pumps)))
    if not options:
        return
    best = min(options, key=merit)
    if all(map(unit_of, best)):
        firm = best[0].claimed or not all(is_idle(it, evidence[it.position]) for it in best)
        choice.channels[channel] = tuple(
            Pick(position=it.position, header=it.header, unit=unit_of(it) or "", firm=firm) for it in best
        )
    elif any(evidence[it.position].count for it in best):
        choice.unknown[channel] = best


def _is_rate(candidate: Candidate, offered: list[Candidate]) -> bool:
    """With a unit given for both kinds of returns, an open name is the rate if the percentage has its own column."""
    return any(not it.meaning.by_unit for it in offered if it is not candidate)


def _explain(choice: Choice, candidates: Mapping[str, list[Candidate]]) -> None:
    for channel, picks in choice.channels.items():
        stated = {it.position: it.meaning.unit for it in candidates.get(channel, ())}
        for pick in picks:
            own = units.conversion(stated.get(pick.position) or pick.unit, channel)
            if own and own != units.conversion(pick.unit, channel):
                choice.notes.append(
                    f"{quoted(pick.header)} is read as {pick.unit}, though the file says {stated[pick.position]}"
                )
        if channel in LOSS_CHANNELS and picks:
            choice.notes += _other_paths(picks[0], candidates.get(channel, []))
    unknown_returns = [choice.unknown[channel][0].position for channel in _RETURNS if channel in choice.unknown]
    if len(set(unknown_returns)) < len(unknown_returns):
        del choice.unknown["flow_out_pct"]
    has_returns = any(pick.firm for channel in _RETURNS for pick in choice.channels.get(channel, ()))
    needed = [
        channel
        for channel, (column, *_) in choice.unknown.items()
        if channel in LOSS_CHANNELS and (channel not in _RETURNS or column.claimed or not has_returns)
    ]
    if needed:
        choice.refusal = "; ".join(_unknown_unit(channel, choice.unknown[channel][0]) for channel in needed)
        if choice.channels.keys() & set(LOSS_CHANNELS):
            choice.refusal += f"; to do without it, add --column {needed[0]}="
    columns = ", ".join(
        f"{channel} ({quoted(it.header)}{f', in {quoted(it.meaning.unit)}' if it.meaning.unit else ''})"
        for channel, (it, *_) in choice.unknown.items()
        if channel not in needed
    )
    if columns and choice.refusal:
        choice.refusal += f". These too are read only with a --unit: {columns}"
    elif columns:
        choice.notes.append(f"left out because the unit is not known: {columns}; add --unit CHANNEL=UNIT to use one")


def _other_paths(pick: Pick, offered: list[Candidate]) -> list[str]:
    """`Rig1.TVA` and `Rig2.TVA` are most likely two wells'."""
    tails = {it.header.removeprefix(it.meaning.path) for it in offered if it.position == pick.position}
    return [
        f"{quoted(it.header)} is left out for {quoted(pick.header)}; if it is another well's, read it in a second run "
        "with --column and --well"
        for it in offered
        if it.meaning.path and it.header != pick.header and it.header.removeprefix(it.meaning.path) in tails
    ][:1]


def _unknown_unit(channel: str, column: Candidate) -> str:
    stated = column.meaning.unit
    cause = f"has the unit {quoted(stated)}, which is not a known unit of {channel}" if stated else "gives no unit"
    either = f"--unit flow_out_pct=UNIT ({units.examples('flow_out_pct')}) or " if column.meaning.by_unit else ""
    wits = ", or --unit wits=metric or wits=fps for all of WITS's own units" if column.header.isdigit() else ""
    return f"{quoted(column.header)} {cause}: add {either}--unit {channel}=UNIT ({units.examples(channel)}){wits}"
