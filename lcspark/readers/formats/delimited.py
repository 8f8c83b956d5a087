"""CSV and its kin: any of four separators, in any of the usual encodings, read block by block."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice

import pyarrow as pa
import pyarrow.csv

from lcspark.domain.channels import CHANNELS
from lcspark.readers import limits, text
from lcspark.readers.header import Header, check_is_no_header, check_same_well, find_header
from lcspark.readers.names import meanings, vocabulary
from lcspark.readers.numbers import decimal_mark
from lcspark.readers.problems import Tally
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, RawLog, Wanted
from lcspark.readers.sources import Source

SEPARATORS = ",;\t|"
WRONG_WIDTH = "with more or fewer cells than the header"
_LEAST_THREAD_BYTES = limits.MB // 4
_SAMPLE_ROWS = 100
_FIRST_LINES = limits.MAX_TITLE_ROWS + _SAMPLE_ROWS
_ODD_ROWS_CHECKED = 50
_SAMPLE_CELLS = 3000


@dataclass(frozen=True)
class Dialect:
    """How a file's lines are cut into cells."""

    separator: str
    columns: int  # a row's cells past these must be empty
    needed: int  # a shorter row was cut off, or has lost a cell
    usual: int  # the cells in most rows
    decimal: str | None = None
    well: str | None = None  # from the title

    def parse(self, block: bytes, wanted: Wanted, tally: Tally) -> Batch:
        """Arrow reads a regular block at full speed; one with odd rows is read line by line."""
        for numbers in (wanted.numbers, ()):
            try:
                table = self._read(block, wanted.positions(), set(numbers) - set(wanted.texts))
            except (pa.ArrowInvalid, pa.ArrowKeyError):
                continue
            if b'"' in block and table.num_rows < max(block.count(b"\n"), block.count(b"\r")):
                break  # an unclosed quote may have swallowed rows
            return dict(zip(wanted.positions(), table.columns, strict=True))
        lines = text.decode_lines(block.splitlines(keepends=True))
        return self.from_rows((cells for cells, _ in text.split_rows(lines, self.separator)), wanted, tally)

    def parse_lines(self, lines: Sequence[str], wanted: Wanted, tally: Tally) -> Batch:
        return self.parse("".join(lines).encode(errors=text.UNDECODABLE), wanted, tally)

    def from_rows(self, rows: Iterable[Sequence[str]], wanted: Wanted, tally: Tally) -> Batch:
        columns: dict[int, list[str]] = {position: [] for position in wanted.positions()}
        for cells in rows:
            if len(cells) >= self.needed and not any(map(str.strip, cells[self.columns :])):
                for position, column in columns.items():
                    column.append(cells[position] if position < len(cells) else "")
            elif any(cell.strip("\0\x1a \t") for cell in cells):
                if tally.dropped[WRONG_WIDTH] < _ODD_ROWS_CHECKED:
                    check_same_well(cells, self.well)
                    check_is_no_header(cells)
                tally.drop(WRONG_WIDTH, 1, self.separator.join(cells[:20]))
        return {position: pa.array(column, pa.string()) for position, column in columns.items()}

    def _read(self, block: bytes, positions: list[int], numbers: set[int]) -> pa.Table:
        words = vocabulary()["null_words"]
        share = max(len(block) // pa.cpu_count() + 1, _LEAST_THREAD_BYTES)  # so that the threads finish together
        return pyarrow.csv.read_csv(
            pa.py_buffer(block),
            pyarrow.csv.ReadOptions(column_names=[str(number) for number in range(self.usual)], block_size=share),
            pyarrow.csv.ParseOptions(delimiter=self.separator),
            pyarrow.csv.ConvertOptions(
                include_columns=[str(position) for position in positions],
                column_types={str(place): pa.float64() if place in numbers else pa.string() for place in positions},
                null_values=[*words, *map(str.upper, words), "NaN", "None"],
                decimal_point=self.decimal or ".",
            ),
        )


def recognise(lines: Sequence[str], rule: FileRule) -> tuple[Header, Dialect, int] | None:
    """The header and dialect that a file's first lines show, and the number of lines above the data."""
    tried, top = [], "".join(lines[: limits.MAX_TITLE_ROWS])
    for separator in SEPARATORS:
        if separator == "," or separator in top:
            rows = list(islice(text.split_rows(lines, separator), _FIRST_LINES))
            if header := find_header([cells for cells, _ in rows], [*chain(*rule.claims().values())]):
                tried.append((header, separator, rows))
    if not tried:
        return None
    header, separator, rows = max(tried, key=lambda it: (it[0].score, len(it[0].headings)))
    sample = [cells for cells, _ in rows[header.data_starts :][:_SAMPLE_ROWS] if any(map(str.strip, cells))]
    columns = len(header.headings)
    named = max((place + 1 for place, heading in enumerate(header.headings) if heading.text), default=1)
    widths = Counter(len(cells) for cells in sample if len(cells) >= named and not any(map(str.strip, cells[columns:])))
    # Some exporters leave a row's empty cells off its end. Many short rows among whole ones show that habit.
    ragged = widths and sum(1 < len(cells) < named for cells in sample) > max(2, len(sample) // 10)
    usual = widths.most_common(1)[0][0] if widths else columns
    decimal = rule.decimal or _decimal(header, sample, separator)
    dialect = Dialect(separator, columns, 2 if ragged else named, usual, decimal, header.well)
    return header, dialect, rows[header.data_starts - 1][1]


def _decimal(header: Header, sample: list[list[str]], separator: str) -> str | None:
    """The channels' own cells have the first say, since a remark such as "1,2" looks like a decimal comma."""
    places = [
        place
        for place, heading in enumerate(header.headings)
        if any(it.channel in CHANNELS for it in meanings(heading.text, heading.unit))
    ]
    own = list(islice((cells[place] for cells in sample for place in places if place < len(cells)), _SAMPLE_CELLS))
    if proved := decimal_mark(own):
        return proved
    has_point, has_comma = (mark in "".join(own) for mark in ".,")
    if separator == "," and has_point and not has_comma:
        return "."
    # Semicolons part the cells where commas are taken for decimals.
    usual = "," if separator == ";" and has_comma and not has_point else None
    return decimal_mark(islice(chain(*sample), _SAMPLE_CELLS)) or usual


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    encoding = rule.encoding or text.encoding_of(next(source.blocks(), b""))
    head = next(text.utf8_lines(source.blocks(), encoding), b"").splitlines(keepends=True)[: 2 * _FIRST_LINES]
    if not (found := recognise(text.decode_lines(head), rule)):
        return []
    header, dialect, lines_above = found
    data_starts = sum(map(len, head[:lines_above]))

    def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
        for number, block in enumerate(text.utf8_lines(source.blocks(), encoding)):
            if data := block if number else block[data_starts:]:
                yield dialect.parse(data, wanted, tally)

    return [RawLog(header.headings, batches, well=header.well, decimal=dialect.decimal)]
