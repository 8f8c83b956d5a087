"""The steps of a Kalman filter, in place, on a `FILTER` record."""

import math

import numpy as np

from lcspark.detector.tracker.filters.unknowns import TALLIES, UNKNOWNS
from lcspark.domain.support.kernels import subkernel

_NO_VARIANCE = 1e-12
_UPSET_VARIANCES = 10  # of its own size: enough for an upset to go almost wholly to what is blamed for it


@subkernel
def add(own: np.void, target: int, source: int, factor: float) -> None:
    """One unknown gains a multiple of another, or of itself."""
    if factor:
        mean, covariance = own["mean"], own["covariance"]
        mean[target] += factor * mean[source]
        for other in range(UNKNOWNS):
            covariance[target, other] += factor * covariance[source, other]
        for other in range(UNKNOWNS):
            covariance[other, target] += factor * covariance[other, source]


@subkernel
def reset(own: np.void, unknown: int, value: float, spread: float) -> None:
    covariance = own["covariance"]
    for other in range(UNKNOWNS):
        covariance[unknown, other] = covariance[other, unknown] = 0.0
    own["mean"][unknown], covariance[unknown, unknown] = value, spread**2


@subkernel
def correct(own: np.void, pulls: np.ndarray, surprise: float, variance: float) -> None:
    """`pulls` are a reading's covariances with the unknowns."""
    mean, covariance = own["mean"], own["covariance"]
    for unknown in range(UNKNOWNS):
        gain = pulls[unknown] / variance
        if gain:
            mean[unknown] += gain * surprise
            for other in range(UNKNOWNS):
                covariance[unknown, other] -= gain * pulls[other]


@subkernel
def keep_within(own: np.void, unknown: int, lowest: float, highest: float) -> None:
    """An unknown put back within its bounds takes with it the others that it is tied to."""
    mean, covariance = own["mean"], own["covariance"]
    beyond = mean[unknown] - min(max(mean[unknown], lowest), highest)
    if beyond and covariance[unknown, unknown] > 0:
        for other in range(UNKNOWNS):
            mean[other] -= beyond * covariance[unknown, other] / covariance[unknown, unknown]


@subkernel
def blend(own: np.void, other: np.void, share: float) -> None:
    """`own` becomes the Gaussian nearest to a mixture of the two, in which `other` has this share."""
    mean, covariance, tallies, kept = own["mean"], own["covariance"], own["tallies"], 1 - share
    their_mean, their_covariance = other["mean"], other["covariance"]
    for row in range(UNKNOWNS):
        apart = kept * share * (their_mean[row] - mean[row])
        for column in range(UNKNOWNS):
            mixed = kept * covariance[row, column] + share * their_covariance[row, column]
            covariance[row, column] = mixed + apart * (their_mean[column] - mean[column])
    for row in range(UNKNOWNS):
        mean[row] = kept * mean[row] + share * their_mean[row]
    for tally in range(TALLIES):
        tallies[tally] = kept * tallies[tally] + share * other["tallies"][tally]


@subkernel
def fit_with_upsets(surprise: float, variance: float, chance: float, size: float) -> tuple[float, float, float]:
    """For a reading that may be an upset, of about this size or far more.

    Gives its likelihood, the chance that it is one, and the variance to be put down to that.
    """
    plain = (1 - chance) * math.exp(-0.5 * surprise**2 / variance) / math.sqrt(2 * math.pi * variance)
    width = math.sqrt(size**2 + variance)
    upset = chance * width / (math.pi * (width**2 + surprise**2))
    upset_chance = upset / (plain + upset)
    return plain + upset, upset_chance, _UPSET_VARIANCES * (upset_chance * surprise) ** 2


@subkernel
def chance_above(mean: float, variance: float, bound: float) -> float:
    return 0.5 * math.erfc((bound - mean) / math.sqrt(2 * max(variance, _NO_VARIANCE)))
