import numpy as np
import pytest

from lcspark.domain.rig_states import RigState
from lcspark.signals.balance.activity import follow_activity
from lcspark.signals.balance.sheet import METERED, NO_PUMP_CHANNEL
from tests.signals.balance.made_ticks import at, between, clock, pumps, run

T = clock(60)
STEADY, STOPPED_AT_10 = np.full(len(T), 2000.0), 2000.0 * (T < 10)


def follow(flow, minutes=T, pump_source=METERED, **gauges):
    return run(follow_activity, "activity", minutes, **pumps(flow), pump_source=pump_source, **gauges)


def states(ticks, *minutes):
    return [RigState(ticks["rig_state"][at(minute)]).name.lower() for minute in minutes]


def test_a_stand_is_drilled_circulated_and_connected():
    depth = 2000 + 0.5 * np.minimum(T, 20)
    ticks = follow(2000.0 * ~between(T, 30, 36), hole_depth=depth, bit_depth=depth)
    assert states(ticks, 10, 21, 23) == ["drilling", "drilling", "circulating"]
    assert states(ticks, 33, 36, 40) == ["connection", "pump_ramp", "circulating"]
    assert (ticks["new_hole_m"].sum(), ticks["string_in_m"].sum()) == pytest.approx((10, 10))
    assert not ticks["fresh_start"][1:].any()


def test_a_stop_of_over_twenty_minutes_is_idle_and_a_fresh_start():
    ticks = follow(2000.0 * ~between(T, 10, 50))
    assert states(ticks, 29, 31) == ["connection", "idle"]
    assert T[ticks["fresh_start"]][1:] == pytest.approx([30, 50], abs=0.4)


@pytest.mark.parametrize(("gap_minutes", "fresh"), [(10, False), (30, True)])
def test_a_long_gap_is_a_fresh_start(gap_minutes, fresh):
    assert follow(STEADY, T + gap_minutes * (T >= 30))["fresh_start"][at(30)] == fresh


@pytest.mark.parametrize(
    "gauge",
    [
        {"bit_depth": 2000 - 10 * np.maximum(T - 10, 0)},
        {"block_height": 15 + 14 * np.cos(np.pi * np.maximum(T - 10, 0) / 1.5)},
        {"hook_load": np.where((T > 10) & (T % 2 < 1), 200, 1200)},
    ],
    ids=lambda gauge: next(iter(gauge)),
)
def test_any_one_channel_shows_a_trip_once_it_has_outlasted_a_connection(gauge):
    assert states(follow(STOPPED_AT_10, **gauge), 13, 25, 59) == ["connection", "tripping", "tripping"]


def test_a_trip_that_stands_still_turns_idle():
    ticks = follow(STOPPED_AT_10, bit_depth=2000 - 10 * np.clip(T - 10, 0, 10))
    assert states(ticks, 35, 45) == ["tripping", "idle"]


def test_a_reset_depth_is_neither_steel_nor_hole():
    depth = np.where(T < 30, 2000, 2100)
    ticks = follow(STEADY, hole_depth=depth, bit_depth=depth)
    assert not ticks["new_hole_m"].any() and not ticks["string_in_m"].any()


def test_the_block_stands_in_for_the_bit_only_with_the_pumps_on():
    moved = follow(STOPPED_AT_10, block_height=30 - 0.3 * T)["string_in_m"]
    assert moved[[at(5), at(15)]] == pytest.approx([0.1, 0], abs=1e-4)


@pytest.mark.parametrize(("hole_depth", "metres"), [(np.nan, 18), (2000, 0)])
def test_rate_of_penetration_counts_only_where_no_depth_is_given(hole_depth, metres):
    assert follow(STEADY, rop=18, hole_depth=hole_depth)["new_hole_m"].sum() == pytest.approx(metres)


def test_with_no_pump_channel_the_state_is_unknown():
    assert states(follow(STOPPED_AT_10, pump_source=NO_PUMP_CHANNEL), 5, 15) == ["unknown", "unknown"]
