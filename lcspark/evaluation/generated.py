"""How like the real cases a generator's are, and whether it has collapsed or merely copies."""

import warnings
from collections.abc import Callable
from io import BytesIO

import numpy as np
import torch
from pydantic import BaseModel
from torch import Tensor, nn

from lcspark.models.neural.cases import as_cases, batch_of, channel_scales
from lcspark.models.neural.fitting import Descent, Worker, one_thread
from lcspark.models.neural.generating import called_real
from lcspark.models.neural.gru import recurrent

_BATCH, _RATE, _PUBLISHED_RATE = 128, 5e-3, 1e-3
_MOST_CASES = 4000  # of each kind, for the two scores
_TRAINING_SHARE = 0.8
_MOST_PLOTTED = 300
_DTW_QUERIES, _DTW_CANDIDATES = 40, 8
_COLLAPSED_BELOW, _COPYING_BELOW = 0.3, 0.25


class GeneratedCheck(BaseModel):
    discriminative: float  # how far from a coin toss a classifier of real and generated is: 0 is best, 0.5 worst
    predictive: float  # the error on real cases of a predictor trained on generated ones, as a share of the range
    spread: float  # of generated cases over that of real ones: 1 is best
    nearest: float  # DTW distance to the nearest real case, over that between real cases: near 0 is copying

    @property
    def faults(self) -> list[str]:
        found = {"has collapsed": self.spread < _COLLAPSED_BELOW, "copies real windows": self.nearest < _COPYING_BELOW}
        return [fault for fault, is_found in found.items() if is_found]

    def __str__(self) -> str:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in self)
        return figures + "".join(f"; the generator {fault}" for fault in self.faults)


def check_generated(
    real: np.ndarray, made: np.ndarray, iterations: int = 2000, seed: int = 0, as_published: bool = False
) -> GeneratedCheck:
    """Both are (case, channel, time). The two scores are the TimeGAN paper's: a GRU half as wide as the channels.

    That paper's discriminating GRU learns slowly, from unscaled values, and can pass what is plainly wrong.
    Ours sees standardised values and learns five times as fast, unless `as_published` is set for comparing figures.
    """
    random = np.random.default_rng(seed)
    real, made = (random.permutation(cases) for cases in _in_real_range(real, made))
    count = min(len(real), len(made), _MOST_CASES)
    real_cases, made_cases = (torch.from_numpy(cases[:count].astype(np.float32)) for cases in (real, made))
    with one_thread(), torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(seed)
        return GeneratedCheck(
            discriminative=_discriminative(real_cases, made_cases, iterations, as_published),
            predictive=_predictive(real_cases, made_cases, iterations),
            spread=_ratio(made.std(axis=0).mean(), real.std(axis=0).mean()),
            nearest=_ratio(_nearest(made, real, skip_itself=False), _nearest(real, real, skip_itself=True)),
        )


def plot_generated(real: np.ndarray, made: np.ndarray, seed: int = 0) -> bytes:
    """A PNG with the PCA and t-SNE of both kinds of case, side by side."""
    from matplotlib.figure import Figure
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    random = np.random.default_rng(seed)
    real, made = (random.permutation(it)[:_MOST_PLOTTED].reshape(-1, it[0].size) for it in _in_real_range(real, made))
    both = np.vstack([real, made])
    tsne = TSNE(perplexity=min(30, (len(both) - 1) / 3), max_iter=300, random_state=seed)
    maps = {"PCA": PCA(2, random_state=seed).fit(real).transform(both), "t-SNE": tsne.fit_transform(both)}
    figure = Figure(figsize=(9, 4), layout="constrained")
    for axes, (title, points) in zip(figure.subplots(1, 2), maps.items(), strict=True):
        axes.scatter(*points[: len(real)].T, s=10, alpha=0.5, color="black", label="real")
        axes.scatter(*points[len(real) :].T, s=10, alpha=0.5, color="tab:red", label="generated")
        axes.set(title=title, xticks=[], yticks=[])
        axes.legend()
    figure.savefig(png := BytesIO())
    return png.getvalue()


def _in_real_range(real: np.ndarray, made: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Min-max scaled by the real cases, unless those already lie from 0 to 1, as the TimeGAN paper's data sets do."""
    real, made = as_cases(real), as_cases(made)
    if real.min() >= 0 and real.max() <= 1:
        return real, made
    lowest, spans = channel_scales(real, "minmax").values()
    return (real - lowest) / spans, (made - lowest) / spans


def _ratio(above: float, below: float) -> float:
    return above / below if below else 1.0


def _fitted_gru(
    inputs: int, cases: int, loss_of: Callable[[nn.Module, Tensor], Tensor], iterations: int, rate: float = _RATE
) -> nn.Module:
    """A small GRU, trained on batches of so many cases."""
    gru = recurrent(inputs, max(2, (inputs + 1) // 2), 1, 1).requires_grad_(False)
    descent, worker = Descent([gru], rate), Worker(device=torch.device("cpu"))
    for done in range(iterations):
        descent.step(lambda: loss_of(gru, torch.randint(cases, (_BATCH,))), done / iterations, worker)
    return gru


def _discriminative(real: Tensor, made: Tensor, iterations: int, as_published: bool) -> float:
    cut = max(1, int(len(real) * _TRAINING_SHARE))
    if not as_published:
        means, spreads = real.mean((0, 2), keepdim=True), real.std((0, 2), keepdim=True) + 1e-6
        real, made = (real - means) / spreads, (made - means) / spreads

    def margins(gru: nn.Module, places: Tensor | slice) -> Tensor:
        """Positive where the GRU is right."""
        of_real, of_made = gru(batch_of(torch.cat([real[places], made[places]]), slice(None)))[-1, 0].chunk(2)
        return torch.cat([of_real, -of_made])

    rate = _PUBLISHED_RATE if as_published else _RATE
    gru = _fitted_gru(real.shape[1], cut, lambda *batch: called_real(margins(*batch)), iterations, rate)
    return abs(float((margins(gru, slice(cut, None)) > 0).float().mean()) - 0.5)


def _predictive(real: Tensor, made: Tensor, iterations: int) -> float:
    """The last channel's next value, from the other channels, or from itself if it is alone."""
    inputs = max(1, real.shape[1] - 1)

    def error(gru: nn.Module, batch: Tensor) -> Tensor:
        return (gru(batch[:-1, :inputs]).sigmoid()[:, 0] - batch[1:, -1]).abs().mean()

    gru = _fitted_gru(inputs, len(made), lambda gru, places: error(gru, batch_of(made, places)), iterations)
    return float(error(gru, batch_of(real, slice(None))))


def _nearest(queries: np.ndarray, real: np.ndarray, skip_itself: bool) -> float:
    """The median DTW distance to the nearest real case, sought among the few that are nearest without warping."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "h5py")  # tslearn wants it only to save its own models
        from tslearn.metrics import dtw

    distances = []
    for query in queries[:_DTW_QUERIES]:
        closest = np.argsort(np.square(real - query).sum(axis=(1, 2)))[int(skip_itself) :][:_DTW_CANDIDATES]
        distances.append(min(dtw(query.T, real[place].T) for place in closest))
    return float(np.median(distances))
