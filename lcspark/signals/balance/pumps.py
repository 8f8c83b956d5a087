"""The flow into the well, from flow-in, strokes or pressure: whichever is there and can be believed."""

import math

import numpy as np

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault
from lcspark.domain.support.kernels import kernel, subkernel
from lcspark.signals.balance import sheet
from lcspark.signals.balance.sheet import LEAST_PADDLE_PCT, PUMPS_SETTLE_MINUTES, RUNNING_L_MIN

MEMORY = sheet.memory_of(
    "litres_per_stroke flow_per_pressure paired_ticks meter_seen last_meter meter_still meter_frozen meter_silent",
    "last_pressure pressure_still pressure_silent top_pressure least_pressure rest_pressure pit_level pit_fall",
    "smooth_pressure drift rise returns top_returns least_returns flow usual_flow minutes last_stop_minutes",
)
# A rig is taken to be like this until it shows otherwise. Pressure goes as flow to the power 1.8.
NOMINAL_L_MIN, _NOMINAL_KPA, _NOMINAL_L_PER_STROKE, _PRESSURE_EXPONENT = 1500.0, 11_000, 17.0, 1 / 1.8
_USUAL_OFFSET_KPA = 300.0  # what a gauge reads with the pumps off, until it has read less
_USUAL_FLOW_SMOOTHING, _STROKE_SMOOTHING, _FLOW_PER_PRESSURE_SMOOTHING = 0.05, 0.1, 0.02

# Pressure. It says that the pumps run when it is above its offset by a share of its top.
_TOP_PRESSURE_SMOOTHING, _TOP_PRESSURE_TICKS = 0.1, 12 * TICKS_PER_HOUR  # it rises slowly, past a pressure test
_UP_SHARE, _UP_LEAST_KPA, _UP_MOST_KPA = 0.15, 350, 800
_UP_LEAST_SHARE = 0.04  # on a rig of high pressure, where this is more
_PUMPING_KPA = 1000.0  # above any gauge's offset and the pressure trapped at a connection
_NO_PRESSURE_KPA = 600.0
_MOST_FLOW_SHARE = 1.12  # of the flow that the pressure stands for
_STEP_SHARE, _DRIFT_SMOOTHING = 0.04, 0.4  # a larger change of pressure is the driller's, and no drift
_DRIFT_TICKS, _RISE_TICKS = 8 * TICKS_PER_MINUTE, TICKS_PER_HOUR  # to average a drift, and to forget a rise

# Flow-in and strokes.
_CIRCULATING_L_MIN = 500.0  # less than this with no pressure is a hole being kept full
_PIPE_FILL_TICKS = 8 * TICKS_PER_MINUTE  # the longest that pumps run with no pressure and no returns
_DISAGREE_TICKS = TICKS_PER_MINUTE  # for which meter and pressure may disagree, before returns decide between them
_STUCK_METER_TICKS, _DEAD_PRESSURE_TICKS = 2 * TICKS_PER_MINUTE, 2 * TICKS_PER_MINUTE
_DEAD_METER_TICKS = 5 * TICKS_PER_MINUTE

# Returns and pits, as witnesses to the pumps.
_RETURNS_SMOOTHING, _TOP_RETURNS_SMOOTHING, _TOP_RETURNS_TICKS = 0.4, 0.05, 6 * TICKS_PER_HOUR
_RETURNING_SHARE, _STOPPED_SHARE = 0.68, 0.25  # of the top reading; of the way from the least reading to the top
_MOVED_RATIO, _MOVED_PCT = 1.4, 2  # of the top reading over the least, in a paddle that has been seen to move
_PIT_FALL_SMOOTHING, _DRAINING_SHARE = 0.35, 0.4  # pits that fall at this share of the usual flow are being pumped away
_TOTAL_LOSS_KPA, _REST_SMOOTHING = 200, 0.05  # the little that a total loss leaves above the pressure at rest


