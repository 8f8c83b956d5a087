"""How much mud a loss takes in a minute, and what the pits show of it."""

import math

import numpy as np

from lcspark.detector.tracker.filters import kalman
from lcspark.detector.tracker.filters.unknowns import (
    ADDING,
    COMING,
    COUNTED_M3,
    DRIFT,
    DROPPING,
    FILLING,
    LEVEL,
    LINES,
    LOSING_MINUTES,
    LOST,
    NO_TRANSFER,
    PUMP_SCALE,
    SHARE,
    SHOWN_M3,
    TRANSFER,
    UNCOUNTED_M3,
    UNKNOWNS,
    is_changing,
    is_held,
    is_losing,
)
from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.sheet import METERED

# The loss.
_STEADY_WANDER_SHARE, _CHANGING_WANDER_SHARE = 0.015, 0.25  # of itself
_CHANGING_LEAST_WANDER, _SHARE_PER_FLOW_CHANGE = 0.02, 0.25
_STATIC_WANDER_SHARE, _STATIC_SPREAD_SHARE = 0.15, 0.4  # of the circulating rate, in a stop
_LEAST_STATIC_M3_H, _MOST_STATIC_M3_H = -1.0, 30.0
_MOST_REVISED_RATIO, _MOST_REVISED_M3 = 1.5, 4.0  # how far later readings may move what was counted at the time
_UNSEEN_SPREAD_SHARE = 0.4  # of the mud that is taken to have been lost out of sight

# The pumps' scale. With no meter it is a guess, which a new rate or a change in the loss puts in doubt again.
_METERED_SPREAD, _UNMETERED_SCALE, _UNMETERED_SPREAD, _LEAST_SCALE, _MOST_SCALE = 0.04, 1.0, 0.5, 0.15, 5.0
_SCALE_WANDER_SHARE, _SCALE_PER_FLOW_CHANGE = 0.003, 0.65
_LEAST_SAG_WANDER_SHARE, _MOST_SAG_WANDER_SHARE, _SAG_PER_FLOW_STEP = (
    0.06,
    0.2,
    3.0,
)  # while it is changing
_MOST_HELD_SCALE_SPREAD_SHARE = 0.5  # under a held level nothing checks it, but pressure strays only so far from flow
_START_SCALE_SPREAD_SHARE = 0.6  # at a pump start, for each share lost

# The pits.
_PIT_LAG_MINUTES, _PIT_LAG_DOUBT_SHARE, _LEVEL_WANDER_NOISES = 1.1, 0.7, 0.8
_HELD_LAG_DOUBT_SHARE = 0.15
_UNFILLED_SHARE, _UNFILLED_SPREAD_SHARE = 0.8, 0.2  # of the refill, for each share lost
_LINES_SPREAD, _LINES_WANDER_SHARE, _LINES_TIMING_SHARE = 0.25, 0.1, 0.3  # the last two are of this minute's refill
_UNSEEN_LINES_SPREAD = 1.5  # until the well has been through a stop
_PIT_STEP_CHANCE, _PIT_STEP_M3, _VALVE_SHARE = 0.02, 0.7, 0.15
_DRIFT_SPREAD_M3_H, _DRIFT_SPREAD_SHARE, _DRIFT_MINUTES = 0.25, 0.25, 120  # the share is of the usual fall
_UNSEEN_DRILLING_M3_H, _DRILLING_SEEN_MINUTES = 0.8, 60  # with no hole depth, a young log has yet to show that fall
_UNDER_BATCH_WANDER_SHARE = 0.045  # of the loss before it
_HELD_WANDER_SHARE, _TRANSFER_WANDER_SHARE = 0.01, 0.02  # of the loss; of the transfer


@subkernel
def begin(tick: np.void, well: np.void, own: np.void) -> None:
    """A well that holds its mud, with the baselines of this tick."""
    well["drift_m3_h"] = drift = max(tick["pit_trend_m3_h"], 0.0)
    well["drift_spread_m3_h"] = _DRIFT_SPREAD_M3_H + _DRIFT_SPREAD_SHARE * max(tick["usual_fall_m3_h"], drift)
    if math.isnan(tick["hole_depth"]):
        well["drift_spread_m3_h"] += _UNSEEN_DRILLING_M3_H * math.exp(-tick["pit_minutes"] / _DRILLING_SEEN_MINUTES)
    kalman.reset(own, DRIFT, drift, well["drift_spread_m3_h"])
    kalman.reset(
        own,
        LINES,
        0.0,
        _LINES_SPREAD if tick["last_stop_minutes"] > 0 and tick["pit_minutes"] else _UNSEEN_LINES_SPREAD,
    )
    if tick["pump_source"] == METERED:
        kalman.reset(own, PUMP_SCALE, 1.0, _METERED_SPREAD)
    else:
        kalman.reset(own, PUMP_SCALE, _UNMETERED_SCALE, _UNMETERED_SPREAD)


@subkernel
def circulating_rate(own: np.void, flow_m3_h: float) -> float:
    return own["mean"][SHARE] * own["mean"][PUMP_SCALE] * flow_m3_h


