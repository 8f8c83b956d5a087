import numpy as np
import pytest

from lcspark.domain.rig_states import Fault
from lcspark.signals.balance.returns import calibrate_returns
from lcspark.signals.balance.sheet import METERED
from tests.signals.balance.made_ticks import at, between, clock, lagged, noise, pumps, run

T = clock(240)
FLOW = 2000.0 * ~between(T % 40, 20, 26)
LIVE = 1 + noise(T, 0.002)


def paddle(flow, lag_s=30, exponent=0.7):
    return (8 + 40 * (lagged(flow, lag_s) / 2000) ** exponent) * LIVE


def calibrate(flow=FLOW, **fields):
    return run(calibrate_returns, "returns", T, **pumps(flow), pump_source=METERED, **fields)


def test_the_zero_is_what_the_paddle_reads_with_the_pumps_off():
    assert calibrate(flow_out_pct=paddle(FLOW))["returns_zero"][-1] == pytest.approx(8, abs=0.1)


def test_a_paddle_stuck_open_through_one_stop_hardly_moves_the_zero():
    stuck = np.where(between(T, 220, 226), 48 * LIVE, paddle(FLOW))
    assert calibrate(flow_out_pct=stuck)["returns_zero"][-1] == pytest.approx(8, abs=2)


@pytest.mark.parametrize("lag_s", [12, 30, 60])
def test_the_lag_is_learned(lag_s):
    ticks = calibrate(flow_out_pct=paddle(FLOW, lag_s))
    np.testing.assert_allclose(ticks["lagged_flow"][at(200) :], lagged(FLOW, lag_s)[at(200) :], atol=1)


@pytest.mark.parametrize("exponent", [0.4, 1.0])
def test_the_curve_is_learned_from_changes_of_rate(exponent):
    flow = np.where(T % 40 < 20, 2000.0, 1400.0) * ~between(T, 5, 15)
    ticks = calibrate(flow, flow_out_pct=paddle(flow, exponent=exponent))
    assert ticks["returns_exponent"][-1] == pytest.approx(exponent, abs=0.05)


@pytest.mark.parametrize(("stop_minutes", "settled"), [(6, [False, True, True]), (30, [False, False, True])])
def test_returns_settle_later_after_a_long_stop(stop_minutes, settled):
    flow = 2000.0 * ~between(T, 100 - stop_minutes, 100)
    ticks = calibrate(flow, flow_out_pct=paddle(flow, 12))
    assert list(ticks["returns_settled"][[at(100.4), at(103), at(105)]]) == settled


@pytest.mark.parametrize(("reading", "fault"), [(np.nan, Fault.DROPOUT), (48, Fault.FROZEN)])
def test_the_meter_stands_in_for_a_paddle_at_fault(reading, fault):
    ticks = calibrate(flow_out_pct=np.where(T < 100, paddle(FLOW), reading), flow_out=FLOW * LIVE)
    assert list(ticks["returns_from_meter"][[at(90), -1]]) == [False, True]
    assert (ticks["flow_out_pct_fault"][-1], ticks["returns"][-1]) == (fault, pytest.approx(2000, rel=0.01))


def test_a_paddle_that_is_still_and_low_is_believed_since_that_may_be_a_total_loss():
    ticks = calibrate(flow_out_pct=np.where(T < 100, paddle(FLOW), 8))
    assert ticks["returns_known"].all() and not ticks["flow_out_pct_fault"].any()


def test_a_meter_that_copies_flow_in_is_not_believed():
    ticks = calibrate(flow_in=FLOW * LIVE, flow_out=0.98 * FLOW * LIVE)
    assert (ticks["flow_out_fault"][at(5) :] == Fault.COPIED).all() and not ticks["returns_known"][at(5) :].any()
    assert calibrate(flow_in=FLOW, flow_out=FLOW * LIVE)["returns_known"].all()


def test_a_paddle_that_has_never_seen_mud_is_dead():
    last = calibrate(flow_out_pct=0.2 * LIVE)[-1]
    assert (last["flow_out_pct_fault"], last["returns_known"], last["never_returned"]) == (Fault.DEAD, False, True)
