"""Reading what people say about wells: a list of intervals, a rig file with a label on each row, or verdicts."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.errors import InputError
from lcspark.domain.grid import BIN_S, BIN_US, HOLD_BINS
from lcspark.domain.tables import TIME
from lcspark.readers import dates, parse_times, read_columns
from lcspark.readers.numbers import decimal_mark, distinct_texts, to_numbers
from lcspark.readers.problems import quoted
from lcspark.readers.profile import DateOrder
from lcspark.readers.stamps import read_stamps

# The headers that may fill each role, the likeliest first.
HEADERS = {
    "well": ("well", "well_name", "wellbore"),
    "start_time": ("start_time", "start", "from", "time_from", "begin", "onset_time", "onset"),
    "end_time": ("end_time", "end", "to", "time_to", "stop"),
    "time": ("time", "timestamp", "datetime", "date_time"),
    "date": ("date", "day"),
    "label": ("label", "class", "loss", "is_loss", "lost_circulation", "type", "event", "status", "category"),
    "volume_m3": ("volume_m3", "volume (m3)"),
    "volume_bbl": ("volume_bbl", "volume (bbl)"),
    "event_id": ("event_id",),
    "verdict": ("verdict",),
}
_LABEL_WORDS = {
    "loss": "loss,losses,lost circulation,mud loss,lc,seepage,partial,severe,total,seepage loss,partial loss,"
    "severe loss,total loss,1,true,yes,y",
    "normal": "normal,no loss,ok,0,false,no,n",
    "ignore": "ignore,unknown,unsure",
}
_VERDICT_WORDS = {
    "confirmed": "confirmed,confirm,loss,real,1,true,yes,y",
    "dismissed": "dismissed,dismiss,normal,false alarm,0,false,no,n",
}
_LONGEST_NIGHT = timedelta(hours=12)  # 23:00 to 01:30 runs past midnight; 14:00 to 13:00 is a slip
_LONGEST_STEP_US = HOLD_BINS * BIN_US


@dataclass(frozen=True)
class Statement:
    """One interval of a file. A verdict that gives only its event's id has no well or times."""

    row: int  # counted from the first under the header
    says: str  # a label or a verdict
    well: str | None = None
    start: datetime | None = None
    end: datetime | None = None
    volume_m3: float | None = None
    event_id: str | None = None