@subkernel
def share_variance(own: np.void) -> float:
    """Of the share lost, in the sheet's own measure of the flow."""
    share, scale, covariance = own["mean"][SHARE], own["mean"][PUMP_SCALE], own["covariance"]
    variance = scale**2 * covariance[SHARE, SHARE] + share**2 * covariance[PUMP_SCALE, PUMP_SCALE]
    return variance + 2 * share * scale * covariance[SHARE, PUMP_SCALE]


@subkernel
def advance(minute: np.void, well: np.void, own: np.void) -> float:
    """One minute on, or the part of one. Gives the mud lost in it."""
    mean, covariance = own["mean"], own["covariance"]
    hours, pumping_hours = minute["ticks"] / TICKS_PER_HOUR, minute["pumping_ticks"] / TICKS_PER_HOUR
    _wander(minute, well, own)
    shows, coming_before, lost = 0.0 if is_held(own["loss"]) else 1.0, mean[COMING], 0.0
    lags = minute["ticks"] / TICKS_PER_MINUTE / _PIT_LAG_MINUTES
    arrives = 1 - math.exp(-lags)
    kalman.add(own, LEVEL, COMING, -shows * arrives)
    kalman.add(own, COMING, COMING, -arrives)
    kalman.add(own, LEVEL, TRANSFER, hours)
    kalman.add(own, LEVEL, DRIFT, -pumping_hours)
    kalman.add(own, LEVEL, LINES, -minute["refill_m3"])
    if is_losing(own["loss"]):
        _wander_loss(minute, well, own)
        at_once, circulating = 1 - arrives / lags, circulating_rate(own, minute["pumped_m3"])
        lost = circulating + mean[FILLING] * (hours - pumping_hours) + mean[DROPPING] * minute["stop_hours"]
        for target, part in ((LOST, 1.0), (COMING, 1 - at_once), (LEVEL, -shows * at_once)):
            kalman.add(own, target, SHARE, part * mean[PUMP_SCALE] * minute["pumped_m3"])
            kalman.add(own, target, PUMP_SCALE, part * mean[SHARE] * minute["pumped_m3"])
            mean[target] -= part * circulating  # a product's two slopes count it twice
            kalman.add(own, target, FILLING, part * (hours - pumping_hours))
            kalman.add(own, target, DROPPING, part * minute["stop_hours"])
        # Mud that does not come back fills no flow line or shaker.
        mean[LEVEL] += _UNFILLED_SHARE * mean[SHARE] * minute["refill_m3"]
        covariance[LEVEL, LEVEL] += (_UNFILLED_SPREAD_SHARE * mean[SHARE] * minute["refill_m3"]) ** 2
        if minute["unseen_m3"]:
            _lose_out_of_sight(minute, well, own)
    doubt = _HELD_LAG_DOUBT_SHARE if is_held(own["loss"]) else _PIT_LAG_DOUBT_SHARE
    covariance[LEVEL, LEVEL] += (doubt * minute["slowness"] * (mean[COMING] - coming_before)) ** 2
    return lost


@subkernel
def _lose_out_of_sight(minute: np.void, well: np.void, own: np.void) -> None:
    """Over a gap, as much as the pits fell, up to its old rate. Only a short gap counts whatever they did."""
    shown = min(max(minute["unseen_fall_m3"], 0.0), circulating_rate(own, minute["unseen_m3"]))
    lost = max(shown, circulating_rate(own, minute["guessed_m3"]))
    own["mean"][LOST] += lost
    own["covariance"][LOST, LOST] += (_UNSEEN_SPREAD_SHARE * lost) ** 2
    own["tallies"][COUNTED_M3] += lost
    own["tallies"][SHOWN_M3] += shown
    own["tallies"][UNCOUNTED_M3] += circulating_rate(own, minute["unseen_m3"]) - lost
    own["tallies"][LOSING_MINUTES] += 60 * lost / circulating_rate(own, well["flow_m3_h"]) if lost else 0.0


