import numpy as np
import pytest
from scipy.stats import entropy

from lcspark.domain.errors import InputError
from lcspark.models import ShapeletTransform
from lcspark.models.shapelet_search import Search, draw_candidates
from lcspark.signals import shapelet_distances

BUMP = 4 * np.hanning(14)


def planted(seed=0, n=45):
    """Three classes: nothing, a bump in the second channel, a dip in the third. All sit on high, unequal levels."""
    random = np.random.default_rng(seed)
    cases = random.normal(0, 0.3, (n, 3, 60)) + random.uniform(1e4, 2e4, (n, 3, 1))
    classes = np.array(["plain", "bump", "dip"] * (n // 3))
    for case, kind in zip(cases, classes, strict=True):
        start = random.integers(46)
        case[1, start : start + 14] += BUMP * (kind == "bump")
        case[2, start : start + 14] -= BUMP * (kind == "dip")
    return cases, classes


def transform(**settings):
    return ShapeletTransform(**{"min_length": 8, "max_length": 20, "n_candidates": 1500} | settings)


def test_finds_each_class_in_its_own_channel():
    cases, classes = planted()
    fitted = transform().fit(cases, classes)
    tests, answers = planted(seed=1)
    distances = fitted.transform(tests)
    for kind, channel in (("bump", 1), ("dip", 2)):
        (place,) = [place for place, each in enumerate(fitted.shapelets_) if classes[each.case] == kind]
        assert fitted.shapelets_[place].channel == channel
        assert distances[answers == kind, place].max() < distances[answers != kind, place].min()


@pytest.mark.parametrize("normalise", ["z", "centre", "none"])
def test_transform_is_the_detectors_distance(normalise):
    cases, classes = planted()
    fitted = transform(normalise=normalise).fit(cases, classes)
    for column, each in zip(fitted.transform(cases).T, fitted.shapelets_, strict=True):
        expected = shapelet_distances(cases[:, each.channel].ravel(), [each.values], 60, normalise)[59::60, 0]
        np.testing.assert_array_equal(column, expected)


def naive_gain(distances, is_own):
    def bits(side):
        return len(side) * entropy([side.sum(), (~side).sum()], base=2)

    cuts = np.unique(distances)[1:]
    least = min((bits(is_own[distances < cut]) + bits(is_own[distances >= cut]) for cut in cuts), default=bits(is_own))
    return (bits(is_own) - least) / len(is_own)


def test_gain_matches_the_naive_twin_even_with_ties():
    random = np.random.RandomState(0)
    cases, classes = random.randint(3, size=(20, 1, 8)).astype(np.float32), np.arange(20) % 3
    candidates = draw_candidates(cases.shape, classes, range(2, 5), 15, random)
    gains = Search(cases, classes, "none").qualities(candidates)[:, 0]
    for gain, (_, length, case, start) in zip(gains, candidates.tolist(), strict=True):
        distances = shapelet_distances(cases.ravel(), [cases[case, 0, start : start + length]], 8, "none")[7::8, 0]
        assert gain == pytest.approx(naive_gain(distances, classes == classes[case]), abs=1e-9)


def test_near_duplicates_are_pruned():
    cases, classes = planted()
    distances = transform(n_shapelets=12).fit(cases, classes).transform(cases)
    assert (np.corrcoef(distances.T) - np.eye(12)).max() < 0.981


def test_threads_and_a_smaller_count_change_nothing():
    cases, classes = planted()
    many, few = transform(n_shapelets=5, n_jobs=2), transform(n_shapelets=2, n_jobs=1)
    assert many.fit(cases, classes).shapelets_[:2] == few.fit(cases, classes).shapelets_


def test_flat_cases_give_as_many_finite_columns_as_were_asked():
    flat = np.full((6, 30), 7.0)
    np.testing.assert_array_equal(transform(normalise="z").fit_transform(flat, [0, 1] * 3), np.zeros((6, 3)))


def test_short_cases_give_as_many_columns_as_were_asked_and_shorter_ones_are_refused():
    cases = np.random.default_rng(0).normal(size=(4, 22))
    fitted = ShapeletTransform(50, n_candidates=50).fit(cases, [0, 1, 0, 1])
    assert fitted.transform(cases).shape == (4, 50)
    with pytest.raises(InputError, match="cases of 10 are too short"):
        fitted.transform(cases[:, :10])


def test_a_shapelet_knows_where_it_was_cut():
    cases, classes = planted()
    ends = np.datetime64("2025-01-01T00:00:00") + np.arange(45) * np.timedelta64(1, "h")
    wells = np.array([f"W{case}" for case in range(45)])
    each = transform().fit(cases, classes, channels=["a", "b", "c"], wells=wells, times=ends).shapelets_[0]
    stop = each.start + len(each.values)
    assert each.values == tuple(cases[each.case, each.channel, each.start : stop])
    assert (each.well, each.channel_name) == (f"W{each.case}", "abc"[each.channel])
    assert each.time == f"{ends[each.case] - np.timedelta64(5 * (60 - stop), 's')}Z"


@pytest.mark.parametrize(
    ("cases", "classes", "message"),
    [
        (np.zeros((4, 1, 30)), [0, 0, 0, 0], "two classes"),
        (np.zeros((4, 1, 30)), [0, 1], "one class for each"),
        (np.zeros((4, 1, 5)), [0, 1, 0, 1], "5 rows"),
        (np.full((4, 1, 30), np.nan), [0, 1, 0, 1], "NaN"),
    ],
)
def test_bad_cases_are_named(cases, classes, message):
    with pytest.raises(InputError, match=message):
        transform().fit(cases, classes)
