"""Text to lines, and lines to rows of cells."""

import codecs
import csv
from collections.abc import Iterator, Sequence

import numpy as np

from lcspark.readers import limits
from lcspark.readers.encoding import UNDECODABLE

_MAX_LINES_IN_A_CELL = 20
_USUAL_LINE_BYTES = 200  # at most


def utf8_lines(blocks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
    """The same content as UTF-8, in blocks of whole lines."""
    codec = codecs.lookup(encoding)
    decoder = codec.incrementaldecoder(UNDECODABLE)
    rest = b""
    for number, raw in enumerate(blocks):
        block = raw if codec.name == "utf-8" else decoder.decode(raw).encode("utf-8", UNDECODABLE)
        if number == 0:
            block = block.removeprefix(codecs.BOM_UTF8)
        if end := _end_of_last_row(block):
            yield b"".join((rest, memoryview(block)[:end])) if rest or end < len(block) else block
            rest = b""
        rest += block[end:]
        limits.check_line(len(rest))
    if rest:
        yield rest


def count_lines(block: bytes) -> int:
    """Of those that end, in whichever way."""
    return max(_count(block, b"\n"), _count(block, b"\r") if b"\r" in block else 0)


def first_lines(block: bytes, count: int) -> list[bytes]:
    """With their ends. The rest of the block is not split."""
    lines = block[: count * _USUAL_LINE_BYTES].splitlines(keepends=True)
    return (lines if len(lines) > count else block.splitlines(keepends=True))[:count]


def decode_lines(lines: Sequence[bytes]) -> list[str]:
    limits.check_line(max(map(len, lines), default=0))
    return [line.decode("utf-8", UNDECODABLE) for line in lines]


def split_rows(lines: Sequence[str], separator: str) -> Iterator[tuple[list[str], int]]:
    """Each row's cells, with the number of lines used so far. A quote that is never closed spoils only its own line."""
    used = 0
    while used < len(lines):
        cells, length = lines[used].rstrip("\r\n").split(separator), 1
        if '"' in lines[used]:
            ahead = lines[used : used + _MAX_LINES_IN_A_CELL]
            reader = csv.reader(ahead, delimiter=separator, skipinitialspace=True, strict=True)
            try:
                cells, length = next(reader), reader.line_num
            except csv.Error:
                cells = [unquoted(cell) for cell in cells]
        used += length
        yield cells, used


def unquoted(cell: str) -> str:
    """Without the quotes that enclose it, or one that has lost its fellow. Those of `O'Neil "2"` are its own."""
    cell = cell.strip()
    if len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', ""):
        return cell[1:-1].replace('""', '"')
    return cell.removeprefix('"') if cell.count('"') == 1 else cell


def _end_of_last_row(block: bytes) -> int:
    last = end = _line_start(block, len(block))
    if b'"' in block:  # a quoted cell may hold line breaks
        quotes = _count(memoryview(block)[:end], b'"')
        for _ in range(_MAX_LINES_IN_A_CELL):
            if quotes % 2 == 0 and end:
                return end
            earlier = _line_start(block, max(end - 1, 0))
            quotes, end = quotes - block.count(b'"', earlier, end), earlier
    return last


def _count(block: bytes | memoryview, byte: bytes) -> int:
    """Several times as fast as bytes.count, in pieces that stay in the processor's cache."""
    codes, piece = np.frombuffer(block, np.uint8), 1 << 18
    return sum(int(np.count_nonzero(codes[at : at + piece] == ord(byte))) for at in range(0, len(codes), piece))


def _line_start(block: bytes, before: int) -> int:
    feed = block.rfind(b"\n", 0, before)
    return max(feed, block.rfind(b"\r", max(feed, 0), before)) + 1
