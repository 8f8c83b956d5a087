"""What the returns sensor shows of a loss. Readings are shares of the one that it kept before the onset."""

import math

import numpy as np

from lcspark.detector.tracker.filters import kalman
from lcspark.detector.tracker.filters.unknowns import (
    CURVE,
    DROPPING,
    EXPONENT,
    FOULING,
    FULL,
    REMOVING,
    SHARE,
    SURGED,
    UNKNOWNS,
    ZERO,
    is_changing,
    is_held,
    is_losing,
)
from lcspark.domain.grid import TICKS_PER_MINUTE
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.activity import LONGEST_CONNECTION_MINUTES, in_circuit
from lcspark.signals.balance.sheet import METERED

# Its zero and its curves.
_UNSEEN_ZERO, _UNSEEN_ZERO_SPREAD = 0.1, 0.2  # until the pumps have stopped once
_ZERO_SPREAD, _ZERO_WANDER, _LEAST_ZERO, _MOST_ZERO = 0.04, 0.002, -0.05, 0.9
_USUAL_CURVE, _CURVE_SPREAD, _LEAST_CURVE, _MOST_CURVE = 0.25, 0.25, -0.4, 0.85
_EXPONENT_SPREAD, _UNMETERED_EXPONENT_SPREAD, _MOST_EXPONENT_ERROR = 0.25, 0.4, 0.7
_FAR_FLOW_SHARE = 0.3  # the curve's error, for each squared log of the flow over the baseline's

# Its gain. After a long stop returns may be lined up elsewhere, and a baseline learned within a loss is too low.
_GAIN_SPREAD, _STALE_GAIN_SPREAD, _STALE_MINUTES, _SPREAD_PER_SHARE_LOST = 0.03, 0.5, 6, 2
_GAIN_WANDER, _GAIN_WANDER_NOISES, _GAIN_START_SPREAD = 0.0012, 0.08, 0.01
_GAIN_PER_FLOW_CHANGE, _UNMETERED_GAIN_PER_FLOW_CHANGE = 0.025, 0.17
_HIDDEN_GAIN_SPREAD, _HIDDEN_GAIN_SHARE, _FADED_GAIN_ERROR = 0.005, 0.02, 0.04  # as a loss stops
_OTHER_MUD_GAIN_WANDER = 0.015
_MOST_FULL = 3.0
_STAYS_DOWN_SHARE = 0.5

# Upsets. A surge passes in a minute. One that lasts is fouling, or a leap in a loss that is changing.
_NOISE_COLOUR = 2.4  # noise that lasts some minutes says less than its size from one minute to the next suggests
_SURGE_CHANCE, _LEAP_CHANCE, _SURGE_SHARE = 0.02, 0.2, 0.15
_LASTS_CHANCE, _FOULED_LASTS_CHANCE, _FOULS_CHANCE = 0.3, 0.6, 0.1
_LEAST_SLOPE = 0.15  # no upset is put down to an unknown that moves the reading less
_REFILL_DOUBT_RATIO = 2
# A case that needs a fouled or blocked paddle loses weight as if that cleared in so long, or time would end a loss.
_FOULED_SHARE, _FOULED_MINUTES, _BLOCKED_MINUTES = 0.06, 4, 2


@subkernel
def begin(tick: np.void, own: np.void) -> None:
    zero = min(max(tick["returns_zero"] / tick["returns_level"], 0.0), _MOST_ZERO)
    if tick["last_stop_minutes"] > 0 or zero > 0:
        kalman.reset(own, ZERO, zero, _ZERO_SPREAD)
    else:
        kalman.reset(own, ZERO, _UNSEEN_ZERO, _UNSEEN_ZERO_SPREAD)
    spread = _GAIN_SPREAD + abs(tick["slow_shortfall"]) + _SPREAD_PER_SHARE_LOST * own["mean"][SHARE]
    after_long_stop = tick["last_stop_minutes"] > LONGEST_CONNECTION_MINUTES
    if not in_circuit(tick) or (after_long_stop and 0 < tick["pumping_minutes"] < _STALE_MINUTES):
        spread += _STALE_GAIN_SPREAD
    kalman.reset(own, FULL, 1.0, spread * (1 - zero))
    kalman.reset(own, EXPONENT, 0.0, _EXPONENT_SPREAD if tick["pump_source"] == METERED else _UNMETERED_EXPONENT_SPREAD)
    kalman.reset(own, CURVE, _USUAL_CURVE, _CURVE_SPREAD)


