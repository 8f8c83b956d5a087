"""`lcspark rehearse`."""

import math
import tempfile
from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli import reading_options as reading
from lcspark.cli.console import progress_bar, say
from lcspark.cli.lake.options import Master, storage_failures_reported
from lcspark.domain.errors import InputError

_MOST_LOSSES = 1_000_000
_LEAST_BBL_H, _MOST_BBL_H = 1, 2000


def rehearse(
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH...]", parser=places.path, help="Rig files or folders, in place of a lake."),
    ] = None,
    lake: Annotated[
        str | None,
        typer.Option(
            "--lake",
            metavar="URI",
            callback=places.checked_lake,
            help="A scored lake. Results go to its `rehearsals` table.",
        ),
    ] = None,
    losses: Annotated[int, typer.Option(min=1, max=_MOST_LOSSES, metavar="N", help="How many, over all wells.")] = 500,
    seed: Annotated[int, typer.Option(min=0, metavar="S", help="The same seed gives the same losses.")] = 0,
    sizes: Annotated[str, typer.Option(metavar="LIST", help="Loss rates in bbl/h, or total.")] = "15,30,60,120,total",
    budget: Annotated[
        float | None,
        typer.Option(
            metavar="ALARMS", help="Find the threshold that keeps each well within this many false alarms a day."
        ),
    ] = None,
    write_profile: Annotated[
        Path | None, typer.Option(metavar="FILE", parser=places.path, help="Write the budget's thresholds here.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", parser=places.path, help="Also write each loss as a row of this CSV.")
    ] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", parser=places.name_or_path, help="A model's name or folder. Default: the one in use."
        ),
    ] = None,
    master: Master = None,
    no_spark: Annotated[bool, typer.Option("--no-spark", help="Run without Spark or Java.")] = False,
    well: reading.Well = None,
    timezone: reading.Timezone = None,
    date_order: reading.DateOrder = None,
    encoding: reading.Encoding = None,
    column: reading.Columns = None,
    unit: reading.Units = None,
    profile: reading.ProfileFile = None,
) -> None:
    """Put known losses into copies of your own readings, and see which are caught."""
    from lcspark.cli.lake.ingest import warn_of_files
    from lcspark.cli.lake.options import spark_or_not
    from lcspark.cli.rows import write_rows
    from lcspark.domain.support.whole_file import check_can_be_file, whole_file
    from lcspark.lake import Lake
    from lcspark.lake.settings import kept_settings
    from lcspark.training.rehearse import job as workflow
    from lcspark.training.rehearse.budget import allowances, profile_text
    from lcspark.training.rehearse.text import budget_text, rehearsal_text
    from lcspark.workflows.ingest.job import ingest
    from lcspark.workflows.nightly.job import nightly
    from lcspark.workflows.nightly.registry import find_model

    options = (well, timezone, date_order, column, unit, profile, encoding)
    if bool(paths) == (lake is not None):
        raise InputError("give either --lake URI or some rig files")
    if lake is not None and any(options):
        raise InputError("a lake keeps its own settings; --profile and the options for reading files go with files")
    _check_budget(budget, write_profile)
    for path in filter(None, (out, write_profile)):
        check_can_be_file(path)
    chosen_sizes, set_aside = _sizes(sizes), False
    with tempfile.TemporaryDirectory() as scratch, storage_failures_reported():
        opened = Lake(scratch, create=True) if lake is None else Lake(lake)
        with spark_or_not(master, no_spark or bool(paths and not master)) as engine:
            chosen = find_model(opened, model) if model else None
            if paths:
                with progress_bar("Reading") as progress:
                    taken = ingest(paths, opened, reading.profile_from_options(*options), progress=progress)
                warn_of_files(taken)
                set_aside = bool(taken.set_aside)
                with progress_bar("Scoring") as progress:
                    nightly(opened, engine, model=chosen.folder if chosen else None, progress=progress)
            with progress_bar("Rehearsing") as progress:
                rehearsed = workflow.rehearse(opened, losses, chosen_sizes, seed, chosen, engine, progress)
        kept = kept_settings(opened).wells
    say(rehearsal_text(rehearsed))
    if out:
        with whole_file(out) as file:
            write_rows(rehearsed.losses.to_reader(), "csv", file)
    if budget is not None:
        found = allowances(rehearsed, budget)
        say(f"\n{budget_text(rehearsed, found, budget)}")
        if write_profile:
            given = profile.read_text(encoding="utf-8-sig") if profile else ""
            with whole_file(write_profile) as file:
                file.write(profile_text(given, kept, found, rehearsed.model.name, budget).encode())
            say(f"\nWrote {write_profile}. Give it to `nightly`, `scan` or `watch` as --profile.")
    if lake is not None:
        say(f"\nEach loss is a row of `rehearsals` in {opened.uri}; `lcspark report` plots them.")
    if set_aside:
        raise typer.Exit(2)


def _check_budget(budget: float | None, write_profile: Path | None) -> None:
    if budget is not None and not 0 < budget < math.inf:
        raise InputError("--budget is a number of alarms a day, over 0")
    if write_profile and budget is None:
        raise InputError("--write-profile writes the thresholds of a budget; add --budget ALARMS")
    if write_profile and write_profile.exists():
        raise InputError(f"{write_profile} is there already; remove it, or name another file")


def _sizes(text: str) -> list[float]:
    from lcspark.simulate import TOTAL

    try:
        sizes = [TOTAL if word == "total" else float(word) for word in text.lower().replace(",", " ").split()]
    except ValueError:
        sizes = []
    if not sizes or not all(size == TOTAL or _LEAST_BBL_H <= size <= _MOST_BBL_H for size in sizes):
        raise InputError(f"--sizes takes bbl/h from {_LEAST_BBL_H} to {_MOST_BBL_H}, or total, as in 15,60,total")
    return list(dict.fromkeys(sizes))
