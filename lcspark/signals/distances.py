"""Least Euclidean distances between shapelets and the stretches of a series.

Every stretch is summed by itself, in row order, and SIMD lanes run across stretches. So a distance depends on its own
rows alone, bit for bit. Differences are squared directly, since the expanded square cancels at a high offset.
"""

from collections.abc import Sequence
from typing import Any, Literal

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numba.np.unsafe.ndarray import to_fixed_tuple
from numpy.typing import ArrayLike

from lcspark.domain.errors import InputError
from lcspark.domain.support.kernels import kernel, subkernel
from lcspark.signals.series import as_floats, as_series, chosen_rows

Normalisation = Literal["z", "centre", "none"]

_NONE, _CENTRE, _Z = range(3)
_MODES = {"none": _NONE, "centre": _CENTRE, "z": _Z}
_FLAT = 1e-13  # a spread under this share of the level is rounding, not shape
_UNKNOWN = -1.0  # stands for a NaN squared distance: it wins every minimum, and its root is NaN
_BLOCK = 1024  # stretches worked on at once, to stay in the first cache
_UNROLL = 8  # rows added to a sum for each time that it is loaded and stored
_CASES_AT_ONCE = 64

# Normalised shapelets end to end; each one's start, length and level; their order by length; and the mode.
_Packed = tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray, int]


def shapelet_distances(
    series: ArrayLike,
    shapelets: Sequence[ArrayLike],
    window: int,
    normalise: Normalisation = "z",
    *,
    at: ArrayLike | None = None,
) -> np.ndarray:
    """For each row and shapelet, the least distance to any stretch of the trailing `window` rows.

    Gives (len(series), len(shapelets)), or only the rows `at`. NaN until the window is full, and where it holds a
    NaN or an infinity. "centre" subtracts each stretch's mean, and "z" also divides by its standard deviation, which
    turns a flat stretch into zeros. A float32 series is worked on, and answered, in float32.
    """
    values = as_series(series)
    rows = chosen_rows(at, len(values))
    if not isinstance(window, int | np.integer) or window < 1:
        raise InputError(f"the window must be a whole number of rows from 1 up, not {window!r}")
    packed = _pack(shapelets, window, normalise, values.dtype)
    out = np.empty((len(shapelets), len(rows)), values.dtype)
    if out.size:
        _along_series(values, packed, window, rows, out)
    return out.T


def case_distances(cases: ArrayLike, shapelets: Sequence[ArrayLike], normalise: Normalisation = "z") -> np.ndarray:
    """(case, shapelet) from one channel's (case, time): the bits that `shapelet_distances` gives at a case's end."""
    values = as_floats(cases)
    packed = _pack(shapelets, values.shape[1], normalise, values.dtype)
    out = np.empty((len(shapelets), len(values)), values.dtype)
    if out.size:
        for first in range(0, len(values), _CASES_AT_ONCE):
            _across_cases(np.ascontiguousarray(values[first : first + _CASES_AT_ONCE].T), packed, first, out)
    return out.T


def checked_shapelets(shapelets: Sequence[ArrayLike], window: int | None, normalise: str) -> list[np.ndarray]:
    """As arrays. With no window, they may be of any length."""
    if not isinstance(normalise, str) or normalise not in _MODES:
        raise InputError(f"normalise must be z, centre or none, not {normalise!r}")
    try:
        arrays = [np.asarray(shapelet, dtype=np.float64) for shapelet in shapelets]
    except (TypeError, ValueError):
        raise InputError("give a list of shapelets, each a list of numbers") from None
    longest = np.inf if window is None else window
    if any(array.ndim != 1 or not 1 <= len(array) <= longest for array in arrays):
        rows = "1 or more rows" if window is None else f"1 to {window} rows (the window)"
        raise InputError(f"give a list of shapelets, each one channel of {rows}")
    if not np.isfinite(np.concatenate([np.empty(0), *arrays])).all():
        raise InputError("a shapelet holds a NaN or an infinity; cut it from rows that are all known")
    return arrays


