"""Take a file's or a well's rows back out of `readings`. The next nightly run brings the results into line."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

from lcspark.domain.errors import InputError
from lcspark.domain.storage.listing import is_under_pattern
from lcspark.domain.support.places import is_address
from lcspark.lake import Lake
from lcspark.lake.intake import Part
from lcspark.lake.runs import Run, recorded
from lcspark.lake.tables import until_not_overtaken
from lcspark.workflows.engine import in_process
from lcspark.workflows.ingest.merge_parts import commit_intake, sound_intake
from lcspark.workflows.ingest.provenance import Provenance, is_gone
from lcspark.workflows.ingest.sources import names_under, place_name


@dataclass(frozen=True)
class Withdrawn:
    run: Run  # its wells and rows
    notes: dict[str, str]  # by file: copies that went too, and those whose rows another path still gives


def withdraw(lake: Lake, paths: Collection[Path | str] = (), wells: Collection[str] = ()) -> Withdrawn:
    """A path is a file, or a folder or archive of them, as it was ingested. It need not exist any more."""
    run = Run("withdraw", {"paths": list(paths), "wells": list(wells)})

    def attempt() -> Withdrawn:
        ledger = sound_intake(lake)
        ledger.contents.require_wells(wells)
        provenance = Provenance(lake.files, ledger.contents)
        in_order = sorted(provenance.sources)
        named = {_present_name(provenance, name) for path in paths for name in _sources_under(path, in_order)}
        files = {other for name in named for other in _going_with(provenance, name)}
        notes = dict.fromkeys(sorted(files - named), "it is the same file, so it is withdrawn too")
        for name in sorted(files):
            for other in [*filter(None, [provenance.original_of(name)]), *provenance.copies_of(name)]:
                if other not in files and provenance.parts(other):
                    notes[name] = f"the rows that {other} also gives stay; withdraw that to remove them"
        gone: list[tuple[str, Part]] = []
        for name in in_order if wells else files:
            gone += (own := provenance.remove(name, None if name in files else wells))
            if own or name in files:
                reason = None if name in files else f"its rows of {', '.join(wells)}"
                provenance.record(name, fate="withdrawn", reason=reason)
        run.wells, run.rows = len({well for well, _ in gone}), sum(part.file.rows for _, part in gone)
        # What was settled for a mistaken file must not shape later ones.
        provenance.layouts = {key: layout for key, layout in provenance.layouts.items() if layout.origin not in files}
        with in_process(lake) as run_plan, recorded(lake, run):
            commit_intake(lake, ledger, provenance.intake(), run_plan)
        return Withdrawn(run, notes)

    return until_not_overtaken(attempt)


def _present_name(provenance: Provenance, name: str) -> str:
    while (record := provenance.sources[name]).fate == "renamed":
        name = str(record.reason)
    return name


def _going_with(provenance: Provenance, name: str) -> Iterator[str]:
    """A copy with rows beyond the file's own is a later or an earlier export, and stays while it is there."""
    yield name
    own = provenance.taken(name)
    for other in provenance.same_file(name):
        taken = provenance.taken(other)
        if own and taken and taken.last <= own.last and (taken.first >= own.first or is_gone(other)):
            yield other


def _sources_under(path: Path | str, in_order: list[str]) -> list[str]:
    absolute = place_name(path)
    found = names_under(absolute, in_order)
    if not found and is_address(absolute):
        found = [name for name in in_order if is_under_pattern(name, absolute)]
    if not found:
        raise InputError(f"no file at {absolute} was ingested into this lake; see `SELECT source FROM files`")
    return found
