"""`--notify`, which `nightly` and `watch` share."""

from typing import TYPE_CHECKING, Annotated, Literal

import typer

if TYPE_CHECKING:
    from lcspark.workflows.notify.outbox import Notifying

Urls = Annotated[
    list[str] | None,
    typer.Option(
        "--notify",
        metavar="URL",
        envvar="LCSPARK_NOTIFY",
        help="Send likely losses that are new or worse to this apprise URL: mail, Slack, Teams or a webhook. "
        "Repeat it for more. Prefer the variable LCSPARK_NOTIFY, because other users can see a command line.",
    ),
]
LeastSeverity = Annotated[
    Literal["seepage", "partial", "severe", "total"],
    typer.Option("--notify-severity", envvar="LCSPARK_NOTIFY_SEVERITY", help="The lowest severity to send."),
]


def notifying_from_options(urls: list[str] | None, least_severity: str) -> "Notifying | None":
    from lcspark.workflows.notify.address import addresses

    if not (given := addresses(urls or ())):
        return None
    from lcspark.report.messages import in_words
    from lcspark.workflows.notify.outbox import Notifying

    return Notifying(given, least_severity, in_words)
