"""A first look at one source, alone: its candidate columns, their health, and what its dates prove."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import chain

from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS
from lcspark.domain.errors import InputError
from lcspark.readers import dates
from lcspark.readers.candidates import Candidate, Evidence, find_candidates, originals_of
from lcspark.readers.formats import TEXT_SUFFIXES, open_logs
from lcspark.readers.names import vocabulary
from lcspark.readers.numbers import column_numbers
from lcspark.readers.problems import NotARigLog, Problem, Tally, damage_refused
from lcspark.readers.profile import DateOrder, FileRule, Profile
from lcspark.readers.raw import Batch, RawLog, Wanted
from lcspark.readers.sources import Source
from lcspark.readers.time_columns import TimeColumns, choose_time, stamp_style, stamps_of, time_choices, unnamed_choices
from lcspark.readers.well_names import partition_well, wells_in

Opener = Callable[[Source, FileRule], list[RawLog]]

# lcspark's own tables often lie beside rig files.
_OWN_TABLES = {
    "labels": {"start_time", "end_time", "label"},
    "events": {"event_id"},
    "scores": {"probability", "status", "model"},
    "daily totals": {"hours_scored", "hours_unscored"},
}


@dataclass
class LogSurvey:
    """One table of a source."""

    place: int
    label: str
    headers: list[str]
    signature: str
    candidates: dict[str, list[Candidate]]
    evidence: dict[int, Evidence] = field(default_factory=dict)  # of as many rows as it took to rank the candidates
    has_rows: bool = False
    well_column: int | None = None
    wells: list[str] = field(default_factory=list)  # as the file names them
    time: TimeColumns | None = None
    stamp_style: str = ""
    seen_dates: dict[str, dates.Seen] = field(default_factory=dict)
    order_in_header: DateOrder | None = None
    unusable: str | None = None  # why it is no time log


@dataclass
class Survey:
    source: Source
    rule: FileRule
    logs: list[LogSurvey] = field(default_factory=list)
    problem: Problem | None = None


def survey_source(source: Source, profile: Profile, opener: Opener = open_logs) -> Survey:
    """Reads no further than it must, which for most text files is the first block. A bad file gives a `problem`."""
    rule = profile.for_file(source.name)
    try:
        with damage_refused():
            logs = [_survey_log(place, log, rule) for place, log in enumerate(opener(source, rule))]
        _check_is_rig_log(source, logs)
    except InputError as error:
        harmless = isinstance(error, NotARigLog) and not source.named
        return Survey(source, rule, problem=Problem("skipped" if harmless else "refused", str(error)))
    for log in logs:
        log.wells = log.wells or partition_well(source)
    return Survey(source, rule, logs)


def _check_is_rig_log(source: Source, logs: list[LogSurvey]) -> None:
    for log in logs:
        for table, headers in _OWN_TABLES.items():
            if headers <= {header.casefold() for header in log.headers} and not (table == "scores" and source.named):
                raise NotARigLog(f"it holds {table}, not rig readings")
    # A time and a channel, or two channels, make loose text a rig log.
    is_log = any(bool(log.time) + len(log.candidates.keys() & set(CHANNELS)) > 1 for log in logs)
    if not is_log and not source.named and source.unpacked.suffix.lower() in TEXT_SUFFIXES - {".xml"}:
        raise NotARigLog("it is text with no table of times and rig channels")
    if not logs:
        raise InputError("it is empty; export it again")


def _survey_log(place: int, log: RawLog, rule: FileRule) -> LogSurvey:
    candidates = find_candidates(log, rule)
    found = LogSurvey(place, log.label, [heading.text for heading in log.headings], log.signature, candidates)
    found.wells = [log.well] if log.well and log.well.casefold() not in vocabulary()["no_well"] else []
    numbers = {it.position for channel in CHANNELS for it in candidates.get(channel, ())}
    found.evidence = dict.fromkeys(numbers, Evidence())
    if log.depth_indexed:
        found.unusable = "it is a depth-indexed log, and a loss can only be found in a time log; export the time log"
        return found
    times = {
        place
        for choice in time_choices(candidates) + unnamed_choices(candidates)
        for place in choice
        if place is not None
    }
    wells = [it.position for it in candidates.get("well", ())]
    tally = Tally()
    batches = _with_rows(log.batches(Wanted(numbers, {*times, *wells}), tally))
    if (first := next(batches, None)) is None:
        found.unusable = "; ".join(["it has no rows below its header", *tally.notes(), "export it again"])
        return found
    found.has_rows = True
    try:
        found.time = choose_time(log, rule, candidates, first)
    except InputError as error:
        found.unusable = str(error)
    else:
        found.stamp_style = stamp_style(log, first, found.time)
        headings = [log.headings[place] for place in found.time if place is not None]
        found.order_in_header = dates.order_in_header(" ".join(f"{it.text} {it.unit}" for it in headings))
    found.well_column = next((place for place in wells if any(wells_in(first[place])[0])), None)
    if found.well_column is not None:
        found.wells = []
    for batch in chain([first], batches):
        _take_in(found, log, rule, batch, numbers)
        if _enough(found, rule):
            break
    return found


def _with_rows(batches: Iterator[Batch]) -> Iterator[Batch]:
    return (batch for batch in batches if any(map(len, batch.values())))


def _take_in(found: LogSurvey, log: RawLog, rule: FileRule, batch: Batch, positions: set[int]) -> None:
    read = {}
    for place in positions:
        unit = next(it.meaning.unit for it in chain(*found.candidates.values()) if it.position == place)
        read[place] = column_numbers(log, rule, batch, place, unit)
    values = {place: numbers.values.to_numpy() for place, numbers in read.items()}
    for place in positions:
        seen = Evidence.of(values[place], originals_of(values, found.candidates, place), read[place].example)
        found.evidence[place] = found.evidence[place].joined(seen)
    if found.well_column is not None:
        found.wells = list(dict.fromkeys([*found.wells, *filter(None, wells_in(batch[found.well_column])[0])]))
    if found.time:
        found.seen_dates = dates.pool([found.seen_dates, stamps_of(log, rule, batch, found.time).dates_seen()])


def _enough(found: LogSurvey, rule: FileRule) -> bool:
    """Whether further rows could not change how the table is read."""
    if found.time is None:
        return True
    if found.well_column is not None and (rule.well or rule.well_pattern) and len(found.wells) < 2:
        return False
    if rule.date_order is None and (not dates.is_proved(found.seen_dates) or dates.year_may_lead(found.seen_dates)):
        return False
    channels = {channel: them for channel, them in found.candidates.items() if channel in CHANNELS}
    for channel, them in channels.items():
        best = found.evidence[them[0].position]
        if not best.own and (len(them) > 1 or (channel in LOSS_CHANNELS and not (best.count and them[0].meaning.unit))):
            return False
    return True
