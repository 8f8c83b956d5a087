"""The wavelet paper's tables, and the shapelet paper's chain with its GAN, on simulated wells beside their figures."""

from dataclasses import replace
from typing import Any

from lcspark.domain.progress import Progress, no_progress
from lcspark.training.papers.ablation import FEW_LOSSES, Ablation, Variant, ablation_tables
from lcspark.training.papers.paper_b import PUBLISHED, PUBLISHED_ONLINE

TIMEGAN_ITERATIONS, RCGAN_ITERATIONS = 600, 3000
_GAN_BATCH, _NETWORK_ITERATIONS, _WINDOW = 32, 600, 50
_FEW, _MANY = f"with {FEW_LOSSES} labelled losses", "with all the training wells' losses"
_ON_RESIDUALS = "Wells held out, on the mass balance's residuals"


def paper_a_tables(
    n_wells: int, hours: int, seed: int, iterations: int | None, progress: Progress = no_progress
) -> str:
    gan = {"iterations": iterations or TIMEGAN_ITERATIONS, "batch_size": _GAN_BATCH, "learning_rate": 0.003}
    fair, published = _wavelet_variants("paper-a", gan), _wavelet_variants("paper-a-as-published", gan)
    core = Variant("fusion, no GAN, jitter", "fusion", fair[0].settings | {"jitter": 1.0}, {"name": "network"}, {})
    on_residuals = [
        replace(variant, recipe={"name": "network-residuals"}, published="")
        for variant in fair
        if variant.kind == "fusion" and variant.recipe == fair[0].recipe and "l1" not in variant.settings
    ]
    ablations = [
        Ablation(f"Wells held out, {_MANY}", fair[0], fair[1:]),
        Ablation(f"Wells held out, {_FEW}", fair[0], fair[1:], few=True),
        Ablation("As published: windows held out at random", published[0], published[1:]),
        Ablation("Wells held out, on pit, returns and pressure alone (the network recipe)", core, [core]),
        Ablation(f"{_ON_RESIDUALS}, {_MANY}", on_residuals[0], on_residuals[1:]),
        Ablation(f"{_ON_RESIDUALS}, {_FEW}", on_residuals[0], on_residuals[1:], few=True),
    ]
    budget = (
        f"Budget: TimeGAN {gan['iterations']:,} iterations a phase in batches of {_GAN_BATCH} "
        f"(the paper: 20,000 of 128), networks {_NETWORK_ITERATIONS} batches"
    )
    return _described(ablation_tables(ablations, n_wells, hours, seed, progress), budget, n_wells, hours)


def _wavelet_variants(name: str, gan: dict[str, Any]) -> list[Variant]:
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
        Variant("random forest", "forest", {}, recipe, {}),
        Variant("XGBoost", "xgboost", {}, recipe, {}),
        Variant("LSTM", "lstm", settings, recipe, {}),
        Variant("BiLSTM", "bilstm", settings, recipe, {}),
        Variant("serial", "serial", settings, plain, {}, published="85.0%"),
        Variant("serial, wavelets", "serial", settings, recipe, {}, published="86.2%"),
        replace(serial, words="serial, TimeGAN 2×", published="90.7%"),
        replace(whole, words="fusion, no wavelets, TimeGAN 2×", recipe=plain, published=""),
        fusion("fusion, wavelets, no GAN"),
        Variant("fusion, wavelets, no GAN, jitter", "fusion", settings | {"jitter": 1.0}, recipe, {}),
        fusion("fusion, wavelets, TimeGAN 1×", 1),
        whole,
        fusion("fusion, wavelets, TimeGAN 4×", 4),
        fusion("fusion, wavelets, oversampled 2×", 2, "oversample"),
        replace(whole, words="TimeGAN 2× with the paper's summed L1", settings=settings | {"l1": "sum"}),
    ]


def paper_b_chain_tables(
    n_wells: int, hours: int, seed: int, iterations: int | None, progress: Progress = no_progress
) -> str:
    gan = {"iterations": iterations or RCGAN_ITERATIONS, "batch_size": 2 * _GAN_BATCH}
    fair, published = _shapelet_variants("paper-b", gan), _shapelet_variants("paper-b-as-published", gan)
    on_residuals = [replace(variant, published="") for variant in _shapelet_variants("residuals", gan)]
    ablations = [
        Ablation(f"Wells held out, {_MANY}", fair[-1], fair),
        Ablation(f"Wells held out, {_FEW}", fair[-1], fair, few=True),
        Ablation("As published", published[-1], published),
        Ablation(f"{_ON_RESIDUALS}, {_MANY}", on_residuals[-1], on_residuals),
    ]
    budget = f"Budget: RCGAN {gan['iterations']:,} iterations in batches of {gan['batch_size']}, and three shapelets"
    return _described(ablation_tables(ablations, n_wells, hours, seed, progress), budget, n_wells, hours)


def _shapelet_variants(name: str, gan: dict[str, Any]) -> list[Variant]:
    variants = []
    for kind, (_, accuracy) in PUBLISHED.items():
        plain = Variant(f"{kind}, no GAN", kind, {}, {"name": name}, {})
        generated = replace(plain, augmentation={"generator": "rcgan", "factor": 2, "settings": gan})
        updated = f"{PUBLISHED_ONLINE[kind]:.1%}" if kind in PUBLISHED_ONLINE else ""
        variants += [
            plain,
            replace(plain, words=f"{kind}, oversampled 2×", augmentation={"generator": "oversample", "factor": 2}),
            replace(generated, words=f"{kind}, RCGAN 2×", published=f"{accuracy:.1%}"),
            replace(generated, words=f"{kind}, RCGAN 2×, updating", online=True, published=updated),
        ]
    return variants


def _described(tables: list[str], budget: str, n_wells: int, hours: int) -> str:
    ending = f"{budget}. Ours are for one split of {n_wells} simulated wells of {hours} h"
    ending += "; the paper's are for its own private wells"
    return "\n\n".join([*tables, ending])
