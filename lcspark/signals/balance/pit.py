"""What the pits should do: flow back and refill with the pumps, follow the steel, and feed the new hole.

A Kalman filter learns each well's size of these. Its own trend takes up a loss or a transfer, so that they
teach it little; that trend is used nowhere else.
"""

import math

import numpy as np

from lcspark.domain.grid import TICK_S, TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault
from lcspark.domain.support.kernels import kernel, subkernel
from lcspark.signals.balance import sheet
from lcspark.signals.balance.activity import in_circuit
from lcspark.signals.balance.pumps import NOMINAL_L_MIN

# How late the pits see things. Any mix of three lags stands for the rig's lines and shakers.
_FLOW_SMOOTHING, _STRING_SMOOTHING = 0.7, 0.3
_LINE_LAGS_S = (25.0, 80.0, 250.0)
_LINES, _LINE_SMOOTHINGS = sheet.LINES, tuple(1 - math.exp(-TICK_S / lag) for lag in _LINE_LAGS_S)

# The filter's unknowns: the level, its trend (m3 a tick), steel and hole (m3/m), and each lag's m3 at nominal flow.
_LEVEL, _TREND, _STEEL, _HOLE, _FIRST_LINE = range(5)
_UNKNOWNS = _FIRST_LINE + _LINES
_FIRST_GUESS = (0.0, 0.0, sheet.USUAL_STEEL_L_M / sheet.L_PER_M3, 0.02, 0.3, 0.5, 0.0)
_FIRST_SPREAD = (1.0, 0.01, 0.003, 0.025, 0.5, 0.8, 0.25)
_HIGHEST = (math.inf, math.inf, sheet.MOST_STEEL_M3_M, 0.25, 25.0, 25.0, 25.0)

# How far they may wander. A variance is in the square of its unknown's unit.
_LEVEL_WANDER_SHARE, _TREND_WANDER_M3_H = 0.15, 0.06  # each tick; the share is of the sensor's variance
_STEEL_VARIANCE_PER_M, _HOLE_VARIANCE_PER_M = 1e-9, 2e-6
_LINE_WANDER_M3, _LINE_WANDER_SHARE = 0.05, 0.12  # at each start or stop, since no two drain alike
_SURPRISE_VARIANCES, _SURPRISE_TREND_SHARE = 6, 0.5  # a larger surprise goes to the level, and this much to its trend

# The sensor. Its variance is in m3 squared.
_FIRST_VARIANCE, _LEAST_VARIANCE, _VARIANCE_SMOOTHING = 0.003, 1e-4, 0.02
_SECOND_DIFFERENCE_VARIANCES = 6  # of white noise
_JUMP_M3, _JUMP_TICKS = 1, TICKS_PER_MINUTE  # a larger step is named in the status, for so long
_FROZEN_TICKS = 20 * TICKS_PER_MINUTE

# The pits have settled when the doubt in the lines' refill is under a rate, which grows with their flowback.
_SETTLED_M3_H, _SETTLED_M3_H_PER_M3 = 1.2, 0.15
_FILLED_SHARE = 0.03  # a line this near to the flow is full
_LINE_DOUBT_SHARE, _FAST_LINE_EXTRA_M3 = 0.35, 0.3  # of a line's volume, with an extra for all but the slowest

MEMORY = sheet.memory_of(
    "seen started anchored last_level last_change still_ticks jumped_ticks variance flow string_m hole_m",
    lines=(_LINES,),
    estimate=(_UNKNOWNS,),
    covariance=(_UNKNOWNS, _UNKNOWNS),
)


