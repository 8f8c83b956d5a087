"""Plain files under a folder or a prefix in a bucket."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import pyarrow as pa
import pyarrow.fs

from lcspark.domain.errors import InputError
from lcspark.domain.storage.bucket_path import BucketPath
from lcspark.domain.support.atomic_file import atomic_file
from lcspark.domain.support.places import Place, is_address, lake_place


class Store:
    """Paths are relative to the lake and use `/`. A store travels to Spark's executors with its bucket's keys."""

    def __init__(self, uri: Place) -> None:
        self.uri = lake_place(uri)
        self.is_local = not is_address(self.uri)
        if self.is_local:
            self._bucket = None
            self.filesystem = pyarrow.fs.SubTreeFileSystem(self.uri, pyarrow.fs.LocalFileSystem())
        else:
            self._bucket = (root := BucketPath.at(self.uri)).bucket
            self.filesystem = pyarrow.fs.SubTreeFileSystem(root.in_filesystem, self._bucket.filesystem)

    @property
    def delta_options(self) -> dict[str, str]:
        return self._bucket.delta_options if self._bucket else {}

    def check_bucket(self) -> None:
        if self._bucket:
            self._bucket.check_exists()

    def write(self, path: str, content: bytes | pa.Buffer, is_new: bool = False) -> None:
        """The file appears whole or not at all. With `is_new`, nobody else knows its name until this returns."""
        if self._bucket:
            put = self._bucket.put_new if is_new else self._bucket.put
            put(self.filesystem.base_path + _inside(path), content)
            return
        # A commit must not outlive its data in a power cut.
        with atomic_file(Path(self.uri, _inside(path)), durable=True) as file:
            file.write(content)

    def read(self, path: str) -> bytes | None:
        """None if there is no such file."""
        try:
            with self.filesystem.open_input_file(_inside(path)) as stream:
                return bytes(stream.read())
        except FileNotFoundError:
            return None

    def delete(self, path: str) -> None:
        with suppress(FileNotFoundError):
            self.filesystem.delete_file(_inside(path))

    def delete_folder(self, folder: str) -> None:
        if self.names(folder):
            self.filesystem.delete_dir(folder)

    def missing(self, paths: Sequence[str]) -> list[str]:
        found = self.filesystem.get_file_info(list(paths))
        return [path for path, entry in zip(paths, found, strict=True) if not entry.is_file]

    def has_folder(self, path: str) -> bool:
        return bool(self.filesystem.get_file_info(_inside(path)).type == pyarrow.fs.FileType.Directory)

    def names(self, folder: str = "") -> list[str]:
        """The files and folders directly inside `folder`."""
        return sorted(entry.base_name for entry in self._entries(folder))

    def written(self, folder: str, recursive: bool = False) -> dict[str, float]:
        """When each of its files was written, by path, in seconds since 1970."""
        return {entry.path: entry.mtime_ns / 1e9 for entry in self._entries(folder, recursive) if entry.is_file}

    def written_at(self, path: str) -> float:
        return float(self.filesystem.get_file_info(_inside(path)).mtime_ns / 1e9)

    def _entries(self, folder: str, recursive: bool = False) -> list[pyarrow.fs.FileInfo]:
        inside = pyarrow.fs.FileSelector(_inside(folder), allow_not_found=True, recursive=recursive)
        return list(self.filesystem.get_file_info(inside))


def _inside(path: str) -> str:
    if path.startswith("/") or ".." in path.split("/"):
        raise InputError(f"{path!r} would lie outside the lake; use a name without '..' or a leading '/'")
    return path
