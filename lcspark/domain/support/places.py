"""The places that users name. An address is served or refused: it never becomes a folder called `dbfs:`."""

import os
import re
from pathlib import Path

from lcspark.domain.errors import InputError

Place = str | os.PathLike[str]

# One slash is enough, since pathlib and Hadoop both write `s3:/x`. One letter is a Windows drive.
# The scheme may be a chain, as in `jdbc:hive2://` and `zip::s3://`.
_ADDRESS = re.compile(r"\s*(?P<scheme>[A-Za-z][A-Za-z0-9+.:_-]+):(?P<rest>[/\\].*|)", re.DOTALL)
_SLASH_LEFT_OUT = re.compile(r"\s*(?:s3[an]?|dbfs|hdfs|gs|abfss?|wasbs?|file):", re.IGNORECASE)
_ON_THIS_MACHINE = re.compile(r"(?://(?:localhost)?|(?!//))(?P<path>/.*)", re.DOTALL | re.IGNORECASE)
_IN_A_BUCKET = re.compile(r"//+(?P<key>[A-Za-z0-9._-]+(?:/.*)?)", re.DOTALL)
# deltalake panics on these, or reads them as another path. The last are bytes that are not UTF-8, and %20 and the like.
_MISREAD = r"[\[\]|\\\x00-\x1f\x7f\ud800-\udfff]|%[0-9A-Fa-f]{2}"
_MISREAD_ON_S3 = rf"{_MISREAD}|[#?\x80-\x9f]|/\.{{0,2}}(?=/)|/\.{{1,2}}$"


def is_address(place: Place) -> bool:
    return bool(_ADDRESS.fullmatch(os.fspath(place)) or _SLASH_LEFT_OUT.match(os.fspath(place)))


def local_path(place: Place) -> Path:
    """A path, or a `file:` address on this machine. Any other address is refused."""
    path = _on_this_machine(os.fspath(place))
    if path is None:
        raise InputError(
            f"{os.fspath(place)} is an address, and only a path on this machine will do here; "
            "give a local or mounted path, and copy to or from it"
        )
    return path


def lake_place(place: Place) -> str:
    """An absolute folder, or `s3://BUCKET/PREFIX`."""
    text = os.fspath(place)
    address = _ADDRESS.fullmatch(text)
    if address and address["scheme"].lower() in ("s3", "s3a") and (found := _IN_A_BUCKET.fullmatch(address["rest"])):
        lake = f"s3://{found['key'].rstrip('/')}"
    elif text and (path := _on_this_machine(text)):
        path = path.resolve()
        if any(os.path.isfile(each) for each in (path, *path.parents)):  # noqa: PTH113, since Path.is_file can raise
            raise InputError(f"{text} is a file, or lies under one; give --lake a folder")
        lake = str(path)
    else:
        raise InputError(f"cannot keep a lake at {text!r}; give --lake a folder or s3://BUCKET/PREFIX")
    if misread := misread_by_delta(lake):
        raise InputError(f"Delta Lake misreads the {misread!r} in {lake!r}; give --lake a path without it")
    return lake


def misread_by_delta(lake: str, name: str = "") -> str | None:
    """The first thing in a lake's place, or in a name under it, that deltalake cannot take."""
    if lake.startswith("s3://"):
        found = re.search(_MISREAD_ON_S3, f"{lake.removeprefix('s3://')}/{name}")
    else:
        found = re.search(_MISREAD, f"{Path(lake).as_posix()}/{name}")
    return found[0] if found else None


def _on_this_machine(text: str) -> Path | None:
    if not is_address(text):
        # No shell expands the ~ in `--out=~/x`. Path.expanduser would fail on a name such as `~$book.xlsx`.
        path = Path(os.path.expanduser(text))  # noqa: PTH111
        return path.absolute() if is_address(path) else path  # pathlib drops the `./` that made it a path
    address = _ADDRESS.fullmatch(text)
    if address and address["scheme"].lower() == "file" and (found := _ON_THIS_MACHINE.fullmatch(address["rest"])):
        from urllib.request import url2pathname  # slow to import

        return Path(url2pathname(found["path"]))
    return None
