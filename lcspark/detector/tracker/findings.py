"""What the filters have said of one loss so far, and whether it is over. Each minute's belief brings it up to date."""

import numpy as np

from lcspark.detector.tracker.filters.losses import LEAST_RATE_M3_H
from lcspark.detector.tracker.witnesses import pits_deny
from lcspark.domain.grid import BINS_PER_HOUR, BINS_PER_MINUTE, TICKS_PER_MINUTE
from lcspark.domain.support.kernels import subkernel
from lcspark.signals.balance.sheet import memory_of

FINDINGS = memory_of(
    "alarm_bin now_bin last_seen_bin last_sight_bin peak_probability",
    "real_chance is_likely is_showing is_over",
    "volume_m3 volume_variance shown_share uncounted_m3 losing_minutes",
    "rate_m3_h latest_rate_m3_h peak_rate_m3_h last_rate_m3_h earlier_rate_m3_h static_chance stopped_minutes",
    "slow_rate_m3_h total_minutes is_total episodes episode_minutes settled_m3_h",
    "held_minutes held_at_start",
)
# An event is likely from the first chance that it is real, until that falls under the second.
_LIKELY_CHANCE, _DOUBTED_CHANCE, _DISMISSED_CHANCE = 0.9, 0.55, 0.02
_LEAST_SHOWN_M3, _UNMISTAKABLE_SHARE = 0.5, 0.5  # sound pits must show it first, unless returns leave no doubt
_PITS_ANSWER_MINUTES, _PLAINLY_SHOWN_M3 = 5, 3.0  # and by then, unless they have shown this much, must not deny it
SHOWING_CHANCE = 0.5
_HOLDING_CHANCE, _RESUMED_CHANCE = 0.1, 0.9  # that it is losing now

# A loss is over when the well has held at its old pump rate for so long. A slower rate proves less.
_HOLD_MINUTES, _DISMISSED_HOLD_MINUTES, _LEAST_HOLD_SHARE = 14, 8, 0.25
_ADDING_PROOF_SHARE, _PLAIN_SHARE = 0.1, 0.3  # so do pits being refilled, unless the loss was plain in the returns
SHORT_MINUTES = 8  # a loss in spells no longer than this is watched for the next
WAIT_BINS = 3 * BINS_PER_HOUR  # after it last showed, for that or for its mud to come back

# First estimates overshoot, so a new peak that is less sure than this is told lower until it has lasted.
_USUAL_SPREAD_SHARE, _SURE_MINUTES = 0.08, 6
_TOTAL_SHARE, _TOTAL_MINUTES = 0.87, 4
# A new episode follows a pause, or is a rate beyond the settled one by both a ratio and a step.
_PAUSE_MINUTES, _SETTLED_MINUTES, _NEW_LOSS_RATIO, _NEW_LOSS_M3_H = 3, 10, 2.0, 5.0


@subkernel
def may_repeat(found: np.void) -> bool:
    return found["losing_minutes"] <= SHORT_MINUTES * found["episodes"] and found["real_chance"] > _DISMISSED_CHANCE


@subkernel
def take_belief(
    belief: np.void, minute: np.void, witnesses: np.void, well: np.void, is_ringing: bool, found: np.void
) -> None:
    is_showing = belief["losing"] > SHOWING_CHANCE
    if found["is_over"] and belief["losing"] * belief["ever"] < _RESUMED_CHANCE:
        return
    # After a long stop the paddle may be lined up elsewhere, and a flow meter then says that the well is circulating.
    is_bypassed = minute["returns_unproven"] and minute["metered"] and not found["is_total"]
    has_stopped_returning = belief["nothing_returns"] and not is_bypassed
    if found["is_likely"] and has_stopped_returning and not is_showing:
        return  # flat pits alone do not show that the well holds
    found["is_over"], found["is_showing"], found["last_sight_bin"] = 0, is_showing, found["now_bin"]
    found["real_chance"] = belief["real"]
    shown_m3 = belief["volume_m3"] * belief["shown_share"]
    is_borne_out = shown_m3 > _LEAST_SHOWN_M3 or not minute["pit_ticks"] or belief["share"] > _UNMISTAKABLE_SHARE
    if found["is_likely"] or is_borne_out:
        found["is_likely"] = belief["real"] > (_DOUBTED_CHANCE if found["is_likely"] else _LIKELY_CHANCE)
    if belief["losing_minutes"] > _PITS_ANSWER_MINUTES and shown_m3 < _PLAINLY_SHOWN_M3:
        found["is_likely"] *= not pits_deny(60 * belief["volume_m3"] / belief["losing_minutes"], witnesses)
    found["volume_m3"], found["volume_variance"] = max(belief["volume_m3"], 0.0), belief["volume_variance"]
    found["losing_minutes"], found["shown_share"] = belief["losing_minutes"], belief["shown_share"]
    found["uncounted_m3"] = belief["uncounted_m3"] if is_showing else found["uncounted_m3"]

    filling = belief["filling_m3_h"] if is_showing and belief["filling_m3_h"] > LEAST_RATE_M3_H else 0.0
    if not is_showing:
        found["last_seen_bin"] = found["alarm_bin"] + max(round(belief["last_losing_bin"]), 0)
    elif minute["pumping_ticks"] or filling:
        found["last_seen_bin"] = found["now_bin"]
    # Under a held level, a feed that follows the pits would pass for a static loss.
    if is_showing and belief["held"] < SHOWING_CHANCE < belief["shown_share"]:
        found["static_chance"] = belief["static"]
    if minute["pumping_ticks"] or minute["tank_ticks"]:
        circulating = max(belief["circulating_m3_h"], 0.0)
        doubt = max(belief["rate_spread_m3_h"] - _USUAL_SPREAD_SHARE * circulating, 0.0)
        found["slow_rate_m3_h"] += (circulating - found["slow_rate_m3_h"]) / _SURE_MINUTES
        least = max(circulating - doubt, circulating / 2, found["peak_rate_m3_h"], found["slow_rate_m3_h"])
        # After a start, a fallen annulus takes all that is pumped, and a slow log is not to be trusted.
        is_refilling = minute["is_refilling"] and found["losing_minutes"] > SHORT_MINUTES * found["episodes"]
        circulating = min(circulating, found["peak_rate_m3_h"] if is_refilling and found["peak_rate_m3_h"] else least)
        _follow_rate(filling if not minute["pumping_ticks"] else circulating if is_showing else 0.0, found)
        if not is_refilling:
            _follow_severity(belief["share"] if is_showing else 0.0, minute, well, found)
        _follow_holding(belief, minute, well, is_ringing, found)
    else:
        found["rate_m3_h"] = filling
        found["stopped_minutes"] += minute["ticks"] / TICKS_PER_MINUTE if is_showing else 0.0


