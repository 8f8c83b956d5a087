"""`lcspark train`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import LakeUri, Master, storage_failures_reported
from lcspark.cli.learning.options import Address, next_step, read_settings, show_judgement
from lcspark.domain.support.extras import require


def train(
    config: Annotated[
        Path, typer.Argument(parser=places.path, help="A training file, such as conf/train-boosted.toml.")
    ],
    lake: LakeUri,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", parser=places.path, help="Also write the model's folder here.")
    ] = None,
    master: Master = None,
    address: Address = None,
) -> None:
    """Train one model on labelled or injected losses, and test it."""
    require("training", "sklearn", "xgboost")
    from lcspark.lake import Lake
    from lcspark.ray.training import train_on_ray
    from lcspark.spark import on_spark
    from lcspark.training import train as workflow
    from lcspark.training.config import TrainConfig
    from lcspark.workflows.engine import in_process

    settings = read_settings(config, TrainConfig)
    with storage_failures_reported(), progress_bar("Training") as progress:
        opened, engine = Lake(lake), on_spark(master) if master else in_process
        if settings.is_neural:
            trained = train_on_ray(opened, settings, engine, address, out, say, progress)
        else:
            trained = workflow.train(opened, settings, engine, out, progress, tell=say)
    if trained.judgement:
        show_judgement(settings.name, trained.judgement, "wells held out")
    if trained.caution:
        warn(trained.caution)
    places = opened.uri + (f" and {out}" if out else "")
    say(f"Trained {trained.name}, kept in {places}; {next_step(trained.name, trained.judgement)}")
