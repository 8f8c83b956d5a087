"""What the sensors showed in one minute, against the baselines from before the onset, and how noisy they are."""

import math

import numpy as np

from lcspark.domain.grid import BINS_PER_HOUR, TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.activity import LONGEST_CONNECTION_MINUTES, in_circuit
from lcspark.signals.balance.sheet import LINES, M3_H_PER_L_MIN, METERED, PUMPS_SETTLE_MINUTES, memory_of

MINUTE = memory_of(
    "ticks pumped_m3 pumping_ticks tank_ticks refill_m3 metered since_start_minutes starts_took_mud is_refilling",
    "pit_ticks pit_m3",  # the pits less their flowback, steel and new hole, from any zero
    "returns_ticks returns opening log_flow unsettled",  # as shares of the baseline's
    "unseen_m3 guessed_m3 unseen_fall_m3",  # pumped while no sensor could be read; the first of that; the pits' fall
    "has_paddle returns_unproven",  # unproven: nothing has come past it since a long stop
    "pit_broken",  # the level cannot be compared with the last one
    "flow_change flow_doubt",  # log, of the steady rate; and its square, with small ones made to add up
    "flow_step",  # the share by which the rate differs from that of the minute before
    "slowness pit_variance returns_variance",  # a slow log's straight lines look too quiet, by this ratio
    "stop_hours",  # the part of the last stop for which the annulus is being refilled now
)
SENSORS = memory_of(
    "last_bin flow_m3_h total_loss_m3_h steady_flow stopped_hours refill_hours",
    "last_level_m3 pit_m3 removed_m3 pit_minutes last_pit_m3 last_pit_change_m3 pit_variance",
    "level level_flow exponent from_meter returns_minutes last_returns returns_variance",
    "has_lines",
    line_m3=(LINES,),
)
_GUESSED_HOURS = 0.2  # of a gap in the log, for which a loss is taken to have gone on whatever the pits did
_LONGEST_DROP_HOURS, _REFILL_MINUTES = 1.0, 3  # for which an annulus falls; after a start, in which it is made up
_REFILL_STOP_SHARE = 0.15  # a refill may take this much of the stop's length more
_SLOW_LOG_STEPS = 3  # after a change in the pumps, in which a slow log's rates mean little
_NEW_RATE_SHARE, _SMALL_FLOW_CHANGE = 0.03, 0.1
_FLAT_SHARE = 0.4  # pits that move by less of the loss's rate may be held
_HELD_CHANCE, _NEARLY_TOTAL_SHARE = 0.5, 0.6
_FLOW_RISE_TICKS, _FLOW_FALL_TICKS = 180, 6
_LEAST_BASELINE = 2.0  # in the sensor's unit
_MOST_BASELINES = 2.0  # a reading so many times higher shows that the baseline was not of full returns
_PROVEN_SHARE = 0.15  # of the baseline's reading
_LAG_DOUBT_SHARE, _UNSETTLED_SHARE, _AT_REST_SHARE = 0.6, 0.1, 0.05  # of the opening, as errors in what is expected
_BETWEEN_READINGS_SHARE = 0.5

# Noise is learned from one minute to the next, with a first guess that counts for a few of them.
_FIRST_PIT_M3, _LEAST_PIT_M3, _FIRST_RETURNS_SHARE, _LEAST_RETURNS_SHARE = 0.06, 0.015, 0.03, 0.004
_FIRST_NOISE_MINUTES, _NOISE_MINUTES, _OUTLIER_VARIANCES = 3, 60, 6
_SECOND_DIFFERENCE_VARIANCES, _DIFFERENCE_VARIANCES = 6, 2  # of white noise


@subkernel
def begin_sensors(tick: np.void, minute: np.void, sensors: np.void) -> None:
    minute["returns_unproven"] = tick["last_stop_minutes"] > LONGEST_CONNECTION_MINUTES
    sensors["last_bin"], sensors["removed_m3"] = tick["bin"], np.nan
    sensors["pit_variance"], sensors["returns_variance"] = _FIRST_PIT_M3**2, _FIRST_RETURNS_SHARE**2


