"""Scores wells in one process, with no lake."""

import os
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from lcspark import detector
from lcspark.domain.channels import CHANNELS
from lcspark.domain.progress import Progress, no_progress
from lcspark.domain.settings import WellSettings
from lcspark.domain.tables import DAILY, SCORES
from lcspark.workflows.spreadsheet import write_csv


@dataclass(frozen=True)
class Scan:
    scores: pa.Table  # with every channel, before cleaning; text columns are dictionary arrays
    events: pa.Table
    daily: pa.Table


def scan_wells(
    wells: Mapping[str, pa.Table],
    settings: Mapping[str, WellSettings],
    model: detector.Model,
    progress: Progress = no_progress,
) -> Scan:
    def score(well: str) -> list[detector.Scored]:
        return list(detector.score_well(well, [wells[well]], model, settings[well]))

    pieces: list[detector.Scored] = []
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 8)) as threads:  # the kernels release the interpreter
        for done, scored in enumerate(threads.map(score, wells), 1):
            pieces += scored
            progress(done, len(wells))
    return Scan(
        scores=pa.concat_tables(_with_channels(piece) for piece in pieces),
        events=pa.concat_tables(piece.events for piece in pieces).combine_chunks(),
        daily=pa.concat_tables([DAILY.empty_table(), *(piece.daily for piece in pieces)]).combine_chunks(),
    )


def _with_channels(piece: detector.Scored) -> pa.Table:
    absent = pa.nulls(piece.scores.num_rows, pa.float64())
    channels = [pa.array(piece.channels[c], from_pandas=True) if c in piece.channels else absent for c in CHANNELS]
    return pa.table([*piece.scores.columns, *channels], [*SCORES.names, *CHANNELS])


def write_scan(scan: Scan, out: Path) -> None:
    out.mkdir(parents=True, exist_ok=True)
    text = [field.name for field in SCORES if field.type == pa.string()]
    # Without Arrow's own schema in the file, its readers see plain text columns, as in the lake.
    pq.write_table(scan.scores, out / "scores.parquet", use_dictionary=text, store_schema=False)
    for name, table in (("events.csv", scan.events), ("daily.csv", scan.daily)):
        with (out / name).open("w", encoding="utf-8", newline="") as file:
            write_csv(table, file)
