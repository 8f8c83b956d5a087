import shutil

import pandas as pd
import pytest

from lcspark.lake import Lake
from lcspark.readers import make_profile
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.job import nightly
from lcspark.workflows.review.query import sql
from tests.report.support import HOSTILE, as_csv, steady_well


@pytest.fixture(scope="session")
def field_lake(tmp_path_factory):
    """Thirty hours. Only for reading: a test that changes a lake takes `lake`."""
    folder = tmp_path_factory.mktemp("field")
    gappy = steady_well("gappy", 30, (2, 0.5, 0.6))
    wells = [
        steady_well("heavy", 30, (2, 0.5, 0.6), (20, 1, 0.9)),
        steady_well(HOSTILE, 30, (29.5, 1, 0.3)),
        gappy.drop(range(10 * 720, 13 * 720)),
        steady_well("silent", 12),
    ]
    (folder / "wells.csv").write_text(as_csv(pd.concat(wells)), encoding="utf-8")
    ingest([folder / "wells.csv"], lake := Lake(folder / "lake", create=True), make_profile(timezone="Asia/Tokyo"))
    nightly(lake)
    return folder / "lake"


@pytest.fixture
def lake(field_lake, tmp_path):
    return shutil.copytree(field_lake, tmp_path / "lake")


@pytest.fixture(scope="session")
def events(field_lake):
    """By name: the two like losses, the big one, and the one still open."""
    rows = sql("SELECT * FROM events ORDER BY well, alarm_time", field_lake)
    assert list(rows.well) == [HOSTILE, "gappy", "heavy", "heavy"]
    return dict(zip(("open", "twin", "early", "big"), rows.itertuples(), strict=True))
