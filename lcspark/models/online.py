"""Online updating: once an hour, a well's own most confident scores teach a small correction to its classifier.

The correction is a linear head on random Fourier features, added to the classifier's log odds. It starts at zero and
never grows, and it suits classifiers that have no incremental fit.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from lcspark.domain.support.kernels import kernel
from lcspark.models.compiled import CompiledClassifier, affine, to_probability

MOST_SAMPLES = 10
CONFIDENT_SHARE = 0.05
LEAST_LOG_ODDS = np.log(0.95 / 0.05)
_WAVES = 64
_GUARD_ROWS = 200  # of each class
_GUARD_SLACK = 1.01  # with none, nearly every step would be undone for the guard set's own noise


@dataclass(frozen=True)
class OnlineHead:
    frequencies: np.ndarray  # (feature, wave)
    phases: np.ndarray
    rate: np.ndarray  # one number
    guard_rows: np.ndarray  # scaled features of labelled training windows
    guard_log_odds: np.ndarray
    guard_is_loss: np.ndarray

    @classmethod
    def around(
        cls, scorer: CompiledClassifier, features: np.ndarray, is_loss: np.ndarray, rate: float, seed: int
    ) -> "OnlineHead":
        random = np.random.default_rng(seed)
        guard = np.concatenate([random.permutation(np.flatnonzero(side))[:_GUARD_ROWS] for side in (is_loss, ~is_loss)])
        rows = scorer.scaled(features[guard])
        # An RBF kernel as wide as the training rows are spread.
        frequencies = random.normal(size=(rows.shape[1], _WAVES)) / np.sqrt(rows.var(axis=0).sum() or 1)
        phases = random.uniform(0, 2 * np.pi, _WAVES)
        return cls(frequencies, phases, np.array([rate]), rows, scorer.log_odds(features[guard]), is_loss[guard])

    def corrected(
        self, rows: np.ndarray, log_odds: np.ndarray, hours: np.ndarray, memory: dict[str, np.ndarray]
    ) -> np.ndarray:
        """The log odds of scaled `rows`, each scored with what was learned before its own hour (of UTC, rising).

        `memory` is the well's, and empty at first. Its arrays are replaced and never written to.
        """
        if not len(rows):
            return log_odds
        if "weights" not in memory:
            memory.update(weights=np.zeros(_WAVES), updates=np.zeros(1, np.int64), rollbacks=np.zeros(1, np.int64))
            memory.update(_empty_batch(hours[0]))
        waves, out = self._waves(rows), np.empty(len(rows))
        for first, end in pairwise([0, *np.flatnonzero(np.diff(hours)) + 1, len(rows)]):
            if hours[first] != memory["hour"][0]:
                self._learn(memory)
                memory.update(_empty_batch(hours[first]))
            out[first:end] = log_odds[first:end] + _head(waves[first:end], memory["weights"])
            _keep_most_confident(memory, waves[first:end], out[first:end])
        return out

    def _waves(self, rows: np.ndarray) -> np.ndarray:
        return _cosines(affine(rows, self.frequencies, self.phases))

    def _learn(self, memory: dict[str, np.ndarray]) -> None:
        log_odds = memory["log_odds"][: int(CONFIDENT_SHARE * memory["seen"][0])]
        log_odds = log_odds[np.abs(log_odds) >= LEAST_LOG_ODDS]
        if not len(log_odds):
            return
        errors = (log_odds > 0) - to_probability(log_odds)
        weights = memory["weights"] + self.rate * (errors[:, None] * memory["waves"][: len(errors)]).sum(axis=0)
        waves = self._waves(self.guard_rows)
        # Compared with the classifier as trained, so that small steps cannot add up to a slide.
        if self._guard_loss(_head(waves, weights)) <= _GUARD_SLACK * self._guard_loss(np.zeros(1)):
            memory.update(weights=weights, updates=memory["updates"] + 1)
        else:
            memory.update(rollbacks=memory["rollbacks"] + 1)

    def _guard_loss(self, correction: np.ndarray) -> float:
        """Log loss, with losses weighing as much as normal time."""
        log_odds = self.guard_log_odds + correction
        losses = np.logaddexp(0, np.where(self.guard_is_loss, -log_odds, log_odds))
        return losses[self.guard_is_loss].mean() + losses[~self.guard_is_loss].mean()


def _empty_batch(hour: int) -> dict[str, np.ndarray]:
    return {
        "hour": np.array([hour], np.int64),
        "seen": np.zeros(1, np.int64),
        "log_odds": np.empty(0),
        "waves": np.empty((0, _WAVES)),
    }


def _keep_most_confident(memory: dict[str, np.ndarray], waves: np.ndarray, log_odds: np.ndarray) -> None:
    """Most confident first, and the earlier of two equals, however the hour was cut."""
    every = np.concatenate([memory["log_odds"], log_odds])
    kept = np.argsort(-np.abs(every), kind="stable")[:MOST_SAMPLES]
    memory.update(log_odds=every[kept], waves=np.vstack([memory["waves"], waves])[kept])
    memory.update(seen=memory["seen"] + len(log_odds))


def _head(waves: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return affine(waves, weights[:, None], np.zeros(1))[:, 0]


@kernel
def _cosines(angles: np.ndarray) -> np.ndarray:
    return np.cos(angles) * np.sqrt(2 / angles.shape[1])
