"""Finds the wells that are one well under two names, because a file that names its well was renamed or copied.

Two logs are of one well if they give the same readings wherever they share a time, and the pits or returns move in that
time: shut-down rigs all look alike. Comparing every pair would take the square of their number, so each log is known by
its first change, which any log that starts no later and is of the same well must also hold.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath

import numpy as np
import pyarrow as pa

from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS
from lcspark.domain.times import times
from lcspark.readers.plan.well_names import tidy
from lcspark.readers.problems import quoted

_ROUNDING = 1e-6  # a share of the value: a copy may have been through 32-bit numbers
_MOST_CANDIDATES = 20  # of the wells that share a log's first change; in a real field it is one or two


@dataclass(frozen=True, eq=False)
class NamedLog:
    """The readings of a well that is named by its file. Times are microseconds since 1970."""

    well: str
    path: PurePosixPath
    first: int
    last: int
    read: Callable[[int, int], Iterable[pa.Table]]  # the rows from one time to another, in order
    is_known: bool = False  # the lake has the well already, so it keeps its name


def same_wells(logs: Sequence[NamedLog]) -> dict[str, list[NamedLog]]:
    """The logs of each well that has several, by the well's name. The original comes first."""
    groups = [sorted(group, key=_original_first) for group in _groups(logs)]
    stems = Counter(stem for group in groups for stem in {tidy(log.path.stem) for log in group})
    taken = {log.well for log in logs}
    found = {}
    for original, *copies in groups:
        # A folder was put before the name to tell like-named files apart. These have turned out to be one.
        stem = tidy(original.path.stem)
        drops_folder = original.well.endswith(f"/{stem}") and stems[stem] == 1 and stem not in taken
        if copies:
            found[stem if drops_folder and not original.is_known else original.well] = [original, *copies]
    return found


def copy_note(well: str) -> str:
    return f"it repeats readings of the well {quoted(well)}, so it joins that well; if it is another, add --well NAME"


def plainest_first(path: PurePosixPath) -> tuple[int, int]:
    """People lengthen a copy's name, or put it in a deeper folder."""
    return len(path.stem), len(path.parts)


def _original_first(log: NamedLog) -> tuple[object, ...]:
    return not log.is_known, plainest_first(log.path), log.first, -log.last, log.well


def _groups(logs: Sequence[NamedLog]) -> list[list[NamedLog]]:
    logs = sorted(logs, key=lambda log: (log.first, not log.is_known, -log.last))
    changes = {log: _first_changes(log) for log in _overlapping_an_earlier(logs)}
    moments = np.sort([time for own in changes.values() for time, _ in own])
    keys = np.unique([key for own in changes.values() for _, key in own])
    groups: list[list[NamedLog]] = []
    holders: dict[int, dict[int, None]] = defaultdict(dict)  # by key, the groups that have the reading, in order
    for log in logs:
        candidates = Counter(number for _, key in changes.get(log, ()) for number in holders[key])
        fitting = (number for number, _ in candidates.most_common(_MOST_CANDIDATES) if _fits(log, groups[number]))
        if (number := next(fitting, len(groups))) == len(groups):
            groups.append([])
        groups[number].append(log)
        inside = moments[np.searchsorted(moments, log.first) : np.searchsorted(moments, log.last, "right")]
        for rows in log.read(int(inside[0]), int(inside[-1])) if len(inside) else ():
            for stamps, values in _loss_readings(rows):
                own = _keys(stamps, values)
                for key in own[keys[np.searchsorted(keys, own) % len(keys)] == own].tolist():
                    holders[key][number] = None
    return groups


def _overlapping_an_earlier(logs: Sequence[NamedLog]) -> Iterator[NamedLog]:
    """Two wells that the lake knows are never joined, so neither need be read for the other's sake."""
    any_reach = new_reach = -np.inf
    for log in logs:
        if log.first <= (new_reach if log.is_known else any_reach):
            yield log
        any_reach = max(any_reach, log.last)
        new_reach = new_reach if log.is_known else max(new_reach, log.last)


def _first_changes(log: NamedLog) -> list[tuple[int, int]]:
    """The time and key of each channel's first reading that differs from its first."""
    for rows in log.read(log.first, log.last):
        changes = [
            (int(stamps[place]), int(_keys(stamps[place : place + 1], values[place : place + 1])[0]))
            for stamps, values in _loss_readings(rows)
            if (place := (values != values[0]).argmax())
        ]
        if changes:
            return changes
    return []


def _loss_readings(rows: pa.Table) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    stamps, present = times(rows), rows.column_names
    for channel in LOSS_CHANNELS:
        if channel in present and rows[channel].null_count < len(rows):
            known = ~np.isnan(values := rows[channel].to_numpy())
            yield stamps[known], values[known]


def _keys(stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    return stamps ^ (values.astype(np.float32).view(np.int32).astype(np.int64) << 32)


def _fits(log: NamedLog, group: Sequence[NamedLog]) -> bool:
    """The group's longest log answers for the others, which start no later than this one."""
    if log.is_known and any(other.is_known for other in group):
        return False
    other, lowest, highest = max(group, key=lambda other: other.last), dict[str, float](), dict[str, float]()
    for rows in log.read(log.first, min(log.last, other.last)):
        stamps = times(rows)
        for others in other.read(int(stamps[0]), int(stamps[-1])) if len(stamps) else ():
            _, here, there = np.intersect1d(stamps, times(others), assume_unique=True, return_indices=True)
            for channel in set(CHANNELS).intersection(rows.column_names, others.column_names):
                ours, theirs = rows[channel].to_numpy()[here], others[channel].to_numpy()[there]
                both = ~np.isnan(ours) & ~np.isnan(theirs)
                if not np.allclose(ours[both], theirs[both], rtol=_ROUNDING, atol=0):
                    return False
                lowest[channel] = ours[both].min(initial=lowest.get(channel, np.inf))
                highest[channel] = ours[both].max(initial=highest.get(channel, -np.inf))
    return any(lowest[channel] < highest[channel] for channel in LOSS_CHANNELS if channel in lowest)
