import itertools

import numpy as np
import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from lcspark.domain.tables import TIME
from lcspark.report.thinning import Extremes, Runs, bucket_edges
from lcspark.workflows.review.history import Samples

SECOND = 1_000_000


def pieces(seed, size):
    rng = np.random.default_rng(seed)
    times = np.cumsum(rng.choice([1, 5, 5, 5, 400], 300)) * SECOND
    values = np.where(rng.random(300) < 0.2, np.nan, rng.normal(size=300))
    words = np.repeat(rng.choice(["a", "b", "c"], 60), 5)
    table = pa.table({"time": pa.array(times, TIME), "x": pa.array(values, from_pandas=True), "word": words})
    cut = [table.slice(start, size) for start in range(0, 300, size)]
    return times, values, words, [it.set_column(2, "word", it["word"].dictionary_encode()) for it in cut]


@given(st.integers(0, 99), st.integers(20, 300))
def test_each_bucket_keeps_its_extremes_however_the_rows_are_cut(seed, size):
    times, values, _, tables = pieces(seed, size)
    edges = bucket_edges([(0, times[-1], 20), (times[100], times[150], 30)])
    extremes = Extremes(["x"], edges)
    for table in tables:
        extremes.add(table)
    inside = [values[(start < times) & (times <= end)] for start, end in itertools.pairwise(edges)]
    naive = [[pick.reduce(own, initial=np.nan) for own in inside] for pick in (np.fmin, np.fmax)]
    np.testing.assert_array_equal(extremes.found["x"], naive)
    assert np.nanmax(extremes.found["x"]) == np.nanmax(values)
    assert len(edges) <= 55


@given(st.integers(0, 99), st.integers(20, 300))
def test_runs_and_samples_agree_with_the_rows(seed, size):
    times, values, words, tables = pieces(seed, size)
    runs, samples = Runs("word", 0), Samples("x", at := np.arange(0, times[-1], 97 * SECOND))
    for table in tables:
        runs.add(table)
        samples.add(table)
    held = np.diff(np.clip(np.append(0, times), times[40] - 1, times[200]))
    assert runs.lengths(times[40] - 1, times[200]) == {it: held[words == it].sum() for it in set(words[40:201])}
    recent = [values[(time - 60 * SECOND <= times) & (times <= time)] for time in at]
    np.testing.assert_array_equal(samples.values, [own[-1] if len(own) else np.nan for own in recent])
