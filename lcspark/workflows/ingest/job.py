"""Rig files into `readings`, with every file's fate in `files`."""

from collections.abc import Sequence
from pathlib import Path

from lcspark.domain.errors import InputError
from lcspark.domain.support.collector import collector_paused
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.lake import Lake
from lcspark.lake.runs import Run, recorded
from lcspark.lake.settings import keep_settings
from lcspark.lake.tables import until_not_overtaken
from lcspark.readers import Found, Profile
from lcspark.workflows.engine import Engine, in_process
from lcspark.workflows.ingest.batch import Batch, IngestSummary
from lcspark.workflows.labels.following import move_with_readings


def ingest(
    paths: Sequence[Path | str],
    lake: Lake,
    profile: Profile | None = None,
    engine: Engine = in_process,
    *,
    force: bool = False,
    progress: Progress = no_progress,
) -> IngestSummary:
    """If no file can be taken, raises InputError and leaves the lake as it was. `force` reads unchanged files too."""
    profile = profile or Profile()
    run = Run("ingest", {"paths": list(paths), "profile": profile.model_dump(exclude_unset=True), "force": force})

    def attempt() -> IngestSummary:
        with collector_paused():
            batch = Batch(lake, profile, force)
            changed = batch.changed_sources(paths)
        with (engine if changed else in_process)(lake) as run_plan:
            batch.stage(changed, run_plan, progress)
            summary = batch.summary
            summary.run_id = run.run_id
            if not (summary.ingested or summary.unchanged or summary.withdrawn or summary.still_set_aside):
                Found(refused=summary.set_aside or summary.skipped).check()
                raise InputError("there are no files to read outside the lake; check the path")
            run.wells, run.rows, run.failures = len(summary.wells), summary.rows, dict(summary.set_aside)
            with recorded(lake, run):
                keep_settings(lake, profile, drop_others=False)
                move_with_readings(lake, "labels", batch.commit(run_plan, progress).moves)
        return summary

    return until_not_overtaken(attempt)
