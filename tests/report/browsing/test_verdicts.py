"""From the buttons on a card to the lake, and back into the next report."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from lcspark.domain.channels import M3_PER_BBL
from lcspark.report.rendering import page_key
from lcspark.workflows.review.query import sql
from tests.lake.support import prerequisite
from tests.report.browser import FIREFOX, GECKODRIVER, firefox
from tests.report.support import Page, csv_rows

COMMENT = "=cmd|' /C calc'!A0, \"LCM\" </script><img src=x>\n第二行"


def address(report, event):
    return f"{(report / 'wells' / page_key(event.well)).as_uri()}.html#{event.event_id}"


def give(page, report, event, button, **fields):
    page.goto(address(report, event))
    (card := page.locator(f"#{event.event_id}")).get_by_role("button", name=button).click()
    for label, text in fields.items():
        card.get_by_label(label).fill(text)
    wait_until_kept(page)
    return card


def wait_until_kept(page):
    expect(page.locator("#verdicts[aria-busy=false]")).to_contain_text("in this browser")


def save(page, file):
    with page.expect_download() as download:
        page.get_by_role("button", name="Save verdicts").click()
    download.value.save_as(file)
    return file


def test_verdicts_on_several_wells_are_saved_as_one_file_that_label_takes(page, lake, events, run_cli, tmp_path):
    report = tmp_path / "report"
    run_cli("report", "--lake", lake, "--out", report, "--units", "oilfield")
    give(page, report, events["big"], "Confirm", Cause="fractures", Corrected="500", Comment=COMMENT, name="Åse")
    give(page, report, events["open"], "Unsure")
    give(page, report, events["early"], "Dismiss").get_by_role("button", name="Undo").click()
    wait_until_kept(page)
    give(page, report, events["twin"], "Dismiss")
    page.goto(address(report, events["big"]))
    expect(page.locator(".event:target").get_by_label("Corrected volume, bbl")).to_have_value("500")
    page.get_by_role("link", name="The field").click()
    expect(page.locator("#verdicts b")).to_have_text("3 verdicts in this browser (3 not saved)")
    rows = csv_rows(save(page, tmp_path / "verdicts.csv").read_text(encoding="utf-8-sig"))
    assert [cell for row in rows for cell in row.values() if cell.startswith(("=", "+", "-", "@"))] == []

    code, out, warnings = run_cli("label", tmp_path / "verdicts.csv", "--lake", lake)
    assert (code, "1 confirmed, 1 dismissed, 1 unsure" in out, warnings) == (0, True, "")
    kept = sql("FROM verdicts", lake).set_index("verdict")
    assert kept.loc["confirmed", ["cause", "comment"]].tolist() == ["fractures", COMMENT]
    assert set(kept.author) == {"Åse"}
    total_m3 = 500 * M3_PER_BBL + events["early"].volume_m3 + events["open"].volume_m3
    for query in ("losses_by_month", "FROM judged_daily"):
        assert sql(query, lake).volume_m3.sum() == pytest.approx(total_m3, abs=0.01)

    run_cli("report", "--lake", lake, "--out", report, "--units", "oilfield")
    text = Page(report / "index.html").text
    assert f"3 loss events and {total_m3 / M3_PER_BBL:.1f} bbl" in text and "heavy 500.0 bbl 1 1 confirmed" in text
    card = give(page, report, events["big"], "Unsure")
    expect(card).to_contain_text("500.0 bbl, as corrected")
    expect(card.locator("dd.comment")).to_have_text(COMMENT)
    expect(card.get_by_label("Cause")).to_have_value("fractures")
    expect(page.locator("#verdicts b")).to_have_text("1 verdict in this browser (1 not saved)")  # the lake has the rest
    page.get_by_role("button", name="Clear them").click()
    expect(card.get_by_role("button", name="Confirm")).to_have_attribute("aria-pressed", "true")


def test_a_saved_verdict_finds_its_event_after_its_id_has_changed(page, lake, events, run_cli, tmp_path):
    run_cli("report", "--lake", lake, "--out", tmp_path)
    give(page, tmp_path, events["open"], "Confirm", Corrected="7.5")
    saved = save(page, tmp_path / "verdicts.csv")
    saved.write_bytes(saved.read_bytes().replace(events["open"].event_id.encode(), b"ev0"))
    assert run_cli("label", saved, "--lake", lake)[0] == 0
    judged = sql("SELECT event_id, volume_m3 FROM judged_events WHERE verdict = 'confirmed'", lake)
    assert judged.values.tolist() == [[events["open"].event_id, 7.5]]


def test_a_corrected_volume_may_be_typed_with_a_decimal_comma(page, field_lake, events, run_cli, tmp_path):
    run_cli("report", "--lake", field_lake, "--out", tmp_path)
    box = give(page, tmp_path, events["big"], "Confirm").get_by_label("Corrected")
    for typed, kept in (("12,5", "12.5"), ("1,250", "")):  # the second could be either number
        box.clear()
        box.press_sequentially(typed)
        assert box.evaluate("it => it.validity.valid") == bool(kept)
        (row,) = csv_rows(save(page, tmp_path / "verdicts.csv").read_text(encoding="utf-8-sig"))
        assert row["corrected_volume_m3"] == kept


@pytest.mark.slow
def test_firefox_draws_the_plots_and_keeps_the_verdicts_of_all_pages_together(field_lake, events, run_cli, tmp_path):
    prerequisite(FIREFOX and GECKODRIVER, "install Firefox (Debian's `firefox-esr`) and geckodriver (conda-forge)")
    from selenium.webdriver.support.wait import WebDriverWait

    run_cli("report", "--lake", field_lake, "--out", tmp_path)
    with firefox(tmp_path) as browser:
        wait = WebDriverWait(browser, 120).until

        def find(selector):
            return wait(lambda _: browser.find_element("css selector", selector))

        for count, (name, verdict) in enumerate({"big": "confirmed", "twin": "dismissed"}.items(), 1):
            browser.get(address(tmp_path, events[name]))
            find(".event:target .js-line")
            assert find(".event:target .lost").text.endswith(f" {events[name].volume_m3:.1f}")
            find(f".event:target [value={verdict}]").click()
            wait(lambda _, count=count: find("#verdicts b").text.endswith(f"in this browser ({count} not saved)"))
        find("[name=save]").click()
        saved = tmp_path / "verdicts.csv"
        wait(lambda _: saved.exists() and saved.stat().st_size)
    assert list(pd.read_csv(saved).verdict) == ["confirmed", "dismissed"]
