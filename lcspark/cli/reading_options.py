"""The options of every command that reads rig files. Each defaults to None."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lcspark.cli import place_options as places
from lcspark.domain.errors import InputError

if TYPE_CHECKING:
    from lcspark.readers import Profile

Paths = Annotated[
    list[str],
    typer.Argument(metavar="PATH...", parser=places.path_or_address, help="Rig files or folders, here or in a bucket."),
]
Well = Annotated[
    str | None,
    typer.Option("--well", metavar="NAME", help="The well's name. {folder} and {stem} stand for parts of the path."),
]
Timezone = Annotated[
    str | None, typer.Option("--timezone", metavar="ZONE", help="The zone of times that have none, e.g. Europe/Oslo.")
]
DateOrder = Annotated[
    str | None, typer.Option("--date-order", metavar="mdy|dmy|ymd", help="How to read a date such as 03/01/2019.")
]
Encoding = Annotated[
    str | None,
    typer.Option("--encoding", metavar="NAME", help="The encoding of text that is not Unicode, e.g. cp1251."),
]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", metavar="CHANNEL=HEADER", help="The column for a channel, or for time, date or well."),
]
Units = Annotated[
    list[str] | None, typer.Option("--unit", metavar="CHANNEL=UNIT", help="A channel's unit, e.g. pit_volume=bbl.")
]
ProfileFile = Annotated[
    Path | None,
    typer.Option("--profile", metavar="FILE", parser=places.path, help="A TOML file of these settings, and more."),
]


def profile_from_options(
    well: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    column: list[str] | None = None,
    unit: list[str] | None = None,
    profile: Path | None = None,
    encoding: str | None = None,
) -> "Profile":
    from lcspark.readers import make_profile

    columns, units = _pairs("--column", "HEADER", column), _pairs("--unit", "UNIT", unit)
    return make_profile(
        profile, well=well, timezone=timezone, date_order=date_order, encoding=encoding, columns=columns, units=units
    )


def _pairs(option: str, what: str, texts: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts or ():
        channel, equals, value = text.partition("=")
        if not equals:
            raise InputError(f"{option} {text!r} should have the form CHANNEL={what}")
        if pairs.setdefault(channel.strip().lower(), value) != value:
            raise InputError(f"{option} is given twice for {channel}; use --profile to set it by file pattern")
    return pairs
