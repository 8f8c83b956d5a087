"""The fusion network, and the networks that its paper compares it with."""

from typing import Any

import numpy as np

from lcspark.detector.scorers.network import NetworkWindows
from lcspark.domain.errors import InputError
from lcspark.models.neural.window_inputs import case_inputs, usual_sizes
from lcspark.training.config import TrainConfig
from lcspark.training.data.augmenting import learning_set, neural_estimator
from lcspark.training.data.preparing import Prepared
from lcspark.training.engines import Engines
from lcspark.training.families import Family, Fitted

NETWORKS = {"fusion": "FusionNet", "serial": "SerialNet", "lstm": "LSTM", "bilstm": "BiLSTM"}
_KNEE_CASES = 1000


def check(config: TrainConfig) -> None:
    if config.online.enabled or config.model.search or config.recipe.balance:
        raise InputError("a network reads windows of channels: it takes no search, balance features or online updating")
    _network(config)


def fit(prepared: Prepared, config: TrainConfig, engines: Engines) -> Fitted:
    recipe, real = prepared.recipe, prepared.windows
    knees = usual_sizes(case_inputs(recipe, real.balanced(_KNEE_CASES).cases(recipe.channels, recipe.rows)))
    if recipe.levels == "raw":
        knees[:] = np.inf
    windows = learning_set(recipe, real, config, prepared.generated)
    inputs = case_inputs(recipe, windows.cases(recipe.channels, recipe.rows), knees)
    network = engines.neural.fit(_network(config), X=inputs, y=windows.is_loss)
    scorer = NetworkWindows(recipe, knees, network.scorer_, real.loss_log_odds)
    return Fitted(scorer, real.loss_share, {"classifier": network.get_params()})


def _network(config: TrainConfig) -> Any:
    settings = {"scaling": config.recipe.scaling} | config.model.settings
    return neural_estimator(NETWORKS[config.model.kind], settings, config)


FAMILIES = dict.fromkeys(NETWORKS, Family(check, fit, is_network=True))
