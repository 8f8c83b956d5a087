"""Finds a file's earlier rows among its new ones by their values, after a well's name or the clock was corrected."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lcspark.domain.channels import CHANNELS
from lcspark.domain.times import times
from lcspark.lake.intake import PARTS, Move
from lcspark.lake.series import DataFile, span_of
from lcspark.lake.store import Store

_MOST_ROWS = 200_000  # of a larger file, about this many are compared
_ENOUGH_ROWS = 20  # so many do not move by the very same time by chance
_MIXER = np.uint64(0x9E3779B97F4A7C15)  # odd, with its bits spread evenly


class _UniqueRows(NamedTuple):
    """Those whose values no other row has."""

    hashes: np.ndarray
    stamps: np.ndarray
    wells: np.ndarray  # by number


class MovedRows:
    def __init__(self, store: Store, files: Mapping[str, Sequence[DataFile]]) -> None:
        """`files` are the new rows, by well."""
        self._store, self._files = store, files
        self._one_in = 1 + sum(file.rows for own in files.values() for file in own) // _MOST_ROWS

    def within(self, well: str, old: Sequence[DataFile]) -> list[Move]:
        """End to end over `old`, or none. There are several where the clocks changed, or the days were misread."""
        if not old:
            return []
        before, after = self._distinct_rows([old]), self._new_rows
        _, here, there = np.intersect1d(before.hashes, after.hashes, assume_unique=True, return_indices=True)
        order = np.argsort(before.stamps[here])
        stamps, there = before.stamps[here[order]], there[order]
        ways = np.column_stack([after.wells[there], after.stamps[there] - stamps])
        _, way_of, counts = np.unique(ways, axis=0, return_inverse=True, return_counts=True)
        sure = counts[way_of.ravel()] >= np.clip(min(len(before.hashes), len(after.hashes)) / 2, 2, _ENOUGH_ROWS)
        if not sure.any():
            return []
        stamps, ways, (first, last), wells = stamps[sure], ways[sure], span_of(old), list(self._files)
        turns = np.flatnonzero(np.diff(ways, axis=0).any(axis=1)) + 1
        bounds = [first, *stamps[turns].tolist(), last + 1]
        return [
            Move(well=well, first=bounds[run], last=bounds[run + 1] - 1, to_well=wells[number], shift=shift)
            for run, (number, shift) in enumerate(ways[[0, *turns]].tolist())
        ]

    @cached_property
    def _new_rows(self) -> _UniqueRows:
        return self._distinct_rows(list(self._files.values()))

    def _distinct_rows(self, wells: Sequence[Sequence[DataFile]]) -> _UniqueRows:
        pieces = []
        for number, files in enumerate(wells):
            for file in files:
                rows = PARTS.conform(PARTS.read(self._store, file))
                hashes = np.zeros(len(rows), np.uint64)
                for channel in CHANNELS:
                    hashes = (hashes ^ rows[channel].fill_null(0).to_numpy().view(np.uint64)) * _MIXER
                    hashes ^= hashes >> np.uint64(32)
                chosen = hashes % np.uint64(self._one_in) == 0  # by value, so that both sides choose the same rows
                pieces.append(_UniqueRows(hashes[chosen], times(rows)[chosen], np.full(chosen.sum(), number)))
        found = _UniqueRows(*map(np.concatenate, zip(*pieces, strict=True)))
        _, places, counts = np.unique(found.hashes, return_index=True, return_counts=True)
        return _UniqueRows(*(column[places[counts == 1]] for column in found))
