import json
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest
from deltalake import DeltaTable

from lcspark.domain.errors import InputError
from lcspark.lake import Lake
from lcspark.lake.tables import FORMAT

ONE = pa.table({"well": ["A"], "depth": [1]})


@pytest.fixture
def lake(tmp_path):
    return Lake(tmp_path / "a lake é", create=True)


def test_opening_writes_nothing_and_a_missing_lake_is_refused(tmp_path):
    assert Lake(tmp_path / "new", create=True).table_names() == []
    assert not (tmp_path / "new").exists()
    with pytest.raises(InputError, match="no lake at"):
        Lake(tmp_path / "new")


def test_small_tables_append_replace_and_gain_columns(lake):
    assert lake.read("labels", ONE.schema).num_rows == 0
    lake.append("labels", ONE)
    lake.append("labels", pa.table({"well": ["B"], "depth": [2], "note": ["x"]}))
    assert lake.read("labels").sort_by("well")["note"].to_pylist() == [None, "x"]
    lake.replace("labels", ONE)
    assert DeltaTable(f"{lake.uri}/labels").to_pyarrow_dataset().to_table() == ONE
    lake.files.write("bundles/a/manifest.json", b"{}")
    assert Lake(lake.uri).table_names() == ["labels"]
    with pytest.raises(InputError, match="its tables are: labels"):
        lake.dataset("lables")


def test_racing_updates_lose_nothing(lake):
    def add_one(_):
        lake.update("labels", ONE.schema, lambda rows: pa.concat_tables([rows, ONE]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(8)))
    assert lake.read("labels").num_rows == 8


def test_files_round_trip_and_stay_inside(lake):
    lake.files.write("bundles/a/trees.gz", b"as it is")
    assert lake.files.read("bundles/a/trees.gz") == b"as it is"
    assert lake.files.names("bundles/a") == ["trees.gz"]
    assert lake.files.read("bundles/b") is None
    with pytest.raises(InputError, match="outside the lake"):
        lake.files.write("bundles/../../x", b"")


def test_a_newer_format_is_refused(lake):
    lake.files.write("_lcspark/format.json", json.dumps({"format": FORMAT + 1}).encode())
    with pytest.raises(InputError, match=rf"format {FORMAT + 1}.*upgrade"):
        Lake(lake.uri, create=True)


@pytest.mark.parametrize("uri", ["", "hdfs://namenode/lake", "s3://", "/data/a%20b", __file__])
def test_a_place_that_cannot_hold_a_lake_is_refused(uri):
    with pytest.raises(InputError, match="--lake"):
        Lake(uri, create=True)


def test_a_file_uri_is_its_path(tmp_path):
    assert Lake((tmp_path / "a b").as_uri(), create=True).uri == str(tmp_path / "a b")