@kernel
def follow_pumps(ticks: np.ndarray, memory: np.void) -> None:
    if memory["usual_flow"] == 0:
        memory["usual_flow"], memory["least_pressure"] = NOMINAL_L_MIN, _USUAL_OFFSET_KPA
        memory["flow_per_pressure"] = NOMINAL_L_MIN / _NOMINAL_KPA**_PRESSURE_EXPONENT
        memory["litres_per_stroke"] = _NOMINAL_L_PER_STROKE
    for tick in ticks:
        returns = tick["flow_out_pct"] if tick["flow_out_pct"] > 0 or math.isnan(tick["flow_out"]) else tick["flow_out"]
        returning = _returning(returns, memory)
        pressure = _pressure(tick, returning, memory)
        above_offset, top = pressure - memory["least_pressure"], memory["top_pressure"]
        pressure_up = above_offset > max(min(_UP_SHARE * top, _UP_MOST_KPA), _UP_LEAST_SHARE * top, _UP_LEAST_KPA)
        # Pits rise when the pumps stop. If they fall at a pump's pace, returns and pressure have gone to a total loss.
        draining = _pit_fall_l_min(tick["pit_volume"], memory) > _DRAINING_SHARE * memory["usual_flow"]
        meter = _meter(tick, pressure, pressure_up, returning, memory)
        if not math.isnan(meter):
            source, flow = sheet.METERED, _metered_flow(tick, meter, pressure, returning, memory)
            if flow > 0 and pressure_up:
                flow = _borne_out(flow, pressure, memory)
        elif not math.isnan(pressure):
            source = sheet.FROM_PRESSURE
            flow = memory["flow_per_pressure"] * pressure**_PRESSURE_EXPONENT if pressure_up else 0.0
            if not pressure_up and draining and pressure - _at_rest_kpa(memory) > _TOTAL_LOSS_KPA:
                flow = memory["usual_flow"]
        else:
            source = sheet.NO_PUMP_CHANNEL
            # With nothing else to go by, the pumps are off when returns are near the least that they have been.
            low = (1 - _STOPPED_SHARE) * memory["least_returns"] + _STOPPED_SHARE * memory["top_returns"]
            stopped = memory["returns"] < low and not returning and memory["top_returns"] > LEAST_PADDLE_PCT
            flow = 0.0 if stopped and not draining else memory["usual_flow"]
            if math.isnan(returns) and memory["minutes"]:
                flow = memory["flow"]
        _time_pumps(flow, memory)
        _learn_rest(pressure, memory)
        _follow_drift(pressure, tick, memory)
        tick["flow"], tick["pump_source"] = flow, source
        tick["pumping_minutes"], tick["last_stop_minutes"] = memory["minutes"], memory["last_stop_minutes"]


@subkernel
def _returning(returns: float, memory: np.void) -> bool:
    """Whether the flow line carries about as much as it lately has."""
    if math.isnan(returns):
        return False
    if memory["top_returns"]:
        memory["returns"] += _RETURNS_SMOOTHING * (returns - memory["returns"])
        memory["least_returns"] = min(memory["least_returns"], memory["returns"])
        memory["top_returns"] *= 1 - 1 / _TOP_RETURNS_TICKS
        memory["top_returns"] += _TOP_RETURNS_SMOOTHING * max(memory["returns"] - memory["top_returns"], 0)
    else:
        memory["returns"], memory["least_returns"], memory["top_returns"] = returns, returns, max(returns, 0)
    return memory["returns"] > max(_RETURNING_SHARE * memory["top_returns"], LEAST_PADDLE_PCT)


@subkernel
def _surely_returning(returning: bool, memory: np.void) -> bool:
    """A paddle at rest also reads what it lately has, so it must have been seen to move."""
    return returning and memory["top_returns"] > _MOVED_RATIO * memory["least_returns"] + _MOVED_PCT


