"""What commands show on a terminal."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import typer

from lcspark.domain.progress import Progress

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def as_text(text: str) -> str:
    """Spell out control characters, so that a well's or a file's name cannot drive the terminal."""
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def say(text: str) -> None:
    typer.echo(as_text(text))


def warn(text: str) -> None:
    typer.echo(as_text(text), err=True)


@contextmanager
def progress_bar(description: str) -> Iterator[Progress]:
    """A bar on standard error, drawn only on a terminal."""
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, disable=not console.is_terminal) as bars:
        bar = bars.add_task(description, total=None)
        yield lambda done, total: bars.update(bar, completed=done, total=total)
