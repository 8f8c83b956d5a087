from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pytest
from sklearn.metrics import average_precision_score, balanced_accuracy_score, precision_score, roc_auc_score

from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.errors import InputError
from lcspark.domain.labels import LABELS
from lcspark.domain.tables import EVENTS, TIME
from lcspark.evaluation.changes import event_changes
from lcspark.evaluation.figures import Figures, window_figures
from lcspark.evaluation.splits import well_folds, window_folds
from lcspark.evaluation.tally import WellTally, probability_counts
from lcspark.evaluation.truth import LOSS, NORMAL, UNKNOWN, Truth

MINUTE = 60_000_000


def moment(minute):
    return None if minute is None else datetime(1970, 1, 1, tzinfo=UTC) + timedelta(minutes=minute)


def truth(*rows):
    """Rows are (label, first minute, last minute[, tolerance in minutes[, m3]])."""
    labels = [
        {"well": "A", "label": label, "start_time": moment(start), "end_time": moment(end)}
        | {"tolerance_s": 60 * more[0] if more else 0, "volume_m3": more[1] if more[1:] else None}
        for label, start, end, *more in rows
    ]
    return Truth.by_well(pa.Table.from_pylist(labels, LABELS))["A"]


def events(*spans, well="A"):
    rows = [
        {"event_id": f"{well}{alarm}", "well": well, "onset_time": moment(alarm - 2)}
        | {"alarm_time": moment(alarm), "end_time": moment(end)}
        for alarm, end in spans
    ]
    return pa.Table.from_pylist(rows, EVENTS)


def tally(labels, alarms, minutes=1440, scored_from=0):
    """The pits fall a barrel a minute throughout. The alarms arrive after the scores, as final events do."""
    at = np.arange(1, minutes * 12 + 1) / 12
    scores = pa.table(
        {
            "time": pa.array(np.round(at * MINUTE).astype(np.int64), TIME),
            "probability": pa.array(np.full(len(at), 0.1), mask=at <= scored_from),
            "pit_unexplained_m3": -at * M3_PER_BBL,
        }
    )
    counted = WellTally("A", labels)
    counted.add(scores[:1250], events())
    counted.add(scores[1250:], events(*((alarm, alarm + 1) for alarm in alarms)))
    return counted


def test_loss_wins_then_ignore_and_unlabelled_time_is_unknown():
    labels = truth(("normal", 0, 100), ("ignore", 20, 40), ("loss", 30, 50))
    assert labels.at(np.array([10, 25, 35, 45, 60, 110]) * MINUTE).tolist() == [
        NORMAL,
        UNKNOWN,
        LOSS,
        LOSS,
        NORMAL,
        UNKNOWN,
    ]
    assert labels.known_us == 90 * MINUTE


def test_time_near_a_rounded_onset_is_neither_class():
    labels = truth(("normal", 0, 300), ("loss", 100, 200, 15))
    assert labels.at(np.array([80, 90, 110, 120, 210]) * MINUTE).tolist() == [NORMAL, UNKNOWN, UNKNOWN, LOSS, UNKNOWN]


def test_labels_that_touch_or_overlap_are_one_loss():
    (loss,) = truth(("loss", 0, 10, 0, 1.0), ("loss", 10, 20, 0, 2.0), ("loss", 5, 8, 0, 0.5)).losses
    assert (loss.start, loss.end, loss.volume_m3) == (0, 20 * MINUTE, 3.0)


def test_alarms_are_counted_against_the_labels():
    labels = truth(("normal", 0, 720), ("loss", 100, 160), ("loss", 300, 400, 15, 50 * M3_PER_BBL), ("loss", 500, 520))
    counted = tally(labels, alarms=[50, 107, 130, 310, 1000])
    assert counted.minutes == {0: 7, 1: 10}
    assert counted.barrels == pytest.approx({0: 7, 1: 5})  # from the pits, and from the labelled volume
    assert counted.false_alarms == 1  # not the second alarm of a loss, nor the one in unlabelled time


