"""A run of float32 values that numba code adds and multiplies as one: the same sum for many cases at once.

The compiler keeps it in vector registers, which it will not do for a slice of an array. Every lane goes through the
same operations in the same order, so a case's result never depends on which cases lie beside it.
Nothing here checks bounds: callers pad the last axis to a multiple of LANES.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba.core import cgutils, types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from lcspark.domain.support.kernels import kernel

LANES = 32 if binding.get_host_cpu_features().get("avx512f") else 16  # two vector registers
_primitive: Any = intrinsic  # untyped, since callers do not pass its first argument
_VECTOR = ir.VectorType(ir.FloatType(), LANES)


class _Lanes(types.Type):
    pass


_LANES = _Lanes(name="Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _vectors(context: Any, builder: Any, signature: Any, values: Any) -> list[Any]:
    """The arguments as vectors. A number fills every lane."""
    vectors = []
    for value, kind in zip(values, signature.args, strict=True):
        if kind != _LANES:
            first = builder.insert_element(
                _VECTOR(None), context.cast(builder, value, kind, types.float32), ir.IntType(32)(0)
            )
            value = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), LANES)(None))
        vectors.append(value)
    return vectors


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_kind, index_kind = signature.args[:2]
    array = context.make_array(array_kind)(context, builder, values[0])
    places = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    index = [context.cast(builder, place, kind, types.intp) for place, kind in places]
    return builder.bitcast(cgutils.get_item_pointer(context, builder, array_kind, array, index), _VECTOR.as_pointer())


def _holds_lanes(array: Any) -> bool:
    return array.dtype == types.float32 and array.layout == "C"


@_primitive
def load(_: Any, array: Any, index: Any) -> Any:
    """The LANES values that start at an index."""

    def emit(*call: Any) -> Any:
        return call[1].load(_address(*call), align=4)

    return (_LANES(array, index), emit) if _holds_lanes(array) else None


@_primitive
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    def emit(*call: Any) -> None:
        call[1].store(call[3][2], _address(*call), align=4)

    return (types.void(array, index, _LANES), emit) if _holds_lanes(array) else None


@_primitive
def fill(_: Any, number: Any) -> Any:
    return _LANES(number), lambda *call: _vectors(*call)[0]


@_primitive
def multiply_add(_: Any, left: Any, right: Any, added: Any) -> Any:
    def emit(*call: Any) -> Any:
        kind = ir.FunctionType(_VECTOR, [_VECTOR] * 3)
        return call[1].call(
            cgutils.get_or_insert_function(call[1].module, kind, f"llvm.fmuladd.v{LANES}f32"), _vectors(*call)
        )

    return _LANES(left, right, added), emit


@_primitive
def if_less(_: Any, left: Any, right: Any, then: Any, otherwise: Any) -> Any:
    def emit(*call: Any) -> Any:
        vectors = _vectors(*call)
        return call[1].select(call[1].fcmp_ordered("<", *vectors[:2]), *vectors[2:])

    return _LANES(left, right, then, otherwise), emit


def _arithmetic(operation: Callable[..., Any], instruction: str) -> None:
    def emit(*call: Any) -> Any:
        return getattr(call[1], instruction)(*_vectors(*call))

    type_callable(operation)(lambda _: lambda left, right: _LANES if _LANES in (left, right) else None)
    for kinds in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
        lower_builtin(operation, *kinds)(emit)


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")


@kernel
def tanh(x: Any) -> Any:
    """A rational minimax fit, within 4e-7. NaN stays NaN."""
    x = if_less(x, -7.9, -7.9, if_less(7.9, x, 7.9, x))
    square = x * x
    above, below = fill(-2.76076847742355e-16), fill(1.19825839466702e-06)
    for term in (2.00018790482e-13, -8.60467152214e-11, 5.12229709037e-08, 1.48572235718e-05, 6.37261928875e-04):
        above = multiply_add(above, square, term)
    for term in (1.18534705687e-04, 2.26843463244e-03, 4.89352518554e-03):
        below = multiply_add(below, square, term)
    return x * multiply_add(above, square, 4.89352455892e-03) / below


@kernel
def sigmoid(x: Any) -> Any:
    return multiply_add(tanh(x * 0.5), 0.5, 0.5)


@kernel
def scratch(rows: int) -> np.ndarray:
    """Unset (row, lane), starting on a cache line: a vector that straddles two takes twice as long to load."""
    memory = np.empty(rows * LANES + 16, np.float32)
    start = (16 - np.int64(memory.ctypes.data // 4) % 16) % 16
    return memory[start : start + rows * LANES].reshape(rows, LANES)


@kernel
def affine(weights: np.ndarray, biases: np.ndarray, rows: np.ndarray, out: np.ndarray, lane: int) -> None:
    """out[:, lane : lane + LANES] = weights @ rows[: weights.shape[1]] + biases, four outputs at a time."""
    last = len(weights) - 1
    for a in range(0, len(weights), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        sum_a, sum_b, sum_c, sum_d = fill(biases[a]), fill(biases[b]), fill(biases[c]), fill(biases[d])
        for row in range(weights.shape[1]):
            values = load(rows, (row, 0))
            sum_a = multiply_add(weights[a, row], values, sum_a)
            sum_b = multiply_add(weights[b, row], values, sum_b)
            sum_c = multiply_add(weights[c, row], values, sum_c)
            sum_d = multiply_add(weights[d, row], values, sum_d)
        store(out, (a, lane), sum_a)
        store(out, (b, lane), sum_b)
        store(out, (c, lane), sum_c)
        store(out, (d, lane), sum_d)
