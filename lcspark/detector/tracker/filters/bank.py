"""A filter for each case, weighed by how well it has foretold the readings (interacting multiple models)."""

import math

import numpy as np

from lcspark.detector.tracker.filters import kalman, losses, mud, paddle, transfers
from lcspark.detector.tracker.filters.unknowns import (
    ADDING,
    CASES,
    COUNTED_M3,
    DROPPING,
    FILLING,
    FILTER,
    LAST_LOSING_BIN,
    LOSING_MINUTES,
    LOSS_STATES,
    LOST,
    NO_LOSS_YET,
    NO_TRANSFER,
    REMOVING,
    SHARE,
    SHOWN_M3,
    TRANSFER_STATES,
    UNCOUNTED_M3,
    UNKNOWNS,
    ZERO,
    is_held,
    is_losing,
)
from lcspark.detector.tracker.witnesses import meter_denies, mud_is_changing
from lcspark.domain.grid import TICKS_PER_MINUTE
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.sheet import memory_of

WELL = memory_of(
    "flow_m3_h onset_flow_m3_h drift_m3_h drift_spread_m3_h began_at_start began_on_tank had_baseline",
    "is_late",  # the alarm is past, so a loss that begins now is not what rang it
    "falling_minutes established",  # how long the pits have shown it, and from 0 to 1 whether that is long enough
    "mud_change denied",  # from 0 to 1: that other mud is going round, and that a meter denies the usual share
    "usual_share losing_minutes adding removing",  # as they have lately been believed
)
BELIEF = memory_of(
    "ever real adding removing",  # the chances of any loss, of one of some size, and of each transfer
    "losing held volume_m3 volume_variance losing_minutes last_losing_bin shown_share",  # given that there was a loss
    "uncounted_m3",  # what it would have taken in gaps of the log, beyond what the pits showed of them
    "share circulating_m3_h rate_spread_m3_h filling_m3_h static",  # given that it goes on; the last is a chance
    "zero gain nothing_returns",  # in the likeliest case
)
# A loss is real beyond a volume, and what faster drilling could take from the pits in the time, up to some hours.
_REAL_M3, _REAL_DRIFT_SPREADS, _REAL_HOURS = 0.7, 2.5, 2.0
_STATIC_M3_H, _NO_RETURNS_SHARE = 1.0, 0.15
_USUAL_MINUTES, _BUSY_MINUTES = 45, 20  # over which the share lost, and transfers, are remembered
# A paddle's word is taken against flat pits only once those have fallen with it for some time, or if there are none.
_ESTABLISHED_MINUTES, _ESTABLISHED_POWER, _LEAST_ESTABLISHED, _NO_PIT_PACE = 14, 6, 0.02, 3
_DENIED_MINUTES = 1  # in which a loss that a meter denies loses most of its weight
# For speed, a case is left out while its weight is under the first, and a part of one under the second share of it.
_LEAST_WEIGHT, _LEAST_PART_SHARE = 5e-5, 1e-3
_NO_WEIGHT = 1e-200


