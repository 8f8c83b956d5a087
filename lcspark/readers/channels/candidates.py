"""The columns that could serve each channel."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, replace

from lcspark.domain.channels import CHANNELS, UNITS
from lcspark.readers.channels import names
from lcspark.readers.channels.names import Meaning
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Heading, RawLog

# A rig with no sensor for the first often fills it from one of the others.
_COPIED_FROM = {
    "flow_out": ("flow_in", "pump_rate"),
    "flow_out_pct": ("flow_in", "pump_rate"),
    "density_out": ("density_in",),
    "pit_volume": ("trip_tank",),
}


@dataclass(frozen=True)
class Candidate:
    position: int
    header: str
    meaning: Meaning
    claimed: bool = False  # by --column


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


def originals_of(candidates: Mapping[str, list[Candidate]]) -> dict[int, list[int]]:
    """For a column, those that it might be a copy of."""
    found: dict[int, list[int]] = defaultdict(list)
    for channel, others in _COPIED_FROM.items():
        originals = [it.position for other in others for it in candidates.get(other, ())]
        for copy in candidates.get(channel, ()):
            found[copy.position] += [place for place in originals if place != copy.position]
    return found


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
