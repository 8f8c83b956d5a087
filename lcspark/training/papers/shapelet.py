"""The shapelet paper's tables: its five classifiers by number of shapelets, and its whole chain with the GAN."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from lcspark import detector
from lcspark.domain.support.progress import Progress, no_progress
from lcspark.domain.support.text_table import aligned
from lcspark.evaluation.figures import Figures
from lcspark.training.data.wells import LabelledWell
from lcspark.training.papers import runner
from lcspark.training.papers.runner import ALARM_HEADINGS, ON_RESIDUALS, WITH_ALL, WITH_FEW, Experiment, Variant
from lcspark.training.replays import replay_all
from lcspark.workflows.engine import in_turn

# Accuracy without shapelets and with three, as the paper reports it on its own seven wells.
PUBLISHED = {
    "svm": ("84.7%", "91.2%"),
    "knn": ("82.9%", "89.4%"),
    "logistic": ("81.4%", "87.8%"),
    "ann": ("78.3%", "84.6%"),
    "xgboost": ("83.6%", "89.7%"),
}
PUBLISHED_ONLINE = {"svm": "93.1%"}
# The numbers of shapelets that are tried on each recipe.
_COUNTS = {"paper-b": (0, 2, 3, 4, 5), "paper-b-as-published": (0, 3), "core": (0, 3), "balance": (0,)}
_CANDIDATES = 10_000
_GAN_ITERATIONS, _GAN_BATCH = 3000, 64
_DRIFT_GAINS = {"flow_out_pct": 0.6, "spp": 1.5, "pit_volume": 2.0}  # reached at a well's end


def tables(n_wells: int, hours: int, seed: int, progress: Progress = no_progress) -> str:
    wells = runner.simulated_wells(n_wells, hours, seed)
    found = {
        (experiment.title, variant.kind, variant.words): own
        for experiment, figures, _ in runner.run([*map(_by_count, _COUNTS)], wells, seed, progress)
        for variant, own in zip(experiment.variants, figures, strict=True)
    }

    def accuracies(recipe: str, kind: str, *variants: str) -> list[str]:
        return [found[recipe, kind, words].show("accuracy", interval=False) for words in variants]

    def alarm_cells(own: Figures) -> list[str]:
        return [own.show(name) for name in (*ALARM_HEADINGS, "accuracy")]

    counts = [*map(_words, _COUNTS["paper-b"])]
    updated = ["k=3", "k=3, updating", "k=3, drifting", "k=3, drifting, updating"]
    by_count = [["", "none", *counts[1:], "paper: none", "paper: k=3"]]
    by_recipe = [["", "as published: none", "k=3", "core: none", "k=3", "balance"]]
    online = [["", "steady: fixed", "updating", "drifting: fixed", "updating", "paper: fixed", "updating"]]
    alarms = [["", "", *ALARM_HEADINGS.values(), "accuracy"]]
    for kind, papers in PUBLISHED.items():
        by_count.append([kind, *accuracies("paper-b", kind, *counts), *papers])
        others = [it for name in list(_COUNTS)[1:] for it in accuracies(name, kind, *map(_words, _COUNTS[name]))]
        by_recipe.append([kind, *others])
        theirs = [papers[1], PUBLISHED_ONLINE[kind]] if kind in PUBLISHED_ONLINE else ["-", "-"]
        online.append([kind, *accuracies("paper-b", kind, *updated), *theirs])
        alarms += [[kind, words, *alarm_cells(found["paper-b", kind, words])] for words in (_words(0), *updated)]
        alarms.append([kind, "balance recipe", *alarm_cells(found["balance", kind, _words(0)])])
    bundled = Figures.of(replay_all(detector.load_model(), wells, in_turn))
    alarms.append(["bundled", "", *alarm_cells(bundled)])
    return "\n\n".join(
        [
            f"Alarms with the paper-b recipe (95% intervals; median minutes of those caught)\n{aligned(alarms)}",
            f"Window accuracy, classes balanced, by the number of shapelets\n{aligned(by_count)}",
            f"Without and with online updating, at k=3\n{aligned(online)}",
            f"Other recipes. As published leaks: its cleaning sees the future\n{aligned(by_recipe)}",
            *filter(None, [bundled.caution]),
            f"Ours are for {bundled.wells} simulated wells of {hours} h with {bundled.losses} losses, held out in "
            f"{runner.FOLDS} folds, with the paper's settings and no GAN; the paper's are for its own private wells",
        ]
    )


def _words(shapelets: int) -> str:
    return f"k={shapelets}" if shapelets else "no shapelets"


def _by_count(recipe: str) -> Experiment:
    variants = [
        Variant(_words(count), kind, {}, {"name": recipe, "shapelets": {"count": count, "candidates": _CANDIDATES}})
        for count in _COUNTS[recipe]
        for kind in PUBLISHED
    ]
    leader = variants[-1]
    if recipe == "paper-b":
        for fixed in [variant for variant in variants if variant.words == "k=3"]:
            drifting = replace(fixed, words="k=3, drifting", alter=_drifting)
            updating = [replace(it, words=f"{it.words}, updating", online=True) for it in (fixed, drifting)]
            variants += [drifting, *updating]
    return Experiment(recipe, leader, variants, tested=runner.FOLDS)


def _drifting(well: LabelledWell) -> LabelledWell:
    """Its sensors' gains drift. For the pits, that is how far they swing about their usual level."""
    readings = pa.concat_tables(well.tables())
    along = np.linspace(0, 1, readings.num_rows)
    for name, gain in _DRIFT_GAINS.items():
        values = readings[name].to_numpy()
        level = np.nanmedian(values) if name == "pit_volume" else 0
        drifted = pa.array(level + (values - level) * (1 + (gain - 1) * along), from_pandas=True)
        readings = readings.set_column(readings.schema.get_field_index(name), name, drifted)
    return replace(well, tables=lambda: [readings])


def gan_tables(n_wells: int, hours: int, seed: int, iterations: int | None, progress: Progress = no_progress) -> str:
    gan = {"iterations": iterations or _GAN_ITERATIONS, "batch_size": _GAN_BATCH}
    fair, published = _gan_variants("paper-b", gan), _gan_variants("paper-b-as-published", gan)
    on_residuals = [replace(variant, published="") for variant in _gan_variants("residuals", gan)]
    experiments = [
        Experiment(f"Wells held out, {WITH_ALL}", fair[-1], fair),
        Experiment(f"Wells held out, {WITH_FEW}", fair[-1], fair, few=True),
        Experiment("As published", published[-1], published),
        Experiment(f"{ON_RESIDUALS}, {WITH_ALL}", on_residuals[-1], on_residuals),
    ]
    budget = f"RCGAN {gan['iterations']:,} iterations in batches of {_GAN_BATCH}, and three shapelets"
    return runner.run_as_tables(experiments, budget, n_wells, hours, seed, progress)


def _gan_variants(recipe: str, gan: dict[str, Any]) -> list[Variant]:
    variants = []
    for kind, (_, accuracy) in PUBLISHED.items():
        plain = Variant(f"{kind}, no GAN", kind, {}, {"name": recipe})
        generated = replace(plain, augmentation={"generator": "rcgan", "factor": 2, "settings": gan})
        updated = PUBLISHED_ONLINE.get(kind, "")
        variants += [
            plain,
            replace(plain, words=f"{kind}, oversampled 2×", augmentation={"generator": "oversample", "factor": 2}),
            replace(generated, words=f"{kind}, RCGAN 2×", published=accuracy),
            replace(generated, words=f"{kind}, RCGAN 2×, updating", online=True, published=updated),
        ]
    return variants