@subkernel
def gain_of(own: np.void) -> float:
    return max(own["mean"][FULL] + own["mean"][FOULING] - own["mean"][ZERO], 0.0)


@subkernel
def _left_open(own: np.void, share: float) -> float:
    """The part of its opening that a loss of this share of the flow leaves."""
    return (1 - share) * (1 + own["mean"][CURVE] * share)


@subkernel
def _risen(own: np.void) -> float:
    return max(own["mean"][FULL] + own["mean"][FOULING] - 1, 0.0)


@subkernel
def share_from_baseline(own: np.void) -> float:
    """The share lost, without the part that rests on the paddle having come to read higher than before the onset."""
    mean = own["mean"]
    return mean[SHARE] - _risen(own) / (1 - mean[ZERO]) * (1 - mean[SHARE]) / (1 - mean[CURVE])


@subkernel
def fouled_share(own: np.void) -> float:
    """The share lost that would close the paddle as far as it is taken to be fouled."""
    mean = own["mean"]
    return min(max(-mean[FOULING] / max(mean[FULL] - mean[ZERO], _LEAST_SLOPE), 0.0), 1.0)


@subkernel
def uncover_gain(own: np.void, has_faded: bool, established: float, denied: float) -> None:
    """As a loss stops. It hid the gain, and if that seems to have risen, it was the returns coming back."""
    mean = own["mean"]
    closed = gain_of(own) * (1 - _left_open(own, mean[SHARE]))
    risen = min(_risen(own) + (_FADED_GAIN_ERROR if has_faded else 0.0), closed)
    unfouled = min(max(mean[FOULING], 0.0), risen)
    mean[FOULING], mean[FULL] = mean[FOULING] - unfouled, mean[FULL] - (risen - unfouled)
    own["covariance"][FULL, FULL] += (_HIDDEN_GAIN_SPREAD + _HIDDEN_GAIN_SHARE * mean[SHARE]) ** 2
    # If the pits fell only briefly, the paddle may well stay down: it was fouled by what upset them.
    stays_down = (1 - established) * _STAYS_DOWN_SHARE * (closed - risen)
    mean[FOULING] -= max(stays_down, denied * (closed - risen))  # and surely does, if a meter shows full returns
    own["covariance"][FOULING, FOULING] += ((1 - denied) * stays_down) ** 2


@subkernel
def wander(minute: np.void, well: np.void, own: np.void) -> None:
    mean, covariance, minutes = own["mean"], own["covariance"], minute["ticks"] / TICKS_PER_MINUTE
    per_flow_change = _GAIN_PER_FLOW_CHANGE if minute["metered"] else _UNMETERED_GAIN_PER_FLOW_CHANGE
    variance = minutes * _GAIN_WANDER**2 + per_flow_change**2 * minute["flow_doubt"]
    variance += minutes * (_OTHER_MUD_GAIN_WANDER * well["mud_change"]) ** 2
    if 0 < minute["since_start_minutes"] <= minutes:
        variance += _GAIN_START_SPREAD**2
    covariance[FULL, FULL] += variance * (mean[FULL] - mean[ZERO]) ** 2
    covariance[FULL, FULL] += minutes * _GAIN_WANDER_NOISES**2 * minute["returns_variance"]
    if not minute["pumping_ticks"]:
        covariance[ZERO, ZERO] += minutes * _ZERO_WANDER**2


