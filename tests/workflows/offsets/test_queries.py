"""Events in their formations, the metres behind each rate, and the queries of both."""

import numpy as np
import pandas as pd
import pytest

from lcspark import sql
from lcspark.domain.channels import M3_PER_BBL
from lcspark.lake import Lake
from lcspark.workflows.context.placing import NO_CONTEXT, place
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.job import nightly
from lcspark.workflows.review.query import named_queries
from tests.report.support import as_csv, steady_well


def scored(folder, *nights):
    lake = Lake(folder / "lake", create=True)
    for number, readings in enumerate(nights):
        (file := folder / f"{number}.csv").write_text(as_csv(readings))
        ingest([file], lake)
        nightly(lake)
    return folder / "lake"


def test_an_event_has_its_formation_section_vertical_depth_and_cost(planning_lake):
    event = sql("FROM judged_events WHERE well = 'near'", planning_lake).iloc[0]
    assert (event.formation, event.section, event.depth_doubt, event.currency) == ("Thief", "top", None, "USD")
    assert event.tvd_m == pytest.approx(900 + 70 / 2, abs=0.5)
    assert event.cost == pytest.approx(500 * event.volume_m3, abs=0.01)


@pytest.mark.parametrize(
    ("hole", "bit", "state", "evidence", "doubt"),
    [
        (2000, 2000, "drilling", "", None),
        (2000, 1998, "pump_ramp", "alarm raised by no returns; began in new hole", None),
        (2000, 1998, "circulating", "alarm raised by no returns", "no new hole"),
        (2000, 1500, "circulating", "", "off bottom"),
        (None, 1998, "circulating", "alarm raised by no returns", "only the bit depth was logged"),
        (None, None, "circulating", "", "no depth was logged"),
    ],
)
def test_a_loss_that_did_not_begin_in_new_rock_has_an_uncertain_depth(hole, bit, state, evidence, doubt):
    event = {"hole_depth_m": hole, "bit_depth_m": bit, "rig_state": state, "evidence": evidence}
    place([event], NO_CONTEXT)
    assert event["depth_doubt"] == doubt


def test_rates_are_for_the_metres_that_were_scored(planning_lake):
    rows = sql("losses_by_formation", planning_lake).set_index("formation")
    assert list(rows.index) == ["Cap", "Thief", "Base"]
    assert (list(rows.wells), list(rows.wells_with_losses), list(rows.events)) == ([4, 4, 3], [0, 2, 0], [0, 2, 0])
    thief = rows.loc["Thief"]
    assert (thief.metres_drilled, thief.metres_scored) == pytest.approx((130, 110), abs=3)
    assert thief.volume_m3 == pytest.approx(54, rel=0.15)
    assert thief.m3_per_1000_m == pytest.approx(1000 * thief.volume_m3 / thief.metres_scored, abs=0.01)


@pytest.mark.parametrize("query", ["losses_by_section", "losses_by_vertical_depth"])
def test_every_way_of_cutting_the_hole_has_the_same_totals(planning_lake, query):
    totals = ["metres_drilled", "metres_scored", "events", "volume_m3"]
    rows = sql(query, planning_lake)
    assert list(rows.iloc[:, 0]) == (["top", "last"] if "section" in query else [900])
    assert list(rows[totals].sum()) == pytest.approx(list(sql("losses_by_formation", planning_lake)[totals].sum()))


def test_reamed_hole_a_reset_depth_and_the_nights_add_no_metres(tmp_path):
    well = steady_well("A", 8)
    depth = well.hole_depth.to_numpy().copy()
    depth[2 * 720 : 3 * 720] -= 20 * np.sin(np.linspace(0, np.pi, 720))  # a logger whose hole depth follows the bit
    depth[4 * 720 : 4 * 720 + 24] = 9999
    well = well.assign(hole_depth=depth, bit_depth=depth)
    metres = sql("SELECT depth_m FROM drilled_metres", scored(tmp_path, well[:4000], well[4000:])).depth_m
    assert metres.is_unique and metres.between(1020, 1100).all()
    assert len(metres) == pytest.approx(80, abs=2)


