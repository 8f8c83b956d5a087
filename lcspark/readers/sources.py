"""From the paths that a user names to the files behind them, and to their unpacked bytes."""

import gzip
import os
import re
import threading
import zipfile
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from lcspark.domain.errors import InputError
from lcspark.domain.storage.bucket_path import BucketPath
from lcspark.domain.storage.listing import find_objects
from lcspark.domain.support.places import is_address, path_or_bucket
from lcspark.readers import limits

BLOCK_BYTES = 8 * limits.MB
FIRST_BLOCK_BYTES = limits.MB // 4  # enough for a header and a first look at the values

AnyPath = Path | BucketPath
KnownMembers = Callable[[BucketPath], Sequence[str]]  # of an archive in a bucket, if it need not be opened for them


class Share(NamedTuple):
    """The rows of a long Parquet or Delta table that one task reads."""

    version: int | None = None  # of a Delta table
    files: frozenset[str] | None = None  # those that it has gained, if only they are to be read
    well_column: str | None = None
    wells: tuple[str | None, ...] = ()

    def has(self, well: object) -> bool:
        return (None if well is None else str(well)) in self.wells


@dataclass(frozen=True)
class Source:
    """One file, one member of a zip file, or one Delta table."""

    path: AnyPath  # absolute
    member: str | None = None
    named: bool = True  # by the user, rather than met in a folder or an archive
    shown: str = ""  # the path as the user would write it
    share: Share | None = None

    @cached_property
    def name(self) -> str:
        """The absolute path or the address, running on into the archive for a member. It identifies the source."""
        return self.path.as_posix() + (f"/{self.member}" if self.member else "")

    @cached_property
    def unpacked(self) -> PurePosixPath:
        path = self.path if isinstance(self.path, PurePosixPath) and not self.member else PurePosixPath(self.name)
        return path.with_suffix("") if path.suffix.lower() == ".gz" else path

    def __str__(self) -> str:
        return self.shown or self.name

    def blocks(self, first_small: bool = True) -> Generator[bytes, None, None]:
        """The unpacked content."""
        with ExitStack() as stack:
            stream: IO[bytes] | gzip.GzipFile
            if self.member is None:
                stream, packed = stack.enter_context(self.path.open("rb")), self.path.stat().st_size
            else:
                status = self.path.stat()
                archive = _archive(self.path, status.st_mtime_ns, status.st_size, os.getpid(), threading.get_ident())
                if self.member not in archive.NameToInfo:
                    raise InputError("it has gone from its archive; run the command again")
                entry = archive.getinfo(self.member)
                limits.check_unpacked(entry.file_size, packed := entry.compress_size)
                try:
                    stream = stack.enter_context(archive.open(entry))
                except RuntimeError as error:  # a password, or a packing method that Python lacks
                    raise InputError(f"it cannot be unpacked ({error}); unpack it first") from None
            zipped = stream.read(2) == b"\x1f\x8b"
            stream.seek(0)
            if zipped:
                stream = stack.enter_context(gzip.GzipFile(fileobj=stream))
            # A read first reserves all the memory that it is asked for.
            most = BLOCK_BYTES if zipped or self.member else min(BLOCK_BYTES, max(packed, FIRST_BLOCK_BYTES))
            total, first = 0, FIRST_BLOCK_BYTES if first_small else max(FIRST_BLOCK_BYTES, most)
            while block := stream.read(most if total else first):
                total += len(block)
                if zipped:
                    limits.check_unpacked(total, packed)
                yield block

    def content(self) -> bytes:
        """The unpacked content, for the formats that are read whole."""
        whole = bytearray()
        for block in self.blocks():
            whole += block
            limits.check_whole_file(len(whole))
        return bytes(whole)


def find_sources(paths: Iterable[Path | str], known_members: KnownMembers = lambda archive: ()) -> list[Source]:
    """Every file named or under a folder named, once, in the order given and then by name. Hidden files are not."""
    found: dict[tuple[object, str | None], Source] = {}
    for place in map(path_or_bucket, paths):
        for file, real in _files(place) if isinstance(place, Path) else _objects(place):
            for source in _members(file, known_members):
                found.setdefault((real, source.member), source)
    return list(found.values())


