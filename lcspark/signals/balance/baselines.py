"""The well's own normal, for the pits and for returns. Both stand still while a loss is suspected.

A fall in either freezes it for a while. It stays frozen for as long as the other bears it out, so a long loss never
becomes normal, while a fouled paddle or the steady fall of fast drilling is learned. The two share a file because
each freezes the other, and numba's cache does not notice a change to a function in another file.
"""

import math

import numba
import numpy as np

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault
from lcspark.signals.balance.sheet import METERED, memory_of

MEMORY = memory_of(
    # Pit. Rates are in m3/h, and positive as it falls.
    "unexplained_m3",
    "smoothed_m3",
    "spliced_m3",
    "steady_m3",
    "seeped_m3",
    "pit_ticks",
    "first_fall",
    "fall",
    "first_slow_fall",
    "slow_fall",
    "trend",
    "trend_ticks",
    "lasting_fall",
    "usual_fall",
    "pit_noise",
    "flicker",  # of the quick rate, during a loss too: a coarse sensor is quiet until the level moves
    "falling_ticks",
    "recent_gain",
    "recent_step",
    "unrest",
    "pit_holds_ticks",
    # Returns.
    "from_meter",
    "level",
    "level_flow",
    "level_ticks",
    "best_level",
    "recent",
    "slow",
    "returns_noise",
    "low_ticks",
    "unconfirmed_ticks",
    "doubt",
    # Both.
    "agreed_ticks",
    "loss_rate",
    "loss_shortfall",
    "refill_ticks",
    "lost_m3",
    "lost_by_returns_m3",
)
M3_H_PER_L_MIN = 0.06
_STEEPEST_TREND_M3_H = 7.0  # 44 bbl/h: beyond the fastest drilling
_TREND_TICKS = 40 * TICKS_PER_MINUTE
_LEVEL_TICKS = 25 * TICKS_PER_MINUTE
_NOISE_TICKS = 90 * TICKS_PER_MINUTE
_LONGEST_REFILL_TICKS = 45 * TICKS_PER_MINUTE  # pits that hold for longer have the last word
_MINUTE = 1 / TICKS_PER_MINUTE


@numba.njit(cache=True, nogil=True, error_model="numpy")
def hold_baselines(ticks: np.ndarray, memory: np.void) -> None:
    for tick in ticks:
        if tick["no_returns_expected"]:
            tick["pit_change_m3"], tick["pit_settled"], tick["returns_known"], tick["returns_settled"] = 0, 0, 0, 0
        if tick["fresh_start"]:
            _forget_suspicions(memory)
        trend = 0.0 if tick["on_trip_tank"] else max(memory["trend"], 0.0)
        change = tick["pit_change_m3"] + trend / TICKS_PER_HOUR * tick["pit_settled"]
        _follow_pit(change, trend, tick, memory)
        _wait_for_pits_to_hold(tick, memory)
        _follow_returns(tick, memory)

        pit_falling = tick["pit_known"] and memory["slow_fall"] - trend > max(0.6, 2.2 * memory["pit_noise"])
        refilling = _estimate_loss(trend, pit_falling, tick, memory)
        # Neither bears the other out unless they tell of a loss of roughly one size.
        share_lost = (memory["slow_fall"] - trend) / (M3_H_PER_L_MIN * max(tick["flow"], 100))
        borne_out = pit_falling and (share_lost > 0.2 * memory["slow"] or not tick["pit_settled"])
        if tick["pit_settled"]:
            agreed = refilling or (borne_out and tick["returns_known"] and memory["slow"] > 0.3 * min(share_lost, 1))
            memory["agreed_ticks"] = memory["agreed_ticks"] + 1 if agreed else 0.85 * memory["agreed_ticks"]
            memory["falling_ticks"] = memory["falling_ticks"] + 1 if pit_falling else 0.7 * memory["falling_ticks"]
            if not tick["on_trip_tank"]:
                _learn_trend(pit_falling, agreed, tick, memory)
        if tick["returns_settled"]:
            _learn_level(borne_out or refilling, trend, tick, memory)
        _record(trend, pit_falling, tick, memory)


@numba.njit(cache=True, nogil=True)
def _forget_suspicions(memory: np.void) -> None:
    """The baselines stay, so a loss that has outlasted the break is seen again."""
    memory["first_fall"] = memory["fall"] = memory["first_slow_fall"] = memory["slow_fall"] = memory["trend"]
    memory["recent"] = memory["slow"] = memory["loss_rate"] = 0
    memory["falling_ticks"] = memory["low_ticks"] = memory["agreed_ticks"] = 0


