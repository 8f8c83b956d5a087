"""The fusion network and its recurrent baselines, as classifiers of (case, channel, time)."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, mse_loss

from lcspark.domain.errors import InputError
from lcspark.models.checks import as_weights
from lcspark.models.classifiers import Classifier, Scaling
from lcspark.models.neural import layers
from lcspark.models.neural.cases import as_cases, as_many_cases, batch_of, channel_scales, loss_class, scaled_tensor
from lcspark.models.neural.compiled import CompiledNetwork
from lcspark.models.neural.fitting import BestWeights, Descent, Draws, NeuralEstimator, Worker

L1 = Literal["mean", "sum"]
_MSE_SHARE, _CROSS_ENTROPY_SHARE, _L1_SHARE = 0.5, 0.4, 0.1  # of the loss, as in the paper
_JITTER_NOISE, _JITTER_LOG_GAIN = 0.7, 0.8  # the most of each at a jitter of 1; noise is in scaled units


def mixed_loss(log_odds: Tensor, is_loss: Tensor, network: nn.Module, l1: L1, worths: Tensor | None = None) -> Tensor:
    """The probability's squared error, its cross-entropy, and the weights' absolute size. `worths` weigh the cases."""
    sizes = torch.cat([weight.reshape(-1) for weight in network.parameters() if weight.ndim > 1]).abs()
    return (
        _MSE_SHARE * _squared_error(log_odds, is_loss, worths)
        + _CROSS_ENTROPY_SHARE * binary_cross_entropy_with_logits(log_odds, is_loss, worths)
        + _L1_SHARE * (sizes.sum() if l1 == "sum" else sizes.mean())
    )


def _squared_error(log_odds: Tensor, is_loss: Tensor, worths: Tensor | None) -> Tensor:
    if worths is None:
        return mse_loss(log_odds.sigmoid(), is_loss)
    return (worths * (log_odds.sigmoid() - is_loss) ** 2).mean()


def _jittered(batch: Tensor, normal: Tensor, strength: float, random: np.random.Generator) -> Tensor:
    def draw(*shape: int) -> Tensor:
        """Uniform from -1 to 1."""
        return torch.from_numpy(2 * random.random(shape, np.float32) - 1).to(batch.device)

    _, channels, cases = batch.shape
    added = draw(cases).abs() * normal + _JITTER_NOISE * draw(channels, cases) * draw(*batch.shape)
    return batch * torch.exp(_JITTER_LOG_GAIN * strength * draw(channels, cases)) + strength * added


def _stop_cases(
    X: ArrayLike, y: ArrayLike | None, weights: ArrayLike | None, like: np.ndarray, classes: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The cases, the place of each one's class, and its weight."""
    cases, labels = as_cases(X), np.asarray(y)
    if cases.shape[1] != like.shape[1] or labels.shape != (len(cases),) or not np.isin(labels, classes).all():
        raise InputError("X_stop needs the channels of X, and y_stop one of y's classes for each of its cases")
    return (
        cases,
        np.searchsorted(classes, labels),
        as_weights(weights, len(cases)),
    )


