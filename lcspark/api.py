"""The two calls that most Python users need."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow as pa

from lcspark.readers import Found, make_profile, read_frame, read_wells
from lcspark.workflows.scan.growing_frame import GrowingFrame, frame_of

PathLike = str | Path


@dataclass(frozen=True)
class ScanResult:
    events: pd.DataFrame
    scores: pd.DataFrame  # with the channels, before cleaning
    daily: pd.DataFrame


def read(
    paths: PathLike | Iterable[PathLike],
    *,
    well: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str] | None = None,
    units: Mapping[str, str] | None = None,
    profile: PathLike | None = None,
) -> pd.DataFrame:
    """Rig files or folders as one table: `well`, `time` in UTC, and the channels found, in their stored units.

    A file that cannot be read raises `InputError`. Anything left out of a file is told in a warning.
    """
    field = make_profile(
        profile, well=well, timezone=timezone, date_order=date_order, encoding=encoding, columns=columns, units=units
    )
    found = _checked(read_wells([paths] if isinstance(paths, str | os.PathLike) else paths, field))
    frame = frame_of(found.wells)
    frame.attrs["timezones"] = found.zones
    return frame


def scan(readings: pd.DataFrame, *, model: PathLike | None = None, profile: PathLike | None = None) -> ScanResult:
    """Score a table such as `read` gives, with a model folder or else the bundled model."""
    from lcspark.detector import load_model
    from lcspark.workflows.scan.job import Totals, scan_pieces, scores_schema

    field = make_profile(profile)
    found = _checked(read_frame(readings))
    zones = getattr(readings, "attrs", {}).get("timezones", {})
    settings = {well: field.for_well(well, zones.get(well)) for well in found.wells}
    scores, totals = GrowingFrame(scores_schema(found.wells)), Totals()
    for _, piece in scan_pieces(found.wells, settings, load_model(model)):
        scores.add(piece.scores)
        totals.add(piece)
    return ScanResult(totals.events.to_pandas(), scores.finish(), totals.daily.to_pandas())


def _checked(found: Found[pa.Table]) -> Found[pa.Table]:
    found.check()
    for note in found.notes:
        warnings.warn(note, stacklevel=3)
    return found
