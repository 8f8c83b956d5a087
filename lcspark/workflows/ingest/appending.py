"""A usual night's rows come after all of a well's readings. Then their file is copied as it is, and nothing is merged.

Such files are small, so every few nights they are joined. A row is then encoded twice in all, where extending the
well's last file each night would encode it again and again.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

import pyarrow as pa
import pyarrow.parquet as pq

from lcspark.domain.channels import extras_among
from lcspark.lake import series
from lcspark.lake.intake import PARTS, READINGS
from lcspark.lake.series import DataFile, columns_with_values, new_file_name
from lcspark.lake.store import Store
from lcspark.readers.long.sums import is_term

_MOST_SMALL_FILES = 6  # at a well's end


def small_last_files(files: Sequence[DataFile]) -> list[DataFile]:
    return list(takewhile(lambda file: file.rows < series.FILE_ROWS, reversed(files[-_MOST_SMALL_FILES:])))[::-1]


def appended(store: Store, well: str, files: Sequence[DataFile], parts: Sequence[DataFile]) -> list[DataFile] | None:
    """A file of `readings` for each of the `parts`. None if their rows must be merged, or the small files joined."""
    if not all(earlier.last < later.first for earlier, later in pairwise([*files[-1:], *parts])):
        return None
    small = [*small_last_files(files), *(part for part in parts if part.rows < series.FILE_ROWS)]
    if len(small) > _MOST_SMALL_FILES or sum(file.rows for file in small) >= series.FILE_ROWS:
        return None
    copies = []
    for part in parts:
        if (copy := _copy(store, well, part)) is None:
            return None  # any made so far are never listed, and `compact` deletes them
        copies.append(copy)
    return copies


def _copy(store: Store, well: str, part: DataFile) -> DataFile | None:
    if part.start or part.rows >= 2 * series.FILE_ROWS or (content := store.read(PARTS.path(part))) is None:
        return None
    footer = pq.read_metadata(pa.BufferReader(content))
    extras = extras_among(footer.schema.names)
    has_odd_extras = extras and (any(map(is_term, extras)) or not set(extras) <= set(columns_with_values(footer)))
    names = footer.row_group(0).column(footer.schema.names.index("well")).statistics
    # A copy's parts were written under the name that it gave itself.
    if footer.num_rows != part.rows or has_odd_extras or names is None or names.min != well:
        return None
    copy = replace(part, name=new_file_name(), size=len(content), start=None, extras=extras)
    store.write(READINGS.path(copy), content, is_new=True)
    return copy