@subkernel
def _pit_fall_l_min(level: float, memory: np.void) -> float:
    fall = (memory["pit_level"] - level) * sheet.L_PER_M3 * TICKS_PER_MINUTE if memory["pit_level"] else 0.0
    memory["pit_level"] = level
    memory["pit_fall"] += _PIT_FALL_SMOOTHING * ((0.0 if math.isnan(fall) else fall) - memory["pit_fall"])
    return memory["pit_fall"]


@subkernel
def _pressure(tick: np.void, returning: bool, memory: np.void) -> float:
    """Standpipe pressure, or NaN if it cannot be believed."""
    pressure = tick["spp"]
    if math.isnan(pressure):
        tick["spp_fault"] = Fault.DROPOUT if memory["top_pressure"] else Fault.NONE
        return np.nan
    memory["pressure_still"] = memory["pressure_still"] + 1 if pressure == memory["last_pressure"] else 0
    memory["last_pressure"] = pressure
    memory["least_pressure"] = min(memory["least_pressure"], max(pressure, 0.0))
    memory["top_pressure"] *= 1 - 1 / _TOP_PRESSURE_TICKS
    memory["top_pressure"] += _TOP_PRESSURE_SMOOTHING * max(pressure - memory["top_pressure"], 0.0)
    if memory["pressure_still"] > sheet.FROZEN_TICKS:
        if pressure > _PUMPING_KPA:
            if tick["kept_on_change"]:
                return pressure
            tick["spp_fault"] = Fault.FROZEN
            return np.nan
        never_up = memory["top_pressure"] < _PUMPING_KPA and not memory["top_returns"]
        if never_up or _surely_returning(returning, memory):
            tick["spp_fault"] = Fault.DEAD
            return np.nan
    return pressure


@subkernel
def _meter(tick: np.void, pressure: float, pressure_up: bool, returning: bool, memory: np.void) -> float:
    """The rate by flow-in or else by strokes, or NaN if neither can be believed."""
    flow_in, by_strokes = tick["flow_in"], tick["pump_rate"] * memory["litres_per_stroke"]
    if flow_in > _CIRCULATING_L_MIN and by_strokes > RUNNING_L_MIN:
        memory["litres_per_stroke"] += _STROKE_SMOOTHING * (flow_in / tick["pump_rate"] - memory["litres_per_stroke"])
    meter = flow_in
    if math.isnan(flow_in) or (flow_in <= 0 and by_strokes > RUNNING_L_MIN):
        meter = by_strokes
        tick["flow_in_fault"] = Fault.NONE if math.isnan(flow_in) else Fault.DEAD
    if math.isnan(meter):
        tick["flow_in_fault"] = Fault.DROPOUT if memory["meter_seen"] else Fault.NONE
        return np.nan

    running = meter > RUNNING_L_MIN
    memory["meter_seen"] = max(memory["meter_seen"], running)
    memory["meter_still"] = memory["meter_still"] + 1 if meter == memory["last_meter"] else 0
    memory["last_meter"] = meter
    pumps_stopped = pressure < _PUMPING_KPA < memory["top_pressure"] and not returning
    stuck = running and memory["meter_still"] > _STUCK_METER_TICKS
    memory["meter_frozen"] = stuck and (pumps_stopped or memory["meter_frozen"] > 0)
    # Pressure with no flow is a shut-in well, unless mud is coming back or the meter has never run.
    by_pressure = pressure_up and (returning or not memory["meter_seen"])
    by_returns = math.isnan(pressure) and not memory["meter_seen"] and _surely_returning(returning, memory)
    is_dead = memory["meter_silent"] > _DEAD_METER_TICKS  # it stays so until it runs again, through a total loss too
    memory["meter_silent"] = memory["meter_silent"] + 1 if not running and (by_pressure or by_returns or is_dead) else 0
    if memory["meter_frozen"] or memory["meter_silent"] > (_DISAGREE_TICKS if memory["meter_seen"] else 0):
        tick["flow_in_fault"] = Fault.FROZEN if memory["meter_frozen"] else Fault.DEAD
        return np.nan
    return meter


