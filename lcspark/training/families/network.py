"""Fits the fusion network, or one of the networks that its paper compares it with."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from lcspark.detector.scorers.network import NetworkWindows
from lcspark.domain.errors import InputError
from lcspark.models.neural.window_inputs import case_inputs, usual_sizes
from lcspark.models.recipes import Recipe
from lcspark.models.shapelet import Shapelet
from lcspark.models.shapelet_search import Spread
from lcspark.training.config import NETWORKS, TrainConfig
from lcspark.training.data.augmenting import Generated, augmented, generate, generator_facts, neural_estimator
from lcspark.training.data.windows import Windows
from lcspark.training.families.fitting import Fitted, settle_channels
from lcspark.training.neural_engine import neural_engine

_KNEE_CASES = 1000


def check(config: TrainConfig) -> None:
    if config.online.enabled or config.model.search or config.recipe.balance:
        raise InputError("a network reads windows of channels: it takes no search, balance features or online updating")
    _network(config)


def fit(windows: Windows, config: TrainConfig, spread: Spread | None) -> Fitted:
    recipe, windows = settle_channels(config.recipe, windows)
    return fit_prepared(recipe, (), windows, config, generate(recipe, windows, config))


def fit_prepared(
    recipe: Recipe,
    shapelets: Sequence[Shapelet],
    windows: Windows,
    config: TrainConfig,
    generated: Generated | None = None,
) -> Fitted:
    """A network finds its own shapes, so it takes no notice of `shapelets`."""
    share = windows.loss_share
    knees = usual_sizes(case_inputs(recipe, windows.balanced(_KNEE_CASES).cases(recipe.channels, recipe.rows)))
    if recipe.levels == "raw":
        knees[:] = np.inf
    windows, config = augmented(recipe, windows, config, generated)
    windows = windows.balanced(config.model.windows)
    inputs = case_inputs(recipe, windows.cases(recipe.channels, recipe.rows), knees)
    network = neural_engine().fit(_network(config), X=inputs, y=windows.is_loss)
    scorer = NetworkWindows(recipe, knees, network.scorer_, float(np.log(share / (1 - share))))
    return Fitted(scorer, share, {"classifier": network.get_params()} | generator_facts(generated))


def _network(config: TrainConfig) -> Any:
    return neural_estimator(
        NETWORKS[config.model.kind], {"scaling": config.recipe.scaling} | config.model.settings, config
    )
