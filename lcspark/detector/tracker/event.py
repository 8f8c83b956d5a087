"""One loss, from its alarm until nothing more can be learned of it, and its row of `events`."""

import hashlib
import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from lcspark.detector.tracker import course as tracking
from lcspark.detector.tracker import story
from lcspark.detector.tracker.compiling import ASIDE
from lcspark.detector.tracker.filters.unknowns import CASES, FILTER
from lcspark.detector.tracker.onset import find_onset
from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.grid import BIN_US, BINS_PER_MINUTE, TICKS_PER_MINUTE
from lcspark.domain.rig_states import RigState
from lcspark.domain.settings import WellSettings

_LEAD_IN_TICKS = 15 * TICKS_PER_MINUTE  # before the onset, in which the filters learn the sensors' noise
_PEAK_MINUTES = 3
# The interval. Beside the filters' own doubt, the model itself is out, and more so where the pits did not show it.
_MODEL_ERROR_M3, _MODEL_ERROR_SHARE, _INFERRED_ERROR_SHARE = 0.3, 0.1, 0.12
_SPREADS_FOR_80_PERCENT = 1.2816


@dataclass
class Event:
    onset_bin: int
    alarm_bin: int
    hole_depth_m: float | None
    bit_depth_m: float | None
    rig_state: str
    evidence: str  # what rang it
    prelude: str = ""  # what changed just before it
    at_cut_offs_m3: list[float] = field(default_factory=list)  # its volume at the end of each day so far
    booked_m3: float = 0.0  # in days that 0.1.0 made final while it was open
    course: np.ndarray = field(default_factory=lambda: np.zeros(1, tracking.COURSE))
    filters: np.ndarray = field(default_factory=lambda: np.zeros(CASES, FILTER))

    @classmethod
    def ring(cls, ticks: np.ndarray, before: "Event | None" = None) -> "Event":
        """A new event, from ticks that end at its alarm. It has yet to follow that last one.

        It begins after the event before, and looks back into that one only if it was not counted.
        """
        after = min(int(np.searchsorted(ticks["bin"], before.found["last_seen_bin"])), len(ticks) - 1) if before else 0
        onset = after + find_onset(ticks[after:])
        since = ticks[onset:]
        event = cls(
            onset_bin=int(since[0]["bin"]),
            alarm_bin=int(since[-1]["bin"]),
            hole_depth_m=_depth(since["hole_depth"]),
            bit_depth_m=_depth(since["bit_depth"]),
            rig_state=RigState(since[min(1, len(since) - 1)]["rig_state"]).name.lower(),
            evidence=story.at_the_alarm(since),
        )
        first = max(onset - _LEAD_IN_TICKS, after if before and before.is_likely else 0)
        event.lead_in(ticks[first:], onset - first)
        event.prelude = story.prelude(ticks, onset, at_pump_start=bool(event.course[0]["well"]["began_at_start"]))
        return event

    def lead_in(self, ticks: np.ndarray, onset: int) -> None:
        """Start the tracker on ticks that end at the alarm, and have it take all but that one."""
        ASIDE.wait()
        tracking.begin(ticks, onset, self.course[0], self.filters)
        quiet = np.zeros(len(ticks) - 1, np.bool_)
        self.follow(ticks[:-1], np.zeros(len(quiet)), quiet, quiet, np.zeros(len(quiet), tracking.TRACK))

    def follow(
        self,
        ticks: np.ndarray,
        probabilities: np.ndarray,
        ringing: np.ndarray,
        rings_anew: np.ndarray,
        track: np.ndarray,
    ) -> int:
        ASIDE.wait()
        return tracking.follow(ticks, probabilities, ringing, rings_anew, track, self.course[0], self.filters)

    @property
    def found(self) -> np.void:
        return self.course[0]["found"]

    @property
    def volume_m3(self) -> float:
        return round(float(self.found["volume_m3"]), 3)

    @property
    def is_likely(self) -> bool:
        return bool(self.found["is_likely"])

    def copy(self) -> "Event":
        course, filters = (it.view(np.uint8).copy().view(it.dtype) for it in (self.course, self.filters))
        return replace(self, at_cut_offs_m3=[*self.at_cut_offs_m3], course=course, filters=filters)

    def row(self, well: str, model: str, settings: WellSettings) -> dict[str, Any]:
        found, volume = self.found, self.volume_m3
        last_seen = int(found["last_seen_bin"]) * BIN_US
        mean = round(60 * volume / max(float(found["losing_minutes"]), 1), 3)
        # A loss may have been over before it rang, or have turned out smaller than it seemed.
        peak = round(min(float(found["peak_rate_m3_h"]) or mean, 60 * volume), 3)
        is_in_sight = found["now_bin"] - found["last_sight_bin"] <= tracking.OUT_OF_SIGHT_BINS
        shown_share = float(found["shown_share"])
        low, high = _interval(volume, volume * (1 - shown_share), found["volume_variance"])
        digest = hashlib.sha256(f"{well}\n{self.alarm_bin * BIN_US}".encode()).hexdigest()
        row = {
            "event_id": f"ev{digest[:14]}",  # letters first, or a spreadsheet may take it for a number
            "well": well,
            "onset_time": self.onset_bin * BIN_US,
            "alarm_time": self.alarm_bin * BIN_US,
            "end_time": last_seen if found["is_over"] else None,
            "last_seen_time": last_seen,
            "status": "ended" if found["is_over"] else "ongoing" if is_in_sight else "out_of_sight",
            "confidence": "likely" if self.is_likely else "suspected",
            "severity": self._severity(peak, settings),
            "rate_m3_h": min(mean, peak),
            "peak_rate_m3_h": peak,
            "latest_rate_m3_h": 0.0 if found["is_over"] else min(round(float(found["latest_rate_m3_h"]), 3), peak),
            "volume_m3": volume,
            "volume_low_m3": low,
            "volume_high_m3": round(high + max(float(found["uncounted_m3"]), 0.0), 3),
            "volume_in_pits_m3": round(volume * shown_share, 3),
            "episodes": int(found["episodes"]),
            "hole_depth_m": self.hole_depth_m,
            "bit_depth_m": self.bit_depth_m,
            "rig_state": self.rig_state,
            "model": model,
            "peak_probability": round(float(found["peak_probability"]), 3),
            "ballooning": bool(self.course[0]["ballooning"]["is_ballooning"]),
        }
        return row | {"evidence": story.whole(self.evidence, self.prelude, row, found)}

    def _severity(self, peak_m3_h: float, settings: WellSettings) -> str:
        """By its peak, if that has lasted some minutes or for as long as the event has."""
        minutes = min(max((self.found["now_bin"] - self.onset_bin) / BINS_PER_MINUTE - 1, 1), _PEAK_MINUTES)
        rate = min(peak_m3_h, 60 * self.volume_m3 / minutes)
        seepage, severe = (bound * M3_PER_BBL for bound in settings.severity_bbl_h)
        if rate < seepage:
            return "seepage"
        return "total" if self.found["is_total"] else "partial" if rate <= severe else "severe"


def _interval(volume_m3: float, inferred_m3: float, variance: float) -> tuple[float, float]:
    """Log-normal, since a volume can be out by more upwards than downwards."""
    model_error = _MODEL_ERROR_M3 + _MODEL_ERROR_SHARE * volume_m3 + _INFERRED_ERROR_SHARE * inferred_m3
    spread = math.sqrt(max(variance, 0) + model_error**2)
    if spread > volume_m3:
        return 0.0, round(volume_m3 + _SPREADS_FOR_80_PERCENT * spread, 3)
    ratio = math.exp(_SPREADS_FOR_80_PERCENT * math.sqrt(math.log(1 + (spread / volume_m3) ** 2)))
    return round(volume_m3 / ratio, 3), round(volume_m3 * ratio, 3)


def _depth(depths: np.ndarray) -> float | None:
    known = depths[np.isfinite(depths)]
    return round(float(known[0]), 2) if len(known) else None
