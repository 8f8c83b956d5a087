import numpy as np
import pytest

from lcspark.domain.rig_states import Fault
from lcspark.signals.balance.pumps import follow_pumps
from lcspark.signals.balance.sheet import FROM_PRESSURE, METERED, NO_PUMP_CHANNEL
from tests.signals.balance.made_ticks import at, between, clock, noise, run

T = clock(60)
FLOW = 2000.0 * ~between(T, 20, 26)
LIVE = 1 + noise(T, 0.001)  # so that no gauge seems frozen


def pressure_of(flow):
    return 16_000 * (flow / 2000) ** 1.8 * LIVE


def follow(**gauges):
    return run(follow_pumps, "pumps", T, **gauges)


def test_a_sound_meter_gives_the_flow_and_times_the_stop():
    ticks = follow(flow_in=FLOW * LIVE, spp=pressure_of(FLOW))
    np.testing.assert_allclose(ticks["flow"], FLOW, rtol=0.005)
    assert (ticks["pump_source"] == METERED).all()
    assert not ticks["flow_in_fault"].any() and not ticks["spp_fault"].any()
    assert ticks["pumping_minutes"][[at(20) - 1, at(26) - 1, -1]] == pytest.approx([20, -6, 34])
    assert ticks["last_stop_minutes"][-1] == pytest.approx(6)


@pytest.mark.parametrize(("reading", "fault"), [(0, Fault.DEAD), (np.nan, Fault.NONE)])
def test_strokes_stand_in_for_flow_in_at_the_litres_a_stroke_that_it_showed(reading, fault):
    ticks = follow(flow_in=np.where(T < 40, FLOW, reading), pump_rate=FLOW / 23)
    assert ticks["flow"][-1] == pytest.approx(2000, rel=0.001)
    assert (ticks["pump_source"][-1], ticks["flow_in_fault"][-1]) == (METERED, fault)


def test_pressure_stands_in_for_a_meter_that_drops_out_and_follows_a_cut_in_rate():
    flow = np.where(T < 50, FLOW, 1500)
    ticks = follow(flow_in=np.where(T < 40, flow, np.nan), spp=pressure_of(flow))
    assert ticks["flow"][[at(45), at(55)]] == pytest.approx([2000, 1500], rel=0.005)
    assert (ticks["pump_source"][-1], ticks["flow_in_fault"][-1]) == (FROM_PRESSURE, Fault.DROPOUT)


def test_pressure_trapped_at_a_connection_is_no_flow():
    ticks = follow(spp=np.maximum(pressure_of(FLOW), 700 * LIVE))
    np.testing.assert_array_equal(ticks["flow"] > 0, FLOW > 0)


def test_returns_alone_tell_when_the_pumps_stop():
    ticks = follow(flow_out_pct=(5 + FLOW / 50) * LIVE)
    assert (ticks["pump_source"] == NO_PUMP_CHANNEL).all()
    assert list(ticks["flow"][[at(19), at(23), at(28)]] > 0) == [True, False, True]


@pytest.mark.parametrize(("pit_m3_minute", "pumping"), [(0, False), (-1.5, True)])
def test_pits_that_drain_at_a_pumps_pace_tell_a_total_loss_from_a_stop(pit_m3_minute, pumping):
    ticks = follow(flow_out_pct=np.where(T < 40, 45, 5), pit_volume=100 + pit_m3_minute * np.maximum(T - 40, 0))
    assert (ticks["flow"][at(50)] > 0) == pumping


def test_a_meter_stuck_through_a_stop_is_frozen_and_pressure_decides():
    ticks = follow(flow_in=2000, spp=pressure_of(FLOW))
    assert (ticks["flow_in_fault"][at(23)], ticks["flow"][at(23)]) == (Fault.FROZEN, 0)
    assert ticks["flow"][-1] == pytest.approx(2000, rel=0.01)


@pytest.mark.parametrize(("paddle", "fault", "flow"), [(45, Fault.DEAD, 2000), (5, Fault.NONE, 0)])
def test_pressure_with_no_flow_in_is_a_shut_in_well_unless_mud_comes_back(paddle, fault, flow):
    ticks = follow(flow_in=2000 * LIVE * (T < 40), spp=16_000 * LIVE, flow_out_pct=np.where(T < 40, 45, paddle))
    assert (ticks["flow_in_fault"][-1], ticks["flow"][-1]) == (fault, pytest.approx(flow, rel=0.01))


def test_filling_the_pipe_is_no_flow_until_the_pressure_comes_up():
    ticks = follow(flow_in=1000 * LIVE * (T >= 30), spp=np.where(T < 35, 100, 5000) * LIVE)
    assert not ticks["flow"][: at(35)].any()
    assert ticks["flow"][at(35)] == pytest.approx(1000, rel=0.01)


def test_a_pump_lined_up_elsewhere_adds_little_to_the_flow():
    ticks = follow(flow_in=np.where(T < 40, 2000, 3000), spp=16_000 * LIVE)
    assert 2000 <= ticks["flow"][at(40)] < 2300


def test_pressure_that_keeps_one_value_for_a_quarter_of_an_hour_is_frozen():
    faults = follow(spp=np.where(T < 30, 16_000 * LIVE, 16_000))["spp_fault"]
    assert list(faults[[at(44), at(46)]]) == [Fault.NONE, Fault.FROZEN]


def test_a_creep_of_pressure_is_a_drift_and_a_step_is_not():
    assert follow(spp=16_000 * np.exp(0.1 * T / 60))["pressure_drift"][-1] == pytest.approx(0.1, rel=0.02)
    assert np.abs(follow(spp=np.where(T < 30, 16_000, 19_000) + T / 100)["pressure_drift"]).max() < 0.001
