"""The wavelet paper's random forest baseline."""

import numpy as np

from lcspark.models.classifiers import Classifier, Scaling
from lcspark.models.trees import tree_arrays

_UNANIMOUS_LOG_ODDS = 7  # trees that all agree are not certainty


class RandomForest(Classifier):
    """XGBoost grows it, in one round of side-by-side trees. The share of their votes is mapped evenly to log odds."""

    form = "trees"

    def __init__(
        self, n_estimators: int = 100, max_depth: int = 8, scaling: Scaling = "standard", random_state: int | None = 0
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.scaling = scaling
        self.random_state = random_state

    def _learn(self, rows: np.ndarray, is_loss: np.ndarray) -> dict[str, np.ndarray]:
        import xgboost

        options = {
            "objective": "reg:squarederror",  # on two classes, the same splits as Gini impurity
            "base_score": 0.5,
            "eta": 1,
            "lambda": 0,
            "num_parallel_tree": self.n_estimators,
            "max_depth": self.max_depth,
            "subsample": 0.632,  # the share of rows in a bootstrap sample
            "colsample_bynode": rows.shape[1] ** -0.5,
            "seed": self.random_state or 0,
            "nthread": 1,
        }
        trees = tree_arrays(xgboost.train(options, xgboost.DMatrix(rows, is_loss), 1))
        return trees | {"leaves": trees["leaves"] * (2 * _UNANIMOUS_LOG_ODDS)}
