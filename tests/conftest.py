import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def rigdata():
    folder = os.environ.get("LCSPARK_RIGDATA")
    if not folder:
        pytest.skip("set LCSPARK_RIGDATA to a folder of public rig records (raw/ and records/)")
    return Path(folder)


@pytest.fixture
def run_cli(capsys):
    """Run `lcspark ARGUMENTS...` in this process, giving (exit code, standard output, standard error)."""
    from lcspark.cli.app import main

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return run
