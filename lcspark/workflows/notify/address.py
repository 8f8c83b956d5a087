"""Where messages go. An address holds a secret, so its text is never said, logged or stored."""

import hashlib
import logging
import re
import threading
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from lcspark.domain.errors import InputError

LONGEST_SEND_S = 20
_LOGGERS = ("apprise", "urllib3", "requests_oauthlib", "oauthlib")  # they quote addresses, and what servers reply
_HTTP_STATUS = re.compile(r"\berror=([1-5]\d\d)\b")  # as apprise words it


class Message(NamedTuple):
    title: str
    body: str  # plain text


class Address:
    def __init__(self, url: str, place: int) -> None:
        import apprise

        for logger in map(logging.getLogger, _LOGGERS):
            logger.handlers, logger.propagate = [logging.NullHandler()], False
        # With these, apprise starts no thread of its own, which a server that never finishes could keep from ending.
        asset = apprise.AppriseAsset(
            app_id="lcspark",
            app_desc="lcspark",
            async_mode=False,
            service_timeout=0,
            http_redirects=False,  # following one turns the POST into a GET, whose answer would pass for delivery
            image_url_mask="",
            image_url_logo="",
        )
        service = None
        with suppress(Exception):  # its text may quote the address
            service = apprise.Apprise.instantiate(url, asset=asset)
        if service is None:
            raise InputError(
                f"address {place} of --notify cannot be used. It is not shown, since it may hold a secret. Give an "
                "apprise URL, such as mailtos://USER:PASSWORD@DOMAIN, or jsons://HOST/PATH for an https:// webhook"
            )
        if service.overflow_mode == apprise.OverflowMode.UPSTREAM:  # a service may refuse a long message for ever
            service.overflow_mode = apprise.OverflowMode.SPLIT
        self._apprise = apprise.Apprise(service, asset=asset)
        self.name = f"address {place} ({service.service_name})"
        # A slow digest, as for a password.
        self.key = hashlib.scrypt(url.encode(errors="replace"), salt=b"lcspark", n=2**14, r=8, p=1, dklen=8).hex()

    def send(self, message: Message) -> str | None:
        """Gives why it failed, or None."""
        outcome: list[str | None] = []
        sender = threading.Thread(target=lambda: outcome.append(self._send(message)), daemon=True)
        sender.start()
        sender.join(LONGEST_SEND_S)
        return outcome[0] if outcome else f"it did not finish answering in {LONGEST_SEND_S} s"

    def _send(self, message: Message) -> str | None:
        try:
            result = self._apprise.notify(message.body, message.title, notify_type="warning", body_format="text")
        except Exception as error:
            return f"apprise raised {type(error).__name__}"
        if result:
            return None
        status = _HTTP_STATUS.search(" ".join(entry.message for entry in result.logs()))
        return f"it answered with HTTP status {status[1]}" if status else "it could not be reached, or refused"


def addresses(urls: Sequence[str]) -> list[Address]:
    """An empty one is refused like any other, since it is often a shell variable that was never set."""
    given = dict.fromkeys(url.strip() for url in urls)
    return [Address(url, place) for place, url in enumerate(given, 1)]
