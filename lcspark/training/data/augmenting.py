"""More loss windows, from a GAN or by repeating the real ones. A GAN makes raw channels; features follow."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from lcspark import models
from lcspark.domain.errors import InputError
from lcspark.models.checks import with_settings
from lcspark.models.neural.window_inputs import usual_sizes
from lcspark.models.recipes import Recipe
from lcspark.training.config import TrainConfig
from lcspark.training.data.windows import RAW, Windows
from lcspark.training.engines import NeuralEngine

if TYPE_CHECKING:
    from lcspark.evaluation.generated import GeneratedCheck

GENERATORS = {"timegan": "TimeGAN", "rcgan": "RCGAN"}
_CHECKED_CASES, _CHECK_ITERATIONS = 1000, 200


@dataclass(frozen=True)
class Generated:
    cases: np.ndarray  # (case, channel, time) of losses, in stored units
    check: "GeneratedCheck"
    compared: tuple[np.ndarray, np.ndarray]  # some real and some generated cases, as the generator saw them


def neural_estimator(name: str, settings: dict[str, Any], config: TrainConfig) -> Any:
    """One of `lcspark.models`, with its settings checked."""
    estimator = with_settings(getattr(models, name)(random_state=config.seed), settings)
    try:
        estimator.check_settings(config.ray.workers)
    except InputError as error:
        raise InputError(f"a setting of {name} is wrong: {error}") from None
    return estimator


def check(config: TrainConfig) -> None:
    augmentation = config.augmentation
    if not augmentation.factor:
        return
    if not config.model.family.takes_recipe or (config.recipe.balance and augmentation.needs_a_gan):
        raise InputError(
            "a generated window holds only channels, and the balance's features need a whole well; set "
            "augmentation.factor = 0, or use the residuals recipe with any kind but boosted"
        )
    if config.model.search:
        raise InputError("a grid search would test on generated windows; turn search off, or use `lcspark sweep`")
    if augmentation.needs_a_gan:
        neural_estimator(GENERATORS[augmentation.generator], augmentation.settings, config)


def generate(recipe: Recipe, windows: Windows, config: TrainConfig, engine: NeuralEngine) -> Generated | None:
    """Fits and checks the config's GAN, if it has one. What it gives serves any factor up to the config's.

    Wells differ in level by far more than a loss moves a channel, so a GAN shown raw values would learn only levels. It
    is shown each window less its mean, on a scale that turns logarithmic. The means are static features.
    """
    augmentation = config.augmentation
    if not augmentation.needs_a_gan:
        return None
    from lcspark.evaluation.generated import check_generated

    generator = neural_estimator(GENERATORS[augmentation.generator], augmentation.settings, config)
    is_conditional, chosen = augmentation.generator == "rcgan", windows.balanced(config.model.windows)
    chosen = chosen if is_conditional else chosen.where(chosen.is_loss)
    cases = chosen.cases(recipe.channels, recipe.rows).astype(np.float64)
    means = cases.mean(axis=2, keepdims=True)
    knees = usual_sizes(cases - means)[:, None]
    shapes = np.arcsinh((cases - means) / knees)
    severity, depth = np.nan_to_num(chosen.features(["loss_m3_h", "hole_depth_m"])).T
    data = {"X": shapes, "static": np.column_stack([means[:, :, 0], np.arcsinh(severity), depth])}
    generator = engine.fit(generator, **data, **({"y": chosen.is_loss} if is_conditional else {}))

    made, static = generator.sample_with_static(augmentation.factor * int(chosen.is_loss.sum()))
    real = np.random.default_rng(config.seed).permutation(shapes[chosen.is_loss])[:_CHECKED_CASES]
    compared = real, made[: len(real)]
    found = check_generated(*compared, _CHECK_ITERATIONS, config.seed)
    engine.checked(found, *compared)
    return Generated((np.sinh(made) * knees + static[:, : len(knees), None]).astype(np.float32), found, compared)


def learning_set(recipe: Recipe, windows: Windows, config: TrainConfig, generated: Generated | None) -> Windows:
    """As many losses as normal windows: the config's number of real ones, and `factor` more for each.

    An added loss takes its real twin's draw, so that `balanced` chooses them together.
    """
    factor, chosen = config.augmentation.factor, windows.balanced(config.model.windows)
    if not factor:
        return chosen
    losses = chosen.where(chosen.is_loss)
    twins = Windows(pa.concat_tables([losses.table] * factor))
    more = generated.cases[: len(twins), :, -recipe.rows :] if generated else twins.cases(recipe.channels, recipe.rows)
    cases = np.concatenate([windows.cases(recipe.channels, recipe.rows), more])
    offsets = np.arange(len(cases) + 1) * recipe.rows
    columns = {
        RAW + name: pa.ListArray.from_arrays(offsets, cases[:, place].ravel())
        for place, name in enumerate(recipe.channels)
    }
    table = pa.concat_tables([windows.table, twins.table])
    table = pa.table({name: columns.get(name, table[name]) for name in table.column_names})
    return Windows(table).balanced(len(chosen) * (1 + factor))
