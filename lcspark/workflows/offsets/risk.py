"""The risk of a formation: the share of the wells through it that lost mud there."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import zip_longest
from statistics import median

import pyarrow as pa

from lcspark.domain.rows import Row
from lcspark.evaluation.shares import wilson_interval
from lcspark.workflows.context.placing import depth_of
from lcspark.workflows.context.settling import spelling_key
from lcspark.workflows.offsets.wells import OffsetWell

RISKS = pa.schema(
    [
        ("formation", pa.string()),
        ("top_m", pa.float64()),
        *((name, pa.float64()) for name in ("risk", "risk_low", "risk_high")),
        *((name, pa.int64()) for name in ("wells_with_losses", "wells_scored")),
        *((name, pa.float64()) for name in ("metres_scored", "volume_m3", "m3_per_1000_m")),
        *((name, pa.string()) for name in ("lost_in", "held_in")),
    ]
)
_NEARLY_ALL = 0.95  # of a formation; every connection leaves a metre or two unscored


@dataclass(frozen=True)
class Passage:
    """One well's, through one formation."""

    well: OffsetWell
    losses: Sequence[Row]
    scored_m: int
    thickness_m: float
    ends_inside: bool  # so the formation is thicker than the well shows

    @property
    def volume_m3(self) -> float:
        return sum(event["volume_m3"] for event in self.losses)

    @property
    def weight(self) -> float:
        """A well that lost nothing is evidence only for the part in which a loss could have been seen."""
        share = self.scored_m / max(self.thickness_m, self.scored_m, 1)
        return 1.0 if self.losses or share >= _NEARLY_ALL else share


@dataclass(frozen=True)
class Risk:
    formation: str
    top_m: float | None  # in the planned well
    lost: Sequence[Passage]
    held: Sequence[Passage]

    @property
    def _wells(self) -> float:
        return sum(it.weight for it in (*self.lost, *self.held))

    @property
    def share(self) -> float | None:
        return len(self.lost) / self._wells if self._wells else None

    @property
    def interval(self) -> tuple[float, float]:
        return wilson_interval(len(self.lost), self._wells) if self._wells else (0.0, 1.0)

    @property
    def volume_m3(self) -> float:
        return sum(it.volume_m3 for it in self.lost)

    @property
    def scored_m(self) -> int:
        return sum(it.scored_m for it in (*self.lost, *self.held))

    @property
    def m3_per_1000_m(self) -> float | None:
        return 1000 * self.volume_m3 / self.scored_m if self.scored_m else None


def ranked_risks(wells: Sequence[OffsetWell], planned_tops: Sequence[Row] | None = None) -> list[Risk]:
    """The plan's formations, or else all that the wells have, by the low end of each interval.

    So one well that lost comes after five of six. Of those with no loss, the least known comes first.
    """
    passages = defaultdict[str, list[Passage]](list)
    for well in wells:
        for formation, passage in _passages(well):
            passages[spelling_key(formation)].append(passage)
    for own in passages.values():
        usual_m = median([it.thickness_m for it in own if not it.ends_inside] or [it.thickness_m for it in own])
        own[:] = [replace(it, thickness_m=max(it.thickness_m, usual_m)) if it.ends_inside else it for it in own]
    tops = planned_tops or [top | {"top_m": None} for well in wells for top in well.context.tops]
    risks: dict[str, Risk] = {}
    for top in tops:
        if (key := spelling_key(top["formation"])) not in risks:
            lost = sorted((it for it in passages[key] if it.losses), key=lambda it: -it.volume_m3)
            risks[key] = Risk(top["formation"], top["top_m"], lost, [it for it in passages[key] if not it.losses])
    return sorted(risks.values(), key=lambda it: (-it.interval[0], -(it.m3_per_1000_m or 0), -it.interval[1]))


def _passages(well: OffsetWell) -> Iterator[tuple[str, Passage]]:
    """Those that say anything: with a loss, or with hole that was scored."""
    losses = [event for event in well.events if event["counts_as"] == "loss"]
    scored = Counter(well.metres["formation"].filter(well.metres["scored"]).to_pylist())
    deepest_m = max([0.0, *well.metres["depth_m"][-1:].to_pylist(), *(depth_of(it) or 0 for it in losses)])
    thickness = defaultdict[str, float](float)
    for top, below in zip_longest(well.context.tops, well.context.tops[1:]):
        base_m = top["base_m"] or (below["top_m"] if below else max(deepest_m, top["top_m"]))
        thickness[top["formation"]] += base_m - top["top_m"]
    unbounded = [top["formation"] for top in well.context.tops[-1:] if not top["base_m"]]
    for formation, thickness_m in thickness.items():
        own = [event for event in losses if event["formation"] == formation]
        if own or scored[formation]:
            yield formation, Passage(well, own, scored[formation], thickness_m, formation in unbounded)


def as_table(risks: Sequence[Risk]) -> pa.Table:
    def rounded(value: float | None) -> float | None:
        return None if value is None else round(value, 3)

    rows = [
        {
            "formation": it.formation,
            "top_m": rounded(it.top_m),
            "risk": rounded(it.share),
            "risk_low": rounded(it.interval[0]),
            "risk_high": rounded(it.interval[1]),
            "wells_with_losses": len(it.lost),
            "wells_scored": len(it.lost) + len(it.held),
            "metres_scored": it.scored_m,
            "volume_m3": rounded(it.volume_m3),
            "m3_per_1000_m": rounded(it.m3_per_1000_m),
            "lost_in": ", ".join(passage.well.name for passage in it.lost),
            "held_in": ", ".join(passage.well.name for passage in it.held),
        }
        for it in risks
    ]
    return pa.Table.from_pylist(rows, RISKS)
