"""The course of one loss, tick by tick, until nothing more can be learned of it."""

import numpy as np

from lcspark.detector.tracker import ballooning, findings, minutes, witnesses
from lcspark.detector.tracker.filters import bank, mud, paddle
from lcspark.detector.tracker.filters.losses import AT_START_MINUTES
from lcspark.detector.tracker.findings import SHORT_MINUTES, WAIT_BINS, may_repeat
from lcspark.domain.grid import BINS_PER_HOUR, BINS_PER_MINUTE, TICKS_PER_HOUR
from lcspark.domain.support.kernels import kernel, subkernel
from lcspark.signals.balance.pumps import NOMINAL_L_MIN
from lcspark.signals.balance.sheet import M3_H_PER_L_MIN

COURSE = np.dtype(
    [
        ("minute", minutes.MINUTE),
        ("sensors", minutes.SENSORS),
        ("witnesses", witnesses.WITNESSES),
        ("well", bank.WELL),
        ("belief", bank.BELIEF),
        ("found", findings.FINDINGS),
        ("found_when_quiet", findings.FINDINGS),  # as they stood when it was last not losing
        ("ballooning", ballooning.MEMORY),
    ]
)
# What the tracker says at each tick. The share of full returns is NaN unless it sees a loss.
TRACK = np.dtype([("rate_m3_h", "f4"), ("returns_share", "f4"), ("in_event", "?")], align=True)

OUT_OF_SIGHT_BINS, _GIVEN_UP_BINS = 10 * BINS_PER_MINUTE, 24 * BINS_PER_HOUR
_LATE_BINS = 5 * BINS_PER_MINUTE  # after the alarm
# A new alarm is another event if this one was quiet lately, and had come to little or only in spells.
_QUIET_CHANCE, _LITTLE_M3, _LATELY_MINUTES = 0.3, 5.0, 15
_WEAK_PROBABILITY, _CERTAIN_PROBABILITY, _LONG_WEAK_MINUTES = 0.85, 0.93, 8
_BASELINE_MINUTES, _LEAST_OPENING_SHARE = 5, 0.05


@kernel
def begin(ticks: np.ndarray, onset: int, course: np.void, filters: np.ndarray) -> None:
    """From ticks that lead up to the onset, at that place, and end at the alarm. `follow` takes that last one."""
    found, well, first, alarm = course["found"], course["well"], ticks[0], ticks[-1]
    found["alarm_bin"] = found["last_seen_bin"] = found["last_sight_bin"] = alarm["bin"]
    well["onset_flow_m3_h"] = well["flow_m3_h"] = M3_H_PER_L_MIN * (alarm["flow"] or NOMINAL_L_MIN)
    found["episodes"], course["ballooning"]["flowback_m3"] = 1, max(ticks[onset]["flowback_m3"], alarm["flowback_m3"])
    begun = ticks[min(onset + 1, len(ticks) - 1)]
    well["began_on_tank"], well["had_baseline"] = alarm["on_trip_tank"], ticks[onset]["pit_minutes"] > _BASELINE_MINUTES
    is_near_start = begun["pumping_minutes"] <= AT_START_MINUTES or alarm["pumping_minutes"] < SHORT_MINUTES
    well["began_at_start"] = is_near_start and alarm["last_stop_minutes"] > 0
    minutes.begin_sensors(first, course["minute"], course["sensors"])
    witnesses.begin(first, course["witnesses"])
    filters[0]["weight"] = 1
    mud.begin(first, well, filters[0])


@kernel
def follow(
    ticks: np.ndarray,
    probabilities: np.ndarray,
    ringing: np.ndarray,
    rings_anew: np.ndarray,
    track: np.ndarray,
    course: np.void,
    filters: np.ndarray,
) -> int:
    """Take ticks, and fill in their track, until the event is final. Gives how many it took."""
    found = course["found"]
    for place in range(len(ticks)):
        tick = ticks[place]
        found["now_bin"] = tick["bin"]
        is_new = rings_anew[place] or _is_far_surer(probabilities[place], course["found_when_quiet"])
        if tick["bin"] > found["alarm_bin"] and _is_final(tick, ringing[place], is_new, course):
            return place
        if not found["is_over"] or may_repeat(found):
            _take(tick, ringing[place], course, filters)
        if not found["is_total"]:
            ballooning.look_for_ballooning(tick, found, course["ballooning"])
        if not found["is_over"]:
            found["peak_probability"] = max(found["peak_probability"], probabilities[place])
            _fill_track(tick, track[place], course)
    return len(ticks)


