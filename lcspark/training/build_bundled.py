"""Builds the bundled model from simulated rigs alone: `python -m lcspark.training.build_bundled`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from lcspark import detector
from lcspark.detector.model import BUNDLED
from lcspark.detector.status import is_scored, tick_status
from lcspark.domain.grid import BIN_US
from lcspark.evaluation.truth import LOSS, UNKNOWN, Truth
from lcspark.simulate import LOSSES_PER_DAY, simulate_well
from lcspark.training.families.boosted_fit import Examples, choose_shapelets, fit_boosted, gather_examples

SEED = 20_000  # far from the seeds of tests, the demo and the benchmarks, whose rigs it must not have seen
WELLS, HOURS = 6000, 8
# Losses are made common, to see many of them, and weighted back so that the probabilities hold at the usual rate.
_TRAINING_LOSSES_PER_DAY = 5.0
_LOSS_WEIGHT = 1.3 * LOSSES_PER_DAY / _TRAINING_LOSSES_PER_DAY
THRESHOLDS = {"low": 0.7, "normal": 0.52, "high": 0.35}


def labelled_wells(wells: int) -> Iterator[tuple[detector.Traces, np.ndarray]]:
    """Each well's traces, and the label of each of its ticks."""
    for number in range(wells):
        name = f"training-{number}"
        well = simulate_well(name, HOURS, SEED, varied=True, losses_per_day=_TRAINING_LOSSES_PER_DAY)
        traces = detector.trace_well(well.readings)
        labels = Truth.by_well(well.labels)[name].at(traces.ticks["bin"] * BIN_US)
        yield traces, np.where(is_scored(tick_status(traces)), labels, UNKNOWN)


def simulated_examples(wells: int = WELLS) -> Examples:
    rng = np.random.default_rng(SEED)
    examples = gather_examples(labelled_wells(wells), choose_shapelets(labelled_wells(wells // 10), rng), rng)
    examples.weights[examples.labels == LOSS] *= _LOSS_WEIGHT
    return examples


def build(examples: Examples, folder: Path = BUNDLED) -> detector.Model:
    made = {"simulated_wells": WELLS, "hours_a_well": HOURS, "seed": SEED}
    return detector.save_model(folder, "bundled", fit_boosted(examples, SEED), THRESHOLDS, trained_on=made)


if __name__ == "__main__":
    print(f"Built {build(simulated_examples()).name} in {BUNDLED}")
