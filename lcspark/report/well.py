"""A well's totals, and the state of its sensors. It is small, so the field page can hold every well's."""

from collections import Counter, defaultdict
from collections.abc import Container
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from lcspark.domain.grid import BIN_US
from lcspark.domain.rows import Row
from lcspark.domain.times import HOUR_US, MINUTE_US, microseconds, moment_at
from lcspark.report.rendering import page_key
from lcspark.report.thinning import Runs
from lcspark.report.wording import NO_READINGS_SINCE, NOT_SCORED_YET, sensor_faults, unscored_reason
from lcspark.workflows.review.days import judged_days
from lcspark.workflows.review.history import History
from lcspark.workflows.similar import COLUMNS, Outlines

_MOST_UNSCORED_LISTED = 200
_FAULTY_SHARE = 0.05  # of an event, over which its card names a sensor
_OUT_OF_SIGHT_AT_THE_TOP = 7 * 24 * HOUR_US


@dataclass(frozen=True)
class Period:
    """A well between two times."""

    events: list[Row]  # those that were under way, dismissed ones too
    open_events: list[Row]  # those that call for attention at its end, however long before they began
    volume_m3: float
    ballooning_m3: float  # the part of `volume_m3` that looks like ballooning, until it is confirmed
    suspected_m3: float
    slow_loss_m3: float  # from the pits, outside any event
    scored_us: int
    unscored: list[tuple[str, int]]  # by reason, longest first
    faults: list[tuple[str, int]]

    def count(self, verdict: str) -> int:
        return sum(event["verdict"] == verdict for event in self.events)

    @property
    def losses(self) -> int:
        return sum(event["counts_as"] == "loss" for event in self.events)

    @property
    def suspected(self) -> int:
        return sum(event["counts_as"] == "suspected" for event in self.events)

    @property
    def lasting_faults(self) -> list[tuple[str, int]]:
        return [(fault, length) for fault, length in self.faults if length >= HOUR_US // 2]

    @property
    def has_slow_loss(self) -> bool:
        return round(self.slow_loss_m3, 1) > 0

    @property
    def unscored_us(self) -> int:
        return sum(length for _, length in self.unscored)


class Well:
    def __init__(self, history: History, zone: str | None = None, zoneless: Container[str] = ()) -> None:
        """`zoneless` are the wells whose files give no zone. Unless one is asked for, their times name none."""
        self.history, self.name, self.is_zoneless = history, history.well, history.well in zoneless
        self.zone = zone or history.settings.shown_zone(self.is_zoneless)
        self.first_reading, self.newest = history.first + BIN_US, max(history.last, history.last_reading)
        # Only letters and digits of the name reach a path. The digest keeps apart names that then look alike.
        self.key = page_key(self.name)

        self.statuses, outlines = Runs("status", history.first), Outlines(history)
        for table in history.read(["status", *COLUMNS]):
            self.statuses.add(table)
            outlines.add(table)
        self.outlines = outlines.array()
        self.days = judged_days(history.daily, history.events)
        self.whole = self.totals(history.first, self.newest)

    def totals(self, start: int, end: int) -> Period:
        """An event that runs past either time gives its mud in proportion."""
        history, events, volumes = self.history, [], defaultdict[str, float](float)
        for event in history.events:
            onset, finish = history.span(event)
            if finish > start and onset <= end:
                events.append(event)
                share = (min(finish, end) - max(onset, start)) / (finish - onset) if finish > onset else 1
                volumes[event["counts_as"]] += event["volume_m3"] * share
                if counts_though_ballooning(event):
                    volumes["ballooning"] += event["volume_m3"] * share
        lengths = self.statuses.lengths(start, end)
        read_to = int(np.clip(history.last_reading, history.last, max(end, history.last)))
        lengths[NOT_SCORED_YET] = read_to - max(history.last, start)
        lengths[NO_READINGS_SINCE] = end - max(read_to, start)
        scored, unscored, faults = 0, Counter[str](), Counter[str]()
        for status, length in lengths.items():
            if reason := unscored_reason(status):
                unscored[reason] += length
            else:
                scored += length
            faults.update(dict.fromkeys(sensor_faults(status), length))
        return Period(
            events=events,
            open_events=[event for event in history.events if _calls_for_attention(event, end)],
            volume_m3=volumes["loss"],
            ballooning_m3=volumes["ballooning"],
            suspected_m3=volumes["suspected"],
            slow_loss_m3=self._slow_loss_m3(start, end),
            scored_us=scored,
            unscored=(+unscored).most_common(),
            faults=faults.most_common(),
        )

    def _slow_loss_m3(self, start: int, end: int) -> float:
        """It is known by the day, so a part of a day gives its share."""
        history, slow_m3 = self.history, {row["day"]: row["unexplained_pit_loss_m3"] or 0 for row in self.days}
        total, began = 0.0, self.first_reading
        while began < history.last:
            day, cut_off = history.settings.report_day(moment_at(began))
            ended = min(microseconds(cut_off), history.last)
            total += slow_m3.get(day, 0) * max(min(ended, end) - max(began, start), 0) / (ended - began)
            began = ended
        return total

    def unscored_stretches(self) -> tuple[list[tuple[int, int, str]], int]:
        """The start, end and reason of the longest ones, latest first; and how many there are in all."""
        edges, reasons = self.statuses.edges.tolist(), [unscored_reason(word) for word in self.statuses.words]
        stretches = []
        for reason, run in groupby(enumerate(self.statuses.codes.tolist()), key=lambda it: reasons[it[1]]):
            if reason:
                places = [place for place, _ in run]
                stretches.append((edges[places[0]], edges[places[-1] + 1], reason))
        if self.newest > self.history.last + BIN_US:
            stretches.append((self.history.last, self.newest, str(unscored_reason(NOT_SCORED_YET))))
        longest = sorted(stretches, key=lambda it: it[0] - it[1])[:_MOST_UNSCORED_LISTED]
        return sorted(longest, reverse=True), len(stretches)

    def faults_during(self, event: Row) -> list[str]:
        (onset, end), faults = self.history.span(event), Counter[str]()
        for status, length in self.statuses.lengths(onset, end).items():
            faults.update(dict.fromkeys(sensor_faults(status), length))
        return [fault for fault, length in faults.most_common() if length > _FAULTY_SHARE * (end - onset)]

    def minutes_to_alarm(self, event: Row) -> float:
        return (microseconds(event["alarm_time"]) - self.history.span(event)[0]) / MINUTE_US


def counts_though_ballooning(event: Row) -> bool:
    return bool(event["ballooning"]) and event["counts_as"] == "loss" and event["verdict"] != "confirmed"


def _calls_for_attention(event: Row, now: int) -> bool:
    """One that is out of sight may stay so for ever, so it gives way after a week or a verdict."""
    if event["status"] == "out_of_sight":
        is_settled = event["verdict"] in ("confirmed", "dismissed")
        return not is_settled and now - microseconds(event["last_seen_time"]) <= _OUT_OF_SIGHT_AT_THE_TOP
    return event["status"] == "ongoing" and event["counts_as"] != "dismissed"