class LabelFile:
    """`claims` gives the header of a role, where it is not one of the usual ones."""

    def __init__(self, path: Path, claims: Mapping[str, str]) -> None:
        if unknown := sorted(set(claims) - set(HEADERS)):
            raise InputError(f"a file of labels has no column for {unknown[0]!r}; use one of {', '.join(HEADERS)}")
        wanted = HEADERS | {role: (header,) for role, header in claims.items()}
        table = read_columns(path, list(dict.fromkeys(header for headers in wanted.values() for header in headers)))
        self._columns = {
            role: table[found[0]]
            for role, headers in wanted.items()
            if (found := [header for header in headers if header in table.column_names])
        }
        if absent := sorted(set(claims) - set(self._columns)):
            raise InputError(f"{path} has no column {claims[absent[0]]!r}; check --column {absent[0]}=HEADER")
        if "time" not in self._columns and "start_time" not in self._columns and "date" in self._columns:
            self._columns["time"] = self._columns.pop("date")
        if "event_id" in self._columns and "verdict" not in self._columns:
            if "label" not in self._columns:
                raise InputError(f"{path} lists events with no verdict column; add one, holding confirmed or dismissed")
            self._columns["verdict"] = self._columns.pop("label")
        self.path, self._rows = path, table.num_rows
        self.holds_verdicts = "verdict" in self._columns
        self.is_by_row = not self.holds_verdicts and not {"start_time", "end_time"} <= set(self._columns)
        if self.is_by_row and not {"time", "label"} <= set(self._columns):
            raise InputError(
                f"{path} needs the columns start_time and end_time, or time and label, or event_id and verdict; "
                "name others with --column ROLE=HEADER"
            )

    def statements(
        self, well_named: Callable[[str], str], zone_of: Callable[[str], str | None], order: DateOrder | None
    ) -> list[Statement]:
        """`well_named` gives the lake's name for a row's well, which is "" where the file has none."""
        try:
            return self._statements(well_named, zone_of, order)
        except InputError as error:
            raise InputError(f"{self.path}: {error}") from None

    def _statements(
        self, well_named: Callable[[str], str], zone_of: Callable[[str], str | None], order: DateOrder | None
    ) -> list[Statement]:
        if self.holds_verdicts:
            says = self._meanings("verdict", _VERDICT_WORDS)
        else:  # a list of intervals with no label is a list of losses
            says = self._meanings("label", _LABEL_WORDS) if "label" in self._columns else np.full(self._rows, "loss")
        if self.is_by_row:
            rows = np.flatnonzero(self._texts("time") != "")
        elif self.holds_verdicts:
            rows = np.flatnonzero(says != "")
        else:
            rows = np.flatnonzero((self._texts("start_time") != "") | (self._texts("end_time") != ""))
            if len(blank := rows[says[rows] == ""]):
                raise InputError(f"row {blank[0] + 1} has no label; write loss, normal or ignore")
        ids = self._texts("event_id")
        if self.holds_verdicts and not {"well", "start_time", "end_time"} <= set(self._columns):
            return [Statement(row + 1, says[row], event_id=ids[row]) for row in rows.tolist()]
        roles = ("time",) if self.is_by_row else ("start_time", "end_time")
        seen = (read_stamps(self._columns[role], self._columns.get("date")).dates_seen() for role in roles)
        order = order or dates.proved_order(dates.pool(seen))
        names, name_of = np.unique(self._texts("well")[rows], return_inverse=True)
        wells = np.array([well_named(name) for name in names.tolist()], dtype=object)[name_of]
        volumes, found = self._volumes(), []
        for well in dict.fromkeys(wells.tolist()):
            own = rows[wells == well]
            times = [self._times(role, own, zone_of(well), order) for role in roles]
            if self.is_by_row:
                found += _runs(well, own, times[0], says)
                continue
            for row, start, end in zip(own.tolist(), times[0].to_pylist(), times[1].to_pylist(), strict=True):
                end = self._checked_end(row, start, end)
                found.append(Statement(row + 1, says[row], well, start, end, volumes[row], ids[row] or None))
        return found

    def _texts(self, role: str) -> np.ndarray:
        if role not in self._columns:
            return np.full(self._rows, "", dtype=object)
        texts, text_of = distinct_texts(self._columns[role])
        return np.array([text.strip() for text in texts], dtype=object)[text_of]

    def _meanings(self, role: str, words: Mapping[str, str]) -> np.ndarray:
        known = {"": ""} | {word: meaning for meaning, listed in words.items() for word in listed.split(",")}
        texts, text_of = distinct_texts(self._columns[role])
        meanings = [known.get(" ".join(text.casefold().replace("_", " ").split()).removesuffix(".0")) for text in texts]
        if None in meanings:
            first = meanings.index(None)
            row = np.argmax(text_of == first) + 1
            raise InputError(f"row {row} has the {role} {quoted(texts[first])}; use one of {', '.join(words)}")
        return np.array(meanings, dtype=object)[text_of]

    def _volumes(self) -> list[float | None]:
        for role, m3 in (("volume_m3", 1), ("volume_bbl", M3_PER_BBL)):
            if role in self._columns:
                numbers = to_numbers(self._columns[role], decimal_mark(self._texts(role))).values.to_pylist()
                return [None if number is None else abs(number) * m3 for number in numbers]
        return [None] * self._rows

    def _times(self, role: str, rows: np.ndarray, zone: str | None, order: DateOrder | None) -> pa.Array:
        days = self._columns["date"].take(rows) if "date" in self._columns else None
        stamps = read_stamps(self._columns[role].take(rows), days)
        written = pa.array(stamps.resolve(order), pa.timestamp("us"))
        times = pc.if_else(stamps.utc, parse_times(written), parse_times(written, zone))
        texts = self._texts(role)[rows]
        unread = times.is_null().to_numpy(zero_copy_only=False)
        if role == "end_time" and self.holds_verdicts:
            unread &= texts != ""  # the event is still open
        # A rig file may have a damaged row or two; ingest leaves them out as well.
        if unread.mean() > (0.5 if self.is_by_row else 0):
            first = unread.argmax()
            raise InputError(f"row {rows[first] + 1} has {quoted(texts[first])} for its {role}; give a date and a time")
        return times

    def _checked_end(self, row: int, start: datetime, end: datetime | None) -> datetime | None:
        if end is None or start < end:
            return end
        if start == end and self.holds_verdicts:
            return end + timedelta(seconds=BIN_S)
        if "date" in self._columns and start < end + timedelta(days=1) <= start + _LONGEST_NIGHT:
            return end + timedelta(days=1)
        raise InputError(f"row {row + 1} does not end after it starts ({start:%F %T} to {end:%F %T} UTC); correct it")


def _runs(well: str, rows: np.ndarray, times: pa.Array, says: np.ndarray) -> list[Statement]:
    """Each run of like labels. It lasts until the next row, unless a gap comes first."""
    order = pc.sort_indices(times).to_numpy()[: len(times) - times.null_count]
    rows, stamps = rows[order], times.take(order).cast(pa.int64()).to_numpy()
    follows = np.append(np.diff(stamps) <= _LONGEST_STEP_US, False)
    lasts = np.flatnonzero(~follows | (says[rows] != np.roll(says[rows], -1)))
    firsts = np.append(0, lasts[:-1] + 1)
    ends = np.where(follows[lasts], np.roll(stamps, -1)[lasts] - 1, stamps[lasts])
    spans = zip(rows[firsts].tolist(), *(pa.array(at, TIME).to_pylist() for at in (stamps[firsts], ends)), strict=True)
    return [Statement(row + 1, says[row], well, start, end) for row, start, end in spans if says[row] and start < end]
