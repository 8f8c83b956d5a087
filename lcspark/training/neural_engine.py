"""Where a training's GANs and networks are fitted, without its knowing. lcspark.ray has the other engine."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    from lcspark.evaluation.generated import GeneratedCheck


class NeuralEngine:
    """Fits in this process."""

    def fit(self, estimator: Any, **data: np.ndarray) -> Any:
        """Gives the fitted estimator, which need not be the same object."""
        return estimator.fit(**data)

    def checked(self, check: "GeneratedCheck", real: np.ndarray, made: np.ndarray) -> None:
        """Hears of each generator's check, and of the cases that were compared."""


_current: ContextVar[NeuralEngine | None] = ContextVar("neural_engine", default=None)


def neural_engine() -> NeuralEngine:
    return _current.get() or NeuralEngine()


@contextmanager
def fitting_on(engine: NeuralEngine) -> Iterator[None]:
    token = _current.set(engine)
    try:
        yield
    finally:
        _current.reset(token)
