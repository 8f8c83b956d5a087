"""What the commands that run on Ray share."""

from typing import Annotated

import typer

Address = Annotated[
    str | None, typer.Option("--address", metavar="HOST:PORT", help="A Ray cluster to join. Default: start one here.")
]
