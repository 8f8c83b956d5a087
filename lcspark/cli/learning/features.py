"""`lcspark features`."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say, warn
from lcspark.cli.lake.options import LakeUri, Master, spark_or_not, storage_failures_reported
from lcspark.domain.errors import InputError
from lcspark.domain.support.extras import require

if TYPE_CHECKING:
    from lcspark.lake import Lake
    from lcspark.workflows.engine import Engine

_FOR_LABELS = ("normal_windows", "rows", "seed")
_FOR_NO_LABELS = ("length", "step", "wavelet", "level", "shapelets", "normalise", "clean", "channel")


def features(
    context: typer.Context,
    lake: LakeUri,
    master: Master = None,
    normal_windows: Annotated[
        int, typer.Option(min=100, metavar="N", help="About how many normal windows to keep.")
    ] = 20_000,
    rows: Annotated[int, typer.Option(min=2, max=2048, metavar="N", help="Raw rows to keep for each window.")] = 256,
    seed: Annotated[int, typer.Option(min=0, max=2**31 - 1, metavar="S", help="For the sample and the split.")] = 0,
    no_spark: Annotated[bool, typer.Option("--no-spark", help="Run without Spark or Java.")] = False,
    no_labels: Annotated[
        bool, typer.Option("--no-labels", help="Write signal_features, for every well. The options below imply this.")
    ] = False,
    length: Annotated[int, typer.Option(metavar="N", help="The 5 s bins in a window.")] = 120,
    step: Annotated[int, typer.Option(metavar="N", help="The bins from one window to the next.")] = 12,
    wavelet: Annotated[str, typer.Option(metavar="NAME", help="A discrete wavelet of PyWavelets.")] = "db4",
    level: Annotated[int, typer.Option(metavar="N", help="The wavelet's deepest level.")] = 3,
    shapelets: Annotated[
        Path | None, typer.Option(metavar="FILE", parser=places.path, help='JSON, as in {"spp": [[0, 1, 4], [3, 0]]}.')
    ] = None,
    normalise: Annotated[str, typer.Option(metavar="z|centre|none", help="How shapelets are compared.")] = "z",
    clean: Annotated[bool, typer.Option(help="Clean the readings as the detector does.")] = True,
    channel: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Take this channel or extra column. Default: all.")
    ] = None,
) -> None:
    """Cut the wells' readings into windows and calculate their features, on Spark."""
    from lcspark.lake import Lake
    from lcspark.workflows.labels.job import known_labels

    given = {name for name in context.params if getattr(context.get_parameter_source(name), "name", "") != "DEFAULT"}
    no_labels = no_labels or not given.isdisjoint(_FOR_NO_LABELS)
    if no_labels and not given.isdisjoint(_FOR_LABELS):
        raise InputError("--normal-windows, --rows and --seed are for labelled windows; give them without the others")
    with spark_or_not(master, no_spark) as engine, storage_failures_reported():
        opened = Lake(lake)
        if not no_labels and given.isdisjoint(_FOR_LABELS) and not len(known_labels(opened)):
            warn(f"{opened.uri} has no labels to learn from, so this does what --no-labels does.")
            no_labels = True
        if no_labels:
            _every_well(opened, engine, channel, (length, step, clean), (wavelet, level, _read(shapelets), normalise))
        else:
            _labelled_wells(opened, engine, normal_windows, rows, seed)


def _labelled_wells(lake: "Lake", engine: "Engine", normal_windows: int, rows: int, seed: int) -> None:
    require("the features table", "sklearn")
    from lcspark.readers.problems import counted
    from lcspark.training import features as workflow
    from lcspark.training.data.windows import Sampling

    with progress_bar("Cutting windows") as progress:
        made = workflow.features(lake, engine, Sampling(normal_windows, rows, seed), progress)
    wells = f"{counted(made.wells, 'well')} ({len(made.test_wells)} kept out of the shapelet search)"
    say(f"Wrote {made.losses:,} loss and {made.normal:,} normal windows of {wells} to {lake.uri}/features")


def _every_well(
    lake: "Lake", engine: "Engine", channels: list[str] | None, cut: tuple[int, int, bool], recipe: tuple[Any, ...]
) -> None:
    from lcspark.readers.problems import counted, some_of
    from lcspark.workflows.windowing.cutting import Cut, chosen_columns
    from lcspark.workflows.windowing.job import TABLE, write_features
    from lcspark.workflows.windowing.tables import Features

    def features_of(columns: Sequence[str]) -> Features:
        return Features(Cut(chosen_columns(channels or None, columns), *cut), *recipe)

    with progress_bar("Cutting windows") as progress:
        windows = write_features(lake, features_of, engine, progress)
    if without := [well for well, count in windows.items() if not count]:
        warn(f"{some_of(without)}: no window is full")
    wells = counted(len(windows) - len(without), "well")
    say(f"Wrote {counted(sum(windows.values()), 'window')} of {wells} to {lake.uri}/{TABLE}")


def _read(shapelets: Path | None) -> Any:
    try:
        return json.loads(shapelets.read_bytes()) if shapelets else None
    except OSError as error:
        raise InputError(f"cannot read {shapelets}: {error.strerror}") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f'{shapelets} is not JSON such as {{"spp": [[0, 1, 4], [3, 0]]}}: {error}') from None
