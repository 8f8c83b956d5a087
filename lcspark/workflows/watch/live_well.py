"""One well on a live feed: what its user has been told, and what they have yet to be."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from lcspark.domain.settings import WellSettings
from lcspark.domain.tables import DAILY, EVENTS
from lcspark.domain.times import SECOND_US, microseconds, times
from lcspark.readers.times.step import longest_wait_us
from lcspark.workflows.watch.feed_clock import ClockChange, FeedClock
from lcspark.workflows.watch.jump import LEAP, Jump
from lcspark.workflows.watch.told import Told, notices_due
from lcspark.workflows.watch.track import NOT_YET, Merge, Row, Track, out_of_sight

_BLIND = ("no_data", "missing_channels", "no_sound_sensor", "pumps_unknown", "log_too_slow")
_TIMES_KEPT = 9  # from which the log's step is known
_CHANGES = {
    "jumped": "jumped forward from {} to {}; scoring goes on",
    "came_back": "came back from {} to {}; scoring carries on from before it jumped",
    "set_back": "went back from {} to {}; scoring starts again from there, and must learn the well again",
}


@dataclass(frozen=True)
class Notice:
    kind: str  # alarm, worse, out_of_sight, in_sight, ended, stale, live, blind or scoring
    well: str | None
    facts: dict[str, Any]
    why: Sequence[str] = ()  # its event is worse than was last told


@dataclass
class LiveWell:
    clock: FeedClock
    told: dict[str, Told] = field(default_factory=dict)  # of each event
    ids: dict[str, str] = field(default_factory=dict)  # of events that rang under a wrong time: the id told then
    is_blind: bool = False
    silent_since: int | None = None  # the time of the newest row when the feed last stopped
    _latest_times: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    @property
    def name(self) -> str:
        return self.clock.track.state.well

    @property
    def settings(self) -> WellSettings:
        return self.clock.track.state.settings

    @property
    def usual_wait_s(self) -> float:
        """The longest silence that its log's step explains."""
        return longest_wait_us(np.diff(self._latest_times)) / SECOND_US

    @property
    def is_losing(self) -> bool:
        """As far as its user knows."""
        return any(told.status == "ongoing" for told in self.told.values())

    def fall_silent(self) -> None:
        """A running loss is out of sight until the next row."""
        self.silent_since = self.clock.track.now

    def use(self, settings: WellSettings) -> None:
        for track in (self.clock.track, *(it for jump in self.clock.jumps for it in (jump.before, jump.unbroken))):
            if track:
                track.state.settings = settings

    def take(self, rows: pa.Table, merge: Merge, seconds: float) -> list[str]:
        """Gives remarks on the feed's clock. `news` then has the notices."""
        self._latest_times = np.union1d(self._latest_times, times(rows))[-_TIMES_KEPT:]
        return [remark for change in self.clock.take(rows, merge, seconds) for remark in self._note(change)]

    def news(self, is_last: bool = False) -> Iterator[Notice]:
        """Each counts as told only when the next is asked for, so one that could not be written comes again."""
        for jump in self.clock.jumps:
            yield from self._end_whole(jump)
        track = self._shown()
        for event in track.events.values():
            # An alarm in a bin that is still filling might move.
            if is_last or microseconds(event["alarm_time"]) <= track.now:
                yield from self._tell(event, is_last)
        yield from self._sight()

    def is_stray(self, now: int) -> bool:
        """It gave a row or two some time ago and none since, as when noise garbles a well's name."""
        return self.clock.track.stepped_to == NOT_YET and now - self.clock.last_arrival > LEAP

    def results(self) -> tuple[pa.Table, pa.Table]:
        """Events and days."""
        track = self._shown()
        events = [self._as_told(event) for event in track.events.values()]
        return pa.Table.from_pylist(events, EVENTS), pa.Table.from_pylist(list(track.days), DAILY)

    def last_status(self) -> str:
        return ["no_data", *self.clock.track.statuses][-1]

    def _shown(self) -> Track:
        """A jump in time, which may be a wrong clock, neither cuts off a running loss nor adds to it."""
        track = self.clock.track
        return next((it.unbroken for it in self.clock.jumps if it.unbroken and it.hides_loss_from(track)), track)

    def _as_told(self, event: Row) -> Row:
        return event | {"event_id": self.ids[event["event_id"]]} if event["event_id"] in self.ids else event

    def _tell(self, event: Row, is_last: bool = False) -> Iterator[Notice]:
        event, now = self._as_told(event), self.clock.track.now
        if self.silent_since == now and event["status"] == "ongoing":
            event = out_of_sight(event)
        for due in notices_due(event, self.told.get(event["event_id"]), now, is_last):
            yield Notice(due.kind, self.name, due.facts, due.why)
            self.told[event["event_id"]] = due.told

    def _end_whole(self, jump: Jump) -> Iterator[Notice]:
        """A loss that ran across a jump was told as one, so it ends as one, and its later part does not ring."""
        whole = jump.loss_in(jump.unbroken)
        told = self.told.get(self._as_told(whole)["event_id"]) if whole else None
        if whole and told and told.status != "ended" and jump.cut_loss_short_in(self.clock.track):
            yield from self._tell(whole)
            for name, event in self.clock.track.events.items():
                if event["status"] != "ongoing" and jump.is_same_loss(event, whole):
                    self.told.setdefault(name, Told("ended", self.clock.track.now, has_rung=False).knowing(event))

    def _sight(self) -> Iterator[Notice]:
        """Rows can keep coming while no loss could be seen in them, and silence would then mislead."""
        statuses = self.clock.track.statuses
        if not statuses or self.clock.track.stepped_to == NOT_YET:
            return
        if not self.is_blind and all(status.startswith(_BLIND) for status in statuses):
            yield Notice("blind", self.name, {"status": statuses[-1]})
            self.is_blind = True
        elif self.is_blind and statuses[-1].startswith("ok"):
            yield Notice("scoring", self.name, {"status": statuses[-1]})
            self.is_blind = False

    def _note(self, change: ClockChange) -> Iterator[str]:
        """An event that was told while the clock was ahead keeps its id under its true time."""
        zone = ZoneInfo(self.settings.timezone)
        moments = (f"{datetime.fromtimestamp(it / 1e6, zone):%Y-%m-%d %H:%M %Z}" for it in (change.was.now, change.to))
        yield f"{self.name}: the feed's clock {_CHANGES[change.kind].format(*moments)}"
        events = self.clock.track.events if change.jump else {}
        for name, ahead in change.was.events.items():
            if change.jump and name in self.told and name not in events:
                same = [true for true, event in events.items() if change.jump.is_same_loss(ahead, event)]
                if not same:
                    yield f"{self.name}: {name} was found with the wrong times, and is not found with the true ones"
                elif same[0] not in self.told:
                    self.ids.setdefault(same[0], name)
