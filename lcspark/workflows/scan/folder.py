"""A scan's files. The scores are written as they come, and read back for the report, so none stay in memory."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import lru_cache, partial
from io import StringIO
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from lcspark import detector
from lcspark.domain.channels import extras_among
from lcspark.domain.grid import BIN_US
from lcspark.domain.labels import VERDICTS
from lcspark.domain.rows import by_well
from lcspark.domain.settings import WellSettings
from lcspark.domain.support.memory import release_unused
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.support.spreadsheet import write_csv
from lcspark.domain.support.whole_file import whole_file
from lcspark.domain.tables import SCORES
from lcspark.domain.times import moment_at
from lcspark.workflows.labels.verdicts import Scope, with_verdicts
from lcspark.workflows.review.history import History
from lcspark.workflows.scan.job import Scan, Totals, Wells, scan_pieces

_GROUP_ROWS = 65_536  # at least, in a row group
_SCORING_THREADS = 3  # one thread writes all their scores, and each more takes about 50 MB
_TEXT = [field.name for field in SCORES if field.type == pa.string()]

_Place = tuple[int, int, int]  # a row group, a first row in it, and a count


@dataclass(frozen=True)
class WrittenScan:
    daily: pa.Table
    histories: list[History]  # they can be read until the block of `write_scan` ends


@contextmanager
def write_scan(
    wells: Wells,
    settings: Mapping[str, WellSettings],
    model: detector.Model,
    out: Path,
    progress: Progress = no_progress,
) -> Iterator[WrittenScan]:
    """scores.parquet, events.csv and daily.csv replace those in `out` when the block ends, and not if it fails."""
    with ExitStack() as stack:
        names = ("events.csv", "daily.csv", "scores.parquet")
        *sheets, file = (stack.enter_context(whole_file(out / name)) for name in names)
        scores = _ScoresFile(file)
        totals = scores.write(scan_pieces(wells, settings, model, progress, _SCORING_THREADS))
        events, daily = totals.events, totals.daily
        for table, sheet in zip((events, daily), sheets, strict=True):
            write_csv(table, text := StringIO())
            sheet.write(text.getvalue().encode())
            sheet.flush()  # so that a full disk shows before any file is replaced
        scopes = {well: Scope(settings[well], moment_at(last)) for well, (_, last) in scores.spans.items()}
        judged = by_well(with_verdicts(events, VERDICTS.empty_table(), scopes).to_pylist())
        days = by_well(daily.to_pylist())
        histories = []
        for well, (first, last) in sorted(scores.spans.items()):
            read, extras = partial(scores.read, well), extras_among(wells[well].column_names)
            histories.append(History(well, settings[well], first, last, last, judged[well], days[well], read, extras))
        release_unused()
        yield WrittenScan(daily, histories)


class _ScoresFile:
    """Short wells share a row group, since each group adds to the footer that every reader must parse."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, list[_Place]] = defaultdict(list)
        self._recent_group = lru_cache(maxsize=2)(self._group)
        self.spans: dict[str, tuple[int, int]] = {}  # from the start of a well's first bin to the end of its last

    def write(self, pieces: Iterable[tuple[str, Scan]]) -> Totals:
        groups = self._groups(pieces, totals := Totals())
        rows = next(groups)
        # Without Arrow's own schema in the file, its readers see plain text columns, as in the lake.
        with pq.ParquetWriter(self._file, rows.schema, use_dictionary=_TEXT, store_schema=False) as writer:
            while rows is not None:
                writer.write_table(rows, row_group_size=max(len(rows), 1))
                rows = next(groups, None)
        self._file.flush()
        with self._reopened() as stream:
            self._footer = pq.read_metadata(stream)
        return totals

    def _groups(self, pieces: Iterable[tuple[str, Scan]], totals: Totals) -> Iterator[pa.Table]:
        waiting: list[pa.Table] = []
        group = rows = 0
        for well, piece in pieces:
            totals.add(piece)
            table = piece.scores
            if rows >= _GROUP_ROWS and len(table):
                yield pa.concat_tables(waiting).unify_dictionaries()
                waiting, group, rows = [], group + 1, 0
            waiting.append(table)
            if len(table):
                self._places[well].append((group, rows, len(table)))
                first = self.spans[well][0] if well in self.spans else table["time"][0].value - BIN_US
                self.spans[well] = first, table["time"][-1].value
                rows += len(table)
        yield pa.concat_tables(waiting).unify_dictionaries()

    def read(self, well: str, columns: Collection[str]) -> Iterator[pa.Table]:
        for group, start, count in self._places[well]:
            rows = self._recent_group(group, frozenset(columns)).slice(start, count)
            yield rows.select([name for name in rows.column_names if rows[name].null_count < count])

    def _group(self, group: int, columns: frozenset[str]) -> pa.Table:
        with self._reopened() as stream:
            parquet = pq.ParquetFile(stream, metadata=self._footer, read_dictionary=_TEXT)
            return parquet.read_row_group(group, ["time", *columns], use_threads=False)

    def _reopened(self) -> IO[bytes]:
        return Path(self._file.name).open("rb")
