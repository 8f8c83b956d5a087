"""A watch's saved form: one zip file of JSON, detector states and Parquet."""

import io
import json
import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import IO

import pyarrow as pa
import pyarrow.parquet as pq

from lcspark import detector
from lcspark.domain.errors import InputError
from lcspark.monitor.live_well import LiveWell

FORMAT = 1
_FACTS = ("stepped_to", "now", "last_arrival", "told", "is_blind")
_TABLES = ("held", "events", "daily")


def save(file: IO[bytes], wells: Iterable[LiveWell], first_lines: Sequence[str]) -> None:
    """`first_lines` hold the feed's header, which a feed joined in mid-stream does not repeat."""
    with zipfile.ZipFile(file, "w") as archive:
        facts = []
        for number, well in enumerate(wells):
            facts.append({name: getattr(well, name) for name in _FACTS})
            archive.writestr(f"{number}/state", well.state.to_bytes())
            for name in _TABLES:
                pq.write_table(getattr(well, name), content := io.BytesIO())
                archive.writestr(f"{number}/{name}.parquet", content.getvalue())
        archive.writestr("watch.json", json.dumps({"format": FORMAT, "first_lines": first_lines, "wells": facts}))


def load(path: Path, model: detector.Model) -> tuple[dict[str, LiveWell], list[str]]:
    """The wells and first lines of the last save, if there is one."""
    if not path.is_file():
        return {}, []
    try:
        with zipfile.ZipFile(path) as archive:
            saved, wells = json.loads(archive.read("watch.json")), {}
            if saved["format"] > FORMAT:
                raise InputError("it is from a newer lcspark; upgrade to carry on from it")
            for number, facts in enumerate(saved["wells"]):
                state = detector.restore(archive.read(f"{number}/state"), model)
                files = (pq.ParquetFile(pa.BufferReader(archive.read(f"{number}/{name}.parquet"))) for name in _TABLES)
                wells[state.well] = LiveWell(state, *(file.read() for file in files), **facts)
            return wells, saved["first_lines"]
    except (zipfile.BadZipFile, KeyError, TypeError, ValueError) as error:
        raise InputError(f"cannot resume from {path}: {error}. To start afresh, delete it or change --out") from None
