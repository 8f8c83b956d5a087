"""Where in the ground a depth lies, by what `lcspark context` holds now. Nothing of it is stored with the results."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.detector.tracker.story import began_in_new_hole
from lcspark.domain.context import CONTEXT, SURVEYS
from lcspark.domain.rows import Row
from lcspark.lake import Lake
from lcspark.lake.scoring import RESULTS
from lcspark.workflows.context.vertical import surveyed

PLACES = pa.schema(
    [
        ("formation", pa.string()),
        ("section", pa.string()),
        ("tvd_m", pa.float64()),
        ("depth_doubt", pa.string()),  # why the mud may be going elsewhere than to the bottom of the hole
        ("cost", pa.float64()),
        ("currency", pa.string()),
    ]
)
_OFF_BOTTOM_M = 10  # more than the bit is lifted to work a stand's last metres
_NEAR_M = 30  # a logged vertical depth stands for so far along the hole


@dataclass(frozen=True)
class WellContext:
    tops: Sequence[Row] = ()  # downwards, as are the sections
    sections: Sequence[Row] = ()
    survey: pa.Table = field(default_factory=SURVEYS.empty_table)
    header: Row = field(default_factory=dict)
    logged: tuple[np.ndarray, np.ndarray] | None = None  # depths, and the `tvd` channel at each

    def formations(self, depths_m: np.ndarray) -> np.ndarray:
        return _names(self.tops, "formation", "base_m", depths_m)

    def section_names(self, depths_m: np.ndarray) -> np.ndarray:
        return _names(self.sections, "section", "bottom_m", depths_m)

    def vertical(self, depths_m: np.ndarray) -> np.ndarray:
        """By the survey, or else by the log's own channel. NaN with neither."""
        if len(self.survey):
            return self._surveyed(depths_m)
        if self.logged is None:
            return np.full(len(depths_m), np.nan)
        along, down = self.logged
        nearest = np.minimum(np.searchsorted(along, depths_m - _NEAR_M), len(along) - 1)
        return np.where(np.abs(along[nearest] - depths_m) <= _NEAR_M, np.interp(depths_m, along, down), np.nan)

    @cached_property
    def _surveyed(self) -> Callable[[np.ndarray], np.ndarray]:
        return surveyed(self.survey)


NO_CONTEXT = WellContext()


def _names(intervals: Sequence[Row], name: str, bottom: str, depths_m: np.ndarray) -> np.ndarray:
    """Objects, None where no interval holds the depth. An interval holds its top."""
    names = np.array([None, *(it[name] for it in intervals)], object)
    bottoms = np.array([np.inf, *(np.inf if it[bottom] is None else it[bottom] for it in intervals)])
    places = np.searchsorted([it["top_m"] for it in intervals], depths_m, "right")
    return names[np.where(depths_m <= bottoms[places], places, 0)]


def well_contexts(lake: Lake) -> defaultdict[str, WellContext]:
    parts = defaultdict[str, Row](dict)
    for table in ("tops", "sections"):
        for well, rows in by_well(lake.read(table, CONTEXT[table]), "top_m").items():
            parts[well][table] = rows.to_pylist()
    for well, rows in by_well(lake.read("surveys", SURVEYS), "md_m").items():
        parts[well]["survey"] = rows
    for header in lake.read("well_headers", CONTEXT["well_headers"]).to_pylist():
        parts[header["well"]]["header"] = header
    if lake.has("hole_depths"):
        depths = lake.dataset("hole_depths", RESULTS["hole_depths"])
        logged = depths.to_table(["well", "depth_m", "tvd"], pc.field("tvd") > 0)
        for well, rows in by_well(logged, "depth_m").items():
            parts[well]["logged"] = rows["depth_m"].to_numpy(), rows["tvd"].to_numpy()
    return defaultdict(WellContext, {well: WellContext(**its) for well, its in parts.items()})


def by_well(rows: pa.Table, order: str) -> dict[str, pa.Table]:
    rows = rows.sort_by([("well", "ascending"), (order, "ascending")])
    counts = rows["well"].value_counts()
    ends = np.cumsum(counts.field("counts").to_numpy()).tolist()
    return {
        well: rows.slice(start, end - start)
        for well, start, end in zip(counts.field("values").to_pylist(), [0, *ends], ends, strict=False)
    }


def depth_of(event: Row) -> float | None:
    """The bottom of the hole, where new rock is met."""
    return event["hole_depth_m"] or event["bit_depth_m"] or None


def place(events: Sequence[Row], context: WellContext) -> None:
    """Give one well's events the columns of `PLACES`."""
    depths = np.array([depth_of(event) for event in events], np.float64)
    places = zip(context.formations(depths), context.section_names(depths), context.vertical(depths), strict=True)
    price = context.header.get("mud_cost_per_m3")
    for event, (formation, section, tvd_m) in zip(events, places, strict=True):
        event |= {"formation": formation, "section": section, "depth_doubt": _doubt(event)}
        event["tvd_m"] = None if np.isnan(tvd_m) else round(float(tvd_m), 2)
        if price is not None:
            event |= {"cost": round(price * event["volume_m3"], 2), "currency": context.header["currency"]}


def _doubt(event: Row) -> str | None:
    if depth_of(event) is None:
        return "no depth was logged"
    if event["hole_depth_m"] and event["bit_depth_m"] and event["hole_depth_m"] - event["bit_depth_m"] > _OFF_BOTTOM_M:
        return "off bottom"
    if event["rig_state"] == "drilling" or began_in_new_hole(event["evidence"]):
        return None
    return "no new hole" if event["hole_depth_m"] else "only the bit depth was logged"
