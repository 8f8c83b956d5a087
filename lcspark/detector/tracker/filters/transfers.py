"""How often a transfer begins or ends, as a chance in a minute, and what is known just after."""

import numpy as np

from lcspark.detector.tracker.filters import kalman, paddle
from lcspark.detector.tracker.filters.mud import circulating_rate
from lcspark.detector.tracker.filters.unknowns import (
    ADDING,
    COMING,
    LOST,
    NO_LOSS_YET,
    NO_TRANSFER,
    PUMP_SCALE,
    REMOVING,
    SHARE,
    TRANSFER,
    is_held,
    is_losing,
)
from lcspark.domain.support.kernels import subkernel

_NOTICED_M3 = 2.0  # the crew makes up no loss smaller than this
HELD_SPREAD_SHARE = 0.08  # under a held level, the feed is out by this share of the loss
_ADDING_BEGINS, _MAKE_UP_BEGINS, _ADDING_ENDS = 1 / 200, 1 / 60, 1 / 22
_REMOVING_BEGINS, _REMOVING_ENDS, _REMOVING_TURNS = 1 / 600, 1 / 10, 1 / 60  # turns: straight to adding
_REMOVING_IN_TOTAL_LOSS_ENDS, _FIRST_DUMP_SHARE = 0.8, 0.5  # the share is what a fast one counts for before any loss
_LEAPS, _LEAP_SHARE = 0.4, 0.5  # of the flow
_LEAP_HOURS = 0.02  # of it have shown in the pits by then, and as much is still to show
_TANK_REMOVING_SHARE = 0.1  # a trip tank is emptied at a rate that the balance has already left out
_OTHER_MUD_REMOVING_BEGINS = 1 / 14  # the old mud is taken out as the new comes round
_LEAST_TRANSFER_M3_H = 1.5
_ADDING_AGAIN, _REMOVING_AGAIN = 1 / 10, 1 / 30  # for the share of the time that each has lately been running
_TRANSFER_M3_H, _TRANSFER_SPREAD_M3_H, _MAKE_UP_RATIO = 10.0, 18.0, 1.5  # the ratio is to the loss
# A paddle that sees no returns means a choke or another line-up, where mud may leave one pit and come back to another.
_BYPASSED_GAIN, _BYPASSED_BEGINS, _BYPASSED_ENDS = 0.22, 1 / 8, 1 / 120


@subkernel
def returns_tell(minute: np.void, own: np.void) -> bool:
    return minute["returns_ticks"] > 0 and not minute["returns_unproven"] and paddle.gain_of(own) > _BYPASSED_GAIN


@subkernel
def noticed(own: np.void) -> float:
    return min(max(own["mean"][LOST], 0.0) / _NOTICED_M3, 1.0)


@subkernel
def transfer_chances(minute: np.void, well: np.void, own: np.void, chances: np.ndarray) -> None:
    """Fill in those of the other states of the transfers."""
    is_bypassed = minute["has_paddle"] and not minute["tank_ticks"] and not returns_tell(minute, own)
    chances[ADDING] = _ADDING_BEGINS + _MAKE_UP_BEGINS * noticed(own) + _ADDING_AGAIN * well["adding"]
    chances[REMOVING] = _REMOVING_BEGINS + _REMOVING_AGAIN * well["removing"] + (_BYPASSED_BEGINS if is_bypassed else 0)
    chances[REMOVING] += _OTHER_MUD_REMOVING_BEGINS * well["mud_change"]
    chances[REMOVING] *= _TANK_REMOVING_SHARE if minute["tank_ticks"] else 1.0
    chances[NO_TRANSFER] = _ADDING_ENDS
    if own["transfer"] == REMOVING:
        chances[NO_TRANSFER] = _BYPASSED_ENDS if is_bypassed else _REMOVING_ENDS
        chances[NO_TRANSFER] = _LEAPS if _is_a_leap(minute, well, own) else chances[NO_TRANSFER]
        chances[ADDING] += _REMOVING_TURNS
    chances[own["transfer"]] = 0.0


@subkernel
def _is_a_leap(minute: np.void, well: np.void, own: np.void) -> bool:
    """With no paddle to say otherwise, mud leaving at near the pumps' pace in a loss is that loss, grown."""
    is_fast = -own["mean"][TRANSFER] > _LEAP_SHARE * well["flow_m3_h"]
    return is_fast and is_losing(own["loss"]) and minute["pumping_ticks"] > 0 and not minute["has_paddle"]


@subkernel
def switch_transfer(after: int, minute: np.void, well: np.void, own: np.void) -> None:
    rate = circulating_rate(own, well["flow_m3_h"])
    if after == NO_TRANSFER:
        if _is_a_leap(minute, well, own):
            leap_m3_h = -own["mean"][TRANSFER]
            kalman.add(own, SHARE, TRANSFER, -1 / (own["mean"][PUMP_SCALE] * well["flow_m3_h"]))
            kalman.reset(own, COMING, leap_m3_h * _LEAP_HOURS, leap_m3_h * _LEAP_HOURS / 2)
            own["mean"][LOST] += 2 * leap_m3_h * _LEAP_HOURS
        kalman.reset(own, TRANSFER, 0.0, HELD_SPREAD_SHARE * rate if is_held(own["loss"]) else 0.0)
    elif after == REMOVING:
        kalman.reset(own, TRANSFER, -_TRANSFER_M3_H, _TRANSFER_SPREAD_M3_H)
    else:
        make_up = 0.0 if is_held(own["loss"]) else _MAKE_UP_RATIO * rate
        kalman.reset(own, TRANSFER, _TRANSFER_M3_H + make_up, _TRANSFER_SPREAD_M3_H + make_up)


@subkernel
def weigh_transfer(minute: np.void, well: np.void, own: np.void) -> None:
    """A Gaussian has tails on both sides, but mud that is being added cannot leave. And no crew dumps it in a loss."""
    if own["transfer"] == REMOVING:
        share = own["mean"][SHARE]
        if not minute["has_paddle"]:  # a fall at the pumps' own pace is then the sign of a total loss
            dumped = -own["mean"][TRANSFER] / well["flow_m3_h"]
            share += _FIRST_DUMP_SHARE * dumped if own["loss"] == NO_LOSS_YET else dumped
        own["weight"] *= 1 - _REMOVING_IN_TOTAL_LOSS_ENDS * min(max(share, 0.0), 1.0) ** 2
    rate = own["mean"][TRANSFER] if own["transfer"] == ADDING else -own["mean"][TRANSFER]
    if own["transfer"] != NO_TRANSFER and rate < _LEAST_TRANSFER_M3_H:
        own["weight"] *= 2 * kalman.chance_above(rate, own["covariance"][TRANSFER, TRANSFER], _LEAST_TRANSFER_M3_H)
