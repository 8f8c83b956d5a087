"""Reads files in full to say how each column would be read, and how healthy it is."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from lcspark.domain.errors import InputError
from lcspark.domain.grid import BIN_US, HOLD_BINS
from lcspark.domain.progress import Progress, no_progress
from lcspark.readers.candidates import Evidence, originals_of
from lcspark.readers.formats import open_logs
from lcspark.readers.layout import Plan
from lcspark.readers.numbers import Numbers, column_numbers
from lcspark.readers.problems import Problem, Tally, damage_refused
from lcspark.readers.profile import FileRule, Profile
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted
from lcspark.readers.reading import LogReader, check_mostly_read
from lcspark.readers.settling import Settled, settle_in_full
from lcspark.readers.sources import find_sources
from lcspark.readers.stamps import SECOND
from lcspark.readers.survey import survey_source

GAP_S = HOLD_BINS * BIN_US // SECOND  # the detector holds a reading no longer


@dataclass(frozen=True)
class Span:
    """One well's times in one table."""

    rows: int
    first: np.datetime64
    last: np.datetime64
    step_s: float | None  # the median
    gaps: int
    gap_s: float  # in all

    @classmethod
    def of(cls, times: list[np.ndarray]) -> "Span":
        distinct = np.unique(np.concatenate(times))
        steps = np.diff(distinct) / np.timedelta64(1, "s")
        gaps = steps[steps > GAP_S]
        step = float(np.median(steps)) if len(steps) else None
        return cls(len(distinct), distinct[0], distinct[-1], step, len(gaps), float(gaps.sum()))


@dataclass
class TableHealth:
    settled: Settled
    headings: list[Heading]
    columns: dict[int, Evidence] = field(default_factory=lambda: defaultdict(Evidence))
    rows: int = 0
    spans: dict[str, Span] = field(default_factory=dict)  # by well


@dataclass
class Inspection:
    plan: Plan
    tables: list[TableHealth] = field(default_factory=list)
    tally: Tally = field(default_factory=Tally)
    needs_options: bool = False  # it is refused only until a unit, an order or a name is given


def inspect_files(paths: Iterable[Path | str], profile: Profile, progress: Progress = no_progress) -> list[Inspection]:
    sources = find_sources(paths)
    inspections = []
    for plan, tables in settle_in_full([survey_source(source, profile) for source in sources]):
        inspections.append(inspection := Inspection(plan))
        inspection.needs_options = bool(plan.problem and tables) and all(it.layout and not it.hopeless for it in tables)
        try:
            with damage_refused():
                logs = open_logs(plan.source, plan.rule) if tables else []
                inspection.tables = [_health(logs[it.log.place], it, plan.rule, inspection.tally) for it in tables]
            if not plan.problem:
                check_mostly_read(inspection.tally)
        except InputError as error:
            plan.problem = plan.problem or Problem("refused", str(error))
        progress(len(inspections), len(sources))
    return inspections


def _health(log: RawLog, settled: Settled, rule: FileRule, tally: Tally) -> TableHealth:
    health, layout, reader = TableHealth(settled, log.headings), settled.layout, None
    if layout:  # an unsettled date order still shows the step and the gaps
        reader = LogReader(log, layout.model_copy(update={"date_order": layout.date_order or "mdy"}), rule, tally)
    texts = {*reader.wanted.texts, *filter(None, [settled.log.well_column])} if reader else set()
    others = set(range(len(log.headings))) - texts
    times: dict[str, list[np.ndarray]] = defaultdict(list)
    for batch in log.batches(Wanted(others, texts), tally):
        health.rows += len(next(iter(batch.values())))
        read = {place: _numbers(log, rule, batch, place) for place in others}
        values = {place: numbers.values.to_numpy() for place, numbers in read.items() if numbers}
        for place, numbers in read.items():
            originals = originals_of(values, settled.log.candidates, place)
            seen = Evidence.of(values[place], originals, numbers.example) if numbers else Evidence(unreadable="?")
            health.columns[place] = health.columns[place].joined(seen)
        for table in reader.push(batch) if reader else ():
            times[table["well"][0].as_py()].append(table["time"].to_numpy())
    for table in reader.finish() if reader else ():
        times[table["well"][0].as_py()].append(table["time"].to_numpy())
    health.spans = {well: Span.of(its) for well, its in times.items()}
    return health


def _numbers(log: RawLog, rule: FileRule, batch: Batch, place: int) -> Numbers | None:
    try:
        return column_numbers(log, rule, batch, place)
    except InputError:  # no matter, in a column that is not read
        return None


def count_fates(inspections: Iterable[Inspection]) -> Counter[str]:
    return Counter(
        "needs options" if it.needs_options else it.plan.problem.fate if it.plan.problem else "readable"
        for it in inspections
    )
