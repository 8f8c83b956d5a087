"""`lcspark.spark.features` and `score`, each beside a grouped pandas UDF: `python -m benchmarks.dataframes`.

All read Parquet and write Parquet in one `local[2]` session. They take turns, and each one's best round counts: in the
first, Java and numba compile both sides' code. The features must agree with the baseline's, and the scores with those
of `lcspark.scan`.
"""

import argparse
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa
import pyarrow.parquet as pq
import pywt
from pyspark.sql import functions as sql

import lcspark
from benchmarks.rig_files import CORE
from lcspark.domain.grid import BIN_S, BINS_PER_HOUR
from lcspark.domain.support.environment import environment
from lcspark.simulate import simulate_well
from lcspark.spark import features, score, spark_session

LENGTH, STEP, WAVELET, LEVEL = 120, 12, "db4", 3
SHAPELET_LENGTHS = (12, 24, 36, 60)  # for each of the three channels
WELLS, SIMULATED = 40, 4  # the rest are copies under other names
# Each task has one core. The baseline holds whole wells, and needs the memory.
SPARK = {"PYSPARK_SUBMIT_ARGS": "--driver-memory 4g pyspark-shell", "NUMBA_NUM_THREADS": "1"}

_random = np.random.default_rng(0)
SHAPELETS = {channel: [_random.normal(size=size).cumsum() for size in SHAPELET_LENGTHS] for channel in CORE}
NAMES = [
    f"{channel}_{feature}"
    for channel in CORE
    for feature in (*(f"d{n + 1}" for n in range(LEVEL)), *(f"shapelet_{n}" for n in range(len(SHAPELET_LENGTHS))))
]


