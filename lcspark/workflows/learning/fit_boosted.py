"""Fits the bundled kind of model to a field: more trees on top of the bundled ones, or all of them afresh."""

from dataclasses import replace

import numpy as np
import xgboost
from pydantic import Field, ValidationError

from lcspark import detector
from lcspark.detector.boosted import BoostedTrees, Shapelets
from lcspark.detector.boosted_fit import Examples, fit_boosted
from lcspark.domain.errors import InputError
from lcspark.models.recipes import Section
from lcspark.models.shapelet_search import Spread
from lcspark.models.trees import tree_arrays, tree_log_odds
from lcspark.workflows.learning.config import TrainConfig
from lcspark.workflows.learning.fitting import Fitted, residual_shapelets
from lcspark.workflows.learning.windows import Windows, feature_directions


class _Settings(Section):
    afresh: bool = False  # the bundled trees have seen thousands of simulated losses, and a field has few
    more_trees: int = Field(40, ge=1, le=2000)
    learning_rate: float = Field(0.05, gt=0, le=1)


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
        directions = feature_directions(shapelets)
        names, labels = list(directions), windows.is_loss.astype(np.int8)
        features = windows.features(names, shapelets)
        examples = Examples(names, list(directions.values()), shapelets, features, labels, windows.weights)
        return Fitted(fit_boosted(examples, config.seed), windows.loss_share)
    return Fitted(_with_more_trees(bundled, windows, settings, config.seed), windows.loss_share)


def _with_more_trees(model: BoostedTrees, windows: Windows, settings: _Settings, seed: int) -> BoostedTrees:
    features, directions = windows.features(model.features, model.shapelets), feature_directions(model.shapelets)
    data = xgboost.DMatrix(
        features, windows.is_loss, weight=windows.weights, base_margin=tree_log_odds(model.trees, features)
    )
    width = model.trees["leaves"].shape[1]
    options = {
        "objective": "binary:logistic",
        "base_score": 0.5,
        "max_depth": min(4, width.bit_length() - 1),
        "eta": settings.learning_rate,
        "min_child_weight": 30,
        "lambda": 100,
        "colsample_bynode": 0.4,
        "monotone_constraints": tuple(directions[name] for name in model.features),
        "seed": seed,
        "nthread": 1,
    }
    more = tree_arrays(xgboost.train(options, data, settings.more_trees))
    # Filled out to the bundled depth: both sides of each added split lead to the same leaf.
    narrow = more["leaves"].shape[1]
    wide = {name: np.pad(more[name], ((0, 0), (0, width - narrow))) for name in ("inputs", "thresholds")}
    wide["leaves"] = more["leaves"].repeat(width // narrow, axis=1)
    return replace(model, trees=model.trees | {name: np.vstack([model.trees[name], wide[name]]) for name in wide})
