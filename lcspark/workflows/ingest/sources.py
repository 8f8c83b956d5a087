"""An ingest's first look at its files: which there are, whether each may have changed, and what it holds."""

from collections import Counter
from collections.abc import Sequence
from functools import cache, lru_cache
from pathlib import Path

from lcspark.lake import Lake
from lcspark.readers import (
    FileRule,
    Problem,
    Profile,
    Source,
    Survey,
    find_sources,
    survey_sources,
)
from lcspark.readers.layout import digest
from lcspark.readers.sources import is_delta_table
from lcspark.workflows.engine import reason_for

TASK_BYTES = 8 << 20
_OPENING_BYTES = 8 << 10  # opening a file takes about as long as reading this much


def sources_outside(lake: Lake, paths: Sequence[Path | str]) -> list[Source]:
    """A folder that holds the lake must not feed the lake its own tables. A path named inside the lake is meant."""
    named = [path for path in (Path(path).resolve() for path in paths) if Path(lake.uri) in path.parents]

    def is_own(path: Path) -> bool:
        return path.is_relative_to(lake.uri) and not any(map(path.is_relative_to, named))

    @cache
    def is_near(folder: Path) -> bool:
        return folder.resolve().is_relative_to(lake.uri)

    # Resolving costs as much as all else that is done for an unchanged file, so most are cleared by their folder.
    return [
        source
        for source in find_sources(paths)
        if not ((is_near(source.path.parent) or source.path.is_symlink()) and is_own(source.path.resolve()))
    ]


def surveys_of(profile: Profile, sources: Sequence[Source]) -> list[Survey]:
    try:
        return list(survey_sources(sources, profile))
    except Exception as error:  # whatever is wrong with one file, the others go in
        if len(sources) > 1:
            return [survey for source in sources for survey in surveys_of(profile, [source])]
        return [Survey(sources[0], profile.for_file(sources[0].name), problem=Problem("refused", reason_for(error)))]


def glance_at(source: Source, profile: Profile) -> str:
    """Changes whenever the file or its rule may have. ctime catches a copy that keeps the modification time."""
    try:
        status = (source.path / "_delta_log" if is_delta_table(source.path) else source.path).stat()
    except OSError as error:
        return str(error.errno)  # the readers will set it aside, with the reason
    return digest([status.st_size, status.st_mtime_ns, status.st_ctime_ns, _rule_digest(profile.for_file(source.name))])


@lru_cache
def _rule_digest(rule: FileRule) -> str:
    return digest(rule.model_dump(mode="json"))


def weights_of(sources: Sequence[Source]) -> dict[Source, int]:
    """In bytes. An archive's size is shared among its members."""
    members = Counter(source.path for source in sources)
    sizes = {path: path.stat().st_size if path.is_file() else TASK_BYTES for path in members}
    return {source: _OPENING_BYTES + sizes[source.path] // members[source.path] for source in sources}
