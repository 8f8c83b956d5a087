"""The shapelet paper's tables, worked out on simulated wells and printed beside its own figures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from lcspark import detector
from lcspark.domain.progress import Progress, no_progress
from lcspark.evaluation.figures import DESCRIPTIONS, Figures
from lcspark.evaluation.tables import aligned
from lcspark.evaluation.tally import WellTally
from lcspark.simulate import simulate_well
from lcspark.training.config import TrainConfig
from lcspark.training.data.wells import LabelledWell
from lcspark.training.families import fitting
from lcspark.training.replays import replay_all
from lcspark.training.validation import Study
from lcspark.workflows.engine import in_turn

COUNTS = (0, 2, 3, 4, 5)  # of shapelets
# Accuracy without shapelets and with three, as the paper reports it on its own seven wells.
PUBLISHED = {
    "svm": (0.847, 0.912),
    "knn": (0.829, 0.894),
    "logistic": (0.814, 0.878),
    "ann": (0.783, 0.846),
    "xgboost": (0.836, 0.897),
}
PUBLISHED_ONLINE = {"svm": 0.931}
_PAPERS_COUNT, _FOLDS, _WINDOWS, _CANDIDATES = 3, 3, 2000, 10_000
_FELT = {"events_caught": "caught", "minutes_to_alarm": "minutes", "false_alarms_per_day": "false alarms a day"}


class Variant(NamedTuple):
    recipe: str
    kind: str
    shapelets: int
    online: bool = False
    drifting: bool = False


Results = dict[Variant, list[WellTally]]


def paper_b_table(n_wells: int, hours: int, seed: int, progress: Progress = no_progress) -> str:
    simulated = [simulate_well(f"paper-{number}", hours, seed) for number in range(n_wells)]
    wells = [LabelledWell.in_memory(well.readings, well.labels) for well in simulated]
    drifting = [LabelledWell.in_memory(_drifting(well.readings), well.labels) for well in simulated]
    counts = {
        "paper-b": COUNTS,
        "paper-b-as-published": (0, _PAPERS_COUNT),
        "core": (0, _PAPERS_COUNT),
        "balance": (0,),
    }
    results: Results = defaultdict(list)
    done, total = 0, _FOLDS * len(PUBLISHED) * sum(map(len, counts.values()))
    for recipe, own in counts.items():
        for _ in _run_recipe(recipe, own, wells, drifting if recipe == "paper-b" else None, seed, results):
            progress(done := done + 1, total)
    bundled = Figures.of(replay_all(detector.load_model(), wells, in_turn))
    return _described({variant: Figures.of(tallies) for variant, tallies in results.items()}, bundled, hours)


def _run_recipe(
    recipe: str,
    counts: Sequence[int],
    wells: Sequence[LabelledWell],
    drifting: Sequence[LabelledWell] | None,
    seed: int,
    results: Results,
) -> Iterator[None]:
    """Yields after each fit. One search a fold serves every count, as the first k shapelets are the best k."""
    settings = {
        "seed": seed,
        "recipe": {"name": recipe, "shapelets": {"count": max(counts), "candidates": _CANDIDATES}},
        "online": {"enabled": True},
    }
    configs = {
        kind: TrainConfig.model_validate(
            settings | {"model": {"kind": kind, "windows": _WINDOWS}, "evaluation": {"folds": _FOLDS}}
        )
        for kind in PUBLISHED
    }
    fitting.check(configs["svm"])
    from lcspark.training.families.classifier import fit_prepared, prepare

    for training, test in Study.in_memory(wells, configs["svm"], in_turn).folds(configs["svm"]):
        settled, shapelets, windows = prepare(training.windows, configs["svm"], None)
        for kind, count in product(configs, counts):
            fitted = fit_prepared(settled, shapelets[:count], windows, configs[kind])
            learning: Any = fitted.scorer
            fixed = training.with_thresholds(replace(fitted, scorer=replace(learning, online=None)), configs[kind])
            results[Variant(recipe, kind, count)] += replay_all(fixed, test, in_turn)
            if drifting and count == _PAPERS_COUNT:
                updating, names = replace(fixed, scorer=learning), {well.name for well in test}
                drifted = [well for well in drifting if well.name in names]
                results[Variant(recipe, kind, count, True)] += replay_all(updating, test, in_turn)
                results[Variant(recipe, kind, count, False, True)] += replay_all(fixed, drifted, in_turn)
                results[Variant(recipe, kind, count, True, True)] += replay_all(updating, drifted, in_turn)
            yield


def _drifting(readings: pa.Table) -> pa.Table:
    """By the well's end the paddle reads 60% of what it did, pressure 150%, and the pits swing twice as far."""
    along = np.linspace(0, 1, readings.num_rows)
    for name, gain in (("flow_out_pct", 0.6), ("spp", 1.5), ("pit_volume", 2.0)):
        values = readings[name].to_numpy()
        level = np.nanmedian(values) if name == "pit_volume" else 0
        drifted = pa.array(level + (values - level) * (1 + (gain - 1) * along), from_pandas=True)
        readings = readings.set_column(readings.schema.get_field_index(name), name, drifted)
    return readings


