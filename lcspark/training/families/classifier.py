"""Fits one of the shapelet paper's five classifiers."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn.model_selection import GridSearchCV, ParameterGrid

from lcspark.detector.scorers.classifier import ClassifiedWindows
from lcspark.domain.errors import InputError
from lcspark.evaluation.splits import window_folds
from lcspark.models.channel_features import case_features
from lcspark.models.classifiers import CLASSIFIERS, Classifier
from lcspark.models.forest import RandomForest
from lcspark.models.online import OnlineHead
from lcspark.models.recipes import Recipe
from lcspark.models.shapelet import Shapelet
from lcspark.models.shapelet_search import Spread
from lcspark.training.config import TrainConfig
from lcspark.training.data.augmenting import Generated, augmented, generate, generator_facts
from lcspark.training.data.windows import Windows, feature_directions
from lcspark.training.families.fitting import Fitted, find_shapelets, settle_channels

_SEARCH_FOLDS = 5


def check(config: TrainConfig) -> None:
    """Each library checks its own values, so the settings, and each value of a grid, are tried on a few rows."""
    grids = config.model.grid if isinstance(config.model.grid, list) else [config.model.grid]
    rows, is_loss = np.random.default_rng(0).normal(size=(200, 2)), np.arange(200) % 2
    trials: list[dict[str, Any]] = [{}]
    try:
        for grid in grids if config.model.search else ():
            first = ParameterGrid(grid)[0]
            trials += [first | {name: value} for name, values in grid.items() for value in values]
        for trial in trials:
            _classifier(config).set_params(**trial).fit(rows, is_loss)
    except (ValueError, TypeError) as error:
        raise InputError(f"a setting of the {config.model.kind} is wrong: {str(error).splitlines()[0]}") from None


def fit(windows: Windows, config: TrainConfig, spread: Spread | None) -> Fitted:
    recipe, shapelets, windows = prepare(windows, config, spread)
    return fit_prepared(recipe, shapelets, windows, config, generate(recipe, windows, config))


def prepare(windows: Windows, config: TrainConfig, spread: Spread | None) -> tuple[Recipe, list[Shapelet], Windows]:
    """Channels and shapelets, which any number of classifiers may share, and the windows that have those channels."""
    recipe, windows = settle_channels(config.recipe, windows)
    searched = windows.balanced(recipe.shapelets.cases)
    cases = searched.cases(recipe.channels, recipe.window)
    return recipe, find_shapelets(recipe.shapelets, searched, cases, recipe.channels, config.seed, spread), windows


def fit_prepared(
    recipe: Recipe,
    shapelets: Sequence[Shapelet],
    windows: Windows,
    config: TrainConfig,
    generated: Generated | None = None,
) -> Fitted:
    windows, config = augmented(recipe, windows, config, generated)
    share, windows = windows.loss_share, windows.balanced(config.model.windows)
    balance = tuple(feature_directions()) if recipe.balance else ()
    features = case_features(recipe, shapelets, windows.cases(recipe.channels, recipe.rows))
    features = np.hstack([features, windows.features(balance)])
    features[~np.isfinite(features)] = np.nan
    classifier = _classifier(config)
    if config.model.search:
        folds = list(window_folds(windows.wells, windows.is_loss, _SEARCH_FOLDS, config.seed))
        search = GridSearchCV(classifier, config.model.grid, cv=folds, refit=False, error_score="raise")
        classifier.set_params(**search.fit(features, windows.is_loss).best_params_)
    scorer = classifier.fit(features, windows.is_loss).scorer_
    online = (
        OnlineHead.around(scorer, features, windows.is_loss, config.online.rate, config.seed)
        if config.online.enabled
        else None
    )
    model = ClassifiedWindows(recipe, tuple(shapelets), balance, scorer, float(np.log(share / (1 - share))), online)
    return Fitted(model, share, {"classifier": classifier.get_params()} | generator_facts(generated))


def _classifier(config: TrainConfig) -> Classifier:
    classifier = (CLASSIFIERS | {"forest": RandomForest})[config.model.kind]()
    known = classifier.get_params()
    if unknown := sorted(set(config.model.settings) - set(known)):
        raise InputError(f"it has no {unknown[0]!r}; use {', '.join(known)}")
    shared = {"scaling": config.recipe.scaling} | ({"random_state": config.seed} if "random_state" in known else {})
    return classifier.set_params(**shared | config.model.settings)
