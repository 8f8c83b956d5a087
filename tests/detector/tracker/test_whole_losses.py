"""What follows the alarm: how much, how sure, and whether it has stopped."""

import re
from datetime import time

import numpy as np
import pandas as pd
import pytest

from tests.detector.plain_rig import FLOW, FULL, MUD_LOG, PlainRig, at, l_min, lag, minutes_of, scan


def assert_whole(event, rig, within=0.15):
    assert (event.confidence, event.volume_m3) == ("likely", pytest.approx(rig.lost_m3[-1], rel=within))
    assert event.volume_low_m3 < event.volume_m3 < event.volume_high_m3


def held_level(hours=16, until=840):
    rig = PlainRig(hours=hours)
    rig.lose(l_min(120), 120, until)
    for start in range(170, 900, 70):
        rig.stop_pumps(start, start + 7)
    rig.added_m3 = np.maximum(rig.lost_m3 - rig.lost_m3[145 * 12], 0)
    return rig


@pytest.mark.parametrize("channels", [MUD_LOG, FULL, ("flow_out_pct", "spp", "flow_in")])
def test_a_loss_under_a_held_level_never_becomes_normal(channels):
    rig = held_level()
    result = rig.scan(channels)
    event, late = result.only_event(), result.during(760, 790)
    assert_whole(event, rig, 0.2)
    assert (event.status, minutes_of(event.end_time)) == ("ended", pytest.approx(840, abs=10))
    assert event.volume_in_pits_m3 == pytest.approx(8 if "pit_volume" in channels else 0, abs=2)
    assert set(late.status) == {"ok"} and late.returns_pct_of_expected.median() < 92
    assert late.loss_rate_m3_h.median() == pytest.approx(19, rel=0.25)


def test_with_only_pits_a_total_loss_goes_on_under_each_batch():
    rig = PlainRig(hours=5)
    rig.stop_pumps(120, 128)
    rig.lose(FLOW, 124, 188)
    for start in range(138, 190, 15):
        rig.transfer(28, start, 7)
    event = rig.scan(("pit_volume", "flow_in")).only_event()
    assert_whole(event, rig)
    assert (event.severity, event.episodes) == ("total", 1)


@pytest.mark.parametrize("channels", [MUD_LOG, FULL, ("pit_volume", "flow_in")])
def test_a_short_loss_after_every_connection_is_one_event(channels):
    rig = PlainRig(hours=8)
    for start in range(90, 330, 35):
        rig.stop_pumps(start, start + 6)
        rig.lose(l_min(150), start + 6, start + 9, ramp=0.2)
    rig.stop_pumps(380, 386)
    event = rig.scan(channels).only_event()
    assert_whole(event, rig, 0.3)
    assert event.episodes >= 6 and "at a pump start" in event.evidence and event.status == "ended"


@pytest.mark.parametrize("late_rows", [0, 12, 24])
def test_a_large_loss_that_the_pits_show_late_is_not_a_fouled_paddle_and_a_transfer(late_rows):
    rig = PlainRig(hours=4)
    rig.lose(FLOW / 2, 120, 180, ramp=0.5)
    readings = rig.readings(FULL)
    assert_whole(scan(readings.assign(pit_volume=readings.pit_volume.shift(late_rows))).only_event(), rig)


def test_a_total_loss_inside_a_small_one_is_the_same_event_made_worse():
    rig = PlainRig(hours=5)
    rig.lose(l_min(25), 120, 200)
    rig.lose(FLOW, 170, 200)
    readings = rig.readings()
    before, during, after = (scan(readings[rig.span(0, end)]).only_event() for end in (169, 177, 300))
    assert before.event_id == during.event_id == after.event_id
    assert [(it.severity, it.episodes) for it in (before, during)] == [("partial", 1), ("total", 2)]
    assert_whole(after, rig)


def test_a_loss_inside_a_false_alarm_rings_for_itself():
    rig = PlainRig(paddle_noise=0.01)
    rig.paddle_factor = 1 - 0.08 * rig.during(120, 124, ramp=0.5)
    rig.lose(FLOW, 138, 160)
    events = rig.scan().events
    assert list(events.confidence) == ["suspected", "likely"] and events.volume_m3[0] < 0.5
    assert 138 < minutes_of(events.alarm_time[1]) < 141
    assert_whole(events.iloc[1], rig)


def test_a_loss_that_shrinks_with_the_pump_rate_has_not_ended():
    rig = PlainRig(hours=6)
    rig.flow *= 1 - 0.5 * rig.during(150, 200)
    rig.lost = l_min(150) * rig.during(120, 260) * (rig.flow / FLOW) ** 2
    event = rig.scan(FULL).only_event()
    assert_whole(event, rig, 0.3)
    assert minutes_of(event.end_time) == pytest.approx(261, abs=5)


