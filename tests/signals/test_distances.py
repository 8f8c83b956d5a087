import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from lcspark.domain.errors import InputError
from lcspark.signals import shapelet_distances
from lcspark.signals.distances import case_distances

every_mode = pytest.mark.parametrize("normalise", ["z", "centre", "none"])
every_dtype = pytest.mark.parametrize("dtype", [np.float32, np.float64])


def normalised(stretches, normalise):
    if normalise == "none":
        return stretches
    centred = stretches - stretches.mean(axis=-1, keepdims=True)
    if normalise == "centre":
        return centred
    flat = np.ptp(stretches, axis=-1, keepdims=True) == 0
    return centred / np.where(flat, np.inf, stretches.std(axis=-1, keepdims=True))


def naive_distances(series, shapelets, window, normalise):
    out = np.full((len(series), len(shapelets)), np.nan)
    for column, shapelet in enumerate(shapelets):
        stretches = normalised(sliding_window_view(np.asarray(series, float), len(shapelet)), normalise)
        profile = np.linalg.norm(stretches - normalised(np.asarray(shapelet, float), normalise), axis=1)
        out[window - 1 :, column] = sliding_window_view(profile, window - len(shapelet) + 1).min(axis=1)
    return out


def hard_series(name):
    noise = np.random.default_rng(0).normal(size=2500)
    if name == "high offset":
        return 20_000 + 5 * noise
    if name == "large step":
        return 0.05 * noise + np.where(np.arange(len(noise)) > 1000, 30_000.0, 0)
    series = 20_000.1 + noise.cumsum()
    series[900:1400] = series[900]
    return series


@every_mode
@every_dtype
@pytest.mark.parametrize("name", ["high offset", "large step", "flat stretch"])
def test_matches_the_naive_twin(name, dtype, normalise):
    series = hard_series(name).astype(dtype)
    cuts = [(10, 1), (20, 3), (300, 20), (980, 50), (1100, 50), (1350, 79), (2000, 120)]
    shapelets = [series[start : start + length] for start, length in reversed(cuts)]
    found = shapelet_distances(series, shapelets, 120, normalise)
    assert found.dtype == dtype
    tolerance = 1e-3 if dtype == np.float32 else 1e-6
    expected = naive_distances(series, shapelets, 120, normalise)
    np.testing.assert_allclose(found, expected, rtol=tolerance, atol=tolerance)


def test_a_flat_stretch_z_normalises_to_zeros():
    found = shapelet_distances(np.full(30, 0.1), [np.arange(16.0), np.full(7, 3.3)], 20)
    np.testing.assert_allclose(found[-1], [4, 0])


@every_mode
@every_dtype
@given(start=st.integers(0, 1300), rows=st.integers(120, 1200))
def test_any_cut_gives_the_same_bits(dtype, normalise, start, rows):
    series = hard_series("flat stretch").astype(dtype)
    shapelets = [series[:length] for length in (21, 48, 77)]
    whole = shapelet_distances(series, shapelets, 120, normalise)
    piece = shapelet_distances(series[start : start + rows], shapelets[1:], 120, normalise)
    np.testing.assert_array_equal(piece[119:], whole[start + 119 : start + rows, 1:])


@given(at=st.lists(st.integers(0, 2499)))
def test_chosen_rows_are_those_of_the_whole(at):
    series = hard_series("high offset").astype(np.float32)
    whole = shapelet_distances(series, [series[:30]], 120, "centre")
    for rows in (at, sorted(at)):
        np.testing.assert_array_equal(shapelet_distances(series, [series[:30]], 120, "centre", at=rows), whole[rows])


@every_mode
@every_dtype
def test_cases_give_the_same_bits_as_a_series(dtype, normalise):
    series = hard_series("flat stretch").astype(dtype)
    shapelets = [series[:length] for length in (120, 3, 48, 48, 77)]
    series[700] = np.nan
    cases = sliding_window_view(series, 120)[::17]
    expected = shapelet_distances(series, shapelets, 120, normalise)[119::17]
    np.testing.assert_array_equal(case_distances(cases, shapelets, normalise), expected)


@every_mode
@pytest.mark.parametrize("unknown", [np.nan, np.inf])
def test_only_windows_that_hold_an_unknown_row_are_nan(normalise, unknown):
    series = np.zeros(200)
    series[100] = unknown
    found = shapelet_distances(series, [np.arange(5.0)], 40, normalise)[:, 0]
    assert np.flatnonzero(np.isnan(found)).tolist() == [*range(39), *range(100, 140)]


def test_short_series_and_no_shapelets():
    assert np.isnan(shapelet_distances([1, 2, 3], [[1, 2]], 10)).all()
    assert shapelet_distances([], [[1, 2]], 10).shape == (0, 1)
    assert shapelet_distances(np.zeros(20), [], 10).shape == (20, 0)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"series": np.zeros((2, 50))}, "one channel at a time"),
        ({"shapelets": [np.zeros(11)]}, "1 to 10 rows"),
        ({"shapelets": np.zeros(5)}, "list of shapelets"),
        ({"shapelets": [[1, np.nan]]}, "NaN"),
        ({"normalise": "minmax"}, "z, centre or none"),
        ({"at": [50]}, "from 0 to 49"),
        ({"at": [-1]}, "from 0 to 49"),
    ],
)
def test_bad_arguments_are_named(change, message):
    with pytest.raises(InputError, match=message):
        shapelet_distances(**{"series": np.zeros(50), "shapelets": [np.zeros(5)], "window": 10} | change)