@subkernel
def _is_far_surer(probability: float, quiet: np.void) -> bool:
    """A ring that is nearly certain is a new one, in an event that has long been weak."""
    was_weak = (
        quiet["peak_probability"] < _WEAK_PROBABILITY
        and quiet["now_bin"] > quiet["alarm_bin"] + _LONG_WEAK_MINUTES * BINS_PER_MINUTE
    )
    return was_weak and probability > _CERTAIN_PROBABILITY


@subkernel
def _is_final(tick: np.void, is_ringing: bool, rings_anew: bool, course: np.void) -> bool:
    """It is when its time is up, or when the alarm rings for what must be another loss."""
    found, quiet = course["found"], course["found_when_quiet"]
    if found["is_over"] and tick["bin"] - found["last_seen_bin"] > WAIT_BINS:
        return True
    if not found["is_over"] and tick["bin"] - found["last_sight_bin"] > _GIVEN_UP_BINS:
        return True
    if not (is_ringing if found["is_over"] else rings_anew):
        return False
    before = found if found["is_over"] else quiet
    is_again = tick["pumping_minutes"] < SHORT_MINUTES if course["well"]["began_at_start"] else before["is_likely"] > 0
    was_quiet = tick["bin"] - quiet["now_bin"] < _LATELY_MINUTES * BINS_PER_MINUTE
    is_slight = not quiet["is_likely"] or quiet["volume_m3"] < _LITTLE_M3 or may_repeat(quiet)
    if may_repeat(before) and is_again:
        found["is_over"] = 0
    elif not found["is_over"] and was_quiet and is_slight:
        course["found"] = quiet  # what it has taken in since belongs to the new one
        found["is_over"] = 1
    return found["is_over"] > 0


@subkernel
def _take(tick: np.void, is_ringing: bool, course: np.void, filters: np.ndarray) -> None:
    found, minute, sensors = course["found"], course["minute"], course["sensors"]
    well, belief, had_returns = course["well"], course["belief"], sensors["level"] > 0
    minutes.gather(tick, belief, minute, sensors)
    witnesses.take_tick(tick, belief, course["witnesses"])
    if sensors["level"] and not had_returns:
        for own in filters:
            paddle.begin(tick, own)
    if not minute["ticks"] or (tick["bin"] % BINS_PER_MINUTE and tick["bin"] != found["alarm_bin"]):
        return
    if minute["pumping_ticks"]:
        flow_m3_h = minute["pumped_m3"] * TICKS_PER_HOUR / minute["pumping_ticks"]
        minute["flow_step"], well["flow_m3_h"] = abs(flow_m3_h / well["flow_m3_h"] - 1), flow_m3_h
    well["is_late"] = tick["bin"] > found["alarm_bin"] + _LATE_BINS
    minutes.close(minute, sensors)
    witnesses.take_minute(minute, belief, course["witnesses"])
    bank.advance(minute, tick["bin"] - found["alarm_bin"], course["witnesses"], well, filters)
    bank.sum_up(minute, well, filters, belief)
    if tick["bin"] >= found["alarm_bin"]:
        findings.take_belief(belief, minute, course["witnesses"], well, is_ringing, found)
        if belief["losing"] * belief["ever"] < _QUIET_CHANCE:
            course["found_when_quiet"] = found
    minutes.clear(minute)


@subkernel
def _fill_track(tick: np.void, track: np.void, course: np.void) -> None:
    found, sensors, belief = course["found"], course["sensors"], course["belief"]
    track["in_event"], track["rate_m3_h"] = True, found["rate_m3_h"]
    if found["is_showing"] and found["is_likely"] and sensors["level"] and tick["flow"] > 0:
        reading = tick["flow_out"] if sensors["from_meter"] else tick["flow_out_pct"]
        full = belief["gain"] * minutes.opening_at(max(tick["lagged_flow"], tick["flow"] / 2), sensors)
        if full > _LEAST_OPENING_SHARE and not np.isnan(reading):
            track["returns_share"] = max(reading / sensors["level"] - belief["zero"], 0.0) / full
