"""The level that returns keep in this well, and how far short of it they are. `baselines` holds the memory."""

import math

import numpy as np

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.returns import LEAST_OPENING_PCT
from lcspark.signals.balance.sheet import METERED, NOISE_TICKS, OUTLIER_NOISES

# The expected reading. A shortfall is a share of it, above the sensor's zero.
_LEAST_SPAN_SHARE, DEAD_SHARE = 0.3, 0.1  # of the level; of the best level
_PRESSURE_SAG_RATIO = 1.04  # pressure also rises, and falls this much, at the same flow
_LOW_FLOW_SHARE, _LOW_FLOW_EXPONENT = 0.85, 1.5  # far below the rate at which it was learned, the curve may steepen
_LEAST_EXPECTED_SHARE = 0.6  # of the usual opening
_LOWEST_SHORTFALL, _HIGHEST_SHORTFALL = -1.0, 1.2

# The recent and the slow shortfall. The slow one catches up when they are far apart.
_RECENT_SMOOTHING, _SLOW_SMOOTHING, _CATCH_UP_SMOOTHING = 0.35, 0.07, 0.25
_APART_SHORTFALL, _APART_NOISES = 0.03, 5
_FIRST_NOISE_SHORTFALL, _FIRST_NOISE_TICKS, _NOISE_FLOOR_SHORTFALL = 0.02, 5, 0.003
_LOW_SHORTFALL, _LOW_NOISES, _LOW_KEPT = 0.012, 3, 0.6  # returns are low beyond both
_RECOVERED_SHARE = 0.5  # of that bound

# A shortfall that the pits do not bear out is a fouled paddle after a wait, which is longer if they cannot tell.
UNCONFIRMED_TICKS = 6 * TICKS_PER_MINUTE
_GAINING_M3_H, _GAINING_NOISES, _GAINING_WAITS = 2, 3, 4.0
_NO_PIT_WAITS, _NO_PIT_WAITS_PER_SHORTFALL, _NO_PIT_MOST_WAITS = 6, 400, 150.0
_DOUBT_TICKS = 4 * TICKS_PER_HOUR  # over which it is forgotten

# The level.
_YOUNG_TICKS, _LEVEL_TICKS, _BEST_LEVEL_TICKS = 3 * TICKS_PER_MINUTE, 25 * TICKS_PER_MINUTE, 24 * TICKS_PER_HOUR
_NEW_RATE_SHARE, _CURVE_ERROR_SHARE = 0.1, 0.6  # a change of flow; the part of it by which the curve may be out
_RELEARN_SMOOTHING, _SMALL_RISE_SMOOTHING, _SMALL_RISE_SHARE = 0.1, 0.03, 0.15


@subkernel
def follow_returns(tick: np.void, memory: np.void) -> None:
    if tick["returns_from_meter"] != memory["from_meter"]:
        memory["from_meter"] = tick["returns_from_meter"]
        memory["level_ticks"] = memory["best_level"] = memory["recent"] = memory["slow"] = memory["low_ticks"] = 0
    if tick["returns_settled"] and not memory["level_ticks"]:
        memory["level"], memory["level_flow"] = tick["returns"], tick["lagged_flow"]
        memory["level_ticks"], memory["returns_noise"] = 1, _FIRST_NOISE_SHORTFALL
    if not tick["returns_known"] or not memory["level_ticks"]:
        return
    # A paddle that stuck open through a stop seems to have a zero as high as its working level.
    least_span = max(_LEAST_SPAN_SHARE * memory["level"], DEAD_SHARE * memory["best_level"], LEAST_OPENING_PCT)
    span = max(memory["level"] - tick["returns_zero"], least_span)
    flow = tick["lagged_flow"] / memory["level_flow"]
    if tick["pump_source"] != METERED:
        flow = min(flow * _PRESSURE_SAG_RATIO, 1.0)
    opening = flow ** (tick["returns_exponent"] + _LOW_FLOW_EXPONENT * max(_LOW_FLOW_SHARE - flow, 0.0))
    expected = memory["level"] + span * (opening - 1)
    shortfall = (expected - tick["returns"]) / (span * max(opening, _LEAST_EXPECTED_SHARE))
    tick["shortfall"] = min(max(shortfall, _LOWEST_SHORTFALL), _HIGHEST_SHORTFALL)
    if tick["returns_settled"]:
        tick["flow_from_baseline"] = math.log(tick["lagged_flow"] / memory["level_flow"])
        memory["recent"] += _RECENT_SMOOTHING * (tick["shortfall"] - memory["recent"])
        apart = abs(memory["recent"] - memory["slow"]) > _APART_SHORTFALL + _APART_NOISES * memory["returns_noise"]
        memory["slow"] += (_CATCH_UP_SMOOTHING if apart else _SLOW_SMOOTHING) * (memory["recent"] - memory["slow"])


