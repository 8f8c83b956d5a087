"""Mud lost by report day, in one well or in many."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from lcspark.domain.rows import Row
from lcspark.report.well import Well


@dataclass(frozen=True)
class Day:
    day: date
    wells: list[tuple[Well, Row]]  # with its row of `daily` under the verdicts; the one that lost most first

    def total(self, column: str) -> float | None:
        known = [row[column] for _, row in self.wells if row[column] is not None]
        return sum(known) if known else None


def by_day(wells: Sequence[Well]) -> list[Day]:
    """The latest first."""
    rows = defaultdict[date, list[tuple[Well, Row]]](list)
    for well in wells:
        for row in well.days:
            rows[row["day"]].append((well, row))
    return [Day(day, sorted(rows[day], key=lambda it: -it[1]["volume_m3"])) for day in sorted(rows, reverse=True)]
