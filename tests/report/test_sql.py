import io
import json
import re
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

from lcspark.domain.channels import CHANNELS
from lcspark.domain.context import CONTEXT
from lcspark.domain.errors import InputError
from lcspark.domain.labels import LABELS, VERDICTS
from lcspark.evaluation.changes import CHANGES
from lcspark.lake import Lake
from lcspark.lake.catalog import MODELS, PROMOTIONS, REHEARSALS, TRIALS
from lcspark.training.data.windows import feature_directions, window_schema
from lcspark.workflows.nightly.job import nightly
from lcspark.workflows.review.query import named_queries, sql
from tests.lake.support import files_under, other_model
from tests.report.support import HOSTILE, as_csv, csv_rows, run_alone, steady_well

DOCS = Path(__file__).parents[2] / "docs"


def test_a_wells_day_comes_back_as_a_frame(field_lake):
    day = sql("SELECT * FROM readings WHERE well = ? AND time >= '2025-03-02'", field_lake, [HOSTILE])
    assert len(day) == 6 * 720
    assert set(day.well) == {HOSTILE}
    assert day.time.min() == pd.Timestamp("2025-03-02", tz="UTC")


def test_a_filter_on_the_well_opens_no_other_wells_file(lake):
    for file in (lake / "scores").glob("*.parquet"):
        if pq.read_table(file)["well"][0].as_py() != "silent":
            file.unlink()
    assert sql("SELECT count(probability) AS n FROM scores WHERE well = 'silent'", lake).n[0] > 11 * 720
    with pytest.raises(InputError, match="parquet"):
        sql("SELECT count(probability) FROM scores", lake)


def test_each_format_keeps_a_name_as_text(field_lake, run_cli, tmp_path):
    def run(*options):
        query = "SELECT well, sum(events) AS n, 'nan'::DOUBLE AS x FROM daily WHERE well = ? GROUP BY 1"
        code, out, _ = run_cli("sql", query, "--parameter", HOSTILE, "--lake", field_lake, *options)
        assert code == 0
        return out

    assert json.loads(run("--format", "json")) == [{"well": HOSTILE, "n": 1, "x": None}]
    assert csv_rows(run("--format", "csv"))[0]["well"] == f"'{HOSTILE}"
    assert HOSTILE.replace("\x1b", "\\x1b") in run()
    run("--out", tmp_path / "rows.parquet")
    assert pq.read_table(tmp_path / "rows.parquet")["well"].to_pylist() == [HOSTILE]


def test_intervals_and_repeated_names_come_through(field_lake, run_cli):
    query = "SELECT 1 AS a, 2 AS a, INTERVAL 90 minute AS lasted, NULL::INTERVAL AS open"
    out = run_cli("sql", query, "--lake", field_lake, "--format", "json")[1]
    assert json.loads(out) == [{"a": 1, "a_1": 2, "lasted": "1:30:00", "open": None}]
    assert sql(query, field_lake).lasted[0] == pd.Timedelta(minutes=90)


@pytest.mark.slow
def test_the_command_starts_without_numba_and_writes_every_kind_of_time(field_lake):
    query = """SELECT max(time) AS last, max(time) - min(time) AS span,
                      '2025-01-01 00:00:00.123456789'::TIMESTAMP_NS AS fine
               FROM readings WHERE well = ? AND time < '2025-03-01 01:00'"""
    out, loaded = run_alone("sql", query, "--parameter", "silent", "--lake", field_lake, "--format", "json")
    assert json.loads(out) == [
        {"last": "2025-03-01T00:59:55Z", "span": "0:59:55", "fine": "2025-01-01T00:00:00.123456"}
    ]
    assert "numba" not in loaded


def test_a_pivot_counts_as_reading(field_lake):
    assert sql("/* 井 */ PIVOT (SELECT well FROM events) ON well USING count(*);", field_lake).heavy.item() == 2


def test_parquet_can_be_piped(field_lake, capsysbinary):
    from lcspark.cli.app import main

    with pytest.raises(SystemExit):
        main(["sql", "SELECT * FROM scores", "--lake", str(field_lake), "--format", "parquet"])
    assert (
        len(pq.read_table(io.BytesIO(capsysbinary.readouterr().out))) == Lake(field_lake).dataset("scores").count_rows()
    )


