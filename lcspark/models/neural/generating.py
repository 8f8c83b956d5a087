"""What the two GANs share: scaling, static features, noise, the distribution loss and sampling."""

from collections.abc import Callable
from numbers import Integral

import numpy as np
import torch
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted
from torch import Tensor
from torch.nn.functional import softplus

from lcspark.domain.errors import InputError
from lcspark.models.checks import as_numbers, check_seed
from lcspark.models.neural.cases import as_cases, channel_scales, scaled_tensor
from lcspark.models.neural.fitting import NeuralEstimator, Worker, one_thread

_SAMPLE_BATCH = 512
_CHANGES_WEIGHT = 0.5  # in the distribution loss, where values and covariances weigh 1
_LEAST_USUAL_CHANGE = 0.1  # standard deviations a step, or a smooth channel's changes would outweigh all else


class Generator(NeuralEstimator):
    """Static features, one value a case, ride through the networks as channels that do not change with time."""

    noise: int

    def _take(self, X: ArrayLike, static: ArrayLike | None, worker: Worker) -> Tensor:
        self.check_settings(worker.world_size)  # first, so that a refused fit leaves the last one whole
        cases = as_cases(X)
        facts = np.empty((len(cases), 0)) if static is None else as_numbers(static)
        if len(cases) < 2:
            raise InputError("a generator needs at least two cases to learn from")
        if facts.ndim != 2 or len(facts) != len(cases):
            raise InputError(f"static features must be (case, feature) for the {len(cases)} cases, not {facts.shape}")
        whole = as_cases(np.concatenate([cases, facts[:, :, None].repeat(cases.shape[2], 2)], axis=1))
        self.facts_ = {"channels": cases.shape[1], "static": facts.shape[1], "steps": cases.shape[2]}
        bounds = {"lowest": whole.min(axis=(0, 2))[:, None], "highest": whole.max(axis=(0, 2))[:, None]}
        self.scales_ = channel_scales(whole) | bounds
        return scaled_tensor(whole, self.scales_, worker.device)

    @property
    def _width(self) -> int:
        return self.facts_["channels"] + self.facts_["static"]

    def _noise(self, random: np.random.Generator, cases: int, device: torch.device | str = "cpu") -> Tensor:
        """Unit variance. Half of it is drawn once a case, for what never changes, and half at every step."""
        steps, fixed = self.facts_["steps"], (self.noise + 1) // 2
        noise = np.empty((steps, self.noise, cases), np.float32)
        noise[:, :fixed] = random.random((fixed, cases), np.float32)
        noise[:, fixed:] = random.random((steps, self.noise - fixed, cases), np.float32)
        return torch.from_numpy(noise).sub_(0.5).mul_(12**0.5).to(device)

    def _sample(
        self, n: int, random_state: int | None, generate: Callable[[Tensor, slice], Tensor]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Cases and their static features, in the input's units and within its range."""
        check_is_fitted(self)
        if not isinstance(n, Integral) or n < 0:
            raise InputError(f"the number of samples must be a whole number from 0 up, not {n!r}")
        check_seed(random_state)
        random = np.random.default_rng(self.random_state if random_state is None else random_state)
        made = np.empty((n, self._width, self.facts_["steps"]))
        with one_thread():
            for start in range(0, n, _SAMPLE_BATCH):
                part = slice(start, start + _SAMPLE_BATCH)
                made[part] = generate(self._noise(random, len(made[part])), part).permute(2, 1, 0).numpy()
        made = np.clip(
            made * self.scales_["spans"] + self.scales_["offsets"], self.scales_["lowest"], self.scales_["highest"]
        )
        return made[:, : self.facts_["channels"]], made[:, self.facts_["channels"] :].mean(axis=2)


def called_real(log_odds: Tensor) -> Tensor:
    """The cross-entropy of a discriminator's log odds against "real". Negate them for "generated"."""
    return softplus(-log_odds).mean()


def distribution_loss(made: Tensor, real: Tensor) -> Tensor:
    """How far two batches differ in each channel's values and changes at each step, and in how channels move together.

    TimeGAN's authors match the values' mean and variance. Matching every quantile also gets their shape right, and
    matching the changes keeps the generator from adding jitter.
    """
    made_changes, real_changes = made.diff(dim=0), real.diff(dim=0)
    usual_change = real_changes.abs().mean((0, 2), keepdim=True).clamp(min=_LEAST_USUAL_CHANGE)
    return (
        (made - _at_same_rank(made, real)).abs().mean()
        + _CHANGES_WEIGHT * ((made_changes - _at_same_rank(made_changes, real_changes)).abs() / usual_change).mean()
        + (_covariance(made) - _covariance(real)).abs().mean()
    )


def _at_same_rank(made: Tensor, real: Tensor) -> Tensor:
    """For each generated value, the real one of the same rank among the cases. NumPy sorts several times faster."""
    order, ranked = np.argsort(made.detach().cpu().numpy()), np.sort(real.cpu().numpy())
    return torch.empty(real.shape).scatter_(2, torch.from_numpy(order), torch.from_numpy(ranked)).to(real.device)


def _covariance(batch: Tensor) -> Tensor:
    centred = batch - batch.mean(2, keepdim=True)
    return (centred @ centred.mT).mean(0) / batch.shape[2]
