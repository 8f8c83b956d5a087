"""What the pandas UDFs do with a batch, as Spark would hand it over."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

from lcspark.domain.errors import InputError
from lcspark.spark.udfs import _details, _of_arrays

haar = partial(_of_arrays, partial(_details, "haar", 1))


def test_an_infinite_value_is_unknown():
    found = haar(pd.Series([np.array([1, np.inf]), np.array([1.0, 1.0])]))
    np.testing.assert_array_equal(np.stack(found), [[np.nan], [0]])


@pytest.mark.parametrize(
    "batch",
    [
        pd.Series([1.0]),
        pd.Series([["a", "b"]]),
        pd.Series([[[1, 2], [3, 4]]]),
        pd.Series([[{"a": 1}]]),
        pd.DataFrame({"a": [1], "b": [2]}),
    ],
)
def test_anything_but_arrays_of_numbers_is_refused(batch):
    with pytest.raises(InputError, match="arrays of numbers"):
        haar(batch)
