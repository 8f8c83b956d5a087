"""RCGAN (Esteban, Hyland and Rätsch, 2017): a recurrent generator and discriminator, both told the class."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from torch import Tensor, nn

from lcspark.domain.errors import InputError
from lcspark.models.neural.cases import as_cases, batch_of, loss_class
from lcspark.models.neural.fitting import Descent, Draws, Worker
from lcspark.models.neural.generating import Generator, called_real, distribution_loss
from lcspark.models.neural.gru import recurrent

_DISTRIBUTION_WEIGHT = 3


@dataclass(eq=False, repr=False)
class RCGAN(Generator):
    """Learns cases of (case, channel, time) with their classes `y`. Every class is drawn equally often."""

    counts = ("hidden", "noise", "layers", "iterations")

    hidden: int = 32
    noise: int = 16
    layers: int = 2
    batch_size: int = 128
    iterations: int = 5_000
    random_state: int | None = 0
    learning_rate: float = 2e-3

    @property
    def classes_(self) -> np.ndarray:
        return np.array(self.facts_["classes"])

    def _networks(self) -> nn.ModuleDict:
        generator = recurrent(self.noise + len(self.classes_), self.hidden, self.layers, self._width)
        discriminator = recurrent(self._width + len(self.classes_), self.hidden, self.layers, 1)
        return nn.ModuleDict({"generator": generator, "discriminator": discriminator})

    def _tagged(self, batch: Tensor, classes: Tensor) -> Tensor:
        one_hot = nn.functional.one_hot(classes, len(self.classes_)).T.float()
        return torch.cat([batch, one_hot.expand(len(batch), -1, -1)], 1)

    def fit(self, X: ArrayLike, y: ArrayLike, static: ArrayLike | None = None, worker: Worker | None = None) -> Self:
        worker = worker or Worker()
        if np.shape(y) != ((count := len(as_cases(X))),):
            raise InputError(f"expected one class for each of the {count} cases, not the shape {np.shape(y)}")
        cases = self._take(X, static, worker)
        names, numbers, sizes = np.unique(np.asarray(y), return_inverse=True, return_counts=True)
        self.facts_["classes"] = names.tolist()
        chances, all_classes = 1 / (len(sizes) * sizes[numbers]), torch.from_numpy(numbers).to(worker.device)
        seed = self._start(worker)
        generator, discriminator = self.networks_.children()
        generating = Descent([generator], self.learning_rate, momentum=0.5)
        discriminating = Descent([discriminator], self.learning_rate, momentum=0.5)

        def generate(classes: Tensor, draws: Draws) -> Tensor:
            return generator(self._tagged(self._noise(draws.own, len(classes), worker.device), classes))

        def generator_loss(real: Tensor, classes: Tensor, draws: Draws) -> Tensor:
            made, present = generate(classes, draws), classes.unique()
            gaps = sum(distribution_loss(made[:, :, classes == own], real[:, :, classes == own]) for own in present)
            return called_real(discriminator(self._tagged(made, classes))) + _DISTRIBUTION_WEIGHT * gaps / len(present)

        def discriminator_loss(real: Tensor, classes: Tensor, draws: Draws) -> Tensor:
            of_real, of_made = (discriminator(self._tagged(it, classes)) for it in (real, generate(classes, draws)))
            return called_real(of_real) + called_real(-of_made)

        def step(number: int, draws: Draws) -> None:
            places = draws.places(len(cases), chances)
            batch = batch_of(cases, places), all_classes[places], draws
            discriminating.step(partial(discriminator_loss, *batch), number / self.iterations, worker)
            generating.step(partial(generator_loss, *batch), number / self.iterations, worker)

        self._run(step, self.iterations, [generating, discriminating], seed, worker)
        return self

    def sample(self, n: int, y: Any = None, random_state: int | None = None) -> np.ndarray:
        """(n, channel, time) of the class `y`, or of one class each. The default is "loss", else the greatest class."""
        return self.sample_with_static(n, y, random_state)[0]

    def sample_with_static(
        self, n: int, y: Any = None, random_state: int | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        wanted = np.asarray(self.classes_[loss_class(self.facts_["classes"])] if y is None else y)
        if wanted.shape not in ((), (n,)) or not np.isin(wanted, self.classes_).all():
            raise InputError(f"y must be one of the classes {self.facts_['classes']}, or {n} of them")

        def generate(noise: Tensor, part: slice) -> Tensor:
            classes = np.searchsorted(self.classes_, np.broadcast_to(wanted, n)[part])
            return self.networks_.get_submodule("generator")(self._tagged(noise, torch.from_numpy(classes)))

        return self._sample(n, random_state, generate)
