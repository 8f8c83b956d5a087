"""`lcspark sweep`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import LakeUri, storage_failures_reported
from lcspark.cli.learning.options import Address, next_step, read_settings, show_judgement
from lcspark.domain.support.extras import PACKAGES, require


def sweep(
    config: Annotated[Path, typer.Argument(parser=places.path, help="A sweep file, such as conf/sweep-quick.toml.")],
    lake: LakeUri,
    out: Annotated[
        Path, typer.Option(metavar="DIR", parser=places.path, help="For the plots, and the winner's folder, DIR/model.")
    ] = Path("sweep"),
    address: Address = None,
) -> None:
    """Search for the best model and settings on Ray, and test the winner on other wells."""
    require("a sweep", *PACKAGES["train"])
    from lcspark.lake import Lake
    from lcspark.ray.training import on_ray_train
    from lcspark.ray.tuning import RayTune
    from lcspark.training.sweep import search as workflow
    from lcspark.training.sweep.config import SweepConfig
    from lcspark.training.sweep.findings import FAILED
    from lcspark.training.sweep.showing import as_text

    settings = read_settings(config, SweepConfig)
    with storage_failures_reported(), progress_bar("Sweeping") as progress:
        opened = Lake(lake)
        with on_ray_train(opened, settings.ray, address, say, progress) as engine:
            swept = workflow.sweep(opened, settings, RayTune(engine.cluster), out, say, progress, engine)
    say(f"\n{as_text(swept.findings)}\n")
    show_judgement("winner", swept.judgement, "wells that no trial saw")
    for trial in swept.findings.rows:
        if trial["status"].startswith(FAILED):
            warn(f"Trial {trial['trial']} {trial['status']}")
    if caution := swept.judgement.figures.caution:
        warn(caution)
    resumed = f" ({swept.resumed} from an earlier run)" if swept.resumed else ""
    say(
        f"{len(swept.findings.rows)} trials{resumed} of {swept.sweep} are in the `trials` table, and plotted in {out}. "
        f"The winner, trial {swept.findings.winner['trial']}, is kept as {swept.winner}; "
        f"{next_step(swept.winner, swept.judgement)}"
    )