@subkernel
def see_returns(minute: np.void, well: np.void, own: np.void, slopes: np.ndarray, pulls: np.ndarray) -> None:
    mean, covariance = own["mean"], own["covariance"]
    refilling = minute["stop_hours"] / minute["pumped_m3"] if minute["pumped_m3"] else 0.0  # a share for each m3/h
    share, gain = min(mean[SHARE] + refilling * mean[DROPPING], 1.0), gain_of(own)
    full = minute["opening"] * math.exp(mean[EXPONENT] * minute["log_flow"])
    opening = full * _left_open(own, share)
    slopes[ZERO], slopes[FULL], slopes[FOULING] = 1 - opening, opening, opening
    slopes[EXPONENT], slopes[CURVE] = gain * opening * minute["log_flow"], gain * full * share * (1 - share)
    slopes[SHARE] = gain * full * (mean[CURVE] * (1 - 2 * share) - 1)

    variance = _NOISE_COLOUR * minute["returns_variance"] * minute["slowness"] ** 2
    variance += ((1 - mean[ZERO]) * (minute["unsettled"] + _FAR_FLOW_SHARE * minute["log_flow"] ** 2)) ** 2
    variance += (_REFILL_DOUBT_RATIO * refilling) ** 2 * (covariance[DROPPING, DROPPING] + mean[DROPPING] ** 2)
    for other in range(UNKNOWNS):
        pulls[other] = 0.0
    for unknown in (ZERO, FULL, FOULING, EXPONENT, CURVE, SHARE):
        for other in range(UNKNOWNS):
            pulls[other] += slopes[unknown] * covariance[unknown, other]
    for unknown in (ZERO, FULL, FOULING, EXPONENT, CURVE, SHARE):
        variance += slopes[unknown] * pulls[unknown]
    _correct(own, minute["returns"] - mean[ZERO] - gain * opening, variance, slopes, pulls)

    fouled = mean[FOULING] ** 2
    clears = (
        well["established"] * min(fouled / _FOULED_SHARE**2, 1.0) / _FOULED_MINUTES
        + min(fouled, 1.0) / _BLOCKED_MINUTES
    )
    clears *= 1 - well["denied"]
    # After a long stop, no returns and steady pits are a well that is shut in, whose pressure looks like pumping.
    if not (minute["returns_unproven"] and not is_losing(own["loss"]) and own["transfer"] != REMOVING):
        own["weight"] *= math.exp(-clears * minute["pumping_ticks"] / TICKS_PER_MINUTE)
    kalman.keep_within(own, EXPONENT, -_MOST_EXPONENT_ERROR, _MOST_EXPONENT_ERROR)
    kalman.keep_within(own, CURVE, _LEAST_CURVE, _MOST_CURVE)
    mean[ZERO] = min(max(mean[ZERO], _LEAST_ZERO), _MOST_ZERO)
    mean[FULL] = min(max(mean[FULL], mean[ZERO]), _MOST_FULL)
    kalman.keep_within(own, FOULING, mean[ZERO] - mean[FULL], math.inf)


@subkernel
def _correct(own: np.void, surprise: float, variance: float, slopes: np.ndarray, pulls: np.ndarray) -> None:
    """An upset is passed over at first. If it lasts, one unknown is moved to account for it."""
    lasting, loss_shows = own["tallies"][SURGED], slopes[SHARE] < -_LEAST_SLOPE
    lasts_chance = _LASTS_CHANCE if abs(own["mean"][FOULING]) < _FOULED_SHARE else _FOULED_LASTS_CHANCE
    chance, blamed = _SURGE_CHANCE + lasting * lasts_chance, FOULING if slopes[FULL] > _LEAST_SLOPE else ZERO
    if loss_shows and is_changing(own["loss"]):
        chance, blamed, lasting = _LEAP_CHANCE, SHARE, 1.0
    elif loss_shows and is_held(own["loss"]) and surprise > 0:  # returns are coming back
        blamed = SHARE
    fit, upset_chance, upset = kalman.fit_with_upsets(surprise, variance, chance, _SURGE_SHARE)
    own["covariance"][blamed, blamed] += upset * lasting / slopes[blamed] ** 2
    pulls[blamed] += upset * lasting / slopes[blamed]
    kalman.correct(own, pulls, surprise, variance + upset)
    own["tallies"][SURGED] = upset_chance * (1 - lasting)
    own["weight"] *= fit if blamed == SHARE else fit * (1 - upset_chance * lasting * (1 - _FOULS_CHANCE))
