"""The networks of `layers.py`, for scoring: LANES windows at a time, with no PyTorch.

PyTorch rounds a window differently in batches of different sizes, which would let the cutting of a well change its
scores. Here nothing a window needs leaves the cache, and its result has the same bits in any company.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from lcspark.domain.support.kernels import kernel
from lcspark.models.neural import gru_kernel
from lcspark.models.neural.lanes import (
    LANES,
    affine,
    fill,
    if_less,
    load,
    multiply_add,
    scratch,
    sigmoid,
    store,
    tanh,
)

WIDE_KERNEL, WIDE_STRIDE = 12, 4  # a minute of rows, every 20 s
Weights = Mapping[str, np.ndarray]


def wide_padding(steps: int) -> int:
    """Zeros before the oldest row, so that the wide convolution's last step ends on the newest."""
    return WIDE_KERNEL - 1 - (steps - 1) % WIDE_STRIDE


@dataclass(frozen=True)
class CompiledNetwork:
    form: str  # a key of _FORMS
    arrays: Weights  # the network's weights, and the `offsets` and `spans` that scale its channels

    def log_odds(self, cases: np.ndarray) -> np.ndarray:
        """Of a loss, for each of (case, channel, time)."""
        # A convolution's taps and channels become one axis, in the order in which they lie in a batch.
        weights = {
            name: np.ascontiguousarray(array.transpose(0, 2, 1)).reshape(len(array), -1) if array.ndim == 3 else array
            for name, array in self.arrays.items()
        }
        log_odds = np.empty(len(cases) + LANES)
        for first in range(0, len(cases), LANES):
            batch = _scaled_batch(cases[first : first + LANES], weights["offsets"], weights["spans"])
            features = _pooled(_FORMS[self.form](weights, batch))
            log_odds[first : first + LANES] = _layer(weights, "head.2", _layer(weights, "head.0", features), False)[
                0, 0
            ]
        return log_odds[: len(cases)]


def _layer(weights: Weights, name: str, batch: np.ndarray, rectify: bool = True) -> np.ndarray:
    """A dense layer, or a convolution that keeps the length."""
    matrix = weights[f"{name}.weight"]
    reach = matrix.shape[1] // batch.shape[1] // 2
    return _convolve(batch, matrix, weights[f"{name}.bias"], reach, reach, 1, rectify)


def _extracted(weights: Weights, batch: np.ndarray) -> np.ndarray:
    return _convolve(
        batch, weights["wide.weight"], weights["wide.bias"], wide_padding(len(batch)), 0, WIDE_STRIDE, True
    )


