"""Simulated wells whose losses are plain enough for a tiny model to learn."""

from dataclasses import replace

import numpy as np
import pyarrow as pa

from lcspark.domain.times import HOUR_US, times
from lcspark.evaluation.figures import Figures
from lcspark.simulate import simulate_well
from lcspark.training.data.wells import LabelledWell
from lcspark.training.replays import replay_all
from lcspark.workflows.engine import in_turn

_PLAIN_M3_H = 4
# In accuracy with the classes balanced, where an untrained model or one of shuffled labels gets about 0.5.
BEYOND_CHANCE = 0.6


def plain_well(name):
    """Its faint losses are labelled `ignore`."""
    well = simulate_well(name, 9, seed=4, losses_per_day=8)
    labels = well.labels
    hours = (times(labels, "end_time") - times(labels, "start_time")) / HOUR_US
    kinds = np.where(labels["volume_m3"].to_numpy() / hours < _PLAIN_M3_H, "ignore", labels["label"].to_pylist())
    return replace(well, labels=labels.set_column(labels.column_names.index("label"), "label", pa.array(kinds)))


def accuracy_on_new_wells(model):
    wells = [LabelledWell.simulated(plain_well(name)) for name in "GHIJKL"]
    return Figures.of(replay_all(model, wells, in_turn)).estimates["accuracy"].value
