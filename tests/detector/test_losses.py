"""Losses ring once, soon, and with the right figures."""

import numpy as np
import pytest

from tests.detector.plain_rig import FLOW, FULL, MUD_LOG, PlainRig, at, l_min, minutes_of, scan


@pytest.mark.parametrize(
    ("bbl_h", "severity", "within_minutes"),
    [(20, "partial", 10), (40, "partial", 6), (120, "severe", 3), (5000, "total", 2)],
)
@pytest.mark.parametrize("channels", [MUD_LOG, FULL])
def test_a_loss_is_one_event_with_its_onset_volume_and_severity(bbl_h, severity, within_minutes, channels):
    rig = PlainRig()
    rig.lose(l_min(bbl_h), 120, 150)
    event = rig.scan(channels).only_event()
    assert 120 < minutes_of(event.alarm_time) < 120 + within_minutes
    assert minutes_of(event.onset_time) == pytest.approx(120, abs=2)
    assert 149 < minutes_of(event.end_time) < 162
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.15)
    assert event.rate_m3_h == pytest.approx(2 * rig.lost_m3[-1], rel=0.3)
    assert event.severity == severity


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("channels", [MUD_LOG, FULL])
def test_a_five_per_cent_fall_on_a_quiet_paddle_rings_in_three_minutes_without_the_pits(seed, channels):
    rig = PlainRig(paddle_noise=0.01, seed=seed)
    rig.paddle_factor = 1 - 0.05 * rig.during(120, ramp=0.5)
    event = rig.scan(channels).events.iloc[0]
    assert 120 < minutes_of(event.alarm_time) <= 123
    assert "under expected" in event.evidence


@pytest.mark.parametrize(
    "channels",
    [
        ("pit_volume",),
        ("flow_out_pct",),
        ("pit_volume", "flow_out_pct"),
        ("pit_volume", "spp"),
        ("flow_out_pct", "spp"),
        ("flow_out", "flow_in"),
        ("pit_volume", "flow_out", "pump_rate"),
    ],
)
def test_any_channels_with_a_pit_or_returns_will_do(channels):
    rig = PlainRig()
    rig.lose(l_min(80), 120, 160)
    event = rig.scan(channels).only_event()
    assert 120 < minutes_of(event.alarm_time) < 132
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.35)


@pytest.mark.parametrize("step_s", [1, 10, 30])
@pytest.mark.parametrize("bbl_h", [60, 5000])
def test_any_sampling_step_will_do(step_s, bbl_h):
    rig = PlainRig()
    rig.lose(l_min(bbl_h), 120, 150, ramp=0.1)
    readings = rig.readings().set_index("time").resample(f"{step_s}s").first().ffill().reset_index()
    event = scan(readings).only_event()
    assert 120 < minutes_of(event.alarm_time) < 126
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.15)


@pytest.mark.parametrize("bbl_h", [25, 60])
def test_a_long_loss_never_becomes_normal_and_lasts_through_connections(bbl_h):
    rig = PlainRig(hours=10)
    rig.lose(l_min(bbl_h), 120)
    for start in range(170, 560, 70):
        rig.stop_pumps(start, start + 8)
    result = rig.scan()
    event = result.only_event()
    assert event.isna().end_time
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.15)
    assert result.during(580, 600).loss_rate_m3_h.median() == pytest.approx(0.06 * l_min(bbl_h), rel=0.15)


def test_refilling_the_pits_neither_ends_a_loss_nor_hides_its_volume():
    rig = PlainRig(hours=5)
    rig.lose(l_min(100), 120, 240)
    rig.transfer(10, 150, 15)
    rig.transfer(10, 200, 15)
    assert rig.scan().only_event().volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.2)


@pytest.mark.parametrize("bbl_h", [60, 5000])
def test_a_loss_that_begins_in_a_connection_rings_after_the_restart(bbl_h):
    rig = PlainRig()
    rig.stop_pumps(120, 128)
    rig.lose(l_min(bbl_h), 124, 160)
    event = rig.scan().only_event()
    assert 128 < minutes_of(event.alarm_time) < 137
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.25)


