"""The returns sensor: which one to believe, and its zero, lag and curve against the pumps."""

import math

import numpy as np

from lcspark.domain.grid import TICK_S, TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault
from lcspark.domain.support.kernels import kernel, subkernel
from lcspark.signals.balance import sheet
from lcspark.signals.balance.activity import LONGEST_CONNECTION_MINUTES

# Which sensor to believe.
_PADDLE, _METER = range(2)
_LEAST_READING = (sheet.LEAST_PADDLE_PCT, 150.0)  # % and L/min: a sensor that has never read more has seen no mud
_TOP_TICKS, _FROZEN_SHARE = 12 * TICKS_PER_HOUR, 0.6  # a still reading is frozen only above this share of its top
_COPIED_SHARE, _COPIED_TICKS = 1e-4, 3 * TICKS_PER_MINUTE  # no real meter keeps its ratio to the pumps this closely

_ZERO_RISE_SMOOTHING, _ZERO_FALL_SMOOTHING = 0.003, 0.5

# Its lag is the best of these, which are told apart while the fastest and the slowest differ by a share of the flow.
_LAGS_S, _USUAL_LAG = (12.0, 30.0, 60.0, 110.0), 1
_LAGS, _LAG_SMOOTHINGS = len(_LAGS_S), tuple(1 - math.exp(-TICK_S / lag) for lag in _LAGS_S)
_LAGS_DIFFER_SHARE, _LAG_ERROR_SMOOTHING, _LEVEL_SMOOTHING = 0.15, 0.01, 0.1
_CAUGHT_UP_SHARE = 0.08  # of the flow
_SETTLE_MINUTES, _LONG_STOP_SETTLE_MINUTES = 1.2, 4.0  # after a long stop the annulus may be low

# Its curve: the opening goes as a power of the flow. Each change of flow shows one, and is weighed by its square.
_USUAL_EXPONENT, _LOWEST_EXPONENT, _HIGHEST_EXPONENT = 0.7, 0.15, 1.2
_LOWEST_SHOWN_EXPONENT, _HIGHEST_SHOWN_EXPONENT = -0.5, 2.0
_USUAL_WEIGHT, _MOST_WEIGHT, _WEIGHT_KEPT = 0.1, 0.05, 0.99
_METERED_CHANGE_SHARE, _UNMETERED_CHANGE_SHARE = 0.03, 0.06  # a smaller change of flow shows nothing
_RECENT_SMOOTHING, _EARLIER_SMOOTHING = 0.3, 0.04
_LEAST_OPENING_SHARE, LEAST_OPENING_PCT = 0.1, 0.1  # of the reading; of the paddle's range
_PLAIN_LOSS_M3_TICK = -0.12  # a large loss lowers pressure and returns together, and would bend the curve

MEMORY = sheet.memory_of(
    "started sensor meter_ratio copied_ticks zero zero_ticks level level_flow curve_ticks flow_spread joint_spread",
    seen=(2,),
    top=(2,),
    last=(2,),
    still_ticks=(2,),
    flows=(_LAGS,),
    lag_errors=(_LAGS,),
    recent=(2,),
    earlier=(2,),
)


@kernel
def calibrate_returns(ticks: np.ndarray, memory: np.void) -> None:
    for tick in ticks:
        tick["flow_out_pct_fault"] = _fault_of(_PADDLE, tick["flow_out_pct"], tick, memory)
        tick["flow_out_fault"] = _fault_of(_METER, tick["flow_out"], tick, memory)
        if _copies_flow_in(tick, memory):
            tick["flow_out_fault"] = Fault.COPIED
        paddle_sound = tick["flow_out_pct_fault"] == Fault.NONE and memory["top"][_PADDLE] > 0
        meter_sound = tick["flow_out_fault"] == Fault.NONE and memory["top"][_METER] > 0
        sensor = _PADDLE if paddle_sound else _METER
        if (paddle_sound or meter_sound) and sensor != memory["sensor"]:
            memory["sensor"] = sensor
            memory["zero"] = memory["zero_ticks"] = memory["level"] = memory["curve_ticks"] = 0
        tick["returns_from_meter"] = memory["sensor"] == _METER
        tick["returns"] = reading = tick["flow_out"] if tick["returns_from_meter"] else tick["flow_out_pct"]
        tick["returns_known"] = paddle_sound or meter_sound
        tick["never_returned"] = memory["seen"].any() and not memory["top"].any()

        lag = _follow_flow(tick, memory)
        exponent = (memory["joint_spread"] + _USUAL_WEIGHT * _USUAL_EXPONENT) / (memory["flow_spread"] + _USUAL_WEIGHT)
        exponent = min(max(exponent, _LOWEST_EXPONENT), _HIGHEST_EXPONENT)
        wait = _SETTLE_MINUTES if tick["last_stop_minutes"] < LONGEST_CONNECTION_MINUTES else _LONG_STOP_SETTLE_MINUTES
        # The next slower lag must have caught up too, in case the one chosen is too fast.
        caught_up = abs(tick["flow"] - memory["flows"][min(lag + 1, _LAGS - 1)]) < _CAUGHT_UP_SHARE * tick["flow"]
        is_stale = tick["steady_minutes"] < tick["returns_late_minutes"]
        tick["returns_known"] &= not is_stale
        tick["returns_settled"] = tick["returns_known"] and caught_up
        tick["returns_settled"] &= tick["pumping_minutes"] > wait + tick["log_minutes"]
        if tick["returns_known"]:
            _learn_zero(reading, tick, memory)
            _learn_lag(reading, exponent, tick, memory)
            if tick["returns_settled"] and tick["pit_change_m3"] > _PLAIN_LOSS_M3_TICK:
                _learn_curve(reading, memory["flows"][lag], tick, memory)
        # While the pumps slow, returns may fall as fast as they do.
        tick["lagged_flow"] = min(memory["flows"][lag], memory["flows"][0]) if tick["flow"] else memory["flows"][lag]
        tick["returns_zero"] = memory["zero"]
        tick["returns_exponent"] = exponent


