"""Many variants of one recipe on one split of simulated wells, which share its shapelets and its GAN."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from lcspark.domain.errors import InputError
from lcspark.evaluation.figures import DESCRIPTIONS, Figures
from lcspark.evaluation.tables import aligned
from lcspark.evaluation.truth import within
from lcspark.simulate import simulate_well
from lcspark.training.config import TrainConfig
from lcspark.training.data.wells import LabelledWell
from lcspark.training.data.windows import Windows
from lcspark.training.families import fitting
from lcspark.training.replays import replay_all
from lcspark.training.validation import Study
from lcspark.workflows.engine import in_turn

FEW_LOSSES = 4
_FOLDS, _WINDOWS = 3, 2000
_SHOWN = {
    "events_caught": "caught",
    "minutes_to_alarm": "minutes",
    "false_alarms_per_day": "false alarms a day",
    "accuracy": "accuracy",
    "precision": "precision",
    "recall": "recall",
}
_WITH_INTERVALS = ("events_caught", "accuracy")


@dataclass(frozen=True)
class Variant:
    words: str
    kind: str
    settings: dict[str, Any]
    recipe: dict[str, Any]  # it may look back less far than the first variant's, and have fewer shapelets
    augmentation: dict[str, Any]
    online: bool = False
    published: str = ""  # the paper's accuracy

    def config(self, seed: int) -> TrainConfig:
        model = {"kind": self.kind, "settings": self.settings, "windows": _WINDOWS}
        parts = {
            "model": model,
            "recipe": self.recipe,
            "augmentation": self.augmentation,
            "online": {"enabled": self.online},
        }
        return TrainConfig.model_validate(parts | {"seed": seed, "evaluation": {"folds": _FOLDS}})


@dataclass(frozen=True)
class Ablation:
    title: str
    leader: Variant  # its recipe settles the channels and shapelets, and its GAN makes the windows, for all
    variants: Sequence[Variant]
    few: bool = False  # train on FEW_LOSSES only


def ablation_tables(
    ablations: Sequence[Ablation], n_wells: int, hours: int, seed: int, progress: Callable[[int, int], None]
) -> list[str]:
    for ablation in ablations:
        fitting.check(ablation.leader.config(seed))
    simulated = (simulate_well(f"paper-{number}", hours, seed) for number in range(n_wells))
    wells = [LabelledWell.in_memory(well.readings, well.labels) for well in simulated]
    tables, done, total = [], 0, sum(len(ablation.variants) for ablation in ablations)
    for ablation in ablations:
        rows, notes = [["", *_SHOWN.values(), "paper's accuracy"]], list[str]()
        for variant, figures in _run(ablation, wells, seed, notes):
            rows.append([variant.words, *(_shown(figures, name) for name in _SHOWN), variant.published])
            progress(done := done + 1, total)
        notes.append(f"Tested on {figures.losses} losses in {figures.wells} wells. {figures.caution or ''}".strip())
        tables.append("\n".join([ablation.title, aligned(rows), *notes]))
    return tables


def _shown(figures: Figures, name: str) -> str:
    estimate = figures.estimates[name]
    return (estimate if name in _WITH_INTERVALS else estimate.model_copy(update={"low": None})).show(
        DESCRIPTIONS[name][1]
    )


def _run(
    ablation: Ablation, wells: Sequence[LabelledWell], seed: int, notes: list[str]
) -> Iterator[tuple[Variant, Figures]]:
    from lcspark.training.data.augmenting import generate
    from lcspark.training.families.classifier import prepare

    leader = ablation.leader.config(seed)
    study = Study.in_memory(wells, leader, in_turn)
    if leader.recipe.split == "windows":
        training, judge = study.window_split(leader)
    else:
        training, test = next(study.folds(leader))
        judge = lambda model: replay_all(model, test, in_turn)  # noqa: E731
    if ablation.few:
        training = replace(training, windows=_with_few_losses(training, leader))
    settled, shapelets, windows = prepare(training.windows, leader, map)
    notes.append(f"Trained on {windows.is_loss.sum():,} loss windows of {', '.join(settled.channels)}.")
    if generated := generate(settled, windows, leader):
        notes.append(f"Generated windows: {generated.check}.")
    notes += [f"These figures are flattered: {reason}." for reason in leader.recipe.leaks]
    for variant in ablation.variants:
        config = variant.config(seed)
        fitted = fitting.fit_from_shared(settled, shapelets, generated, windows, config)
        yield variant, Figures.of(judge(training.with_thresholds(fitted, config)))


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
