"""What a column's values show of its sensor: whether it is live, constant, empty or a copy of another."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

_ROWS_TO_TELL_A_COPY = 20
_OUT_OF_STEP = 1e-7  # the most by which rounding brings a correlation below 1


@dataclass(slots=True)
class Evidence:
    """What has been seen of a column's values, in the file's own unit."""

    count: int = 0
    low: float = np.inf
    high: float = -np.inf
    own: bool = False  # it has varied, and not as a copy of another channel
    unreadable: str = ""  # a cell that is no number

    def joined(self, other: "Evidence") -> "Evidence":
        low = self.low if self.low < other.low else other.low
        high = self.high if self.high > other.high else other.high
        own = self.own or other.own or (self.low == self.high and other.low == other.high and high > low)
        return Evidence(self.count + other.count, low, high, own, self.unreadable or other.unreadable)

    @property
    def has_readings(self) -> bool:
        """A meter that is not in use reads 0."""
        return self.high > 0

    @property
    def health(self) -> str:
        return "live" if self.own else "empty" if not self.count else "constant" if self.low == self.high else "copied"


def joined(earlier: Mapping[int, Evidence], later: Mapping[int, Evidence]) -> dict[int, Evidence]:
    """Column by column."""
    return {**earlier, **{place: earlier[place].joined(it) if place in earlier else it for place, it in later.items()}}


def evidence_of(
    values: np.ndarray, starts: Sequence[int], originals: Iterable[np.ndarray] = (), unreadable: str = ""
) -> list[Evidence]:
    """For each file's rows, which begin at `starts`. `originals` are the columns that this one might copy."""
    if not len(values):
        return [Evidence(unreadable=unreadable)]
    edges = np.array([*starts, len(values)])
    counts = np.diff(edges)
    lows, highs = np.minimum.reduceat(values, edges[:-1]), np.maximum.reduceat(values, edges[:-1])
    if np.isnan(lows).any():
        counts = counts - np.add.reduceat(np.isnan(values), edges[:-1])
        lows, highs = np.fmin.reduceat(values, edges[:-1]), np.fmax.reduceat(values, edges[:-1])
    own = highs > lows
    for original in originals:
        if own.any() and (len(starts) > 1 or _may_be_in_step(values, original, float(highs[0] - lows[0]))):
            own &= ~_are_copies(values, original, edges)
    return [
        Evidence(count, low, high, is_own) if count else Evidence(unreadable=unreadable)
        for count, low, high, is_own in zip(counts.tolist(), lows.tolist(), highs.tolist(), own.tolist(), strict=True)
    ]


def _may_be_in_step(values: np.ndarray, original: np.ndarray, spread: float) -> bool:
    """A quick first test. In a copy, no value strays far from one straight line through the others."""
    ends = original.argmin(), original.argmax()
    (low, high), (at_low, at_high) = (it.take(ends).tolist() for it in (original, values))
    if not high > low:  # it is constant, or has gaps
        return True
    strays = np.abs(values - at_low - (original - low) * ((at_high - at_low) / (high - low)))
    # Twice the most that a correlation so near to 1 leaves for any one row, since the two ends may stray too.
    return not strays.max() > spread * (2 * _OUT_OF_STEP * len(values)) ** 0.5


def _are_copies(values: np.ndarray, original: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Equal, or the same up to scale, offset and rounding."""

    def sums(terms: np.ndarray) -> np.ndarray:
        return np.add.reduceat(terms, edges[:-1])

    both = ~np.isnan(values + original)
    counts = sums(both)
    copies = (counts > 0) & (sums(values == original) == counts)
    with np.errstate(all="ignore"):
        ours, theirs = (
            (column - np.repeat(sums(column) / counts, np.diff(edges))) * both
            for column in (np.where(both, values, 0), np.where(both, original, 0))
        )
        in_step = sums(ours * theirs) / np.sqrt(sums(ours * ours) * sums(theirs * theirs)) > 1 - _OUT_OF_STEP
    for file in np.flatnonzero(in_step & ~copies):
        rows = slice(edges[file], edges[file + 1])
        copies[file] = len(np.unique(values[rows][both[rows]][:5000])) >= _ROWS_TO_TELL_A_COPY
    return copies
