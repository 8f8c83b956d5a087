"""`drilled_metres`: each metre of new hole once, with where it lies and whether a loss in it could have been seen."""

from collections.abc import Mapping

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.tables import DRILLING_CONDITIONS, HOLE_DEPTHS, TIME
from lcspark.domain.times import HOUR_US, times
from lcspark.evaluation.truth import within
from lcspark.lake import Lake
from lcspark.workflows.context.placing import WellContext, by_well

CONDITIONS = tuple(it for it in DRILLING_CONDITIONS if it != "tvd")  # that one goes into `tvd_m`
DRILLED_METRES = pa.schema(
    [
        ("well", pa.string()),
        ("depth_m", pa.float64()),  # of its middle
        ("time", TIME),
        ("scored", pa.bool_()),
        ("in_event", pa.bool_()),
        ("formation", pa.string()),
        ("section", pa.string()),
        ("tvd_m", pa.float64()),
        *((channel, pa.float64()) for channel in CONDITIONS),
    ]
)
_FASTEST_M_H = 300
# A depth that leaps further than this in a tick has been reset. A shorter leap may be a log that is coarse or late.
_LONGEST_STEP_M, _ANY_STEP_M = 30, 2
_MOST_UNSEEN_M = 2000  # drilled while no depth was logged
_WATCHED_STEP_M = 10  # a longer one was mostly drilled before the tick that is scored


def drilled_metres(lake: Lake, events: pa.Table, contexts: Mapping[str, WellContext]) -> pa.Table:
    """`events` are the lake's judged ones."""
    undismissed = events.filter(pc.field("counts_as") != "dismissed")
    own_events, tables = by_well(undismissed, "onset_time"), [DRILLED_METRES.empty_table()]
    for well, depths in by_well(lake.read("hole_depths", HOLE_DEPTHS), "time").items():
        rows, middles, is_scored = _new_hole(depths)
        at, its, context = depths.take(rows), own_events.get(well, undismissed[:0]), contexts[well]
        spans = np.column_stack([times(its, "onset_time"), times(its, "last_seen_time")])
        columns = {"well": at["well"], "depth_m": middles, "time": at["time"], "scored": is_scored}
        columns |= {
            "in_event": within(times(at), spans),
            "tvd_m": pa.array(context.vertical(middles), from_pandas=True),
        }
        columns |= {"formation": context.formations(middles), "section": context.section_names(middles)}
        tables.append(pa.table(columns | {name: at[name] for name in CONDITIONS}, DRILLED_METRES))
    return pa.concat_tables(tables)


def _new_hole(depths: pa.Table) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each metre, downwards: the row at which it was first passed, its middle, and whether it was scored."""
    depth, step = (depths[name].to_numpy().astype(np.float64) for name in ("depth_m", "step_m"))
    stamps, is_seen = times(depths), ~np.isnan(step)
    step = np.where(is_seen, step, np.diff(depth, prepend=depth[0]))
    could_drill = _ANY_STEP_M + _FASTEST_M_H * np.diff(stamps, prepend=stamps[0]) / HOUR_US
    is_new = (step > 0) & (step <= np.minimum(could_drill, np.where(is_seen, _LONGEST_STEP_M, _MOST_UNSEEN_M)))
    tops = np.floor(depth - step).astype(np.int64)
    counts = np.where(is_new, np.floor(depth).astype(np.int64) - tops, 0)
    rows = np.arange(len(depth)).repeat(counts)
    metres = tops[rows] + np.arange(len(rows)) - (np.cumsum(counts) - counts)[rows]
    metres, firsts = np.unique(metres, return_index=True)
    is_scored = depths["scored"].to_numpy() & is_seen & (step <= _WATCHED_STEP_M)
    return rows[firsts], metres + 0.5, is_scored[rows[firsts]]
