"""Cells to numbers: decimal commas, thousands marks and null markers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from lcspark.domain import units
from lcspark.domain.errors import InputError
from lcspark.readers.channels.names import vocabulary
from lcspark.readers.problems import NeedsOption, quoted
from lcspark.readers.profile import FileRule
from lcspark.readers.raw import Batch, Cells, RawLog

_EITHER_WAY = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")  # 1,234 is a thousand, or is one
_DIGITS_ALIKE = str.maketrans("23456789", "11111111")
_HUGE = 1e29  # historians write 1e30, or the largest float, for no reading
_FORMS = {
    point: re.compile(
        rf"[-+]?(?:(?:\d+|[1-9]\d{{0,2}}([{group} '’])\d{{3}}(?:\1\d{{3}})*)"  # one mark parts all the thousands
        rf"(?:[{point}]\d*)?|[{point}]\d+)(?:e[-+]?\d+)?"
    )
    for point, group in (".,", ",.")
}


class Numbers(NamedTuple):
    values: Cells  # float64, null where there is no reading
    unreadable: int = 0
    example: str = ""


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The mark that the cells prove, if they prove only one."""
    shapes = set("\n".join(cells).translate(_DIGITS_ALIKE).split("\n"))
    proved = {_mark_in(cell) for cell in shapes if len(cell) < 40 and ("," in cell or "." in cell)} - {None}
    return proved.pop() if len(proved) == 1 else None


@lru_cache(maxsize=4096)
def _mark_in(cell: str) -> str | None:
    fitting = [mark for mark, form in _FORMS.items() if form.fullmatch(cell.strip().lower())]
    return fitting[0] if len(fitting) == 1 else None


def is_cut_short(cell: str, above: Sequence[str]) -> bool:
    """Whether one more whole digit would bring a number nearer the one above, or it stops within the form of all."""
    *above, cell = (it.strip(" ").lstrip('"+-') for it in (*above, cell))
    above = [it for it in above if it[:1].isdecimal()]
    *forms, form = (re.sub(r"\d", "9", it) for it in (*above, cell))
    if not (forms and form.startswith("9") and len(form) < len(forms[-1]) and forms[-1].startswith(form)):
        return False
    if len(whole := re.split(r"\D", above[-1])[0]) > len(cell):  # 99 or 0 after 101 is whole, and 10 is not
        return abs(10 * float(cell) - float(whole)) < abs(float(cell) - float(whole))
    return len(forms) > 2 and len(set(forms)) == 1


def to_numbers(cells: Cells, decimal: str | None = None, nulls: Sequence[float] = (), unit: str = "") -> Numbers:
    """`decimal` is the file's mark, for a cell that could be read either way. `unit` may follow a number."""
    kind = cells.type
    if kind == pa.float64():
        numbers = Numbers(cells)
    elif pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_decimal(kind) or pa.types.is_null(kind):
        numbers = Numbers(cells.cast(pa.float64(), safe=False))
    else:
        numbers = _from_text(cells, decimal, unit.casefold())
    return Numbers(_without_markers(numbers.values, nulls), numbers.unreadable, numbers.example)


def column_numbers(log: RawLog, rule: FileRule, batch: Batch, place: int, unit: str | None = None) -> Numbers:
    """One column, with the decimal mark and the null markers that the file and the profile give."""
    heading = log.headings[place]
    try:
        return to_numbers(batch[place], rule.decimal or log.decimal, (*rule.nulls, *heading.nulls), unit or "")
    except InputError as error:
        raise type(error)(f"column {quoted(heading.text)}: {error}") from None


def null_marker(text: str) -> tuple[float, ...]:
    """The number that a file's metadata gives for a missing value, if it gives one."""
    value = _number(text.strip().lower()[:40], ".")
    return (value,) if np.isfinite(value) else ()


def distinct_texts(cells: Cells) -> tuple[list[str], np.ndarray]:
    """The different texts among the cells, and which of them each row has. An empty cell is ""."""
    try:
        texts = pc.fill_null(cells.cast(pa.string()), "")
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise InputError(f"a column of type {cells.type} holds neither numbers, times nor text") from None
    coded = pc.dictionary_encode(texts)
    coded = coded.combine_chunks() if isinstance(coded, pa.ChunkedArray) else coded
    return coded.dictionary.to_pylist(), coded.indices.to_numpy()


def _without_markers(values: Cells, nulls: Sequence[float]) -> Cells:
    markers = [*vocabulary()["null_numbers"], *nulls]
    highest = max(markers) + 0.001
    parts = values.chunks if isinstance(values, pa.ChunkedArray) else [values]
    cleaned = []
    for part in parts:
        array = part.to_numpy(zero_copy_only=False)
        if len(array) and not (array.min() > highest and array.max() < _HUGE):  # NaN fails this too
            missing = ~(np.abs(array) < _HUGE)
            suspects = np.flatnonzero(array <= highest)
            # Within a single-precision step, since a marker may have been stored as float32.
            missing[suspects] |= (np.abs(array[suspects, None] - markers) <= 1e-7 * np.abs(markers)).any(axis=1)
            if missing.sum() > part.null_count:
                part = pa.array(array, mask=missing)
        cleaned.append(part)
    return pa.chunked_array(cleaned, pa.float64())


def _from_text(cells: Cells, decimal: str | None, unit: str) -> Numbers:
    if decimal != "," and pa.types.is_string(cells.type):
        try:
            return Numbers(pc.if_else(pc.equal(cells, ""), None, cells).cast(pa.float64()))
        except pa.ArrowInvalid:
            pass
    written, rows = distinct_texts(cells)
    # 45% is 45 in a column of per cent or of no unit, and 0.45 in a column of fractions.
    ratio = units.conversion(unit or "%", "flow_out_pct") if "%" in "".join(written) else None
    texts = [_tidy(text, "%" if ratio and "%" in text else unit) for text in written]
    mark = decimal_mark(texts[:2000]) or decimal
    null_words = set(vocabulary()["null_words"])
    values = np.array([_number(text, mark) for text in texts], dtype=float)
    if ratio:
        values /= [ratio.factor if "%" in text else 1 for text in written]
    unreadable = np.isnan(values) & np.array([text not in null_words for text in texts], dtype=bool)
    example = written[unreadable.argmax()] if unreadable.any() else ""
    return Numbers(pa.array(values[rows]), int(unreadable[rows].sum()), example)


def _tidy(cell: str, unit: str) -> str:
    text = unicodedata.normalize("NFKC", cell[:80]).casefold().strip("\"' \t\r\n\0").replace("−", "-")
    text = text.removesuffix(unit).rstrip()
    if text[:1] == "(" and text[-1:] == ")":
        return "-" + text[1:-1]
    return "-" + text[:-1] if text[-1:] == "-" and text[:1].isdigit() else text


def _number(text: str, mark: str | None) -> float:
    if mark is None and "," in text and _EITHER_WAY.fullmatch(text):
        raise NeedsOption(
            f"{quoted(text)} could have a decimal comma or a thousands comma; "
            'set decimal = "," or decimal = "." in a --profile'
        )
    for point in (",", ".") if mark == "," else (".", ","):
        if _FORMS[point].fullmatch(text):
            return float(re.sub(rf"[^\de+{point}-]", "", text).replace(",", "."))
    return np.nan
