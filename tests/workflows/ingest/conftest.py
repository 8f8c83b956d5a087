import pytest

from tests.workflows.ingest.field import Field


@pytest.fixture
def field(tmp_path, run_cli):
    return Field(tmp_path, run_cli)