@subkernel
def _fault_of(sensor: int, reading: float, tick: np.void, memory: np.void) -> int:
    if math.isnan(reading):
        return Fault.DROPOUT.value if memory["seen"][sensor] else Fault.NONE.value
    memory["seen"][sensor] = 1
    if reading > _LEAST_READING[sensor]:
        memory["top"][sensor] = max(memory["top"][sensor] * (1 - 1 / _TOP_TICKS), reading)
    unchanged = reading == memory["last"][sensor]
    memory["still_ticks"][sensor] = memory["still_ticks"][sensor] + (tick["flow"] > 0) if unchanged else 0
    memory["last"][sensor] = reading
    if not memory["top"][sensor]:
        return Fault.DEAD.value if tick["pumping_minutes"] > sheet.PUMPS_SETTLE_MINUTES else Fault.NONE.value
    # Still and low may be a total loss. The pits decide that.
    frozen = memory["still_ticks"][sensor] > sheet.FROZEN_TICKS and reading > _FROZEN_SHARE * memory["top"][sensor]
    return Fault.FROZEN.value if frozen and not tick["kept_on_change"] else Fault.NONE.value


@subkernel
def _copies_flow_in(tick: np.void, memory: np.void) -> bool:
    if tick["flow_in"] > 0 and tick["flow_out"] > 0:
        ratio = tick["flow_out"] / tick["flow_in"]
        same = abs(ratio - memory["meter_ratio"]) < _COPIED_SHARE * ratio
        memory["copied_ticks"], memory["meter_ratio"] = memory["copied_ticks"] + 1 if same else 0, ratio
    return memory["copied_ticks"] > _COPIED_TICKS and not math.isnan(tick["flow_out"])


@subkernel
def _follow_flow(tick: np.void, memory: np.void) -> int:
    """Advance each candidate lag, and give the one that has fitted best."""
    steel_l_min = tick["string_in_m"] * (sheet.USUAL_STEEL_L_M * TICKS_PER_MINUTE)
    flow = max(tick["flow"] + steel_l_min, 1.0) if tick["flow"] > 0 else 0.0
    for lag in range(_LAGS):
        memory["flows"][lag] += (_LAG_SMOOTHINGS[lag] if memory["started"] else 1.0) * (flow - memory["flows"][lag])
    memory["started"] = 1
    return int(np.argmin(memory["lag_errors"])) if memory["lag_errors"][0] else _USUAL_LAG


@subkernel
def _learn_zero(reading: float, tick: np.void, memory: np.void) -> None:
    """The zero is the floor of what it reads with the pumps off: quick to fall, slow to rise."""
    if tick["pumping_minutes"] < -sheet.PUMPS_SETTLE_MINUTES:
        rising = _ZERO_RISE_SMOOTHING if memory["zero_ticks"] else 1.0
        memory["zero"] += (rising if reading > memory["zero"] else _ZERO_FALL_SMOOTHING) * (reading - memory["zero"])
        memory["zero_ticks"] += 1


@subkernel
def _learn_lag(reading: float, exponent: float, tick: np.void, memory: np.void) -> None:
    span = memory["level"] - memory["zero"]
    if span > 0 and abs(memory["flows"][0] - memory["flows"][_LAGS - 1]) > _LAGS_DIFFER_SHARE * memory["level_flow"]:
        for lag in range(_LAGS):
            error = (memory["flows"][lag] / memory["level_flow"]) ** exponent - (reading - memory["zero"]) / span
            memory["lag_errors"][lag] += _LAG_ERROR_SMOOTHING * (min(abs(error), 1.0) - memory["lag_errors"][lag])
    elif tick["returns_settled"]:
        smoothing = _LEVEL_SMOOTHING if memory["level"] else 1.0
        memory["level"] += smoothing * (reading - memory["level"])
        memory["level_flow"] += smoothing * (tick["flow"] - memory["level_flow"])


@subkernel
def _learn_curve(reading: float, flow: float, tick: np.void, memory: np.void) -> None:
    """Regress changes of log opening on changes of log flow. Pressure also moves without the flow, so counts less."""
    opening = max(reading - memory["zero"], _LEAST_OPENING_SHARE * reading, LEAST_OPENING_PCT)
    memory["curve_ticks"] += 1
    recent, earlier = memory["recent"], memory["earlier"]
    for axis, value in enumerate((math.log(flow), math.log(opening))):
        recent[axis] += max(1 / memory["curve_ticks"], _RECENT_SMOOTHING) * (value - recent[axis])
        earlier[axis] += max(1 / memory["curve_ticks"], _EARLIER_SMOOTHING) * (value - earlier[axis])
    flow_change, opening_change = recent[0] - earlier[0], recent[1] - earlier[1]
    least_change = _METERED_CHANGE_SHARE if tick["pump_source"] == sheet.METERED else _UNMETERED_CHANGE_SHARE
    if abs(flow_change) > least_change:
        shown = min(max(opening_change / flow_change, _LOWEST_SHOWN_EXPONENT), _HIGHEST_SHOWN_EXPONENT)
        weight = min(flow_change**2, _MOST_WEIGHT)
        memory["flow_spread"] = _WEIGHT_KEPT * memory["flow_spread"] + weight
        memory["joint_spread"] = _WEIGHT_KEPT * memory["joint_spread"] + weight * shown
