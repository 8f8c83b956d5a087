"""What can deny a paddle that has fallen: the pits' fastest fall, a flow meter beside it, and creeping pressure."""

import numpy as np

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.sheet import METERED, memory_of

WITNESSES = memory_of(
    "has_level level_m3 fall_m3_h fastest_fall_m3_h",
    "meter_ticks meter_ratio meter_shortfall meter_tells",  # the ratio is to the pumps, before the loss
    "creep",  # the share by which the pressure has lately risen, leaving out the driller's steps
)
# The pits. A crew may make up so many times their fastest fall, on top of a transfer that was already running.
_FALL_MINUTES, _MOST_FED_RATIO, _RUNNING_TRANSFER_M3_H = 2, 3.0, 15.0

# The meter. Its ratio is learned while the paddle shows full returns, before a loss is likelier than none.
_LEAST_RATIO_TICKS, _MOST_RATIO_TICKS, _SHORTFALL_TICKS = (minutes * TICKS_PER_MINUTE for minutes in (2, 10, 2))
_FULL_RETURNS_SHORTFALL, _EVEN_CHANCE, _LEAST_METER_RATIO = 0.04, 0.5, 0.5
_METER_ERROR, _METER_ERROR_SHARE, _PLAIN_EXCESS = 0.03, 0.25, 0.04  # of the flow; of the loss; of the flow

# The pressure.
_CREEP_HOURS, _EARLIER_CREEP_HOURS = 1.5, 0.15  # in which it is forgotten; for which it went on before the first tick
_ORDINARY_CREEP, _PLAIN_CREEP = 0.05, 0.15


@subkernel
def begin(tick: np.void, witnesses: np.void) -> None:
    witnesses["creep"] = max(tick["pressure_drift"], 0.0) * _EARLIER_CREEP_HOURS


@subkernel
def take_tick(tick: np.void, belief: np.void, witnesses: np.void) -> None:
    witnesses["creep"] += (tick["pressure_drift"] - witnesses["creep"] / _CREEP_HOURS) / TICKS_PER_HOUR
    has_meter = tick["flow_out"] > 0 and tick["flow_out_fault"] == Fault.NONE and not tick["returns_from_meter"]
    if not (has_meter and tick["pump_source"] == METERED and tick["returns_settled"] and tick["lagged_flow"] > 0):
        witnesses["meter_tells"] = witnesses["meter_tells"] and has_meter
        return
    ratio = tick["flow_out"] / tick["lagged_flow"]
    is_full = abs(tick["shortfall"]) < _FULL_RETURNS_SHORTFALL + tick["returns_noise"]
    if is_full and belief["ever"] < _EVEN_CHANCE and witnesses["meter_ticks"] < _MOST_RATIO_TICKS:
        witnesses["meter_ticks"] += 1
        witnesses["meter_ratio"] += (ratio - witnesses["meter_ratio"]) / witnesses["meter_ticks"]
    if witnesses["meter_ticks"] >= _LEAST_RATIO_TICKS and witnesses["meter_ratio"] > _LEAST_METER_RATIO:
        shortfall = 1 - ratio / witnesses["meter_ratio"]
        witnesses["meter_shortfall"] += (shortfall - witnesses["meter_shortfall"]) / _SHORTFALL_TICKS
        witnesses["meter_tells"] = 1


@subkernel
def take_minute(minute: np.void, belief: np.void, witnesses: np.void) -> None:
    if belief["nothing_returns"]:  # no mud is going round, so a creep is a pill on its way down
        witnesses["creep"] = 0.0
    if minute["pit_ticks"] and witnesses["has_level"] and not minute["pit_broken"]:
        fall_m3_h = (witnesses["level_m3"] - minute["pit_m3"]) * TICKS_PER_HOUR / minute["ticks"]
        witnesses["fall_m3_h"] += (fall_m3_h - witnesses["fall_m3_h"]) / _FALL_MINUTES
    elif not minute["pit_ticks"]:  # pits that could not be read may have shown all of it
        witnesses["fall_m3_h"] = belief["circulating_m3_h"] * belief["losing"] * belief["ever"]
    witnesses["fastest_fall_m3_h"] = max(witnesses["fastest_fall_m3_h"], witnesses["fall_m3_h"])
    witnesses["has_level"], witnesses["level_m3"] = minute["pit_ticks"] > 0, minute["pit_m3"]


@subkernel
def pits_deny(rate_m3_h: float, witnesses: np.void) -> bool:
    """A crew makes up what it has seen go, so pits that never fell near this rate are not hiding it."""
    return rate_m3_h > _MOST_FED_RATIO * witnesses["fastest_fall_m3_h"] + _RUNNING_TRANSFER_M3_H


@subkernel
def meter_denies(share: float, witnesses: np.void) -> float:
    """From 0 to 1, for a loss of this share of the flow."""
    least = witnesses["meter_shortfall"] + _METER_ERROR + _METER_ERROR_SHARE * share
    return _between(share, least, least + _PLAIN_EXCESS) if witnesses["meter_tells"] else 0.0


@subkernel
def mud_is_changing(witnesses: np.void) -> float:
    """From 0 to 1. Heavier or thicker mud going round moves a paddle, and the crew moves mud between pits for it."""
    return _between(witnesses["creep"], _ORDINARY_CREEP, _PLAIN_CREEP)


@subkernel
def _between(value: float, low: float, high: float) -> float:
    return min(max((value - low) / (high - low), 0.0), 1.0)
