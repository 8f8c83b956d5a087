import os
import pickle
import shutil

import pyarrow as pa
import pytest

from lcspark.lake import Lake

ROWS = pa.table({"number": [1]})


@pytest.fixture
def lake(tmp_path):
    (lake := Lake(tmp_path, create=True)).replace("own", ROWS)
    return lake


def test_a_table_is_opened_again_only_after_a_commit(lake):
    assert lake.delta("own") is lake.delta("own")
    Lake(lake.uri).append("own", ROWS)
    assert len(lake.read("own")) == len(pickle.loads(pickle.dumps(lake)).read("own")) == 2


def test_a_table_that_was_made_again_is_not_taken_for_the_old_one(lake, tmp_path):
    version = lake.delta("own").version()
    shutil.rmtree(tmp_path / "own")
    Lake(lake.uri).replace("own", other := pa.table({"number": [2]}))
    assert (lake.delta("own").version(), lake.read("own")) == (version, other)


def test_an_update_within_an_update_is_not_lost(lake):
    def add(rows):
        return pa.concat_tables([rows, ROWS])

    def overtaken_once(rows):
        if len(rows) == 1:
            lake.update("own", ROWS.schema, add)
        return add(rows)

    lake.update("own", ROWS.schema, overtaken_once)
    assert len(lake.read("own")) == 3


def test_old_commits_expire(lake, tmp_path):
    log = tmp_path / "own/_delta_log"
    for count in range(20):
        lake.replace("own", ROWS)
        for path in log.iterdir() if count == 10 else ():
            os.utime(path, (0, 0))
    assert min(int(path.stem) for path in log.glob("*.json")) >= 9
    assert Lake(lake.uri).read("own") == ROWS