@subkernel
def clear(minute: np.void) -> None:
    minute["ticks"] = minute["pumped_m3"] = minute["pumping_ticks"] = minute["tank_ticks"] = minute["refill_m3"] = 0
    minute["pit_ticks"] = minute["pit_m3"] = minute["pit_broken"] = minute["flow_change"] = 0
    minute["unseen_m3"] = minute["guessed_m3"] = minute["unseen_fall_m3"] = 0
    minute["returns_ticks"] = minute["returns"] = minute["opening"] = minute["unsettled"] = minute["stop_hours"] = 0


@subkernel
def gather(tick: np.void, belief: np.void, minute: np.void, sensors: np.void) -> None:
    """Add one tick to the minute, if a loss could show in it. Under a held level, only returns can show one."""
    hours, sensors["last_bin"] = (tick["bin"] - sensors["last_bin"]) / BINS_PER_HOUR, tick["bin"]
    is_watched = (in_circuit(tick) or tick["on_trip_tank"]) and not tick["no_returns_expected"]
    pit_seen = is_watched and tick["pit_known"] and (tick["pit_settled"] or not tick["on_trip_tank"])
    returns_seen = is_watched and not tick["on_trip_tank"] and _returns_can_be_read(tick, sensors)
    is_flat = abs(tick["pit_slow_fall_m3_h"]) < _FLAT_SHARE * belief["circulating_m3_h"]
    is_waiting = tick["steady_minutes"] < tick["returns_late_minutes"]
    pit_seen = pit_seen and (returns_seen or is_waiting or belief["held"] < _HELD_CHANCE or not is_flat)
    pumping = tick["flow"] > 0 and not tick["no_returns_expected"]
    refill_m3 = _refill(tick, sensors)
    _follow_pits(tick, pit_seen, refill_m3, minute, sensors)
    if not pumping and not tick["on_trip_tank"] and not math.isnan(tick["pit_volume"]):
        sensors["stopped_hours"] += hours
    if not (pit_seen or returns_seen):
        if is_watched:
            minute["unseen_m3"] += sensors["flow_m3_h"] * hours
            minute["guessed_m3"] = min(minute["unseen_m3"], sensors["flow_m3_h"] * _GUESSED_HOURS)
        return
    if pit_seen and not tick["on_trip_tank"]:
        level = tick["pit_volume"] + tick["pit_removed_m3"]
        if minute["unseen_m3"] and sensors["last_level_m3"]:
            minute["unseen_fall_m3"] += sensors["last_level_m3"] - level
        sensors["last_level_m3"] = level

    sensors["flow_m3_h"] = _believed_flow(tick, belief, sensors)
    minute["ticks"] += 1
    minute["pumping_ticks"] += pumping
    minute["tank_ticks"] += tick["on_trip_tank"]
    minute["pumped_m3"] += sensors["flow_m3_h"] / TICKS_PER_HOUR
    minute["refill_m3"] += refill_m3
    minute["metered"], minute["slowness"] = tick["pump_source"] == METERED, 1 + tick["log_minutes"]
    if tick["fresh_start"] and tick["last_stop_minutes"] > LONGEST_CONNECTION_MINUTES:
        minute["returns_unproven"] = 1
    if tick["steady_minutes"] < tick["pit_late_minutes"]:
        minute["pit_ticks"] = 0
    minute["has_paddle"] = not math.isnan(tick["flow_out_pct"])
    minute["since_start_minutes"], minute["starts_took_mud"] = tick["pumping_minutes"], tick["earlier_starts_took_mud"]
    refill_minutes = _REFILL_MINUTES + _REFILL_STOP_SHARE * min(tick["last_stop_minutes"], 60 * _LONGEST_DROP_HOURS)
    is_changing = tick["steady_minutes"] < _SLOW_LOG_STEPS * tick["log_minutes"]
    minute["is_refilling"] = is_changing or tick["pumping_minutes"] <= refill_minutes
    if pumping:
        _follow_pumps(tick, minute, sensors)
    if returns_seen:
        _add_returns(tick, minute, sensors)


