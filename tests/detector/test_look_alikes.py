"""What looks like a loss and is not."""

import numpy as np
import pytest

from tests.detector.plain_rig import FLOW, FULL, MUD_LOG, PlainRig, at, l_min, lag, minutes_of, scan


def connections(rig):
    for start in range(90, 230, 35):
        rig.stop_pumps(start, start + 7)


def deep_water_connections(rig):
    rig.flowback_m3 = 20
    connections(rig)


def pump_rate_cut(rig):
    rig.flow *= 1 - 0.2 * rig.during(120, 160, 0.3)


def downlink(rig):
    rig.flow *= 1 - 0.15 * rig.span(120, 130) * (rig.minutes % 1.5 < 0.7)


def transfer(rig):
    rig.transfer(-8, 120, 8)


def slow_transfer(rig):
    rig.paddle_noise = 0.008
    rig.transfer(-4, 120, 20)


def dump(rig):
    rig.transfer(-3, 120, 1)


def pit_switched_out(rig):
    rig.transfer(-30, 120, 0.01)


def fast_drilling(rig):
    rig.drilled_m = np.cumsum(rig.flow > 0.9 * FLOW) * 45 / 720  # 25 bbl/h
    for start in (80, 170):
        rig.transfer(6, start, 10)


def reaming_up(rig):
    rig.bit_m = -27 * rig.during(120, 135, 9)


def filling_the_pipe(rig):
    rig.stop_pumps(80, 150)
    rig.transfer(-4, 120, 4)


def washout(rig):
    rig.pressure_factor = 1 - 0.2 * rig.during(120, ramp=40)


def heave(rig):
    swell = np.sin(2 * np.pi * rig.minutes * 60 / 11)
    rig.paddle_factor, rig.added_m3 = 1 + 0.2 * swell, 0.3 * swell


def pit_dropout(rig):
    rig.added_m3 = -13.0 * rig.span(120, 130)


def slowly_fouling_paddle(rig):
    rig.paddle_factor = 1 - 0.2 * rig.during(80, ramp=150)


def kick(rig):
    rig.lose(-l_min(100), 120, 140)


def kick_and_shut_in(rig):
    kick(rig)
    rig.stop_pumps(138, 175)


STAGED = [
    connections,
    deep_water_connections,
    pump_rate_cut,
    downlink,
    transfer,
    slow_transfer,
    dump,
    pit_switched_out,
    fast_drilling,
    reaming_up,
    filling_the_pipe,
    washout,
    heave,
    pit_dropout,
    slowly_fouling_paddle,
    kick,
    kick_and_shut_in,
]


@pytest.mark.parametrize("channels", [MUD_LOG, FULL], ids=["mud_log", "full"])
@pytest.mark.parametrize("stage", STAGED)
def test_it_is_scored_and_does_not_ring(stage, channels):
    rig = PlainRig()
    stage(rig)
    result = rig.scan(channels)
    assert result.events.empty, result.events.to_string()
    assert result.scores.probability.notna().mean() > 0.7


def test_pumping_into_an_empty_string_is_not_circulation():
    rig = PlainRig()
    filling_the_pipe(rig)
    readings = rig.readings(FULL)
    readings.loc[rig.span(120, 124), "flow_in"] = 1000 + np.arange(48) % 5
    result = scan(readings)
    assert result.events.empty
    assert set(result.during(120, 125).status) == {"not_circulating"}


def test_a_loss_still_rings_over_fast_drilling():
    rig = PlainRig()
    fast_drilling(rig)
    rig.lose(l_min(60), 120, 160)
    assert rig.scan().only_event().volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.2)


def test_a_trip_with_no_trip_tank_is_unscored():
    rig = PlainRig()
    rig.stop_pumps(70)
    rig.bit_m = -np.cumsum(rig.span(75)) * 0.8
    rig.added_m3 = 0.008 * rig.bit_m
    result = rig.scan((*MUD_LOG, "bit_depth"))
    assert result.events.empty
    assert set(zip(result.during(85, 240).status, result.during(85, 240).rig_state, strict=True)) == {("tripping",) * 2}
    assert result.during(85, 240).probability.isna().all()


@pytest.mark.parametrize("paddle_at_rest", [0.0, 8.0])
def test_riserless_drilling_is_unscored_since_nothing_ever_came_back(paddle_at_rest):
    rig = PlainRig(hours=0.8)
    rig.lose(FLOW, -5)
    result = scan(rig.readings().assign(flow_out_pct=paddle_at_rest))
    assert result.events.empty
    assert result.during(10, 45).status.str.startswith("no_returns_yet").all()


def test_an_idle_rig_with_a_paddle_off_its_zero_is_not_taken_for_circulating():
    rig = PlainRig()
    rig.flow[:] = 0
    rig.transfer(-6, 120, 20)
    result = scan(rig.readings((*MUD_LOG, "flow_in")).assign(spp=0.0))
    assert (len(result.events), result.daily.hours_scored.sum()) == (0, 0)