@subkernel
def advance(minute: np.void, at_bin: float, witnesses: np.void, well: np.void, filters: np.ndarray) -> None:
    """`at_bin` is counted from the alarm."""
    well["mud_change"], well["denied"] = mud_is_changing(witnesses), meter_denies(well["usual_share"], witnesses)
    _mix(minute, well, filters)
    slopes, pulls, total = np.zeros(UNKNOWNS), np.zeros(UNKNOWNS), 0.0
    for own in filters:
        if not own["weight"]:
            continue
        lost = mud.advance(minute, well, own)
        paddle.wander(minute, well, own)
        if minute["pit_ticks"]:
            mud.see_pits(minute, own, pulls)
        if minute["returns_ticks"]:
            paddle.see_returns(minute, well, own, slopes, pulls)
        transfers.weigh_transfer(minute, well, own)
        mud.keep_physical(own)
        # A meter may only repeat the pumps, so it counts against no loss that the pits show.
        if minute["pit_ticks"] and is_losing(own["loss"]) and (is_held(own["loss"]) or own["transfer"] == ADDING):
            denied_minutes = meter_denies(own["mean"][SHARE], witnesses) * minute["pumping_ticks"] / TICKS_PER_MINUTE
            own["weight"] *= math.exp(-denied_minutes / _DENIED_MINUTES)
        total += own["weight"]
        ticks = minute["ticks"] if own["mean"][FILLING] > losses.LEAST_RATE_M3_H else minute["pumping_ticks"]
        if is_losing(own["loss"]) and ticks:
            tallies = own["tallies"]
            tallies[LOSING_MINUTES] += ticks / TICKS_PER_MINUTE
            tallies[LAST_LOSING_BIN] = at_bin
            tallies[COUNTED_M3] += lost
            if minute["pit_ticks"] and own["transfer"] != ADDING and not is_held(own["loss"]):
                tallies[SHOWN_M3] += lost
    for own in filters:
        own["weight"] /= total


@subkernel
def _switches(minute: np.void, well: np.void, filters: np.ndarray) -> np.ndarray:
    """(to, from): the weight that moves between cases. In a minute the loss or the transfer may change, not both."""
    moved, chances = np.zeros((CASES, CASES)), np.zeros(LOSS_STATES)
    for case in range(CASES):
        own = filters[case]
        staying, weight = own["weight"], own["weight"] * minute["ticks"] / TICKS_PER_MINUTE
        if not weight:
            continue
        losses.loss_chances(minute, well, own, chances)
        for loss in range(LOSS_STATES):
            moved[loss * TRANSFER_STATES + own["transfer"], case] += weight * chances[loss]
            staying, chances[loss] = staying - weight * chances[loss], 0.0
        transfers.transfer_chances(minute, well, own, chances)
        for transfer in range(TRANSFER_STATES):
            moved[own["loss"] * TRANSFER_STATES + transfer, case] += weight * chances[transfer]
            staying, chances[transfer] = staying - weight * chances[transfer], 0.0
        moved[case, case] = max(staying, 0.0)
    return moved


@subkernel
def _mix(minute: np.void, well: np.void, filters: np.ndarray) -> None:
    """Each case starts the minute as the blend of those that may have turned into it."""
    moved, spares = _switches(minute, well, filters), np.empty(CASES + 1, FILTER)
    for case in range(CASES):
        if filters[case]["weight"]:
            spares[case] = filters[case]
    for case in range(CASES):
        own, total, so_far = filters[case], 0.0, moved[case, case]
        own["loss"], own["transfer"] = divmod(case, TRANSFER_STATES)
        for source in range(CASES):
            total += moved[case, source]
        own["weight"] = total if total > _LEAST_WEIGHT else 0.0
        for source in range(CASES if own["weight"] else 0):
            if source != case and moved[case, source] > _LEAST_PART_SHARE * total:
                spares[CASES] = spares[source]
                part = spares[CASES]
                if part["loss"] != own["loss"]:
                    losses.switch_loss(own["loss"], minute, well, part)
                else:
                    transfers.switch_transfer(own["transfer"], minute, well, part)
                so_far += moved[case, source]
                kalman.blend(own, part, moved[case, source] / so_far)


