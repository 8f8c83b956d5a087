import shutil

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from lcspark.evaluation import figures
from lcspark.lake import Lake
from lcspark.readers import make_profile
from lcspark.simulate import simulate_well
from lcspark.training import replays
from lcspark.training.data import preparing
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.labels.job import label
from tests.lake.support import export


@pytest.fixture(scope="package")
def simulated():
    return {name: simulate_well(name, 9, seed=4, losses_per_day=8) for name in ("A", "B", "C", "D")}


@pytest.fixture(scope="package")
def _ingested(simulated, tmp_path_factory):
    folder = tmp_path_factory.mktemp("field")
    files = [export(folder / f"{name}.parquet", well.readings) for name, well in simulated.items()]
    pq.write_table(pa.concat_tables(well.labels for well in simulated.values()), folder / "labels.parquet")
    ingest(files, Lake(folder / "lake", create=True), make_profile())
    return folder


@pytest.fixture
def lake(_ingested, tmp_path):
    """Four wells of nine hours from 2025-01-01 00:00 UTC, with no labels."""
    return Lake(shutil.copytree(_ingested / "lake", tmp_path / "lake"))


@pytest.fixture
def labelled(lake, _ingested):
    label(lake, _ingested / "labels.parquet")
    return lake


@pytest.fixture(autouse=True)
def _small_jobs(monkeypatch):
    monkeypatch.setattr(
        preparing, "_RESIDUAL_SEARCH", preparing._RESIDUAL_SEARCH.model_copy(update={"candidates": 100})
    )
    monkeypatch.setattr(figures, "_RESAMPLES", 20)
    monkeypatch.setattr(replays, "THRESHOLDS", (0.1, 0.2, 0.5, 0.9))