@numba.njit(cache=True, nogil=True)
def _follow_pit(change: float, trend: float, tick: np.void, memory: np.void) -> None:
    memory["unexplained_m3"] += change
    smoothed_change = 0.3 * (memory["unexplained_m3"] - memory["smoothed_m3"])
    memory["smoothed_m3"] += smoothed_change
    memory["recent_step"] = max(0.95 * memory["recent_step"], abs(tick["pit_step_m3"]))
    if not tick["pit_settled"]:
        return
    # Settled stretches are joined at their smoothed levels, so that two noisy ends do not make a step.
    memory["spliced_m3"] += smoothed_change
    steady = memory["spliced_m3"] + memory["unexplained_m3"] - memory["smoothed_m3"]
    fall = (memory["steady_m3"] - steady) * TICKS_PER_HOUR + trend
    memory["steady_m3"] = steady
    memory["pit_ticks"] += 1
    memory["first_fall"] += 0.4 * (fall - memory["first_fall"])
    memory["fall"] += 0.4 * (memory["first_fall"] - memory["fall"])
    flicker = min(abs(memory["first_fall"] - memory["fall"]), 3 * memory["flicker"] + 1)
    memory["flicker"] += 0.05 * (flicker - memory["flicker"])
    # Once a transfer or a loss is over, the slow rate must not go on reporting it.
    share = 0.3 if abs(memory["fall"] - memory["slow_fall"]) > 3 + 12 * memory["pit_noise"] else 0.12
    memory["first_slow_fall"] += share * (fall - memory["first_slow_fall"])
    memory["slow_fall"] += share * (memory["first_slow_fall"] - memory["slow_fall"])
    memory["recent_gain"] = max((1 - 1 / (20 * TICKS_PER_MINUTE)) * memory["recent_gain"], -memory["slow_fall"])
    memory["unrest"] += (max(-memory["slow_fall"], 0.0) - memory["unrest"]) / min(memory["pit_ticks"], TICKS_PER_HOUR)
    if abs(memory["fall"] - trend) < 4 + 12 * memory["pit_noise"]:
        memory["seeped_m3"] += fall / TICKS_PER_HOUR
    memory["pit_holds_ticks"] += tick["pit_known"] and max(memory["fall"], memory["slow_fall"]) < _STEEPEST_TREND_M3_H


