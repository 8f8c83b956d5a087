"""`lcspark models`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import LakeUri, Master, storage_failures_reported
from lcspark.domain.errors import InputError

if TYPE_CHECKING:
    from lcspark.lake import Lake

_CHANGES_SHOWN = 20


class Action(StrEnum):
    LIST = "list"
    COMPARE = "compare"
    TRY = "try"
    PROMOTE = "promote"
    ROLLBACK = "rollback"
    EXPORT = "export"


def models(
    lake: LakeUri,
    action: Annotated[
        Action, typer.Argument(help="`try` shows which events a model would change. `promote` makes nightly use it.")
    ] = Action.LIST,
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="MODEL", parser=places.name_or_path, help="A name or the start of one, a folder, or `bundled`."
        ),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", parser=places.path, help="For export: where to write the folder.")
    ] = None,
    master: Master = None,
    force: Annotated[
        bool, typer.Option("--force", help="For promote: accept a model that tested worse than the bundled one.")
    ] = False,
) -> None:
    """List, compare, try, promote, roll back and export a lake's models."""
    from lcspark.lake import Lake
    from lcspark.workflows.nightly import registry

    names, wanted = names or [], int(action not in (Action.LIST, Action.ROLLBACK))
    if action != Action.COMPARE and len(names) != wanted:
        raise InputError(
            f"`models {action}` takes {'one model' if wanted else 'no model'}; see `lcspark models --help`"
        )
    with storage_failures_reported():
        opened = Lake(lake)
        if action == Action.LIST:
            _list(opened)
        elif action == Action.COMPARE:
            _compare(opened, names or [row["model"] for row in registry.listed(opened)])
        elif action == Action.TRY:
            _try(opened, names[0], master)
        elif action == Action.EXPORT:
            _export(opened, names[0], out)
        else:
            name = registry.promote(opened, names[0], force) if action == Action.PROMOTE else registry.roll_back(opened)
            say(f"{opened.uri} now uses {name}; the next `lcspark nightly` scores every well with it")


def _list(lake: "Lake") -> None:
    from lcspark.domain.support.text_table import aligned
    from lcspark.evaluation.figures import shown
    from lcspark.lake.catalog import HEADLINES
    from lcspark.readers.problems import counted
    from lcspark.workflows.nightly.registry import listed, promoted_name

    def figure(row: dict[str, Any], name: str) -> str:
        bundled = row.get(f"bundled_{name}")
        return shown(name, row[name]) + ("" if bundled is None else f" ({shown(name, bundled)})")

    known, promoted = listed(lake), promoted_name(lake)
    rows = [
        ["*" if row["model"] == promoted else "", row["model"], f"{row['added_time']:%F %R}"]
        + [figure(row, name) for name in HEADLINES]
        + [row["standing"] or "-", "injected" if row["injected_losses"] else "labelled"]
        for row in known
    ]
    if rows:
        figures = [name.replace("_", " ") for name in HEADLINES]
        say(aligned([["", "model", "added (UTC)", *figures, "beside bundled", "losses"], *rows]))
    if any(row["standing"] for row in known):
        say("In brackets: the bundled model, on the same wells.")
    say(f"{counted(len(known), 'trained model')} in {lake.uri}, which uses {promoted}")


def _compare(lake: "Lake", names: list[str]) -> None:
    from lcspark.evaluation.judgement import BUNDLED, SEMI_SYNTHETIC, Judgement
    from lcspark.evaluation.tables import side_by_side
    from lcspark.workflows.nightly.registry import find_model

    found = [find_model(lake, name) for name in names]
    judged = {model.name: judgement for model in found if (judgement := Judgement.recorded(model.manifest))}
    if unjudged := [model.name for model in found if model.name not in judged]:
        warn(f"No figures were recorded for {', '.join(unjudged)}; `lcspark evaluate --model` judges a model now.")
    if not judged:
        raise InputError("there are no figures to compare; `lcspark train` records them")
    columns = [column for name, judgement in judged.items() for column in judgement.columns(name)]
    # Neighbours that were judged on the same wells share the bundled model's column.
    say(side_by_side([it for place, it in enumerate(columns) if it[0] != BUNDLED or [it] != columns[place + 2 :][:1]]))
    for name, judgement in judged.items():
        say(f"{name} {judgement.in_words}.")
    if any(judgement.injected_losses for judgement in judged.values()):
        say(SEMI_SYNTHETIC)
    for caution in dict.fromkeys(it.figures.caution for it in judged.values() if it.figures.caution):
        warn(caution)
    if len({model.manifest.get("labels_digest") for model in found if model.name in judged}) > 1:
        warn("These were judged on different labels or readings; `lcspark evaluate` judges training files on the same.")
    say(f"Compared {', '.join(judged)} on wells held out when each was trained")


def _try(lake: "Lake", name: str, master: str | None) -> None:
    from lcspark.domain.support.text_table import aligned
    from lcspark.spark import on_spark
    from lcspark.training.candidate import try_candidate
    from lcspark.workflows.engine import in_process
    from lcspark.workflows.nightly.registry import find_model

    with progress_bar("Scoring the history") as progress:
        run = try_candidate(lake, find_model(lake, name), on_spark(master) if master else in_process, progress)
    changes = run.changes.to_pylist()
    rows = [
        [
            row["well"],
            row["change"],
            *(f"{at:%F %T}" if at else "-" for at in (row["alarm_time"], row["candidate_alarm_time"])),
        ]
        for row in changes[:_CHANGES_SHOWN]
    ]
    if rows:
        say(aligned([["well", "change", "alarm now (UTC)", "candidate's alarm"], *rows]))
    for well, reason in run.failures.items():
        warn(f"error: well {well} was not scored: {reason}")
    counts = ", ".join(
        f"{sum(row['change'] == kind for row in changes):,} {kind}" for kind in ("gained", "lost", "moved")
    )
    say(f"The candidate finds {run.events:,} events: {counts}; all are in {lake.uri}/{run.folder}/changes")
    if run.failures:
        raise typer.Exit(1)


def _export(lake: "Lake", name: str, out: Path | None) -> None:
    from lcspark.training.train import export
    from lcspark.workflows.nightly.registry import find_model

    if out is None:
        raise InputError("`models export` needs --out DIR")
    export(model := find_model(lake, name), out)
    say(f"Wrote {model.name} to {out}")
