"""TimeGAN beside nn.GRU, the fusion network's scoring, and a sweep's sharing, in CPU time on one thread.

`--sines ITERATIONS` instead scores both GANs on the TimeGAN paper's sines.
"""

import argparse
import os
import tempfile

from benchmarks.commands import ROOT
from benchmarks.shapelets import timed


def show(what, ours, baseline, theirs, unit, target):
    print(
        f"{what}: {ours:.3g} {unit}; {baseline}: {theirs:.3g} {unit}; {theirs / ours:.1f}x (target {target}x)",
        flush=True,
    )


def timegan(iterations):
    import numpy as np

    from lcspark.models import TimeGAN
    from lcspark.models.neural.gru import GRU

    cases, seconds = np.random.default_rng(0).random((1000, 7, 50)), []
    for GRU.fused in (False, True):
        TimeGAN(iterations=1).fit(cases)
        seconds.append(timed(lambda: TimeGAN(iterations=iterations).fit(cases), 2)[0] / iterations)
    show("TimeGAN at the paper's sizes, an iteration of all three phases", seconds[1], "on nn.GRU", seconds[0], "s", 4)


def scoring(rows):
    """Both sides score the same windows, one a tick, from the same inputs."""
    import numpy as np
    import torch

    from lcspark.detector.scorers.network import NetworkWindows
    from lcspark.domain.grid import TICK_BINS
    from lcspark.models import FusionNet
    from lcspark.models.neural.cases import batch_of, scaled_tensor
    from lcspark.models.neural.window_inputs import input_series, input_windows
    from lcspark.models.recipes import named_recipe

    recipe, knees, random = named_recipe("network", sequence=True), np.ones(6), np.random.default_rng(0)
    channels = {name: random.normal(size=rows).cumsum().astype(np.float32) for name in recipe.channels}
    at = np.arange(recipe.rows, rows, TICK_BINS)
    network = FusionNet(iterations=2).fit(random.normal(size=(8, 6, recipe.window)), np.arange(8) % 2)
    network.networks_.gru.fused = False

    def in_batches(size):
        series = input_series(recipe, channels)
        batches = (input_windows(recipe, series, own, knees) for own in np.array_split(at, -(-len(at) // size)))
        with torch.inference_mode():
            cases = (scaled_tensor(batch, network.scales_, "cpu") for batch in batches)
            return torch.cat([network.networks_(batch_of(each, slice(None))) for each in cases])

    ours, log_odds = timed(lambda: NetworkWindows(recipe, knees, network.scorer_, 0).log_odds(channels, at), 2)
    theirs, expected = min((timed(lambda size=size: in_batches(size)) for size in (128, 512)), key=lambda run: run[0])
    np.testing.assert_allclose(log_odds, expected, atol=1e-3)
    show(
        f"Fusion network over {rows:,} rows, a row",
        ours / rows * 1e6,
        "PyTorch in batches",
        theirs / rows * 1e6,
        "us",
        2,
    )


def sweep(hours, n_trials):
    """The first trials of conf/sweep-quick.toml, on its first fold, without Ray's start on either side."""
    from lcspark.lake.store import Store
    from lcspark.simulate import simulate_well
    from lcspark.training.config import Evaluation, load_config
    from lcspark.training.data.wells import LabelledWell
    from lcspark.training.sweep.config import SweepConfig
    from lcspark.training.sweep.trials import SharedFolds
    from lcspark.training.validation import Study
    from lcspark.workflows.engine import in_turn

    trials = load_config(ROOT / "conf/sweep-quick.toml", SweepConfig).trials()[:n_trials]
    configs = [trial.config.model_copy(update={"evaluation": Evaluation(folds=2, tested=1)}) for trial in trials]
    wells = [simulate_well(f"well-{number}", hours, 0, losses_per_day=96 / hours) for number in range(6)]
    study = Study.in_memory([LabelledWell.simulated(well) for well in wells], configs[0])

    def sharing():
        with tempfile.TemporaryDirectory() as folder:
            shared = SharedFolds(study, configs, Store(folder), "shared")
            shared.prepare(in_turn, lambda done, total: None)
            return [list(shared.run(config)) for config in configs]

    warm_up = SharedFolds(study, configs, None, "").generators["rcgan"]
    brief = warm_up.augmentation.model_copy(update={"settings": {"iterations": 1}})
    study.cross_validate(warm_up.model_copy(update={"augmentation": brief}))
    ours, theirs = timed(sharing)[0], timed(lambda: [study.cross_validate(config) for config in configs])[0]
    with_gan = sum(config.augmentation.needs_a_gan for config in configs)
    show(f"Sweep of {len(configs)} trials, {with_gan} with a GAN", ours, "each fitting its own", theirs, "s", 2)


def sines(iterations):
    """As its authors' code makes them: frequency and phase from 0 to 0.1, halved and raised by a half."""
    import numpy as np
    from sklearn.ensemble import ExtraTreesClassifier

    from lcspark.evaluation.generated import check_generated
    from lcspark.models import RCGAN, TimeGAN

    frequencies, phases = np.random.default_rng(0).uniform(0, 0.1, (2, 10_000, 5, 1))
    real = (np.sin(frequencies * np.arange(24) + phases) + 1) / 2
    classes = np.digitize(frequencies[:, 0, 0], [1 / 30, 2 / 30])
    trees = ExtraTreesClassifier(30, random_state=0).fit(real.reshape(len(real), -1), classes)
    made = RCGAN(iterations=iterations).fit(real, classes).sample(len(real), classes)
    share = trees.score(made.reshape(len(made), -1), classes)
    print(f"RCGAN on three classes of frequency: {share:.1%} recognised as their class (target 90%)", flush=True)
    made = TimeGAN(iterations=iterations, random_state=1).fit(real).sample(len(real))
    print(f"TimeGAN, by its paper's GRU: {check_generated(real, made, as_published=True)}")
    print("  (targets: discriminative under 0.05, predictive under 0.10; published: 0.011 and 0.093)")
    print(f"TimeGAN, by the stricter GRU that `train` uses: {check_generated(real, made)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--smoke", action="store_true", help="small sizes")
    parser.add_argument("--sines", type=int, metavar="ITERATIONS")
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    if options.sines:
        sines(options.sines)
    else:
        timegan(3 if options.smoke else 10)
        scoring(20_000 if options.smoke else 200_000)
        sweep(*((12, 4) if options.smoke else (24, 12)))