def test_a_table_says_when_it_is_cut_short_and_no_rows_are_valid_output(field_lake, run_cli):
    _, out, err = run_cli("sql", "SELECT time FROM scores", "--lake", field_lake)
    assert len(out.splitlines()) == 1002
    assert "The first 1,000 rows" in err
    nothing = ("sql", "SELECT well FROM events WHERE false", "--lake", field_lake, "--format")
    assert [run_cli(*nothing, form)[1].strip() for form in ("json", "csv")] == ["[]", "well"]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("DELETE FROM events", "only reads"),
        ("COPY events TO '{folder}/out.csv'", "only reads"),
        ("COPY events TO '{folder}/out.csv'; SELECT 1", "only reads"),
        ("SET enable_external_access = true; SELECT 1", "only reads"),
        ("DROP VIEW events; SELECT 1", "only reads"),
        ("CREATE TABLE kept AS PIVOT events ON well", "only reads"),
        ("COPY (PIVOT events ON well) TO '{folder}/out.csv'", "only reads"),
        ("EXPLAIN ANALYZE COPY events TO '{folder}/out.csv'", "disabled"),
        ("SELECT 'Br\udcf8nn'", "not UTF-8"),
        ("SELECT * FROM read_text('{folder}/*')", "disabled"),
        ("SELECT * FROM evnts", "tables are: daily, event_changes, events"),
        ("SELEC 1", "syntax error"),
        ("losses", "losses_by_month"),
        ("SELECT 'infinity'::TIMESTAMPTZ", "cast it to TEXT"),
        ("SELECT well::INT FROM scores", "Could not convert"),
    ],
)
def test_a_refused_query_changes_nothing(field_lake, run_cli, tmp_path, query, message):
    before, kept = files_under(field_lake), tmp_path / "kept.csv"
    kept.write_text("earlier")
    code, _, err = run_cli("sql", query.format(folder=tmp_path), "--lake", field_lake, "--out", kept)
    assert code == 2
    assert message in err
    assert files_under(field_lake) == before
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]


@pytest.mark.parametrize("name", ["losses_by_month", "losses_by_depth", "losses_by_rig_state"])
def test_the_named_totals_agree_with_the_events(field_lake, events, name):
    totals = sql(name, field_lake)
    assert totals.events.sum() == 4
    assert totals.volume_m3.sum() == pytest.approx(sum(event.volume_m3 for event in events.values()), abs=0.01)


def test_coverage_counts_a_gap_at_its_length(field_lake):
    hours = sql("coverage", field_lake).set_index(["well", "coverage"]).hours
    assert hours["gappy", "no_data"] == pytest.approx(3, abs=0.05)
    assert hours["gappy"].sum() == pytest.approx(30, abs=0.05)


def test_an_event_falls_on_the_day_of_its_wells_clock(field_lake, events):
    days = sql("SELECT event_id, day::TEXT AS day FROM judged_events", field_lake).set_index("event_id").day
    assert (days[events["early"].event_id], days[events["big"].event_id]) == ("2025-03-01", "2025-03-02")


def test_verdicts_filled_into_the_export_reach_the_totals_and_survive_another_model(lake, events, run_cli, tmp_path):
    assert run_cli("sql", "to_review", "--lake", lake, "--out", tmp_path / "review.csv")[0] == 0
    review = pd.read_csv(tmp_path / "review.csv")
    review["verdict"] = review.event_id.map({events["big"].event_id: "dismissed"})
    review.to_csv(tmp_path / "review.csv", index=False)
    assert run_cli("label", tmp_path / "review.csv", "--lake", lake)[0] == 0
    assert run_cli("label", "--confirm", events["open"].event_id, "--lake", lake)[0] == 0
    # As if a rescoring had moved each alarm, and so changed its id.
    Lake(lake).update("verdicts", VERDICTS, lambda rows: rows.set_column(4, "event_id", [["old"] * len(rows)]))
    nightly(Lake(lake), model=other_model(tmp_path / "model"))

    totals = sql("losses_by_month", lake).set_index("well")
    assert totals.loc["heavy", ["events", "confirmed", "dismissed"]].tolist() == [1, 0, 1]
    assert totals.volume_m3["heavy"] == pytest.approx(events["early"].volume_m3, rel=0.2)
    assert totals.confirmed[HOSTILE] == 1
    assert sorted(sql("to_review", lake).well) == ["gappy", "heavy"]


