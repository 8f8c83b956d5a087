from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lcspark.models import Logistic
from lcspark.models.online import OnlineHead

RANDOM = np.random.default_rng(0)
IS_LOSS = np.arange(400) % 2 == 1
FEATURES = RANDOM.normal(size=(400, 3)) + 1.5 * IS_LOSS[:, None]
SCORER = Logistic().fit(FEATURES, IS_LOSS).scorer_
HEAD = OnlineHead.around(SCORER, FEATURES, IS_LOSS, rate=0.5, seed=0)
ROWS = SCORER.scaled(RANDOM.normal(size=(900, 3)))
HOURS = np.arange(900) // 180


def run(log_odds, head=HEAD, hours=HOURS):
    memory = {}
    return head.corrected(ROWS, log_odds, hours, memory), memory


@given(cuts=st.lists(st.integers(0, 900), max_size=6))
def test_any_cutting_gives_the_same_bits(cuts):
    log_odds = -3 - np.abs(ROWS[:, 0]).round(1)  # with ties
    whole, learned = run(log_odds)
    memory = {}
    pieces = [
        HEAD.corrected(ROWS[at], log_odds[at], HOURS[at], memory) for at in np.split(np.arange(900), sorted(cuts))
    ]
    assert learned["updates"] > 0
    np.testing.assert_array_equal(np.concatenate(pieces), whole)


def test_an_hour_is_scored_before_it_teaches():
    corrected, _ = run(np.full(900, -3.0))
    np.testing.assert_array_equal(corrected[:180], -3)
    assert corrected[180:360].mean() < -3


def test_nothing_under_95_percent_sure_teaches():
    corrected, memory = run(np.full(900, -2.9))
    np.testing.assert_array_equal(corrected, -2.9)
    assert memory["updates"] == memory["rollbacks"] == 0


@pytest.mark.parametrize(("first_hour", "taught"), [(19, 0), (100, 5), (720, 10)])
def test_at_most_ten_of_the_most_confident_twentieth_teach(first_hour, taught):
    log_odds = np.linspace(-3, -4, 900)
    _, memory = run(log_odds, replace(HEAD, rate=np.array([0.01])), (np.arange(900) >= first_hour).astype(int))
    teachers = np.arange(first_hour - taught, first_hour)
    waves = np.cos(ROWS[teachers] @ HEAD.frequencies + HEAD.phases) * np.sqrt(2 / 64)
    np.testing.assert_allclose(memory["weights"], -0.01 * waves.T @ (1 / (1 + np.exp(-log_odds[teachers]))), atol=1e-12)


def test_a_step_that_hurts_the_guard_set_is_rolled_back():
    corrected, memory = run(np.full(900, -3.0), replace(HEAD, rate=np.array([50.0])))
    assert (memory["updates"], memory["rollbacks"]) == (0, 4)
    np.testing.assert_array_equal(corrected, -3)
