"""One ingest's changes to the ledger as it was read: which files to read, what each turns out to be, and its fate."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from lcspark.domain.channels import LOSS_CHANNELS
from lcspark.domain.support.progress import Progress
from lcspark.domain.support.secrets import without_secrets
from lcspark.lake import Lake
from lcspark.lake.intake import Fate, Intake, Move, Taken
from lcspark.lake.tables import storable
from lcspark.readers import Layout, Plan, Profile, Source, Survey, settle
from lcspark.readers.long.settling import settle_in_full
from lcspark.readers.long.table import family
from lcspark.readers.plan.copies import copy_note
from lcspark.readers.plan.well_names import folder_note
from lcspark.workflows.engine import Item, Outcome, RunPlan, run_in_batches
from lcspark.workflows.ingest.changed_file import Change
from lcspark.workflows.ingest.content import Content
from lcspark.workflows.ingest.copies import Originals, join_copied_wells
from lcspark.workflows.ingest.encodings import WithEncodings, remembered
from lcspark.workflows.ingest.merge_parts import commit_intake, sound_intake
from lcspark.workflows.ingest.moves import for_labels
from lcspark.workflows.ingest.provenance import Provenance
from lcspark.workflows.ingest.shares import find_shares, joined_look, may_be_shared, needs_earlier_rows, stage_shares
from lcspark.workflows.ingest.sources import (
    TASK_BYTES,
    first_looks,
    place_name,
    refusal_digests,
    source_name,
    sources_outside,
    status_digest,
    weights_of,
)
from lcspark.workflows.ingest.staging import Staged, Staging, stage

_BROUGHT_BACK = "it had been withdrawn, and --force has taken it back; withdraw it again if that was not meant"


@dataclass
class IngestSummary:
    """Files are named as the user would write them."""

    run_id: str = ""
    rows: int = 0
    wells: set[str] = field(default_factory=set)
    ingested: dict[str, list[str]] = field(default_factory=dict)  # with the notes on each
    unchanged: list[str] = field(default_factory=list)  # under this name or another
    withdrawn: list[str] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # not rig logs, with the reasons
    set_aside: dict[str, str] = field(default_factory=dict)
    still_set_aside: dict[str, str] = field(default_factory=dict)  # as on an earlier run, and unchanged since
    overridden: dict[str, int] = field(default_factory=dict)  # pit or returns readings changed, by well


class Batch:
    def __init__(self, lake: Lake, profile: Profile, force: bool) -> None:
        self._lake, self._profile, self._force = lake, profile, force
        self._ledger = sound_intake(lake)
        self._files = Provenance(lake.files, self._ledger.contents)
        self._statuses: dict[str, str] = {}
        self._moves: list[Move] = []
        self._read_whole: set[Source] = set()  # Delta tables whose new files proved not to be enough
        self.summary = IngestSummary()

    def changed_sources(self, paths: Sequence[Path | str]) -> list[Source]:
        """The others are counted, unopened."""
        files = self._files
        sources = sources_outside(self._lake, paths, files.sources)
        files.encodings = remembered(files.encodings, self._profile, map(place_name, paths), map(source_name, sources))
        self._profile = WithEncodings(files=self._profile.files, encodings=files.encodings)
        return list(filter(self._needs_reading, sources))

    def _needs_reading(self, source: Source) -> bool:
        name = source_name(source)
        status = self._statuses[name] = status_digest(source, self._profile)
        record = self._files.sources.get(name)
        if record is None or record.status != status or self._is_forced(source):
            return True
        if record.fate in ("set_aside", "renamed") or (record.fate == "skipped" and source.named):
            return True  # its siblings may have settled it since
        self._count(source, record.fate, record.reason)
        return False

    def _is_forced(self, source: Source) -> bool:
        """A withdrawn file stays out when its folder is ingested, and comes back when it is named."""
        return self._force or (source.named and self._files.is_withdrawn(source_name(source)))

    def stage(self, sources: Sequence[Source], run_plan: RunPlan, progress: Progress) -> None:
        weights, files = weights_of(sources), self._files

        def run(work: Callable[[list[Item]], list[Outcome]], items: Mapping[Source, Item]) -> dict[Source, Outcome]:
            sizes = [weights[source] for source in items]
            outcomes = run_in_batches(run_plan, work, list(items.values()), sizes, TASK_BYTES, progress)
            return dict(zip(items, outcomes, strict=True))

        large = {it: (it, self._to_go_on_from(it)) for it in sources if may_be_shared(it, weights[it])}
        found = run(partial(find_shares, self._profile), large) if large else {}
        shares = {source: its for source, its in found.items() if its is not None}
        weights |= {share: weights[source] for source, its in shares.items() for share in its}
        to_look_at = [share for source in sources for share in shares.get(source, [source])]
        looks = run(partial(first_looks, self._profile), {it: (it, files.taken(source_name(it))) for it in to_look_at})
        share_looks = {source: [looks.pop(share) for share in its] for source, its in shares.items() if its}
        looks |= {source: joined_look(source, its) for source, its in share_looks.items()}
        originals = Originals(files, {source: look.content for source, look in looks.items() if look.content})
        wanted = [source for source in sources if source in looks and not self._stays_withdrawn(source, originals)]
        plans = self._settle([looks[source].survey for source in wanted], originals)
        if whole := {it.source for it in plans if self._needs_earlier_rows(it, looks[it.source].survey, shares)}:
            self._read_whole |= whole
            self.stage([it for it in sources if it in wanted or it not in looks], run_plan, progress)
            return
        for source in [source for source, its in shares.items() if not its]:
            self._record(source, "ingested")  # its new versions bring no rows
        for plan in plans:
            if plan.problem:
                fate: Fate = "skipped" if plan.problem.fate == "skipped" else "set_aside"
                self._record(plan.source, fate, plan.problem.reason)
        plans = [plan for plan in plans if not plan.problem]
        by_well = sorted(plans, key=lambda plan: [layout.well for layout in plan.layouts.values()])  # to share files
        stagings = {it.source: self._staging(it, originals.contents[it.source]) for it in by_well}
        shared = {source: stagings[source] for source in share_looks if source in stagings}
        outcomes = run(partial(stage, self._lake.files), {it: stagings[it] for it in stagings if it not in shared})
        outcomes |= stage_shares(shared, share_looks, run_plan, progress)
        newcomers = [it for it in plans if outcomes[it.source].taken and not stagings[it.source].earlier]
        copies = originals.confirmed({it.source: outcomes[it.source].taken for it in plans})
        # Copies go first, so that a correction of their original in this same run reaches their rows.
        for plan in sorted(plans, key=lambda plan: plan.source not in copies):
            self._enter(plan, outcomes[plan.source], originals.contents[plan.source], copies.get(plan.source))
        self._join_copied_wells(newcomers)
        refused = [source for source in sources if str(source) in self.summary.set_aside]
        changed = {source: source for source in refused if not self._was_refused_as_it_is(source)}
        self._tell_old_refusals_apart(refused, run(partial(refusal_digests, self._profile), changed) if changed else {})

    def _was_refused_as_it_is(self, source: Source) -> bool:
        before = self._ledger.contents.sources.get(name := source_name(source))
        return before is not None and (before.fate, before.status) == ("set_aside", self._statuses[name])

    def _tell_old_refusals_apart(self, refused: Sequence[Source], digests: Mapping[Source, str]) -> None:
        """`digests` are of the files with another size or date. One that was only copied again is no news either."""
        for source in refused:
            before, now = self._ledger.contents.sources.get(name := source_name(source)), digests.get(source)
            if now is not None:
                self._files.record(name, refused=now)
            is_old = now is None or (now and before and (before.fate, before.refused) == ("set_aside", now))
            if is_old and not self._force:
                self.summary.still_set_aside[str(source)] = self.summary.set_aside.pop(str(source))

    def _to_go_on_from(self, source: Source) -> Taken | None:
        return None if self._is_forced(source) or source in self._read_whole else self._files.taken(source_name(source))

    def _needs_earlier_rows(self, plan: Plan, survey: Survey, shares: Mapping[Source, list[Source]]) -> bool:
        is_partial = any(it.share and it.share.files is not None for it in shares.get(plan.source, ()))
        earlier = self._to_go_on_from(plan.source) if is_partial else None
        return earlier is not None and needs_earlier_rows(plan, survey, earlier, self._files.layouts)

    def _settle(self, surveys: Sequence[Survey], originals: Originals) -> list[Plan]:
        """What was settled is kept by well, so it must go along when a file comes to name a new one."""
        known, carried = self._files.layouts, list[Layout]()
        kept_wells = {survey.source: originals.file_wells(survey.source) for survey in surveys}
        settled, known_wells = settle_in_full(surveys, known.values(), kept_wells), {it.well for it in known.values()}
        for plan, tables in settled:
            earlier = self._files.taken(source_name(plan.source))
            for table in tables:
                keys = [f"{family(table.log.signature)}:{well}" for well in earlier.wells] if earlier else []
                layout = next(filter(None, map(known.get, keys)), None)
                if layout and table.naming.well not in known_wells:
                    # Other bytes may be another rig's, and a unit is never guessed.
                    channels = layout.channels if originals.contents[plan.source].extends(earlier) else {}
                    naming = {"well": table.naming.well, "named_by": table.naming.named_by}
                    carried.append(layout.model_copy(update={"channels": channels, **naming}))
        return settle(surveys, [*known.values(), *carried], kept_wells) if carried else [plan for plan, _ in settled]

    def _stays_withdrawn(self, source: Source, originals: Originals) -> bool:
        """Under whatever path, until its content changes."""
        name, content = source_name(source), originals.contents.get(source)
        holder = originals.found.get(source, name)
        taken = self._files.taken(holder)
        if self._force or source.named or not (content and taken and taken.content == content.digest):
            return False
        if not self._files.is_withdrawn(holder):
            return False
        if holder != name:
            self._files.record(name, taken=taken, original=holder, file_wells=originals.file_wells(source))
        record = self._files.sources[holder]
        self._record(source, "withdrawn", record.reason if record.fate == "withdrawn" else None)
        return True

    def _staging(self, plan: Plan, content: Content) -> Staging:
        name, files = source_name(plan.source), self._files
        parts = files.parts(name, last_edition=True)
        return Staging(self._lake.files, plan, content, files.taken(name), parts, self._is_forced(plan.source))

    def _enter(self, plan: Plan, staged: Staged, content: Content, original: str | None) -> None:
        name, files = source_name(plan.source), self._files
        if staged.refusal:
            self._record(plan.source, "set_aside", staged.refusal)  # rows that the file gave before stay
            return
        if staged.taken:
            earlier, change = files.taken(name), staged.change
            is_brought_back = self._force and not plan.source.named and files.is_withdrawn(name)
            repeats = original or (content.extends(earlier) and not change.still_held and files.original_of(name))
            files.apply(name, change, staged.taken, plan.timezone, beneath=bool(repeats))
            if original:
                files.record(name, original=original)
            elif not content.extends(earlier) and earlier and files.same_file(name) == [name]:
                files.record(name, original=None)  # an edited copy is a file of its own
            files.follow(name, change.moves)
            if any(layout.channels.get(channel) for layout in plan.layouts.values() for channel in LOSS_CHANNELS):
                self._moves += change.moves
            files.record(name, fate="ingested", reason=None, status=self._statuses[name], taken=staged.taken)
            self._tell_of(plan.source, staged.taken, change, earlier, original)
            if is_brought_back:
                self.summary.ingested[str(plan.source)].append(_BROUGHT_BACK)
        else:
            self._record(plan.source, "ingested")
        files.record(name, file_wells=plan.file_wells)
        for layout in plan.layouts.values():
            if layout.key not in files.layouts or not files.original_of(name):
                files.layouts[layout.key] = layout.model_copy(update={"origin": name})

    def _tell_of(
        self, source: Source, taken: Taken, change: Change, earlier: Taken | None, original: str | None
    ) -> None:
        notes = list(taken.notes)
        if original:
            notes.append("it is a copy of another file, so its readings are counted once")
        for well in sorted(change.replaced - set(taken.wells)):
            notes.append(f"it no longer holds the well {well}, so its rows have left that well")
        parts = self._files.parts(source_name(source)).values() if earlier else ()
        editions = {part.edition for own in parts for part in own} - {taken.edition}
        if editions and change.moves:
            notes.append(
                "the rows of its earlier exports keep their well and times; if they have the same mistake, withdraw "
                "it and ingest those exports again"
            )
        elif earlier and earlier.edition in editions:
            notes.append("it now holds another well or stretch of time; its earlier rows stay unless you withdraw it")
        self.summary.ingested[str(source)] = notes
        self.summary.rows += sum(file.rows for files in change.added.values() for file in files)
        self.summary.wells |= set(taken.wells)

    def _join_copied_wells(self, newcomers: Sequence[Plan]) -> None:
        known = self._ledger.contents.wells
        new_wells = {well for plan in newcomers for well in plan.file_wells.values() if well not in known}
        joined = join_copied_wells(self._lake.files, self._files, new_wells)
        self.summary.wells = {joined[well].to_well if well in joined else well for well in self.summary.wells}
        for plan in newcomers:
            for well in joined.keys() & plan.file_wells.values():
                notes = [note for note in self.summary.ingested[str(plan.source)] if note != folder_note(well)]
                notes += [copy_note(joined[well].to_well)] if joined[well].is_copy else []
                self.summary.ingested[str(plan.source)] = notes

    def _record(self, source: Source, fate: Fate, reason: str | None = None) -> None:
        name = source_name(source)
        self._files.record(
            name, fate=fate, reason=reason and storable(without_secrets(reason)), status=self._statuses[name]
        )
        self._count(source, fate, reason)

    def _count(self, source: Source, fate: Fate, reason: str | None) -> None:
        """A file that gave no rows this time."""
        if fate in ("skipped", "set_aside"):
            (self.summary.skipped if fate == "skipped" else self.summary.set_aside)[str(source)] = reason or ""
        else:
            (self.summary.withdrawn if fate == "withdrawn" else self.summary.unchanged).append(str(source))

    def commit(self, run_plan: RunPlan, progress: Progress) -> Intake:
        before = self._ledger.contents
        if (self._files.sources, self._files.encodings) != (before.sources, before.encodings):
            intake = self._files.intake()
            moves = for_labels(self._lake.files, self._moves, before, intake)
            conflicts = commit_intake(self._lake, self._ledger, intake, run_plan, progress, moves=moves)
            self.summary.overridden = {well: count for well, count in conflicts.items() if count}
        return self._ledger.contents
