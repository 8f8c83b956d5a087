from types import SimpleNamespace

import numpy as np
import pytest

from lcspark.domain.times import HOUR_US, moment_at
from lcspark.report.plots.running_total import shares_lost


@pytest.mark.parametrize(
    ("volume_m3", "hourly_m3"), [(4, [4, 0, 0, 0]), (2, [2, 0, 0, 0]), (12, [6, 2, 2, 2]), (0, [0, 0, 0, 0])]
)
def test_the_running_total_ends_at_the_volume_and_does_not_scale_a_rate_up(volume_m3, hourly_m3):
    plotted = SimpleNamespace(
        extremes=SimpleNamespace(edges=np.arange(7) * HOUR_US),
        rates_m3_h=np.array([0.0, 4, 0, 0, 0, 0]),
        history=SimpleNamespace(span=lambda event: (HOUR_US, 5 * HOUR_US)),
    )
    first, shares = shares_lost(plotted, {"alarm_time": moment_at(HOUR_US), "detected_volume_m3": volume_m3})
    assert (first, (volume_m3 * np.diff(shares)).tolist()) == (0, pytest.approx(hourly_m3))