@kernel
def balance_pit(ticks: np.ndarray, memory: np.void) -> None:
    causes, gain = np.zeros(_UNKNOWNS), np.zeros(_UNKNOWNS)
    for tick in ticks:
        if not memory["started"]:
            _start(tick, memory)
        _follow_causes(tick, causes, memory)
        level = tick["pit_volume"]
        _check_sensor(tick, memory)
        if math.isnan(level) or not in_circuit(tick):
            memory["anchored"] = 0
        elif not memory["anchored"]:
            memory["anchored"], memory["estimate"][_LEVEL] = 1, level
        else:
            change = level - memory["last_level"]
            for unknown in range(_STEEL, _UNKNOWNS):
                change -= causes[unknown] * memory["estimate"][unknown]
            tick["pit_change_m3"] = change
            roughness = (change - memory["last_change"]) ** 2 / _SECOND_DIFFERENCE_VARIANCES  # which ignores any trend
            surprise = min(roughness, sheet.OUTLIER_NOISES**2 * memory["variance"]) - memory["variance"]
            memory["variance"] = max(memory["variance"] + _VARIANCE_SMOOTHING * surprise, _LEAST_VARIANCE)
            memory["last_change"] = change
            _learn(level, causes, gain, memory)
            tick["pit_settled"] = _settled(tick, memory)
        memory["last_level"] = level


@subkernel
def _start(tick: np.void, memory: np.void) -> None:
    memory["started"], memory["variance"] = 1, _FIRST_VARIANCE
    memory["flow"] = tick["flow"] / NOMINAL_L_MIN
    memory["lines"][:] = memory["flow"]
    for unknown in range(_UNKNOWNS):
        memory["estimate"][unknown] = _FIRST_GUESS[unknown]
        memory["covariance"][unknown, unknown] = _FIRST_SPREAD[unknown] ** 2


@subkernel
def _follow_causes(tick: np.void, causes: np.ndarray, memory: np.void) -> None:
    """What each unknown is multiplied by to give this tick's change of level. The pits see everything late."""
    pumping = tick["flow"] > 0
    memory["flow"] += _FLOW_SMOOTHING * (tick["flow"] / NOMINAL_L_MIN - memory["flow"])
    memory["string_m"] += _STRING_SMOOTHING * (tick["string_in_m"] * pumping - memory["string_m"])
    memory["hole_m"] += _STRING_SMOOTHING * (tick["new_hole_m"] - memory["hole_m"])
    causes[_TREND], causes[_STEEL], causes[_HOLE] = pumping, memory["string_m"], -memory["hole_m"]
    for line in range(_LINES):
        filling = _LINE_SMOOTHINGS[line] * (memory["flow"] - memory["lines"][line])
        memory["lines"][line] += filling
        causes[_FIRST_LINE + line] = -filling
        tick["line_filling"][line], tick["line_m3"][line] = filling, memory["estimate"][_FIRST_LINE + line]
        tick["refill_m3_h"] += filling * memory["estimate"][_FIRST_LINE + line] * TICKS_PER_HOUR
        tick["flowback_m3"] += memory["estimate"][_FIRST_LINE + line] * tick["flow"] / NOMINAL_L_MIN


@subkernel
def _check_sensor(tick: np.void, memory: np.void) -> None:
    level = tick["pit_volume"]
    if math.isnan(level):
        tick["pit_volume_fault"] = Fault.DROPOUT if memory["seen"] else Fault.NONE
        return
    memory["seen"] = 1
    memory["still_ticks"] = memory["still_ticks"] + (tick["flow"] > 0) if level == memory["last_level"] else 0
    jumped = abs(tick["pit_step_m3"]) > _JUMP_M3
    memory["jumped_ticks"] = _JUMP_TICKS if jumped else max(memory["jumped_ticks"] - 1, 0)
    tick["pit_known"] = memory["still_ticks"] < _FROZEN_TICKS or tick["kept_on_change"]
    if not tick["pit_known"] or memory["jumped_ticks"]:
        tick["pit_volume_fault"] = Fault.JUMPED if memory["jumped_ticks"] else Fault.FROZEN


