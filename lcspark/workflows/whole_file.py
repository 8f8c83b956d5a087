"""Writing a file that someone may be reading, or that must survive a crash."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from lcspark.domain.errors import InputError


@contextmanager
def whole_file(path: Path, *, durable: bool = False) -> Iterator[IO[bytes]]:
    """The file is replaced when the block ends, or not at all. `durable` also outlasts a power cut."""
    if path.exists() and not path.is_file():
        raise InputError(f"{path} is not a plain file; choose another --out")
    if in_the_way := [folder for folder in path.parents if folder.is_file()]:
        raise InputError(f"{in_the_way[0]} is a file, where a folder is needed; choose another --out")
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)
