import numpy as np
import pytest

from lcspark.detector.tracing import PIT_SPANS
from lcspark.signals.trends import TREND_MEMORY, falls


def trends(series, counts=None, restarts=None):
    yes = np.ones(len(series), dtype=bool)
    counts, restarts = yes if counts is None else counts, ~yes if restarts is None else restarts
    return falls(series, counts, yes, restarts, PIT_SPANS, np.zeros(1, TREND_MEMORY)[0])


def naive_fall(seen, recent, lag, reference):
    earlier = seen[: max(len(seen) - lag, 0)][-reference:]
    return np.mean(earlier) - np.mean(seen[-recent:]) if len(earlier) >= 3 else np.nan


def test_falls_match_means_taken_over_the_rows_that_count():
    rng = np.random.default_rng(0)
    series, counts, restarts = rng.standard_normal(900).cumsum(), rng.random(900) < 0.8, np.arange(900) == 600
    expected, seen = [], []
    for value, counted, restart in zip(series, counts, restarts, strict=True):
        seen = seen * (not restart) + [value] * int(counted)
        expected.append([naive_fall(seen, *map(int, span[:3])) for span in PIT_SPANS])
    np.testing.assert_allclose(trends(series, counts, restarts)[0].T, expected, atol=1e-5)


@pytest.mark.parametrize("sigma", [0.02, 0.5])
def test_noise_is_learned_for_each_span(sigma):
    _, noise, _, ripple = trends(sigma * np.random.default_rng(1).standard_normal(4000))
    expected = sigma * np.sqrt(1 / PIT_SPANS[:, 0] + 1 / PIT_SPANS[:, 2])
    np.testing.assert_allclose(noise[:4, 2000:].mean(axis=1), expected[:4], rtol=0.2)
    assert ripple[2000:].mean() == pytest.approx(expected[0], rel=0.15)


def test_a_fall_counts_as_the_worst_only_once_it_is_over():
    series = np.concatenate([np.zeros(100), -np.arange(50) * 0.1, np.arange(50) * 0.1])
    fall, _, worst, _ = trends(series)
    assert worst[1, 149] == 0
    assert worst[1, 160] == pytest.approx(fall[1, 149], rel=0.05)
