import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression

from lcspark.domain.errors import InputError
from lcspark.models.neural.fitting import Worker
from lcspark.models.neural.rcgan import RCGAN
from lcspark.models.neural.timegan import TimeGAN

SMALL = {"hidden": 8, "noise": 4, "batch_size": 32}
RANDOM = np.random.default_rng(0)
CLASSES = (np.arange(300) % 5 == 0).astype(int)
SLOPES = np.where(CLASSES, -1, 1) * RANDOM.uniform(0.5, 1, 300)
# A pressure at a high offset that rises or falls, a pit at its own level, and a dead channel.
CASES = np.stack(
    [20_000 + np.outer(SLOPES, np.arange(8)), RANDOM.uniform(50, 90, (300, 1)).repeat(8, 1), np.full((300, 8), 7.0)], 1
)


def fit(generator, **options):
    return generator.fit(CASES, CLASSES if isinstance(generator, RCGAN) else None, **options)


@pytest.fixture(scope="module", params=[TimeGAN, RCGAN])
def fitted(request):
    return fit(request.param(**SMALL, iterations=120, learning_rate=0.01), static=100 * SLOPES[:, None])


def test_samples_are_in_the_inputs_units_and_have_not_collapsed(fitted):
    made = fitted.sample(600, CLASSES.repeat(2)) if isinstance(fitted, RCGAN) else fitted.sample(600)
    assert made.shape == (600, 3, 8)
    assert (made[:, 2] == 7).all()
    np.testing.assert_allclose(made[:, :2].mean(axis=(0, 2)), CASES[:, :2].mean(axis=(0, 2)), atol=3)
    np.testing.assert_allclose(made[:, :2, -1].std(axis=0), CASES[:, :2, -1].std(axis=0), rtol=0.5)


def test_static_features_go_with_their_cases(fitted):
    classes = (CLASSES,) if isinstance(fitted, RCGAN) else ()
    made, static = fitted.sample_with_static(300, *classes)
    assert np.corrcoef(static[:, 0], made[:, 0, -1])[0, 1] > 0.8


def test_it_samples_the_same_after_a_reload_and_differently_with_another_seed(fitted, tmp_path):
    fitted.save(tmp_path / "saved")
    loaded = type(fitted).load(tmp_path / "saved")
    assert loaded.get_params() == fitted.get_params()
    np.testing.assert_array_equal(loaded.sample(5), fitted.sample(5))
    assert not np.array_equal(loaded.sample(5, random_state=1), fitted.sample(5))
    with pytest.raises(NotFittedError):
        clone(fitted).sample(5)


@pytest.mark.parametrize("kind", [TimeGAN, RCGAN])
def test_the_seed_decides_the_fit_even_when_it_is_resumed(kind):
    snapshots = []
    whole = fit(
        kind(**SMALL, iterations=3), worker=Worker(after_step=lambda _done, _total, take: snapshots.append(take()))
    )
    for snapshot in [None, *snapshots[::2]]:
        np.testing.assert_equal(
            fit(kind(**SMALL, iterations=3), worker=Worker(resume_from=snapshot)).weights(), whole.weights()
        )
    assert not np.array_equal(
        fit(kind(**SMALL, iterations=3, random_state=1)).sample(3, random_state=0), whole.sample(3)
    )


def test_a_classifier_of_real_cases_recognises_the_class_of_rcgans():
    names, wanted = np.array(["normal", "loss"]), np.arange(200) % 2
    generator = RCGAN(**SMALL, iterations=100, learning_rate=0.01).fit(CASES, names[CLASSES])
    judge = LogisticRegression().fit(np.diff(CASES[:, 0]), names[CLASSES])
    assert judge.score(np.diff(generator.sample(200, names[wanted])[:, 0]), names[wanted]) >= 0.9
    with pytest.raises(InputError, match="classes"):
        generator.sample(1, "kick")


@pytest.mark.parametrize(
    ("cases", "cause"),
    [(np.full((4, 1, 5), np.nan), "missing"), (np.zeros(5), "shape"), (np.zeros((1, 1, 5)), "two cases")],
)
def test_unusable_cases_are_refused(cases, cause):
    with pytest.raises(InputError, match=cause):
        TimeGAN().fit(cases)


@pytest.mark.parametrize("kind", [TimeGAN, RCGAN])
def test_a_refused_fit_leaves_the_last_one_whole(kind):
    generator = fit(kind(**SMALL | {"hidden": np.int64(4)}, iterations=2))
    before = generator.sample(3, random_state=0)
    with pytest.raises(InputError):
        generator.set_params(learning_rate=-1).fit(2 * CASES, CLASSES if kind is RCGAN else None)
    np.testing.assert_array_equal(generator.sample(3, random_state=0), before)


def test_classes_named_in_words_sample_the_loss_by_default():
    generator = RCGAN(**SMALL, iterations=2).fit(CASES, np.where(CLASSES, "loss", "normal"))
    with pytest.raises(InputError):
        generator.fit(CASES, CLASSES[1:])
    np.testing.assert_array_equal(generator.sample(3, random_state=0), generator.sample(3, "loss", 0))
