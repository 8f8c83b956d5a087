"""With the pumps off, the trip tank takes the pits' place: it should move by the steel pulled or run, and no more."""

import math

import numpy as np

from lcspark.domain.grid import TICKS_PER_MINUTE
from lcspark.domain.support.kernels import kernel
from lcspark.signals.balance.activity import in_circuit
from lcspark.signals.balance.sheet import MOST_STEEL_M3_M, memory_of

MEMORY = memory_of("last_level string_m live_ticks pumped_ticks", metres=(2,), volumes_m3=(2,))
_PULLING, _RUNNING = range(2)
_STRING_SMOOTHING, _MOVING_M_TICK = 0.7, 2
# The tank gains credit on each tick that it follows the pipe, and loses a tick on each that it does not.
_LEAST_STEEL_M3_M, _FOLLOWING_TICKS = 0.002, 2
_LINED_UP_TICKS, _MOST_LIVE_TICKS = 5 * TICKS_PER_MINUTE, 10 * TICKS_PER_MINUTE
_STEEL_KNOWN_AFTER_M, _STEEL_LEARNED_OVER_M, _STEEL_DOUBT_M3_M = 50, 1500.0, 0.004
_TANK_PUMP_M3_TICK, _TANK_PUMP_TICKS = 0.13, 2  # 390 L/min or more is the tank being filled or emptied


@kernel
def balance_trip_tank(ticks: np.ndarray, memory: np.void) -> None:
    for tick in ticks:
        change = tick["trip_tank"] - memory["last_level"]
        memory["last_level"] = tick["trip_tank"]
        memory["string_m"] += _STRING_SMOOTHING * (tick["string_in_m"] - memory["string_m"])
        if in_circuit(tick) or math.isnan(change) or math.isnan(tick["bit_depth"]):
            memory["live_ticks"] = 0
            continue
        # A tank that sits still while pipe moves is not lined up to the hole. One that was stays so.
        string_m = memory["string_m"]
        moving = abs(string_m) > _MOVING_M_TICK
        if moving:
            credit = _FOLLOWING_TICKS if change / string_m > _LEAST_STEEL_M3_M else -1
            memory["live_ticks"] = min(max(memory["live_ticks"] + credit, 0), _MOST_LIVE_TICKS)

        way = _RUNNING if string_m > 0 else _PULLING
        steel = min(max(memory["volumes_m3"][way] / max(memory["metres"][way], 1), 0), MOST_STEEL_M3_M)
        unexplained = change - steel * string_m
        pumped = abs(unexplained) > _TANK_PUMP_M3_TICK + _STEEL_DOUBT_M3_M * abs(string_m)
        memory["pumped_ticks"] = _TANK_PUMP_TICKS if pumped else max(memory["pumped_ticks"] - 1, 0)
        if not memory["pumped_ticks"]:
            kept = 1 - abs(string_m) / _STEEL_LEARNED_OVER_M
            memory["metres"][way] = kept * memory["metres"][way] + abs(string_m)
            memory["volumes_m3"][way] = kept * memory["volumes_m3"][way] + change * np.sign(string_m) * moving
        if memory["live_ticks"] >= _LINED_UP_TICKS:
            tick["on_trip_tank"] = tick["pit_known"] = True
            steel_known = memory["metres"][way] > _STEEL_KNOWN_AFTER_M
            tick["pit_settled"] = not memory["pumped_ticks"] and (steel_known or not moving)
            tick["pit_change_m3"] = unexplained if tick["pit_settled"] else 0.0