def test_an_alarm_within_the_tolerance_is_not_early():
    counted = tally(truth(("normal", 0, 720), ("loss", 100, 160, 15)), alarms=[90])
    assert (counted.minutes, counted.false_alarms) == ({0: 0}, 0)


def test_unscored_time_dilutes_no_false_alarm_and_hides_no_loss():
    figures = Figures.of([tally(truth(("normal", 0, 1440), ("loss", 100, 160)), alarms=[800], scored_from=720)])
    assert figures.estimates["false_alarms_per_day"].value == 2
    assert figures.estimates["events_caught"].value == 0
    assert figures.coverage == 0.5
    assert "wells: 1, where 5 are wanted" in figures.caution


def test_a_perfect_record_of_few_losses_is_not_certain():
    figures = Figures.of([tally(truth(("normal", 0, 1440), ("loss", 100, 160)), alarms=[105])] * 5)
    assert figures.estimates["events_caught"].low == pytest.approx(0.025 ** (1 / 5))
    assert figures.estimates["false_alarms_per_day"].high == pytest.approx(3.689 / figures.normal_days, rel=1e-3)


def test_intervals_resample_wells_and_not_losses():
    labels = truth(*(("loss", start, start + 10) for start in range(100, 1100, 20)))
    good, blind = tally(labels, alarms=range(105, 1100, 20)), tally(labels, alarms=[])
    caught = Figures.of([good, good, blind, blind]).estimates["events_caught"]
    assert (caught.low, caught.value, caught.high) == (0, 0.5, 1)


def test_a_figure_from_one_well_is_not_called_certain():
    labels = truth(("loss", 100, 110))
    good, blind = tally(labels, alarms=[105]), tally(labels, alarms=[])
    one, three = (Figures.of([good] * wells + [blind] * 3).estimates["minutes_to_alarm"] for wells in (1, 3))
    assert (one.value, one.low, one.high) == (5, None, None)
    assert three.low is not None


def test_window_figures_agree_with_scikit_learn():
    random = np.random.default_rng(0)
    is_loss = random.random(20_000) < 0.05
    probabilities = 1 / (1 + np.exp(-random.normal(2 * is_loss - 1)))
    found = window_figures(probability_counts(probabilities, is_loss))
    called = probabilities >= 0.5
    balancing = np.where(is_loss, 1 / is_loss.sum(), 1 / (~is_loss).sum())
    assert found["accuracy"] == pytest.approx(balanced_accuracy_score(is_loss, called))
    assert found["precision"] == pytest.approx(precision_score(is_loss, called, sample_weight=balancing))
    assert found["real_precision"] == pytest.approx(precision_score(is_loss, called))
    assert found["roc_auc"] == pytest.approx(roc_auc_score(is_loss, probabilities), abs=1e-3)
    assert found["average_precision"] == pytest.approx(average_precision_score(is_loss, probabilities), abs=5e-3)


@pytest.mark.parametrize("seed", range(5))
def test_folds_keep_wells_whole_and_leave_both_classes_to_train_on(seed):
    wells, is_loss = np.array(list("AABCDDEFG")), np.array([1, 0, 1, 0, 0, 0, 0, 0, 0], bool)
    folds = list(window_folds(wells, is_loss, 3, seed))
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(9))
    for training, test in folds:
        assert not set(wells[training]) & set(wells[test])
        assert set(is_loss[training]) == {True, False}


def test_losses_in_one_well_cannot_be_judged():
    with pytest.raises(InputError, match=r"too few wells.*losses in 1"):
        well_folds(np.array(list("AAB")), np.array([True, False, False]), 5, 0)


def test_events_gained_lost_and_moved():
    present = events((10, 20), (100, 120), (200, 220), (400, None))
    candidate = pa.concat_tables([events((10.5, 25), (105, 110), (300, 310), (390, 500)), events((10, 20), well="B")])
    changes = event_changes(present, candidate).select(["well", "change", "minutes_later"])
    assert [tuple(row.values()) for row in changes.to_pylist()] == [
        ("A", "moved", 5),
        ("A", "lost", None),
        ("A", "gained", None),
        ("A", "moved", -10),
        ("B", "gained", None),
    ]
