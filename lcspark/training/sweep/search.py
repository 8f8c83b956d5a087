"""Search augmentation, shapelets and classifiers on some wells, then confirm the winner on wells that no trial saw."""

import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Protocol

import pyarrow as pa

from lcspark.detector import SCORING_VERSION
from lcspark.domain.errors import InputError
from lcspark.domain.support.digest import digest
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.evaluation.figures import Figures
from lcspark.lake import Lake
from lcspark.lake.catalog import TRIALS
from lcspark.lake.tables import PRIVATE
from lcspark.training import fitting
from lcspark.training.config import Evaluation, TrainConfig
from lcspark.training.data.wells import labelled_field
from lcspark.training.engines import FIT_HERE, ONE_CORE, Engines, NeuralEngine
from lcspark.training.evaluate import lake_study, replay_bundled
from lcspark.training.families import family_of
from lcspark.training.replays import replay_all
from lcspark.training.sweep.config import SweepConfig, Trial
from lcspark.training.sweep.trials import SharedFolds
from lcspark.training.train import check_model_folder, keep_model
from lcspark.workflows.engine import RunPlan, in_process

TrialOutcome = dict[str, Any]


class Tuner(Protocol):
    """How a sweep has its work run. lcspark.ray has the one that uses Ray Tune."""

    @property
    def run_plan(self) -> RunPlan: ...

    def run_trials(
        self,
        trials: Sequence[Trial],
        run: Callable[[TrainConfig], Iterator[TrialOutcome]],
        stop_within: int | None,
        ended: Callable[[Trial, TrialOutcome], None],
    ) -> None:
        """`run` gives a `score` after each of its `folds`; given their number, `stop_within`, poor trials stop.

        `ended` is called here with each trial's last outcome, or with its `error`.
        """


@dataclass(frozen=True)
class Swept:
    sweep: str
    trials: list[dict[str, Any]]  # best first
    resumed: int  # trials that an earlier run had done
    winner: str  # its model's name
    figures: dict[str, Figures]  # the winner's, then the bundled model's, on the wells that no trial saw


def checked_trials(config: SweepConfig) -> list[Trial]:
    config.refuse_leaks()
    if given := {"augmentation"} & config.model_fields_set | config.model.model_fields_set - {"windows"}:
        raise InputError(f"a sweep chooses the {min(given)} of each trial itself; list the choices under [sweep]")
    if config.evaluation.tested not in (None, 1):
        raise InputError("a sweep confirms its winner on one of evaluation.folds; leave out evaluation.tested")
    for kind in (candidates.kind for candidates in config.sweep.classifiers):
        if not family_of(kind).takes_recipe:
            raise InputError(f"the {kind} kind takes no augmentation or recipe; compare it with `lcspark evaluate`")
    trials = config.trials()
    for trial in trials:
        fitting.check(trial.config)
    return trials


def sweep(
    lake: Lake,
    config: SweepConfig,
    tuner: Tuner,
    out: Path | None = None,
    tell: Callable[[str], None] = lambda line: None,
    progress: Progress = no_progress,
    neural: NeuralEngine = FIT_HERE,
) -> Swept:
    """The winner is listed in the lake but not promoted. `out` gets its folder, `model`, and the plots."""
    folded = {"evaluation": Evaluation(folds=config.sweep.folds)}
    trials = [replace(trial, config=trial.config.model_copy(update=folded)) for trial in checked_trials(config)]
    if out:
        check_model_folder(out / "model")
    field = labelled_field(lake)
    name = f"{config.name}-{digest([config.model_dump_json(exclude={'ray'}), field.digest, SCORING_VERSION])[:8]}"
    with in_process(lake) as run_plan:
        longest = max((it.config for it in trials), key=lambda it: it.recipe.rows)
        whole = lake_study(lake, field, longest, Engines(run_plan, neural))
        study, unseen = next(whole.folds(config))
        folder = f"{PRIVATE}/sweeps/{name}"
        shared = SharedFolds(replace(study, engines=ONE_CORE), [it.config for it in trials], lake.files, folder)
        done = {row["trial"] for row in _ranked(lake, name) if not row["status"].startswith("failed")}
        if waiting := [trial for trial in trials if trial.name not in done]:
            tell(f"Fitting the shapelets and GANs of {shared.count} folds, for {len(waiting)} trials to share")
            shared.prepare(tuner.run_plan, progress)
            _show_generated(shared, out, tell)
            count = len(done)

            def ended(trial: Trial, outcome: TrialOutcome) -> None:
                nonlocal count
                _record(lake, name, trial, outcome, shared.count)
                progress(count := count + 1, len(trials))

            tuner.run_trials(waiting, shared.run, shared.count if config.sweep.early_stopping else None, ended)
        rows = _ranked(lake, name)
        if rows[0]["status"] != "finished":
            raise InputError(f"no trial finished, so there is no winner; the last of them {rows[-1]['status']}")
        best = next(it.config for it in trials if it.name == rows[0]["trial"]).model_copy(
            update={"evaluation": config.evaluation}
        )
        fitted = study.train(best)
        figures = {config.name: Figures.of(replay_all(fitted, unseen, run_plan))}
        figures["bundled model"] = Figures.of(replay_bundled(whole, {well.name for well in unseen}))
    winner = keep_model(lake, fitted, best, field, figures[config.name], out and out / "model")
    if out:
        from lcspark.evaluation.plots import plot_trials

        plot_trials(rows).savefig(out / "trials.png")
    lake.files.delete_folder(folder)
    return Swept(name, rows, len(done), winner, figures)


def _show_generated(shared: SharedFolds, out: Path | None, tell: Callable[[str], None]) -> None:
    for generator in shared.generators:
        for fold in range(shared.count):
            generated = shared.generated(fold, generator)
            tell(f"Windows from {generator} in fold {fold + 1}: {generated.check}")
        if out:
            from lcspark.evaluation.generated import plot_generated

            out.mkdir(parents=True, exist_ok=True)
            (out / f"generated-{generator}.png").write_bytes(plot_generated(*generated.compared))


def _record(lake: Lake, name: str, trial: Trial, outcome: TrialOutcome, folds: int) -> None:
    status = "finished" if outcome.get("folds") == folds else "stopped early"
    row = trial.columns | {"sweep": name, "settings": json.dumps(trial.config.model.settings)}
    row |= {"status": f"failed: {outcome['error']}"} if "error" in outcome else outcome | {"status": status}

    def change(table: pa.Table) -> pa.Table:
        others = [it for it in table.to_pylist() if (it["sweep"], it["trial"]) != (name, trial.name)]
        return pa.Table.from_pylist([*others, row], TRIALS)

    lake.update("trials", TRIALS, change)


def _ranked(lake: Lake, name: str) -> list[dict[str, Any]]:
    """Scores from fewer folds are not comparable, so a trial that went further ranks higher."""
    rows = [row for row in lake.read("trials", TRIALS).to_pylist() if row["sweep"] == name]
    return sorted(rows, key=lambda row: (-(row["folds"] or 0), -(row["score"] or 0), row["trial"]))
