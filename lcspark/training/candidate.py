"""Trying a model on a lake's history, in tables of its own, and listing the events that it would change."""

from dataclasses import dataclass

import pyarrow as pa

from lcspark import detector
from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.tables import EVENTS
from lcspark.evaluation.changes import event_changes
from lcspark.lake import Lake
from lcspark.lake.catalog import candidate_folder
from lcspark.lake.intake import readings_ledger
from lcspark.lake.scoring import scoring_ledger
from lcspark.workflows.engine import Engine, in_process
from lcspark.workflows.nightly.job import nightly


@dataclass(frozen=True)
class CandidateRun:
    folder: str  # under the lake: scores, events, daily and changes
    events: int
    changes: pa.Table
    failures: dict[str, str]  # wells that the candidate could not score, which are left out of the changes


def try_candidate(
    lake: Lake, model: detector.Model, engine: Engine = in_process, progress: Progress = no_progress
) -> CandidateRun:
    scored, stored = scoring_ledger(lake).contents.wells, readings_ledger(lake).contents.wells
    if behind := [
        name for name, well in stored.items() if name not in scored or scored[name].revision != well.revision
    ]:
        raise InputError(
            f"{behind[0]} has readings that are not scored, so nothing to compare with; run `lcspark nightly` first"
        )
    folder = candidate_folder(lake, model.name)
    summary = nightly(lake, engine, model=model.folder, folder=folder, progress=progress)
    failures = dict(summary.run.failures)
    changes = event_changes(lake.read("events", EVENTS), lake.read(f"{folder}/events", EVENTS))
    changes = changes.filter(pa.array([well not in failures for well in changes["well"].to_pylist()], pa.bool_()))
    lake.replace(f"{folder}/changes", changes)
    return CandidateRun(folder, summary.events, changes, failures)
