"""What a drilling engineer comes to the report for is where they look."""

import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from lcspark.lake import Lake
from lcspark.report.offsets import write_offset_page
from lcspark.workflows.offsets.job import study_field
from lcspark.workflows.review.query import sql
from tests.report.support import HOSTILE, Page, as_csv, steady_well


def words(element):
    return " ".join(element.inner_text().split())


def test_a_loss_out_of_sight_is_at_the_top_with_when_it_was_last_seen(page, troubled):
    page.goto(troubled.index)
    event, row = troubled.events["unseen"], page.locator(".events tbody tr").first
    expect(row).to_be_in_viewport()
    assert f"out of sight last seen {event.last_seen_time:%F %R} UTC at least {event.volume_m3:.1f} m³" in words(row)
    assert re.match(r"at least .* 1 still open: 0 ongoing, 1 out of sight", words(page.locator(".figures")))


def test_a_depth_band_opens_on_its_events_and_every_event_is_in_one(page, troubled):
    page.goto(troubled.index)
    assert page.locator(".depths a").count() == len(troubled.events) == 3
    page.locator(".depths summary").first.click()
    link = page.locator(".depths a:visible")
    expect(link).to_contain_text("dead meter")  # its loss is too old for the top of the page
    link.click()
    expect(page.locator(f"#{troubled.events['dead meter'].event_id} h2")).to_be_in_viewport()


@pytest.mark.parametrize("well", [None, "unseen"], ids=["the field", "a well"])
def test_on_a_phone_nothing_is_off_the_screen(phone, troubled, well):
    phone.goto(troubled.address(well) if well else troubled.index)
    wanted = "[data-label=Lost], " + ("button[value=reset]" if well else "[data-label='Mud lost'], [data-label^=Not]")
    rights = phone.locator(wanted).evaluate_all("all => all.map(it => it.getBoundingClientRect().right)")
    assert len(rights) >= 4 and all(0 < right <= 390 for right in rights)
    assert phone.evaluate("document.documentElement.scrollWidth") == 390
    assert phone.locator(".days").evaluate("table => table.scrollWidth") <= 390


def test_an_offset_page_that_lists_its_own_events_fits_a_phone(phone, troubled, tmp_path):
    write_offset_page(study_field(Lake(troubled.lake)), tmp_path / "alone.html")
    phone.goto((tmp_path / "alone.html").as_uri())
    expect(phone.locator(f"#{troubled.events['refilled'].event_id}")).to_contain_text("alarm raised by")
    assert phone.evaluate("document.documentElement.scrollWidth") == 390


def test_a_well_whose_readings_stopped_says_so(page, troubled):
    page.goto(troubled.address("stopped"))
    expect(notice := page.locator(".notice")).to_be_in_viewport()
    assert re.fullmatch(
        r"The newest reading is .* old. .* since 2025-03-01 01:59 UTC: its readings stopped 28 h before .*",
        words(notice),
    )


def test_the_field_page_has_mud_lost_and_slow_pit_loss_by_day(page, troubled):
    page.goto(troubled.index)
    query = "SELECT day::TEXT, sum(volume_m3), sum(unexplained_pit_loss_m3) FROM daily GROUP BY day ORDER BY 1"
    days, section = sql(query, troubled.lake).values, words(page.locator("#days"))
    assert len(days) == 2 and "Slow pit loss is a steady fall" in section
    for day, lost_m3, slow_m3 in days:
        assert f"{day} {lost_m3:.1f} m³ {slow_m3:.1f} m³" in section
    headline = re.search(r"([\d.]+) m³ slow pit loss", words(page.locator(".figures")))
    assert float(headline[1]) == pytest.approx(days[0][2] * 18 / 24 + days[1][2], abs=0.2) and float(headline[1]) > 5


def test_the_unscored_times_are_listed_with_their_reasons(page, troubled):
    page.goto(troubled.index)
    page.locator(".wells tr", has_text="seeping").first.locator("[data-label^=Not] a").click()
    expect(row := page.locator(".unscored tr", has_text="no readings")).to_be_in_viewport()
    assert re.fullmatch(r"2025-03-01 (09:59|10:0\d) UTC 2025-03-01 (12:59|13:00) UTC 3 h no readings", words(row))
    assert "learning the well's baseline" in words(page.locator(".unscored"))


def test_a_scan_names_its_open_losses_and_refused_files_at_the_top(page, run_cli, tmp_path):
    (files := tmp_path / "in").mkdir()
    (files / "wells.csv").write_text(as_csv(pd.concat([steady_well("calm", 2), steady_well("B-7", 2, (1.5, 1, 0.6))])))
    (files / "bad.csv").write_text("time,pit_volume (furlongs)\n2025-03-01 00:00:00,1\n")
    code, out, _ = run_cli("scan", files, "--out", tmp_path)
    assert (code, "Still open: B-7 (ongoing, at least" in out) == (2, True)
    page.goto((tmp_path / "report.html").as_uri())
    expect(page.locator(".notice li", has_text=re.compile("bad.csv.*furlongs"))).to_be_in_viewport()
    expect(page.locator(".events a", has_text="B-7").first).to_be_in_viewport()


def test_a_card_and_the_lists_give_an_events_context_as_text(page, lake, events, run_cli, tmp_path):
    rock = HOSTILE.partition("\x1b")[0].removeprefix("=")
    pd.DataFrame({"well": ["heavy"], "formation": rock, "top (m)": 1100}).to_csv(tmp_path / "tops.csv", index=False)
    (tmp_path / "wells.csv").write_text("well,mud_cost (USD/m3)\nheavy,1000\n")
    assert run_cli("context", tmp_path / "tops.csv", tmp_path / "wells.csv", "--lake", lake)[0] == 0
    run_cli("report", "--lake", lake, "--out", tmp_path / "report")
    assert rock in Page(tmp_path / "report/index.html").text
    page.goto(next(tmp_path.glob("report/wells/heavy-*")).as_uri())
    card = words(page.locator(f"#{events['big'].event_id}"))
    assert f"Formation {rock}" in card and f"Cost of mud {1000 * events['big'].volume_m3:,.0f} USD" in card
    assert page.locator("img").count() == 0
