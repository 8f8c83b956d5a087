import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcspark.signals.cleaning import SPIKE_MEMORY, STEP_MEMORY, remove_spikes, remove_steps

NOISE = 0.03 * np.random.default_rng(0).standard_normal(400)
ROWS = np.arange(400)


def without_steps(volume):
    return remove_steps(volume, np.zeros(1, STEP_MEMORY)[0])


@given(st.lists(st.sampled_from([np.nan, 500.0]) | st.floats(-9, 9), min_size=1))
def test_spike_removal_matches_a_rolling_median(values):
    series = pd.Series(values).where(lambda it: it < 100)
    expected = series.rolling(3).median().fillna(series)
    cleaned = remove_spikes(np.array(values), -100.0, 100.0, np.zeros(1, SPIKE_MEMORY)[0])
    np.testing.assert_array_equal(cleaned, expected)


@pytest.mark.parametrize("size", [-30, -2, 2, 30])
@pytest.mark.parametrize("kept_a_row", [0, 0.6])
def test_a_step_is_taken_out_however_the_sensor_smooths_it(size, kept_a_row):
    step = np.where(ROWS >= 200, 1 - kept_a_row ** np.maximum(ROWS - 199, 0), 0)
    cleaned, steps = without_steps(50 + NOISE + size * step)
    assert np.abs(cleaned[215:] - 50).max() < 0.3
    assert np.sign(steps[200]) == np.sign(size)


def test_a_spike_that_builds_and_snaps_back_leaves_nothing_behind():
    volume = 50 + NOISE
    volume[200:204] += [0.15, 0.3, 0.45, 0.6]
    assert without_steps(volume)[0][220:].mean() == pytest.approx(50, abs=0.25)


@pytest.mark.parametrize("logger_rows", [1, 2, 6])
@pytest.mark.parametrize("m3_a_row", [0.01, 0.17, 0.35])
def test_a_real_fall_comes_through_even_if_it_starts_at_once(logger_rows, m3_a_row):
    volume = np.repeat((150 + NOISE - m3_a_row * np.maximum(ROWS - 200, 0))[::logger_rows], logger_rows)
    assert without_steps(volume)[0][-1] == pytest.approx(volume[-1], abs=0.02 * 200 * m3_a_row)


def test_an_empty_or_silent_tank_is_unknown_and_its_change_meanwhile_is_left_out():
    volume = np.concatenate([np.full(20, 50.0), np.zeros(5), np.full(5, np.nan), np.full(20, 49.9)])
    cleaned, _ = without_steps(volume)
    assert np.isnan(cleaned[20:30]).all()
    np.testing.assert_allclose(cleaned[30:], 50)