@subkernel
def _wander(minute: np.void, well: np.void, own: np.void) -> None:
    mean, covariance, minutes = own["mean"], own["covariance"], minute["ticks"] / TICKS_PER_MINUTE
    covariance[LEVEL, LEVEL] += minutes * _LEVEL_WANDER_NOISES**2 * minute["pit_variance"]
    covariance[LEVEL, LEVEL] += (_LINES_WANDER_SHARE * minute["refill_m3"]) ** 2
    kalman.add(own, DRIFT, DRIFT, -minutes / _DRIFT_MINUTES)
    mean[DRIFT] += well["drift_m3_h"] * minutes / _DRIFT_MINUTES
    covariance[DRIFT, DRIFT] += 2 * well["drift_spread_m3_h"] ** 2 * minutes / _DRIFT_MINUTES
    covariance[TRANSFER, TRANSFER] += minutes * (_TRANSFER_WANDER_SHARE * mean[TRANSFER]) ** 2
    if own["transfer"] == ADDING and not is_losing(own["loss"]):
        # As much as with the loss going on under it. Or the steadier case would win, though the pits cannot tell.
        usual = well["usual_share"] * mean[PUMP_SCALE] * well["flow_m3_h"]
        covariance[TRANSFER, TRANSFER] += minutes * (_UNDER_BATCH_WANDER_SHARE * usual) ** 2
    if not minute["metered"]:
        wander = _SCALE_WANDER_SHARE
        if is_changing(own["loss"]):
            wander = min(_LEAST_SAG_WANDER_SHARE + _SAG_PER_FLOW_STEP * minute["flow_step"], _MOST_SAG_WANDER_SHARE)
        at_new_rate = _SCALE_PER_FLOW_CHANGE**2 * minute["flow_doubt"] * math.exp(abs(minute["flow_change"]))
        if 0 < minute["since_start_minutes"] <= minutes:
            at_new_rate += (_START_SCALE_SPREAD_SHARE * mean[SHARE]) ** 2
        added = (minutes * wander**2 + at_new_rate) * mean[PUMP_SCALE] ** 2
        if is_held(own["loss"]):
            room = (_MOST_HELD_SCALE_SPREAD_SHARE * mean[PUMP_SCALE]) ** 2 - covariance[PUMP_SCALE, PUMP_SCALE]
            added = min(added, max(room, 0.0))
        covariance[PUMP_SCALE, PUMP_SCALE] += added


@subkernel
def _wander_loss(minute: np.void, well: np.void, own: np.void) -> None:
    mean, covariance, minutes = own["mean"], own["covariance"], minute["ticks"] / TICKS_PER_MINUTE
    rate, wander = circulating_rate(own, well["flow_m3_h"]), _STEADY_WANDER_SHARE * mean[SHARE]
    if is_changing(own["loss"]):
        wander = _CHANGING_LEAST_WANDER + _CHANGING_WANDER_SHARE * mean[SHARE]
    covariance[SHARE, SHARE] += minute["pumping_ticks"] / TICKS_PER_MINUTE * wander**2
    covariance[SHARE, SHARE] += (_SHARE_PER_FLOW_CHANGE * mean[SHARE]) ** 2 * minute["flow_doubt"]
    if is_held(own["loss"]):
        covariance[TRANSFER, TRANSFER] += minutes * (_HELD_WANDER_SHARE * rate) ** 2
    if not minute["pumping_ticks"]:
        rate = min(max(rate, mean[FILLING]), _MOST_STATIC_M3_H)
        for unknown in (FILLING, DROPPING):
            if covariance[unknown, unknown] < (_STATIC_SPREAD_SHARE * rate) ** 2:
                covariance[unknown, unknown] += minutes * (_STATIC_WANDER_SHARE * rate) ** 2


@subkernel
def see_pits(minute: np.void, own: np.void, pulls: np.ndarray) -> None:
    mean, covariance = own["mean"], own["covariance"]
    noise = minute["pit_variance"] + (_LINES_TIMING_SHARE * minute["slowness"] * minute["refill_m3"]) ** 2
    if minute["pit_broken"]:
        kalman.reset(own, LEVEL, minute["pit_m3"], math.sqrt(noise) + abs(mean[COMING]))
        return
    surprise = minute["pit_m3"] - mean[LEVEL]
    fit, _, step = kalman.fit_with_upsets(surprise, covariance[LEVEL, LEVEL] + noise, _PIT_STEP_CHANCE, _PIT_STEP_M3)
    covariance[LEVEL, LEVEL] += step
    if own["transfer"] != NO_TRANSFER:  # the valve may have been turned
        covariance[TRANSFER, TRANSFER] += _VALVE_SHARE * step * 60**2
        covariance[LEVEL, TRANSFER] += _VALVE_SHARE * step * 60
        covariance[TRANSFER, LEVEL] = covariance[LEVEL, TRANSFER]
    for unknown in range(UNKNOWNS):
        pulls[unknown] = covariance[LEVEL, unknown]
    kalman.correct(own, pulls, surprise, covariance[LEVEL, LEVEL] + noise)
    own["weight"] *= fit


@subkernel
def keep_physical(own: np.void) -> None:
    """A loss cannot exceed what is pumped, plus what the annulus can drop."""
    kalman.keep_within(own, SHARE, 0.0, 1.0)
    kalman.keep_within(own, PUMP_SCALE, _LEAST_SCALE, _MOST_SCALE)
    for unknown in (FILLING, DROPPING):
        kalman.keep_within(own, unknown, _LEAST_STATIC_M3_H, _MOST_STATIC_M3_H)
    mean, counted = own["mean"], own["tallies"][COUNTED_M3]
    least, most = counted / _MOST_REVISED_RATIO - _MOST_REVISED_M3, counted * _MOST_REVISED_RATIO + _MOST_REVISED_M3
    mean[LOST] = min(max(mean[LOST], least), most)
    mean[SHARE], mean[PUMP_SCALE] = (
        min(max(mean[SHARE], 0.0), 1.0),
        min(max(mean[PUMP_SCALE], _LEAST_SCALE), _MOST_SCALE),
    )
