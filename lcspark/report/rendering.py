"""What all the pages share: the templates' environment, the writing of a page, and the name of a well's."""

import hashlib
import re
import secrets
from collections.abc import Mapping
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
from markupsafe import Markup

from lcspark.domain.oilfield import UnitSystem
from lcspark.domain.support.whole_file import whole_file
from lcspark.report import wording
from lcspark.report.wording import Units

_TEMPLATES, _ASSETS = Path(__file__).with_name("templates"), Path(__file__).with_name("assets")


class _Environment(jinja2.Environment):
    def getattr(self, obj: Any, attribute: str) -> Any:
        """Jinja tries a row's attributes before its keys, which is slow over a field's thousands of events."""
        return obj[attribute] if type(obj) is dict and attribute in obj else super().getattr(obj, attribute)


def environment(system: UnitSystem) -> jinja2.Environment:
    """With all that `base.html` needs."""
    templates = _Environment(
        loader=jinja2.FileSystemLoader(_TEMPLATES),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    units = Units(system)
    filters = (
        units.volume,
        units.rate,
        units.depth,
        tags,
        wording.age,
        wording.clock,
        wording.cost,
        wording.duration,
        wording.plain,
    )
    templates.filters |= {it.__name__: it for it in filters}
    templates.globals |= {
        "units": units,
        "built": datetime.now(UTC),
        "asset": _asset,
        "nonce": secrets.token_hex(16),  # only scripts that bear it may run, and no text in the data can know it
    }
    return templates


def tags(event: Mapping[str, Any]) -> Markup:
    ballooning, status = "ballooning" if event["ballooning"] else None, event["status"]
    return _tags(
        event["severity"], event["confidence"], None if status == "ended" else status, ballooning, event["verdict"]
    )


@cache
def _tags(*words: str | None) -> Markup:
    tag = Markup('<span class="tag {}">{}</span>')
    return Markup(" ").join(tag.format(word, wording.plain(word)) for word in words if word)


@cache
def _asset(name: str) -> str:
    return (_ASSETS / name).read_text(encoding="utf-8")


def write_page(templates: jinja2.Environment, name: str, path: Path, **facts: Any) -> None:
    with whole_file(path) as file:
        for text in templates.get_template(name).generate(**facts):
            file.write(text.encode(errors="backslashreplace"))  # a file's name need not be UTF-8


def page_key(well: str) -> str:
    stem = re.sub(r"[^a-z0-9]+", "-", well.lower()).strip("-")[:40] or "well"
    return f"{stem}-{hashlib.sha256(well.encode()).hexdigest()[:10]}"
