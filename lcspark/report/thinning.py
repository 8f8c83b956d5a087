"""A well's rows cut down to what a page can draw, a table at a time. Times are microseconds since 1970."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
import pyarrow as pa

from lcspark.domain.grid import BIN_US, TICK_BINS
from lcspark.domain.times import times

FINEST_US = TICK_BINS * BIN_US


def bucket_edges(spans: Sequence[tuple[int, int, int]]) -> np.ndarray:
    """Edges that give each (start, end, count) about that many buckets, of whole ticks so that none is half full."""
    tick, grids = FINEST_US, []
    for start, end, count in spans:
        step = tick * 2 ** max(math.ceil(math.log2(max(end - start, 1) / count / tick)), 0)  # so that grids nest
        grids.append(np.arange(start // step * step, end + step, step))
    edges = np.sort(np.concatenate(grids))
    return edges[np.append(True, edges[1:] != edges[:-1])]  # `np.unique` hashes them, which is slower


class Extremes:
    """The least and greatest value of each column in each bucket (edge, next edge], so that no spike is lost."""

    def __init__(self, columns: Sequence[str], edges: np.ndarray) -> None:
        self.columns, self.edges = columns, edges
        self.found: dict[str, np.ndarray] = {}  # (2, bucket), NaN where a bucket has no value

    def add(self, table: pa.Table) -> None:
        if not len(stamps := times(table)):
            return
        first, end = _touched(self.edges, stamps[0], stamps[-1])
        bounds = stamps.searchsorted(self.edges[first : end + 1], "right")
        filled = np.flatnonzero(np.diff(bounds))
        starts, places, present = bounds[filled], first + filled, set(table.column_names)
        for column in self.columns if len(filled) else ():
            if column in present:
                values = table[column].to_numpy()[: bounds[-1]]
                if column not in self.found:
                    self.found[column] = np.full((2, len(self.edges) - 1), np.nan)
                for ends, pick in zip(self.found[column], (np.fmin, np.fmax), strict=True):
                    ends[places] = pick(ends[places], pick.reduceat(values, starts))

    def middles(self, column: str) -> np.ndarray:
        """Halfway between the two, in each bucket."""
        return self.found[column].mean(axis=0) if column in self.found else np.full(len(self.edges) - 1, np.nan)


def _touched(edges: np.ndarray, start: int, end: int) -> tuple[int, int]:
    """The place of the first stretch (edge, next edge] that meets these times, and that after the last."""
    first, last = edges.searchsorted([start, end]).tolist()
    return max(first - 1, 0), min(last, len(edges) - 1)


class Runs:
    """A text column of `scores` as stretches of one value. Each begins where the one before ended."""

    def __init__(self, column: str, first: int) -> None:
        self.column, self.words = column, dict[str, int]()
        self._ends, self._codes = [np.array([first])], [np.empty(0, np.int64)]

    def add(self, table: pa.Table) -> None:
        if self.column in table.column_names and len(table):
            coded = table[self.column].combine_chunks()
            places = coded.indices.to_numpy()
            lasts = np.append(np.flatnonzero(places[1:] != places[:-1]), len(places) - 1)
            codes = np.array([self.words.setdefault(word, len(self.words)) for word in coded.dictionary.to_pylist()])
            self._ends.append(times(table)[lasts])
            self._codes.append(codes[places[lasts]])

    @cached_property  # so it is to be read only after the last `add`
    def edges(self) -> np.ndarray:
        return np.concatenate(self._ends)

    @cached_property
    def codes(self) -> np.ndarray:
        return np.concatenate(self._codes)

    def lengths(self, start: int, end: int) -> dict[str, int]:
        """How long each value held between these times."""
        first, last = _touched(self.edges, start, max(start, end))
        edges = np.minimum(np.maximum(self.edges[first : last + 1], start), end)
        held = np.bincount(self.codes[first:last], edges[1:] - edges[:-1], len(self.words)).tolist()
        return {word: int(length) for word, length in zip(self.words, held, strict=True) if length}
