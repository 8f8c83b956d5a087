"""What the labels say about one well, at any time. Times are microseconds since 1970, in UTC."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.times import SECOND_US

LOSS, NORMAL, UNKNOWN = 1, 0, -1


@dataclass(frozen=True)
class Loss:
    start: int
    end: int
    tolerance: int
    volume_m3: float | None


@dataclass(frozen=True)
class Truth:
    losses: tuple[Loss, ...]  # in order; labels that touch or overlap are one loss
    normal: np.ndarray  # (interval, 2), closed
    ignored: np.ndarray

    @classmethod
    def by_well(cls, labels: pa.Table) -> dict[str, "Truth"]:
        """From a table with the fixed columns of `labels`, and any of its optional ones."""
        for name in ("start_time", "end_time"):
            labels = labels.set_column(labels.schema.get_field_index(name), name, pc.cast(labels[name], pa.int64()))
        rows: dict[str, list[dict]] = {}
        for row in labels.sort_by([("well", "ascending"), ("start_time", "ascending")]).to_pylist():
            rows.setdefault(row["well"], []).append(row)
        return {well: cls(_losses(own), _spans(own, "normal"), _spans(own, "ignore")) for well, own in rows.items()}

    def at(self, times: np.ndarray) -> np.ndarray:
        """LOSS, NORMAL or UNKNOWN. A loss's tolerance, about its start and after its end, is UNKNOWN."""
        labels = np.full(len(times), UNKNOWN, np.int8)
        labels[within(times, self.normal)] = NORMAL
        labels[within(times, self.ignored)] = UNKNOWN
        labels[within(times, self.catching_spans())] = UNKNOWN
        labels[within(times, self._sure_spans())] = LOSS
        return labels

    def catching_spans(self) -> np.ndarray:
        """For each loss, when an alarm counts as catching it."""
        spans = [(loss.start - loss.tolerance, loss.end + loss.tolerance) for loss in self.losses]
        return np.array(spans, np.int64).reshape(-1, 2)

    @property
    def known_us(self) -> int:
        """How much time is labelled loss or normal."""
        edges = np.unique(np.vstack([self.normal, self.ignored, self.catching_spans(), self._sure_spans()]))
        return int(np.diff(edges)[self.at((edges[1:] + edges[:-1]) // 2) != UNKNOWN].sum())

    @property
    def last_time(self) -> int:
        """Nothing later is known."""
        return int(np.vstack([self.normal, self.ignored, self.catching_spans()]).max())

    def _sure_spans(self) -> np.ndarray:
        """However rounded its times, a short loss keeps its second half."""
        spans = [(it.start + min(it.tolerance, (it.end - it.start) // 2), it.end) for it in self.losses]
        return np.array(spans, np.int64).reshape(-1, 2)


def within(times: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """Whether each time lies in any of the closed spans, which may overlap."""
    begun = np.searchsorted(np.sort(spans[:, 0]), times, "right")
    return begun > np.searchsorted(np.sort(spans[:, 1]), times, "left")


def _spans(rows: list[dict], label: str) -> np.ndarray:
    spans = [(row["start_time"], row["end_time"]) for row in rows if row["label"] == label]
    return np.array(spans, np.int64).reshape(-1, 2)


def _losses(rows: list[dict]) -> tuple[Loss, ...]:
    losses: list[Loss] = []
    for row in rows:
        if row["label"] == "loss":
            loss = Loss(
                row["start_time"], row["end_time"], (row.get("tolerance_s") or 0) * SECOND_US, row.get("volume_m3")
            )
            if losses and loss.start <= losses[-1].end:
                first = losses.pop()
                volumes = [each.volume_m3 for each in (first, loss) if each.volume_m3 is not None]
                # Labels that overlap tell of the same mud; those that only touch follow on.
                volume = (sum if loss.start == first.end else max)(volumes) if volumes else None
                loss = Loss(first.start, max(first.end, loss.end), first.tolerance, volume)
            losses.append(loss)
    return tuple(losses)
