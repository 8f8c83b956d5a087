"""Fits the bundled kind of model. Its examples are wells' traces, with a label for each tick."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from lcspark.detector.features import SHAPED, SHAPELET_WINDOW_TICKS
from lcspark.detector.scorers.boosted import BoostedTrees, Shapelets, all_features
from lcspark.detector.tracing import PAST_TICKS, Traces
from lcspark.domain.grid import TICK_BINS, TICKS_PER_MINUTE
from lcspark.evaluation.truth import LOSS, NORMAL
from lcspark.models.trees import tree_arrays

LabelledWells = Iterable[tuple[Traces, np.ndarray]]

TREES = 240
_SETTINGS = {
    "objective": "binary:logistic",
    "max_depth": 6,
    "eta": 0.09,
    "min_child_weight": 60,
    "lambda": 30,
    "subsample": 0.7,
    "colsample_bynode": 0.4,
    "max_bin": 128,
    "nthread": 1,  # threads that wait for each other crawl on a busy machine
}
# The first minutes of a loss are few and worth the most, so they count for more.
_EARLY_WEIGHT, _EARLY_MINUTES = 3.0, 5.0
_SHAPELETS_A_RESIDUAL = 2
_SHAPELET_CASES = 600


@dataclass(frozen=True)
class Examples:
    names: list[str]
    directions: list[int]
    shapelets: Shapelets
    features: np.ndarray  # (example, feature)
    labels: np.ndarray
    weights: np.ndarray


def _loss_ticks(labels: np.ndarray) -> np.ndarray:
    """How many ticks each has been in its loss; 0 outside one."""
    places = np.arange(1, len(labels) + 1)
    return places - np.maximum.accumulate(np.where(labels == LOSS, 0, places))


def choose_shapelets(wells: LabelledWells, rng: np.random.Generator) -> Shapelets:
    """The stretches of each residual that best tell a young loss from a suspect tick that was none."""
    from lcspark.models import ShapeletTransform

    cases, is_loss = [], []
    for traces, labels in wells:
        young = np.flatnonzero(_loss_ticks(labels) == 6 * TICKS_PER_MINUTE)
        others = np.flatnonzero((labels == NORMAL) & traces.ticks["suspect"])
        for tick in [*young, *rng.permutation(others)[:2]]:
            window = traces.sheet[PAST_TICKS + tick + 1 - SHAPELET_WINDOW_TICKS :][:SHAPELET_WINDOW_TICKS]
            cases.append([window[residual] for residual in SHAPED])
            is_loss.append(labels[tick] == LOSS)
    kept = rng.permutation(len(cases))[:_SHAPELET_CASES]
    shapelets: list[tuple[str, np.ndarray]] = []
    for place, residual in enumerate(SHAPED):
        search = ShapeletTransform(_SHAPELETS_A_RESIDUAL, 20 // TICK_BINS, 80 // TICK_BINS, n_candidates=2000)
        search.fit(np.array(cases)[kept, place : place + 1], np.array(is_loss)[kept])
        shapelets += [(residual, np.round(found.values - np.mean(found.values), 4)) for found in search.shapelets_]
    return shapelets


def gather_examples(wells: LabelledWells, shapelets: Shapelets, rng: np.random.Generator) -> Examples:
    """A weighted sample that favours the ticks where an alarm is decided: young losses, and what looks like them."""
    features, kept_labels, weights = [], [], []
    for traces, labels in wells:
        names, directions, values = zip(*all_features(traces, shapelets), strict=True)
        minutes = _loss_ticks(labels) / TICKS_PER_MINUTE
        shares = [np.select([minutes < 6, minutes < 20], [1.0, 0.5], 0.1), np.where(traces.ticks["suspect"], 0.4, 0.04)]
        share = np.select([labels == LOSS, labels == NORMAL], shares, 0.0)
        kept = rng.random(len(labels)) < share
        features.append(np.array(values, dtype=np.float32).T[kept])
        kept_labels.append(labels[kept])
        urgency = 1 + _EARLY_WEIGHT * np.exp(-minutes / _EARLY_MINUTES) * (labels == LOSS)
        weights.append(urgency[kept] / share[kept])
    return Examples(list(names), list(directions), shapelets, *map(np.concatenate, (features, kept_labels, weights)))


def fit_boosted(examples: Examples, seed: int) -> BoostedTrees:
    """The physics fixes the direction of most features, which keeps the trees from learning a simulator's quirks."""
    import xgboost

    data = xgboost.QuantileDMatrix(
        examples.features, examples.labels, weight=examples.weights, max_bin=_SETTINGS["max_bin"], nthread=1
    )
    settings = _SETTINGS | {"seed": seed, "monotone_constraints": tuple(examples.directions)}
    return BoostedTrees(tuple(examples.names), examples.shapelets, tree_arrays(xgboost.train(settings, data, TREES)))
