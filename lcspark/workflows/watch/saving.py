"""A watch's saved form: one zip file of JSON, detector states and Parquet."""

import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from lcspark import detector
from lcspark.detector.state import scored_by
from lcspark.domain.errors import InputError
from lcspark.domain.grid import BIN_US
from lcspark.domain.tables import DAILY, EVENTS
from lcspark.workflows.notify.outbox import Outbox
from lcspark.workflows.watch.feed_clock import FeedClock
from lcspark.workflows.watch.jump import LEAP, Jump
from lcspark.workflows.watch.live_well import LiveWell
from lcspark.workflows.watch.told import Told
from lcspark.workflows.watch.track import NO_ROWS, NOT_YET, Track

FORMAT = 3
_WELL_FACTS = ("ids", "is_blind", "silent_since")
_CLOCK_FACTS = ("last_arrival", "arrival", "misdated")
_JUMP_FACTS = ("left", "landed", "shift", "arrival", "loss", "pit_change_m3")
_JUMP_TRACKS = ("before", "unbroken")


class Saved(NamedTuple):
    wells: dict[str, LiveWell]
    first_lines: list[str]
    model: str  # the name of the one that scored them
    outbox: Outbox


def save(file: IO[bytes], wells: Iterable[LiveWell], first_lines: Sequence[str], outbox: Outbox) -> None:
    """`first_lines` hold the feed's header, which a feed joined in mid-stream does not repeat."""
    with zipfile.ZipFile(file, "w") as archive:
        facts = [_write_well(archive, str(number), well) for number, well in enumerate(wells)]
        saved = {"format": FORMAT, "first_lines": first_lines, "wells": facts, "outbox": outbox.model_dump(mode="json")}
        archive.writestr("watch.json", json.dumps(saved))


def load(path: Path, model: detector.Model) -> Saved:
    """The last save, if there is one."""
    if not path.is_file():
        return Saved({}, [], model.name, Outbox())
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("watch.json"))
            if saved["format"] > FORMAT:
                raise InputError("it is from a newer lcspark; upgrade to carry on from it")
            read = _read_well if saved["format"] > 1 else _read_format_1_well
            wells = [read(archive, str(number), facts, model) for number, facts in enumerate(saved["wells"])]
            by_name, outbox = {well.name: well for well in wells}, Outbox.model_validate(saved.get("outbox", {}))
            return Saved(by_name, saved["first_lines"], scored_by(archive.read("0/state")), outbox)
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise InputError(f"cannot resume from {path}: {error}. To start again, delete it or change --out") from None


def _write_well(archive: zipfile.ZipFile, folder: str, well: LiveWell) -> dict[str, Any]:
    clock, jumps = well.clock, []
    _write_table(archive, f"{folder}/waiting", clock.waiting)
    for number, jump in enumerate(clock.jumps):
        tracks = {name: track for name in _JUMP_TRACKS if (track := getattr(jump, name))}
        written = {name: _write_track(archive, f"{folder}/{number}/{name}", track) for name, track in tracks.items()}
        jumps.append(_facts(jump, _JUMP_FACTS) | written)
    facts = _facts(well, _WELL_FACTS) | _facts(clock, _CLOCK_FACTS)
    facts["told"] = {name: asdict(told) for name, told in well.told.items()}
    return facts | _write_track(archive, folder, clock.track) | {"jumps": jumps}


def _read_well(archive: zipfile.ZipFile, folder: str, facts: dict[str, Any], model: detector.Model) -> LiveWell:
    clock = FeedClock(_read_track(archive, folder, facts, model), _read_table(archive, f"{folder}/waiting"))
    clock.last_arrival, clock.arrival, clock.misdated = (
        facts["last_arrival"],
        tuple(facts["arrival"]),
        facts["misdated"],
    )
    for number, jump in enumerate(facts["jumps"]):
        names = [name for name in _JUMP_TRACKS if name in jump]
        tracks = {name: _read_track(archive, f"{folder}/{number}/{name}", jump[name], model) for name in names}
        clock.jumps.append(Jump(**jump | tracks))
    told = {name: _read_told(saved, clock.track, name) for name, saved in facts["told"].items()}
    return LiveWell(clock, told, **{name: facts[name] for name in _WELL_FACTS if name in facts})


def _read_format_1_well(
    archive: zipfile.ZipFile, folder: str, facts: dict[str, Any], model: detector.Model
) -> LiveWell:
    """That format kept no jumps. One may still show in the detector's past ticks, or among the held rows."""
    track = _read_track(archive, folder, facts, model)
    clock = FeedClock(replace(track, held=NO_ROWS, now=track.stepped_to), last_arrival=track.stepped_to)
    ticks = track.state.tracer.past_ticks["bin"] * BIN_US  # zero before the well's first
    for place in np.flatnonzero(np.diff(ticks) > LEAP)[-1:].tolist():
        left, landed = int(ticks[place]), int(ticks[place + 1])
        clock.jumps.append(Jump(left, landed, landed - left, (NOT_YET, NOT_YET)))
    if len(track.held):  # they are already merged
        clock.take(track.held, lambda tables: pa.concat_tables(tables, promote_options="default"), seconds=0)
    notices = {event["event_id"]: "ended" for event in track.final_events} | facts["told"]
    told = {name: _read_told(notice, track, name) for name, notice in notices.items()}
    return LiveWell(clock, told, is_blind=facts["is_blind"])


def _read_told(saved: dict[str, Any] | str, track: Track, name: str) -> Told:
    """Earlier formats kept only the last notice. The event is taken to be known as it stood."""
    if isinstance(saved, dict):
        return Told(**{"likely_severity": saved["severity"]} | saved)
    told = Told("ended" if saved == "ended" else "ongoing", track.now)
    return told.knowing(track.events[name]) if name in track.events else told


def _write_track(archive: zipfile.ZipFile, folder: str, track: Track) -> dict[str, Any]:
    archive.writestr(f"{folder}/state", track.state.to_bytes())
    _write_table(archive, f"{folder}/held", track.held)
    _write_table(archive, f"{folder}/events", pa.Table.from_pylist(list(track.final_events), EVENTS))
    _write_table(archive, f"{folder}/daily", pa.Table.from_pylist(list(track.final_days), DAILY))
    return _facts(track, ("stepped_to", "now"))


def _read_track(archive: zipfile.ZipFile, folder: str, facts: dict[str, Any], model: detector.Model) -> Track:
    """Events and days take today's columns, of which a new one is null."""
    events, days = (
        tuple(pa.Table.from_pylist(_read_table(archive, f"{folder}/{name}").to_pylist(), schema).to_pylist())
        for name, schema in (("events", EVENTS), ("daily", DAILY))
    )
    for event in events:
        if not event["status"]:  # 0.1.0 had ended it
            event |= {"status": "ended", "last_seen_time": event["end_time"]}
    state = detector.restore(archive.read(f"{folder}/state"), model)
    return Track(state, _read_table(archive, f"{folder}/held"), events, days, facts["stepped_to"], facts["now"])


def _write_table(archive: zipfile.ZipFile, name: str, table: pa.Table) -> None:
    pq.write_table(table, content := io.BytesIO())
    archive.writestr(f"{name}.parquet", content.getvalue())


def _read_table(archive: zipfile.ZipFile, name: str) -> pa.Table:
    return pq.ParquetFile(pa.BufferReader(archive.read(f"{name}.parquet"))).read()


def _facts(holder: object, names: Sequence[str]) -> dict[str, Any]:
    return {name: getattr(holder, name) for name in names}
