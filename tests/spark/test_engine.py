from functools import partial

import pytest

from lcspark.domain.errors import InputError
from lcspark.domain.support.progress import no_progress
from lcspark.lake import Lake
from lcspark.lake.store import Store
from lcspark.spark import on_spark
from lcspark.spark.engine import bundle
from lcspark.workflows.engine import Task


def test_a_huge_well_starts_first_and_alone():
    bundles = bundle([1] * 12 + [100] + [1] * 12, 4)
    assert bundles[0] == [12]
    assert [len(members) for members in bundles[1:]] == [8, 8, 8]
    assert sorted(index for members in bundles for index in members) == list(range(25))


@pytest.mark.spark
def test_outcomes_come_in_the_plans_order(spark, tmp_path):
    with on_spark()(Lake(tmp_path, create=True)) as run_plan:
        assert run_plan([Task(partial(abs, -n), weight=n % 7) for n in range(30)], no_progress) == list(range(30))


@pytest.mark.spark
def test_executors_that_see_another_disk_write_nothing(spark, tmp_path):
    class SeenElsewhere(Store):
        def __reduce__(self):
            return Store, (str(tmp_path / "executor"),)

    lake = Lake(tmp_path / "driver", create=True)
    lake.files = SeenElsewhere(lake.uri)
    with on_spark()(lake) as run_plan, pytest.raises(InputError, match="an executor cannot see"):
        run_plan([Task(partial(Store.write, lake.files, "scores/file", b""), 1)], no_progress)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]


def test_a_master_that_spark_would_not_know_is_refused(tmp_path):
    with pytest.raises(InputError, match="not a Spark master"), on_spark("localhost:7077")(Lake(tmp_path, create=True)):
        pass
