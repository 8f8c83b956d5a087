"""What every network's training shares: seeded batches, gradient steps, checkpoints, and workers that share a fit.

A step's batch and noise depend only on the seed and the step's number, so a resumed fit needs no generator's state.
"""

import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from numbers import Integral, Real
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
import torch
from sklearn.utils import check_random_state
from torch import Tensor, nn

from lcspark.domain.errors import InputError
from lcspark.models.checks import check_seed
from lcspark.models.saving import SavedEstimator

Snapshot = dict[str, Tensor]
_LONGEST_GRADIENT = 5.0
_LARGEST_WEIGHT = 1e4  # beyond it, a fit has diverged
_SETTLING_SHARE = 0.5  # of a phase, over which the learning rate falls to zero
_CHECKS = 10  # of held-out cases, in a fit
# The error on a few wells moves by about so much from one check to the next, while the network still gains on others.
_CHANCE_ERROR_RATIO = 1.1


class DivergedError(InputError):
    """A fit whose loss or weights stopped being finite."""


def best_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


@dataclass(frozen=True)
class Worker:
    """One worker's place among those that share a fit. More than one needs a `torch.distributed` process group."""

    rank: int = 0
    world_size: int = 1  # how many workers there are
    device: torch.device = field(default_factory=best_device)
    resume_from: Snapshot | None = None
    # Called with the steps done, the steps in all, and a function that takes a snapshot.
    after_step: Callable[[int, int, Callable[[], Snapshot]], None] = lambda done, total, snapshot: None


class Descent:
    """Adam on some of the networks, with gradients averaged over the workers."""

    def __init__(self, networks: Sequence[nn.Module], rate: float, momentum: float = 0.9) -> None:
        self.weights = [weight for network in networks for weight in network.parameters()]
        self.rate = rate
        self.adam = torch.optim.Adam(self.weights, rate, betas=(momentum, 0.99), fused=True)

    def step(self, loss_of: Callable[[], Tensor], progress: float, worker: Worker) -> None:
        """`progress` is the share of the phase that is done. Other networks stay frozen, which saves work."""
        for weight in self.weights:
            weight.requires_grad_(True)
        loss = loss_of()
        gradients = torch.autograd.grad(loss, self.weights)
        flat = torch.cat([*(gradient.reshape(-1) for gradient in gradients), 0 * loss.detach()[None]])
        if worker.world_size > 1:
            torch.distributed.all_reduce(flat)
            flat /= worker.world_size
        length = float(flat.norm())  # the same on every worker, so they all stop together
        if not np.isfinite(length):
            raise DivergedError("the fit diverged: its loss is no longer finite; lower learning_rate")
        flat *= _LONGEST_GRADIENT / max(length, _LONGEST_GRADIENT)
        for weight, gradient in zip(self.weights, flat[:-1].split([w.numel() for w in self.weights]), strict=True):
            weight.requires_grad_(False).grad = gradient.view_as(weight)
        self.adam.param_groups[0]["lr"] = self.rate * min(1, (1 - progress) / _SETTLING_SHARE)
        self.adam.step()


class Draws:
    """One worker's share of one step's random numbers."""

    def __init__(self, seed: int, step: int, batch_size: int, worker: Worker) -> None:
        self.shared, self.own = (np.random.default_rng([seed, step, stream]) for stream in (0, worker.rank + 1))
        self.batch_size, self.worker = batch_size, worker

    def places(self, count: int, chances: np.ndarray | None = None) -> Tensor:
        """This worker's part of a batch drawn from so many cases."""
        places = self.shared.choice(count, self.batch_size, p=chances)[self.worker.rank :: self.worker.world_size]
        return torch.from_numpy(np.ascontiguousarray(places)).to(self.worker.device)


class BestWeights:
    """Judges the networks on held-out cases at even steps through a fit, and keeps the last that did about best."""

    def __init__(self, networks: nn.Module, error: Callable[[], float]) -> None:
        self.networks, self.error = networks, error
        self.kept: Snapshot = {"error": torch.tensor(np.inf), "step": torch.tensor(0)}  # the least so far

    def check(self, done: int, steps: int) -> None:
        is_due = done * _CHECKS // steps > (done - 1) * _CHECKS // steps
        if is_due and (error := torch.tensor(self.error())) <= _CHANCE_ERROR_RATIO * self.kept["error"]:
            weights = {name: tensor.cpu().clone() for name, tensor in self.networks.state_dict().items()}
            self.kept = weights | {"error": torch.minimum(error, self.kept["error"]), "step": torch.tensor(done)}

    def restore(self) -> int:
        """Gives the step that they are from."""
        self.networks.load_state_dict(self.kept, strict=False)
        return int(self.kept["step"])


