import numpy as np
import pytest

from lcspark.evaluation.generated import check_generated, plot_generated


def walks(seed):
    return 100 + np.random.default_rng(seed).normal(size=(400, 2, 10)).cumsum(axis=2)


def test_fresh_cases_from_the_same_source_pass():
    check = check_generated(walks(0), walks(1), iterations=50)
    assert check.discriminative < 0.1
    assert (check.spread, check.nearest) == pytest.approx((1, 1), abs=0.2)
    assert not check.faults


def test_cases_from_elsewhere_are_told_apart_and_teach_less():
    check = check_generated(walks(0), walks(1) + 12, iterations=200)
    assert check.discriminative > 0.4
    assert check.predictive > check_generated(walks(0), walks(1), iterations=200).predictive


@pytest.mark.parametrize(
    ("made", "fault"), [(walks(1)[[0] * 400], "has collapsed"), (walks(0) + 0.01, "copies real windows")]
)
def test_collapse_and_copying_are_named(made, fault):
    check = check_generated(walks(0), made, iterations=1)
    assert check.faults == [fault]
    assert fault in str(check)


def test_even_a_few_cases_are_plotted():
    assert plot_generated(walks(0)[:10], walks(1)[:10]).startswith(b"\x89PNG")
