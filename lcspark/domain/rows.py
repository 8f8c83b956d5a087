"""A small table's rows as dictionaries."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

Row = dict[str, Any]


def by_well(rows: Iterable[Row]) -> defaultdict[str, list[Row]]:
    grouped = defaultdict[str, list[Row]](list)
    for row in rows:
        grouped[row["well"]].append(row)
    return grouped
