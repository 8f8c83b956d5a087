"""How often a loss begins, changes or stops, as a chance in a minute, and what is known just after."""

import numpy as np

from lcspark.detector.tracker.filters import kalman, paddle
from lcspark.detector.tracker.filters.mud import circulating_rate
from lcspark.detector.tracker.filters.transfers import HELD_SPREAD_SHARE, noticed, returns_tell
from lcspark.detector.tracker.filters.unknowns import (
    ADDING,
    CHANGING,
    COMING,
    CURVE,
    DROPPING,
    EXPONENT,
    FILLING,
    FOULING,
    HELD,
    HELD_CHANGING,
    LOST,
    NO_TRANSFER,
    PUMP_SCALE,
    SHARE,
    STEADY,
    STOPPED,
    TRANSFER,
    is_changing,
    is_held,
    is_losing,
)
from lcspark.domain.support.kernels import subkernel

LEAST_RATE_M3_H = 0.8  # 5 bbl/h: a well that takes less is holding its mud
AT_START_MINUTES = 3  # a loss that begins so soon after the pumps began with them

# A loss begins.
_BEGINS, _BEGINS_LATE, _RESUMES = 1 / 500, 1e-9, 1 / 120  # late: after the alarm, so it is not what rang
_BEGINS_AT_START, _REPEATS_AT_START = 0.01, 0.4  # the second is for a well that has lost at a start before
_SMALL_CHANCE, _SMALL_M3_H, _LARGE_SHARE = 0.75, 5.0, 0.3  # each kind's size is its spread too
# The pits may show a loss minutes after the paddle, which until then is taken to be fouled.
_PITS_WERE_LATE, _PLAIN_FALL_SHARE, _LATE_SPREAD_SHARE, _LATE_HOURS = 0.1, 0.15, 0.2, 0.012
_RESUMED_SPREAD_SHARE = 0.3  # of the rate before

# It changes or stops.
_CHANGES, _STEADIES, _CHANGE_SPREAD_SHARE = 1 / 140, 1 / 5, 0.3
_STOPS, _CHANGING_STOPS = 1 / 80, 1 / 8
_FADED_STOPS, _FADED_SHARE = 1 / 5, 0.25  # once it has faded to this share of its usual size
_FULL_RETURNS_STOPS = 0.2  # under a held level, once the paddle reads what it did before the onset
_SLOW_STOPS_SHARE = 0.1  # the least of those chances that is left at a slow pump rate, which proves little
# A cut in pump rate, of this log or more, often cures a loss that is well under this share of the flow.
_CUT_STOPS, _LEAST_CUT, _INCURABLE_SHARE = 0.1, 0.15, 0.6
_ADDING_HIDES_SHARE = 0.3  # how far a batch hides a loss from the pits, against a held level

# The crew holds the level.
_HOLD_BEGINS, _HOLD_ENDS, _LEAST_SHARE = 1 / 80, 1 / 400, 0.01
_PLAIN_NOISES = 2.0  # of the paddle: a shortfall of this size is half believed
_HOLD_LAPSES = 1 / 10  # with the pumps off, after which the crew may go about it another way
_UNPROVEN_HOLD_LAPSES = 0.5  # with nothing back since a long stop, flat pits are more likely a well shut in


@subkernel
def _paddle_fell_alone(minute: np.void, own: np.void) -> bool:
    return paddle.fouled_share(own) > _PLAIN_FALL_SHARE and not minute["returns_unproven"]


@subkernel
def loss_chances(minute: np.void, well: np.void, own: np.void, chances: np.ndarray) -> None:
    """Fill in those of the other states of the loss. It begins or stops only while that would show."""
    loss = own["loss"]
    if not (minute["pumping_ticks"] or minute["tank_ticks"]):
        chances[STEADY] = _HOLD_LAPSES if is_held(loss) else 0.0
        return
    if is_held(loss) and minute["returns_unproven"]:
        chances[STEADY] = _UNPROVEN_HOLD_LAPSES
        return
    if not is_losing(loss):
        begins = _RESUMES if loss == STOPPED else _BEGINS_LATE if well["is_late"] else _BEGINS
        if 0 < minute["since_start_minutes"] <= AT_START_MINUTES:
            if minute["starts_took_mud"] or (loss == STOPPED and well["began_at_start"]):
                begins += _REPEATS_AT_START
            elif loss == STOPPED or not well["is_late"]:
                begins += _BEGINS_AT_START
        chances[STEADY], chances[CHANGING] = begins * _SMALL_CHANCE, begins * (1 - _SMALL_CHANCE)
        if loss != STOPPED and not well["is_late"] and _paddle_fell_alone(minute, own):
            chances[CHANGING] += _PITS_WERE_LATE
        return
    chances[STOPPED] = (_CHANGING_STOPS if is_changing(loss) else _STOPS) + _FADED_STOPS * _faded(minute, well, own)
    chances[STOPPED] *= min(max((well["flow_m3_h"] / well["onset_flow_m3_h"]) ** 2, _SLOW_STOPS_SHARE), 1.0)
    if loss == STEADY and minute["flow_change"] < -_LEAST_CUT:
        chances[STOPPED] += _CUT_STOPS * (1 - min(own["mean"][SHARE] / _INCURABLE_SHARE, 1.0))
    if is_held(loss) and paddle.share_from_baseline(own) < _FADED_SHARE * own["mean"][SHARE]:
        chances[STOPPED] += _FULL_RETURNS_STOPS
    if is_held(loss):
        chances[STOPPED] += _FULL_RETURNS_STOPS * well["denied"]
    if is_changing(loss):
        chances[HELD if is_held(loss) else STEADY] = _STEADIES
    elif is_held(loss):
        chances[HELD_CHANGING], chances[STEADY], chances[CHANGING] = _CHANGES, _HOLD_ENDS, _HOLD_ENDS
    else:
        chances[CHANGING] = _CHANGES
        # Only returns that are short of what they were before can tell a held level from a well that holds its mud.
        if well["had_baseline"] and returns_tell(minute, own):
            chances[HELD] = _HOLD_BEGINS * noticed(own) * well["established"] * _plainly_short(minute, own)