def test_a_pressure_gauge_that_dies_is_named_even_with_no_other_pump_channel():
    rig = PlainRig()
    rig.lose(l_min(80), 170, 200)
    readings = rig.readings()
    result = scan(readings.assign(spp=readings.spp.mask(rig.span(90), 0.0)))
    assert set(result.during(120, 165).status) == {"ok: spp dead"}
    assert 170 < minutes_of(result.only_event().alarm_time) < 182


@pytest.mark.parametrize(
    "declared",
    [
        {"no_returns_times": [(at(119), at(156))]},
        {"no_returns_times": [("2026-03-01T04:59", "2026-03-01T05:36")], "timezone": "Europe/Oslo"},
        {"no_returns_depths_m": [(2519.8, 2526)]},
    ],
)
def test_a_profile_can_declare_that_no_returns_are_expected(declared):
    rig = PlainRig()
    rig.drilled_m = rig.minutes / 6
    rig.lose(FLOW, 120, 150)
    result = rig.scan(FULL, **declared)
    assert result.events.empty
    assert set(result.during(121, 150).status) == {"no_returns_expected"}


def test_returns_through_the_choke_end_as_a_fouled_paddle_since_the_pits_hold():
    rig = PlainRig()
    rig.paddle_factor = 1 - rig.during(120)
    result = rig.scan()
    assert result.events.volume_m3.sum() < 1
    assert result.events.evidence.str.endswith("later readings did not confirm it").all()
    assert set(result.events.confidence) == {"suspected"} and all(minutes_of(result.events.end_time) < 135)
    assert result.during(135, 240).probability.max() < 0.3
    assert result.during(135, 240).status.str.contains("flow_out_pct").all()


def test_a_transfer_as_the_paddle_shifts_does_not_ring_for_hours():
    rig = PlainRig(hours=8)
    rig.transfer(-3, 120, 4)
    rig.paddle_factor = 1 - 0.1 * rig.during(120)
    assert minutes_of(rig.scan().only_event().end_time) < 195


def test_ballooning_rings_and_is_relabelled_when_the_mud_comes_back():
    rig = PlainRig()
    rig.lose(l_min(80), 120, 132)
    rig.stop_pumps(160, 175)
    assert not rig.scan().only_event().ballooning
    given_back = lag(rig.span(160.5) * rig.lost_m3[-1], 200)
    readings = rig.readings()
    readings["pit_volume"] += given_back
    readings["flow_out_pct"] += 40 * (np.gradient(given_back) * 12_000 / FLOW) ** 0.8 * (rig.flow == 0)
    event = scan(readings).only_event()
    assert event.ballooning
    assert event.evidence.endswith("ballooning")


def frozen(values):
    return np.full(len(values), values.iloc[0])


@pytest.mark.parametrize(
    ("channel", "spoil", "named"),
    [
        ("pit_volume", frozen, "pit_volume frozen"),
        ("pit_volume", lambda _: np.nan, "pit_volume dropout"),
        ("flow_out_pct", frozen, "flow_out_pct frozen"),
        ("flow_out_pct", lambda _: np.nan, "flow_out_pct dropout"),
        ("flow_in", lambda _: 0.0, "flow_in dead"),
        ("spp", lambda _: 0.0, "spp dead"),
        ("spp", frozen, "spp frozen"),
    ],
)
def test_a_failed_sensor_is_named_and_the_rest_still_find_the_loss(channel, spoil, named):
    rig = PlainRig()
    rig.lose(l_min(80), 150, 190)
    readings = rig.readings(FULL)
    readings.loc[rig.span(90), channel] = spoil(readings.loc[rig.span(90), channel])
    result = scan(readings)
    assert set(result.during(120, 145).status) == {f"ok: {named}"}
    assert 150 < minutes_of(result.only_event().alarm_time) < 162


def test_a_flow_out_that_copies_flow_in_is_named_and_does_not_deny_the_loss():
    rig = PlainRig()
    rig.lose(l_min(80), 150, 190)
    readings = rig.readings(("pit_volume", "flow_in", "spp"))
    result = scan(readings.assign(flow_out=readings.flow_in))
    assert set(result.during(120, 145).status) == {"ok: flow_out copied"}
    assert "no working returns sensor" in result.only_event().evidence


def test_rig_states_follow_the_work():
    rig = PlainRig()
    rig.drilled_m = np.cumsum(rig.span(0, 40)) / 60
    rig.stop_pumps(100)
    states = rig.scan(FULL).scores.set_index("time").rig_state
    expected = {20: "drilling", 47: "circulating", 53: "connection", 56.7: "pump_ramp", 110: "connection", 130: "idle"}
    assert {minute: states.asof(at(minute)) for minute in expected} == expected
