import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")

os.environ.pop("LCSPARK_NOTIFY", None)  # no test may send to a developer's own address

SHARED_RIGDATA = Path(__file__).parents[2] / "shared/rigdata"

# Whole jobs and other processes, which only `make test` runs.
SLOW = (
    "tests/workflows/watch/test_watch.py::test_a_real_process",
    "tests/test_notebooks.py",
    "tests/training/test_commands.py",
    "tests/training/test_neural.py::test_a_papers_tables",
    "tests/training/test_build_bundled.py",
    "tests/workflows/nightly/test_crashes.py",
)


def pytest_itemcollected(item):
    if item.nodeid.startswith(SLOW):
        item.add_marker("slow")


@pytest.fixture(scope="session")
def rigdata():
    """The folder of public rig records. Its tests skip only where there is none; one that lacks a file fails them."""
    named = os.environ.get("LCSPARK_RIGDATA")
    if not named and not SHARED_RIGDATA.exists():
        pytest.skip("set LCSPARK_RIGDATA to a folder of public rig records (raw/ and records/)")
    folder = Path(named or SHARED_RIGDATA)
    assert (folder / "raw").is_dir() and (folder / "records").is_dir(), f"{folder} must hold raw/ and records/"
    return folder


@pytest.fixture
def run_cli(capsys):
    """Run `lcspark ARGUMENTS...` in this process, giving (exit code, standard output, standard error)."""
    from lcspark.cli.app import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