class NeuralEstimator(SavedEstimator):
    """Fitting leaves `networks_` on the CPU, and `facts_` and `scales_` with all else that was learned."""

    counts: ClassVar[tuple[str, ...]]  # the settings that are whole numbers
    batch_size: int
    learning_rate: float
    random_state: int | None
    facts_: dict[str, Any]
    scales_: dict[str, np.ndarray]

    def _networks(self) -> nn.Module:
        raise NotImplementedError

    def check_settings(self, workers: int = 1) -> None:
        check_seed(self.random_state)
        for name in ("batch_size", *self.counts):
            if not isinstance(value := getattr(self, name), Integral) or value < 1:
                raise InputError(f"{name} must be a whole number from 1 up, not {value!r}")
        if not isinstance(self.learning_rate, Real) or not 0 < self.learning_rate < np.inf:
            raise InputError(f"learning_rate must be above zero, not {self.learning_rate!r}")
        if self.batch_size < 2 * workers:
            raise InputError(f"batch_size must be at least {2 * workers}: two cases for each worker")

    def _start(self, worker: Worker) -> int:
        """Builds the networks, alike on every worker, and gives the seed. The settings are already checked."""
        if worker.world_size > 1 and not isinstance(self.random_state, Integral):
            raise InputError("workers that share a fit need the same seed; set random_state to a whole number")
        seed = int(check_random_state(self.random_state).randint(2**31))
        with torch.random.fork_rng(devices=[]), one_thread():
            torch.default_generator.manual_seed(seed)  # torch.manual_seed would reseed the user's GPUs too
            self.networks_ = self._networks().requires_grad_(False).to(worker.device)
        return seed

    def _run(
        self,
        step: Callable[[int, Draws], None],
        steps: int,
        descents: Sequence[Descent],
        seed: int,
        worker: Worker,
        best: BestWeights | None = None,
    ) -> None:
        done = self._resume(worker.resume_from, descents, best) if worker.resume_from else 0
        try:
            with one_thread(), torch.enable_grad():
                while done < steps:
                    step(done, Draws(seed, done, self.batch_size, worker))
                    done += 1
                    if best:
                        best.check(done, steps)
                    worker.after_step(done, steps, partial(self._snapshot, done, descents, best))
            if not all(weight.abs().max() < _LARGEST_WEIGHT for weight in self.networks_.parameters()):
                raise DivergedError("the fit diverged: its weights grew without bound; lower learning_rate")
        except DivergedError:
            del self.networks_, self.facts_, self.scales_  # so that it can be neither used nor saved
            raise
        if best:
            self.facts_["best_iteration"] = best.restore()
        self.networks_.cpu().zero_grad()

    def _snapshot(self, done: int, descents: Sequence[Descent], best: BestWeights | None) -> Snapshot:
        tensors = {f"networks/{name}": tensor for name, tensor in self.networks_.state_dict().items()}
        if best:
            tensors |= {f"best/{name}": tensor for name, tensor in best.kept.items()}
        for place, descent in enumerate(descents):
            for weight, moments in descent.adam.state_dict()["state"].items():
                tensors |= {f"{place}/{weight}/{name}": tensor for name, tensor in moments.items()}
        return {name: tensor.cpu().clone() for name, tensor in tensors.items()} | {"done/": torch.tensor(done)}

    def _resume(self, snapshot: Snapshot, descents: Sequence[Descent], best: BestWeights | None) -> int:
        def under(prefix: str) -> Snapshot:
            return {name.removeprefix(prefix): it.clone() for name, it in snapshot.items() if name.startswith(prefix)}

        self.networks_.load_state_dict(under("networks/"))
        if best:
            best.kept = under("best/")
        for place, descent in enumerate(descents):
            moments = {weight: own for weight in range(len(descent.weights)) if (own := under(f"{place}/{weight}/"))}
            descent.adam.load_state_dict(descent.adam.state_dict() | {"state": moments})
        return int(snapshot["done/"])

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "networks_")

    def weights(self) -> dict[str, np.ndarray]:
        return {name: tensor.numpy() for name, tensor in self.networks_.state_dict().items()}

    def to_bytes(self) -> bytes:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder, "estimator"))
            return path.read_bytes()

    @classmethod
    def from_bytes(cls, saved: bytes) -> Self:
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "estimator")).write_bytes(saved)
            return cls.load(path)

    def _fitted(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return self.facts_, self.scales_ | self.weights()

    def _restore(self, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.facts_, self.scales_ = facts, {name: array for name, array in arrays.items() if "." not in name}
        with torch.random.fork_rng(devices=[]):
            self.networks_ = self._networks().requires_grad_(False)
        self.networks_.load_state_dict({name: torch.tensor(array) for name, array in arrays.items() if "." in name})


@contextmanager
def one_thread() -> Iterator[None]:
    """These networks are too small to gain from threads, and the count of threads would change their rounding."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)
