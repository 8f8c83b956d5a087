"""What `train`, `sweep` and `evaluate` share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lcspark.cli.console import say

if TYPE_CHECKING:
    from lcspark.evaluation.judgement import Judgement
    from lcspark.training.config import Config

Address = Annotated[
    str | None, typer.Option("--address", metavar="HOST:PORT", help="A Ray cluster to join. Default: start one here.")
]


def read_settings(path: Path, form: "type[Config]") -> "Config":
    from lcspark.training.config import load_config
    from lcspark.workflows.demo.examples import refuse_uncopied

    refuse_uncopied(path)
    return load_config(path, form)


def show_judgement(name: str, judgement: "Judgement", wells: str) -> None:
    from lcspark.evaluation.judgement import SEMI_SYNTHETIC
    from lcspark.evaluation.tables import side_by_side

    say(f"On {wells}, with 95% intervals:\n{side_by_side(judgement.columns(name))}")
    if judgement.injected_losses:
        say(SEMI_SYNTHETIC)
    say(f"It {judgement.in_words}.")


def next_step(model: str, judgement: "Judgement | None") -> str:
    """Promoting is suggested only for a model that was found to be better."""
    standing = judgement.standing if judgement else None
    if standing == "better":
        return f"`lcspark models promote {model}` puts it to use"
    if standing in ("worse", "tie"):
        return "keep the bundled model"
    return f"`lcspark models try {model}` shows the events that it would change"
