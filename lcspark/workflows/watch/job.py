"""Scores a live feed, tells what changes, and keeps enough in `out` to carry on after a restart."""

import io
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import pyarrow as pa

from lcspark import detector
from lcspark.domain.errors import InputError
from lcspark.domain.support.spreadsheet import write_csv
from lcspark.domain.support.whole_file import check_can_be_folder, whole_file
from lcspark.domain.tables import DAILY
from lcspark.readers import Profile, Source
from lcspark.readers.encoding import Encoding, encoding_of
from lcspark.readers.formats import format_of
from lcspark.readers.merge import merge_well
from lcspark.readers.problems import counted, damage_refused
from lcspark.readers.sources import FIRST_BLOCK_BYTES
from lcspark.workflows.notify.live import LiveSender
from lcspark.workflows.notify.outbox import Notifying
from lcspark.workflows.watch import saving
from lcspark.workflows.watch.feed import RestartingFeed
from lcspark.workflows.watch.feed_clock import FeedClock
from lcspark.workflows.watch.folder_lock import FolderLock, FolderTakenError
from lcspark.workflows.watch.followed_file import StartsAgain
from lcspark.workflows.watch.lines import arriving_lines
from lcspark.workflows.watch.live_well import LiveWell, Notice
from lcspark.workflows.watch.track import Track

STATE_FILE = "watch-state.zip"
_EVENTS_FILE = "events.csv"
_SAVE_EVERY_S = 10
_STALE_S = 60
_MOST_WELLS = 200
_PIPE_BACKLOG_S = 10  # a pipe that has not paused by then may be a busy live feed, whose messages must not wait


@dataclass(frozen=True)
class Watched:
    daily: pa.Table
    notes: list[str]  # on rows that were left out
    unsaved: list[str]  # the files that the last save could not write


