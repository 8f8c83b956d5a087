"""The wavelet paper's tables: its baselines, and its network without wavelets, without the GAN, and with both."""

from dataclasses import replace
from typing import Any

from lcspark.domain.support.progress import Progress, no_progress
from lcspark.training.papers.runner import ON_RESIDUALS, WITH_ALL, WITH_FEW, Experiment, Variant, run_as_tables

_GAN_ITERATIONS, _GAN_BATCH, _GAN_RATE = 600, 32, 0.003
_NETWORK_ITERATIONS, _WINDOW = 600, 50


def tables(n_wells: int, hours: int, seed: int, iterations: int | None, progress: Progress = no_progress) -> str:
    gan = {"iterations": iterations or _GAN_ITERATIONS, "batch_size": _GAN_BATCH, "learning_rate": _GAN_RATE}
    fair, published = _variants("paper-a", gan), _variants("paper-a-as-published", gan)
    core = Variant("fusion, no GAN, jitter", "fusion", fair[0].settings | {"jitter": 1.0}, {"name": "network"})
    on_residuals = [
        replace(variant, recipe={"name": "network-residuals"}, published="")
        for variant in fair
        if variant.kind == "fusion" and variant.recipe == fair[0].recipe and "l1" not in variant.settings
    ]
    experiments = [
        Experiment(f"Wells held out, {WITH_ALL}", fair[0], fair[1:]),
        Experiment(f"Wells held out, {WITH_FEW}", fair[0], fair[1:], few=True),
        Experiment("As published: windows held out at random", published[0], published[1:]),
        Experiment("Wells held out, on pit, returns and pressure alone (the network recipe)", core, [core]),
        Experiment(f"{ON_RESIDUALS}, {WITH_ALL}", on_residuals[0], on_residuals[1:]),
        Experiment(f"{ON_RESIDUALS}, {WITH_FEW}", on_residuals[0], on_residuals[1:], few=True),
    ]
    budget = (
        f"TimeGAN {gan['iterations']:,} iterations a phase in batches of {_GAN_BATCH} "
        f"(the paper: 20,000 of 128), networks {_NETWORK_ITERATIONS} batches"
    )
    return run_as_tables(experiments, budget, n_wells, hours, seed, progress)


def _variants(name: str, gan: dict[str, Any]) -> list[Variant]:
    """The first is the leader. The paper's own loss, which sums the weights, has a row of its own."""
    recipe, settings = {"name": name, "window": _WINDOW}, {"iterations": _NETWORK_ITERATIONS}
    plain = recipe | {"wavelets": {"bands": []}}

    def fusion(words: str, factor: int = 0, generator: str = "timegan", published: str = "") -> Variant:
        augmentation = {"generator": generator, "factor": factor, "settings": gan}
        return Variant(words, "fusion", settings, recipe, augmentation, published=published)

    whole = fusion("fusion, wavelets, TimeGAN 2×", 2, published="93.8%")
    serial = replace(whole, kind="serial", recipe=plain)
    return [
        fusion("", 4),
        Variant("random forest", "forest", {}, recipe),
        Variant("XGBoost", "xgboost", {}, recipe),
        Variant("LSTM", "lstm", settings, recipe),
        Variant("BiLSTM", "bilstm", settings, recipe),
        Variant("serial", "serial", settings, plain, published="85.0%"),
        Variant("serial, wavelets", "serial", settings, recipe, published="86.2%"),
        replace(serial, words="serial, TimeGAN 2×", published="90.7%"),
        replace(whole, words="fusion, no wavelets, TimeGAN 2×", recipe=plain, published=""),
        fusion("fusion, wavelets, no GAN"),
        Variant("fusion, wavelets, no GAN, jitter", "fusion", settings | {"jitter": 1.0}, recipe),
        fusion("fusion, wavelets, TimeGAN 1×", 1),
        whole,
        fusion("fusion, wavelets, TimeGAN 4×", 4),
        fusion("fusion, wavelets, oversampled 2×", 2, "oversample"),
        replace(whole, words="TimeGAN 2× with the paper's summed L1", settings=settings | {"l1": "sum"}),
    ]
