"""Which of a historian's marks of quality mean that a value is not to be used."""

import re
from collections.abc import Collection

from lcspark.readers.long.columns import folded, words

BAD = float("-inf")  # among a tag's values, where the historian says that it has none
QUALITY_ROLES = ("quality", "da_quality", "good", "questionable")
_DA_CODES, _DA_VENDORS_FROM = 1 << 16, 1 << 8  # the high byte of an OPC DA code is the vendor's
_DA_GOOD = range(192, 220)
_DA_FAULTS = {8, 12, 16, 20, 24, 28, 32, 64, 68, 80, 84, 88}  # which show OPC DA where nothing is good
_UA_UNCERTAIN = 0x4000_0000  # OPC UA's codes from here up are uncertain or bad, and its 0 is good
_PER_CENT_GOOD = 100
_CODE = re.compile(r"(-?\d{1,10})(?:\.0*)?|(0x[\da-f]{1,8})")


def bad_marks(role: str, marks: Collection[str]) -> set[str]:
    """`marks` are all that one column holds, since the other codes show whether 0 is good or bad."""
    known = words()["quality"]
    if role in ("good", "questionable"):
        return {it for it in marks if it.casefold() in known["false" if role == "good" else "true"]}
    codes = {mark: code for mark in marks if (code := _code(mark)) is not None}
    is_per_cent = max(codes.values(), default=0) == _PER_CENT_GOOD
    is_da = role == "da_quality" or any(_is_da_good(code) or code in _DA_FAULTS for code in codes.values())

    def is_bad(mark: str) -> bool:
        if (code := codes.get(mark)) is None:
            return folded(mark).startswith(tuple(map(folded, known["bad"]))) or mark.casefold() == "false"
        if code < 0 or code >= _UA_UNCERTAIN:  # PI's states are negative
            return True
        return code < _PER_CENT_GOOD if is_per_cent else is_da and not _is_da_good(code)

    return set(filter(is_bad, marks))


def open_marks(role: str, marks: Collection[str]) -> list[str]:
    """0 and 1, in the order met, where nothing shows which is bad. To some historians 1 is true, to others a fault."""
    bad = bad_marks(role, marks)
    found = {_code(mark): mark for mark in marks if mark not in bad and _code(mark) in (0, 1)}
    return list(found.values()) if len(found) > 1 else []


def _is_da_good(code: int) -> bool:
    return 0 < code < _DA_CODES and code % _DA_VENDORS_FROM in _DA_GOOD


def _code(mark: str) -> int | None:
    match = _CODE.fullmatch(mark.casefold())
    return None if match is None else int(match[1]) if match[1] else int(match[2], 16)
