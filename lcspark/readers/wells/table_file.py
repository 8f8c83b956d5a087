"""Tables in a temporary file."""

import os
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import IO

import pyarrow as pa

_PACKED = pa.ipc.IpcWriteOptions(compression="lz4", use_threads=False)


class TableFile:
    """It appears with the first table, has no name, and goes when none of its tables can be read any more."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    def add(self, table: pa.Table) -> Callable[[], pa.Table]:
        """Gives what reads it back, on any thread."""
        content = pa.BufferOutputStream()
        with pa.ipc.new_stream(content, table.schema, options=_PACKED) as stream:
            stream.write_table(table)
        with self._lock:
            return partial(self._read, self._file.seek(0, os.SEEK_END), self._file.write(content.getvalue()))

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115, since it lasts as long as this does
        weakref.finalize(self, file.close)
        return file

    def _read(self, offset: int, size: int) -> pa.Table:
        with self._lock:
            self._file.seek(offset)
            content = self._file.read(size)
        return pa.ipc.open_stream(content, options=pa.ipc.IpcReadOptions(use_threads=False)).read_all()
