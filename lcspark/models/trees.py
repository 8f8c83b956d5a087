"""XGBoost's trees as plain arrays, scored in numba: faster than its own predictor, and with nothing to import."""

import json
import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from lcspark.domain.errors import InputError
from lcspark.domain.support.kernels import kernel, subkernel

MAX_DEPTH = 12  # trees are stored full, so each level doubles them
_ROWS_AT_ONCE = 128
_at = np.uint64  # an unsigned index is not checked for wrapping round


def tree_arrays(booster: Any) -> dict[str, np.ndarray]:
    """The trees of a `binary:logistic` booster, each filled out to the same depth and laid out as a heap."""
    learner = json.loads(booster.save_raw("json"))["learner"]
    trees = learner["gradient_booster"]["model"]["trees"]
    depth = max(1, *(_depth(tree, 0) for tree in trees))
    if depth > MAX_DEPTH:
        raise InputError(f"trees of depth {depth} are too deep to store; set a depth of at most {MAX_DEPTH}")
    inputs = np.zeros((len(trees), 2**depth), np.uint32)
    thresholds, leaves = np.zeros(inputs.shape, np.float32), np.zeros(inputs.shape, np.float32)
    for number, tree in enumerate(trees):
        waiting = [(0, 1)]
        while waiting:
            node, place = waiting.pop()
            left, right = tree["left_children"][node], tree["right_children"][node]
            if place >= 2**depth:
                leaves[number, place - 2**depth] = tree["split_conditions"][node]
            elif left < 0:
                waiting += [(node, 2 * place), (node, 2 * place + 1)]
            else:
                # Each feature is offered twice: for splits that send unknown left, and for those that send it right.
                inputs[number, place] = 2 * tree["split_indices"][node] + (not tree["default_left"][node])
                thresholds[number, place] = tree["split_conditions"][node]
                waiting += [(left, 2 * place), (right, 2 * place + 1)]
    share = float(learner["learner_model_param"]["base_score"].strip("[]"))
    return {
        "inputs": inputs,
        "thresholds": thresholds,
        "leaves": leaves,
        "bias": np.array([math.log(share / (1 - share))]),
    }


def _depth(tree: dict[str, list], node: int) -> int:
    children = (tree["left_children"][node], tree["right_children"][node])
    return 0 if children[0] < 0 else 1 + max(_depth(tree, child) for child in children)


def tree_log_odds(arrays: Mapping[str, np.ndarray], features: np.ndarray) -> np.ndarray:
    """For each row of (row, feature). NaN follows each split's own default."""
    if arrays["inputs"].max() >= 2 * features.shape[1]:
        raise InputError(f"the trees need more than the {features.shape[1]} features given; train the model again")
    by_feature = np.ascontiguousarray(features.T, dtype=np.float32)
    return _sum_leaves(by_feature, arrays["inputs"], arrays["thresholds"], arrays["leaves"], float(arrays["bias"][0]))


@kernel
def _sum_leaves(
    by_feature: np.ndarray, inputs: np.ndarray, thresholds: np.ndarray, leaves: np.ndarray, bias: float
) -> np.ndarray:
    """A block of rows goes down each tree as one group, until a split's threshold lies within the block's own range.

    Rows that follow each other in a well are much alike, so that happens at few splits. The group then parts in two.
    """
    rows, width = by_feature.shape[1], inputs.shape[1]
    sums, block = np.empty(rows), np.zeros((2 * len(by_feature), _ROWS_AT_ONCE), np.float32)
    lows, highs = np.empty(len(block), np.float32), np.empty(len(block), np.float32)
    group_of, totals = np.empty(_ROWS_AT_ONCE, np.int32), np.empty(_ROWS_AT_ONCE)
    starts, values = np.ones(width, np.uint32), np.empty(width)  # of each group: its first node, and its leaf
    for first in range(0, rows, _ROWS_AT_ONCE):
        _fill_block(by_feature, first, block, lows, highs)
        totals[:] = bias
        for tree in range(len(inputs)):
            group_of[:], group, groups = 0, 0, 1
            while group < groups:
                node = starts[group]
                while node < width:
                    read, threshold = inputs[tree, node], thresholds[tree, node]
                    all_go_right = lows[read] >= threshold
                    if (highs[read] >= threshold) != all_go_right:
                        old, new = np.int32(group), np.int32(groups)
                        for row in range(_ROWS_AT_ONCE):
                            own = group_of[row]
                            group_of[row] = new if (own == old) & (block[read, row] >= threshold) else own
                        starts[groups], groups = 2 * node + 1, groups + 1
                    node = np.uint32(2 * node + all_go_right)
                values[group], group = leaves[tree, _at(node - width)], group + 1
            if groups == 1:
                value = values[0]
                for row in range(_ROWS_AT_ONCE):
                    totals[row] += value
            else:
                for row in range(_ROWS_AT_ONCE):
                    totals[row] += values[np.uint32(group_of[row])]
        for row in range(min(_ROWS_AT_ONCE, rows - first)):
            sums[first + row] = totals[row]
    return sums


@subkernel
def _fill_block(by_feature: np.ndarray, first: int, block: np.ndarray, lows: np.ndarray, highs: np.ndarray) -> None:
    """A row goes right if it is >= the threshold, which may be infinite. NaN never is, and +inf always is."""
    for feature in range(len(by_feature)):
        values = by_feature[feature, first : first + _ROWS_AT_ONCE]
        low, high, unknown = np.float32(np.inf), np.float32(-np.inf), 0
        for row in range(len(values)):
            value = values[row]
            block[2 * feature, row], block[2 * feature + 1, row] = value, value if value == value else np.inf
            low, high = value if value < low else low, value if value > high else high
            unknown += value != value
        lows[2 * feature], highs[2 * feature] = np.nan if unknown else low, high
        lows[2 * feature + 1], highs[2 * feature + 1] = low, np.inf if unknown else high
