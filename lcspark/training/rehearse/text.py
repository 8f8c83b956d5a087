"""A rehearsal and its budget, as `lcspark rehearse` prints them."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from lcspark.domain.support.text_table import aligned
from lcspark.readers.problems import counted
from lcspark.training.data.openings import CATCH_MINUTES
from lcspark.training.rehearse.budget import Allowance
from lcspark.training.rehearse.figures import Outcome, Row, by_size, grouped
from lcspark.training.rehearse.job import Rehearsed
from lcspark.training.rehearse.survey import Survey

_FIELD = "The field"
_SENSITIVITIES = ("low", "normal", "high")


def rehearsal_text(rehearsed: Rehearsed) -> str:
    rows = rehearsed.losses.to_pylist()
    wells, sizes = grouped(rows, "well"), by_size(rows)
    parts = [
        f"Semi-synthetic: {len(rows):,} known loss{'' if len(rows) == 1 else 'es'} in the real readings of "
        f"{counted(len(wells), 'well')}. Caught means an alarm within {CATCH_MINUTES} minutes.",
        _sizes_table({**sizes, "all": Outcome.of(rows)}),
        "The share caught, with the median minutes to the alarm. Then the alarms a day at each sensitivity,\n"
        "not counting those in likely events and labelled losses:",
        _wells_table(rehearsed, wells, rows, list(sizes)),
    ]
    limits = {well: limit for well, its in wells.items() if (limit := Outcome.of(its).sensor_limit)}
    notes = [f"{well} is limited by its sensors: {limit}." for well, limit in limits.items()]
    if idle := [well for well, survey in rehearsed.surveys.items() if not survey.minutes]:
        notes.append(f"Not rehearsed, with no hour of circulation away from events: {', '.join(idle)}.")
    return "\n\n".join(filter(None, [*parts, "\n".join(notes)]))


def _sizes_table(sizes: Mapping[str, Outcome]) -> str:
    lines = [["Size", "Losses", "Caught", "95% interval", "Median minutes", "Likely events", "Median volume error"]]
    for size, it in sizes.items():
        interval = "{:.0%} to {:.0%}".format(*it.interval)
        shown = (_shown(it.minutes, ".1f"), f"{it.likely / it.losses:.0%}", _shown(it.volume_error, ".0%"))
        lines.append([size, f"{it.losses:,}", f"{it.share:.0%}", interval, *shown])
    return aligned(lines, range(1, len(lines[0])))


def _wells_table(rehearsed: Rehearsed, wells: Mapping[str, list[Row]], rows: list[Row], sizes: Sequence[str]) -> str:
    lines = [["Well", "Losses", *sizes, "Volume error", "Days scored", *_SENSITIVITIES]]
    groups = [(well, wells.get(well, []), [survey]) for well, survey in rehearsed.surveys.items()]
    for name, its, surveys in [*groups, (_FIELD, rows, list(rehearsed.surveys.values()))]:
        outcomes = by_size(its)
        caught = [f"{it.share:.0%} ({_shown(it.minutes, '.0f')})" if it else "-" for it in map(outcomes.get, sizes)]
        error = _shown(Outcome.of(its).volume_error if its else None, ".0%")
        alarms = [_per_day((it, rehearsed.model.thresholds[name]) for it in surveys) for name in _SENSITIVITIES]
        lines.append([name, f"{len(its):,}", *caught, error, f"{sum(it.scored_days for it in surveys):.1f}", *alarms])
    return aligned(lines, range(1, len(lines[0])))


def budget_text(rehearsed: Rehearsed, allowances: Sequence[Allowance], per_day: float) -> str:
    wells = grouped(rehearsed.losses.to_pylist(), "well")
    lines = [["Well", "Threshold now", "New", "Alarms a day now", "New", "Caught now", "New"]]

    def effects(names: Sequence[str]) -> list[str]:
        both = [{name: it[name] for name in names} for it in (rehearsed.thresholds, new)]
        alarms = [_per_day((rehearsed.surveys[name], level) for name, level in it.items()) for it in both]
        return [*alarms, *(_caught(wells, it) for it in both)]

    new = {it.well: it.threshold for it in allowances}
    lines += [[well, f"{rehearsed.thresholds[well]:g}", f"{it:g}", *effects([well])] for well, it in new.items()]
    lines.append([_FIELD, "", "", *effects(list(new))])
    parts = [f"For a budget of {per_day:g} alarms a day in each well:", aligned(lines, range(1, len(lines[0])))]
    if over := [it.well for it in allowances if not it.is_within]:
        parts.append(
            f"No threshold keeps these within it; dismiss their false events, or fix a sensor: {', '.join(over)}."
        )
    return "\n\n".join(parts)


def _per_day(surveys: Iterable[tuple[Survey, float]]) -> str:
    """Given each well's threshold."""
    alarms, days = np.sum([(0, 0), *((it.alarms(level), it.scored_days) for it, level in surveys)], axis=0)
    return _shown(alarms / days if days else None, ".1f")


def _caught(wells: Mapping[str, list[Row]], thresholds: Mapping[str, float]) -> str:
    caught = [row["alarm_level"] >= np.float32(it) for well, it in thresholds.items() for row in wells.get(well, ())]
    return _shown(float(np.mean(caught)) if caught else None, ".0%")


def _shown(value: float | None, form: str) -> str:
    return "-" if value is None else format(value, form)
