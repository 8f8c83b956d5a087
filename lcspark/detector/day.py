"""One well's totals for one report day, which follows the well's clock and cut-off."""

import math
from dataclasses import dataclass
from datetime import UTC, date, datetime
from typing import Any

import numpy as np

from lcspark.detector.tracing import PIT_SPANS, SPAN_16_MIN, Traces
from lcspark.detector.tracker.event import Event
from lcspark.domain.grid import BIN_S, BINS_PER_HOUR, TICKS_PER_HOUR
from lcspark.domain.settings import WellSettings
from lcspark.signals.balance.sheet import M3_H_PER_L_MIN
from lcspark.signals.trends import LAG

# Totals are whole millilitres, since a sum of floats would depend on how the day was cut.
_ML_PER_M3 = 1e6
_VISIBLE_NOISES = 5


@dataclass
class Day:
    ordinal: int
    first_bin: int
    end_bin: int  # the first of the next day
    scored_bins: int = 0
    events: int = 0
    lost_ml: int = 0
    seeped_ml: int = 0
    pit_ticks: int = 0
    visible_ml_h: int = 0
    visible_ticks: int = 0

    @classmethod
    def starting_at(cls, first_bin: int, settings: WellSettings) -> "Day":
        day, end = settings.report_day(datetime.fromtimestamp(first_bin * BIN_S, UTC))
        return cls(day.toordinal(), first_bin, math.ceil(end.timestamp() / BIN_S))

    def add_ticks(self, seeped_m3: np.ndarray, visible_m3_h: np.ndarray) -> None:
        """Each is NaN where it says nothing."""
        self.seeped_ml += _total_ml(seeped_m3)
        self.pit_ticks += int(np.isfinite(seeped_m3).sum())
        self.visible_ml_h += _total_ml(visible_m3_h)
        self.visible_ticks += int(np.isfinite(visible_m3_h).sum())

    def book(self, event: Event) -> None:
        """Call once a day for each event: the day of its alarm counts it, and each day has the mud lost in it."""
        self.events += event.alarm_bin >= self.first_bin
        self.lost_ml += round((event.volume_m3 - event.booked_m3) * _ML_PER_M3)
        event.booked_m3 = event.volume_m3

    def row(self, well: str, end_bin: int) -> dict[str, Any]:
        visible = self.visible_ml_h / self.visible_ticks / _ML_PER_M3 if self.visible_ticks else None
        return {
            "well": well,
            "day": date.fromordinal(self.ordinal),
            "events": self.events,
            "volume_m3": self.lost_ml / _ML_PER_M3,
            "hours_scored": self.scored_bins / BINS_PER_HOUR,
            "hours_unscored": (end_bin - self.first_bin - self.scored_bins) / BINS_PER_HOUR,
            "unexplained_pit_loss_m3": round(max(self.seeped_ml, 0) / _ML_PER_M3, 2) if self.pit_ticks else None,
            "smallest_visible_rate_m3_h": visible and round(visible, 2),
        }


def _total_ml(volumes_m3: np.ndarray) -> int:
    return int(np.rint(volumes_m3[np.isfinite(volumes_m3)] * _ML_PER_M3).astype(np.int64).sum())


def smallest_visible_rate(traces: Traces) -> np.ndarray:
    """The loss, in m3/h, that would stand clear of this well's noise within a quarter of an hour."""
    ticks = traces.ticks
    by_pit = traces.pit_fall.noise[SPAN_16_MIN] * TICKS_PER_HOUR / PIT_SPANS[SPAN_16_MIN, LAG]
    by_returns = traces.returns_fall.noise[SPAN_16_MIN] * M3_H_PER_L_MIN * ticks["flow"] / ticks["returns_exponent"]
    by_pit = np.where(ticks["pit_settled"] & ticks["pit_known"], by_pit, np.nan)
    return _VISIBLE_NOISES * np.fmin(by_pit, np.where(ticks["returns_settled"], by_returns, np.nan))