@subkernel
def learn_level(pit_falling: bool, trend: float, tick: np.void, memory: np.void) -> None:
    recent, bound = memory["recent"], max(_LOW_SHORTFALL, _LOW_NOISES * memory["returns_noise"])
    memory["low_ticks"] = memory["low_ticks"] + 1 if recent > bound else _LOW_KEPT * memory["low_ticks"]
    gain = trend - memory["slow_fall"]
    pit_gaining = tick["pit_known"] and gain > _GAINING_M3_H + _GAINING_NOISES * memory["pit_noise"]
    if recent < _RECOVERED_SHARE * bound or pit_falling:
        memory["unconfirmed_ticks"] = 0
    elif recent > bound and tick["pit_known"]:
        memory["unconfirmed_ticks"] += 1 / _GAINING_WAITS if pit_gaining else 1
    elif recent > bound:  # with no pits, the larger a shortfall is the longer it stands
        memory["unconfirmed_ticks"] += 1 / min(_NO_PIT_WAITS + _NO_PIT_WAITS_PER_SHORTFALL * recent, _NO_PIT_MOST_WAITS)
    unconfirmed, flow_change = memory["unconfirmed_ticks"] > UNCONFIRMED_TICKS, abs(tick["flow_from_baseline"])
    new_rate = flow_change > _NEW_RATE_SHARE and abs(recent) < _CURVE_ERROR_SHARE * flow_change

    memory["doubt"] *= 1 - 1 / _DOUBT_TICKS
    smoothing = 1 / min(memory["level_ticks"] + 1, _LEVEL_TICKS)
    if memory["level_ticks"] < _YOUNG_TICKS:
        pass
    elif pit_falling and memory["slow"] > -bound:
        smoothing = 0.0
    elif unconfirmed or new_rate or (recent < -bound and not pit_gaining):
        quickly = unconfirmed or new_rate or recent < -_SMALL_RISE_SHARE
        smoothing = max(smoothing, _RELEARN_SMOOTHING if quickly else _SMALL_RISE_SMOOTHING)
        if not new_rate:
            memory["doubt"] = max(memory["doubt"], memory["slow"] if unconfirmed else -memory["slow"])
    elif abs(recent) > bound:
        smoothing = 0.0  # returns that rise with the pits are a kick, and no more normal than a loss
    if smoothing:
        memory["level_ticks"] += 1
        memory["level"] += smoothing * (tick["returns"] - memory["level"])
        memory["level_flow"] += smoothing * (tick["lagged_flow"] - memory["level_flow"])
        memory["best_level"] = max(memory["best_level"] * (1 - 1 / _BEST_LEVEL_TICKS), memory["level"])
    if not pit_falling:
        noise = memory["returns_noise"]
        size = min(abs(recent), OUTLIER_NOISES * noise + _NOISE_FLOOR_SHORTFALL)
        memory["returns_noise"] += (size - noise) / min(memory["level_ticks"] + _FIRST_NOISE_TICKS, NOISE_TICKS)
