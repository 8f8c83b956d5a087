"""Whole lines from a pipe or a growing file, as soon as they arrive, and a sign of life when none do."""

import codecs
import queue
import stat
import threading
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from lcspark.domain.errors import InputError
from lcspark.workflows.watch.followed_file import FollowedFile, StartsAgain

POLL_S = 0.2
_PIPE_BLOCK_BYTES = 1 << 16
_BLOCKS_WAITING = 64
_LONGEST_LINE = 1 << 17


def arriving_lines(
    path: Path | None, encoding: str, follow: bool, stop: threading.Event
) -> Iterator[list[str] | str | StartsAgain]:
    """With no path, standard input. An empty list means that nothing came for a moment.

    A last line with no line end comes by itself, since it may have been cut off.
    """
    if path is not None and not path.exists():
        raise InputError(f"there is no file {path}; give a growing file, or - for standard input")
    if path is not None and path.is_dir():
        raise InputError(f"{path} is a folder; `watch` follows one file, and `scan` reads folders")
    is_file = path is not None and stat.S_ISREG(path.stat().st_mode)
    decoder, rest = codecs.getincrementaldecoder(encoding)("backslashreplace"), ""
    for block in _file_blocks(path, follow, stop) if path and is_file else _stream_blocks(path):
        if stop.is_set():
            return  # a line that is still arriving is not a reading
        if isinstance(block, StartsAgain):
            decoder.reset()
            rest = ""
            yield block
            continue
        *lines, rest = (rest + decoder.decode(block)).replace("\r", "\n").split("\n")
        rest = rest[:_LONGEST_LINE]  # noise with no line end must not fill the memory
        yield [line for line in lines if 0 < len(line) < _LONGEST_LINE]
    if 0 < len(rest) < _LONGEST_LINE:
        yield rest


def _file_blocks(path: Path, follow: bool, stop: threading.Event) -> Iterator[bytes | StartsAgain]:
    file = FollowedFile(path)
    yield file.read()  # one that cannot be read at all is an error
    while True:
        try:
            block = file.read()
        except OSError:  # a virus scanner holds it, or its share has dropped; a long wait is told as stale
            if not follow:
                raise
            block = b""
        yield block
        if not block:
            if not follow:
                return
            stop.wait(POLL_S)


def _stream_blocks(path: Path | None) -> Iterator[bytes]:
    """A thread does the reading, since a read of a silent pipe cannot be given up on every system."""
    arrived: queue.Queue[bytes | OSError] = queue.Queue(_BLOCKS_WAITING)

    def read() -> None:
        try:
            with open(path or 0, "rb", buffering=0, closefd=path is not None) as stream:
                while block := stream.read(_PIPE_BLOCK_BYTES):
                    arrived.put(block)
            arrived.put(b"")
        except OSError as error:
            arrived.put(error)

    threading.Thread(target=read, daemon=True).start()
    while True:
        blocks = []
        with suppress(queue.Empty):
            blocks.append(arrived.get(timeout=POLL_S))
            while len(blocks) < _BLOCKS_WAITING:
                blocks.append(arrived.get_nowait())
        yield b"".join(block for block in blocks if isinstance(block, bytes))
        if blocks and isinstance(blocks[-1], OSError):
            raise blocks[-1]
        if blocks and not blocks[-1]:
            return
