"""One loss, from its alarm until nothing more can be learned of it."""

import hashlib
import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from lcspark.detector.tracker.onset import describe_evidence, find_onset
from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.grid import BIN_US, TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import RigState
from lcspark.domain.settings import WellSettings
from lcspark.signals.balance.sheet import M3_H_PER_L_MIN, METERED

_PITS_CATCH_UP_TICKS = 4 * TICKS_PER_MINUTE
_SMALLEST_SURE_M3 = 0.15


def watching(ticks: np.ndarray) -> np.ndarray:
    """The ticks at which a loss would show."""
    return (ticks["flow"] > 0) | ticks["on_trip_tank"]


def _still_losing(ticks: np.ndarray) -> np.ndarray:
    """A probability fades for minutes after a loss. The quickest measures of pits and returns say when it stopped."""
    fall = ticks["pit_fall_m3_h"]
    pits_fall = fall > np.maximum(0.55 * ticks["loss_m3_h"], 0.8)
    refilled = (fall < -2) & (ticks["loss_m3_h"] > 1.2)
    returns_short = ticks["recent_shortfall"] > np.maximum(0.6 * ticks["slow_shortfall"], 3 * ticks["returns_noise"])
    pits_tell = ticks["pit_known"] & ticks["pit_settled"]
    return np.where(pits_tell, pits_fall | refilled, ticks["pit_known"]) | (returns_short & ticks["returns_known"])


