"""Runs that die at each of their writes."""

import errno
import shutil
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count, pairwise

import deltalake
import numpy as np
import pyarrow.compute as pc
import pytest

from lcspark.lake import Lake
from lcspark.lake.store import Store
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.job import nightly
from tests.lake.support import assert_same_as_scan, export, rig, small_files

COMMITS = [(deltalake.DeltaTable, "create_write_transaction"), (deltalake, "write_deltalake")]
WRITES = [*COMMITS, (Store, "write")]


class Killed(BaseException):
    pass


@contextmanager
def failing_from(step, steps, error):
    """From that step on, nothing more is written. Gives the list of failures."""
    counter, failures = count(), []

    def failing(real):
        def write(*arguments, **options):
            if next(counter) >= step:
                failures.append(error)
                raise error
            return real(*arguments, **options)

        return write

    with pytest.MonkeyPatch.context() as patch, suppress(type(error)):
        for owner, name in steps:
            patch.setattr(owner, name, failing(getattr(owner, name)))
        yield failures


def assert_no_row_twice(lake):
    for name in filter(lake.has, ("readings", "scores")):
        times = lake.dataset(name).to_table(["time"])["time"]
        assert pc.count_distinct(times).as_py() == len(times)


@pytest.mark.parametrize("command", ["ingest", "nightly"])
def test_a_death_at_each_commit_step_is_made_good_by_the_next_night(tmp_path, command):
    readings = rig("A", 2)
    before, late = Lake(tmp_path / "before", create=True), export(tmp_path / "late.parquet", readings[:800])
    ingest([export(tmp_path / "early.parquet", readings[700:])], before)
    nightly(before)
    if command == "nightly":
        ingest([late], before)
    for step in count():
        lake = Lake(shutil.copytree(before.uri, tmp_path / f"lake-{step}"))
        run = {"ingest": partial(ingest, [late], lake), "nightly": partial(nightly, lake)}[command]
        with failing_from(step, COMMITS, Killed()) as failures:
            run()
        nightly(lake)
        taken = command == "nightly" or step > 1  # the first commit is to `runs`, and the second is the ledger's
        assert_same_as_scan(lake, readings if taken else readings[700:])
        assert ("unfinished" in lake.read("runs")["status"].to_pylist()) == bool(failures and step)
        if not failures:
            break
    assert step >= 5


@pytest.mark.parametrize("seed", range(2))
def test_random_pieces_with_deaths_and_full_disks_end_equal_to_scan(tmp_path, monkeypatch, seed):
    small_files(monkeypatch, 3_000)
    random, readings, lake = np.random.default_rng(seed), rig(), Lake(tmp_path / "lake", create=True)
    cuts = [0, *sorted(random.integers(1, len(readings), 4)), len(readings)]
    pieces = [readings[start : stop + random.integers(50)] for start, stop in pairwise(cuts)]
    for number, index in enumerate(random.permutation([*range(len(pieces)), *random.integers(len(pieces), size=2)])):
        path = export(tmp_path / f"{number}.parquet", pieces[index])
        for run in (partial(ingest, [path], lake), partial(nightly, lake)):
            error = [Killed(), OSError(errno.ENOSPC, "No space left on device")][random.integers(2)]
            with failing_from(random.integers(12), WRITES, error):
                run()
            assert_no_row_twice(lake)
            if run.func is ingest or random.random() < 0.6:
                run()
    assert not nightly(lake).run.failures
    assert_same_as_scan(lake, readings)


def test_a_full_disk_exits_1_with_a_message(tmp_path, run_cli):
    path = export(tmp_path / "a.parquet", rig("A", 2))
    with failing_from(1, WRITES, OSError(errno.ENOSPC, "No space left on device")):
        code, _, warned = run_cli("ingest", path, "--lake", tmp_path / "lake")
    assert code == 1 and "No space left" in warned
