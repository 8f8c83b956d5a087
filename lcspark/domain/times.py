"""Times as whole microseconds since 1970, and tables in time order."""

from datetime import UTC, datetime, timedelta

import numpy as np
import numpy.typing as npt
import pyarrow as pa

SECOND_US = 1_000_000
MINUTE_US = 60 * SECOND_US
HOUR_US = 60 * MINUTE_US
DAY_US = 24 * HOUR_US
ALWAYS, NEVER = -(2**62), 2**62  # before and after every time
_EPOCH, _MICROSECOND = datetime(1970, 1, 1, tzinfo=UTC), timedelta(microseconds=1)

Span = tuple[int, int]  # both ends are included


def microseconds(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND


def moment_at(time: int) -> datetime:
    return _EPOCH + int(time) * _MICROSECOND


def times(rows: pa.Table, column: str = "time") -> npt.NDArray[np.int64]:
    return np.asarray(rows[column].cast(pa.int64()))


def between(rows: pa.Table, first: int, last: int) -> pa.Table:
    """The part of a table in time order from `first` to `last`, both included."""
    stamps = times(rows)
    start = np.searchsorted(stamps, first)
    return rows.slice(start, max(np.searchsorted(stamps, last, side="right") - start, 0))