@subkernel
def sum_up(minute: np.void, well: np.void, filters: np.ndarray, belief: np.void) -> None:
    """Fill in the belief, and let the well remember its part of it."""
    ever = losing = _NO_WEIGHT
    real = falling = adding = removing = held = volume = square = share = circulating = rate_square = filling = (
        static
    ) = 0.0
    minutes = last_bin = counted = shown = uncounted = 0.0
    best = filters[0]
    for own in filters:
        weight, mean, tallies = own["weight"], own["mean"], own["tallies"]
        if weight > best["weight"]:
            best = own
        adding += weight if own["transfer"] == ADDING else 0.0
        removing += weight if own["transfer"] == REMOVING else 0.0
        is_shown = is_losing(own["loss"]) and not is_held(own["loss"]) and own["transfer"] == NO_TRANSFER
        falling += weight if is_shown or own["transfer"] == REMOVING else 0.0
        if own["loss"] == NO_LOSS_YET or not weight:
            continue
        lost, variance = mean[LOST], own["covariance"][LOST, LOST]
        least = _REAL_M3 + _REAL_DRIFT_SPREADS * well["drift_spread_m3_h"] * min(
            tallies[LOSING_MINUTES] / 60, _REAL_HOURS
        )
        ever, real = ever + weight, real + weight * kalman.chance_above(lost, variance, least)
        volume, square = volume + weight * lost, square + weight * (lost**2 + variance)
        minutes, last_bin = minutes + weight * tallies[LOSING_MINUTES], last_bin + weight * tallies[LAST_LOSING_BIN]
        counted, shown = counted + weight * tallies[COUNTED_M3], shown + weight * tallies[SHOWN_M3]
        uncounted += weight * tallies[UNCOUNTED_M3]
        if is_losing(own["loss"]):
            losing, share = losing + weight, share + weight * mean[SHARE]
            held += weight if is_held(own["loss"]) else 0.0
            rate = mud.circulating_rate(own, well["flow_m3_h"])
            circulating, filling = circulating + weight * rate, filling + weight * mean[FILLING]
            rate_square += weight * (rate**2 + mud.share_variance(own) * well["flow_m3_h"] ** 2)
            if mean[FILLING] + mean[DROPPING] > _STATIC_M3_H:
                covariance = own["covariance"]
                variance = (
                    covariance[FILLING, FILLING] + covariance[DROPPING, DROPPING] + 2 * covariance[FILLING, DROPPING]
                )
                static += weight * kalman.chance_above(mean[FILLING] + mean[DROPPING], variance, _STATIC_M3_H)

    belief["ever"], belief["real"], belief["adding"], belief["removing"] = ever, real, adding, removing
    belief["losing"], belief["held"], belief["volume_m3"] = losing / ever, held / ever, volume / ever
    belief["volume_variance"] = square / ever - (volume / ever) ** 2
    belief["losing_minutes"], belief["last_losing_bin"] = minutes / ever, last_bin / ever
    belief["uncounted_m3"] = uncounted / ever
    belief["shown_share"] = min(max(shown / counted, 0.0), 1.0) if counted > 0 else 0.0
    belief["share"], belief["circulating_m3_h"] = share / losing, circulating / losing
    belief["filling_m3_h"], belief["static"] = filling / losing, static / losing
    belief["rate_spread_m3_h"] = max(rate_square / losing - (circulating / losing) ** 2, 0.0) ** 0.5
    belief["zero"], belief["gain"] = best["mean"][ZERO], paddle.gain_of(best)
    is_low = minute["returns"] - belief["zero"] < _NO_RETURNS_SHARE * (1 - belief["zero"]) * minute["opening"]
    belief["nothing_returns"] = is_low and minute["pumping_ticks"] > 0 and minute["returns_ticks"] > 0

    if losing > 1 - losing and minute["pumping_ticks"]:
        well["losing_minutes"] += 1
        well["usual_share"] += (share / losing - well["usual_share"]) / min(well["losing_minutes"], _USUAL_MINUTES)
    if minute["pumping_ticks"]:
        well["falling_minutes"] += falling if minute["pit_ticks"] else _NO_PIT_PACE
    well["established"] = max(
        min(well["falling_minutes"] / _ESTABLISHED_MINUTES, 1.0) ** _ESTABLISHED_POWER, _LEAST_ESTABLISHED
    )
    well["adding"] += (adding - well["adding"]) / _BUSY_MINUTES
    well["removing"] += (removing - well["removing"]) / _BUSY_MINUTES
