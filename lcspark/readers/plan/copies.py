"""Finds the wells that are one well under two names, because a file that names its well was renamed or copied.

Two logs are of one well if they give the same readings wherever they share a time, and the pits or returns move in that
time: shut-down rigs all look alike. Comparing every pair would take the square of their number, so each log is known by
its first change, which any log that starts no later and is of the same well must also hold.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import PurePosixPath
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS
from lcspark.domain.times import times
from lcspark.readers.plan.well_names import tidy
from lcspark.readers.problems import quoted

_ROUNDING = 1e-6  # a share of the value: a copy may have been through 32-bit numbers
_MOST_CANDIDATES = 20  # of the wells that share a log's first change; in a real field it is one or two
_BLOCK_ROWS = 50_000  # compared at once
_PLACES = {name: place for place, name in enumerate(CHANNELS)}
_LOSS_PLACES = [_PLACES[name] for name in LOSS_CHANNELS]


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


class _Row(NamedTuple):
    time: int
    values: np.ndarray  # of every channel, NaN where there is none
    keys: list[int]  # one for each of its pit and returns readings


def _groups(logs: Sequence[NamedLog]) -> list[list[NamedLog]]:
    logs = sorted(logs, key=lambda log: (log.first, not log.is_known, -log.last))
    changes = {log: _first_changes(log) for log in _overlapping_an_earlier(logs)}
    moments = np.sort([row.time for own in changes.values() for row in own])
    keys = np.unique([key for own in changes.values() for row in own for key in row.keys])
    groups: list[list[NamedLog]] = []
    holders: dict[int, dict[int, np.ndarray]] = defaultdict(dict)  # by key, each group that has it, with its row
    for log in logs:
        candidates = sorted({number for row in changes.get(log, ()) for number in _groups_with(row, holders)})
        fitting = (number for number in candidates[:_MOST_CANDIDATES] if _fits(log, groups[number]))
        if (number := next(fitting, len(groups))) == len(groups):
            groups.append([])
        groups[number].append(log)
        for row in _rows_with(keys, moments, log):
            for key in row.keys:
                holders[key][number] = row.values
    return groups


def _groups_with(row: _Row, holders: Mapping[int, Mapping[int, np.ndarray]]) -> Iterable[int]:
    theirs = {number: values for key in row.keys for number, values in holders[key].items()}
    differences = _differ(row.values, np.reshape([*theirs.values()], (-1, len(CHANNELS)))).sum(axis=1)
    return compress(theirs, differences == 0)


def _overlapping_an_earlier(logs: Sequence[NamedLog]) -> Iterator[NamedLog]:
    """Two wells that the lake knows are never joined, so neither need be read for the other's sake."""
    any_reach = new_reach = -np.inf
    for log in logs:
        if log.first <= (new_reach if log.is_known else any_reach):
            yield log
        any_reach = max(any_reach, log.last)
        new_reach = new_reach if log.is_known else max(new_reach, log.last)


def _first_changes(log: NamedLog) -> list[_Row]:
    """The rows in which each of the pits and returns first moves."""
    for stamps, values in _readings(log, log.first, log.last):
        loss = values[:, _LOSS_PLACES]
        has_moved = np.fmax.accumulate(loss) > np.fmin.accumulate(loss)
        if len(places := np.unique(has_moved.argmax(axis=0)[has_moved[-1]])):
            return _rows(stamps[places], values[places])
    return []


def _rows_with(keys: np.ndarray, moments: np.ndarray, log: NamedLog) -> Iterator[_Row]:
    """Those that have one of `keys`. Both they and their `moments` are in order."""
    inside = moments[np.searchsorted(moments, log.first) : np.searchsorted(moments, log.last, "right")]
    for stamps, values in _readings(log, int(inside[0]), int(inside[-1])) if len(inside) else ():
        own = _keys(stamps, values)
        wanted = (keys[np.searchsorted(keys, own) % len(keys)] == own).any(axis=1)
        yield from _rows(stamps[wanted], values[wanted])


def _rows(stamps: np.ndarray, values: np.ndarray) -> list[_Row]:
    return [
        _Row(int(time), row, keys[~np.isnan(row[_LOSS_PLACES])].tolist())
        for time, row, keys in zip(stamps, values, _keys(stamps, values), strict=True)
    ]


def _keys(stamps: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Each pit or returns reading and its time, as one number."""
    bits = values[:, _LOSS_PLACES].astype(np.float32).view(np.int32).astype(np.int64)
    return stamps[:, None] ^ (bits << 32)


def _readings(log: NamedLog, first: int, last: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Times, and a row of every channel for each."""
    for table in log.read(first, last):
        for start in range(0, len(table), _BLOCK_ROWS):
            rows = table.slice(start, _BLOCK_ROWS)
            values = np.full((len(rows), len(CHANNELS)), np.nan)
            for name, column in zip(rows.column_names, rows.columns, strict=True):
                if name in _PLACES and column.null_count < len(rows):
                    values[:, _PLACES[name]] = column.to_numpy()
            yield times(rows), values


def _differ(ours: np.ndarray, theirs: np.ndarray) -> np.ndarray:
    """A missing reading differs from none."""
    return np.abs(ours - theirs) > _ROUNDING * np.abs(theirs)


def _fits(log: NamedLog, group: Sequence[NamedLog]) -> bool:
    """The group's longest log answers for the others, which start no later than this one."""
    if log.is_known and any(other.is_known for other in group):
        return False
    other = max(group, key=lambda other: other.last)
    lowest = highest = np.full(len(_LOSS_PLACES), np.nan)
    for stamps, values in _readings(log, log.first, min(log.last, other.last)):
        for other_stamps, other_values in _readings(other, int(stamps[0]), int(stamps[-1])):
            _, here, there = np.intersect1d(stamps, other_stamps, assume_unique=True, return_indices=True)
            ours, theirs = values[here], other_values[there]
            if _differ(ours, theirs).any():
                return False
            shared = np.where(np.isnan(theirs), np.nan, ours)[:, _LOSS_PLACES]
            lowest, highest = np.fmin.reduce(np.vstack([lowest, shared])), np.fmax.reduce(np.vstack([highest, shared]))
    return bool((lowest < highest).any())
