"""Sending a live feed's losses. Each address has a thread, so a slow one holds up neither the alarms nor the others."""

import threading
from collections.abc import Callable
from functools import partial

from lcspark.workflows.notify.address import Address
from lcspark.workflows.notify.outbox import Batch, Loss, Notifying, Outbox

FIRST_RETRY_S, _LONGEST_RETRY_S = 5, 300  # the wait doubles with each failure


class LiveSender:
    """Its owner saves `outbox`. With no `notifying`, that is kept as it is for a later run."""

    def __init__(self, outbox: Outbox, notifying: Notifying | None, remark: Callable[[str], None]) -> None:
        self.outbox = outbox.addressed(notifying.addresses) if notifying else outbox
        self._notifying, self._remark = notifying, remark
        self._changed, self._closing = threading.Condition(), threading.Event()
        self._threads: list[threading.Thread] = []
        self.has_started = False

    @property
    def is_busy(self) -> bool:
        return bool(self._notifying) and any(batch.count for batch in self.outbox.waiting.values())

    def add(self, notice: dict[str, object], timezone: str | None, is_new_or_worse: bool) -> None:
        """`notice` has an event's columns, and `why` if it is worse."""
        if self._notifying:
            loss = Loss.model_validate(notice | {"timezone": timezone})
            is_due = is_new_or_worse and self._notifying.wants(notice)
            with self._changed:
                self.outbox = self.outbox.each(partial(Batch.with_news, loss=loss, is_due=is_due))
                self._changed.notify_all()

    def start(self, is_history: bool) -> None:
        """Until now, losses have only been gathered."""
        self.has_started = True
        if self._notifying:
            self.outbox = self.outbox.as_history() if is_history else self.outbox
            for address in self._notifying.addresses:
                thread = threading.Thread(target=self._serve, args=(address, self._notifying), daemon=True)
                self._threads.append(thread)
                thread.start()

    def close(self) -> None:
        """Each address gets a last try."""
        with self._changed:
            self._closing.set()
            self._changed.notify_all()
        for thread in self._threads:
            thread.join()

    def _serve(self, address: Address, notifying: Notifying) -> None:
        failures = 0
        while (batch := self._next(address)).count:
            failure = address.send(notifying.in_words(batch))
            if failure is None:
                with self._changed:
                    self.outbox = self.outbox.after(address, batch)
                if failures:
                    self._remark(f"Messages reach {address.name} again")
                failures = 0
            elif self._closing.is_set():
                self._remark(f"A message to {address.name} was not sent: {failure}. The next start tries again")
                return
            else:
                if not failures:
                    self._remark(f"A message to {address.name} was not sent: {failure}. Still trying")
                self._closing.wait(min(FIRST_RETRY_S * 2**failures, _LONGEST_RETRY_S))
                failures += 1

    def _next(self, address: Address) -> Batch:
        """Empty only once it is closing."""
        with self._changed:
            self._changed.wait_for(lambda: self.outbox.waiting[address.key].count or self._closing.is_set())
            return self.outbox.waiting[address.key].next_message()
