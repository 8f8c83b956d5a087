"""Whether a changed file corrects or extends what it held, or is another export under the same name.

The first replaces the file's earlier rows and the second leaves them, so doubt is settled for the second.
"""

import hashlib
from collections.abc import Mapping, Sequence
from math import isclose
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from lcspark.domain.channels import CHANNELS
from lcspark.lake.intake import PARTS, Part, Taken
from lcspark.lake.series import DataFile, times
from lcspark.lake.store import Store
from lcspark.readers import Source
from lcspark.readers.sources import is_delta_table

_STEP_US = 600_000_000  # ten minutes: two exports of one stretch fill the same steps, whatever their sampling


class Content(NamedTuple):
    digest: str
    size: int  # unpacked bytes
    extends: bool  # it is the earlier content, with or without more at its end


def content_of(source: Source, earlier: Taken | None) -> Content:
    if is_delta_table(source.path):
        blocks = iter([max((source.path / "_delta_log").glob("*.json")).read_bytes()])
    else:
        blocks = source.blocks()
    digest, size, start = hashlib.sha256(), 0, None
    for block in blocks:
        if earlier and size < earlier.size <= size + len(block):
            start = digest.copy()
            start.update(block[: earlier.size - size])
        digest.update(block)
        size += len(block)
    extends = earlier is not None and (start or digest).hexdigest()[:32] == earlier.content
    return Content(digest.hexdigest()[:32], size, extends)


def is_restamped(store: Store, earlier: Taken, now: Taken, files: Mapping[str, Sequence[DataFile]]) -> bool:
    """The same values under other times or another name. A shut-down rig's frozen values prove nothing."""
    if earlier.rows != now.rows or not isclose(earlier.checksum, now.checksum, rel_tol=1e-12):
        return False
    tables = (PARTS.read(store, file, CHANNELS) for its in files.values() for file in its)
    return any(pc.min(values) != pc.max(values) for rows in tables for values in rows.columns)


def covers_same_time(
    store: Store, parts: Mapping[str, Sequence[Part]], files: Mapping[str, Sequence[DataFile]], zone: str | None
) -> bool:
    """Well by well, since a field's export may repeat a finished well beside the next day of a live one."""
    wells = parts.keys() & files.keys()
    return bool(wells) and all(
        _overlays(store, [part.file for part in parts[well]], files[well], parts[well][-1].timezone != zone)
        for well in wells
    )


def _overlays(store: Store, old: Sequence[DataFile], new: Sequence[DataFile], rezoned: bool) -> bool:
    later_start = min(file.first for file in new) - min(file.first for file in old)
    later_end = max(file.last for file in new) - max(file.last for file in old)
    if later_start * later_end > 0 and not rezoned:
        return False
    # One stray stamp stretches a span over its neighbours, so the rows themselves must meet.
    before, after = _steps(store, old), _steps(store, new)
    return 2 * len(before & after) > min(len(before), len(after))


def _steps(store: Store, files: Sequence[DataFile]) -> set[int]:
    stamps = (times(PARTS.read(store, file, ["time"])) for file in files)
    return {step for its in stamps for step in np.unique(its // _STEP_US).tolist()}
