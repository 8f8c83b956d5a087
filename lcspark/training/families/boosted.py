"""Fits the bundled kind of model to a field: more trees on top of the bundled ones, or all of them afresh."""

from dataclasses import replace

import numpy as np
import xgboost
from pydantic import Field, ValidationError

from lcspark import detector
from lcspark.detector.scorers.boosted import BoostedTrees, Shapelets
from lcspark.domain.errors import InputError
from lcspark.models.recipes import Section
from lcspark.models.shapelet_search import Spread
from lcspark.models.trees import tree_arrays, tree_log_odds
from lcspark.training.config import TrainConfig
from lcspark.training.data.windows import Windows, feature_directions
from lcspark.training.families.fitting import Fitted, residual_shapelets

_DEPTH = 4  # a field has tens of losses, where the bundled trees have seen thousands


class _Settings(Section):
    afresh: bool = False
    trees: int = Field(default=40, ge=1, le=2000)
    learning_rate: float = Field(default=0.05, gt=0, le=1)


def check(config: TrainConfig) -> None:
    if config.online.enabled or config.model.search or "recipe" in config.model_fields_set:
        raise InputError("the boosted kind has its own features: it takes no [recipe], search or online updating")
    try:
        _Settings.model_validate(config.model.settings)
    except ValidationError as error:
        first, known = error.errors()[0], ", ".join(_Settings.model_fields)
        raise InputError(f"the boosted setting {first['loc'][0]} is wrong ({first['msg']}); it takes {known}") from None


def fit(windows: Windows, config: TrainConfig, spread: Spread | None) -> Fitted:
    settings = _Settings.model_validate(config.model.settings)
    bundled = detector.load_model().scorer
    if settings.afresh or not isinstance(bundled, BoostedTrees):
        found = residual_shapelets(windows, config.seed, spread)
        shapelets: Shapelets = [(str(each.channel_name), np.array(each.values)) for each in found]
        bare = BoostedTrees(tuple(feature_directions(shapelets)), shapelets, {})
        return Fitted(replace(bare, trees=_grow(bare, windows, settings, config.seed)), windows.loss_share)
    more = _grow(bundled, windows, settings, config.seed)
    width = max(trees["leaves"].shape[1] for trees in (bundled.trees, more))
    old, new = _widened(bundled.trees, width), _widened(more, width)
    joined = bundled.trees | {name: np.vstack([old[name], new[name]]) for name in old}
    return Fitted(replace(bundled, trees=joined), windows.loss_share)


def _grow(model: BoostedTrees, windows: Windows, settings: _Settings, seed: int) -> dict[str, np.ndarray]:
    """Trees for what the model's own, if it has any, get wrong."""
    features, directions = windows.features(model.features, model.shapelets), feature_directions(model.shapelets)
    so_far = tree_log_odds(model.trees, features) if model.trees else None
    options = {
        "objective": "binary:logistic",
        "max_depth": _DEPTH,
        "eta": settings.learning_rate,
        "min_child_weight": 30,
        "lambda": 100,
        "colsample_bynode": 0.4,
        "monotone_constraints": tuple(directions[name] for name in model.features),
        "seed": seed,
        "nthread": 1,
    }
    data = xgboost.DMatrix(features, windows.is_loss, weight=windows.weights, base_margin=so_far, nthread=1)
    return tree_arrays(xgboost.train(options, data, settings.trees))


def _widened(trees: dict[str, np.ndarray], width: int) -> dict[str, np.ndarray]:
    """Filled out to `width` leaves: both sides of each added split lead to the same value."""
    own = trees["leaves"].shape[1]
    splits = {name: np.pad(trees[name], ((0, 0), (0, width - own))) for name in ("inputs", "thresholds")}
    return splits | {"leaves": trees["leaves"].repeat(width // own, axis=1)}