def test_a_loss_off_bottom_has_both_depths():
    rig = PlainRig()
    rig.bit_m = -20 * rig.during(80, ramp=10)
    rig.lose(l_min(60), 120, 150)
    event = rig.scan(FULL).only_event()
    assert (event.hole_depth_m, event.bit_depth_m, event.rig_state) == (2500, 2480, "circulating")


def test_a_total_loss_is_still_counted_once_the_pits_are_empty():
    rig = PlainRig()
    rig.lose(FLOW, 120, 210)
    assert rig.scan(FULL).only_event().volume_m3 == pytest.approx(180, rel=0.1)


def test_a_loss_on_a_trip_shows_on_the_trip_tank():
    rig = PlainRig()
    rig.stop_pumps(70)
    rig.bit_m = -np.cumsum((rig.minutes % 3 < 1.5) & rig.span(75)) * 28 / 18
    rig.trip_tank_m3 = 8 + 0.005 * rig.bit_m
    quiet = rig.scan(FULL)
    assert quiet.events.empty
    assert set(quiet.during(100, 230).status) == {"ok"}
    rig.trip_tank_m3 -= 4 * rig.during(150, ramp=40)
    event = rig.scan(FULL).only_event()
    assert (event.rig_state, event.evidence[:29]) == ("tripping", "alarm raised by the trip tank")
    assert event.volume_m3 == pytest.approx(4, rel=0.35)


def test_severity_bounds_and_sensitivity_are_settings():
    rig = PlainRig()
    rig.lose(l_min(20), 120, 180)
    assert rig.scan(severity_bbl_h=(30, 100)).only_event().severity == "seepage"
    high, low = (rig.scan(sensitivity=level).only_event().alarm_time for level in ("high", "low"))
    assert at(120) < high < low


@pytest.mark.parametrize(("bbl_h", "minutes"), [(60, 10), (58, 20), (380, 10)])
def test_a_short_loss_has_its_true_rate(bbl_h, minutes):
    rig = PlainRig()
    rig.lose(l_min(bbl_h), 120, 120 + minutes)
    event = rig.scan().only_event()
    assert (event.severity, event.rate_m3_h) == ("severe", pytest.approx(0.06 * l_min(bbl_h), rel=0.15))


@pytest.mark.parametrize("channels", [MUD_LOG, ("pit_volume", "flow_out_pct")])
@pytest.mark.parametrize("start", [120, 52])
def test_a_total_loss_that_takes_the_pressure_with_it_is_not_the_pumps_stopping(channels, start):
    rig = PlainRig()
    rig.lose(FLOW, start, start + 35)
    rig.pressure_factor = 0.2 * (1 - 0.85 * rig.during(start, start + 35))
    event = rig.scan(channels).only_event()
    assert (event.severity, event.volume_m3) == ("total", pytest.approx(rig.lost_m3[-1], rel=0.2))


def test_a_shallow_hole_at_low_pressure_is_scored():
    rig = PlainRig()
    rig.pressure_factor[:] = 0.045  # 870 kPa
    rig.lose(l_min(80), 120, 160)
    assert 120 < minutes_of(rig.scan().only_event().alarm_time) < 126


def test_a_loss_that_is_running_at_the_first_row_rings():
    rig = PlainRig(hours=2)
    rig.lose(l_min(150), -5)
    event = rig.scan().only_event()
    assert minutes_of(event.alarm_time) < 25
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.25)


def test_a_coarse_pit_sensor_gives_the_same_volume():
    rig = PlainRig()
    rig.lose(l_min(60), 120, 170)
    readings = rig.readings()
    event = scan(readings.assign(pit_volume=(2 * readings.pit_volume).round() / 2)).only_event()
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1], rel=0.2)
