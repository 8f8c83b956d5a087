import numpy as np
import pytest
import pywt
from hypothesis import given
from hypothesis import strategies as st

from lcspark.domain.errors import InputError
from lcspark.signals import wavelet_bands, wavelet_lead_in

SERIES = 20_000 + np.random.default_rng(0).normal(size=1024).cumsum()


@pytest.mark.parametrize(("wavelet", "level"), [("haar", 7), ("db4", 4), ("sym5", 3), ("coif2", 3), ("bior2.2", 5)])
def test_is_the_stationary_transform_delayed(wavelet, level):
    reference = pywt.swt(SERIES, wavelet, level)[::-1]
    for depth, pair in enumerate(reference, start=1):
        found = wavelet_bands(SERIES, wavelet, level, [f"a{depth}", f"d{depth}"])
        lead_in = wavelet_lead_in(wavelet, depth)
        delay = pywt.Wavelet(wavelet).dec_len // 2 * (2**depth - 1)
        assert np.isnan(found[:lead_in]).all()
        np.testing.assert_allclose(found[lead_in:], np.roll(pair, delay, axis=1).T[lead_in:], atol=1e-8)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(("wavelet", "level"), [("haar", 7), ("db3", 4)])
@given(start=st.integers(0, 500), rows=st.integers(1, 500), stride=st.integers(1, 5))
def test_any_cut_and_choice_of_rows_gives_the_same_bits(wavelet, level, dtype, start, rows, stride):
    series = SERIES.astype(dtype)
    at = np.arange(wavelet_lead_in(wavelet, level), rows, stride)
    piece = wavelet_bands(series[start : start + rows], wavelet, level, at=at)
    assert piece.dtype == dtype
    np.testing.assert_array_equal(piece, wavelet_bands(series, wavelet, level)[start + at])


def test_a_nan_spoils_only_the_rows_that_reach_it():
    series = SERIES.copy()
    series[100] = np.nan
    found = wavelet_bands(series, bands=["d3"])[:, 0]
    assert np.flatnonzero(np.isnan(found)).tolist() == [*range(7), *range(100, 108)]


def test_a_series_shorter_than_the_lead_in_is_nan():
    assert np.isnan(wavelet_bands(SERIES[:3], "db4", 5)).all()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"wavelet": "morl"}, "unknown wavelet"), ({"level": 0}, "level must be"), ({"bands": ["d6"]}, "no band 'd6'")],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(InputError, match=message):
        wavelet_bands(SERIES, **arguments)
