"""Saving an estimator as one safetensors file: its arrays, with its settings as JSON. Nothing in it can run."""

import json
from pathlib import Path
from typing import Any, Self

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from lcspark.domain.errors import InputError
from lcspark.domain.support.places import local_path

FORMAT = 1


class SavedEstimator(BaseEstimator):
    """Each is a dataclass of its settings, with `eq` and `repr` off so that it keeps scikit-learn's."""

    def _fitted(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """What `fit` learned, as JSON and as arrays."""
        raise NotImplementedError

    def _restore(self, facts: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
        raise NotImplementedError

    def save(self, path: str | Path) -> None:
        path = local_path(path)
        check_is_fitted(self)
        facts, arrays = self._fitted()
        settings = self.get_params()
        if isinstance(settings.get("random_state"), np.random.RandomState):
            settings["random_state"] = None
        header = {"format": FORMAT, "estimator": type(self).__name__, "settings": settings, "facts": facts}
        text = json.dumps(header, default=lambda number: number.item())
        save_file({name: np.ascontiguousarray(array) for name, array in arrays.items()}, path, {"lcspark": text})

    @classmethod
    def load(cls, path: str | Path) -> Self:
        try:
            with safe_open(local_path(path), "numpy") as file:
                header = json.loads((file.metadata() or {})["lcspark"])
                names = file.keys()
                arrays = {name: file.get_tensor(name) for name in names}
        except (OSError, SafetensorError, KeyError) as error:
            raise InputError(f"{path} is not a saved estimator ({error}); give a file written by `save`") from None
        if header["format"] > FORMAT:
            raise InputError(f"{path} was saved by a newer lcspark; upgrade to load it")
        if header["estimator"] != cls.__name__:
            raise InputError(f"{path} holds a {header['estimator']}; load it with that class")
        estimator = cls(**header["settings"])
        estimator._restore(header["facts"], arrays)
        return estimator
