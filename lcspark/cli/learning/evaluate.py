"""`lcspark evaluate`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import Master, storage_failures_reported
from lcspark.cli.learning.options import read_settings
from lcspark.domain.errors import InputError
from lcspark.domain.support.extras import require


def evaluate(
    configs: Annotated[
        list[Path] | None,
        typer.Argument(metavar="CONFIG", parser=places.path, help="Training files to cross-validate."),
    ] = None,
    lake: Annotated[
        str | None, typer.Option(metavar="URI", callback=places.checked_lake, help="The lake that has the labels.")
    ] = None,
    model: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME|PATH",
            parser=places.name_or_path,
            help="A trained model, to test on wells that it has not seen.",
        ),
    ] = None,
    out: Annotated[
        Path, typer.Option(metavar="DIR", parser=places.path, help="For figures.json and curves.png.")
    ] = Path("evaluation"),
    paper: Annotated[
        str | None,
        typer.Option(
            metavar="worth|a|b|b-gan",
            help="On simulated wells: how much each part of the papers helps (worth), or one paper's tables.",
        ),
    ] = None,
    wells: Annotated[
        int | None,
        typer.Option(
            min=3, max=200, metavar="N", help="With --paper: how many wells. Default: 12, or 30 test wells for worth."
        ),
    ] = None,
    hours: Annotated[
        int | None,
        typer.Option(
            min=6, max=1000, metavar="H", help="With --paper: the hours of each well. Default: 48, or 24 for worth."
        ),
    ] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="S", help="With --paper: the random seed.")] = 0,
    iterations: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="With --paper worth, a or b-gan: the GAN's iterations.")
    ] = None,
    master: Master = None,
) -> None:
    """Test models on labelled wells that they were not trained on."""
    require("evaluation", "scipy", "matplotlib")
    from lcspark.evaluation.figures import Figures
    from lcspark.evaluation.tables import side_by_side
    from lcspark.lake import Lake
    from lcspark.spark import on_spark, submitted
    from lcspark.training import evaluate as workflow
    from lcspark.training.config import TrainConfig
    from lcspark.workflows.engine import in_process
    from lcspark.workflows.nightly.registry import find_model

    if paper is not None:
        from lcspark.training.papers import runner, shapelet, wavelet, worth

        with_gans = {"worth": worth.tables, "a": wavelet.tables, "b-gan": shapelet.gan_tables}
        if paper.lower() not in ("b", *with_gans) or configs or lake or model or master:
            raise InputError(
                "--paper takes worth, a, b or b-gan, and simulates its wells: "
                "give it no training file, model, lake or master"
            )
        usual = worth if paper.lower() == "worth" else runner
        wells, hours = wells or usual.WELLS, hours or usual.HOURS
        with progress_bar("Running the paper's table") as progress:
            if paper.lower() == "b":
                table = shapelet.tables(wells, hours, seed, progress)
            else:
                table = with_gans[paper.lower()](wells, hours, seed, iterations, progress)
        say(table)
        return
    if lake is None:
        raise InputError("give --lake URI, or --paper worth for simulated wells")
    workflow.check_out_folder(out)
    settings = [read_settings(path, TrainConfig) for path in configs or ()]
    with storage_failures_reported(), progress_bar("Evaluating") as progress:
        opened, engine = Lake(lake), on_spark(master) if master or submitted() else in_process
        results = workflow.evaluate(
            opened, settings, [find_model(opened, name) for name in model or ()], engine, progress
        )
        figures = [Figures.of(each.tallies) for each in results]
        names = [f"{each.name} (leaks)" if each.leaks else each.name for each in results]
        say(f"On wells held out, with 95% intervals:\n{side_by_side(list(zip(names, figures, strict=True)))}")
        workflow.write_evaluation(results, figures, out)
    for each in results:
        if each.leaks:
            warn(f"The figures of {each.name} are too good, and it can never be promoted: {' and '.join(each.leaks)}.")
    for caution in dict.fromkeys(own.caution for own in figures if own.caution):
        warn(caution)
    say(f"Judged {', '.join(each.name for each in results)}; figures and curves are in {out}")
