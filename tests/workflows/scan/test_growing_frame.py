import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from lcspark.domain.tables import TIME
from lcspark.workflows.scan import growing_frame


def wells():
    def piece(well, start, count, channels):
        steps = np.arange(start, start + count)
        values = {name: pa.array(steps / 2, mask=steps % 5 == 0) for name in channels}
        return pa.table({"well": [well] * count, "time": pa.array(steps * 5_000_000, TIME), **values})

    channels = {"A": ["spp"], "B": ["pit_volume", "spp"], "C": ["pit_volume"]}
    pieces = [(0, 1), (1, 9), (10, 3), (13, 40)]
    return {well: pa.concat_tables(piece(well, *it, names) for it in pieces) for well, names in channels.items()}


@pytest.mark.parametrize("at_once", [1, 7, 1000])
def test_a_frame_too_large_to_hold_twice_is_the_same_as_a_small_one(monkeypatch, at_once):
    small = growing_frame.frame_of(wells())
    monkeypatch.setattr(growing_frame, "_ROWS_HELD_TWICE", 10)
    monkeypatch.setattr(growing_frame, "_ROWS_AT_ONCE", at_once)
    large = growing_frame.frame_of(given := wells())
    pd.testing.assert_frame_equal(large, small)
    assert (list(large), len(large), given) == (["well", "time", "pit_volume", "spp"], 159, {})