def test_a_pump_cut_that_cures_it_is_not_a_held_level():
    rig = PlainRig(hours=7)
    rig.lose(l_min(150), 120, 140)
    rig.flow *= 1 - 0.4 * rig.during(140)
    event = rig.scan(FULL).only_event()
    assert_whole(event, rig, 0.2)
    assert event.status == "ended"


def test_a_feed_that_eases_in_does_not_shrink_the_flow_guessed_from_pressure():
    rig = PlainRig(hours=8)
    rig.lose(l_min(120), 120, 420)
    rig.added_m3 = lag(np.maximum(rig.lost_m3 - rig.lost_m3[135 * 12], 0), 600)
    assert_whole(rig.scan().only_event(), rig, 0.3)


def in_batches(rig, start, end):
    for minute in range(start, end, 20):
        rig.transfer(0.02 * FLOW, minute, 7)


@pytest.mark.parametrize("dies", range(150, 171, 2))
def test_the_pits_carry_on_whenever_the_paddle_dies(dies):
    rig = PlainRig(hours=6)
    rig.lose(FLOW, 120, 260)
    in_batches(rig, 132, 260)
    readings = rig.readings(FULL)
    readings.loc[rig.span(dies), "flow_out_pct"] = np.nan
    event = scan(readings).only_event()
    assert_whole(event, rig)
    assert event.status == "ended"


def test_with_only_pits_a_total_loss_inside_a_small_one_is_no_transfer():
    rig = PlainRig(hours=6)
    rig.lose(l_min(30), 120, 260)
    rig.lose(FLOW, 200, 260)
    in_batches(rig, 212, 260)
    event = rig.scan(("pit_volume", "flow_in")).only_event()
    assert_whole(event, rig, 0.3)
    assert event.severity == "total" and event.episodes > 1


def test_a_logger_that_writes_zeros_is_no_total_loss_and_the_interval_allows_for_that_time():
    rig = PlainRig(hours=6)
    rig.lose(l_min(100), 120, 300)
    rig.transfer(24, 170, 80)
    readings = rig.readings(FULL)
    readings.loc[rig.span(165, 255), ["pit_volume", "flow_out_pct"]] = 0.0
    event = scan(readings).only_event()
    assert event.severity == "severe" and event.volume_m3 < rig.lost_m3[-1] < event.volume_high_m3


@pytest.mark.parametrize("step_rows", [12, 36, 48])
def test_connections_are_no_losses_or_episodes_when_pits_and_returns_are_logged_slower_than_the_pumps(step_rows):
    rig = PlainRig(hours=10)
    for start in range(44, 600, 50):
        rig.stop_pumps(start, start + 6)
    rig.lose(l_min(100), 320, 420)
    readings = rig.readings(FULL)
    readings.loc[readings.index % step_rows > 0, ["pit_volume", "flow_out_pct"]] = np.nan
    events = scan(readings).events
    (event,) = events[events.volume_m3 > 0.5].itertuples()
    assert_whole(event, rig, 0.2)
    assert (event.episodes, event.ballooning) == (1, False)


@pytest.mark.parametrize(
    ("static_m3_h", "told"), [(9, "continues with the pumps off"), (0, "no loss seen with the pumps off")]
)
def test_a_static_check_shows_whether_it_needs_the_pumps(static_m3_h, told):
    rig = PlainRig(hours=3.5)
    rig.lose(l_min(120), 120)
    rig.stop_pumps(150, 168)
    static_m3 = np.cumsum(rig.flow == 0) / 720 * static_m3_h
    static_m3 -= static_m3[140 * 12]
    rig.added_m3 = -lag(np.maximum(static_m3, 0), 60)  # the hole is kept full from the pits
    event = rig.scan(FULL).only_event()
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1] + static_m3[-1], rel=0.06)
    assert told in event.evidence


def test_a_step_in_the_pits_is_not_held_as_a_rate():
    rig = PlainRig(hours=6)
    rig.transfer(-12, 120, 5)
    rig.paddle_factor = 1 - 0.17 * rig.during(120)
    daily = rig.scan().daily
    assert daily.volume_m3.sum() + daily.suspected_volume_m3.sum() < 13


def test_pits_that_fall_under_a_gauge_at_rest_are_no_total_loss():
    rig = PlainRig()
    rig.stop_pumps(70)
    rig.transfer(-30, 150, 20)
    readings = rig.readings()
    readings.loc[rig.span(75), "spp"] += 250
    assert scan(readings).events.empty