def test_a_candidates_tables_go_by_their_paths(lake):
    nightly(Lake(lake), folder="candidates/twin-1")
    assert sql('FROM "candidates/twin-1/events" ORDER BY 1', lake).equals(sql("FROM events ORDER BY 1", lake))


def test_a_lake_that_is_not_scored_yet_says_what_to_run(run_cli, tmp_path):
    (tmp_path / "in.csv").write_text(as_csv(steady_well("A", 0.1)))
    run_cli("ingest", tmp_path / "in.csv", "--lake", tmp_path / "lake")
    (tmp_path / "lake/verdicts/_delta_log").mkdir(parents=True)  # as a run killed while creating it leaves
    assert not Lake(tmp_path / "lake").has("verdicts")
    for query in ("losses_by_month", "SELECT * FROM Scores"):
        code, _, error = run_cli("sql", query, "--lake", tmp_path / "lake")
        assert (code, error.strip().endswith("run `lcspark nightly` first")) == (2, True)


def test_every_column_and_named_query_is_documented(lake, run_cli):
    schemas = {"labels": LABELS, "verdicts": VERDICTS, "models": MODELS, "promotions": PROMOTIONS, "trials": TRIALS}
    schemas["rehearsals"] = REHEARSALS
    for name, schema in schemas.items():
        Lake(lake).ensure(name, schema)
    text = (DOCS / "tables.md").read_text(encoding="utf-8")
    sections = {part.split("`")[0]: part for part in re.split(r"\n### `", text)[1:]}
    sections["judged_events"] += sections["events"]
    sections["event_changes"] += sections["events"]
    sections |= dict.fromkeys(CONTEXT, (DOCS / "context.md").read_text(encoding="utf-8").partition("## Tables")[2])
    columns = sql("SELECT table_name, column_name FROM information_schema.columns", lake)
    assert {"readings", "judged_events", "labels"} <= set(columns.table_name)
    assert [(table, name) for table, name in columns.values if f"`{name}`" not in sections[table]] == []
    assert [name for name in CHANGES.names if f"`{name}`" not in sections['"candidates/MODEL/changes"']] == []
    by_family = {*feature_directions(), *(f"raw_{channel}" for channel in CHANNELS)}
    assert [name for name in {*window_schema().names} - by_family if f"`{name}`" not in sections["features"]] == []
    help_text = run_cli("sql", "--help")[1]
    assert [name for name in named_queries() if f"`{name}`" not in text or name not in help_text] == []


@pytest.mark.parametrize(
    "condition", ["confidence = 'likely'", "volume_m3 > 3", "end_time IS NULL", "status != 'ended'"]
)
def test_a_filter_on_a_column_with_no_statistics_misses_no_row(field_lake, condition):
    counted = sql(f"SELECT sum(({condition})::INT) AS rows FROM events", field_lake).rows[0]
    assert len(sql(f"FROM events WHERE {condition}", field_lake)) == counted > 0


def test_oilfield_units_name_the_columns_that_stay_metric(field_lake, run_cli):
    query = """SELECT peak_probability, count(*) AS n, sum(volume_m3), sum(volume_m3) AS lost,
                      sum(volume_m3) AS lost_m3, 6.29 * sum(volume_m3) AS own_bbl FROM events GROUP BY ALL"""
    assert "units: sum(volume_m3), lost. " in run_cli("sql", query, "--lake", field_lake, "--units", "oilfield")[2]
    with pytest.warns(UserWarning, match="not converted"):
        sql(query, field_lake, units="oilfield")
    for quiet in ((query,), ("coverage", "--units", "oilfield")):
        assert "not converted" not in run_cli("sql", *quiet, "--lake", field_lake)[2]