def _each_way(weights: Weights, name: str, run: Callable[..., np.ndarray], batch: np.ndarray) -> np.ndarray:
    names = [f"{name}.{part}_l0" for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")]
    states = run(batch, *(weights[name] for name in names))
    if f"{names[0]}_reverse" not in weights:
        return states
    return np.hstack([states, run(batch[::-1].copy(), *(weights[f"{name}_reverse"] for name in names))[::-1]])


def _remembered(weights: Weights, features: np.ndarray) -> np.ndarray:
    states = _each_way(weights, "gru", lambda *arrays: gru_kernel.forward(*arrays, False)[0], features)
    return np.maximum(states, 0, out=states)


def _serial(weights: Weights, batch: np.ndarray) -> np.ndarray:
    return _remembered(weights, _layer(weights, "second", _layer(weights, "first", _extracted(weights, batch))))


def _fusion(weights: Weights, batch: np.ndarray) -> np.ndarray:
    features = _extracted(weights, batch)
    local = _layer(weights, "second", _layer(weights, "first", features))
    local += _layer(weights, "single", features)
    lasting = _remembered(weights, features)
    keys, values = (_layer(weights, name, lasting, False) for name in ("key", "value"))
    _add_attention(_layer(weights, "query", local, False), keys, values, local)
    return local


_FORMS: dict[str, Callable[[Weights, np.ndarray], np.ndarray]] = {
    "fusion": _fusion,
    "serial": _serial,
    "recurrent": lambda weights, batch: _each_way(weights, "lstm", _lstm, batch),
}


@kernel
def _batch(steps: int, features: int) -> np.ndarray:
    return scratch(steps * features).reshape(steps, features, LANES)


@kernel
def _scaled_batch(cases: np.ndarray, offsets: np.ndarray, spans: np.ndarray) -> np.ndarray:
    batch = _batch(cases.shape[2], cases.shape[1])
    if len(cases) < LANES:
        batch[:] = 0
    for channel in range(cases.shape[1]):
        offset, gain = offsets[channel, 0], 1 / spans[channel, 0]
        for step in range(cases.shape[2]):
            for case in range(len(cases)):
                batch[step, channel, case] = (cases[case, channel, step] - offset) * gain
    return batch


@kernel
def _convolve(
    batch: np.ndarray, matrix: np.ndarray, biases: np.ndarray, before: int, after: int, stride: int, rectify: bool
) -> np.ndarray:
    steps, width, _ = batch.shape
    padded = scratch((before + steps + after) * width)
    padded[: before * width], padded[(before + steps) * width :] = 0, 0
    for step in range(steps):
        for feature in range(width):
            store(padded, ((before + step) * width + feature, 0), load(batch, (step, feature, 0)))
    out = _batch((len(padded) - matrix.shape[1]) // (stride * width) + 1, len(matrix))
    for step in range(len(out)):
        affine(matrix, biases, padded[step * stride * width :], out[step], 0)
        for unit in range(len(matrix) * rectify):
            value = load(out, (step, unit, 0))
            store(out, (step, unit, 0), if_less(value, 0, 0, value))
    return out


@kernel
def _add_attention(queries: np.ndarray, keys: np.ndarray, values: np.ndarray, out: np.ndarray) -> None:
    steps, width, _ = keys.shape
    shares = scratch(steps)
    for step in range(steps):
        greatest, total = fill(-np.inf), fill(0)
        for other in range(steps):
            match = fill(0)
            for feature in range(width):
                match = multiply_add(load(queries, (step, feature, 0)), load(keys, (other, feature, 0)), match)
            store(shares, (other, 0), match)
            greatest = if_less(greatest, match, match, greatest)
        for other in range(steps):
            half = tanh((load(shares, (other, 0)) - greatest) * (0.5 / np.sqrt(width)))
            share = (1 + half) / (1 - half)  # the exponential, of a number that is at most zero
            store(shares, (other, 0), share)
            total = total + share
        for feature in range(width):
            mixed = fill(0)
            for other in range(steps):
                mixed = multiply_add(load(shares, (other, 0)), load(values, (other, feature, 0)), mixed)
            store(out, (step, feature, 0), load(out, (step, feature, 0)) + mixed / total)


@kernel
def _lstm(
    batch: np.ndarray, w_input: np.ndarray, w_state: np.ndarray, b_input: np.ndarray, b_state: np.ndarray
) -> np.ndarray:
    hidden = w_state.shape[1]
    states, cells, gates, of_state = (
        _batch(len(batch) + 1, hidden),
        scratch(hidden),
        scratch(4 * hidden),
        scratch(4 * hidden),
    )
    states[0], cells[:] = 0, 0
    for step in range(len(batch)):
        affine(w_input, b_input, batch[step], gates, 0)
        affine(w_state, b_state, states[step], of_state, 0)
        for row in range(4 * hidden):  # the gates: input, forget, candidate, output
            total = load(gates, (row, 0)) + load(of_state, (row, 0))
            store(gates, (row, 0), tanh(total) if row // hidden == 2 else sigmoid(total))
        for unit in range(hidden):
            kept = load(gates, (hidden + unit, 0)) * load(cells, (unit, 0))
            cell = multiply_add(load(gates, (unit, 0)), load(gates, (2 * hidden + unit, 0)), kept)
            store(cells, (unit, 0), cell)
            store(states, (step + 1, unit, 0), load(gates, (3 * hidden + unit, 0)) * tanh(cell))
    return states[1:]


@kernel
def _pooled(features: np.ndarray) -> np.ndarray:
    steps, width, _ = features.shape
    pooled = _batch(1, 2 * width)
    for feature in range(width):
        total = fill(0)
        for step in range(steps):
            total = total + load(features, (step, feature, 0))
        store(pooled, (0, feature, 0), total / steps)
        store(pooled, (0, width + feature, 0), load(features, (steps - 1, feature, 0)))
    return pooled