class Watch:
    """`tell` gets each notice, and `remark` anything said of the feed, the model or `out`.

    A notice counts as given once `tell` returns. If it raises, the watch ends, and a restart gives that notice.
    With no `stale_s`, a well is stale after a minute, or longer if its log is slow.
    """

    def __init__(
        self,
        source: Path | None,
        out: Path,
        profile: Profile,
        model: detector.Model,
        tell: Callable[[Notice], None],
        remark: Callable[[str], None],
        stale_s: float | None = None,
        notifying: Notifying | None = None,
    ) -> None:
        self._source, self._out, self._profile, self._model = source, out, profile, model
        self._tell, self._remark, self._stale_s = tell, remark, stale_s
        _check_is_feed(source)
        check_can_be_folder(out)
        self._lock = FolderLock(out)
        self.wells, first_lines, earlier_model, outbox = saving.load(out / STATE_FILE, model)
        self._sender, self._saved_outbox = LiveSender(outbox, notifying, remark), outbox
        self._is_first_run = not self.wells
        if earlier_model != model.name:
            remark(f"The bundled model has changed: {model.name} carries on from {earlier_model}")
        name = source.absolute().as_posix() if source else "feed"
        self._encoding = self._find_encoding(profile.for_file(name).encoding)
        self._feed = RestartingFeed(profile, name, first_lines, self._encoding)
        # When each well last gave a new reading. None stands for the feed, until it has given any.
        self._heard: dict[str | None, float] = dict.fromkeys(
            [None, *(name for name, well in self.wells.items() if well.is_losing)], time.monotonic()
        )
        self._stale: set[str | None] = set()
        self._remarked: set[str] = set()
        self._saved, self._is_saved = time.monotonic(), True
        self._unsaved: set[str] = set()

    def run(self, follow: bool, stop: threading.Event) -> Watched:
        """Until the input ends or `stop` is set. A file is read from its start, and rows already scored are skipped."""
        # WITS frames with no time take that of their arrival. A file's old ones all take one, so only the last counts.
        backlog_time = datetime.now(UTC) if self._source and self._source.is_file() else None
        self._lock.take()
        started = time.monotonic()
        try:
            self._tell_news(self.wells.values())  # any that the last run could not write
            for lines in arriving_lines(self._source, self._encoding.name, follow, stop):
                if isinstance(lines, StartsAgain):
                    self.take(self._feed.start_again())
                    continue
                lines = [self._feed.without_cut_number(lines)] if isinstance(lines, str) else lines
                backlog_time = backlog_time if lines else None
                has_news = self.take(self._feed.push(lines, backlog_time or datetime.now(UTC)))
                has_news |= self._look_for_silence()
                has_paused = not lines and bool(self.wells)
                if has_paused or (not backlog_time and time.monotonic() - started > _PIPE_BACKLOG_S):
                    self._start_sending()
                if self._sender.outbox is not self._saved_outbox:  # a send is recorded at once
                    has_news, self._is_saved = True, False
                if not self._is_saved and (has_news or time.monotonic() - self._saved > _SAVE_EVERY_S):
                    self._save()
            self.take(self._feed.finish(cut_short=stop.is_set()))
            if not stop.is_set():
                if follow:  # so its sender has gone
                    for well in self.wells.values():
                        well.fall_silent()
                self._tell_news(self.wells.values(), is_last=True)
        finally:
            with closing(self._lock):
                self._finish_sending()
                if self.wells:
                    self._save()
        if not self.wells and not stop.is_set():
            reasons = "".join(f"; {note}" for note in self._feed.row_notes)
            raise InputError(f"the feed ended with no readings{reasons}. Send CSV with a header, or WITS0")
        daily = pa.concat_tables([DAILY.empty_table(), *(well.results()[1] for well in self.wells.values())])
        return Watched(daily, self._row_notes(), sorted(self._unsaved))

    def _start_sending(self) -> None:
        """Messages wait while a backlog is read, so that a loss in it is sent once, with its last figures."""
        if not self._sender.has_started:
            self._sender.start(is_history=self._is_first_run)

    def _finish_sending(self) -> None:
        if self.wells and self._sender.is_busy:  # whatever is stopping this process may not wait for the sends
            self._save()
        self._start_sending()
        self._sender.close()

    def _find_encoding(self, given: str | None) -> Encoding:
        """A file's is found as `scan` finds it, from what it holds so far."""
        if not (self._source and self._source.is_file()):
            return encoding_of(b"", given)
        with self._source.open("rb") as file:
            return encoding_of(file.read(FIRST_BLOCK_BYTES), given)

    def take(self, tables: Iterable[pa.Table]) -> bool:
        """Gives whether anything was told."""
        by_well: dict[str, list[pa.Table]] = {}
        for table in tables:
            by_well.setdefault(table["well"][0].as_py(), []).append(table.drop_columns("well"))
        for note in [note for note in self._feed.column_notes if note not in self._remarked]:
            self._remarked.add(note)
            self._remark(note)
        is_told = False
        for name, own in by_well.items():
            well, rows = self._well(name), pa.concat_tables(own, promote_options="default")
            before, self._is_saved = well.clock.track.now, False
            for remark in well.take(rows, lambda tables: merge_well(tables).table, time.monotonic()):
                self._remark(remark)
            if well.clock.track.now != before:
                self._heard.pop(None, None)
                self._heard[name] = time.monotonic()
                if self._stale & {name, None}:
                    self._tell(Notice("live", name, {}))
                    is_told = True
                self._stale -= {name, None}
        return self._tell_news(self.wells[name] for name in by_well if name in self.wells) or is_told

    def _tell_news(self, wells: Iterable[LiveWell], is_last: bool = False) -> bool:
        """Told before it is saved: after a crash a notice may be repeated, but never lost."""
        is_told = False
        for well in wells:
            for notice in well.news(is_last):
                self._tell(notice)
                if "event_id" in notice.facts:
                    is_news = notice.kind == "alarm" or bool(notice.why)
                    self._sender.add(notice.facts | {"why": notice.why}, self.shown_zone(well), is_news)
                is_told, self._is_saved = True, False
        return is_told

    def shown_zone(self, well: LiveWell) -> str | None:
        return well.settings.shown_zone(self._feed.is_zoneless)

    def _well(self, name: str) -> LiveWell:
        settings = self._profile.for_well(name, self._feed.timezone)
        if name not in self.wells:
            if len(self.wells) >= _MOST_WELLS:
                now = max(well.clock.track.now for well in self.wells.values())
                self.wells = {known: well for known, well in self.wells.items() if not well.is_stray(now)}
            if len(self.wells) >= _MOST_WELLS:
                raise InputError(f"the feed names over {_MOST_WELLS} wells; check its well column, or give --well NAME")
            self.wells[name] = LiveWell(FeedClock(Track(detector.start(name, self._model, settings))))
        self.wells[name].use(settings)  # a restart may bring a new profile
        return self.wells[name]

    def _look_for_silence(self) -> bool:
        """Gives whether anything was told of an event."""
        is_told = False
        for name, heard in self._heard.items():
            well, silent = self.wells.get(name) if name else None, time.monotonic() - heard
            if name not in self._stale and self._is_too_long(silent, well):
                self._stale.add(name)
                self._tell(Notice("stale", name, {"seconds": round(silent), "notes": self._row_notes()}))
                if well:
                    well.fall_silent()
                    is_told |= self._tell_news([well])
        return is_told

    def _is_too_long(self, silent_s: float, well: LiveWell | None) -> bool:
        if self._stale_s is not None:
            return silent_s > self._stale_s
        return silent_s > _STALE_S and (well is None or silent_s > well.usual_wait_s)

    def _row_notes(self) -> list[str]:
        notes = self._feed.row_notes
        if skipped := sum(well.clock.skipped + len(well.clock.waiting) for well in self.wells.values()):
            notes.append(f"skipped {counted(skipped, 'row')} already scored, or out of time order")
        return notes

    def _save(self) -> None:
        """A full disk, or a file that another program holds, must not stop the alarms. The next save tries again."""
        self._saved_outbox = self._sender.outbox
        for name, write in ((STATE_FILE, self._write_state), (_EVENTS_FILE, self._write_events)):
            try:
                with whole_file(self._out / name, durable=name == STATE_FILE) as file:
                    self._lock.take()  # the folder may be new
                    write(file)
            except FolderTakenError:
                raise
            except (OSError, InputError) as error:
                if name not in self._unsaved:
                    self._remark(f"{name} could not be saved: {error}. Still watching, and trying again")
                self._unsaved.add(name)
            else:
                if name in self._unsaved:
                    self._remark(f"{name} is being saved again")
                self._unsaved.discard(name)
        self._saved, self._is_saved = time.monotonic(), not self._unsaved

    def _write_state(self, file: IO[bytes]) -> None:
        saving.save(file, self.wells.values(), self._feed.first_lines, self._saved_outbox)

    def _write_events(self, file: IO[bytes]) -> None:
        events = pa.concat_tables(self.wells[name].results()[0] for name in sorted(self.wells))
        write_csv(events, text := io.StringIO())
        file.write(text.getvalue().encode())


def _check_is_feed(source: Path | None) -> None:
    kind = None
    with suppress(InputError), damage_refused():  # noise at its start, or no file yet, is dealt with as it is read
        kind = format_of(Source(source.absolute())) if source and source.is_file() else None
    if kind not in (None, "delimited", "wits0") or (source and source.suffix.lower() in (".gz", ".zip")):
        raise InputError(f"`watch` follows plain CSV or WITS0, which {source} is not; score it with `lcspark scan`")
