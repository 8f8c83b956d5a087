import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.report.browser import LINE, VIEW, drawn, minutes_shown, reading, spot
from tests.report.support import HOSTILE, as_csv, steady_well


def card_of(page, troubled, well):
    page.goto(f"{troubled.address(well)}#{troubled.events[well].event_id}")
    card = page.locator(".event:target")
    return card, drawn(card.locator(".plot"))


def scanned(page, run_cli, folder, readings, *options):
    (folder / "in.csv").write_text(as_csv(readings))
    assert run_cli("scan", folder / "in.csv", "--out", folder / "out", *options)[0] == 0
    page.goto((folder / "out/report.html").rename(folder / "alone.html").as_uri())


def test_from_the_field_to_an_event_and_into_its_plot(page, field_lake, events, run_cli, tmp_path):
    assert run_cli("report", "--lake", field_lake, "--out", tmp_path)[0] == 0
    page.goto((tmp_path / "index.html").as_uri())
    page.locator(f".events a[href$={events['big'].event_id}]").click()
    card = page.locator(f"#{events['big'].event_id}")
    expect(card.locator("h2")).to_be_in_viewport()
    whole = (plot := drawn(card.locator(".plot"))).evaluate(VIEW)
    expect(plot.locator(".xtick", has_text="05:00")).to_be_visible()  # the rig's clock, not the browser's

    page.mouse.move(*spot(plot, "2025-03-02 05:30"))
    assert reading(plot, "pit_explained") == pytest.approx(250 - 36, abs=3)  # the earlier loss took 36 m3
    assert reading(plot, "pit_explained") - reading(plot, "pit_volume") == pytest.approx(54, abs=3)  # 1.8 m3/min
    assert reading(plot, "lost") == pytest.approx(54, rel=0.15)

    page.mouse.down()
    page.mouse.move(*spot(plot, "2025-03-02 05:50"), steps=3)
    page.mouse.up()
    expect(plot.locator(".xtick", has_text="05:00")).to_have_count(0)
    assert minutes_shown(plot) == pytest.approx(20, abs=1) and "05:29" < plot.evaluate(VIEW)[0][11:] < "05:31"
    plot.get_by_role("button", name="Zoom in").click()
    assert minutes_shown(plot) == pytest.approx(10, abs=1)
    plot.locator(".area").press("-")
    plot.locator(".area").press("ArrowRight")
    assert minutes_shown(plot) == pytest.approx(20, abs=1) and "05:39" < plot.evaluate(VIEW)[0][11:] < "05:41"
    plot.locator(".area").press("0")
    assert plot.evaluate(VIEW) == whole

    card.get_by_role("link", name="The whole well").click()
    page.mouse.click(*spot(drawn(page.locator(".well > .plot")), "2025-03-01 11:15"))
    early = page.locator(f"#{events['early'].event_id}")
    expect(early.locator("h2")).to_be_in_viewport()
    early.locator(".similar a").first.click()
    expect(page.locator(f"#{events['twin'].event_id} h2")).to_be_in_viewport()
    page.get_by_role("link", name="The field").click()
    page.locator(f"a[href$={events['open'].event_id}]").first.click()
    expect(page.locator("h1")).to_have_text(HOSTILE)


def test_what_was_lost_can_be_read_off_a_plot_and_a_smaller_gap_in_the_pits_is_explained(page, troubled):
    event, (card, plot) = troubled.events["refilled"], card_of(page, troubled, "refilled")
    ends = {"lost": event.volume_m3, "lost_interval": event.volume_high_m3, "lost_in_pits": event.volume_in_pits_m3}
    for name, m3 in ends.items():
        assert max(filter(None, plot.evaluate(LINE, name))) == pytest.approx(m3, rel=1e-4)
        assert reading(plot, name) == pytest.approx(m3, abs=0.06)
    page.mouse.move(*spot(plot, event.last_seen_time.tz_localize(None)))
    gap = reading(plot, "pit_explained") - reading(plot, "pit_volume")
    assert gap < event.volume_m3 / 1.5
    told = re.search(r"pit volume is ([\d.]+).m³ below .* Mud added", card.locator(".gap").inner_text())
    assert float(told[1]) == pytest.approx(gap, abs=1)
    assert card_of(page, troubled, "dead meter")[0].locator(".gap").count() == 0


def test_a_dead_flow_meters_track_is_marked(page, troubled):
    card, plot = card_of(page, troubled, "dead meter")
    expect(plot.locator(".flow_out + mark")).to_have_text("faulty: dead")
    expect(card.locator("dd.fault")).to_have_text("flow out dead")
    page.mouse.move(*spot(plot, "2025-03-01 03:15"))
    assert (reading(plot, "flow_out"), plot.locator(".headings mark").all_inner_texts()) == (0, ["faulty: dead"])


