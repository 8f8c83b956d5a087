import importlib
import logging
import sys

import pytest

import lcspark
from lcspark.domain.support import kernels

KERNEL = """
from lcspark.domain.support.kernels import kernel
from lcspark.trial_constants import FACTOR

@kernel
def scaled(value):
    return FACTOR * value
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """Gives the kernel as a new process would find it, after an install with that factor in another file."""
    monkeypatch.setattr(lcspark, "__path__", [*lcspark.__path__, str(tmp_path)])
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (tmp_path / "trial_kernel.py").write_text(KERNEL)

    def install(factor):
        (tmp_path / "trial_constants.py").write_text(f"FACTOR = {factor}\n")
        importlib.invalidate_caches()
        kernels._digest_with_imports.cache_clear()
        for name in ("lcspark.trial_kernel", "lcspark.trial_constants"):
            monkeypatch.delitem(sys.modules, name, raising=False)
        return importlib.import_module("lcspark.trial_kernel").scaled

    return install


def test_a_kernel_is_compiled_again_only_when_a_file_that_it_imports_changes(installed):
    assert installed(2)(1) == 2
    again = installed(2)
    assert again(1) == 2 and again.stats.cache_hits
    assert installed(30)(1) == 30


def test_compiling_is_announced_once(installed, caplog, monkeypatch):
    monkeypatch.setattr(kernels._announcer(), "told", False)
    with caplog.at_level(logging.WARNING, "lcspark"):
        assert installed(2)(1) == 2 and installed(30)(1.5) == 45
    assert caplog.text.count("Compiling") == 1


@pytest.mark.parametrize(("mode", "reused"), [(0o700, True), (0o777, False)])
def test_a_temporary_cache_that_others_could_write_is_not_used(tmp_path, monkeypatch, mode, reused):
    monkeypatch.setattr(kernels.tempfile, "tempdir", str(tmp_path))
    monkeypatch.delattr("os.getuid")  # as on Windows
    first = kernels._private_temporary_folder()
    next(tmp_path.iterdir()).chmod(mode)
    assert (kernels._private_temporary_folder() == first) == reused
