"""Plain files under a folder or an `s3://` prefix."""

import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

import pyarrow as pa
import pyarrow.fs

from lcspark.domain.errors import InputError
from lcspark.domain.support.atomic_file import atomic_file
from lcspark.domain.support.places import Place, lake_place


class Store:
    """Paths are relative to the lake and use `/`. A store travels to Spark's executors with its S3 settings."""

    def __init__(self, uri: Place) -> None:
        self.uri = lake_place(uri)
        self.is_local = not self.uri.startswith("s3://")
        if self.is_local:
            self.delta_options: dict[str, str] = {}
            self.filesystem = pyarrow.fs.SubTreeFileSystem(self.uri, pyarrow.fs.LocalFileSystem())
        else:
            self.delta_options, bucket = _s3_from_environment()
            self.filesystem = pyarrow.fs.SubTreeFileSystem(self.uri.removeprefix("s3://"), bucket)

    def write(self, path: str, content: bytes | pa.Buffer) -> None:
        """The file appears whole or not at all."""
        if not self.is_local:
            with self.filesystem.open_output_stream(_inside(path), compression=None) as stream:
                stream.write(content)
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
    if path.startswith("/") or ".." in PurePosixPath(path).parts:
        raise InputError(f"{path!r} would lie outside the lake; use a name without '..' or a leading '/'")
    return path


def _s3_from_environment() -> tuple[dict[str, str], pyarrow.fs.S3FileSystem]:
    """The standard AWS variables, handed to both S3 clients so that they cannot disagree."""
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION") or (endpoint and "us-east-1")
    keys = {name: os.environ.get(name) for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_SESSION_TOKEN")}
    options = keys | {"AWS_ENDPOINT_URL": endpoint, "AWS_REGION": region}
    if endpoint and endpoint.startswith("http://"):
        options["AWS_ALLOW_HTTP"] = "true"
    bucket = pyarrow.fs.S3FileSystem(
        access_key=keys["AWS_ACCESS_KEY_ID"] or None,
        secret_key=keys["AWS_SECRET_ACCESS_KEY"] or None,
        session_token=keys["AWS_SESSION_TOKEN"] or None,
        endpoint_override=endpoint or None,
        region=region or None,
    )
    return {name: value for name, value in options.items() if value}, bucket
