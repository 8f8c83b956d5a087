"""The comparison of the papers' parts, on fields with few labelled losses."""

import numpy as np
import pytest

from lcspark import detector
from lcspark.evaluation.figures import Figures
from lcspark.models.recipes import RECIPES
from lcspark.training.data import supplements
from lcspark.training.papers import fields, worth
from lcspark.training.papers.fields import TradeOff
from lcspark.training.replays import replay_all
from lcspark.workflows.engine import in_turn


def catching(share):
    return TradeOff(np.array([1.0, 2.0]), np.array([share - 0.1, share + 0.1]), np.array([20.0, 10.0]), 50)


def test_models_are_compared_at_one_rate_of_false_alarms_with_students_interval():
    ours, theirs = ([*map(catching, shares)] for shares in ((0.52, 0.64, 0.76), (0.5, 0.6, 0.7)))
    assert fields.share_caught(ours, 1.5) == "64.0%"
    assert fields.gain(ours, theirs, 1.5) == "+4.0 (-1.0 to +9.0)"
    assert (theirs[0].caught_at(0.5), theirs[0].minutes_at(0.5)) == pytest.approx((0.2, 25))


def test_a_part_that_is_taken_away_is_worth_what_is_then_lost():
    results = {("bundled", "", ""): [catching(0.7)] * 2}
    for start, parts in worth.PARTS.items():
        for kind in ("svm", "fusion"):
            results[start, kind, ""] = [catching(0.5)] * 2
            results |= {(start, kind, part.words): [catching(0.4)] * 2 for part in parts}
    lines = worth.as_tables(results, 1).splitlines()
    assert [line.count("+10.0 (") for line in lines if line.startswith("wavelets")] == [2, 2]
    assert [line.count("-10.0 (") for line in lines if line.startswith("injection")] == [2]


@pytest.mark.slow
def test_a_fields_other_losses_are_not_taken_for_normal_time():
    wells = fields.field_with_few_labels(0, 0)
    assert sorted(len(well.truth.losses) for well in wells) == [0, 0, 1, 1, 1, 1]
    for well in wells:
        every = fields.LabelledWell.simulated(fields.simulate_well(well.name, fields.FIELD_HOURS, 0)).truth
        middles = every.catching_spans().mean(axis=1).astype(np.int64)
        assert (well.truth.at(middles) != fields.NORMAL).all()


@pytest.mark.slow
def test_counting_rings_agrees_with_the_whole_detector():
    model, wells = detector.load_model(), fields.other_wells(0, 0, 16, 24)
    whole = Figures.of(replay_all(model, wells, in_turn))
    rings = TradeOff.of(model.scorer, wells)
    assert rings.losses == whole.losses > 30
    caught, rate = (whole.estimates[name].value for name in ("events_caught", "false_alarms_per_day"))
    assert rings.caught_at(rate) == pytest.approx(caught, abs=0.1)


@pytest.mark.slow
def test_the_command_prints_each_worth_with_its_interval(run_cli, monkeypatch):
    few, parts = worth._FEW, {part.words: part for part in worth.PARTS[worth._FEW]}
    monkeypatch.setattr(worth, "PARTS", {few: [parts["injection"]], worth._DRAWN: []})
    monkeypatch.setattr(worth, "FIELDS", {few: 3, worth._DRAWN: 2})
    monkeypatch.setattr(worth, "_SIMULATION", {"wells": 16, "windows": 800})
    small = {"svm": {"centres": 20}, "fusion": {"iterations": 2}}
    monkeypatch.setattr(worth, "_SETTINGS", {(start, kind): small[kind] for start, kind in worth._SETTINGS})
    monkeypatch.setattr(fields, "FIELD_HOURS", 8)
    monkeypatch.setitem(RECIPES, "residuals", RECIPES["residuals"] | {"shapelets": {"count": 3, "candidates": 50}})
    monkeypatch.setattr(supplements, "_MOST_COPIES", 1)
    code, said, warned = run_cli("evaluate", "--paper", "worth", "--wells", 3, "--hours", 12, "--iterations", 1)
    assert code == 0, warned
    rows = [line for line in said.splitlines() if line.startswith(("injection", "simulated wells"))]
    assert [row.count(" to ") for row in rows] == [2, 2] and "nan" not in said and "3 simulated fields" in said