@subkernel
def _believed_flow(tick: np.void, belief: np.void, sensors: np.void) -> float:
    """In m3/h. No crew speeds the pumps up into a total loss, so pressure that rises then is a pill or a blockage."""
    flow = M3_H_PER_L_MIN * tick["flow"]
    if tick["pump_source"] == METERED or belief["losing"] * belief["ever"] * belief["share"] < _NEARLY_TOTAL_SHARE:
        sensors["total_loss_m3_h"] = 0 if flow else sensors["total_loss_m3_h"]
    elif flow and tick["pumping_minutes"] > _REFILL_MINUTES:
        usual = sensors["total_loss_m3_h"] or flow
        sensors["total_loss_m3_h"] = usual + (flow - usual) / (_FLOW_RISE_TICKS if flow > usual else _FLOW_FALL_TICKS)
    return min(flow, sensors["total_loss_m3_h"] or flow)


@subkernel
def _returns_can_be_read(tick: np.void, sensors: np.void) -> bool:
    """The balance calls a paddle fouled or dead when the pits hold. Here the model decides that."""
    if not sensors["level"] and tick["returns_level"] > _LEAST_BASELINE:
        sensors["level"], sensors["level_flow"] = tick["returns_level"], tick["returns_level_flow"]
        sensors["exponent"], sensors["from_meter"] = tick["returns_exponent"], tick["returns_from_meter"]
    fault = tick["flow_out_fault"] if sensors["from_meter"] else tick["flow_out_pct_fault"]
    is_sound = fault != Fault.FROZEN and fault != Fault.COPIED
    # A logger that has lost its signal writes 0 for the pits and returns alike.
    is_sound = is_sound and not (tick["pit_volume_fault"] == Fault.DROPOUT and _reading(tick, sensors) == 0)
    if not (sensors["level"] and is_sound) or tick["steady_minutes"] < tick["returns_late_minutes"]:
        return False
    return _reading(tick, sensors) < _MOST_BASELINES * sensors["level"] * max(opening_at(tick["flow"], sensors), 1.0)


@subkernel
def _reading(tick: np.void, sensors: np.void) -> float:
    return tick["flow_out"] if sensors["from_meter"] else tick["flow_out_pct"]


@subkernel
def _refill(tick: np.void, sensors: np.void) -> float:
    """By the lines' size from before the onset. The balance goes on learning it, from a loss at a start too."""
    refill_m3, had_lines = 0.0, sensors["has_lines"]
    for line in range(LINES):
        if not had_lines and tick["line_m3"][line]:
            sensors["line_m3"][line], sensors["has_lines"] = tick["line_m3"][line], 1
        refill_m3 += tick["line_filling"][line] * sensors["line_m3"][line]
    return refill_m3


@subkernel
def _follow_pits(tick: np.void, is_seen: bool, refill_m3: float, minute: np.void, sensors: np.void) -> None:
    """The steps that cleaning took out are put back: in a large loss or a batch, some are flow."""
    removed = 0.0 if tick["on_trip_tank"] else tick["pit_removed_m3"]
    step, sensors["removed_m3"] = removed - sensors["removed_m3"], removed if is_seen else np.nan
    if not is_seen or math.isnan(step) or tick["fresh_start"]:
        minute["pit_broken"], minute["pit_ticks"], minute["pit_m3"], sensors["pit_minutes"] = 1, 0, 0, 0
    else:
        sensors["pit_m3"] += tick["pit_change_m3"] + step
        sensors["pit_m3"] += 0.0 if tick["on_trip_tank"] else refill_m3 - tick["refill_m3_h"] / TICKS_PER_HOUR
        minute["pit_ticks"] += 1
        minute["pit_m3"] += (sensors["pit_m3"] - minute["pit_m3"]) / minute["pit_ticks"]


@subkernel
def _follow_pumps(tick: np.void, minute: np.void, sensors: np.void) -> None:
    if sensors["stopped_hours"]:
        sensors["refill_hours"], sensors["stopped_hours"] = min(sensors["stopped_hours"], _LONGEST_DROP_HOURS), 0
    if tick["pumping_minutes"] <= _REFILL_MINUTES:
        minute["stop_hours"] += sensors["refill_hours"] / (_REFILL_MINUTES * TICKS_PER_MINUTE)
    if tick["pumping_minutes"] > PUMPS_SETTLE_MINUTES and _is_steady(tick):
        change = math.log(tick["flow"] / (sensors["steady_flow"] or sensors["level_flow"] or tick["flow"]))
        if abs(change) > _NEW_RATE_SHARE or not sensors["steady_flow"]:
            minute["flow_change"] += change
            sensors["steady_flow"] = tick["flow"]


