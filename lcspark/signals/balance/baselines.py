"""The well's own normal, for the pits and for returns. Both stand still while a loss is suspected.

A fall in either freezes it for a while. It stays frozen for as long as the other bears it out, while a fouled paddle
or the steady fall of fast drilling is learned. These are for ringing: the tracker keeps its own through a loss.
"""

import numpy as np

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault
from lcspark.domain.support.kernels import kernel, subkernel
from lcspark.signals.balance.pit_baseline import follow_pit, learn_trend, wait_for_pits_to_hold
from lcspark.signals.balance.refilling import is_refilling
from lcspark.signals.balance.returns_baseline import DEAD_SHARE, UNCONFIRMED_TICKS, follow_returns, learn_level
from lcspark.signals.balance.sheet import M3_H_PER_L_MIN, RUNNING_L_MIN, memory_of

MEMORY = memory_of(
    # Pit. Rates are in m3/h, and positive as it falls.
    "unexplained_m3 smoothed_m3 spliced_m3 steady_m3 seeped_m3 pit_ticks first_fall fall first_slow_fall slow_fall",
    "trend trend_ticks lasting_fall usual_fall pit_noise",
    "flicker",  # of the quick rate, during a loss too: a coarse sensor is quiet until the level moves
    "falling_ticks recent_gain recent_step unrest pit_holds_ticks",
    # Returns.
    "from_meter level level_flow level_ticks best_level recent slow returns_noise low_ticks unconfirmed_ticks doubt",
    # Both.
    "agreed_ticks loss_rate loss_shortfall refill_ticks",
)
_MINUTES_PER_TICK = 1 / TICKS_PER_MINUTE
_FALLING_M3_H, _FALLING_NOISES, _FALLING_KEPT = 0.6, 2.2, 0.7  # the pits are falling beyond both
# Neither bears the other out unless it shows this much of the other's loss.
_PITS_AGREE_SHARE, _RETURNS_AGREE_SHARE, _AGREED_KEPT = 0.2, 0.3, 0.85
_HIGHEST_ZERO_SHARE = 0.6  # of the best level of returns
_FOULED_SHORTFALL = 0.15  # a smaller one that the pits deny is learned, and not named in the status


@kernel
def hold_baselines(ticks: np.ndarray, memory: np.void) -> None:
    for tick in ticks:
        if tick["no_returns_expected"]:
            tick["pit_change_m3"], tick["pit_settled"], tick["returns_known"], tick["returns_settled"] = 0, 0, 0, 0
        if tick["fresh_start"]:
            _forget_suspicions(memory)
        trend = 0.0 if tick["on_trip_tank"] else max(memory["trend"], 0.0)
        change = tick["pit_change_m3"] + trend / TICKS_PER_HOUR * tick["pit_settled"]
        follow_pit(change, trend, tick, memory)
        wait_for_pits_to_hold(tick, memory)
        follow_returns(tick, memory)

        fall = memory["slow_fall"] - trend
        pit_falling = tick["pit_known"] and fall > max(_FALLING_M3_H, _FALLING_NOISES * memory["pit_noise"])
        refilling = is_refilling(trend, pit_falling, tick, memory)
        share_lost = fall / (M3_H_PER_L_MIN * max(tick["flow"], RUNNING_L_MIN))
        borne_out = pit_falling and (share_lost > _PITS_AGREE_SHARE * memory["slow"] or not tick["pit_settled"])
        if tick["pit_settled"]:
            returns_agree = tick["returns_known"] and memory["slow"] > _RETURNS_AGREE_SHARE * min(share_lost, 1)
            agreed = refilling or (borne_out and returns_agree)
            agreed_ticks, falling_ticks = memory["agreed_ticks"], memory["falling_ticks"]
            memory["agreed_ticks"] = agreed_ticks + 1 if agreed else _AGREED_KEPT * agreed_ticks
            memory["falling_ticks"] = falling_ticks + 1 if pit_falling else _FALLING_KEPT * falling_ticks
            if not tick["on_trip_tank"]:
                learn_trend(pit_falling, agreed, tick, memory)
        if tick["returns_settled"]:
            learn_level(borne_out or refilling, trend, tick, memory)
        _record(trend, pit_falling, tick, memory)


@subkernel
def _forget_suspicions(memory: np.void) -> None:
    """The baselines stay, so a loss that has outlasted the break is seen again."""
    memory["first_fall"] = memory["fall"] = memory["first_slow_fall"] = memory["slow_fall"] = memory["trend"]
    memory["recent"] = memory["slow"] = memory["loss_rate"] = 0
    memory["falling_ticks"] = memory["low_ticks"] = memory["agreed_ticks"] = 0


@subkernel
def _record(trend: float, pit_falling: bool, tick: np.void, memory: np.void) -> None:
    if tick["returns_known"] and memory["level_ticks"]:
        zero = min(tick["returns_zero"], _HIGHEST_ZERO_SHARE * memory["best_level"])
        dead = memory["level"] - zero < DEAD_SHARE * (memory["best_level"] - zero)
        if dead or (memory["unconfirmed_ticks"] > UNCONFIRMED_TICKS and memory["slow"] > _FOULED_SHORTFALL):
            if tick["returns_from_meter"]:
                tick["flow_out_fault"] = Fault.DEAD if dead else Fault.FOULED
            else:
                tick["flow_out_pct_fault"] = Fault.DEAD if dead else Fault.FOULED
            tick["returns_known"] = not dead
    tick["suspect"] = pit_falling or memory["low_ticks"] > 1
    tick["pit_unexplained_m3"], tick["pit_steady_m3"] = memory["unexplained_m3"], memory["steady_m3"]
    if memory["level_ticks"]:
        tick["returns_level"], tick["returns_level_flow"] = memory["level"], memory["level_flow"]
    tick["seeped_m3"], tick["pit_trend_m3_h"] = memory["seeped_m3"], memory["trend"]
    tick["usual_fall_m3_h"] = memory["usual_fall"]
    tick["pit_fall_m3_h"], tick["pit_slow_fall_m3_h"] = memory["fall"] - trend, memory["slow_fall"] - trend
    tick["recent_gain_m3_h"], tick["recent_step_m3"] = memory["recent_gain"], memory["recent_step"]
    tick["pit_unrest_m3_h"], tick["loss_m3_h"] = memory["unrest"], memory["loss_rate"]
    tick["recent_shortfall"], tick["slow_shortfall"] = memory["recent"], memory["slow"]
    tick["returns_noise"], tick["returns_doubt"] = memory["returns_noise"], memory["doubt"]
    tick["pit_minutes"] = memory["pit_ticks"] * _MINUTES_PER_TICK
    tick["pit_falling_minutes"] = memory["falling_ticks"] * _MINUTES_PER_TICK
    tick["returns_low_minutes"] = memory["low_ticks"] * _MINUTES_PER_TICK
    tick["agreed_minutes"] = memory["agreed_ticks"] * _MINUTES_PER_TICK
