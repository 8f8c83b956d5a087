"""What the commands that write to a lake share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import warn

LakeUri = Annotated[
    str,
    typer.Option(
        "--lake", metavar="URI", callback=places.checked_lake, help="The lake: a folder, or s3://BUCKET/PREFIX."
    ),
]
Master = Annotated[
    str | None, typer.Option("--master", metavar="URL", help="The Spark master, e.g. local[4] or spark://HOST:7077.")
]


@contextmanager
def storage_failures_reported() -> Iterator[None]:
    """A full disk, a lost connection or a damaged file exits 1 with a message."""
    from deltalake.exceptions import DeltaError
    from pyarrow import ArrowException

    try:
        yield
    except (OSError, DeltaError, ArrowException) as error:
        cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())  # deltalake colours its messages
        warn(f"error: {cause}\nNothing is lost. Mend the cause and run the command again.")
        raise typer.Exit(1) from None
