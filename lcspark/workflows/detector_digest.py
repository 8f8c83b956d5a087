"""Tells one release's detector from another's, since results and saved states of the two must not be mixed."""

import hashlib
from collections.abc import Iterator
from functools import cache
from importlib.resources import files
from importlib.resources.abc import Traversable

_SCORING_PACKAGES = ("detector", "models", "signals", "domain")  # the detector and every layer below it


@cache
def detector_digest() -> str:
    """Of the source, so that nobody has to remember to raise a number. Line endings do not count."""
    digest = hashlib.sha256()
    for package in _SCORING_PACKAGES:
        for source in _sources(files("lcspark") / package):
            digest.update(source.replace(b"\r\n", b"\n"))
    return digest.hexdigest()[:16]


def _sources(folder: Traversable) -> Iterator[bytes]:
    for entry in sorted(folder.iterdir(), key=lambda entry: entry.name):
        if entry.is_dir():
            yield from _sources(entry)
        elif entry.name.endswith(".py"):
            yield entry.read_bytes()
