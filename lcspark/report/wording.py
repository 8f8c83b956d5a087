"""Numbers, times and statuses as a driller reads them."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from typing import Any
from zoneinfo import ZoneInfo

from lcspark.domain.channels import UNITS, is_extra
from lcspark.domain.oilfield import OILFIELD, UnitSystem
from lcspark.domain.times import HOUR_US, MINUTE_US, moment_at

_STORED = UNITS | {
    "pit_unexplained_m3": "m3",
    "returns_pct_of_expected": "%",
    "lost": "m3",
    "probability": "",
    "loss_rate_m3_h": "m3/h",
}
_SHOWN = {"metric": {"m3": ("m³", 1.0), "m3/h": ("m³/h", 1.0), "kg/m3": ("kg/m³", 1.0)}, "oilfield": OILFIELD}
NOT_SCORED_YET, NO_READINGS_SINCE = "not_scored_yet", "no_readings_since"
_REASONS = {
    "no_data": "no readings",
    "warming_up": "learning the well's baseline",
    "missing_channels": "channels missing",
    "no_returns_expected": "no returns expected",
    "no_returns_yet": "no returns seen yet (riserless, or a total loss)",
    "tripping": "tripping with no trip tank",
    "no_bit_depth": "tripping with no bit depth to compare with the trip tank",
    "log_too_slow": "readings over 5 minutes apart",
    "no_sound_sensor": "no working pit or returns sensor",
    "pumps_unknown": "returns stopped, and it is not known if the pumps were on",
    NOT_SCORED_YET: "waiting for the nightly run",
    NO_READINGS_SINCE: "readings have stopped",
}
NAMES = {
    "pit_volume": "pit volume",
    "flow_out_pct": "flow paddle",
    "flow_out": "flow out",
    "flow_in": "flow in",
    "spp": "standpipe pressure",
    "copied": "copied from flow in",
    "pit_unexplained_m3": "unexplained pit change",
    "returns_pct_of_expected": "returns against expected",
}


@lru_cache(maxsize=1024)
def plain(text: str) -> str:
    """A status's or a channel's name, in words."""
    return re.sub(r"\w+", lambda word: NAMES.get(word[0], word[0].replace("_", " ")), text)


def unscored_reason(status: str) -> str | None:
    reason, _, detail = status.partition(": ")
    if reason == "ok":
        return None
    return _REASONS.get(reason, plain(reason)) + (f" ({plain(detail)})" if reason == "missing_channels" else "")


def faults_by_sensor(status: str) -> dict[str, str]:
    reason, _, detail = status.partition(": ")
    if not detail or reason in ("missing_channels", "no_data"):
        return {}
    return {sensor: fault for sensor, _, fault in (each.partition(" ") for each in detail.split(", "))}


def sensor_faults(status: str) -> list[str]:
    return [plain(f"{sensor} {fault}") for sensor, fault in faults_by_sensor(status).items()]


def cost(event: Mapping[str, Any]) -> str:
    return f"{event['cost']:,.0f} {event['currency'] or ''}".strip()


def duration(length_us: float) -> str:
    if length_us < 59.5 * MINUTE_US:
        return f"{length_us / MINUTE_US:.0f} min" if length_us >= MINUTE_US or not length_us else "under 1 min"
    return f"{length_us / HOUR_US:,.1f}".removesuffix(".0") + " h"


def age(length_us: float) -> str:
    return duration(length_us) if length_us < 72 * HOUR_US else f"{length_us // (24 * HOUR_US):,.0f} days"


@lru_cache(maxsize=4096)  # a page gives each event's times several times
def clock(time: datetime | int, zone: str | None) -> str:
    """With no zone, it is the time as the files wrote it."""
    moment = time if isinstance(time, datetime) else moment_at(time)
    return moment.astimezone(ZoneInfo(zone or "UTC")).strftime("%Y-%m-%d %H:%M %Z" if zone else "%Y-%m-%d %H:%M")


@cache
def _shown_as(system: UnitSystem, column: str) -> tuple[str, float]:
    stored = "" if is_extra(column) else _STORED[column]
    return _SHOWN[system].get(stored, (stored, 1.0))


@dataclass(frozen=True)
class Units:
    system: UnitSystem = "metric"

    def of(self, column: str) -> tuple[str, float]:
        """The unit in which a column is shown, and what its stored values are multiplied by."""
        return _shown_as(self.system, column)

    def volume(self, m3: float | None) -> str:
        return self._amount(m3, "pit_volume", 1)

    def interval(self, low_m3: float, high_m3: float) -> str:
        return f"{low_m3 * self.of('pit_volume')[1]:,.1f} to {self.volume(high_m3)}"

    def rate(self, m3_h: float | None) -> str:
        return self._amount(m3_h, "loss_rate_m3_h", 1)

    def depth(self, metres: float | None) -> str:
        return self._amount(metres, "hole_depth", 0)

    def evidence(self, event: Mapping[str, Any]) -> str:
        """Its rates are converted from their columns, or rounding twice would make them differ from those."""
        rates = {f"{rate:.1f} m3/h": rate for rate in (event["latest_rate_m3_h"], event["peak_rate_m3_h"]) if rate}

        def converted(found: re.Match[str]) -> str:
            return (self.rate if found[2] else self.volume)(rates.get(found[0], float(found[1])))

        return re.sub(r"(\d+\.?\d*) m3\b(/h)?", converted, event["evidence"])

    def _amount(self, value: float | None, column: str, places: int) -> str:
        unit, factor = _shown_as(self.system, column)
        return "–" if value is None else f"{value * factor:,.{places}f}\N{NO-BREAK SPACE}{unit}"
