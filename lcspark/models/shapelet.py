"""A shapelet, and where it was cut from."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from lcspark.signals.distances import Normalisation, case_distances


@dataclass(frozen=True)
class Shapelet:
    values: tuple[float, ...]
    channel: int  # its place among the cases' channels
    case: int
    start: int  # its first row in that case
    gain: float  # bits of information about its case's class
    channel_name: str | None = None
    well: str | None = None
    time: str | None = None  # of its last row, ISO 8601

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Shapelet":
        return replace(cls(**fields), values=tuple(fields["values"]))


def distances_to(
    cases: np.ndarray, channels: Sequence[int], shapes: Sequence[Any], normalise: Normalisation
) -> np.ndarray:
    """(case, shape): the least distance from each shape to its own channel of each (case, channel, time)."""
    out = np.empty((len(shapes), len(cases)), cases.dtype)
    for channel in set(channels):
        places = [place for place, own in enumerate(channels) if own == channel]
        out[places] = case_distances(cases[:, channel], [shapes[place] for place in places], normalise).T
    return out.T
