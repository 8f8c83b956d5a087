"""Reading what another release saved: a field that is new keeps its default, and one that has gone is ignored."""

import dataclasses
from collections.abc import Mapping
from typing import Any, TypeVar, get_args, get_type_hints

import numpy as np

_Record = TypeVar("_Record")


def copy_records(saved: np.ndarray, into: np.ndarray) -> None:
    """`into` holds the defaults. If the two differ in length, their last records are matched."""
    count = min(len(saved), len(into))
    saved, into = saved[len(saved) - count :], into[len(into) - count :]
    if saved.dtype == into.dtype:
        into.view(np.uint8)[:] = saved.view(np.uint8)  # many times faster, and it keeps the padding
    else:
        _copy_fields(saved, into)


def _copy_fields(saved: np.ndarray, into: np.ndarray) -> None:
    if saved.shape != into.shape:  # an array of another size means something else
        return
    if saved.dtype.names is None and into.dtype.names is None:
        into[...] = saved
    for name in set(saved.dtype.names or ()).intersection(into.dtype.names or ()):
        _copy_fields(saved[name], into[name])


def from_dict(kind: type[_Record], saved: Mapping[str, Any]) -> _Record:
    """The reverse of `dataclasses.asdict`, for a dataclass whose fields are plain values or such dataclasses."""
    values = {}
    for name, hint in get_type_hints(kind).items():
        if name in saved:
            inner: Any = next(filter(dataclasses.is_dataclass, (hint, *get_args(hint))), None)
            values[name] = from_dict(inner, saved[name]) if inner and isinstance(saved[name], dict) else saved[name]
    return kind(**values)
