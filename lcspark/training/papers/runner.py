"""Runs the variants of an experiment on simulated wells. Within a fold they share its shapelets and its GAN."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import pyarrow as pa

from lcspark.detector import Model
from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import Progress
from lcspark.domain.support.text_table import aligned
from lcspark.evaluation.figures import Figures
from lcspark.evaluation.tally import WellTally
from lcspark.evaluation.truth import within
from lcspark.simulate import simulate_well
from lcspark.training import fitting
from lcspark.training.config import TrainConfig
from lcspark.training.data.preparing import prepare
from lcspark.training.data.wells import LabelledWell
from lcspark.training.data.windows import Windows
from lcspark.training.replays import replay_all
from lcspark.training.validation import Study
from lcspark.workflows.engine import in_turn

WELLS, HOURS = 12, 48
FEW_LOSSES, FOLDS, _WINDOWS = 4, 3, 2000
WITH_FEW, WITH_ALL = f"with {FEW_LOSSES} labelled losses", "with all the training wells' losses"
ON_RESIDUALS = "Wells held out, on the mass balance's residuals"
ALARM_HEADINGS = {
    "events_caught": "caught",
    "minutes_to_alarm": "minutes",
    "false_alarms_per_day": "false alarms a day",
}
_HEADINGS = ALARM_HEADINGS | {name: name for name in ("accuracy", "precision", "recall")}
_WITH_INTERVALS = ("events_caught", "accuracy")


@dataclass(frozen=True)
class Variant:
    words: str
    kind: str
    settings: dict[str, Any]
    recipe: dict[str, Any]  # it may look back less far than the leader's, and have fewer shapelets
    augmentation: dict[str, Any] = field(default_factory=dict)
    online: bool = False
    alter: Callable[[LabelledWell], LabelledWell] = lambda well: well  # what befalls the test wells
    published: str = ""  # the paper's accuracy

    def config(self, seed: int, tested: int) -> TrainConfig:
        model = {"kind": self.kind, "settings": self.settings, "windows": _WINDOWS}
        given = {"seed": seed, "model": model, "recipe": self.recipe, "augmentation": self.augmentation}
        given |= {"online": {"enabled": self.online}, "evaluation": {"folds": FOLDS, "tested": tested}}
        return TrainConfig.model_validate(given)


@dataclass(frozen=True)
class Experiment:
    title: str
    leader: Variant  # its recipe settles the channels and shapelets, and its GAN makes the windows, for all
    variants: Sequence[Variant]
    few: bool = False  # train on FEW_LOSSES only
    tested: int = 1  # of the folds


def simulated_wells(n_wells: int, hours: int, seed: int) -> list[LabelledWell]:
    return [LabelledWell.simulated(simulate_well(f"paper-{number}", hours, seed)) for number in range(n_wells)]


def run(
    experiments: Sequence[Experiment], wells: Sequence[LabelledWell], seed: int, progress: Progress
) -> Iterator[tuple[Experiment, list[Figures], list[str]]]:
    """Each experiment with its variants' figures, and notes on what they learned from."""
    for experiment in experiments:
        fitting.check(experiment.leader.config(seed, experiment.tested))
    done, total = count(1), sum(len(experiment.variants) * experiment.tested for experiment in experiments)
    for experiment in experiments:
        leader, notes = experiment.leader.config(seed, experiment.tested), []
        tallies: list[list[WellTally]] = [[] for _ in experiment.variants]
        for training, test in Study.in_memory(wells, leader).folds(leader):
            windows = _with_few_losses(training, leader) if experiment.few else training.windows
            shared = prepare(windows, leader, training.engines)
            losses, channels = shared.windows.is_loss.sum(), ", ".join(shared.recipe.channels)
            notes.append(f"Trained on {losses:,} loss windows of {channels}.")
            if shared.generated:
                notes.append(f"Generated windows: {shared.generated.check}.")
            models: dict[str, Model] = {}  # variants that differ only in their test wells share a model
            for variant, own in zip(experiment.variants, tallies, strict=True):
                config = variant.config(seed, experiment.tested)
                if (key := config.model_dump_json()) not in models:
                    models[key] = training.with_thresholds(fitting.fit_prepared(shared, config), config)
                own += replay_all(models[key], [variant.alter(well) for well in test], in_turn)
                progress(next(done), total)
        notes += [f"These figures are too good: {reason}." for reason in leader.recipe.leaks]
        yield experiment, [Figures.of(own) for own in tallies], notes


def run_as_tables(
    experiments: Sequence[Experiment], budget: str, n_wells: int, hours: int, seed: int, progress: Progress
) -> str:
    """A table an experiment, and a row a variant."""
    tables = []
    for experiment, figures, notes in run(experiments, simulated_wells(n_wells, hours, seed), seed, progress):
        rows = [["", *_HEADINGS.values(), "paper's accuracy"]]
        for variant, own in zip(experiment.variants, figures, strict=True):
            cells = (own.show(name, interval=name in _WITH_INTERVALS) for name in _HEADINGS)
            rows.append([variant.words, *cells, variant.published])
        notes.append(f"Tested on {own.losses} losses in {own.wells} wells. {own.caution or ''}".strip())
        tables.append("\n".join([experiment.title, aligned(rows), *notes]))
    ours = f"Ours are for one split of {n_wells} simulated wells of {hours} h"
    return "\n\n".join([*tables, f"Budget: {budget}. {ours}; the paper's are for its own private wells"])


def _with_few_losses(study: Study, config: TrainConfig) -> Windows:
    """A seeded choice of losses, weighted up so that the model's idea of their rarity stays the same."""
    windows = study.windows
    times, random = windows.times.astype(np.int64), np.random.default_rng(config.seed)
    losses = [
        windows.is_loss & (windows.wells == well.name) & within(times, span[None])
        for well in study.wells
        for span in well.truth.catching_spans()
    ]
    if len(losses := [own for own in losses if own.any()]) <= FEW_LOSSES:
        raise InputError(f"the training wells have only {len(losses)} losses; raise --wells or --hours")
    kept = random.permutation(losses)[:FEW_LOSSES].any(axis=0)
    weights = windows.weights * np.where(kept, windows.is_loss.sum() / kept.sum(), 1)
    table = windows.table.set_column(windows.table.schema.get_field_index("weight"), "weight", pa.array(weights))
    return Windows(table).where(kept | ~windows.is_loss)