def _pack(shapelets: Sequence[ArrayLike], window: int, normalise: str, dtype: np.dtype) -> _Packed:
    arrays = checked_shapelets(shapelets, window, normalise)
    joined = np.concatenate([np.empty(0), *arrays])
    lengths = np.array([len(array) for array in arrays], dtype=np.int64)
    starts = np.cumsum(lengths) - lengths
    means = np.add.reduceat(joined, starts) / lengths
    levels = means.astype(dtype)
    # Raw distances are taken about the shapelet's level too, or float32 would round its shape away.
    joined -= np.repeat(levels if normalise == "none" else means, lengths)
    if normalise == "z":
        spreads = np.sqrt(np.add.reduceat(joined**2, starts) / lengths)
        joined /= np.repeat(np.where(spreads > _FLAT * np.abs(means), spreads, np.inf), lengths)
    return joined.astype(dtype), starts, lengths, levels, np.argsort(lengths, kind="stable"), _MODES[normalise]


def _fused(typing_context: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused wherever the processor can. Under fastmath a loop and its remainder might fuse differently."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = arguments[0].type
        shape = ir.FunctionType(kind, [kind] * 3)
        return builder.call(builder.module.declare_intrinsic("llvm.fmuladd", [kind], shape), arguments)

    return (a(a, b, c), generate) if a == b == c else None


_multiply_add: Any = intrinsic(_fused)
_in_registers: Any = to_fixed_tuple
_at = np.uint64  # an unsigned index is not checked for wrapping round, which would stop SIMD


@subkernel
def _extend_moments(
    values: np.ndarray, stride: int, done: int, length: int, sums: np.ndarray, squares: np.ndarray
) -> None:
    """Add rows `done` to `length` of each stretch, taken from its first row. Longer shapelets carry on from shorter."""
    while done + _UNROLL <= length:
        for stretch in range(len(sums)):
            first, total, square = values[stretch], sums[stretch], squares[stretch]
            for row in range(_UNROLL):
                rise = values[_at(stretch + (done + row) * stride)] - first
                total += rise
                square = _multiply_add(rise, rise, square)
            sums[stretch], squares[stretch] = total, square
        done += _UNROLL
    for row in range(done, length):
        for stretch in range(len(sums)):
            rise = values[_at(stretch + row * stride)] - values[stretch]
            sums[stretch] += rise
            squares[stretch] = _multiply_add(rise, rise, squares[stretch])


@subkernel
def _normalisers(values: np.ndarray, count: int, length: int, mode: int, work: np.ndarray) -> None:
    """From the moments: each stretch's centre, its scale, and what rounding the centre adds to a squared distance."""
    sums, squares, centres, scales, excesses = work[0], work[1], work[2], work[3], work[4]
    real = values.dtype.type
    rows, share = real(length), real(1 / length)
    for stretch in range(count):
        first = values[stretch]
        rise = sums[stretch] * share
        centre = first + rise
        scale = real(1)
        if mode == _Z:
            spread = np.sqrt(squares[stretch] * share - rise * rise)
            scale = real(1) / spread if spread > real(_FLAT) * abs(first) else real(0)
        rounding = (rise - (centre - first)) * scale
        centres[stretch], scales[stretch], excesses[stretch] = centre, scale, rows * rounding * rounding


@subkernel
def _profile(values: np.ndarray, stride: int, shapelet: np.ndarray, work: np.ndarray, totals: np.ndarray) -> None:
    """The squared distance of each stretch, whose rows lie `stride` apart, into `totals`."""
    centres, scales, excesses = work[2], work[3], work[4]
    real = values.dtype.type
    totals[:] = 0
    whole = len(shapelet) - len(shapelet) % _UNROLL
    for done in range(0, whole, _UNROLL):
        piece = _in_registers(shapelet[done:], _UNROLL)
        for stretch in range(len(totals)):
            centre, scale, total = centres[stretch], scales[stretch], totals[stretch]
            for row in range(_UNROLL):
                gap = _multiply_add(values[_at(stretch + (done + row) * stride)] - centre, scale, -piece[row])
                total = _multiply_add(gap, gap, total)
            totals[stretch] = total
    for row in range(whole, len(shapelet)):
        wanted = shapelet[row]
        for stretch in range(len(totals)):
            gap = _multiply_add(values[_at(stretch + row * stride)] - centres[stretch], scales[stretch], -wanted)
            totals[stretch] = _multiply_add(gap, gap, totals[stretch])
    for stretch in range(len(totals)):
        total = totals[stretch] - excesses[stretch]
        totals[stretch] = max(total, real(0)) if total < real(np.inf) else real(_UNKNOWN)


@subkernel
def _prepare(
    values: np.ndarray, stride: int, count: int, done: int, length: int, level: float, mode: int, work: np.ndarray
) -> None:
    """Bring `work` from stretches of `done` rows to those of `length`."""
    if done == 0:
        work[:, :count] = 0
    if mode == _NONE:
        work[2, :count] = level
        work[3, :count] = 1
    elif length > done:
        _extend_moments(values, stride, done, length, work[0, :count], work[1, :count])
        _normalisers(values, count, length, mode, work)


@subkernel
def _least_of_runs(totals: np.ndarray, spare: np.ndarray, count: int, run: int, stride: int) -> np.ndarray:
    """The least of each `run` totals that lie `stride` apart, by doubling. Overwrites both arrays and returns one."""
    covered = 1
    while covered < run:
        step = min(covered, run - covered)
        count -= step * stride
        later = totals[step * stride :]
        for stretch in range(count):
            spare[stretch] = totals[stretch] if totals[stretch] < later[stretch] else later[stretch]
        totals, spare = spare, totals
        covered += step
    return totals


@kernel
def _along_series(series: np.ndarray, packed: _Packed, window: int, rows: np.ndarray, out: np.ndarray) -> None:
    joined, starts, lengths, levels, order, mode = packed
    block = max(_BLOCK, 4 * window)
    work = np.empty((7, min(block + window, len(series))), series.dtype)
    begin = 0
    while begin < len(rows):
        first_row, end = rows[begin], begin + 1
        if first_row < window - 1:
            out[:, begin] = np.nan
            begin = end
            continue
        while end < len(rows) and rows[end - 1] < rows[end] < first_row + block:
            end += 1
        values = series[first_row - window + 1 : rows[end - 1] + 1]
        done = 0
        for shapelet in order:
            length = lengths[shapelet]
            count = len(values) - length + 1
            _prepare(values, 1, count, done, length, levels[shapelet], mode, work)
            done = length
            _profile(values, 1, joined[starts[shapelet] : starts[shapelet] + length], work, work[5, :count])
            least = _least_of_runs(work[5], work[6], count, window - length + 1, 1)
            wanted, distances = rows[begin:end], out[shapelet, begin:end]
            if len(wanted) <= wanted[-1] - first_row:  # rows were skipped
                for place in range(len(wanted)):
                    least[place] = least[_at(wanted[place] - first_row)]
            for place in range(len(wanted)):
                distances[place] = np.sqrt(least[place])
        begin = end


@kernel
def _across_cases(by_time: np.ndarray, packed: _Packed, first_case: int, out: np.ndarray) -> None:
    """`by_time` is (time, case), so that the lanes stay full however few stretches a case has."""
    joined, starts, lengths, levels, order, mode = packed
    window, cases = by_time.shape
    positions = max(1, _BLOCK // cases)
    work = np.empty((6, positions * cases), by_time.dtype)
    out[:, first_case : first_case + cases] = np.inf
    for first in range(0, window, positions):
        values = by_time[first:].ravel()
        done = 0
        for shapelet in order:
            length = lengths[shapelet]
            count = min(positions, window - length + 1 - first) * cases
            if count <= 0:
                break
            _prepare(values, cases, count, done, length, levels[shapelet], mode, work)
            done = length
            _profile(values, cases, joined[starts[shapelet] : starts[shapelet] + length], work, work[5, :count])
            least = out[shapelet, first_case : first_case + cases]
            for position in range(0, count, cases):
                totals = work[5, position:]
                for case in range(cases):
                    least[case] = totals[case] if totals[case] < least[case] else least[case]
    for shapelet in order:
        for case in range(first_case, first_case + cases):
            out[shapelet, case] = np.sqrt(out[shapelet, case])
