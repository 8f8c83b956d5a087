"""Pandas UDFs from a column of arrays, such as `windows` gives, to a column of arrays of features."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from lcspark.domain.errors import InputError
from lcspark.spark.shipping import shipped

if TYPE_CHECKING:
    import pandas as pd

    from lcspark.signals.distances import Normalisation
    from lcspark.signals.wavelets import Wavelet

_NOT_ARRAYS = "this UDF takes a column of arrays of numbers; make one with lcspark.spark.windows"


def wavelet_udf(wavelet: "Wavelet" = "db4", level: int = 3) -> Any:
    """Gives the details d1 up to `level` at each array's last row. One is null unless all its rows are known."""
    from lcspark.signals import wavelet_lead_in

    wavelet_lead_in(wavelet, level)
    return _udf("wavelet", partial(_details, wavelet, level))


def shapelet_udf(shapelets: Sequence[ArrayLike], normalise: "Normalisation" = "z") -> Any:
    """Gives each shapelet's least distance to a stretch of each array: null if that is shorter, or has an unknown."""
    from lcspark.signals.distances import checked_shapelets

    if not (arrays := checked_shapelets(shapelets, None, normalise)):
        raise InputError("give at least one shapelet")
    return _udf("shapelet", partial(_distances, arrays, normalise))


def _udf(name: str, of_cases: Callable[[np.ndarray], np.ndarray]) -> Any:
    from pyspark.sql import SparkSession
    from pyspark.sql.functions import pandas_udf
    from pyspark.sql.types import ArrayType, DoubleType

    work = shipped(partial(_of_arrays, of_cases), SparkSession.getActiveSession())

    def function(arrays):  # type: ignore[no-untyped-def]  # Spark cannot read annotations in quotes
        return work(arrays)

    function.__name__ = name
    return pandas_udf(function, ArrayType(DoubleType()))  # type: ignore[call-overload]


def _of_arrays(of_cases: Callable[[np.ndarray], np.ndarray], arrays: "pd.Series") -> "pd.Series":
    """Arrays of one length are worked on together. A null array gives null."""
    import pandas as pd

    if not isinstance(arrays, pd.Series):  # a column of structs
        raise InputError(_NOT_ARRAYS)
    cells, results = arrays.to_numpy(), np.full(len(arrays), None, dtype=object)
    given = np.flatnonzero(arrays.notna().to_numpy())
    if len(given) and not isinstance(cells[given[0]], np.ndarray | list):
        raise InputError(_NOT_ARRAYS)
    lengths = np.array([len(cell) for cell in cells[given]], np.int64)
    for length in np.unique(lengths):
        rows = given[lengths == length]
        try:
            cases = np.concatenate(list(cells[rows])).astype(np.float64).reshape(len(rows), length)
        except (TypeError, ValueError):
            raise InputError(_NOT_ARRAYS) from None
        cases[np.isinf(cases)] = np.nan  # as in `features`
        results[rows] = np.fromiter(np.ascontiguousarray(of_cases(cases)), dtype=object, count=len(rows))
    return pd.Series(results, index=arrays.index)


def _details(wavelet: "Wavelet", level: int, cases: np.ndarray) -> np.ndarray:
    from lcspark.signals.wavelets import wavelet_details, wavelet_lead_in

    # The cases lie end to end, each after a NaN, which spoils any coefficient that would reach into the one before.
    series = np.pad(cases[:, -1 - wavelet_lead_in(wavelet, level) :], ((0, 0), (1, 0)), constant_values=np.nan)
    return wavelet_details(series.ravel(), wavelet, level, np.arange(1, len(series) + 1) * series.shape[1] - 1)


def _distances(shapelets: Sequence[np.ndarray], normalise: "Normalisation", cases: np.ndarray) -> np.ndarray:
    from lcspark.signals.distances import case_distances

    distances = np.full((len(cases), len(shapelets)), np.nan)
    if fitting := [place for place, shapelet in enumerate(shapelets) if len(shapelet) <= cases.shape[1]]:
        distances[:, fitting] = case_distances(cases, [shapelets[place] for place in fitting], normalise)
    return distances