@pytest.mark.parametrize("channels", [MUD_LOG, FULL])
def test_a_total_loss_at_a_slow_pump_rate_rings_soon(channels):
    rig = PlainRig()
    rig.flow *= 1 - 0.76 * rig.during(80)
    rig.lose(FLOW, 130, 170)
    readings = rig.readings(channels)
    returns = ((readings.flow_out_pct - 6).clip(0) / 40) ** 1.25
    event = scan(readings.assign(flow_out_pct=1 + 45 * ((returns - 0.2).clip(0) / 0.8) ** 0.8)).only_event()  # 5% to 1%
    assert (minutes_of(event.alarm_time) < 136, event.severity) == (True, "total")
    assert_whole(event, rig)


def test_a_well_shut_in_with_pressure_on_it_takes_no_mud():
    rig = PlainRig(hours=8)
    rig.lose(l_min(200), 120)
    rig.added_m3 = np.maximum(rig.lost_m3 - rig.lost_m3[140 * 12], 0)
    readings, shut_in = rig.readings(), rig.span(180)
    readings.loc[shut_in, ["flow_out_pct", "spp"]] = 6.0, 0.0
    readings.loc[rig.span(220), "spp"] = np.linspace(2500, 1500, rig.span(220).sum())
    event = scan(readings).only_event()
    assert (event.status, event.volume_m3) == ("out_of_sight", pytest.approx(rig.lost_m3[180 * 12], rel=0.15))


def test_out_of_sight_is_not_over_and_after_a_day_takes_no_more():
    rig = PlainRig(hours=32)
    rig.lose(l_min(100), 120, 180)
    rig.lose(l_min(100), 1750, 1800)
    readings = rig.readings(FULL)
    readings.loc[rig.span(160, 1640), ["pit_volume", "flow_out_pct"]] = np.nan
    first, second = (row for _, row in scan(readings).events.query("confidence == 'likely'").iterrows())
    assert (first.status, pd.isna(first.end_time), second.status) == ("out_of_sight", True, "ended")
    assert minutes_of(first.last_seen_time) == pytest.approx(160, abs=2)
    assert first.volume_m3 == pytest.approx(rig.lost_m3[160 * 12], rel=0.1)


@pytest.mark.parametrize("made_up", [False, True])
def test_a_gap_in_the_log_counts_what_the_pits_fell_over_it(made_up):
    rig = PlainRig(hours=5)
    rig.lose(l_min(100), 120, 260)
    if made_up:
        rig.transfer(16, 160, 58)
    event = scan(rig.readings(FULL)[~rig.span(160, 220)]).only_event()
    assert event.volume_m3 == pytest.approx(rig.lost_m3[-1] - (13 if made_up else 0), rel=0.1)
    assert made_up or event.volume_in_pits_m3 > 0.9 * event.volume_m3


def test_days_share_an_event_and_wait_for_its_confidence():
    rig = PlainRig(hours=5)
    rig.lose(l_min(40), 120, 240)
    readings, cut_off = rig.readings(("pit_volume", "spp")), {"day_starts": time(4, 7)}  # at minute 127
    early, whole = scan(readings[rig.span(0, 128)], **cut_off), scan(readings, **cut_off)
    assert (early.only_event().confidence, whole.only_event().confidence) == ("suspected", "likely")
    assert (list(early.daily.events), list(early.daily.suspected_events), early.daily.volume_m3.sum()) == (
        [0, 0],
        [1, 0],
        0,
    )
    assert (list(whole.daily.events), whole.daily.suspected_volume_m3.sum()) == ([1, 0], 0)
    assert list(whole.daily.volume_m3) == pytest.approx([0.6, 12.1], abs=0.5)
    assert whole.daily.volume_m3.sum() == pytest.approx(whole.only_event().volume_m3)


def test_the_story_is_up_to_date_and_its_numbers_are_the_tracks():
    rig = PlainRig(hours=3)
    rig.drilled_m = rig.minutes / 6
    rig.flow *= 1 + 0.12 * rig.during(117, ramp=0.3)
    rig.lost = l_min(200) * rig.during(120) - l_min(100) * rig.during(150)
    result = scan(rig.readings(FULL).assign(density_in=1200 + 60 * rig.during(105, ramp=10)))
    event, track = result.only_event(), result.scores.loss_rate_m3_h
    rang, began, peak, now, pumps_off = event.evidence.split("; ")
    assert re.match(r"alarm raised by returns \d+% under expected for \d min", rang)
    assert began == "began in new hole, after a rise in flow, after a rise in mud weight"
    assert (peak, now) == (f"peak {track.max():.1f} m3/h", f"now {track.iloc[-1]:.1f} m3/h")
    assert (event.peak_rate_m3_h, event.latest_rate_m3_h) == pytest.approx((35.6, 17.8), rel=0.12)
    assert pumps_off == "not yet tested with the pumps off" and (track[result.scores.time < at(120)].max() == 0)
