"""Scores and events for a Spark DataFrame, with no lake."""

import warnings
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import pyarrow as pa

from lcspark.domain.channels import CHANNELS, LOSS_CHANNELS, UNITS, readings_among
from lcspark.domain.errors import InputError
from lcspark.domain.settings import FieldSettings
from lcspark.domain.tables import EVENTS, SCORES
from lcspark.spark.packing import by_well, check_readings

if TYPE_CHECKING:
    from pyspark.sql import DataFrame

    from lcspark.workflows.nightly.score_well import PackedModel


def score(readings: "DataFrame", model: Path | str | None = None, settings: FieldSettings | None = None) -> "DataFrame":
    """The scores that `lcspark.scan` gives, for readings with `well`, `time` and channels in their stored units.

    The rows may be in any order. Each well streams through the detector, so it need not fit in memory. This shuffles
    every row, which `lcspark nightly` does not.
    """
    return _detected("scores", SCORES, readings, model, settings)


def events(
    readings: "DataFrame", model: Path | str | None = None, settings: FieldSettings | None = None
) -> "DataFrame":
    """The loss events that `lcspark.scan` gives. It takes what `score` takes."""
    return _detected("events", EVENTS, readings, model, settings)


def _detected(
    table: str, schema: pa.Schema, readings: "DataFrame", model: Path | str | None, settings: FieldSettings | None
) -> "DataFrame":
    from lcspark import detector
    from lcspark.workflows.nightly.score_well import PackedModel

    channels = readings_among(check_readings(readings))
    if not set(channels) & set(LOSS_CHANNELS):
        raise InputError(f"the readings have no pit volume or return flow; name a column {' or '.join(LOSS_CHANNELS)}")
    if not isinstance(settings, FieldSettings | None):
        raise InputError("`settings` takes a profile; read one with lcspark.readers.make_profile(PATH)")
    _warn_of_other_names(readings.columns, channels)
    packed = PackedModel.of(detector.load_model(model or None))
    return by_well(readings, channels, partial(_score_well, table, packed, settings or FieldSettings()), schema)


def _warn_of_other_names(columns: list[str], channels: list[str]) -> None:
    """`scan` would read such a column, so leaving it out changes the scores."""
    from lcspark.readers.channels.names import meanings

    missed = {
        meaning.channel: column
        for column in columns
        for meaning in meanings(column)
        if column not in channels and meaning.channel in CHANNELS and meaning.channel not in channels
    }
    if missed:
        remedies = "; ".join(f"{column!r} as {channel}, in {UNITS[channel]}" for channel, column in missed.items())
        warnings.warn(
            f"only columns with a channel's exact name are scored. To use them, give {remedies}", stacklevel=4
        )


def _score_well(
    table: str, model: "PackedModel", settings: FieldSettings, well: str, pieces: Iterable[pa.Table]
) -> Iterator[pa.Table]:
    from lcspark import detector
    from lcspark.readers.streamed import read_sorted
    from lcspark.workflows.nightly.score_well import unpack

    for scored in detector.score_well(well, read_sorted(well, pieces), unpack(model), settings.for_well(well)):
        yield getattr(scored, table)