def test_on_a_phone_a_tap_reads_and_a_pinch_zooms_the_right_way(phone, troubled):
    _, plot = card_of(phone, troubled, "refilled")
    phone.touchscreen.tap(*spot(plot, "2025-03-01 10:20"))
    expect(plot.locator(".status")).to_contain_text(re.compile("10:(19|20)"))
    assert reading(plot, "pit_volume") == pytest.approx(230, abs=2)
    touches, (x, y) = phone.context.new_cdp_session(phone), spot(plot, "2025-03-01 11:00")

    def drag(*fingers):
        """Each goes from one offset across the screen to another."""
        for kind, share in (("touchStart", 0), ("touchMove", 0.5), ("touchMove", 1)):
            points = [{"x": x + start + share * (end - start), "y": y} for start, end in fingers]
            touches.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})
        touches.send("Input.dispatchTouchEvent", {"type": "touchEnd", "touchPoints": []})
        phone.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
        return minutes_shown(plot), plot.evaluate(VIEW)[0]

    whole = minutes_shown(plot)
    assert drag((-30, -120), (30, 120))[0] == pytest.approx(whole / 4, rel=0.05)
    half, start = drag((-120, -60), (120, 60))
    assert half == pytest.approx(whole / 2, rel=0.05)
    assert drag((60, -60))[1] > start
    plot.get_by_role("button", name="Reset").tap()
    assert minutes_shown(plot) == whole


@pytest.mark.slow
def test_ten_minutes_of_a_thirty_day_well_are_said_to_be_thinned(page, run_cli, tmp_path):
    scanned(page, run_cli, tmp_path, steady_well("A", 30 * 24)[::12].assign(bit_depth=1000, hole_depth=1000))
    plot = drawn(page.locator(".well > .plot"))
    expect(plot.locator(".status")).not_to_contain_text("Thinned")
    for _ in range(12):
        plot.get_by_role("button", name="Zoom in").click()
    assert minutes_shown(plot) == pytest.approx(10.5, abs=0.1)
    expect(plot.locator(".status")).to_contain_text("Thinned: each step covers up to 10.7 min of readings")
    heights = plot.evaluate(LINE, "spp")[:-1]
    assert heights[::2] == heights[1::2]  # level steps, with no slope that the readings never had


def test_printing_a_scan_draws_every_event(page, run_cli, tmp_path):
    scanned(page, run_cli, tmp_path, steady_well("A", 10, *((hour, 0.25, 0.6) for hour in (2, 5, 8))))
    assert page.locator(".event .js-plotly-plot").count() < 3  # those out of sight wait
    find = "document.querySelectorAll('.event .chart:has(.js-line)')"
    page.evaluate(f"addEventListener('beforeprint', () => self.onPaper = {find})")
    page.pdf()
    assert page.evaluate("onPaper.length") == 3


@pytest.mark.slow
def test_every_plot_of_the_real_records_draws(page, rigdata, run_cli, tmp_path):
    assert run_cli("scan", rigdata / "records", "--out", tmp_path)[0] == 0
    page.goto((tmp_path / "report.html").as_uri())
    page.pdf()
    assert page.locator(".chart:has(.js-line)").count() == page.locator(".plot").count() >= 7


def test_a_slow_logs_readings_are_joined_and_its_clock_is_right_when_summer_time_ends(page, run_cli, tmp_path):
    readings = steady_well("A", 6, start=pd.Timestamp("2025-10-25 23:00Z"))[::36]
    (tmp_path / "in.csv").write_text(as_csv(readings))
    run_cli("ingest", tmp_path / "in.csv", "--lake", tmp_path / "lake")
    run_cli("nightly", "--lake", tmp_path / "lake", "--no-spark")
    assert run_cli("report", "--lake", tmp_path / "lake", "--out", tmp_path, "--timezone", "Europe/Oslo")[0] == 0
    page.goto(next(tmp_path.glob("wells/*")).as_uri())
    plot = drawn(page.locator(".plot"))
    assert plot.evaluate(LINE, "pit_volume").count(None) == 1
    assert "UTC+01:00" in plot.inner_text() and plot.evaluate(VIEW)[1].startswith("2025-10-26 05:5")
    for name in ("Zoom in", "Earlier"):
        plot.get_by_role("button", name=name).click()
    assert "UTC+02:00" in plot.inner_text() and plot.evaluate(VIEW)[0].startswith("2025-10-26 00:59")
