"""TimeGAN (Yoon, Jarrett and van der Schaar, 2019): a GAN in the latent space of a recurrent autoencoder."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor, nn
from torch.nn.functional import mse_loss

from lcspark.domain.errors import InputError
from lcspark.models.neural.cases import batch_of
from lcspark.models.neural.fitting import Descent, Draws, Worker
from lcspark.models.neural.generating import Generator, called_real, distribution_loss
from lcspark.models.neural.gru import recurrent

PHASES = 3
_RECONSTRUCTION_WEIGHT, _SUPERVISED_WEIGHT, _DISTRIBUTION_WEIGHT = 10, 10, 10
_JOINT_SUPERVISED_WEIGHT = 0.1  # in the autoencoder's loss


@dataclass(eq=False, repr=False)
class TimeGAN(Generator):
    """Learns cases of (case, channel, time), and optionally `static` features of (case, feature).

    It takes `iterations` steps in each of three phases: the autoencoder alone, the supervisor alone, then everything.
    `gamma` weighs the discriminator's verdict on the generator's own output against that on the supervisor's.
    """

    counts = ("hidden", "noise", "iterations")

    hidden: int = 24
    noise: int = 32
    batch_size: int = 128
    iterations: int = 20_000
    random_state: int | None = 0
    learning_rate: float = 1e-3
    gamma: float = 1.0

    def check_settings(self, workers: int = 1) -> None:
        super().check_settings(workers)
        if not isinstance(self.gamma, int | float) or not 0 <= self.gamma < np.inf:
            raise InputError(f"gamma must be zero or more, not {self.gamma!r}")

    def _networks(self) -> nn.ModuleDict:
        hidden = self.hidden
        return nn.ModuleDict(
            {
                "embedder": recurrent(self._width, hidden, 3, hidden, nn.Tanh()),
                "recovery": recurrent(hidden, hidden, 3, self._width),
                "generator": recurrent(self.noise, hidden, 3, hidden, nn.Tanh()),
                "supervisor": recurrent(hidden, hidden, 2, hidden, nn.Tanh()),
                "discriminator": recurrent(hidden, hidden, 3, 1),
            }
        )

    def fit(self, X: ArrayLike, y: None = None, static: ArrayLike | None = None, worker: Worker | None = None) -> Self:
        worker = worker or Worker()
        cases = self._take(X, static, worker)
        seed = self._start(worker)
        embedder, recovery, generator, supervisor, discriminator = self.networks_.children()
        autoencoding = Descent([embedder, recovery], self.learning_rate)
        supervising = Descent([supervisor], self.learning_rate)
        generating = Descent([generator, supervisor], self.learning_rate, momentum=0.5)
        discriminating = Descent([discriminator], self.learning_rate, momentum=0.5)

        def supervised_loss(latent: Tensor) -> Tensor:
            return mse_loss(supervisor(latent)[:-1], latent[1:])

        def autoencoder_loss(real: Tensor, joint: bool) -> Tensor:
            latent = embedder(real)
            loss = _RECONSTRUCTION_WEIGHT * _root(mse_loss(recovery(latent), real))
            return loss + _JOINT_SUPERVISED_WEIGHT * supervised_loss(latent) if joint else loss

        def generator_loss(real: Tensor, noise: Tensor) -> Tensor:
            drafted = generator(noise)
            supervised = supervisor(drafted)
            return (
                called_real(discriminator(supervised))
                + self.gamma * called_real(discriminator(drafted))
                + _SUPERVISED_WEIGHT * _root(supervised_loss(embedder(real)))
                + _DISTRIBUTION_WEIGHT * distribution_loss(recovery(supervised), real)
            )

        def discriminator_loss(real: Tensor, noise: Tensor) -> Tensor:
            drafted = generator(noise)
            return (
                called_real(discriminator(embedder(real)))
                + called_real(-discriminator(supervisor(drafted)))
                + self.gamma * called_real(-discriminator(drafted))
            )

        def step(number: int, draws: Draws) -> None:
            phase, iteration = divmod(number, self.iterations)
            progress = iteration / self.iterations
            real = batch_of(cases, draws.places(len(cases)))
            noise = partial(self._noise, draws.own, real.shape[2], worker.device)
            if phase == 0:
                autoencoding.step(partial(autoencoder_loss, real, joint=False), progress, worker)
            elif phase == 1:
                supervising.step(lambda: supervised_loss(embedder(real)), progress, worker)
            else:
                for _ in range(2):
                    generating.step(partial(generator_loss, real, noise()), progress, worker)
                    autoencoding.step(partial(autoencoder_loss, real, joint=True), progress, worker)
                    real = batch_of(cases, draws.places(len(cases)))
                discriminating.step(partial(discriminator_loss, real, noise()), progress, worker)

        self._run(step, PHASES * self.iterations, [autoencoding, supervising, generating, discriminating], seed, worker)
        return self

    def sample(self, n: int, random_state: int | None = None) -> np.ndarray:
        """(n, channel, time). The seed defaults to the estimator's, so give another for other samples."""
        return self.sample_with_static(n, random_state)[0]

    def sample_with_static(self, n: int, random_state: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        def generate(noise: Tensor, _: slice) -> Tensor:
            _embedder, recovery, generator, supervisor, _discriminator = self.networks_.children()
            return recovery(supervisor(generator(noise)))

        return self._sample(n, random_state, generate)


def _root(loss: Tensor) -> Tensor:
    return torch.sqrt(loss + 1e-8)  # its slope at zero is infinite
