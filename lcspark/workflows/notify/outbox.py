"""The losses that wait to be sent to each address. It stays small however long an address is down."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Self

from pydantic import BaseModel, Field

from lcspark.domain.tables import SEVERITIES
from lcspark.workflows.notify.address import Address, Message

MOST_MESSAGES = 20  # more losses than this at once go as one summary, which lists this many


class Loss(BaseModel, frozen=True):
    """What a message says. But for the first four, these are columns of `events`."""

    timezone: str | None  # None where its times were written with none
    formation: str | None = None
    why: tuple[str, ...] = ()  # it is worse; none if it is new
    updates: int = 0  # how often it has got worse while it waited
    event_id: str
    well: str
    alarm_time: datetime
    last_seen_time: datetime
    status: str
    confidence: str | None
    severity: str
    hole_depth_m: float | None
    bit_depth_m: float | None
    rate_m3_h: float
    peak_rate_m3_h: float | None
    latest_rate_m3_h: float | None
    volume_m3: float
    evidence: str


class Batch(BaseModel, frozen=True):
    """Losses that wait for one address, or those of them that go in one message."""

    losses: tuple[Loss, ...] = ()  # those that have not ended first, then the latest
    unlisted: int = 0  # how many more there are
    is_history: bool = False  # so they go as one summary

    def with_news(self, loss: Loss, is_due: bool, previous_id: str | None = None) -> "Batch":
        """A loss that already waits is sent once, with its latest figures, even if those alone are not `is_due`."""
        waiting = next((it for it in self.losses if it.event_id == (previous_id or loss.event_id)), None)
        if not is_due and (waiting is None or loss.confidence == "suspected"):
            return self
        if waiting:
            why = tuple(dict.fromkeys(waiting.why + loss.why)) if waiting.why else ()
            loss = loss.model_copy(update={"why": why, "updates": waiting.updates + is_due})
        losses = [loss, *(it for it in self.losses if it is not waiting)]
        losses.sort(key=lambda it: (it.status != "ended", it.last_seen_time), reverse=True)
        unlisted = self.unlisted + len(losses[MOST_MESSAGES:])
        return self.model_copy(update={"losses": tuple(losses[:MOST_MESSAGES]), "unlisted": unlisted})

    def without(self, event_id: str) -> "Batch":
        return self.model_copy(update={"losses": tuple(it for it in self.losses if it.event_id != event_id)})

    def next_message(self) -> "Batch":
        return self if self.is_history or self.unlisted else Batch(losses=self.losses[:1])

    def after(self, sent: "Batch") -> "Batch":
        """A loss that got worse during the send still waits."""
        gone = {(it.event_id, it.updates) for it in sent.losses}
        losses = tuple(it for it in self.losses if (it.event_id, it.updates) not in gone)
        return Batch(losses=losses, unlisted=max(self.unlisted - sent.unlisted, 0))

    @property
    def count(self) -> int:
        return len(self.losses) + self.unlisted


class Outbox(BaseModel, frozen=True):
    waiting: dict[str, Batch] = Field(default_factory=dict)  # by the address's key

    def addressed(self, addresses: Sequence[Address]) -> Self:
        """A new address takes over from one that is no longer given, as when a secret has been corrected."""
        keys = [address.key for address in addresses]
        left = [batch for key, batch in self.waiting.items() if key not in keys]
        orphan = max(left, key=lambda batch: batch.count, default=Batch())
        return self.model_copy(update={"waiting": {key: self.waiting.get(key, orphan) for key in keys}})

    def each(self, change: Callable[[Batch], Batch]) -> Self:
        return self.model_copy(update={"waiting": {key: change(batch) for key, batch in self.waiting.items()}})

    def as_history(self) -> Self:
        """What waits now goes as one summary."""
        return self.each(lambda batch: batch.model_copy(update={"is_history": batch.count > 1}))

    def after(self, address: Address, sent: Batch) -> Self:
        """Another run may have changed the addresses meanwhile."""
        waiting = {key: batch.after(sent) if key == address.key else batch for key, batch in self.waiting.items()}
        return self.model_copy(update={"waiting": waiting})


@dataclass(frozen=True)
class Notifying:
    """What the user asked for."""

    addresses: Sequence[Address]
    least_severity: str
    in_words: Callable[[Batch], Message]

    def wants(self, event: Mapping[str, Any]) -> bool:
        is_grave_enough = SEVERITIES.index(event["severity"]) >= SEVERITIES.index(self.least_severity)
        return event["confidence"] == "likely" and is_grave_enough
