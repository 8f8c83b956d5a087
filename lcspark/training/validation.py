"""Cross-validation: everything that is fitted, thresholds too, is fitted again without each fold's wells."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from lcspark import detector
from lcspark.domain.progress import Progress, no_progress
from lcspark.evaluation.splits import TooFewLabels, well_folds
from lcspark.evaluation.tally import WellTally
from lcspark.training.config import TrainConfig
from lcspark.training.data.wells import LabelledWell
from lcspark.training.data.windows import Sampling, Windows, sample_well, window_schema
from lcspark.training.families import fitting
from lcspark.training.replays import choose_thresholds, replay, replay_all
from lcspark.workflows.engine import RunPlan, Task

_PUBLISHED_TEST_SHARE = 0.2


@dataclass(frozen=True)
class Study:
    """Labelled wells with their windows, and where the work on them runs."""

    wells: Sequence[LabelledWell]
    windows: Windows
    run_plan: RunPlan

    @classmethod
    def in_memory(cls, wells: Sequence[LabelledWell], config: TrainConfig, run_plan: RunPlan) -> "Study":
        """For simulated wells, and for the papers' own cleaning, which no table holds."""
        channels = fitting.wanted_channels(config.recipe)
        wells = [well.cleaned_as_published(config.recipe.cleaning, channels) for well in wells]
        sampling = Sampling(rows=config.recipe.rows, seed=config.seed)
        plan = [Task(partial(_sample, well, sampling, sampling.share(wells), channels), well.rows) for well in wells]
        tables = [table for own in run_plan(plan, no_progress) for table in own]
        return cls(wells, Windows(pa.concat_tables([window_schema().empty_table(), *tables])), run_plan)

    def folds(self, config: TrainConfig) -> Iterator[tuple["Study", list[LabelledWell]]]:
        """What may be learned from, and the wells held out of it."""
        for names in self.test_wells(config):
            training = [well for well in self.wells if well.name not in names]
            yield (
                Study(training, self.windows.without(names), self.run_plan),
                [w for w in self.wells if w.name in names],
            )

    def test_wells(self, config: TrainConfig) -> list[list[str]]:
        folds = well_folds(self.windows.wells, self.windows.is_loss, config.evaluation.folds, config.seed)
        # A well that gave no window is tested all the same, or its losses would never count as missed.
        folds[0] += sorted({well.name for well in self.wells}.difference(*folds))
        return folds[: config.evaluation.tested]

    def train(self, config: TrainConfig) -> detector.Model:
        return self.with_thresholds(
            fitting.fit(self.windows, config, partial(fitting.spread_over, self.run_plan)), config
        )

    def with_thresholds(self, fitted: fitting.Fitted, config: TrainConfig) -> detector.Model:
        """A model that is in no folder yet. Its manifest holds only the facts of its fit."""
        thresholds = choose_thresholds(fitted.scorer, self.wells, config.alarms.false_per_day, self.run_plan)
        facts: dict[str, Any] = {"even_odds": fitted.even_odds, "training_wells": [well.name for well in self.wells]}
        return detector.Model(config.name, Path(), fitted.scorer, thresholds, facts | fitted.facts)

    def cross_validate(self, config: TrainConfig, progress: Progress = no_progress) -> list[WellTally]:
        if config.recipe.split == "windows":
            training, judge = self.window_split(config)
            return judge(training.train(config))
        tallies: list[WellTally] = []
        total = len(self.test_wells(config))
        for done, (training, test) in enumerate(self.folds(config), start=1):
            try:
                model = training.train(config)
            except TooFewLabels as error:
                raise TooFewLabels(f"{error} (this is with {', '.join(well.name for well in test)} held out)") from None
            tallies += replay_all(model, test, self.run_plan)
            progress(done, total)
        return tallies

    def window_split(self, config: TrainConfig) -> tuple["Study", Callable[[detector.Model], list[WellTally]]]:
        """The wavelet paper's split, which leaks: windows at random, whatever their well."""
        is_test = np.random.default_rng(config.seed).random(len(self.windows)) < _PUBLISHED_TEST_SHARE
        times = self.windows.times.astype(np.int64)

        def judge(model: detector.Model) -> list[WellTally]:
            plan = [
                Task(partial(replay, model, well, times[is_test & (self.windows.wells == well.name)]), well.rows)
                for well in self.wells
            ]
            return self.run_plan(plan, no_progress)

        return Study(self.wells, self.windows.where(~is_test), self.run_plan), judge


def _sample(well: LabelledWell, sampling: Sampling, share: float, channels: Sequence[str]) -> list[pa.Table]:
    return list(sample_well(well, sampling, share, channels))
