"""Rig files into `readings`, with every file's fate in `files`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from lcspark.domain.errors import InputError
from lcspark.domain.progress import Progress, no_progress
from lcspark.lake import Lake
from lcspark.lake.intake import Fate, Intake, Part, SourceRecord, Taken
from lcspark.lake.runs import Run, recorded
from lcspark.lake.settings import keep_settings
from lcspark.lake.tables import storable, until_not_overtaken
from lcspark.readers import (
    Found,
    Layout,
    Plan,
    Profile,
    Source,
    settle,
)
from lcspark.workflows.engine import Engine, Item, Outcome, RunPlan, in_process, run_in_batches
from lcspark.workflows.ingest.merge_parts import commit_intake, sound_intake
from lcspark.workflows.ingest.sources import TASK_BYTES, glance_at, sources_outside, surveys_of, weights_of
from lcspark.workflows.ingest.staging import Staged, Staging, source_name, stage


@dataclass
class IngestSummary:
    """Files are named as the user would write them."""

    rows: int = 0
    wells: set[str] = field(default_factory=set)
    ingested: dict[str, list[str]] = field(default_factory=dict)  # with the notes on each
    unchanged: list[str] = field(default_factory=list)
    withdrawn: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # not rig logs, with the reasons
    set_aside: dict[str, str] = field(default_factory=dict)
    overridden: dict[str, int] = field(default_factory=dict)  # pit or returns readings changed, by well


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
    sources = sources_outside(lake, paths)
    run = Run("ingest", {"paths": list(paths), "profile": profile.model_dump(exclude_unset=True), "force": force})

    def attempt() -> IngestSummary:
        batch = _Batch(lake, profile, force)
        changed = [source for source in sources if batch.needs_reading(source)]
        with (engine if changed else in_process)(lake) as run_plan:
            batch.stage(changed, run_plan, progress)
            summary = batch.summary
            if not (summary.ingested or summary.unchanged or summary.withdrawn):
                Found(refused=summary.set_aside or summary.skipped).check()
                raise InputError("there are no files to read outside the lake; check the path")
            run.wells, run.rows, run.failures = len(summary.wells), summary.rows, dict(summary.set_aside)
            with recorded(lake, run):
                keep_settings(lake, profile, drop_others=False)
                batch.commit(run_plan, progress)
        return summary

    return until_not_overtaken(attempt)


class _Batch:
    """One ingest's changes to the ledger as it was read."""

    def __init__(self, lake: Lake, profile: Profile, force: bool) -> None:
        self._lake, self._profile, self._force = lake, profile, force
        self._ledger = sound_intake(lake)
        before = self._ledger.contents
        self._sources, self._layouts = dict(before.sources), dict(before.layouts)
        self._parts = {well: list(parts) for well, parts in before.parts.items()}
        self._replaced: set[Part] = set()
        self._editions: dict[tuple[str, int], dict[str, list[Part]]] = {}  # by source and edition, then by well
        for well, parts in before.parts.items():
            for part in parts:
                self._editions.setdefault((part.source, part.edition), {}).setdefault(well, []).append(part)
        self._glances: dict[str, str] = {}
        self.summary = IngestSummary()

    def needs_reading(self, source: Source) -> bool:
        name = source_name(source)
        glance = self._glances[name] = glance_at(source, self._profile)
        record = self._sources.get(name)
        if record is None or record.glance != glance or self._forced(source):
            return True
        if record.fate == "set_aside" or (record.fate == "skipped" and source.named):
            return True  # its siblings may have settled it since
        self._count_as_before(source, record)
        return False

    def _forced(self, source: Source) -> bool:
        """A withdrawn file stays out when its folder is ingested, and comes back when it is named."""
        return self._force or (source.named and self._is_withdrawn(source_name(source)))

    def _is_withdrawn(self, name: str) -> bool:
        """A later refusal overwrites the fate, but the rows are still out."""
        if (record := self._sources.get(name)) is None:
            return False
        taken = record.taken
        return record.fate == "withdrawn" or (taken is not None and set(taken.wells) != set(self._parts_of(name)))

    def _taken(self, name: str) -> Taken | None:
        return self._sources[name].taken if name in self._sources else None

    def _parts_of(self, name: str) -> dict[str, list[Part]]:
        """Of the source's last edition, by well."""
        taken = self._taken(name)
        return self._editions.get((name, taken.edition), {}) if taken else {}

    def _count_as_before(self, source: Source, record: SourceRecord) -> None:
        if record.fate == "skipped":
            self.summary.skipped[str(source)] = record.reason or ""
        else:
            (self.summary.withdrawn if record.fate == "withdrawn" else self.summary.unchanged).append(str(source))

    def stage(self, sources: Sequence[Source], run_plan: RunPlan, progress: Progress) -> None:
        weights = weights_of(sources)

        def run(work: Callable[[list[Item]], list[Outcome]], items: Mapping[Source, Item]) -> dict[Source, Outcome]:
            sizes = [weights[source] for source in items]
            outcomes = run_in_batches(run_plan, work, list(items.values()), sizes, TASK_BYTES, progress)
            return dict(zip(items, outcomes, strict=True))

        surveys = list(run(partial(surveys_of, self._profile), {source: source for source in sources}).values())
        plans = settle(surveys, [Layout.model_validate_json(layout) for layout in self._layouts.values()])
        for plan in plans:
            if plan.problem:
                self._refuse(plan.source, plan.problem.reason, skipped=plan.problem.fate == "skipped")
        readable = [plan for plan in plans if not plan.problem]
        by_well = sorted(readable, key=lambda plan: [layout.well for layout in plan.layouts.values()])  # to share files
        outcomes = run(partial(stage, self._lake.files), {plan.source: self._staging(plan) for plan in by_well})
        for plan in readable:
            staged = outcomes[plan.source]
            if staged.refusal:
                self._refuse(plan.source, staged.refusal, skipped=False)
            elif staged.taken:
                self._take(plan, staged, staged.taken)
            else:
                name = source_name(plan.source)
                self._record(plan.source, "withdrawn" if self._is_withdrawn(name) else "ingested")
                self._count_as_before(plan.source, self._sources[name])

    def _staging(self, plan: Plan) -> Staging:
        name = source_name(plan.source)
        return Staging(self._lake.files, plan, self._taken(name), self._parts_of(name), self._forced(plan.source))

    def _refuse(self, source: Source, reason: str, *, skipped: bool) -> None:
        """Rows that the file gave before stay."""
        (self.summary.skipped if skipped else self.summary.set_aside)[str(source)] = reason
        self._record(source, "skipped" if skipped else "set_aside", storable(reason))

    def _take(self, plan: Plan, staged: Staged, taken: Taken) -> None:
        name, notes = source_name(plan.source), list(taken.notes)
        for well in sorted(staged.replaced):
            self._replaced.update(self._parts_of(name)[well])
            if well not in taken.wells:
                notes.append(f"it no longer holds the well {well}, so the rows that it gave that well are gone")
        for well, parts in staged.added.items():
            self._parts.setdefault(well, []).extend(parts)
            self.summary.rows += sum(part.file.rows for part in parts)
        if (earlier := self._taken(name)) and earlier.edition != taken.edition and self._parts_of(name):
            notes.append("it now holds another well or stretch of time; its earlier rows stay unless you withdraw it")
        for layout in plan.layouts.values():
            self._layouts[layout.key] = layout.model_copy(update={"origin": name}).model_dump_json()
        self._record(plan.source, "ingested", taken=taken)
        self.summary.wells |= set(taken.wells)
        self.summary.ingested[str(plan.source)] = notes

    def _record(self, source: Source, fate: Fate, reason: str | None = None, taken: Taken | None = None) -> None:
        before = self._sources.get(source_name(source))
        same = before is not None and taken is None and (before.fate, before.reason) == (fate, reason)
        self._sources[source_name(source)] = SourceRecord(
            fate=fate,
            reason=reason,
            recorded=before.recorded if before and same else datetime.now(UTC),
            glance=self._glances[source_name(source)],
            taken=taken or (before.taken if before else None),
        )

    def commit(self, run_plan: RunPlan, progress: Progress) -> None:
        if self._sources != self._ledger.contents.sources:
            parts = {well: tuple(p for p in parts if p not in self._replaced) for well, parts in self._parts.items()}
            intake = Intake(parts=parts, sources=self._sources, layouts=self._layouts)
            conflicts = commit_intake(self._lake, self._ledger, intake, run_plan, progress)
            self.summary.overridden = {well: count for well, count in conflicts.items() if count}
