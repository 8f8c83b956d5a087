"""An encoding holds for the file or folder that it was given with, so that later nights read the same names."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

from lcspark.lake.tables import storable
from lcspark.readers import FileRule, Profile


class WithEncodings(Profile):
    """A profile that falls back on what the lake has kept."""

    encodings: dict[str, str]  # by absolute path or address

    def for_file(self, path: str) -> FileRule:
        rule = super().for_file(path)
        kept = None if rule.encoding else _encoding_at(storable(path), self.encodings)
        return _with_encoding(rule, kept) if kept else rule


def remembered(
    kept: Mapping[str, str], profile: Profile, places: Iterable[str], files: Iterable[str]
) -> dict[str, str]:
    """`places` are those that the user named. A rule for only some of their files is kept for just those files."""
    encodings = dict(kept)
    if for_all := profile.for_file("").encoding:
        given = dict.fromkeys(places, for_all)
        encodings = {place: it for place, it in kept.items() if not _encoding_at(place, given)} | given
    for name in files if any(rule.encoding for rule in profile.files) else ():
        if (own := profile.for_file(name).encoding) and own != _encoding_at(name, encodings):
            encodings[name] = own
    return encodings


def _encoding_at(place: str, encodings: Mapping[str, str]) -> str | None:
    """Its own, or that of the nearest folder above it."""
    while encodings and place and place not in encodings:
        place = place.rpartition("/")[0]
    return encodings.get(place)


@lru_cache(maxsize=1024)
def _with_encoding(rule: FileRule, encoding: str) -> FileRule:
    return rule.model_copy(update={"encoding": encoding})
