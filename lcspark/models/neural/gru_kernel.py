"""One GRU layer's forward and backward passes on float32 arrays of (time, feature, case).

LANES cases go through all their steps together, so that a step's work stays in registers and the nearest cache.
The weights and the order of the gates (reset, update, new) are `torch.nn.GRU`'s.
"""

import numpy as np

from lcspark.domain.support.kernels import kernel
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

_NEGLIGIBLE = 1e-18  # a gradient left to fade further turns denormal, which some processors work on 100 times slower


@kernel
def forward(
    inputs: np.ndarray, w_input: np.ndarray, w_state: np.ndarray, b_input: np.ndarray, b_state: np.ndarray, keep: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The state after each step and, if `keep`, the gates that `backward` needs."""
    steps, width, cases = inputs.shape
    hidden = w_state.shape[1]
    states = scratch(steps * hidden * (cases // LANES)).reshape(steps, hidden, cases)
    gates = scratch(4 * states.size // LANES if keep else 0)
    given, before, of_input, of_state = scratch(width), scratch(hidden), scratch(3 * hidden), scratch(3 * hidden)
    kept = 0
    for lane in range(0, cases, LANES):
        before[:] = 0
        for step in range(steps):
            for feature in range(width):
                store(given, (feature, 0), load(inputs, (step, feature, lane)))
            affine(w_input, b_input, given, of_input, 0)
            affine(w_state, b_state, before, of_state, 0)
            for row in range(2 * hidden):
                store(of_input, (row, 0), sigmoid(load(of_input, (row, 0)) + load(of_state, (row, 0))))
            for unit in range(hidden):
                reset, update = load(of_input, (unit, 0)), load(of_input, (hidden + unit, 0))
                carried = load(of_state, (2 * hidden + unit, 0))
                new = tanh(multiply_add(reset, carried, load(of_input, (2 * hidden + unit, 0))))
                after = multiply_add(update, load(before, (unit, 0)) - new, new)
                store(before, (unit, 0), after)
                store(states, (step, unit, lane), after)
                if keep:
                    for gate in (reset, update, new, carried):
                        store(gates, (kept, 0), gate)
                        kept += 1
    return states, gates


@kernel
def backward(
    d_states: np.ndarray,
    inputs: np.ndarray,
    w_input: np.ndarray,
    w_state: np.ndarray,
    states: np.ndarray,
    gates: np.ndarray,
    for_inputs: bool,
    for_weights: bool,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Gradients for the first five arguments of `forward`. Those not asked for hold nothing of use."""
    steps, width, cases = inputs.shape
    hidden = w_state.shape[1]
    d_inputs = scratch(steps * width * (cases // LANES) * for_inputs).reshape(steps * for_inputs, width, cases)
    back_input, back_state = np.ascontiguousarray(w_input.T), np.ascontiguousarray(w_state.T)
    no_biases = np.zeros(max(width, hidden), np.float32)
    # A state's gradient comes from the output, `through` the next step's gates, and `direct` past its update gate.
    through, direct, d_of_input, d_of_state = scratch(hidden), scratch(hidden), scratch(3 * hidden), scratch(3 * hidden)
    # The weights' gradients are summed a run of steps at a time. A last row of ones gives the biases'.
    run_input, run_state = _run(width + 1), _run(hidden + 1)
    run_d_input, run_d_state = _run(3 * hidden), _run(3 * hidden)
    run_input[width], run_state[hidden] = 1, 1
    sums_input, sums_state = _sums(3 * hidden, width + 1, for_weights), _sums(3 * hidden, hidden + 1, for_weights)
    held = 0
    for lane in range(0, cases, LANES):
        through[:], direct[:] = 0, 0
        for step in range(steps - 1, -1, -1):
            for unit in range(hidden):
                kept = 4 * ((lane // LANES * steps + step) * hidden + unit)
                reset, update, new = load(gates, (kept, 0)), load(gates, (kept + 1, 0)), load(gates, (kept + 2, 0))
                before = load(states, (step - 1, unit, lane)) if step else fill(0)
                total = load(d_states, (step, unit, lane)) + load(through, (unit, 0)) + load(direct, (unit, 0))
                total = if_less(total, _NEGLIGIBLE, if_less(-_NEGLIGIBLE, total, 0, total), total)
                d_new = total * (1 - update) * (1 - new * new)
                d_update = total * (1 - update) * update * (before - new)
                d_reset = d_new * reset * load(gates, (kept + 3, 0)) * (1 - reset)
                store(direct, (unit, 0), total * update)
                store(run_state, (unit, held, 0), before)
                for row, by_input, by_state in (
                    (unit, d_reset, d_reset),
                    (hidden + unit, d_update, d_update),
                    (2 * hidden + unit, d_new, d_new * reset),
                ):
                    store(d_of_input, (row, 0), by_input)
                    store(d_of_state, (row, 0), by_state)
                    if for_weights:
                        store(run_d_input, (row, held, 0), by_input)
                        store(run_d_state, (row, held, 0), by_state)
            affine(back_state, no_biases, d_of_state, through, 0)
            if for_inputs:
                affine(back_input, no_biases, d_of_input, d_inputs[step], lane)
            if for_weights:
                for feature in range(width):
                    store(run_input, (feature, held, 0), load(inputs, (step, feature, lane)))
                held += 1
                if held == _RUN_STEPS or (step == 0 and lane + LANES == cases):
                    _add_products(run_d_input, run_input, held, sums_input)
                    _add_products(run_d_state, run_state, held, sums_state)
                    held = 0
    of_input, of_state = _lane_totals(sums_input), _lane_totals(sums_state)
    return d_inputs, of_input[:, :width], of_state[:, :hidden], of_input[:, width], of_state[:, hidden]


_RUN_STEPS = 13  # fits the nearest cache, and is odd so that rows do not compete for the same lines of it


@kernel
def _run(rows: int) -> np.ndarray:
    return scratch(rows * _RUN_STEPS).reshape(rows, _RUN_STEPS, LANES)


@kernel
def _sums(rows: int, columns: int, wanted: bool) -> np.ndarray:
    sums = scratch(rows * wanted * (columns + 1))
    sums[:] = 0
    return sums.reshape(rows * wanted, columns + 1, LANES)


@kernel
def _add_products(left: np.ndarray, right: np.ndarray, steps: int, sums: np.ndarray) -> None:
    """sums[i, j] += left[i] * right[j], summed over the steps, three rows by two columns at a time."""
    for i in range(0, len(left), 3):
        for j in range(0, len(right), 2):
            next_j = min(j + 1, len(right) - 1)  # an odd row out spills into the spare column of `sums`
            a, b, c = load(sums, (i, j, 0)), load(sums, (i + 1, j, 0)), load(sums, (i + 2, j, 0))
            d, e, f = load(sums, (i, j + 1, 0)), load(sums, (i + 1, j + 1, 0)), load(sums, (i + 2, j + 1, 0))
            for step in range(steps):
                x, y, z = load(left, (i, step, 0)), load(left, (i + 1, step, 0)), load(left, (i + 2, step, 0))
                p, q = load(right, (j, step, 0)), load(right, (next_j, step, 0))
                a, b, c = multiply_add(x, p, a), multiply_add(y, p, b), multiply_add(z, p, c)
                d, e, f = multiply_add(x, q, d), multiply_add(y, q, e), multiply_add(z, q, f)
            for row, first, second in ((i, a, d), (i + 1, b, e), (i + 2, c, f)):
                store(sums, (row, j, 0), first)
                store(sums, (row, j + 1, 0), second)


@kernel
def _lane_totals(sums: np.ndarray) -> np.ndarray:
    totals = np.zeros(sums.shape[:2], np.float32)
    for i in range(sums.shape[0]):
        for j in range(sums.shape[1]):
            total = np.float32(0)
            for lane in range(LANES):
                total += sums[i, j, lane]
            totals[i, j] = total
    return totals
