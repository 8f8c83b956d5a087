"""Windows of a Spark DataFrame's numeric columns, and their wavelet and shapelet features. No lake and no labels."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from lcspark.domain.errors import InputError
from lcspark.spark.packing import by_well, check_readings, is_numeric

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from lcspark.signals.distances import Normalisation
    from lcspark.signals.wavelets import Wavelet
    from lcspark.workflows.windowing.tables import WindowTable


def features(
    readings: "DataFrame",
    length: int = 120,
    step: int = 12,
    wavelet: "Wavelet | None" = "db4",
    level: int = 3,
    shapelets: Mapping[str, Sequence[ArrayLike]] | None = None,
    normalise: "Normalisation" = "z",
    clean: bool = True,
    columns: Sequence[str] | None = None,
) -> "DataFrame":
    """A row for every `step`-th 5 s bin whose trailing window of `length` bins is full.

    It has `well`, `time`, and for each column NAME_d1 up to `level`, then NAME_shapelet_0 and on. A feature is null
    where its bins are not all known. `columns` defaults to every numeric one. The rows may be in any order.
    """
    from lcspark.workflows.windowing.cutting import Cut
    from lcspark.workflows.windowing.tables import Features

    cut = Cut(_chosen(readings, columns), length, step, clean)
    return _run(readings, Features(cut, wavelet, level, shapelets, normalise))


def windows(
    readings: "DataFrame", length: int = 120, step: int = 12, clean: bool = True, columns: Sequence[str] | None = None
) -> "DataFrame":
    """The rows that `features` gives, with an array of `length` bins for each column: oldest first, NaN if unknown."""
    from lcspark.workflows.windowing.cutting import Cut
    from lcspark.workflows.windowing.tables import Windows

    return _run(readings, Windows(Cut(_chosen(readings, columns), length, step, clean)))


def _chosen(readings: "DataFrame", columns: Sequence[str] | None) -> tuple[str, ...]:
    from lcspark.workflows.windowing.cutting import chosen_columns

    numeric = [name for name, kind in check_readings(readings).items() if is_numeric(kind) and name != "well"]
    chosen = chosen_columns(columns, numeric)
    if not chosen:
        raise InputError("the readings have no numeric column; cast the ones that you want to double")
    return chosen


def _run(readings: "DataFrame", table: "WindowTable") -> "DataFrame":
    return by_well(readings, [it for it in table.cut.inputs if it in readings.columns], table.of_well, table.schema)
