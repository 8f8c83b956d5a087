"""The pits' baseline and that of returns are one stage, since each is frozen by the other."""

import numpy as np
import pytest

from lcspark.domain.grid import TICKS_PER_HOUR
from lcspark.domain.rig_states import Fault
from lcspark.signals.balance.baselines import hold_baselines
from lcspark.signals.balance.sheet import METERED
from tests.signals.balance.made_ticks import at, between, clock, noise, run

T = clock(240)
LATE = T >= 120


def hold(fall_m3_h=0.0, shortfall=0.0, flow=2000.0, *, pits=True, paddle=True, **fields):
    """2,000 L/min is 120 m3/h, so a loss of 6 m3/h is a shortfall of 0.05 on this straight paddle."""
    change = -fall_m3_h / TICKS_PER_HOUR + np.diff(noise(T, 0.005), prepend=0)
    returns = 8 + 40 * flow / 2000 * (1 - shortfall + noise(T, 0.003, seed=1))
    given = {"flow": flow, "lagged_flow": flow, "pump_source": METERED}
    given |= {"pit_change_m3": change * pits, "pit_known": pits, "pit_settled": pits}
    given |= {"returns": returns, "returns_known": paddle, "returns_settled": paddle}
    return run(hold_baselines, "baselines", T, **given, returns_zero=8, returns_exponent=1, **fields)


def mean(ticks, name, minute):
    return ticks[name][at(minute - 3) : at(minute)].mean()


def test_a_loss_that_both_show_never_becomes_normal():
    ticks = hold(6 * LATE, 0.05 * LATE)
    assert not ticks["suspect"][at(10) : at(120)].any() and ticks["suspect"][at(123) :].all()
    assert mean(ticks, "pit_slow_fall_m3_h", 240) == pytest.approx(6, rel=0.05)
    assert mean(ticks, "slow_shortfall", 240) == pytest.approx(0.05, rel=0.1)
    assert ticks["agreed_minutes"][-1] == pytest.approx(120, abs=5)
    assert ticks["pit_unexplained_m3"][-1] == pytest.approx(-12, rel=0.05)


def test_suspicion_ends_with_the_loss():
    losing = between(T, 120, 180)
    ticks = hold(12 * losing, 0.1 * losing)
    assert not ticks["suspect"][at(190) :].any() and ticks["agreed_minutes"][-1] < 0.01


def test_a_loss_that_outlasts_a_fresh_start_is_seen_again():
    ticks = hold(6 * LATE, 0.05 * LATE, fresh_start=T == 180)
    assert ticks["agreed_minutes"][[at(180), -1]] == pytest.approx([0, 57], abs=3)


def test_nothing_counts_where_no_returns_are_expected():
    ticks = hold(120 * LATE, 1.0 * LATE, no_returns_expected=LATE)
    assert not ticks["suspect"][LATE].any() and abs(ticks["pit_unexplained_m3"][-1]) < 0.1


class TestPit:
    def test_a_steady_fall_is_the_trend_and_is_still_counted_as_seepage(self):
        ticks = hold(3.0)
        assert ticks["pit_trend_m3_h"][-1] == pytest.approx(3, rel=0.03)
        assert mean(ticks, "pit_slow_fall_m3_h", 240) == pytest.approx(0, abs=0.1)
        assert ticks["seeped_m3"][-1] == pytest.approx(12, rel=0.02)

    @pytest.mark.parametrize(("paddle", "minutes"), [(True, 15), (False, 60)])
    def test_a_fall_in_the_pits_alone_is_learned_after_a_wait(self, paddle, minutes):
        trend = hold(4 * LATE, paddle=paddle)["pit_trend_m3_h"]
        assert abs(trend[at(120 + minutes)]) < 0.2 and trend[at(120 + minutes + 45)] > 3

    @pytest.mark.parametrize("fall_m3_h", [-20, 20])
    def test_a_transfer_is_no_trend(self, fall_m3_h):
        ticks = hold(fall_m3_h * LATE)
        assert abs(ticks["pit_trend_m3_h"][-1]) < 0.3 and ticks["agreed_minutes"].max() < 1
        assert ticks["recent_gain_m3_h"][-1] == pytest.approx(max(-fall_m3_h, 0), abs=0.3)

    @pytest.mark.parametrize(
        ("fall_m3_h", "held", "returned"), [(3, True, True), (30, False, True), (120, False, False)]
    )
    def test_a_well_may_be_losing_from_its_first_row(self, fall_m3_h, held, returned):
        last = hold(fall_m3_h)[-1]
        assert (last["returns_known"], last["never_held"], last["never_returned"]) == (held, not held, not returned)


class TestReturns:
    def test_a_cut_in_pump_rate_is_no_shortfall(self):
        ticks = hold(flow=np.where(LATE, 1750.0, 2000.0))
        assert np.abs(ticks["recent_shortfall"]).max() < 0.01

    @pytest.mark.parametrize(("shortfall", "fault"), [(0.1, Fault.NONE), (0.4, Fault.FOULED)])
    def test_a_fall_that_the_pits_deny_is_learned_after_six_minutes(self, shortfall, fault):
        ticks = hold(shortfall=shortfall * LATE)
        assert ticks["shortfall"][[at(125), at(140)]] == pytest.approx([shortfall, 0], abs=0.015)
        assert list(ticks["flow_out_pct_fault"][[at(125), at(127)]]) == [Fault.NONE, fault]
        assert ticks["returns_doubt"][at(140)] == pytest.approx(shortfall, rel=0.2)

    def test_a_paddle_that_falls_shut_while_the_pits_hold_is_dead(self):
        last = hold(shortfall=1.0 * LATE)[-1]
        assert (last["flow_out_pct_fault"], last["returns_known"]) == (Fault.DEAD, False)

    def test_with_no_pits_a_fall_stands_for_hours(self):
        assert mean(hold(shortfall=0.1 * LATE, pits=False), "shortfall", 240) == pytest.approx(0.1, abs=0.01)

    @pytest.mark.parametrize(("gain_m3_h", "shortfall"), [(0, 0), (30, -0.25)])
    def test_a_rise_is_learned_unless_the_pits_gain_too(self, gain_m3_h, shortfall):
        ticks = hold(-gain_m3_h * (T >= 118), -0.25 * LATE)
        assert mean(ticks, "shortfall", 240) == pytest.approx(shortfall, abs=0.03)

    def test_the_noise_is_the_paddles_own(self):
        quiet, rough = (hold(shortfall=noise(T, size, seed=2))["returns_noise"][-1] for size in (0.02, 0.06))
        assert rough / quiet == pytest.approx(3, rel=0.15)