@dataclass(eq=False, repr=False)
class Network(ClassifierMixin, NeuralEstimator):
    """Two classes: the loss is the one named "loss", or else the greater. `iterations` counts batches.

    The paper sums the absolute weights (`l1="sum"`), which swamps the other terms, so the default is their mean.
    `jitter` is not the paper's: at 1, each case of a batch has its channels rescaled, and a normal case and some noise
    added, so that a network with few losses to learn from cannot tell them by the look of their wells' sensors.
    """

    counts = ("width", "iterations")
    form: ClassVar[str]

    width: int = 16
    iterations: int = 1000
    batch_size: int = 128
    learning_rate: float = 3e-3
    l1: L1 = "mean"
    jitter: float = 0.0
    scaling: Scaling = "standard"
    random_state: int | None = 0

    def check_settings(self, workers: int = 1) -> None:
        super().check_settings(workers)
        if self.width % 2:
            raise InputError(f"width must be even, to be shared between two directions, not {self.width}")
        if not isinstance(self.jitter, int | float) or not 0 <= self.jitter <= 2:
            raise InputError(f"jitter must be from 0 to 2, not {self.jitter!r}")
        for name, choices in (("l1", get_args(L1)), ("scaling", ("standard", "minmax"))):
            if getattr(self, name) not in choices:
                raise InputError(f"{name} must be one of {', '.join(choices)}, not {getattr(self, name)!r}")

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.facts_["classes"])

    @property
    def scorer_(self) -> CompiledNetwork:
        return CompiledNetwork(self.form, self.scales_ | self.weights())

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        worker: Worker | None = None,
        sample_weight: ArrayLike | None = None,
        X_stop: ArrayLike | None = None,
        y_stop: ArrayLike | None = None,
        weight_stop: ArrayLike | None = None,
    ) -> Self:
        """`X_stop` holds cases that it does not learn from. It ends with the last weights that suited them well."""
        worker, given = worker or Worker(), as_many_cases(X)
        self.check_settings(worker.world_size)
        classes, numbers = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) != 2 or numbers.shape != (len(given),):
            raise InputError(
                f"a classifier needs one of two classes, loss or normal, for each of its {len(given)} cases"
            )
        weights = None if sample_weight is None else as_weights(sample_weight, len(given))
        stop = None if X_stop is None else _stop_cases(X_stop, y_stop, weight_stop, given, classes)
        self.facts_ = {"channels": given.shape[1], "classes": classes.tolist()}
        self.scales_ = channel_scales(given, self.scaling)
        # Centred under min-max too. The first layer's bias could do the same, but from off centre its units die.
        self.scales_["offsets"] = given.mean(axis=(0, 2), dtype=np.float64)[:, None]
        cases = scaled_tensor(given, self.scales_, worker.device)
        is_loss = torch.tensor(numbers).float().to(worker.device)
        worths = None if weights is None else torch.tensor(weights).float().to(worker.device)
        seed = self._start(worker)
        descent = Descent([self.networks_], self.learning_rate)

        normal = torch.nonzero(is_loss != loss_class(classes.tolist()))[:, 0]

        def loss_of(draws: Draws) -> Tensor:
            places = draws.places(len(cases))
            batch = batch_of(cases, places)
            if self.jitter:
                batch = _jittered(batch, batch_of(cases, normal[draws.places(len(normal))]), self.jitter, draws.own)
            own = None if worths is None else worths[places]
            return mixed_loss(self.networks_(batch), is_loss[places], self.networks_, self.l1, own)

        def step(number: int, draws: Draws) -> None:
            descent.step(partial(loss_of, draws), number / self.iterations, worker)

        best = BestWeights(self.networks_, self._error_on(*stop, worker)) if stop else None
        self._run(step, self.iterations, [descent], seed, worker, best)
        return self

    def _error_on(
        self, given: np.ndarray, numbers: np.ndarray, weights: np.ndarray, worker: Worker
    ) -> Callable[[], float]:
        """The probability's squared error, which a few wrong labels cannot swamp. Each worker scores its share."""
        own = slice(worker.rank, None, worker.world_size)
        cases = scaled_tensor(given[own], self.scales_, worker.device)
        targets, worths = (torch.tensor(it[own]).float().to(worker.device) for it in (numbers, weights))

        def error() -> float:
            total = torch.zeros(1, device=worker.device)
            for first in range(0, len(cases), self.batch_size):
                part = slice(first, first + self.batch_size)
                log_odds = self.networks_(batch_of(cases, part))
                total += len(log_odds) * _squared_error(log_odds, targets[part], worths[part])
            if worker.world_size > 1:
                torch.distributed.all_reduce(total)
            return float(total) / len(given)

        return error

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        cases = as_cases(X)
        if cases.shape[1] != self.facts_["channels"]:
            raise InputError(f"the network was fitted on {self.facts_['channels']} channels, not {cases.shape[1]}")
        return self.scorer_.log_odds(cases)

    predict_proba: ClassVar[Any] = Classifier.predict_proba
    predict: ClassVar[Any] = Classifier.predict


class FusionNet(Network):
    form = "fusion"

    def _networks(self) -> nn.Module:
        return layers.Fusion(self.facts_["channels"], self.width)


class SerialNet(Network):
    form = "serial"

    def _networks(self) -> nn.Module:
        return layers.Serial(self.facts_["channels"], self.width)


class LSTM(Network):
    form = "recurrent"

    def _networks(self) -> nn.Module:
        return layers.Recurrent(self.facts_["channels"], self.width, bidirectional=False)


class BiLSTM(Network):
    form = "recurrent"

    def _networks(self) -> nn.Module:
        return layers.Recurrent(self.facts_["channels"], self.width, bidirectional=True)