@dataclass
class Event:
    onset_bin: int
    alarm_bin: int
    last_bin: int  # the last at which the loss showed
    hole_depth_m: float | None
    bit_depth_m: float | None
    rig_state: str
    evidence: str
    lost_before_m3: float  # the sheet's running totals at the onset
    unexplained_before_m3: float
    lost_by_returns_before_m3: float
    trend_m3_h: float  # how the pits fell before
    flowback_m3: float  # what an ordinary stop gives back
    watched_ticks: int  # since the onset
    losing_ticks: int = 0  # those of them up to `last_bin`
    total_loss_ticks: int = 0
    quiet: int = 0  # how long it has not shown, in the alarm's weights
    is_open: bool = True
    interrupted: bool = False  # the pumps stopped while it was open
    unconfirmed: bool = False
    volume_m3: float = 0.0
    booked_m3: float = 0.0  # already counted in earlier days
    peak_probability: float = 0.0
    pit_at_stop_m3: float | None = None
    ballooning: bool = False

    @classmethod
    def ring(cls, ticks: np.ndarray) -> "Event":
        """A new event, from ticks that end at its alarm."""
        ticks = ticks[find_onset(ticks) :]
        onset, alarm = ticks[0], ticks[-1]
        return cls(
            onset_bin=int(onset["bin"]),
            alarm_bin=int(alarm["bin"]),
            last_bin=int(alarm["bin"]),
            hole_depth_m=_depth(ticks["hole_depth"]),
            bit_depth_m=_depth(ticks["bit_depth"]),
            rig_state=RigState(ticks[min(1, len(ticks) - 1)]["rig_state"]).name.lower(),
            evidence=describe_evidence(ticks),
            lost_before_m3=float(onset["lost_m3"]),
            unexplained_before_m3=float(onset["pit_unexplained_m3"]),
            lost_by_returns_before_m3=float(onset["lost_by_returns_m3"]),
            trend_m3_h=0.0 if alarm["on_trip_tank"] else max(float(onset["pit_trend_m3_h"]), 0.0),
            flowback_m3=float(onset["flowback_m3"]),
            watched_ticks=int(watching(ticks[1:-1]).sum()),
        )

    def follow(self, ticks: np.ndarray, showing: np.ndarray, probabilities: np.ndarray) -> None:
        """Take in the ticks for which it stays open."""
        watched = watching(ticks)
        losing = showing & (_still_losing(ticks) | (ticks["bin"] == self.alarm_bin))
        if losing.any():
            last = int(np.flatnonzero(losing)[-1])
            self.last_bin = int(ticks["bin"][last])
            self.losing_ticks = self.watched_ticks + int(watched[: last + 1].sum())
            volume = self._lost_by(ticks[last], self.losing_ticks)
            by_returns = ticks["lost_by_returns_m3"][last] - self.lost_by_returns_before_m3
            if self.losing_ticks < _PITS_CATCH_UP_TICKS:
                volume = max(volume, by_returns)
            elif volume > 0.3 * by_returns and self._returns_measure(by_returns, ticks[last]):
                volume = max(volume, 0.85 * by_returns)  # additions hide part of a loss from the pits
            self.volume_m3 = max(round(float(volume), 3), self.booked_m3)
            nothing_back = np.where(
                ticks["returns_known"],
                ticks["recent_shortfall"] > 0.9,
                ticks["pit_fall_m3_h"] > 0.85 * M3_H_PER_L_MIN * ticks["flow"],
            )
            self.total_loss_ticks += int((losing & nothing_back & (ticks["flow"] > 0)).sum())
        self.peak_probability = float(probabilities[showing].max(initial=self.peak_probability))
        self.watched_ticks += int(watched.sum())
        self.interrupted |= not watched.all()
        if not self.is_open and not self.interrupted and ticks["pit_known"][-1]:  # the pits have had their say
            by_pits = round(self._lost_by(ticks[-1], self.watched_ticks), 3)
            if self.losing_ticks < _PITS_CATCH_UP_TICKS:
                self.volume_m3 = max(by_pits, self.booked_m3)
            self.unconfirmed = max(by_pits, self.volume_m3) < _SMALLEST_SURE_M3

    def _returns_measure(self, by_returns_m3: float, tick: np.void) -> bool:
        """Returns give a volume only with a metered flow, and a shortfall well beyond a paddle's drift."""
        pumped_m3 = M3_H_PER_L_MIN * tick["flow"] * self.losing_ticks / TICKS_PER_HOUR
        return tick["pump_source"] == METERED and by_returns_m3 > 0.05 * pumped_m3

    def _lost_by(self, tick: np.void, watched_ticks: int) -> float:
        estimate = float(tick["lost_m3"]) - self.lost_before_m3 - self.trend_m3_h * watched_ticks / TICKS_PER_HOUR
        # While the pumps never settle, only the balance as it stands can say.
        return (
            estimate if estimate > _SMALLEST_SURE_M3 else self.unexplained_before_m3 - float(tick["pit_unexplained_m3"])
        )

    def look_for_ballooning(self, ticks: np.ndarray, *, was_open: bool) -> None:
        """The mud has come back if the well flows at a stop, and the pits gain it beyond their usual flowback."""
        pumping, level = ticks["flow"] > 0, ticks["pit_volume"].astype(float)
        before = np.concatenate([[np.nan if self.pit_at_stop_m3 is None else self.pit_at_stop_m3], level])
        at_stop = before[np.maximum.accumulate(np.where(pumping, np.arange(1, len(ticks) + 1), 0))]
        self.pit_at_stop_m3 = None if math.isnan(at_stop[-1]) else float(at_stop[-1])
        gained = level - at_stop - 1.2 * self.flowback_m3
        flowing = ~ticks["returns_known"] | (ticks["shortfall"] < -0.02)
        stopped = ticks["rig_state"] == RigState.CONNECTION
        lost = ticks["lost_m3"] - self.lost_before_m3 if was_open else self.volume_m3  # as it stood at each tick
        self.ballooning |= bool((stopped & flowing & (gained > np.maximum(0.5, 0.4 * lost)) & (lost > 0.5)).any())

    def row(self, well: str, model: str, settings: WellSettings) -> dict[str, Any]:
        # The pits see nothing of the first minute, and go on falling for one after the end.
        hours = (
            max(self.losing_ticks - (1 if self.is_open else 2) * TICKS_PER_MINUTE, 0.75 * self.losing_ticks, 1)
            / TICKS_PER_HOUR
        )
        rate = round(self.volume_m3 / hours, 3)
        seepage, severe = (bound * M3_PER_BBL for bound in settings.severity_bbl_h)
        severity = "seepage" if rate < seepage else "partial" if rate <= severe else "severe"
        if rate > seepage and self.total_loss_ticks >= min(0.3 * self.losing_ticks, 5 * TICKS_PER_MINUTE):
            severity = "total"
        afterwards = "; the pits never bore it out" * self.unconfirmed
        afterwards += "; the mud came back with the pumps off: ballooning" * self.ballooning
        digest = hashlib.sha256(f"{well}\n{self.alarm_bin * BIN_US}".encode()).hexdigest()
        return {
            "event_id": f"ev{digest[:14]}",  # letters first, or a spreadsheet may take it for a number
            "well": well,
            "onset_time": self.onset_bin * BIN_US,
            "alarm_time": self.alarm_bin * BIN_US,
            "end_time": None if self.is_open else self.last_bin * BIN_US,
            "severity": severity,
            "rate_m3_h": rate,
            "volume_m3": self.volume_m3,
            "hole_depth_m": self.hole_depth_m,
            "bit_depth_m": self.bit_depth_m,
            "rig_state": self.rig_state,
            "evidence": self.evidence + afterwards,
            "model": model,
            "peak_probability": round(self.peak_probability, 3),
            "ballooning": self.ballooning,
        }


def _depth(depths: np.ndarray) -> float | None:
    known = depths[np.isfinite(depths)]
    return round(float(known[0]), 2) if len(known) else None
