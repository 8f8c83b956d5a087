"""WITSML 1.3.1 and 1.4.1 logs."""

import io
from collections.abc import Iterator
from typing import Any

from lxml import etree

from lcspark.domain.errors import InputError
from lcspark.readers.formats.delimited import Dialect
from lcspark.readers.numbers import null_marker
from lcspark.readers.problems import NotARigLog, Tally, damaged
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted
from lcspark.readers.sources import Source

_BATCH_ROWS = 20_000


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    content = source.content().lstrip(b" \t\r\n")
    if b"<!DOCTYPE" in content.replace(b"\0", b""):
        raise InputError("it has a DOCTYPE, which WITSML never needs, and XML entities are never expanded; remove it")
    logs: list[RawLog] = []
    lines: list[str] = []
    elements = etree.iterparse(
        io.BytesIO(content),
        tag=("{*}data", "{*}log"),
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
    )
    try:
        for _, element in elements:
            if element.tag.endswith("log"):
                logs += [_log(element, lines)] if element.find("{*}logCurveInfo") is not None or lines else []
                lines = []
            else:
                lines.append(" ".join((element.text or "").splitlines()).strip(" ") + "\n")
                element.clear()
    except etree.XMLSyntaxError as error:
        raise damaged(error) from None
    if not logs:
        raise NotARigLog("it is XML, but holds no WITSML 1.3.1 or 1.4.1 log")
    return logs


def _log(log: Any, lines: list[str]) -> RawLog:
    separator = (log.findtext("{*}dataDelimiter") or ",")[0]
    curves = {_text(curve, "mnemonic"): curve for curve in log.iterfind("{*}logCurveInfo")}
    if listed := _text(log, "logData/{*}mnemonicList"):
        mnemonics = [mnemonic.strip() for mnemonic in listed.replace(separator, ",").split(",")]
    else:  # 1.3.1 numbers its columns instead
        mnemonics = sorted(curves, key=lambda name: _text(curves[name], "columnIndex").zfill(6))
    units = dict(enumerate(_text(log, "logData/{*}unitList").replace(separator, ",").split(",")))
    headings = []
    for place, mnemonic in enumerate(mnemonics):
        curve = curves.get(mnemonic)
        nulls = (*null_marker(_text(curve, "nullValue")), *null_marker(_text(log, "nullValue")))
        unit = units.get(place, "").strip() or _text(curve, "unit")
        headings.append(Heading(mnemonic, unit, _text(curve, "curveDescription"), nulls))
    dialect = Dialect(separator if separator.isascii() else ",", len(headings), len(headings), len(headings), ".")

    def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
        for start in range(0, len(lines), _BATCH_ROWS):
            yield dialect.parse_lines(lines[start : start + _BATCH_ROWS], wanted, tally)

    return RawLog(
        headings,
        batches,
        label=_text(log, "name"),
        well=_text(log, "nameWell") or _text(log, "nameWellbore") or None,
        decimal=".",
        depth_indexed="depth" in _text(log, "indexType").casefold(),
    )


def _text(element: Any, path: str) -> str:
    return "" if element is None else (element.findtext("{*}" + path) or "").strip()