@subkernel
def _metered_flow(tick: np.void, meter: float, pressure: float, returning: bool, memory: np.void) -> float:
    """Pumps that run with no pressure are filling the pipe, unless mud was or is coming round."""
    if meter <= RUNNING_L_MIN or not pressure < _NO_PRESSURE_KPA:
        memory["pressure_silent"] = 0
        return meter if meter > RUNNING_L_MIN else 0.0
    memory["pressure_silent"] += 1
    just_circulating = memory["flow"] > 0 or -PUMPS_SETTLE_MINUTES < memory["minutes"] < 0
    wait = _DISAGREE_TICKS if returning or just_circulating else _PIPE_FILL_TICKS
    if meter < _CIRCULATING_L_MIN or memory["pressure_silent"] <= wait:
        return 0.0
    if memory["pressure_silent"] > _DEAD_PRESSURE_TICKS:
        tick["spp_fault"] = Fault.DEAD
    return meter


@subkernel
def _borne_out(flow: float, pressure: float, memory: np.void) -> float:
    """No more flow than the pressure allows: strokes lag a stop, and count a pump that is lined up elsewhere."""
    head = pressure**_PRESSURE_EXPONENT
    if flow > _CIRCULATING_L_MIN:
        memory["paired_ticks"] += 1
        smoothing = max(1 / memory["paired_ticks"], _FLOW_PER_PRESSURE_SMOOTHING)
        memory["flow_per_pressure"] += smoothing * (flow / head - memory["flow_per_pressure"])
    return min(flow, _MOST_FLOW_SHARE * memory["flow_per_pressure"] * head) if memory["paired_ticks"] else flow


@subkernel
def _time_pumps(flow: float, memory: np.void) -> None:
    minute = 1 / TICKS_PER_MINUTE
    if flow > 0:
        if memory["minutes"] < 0:
            memory["last_stop_minutes"] = -memory["minutes"]
        memory["minutes"] = max(memory["minutes"], 0) + minute
        memory["usual_flow"] += _USUAL_FLOW_SMOOTHING * (flow - memory["usual_flow"])
    else:
        memory["minutes"] = min(memory["minutes"], 0) - minute
    memory["flow"] = flow


@subkernel
def _learn_rest(pressure: float, memory: np.void) -> None:
    """A gauge's offset moves, and a shut-in well holds some pressure. Pits that fall under either are a transfer."""
    if memory["minutes"] < -PUMPS_SETTLE_MINUTES and not math.isnan(pressure):
        smoothing = _REST_SMOOTHING if memory["rest_pressure"] else 1.0
        memory["rest_pressure"] += smoothing * (pressure - memory["rest_pressure"])


@subkernel
def _at_rest_kpa(memory: np.void) -> float:
    return max(memory["least_pressure"], memory["rest_pressure"])


@subkernel
def _follow_drift(pressure: float, tick: np.void, memory: np.void) -> None:
    """A driller changes the rate in steps. Pressure that creeps is heavier or lighter mud going round, or a choke."""
    if memory["minutes"] > PUMPS_SETTLE_MINUTES and pressure > _PUMPING_KPA and memory["smooth_pressure"] > 0:
        change = (pressure - memory["smooth_pressure"]) / pressure
        steps = abs(change) > _STEP_SHARE
        memory["smooth_pressure"] += (1.0 if steps else _DRIFT_SMOOTHING) * (pressure - memory["smooth_pressure"])
        drift = 0.0 if steps else _DRIFT_SMOOTHING * change * TICKS_PER_HOUR
        memory["drift"] += (drift - memory["drift"]) / _DRIFT_TICKS
    else:
        memory["smooth_pressure"] = pressure
    memory["rise"] = max(memory["rise"] * (1 - 1 / _RISE_TICKS), memory["drift"])
    tick["pressure_drift"], tick["recent_pressure_rise"] = memory["drift"], memory["rise"]
