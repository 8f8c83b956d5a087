"""What every kind of model's fit is given and gives, and the steps that several share."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any

import numpy as np

from lcspark.detector.features import SHAPED
from lcspark.detector.model import Scorer
from lcspark.domain.extras import require
from lcspark.domain.grid import BIN_S, TICK_BINS, TICK_S
from lcspark.domain.progress import no_progress
from lcspark.evaluation.splits import TooFewLabels
from lcspark.models.channel_features import correlation
from lcspark.models.recipes import Recipe, ShapeletSearch
from lcspark.models.shapelet import Shapelet
from lcspark.models.shapelet_search import Spread
from lcspark.training.config import FITTERS, TrainConfig
from lcspark.training.data import augmenting
from lcspark.training.data.augmenting import Generated
from lcspark.training.data.windows import Windows
from lcspark.workflows.engine import RunPlan, Task

_LEAST_WINDOWS = 10  # of each class
_COMMON = 0.8  # the share of windows that must have a channel for it to be selected
_RETURNS = ("flow_out_pct", "flow_out")
_RESIDUAL_SEARCH = ShapeletSearch(count=4, min_length=20 // TICK_BINS, max_length=80 // TICK_BINS)


@dataclass(frozen=True)
class Fitted:
    scorer: Scorer
    even_odds: float  # its probability for a window that looks as much like a loss as not: the losses' share
    facts: dict[str, Any] = field(default_factory=dict)  # for the manifest, as JSON


def check(config: TrainConfig) -> None:
    """Refuse bad settings before any work."""
    _fitter(config).check(config)
    augmenting.check(config)


def fit(windows: Windows, config: TrainConfig, spread: Spread | None = None) -> Fitted:
    """A fit sees these windows and nothing else, which is what keeps test wells out of it."""
    need_both_classes(windows, "")
    return _fitter(config).fit(windows, config, spread)


def fit_from_shared(
    settled: Recipe, shapelets: Sequence[Shapelet], generated: Generated | None, windows: Windows, config: TrainConfig
) -> Fitted:
    """With the channels, shapelets and generated windows that were found once, for many fits to share."""
    recipe = config.recipe.model_copy(update={"channels": settled.channels, "select": None})
    generated = generated if config.augmentation.needs_a_gan else None
    return _fitter(config).fit_prepared(recipe, shapelets[: recipe.shapelets.count], windows, config, generated)


def _fitter(config: TrainConfig) -> Any:
    require("training", "sklearn", "xgboost")
    return import_module(FITTERS[config.model.kind])


def need_both_classes(windows: Windows, having: str) -> None:
    remedies = {"loss": "label more losses", "normal": "label some normal time, or use `lcspark label --rest-normal`"}
    for label, count in (("loss", windows.is_loss.sum()), ("normal", (~windows.is_loss).sum())):
        if count < _LEAST_WINDOWS:
            raise TooFewLabels(
                f"too few {label} windows to learn from: the training wells have {count}{having}, and a model needs "
                f"{_LEAST_WINDOWS}; {'name other channels in [recipe], or ' * bool(having)}{remedies[label]}"
            )


def wanted_channels(recipe: Recipe) -> list[str]:
    """Those that `settle_channels` may look at."""
    return list(dict.fromkeys([*recipe.channels, *_RETURNS[: 2 * (_RETURNS[0] in recipe.channels)]]))


def settle_channels(recipe: Recipe, windows: Windows) -> tuple[Recipe, Windows]:
    """The recipe with its channels chosen, and the windows that have them all."""
    having = {name: windows.complete([name], recipe.rows).mean() for name in wanted_channels(recipe)}
    channels = list(recipe.channels)
    paddle, meter = _RETURNS
    if paddle in channels and meter not in channels and having[paddle] < having[meter] / 2:
        channels[channels.index(paddle)] = meter  # this field measures its returns with a meter
    if recipe.select and (common := [name for name in channels if having[name] >= _COMMON * max(having.values())]):
        strength = {
            name: correlation(recipe, windows.cases([name], recipe.rows)[:, 0], windows.is_loss) for name in common
        }
        channels = sorted(common, key=lambda name: -strength[name])[: recipe.keep]
    complete = windows.where(windows.complete(channels, recipe.rows))
    need_both_classes(complete, f" with {', '.join(channels)}")
    return recipe.model_copy(update={"channels": tuple(channels), "select": None}), complete


def find_shapelets(
    search: ShapeletSearch,
    windows: Windows,
    cases: np.ndarray,
    names: Sequence[str],
    seed: int,
    spread: Spread | None,
    step_s: int = BIN_S,
) -> list[Shapelet]:
    """`cases` holds the channels `names` of `windows`."""
    from lcspark.models.shapelet_transform import ShapeletTransform

    if not search.count:
        return []
    transform = ShapeletTransform(
        search.count, search.min_length, search.max_length, search.normalise, search.candidates, seed
    )
    transform.fit(
        cases, windows.is_loss, channels=names, wells=windows.wells, times=windows.times, step_s=step_s, spread=spread
    )
    return transform.shapelets_


def residual_shapelets(windows: Windows, seed: int, spread: Spread | None) -> list[Shapelet]:
    """Shapelets of the mass balance's residuals, which have one value a tick."""
    searched = windows.balanced(_RESIDUAL_SEARCH.cases)
    return find_shapelets(_RESIDUAL_SEARCH, searched, searched.residuals(), SHAPED, seed, spread, TICK_S)


def spread_over(
    run_plan: RunPlan, work: Callable[[np.ndarray], np.ndarray], parts: Sequence[np.ndarray]
) -> list[np.ndarray]:
    """Given its `run_plan`, a `Spread` that searches for shapelets on threads or on Spark."""
    return run_plan([Task(partial(work, part), len(part)) for part in parts], no_progress)
