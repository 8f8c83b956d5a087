"""Whether the mud came back with the pumps off. Each sign is summed over minutes, so no single reading decides."""

import math

import numpy as np

from lcspark.domain.grid import TICKS_PER_MINUTE
from lcspark.domain.rig_states import RigState
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.sheet import memory_of

MEMORY = memory_of("flowback_m3 has_faded at_stop_m3 flowing_ticks gained_ticks blind_stops is_ballooning")
_FLOWBACK_SHARE = 1.2  # of an ordinary stop's, which says nothing
_LEAST_M3, _LEAST_BACK_SHARE, _MOST_BACK_SHARE = 0.5, 0.4, 1.5  # of the mud lost; a larger gain is a transfer
_FLOWING_SHORTFALL, _FLOWING_TICKS, _GAINED_TICKS = -0.05, 2 * TICKS_PER_MINUTE, TICKS_PER_MINUTE
_STEADY_MINUTES, _FADED_SHARE = 3, 0.6  # of its peak, when the pumps were last steady
_BLIND_STOPS = 2  # with no returns sensor, one gain could be a transfer


@subkernel
def look_for_ballooning(tick: np.void, found: np.void, memory: np.void) -> None:
    """The loss fades as the rock fills. At a stop the well then flows, and the pits gain about what was lost."""
    lost_m3 = found["volume_m3"]
    if tick["flow"] > 0 and tick["steady_minutes"] > _STEADY_MINUTES:
        memory["has_faded"] = found["rate_m3_h"] < _FADED_SHARE * found["peak_rate_m3_h"]
    if tick["flow"] > 0:
        memory["at_stop_m3"], memory["flowing_ticks"], memory["gained_ticks"] = tick["pit_volume"], 0, 0
    if tick["rig_state"] != RigState.CONNECTION or math.isnan(tick["pit_volume"]) or not memory["has_faded"]:
        return
    gained = tick["pit_volume"] - memory["at_stop_m3"] - _FLOWBACK_SHARE * memory["flowback_m3"]
    memory["flowing_ticks"] += tick["returns_known"] and tick["shortfall"] < _FLOWING_SHORTFALL
    if lost_m3 > _LEAST_M3 and max(_LEAST_M3, _LEAST_BACK_SHARE * lost_m3) < gained < _MOST_BACK_SHARE * lost_m3:
        memory["gained_ticks"] += 1
        memory["blind_stops"] += memory["gained_ticks"] == _GAINED_TICKS and not tick["returns_known"]
        flowed = memory["flowing_ticks"] >= _FLOWING_TICKS and memory["gained_ticks"] >= _GAINED_TICKS
        if flowed or memory["blind_stops"] >= _BLIND_STOPS:
            memory["is_ballooning"] = 1
