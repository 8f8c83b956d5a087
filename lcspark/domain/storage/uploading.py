"""Output for a place that may lie in a bucket: written on this machine first, and sent only if it is whole."""

import mimetypes
import tempfile
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.domain.storage.bucket_path import BucketPath
from lcspark.domain.storage.listing import objects_under
from lcspark.domain.support.places import is_address

_UPLOADS_AT_ONCE = 8


@contextmanager
def file_for(place: str) -> Iterator[Path]:
    """The path to write to."""
    if not is_address(place):
        yield Path(place)
        return
    target = _target(place)
    if place.endswith("/") or not target.key or target.is_dir():
        raise InputError(f"{place} is a folder; give --out the name of a file")
    with tempfile.TemporaryDirectory(prefix="lcspark-out-") as scratch:
        yield (draft := Path(scratch, "draft"))
        _upload(draft, target)


@contextmanager
def folder_for(place: str, *, last: str, pruned: str) -> Iterator[Path]:
    """The folder to write in. The file `last` is sent after the others, since it links to them.

    Each object in the subfolder `pruned` has an empty file to stand for it. Deleting that deletes the object.
    """
    if not is_address(place):
        yield Path(place)
        return
    target = _target(place)
    if target.key and target.is_file() and target.stat().st_size:
        raise InputError(f"{place} is a file, where a folder is needed; choose another --out")
    earlier = [path for path in objects_under(target / pruned) if path.parent == target / pruned]
    with tempfile.TemporaryDirectory(prefix="lcspark-out-") as scratch:
        Path(scratch, pruned).mkdir()
        stand_ins = {Path(scratch, pruned, it.name): it for it in earlier if _is_plain_name(it.name)}
        for file in stand_ins:
            file.touch()
        yield Path(scratch)
        written = {it.relative_to(scratch).as_posix(): it for it in Path(scratch).rglob("*") if it.is_file()}
        others = [name for name, it in written.items() if name != last and (it.stat().st_size or it not in stand_ins)]
        with ThreadPoolExecutor(_UPLOADS_AT_ONCE) as pool:
            list(pool.map(lambda name: _upload(written[name], target / name), others))
        _upload(written[last], target / last)
        for file, path in stand_ins.items():
            if not file.exists():
                path.bucket.filesystem.delete_file(path.in_filesystem)


def _target(address: str) -> BucketPath:
    target = BucketPath.at(address)
    if target.key and {"", ".", ".."} & set(target.key.split("/")):
        raise InputError(f"{address} has a folder with no name, or called . or ..; choose another --out")
    target.bucket.check_exists()
    return target


def _is_plain_name(name: str) -> bool:
    """An object may have a name that no file can."""
    return name.isascii() and len(name) < 200 and name.replace("-", "").replace(".", "").isalnum()


def _upload(file: Path, target: BucketPath) -> None:
    """With its type, so that a browser shows a page from the bucket."""
    kind = mimetypes.guess_type(target.name)[0] or "application/octet-stream"
    with pa.memory_map(str(file)) as content:
        target.bucket.put(target.in_filesystem, content.read_buffer(), kind)
