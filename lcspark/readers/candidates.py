"""The columns that could serve each channel, and the evidence that ranks them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lcspark.domain.channels import CHANNELS, UNITS
from lcspark.readers import names
from lcspark.readers.names import Meaning
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Heading, RawLog

# A rig with no sensor for the first often fills it from one of the others.
_COPIED_FROM = {
    "flow_out": ("flow_in", "pump_rate"),
    "flow_out_pct": ("flow_in", "pump_rate"),
    "density_out": ("density_in",),
    "pit_volume": ("trip_tank",),
}
_ROWS_TO_TELL_A_COPY = 20


@dataclass(frozen=True)
class Candidate:
    position: int
    header: str
    meaning: Meaning
    claimed: bool = False  # by --column


@dataclass(frozen=True)
class Evidence:
    """What has been seen of a column's values, in the file's own unit."""

    count: int = 0
    low: float = np.inf
    high: float = -np.inf
    own: bool = False  # it has varied, and not as a copy of another channel
    unreadable: str = ""  # a cell that is no number

    @classmethod
    def of(cls, values: np.ndarray, originals: Iterable[np.ndarray] = (), unreadable: str = "") -> "Evidence":
        present = values[~np.isnan(values)]
        if not len(present):
            return cls(unreadable=unreadable)
        low, high = float(present.min()), float(present.max())
        return cls(len(present), low, high, high > low and not any(_is_copy(values, it) for it in originals))

    def joined(self, other: "Evidence") -> "Evidence":
        low, high = min(self.low, other.low), max(self.high, other.high)
        both_constant = self.low == self.high and other.low == other.high
        own = self.own or other.own or (both_constant and high > low)
        return Evidence(self.count + other.count, low, high, own, self.unreadable or other.unreadable)

    @property
    def health(self) -> str:
        return "live" if self.own else "empty" if not self.count else "constant" if self.low == self.high else "copied"


def find_candidates(log: RawLog, rule: FileRule) -> dict[str, list[Candidate]]:
    """For each channel and role, best name first. A claimed column serves only its claimant."""
    found: dict[str, list[Candidate]] = defaultdict(list)
    for channel, headers in rule.claims().items():
        for number, header in enumerate(headers):
            for position in _positions(header, log.headings):
                meaning = Meaning(
                    channel, 0, pump=number if len(headers) > 1 else None, unit=_unit(log, position, channel)
                )
                found[channel].append(Candidate(position, log.headings[position].text, meaning, claimed=True))
    settled = {*found, *(channel for channel, headers in rule.claims().items() if not headers)}
    taken = {candidate.position for candidates in found.values() for candidate in candidates}
    for position, heading in enumerate(log.headings):
        for meaning in names.meanings(heading.text, heading.unit, heading.description):
            if position not in taken and meaning.channel not in settled:
                if log.stored_units and heading.text == meaning.channel and meaning.channel in CHANNELS:
                    meaning = replace(meaning, unit=meaning.unit or UNITS[meaning.channel])
                elif log.stored_units and heading.text in CHANNELS:
                    continue
                found[meaning.channel].append(Candidate(position, heading.text, meaning))
    return {name: sorted(them, key=_standing) for name, them in found.items()}


def _standing(candidate: Candidate) -> tuple[bool, int, bool]:
    preferred = candidate.header.casefold().startswith(names.vocabulary()["preferred_prefix"])
    return candidate.meaning.vague, candidate.meaning.rank, not preferred


def originals_of(
    values: Mapping[int, np.ndarray], candidates: Mapping[str, list[Candidate]], position: int
) -> list[np.ndarray]:
    """The columns that the one at `position` might be a copy of."""
    serves = [channel for channel, them in candidates.items() if any(it.position == position for it in them)]
    return [
        values[original.position]
        for channel in serves
        for other in _COPIED_FROM.get(channel, ())
        for original in candidates.get(other, ())
        if original.position in values and original.position != position
    ]


def _positions(claim: str, headings: list[Heading]) -> list[int]:
    """A claim may leave off the header's unit."""
    for form in (lambda text: text, lambda text: names.split_unit(text)[0]):
        if found := [place for place, heading in enumerate(headings) if names.claimed_by(claim, form(heading.text))]:
            return found
    return []


def _unit(log: RawLog, position: int, channel: str) -> str | None:
    heading = log.headings[position]
    if log.stored_units and heading.text in CHANNELS and not heading.unit:
        return UNITS[heading.text]
    return names.stated_unit(heading.text, heading.unit, channel)


def _is_copy(values: np.ndarray, original: np.ndarray) -> bool:
    """Equal, or the same up to scale, offset and rounding."""
    both = ~np.isnan(values) & ~np.isnan(original)
    if both.any() and np.array_equal(values[both], original[both]):
        return True
    if both.sum() < _ROWS_TO_TELL_A_COPY:
        return False
    with np.errstate(all="ignore"):
        in_step = np.corrcoef(values[both], original[both])[0, 1] > 1 - 1e-7
    return bool(in_step) and len(np.unique(values[both][:5000])) >= _ROWS_TO_TELL_A_COPY