@subkernel
def _plainly_short(minute: np.void, own: np.void) -> float:
    """From 0 to 1: how far the share lost stands out from the paddle's noise, and from an error in its curve."""
    share = max(own["mean"][SHARE], _LEAST_SHARE)
    by_curve = own["mean"][EXPONENT] * minute["log_flow"] * (1 - share) / (1 - own["mean"][CURVE])
    over_noise = share**2 / (share**2 + _PLAIN_NOISES**2 * minute["returns_variance"])
    return min(max(1 - by_curve / share, 0.0), 1.0) ** 2 * over_noise


@subkernel
def _faded(minute: np.void, well: np.void, own: np.void) -> float:
    """The chance that too little is left of the loss to call it one."""
    mean, covariance = own["mean"], own["covariance"]
    if not minute["pumping_ticks"]:
        is_static = kalman.chance_above(mean[FILLING], covariance[FILLING, FILLING], LEAST_RATE_M3_H)
        return 1 - is_static if well["began_on_tank"] else 0.0
    hidden = 1.0 if is_held(own["loss"]) else _ADDING_HIDES_SHARE if own["transfer"] == ADDING else 0.0
    share = mean[SHARE] + hidden * (paddle.share_from_baseline(own) - mean[SHARE])
    least = max(LEAST_RATE_M3_H / (mean[PUMP_SCALE] * well["flow_m3_h"]), _FADED_SHARE * well["usual_share"])
    return 1 - kalman.chance_above(share, covariance[SHARE, SHARE], least)


@subkernel
def switch_loss(after: int, minute: np.void, well: np.void, own: np.void) -> None:
    mean, covariance, before, usual = own["mean"], own["covariance"], own["loss"], well["usual_share"]
    if is_held(before) != is_held(after):
        spread = HELD_SPREAD_SHARE * circulating_rate(own, well["flow_m3_h"])
        if own["transfer"] == NO_TRANSFER:
            kalman.reset(own, TRANSFER, 0.0, spread if is_held(after) else 0.0)
        else:
            covariance[TRANSFER, TRANSFER] += spread**2
    if after == STOPPED:
        denied = well["denied"] if is_held(before) else 0.0  # then nothing stopped, and nothing is still to show
        paddle.uncover_gain(own, mean[SHARE] < _FADED_SHARE * usual, well["established"], denied)
        kalman.add(own, COMING, COMING, -denied)
        for unknown in (SHARE, FILLING, DROPPING):
            kalman.reset(own, unknown, 0.0, 0.0)
    elif not is_losing(before):
        share = spread = _LARGE_SHARE if after == CHANGING else min(_SMALL_M3_H / well["flow_m3_h"], _LARGE_SHARE)
        if before == STOPPED and after == STEADY and usual * well["flow_m3_h"] > LEAST_RATE_M3_H:
            share, spread = usual, _RESUMED_SPREAD_SHARE * usual
        if after == CHANGING and _paddle_fell_alone(minute, own):
            share = paddle.fouled_share(own)
            spread, unshown_m3 = _LATE_SPREAD_SHARE * share, share * well["flow_m3_h"] * _LATE_HOURS
            kalman.reset(own, FOULING, 0.0, 0.0)
            kalman.reset(own, COMING, unshown_m3, unshown_m3)
            mean[LOST] += unshown_m3
        kalman.reset(own, SHARE, share, spread)
        if minute["tank_ticks"]:
            kalman.reset(own, FILLING, _SMALL_M3_H, _SMALL_M3_H)
    elif is_changing(after):
        covariance[SHARE, SHARE] += (_CHANGE_SPREAD_SHARE * mean[SHARE]) ** 2
        if not minute["returns_ticks"]:  # which would show a leap
            covariance[SHARE, SHARE] += _LARGE_SHARE**2
        covariance[FILLING, FILLING] += _SMALL_M3_H**2 if minute["tank_ticks"] else 0.0
