"""How long work tells its caller how far it has got."""

from collections.abc import Callable

Progress = Callable[[int, int], None]  # (done, total), in any one unit


def no_progress(done: int, total: int) -> None:
    """The default, for callers that show nothing."""
