"""The shapelet transform: each case becomes its least distances to the most telling stretches of the training cases."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from joblib import effective_n_jobs
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from lcspark.domain.errors import InputError
from lcspark.domain.grid import BIN_S
from lcspark.models.checks import as_cases, check_seed
from lcspark.models.saving import SavedEstimator
from lcspark.models.shapelet import Shapelet, distances_to
from lcspark.models.shapelet_search import Search, Spread, draw_candidates
from lcspark.signals.distances import Normalisation

_CASES_A_TASK = 256


@dataclass(eq=False, repr=False)
class ShapeletTransform(TransformerMixin, SavedEstimator):
    """Cases are (case, channel, time), or (case, time) for one channel; there may be any number of classes.

    `max_length` stops at the cases' length, and None means that length. `n_jobs` counts threads, -1 for all cores.
    After `fit`, `shapelets_` lists the shapelets in the order of the transform's columns.
    """

    n_shapelets: int = 3
    min_length: int = 20
    max_length: int | None = 80
    normalise: Normalisation = "centre"
    n_candidates: int = 10_000
    random_state: int | None = 0
    n_jobs: int | None = -1

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        *,
        channels: Sequence[str] | None = None,
        wells: np.ndarray | None = None,
        times: np.ndarray | None = None,
        step_s: int = BIN_S,
        spread: Spread | None = None,
    ) -> Self:
        """The shapelets record the channels' names, and each case's well and last time.

        Times are datetime64 in UTC, and rows `step_s` apart. `spread` runs the search elsewhere, to the same result.
        """
        cases = as_cases(X, least_steps=1)
        if np.shape(y) != (len(cases),):
            raise InputError(f"give one class for each of the {len(cases)} cases, not an array of shape {np.shape(y)}")
        names, classes = np.unique(np.asarray(y), return_inverse=True)
        if len(names) < 2:
            raise InputError("shapelets tell classes apart, so the cases must hold at least two classes")
        n_rows = cases.shape[2]
        lengths = range(self.min_length, (n_rows if self.max_length is None else min(self.max_length, n_rows)) + 1)
        if self.min_length < 1 or not lengths:
            raise InputError(f"min_length must be from 1 to max_length and to the cases' {n_rows} rows")
        if not 1 <= self.n_shapelets <= self.n_candidates:
            raise InputError("n_shapelets must be from 1 to n_candidates")
        check_seed(self.random_state)
        random = check_random_state(self.random_state)
        candidates = draw_candidates(cases.shape, classes, lengths, self.n_candidates, random)
        with ThreadPoolExecutor(effective_n_jobs(self.n_jobs)) as threads:
            search = Search.of(cases, classes, self.normalise)
            chosen, gains = search.best(candidates, self.n_shapelets, spread or threads.map)
        self.n_channels_ = cases.shape[1]
        self.shapelets_ = [
            Shapelet(
                values=tuple(cases[case, channel, start : start + length].tolist()),
                channel=channel,
                case=case,
                start=start,
                gain=gain,
                channel_name=None if channels is None else channels[channel],
                well=None if wells is None else str(wells[case]),
                time=None if times is None else _earlier(times[case], step_s * (n_rows - start - length)),
            )
            for (channel, length, case, start), gain in zip(chosen.tolist(), gains.tolist(), strict=True)
        ]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """(case, shapelet)."""
        check_is_fitted(self)
        cases = as_cases(X, least_steps=1)
        if cases.shape[1] != self.n_channels_:
            raise InputError(f"the shapelets were found on {self.n_channels_} channels, not {cases.shape[1]}")
        channels = [shapelet.channel for shapelet in self.shapelets_]
        shapes = [np.array(shapelet.values) for shapelet in self.shapelets_]
        if (longest := max(map(len, shapes))) > cases.shape[2]:
            raise InputError(f"the longest shapelet has {longest} rows, so cases of {cases.shape[2]} are too short")
        n_threads = effective_n_jobs(self.n_jobs)
        tasks = np.array_split(cases, min(n_threads, -(-len(cases) // _CASES_A_TASK)))
        with ThreadPoolExecutor(n_threads) as threads:
            return np.vstack(
                list(threads.map(lambda task: distances_to(task, channels, shapes, self.normalise), tasks))
            )

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        check_is_fitted(self)
        return np.array([f"shapelet_{place}" for place in range(len(self.shapelets_))], dtype=object)

    def _fitted(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        return {"n_channels": self.n_channels_, "shapelets": [each.to_json() for each in self.shapelets_]}, {}

    def _restore(self, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        self.n_channels_ = facts["n_channels"]
        self.shapelets_ = [Shapelet.from_json(fields) for fields in facts["shapelets"]]


def _earlier(time: np.datetime64, seconds: int) -> str:
    return str(np.datetime_as_string(time - np.timedelta64(seconds, "s"), "s", "UTC"))
