"""The option that chooses the units of what a command shows."""

from typing import Annotated

import typer

from lcspark.domain.oilfield import UnitSystem

ShownUnits = Annotated[UnitSystem, typer.Option(help="m3 and m, or bbl and ft.")]