@subkernel
def _learn(level: float, causes: np.ndarray, gain: np.ndarray, memory: np.void) -> None:
    estimate, covariance = memory["estimate"], memory["covariance"]
    covariance[_TREND, _TREND] += (_TREND_WANDER_M3_H / TICKS_PER_HOUR) ** 2
    covariance[_STEEL, _STEEL] += _STEEL_VARIANCE_PER_M * abs(causes[_STEEL])
    covariance[_HOLE, _HOLE] += _HOLE_VARIANCE_PER_M * abs(causes[_HOLE])
    wander_m3 = _LINE_WANDER_M3 + _LINE_WANDER_SHARE * estimate[_FIRST_LINE:].sum()
    for line in range(_FIRST_LINE, _UNKNOWNS):
        covariance[line, line] += abs(causes[line]) * wander_m3**2 / (1 + line - _FIRST_LINE)

    # Only the level moves, so only its row and column of the covariance change.
    for row in range(_UNKNOWNS):
        gain[row] = covariance[row, _LEVEL]
        for column in range(_TREND, _UNKNOWNS):
            gain[row] += covariance[row, column] * causes[column]
    for column in range(_TREND, _UNKNOWNS):
        estimate[_LEVEL] += causes[column] * estimate[column]
        gain[_LEVEL] += causes[column] * gain[column]
    gain[_LEVEL] += _LEVEL_WANDER_SHARE * memory["variance"]

    # A surprise is put down to the level and its trend, not to what has been learned.
    surprise = level - estimate[_LEVEL]
    excess = max(surprise**2 / _SURPRISE_VARIANCES - gain[_LEVEL] - memory["variance"], 0.0)
    gain[_LEVEL] += excess
    covariance[_TREND, _TREND] += _SURPRISE_TREND_SHARE * excess
    for other in range(_UNKNOWNS):  # as slices, these would take numba two seconds to compile
        covariance[_LEVEL, other] = covariance[other, _LEVEL] = gain[other]
    weight = 1 / (gain[_LEVEL] + memory["variance"])
    for row in range(_UNKNOWNS):
        estimate[row] += gain[row] * weight * surprise
        for column in range(_UNKNOWNS):
            covariance[row, column] -= gain[row] * gain[column] * weight
    _keep_physical(estimate, covariance)


@subkernel
def _keep_physical(estimate: np.ndarray, covariance: np.ndarray) -> None:
    """An unknown put back within its bounds takes the others with it. Clipped alone, their sum would swell."""
    for unknown in range(_STEEL, _UNKNOWNS):
        beyond = estimate[unknown] - min(max(estimate[unknown], 0.0), _HIGHEST[unknown])
        if beyond:
            for row in range(_UNKNOWNS):
                estimate[row] -= beyond * covariance[row, unknown] / covariance[unknown, unknown]
    for unknown in range(_STEEL, _UNKNOWNS):
        estimate[unknown] = min(max(estimate[unknown], 0.0), _HIGHEST[unknown])


@subkernel
def _settled(tick: np.void, memory: np.void) -> bool:
    """Whether the lines have filled, so that an error in their size can no longer pass for a loss."""
    if tick["pumping_minutes"] < sheet.PUMPS_SETTLE_MINUTES or tick["steady_minutes"] < tick["pit_late_minutes"]:
        return False
    flow, doubt_m3_h = tick["flow"] / NOMINAL_L_MIN, 0.0
    for line in range(_LINES):
        unfilled = max(abs(flow - memory["lines"][line]) - _FILLED_SHARE * flow, 0.0)
        volume = memory["estimate"][_FIRST_LINE + line] + (_FAST_LINE_EXTRA_M3 if line < _LINES - 1 else 0.0)
        doubt_m3_h += _LINE_DOUBT_SHARE * unfilled * volume * _LINE_SMOOTHINGS[line] * TICKS_PER_HOUR
    return doubt_m3_h < _SETTLED_M3_H + _SETTLED_M3_H_PER_M3 * tick["flowback_m3"]
