"""The one error that users are meant to see."""


class InputError(ValueError):
    """Refused input or a missing prerequisite. The message names the cause and the remedy."""
