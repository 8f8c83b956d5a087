"""What the commands that write to a lake share."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.cli.console import warn
from lcspark.domain.errors import InputError

if TYPE_CHECKING:
    from lcspark.workflows.engine import Engine

LakeUri = Annotated[
    str,
    typer.Option(
        "--lake",
        metavar="URI",
        callback=places.checked_lake,
        help="The lake: a folder, or an s3://, abfss:// or az:// address.",
    ),
]
Master = Annotated[
    str | None,
    typer.Option(
        "--master", metavar="URL", help="The Spark master, e.g. local[4], spark://HOST:7077 or sc://HOST:15002."
    ),
]


@contextmanager
def spark_or_not(master: str | None, no_spark: bool) -> Iterator["Engine"]:
    from lcspark.spark import on_spark
    from lcspark.spark.session import SparkMissing
    from lcspark.workflows.engine import in_process

    if no_spark and master:
        raise InputError("--no-spark and --master contradict each other; give one")
    try:
        yield in_process if no_spark else on_spark(master)
    except SparkMissing as error:
        raise InputError(f"{error}\nOr add --no-spark, which gives the same results without it.") from None


@contextmanager
def storage_failures_reported() -> Iterator[None]:
    """A full disk, a lost connection or a damaged file exits 1 with a message."""
    from deltalake.exceptions import DeltaError
    from pyarrow import ArrowException

    try:
        yield
    except (OSError, DeltaError, ArrowException) as error:
        cause = " ".join(re.sub(r"\x1b\[\d+m", "", str(error)).split())  # deltalake colours its messages
        warn(f"error: {cause}\nNothing is lost. Fix the cause and run the command again.")
        raise typer.Exit(1) from None
