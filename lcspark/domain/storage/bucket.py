"""A bucket and the way into it. It travels to Spark's executors and Ray's workers with its keys."""

import os
import uuid
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache

import pyarrow as pa
import pyarrow.fs

from lcspark.domain.errors import InputError
from lcspark.domain.storage.settings import azure_settings, s3_settings

_ANY_TYPE = "application/octet-stream"
_Pairs = tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Bucket:
    """An S3 bucket or an Azure container. Two spellings of one are equal."""

    root: str = field(compare=False)  # its address
    name: str
    account: str | None  # on Azure
    _client: _Pairs = field(repr=False, compare=False)
    _delta: _Pairs = field(repr=False, compare=False)

    @classmethod
    def at(cls, root: str) -> "Bucket":
        """With the settings that this process has in its environment. Nothing is asked of the store yet."""
        scheme, _, authority = root.partition("://")
        name, _, host = authority.partition("@")
        settings = s3_settings() if scheme == "s3" else azure_settings(host)
        client, delta = (tuple((key, value) for key, value in it.items() if value) for it in settings)
        return cls(root, name, settings.client.get("account_name"), client, delta)

    @property
    def is_azure(self) -> bool:
        return self.account is not None

    @property
    def filesystem(self) -> pyarrow.fs.FileSystem:
        """Its paths begin with the bucket's name."""
        return _filesystem(self.is_azure, self._client)

    @property
    def delta_options(self) -> dict[str, str]:
        options = dict(self._delta)
        if "use_emulator" in options:  # deltalake then takes the address from this variable alone
            os.environ["AZURITE_BLOB_STORAGE_URL"] = options["endpoint"].rpartition("/")[0]
        return options

    def check_exists(self) -> None:
        """Some servers would make a mistyped one. A key may have no right to ask, which is no fault."""
        with suppress(OSError):
            if self.filesystem.get_file_info(self.name).type == pyarrow.fs.FileType.NotFound:
                raise InputError(f"there is no bucket {self.root}; check its name, or create it first")

    def put(self, path: str, content: bytes | pa.Buffer, content_type: str = _ANY_TYPE) -> None:
        """The object appears whole or not at all. `path` is the file system's."""
        if not self.is_azure:
            self.put_new(path, content, content_type)
            return
        # On Azure pyarrow empties an object before it fills it, and two such writes spoil each other. A copy does not.
        partial = f"{path.rpartition('/')[0]}/{uuid.uuid4().hex}.partial"
        self.put_new(partial, content, content_type)
        try:
            self.filesystem.copy_file(partial, path)
        finally:
            self.filesystem.delete_file(partial)

    def put_new(self, path: str, content: bytes | pa.Buffer, content_type: str = _ANY_TYPE) -> None:
        """With fewer requests, for a name that nobody else knows until this returns."""
        with self.filesystem.open_output_stream(path, None, metadata={"Content-Type": content_type}) as stream:
            stream.write(content)


@lru_cache(maxsize=8)
def _filesystem(is_azure: bool, settings: _Pairs) -> pyarrow.fs.FileSystem:
    """One for each process, so that its connections are used again."""
    return (pyarrow.fs.AzureFileSystem if is_azure else pyarrow.fs.S3FileSystem)(**dict(settings))