@numba.njit(cache=True, nogil=True)
def _wait_for_pits_to_hold(tick: np.void, memory: np.void) -> None:
    """A well may be losing from its first row. Returns are normal only once the pits have held with the pumps on."""
    if memory["pit_holds_ticks"] >= 4 * TICKS_PER_MINUTE:
        tick["never_returned"] = False  # mud comes back, whatever the sensor says
    elif (
        tick["pit_known"] and memory["fall"] > _STEEPEST_TREND_M3_H and memory["slow_fall"] > 0.5 * _STEEPEST_TREND_M3_H
    ):
        tick["returns_known"] = tick["returns_settled"] = False
        tick["never_held"], memory["level_ticks"] = True, 0
        tick["never_returned"] |= memory["fall"] > 0.6 * M3_H_PER_L_MIN * tick["flow"]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _follow_returns(tick: np.void, memory: np.void) -> None:
    if tick["returns_from_meter"] != memory["from_meter"]:
        memory["from_meter"] = tick["returns_from_meter"]
        memory["level_ticks"] = memory["best_level"] = memory["recent"] = memory["slow"] = memory["low_ticks"] = 0
    if tick["returns_settled"] and not memory["level_ticks"]:
        memory["level"], memory["level_flow"] = tick["returns"], tick["lagged_flow"]
        memory["level_ticks"], memory["returns_noise"] = 1, 0.02
    if not tick["returns_known"] or not memory["level_ticks"]:
        return
    # A paddle that stuck open through a stop seems to have a zero as high as its working level.
    span = max(memory["level"] - tick["returns_zero"], 0.3 * memory["level"], 0.1 * memory["best_level"], 0.1)
    flow = tick["lagged_flow"] / memory["level_flow"]
    if tick["pump_source"] != METERED:  # pressure also rises, and falls a little, at the same flow
        flow = min(flow * 1.04, 1.0)
    # The curve was learned near the usual rate. Far below it a paddle may close faster.
    opening = flow ** (tick["returns_exponent"] + 1.5 * max(0.85 - flow, 0.0))
    shortfall = (memory["level"] + span * (opening - 1) - tick["returns"]) / (span * max(opening, 0.6))
    tick["shortfall"] = min(max(shortfall, -1.0), 1.2)
    if tick["returns_settled"]:
        tick["flow_from_baseline"] = math.log(tick["lagged_flow"] / memory["level_flow"])
        memory["recent"] += 0.35 * (tick["shortfall"] - memory["recent"])
        share = 0.25 if abs(memory["recent"] - memory["slow"]) > 0.03 + 5 * memory["returns_noise"] else 0.07
        memory["slow"] += share * (memory["recent"] - memory["slow"])


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _estimate_loss(trend: float, pit_falling: bool, tick: np.void, memory: np.void) -> bool:
    """Add this tick's loss, and say whether the pits are being refilled while it goes on.

    The pits measure it when they can. At other times it goes on at the rate they last showed, or as returns say.
    """
    fall, rate = memory["fall"] - trend, memory["loss_rate"]
    margin = 1.5 + max(6 * memory["pit_noise"], 3.5 * memory["flicker"])
    clear_shortfall = max(0.02, 2.5 * memory["returns_noise"]) if tick["returns_known"] else np.inf
    returns_tell = memory["loss_shortfall"] > clear_shortfall
    goes_on = memory["recent"] > 0.6 * memory["loss_shortfall"] if returns_tell else fall < -margin
    refilling = rate > 1.2 and fall < rate - max(0.3 * rate, margin) and goes_on
    if tick["pit_settled"]:
        memory["refill_ticks"] = memory["refill_ticks"] + 1 if refilling else 0.9 * memory["refill_ticks"]
        if refilling:
            credible = returns_tell and tick["recent_pressure_rise"] < 0.3
            memory["loss_rate"] *= (
                0.9 if memory["refill_ticks"] > _LONGEST_REFILL_TICKS else 0.999 if credible else 0.98
            )
        else:
            shown = max(memory["slow_fall"] - trend, fall - margin, 0.0) if pit_falling else 0.0
            share = 0.3 if shown > rate or not (goes_on or pit_falling) else 0.1
            memory["loss_rate"] += share * (shown - rate)
            memory["loss_shortfall"] += 0.3 * (
                max(memory["slow"], memory["recent"] - clear_shortfall) - memory["loss_shortfall"]
            )

    # A paddle's opening falls by a little less than the flow does.
    by_returns = (1 - max(1 - tick["shortfall"], 0.0) ** 1.25) * M3_H_PER_L_MIN * tick["flow"]
    memory["lost_by_returns_m3"] += by_returns / TICKS_PER_HOUR
    if tick["pit_settled"] and tick["pit_known"] and not refilling and fall > -margin:
        memory["lost_m3"] -= tick["pit_change_m3"]
    elif tick["flow"] > 0:
        by_held_rate = rate if tick["pit_known"] else 0.0
        trust_returns = (
            not tick["pit_known"] or tick["shortfall"] > 0.5 or (rate < 1.2 and memory["recent"] > clear_shortfall)
        )
        memory["lost_m3"] += (trend + (by_returns if trust_returns else by_held_rate)) / TICKS_PER_HOUR
    return refilling and (returns_tell or memory["agreed_ticks"] > 3 * TICKS_PER_MINUTE)


@numba.njit(cache=True, nogil=True)
def _learn_trend(pit_falling: bool, agreed: bool, tick: np.void, memory: np.void) -> None:
    young = memory["pit_ticks"] < 12 * TICKS_PER_MINUTE
    patience = (15 if tick["returns_known"] else 60) * TICKS_PER_MINUTE
    frozen = pit_falling and not young and (agreed or memory["falling_ticks"] < patience)
    gaining = memory["slow_fall"] < min(memory["trend"] - 2.0, -0.7)
    if gaining or memory["slow_fall"] > _STEEPEST_TREND_M3_H or memory["pit_ticks"] < 4 * TICKS_PER_MINUTE:
        return  # a transfer is no trend
    memory["lasting_fall"] += (memory["slow_fall"] - memory["lasting_fall"]) / (10 * TICKS_PER_MINUTE)
    memory["usual_fall"] *= 1 - 1 / (8 * TICKS_PER_HOUR)
    if not pit_falling:
        memory["usual_fall"] = max(memory["usual_fall"], memory["lasting_fall"])
    if frozen:
        return
    memory["trend_ticks"] += 1
    surprise = memory["slow_fall"] - memory["trend"]
    memory["trend"] += surprise / min(memory["trend_ticks"] + 3, _TREND_TICKS / (2 if pit_falling else 1))
    if not pit_falling:
        noise = memory["pit_noise"] if memory["trend_ticks"] > 1 else 0.4
        size = min(abs(surprise), 3 * noise + 0.1)
        memory["pit_noise"] = noise + (size - noise) / min(memory["trend_ticks"] + 20, _NOISE_TICKS)


