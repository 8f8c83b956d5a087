"""Bringing a state that 0.1.0 saved up to date. It had no tracker, so that starts on the ticks that it kept."""

from typing import Any

import numpy as np

from lcspark.detector.by_name import from_dict
from lcspark.detector.tracing import Tracer
from lcspark.detector.tracker import course as tracking
from lcspark.detector.tracker.event import Event
from lcspark.detector.tracker.filters.unknowns import (
    COUNTED_M3,
    LOSING_MINUTES,
    LOST,
    SHARE,
    SHOWN_M3,
    STEADY,
    TRANSFER_STATES,
)
from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE

_LIKELY_M3 = 1.0
_SHARE_SPREAD_SHARE = 0.3  # by which the rate may differ from its mean so far


def event_of(saved: dict[str, Any], tracer: Tracer) -> Event:
    event = from_dict(Event, saved)
    event.evidence = "alarm raised by " + event.evidence.replace("; ", ", ")
    course, found, volume_m3 = event.course[0], event.found, saved["volume_m3"]
    mean_m3_h = volume_m3 * TICKS_PER_HOUR / max(saved["losing_ticks"], TICKS_PER_MINUTE)
    if saved["is_open"]:
        _follow_again(saved, mean_m3_h, tracer, event)
    else:
        found["is_over"], found["episodes"] = 1, 1
        found["last_seen_bin"] = found["now_bin"] = saved["last_bin"]
    found["losing_minutes"] = max(found["losing_minutes"], saved["losing_ticks"] / TICKS_PER_MINUTE)
    found["peak_rate_m3_h"] = max(found["peak_rate_m3_h"], mean_m3_h)  # it kept no peak
    found["volume_m3"], found["peak_probability"] = max(found["volume_m3"], volume_m3), saved["peak_probability"]
    found["is_likely"] = found["is_likely"] or volume_m3 > _LIKELY_M3
    found["is_total"] = found["is_total"] or 2 * saved["total_loss_ticks"] > saved["losing_ticks"]
    course["ballooning"]["is_ballooning"] = saved["ballooning"]
    return event


def _follow_again(saved: dict[str, Any], mean_m3_h: float, tracer: Tracer, event: Event) -> None:
    """Over the kept ticks, with the baselines of the onset. What was lost before them is then added."""
    ticks, baselines = tracer.past_ticks[tracer.past_ticks["bin"] > 0], tracer.memory[0]["balance"]["baselines"]
    ticks["returns_level"], ticks["returns_level_flow"] = baselines["level"], baselines["level_flow"]
    ticks["pit_trend_m3_h"] = saved["trend_m3_h"]
    onset, alarm = np.searchsorted(ticks["bin"][:-1], [saved["onset_bin"], saved["alarm_bin"]]).tolist()
    course, filters, rest = event.course[0], event.filters, ticks[alarm if onset else 0 :]
    event.lead_in(ticks[: alarm + 1 if onset else 1], onset)
    if not onset:  # no tick shows the well holding its mud, so the filters start from a loss
        losing, share = STEADY * TRANSFER_STATES, min(mean_m3_h / course["well"]["flow_m3_h"], 1.0)
        filters[[0, losing]] = filters[[losing, 0]]
        filters["loss"][losing], filters["mean"][losing, SHARE] = STEADY, share
        filters["covariance"][losing, SHARE, SHARE] = (_SHARE_SPREAD_SHARE * share) ** 2
        course["well"]["falling_minutes"] = saved["losing_ticks"] / TICKS_PER_MINUTE
    count, ringing, found = len(rest), rest["bin"] <= saved["last_bin"], event.found
    event.follow(rest, np.zeros(count), ringing, np.zeros(count, bool), np.zeros(count, tracking.TRACK))
    course["sensors"]["removed_m3"] = np.nan  # which those ticks lack
    earlier_m3 = max(saved["volume_m3"] - found["volume_m3"], 0)
    filters["mean"][:, LOST] += earlier_m3
    filters["tallies"][:, [COUNTED_M3, SHOWN_M3]] += earlier_m3
    filters["tallies"][:, LOSING_MINUTES] += max(saved["losing_ticks"] / TICKS_PER_MINUTE - found["losing_minutes"], 0)
