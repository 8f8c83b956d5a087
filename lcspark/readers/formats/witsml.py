"""WITSML logs: 1.3.1 and 1.4.1, whose rows are delimited text, and 2, whose channel sets hold JSON."""

import io
import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from lxml import etree

from lcspark.domain.errors import InputError
from lcspark.readers.channels.numbers import null_marker
from lcspark.readers.formats.dialect import Dialect
from lcspark.readers.problems import NotARigLog, Tally, damaged, quoted
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Heading, RawLog, Wanted, row_count
from lcspark.readers.sources import Source

_BATCH_ROWS = 20_000
_STAND_IN = "\x1f"  # for a delimiter that Arrow cannot take; XML cannot hold this character

_Blocks = dict[tuple[str, str], list[str]]  # a log's rows, by the mnemonicList and unitList above them


def open_logs(source: Source, rule: FileRule) -> list[RawLog]:
    content = source.content().lstrip(b" \t\r\n")
    if b"<!DOCTYPE" in content.replace(b"\0", b""):
        raise InputError("it has a DOCTYPE, which WITSML never needs, and XML entities are never expanded; remove it")
    logs: list[RawLog] = []
    lines: list[str] = []
    blocks: _Blocks = defaultdict(list)
    elements = etree.iterparse(
        io.BytesIO(content),
        tag=("{*}data", "{*}logData", "{*}log", "{*}ChannelSet"),
        resolve_entities=False,
        load_dtd=False,
        no_network=True,
        remove_comments=True,
        huge_tree=True,  # a channel set's rows are one text, which may pass libxml2's 10 MB
    )
    try:
        for _, element in elements:
            if element.tag.endswith("data"):
                lines.append(" ".join((element.text or "").splitlines()).strip(" ") + "\n")
                element.clear()
            elif element.tag.endswith("logData"):
                blocks[_text(element, "mnemonicList"), _text(element, "unitList")] += lines
                lines = []
            elif element.tag.endswith("log"):
                if blocks or element.find("{*}logCurveInfo") is not None:
                    logs.append(_log(element, blocks))
                lines, blocks = [], defaultdict(list)
            elif element.find("{*}Channel") is not None:
                logs.append(_channel_set(element))
    except etree.XMLSyntaxError as error:
        raise damaged(error) from None
    if not logs:
        raise NotARigLog("it is XML, but holds no WITSML log")
    return logs


def _log(log: Any, blocks: _Blocks) -> RawLog:
    """Each logData element may list other curves, or the same ones in another order."""
    delimiter = log.findtext("{*}dataDelimiter") or ","
    delimiter = delimiter.strip() or delimiter[0]
    separator = delimiter if len(delimiter) == 1 and delimiter.isascii() else _STAND_IN
    curves = {_text(curve, "mnemonic"): curve for curve in log.iterfind("{*}logCurveInfo")}
    numbered = sorted(curves, key=lambda name: _text(curves[name], "columnIndex").zfill(6))  # 1.3.1 has no list
    headings: dict[str, Heading] = {}
    parts = []
    for (listed, listed_units), lines in (blocks or {("", ""): []}).items():
        mnemonics = [it.strip() for it in listed.replace(delimiter, ",").split(",")] if listed else numbered
        units = dict(enumerate(listed_units.replace(delimiter, ",").split(",")))
        for place, mnemonic in enumerate(mnemonics):
            heading = _heading(log, mnemonic, curves.get(mnemonic), units.get(place, "").strip())
            if headings.setdefault(mnemonic, heading).unit != heading.unit and mnemonics.index(mnemonic) == place:
                raise InputError(f"its curve {quoted(mnemonic)} changes its unit part-way; split the log there")
        parts.append((mnemonics, lines))
    names = list(headings)

    def batches(wanted: Wanted, tally: Tally) -> Iterator[Batch]:
        for mnemonics, lines in parts:
            own = {place: mnemonics.index(names[place]) for place in wanted.positions() if names[place] in mnemonics}
            numbers, texts = ([own[it] for it in places if it in own] for places in (wanted.numbers, wanted.texts))
            dialect = Dialect(separator, len(mnemonics), len(mnemonics), len(mnemonics), ".")
            for start in range(0, len(lines) if own else 0, _BATCH_ROWS):
                rows = "".join(lines[start : start + _BATCH_ROWS]).replace(delimiter, separator)
                batch = dialect.parse_lines([rows], Wanted(numbers, texts), tally)
                absent = pa.nulls(row_count(batch), pa.float64())
                yield {place: batch[own[place]] if place in own else absent for place in wanted.positions()}

    index, index_type = _text(log, "indexCurve"), _text(log, "indexType").casefold()
    if is_elapsed := index_type == "elapsed time" and index in headings:
        headings[index] = headings[index]._replace(text="Elapsed time")  # whatever its mnemonic
    return RawLog(
        list(headings.values()),
        batches,
        label=_text(log, "name"),
        well=_text(log, "nameWell") or _text(log, "nameWellbore") or None,
        start=_text(log, "startDateTimeIndex") if is_elapsed else None,
        decimal=".",
        depth_indexed="depth" in index_type or index_type == "length",
    )


def _heading(log: Any, mnemonic: str, curve: Any, listed_unit: str) -> Heading:
    nulls = null_marker(_text(curve, "nullValue") or _text(log, "nullValue"))  # a curve's own overrides the log's
    return Heading(mnemonic, listed_unit or _text(curve, "unit"), _text(curve, "curveDescription"), nulls)


def _channel_set(element: Any) -> RawLog:
    indexes, channels = element.findall("{*}Index"), element.findall("{*}Channel")
    headings = [
        Heading(_text(it, "Mnemonic"), _text(it, "Uom"), _text(it, "Citation/{*}Title")) for it in (*indexes, *channels)
    ]
    kinds = [_text(index, "IndexType") or _text(index, "IndexKind") for index in indexes]
    try:
        written = json.loads(_text(element, "Data/{*}Data") or "[]", parse_float=str, parse_int=str, parse_constant=str)
        # A short row ends in nulls, and a value with metadata comes first in a list.
        rows = [
            [_cell(cell) for cell in (*index, *values, *[None] * (len(channels) - len(values)))]
            for index, values in written
        ]
    except (ValueError, TypeError, RecursionError) as error:
        raise damaged(error) from None
    dialect = Dialect(",", len(headings), len(headings), len(headings))
    owners = (element, element.getparent(), *channels)
    return RawLog(
        headings,
        lambda wanted, tally: dialect.batches_of(iter(rows), wanted, tally, has_end=True),
        label=_text(element, "Citation/{*}Title"),
        well=next(filter(None, (_text(owner, "Wellbore/{*}Title") for owner in owners)), None),
        decimal=".",
        depth_indexed=bool(kinds) and all("depth" in kind for kind in kinds),
    )


def _cell(value: Any) -> str:
    first = next(iter(value), None) if isinstance(value, list) else value
    return "" if first is None else str(first)


def _text(element: Any, path: str) -> str:
    return "" if element is None else (element.findtext("{*}" + path) or "").strip()
