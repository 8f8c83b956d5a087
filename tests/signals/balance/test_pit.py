import numpy as np
import pytest

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.rig_states import Fault, RigState
from lcspark.signals.balance.pit import balance_pit
from tests.signals.balance.made_ticks import at, between, clock, lagged, noise, pumps, run

T = clock(360)
STEADY, CONNECTIONS = np.full(len(T), 2000.0), 2000.0 * ~between(T % 40, 20, 28)
LEVEL = 100 + noise(T, 0.01)


def balance(flow, pit_volume, rig_state=RigState.CIRCULATING, **fields):
    return run(balance_pit, "pit", T, **pumps(flow), pit_volume=pit_volume, rig_state=rig_state, **fields)


def unexplained_m3(ticks, start, end):
    return ticks["pit_change_m3"][at(start) : at(end)].sum()


@pytest.mark.parametrize("flowback_m3", [0.5, 4])
def test_flowback_is_learned_and_explained(flowback_m3):
    ticks = balance(CONNECTIONS, LEVEL - flowback_m3 * lagged(CONNECTIONS / 2000, 90))
    assert ticks["flowback_m3"][-1] == pytest.approx(flowback_m3, rel=0.1)
    assert abs(unexplained_m3(ticks, 340, 348)) < 0.1 * flowback_m3
    assert ticks["refill_m3_h"][at(348) :].sum() / TICKS_PER_HOUR == pytest.approx(flowback_m3, rel=0.1)


def test_steel_run_in_and_pulled_is_learned_and_explained():
    string_in_m = np.where(T % 12 < 6, 5, -5) / TICKS_PER_MINUTE
    ticks = balance(STEADY, LEVEL + 0.011 * lagged(np.cumsum(string_in_m), 55), string_in_m=string_in_m)
    assert abs(unexplained_m3(ticks, 349, 355)) < 0.05  # of 0.3 m3


def test_new_hole_is_learned_and_explained():
    new_hole_m = (T % 40 < 25) * 0.5 / TICKS_PER_MINUTE
    ticks = balance(STEADY, LEVEL - 0.08 * lagged(np.cumsum(new_hole_m), 55), new_hole_m=new_hole_m)
    assert abs(unexplained_m3(ticks, 320, 350)) < 0.1  # of 1 m3


def test_a_loss_stays_unexplained_through_connections_and_is_not_learned_as_flowback():
    lost_m3 = np.cumsum((T >= 240) * CONNECTIONS / 2000) * 6 / TICKS_PER_HOUR
    ticks = balance(CONNECTIONS, LEVEL - lagged(CONNECTIONS / 2000, 90) - lost_m3)
    assert unexplained_m3(ticks, 240, 360) == pytest.approx(-lost_m3[-1], rel=0.02)
    assert ticks["flowback_m3"][-1] == pytest.approx(1, rel=0.2)


def test_the_pits_settle_once_the_lines_have_filled_which_takes_longer_on_a_large_rig():
    def minutes_to_settle(flowback_m3, lag_s):
        ticks = balance(CONNECTIONS, LEVEL - flowback_m3 * lagged(CONNECTIONS / 2000, lag_s))
        assert not ticks["pit_settled"][CONNECTIONS == 0].any()
        return np.argmax(ticks["pit_settled"][at(348) :]) / TICKS_PER_MINUTE

    assert 1.5 < minutes_to_settle(0.5, 50) < 3.5 < minutes_to_settle(10, 250) < 10


def test_what_happens_during_a_trip_or_a_dropout_is_no_change():
    away, lower = between(T, 100, 150), LEVEL - 20 * (T >= 120)
    trip = balance(STEADY, lower, np.where(away, RigState.TRIPPING, RigState.CIRCULATING))
    dropout = balance(STEADY, np.where(away, np.nan, lower))
    assert [unexplained_m3(ticks, 0, 360) for ticks in (trip, dropout)] == pytest.approx([0, 0], abs=0.1)
    assert (dropout["pit_volume_fault"][away] == Fault.DROPOUT).all()
    np.testing.assert_array_equal(dropout["pit_known"], ~away)


def test_a_level_that_keeps_one_value_is_frozen_only_with_the_pumps_on():
    still = np.where(T < 100, LEVEL, 100)
    ticks = balance(STEADY, still)[[at(119), at(121)]]
    assert ticks[["pit_known", "pit_volume_fault"]].tolist() == [(True, Fault.NONE), (False, Fault.FROZEN)]
    assert balance(STEADY * (T < 100), still)["pit_known"].all()


@pytest.mark.parametrize(("step_m3", "minutes"), [(0.5, 0), (-5, 1)])
def test_a_large_step_is_named_for_a_minute(step_m3, minutes):
    faults = balance(STEADY, LEVEL, pit_step_m3=step_m3 * (T == 100))["pit_volume_fault"]
    assert (faults == Fault.JUMPED).sum() == minutes * TICKS_PER_MINUTE
