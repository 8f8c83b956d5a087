"""Take a file's or a well's rows back out of `readings`. The next nightly run brings the results into line."""

import os
import sys
from bisect import bisect_left
from collections.abc import Collection
from datetime import UTC, datetime
from pathlib import Path

from lcspark.domain.errors import InputError
from lcspark.lake import Lake
from lcspark.lake.intake import Intake
from lcspark.lake.runs import Run, recorded
from lcspark.lake.tables import storable, until_not_overtaken
from lcspark.readers import Layout
from lcspark.workflows.engine import in_process
from lcspark.workflows.ingest.merge_parts import commit_intake, sound_intake


def withdraw(lake: Lake, paths: Collection[Path | str] = (), wells: Collection[str] = ()) -> Run:
    """A path is a file, or a folder or archive of them, as it was ingested. It need not exist any more."""
    run = Run("withdraw", {"paths": list(paths), "wells": list(wells)})

    def attempt() -> Run:
        ledger = sound_intake(lake)
        before = ledger.contents
        before.require_wells(wells)
        in_order = sorted(before.sources)
        named = {name for path in paths for name in _sources_under(path, in_order)}
        gone = {
            well: {part for part in parts if well in wells or part.source in named}
            for well, parts in before.parts.items()
        }
        run.wells, run.rows = sum(map(bool, gone.values())), sum(p.file.rows for ps in gone.values() for p in ps)
        sources = dict(before.sources)
        for name in named | {part.source for parts in gone.values() for part in parts}:
            reason = None if name in named else f"its rows of {', '.join(wells)}"
            change = {"fate": "withdrawn", "reason": reason, "recorded": datetime.now(UTC)}
            sources[name] = sources[name].model_copy(update=change)
        # What was settled for a mistaken file must not shape later ones.
        layouts = {k: it for k, it in before.layouts.items() if Layout.model_validate_json(it).origin not in named}
        kept = {well: tuple(part for part in parts if part not in gone[well]) for well, parts in before.parts.items()}
        intake = Intake(parts=kept, sources=sources, layouts=layouts)
        with in_process(lake) as run_plan, recorded(lake, run):
            commit_intake(lake, ledger, intake, run_plan)
        return run

    return until_not_overtaken(attempt)


def _sources_under(path: Path | str, in_order: list[str]) -> list[str]:
    absolute = Path(storable(os.path.abspath(path))).as_posix()  # noqa: PTH100, since a source keeps the name of a link
    inside = absolute.rstrip("/") + "/"
    alike = in_order[bisect_left(in_order, absolute) : bisect_left(in_order, inside + chr(sys.maxunicode))]
    found = [name for name in alike if name == absolute or name.startswith(inside)]
    if not found:
        raise InputError(f"no file at {absolute} was ingested into this lake; see `SELECT source FROM files`")
    return found
