"""Packing and merging, with Spark's shuffle done by hand."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

from lcspark.domain.errors import InputError
from lcspark.domain.tables import TIME
from lcspark.domain.times import times
from lcspark.spark import packing

ROWS = 30_000


@pytest.fixture(autouse=True)
def small_buffers(monkeypatch):
    monkeypatch.setattr(packing, "_SORTED_AT_ONCE_BYTES", 32_000)
    monkeypatch.setattr(packing, "_PACK_BYTES", 1024)
    monkeypatch.setattr(packing, "_PIECE_BYTES", 4096)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_well_comes_in_small_pieces_in_time_order_and_then_in_the_order_given(shuffled):
    random = np.random.default_rng(0)
    stamps = random.integers(-ROWS, ROWS, ROWS)
    wells = random.choice(np.array(["A", " A", "B", "", None]), ROWS)
    rows = pa.table({"well": wells, "time": pa.array(stamps if shuffled else np.sort(stamps), TIME), "x": range(ROWS)})
    packs = pa.Table.from_batches(packing.pack(["x"], rows.to_batches(700)))
    packs = packs.append_column("arrival", pa.array(range(len(packs))))
    assert set(packs["well"].to_pylist()) == {"A", "B"}
    own = packs.filter(pc.field("well") == "A").sort_by([("first", "ascending"), ("arrival", "descending")])
    pieces = list(packing.merge(["x"], own.to_batches(10)))
    expected = rows.filter(pc.field("well").isin(["A", " A"])).sort_by("time")
    assert pa.concat_tables(pieces)["x"].to_pylist() == expected["x"].to_pylist()
    assert max(map(len, pieces)) < len(expected) / 5
    assert sum(len(np.unique(times(piece))) for piece in pieces) == len(np.unique(times(expected)))


def test_text_that_could_be_two_numbers_is_refused_by_its_column():
    rows = pa.table({"well": ["A"], "time": pa.array([0], TIME), "spp": ["1,234"]})
    with pytest.raises(InputError, match=r"column 'spp': .* thousands comma; convert it to double$"):
        list(packing.pack(["spp"], rows.to_batches()))