def by_hand(well):
    """As a careful user would: once along the well and not once a window, with no binning and no cleaning."""
    import stumpy

    well = well.sort_values("time")
    bins = well["time"].to_numpy().astype("datetime64[s]").astype(np.int64) // BIN_S
    ends = np.flatnonzero((bins % STEP == 0) & (np.arange(len(well)) >= LENGTH - 1))
    found = []
    for channel in CORE:
        series = well[channel].to_numpy()
        details = pywt.swt(np.pad(series, (0, -len(series) % 2**LEVEL)), WAVELET, LEVEL, trim_approx=True)[:0:-1]
        for level, band in enumerate(details, start=1):
            found.append(band[ends - pywt.Wavelet(WAVELET).dec_len // 2 * (2**level - 1)])  # delayed, to be causal
        for shapelet in SHAPELETS[channel]:
            least = pd.Series(stumpy.mass(shapelet, series)).rolling(LENGTH - len(shapelet) + 1).min()
            found.append(least.to_numpy()[ends - len(shapelet) + 1])
    return well[["well", "time"]].iloc[ends].assign(**dict(zip(NAMES, found, strict=True)))


def baseline_features(readings):
    schema = ", ".join(["well string", "time timestamp", *(f"{name} double" for name in NAMES)])
    return readings.groupBy("well").applyInPandas(by_hand, schema)


def our_features(readings, clean=False):
    return features(readings, LENGTH, STEP, WAVELET, LEVEL, SHAPELETS, clean=clean)


def identity(readings):
    return readings.groupBy("well").applyInPandas(lambda well: well, readings.schema)


def random_walks(count, seed):
    """Never flat and never missing, where stumpy has conventions of its own."""
    random, stamps = np.random.default_rng(seed), pd.date_range("2025-01-01", periods=count, freq="5s", tz="UTC")
    walks = {channel: 100 + random.normal(size=count).cumsum() for channel in CORE}
    return pa.table({"well": pa.nulls(count), "time": stamps.as_unit("us"), **walks})


def simulated(count, seed):
    return simulate_well("any", count / BINS_PER_HOUR, seed).readings


def write_field(folder, make, rows):
    folder.mkdir()
    logs = [make(rows // WELLS, seed) for seed in range(SIMULATED)]
    for number in range(WELLS):
        log = logs[number % SIMULATED]
        pq.write_table(log.set_column(0, "well", pa.repeat(f"well-{number}", len(log))), folder / f"{number}.parquet")
    return sum(pq.read_metadata(path).num_rows for path in folder.iterdir())


def cpu_seconds():
    """Of the JVM and of the Python workers, with those that have ended."""
    seconds = {"java": 0.0, "python": 0.0}
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            used = process.cpu_times()
            seconds["java" if process.name() == "java" else "python"] += used.user + used.system
            seconds["python"] += used.children_user + used.children_system
    return np.array(list(seconds.values()))


def spark_alone(results):
    """The least that any UDF costs: Spark hands Python the rows and writes the results, with no shuffle and no work."""

    def drop(batches):
        for _ in batches:
            pass
        yield from ()

    def recall(batches):
        for path in (it for batch in batches for it in batch["path"].to_pylist()):
            yield from pq.ParquetFile(path).iter_batches()

    def work(readings):
        spark, paths = readings.sparkSession, [(str(path),) for path in results.glob("*.parquet")]
        schema = spark.read.parquet(str(results)).schema
        written = spark.createDataFrame(paths, "path string").repartition(len(paths)).mapInArrow(recall, schema)
        return readings.mapInArrow(drop, schema).union(written)

    return work


def out_of(folder, place):
    return folder.with_name(f"{folder.name}-{place}")


def compare(spark, folder, rows, target, works, rounds):
    """The first work is the baseline, and the second is ours. Gives the folder that each wrote."""
    works = works | {"floor: Spark's reading and writing": spark_alone(out_of(folder, 1))}
    costs = {title: [] for title in works}
    for _ in range(rounds):
        for place, (title, work) in enumerate(works.items()):
            began, before = time.perf_counter(), cpu_seconds()
            work(spark.read.parquet(str(folder))).write.parquet(str(out_of(folder, place)), mode="overwrite")
            costs[title].append((time.perf_counter() - began, *(cpu_seconds() - before)))
    best = [min(own) for own in costs.values()]
    for place, (title, (seconds, java, python)) in enumerate(zip(works, best, strict=True)):
        line = f"  {title:36}{seconds:6.1f} s, {rows / seconds / 1e6:.2f} M rows/s"
        line += f", CPU {java:.1f} s JVM + {python:.1f} s Python"
        if place:
            line += f": {best[0][0] / seconds:.2f}x, and {sum(best[0][1:]) / (java + python):.2f}x by CPU"
        print(f"{line} (target: {target}x)" if place == 1 else line, flush=True)
    return [str(out_of(folder, place)) for place in (0, 1)]


def ordered(folder, **options):
    return pq.read_table(folder, **options).sort_by([("well", "ascending"), ("time", "ascending")]).to_pandas()


def compare_features(spark, folder, rows, rounds):
    rows = write_field(folder, random_walks, rows)
    print(
        f"Features of {rows:,} rows: {WELLS} wells, {len(CORE)} channels, {len(CORE) * len(SHAPELET_LENGTHS)} shapelets"
    )
    works = {
        "pandas UDF on PyWavelets and stumpy": baseline_features,
        "features(clean=False)": our_features,
        "features(clean=True)": lambda readings: our_features(readings, clean=True),
    }
    theirs, ours = map(ordered, compare(spark, folder, rows, 2.5, works, rounds))
    pd.testing.assert_frame_equal(ours, theirs, rtol=0, atol=1e-4)
    print(f"  Their {len(ours):,} rows agree, to within {(ours[NAMES] - theirs[NAMES]).abs().max().max():.0e}")


def compare_scores(spark, folder, rows, rounds):
    rows = write_field(folder, simulated, rows)
    print(f"Scores of {rows:,} rows: {WELLS} simulated wells, {len(pq.read_schema(folder / '0.parquet')) - 2} channels")
    copy, scores = compare(spark, folder, rows, 2, {"identity pandas UDF": identity, "score": score}, rounds)
    assert spark.read.parquet(copy).count() == rows
    assert spark.read.parquet(scores).select(sql.countDistinct("well")).first()[0] == WELLS
    ours = ordered(scores, filters=[("well", "=", "well-0")])
    expected = lcspark.scan(pd.read_parquet(folder / "0.parquet")).scores[ours.columns]
    pd.testing.assert_frame_equal(ours, expected.astype(ours.dtypes), check_exact=True)
    print(f"  The first well's {len(ours):,} scores equal those of lcspark.scan")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--feature-rows", type=int, default=5_000_000, help="0 leaves this part out")
    parser.add_argument("--score-rows", type=int, default=20_000_000, help="0 leaves this part out")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, environment(SPARK), spark_session("local[2]") as spark:
        if options.feature_rows:
            compare_features(spark, Path(scratch, "walks"), options.feature_rows, options.rounds)
        if options.score_rows:
            compare_scores(spark, Path(scratch, "wells"), options.score_rows, options.rounds)


if __name__ == "__main__":
    main()
