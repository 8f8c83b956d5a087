"""What a field says about its files: the `[[files]]` tables of a profile, and the options that add to them."""

import re
from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import chain
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, ValidationError, field_validator

from lcspark.domain import units as known_units
from lcspark.domain.channels import CHANNELS, is_extra
from lcspark.domain.errors import InputError
from lcspark.domain.settings import FieldSettings, ZoneName
from lcspark.domain.support.places import local_path
from lcspark.readers.channels.names import ROLES, vocabulary
from lcspark.readers.settings_file import first_cause, load_settings

DateOrder = Literal["mdy", "dmy", "ymd"]
# The columns of a long table, which are gone once it is wide.
LONG_ROLES = ("tag", "value", "unit", "quality", "good", "questionable")
_WITS_SYSTEMS = ("metric", "fps")
_EXTRAS = ", or extra_NAME (letters, digits and _) to keep any other column"


class FileRule(BaseModel):
    """How to read the files whose path ends in `pattern`. conf/profile-example.toml explains each setting."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    pattern: str | tuple[str, ...] = "*"
    well: str | None = None  # may hold {folder} and {stem}
    well_pattern: str | None = None
    rename: dict[str, str] = {}
    timezone: ZoneName | None = None
    date_order: DateOrder | None = None
    clock: Literal["hhmm", "hhmmss"] | None = None  # for a time of day in digits alone
    start: str | None = None  # for a log of elapsed time
    decimal: Literal[".", ","] | None = None
    encoding: str | None = None
    nulls: tuple[float, ...] = ()
    columns: dict[str, str | tuple[str, ...]] = {}  # "" leaves the channel out; several are summed
    units: dict[str, str] = {}

    @field_validator("well")
    @classmethod
    def _named(cls, well: str | None) -> str | None:
        if well is not None and not well.strip():
            raise ValueError("the well's name is empty")
        return well

    @field_validator("well_pattern")
    @classmethod
    def _one_group(cls, pattern: str | None) -> str | None:
        try:
            if pattern is not None and re.compile(pattern).groups != 1:
                raise ValueError("put one pair of brackets around the well's name, as in '(Well-\\d+)_'")
        except re.error as error:
            raise ValueError(f"not a regular expression: {error}") from None
        return pattern

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, encoding: str | None) -> str | None:
        try:
            "a".encode(encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(f"unknown encoding {encoding!r}; use a name such as cp1252 or gb18030") from None
        return encoding

    @field_validator("columns")
    @classmethod
    def _known_columns(cls, columns: dict[str, Any]) -> dict[str, Any]:
        return {
            name.lower() if is_extra(name.lower()) else _one_of(name, (*CHANNELS, *ROLES, *LONG_ROLES), _EXTRAS): header
            for name, header in columns.items()
        }

    @field_validator("units")
    @classmethod
    def _known_units(cls, units: dict[str, str]) -> dict[str, str]:
        given = {_one_of(name, (*CHANNELS, "wits")): unit.strip() for name, unit in units.items() if unit.strip()}
        if system := given.pop("wits", "").lower():
            if system not in _WITS_SYSTEMS:
                raise ValueError(f"the units of WITS are {' or '.join(_WITS_SYSTEMS)}, not {system!r}")
            given = {name: wits[system] for name in CHANNELS if (wits := vocabulary()[name].get("wits"))} | given
        for channel, unit in given.items():
            if known_units.conversion(unit, channel) is None:
                raise ValueError(f"{unit!r} is not a known unit of {channel}; use {known_units.examples(channel)}")
        return given

    def __hash__(self) -> int:
        return hash(
            (self.pattern, self.well, self.timezone, *self.columns, *self.units, *sorted(self.model_fields_set))
        )

    def claims(self) -> dict[str, tuple[str, ...]]:
        """The headers given for each channel or role. None are given for one that is to be left out."""
        return {
            name: tuple(filter(str.strip, (headers,) if isinstance(headers, str) else headers))
            for name, headers in self.columns.items()
            if name not in LONG_ROLES
        }

    def matches(self, path: str) -> bool:
        patterns = (self.pattern,) if isinstance(self.pattern, str) else self.pattern
        return any(
            fnmatchcase(path.casefold(), lead + pattern.casefold().removeprefix("./"))
            for pattern in patterns
            for lead in ("", "*/")
        )


class Profile(FieldSettings):
    """The rules for a field's wells and files. Where several match a file, a later one overrides what it names."""

    files: tuple[FileRule, ...] = ()

    def for_file(self, path: str) -> FileRule:
        """Files that the same rules match get the same object."""
        return _combined(tuple(rule for rule in self.files if rule.matches(path)))


@lru_cache(maxsize=1024)
def _combined(rules: tuple[FileRule, ...]) -> FileRule:
    chosen: dict[str, Any] = {}
    for rule in rules:
        given = rule.model_dump(exclude_unset=True, exclude={"pattern"})
        if given.get("well_pattern"):
            chosen.pop("well", None)
        claims = [headers for name, headers in rule.claims().items() if not is_extra(name)]
        reclaimed = {header.strip().casefold() for header in chain(*claims)}
        for name, headers in FileRule(columns=chosen.get("columns", {})).claims().items():
            if reclaimed & {header.strip().casefold() for header in headers} and not is_extra(name):
                del chosen["columns"][name]
        for name, value in given.items():
            chosen[name] = chosen.get(name, {}) | value if isinstance(value, dict) else value
    return FileRule.model_validate(chosen)


def make_profile(
    profile: Profile | Path | str | None = None,
    *,
    well: str | None = None,
    timezone: str | None = None,
    date_order: str | None = None,
    encoding: str | None = None,
    columns: Mapping[str, str | Sequence[str]] | None = None,
    units: Mapping[str, str] | None = None,
) -> Profile:
    """A profile, or the one in a TOML file, with the options as a last rule for every file."""
    if isinstance(profile, Path | str):
        profile = load_settings(local_path(profile), Profile, "profile")
    base = profile or Profile()
    order = date_order and date_order.lower()
    options = {"well": well, "timezone": timezone, "date_order": order, "columns": columns, "units": units}
    given = {
        name: value for name, value in (options | {"encoding": encoding}).items() if value is not None and value != {}
    }
    try:
        return base.model_copy(update={"files": (*base.files, FileRule.model_validate(given))}) if given else base
    except ValidationError as error:
        option = str(error.errors()[0]["loc"][0]).replace("_", "-").removesuffix("s")
        raise InputError(f"--{option}: {first_cause(error)}") from None


def _one_of(name: str, known: Sequence[str], otherwise: str = "") -> str:
    if (plain := name.strip().lower()) not in known:
        raise ValueError(f"unknown channel {name!r}; use one of {', '.join(known)}{otherwise}")
    return plain
