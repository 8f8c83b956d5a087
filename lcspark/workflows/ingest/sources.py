"""An ingest's first look at its files: which there are, whether each may have changed, and what it holds."""

import os
import sys
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from stat import S_ISDIR
from typing import NamedTuple

from lcspark.domain.errors import InputError
from lcspark.domain.storage.bucket_path import BucketPath
from lcspark.domain.support.digest import digest
from lcspark.domain.support.places import path_or_bucket
from lcspark.lake import Lake
from lcspark.lake.intake import SourceRecord, Taken
from lcspark.lake.tables import storable
from lcspark.readers import (
    FileRule,
    Problem,
    Profile,
    Source,
    Survey,
    find_sources,
    survey_sources,
)
from lcspark.readers.sources import AnyPath, is_delta_table
from lcspark.workflows.engine import reason_for
from lcspark.workflows.ingest.content import Content, content_of

TASK_BYTES = 8 << 20
_OPENING_BYTES = 8 << 10  # opening a file takes about as long as reading this much
_REQUEST_BYTES = 128 << 10  # the same for an object in a bucket


def sources_outside(lake: Lake, paths: Sequence[Path | str], known: Mapping[str, SourceRecord]) -> list[Source]:
    """A folder that holds the lake must not feed the lake its own tables. A path named inside the lake is meant."""
    places = list(map(path_or_bucket, paths))
    sources = find_sources(places, partial(_known_members, known, cache(lambda: sorted(known))))
    if lake.files.is_local:
        return _outside_folder(Path(lake.uri), [it for it in places if isinstance(it, Path)], sources)
    return _outside_prefix(
        BucketPath.at(lake.uri), [BucketPath.at(it) for it in places if isinstance(it, str)], sources
    )


def _outside_prefix(lake: BucketPath, paths: Sequence[BucketPath], sources: Sequence[Source]) -> list[Source]:
    named = [path for path in paths if path.is_relative_to(lake) and path != lake]

    def is_own(path: AnyPath) -> bool:
        return isinstance(path, BucketPath) and path.is_relative_to(lake) and not any(map(path.is_relative_to, named))

    return [source for source in sources if not is_own(source.path)]


def _outside_folder(lake: Path, paths: Sequence[Path], sources: Sequence[Source]) -> list[Source]:
    named = [path for path in map(Path.resolve, paths) if lake in path.parents]

    @cache
    def is_near(folder: str) -> bool:
        return Path(folder).resolve().is_relative_to(lake)

    def is_own(path: AnyPath) -> bool:
        # Resolving costs as much as all else that is done for an unchanged file, so most are cleared by their folder.
        if not isinstance(path, Path) or not (is_near(str(path).removesuffix(path.name)) or path.is_symlink()):
            return False
        return (real := path.resolve()).is_relative_to(lake) and not any(map(real.is_relative_to, named))

    return [source for source in sources if not is_own(source.path)]


def _known_members(
    known: Mapping[str, SourceRecord], in_order: Callable[[], list[str]], archive: BucketPath
) -> list[str]:
    """Those that an earlier run found in this same version of it."""
    names = names_under(str(archive), in_order())
    same = [name for name in names if known[name].status.startswith(_version_digest(archive))]
    return [name.removeprefix(f"{archive}/") for name in same if name != str(archive)]


def names_under(place: str, in_order: list[str]) -> list[str]:
    """Of these sorted names of sources, the place itself and those inside it."""
    inside = place.rstrip("/") + "/"
    alike = in_order[bisect_left(in_order, place) : bisect_left(in_order, inside + chr(sys.maxunicode))]
    return [name for name in alike if name == place or name.startswith(inside)]


def source_name(source: Source) -> str:
    return storable(source.name)


def place_name(path: Path | str) -> str:
    """Of a file or folder, as the names of its sources begin."""
    place = path_or_bucket(path)
    if isinstance(place, Path):
        return Path(storable(os.path.abspath(place))).as_posix()  # noqa: PTH100, since a source keeps a link's name
    return place.rstrip("/")


class Look(NamedTuple):
    survey: Survey
    content: Content | None = None  # unless the survey has a problem


def first_looks(profile: Profile, files: Sequence[tuple[Source, Taken | None]]) -> list[Look]:
    """Each file comes with what it held before. Its digest precedes its rows, so growth in between shows next time."""
    try:
        surveys = survey_sources([source for source, _ in files], profile)
        return [
            Look(survey) if survey.problem else Look(survey, content_of(source, [earlier.size] if earlier else ()))
            for survey, (source, earlier) in zip(surveys, files, strict=True)
        ]
    except Exception as error:  # whatever is wrong with one file, the others go in
        if len(files) > 1:
            return [look for file in files for look in first_looks(profile, [file])]
        source = files[0][0]
        return [Look(Survey(source, profile.for_file(source.name), problem=Problem("refused", reason_for(error))))]


def refusal_digests(profile: Profile, sources: Sequence[Source]) -> list[str]:
    """Of each file's content and its rule. Empty for one whose content cannot be had."""
    digests = []
    for source in sources:
        digests.append("")
        with suppress(InputError):
            digests[-1] = content_of(source).digest + rule_digest(profile.for_file(source.name))
    return digests


def status_digest(source: Source, profile: Profile) -> str:
    """Changes whenever the file or its rule may have. ctime catches a copy that keeps the modification time."""
    if isinstance(source.path, BucketPath):
        return _version_digest(source.path) + rule_digest(profile.for_file(source.name))
    try:
        status = source.path.stat()
        if S_ISDIR(status.st_mode) and is_delta_table(source.path):
            status = (source.path / "_delta_log").stat()
    except OSError as error:
        return str(error.errno)  # the readers will set it aside, with the reason
    return digest([status.st_size, status.st_mtime_ns, status.st_ctime_ns, rule_digest(profile.for_file(source.name))])


def _version_digest(path: BucketPath) -> str:
    return digest([path.stat(), path.last_commit])


@lru_cache
def rule_digest(rule: FileRule) -> str:
    return digest(rule.model_dump(mode="json"))


def weights_of(sources: Sequence[Source]) -> dict[Source, int]:
    """In bytes. An archive's size is shared among its members."""
    members = Counter(source.path for source in sources)
    sizes = {path: path.stat().st_size if path.is_file() else TASK_BYTES for path in members}
    openings = {path: _REQUEST_BYTES if isinstance(path, BucketPath) else _OPENING_BYTES for path in members}
    return {source: openings[source.path] + sizes[source.path] // members[source.path] for source in sources}