def test_the_daily_report_stands_beside_the_detected_volume(planning_lake):
    rows = sql("reported_vs_detected", planning_lake)
    assert [(it.well, it.day.day) for it in rows.itertuples()] == [("far", 1), ("gappy", 1), ("gappy", 5), ("near", 1)]
    assert list(rows.reported_m3) == pytest.approx([np.nan, 0, 4, 30], nan_ok=True)
    assert list(rows.detected_m3) == pytest.approx([18, 0, np.nan, 36], rel=0.15, nan_ok=True)


def test_a_loss_over_midnight_is_shared_between_its_days(tmp_path):
    lake = scored(tmp_path, steady_well("A", 4, (1.75, 1, 0.5), start=pd.Timestamp("2025-03-01 22:00", tz="UTC")))
    assert list(sql("reported_vs_detected", lake).detected_m3) == pytest.approx([15, 45], rel=0.15)


def test_conditions_at_an_onset_stand_beside_those_of_wells_that_held(planning_lake):
    rows = sql("conditions_at_onset", planning_lake).set_index("well")
    assert dict(rows.mud_weight_kg_m3) == {"far": 1350, "near": 1400}
    assert (set(rows.usual_mud_weight_kg_m3), set(rows.wells_without_loss)) == ({1200}, {2})
    assert list(rows.flow_l_min) == pytest.approx([2000, 2000], abs=5) and rows.ecd_kg_m3.isna().all()


def test_a_verdict_and_a_corrected_top_count_at_once(lake, run_cli, tmp_path):
    (event_id,) = sql("SELECT event_id FROM events WHERE well = 'far'", lake).event_id
    (tmp_path / "verdicts.csv").write_text(f"event_id,verdict\n{event_id},dismissed\n")
    (tmp_path / "tops.csv").write_text("well,formation,top (m)\nnear,Cap,1020\nnear,Thief,1090\n")
    assert run_cli("label", tmp_path / "verdicts.csv", "--lake", lake)[0] == 0
    assert run_cli("context", tmp_path / "tops.csv", "--lake", lake)[0] == 0
    assert list(sql("losses_by_formation", lake).events) == [1, 0, 0]
    assert "far" not in set(sql("reported_vs_detected", lake).well)


def test_every_named_query_runs_with_no_context(tmp_path):
    lake = scored(tmp_path, steady_well("A", 3, (2, 0.5, 0.6)))
    assert all(len(sql(name, lake, units="oilfield")) for name in named_queries())
    assert list(sql("losses_by_formation", lake)[["formation", "events"]].iloc[0]) == [None, 1]


def test_oilfield_units_convert_and_rename(planning_lake):
    query = """SELECT 1.0 AS volume_m3, 1.0 AS rate_m3_h, 3048 AS depth_m, 1.0 AS m3_per_1000_m,
        10.0 AS events_per_1000_m, 3048 AS metres_drilled, 100.0 AS mud_cost_per_m3, 1198.264 AS density_in,
        6894.757 AS spp, 3785.412 AS flow_l_min, 'text' AS name_m, 2 AS events"""
    expected = {"volume_bbl": 1 / M3_PER_BBL, "rate_bbl_h": 1 / M3_PER_BBL, "depth_ft": 10_000}
    expected |= {"bbl_per_1000_ft": 0.3048 / M3_PER_BBL, "events_per_1000_ft": 3.048, "feet_drilled": 10_000}
    expected |= {"mud_cost_per_bbl": 100 * M3_PER_BBL, "density_in_ppg": 10, "spp_psi": 1000, "flow_gpm": 1000}
    row = dict(sql(query, planning_lake, units="oilfield").iloc[0])
    assert row == pytest.approx(expected | {"name_m": "text", "events": 2}, abs=1e-3)
