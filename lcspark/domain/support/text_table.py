"""Tables as plain text."""

import io
from collections.abc import Collection, Sequence
from itertools import zip_longest

_ANY_WIDTH = 10**9  # columns are never cut to fit the terminal: an id has to be copied whole


def aligned(rows: Sequence[Sequence[str]], to_the_right: Collection[int] = ()) -> str:
    """The first row is the header. Cells are single lines, and are shown as they are, never as rich's markup."""
    from rich.console import Console
    from rich.table import Column, Table
    from rich.text import Text

    columns = [Text("\n".join(cells)) for cells in zip_longest(*rows, fillvalue="")]
    sides = (Column(justify="right" if place in to_the_right else "left") for place in range(len(columns)))
    table = Table(*sides, box=None, show_header=False, pad_edge=False)
    table.add_row(*columns)  # a cell for each column takes half the time of one for each value
    Console(file=(text := io.StringIO()), width=_ANY_WIDTH, color_system=None, force_jupyter=False).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().removesuffix("\n").split("\n"))