@subkernel
def _is_steady(tick: np.void) -> bool:
    return abs(tick["lagged_flow"] - tick["flow"]) < _UNSETTLED_SHARE * tick["flow"]


@subkernel
def opening_at(flow: float, sensors: np.void) -> float:
    """How far full returns would open the paddle at this flow, as a share of its opening at the baseline."""
    return (max(flow, 0.0) / sensors["level_flow"]) ** sensors["exponent"]


@subkernel
def _add_returns(tick: np.void, minute: np.void, sensors: np.void) -> None:
    opening = opening_at(tick["lagged_flow"], sensors)
    doubt = _LAG_DOUBT_SHARE * abs(opening - opening_at(tick["flow"], sensors))
    if tick["flow"] > 0 and sensors["steady_flow"]:
        doubt += _LAG_DOUBT_SHARE * abs(opening - opening_at(sensors["steady_flow"], sensors))
    if abs(tick["pumping_minutes"]) < PUMPS_SETTLE_MINUTES + tick["log_minutes"]:
        doubt += _UNSETTLED_SHARE
    if tick["steady_minutes"] < tick["log_minutes"]:  # the pumps may have changed just before a slow log read them
        doubt += _BETWEEN_READINGS_SHARE
    if tick["flow"] > 0 and _reading(tick, sensors) - tick["returns_zero"] > _PROVEN_SHARE * sensors["level"]:
        minute["returns_unproven"] = 0
    minute["returns_ticks"] += 1
    share = 1 / minute["returns_ticks"]
    minute["returns"] += share * (_reading(tick, sensors) / sensors["level"] - minute["returns"])
    minute["opening"] += share * (opening - minute["opening"])
    minute["log_flow"] = (
        math.log(max(tick["lagged_flow"], tick["flow"]) / sensors["level_flow"]) if tick["flow"] > 0 else 0.0
    )
    minute["unsettled"] = max(minute["unsettled"], doubt if tick["flow"] > 0 else doubt + _AT_REST_SHARE)


@subkernel
def close(minute: np.void, sensors: np.void) -> None:
    _learn_noise(minute, sensors)
    minute["pit_variance"] = sensors["pit_variance"] * minute["slowness"] ** 2
    minute["returns_variance"] = sensors["returns_variance"]
    minute["flow_doubt"] = minute["flow_change"] ** 2 + _SMALL_FLOW_CHANGE * abs(minute["flow_change"])


@subkernel
def _learn_noise(minute: np.void, sensors: np.void) -> None:
    """From differences, which no steady loss or transfer affects."""
    is_steady = minute["since_start_minutes"] > PUMPS_SETTLE_MINUTES or minute["tank_ticks"] > 0
    if minute["pit_ticks"] and is_steady:
        change = minute["pit_m3"] - sensors["last_pit_m3"]
        sensors["pit_minutes"] += 1
        if sensors["pit_minutes"] > 2:
            variance = (change - sensors["last_pit_change_m3"]) ** 2 / _SECOND_DIFFERENCE_VARIANCES
            sensors["pit_variance"] = _learned(sensors["pit_variance"], variance, sensors["pit_minutes"], _LEAST_PIT_M3)
        sensors["last_pit_m3"], sensors["last_pit_change_m3"] = minute["pit_m3"], change
    is_steady = is_steady and minute["returns_ticks"] > 0 and minute["unsettled"] < _AT_REST_SHARE
    if is_steady and sensors["last_returns"]:
        sensors["returns_minutes"] += 1
        variance = (minute["returns"] - sensors["last_returns"]) ** 2 / _DIFFERENCE_VARIANCES
        sensors["returns_variance"] = _learned(
            sensors["returns_variance"], variance, sensors["returns_minutes"], _LEAST_RETURNS_SHARE
        )
    sensors["last_returns"] = minute["returns"] if is_steady else 0.0


@subkernel
def _learned(variance: float, shown: float, minutes: float, least_spread: float) -> float:
    variance += (min(shown, _OUTLIER_VARIANCES * variance) - variance) / min(
        minutes + _FIRST_NOISE_MINUTES, _NOISE_MINUTES
    )
    return max(variance, least_spread**2)
