"""Train one model on a lake's labels: judge it on wells held out, fit it on them all, and keep it in the lake."""

import shutil
import tempfile
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from lcspark import detector
from lcspark.detector.model import MANIFEST
from lcspark.detector.scorers.classifier import ClassifiedWindows
from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.evaluation.figures import Figures
from lcspark.evaluation.splits import TooFewLabels
from lcspark.lake import Lake
from lcspark.training import fitting
from lcspark.training.config import TrainConfig
from lcspark.training.data.preparing import need_both_classes
from lcspark.training.data.wells import LabelledField, labelled_field
from lcspark.training.engines import FIT_HERE, Engines, NeuralEngine
from lcspark.training.evaluate import check_out_folder, lake_study, replay_bundled
from lcspark.workflows.engine import Engine, in_process
from lcspark.workflows.nightly.registry import model_files, register

_SHAPELETS_PLOT = "shapelets.png"


@dataclass(frozen=True)
class Trained:
    name: str
    figures: dict[str, Figures]  # its own, then the bundled model's on the same wells; empty if it was not judged
    caution: str | None


def train(
    lake: Lake,
    config: TrainConfig,
    engine: Engine = in_process,
    out: Path | None = None,
    progress: Progress = no_progress,
    neural: NeuralEngine = FIT_HERE,
) -> Trained:
    """It is listed in the lake but not promoted. `out` gets a copy of its folder."""
    config.refuse_leaks()
    fitting.check(config)
    if out:
        check_model_folder(out)
    field, figures, caution = labelled_field(lake), {}, "It was not judged, since evaluation.tested is 0."
    with engine(lake) as run_plan:
        study = lake_study(lake, field, config, Engines(run_plan, neural))
        need_both_classes(study.windows)
        if config.evaluation.tested != 0:
            try:
                tallies = study.cross_validate(config, lambda done, total: progress(done, total + 1))
            except TooFewLabels as error:
                caution = f"It was not judged. There are {error}."
            else:
                bundled = replay_bundled(study, {tally.well for tally in tallies})
                figures = {config.name: Figures.of(tallies), "bundled model": Figures.of(bundled)}
                caution = figures[config.name].caution or ""
        fitted = study.train(config)
    return Trained(keep_model(lake, fitted, config, field, figures.get(config.name), out), figures, caution or None)


def keep_model(
    lake: Lake,
    fitted: detector.Model,
    config: TrainConfig,
    field: LabelledField,
    figures: Figures | None,
    out: Path | None,
) -> str:
    """List it in the lake, with how it was made, and give its name."""
    facts = dict(fitted.manifest) | {
        "settings": config.model_dump(mode="json"),
        "seed": config.seed,
        "lake_versions": field.versions,
        "labels_digest": field.digest,
        "figures": figures.model_dump() if figures else None,
    }
    with tempfile.TemporaryDirectory() as folder:
        model = detector.save_model(Path(folder), config.name, fitted.scorer, fitted.thresholds, **facts)
        register(lake, model)
        if out:
            export(model, out)
    return model.name


def check_model_folder(out: Path) -> None:
    """Every `.safetensors` in a folder counts as the model's, so an export deletes those of the model before."""
    check_out_folder(out)
    if any(out.glob("*.safetensors")) or (out / MANIFEST).exists():
        try:
            detector.load_model(out)
        except InputError:
            raise InputError(f"{out} holds files that a model would overwrite; give --out an empty folder") from None


def export(model: detector.Model, out: Path) -> None:
    check_model_folder(out)
    out.mkdir(parents=True, exist_ok=True)
    if out.resolve() != model.folder.resolve():
        for old in (out / MANIFEST, *out.glob("*.safetensors")):
            old.unlink(missing_ok=True)
        for file in model_files(model):
            shutil.copyfile(file, out / file.name)
    (out / _SHAPELETS_PLOT).unlink(missing_ok=True)
    if isinstance(model.scorer, ClassifiedWindows) and model.scorer.shapelets and find_spec("matplotlib"):
        from lcspark.evaluation.plots import plot_shapelets

        plot_shapelets(model.scorer.shapelets).savefig(out / _SHAPELETS_PLOT)
