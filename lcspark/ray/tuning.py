"""Runs a sweep's shared fits as Ray tasks and its trials on Ray Tune, a core each."""

import logging
import tempfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lcspark.domain.errors import InputError
from lcspark.domain.support.environment import environment
from lcspark.domain.support.progress import Progress
from lcspark.ray.cluster import RESTARTS, Cluster, gave_up
from lcspark.training.config import TrainConfig
from lcspark.training.sweep.config import Trial
from lcspark.training.sweep.trials import Outcome
from lcspark.workflows.engine import Task, reason_for

Run = Callable[[TrainConfig], Iterator[Outcome]]

# Tune would otherwise swallow Ctrl-C and return as if the sweep had ended, and print a banner.
_PLAIN = {"TUNE_DISABLE_SIGINT_HANDLER": "1", "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1", "RAY_AIR_NEW_OUTPUT": "0"}


@dataclass(frozen=True)
class RayTune:
    cluster: Cluster

    def _gpu_share(self) -> float:
        """The cluster's GPUs, shared out among its cores. These networks fill little of one."""
        return min(1, 100 * self.cluster.resources("GPU") // self.cluster.resources("CPU") / 100)

    def run_plan(self, plan: Sequence[Task[Any]], progress: Progress) -> list[Any]:
        share = self._gpu_share()
        import ray

        work = ray.remote(_work).options(num_cpus=1, num_gpus=share)
        waiting = started = [work.remote(task) for task in plan]
        try:
            while waiting:
                ended, waiting = ray.wait(waiting)
                ray.get(ended)
                progress(len(plan) - len(waiting), len(plan))
        except ray.exceptions.RayError as error:  # Ray has already tried a task again if its worker died
            cause = getattr(error, "cause", None)
            raise cause if isinstance(cause, InputError) else gave_up(error) from None
        finally:
            for task in waiting:
                ray.cancel(task, force=True)
        return ray.get(started)

    def run_trials(
        self, trials: Sequence[Trial], run: Run, stop_within: int | None, ended: Callable[[Trial, Outcome], None]
    ) -> None:
        resources = {"cpu": 1, "gpu": self._gpu_share()}
        from ray import tune

        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # it prints a traceback for a trial that it will retry

        class Record(tune.Callback):
            ended: Callable[[int, Outcome], None]

            def __getstate__(self) -> dict[str, Any]:
                return {}  # Tune pickles its callbacks, and `ended` may hold a progress bar

            def on_trial_complete(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
                self.ended(trial.config["place"], trial.last_result["outcome"])

            def on_trial_error(self, iteration: int, trials: list[Any], trial: Any, **_: Any) -> None:
                self.ended(trial.config["place"], {"error": "its worker kept dying, perhaps from lack of memory"})

        class SparingControls(tune.schedulers.ASHAScheduler):
            def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
                decision = super().on_trial_result(tune_controller, trial, result)  # its score still sets the bar
                return self.CONTINUE if trial.config["place"] in controls else decision

        controls = {place for place, trial in enumerate(trials) if trial.is_control}
        record = Record()
        record.ended = lambda place, outcome: ended(trials[place], outcome)
        scheduler = SparingControls("folds", max_t=stop_within, reduction_factor=2) if stop_within else None
        # The lake's `trials` table is what a sweep resumes from, so Tune's own records are thrown away.
        with tempfile.TemporaryDirectory() as folder, environment(_PLAIN):
            tuner = tune.Tuner(
                tune.with_resources(tune.with_parameters(_trial, trials=trials, run=run), resources),
                param_space={"place": tune.grid_search(list(range(len(trials))))},
                tune_config=tune.TuneConfig(metric="score", mode="max", scheduler=scheduler, reuse_actors=True),
                run_config=tune.RunConfig(
                    storage_path=folder, verbose=0, callbacks=[record], failure_config=tune.FailureConfig(RESTARTS)
                ),
            )
            try:
                tuner.fit()
            except tune.TuneError as error:  # it wraps whatever `ended` raises, such as a full disk
                raise error.__context__ or error from None


def _work(task: Task[Any]) -> Any:
    return task.work()


def _trial(config: dict[str, int], trials: Sequence[Trial], run: Run) -> None:
    from ray import tune

    try:
        for outcome in run(trials[config["place"]].config):
            tune.report({"score": outcome["score"], "folds": outcome["folds"], "outcome": outcome})
    except Exception as error:  # such as a fit that diverged: the other trials go on
        tune.report({"score": float("nan"), "folds": 0, "outcome": {"error": reason_for(error)}})
