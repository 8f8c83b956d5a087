"""Which events look alike, by dynamic time warping of their returns and pits against what was expected."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.times import MINUTE_US
from lcspark.lake import Lake
from lcspark.workflows.labels.verdicts import JUDGED_EVENTS
from lcspark.workflows.review.history import History, Samples, lake_histories

COLUMNS = ("returns_pct_of_expected", "pit_unexplained_m3")
_POINTS, _WARP_POINTS = 32, 8
_BEFORE_ONSET, _SHORTEST = 5 * MINUTE_US, 15 * MINUTE_US
# Differences count in full below these sizes, and as ratios above them, so that total losses do not swamp seepage.
_RETURNS_SCALE_PCT, _PIT_SCALE_M3 = 10, 1
_COMPARISONS, _SHORTEST_LIST = 100_000, 10
_NEAREST_IN_SIZE, _ASKED_AT_ONCE = 4000, 256  # the first is on each side
_PAIRS_AT_ONCE = 512  # so that their costs stay in the cache


class Outlines:
    """Each of a well's events, stretched to one length: (event, point, 2)."""

    def __init__(self, history: History) -> None:
        spans = np.array([history.span(event) for event in history.events], np.int64).reshape(-1, 2)
        starts, ends = spans[:, 0] - _BEFORE_ONSET, np.maximum(spans[:, 1], spans[:, 0] + _SHORTEST)
        at = starts[:, None] + (ends - starts)[:, None] * np.arange(_POINTS) // (_POINTS - 1)
        self._samples = [Samples(column, at) for column in COLUMNS]

    def add(self, table: pa.Table) -> None:
        for samples in self._samples:
            samples.add(table)

    def array(self) -> np.ndarray:
        returns, pit = (_bridged(it.values, usual) for it, usual in zip(self._samples, (100, 0), strict=True))
        return np.arcsinh(np.stack([(100 - returns) / _RETURNS_SCALE_PCT, (pit[:, :1] - pit) / _PIT_SCALE_M3], axis=-1))


def _bridged(values: np.ndarray, usual: float) -> np.ndarray:
    """Straight across a connection or a gap. A sensor that the well lacks shows nothing unusual."""
    points, bridged = np.arange(_POINTS), np.full(values.shape, float(usual))
    for row, known in enumerate(np.isfinite(values)):
        if known.any():
            bridged[row] = np.interp(points, points[known], values[row, known])
    return bridged


def warped_distances(ones: np.ndarray, others: np.ndarray) -> np.ndarray:
    """tslearn's `dtw` in a Sakoe-Chiba band, for many pairs of outlines at once.

    Importing tslearn takes over 2 s, so a rig day's scan with its report would miss its 3 s.
    """
    ones, others = (np.ascontiguousarray(outlines.transpose(2, 1, 0)) for outlines in (ones, others))
    # The least cost of a path to each point of the other outline, after a column that stands for its start.
    above = np.full((_POINTS + 1, ones.shape[2]), np.inf)
    above[0] = 0
    for point in range(_POINTS):
        first, end = max(point - _WARP_POINTS, 0), min(point + _WARP_POINTS + 1, _POINTS)
        costs = ((ones[:, point, None] - others[:, first:end]) ** 2).sum(axis=0)
        row = np.full_like(above, np.inf)
        for other, cost, before in zip(
            range(first, end), costs, np.minimum(above[:-1], above[1:])[first:], strict=False
        ):
            row[other + 1] = cost + np.minimum(before, row[other])
        above = row
    return np.sqrt(above[-1])


def nearest(outlines: np.ndarray, asked: Sequence[int], count: int) -> list[list[tuple[int, float]]]:
    """For each event asked about, the `count` others nearest to it, as (place, distance).

    When there are too many pairs to warp them all, only those nearest without warping are tried.
    """
    if len(outlines) < 2:
        return [[] for _ in asked]
    tried = min(max(_COMPARISONS // len(asked), _SHORTEST_LIST, count), len(outlines) - 1)
    others = _nearest_unwarped(outlines, np.asarray(asked), tried)
    pairs = np.stack([np.repeat(asked, tried), others.ravel()])
    batches = np.array_split(pairs, -(-others.size // _PAIRS_AT_ONCE), axis=1)
    distances = np.concatenate([warped_distances(*outlines[batch]) for batch in batches]).reshape(others.shape)
    return [
        [(int(places[it]), float(lengths[it])) for it in np.argsort(lengths, kind="stable")[:count]]
        for places, lengths in zip(others, distances, strict=True)
    ]


def _nearest_unwarped(outlines: np.ndarray, asked: np.ndarray, count: int) -> np.ndarray:
    """Outlines that are near each other are of about one size, so in a large field only those are compared."""
    flat = outlines.reshape(len(outlines), -1).astype(np.float32)
    sizes = (flat**2).sum(axis=1)
    by_size = np.argsort(sizes, kind="stable")
    flat, sizes, ranks = flat[by_size], sizes[by_size], np.argsort(by_size)[asked]
    others, reach = np.empty((len(asked), count), np.int64), max(_NEAREST_IN_SIZE, count)
    for rows in np.array_split(np.argsort(ranks), -(-len(asked) // _ASKED_AT_ONCE)):
        own = ranks[rows]
        first, end = max(own[0] - reach, 0), own[-1] + reach + 1
        unwarped = sizes[first:end] - 2 * flat[own] @ flat[first:end].T
        unwarped[np.arange(len(own)), own - first] = np.inf
        others[rows] = by_size[first + np.argpartition(unwarped, count - 1)[:, :count]]
    return np.sort(others)


def similar_events(lake: Lake, event_id: str, count: int = 5, progress: Progress = no_progress) -> pa.Table:
    """The rows of `judged_events` most like this event, nearest first, each with its `distance`."""
    histories = [history for history in lake_histories(lake) if history.events]
    events = [event for history in histories for event in history.events]
    asked = [place for place, event in enumerate(events) if event["event_id"] == event_id]
    if not asked:
        raise InputError(f"the lake has no event {event_id!r}; see `SELECT event_id FROM events`")
    arrays = []
    for done, history in enumerate(histories, 1):
        outlines = Outlines(history)
        for table in history.read(COLUMNS):
            outlines.add(table)
        arrays.append(outlines.array())
        progress(done, len(histories))
    found = nearest(np.concatenate(arrays), asked, count)[0]
    rows = [events[place] | {"distance": round(distance, 3)} for place, distance in found]
    return pa.Table.from_pylist(rows, JUDGED_EVENTS.append(pa.field("distance", pa.float64())))