def is_delta_table(path: AnyPath) -> bool:
    if isinstance(path, BucketPath):
        return path.last_commit is not None
    return os.path.isdir(path / "_delta_log")  # noqa: PTH112, since Path.is_dir raises on a forbidden path


def still_exists(name: str) -> bool:
    """Of a source's name, which may run on into an archive."""
    if is_address(name):
        archives = [name[: found.end()] for found in re.finditer(r"\.zip(?=/)", name, re.IGNORECASE)]
        try:
            return BucketPath.at(name).exists() or any(BucketPath.at(it).is_file() for it in archives)
        except InputError:
            return True  # a store that does not answer must not make a copy into a rename, or two wells into one
    try:
        return Path(name).exists() or any(parent.is_file() for parent in Path(name).parents)
    except OSError:
        return False


def commit_of(table: AnyPath, version: int | None = None) -> AnyPath:
    """The file of one version in a Delta table's log. By default, the latest."""
    if version is not None:
        return table / "_delta_log" / f"{version:020}.json"
    if isinstance(table, BucketPath):
        return table / "_delta_log" / str(table.last_commit)
    return max((table / "_delta_log").glob("*.json"))


@lru_cache(maxsize=16)
def _archive(path: AnyPath, *version_and_thread: int) -> zipfile.ZipFile:
    """Listing an archive anew for each member would take time as the square of their number."""
    return _open_archive(path)


def _open_archive(path: AnyPath) -> zipfile.ZipFile:
    return zipfile.ZipFile(path if isinstance(path, Path) else path.ranges())  # each member has its own checksum


def _files(path: Path) -> Iterator[tuple[Source, object]]:
    """Each file on this machine, with what tells it from the others."""
    if not os.path.exists(path):  # noqa: PTH110, since Path.exists raises on an overlong or forbidden path
        raise InputError(f"there is no file or folder {path}; check the path")
    is_plain = path.is_absolute() and ".." not in path.parts
    for file, real in _walk(path, set()):
        absolute = file if is_plain else Path(os.path.abspath(file))  # noqa: PTH100, since a link keeps its name
        yield Source(absolute, None, file is path, str(file)), real


def _objects(address: str) -> Iterator[tuple[Source, object]]:
    """As `_files`. What a pattern finds counts as met in a folder, so a nightly pattern undoes no withdrawal."""
    start, found = find_objects(address)
    for path in found:
        if not any(map(_is_hidden, path.key.removeprefix(start.key).split("/"))):
            yield Source(path, None, path == start, str(path)), path


def _walk(path: Path, seen: set[str]) -> Iterator[tuple[Path, str]]:
    """Each file, with where it really is."""
    real = os.path.realpath(path)
    if not path.is_dir() or is_delta_table(path):
        yield path, real
    elif real not in seen:  # a link may lead back up the tree
        seen.add(real)
        try:
            children = sorted(os.scandir(path), key=lambda child: os.path.normcase(child.name))
        except OSError as error:
            raise InputError(f"cannot list the folder {path}: {error.strerror}") from None
        for child in (child for child in children if not _is_hidden(child.name)):
            if child.is_file(follow_symlinks=False):
                yield path / child.name, f"{real}{os.sep}{child.name}"
            else:
                yield from _walk(path / child.name, seen)


def _is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name == "__MACOSX"


def _members(file: Source, known_members: KnownMembers) -> list[Source]:
    path = file.path
    if path.suffix.lower() != ".zip" or not path.is_file():
        return [file]
    names = (isinstance(path, BucketPath) and known_members(path)) or _names_in(path)
    if not 0 < len(names) <= limits.MAX_ZIP_MEMBERS:
        return [file]
    return [Source(path, name, file.named and len(names) == 1, f"{file.shown}/{name}") for name in sorted(names)]


def _names_in(path: AnyPath) -> list[str]:
    try:
        with _open_archive(path) as archive:
            names = {entry.filename for entry in archive.infolist() if not entry.filename.endswith("/")}
    except (zipfile.BadZipFile, OSError, InputError, ValueError, NotImplementedError):
        return []  # refused when it is opened, like any other damaged file
    return [name for name in names if name and not any(map(_is_hidden, PurePosixPath(name).parts))]
