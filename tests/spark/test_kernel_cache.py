"""A driver's kernels on an executor, which is the same install once its cache has gone."""

import shutil
from pathlib import Path

import pytest

from lcspark.domain.support import kernels
from lcspark.spark.kernel_cache import cached_kernels, take_kernels
from tests.domain.support.test_kernels import installed  # noqa: F401


@pytest.fixture
def new_process(installed, monkeypatch):  # noqa: F811
    def start(factor=2):
        monkeypatch.setattr(kernels, "KERNELS", [])
        take_kernels.cache_clear()
        return installed(factor)

    return start


def is_reused(sent, executors_kernel, factor=2):
    take_kernels(sent)
    assert executors_kernel(1) == factor
    return bool(executors_kernel.stats.cache_hits)


@pytest.mark.parametrize(("difference", "reused"), [(None, True), ("numpy", False), ("source", False)])
def test_an_executor_compiles_only_if_it_differs(new_process, difference, reused):
    (drivers := new_process())(1)
    sent = cached_kernels()
    shutil.rmtree(drivers.stats.cache_path)
    factor = 3 if difference == "source" else 2
    executors = new_process(factor)
    if difference == "numpy":
        sent = sent._replace(versions=(*sent.versions[:-1], "1.0"))
    assert is_reused(sent, executors, factor) == reused


def test_code_for_another_processor_is_not_run(new_process, monkeypatch):
    drivers = new_process()
    with monkeypatch.context() as other:
        other.setattr(type(drivers.targetctx.codegen()), "magic_tuple", lambda _: ("another", "processor", ""))
        drivers(1)
    sent = cached_kernels()
    shutil.rmtree(drivers.stats.cache_path)
    assert not is_reused(sent, new_process())


@pytest.mark.parametrize("pattern", ["**", "*.nbc"], ids=["folder", "file"])
def test_code_that_others_could_have_written_is_not_sent(new_process, pattern):
    (drivers := new_process())(1)
    next(Path(drivers.stats.cache_path).glob(pattern)).chmod(0o777)
    sent = cached_kernels()
    shutil.rmtree(drivers.stats.cache_path)
    assert not is_reused(sent, new_process())
