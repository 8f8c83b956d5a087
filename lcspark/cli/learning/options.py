"""What `train`, `sweep` and `evaluate` share."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lcspark.cli.console import warn

if TYPE_CHECKING:
    from lcspark.evaluation.figures import Figures
    from lcspark.training.config import Config

Address = Annotated[
    str | None, typer.Option("--address", metavar="HOST:PORT", help="A Ray cluster to join. Default: start one here.")
]


def read_settings(path: Path, form: "type[Config]") -> "Config":
    from lcspark.training.config import load_config
    from lcspark.workflows.demo.examples import refuse_uncopied

    refuse_uncopied(path)
    return load_config(path, form)


def warn_if_no_better(figures: "Mapping[str, Figures]") -> None:
    """Given a new model's figures, then the bundled model's, or none."""
    if len(figures) == 2:
        new, bundled = figures.values()
        if new.is_no_better_than(bundled):
            warn("On these wells the bundled model caught as many losses or more, with no more false alarms.")