def _described(figures: dict[Variant, Figures], bundled: Figures, hours: int) -> str:
    def accuracy(*variant: Any) -> str:
        value = figures[Variant(*variant)].estimates["accuracy"].value
        return "-" if value is None else f"{value:.1%}"

    def felt(own: Figures) -> list[str]:
        return [own.estimates[name].show(DESCRIPTIONS[name][1]) for name in (*_FELT, "accuracy")]

    k = _PAPERS_COUNT
    by_count = [["", "none", *(f"k={count}" for count in COUNTS[1:]), "paper: none", f"paper: k={k}"]]
    by_recipe = [["", "as published: none", f"k={k}", "core: none", f"k={k}", "balance"]]
    online = [["", "steady: fixed", "updating", "drifting: fixed", "updating", "paper: fixed", "updating"]]
    alarms = [["", "", *_FELT.values(), "accuracy"]]
    for kind, papers in PUBLISHED.items():
        by_count.append(
            [kind, *(accuracy("paper-b", kind, count) for count in COUNTS), *(f"{it:.1%}" for it in papers)]
        )
        others = [(recipe, kind, count) for recipe in ("paper-b-as-published", "core") for count in (0, k)]
        by_recipe.append([kind, *(accuracy(*variant) for variant in (*others, ("balance", kind, 0)))])
        ours = [accuracy("paper-b", kind, k, updating, drift) for drift in (False, True) for updating in (False, True)]
        theirs = [f"{papers[1]:.1%}", f"{PUBLISHED_ONLINE[kind]:.1%}"] if kind in PUBLISHED_ONLINE else ["-", "-"]
        online.append([kind, *ours, *theirs])
        for words, variant in (
            ("no shapelets", Variant("paper-b", kind, 0)),
            (f"k={k}", Variant("paper-b", kind, k)),
            (f"k={k}, updating", Variant("paper-b", kind, k, True)),
            (f"k={k}, drifting", Variant("paper-b", kind, k, False, True)),
            (f"k={k}, drifting, updating", Variant("paper-b", kind, k, True, True)),
            ("balance recipe", Variant("balance", kind, 0)),
        ):
            alarms.append([kind, words, *felt(figures[variant])])
    alarms.append(["bundled", "", *felt(bundled)])
    return "\n\n".join(
        [
            f"Alarms with the paper-b recipe (95% intervals; median minutes of those caught)\n{aligned(alarms)}",
            f"Window accuracy, classes balanced, by the number of shapelets\n{aligned(by_count)}",
            f"Without and with online updating, at k={k}\n{aligned(online)}",
            f"Other recipes. As published leaks: its cleaning sees the future\n{aligned(by_recipe)}",
            *filter(None, [bundled.caution]),
            f"Ours are for {bundled.wells} simulated wells of {hours} h with {bundled.losses} losses, held out in "
            f"{_FOLDS} folds, with the paper's settings and no GAN; the paper's are for its own private wells",
        ]
    )
