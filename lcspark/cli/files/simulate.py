"""`lcspark simulate`."""

from pathlib import Path
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import progress_bar, say


def simulate(
    out: Annotated[
        Path, typer.Option(metavar="DIR", parser=places.path, help="The folder for wells/, context/ and labels.csv.")
    ],
    wells: Annotated[int, typer.Option(help="How many wells.")] = 4,
    hours: Annotated[float, typer.Option(help="How many hours each well runs.")] = 24,
    seed: Annotated[int, typer.Option(help="The same seed gives the same field.")] = 0,
    varied: Annotated[bool, typer.Option("--varied", help="Vary channels, time step and gaps by well.")] = False,
) -> None:
    """Write a simulated field, with its context and its losses labelled."""
    from lcspark.workflows.demo.simulate import simulate_field

    with progress_bar("Simulating") as progress:
        field = simulate_field(wells, hours, seed, out, varied=varied, progress=progress)
    say(f"Simulated {wells} wells, {field.rows:,} rows and {field.losses.num_rows} losses in {out}")
    say(f"Its thief zones are {' and '.join(field.thief_zones)}")
