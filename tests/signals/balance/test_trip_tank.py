import numpy as np
import pytest

from lcspark.domain.grid import TICKS_PER_HOUR
from lcspark.domain.rig_states import RigState
from lcspark.signals.balance.trip_tank import balance_trip_tank
from tests.signals.balance.made_ticks import at, between, clock, lagged, run

T = clock(90)
PULLING = np.where(T % 4 < 2, -4.7, 0) * (T < 60)  # a stand of 28 m every four minutes, for an hour


def tank_for(string_in_m, steel_m3_m=0.004):
    return 10 + steel_m3_m * lagged(np.append(0, np.cumsum(string_in_m)), 17)[1:]


def balance(trip_tank, string_in_m=PULLING, rig_state=RigState.TRIPPING, bit_depth=2000):
    fields = {"trip_tank": trip_tank, "string_in_m": string_in_m, "rig_state": rig_state, "bit_depth": bit_depth}
    return run(balance_trip_tank, "trip_tank", T, **fields)


@pytest.mark.parametrize("string_in_m", [PULLING, -PULLING], ids=["pulling", "running"])
@pytest.mark.parametrize("steel_m3_m", [0.004, 0.012])
def test_a_tank_that_moves_by_the_steel_takes_the_pits_place_and_is_explained_to_a_tenth(string_in_m, steel_m3_m):
    ticks = balance(tank_for(string_in_m, steel_m3_m), string_in_m)
    assert not ticks["on_trip_tank"][: at(2)].any()
    assert all(ticks[name][at(15) :].all() for name in ("on_trip_tank", "pit_known", "pit_settled"))
    assert abs(ticks["pit_change_m3"].sum()) < 0.1 * steel_m3_m * abs(string_in_m.sum())


def test_a_static_loss_shows_in_full():
    ticks = balance(tank_for(PULLING) - np.cumsum(T >= 70) * 3 / TICKS_PER_HOUR)
    assert ticks["pit_change_m3"][at(70) :].sum() == pytest.approx(-1, rel=0.01)


def test_emptying_the_tank_is_no_loss():
    emptying = between(T, 70, 73)
    ticks = balance(tank_for(PULLING) - 0.4 * np.cumsum(emptying))
    assert not ticks["pit_settled"][emptying].any() and ticks["pit_settled"][at(74) :].all()
    assert ticks["pit_change_m3"][at(65) :].sum() == pytest.approx(0, abs=0.001)


def test_a_tank_that_stops_following_the_pipe_is_no_longer_lined_up():
    ticks = balance(tank_for(PULLING * (T < 30)))
    assert list(ticks["on_trip_tank"][[at(29), at(50)]]) == [True, False]


@pytest.mark.parametrize("fields", [{"rig_state": RigState.CONNECTION}, {"bit_depth": np.nan}])
def test_it_is_watched_only_out_of_circuit_and_with_a_bit_depth(fields):
    assert not balance(tank_for(PULLING), **fields)["on_trip_tank"].any()
