"""What the kernels accept as a series, and as a choice of its rows."""

import numpy as np
from numpy.typing import ArrayLike

from lcspark.domain.errors import InputError


def as_floats(values: ArrayLike) -> np.ndarray:
    """float32 stays so, for speed; anything else becomes float64."""
    array = np.asarray(values)
    return array.astype(np.float32 if array.dtype == np.float32 else np.float64, order="C", copy=False)


def as_series(values: ArrayLike) -> np.ndarray:
    series = as_floats(values)
    if series.ndim != 1:
        raise InputError(f"a series is one channel, but this has shape {series.shape}; pass one channel at a time")
    return series


def chosen_rows(at: ArrayLike | None, length: int) -> np.ndarray:
    """Checked here because the kernels do not check their indices."""
    if at is None:
        return np.arange(length, dtype=np.int64)
    rows = np.asarray(at)
    if rows.ndim != 1 or (rows.size and (rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= length)):
        raise InputError(f"`at` must be a list of whole row numbers from 0 to {length - 1}")
    return np.ascontiguousarray(rows, dtype=np.int64)
