"""Sending a lake's changes, after they have been committed.

The outbox is a ledger of its own. It takes each row of `event_changes` once, and lets go of a loss once it has been
sent. So a run that dies loses no message, and repeats at most the one that it had sent but not yet recorded.
"""

import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import numpy as np

from lcspark.domain.context import CONTEXT
from lcspark.domain.errors import InputError
from lcspark.lake import Lake
from lcspark.lake.intake import FILES, zoneless_wells
from lcspark.lake.ledger import Contents, Ledger
from lcspark.lake.scoring import Scoring, scoring_ledger
from lcspark.lake.tables import Overtaken, until_not_overtaken
from lcspark.workflows.context.placing import WellContext, by_well, depth_of
from lcspark.workflows.nightly.changes import changes_since
from lcspark.workflows.notify.address import LONGEST_SEND_S, Address
from lcspark.workflows.notify.outbox import Batch, Loss, Notifying, Outbox

_LEDGER = "outbox"
# A run claims the outbox for each send, so that one which overlaps it waits. A dead run's claim lapses.
CLAIM_S = LONGEST_SEND_S + 5
_POLL_S = 0.5


class _Stored(Contents):
    outbox: Outbox = Outbox()
    sequence: int = 0  # of the last changes that it has taken
    claimed_at: float = 0  # seconds since 1970

    def files(self) -> dict[Any, Any]:
        return {}


@dataclass
class Delivery:
    sent: int = 0  # messages
    waiting: int = 0  # losses, counted for each address
    failures: dict[str, str] = field(default_factory=dict)  # by the address's name


def subscribe(lake: Lake) -> None:
    """Comes before scoring. Changes from before the first run that notifies are never sent."""
    # Another run may have done it. A damaged outbox is reported after the scoring, which it must not stop.
    with suppress(Overtaken, InputError):
        if not (ledger := _ledger(lake)).version:
            ledger.commit(_Stored(sequence=scoring_ledger(lake).version))


def deliver(lake: Lake, notifying: Notifying) -> Delivery:
    """An address that fails is left until the next run, and the others go on."""
    delivery = Delivery()
    while True:
        outbox, address = until_not_overtaken(partial(_claim, lake, notifying, delivery))
        if address is None:
            delivery.waiting = sum(batch.count for batch in outbox.waiting.values())
            return delivery
        batch = outbox.waiting[address.key].next_message()
        if failure := address.send(notifying.in_words(batch)):
            delivery.failures[address.name], batch = failure, Batch()
        else:
            delivery.sent += 1
        until_not_overtaken(partial(_release, lake, address, batch))


def _ledger(lake: Lake) -> Ledger[_Stored]:
    return Ledger(lake, _LEDGER, _Stored())


def _claim(lake: Lake, notifying: Notifying, delivery: Delivery) -> tuple[Outbox, Address | None]:
    """Take in any new changes. Gives the address to send to next, if there is one."""
    ledger = _unclaimed(lake)
    stored, scoring = ledger.contents, scoring_ledger(lake)
    outbox = stored.outbox.addressed(notifying.addresses)
    if changes := changes_since(lake.files, scoring.contents, stored.sequence):
        outbox = _with_changes(outbox, changes, scoring.contents, lake, notifying)
        outbox = outbox.as_history() if scoring.contents.history_sequence > stored.sequence else outbox
    untried = (address for address in notifying.addresses if address.name not in delivery.failures)
    address = next((it for it in untried if outbox.waiting[it.key].count), None)
    after = _Stored(outbox=outbox, sequence=scoring.version, claimed_at=time.time() if address else 0)
    if after != stored:
        ledger.commit(after)
    return outbox, address


def _unclaimed(lake: Lake) -> Ledger[_Stored]:
    """The wait for any one claim is timed here too, since its machine's clock may be ahead."""
    first_seen: dict[float, float] = {}
    while True:
        ledger = _ledger(lake)
        claimed_at = ledger.contents.claimed_at
        waited_s = time.monotonic() - first_seen.setdefault(claimed_at, time.monotonic())
        if max(waited_s, time.time() - claimed_at) >= CLAIM_S:
            return ledger
        time.sleep(_POLL_S)


def _release(lake: Lake, address: Address, sent: Batch) -> None:
    ledger = _ledger(lake)
    outbox = ledger.contents.outbox.after(address, sent) if sent.count else ledger.contents.outbox
    ledger.commit(_Stored(outbox=outbox, sequence=ledger.contents.sequence))


def _with_changes(
    outbox: Outbox, changes: Sequence[dict[str, Any]], scoring: Scoring, lake: Lake, notifying: Notifying
) -> Outbox:
    tops = by_well(lake.read("tops", CONTEXT["tops"]), "top_m")
    contexts = {well: WellContext(tops=rows.to_pylist()) for well, rows in tops.items()}
    zoneless = zoneless_wells(lake.read(FILES.name, FILES.schema).to_pylist())
    for change in changes:
        if change["change"] == "removed":
            outbox = outbox.each(partial(Batch.without, event_id=change["event_id"]))
            continue
        scored, context = scoring.wells.get(change["well"]), contexts.get(change["well"], WellContext())
        more = {
            "why": change["why"].split(", ") if change["why"] else (),
            "timezone": scored.settings.shown_zone(change["well"] in zoneless) if scored else "UTC",
            "formation": context.formations(np.array([depth_of(change)], np.float64))[0],
        }
        loss = Loss.model_validate(change | more)
        is_due = change["change"] in ("new", "worse") and notifying.wants(change)
        outbox = outbox.each(
            partial(Batch.with_news, loss=loss, is_due=is_due, previous_id=change["previous_event_id"])
        )
    return outbox
