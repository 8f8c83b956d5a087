"""From the rig's clock to UTC: zones, both clock changes, and stamps that give only the minute."""

from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.times import DAY_US, HOUR_US, MINUTE_US, SECOND_US
from lcspark.readers.problems import NeedsOption
from lcspark.readers.profile import DateOrder
from lcspark.readers.raw import Cells
from lcspark.readers.times import dates
from lcspark.readers.times.stamp_text import NO_TIME
from lcspark.readers.times.stamps import read_stamps

_QUARTER_HOUR = 15 * MINUTE_US  # clocks change only on these
_NEAR = 2 * HOUR_US
_MAX_ROWS_A_MINUTE = 600
_HALF_HOUR = 30 * MINUTE_US
_MOST_STEPS_BACK = 0.25  # as a share of the rows; shuffled ones have a half


def zone_offsets(local: np.ndarray, zone: str) -> tuple[np.ndarray, np.ndarray]:
    """Each time's lead on UTC before and after a clock change.

    The first is greater in the hour that comes twice, and less in the hour that is skipped.
    """
    quarters = pa.array(local // _QUARTER_HOUR).dictionary_encode()
    clocks = [
        datetime(1970, 1, 1, tzinfo=ZoneInfo(zone)) + timedelta(minutes=15 * quarter)
        for quarter in quarters.dictionary.to_pylist()
    ]
    before, after = (
        np.array([(clock.replace(fold=fold).utcoffset() or timedelta()).total_seconds() for clock in clocks], np.int64)
        for fold in (0, 1)
    )
    return before[quarters.indices.to_numpy()] * SECOND_US, after[quarters.indices.to_numpy()] * SECOND_US


def near_repeated_hour(local: np.ndarray, zone: str) -> np.ndarray:
    return zone_offsets(local - _NEAR, zone)[0] > zone_offsets(local + _NEAR, zone)[1]


def second_pass(local: np.ndarray, repeated: np.ndarray, newest_first: bool) -> tuple[np.ndarray, int]:
    """Which of one well's rows belong to the repeated hour's second pass, and how many could belong to either."""
    if newest_first:
        second, unsure = second_pass(local[::-1], repeated[::-1], newest_first=False)
        return second[::-1], unsure
    second, unsure = np.zeros(len(local), bool), 0
    edges = np.flatnonzero(np.diff(repeated, prepend=False, append=False))
    for start, stop in zip(edges[::2], edges[1::2], strict=True):
        steps = np.diff(local[start:stop])
        led_in = start > 0 and 0 < local[start] - local[start - 1] < _NEAR
        led_out = stop < len(local) and 0 < local[stop] - local[stop - 1] < _NEAR
        if len(steps) and steps.min() < -MINUTE_US:  # rows may be a few seconds out of order anyway
            second[start + steps.argmin() + 1 : stop] = True
            if (steps < -_HALF_HOUR).sum() > 1:
                unsure += stop - start
        elif led_out and not led_in:
            second[start:stop] = True
        elif led_in == led_out:
            unsure += stop - start
    return second, int(unsure)


def spread_over_minutes(micros: np.ndarray, newest_first: bool) -> np.ndarray:
    """Space one well's rows evenly through the minute that they share."""
    order = np.argsort(micros, kind="stable")
    _, first, counts = np.unique(micros[order], return_index=True, return_counts=True)
    if counts.max() > _MAX_ROWS_A_MINUTE:
        raise InputError(
            f"{counts.max():,} rows have the same timestamp, so the time of day is missing; "
            "name its column with --column time=HEADER"
        )
    sharing = np.repeat(counts, counts)
    place = np.arange(len(micros)) - np.repeat(first, counts)
    spread = micros.copy()
    spread[order] += (sharing - 1 - place if newest_first else place) * MINUTE_US // sharing
    return spread


def check_has_half_of_day(stamps: np.ndarray) -> None:
    """A 12-hour clock without its AM and PM runs from 12:59 to 1:00, and would put the afternoon in the morning."""
    back = np.flatnonzero(stamps[1:] < stamps[:-1])
    if not len(back) or not np.isin(hours := stamps % DAY_US // HOUR_US, range(1, 13)).all():
        return
    turns = (
        (hours[back] == 12) & (hours[back + 1] == 1) & (stamps[back] - stamps[back + 1] > 12 * HOUR_US - 2 * MINUTE_US)
    )
    if (turns & (stamps[back] // DAY_US == stamps[back + 1] // DAY_US)).any():
        raise InputError(
            "its clock runs from 12:59 to 1:00 with no AM or PM in the same column; export it with a 24-hour clock"
        )


def check_repeats_no_hour(local: np.ndarray) -> None:
    """For one well's rows with no zone, oldest first. A second pass through an hour would overwrite the first."""
    back = np.flatnonzero(local[1:] < local[:-1])
    if not 0 < len(back) <= 1 + len(local) * _MOST_STEPS_BACK:  # or the rows are in no order
        return
    for row in back[local[back] - local[back + 1] >= _HALF_HOUR].tolist():
        turn, steps = local[row : row + 2], np.diff(local[max(row - 1, 0) : row + 3])
        is_no_stray = len(steps) > 1 and steps.max() < _HALF_HOUR
        if is_no_stray and turn[0] - turn[1] <= HOUR_US and _is_repeated_somewhere(turn):
            last, first = turn.astype("datetime64[us]").tolist()
            raise NeedsOption(
                f"its clock goes back from {last:%F %T} to {first:%T}, as when summer time ends, so that hour comes "
                "twice; add --timezone, such as America/Chicago or Europe/Oslo"
            )


def _is_repeated_somewhere(local: np.ndarray) -> bool:
    clocks = local.astype("datetime64[us]").tolist()
    return any(
        all(zone.utcoffset(clock) > zone.utcoffset(clock.replace(fold=1)) for clock in clocks)  # type: ignore[operator]
        for zone in _all_zones()
    )


@cache
def _all_zones() -> list[ZoneInfo]:
    return list(map(ZoneInfo, available_timezones()))


def parse_times(cells: Cells, timezone: str | None = None, date_order: DateOrder | None = None) -> pa.Array:
    """Any column of stamps in UTC, row by row: null where unreadable, and the first pass of a repeated hour."""
    stamps = read_stamps(cells)
    micros = stamps.resolve(date_order or dates.proved_order(stamps.dates_seen())).copy()
    readable = (micros > 0) & (micros < np.datetime64("9999", "us").astype(np.int64))
    if timezone:
        local = readable & ~stamps.utc
        micros[local] -= zone_offsets(micros[local], timezone)[0]
    return pa.array(micros, pa.timestamp("us", "UTC"), mask=~readable | (micros == NO_TIME))
