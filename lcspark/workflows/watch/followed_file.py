"""A log that is read as it grows. It is open only during a read, since Windows cannot rotate an open file."""

import os
from contextlib import suppress
from pathlib import Path

_BLOCK_BYTES = 8 << 20
_TAIL_BYTES = 4096  # more than a header, which a logger's other files share


class StartsAgain:
    """The file was emptied or replaced, and what follows is its new beginning."""


class FollowedFile:
    """A file is known by the last bytes read: one that was emptied and has regrown no longer has them."""

    def __init__(self, path: Path) -> None:
        self._path, self._offset, self._tail = path, 0, b""
        self._last_seen = path.stat()

    def read(self) -> bytes | StartsAgain:
        """The next bytes, if any have come. A rotated log is read to its end before the new one is begun."""
        with suppress(FileNotFoundError):  # between a rotation's two steps
            if (block := self._read_on(self._path)) is not None:
                return block
        if block := self._read_rotated():
            return block
        with suppress(FileNotFoundError):
            if self._path.stat().st_size:  # until then, the logger may still be writing to the old one
                self._offset, self._tail = 0, b""
                return StartsAgain()
        return b""

    def _read_on(self, path: Path) -> bytes | None:
        """None if this is not the file that was being read."""
        with path.open("rb") as file:
            file.seek(self._offset - len(self._tail))
            if file.read(len(self._tail)) != self._tail:
                return None
            self._last_seen, block = os.fstat(file.fileno()), file.read(_BLOCK_BYTES)
        self._offset, self._tail = self._offset + len(block), (self._tail + block[-_TAIL_BYTES:])[-_TAIL_BYTES:]
        return block

    def _read_rotated(self) -> bytes:
        """From the log under another name in its folder, or from a copy made there before it was emptied."""
        others = []
        with suppress(OSError):
            others = [path for path in self._path.parent.iterdir() if path != self._path]
        for path in others:
            with suppress(OSError):
                found = path.stat()
                may_be_copy = len(self._tail) == _TAIL_BYTES and found.st_mtime >= self._last_seen.st_mtime
                may_be_it = may_be_copy or os.path.samestat(found, self._last_seen)
                if may_be_it and path.is_file() and (block := self._read_on(path)):
                    return block
        return b""
