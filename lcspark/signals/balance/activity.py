"""The rig state, and how far the string and the hole have moved, from whichever channels there are."""

import math

import numpy as np

from lcspark.domain.grid import BINS_PER_MINUTE, TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import RigState
from lcspark.domain.support.kernels import kernel, subkernel
from lcspark.signals.balance.sheet import NO_PUMP_CHANNEL, memory_of

MEMORY = memory_of(
    "started bit_depth hole_depth block_height hook_load bit_moves hole_deepens lagged_flow has_pumped drilling_ticks",
    "bit_travel_m block_travel_m slips_changes still_ticks last_bin was_in_circuit last_flow steady_ticks",
)
_FASTEST_STRING_M_TICK, _FASTEST_HOLE_M_TICK = 25.0, 1.5  # beyond these a depth has been reset

# With the pumps on.
_DRILLING_TICKS = 2 * TICKS_PER_MINUTE  # after the last new hole
_RAMP_SHARE, _RAMP_SMOOTHING = 0.06, 0.5  # flow this far from its smoothed value is a ramp

# With them off. A trip is more travel, or more times in and out of the slips, than a connection takes.
LONGEST_CONNECTION_MINUTES = 20
_STAND_M, _TRIP_BIT_STANDS, _TRIP_BLOCK_STANDS, _TRIP_SLIPS_CHANGES = 30.0, 1.3, 3.5, 8
_SLIPS_SHARE, _SLIPS_LEAST_KN = 0.5, 50  # the change of hook load, against the lighter of the two
_STILL_M_TICK = 0.5


@kernel
def follow_activity(ticks: np.ndarray, memory: np.void) -> None:
    if not memory["started"]:
        memory["started"] = 1
        memory["bit_depth"] = memory["hole_depth"] = memory["block_height"] = memory["hook_load"] = np.nan
    for tick in ticks:
        bit_m = _moved(tick["bit_depth"] - memory["bit_depth"], _FASTEST_STRING_M_TICK)
        block_m = _moved(tick["block_height"] - memory["block_height"], _FASTEST_STRING_M_TICK)
        hole_m = max(_moved(tick["hole_depth"] - memory["hole_depth"], _FASTEST_HOLE_M_TICK), 0.0)
        memory["bit_depth"], memory["block_height"] = tick["bit_depth"], tick["block_height"]
        memory["hole_depth"] = tick["hole_depth"]
        memory["bit_moves"] = max(memory["bit_moves"], bit_m != 0)
        pumping = tick["flow"] > 0
        # Loggers hold the last rate of penetration off bottom, so it stands in only where no depth is given.
        if math.isnan(tick["hole_depth"]) and 0 < tick["rop"] < _FASTEST_HOLE_M_TICK * TICKS_PER_HOUR:
            hole_m = tick["rop"] / TICKS_PER_HOUR
        tick["new_hole_m"] = hole_m if pumping else 0.0
        if memory["bit_moves"]:
            tick["string_in_m"] = bit_m
        elif pumping:  # the string then hangs from the block, which with the pumps off also travels empty
            tick["string_in_m"] = -block_m
        tick["rig_state"] = _pumping_state(tick, memory) if pumping else _stopped_state(tick, bit_m, block_m, memory)
        is_changing = tick["rig_state"] == RigState.PUMP_RAMP or pumping != (memory["last_flow"] > 0)
        memory["steady_ticks"], memory["last_flow"] = 0 if is_changing else memory["steady_ticks"] + 1, tick["flow"]
        tick["steady_minutes"] = memory["steady_ticks"] / TICKS_PER_MINUTE
        long_gap = tick["bin"] - memory["last_bin"] > LONGEST_CONNECTION_MINUTES * BINS_PER_MINUTE
        tick["fresh_start"] = long_gap or in_circuit(tick) != memory["was_in_circuit"]
        memory["last_bin"], memory["was_in_circuit"] = tick["bin"], in_circuit(tick)


@subkernel
def in_circuit(tick: np.void) -> bool:
    """Whether the active pits are lined up to the hole."""
    return tick["rig_state"] != RigState.TRIPPING and tick["rig_state"] != RigState.IDLE


@subkernel
def _moved(metres: float, fastest: float) -> float:
    return metres if abs(metres) < fastest else 0.0


@subkernel
def _pumping_state(tick: np.void, memory: np.void) -> int:
    memory["bit_travel_m"] = memory["block_travel_m"] = memory["slips_changes"] = 0
    smoothing = _RAMP_SMOOTHING if memory["has_pumped"] else 1.0
    memory["lagged_flow"] += smoothing * (tick["flow"] - memory["lagged_flow"])
    memory["has_pumped"] = 1
    memory["drilling_ticks"] = _DRILLING_TICKS if tick["new_hole_m"] > 0 else max(memory["drilling_ticks"] - 1, 0)
    if tick["pump_source"] == NO_PUMP_CHANNEL:
        return RigState.DRILLING.value if memory["drilling_ticks"] else RigState.UNKNOWN.value
    if abs(tick["flow"] - memory["lagged_flow"]) > _RAMP_SHARE * tick["flow"]:
        return RigState.PUMP_RAMP.value
    return RigState.DRILLING.value if memory["drilling_ticks"] else RigState.CIRCULATING.value


@subkernel
def _stopped_state(tick: np.void, bit_m: float, block_m: float, memory: np.void) -> int:
    memory["lagged_flow"] = memory["drilling_ticks"] = 0
    lighter = min(tick["hook_load"], memory["hook_load"])
    slips_changed = abs(tick["hook_load"] - memory["hook_load"]) > max(_SLIPS_SHARE * lighter, _SLIPS_LEAST_KN)
    if slips_changed or math.isnan(memory["hook_load"]):
        memory["hook_load"] = tick["hook_load"]
    memory["slips_changes"] += slips_changed
    memory["bit_travel_m"] += bit_m
    memory["block_travel_m"] += abs(block_m)
    moving = slips_changed or abs(bit_m) + abs(block_m) > _STILL_M_TICK
    memory["still_ticks"] = 0 if moving else memory["still_ticks"] + 1
    if memory["still_ticks"] > LONGEST_CONNECTION_MINUTES * TICKS_PER_MINUTE:
        memory["bit_travel_m"] = memory["block_travel_m"] = memory["slips_changes"] = 0
    bit_tripping = abs(memory["bit_travel_m"]) > _TRIP_BIT_STANDS * _STAND_M
    block_tripping = memory["block_travel_m"] > _TRIP_BLOCK_STANDS * _STAND_M
    if bit_tripping or block_tripping or memory["slips_changes"] > _TRIP_SLIPS_CHANGES:
        return RigState.TRIPPING.value
    if tick["pump_source"] == NO_PUMP_CHANNEL:
        return RigState.UNKNOWN.value
    connecting = memory["has_pumped"] and -tick["pumping_minutes"] <= LONGEST_CONNECTION_MINUTES
    return RigState.CONNECTION.value if connecting else RigState.IDLE.value
