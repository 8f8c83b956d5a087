"""An event's `evidence`, in a driller's words: what raised the alarm, what came just before, and what followed."""

from typing import Any

import numpy as np

from lcspark.domain.grid import TICKS_PER_MINUTE
from lcspark.domain.rig_states import RigState
from lcspark.signals.balance.sheet import METERED, NO_PUMP_CHANNEL

_NO_RETURNS_SHORTFALL, _LEAST_TOLD_SHORTFALL, _LEAST_TOLD_M3 = 0.9, 0.01, 0.05
# What changed before the onset.
_JUST_BEFORE_TICKS, _EARLIER_TICKS = 3 * TICKS_PER_MINUTE, 15 * TICKS_PER_MINUTE
_FLOW_RISE_RATIO, _MUD_WEIGHT_RISE_KG_M3, _RUNNING_IN_M = 1.05, 15.0, 5.0
_RAISED_BY = "alarm raised by"
_IN_NEW_HOLE = "in new hole"
# With the pumps off.
_LEAST_STOP_MINUTES, _STATIC_CHANCE = 3, 0.8


def at_the_alarm(ticks: np.ndarray) -> str:
    """From the ticks between the onset and the alarm. Only the signs that showed are told."""
    first, last = ticks[0], ticks[-1]
    minutes = max(round((len(ticks) - 1) / TICKS_PER_MINUTE), 1)
    down_m3 = first["pit_unexplained_m3"] - last["pit_unexplained_m3"]
    if last["on_trip_tank"]:
        return f"{_RAISED_BY} the trip tank, down {max(down_m3, 0):.1f} m3 in {minutes} min after pipe displacement"

    signs, shortfall = [], float(ticks["shortfall"][len(ticks) // 2 :].mean())
    if last["returns_known"] and last["shortfall"] > _NO_RETURNS_SHORTFALL:
        signs.append("no returns")
    elif last["returns_known"] and shortfall > max(_LEAST_TOLD_SHORTFALL, last["returns_noise"]):
        signs.append(f"returns {shortfall:.0%} under expected for {minutes} min")
    if last["pit_known"] and down_m3 >= _LEAST_TOLD_M3:
        signs.append(f"pits down {down_m3:.1f} m3 in {minutes} min")
    told = [f"{_RAISED_BY} {' and '.join(signs) or 'a small fall, within the sensor noise'}"]
    if not last["returns_known"]:
        told.append("no working returns sensor")
    if not last["pit_known"]:
        told.append("no working pit sensor")
    if last["pump_source"] == NO_PUMP_CHANNEL:
        told.append("pump rate unknown")
    return ", ".join(told)


def prelude(ticks: np.ndarray, onset: int, *, at_pump_start: bool) -> str:
    """What changed just before the tick at `onset`. New rock suggests a natural loss, and the rest an induced one."""
    near = ticks[max(onset - _JUST_BEFORE_TICKS, 0) : onset + 2]
    earlier = ticks[max(onset - _EARLIER_TICKS, 0) : max(onset - _JUST_BEFORE_TICKS, 0)]
    changes, flows = [], earlier["flow"][(earlier["flow"] > 0) & (earlier["rig_state"] != RigState.PUMP_RAMP)]
    if near["new_hole_m"].any():
        changes.append(_IN_NEW_HOLE)
    if at_pump_start:
        changes.append("at a pump start")
    elif len(flows) and near["flow"][-1] > _FLOW_RISE_RATIO * np.median(flows):
        changes.append(f"after a rise in {'flow' if near['pump_source'][-1] == METERED else 'pressure'}")
    weights = ticks["density_in"][: onset + 1]
    weights = weights[weights > 0]
    if (
        len(weights)
        and weights[-_JUST_BEFORE_TICKS:].mean() > weights[:_JUST_BEFORE_TICKS].mean() + _MUD_WEIGHT_RISE_KG_M3
    ):
        changes.append("after a rise in mud weight")
    if (near["string_in_m"] - near["new_hole_m"]).sum() > _RUNNING_IN_M:
        changes.append("while running in")
    return f"began {', '.join(changes)}" if changes else ""


def began_in_new_hole(evidence: str) -> bool:
    return f"began {_IN_NEW_HOLE}" in evidence


def whole(alarm: str, before: str, row: dict[str, Any], found: np.void) -> str:
    """`row` is the rest of the event's row, and `found` the tracker's findings."""
    told = [alarm, before, f"peak {row['peak_rate_m3_h']:.1f} m3/h" if row["peak_rate_m3_h"] else ""]
    if row["episodes"] > 1:
        told.append(f"{row['episodes']} episodes")
    latest = f"{row['latest_rate_m3_h']:.1f} m3/h"
    if row["status"] == "ended":
        told.append("stopped" if row["confidence"] == "likely" else "later readings did not confirm it")
    elif row["status"] == "out_of_sight":
        told.append(f"out of sight, {latest} when last seen" if row["latest_rate_m3_h"] else "out of sight")
    else:
        told.append(
            f"now {latest}" if row["latest_rate_m3_h"] else "no loss seen now, but not yet confirmed as stopped"
        )
    if found["static_chance"] > _STATIC_CHANCE:
        told.append(f"{'continued' if row['status'] == 'ended' else 'continues'} with the pumps off")
    elif found["stopped_minutes"] >= _LEAST_STOP_MINUTES:
        told.append("no loss seen with the pumps off")
    elif row["status"] != "ended":
        told.append("not yet tested with the pumps off")
    if row["ballooning"]:
        told.append("the mud came back with the pumps off: ballooning")
    return "; ".join(filter(None, told))
