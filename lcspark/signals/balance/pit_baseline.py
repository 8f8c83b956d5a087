"""The pits' own trend and noise, and how fast they are falling beyond that. `baselines` holds the memory."""

import numpy as np

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.sheet import M3_H_PER_L_MIN, NOISE_TICKS, OUTLIER_NOISES

# The quick and the slow rate of fall. The slow one catches up when they are far apart: a transfer or a loss is over.
_LEVEL_SMOOTHING, _FALL_SMOOTHING, _SLOW_FALL_SMOOTHING, _CATCH_UP_SMOOTHING = 0.3, 0.4, 0.12, 0.3
_APART_M3_H, _APART_NOISES = 3, 12
_SEEPAGE_M3_H, _SEEPAGE_NOISES = 4, 12  # a rate further from the trend is not counted as seepage
_STEP_KEPT, _GAIN_TICKS, _UNREST_TICKS = 0.95, 20 * TICKS_PER_MINUTE, TICKS_PER_HOUR  # how long upsets are remembered

# Noise. A first guess counts for so many ticks. The floors let a noise of nothing grow.
_FIRST_NOISE_M3_H, _FIRST_NOISE_TICKS, _NOISE_FLOOR_M3_H = 0.4, 20, 0.1
_FLICKER_SMOOTHING, _FLICKER_FLOOR_M3_H = 0.05, 1

# The trend.
_STEEPEST_TREND_M3_H = 7.0  # 44 bbl/h: beyond the fastest drilling
_TREND_TICKS, _FALLING_TREND_TICKS, _FIRST_TREND_TICKS = 40 * TICKS_PER_MINUTE, 20 * TICKS_PER_MINUTE, 3
_WARM_UP_TICKS, _YOUNG_TICKS = 4 * TICKS_PER_MINUTE, 12 * TICKS_PER_MINUTE  # it is not learned; it cannot be frozen
_DENIED_TICKS, _NO_RETURNS_TICKS = 15 * TICKS_PER_MINUTE, TICKS_PER_HOUR  # a fall in the pits alone is then a trend
_TRANSFER_IN_M3_H, _TRANSFER_OVER_TREND_M3_H = 0.7, 2.0
_LASTING_TICKS, _USUAL_FALL_TICKS = 10 * TICKS_PER_MINUTE, 8 * TICKS_PER_HOUR

# A well that is losing from its first row.
_HELD_TICKS = 4 * TICKS_PER_MINUTE
_NEVER_HELD_SLOW_M3_H = 3.5  # the slow rate, while the quick one is beyond the steepest trend
_NOTHING_BACK_SHARE = 0.6  # of the flow, leaving the pits


@subkernel
def follow_pit(change: float, trend: float, tick: np.void, memory: np.void) -> None:
    memory["unexplained_m3"] += change
    smoothed_change = _LEVEL_SMOOTHING * (memory["unexplained_m3"] - memory["smoothed_m3"])
    memory["smoothed_m3"] += smoothed_change
    memory["recent_step"] = max(_STEP_KEPT * memory["recent_step"], abs(tick["pit_step_m3"]))
    if not tick["pit_settled"]:
        return
    # Settled stretches are joined at their smoothed levels, so that two noisy ends do not make a step.
    memory["spliced_m3"] += smoothed_change
    steady = memory["spliced_m3"] + memory["unexplained_m3"] - memory["smoothed_m3"]
    fall = (memory["steady_m3"] - steady) * TICKS_PER_HOUR + trend
    memory["steady_m3"] = steady
    memory["pit_ticks"] += 1
    memory["first_fall"] += _FALL_SMOOTHING * (fall - memory["first_fall"])
    memory["fall"] += _FALL_SMOOTHING * (memory["first_fall"] - memory["fall"])
    flicker = min(abs(memory["first_fall"] - memory["fall"]), OUTLIER_NOISES * memory["flicker"] + _FLICKER_FLOOR_M3_H)
    memory["flicker"] += _FLICKER_SMOOTHING * (flicker - memory["flicker"])
    apart = abs(memory["fall"] - memory["slow_fall"]) > _APART_M3_H + _APART_NOISES * memory["pit_noise"]
    smoothing = _CATCH_UP_SMOOTHING if apart else _SLOW_FALL_SMOOTHING
    memory["first_slow_fall"] += smoothing * (fall - memory["first_slow_fall"])
    memory["slow_fall"] += smoothing * (memory["first_slow_fall"] - memory["slow_fall"])
    memory["recent_gain"] = max((1 - 1 / _GAIN_TICKS) * memory["recent_gain"], -memory["slow_fall"])
    memory["unrest"] += (max(-memory["slow_fall"], 0.0) - memory["unrest"]) / min(memory["pit_ticks"], _UNREST_TICKS)
    if abs(memory["fall"] - trend) < _SEEPAGE_M3_H + _SEEPAGE_NOISES * memory["pit_noise"]:
        memory["seeped_m3"] += fall / TICKS_PER_HOUR
    memory["pit_holds_ticks"] += tick["pit_known"] and max(memory["fall"], memory["slow_fall"]) < _STEEPEST_TREND_M3_H


@subkernel
def wait_for_pits_to_hold(tick: np.void, memory: np.void) -> None:
    """A well may be losing from its first row. Returns are normal only once the pits have held with the pumps on."""
    if memory["pit_holds_ticks"] >= _HELD_TICKS:
        tick["never_returned"] = False  # mud comes back, whatever the sensor says
    elif tick["pit_known"] and memory["fall"] > _STEEPEST_TREND_M3_H and memory["slow_fall"] > _NEVER_HELD_SLOW_M3_H:
        tick["returns_known"] = tick["returns_settled"] = False
        tick["never_held"], memory["level_ticks"] = True, 0
        tick["never_returned"] |= memory["fall"] > _NOTHING_BACK_SHARE * M3_H_PER_L_MIN * tick["flow"]


@subkernel
def learn_trend(pit_falling: bool, agreed: bool, tick: np.void, memory: np.void) -> None:
    young = memory["pit_ticks"] < _YOUNG_TICKS
    patience = _DENIED_TICKS if tick["returns_known"] else _NO_RETURNS_TICKS
    frozen = pit_falling and not young and (agreed or memory["falling_ticks"] < patience)
    gaining = memory["slow_fall"] < min(memory["trend"] - _TRANSFER_OVER_TREND_M3_H, -_TRANSFER_IN_M3_H)
    if gaining or memory["slow_fall"] > _STEEPEST_TREND_M3_H or memory["pit_ticks"] < _WARM_UP_TICKS:
        return  # a transfer is no trend
    memory["lasting_fall"] += (memory["slow_fall"] - memory["lasting_fall"]) / _LASTING_TICKS
    memory["usual_fall"] *= 1 - 1 / _USUAL_FALL_TICKS
    if not pit_falling:
        memory["usual_fall"] = max(memory["usual_fall"], memory["lasting_fall"])
    if frozen:
        return
    memory["trend_ticks"] += 1
    surprise = memory["slow_fall"] - memory["trend"]
    longest = _FALLING_TREND_TICKS if pit_falling else _TREND_TICKS
    memory["trend"] += surprise / min(memory["trend_ticks"] + _FIRST_TREND_TICKS, longest)
    if not pit_falling:
        noise = memory["pit_noise"] if memory["trend_ticks"] > 1 else _FIRST_NOISE_M3_H
        size = min(abs(surprise), OUTLIER_NOISES * noise + _NOISE_FLOOR_M3_H)
        memory["pit_noise"] = noise + (size - noise) / min(memory["trend_ticks"] + _FIRST_NOISE_TICKS, NOISE_TICKS)