@subkernel
def _follow_rate(rate: float, found: np.void) -> None:
    """The rate that is told is the middle one of the last three minutes, since an estimate may overshoot."""
    last, earlier = (found["last_rate_m3_h"], found["earlier_rate_m3_h"]) if found["peak_rate_m3_h"] else (rate, rate)
    middle = max(min(earlier, last), min(max(earlier, last), rate))
    found["rate_m3_h"] = found["latest_rate_m3_h"] = middle if rate else 0.0
    found["peak_rate_m3_h"] = max(found["peak_rate_m3_h"], found["rate_m3_h"])
    found["last_rate_m3_h"], found["earlier_rate_m3_h"] = rate, last


@subkernel
def _follow_severity(share: float, minute: np.void, well: np.void, found: np.void) -> None:
    found["total_minutes"] = found["total_minutes"] + 1 if share > _TOTAL_SHARE else 0
    if found["total_minutes"] >= min(_TOTAL_MINUTES, max(found["losing_minutes"] / 2, 1)):
        found["is_total"] = 1
    if share and minute["pumping_ticks"]:
        rate, settled = found["rate_m3_h"] * well["onset_flow_m3_h"] / well["flow_m3_h"], found["settled_m3_h"]
        found["episode_minutes"] += 1
        if found["episode_minutes"] <= _SETTLED_MINUTES:
            found["settled_m3_h"] = rate
        elif rate > max(_NEW_LOSS_RATIO * settled, settled + _NEW_LOSS_M3_H):
            found["episodes"], found["episode_minutes"] = found["episodes"] + 1, 0
        else:  # it does not follow a dip, or the way back would be a new loss
            found["settled_m3_h"] += (rate - settled) / (_SETTLED_MINUTES if rate > settled else _SETTLED_MINUTES**2)


@subkernel
def _follow_holding(belief: np.void, minute: np.void, well: np.void, is_ringing: bool, found: np.void) -> None:
    """Only evidence that the well holds its mud ends a loss."""
    minutes, since_seen = minute["ticks"] / TICKS_PER_MINUTE, found["now_bin"] - found["last_seen_bin"]
    is_dismissed = belief["real"] < _DISMISSED_CHANCE
    if belief["losing"] * belief["ever"] > _RESUMED_CHANCE:
        if found["held_minutes"] > _PAUSE_MINUTES:
            found["episodes"], found["episode_minutes"] = found["episodes"] + 1, 0
        found["held_minutes"] = found["held_at_start"] = 0
    if is_ringing or belief["removing"] > SHOWING_CHANCE or (belief["losing"] > _HOLDING_CHANCE and not is_dismissed):
        return
    if minute["pumping_ticks"]:
        proof = min(max((well["flow_m3_h"] / well["onset_flow_m3_h"]) ** 2, _LEAST_HOLD_SHARE), 1.0)
        if not is_dismissed and (well["usual_share"] < _PLAIN_SHARE or not minute["returns_ticks"]):
            proof *= 1 - (1 - _ADDING_PROOF_SHARE) * belief["adding"]
        found["held_minutes"] += minutes * proof
        has_restarted = SHORT_MINUTES < minute["since_start_minutes"] < since_seen / BINS_PER_MINUTE - 1
        if has_restarted and not minute["starts_took_mud"]:
            found["held_at_start"] = 1
    elif well["began_on_tank"]:
        found["held_minutes"] += minutes
    # One that came with the pumps has not been put to the test until they start again.
    if found["held_at_start"] or since_seen > WAIT_BINS or not (well["began_at_start"] and may_repeat(found)):
        found["is_over"] = found["held_minutes"] >= (_DISMISSED_HOLD_MINUTES if is_dismissed else _HOLD_MINUTES)