@numba.njit(cache=True, nogil=True)
def _learn_level(pit_falling: bool, trend: float, tick: np.void, memory: np.void) -> None:
    recent, bound = memory["recent"], max(0.012, 3 * memory["returns_noise"])
    memory["low_ticks"] = memory["low_ticks"] + 1 if recent > bound else 0.6 * memory["low_ticks"]
    pit_gaining = tick["pit_known"] and trend - memory["slow_fall"] > 2 + 3 * memory["pit_noise"]
    if recent < 0.5 * bound or pit_falling:
        memory["unconfirmed_ticks"] = 0
    elif recent > bound:
        # Only pits that hold can clear a shortfall quickly. With no pits, the larger it is the longer it stands.
        wait = (4.0 if pit_gaining else 1.0) if tick["pit_known"] else min(6 + 400 * recent, 150.0)
        memory["unconfirmed_ticks"] += 1 / wait
    unconfirmed = memory["unconfirmed_ticks"] > 6 * TICKS_PER_MINUTE
    new_rate = abs(tick["flow_from_baseline"]) > 0.1 and abs(recent) < 0.6 * abs(tick["flow_from_baseline"])

    memory["doubt"] *= 1 - 1 / (4 * TICKS_PER_HOUR)
    share = 1 / min(memory["level_ticks"] + 1, _LEVEL_TICKS)
    if memory["level_ticks"] < 3 * TICKS_PER_MINUTE:
        pass
    elif pit_falling and memory["slow"] > -bound:
        share = 0.0
    elif unconfirmed or new_rate or (recent < -bound and not pit_gaining):
        share = max(share, 0.1 if unconfirmed or new_rate or recent < -0.15 else 0.03)
        if not new_rate:
            memory["doubt"] = max(memory["doubt"], memory["slow"] if unconfirmed else -memory["slow"])
    elif abs(recent) > bound:
        share = 0.0  # returns that rise with the pits are a kick, and no more normal than a loss
    if share:
        memory["level_ticks"] += 1
        memory["level"] += share * (tick["returns"] - memory["level"])
        memory["level_flow"] += share * (tick["lagged_flow"] - memory["level_flow"])
        memory["best_level"] = max(memory["best_level"] * (1 - 1 / (24 * TICKS_PER_HOUR)), memory["level"])
    if not pit_falling:
        size = min(abs(recent), 3 * memory["returns_noise"] + 0.003)
        memory["returns_noise"] += (size - memory["returns_noise"]) / min(memory["level_ticks"] + 5, _NOISE_TICKS)


@numba.njit(cache=True, nogil=True)
def _record(trend: float, pit_falling: bool, tick: np.void, memory: np.void) -> None:
    if tick["returns_known"] and memory["level_ticks"]:
        zero = min(tick["returns_zero"], 0.6 * memory["best_level"])
        dead = memory["level"] - zero < 0.1 * (memory["best_level"] - zero)
        if dead or (memory["unconfirmed_ticks"] > 6 * TICKS_PER_MINUTE and memory["slow"] > 0.15):
            if tick["returns_from_meter"]:
                tick["flow_out_fault"] = Fault.DEAD if dead else Fault.FOULED
            else:
                tick["flow_out_pct_fault"] = Fault.DEAD if dead else Fault.FOULED
            tick["returns_known"] = not dead
    tick["suspect"] = pit_falling or memory["low_ticks"] > 1
    tick["pit_unexplained_m3"], tick["pit_steady_m3"] = memory["unexplained_m3"], memory["steady_m3"]
    tick["lost_m3"], tick["lost_by_returns_m3"] = memory["lost_m3"], memory["lost_by_returns_m3"]
    tick["seeped_m3"], tick["pit_trend_m3_h"] = memory["seeped_m3"], memory["trend"]
    tick["usual_fall_m3_h"] = memory["usual_fall"]
    tick["pit_fall_m3_h"], tick["pit_slow_fall_m3_h"] = memory["fall"] - trend, memory["slow_fall"] - trend
    tick["pit_falling_minutes"], tick["pit_minutes"] = memory["falling_ticks"] * _MINUTE, memory["pit_ticks"] * _MINUTE
    tick["recent_gain_m3_h"], tick["recent_step_m3"] = memory["recent_gain"], memory["recent_step"]
    tick["pit_unrest_m3_h"], tick["loss_m3_h"] = memory["unrest"], memory["loss_rate"]
    tick["recent_shortfall"], tick["slow_shortfall"] = memory["recent"], memory["slow"]
    tick["returns_noise"], tick["returns_doubt"] = memory["returns_noise"], memory["doubt"]
    tick["returns_low_minutes"], tick["agreed_minutes"] = (
        memory["low_ticks"] * _MINUTE,
        memory["agreed_ticks"] * _MINUTE,
    )
