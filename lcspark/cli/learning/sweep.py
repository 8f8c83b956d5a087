"""`lcspark sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import LakeUri, storage_failures_reported
from lcspark.cli.learning.options import Address, read_settings, warn_if_no_better
from lcspark.domain.support.extras import PACKAGES, require

_ROWS_SHOWN = 20


def sweep(
    config: Annotated[Path, typer.Argument(parser=places.path, help="A sweep file, such as conf/sweep-quick.toml.")],
    lake: LakeUri,
    out: Annotated[
        Path, typer.Option(metavar="DIR", parser=places.path, help="For the plots, and the winner's folder, DIR/model.")
    ] = Path("sweep"),
    address: Address = None,
) -> None:
    """Search augmentation, shapelets and classifiers on Ray, and confirm the winner on other wells."""
    require("a sweep", *PACKAGES["train"])
    from lcspark.domain.support.text_table import aligned
    from lcspark.evaluation.figures import DESCRIPTIONS
    from lcspark.evaluation.tables import side_by_side
    from lcspark.lake import Lake
    from lcspark.ray.training import on_ray_train
    from lcspark.ray.tuning import RayTune
    from lcspark.training.sweep import search as workflow
    from lcspark.training.sweep.config import SweepConfig

    settings = read_settings(config, SweepConfig)
    with storage_failures_reported(), progress_bar("Sweeping") as progress:
        opened = Lake(lake)
        with on_ray_train(opened, settings.ray, address, say, progress) as engine:
            swept = workflow.sweep(opened, settings, RayTune(engine.cluster), out, say, progress, engine)
    names = ["trial", "classifier", "settings", "generator", "augmentation_factor", "n_shapelets", "balance"]
    names += ["events_caught", "false_alarms_per_day", "accuracy", "status"]
    forms = {name: form for name, (_, form) in DESCRIPTIONS.items()}
    rows = [
        ["-" if it[name] is None else format(it[name], forms.get(name, "")) for name in names] for it in swept.trials
    ]
    say(aligned([names, *rows[:_ROWS_SHOWN]]))
    say(f"\nThe winner, on wells that no trial saw, with 95% intervals:\n{side_by_side(list(swept.figures.items()))}")
    for trial in swept.trials:
        if trial["status"].startswith("failed"):
            warn(f"Trial {trial['trial']} {trial['status']}")
    warn_if_no_better(swept.figures)
    if caution := swept.figures[settings.name].caution:
        warn(caution)
    resumed = f" ({swept.resumed} from an earlier run)" if swept.resumed else ""
    say(
        f"{len(rows)} trials{resumed} of {swept.sweep} are in the `trials` table, and plotted in {out}; "
        f"`lcspark models promote {swept.winner}` puts the winner to use"
    )
