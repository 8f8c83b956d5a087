"""What a column's header means. The names themselves are data, in names.toml."""

import re
import tomllib
import unicodedata
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from itertools import product
from pathlib import Path
from typing import Any

from lcspark.domain import units
from lcspark.domain.channels import CHANNELS

ROLES = ("time", "date", "well")  # what a column can serve, besides a channel
LESSER = 100  # added to the rank of a maximum, or of a column known only by its description
MAX_PUMPS = 6
_LONGEST_HEADER = 160
_OTHER_RETURNS = {"flow_out": "flow_out_pct", "flow_out_pct": "flow_out"}
_LAST_BRACKET = re.compile(r"(.*?)\s*(?:\(((?:[^()]|\([^()]*\))*)\)|\[([^\[\]]*)\]|\{([^{}]*)\}|【(.*)】)")


@dataclass(frozen=True)
class Meaning:
    """One thing that a header could stand for."""

    channel: str  # or a role: time, date or well
    rank: int  # lower is better
    vague: bool = False
    pump: int | None = None  # one of several columns to be summed
    by_unit: bool = False  # the name fits two channels, and the unit tells which
    unit: str | None = None  # as the file states it


@cache
def vocabulary() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("names.toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=20_000)
def plain(header: str) -> str:
    """A header without its quotes and odd spaces."""
    return " ".join(unicodedata.normalize("NFKC", header).split()).strip("\"'`“”‘’\ufeff ")


def claimed_by(claim: str, header: str) -> bool:
    """Whether a header is the one that a user typed, whatever its quotes, outer spaces and case."""
    return plain(claim).casefold() == plain(header).casefold()


def split_unit(header: str) -> tuple[str, str | None]:
    """A header's name, and what stands in its last brackets unless that only qualifies the name."""
    name = plain(header)
    if len(name) > _LONGEST_HEADER or not (match := _LAST_BRACKET.fullmatch(name)):
        return name, None
    inside = next(group for group in match.groups()[1:] if group is not None)
    words = _words(inside)
    if inside.strip() and (not words or set(words) <= {*vocabulary()["lesser"], "active"}) and inside != "-":
        return name, None
    return match[1], bare_unit(inside)


def bare_unit(text: str | None) -> str | None:
    """A unit without the brackets around it, or None where the text says that there is none."""
    unit = plain(text or "")
    if (match := _LAST_BRACKET.fullmatch(unit[:_LONGEST_HEADER])) and not match[1]:
        unit = unit[1:-1].strip()
    return None if unit.casefold() in vocabulary()["no_unit"] else unit


@lru_cache(maxsize=20_000)
def meanings(header: str, unit: str | None = None, description: str = "") -> tuple[Meaning, ...]:
    """`unit` comes from a unit row or the file's metadata. Most headers have one meaning or none."""
    found = _read(header)
    if not found and description:
        found = [replace(it, rank=it.rank + LESSER) for it in _read(description) if it.channel in CHANNELS]
    found = [replace(it, unit=_stated(it, bare_unit(unit), header)) for it in found]
    fitting = [it for it in found if it.channel in ROLES or not it.unit or units.conversion(it.unit, it.channel)]
    if fitting:
        return tuple(fitting)
    for it in found:  # rigs put the paddle's percentage under the rate's name, and the reverse
        if (other := _OTHER_RETURNS.get(it.channel)) and not it.vague and units.conversion(it.unit or "", other):
            return (replace(it, channel=other, rank=it.rank + LESSER),)
    # An unknown unit must be reported, but a known unit of another kind shows that a vague name means something else.
    return tuple(it for it in found if not (it.vague and units.is_unit(it.unit or "")))


@lru_cache(maxsize=20_000)
def stated_unit(header: str, beside: str | None, channel: str) -> str | None:
    """The unit that the file gives for a column which the user has claimed for `channel`."""
    read = _read(header)
    inside = read[0].unit if read else split_unit(header)[1] or _in_percent(header)
    return _stated(Meaning(channel, 0, unit=inside), bare_unit(beside), header)


def _stated(meaning: Meaning, beside: str | None, header: str) -> str | None:
    inside, channel = meaning.unit, meaning.channel
    if inside and beside and channel in CHANNELS:
        first, second = units.conversion(inside, channel), units.conversion(beside, channel)
        return f"{inside} or {beside}" if first and second and first != second else inside if first else beside
    implied = vocabulary()[channel].get("implies", {})
    name = "".join(_words(header))
    return (
        inside or beside or next((unit for unit, words in implied.items() if any(word in name for word in words)), None)
    )


def _read(header: str) -> list[Meaning]:
    name = re.sub(r"(?<=[^\d\s])\.\d$", "", plain(header))  # pandas numbers a repeated column
    if len(name) > _LONGEST_HEADER:
        return []
    unit, penalty = None, 0
    while True:
        stem, inside = split_unit(name)
        if found := _look_up(name):
            return [
                replace(it, rank=it.rank + penalty, unit=unit or _in_percent(name) or _zone(it, name)) for it in found
            ]
        if not (match := _LAST_BRACKET.fullmatch(name)):
            return [] if unit else _with_bare_unit(name)
        words = set(_words(name[len(match[1]) :]))
        is_unit = inside and any(_suits(inside, it) for it in _look_up(stem))  # g/L, for a density
        if (words & set(vocabulary()["other_quantity"]) and not is_unit) or (words == {"min"} and not _is_role(stem)):
            return []
        if inside and unit and not _only_describes(stem, inside):
            return []
        if words & set(vocabulary()["lesser"]) or (inside and unit):
            penalty = LESSER
        name, unit = match[1], unit or inside


def _only_describes(name: str, inside: str) -> bool:
    """Whether a bracket before the unit holds a unit or a synonym. `(casing)` or `(G/L)` makes it another quantity."""
    synonyms = {it.channel for it in _look_up(inside)}
    return any(it.channel in (*synonyms, *ROLES) or _suits(inside, it) for it in _look_up(name))


def _is_role(name: str) -> bool:
    return any(it.channel in ROLES for it in _look_up(name))


def _in_percent(name: str) -> str | None:
    return "%" if "%" in name else None


def _zone(meaning: Meaning, name: str) -> str | None:
    return "UTC" if meaning.channel == "time" and {"utc", "gmt"} & set(_words(name)) else None


def _with_bare_unit(header: str) -> list[Meaning]:
    """`SPP psi`, `pit_volume_bbl`, `立压/MPa`: a known name, then a unit that suits it."""
    for gap in reversed(list(re.finditer(r"[\s_,./:;-]+|(?=%)|(?<=[\u4e00-\u9fff])(?=[A-Za-z])", header))):
        name, unit = header[: gap.start()], header[gap.end() :]
        if re.match(r"(?!1/|1000)\d", unit):  # the 1 of `Pit volume 1 m3` numbers a pit, and scales nothing
            continue
        if name and unit and (found := [replace(it, unit=unit) for it in _look_up(name) if _suits(unit, it)]):
            return found
    return []


def _suits(unit: str, meaning: Meaning) -> bool:
    if meaning.channel in ROLES:
        return meaning.channel == "time" and not meaning.vague and unit.casefold() in ("s", "sec", "ms", "seconds")
    return units.conversion(unit, meaning.channel) is not None


def _words(text: str) -> list[str]:
    folded = unicodedata.normalize("NFKD", text.casefold().replace("%", " pct ").replace("percent", " pct "))
    words = re.findall(r"[^\W_]+", re.sub("[\u0300-\u036f]", "", re.sub(r"\+/?-|±|\bg/l\b", " change ", folded)))
    return [vocabulary()["synonyms"].get(word, word) for word in words if word not in vocabulary()["fillers"]]


def _keys(name: str) -> tuple[str, str]:
    words = _words(name) or name.casefold().split()
    return "".join(words), " ".join(sorted(words))


def _look_up(name: str) -> list[Meaning]:
    joined, unordered = _keys(name)
    return _index().get(joined) or _index().get(unordered, [])


@cache
def _index() -> dict[str, list[Meaning]]:
    index: dict[str, list[Meaning]] = defaultdict(list)
    short_forms: dict[str, list[str]] = defaultdict(list)
    for short, word in vocabulary()["synonyms"].items():
        short_forms[word].append(short)

    def add(name: str, meaning: Meaning) -> None:
        spellings = product(*([word, *short_forms[word]] for word in _words(name)))  # run together: PitVolAct
        for key in (*_keys(name), *filter(None, map("".join, spellings))):
            if all(known.channel != meaning.channel for known in index[key]):
                index[key].append(meaning)

    for channel in (*ROLES, *CHANNELS):
        entry = vocabulary()[channel]
        for rank, name in enumerate(entry["names"]):
            add(name, Meaning(channel, rank))
        for rank, name in enumerate(entry.get("vague", ())):
            add(name, Meaning(channel, rank, vague=True))
        for pump in range(1, MAX_PUMPS + 1):
            for name in entry.get("parts", ()):
                add(name.format(pump), Meaning(channel, LESSER - 1, pump=pump))
        for name, pump in entry.get("numbered", {}).items():
            add(name, Meaning(channel, LESSER - 1, pump=pump))
    for rank, name in enumerate(vocabulary()["returns"]["names"]):
        add(name, Meaning("flow_out", rank, by_unit=True))
        add(name, Meaning("flow_out_pct", LESSER // 2 + rank, by_unit=True))
    return dict(index)
