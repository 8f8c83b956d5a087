"""CSV and its kin: any of four separators, in any of the usual encodings, read block by block."""

import codecs
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice, tee, zip_longest

from lcspark.domain.support.ahead import one_ahead
from lcspark.readers import limits, text
from lcspark.readers.channels.numbers import decimal_mark
from lcspark.readers.encoding import Encoding, encoding_of
from lcspark.readers.formats.aligned import aligned_log
from lcspark.readers.formats.dialect import LAST_LINES, Dialect
from lcspark.readers.formats.header import LEAST_SCORE, Header, channel_places, check_is_split, find_header
from lcspark.readers.problems import Tally
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, RawLog, Wanted
from lcspark.readers.sources import Source

SEPARATORS = ",;\t|"
_SAMPLE_ROWS = 100
_FIRST_LINES = limits.MAX_TITLE_ROWS + _SAMPLE_ROWS
_SAMPLE_CELLS = 3000
_TAIL_BYTES = 1 << 16
_BYTES_WORTH_A_THREAD = 4 * limits.MB
# By the header's line end, the others beside which `count_lines` would miss rows.
_OTHER_END = {b"\n": re.compile(rb"\r"), b"\r": re.compile(rb"\n"), b"\r\n": re.compile(rb"\r(?!\n)")}


def recognise(lines: Sequence[str], rule: FileRule) -> tuple[Header, Dialect, int] | None:
    """The header and dialect that a file's first lines show, and the number of lines above the data."""
    tried, top = [], "".join(lines[: limits.MAX_TITLE_ROWS])
    for separator in SEPARATORS:
        if separator == "," or separator in top:
            looked_at, rows = tee(text.split_rows(lines, separator))
            if header := find_header((cells for cells, _ in looked_at), rule):
                tried.append((header, separator, rows))
    if not tried:
        return None
    header, separator, rows = max(tried, key=lambda it: (it[0].score, len(it[0].headings)))
    *_, (_, lines_above) = islice(rows, header.data_starts)
    sample = [cells for cells, _ in islice(rows, _SAMPLE_ROWS) if any(map(str.strip, cells))]
    columns = len(header.headings)
    named = max((place + 1 for place, heading in enumerate(header.headings) if heading.text), default=1)
    widths = Counter(len(cells) for cells in sample if len(cells) >= named and not any(map(str.strip, cells[columns:])))
    # Some exporters leave a row's empty cells off its end. Many short rows among whole ones show that habit.
    ragged = widths and sum(1 < len(cells) < named for cells in sample) > max(2, len(sample) // 10)
    usual = widths.most_common(1)[0][0] if widths else columns
    decimal = rule.decimal or _decimal(header, sample, separator)
    dialect = Dialect(separator, columns, 2 if ragged else named, usual, decimal, header.well)
    return header, dialect, lines_above


def _decimal(header: Header, sample: list[list[str]], separator: str) -> str | None:
    """The channels' own cells have the first say, since a remark such as "1,2" looks like a decimal comma."""
    places = channel_places(header.headings)
    columns = list(zip_longest(*sample[: _SAMPLE_CELLS // max(len(places), 1) + 1], fillvalue=""))
    own = [*chain(*(columns[place] for place in places if place < len(columns)))]
    if proved := decimal_mark(own):
        return proved
    has_point, has_comma = (mark in "".join(own) for mark in ".,")
    if separator == "," and has_point and not has_comma:
        return "."
    # Semicolons part the cells where commas are taken for decimals.
    usual = "," if separator == ";" and has_comma and not has_point else None
    return decimal_mark(islice(chain(*sample), _SAMPLE_CELLS)) or usual


@dataclass(frozen=True)
class TextStart:
    """What the start of a file settles."""

    encoding: Encoding
    above: bytes  # the lines above the data, in UTF-8
    header: Header
    dialect: Dialect

    def log(self, source: Source) -> RawLog:
        def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
            parsed = ((data, self.dialect.parse_quickly(data, wanted)) for data in self._data(source, wanted, tally))
            is_long = wanted.every_row and source.path.stat().st_size > _BYTES_WORTH_A_THREAD
            for data, batch in one_ahead(parsed) if is_long else parsed:
                yield batch or self.dialect.parse_slowly(data, wanted, tally)

        header = self.header
        return RawLog(header.headings, batches, well=header.well, decimal=self.dialect.decimal, encoding=self.encoding)

    def _data(self, source: Source, wanted: Wanted, tally: Tally) -> Iterator[bytes]:
        tail = b""
        blocks = source.blocks(first_small=not wanted.every_row)
        for number, block in enumerate(text.utf8_lines(blocks, self.encoding.name)):
            if data := block if number else block[len(self.above) :]:
                tail = tail[-_TAIL_BYTES:] + data[-_TAIL_BYTES:]
                yield data.removesuffix(self._cut_number(tail, wanted, tally))

    def _cut_number(self, content: bytes, wanted: Wanted, tally: Tally) -> bytes:
        if content.endswith((b"\n", b"\r")):
            return b""
        last_lines = text.decode_lines(content[-_TAIL_BYTES:].splitlines()[-LAST_LINES:])
        return self.dialect.cut_number(last_lines, wanted, tally).encode()

    def rows_of(self, content: bytes, wanted: Wanted) -> bytes | None:
        """The whole lines of data in another file, if it begins as this one does and writes its cells alike."""
        is_utf8 = codecs.lookup(self.encoding.name).name == "utf-8"
        try:
            content = content if is_utf8 and content.isascii() else content.decode(self.encoding.name).encode()
        except UnicodeError:
            return None
        content, dialect = content.removeprefix(codecs.BOM_UTF8), self.dialect
        if not content.startswith(self.above) or not (data := content[len(self.above) :].rstrip(b"\r\n")):
            return None
        line_end = b"\r\n" if self.above.endswith(b"\r\n") else self.above[-1:]
        if not (is_utf8 or data.isascii()) or line_end not in _OTHER_END or _OTHER_END[line_end].search(data):
            return None
        if self._cut_number(content, wanted, Tally()):
            return None
        if dialect.decimal == "," or (dialect.separator != "," and b"," in data):
            cells = data.partition(line_end)[0].decode().split(dialect.separator)
            if decimal_mark(cells[place].strip('"') for place in wanted.numbers if place < len(cells)) != (
                dialect.decimal or "."
            ):
                return None
        return data + line_end


def open_text(source: Source, rule: FileRule) -> TextStart | None:
    with closing(source.blocks()) as blocks:
        encoding = encoding_of(first := next(blocks, b""), rule.encoding)
        head = text.first_lines(next(text.utf8_lines(chain([first], blocks), encoding.name), b""), 2 * _FIRST_LINES)
    if not (found := recognise(text.decode_lines(head), rule)):
        return None
    header, dialect, lines_above = found
    return TextStart(encoding, b"".join(head[:lines_above]), header, dialect)


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    if not (start := open_text(source, rule)):
        return []
    check_is_split(start.header.headings)
    return [(start.header.score < LEAST_SCORE and aligned_log(source, rule, start.encoding)) or start.log(source)]
