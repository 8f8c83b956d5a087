"""What a field decides about scoring, well by well. These are the `[[wells]]` tables of a profile."""

from datetime import date, datetime, time, timedelta
from fnmatch import fnmatchcase
from typing import Annotated, Literal, TypeVar
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveFloat

LEAST_THRESHOLD = 0.03
Bound = TypeVar("Bound", float, datetime)


def _known_zone(name: str) -> str:
    try:
        ZoneInfo(name)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        if spelled := {zone.lower(): zone for zone in available_timezones()}.get(name.strip().lower()):
            return spelled
        raise ValueError(f"unknown time zone {name!r}; use an IANA name such as Europe/Oslo or UTC") from None
    return name


def _ascending(pair: tuple[Bound, Bound]) -> tuple[Bound, Bound]:
    if len({getattr(bound, "tzinfo", None) is None for bound in pair}) > 1:
        raise ValueError("give both times an offset, or neither")
    if not pair[0] < pair[1]:
        raise ValueError("the first value must come before the second")
    return pair


ZoneName = Annotated[str, AfterValidator(_known_zone)]
Sensitivity = Literal["low", "normal", "high"]


class WellSettings(BaseModel):
    """How one well is scored and totalled."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    sensitivity: Sensitivity = "normal"
    threshold: Annotated[float, Field(ge=LEAST_THRESHOLD, lt=1)] | None = None  # in place of the sensitivity's own
    threshold_model: str | None = None  # the one model that `threshold` holds for, since each has its own scale
    # Under the first bound a loss is seepage, and over the second it is severe.
    severity_bbl_h: Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_ascending)] = (10.0, 50.0)
    timezone: ZoneName = "UTC"
    day_starts: time = time(0)  # the report cut-off, on the well's clock
    # Riserless top hole, returns through the choke, cementing. A time with no offset is on the well's clock.
    no_returns_times: tuple[Annotated[tuple[datetime, datetime], AfterValidator(_ascending)], ...] = ()
    no_returns_depths_m: tuple[Annotated[tuple[float, float], AfterValidator(_ascending)], ...] = ()

    def shown_zone(self, is_zoneless: bool) -> str | None:
        """The zone to print times in. Those that were written with none are kept as if in UTC, and must name none."""
        return None if is_zoneless and self.timezone == "UTC" else self.timezone

    def report_day(self, moment: datetime) -> tuple[date, datetime]:
        """The report day that holds a moment, and the moment at which the next one starts."""
        zone = ZoneInfo(self.timezone)
        day = moment.astimezone(zone).date() - timedelta(1)
        # By timestamps, since times in one zone compare by their clocks, and an hour repeats each autumn.
        while (end := datetime.combine(day + timedelta(1), self.day_starts, zone)).timestamp() <= moment.timestamp():
            day += timedelta(1)
        return day, end


class WellRule(WellSettings):
    """Settings for the wells whose name is `pattern` or matches it."""

    pattern: str = "*"


class FieldSettings(BaseModel):
    """The rules of a field. Where several match a well, a later one overrides what it names."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    wells: tuple[WellRule, ...] = ()

    def for_well(self, well: str, timezone: str | None = None) -> WellSettings:
        """`timezone` is the zone that the well's files were read in; a rule's own zone overrides it."""
        chosen: dict[str, object] = {"timezone": timezone} if timezone else {}
        for rule in self.wells:
            if well == rule.pattern or fnmatchcase(well, rule.pattern):
                if rule.model_fields_set & {"sensitivity", "threshold"}:
                    chosen |= {"threshold": None, "threshold_model": None}
                chosen |= rule.model_dump(exclude_unset=True, exclude={"pattern"})
        return WellSettings.model_validate(chosen)
