"""Another tool edits the lake's tables."""

import json
import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest
from deltalake import DeltaTable, Field, write_deltalake

import lcspark
from lcspark.lake import Lake, edits
from lcspark.lake.intake import intake_ledger
from lcspark.lake.scoring import scoring_ledger
from lcspark.lake.tables import PRIVATE
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.job import nightly
from tests.lake.support import assert_same_as_scan, export, files_under, rig, slow_but

WELL = ("A", 30)  # it has a loss


def rows_of(path):
    table = DeltaTable(path)
    return pa.table(table.scan()).cast(pa.schema(table.schema().to_arrow()))


def overwritten(change, **options):
    return lambda path: write_deltalake(
        path, change(rows_of(path)), mode="overwrite", schema_mode="overwrite", **options
    )


def renamed(column):
    return overwritten(lambda rows: rows.rename_columns({column: "other"}))


def retyped(column, kind):
    return overwritten(lambda rows: rows.drop_columns(column).append_column(column, rows[column].cast(kind)))


def with_property(name, value="true"):
    return lambda path: DeltaTable(path).alter.set_table_properties({f"delta.{name}": value})


def with_features(reader, writer):
    """As Databricks turns on features that deltalake lacks."""
    protocol = {"minReaderVersion": 3 if reader else 1, "minWriterVersion": 7, "writerFeatures": reader + writer}
    action = json.dumps({"protocol": protocol | ({"readerFeatures": reader} if reader else {})})
    return lambda path: (path / f"_delta_log/{DeltaTable(path).version() + 1:020}.json").write_text(action)


def renamed_and_vacuumed(path):
    renamed("volume_m3")(path)
    DeltaTable(path).vacuum(0, dry_run=False, enforce_retention_duration=False)


FORMS = {
    "deletion vectors": with_property("enableDeletionVectors"),
    "column mapping": with_property("columnMapping.mode", "name"),
    "append only": with_property("appendOnly"),
    "constraint": lambda path: DeltaTable(path).alter.add_constraint({"named": "well != ''"}),
    "added column": lambda path: DeltaTable(path).alter.add_columns([Field("note", "string")]),
}
PARTITIONED = overwritten(lambda rows: rows, partition_by=["well"])
ROW_TRACKING = with_features([], ["rowTracking", "domainMetadata"])
RESULT_EDITS = FORMS | {
    "renamed column": renamed("volume_m3"),
    "renamed and vacuumed": renamed_and_vacuumed,
    "dropped column": overwritten(lambda rows: rows.drop_columns("volume_m3")),
    "changed type": retyped("volume_m3", pa.string()),
    "partitioned": PARTITIONED,
    "rows deleted": lambda path: DeltaTable(path).delete(),
    "rows changed": lambda path: DeltaTable(path).update({"volume_m3": "0.0"}),
    "rows added": lambda path: write_deltalake(path, rows_of(path), mode="append"),
    "rolled back": lambda path: DeltaTable(path).restore(0),
    "row tracking": ROW_TRACKING,
    "unknown feature": with_features(["notYetInvented"], []),
}


@pytest.fixture(scope="module")
def scored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scored")
    lake = Lake(folder / "lake", create=True)
    ingest([export(folder / "A.parquet", rig(*WELL))], lake)
    assert nightly(lake).events
    return folder / "lake"


@pytest.fixture
def lake(scored, tmp_path):
    return shutil.copytree(scored, tmp_path / "lake")


@pytest.fixture
def run(run_cli, lake):
    return lambda *command: run_cli(*command, "--lake", lake)


def form_of(path):
    table = DeltaTable(path)
    return table.schema(), table.protocol(), table.metadata().partition_columns, table.metadata().configuration


def test_every_table_that_a_ledger_publishes_is_known_as_such(lake):
    ledgers = intake_ledger(Lake(lake)), scoring_ledger(Lake(lake)), scoring_ledger(Lake(lake), "candidates/other")
    for table in (table for ledger in ledgers for table in ledger.contents.files()):
        assert edits.is_published(table.name) != table.name.startswith(PRIVATE)


@pytest.mark.parametrize("edit", slow_but(RESULT_EDITS, "renamed column", "deletion vectors"))
def test_a_result_table_is_refused_until_the_next_run_restores_it(edit, lake, scored, run, tmp_path):
    losses, report = run("sql", "losses_by_month"), run("report", "--out", tmp_path / "report")
    RESULT_EDITS[edit](lake / "events")
    for query in ("losses_by_month", "SELECT sum(volume_m3) FROM events"):
        code, out, error = run("sql", query)
        assert (code, out) == (2, "") and "events; `lcspark nightly` restores it" in error
    meanwhile = run("report", "--out", tmp_path / "report")
    assert "`lcspark nightly` restores it" in meanwhile[2] if "vacuumed" in edit else meanwhile == report

    assert run("nightly", "--no-spark")[0] == 0
    assert run("sql", "losses_by_month") == losses
    assert form_of(lake / "events") == form_of(scored / "events")
    assert rows_of(lake / "events") == rows_of(scored / "events")


def test_a_run_killed_while_it_restores_a_table_leaves_no_zeros(lake, run, monkeypatch):
    losses = run("sql", "losses_by_month")
    FORMS["deletion vectors"](lake / "events")
    with monkeypatch.context() as patch:
        patch.setattr(DeltaTable, "create_write_transaction", lambda *_, **__: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            run("nightly", "--no-spark")
    assert not len(rows_of(lake / "events")) and run("sql", "losses_by_month")[0] == 2
    assert run("nightly", "--no-spark")[0] == 0
    assert run("sql", "losses_by_month") == losses


def test_optimising_and_harmless_properties_refuse_nothing_and_the_properties_stay(lake, run):
    losses = run("sql", "losses_by_month")
    for table in ("events", "readings"):
        DeltaTable(lake / table).optimize.z_order(["well"])
        with_property("logRetentionDuration", "interval 90 days")(lake / table)
    assert run("sql", "losses_by_month") == losses
    assert run("nightly", "--no-spark")[0] == 0
    assert "delta.logRetentionDuration" in DeltaTable(lake / "events").metadata().configuration


def delete_with_a_deletion_vector(path):
    """As Spark does: the same file is listed again, with a note of the rows to skip."""
    FORMS["deletion vectors"](path)
    (file,) = pa.table(DeltaTable(path).get_add_actions()).to_pylist()
    same = {"path": file["path"], "size": file["size_bytes"], "partitionValues": {}, "dataChange": True}
    vector = {"storageType": "u", "pathOrInlineDv": "0" * 20, "offset": 1, "sizeInBytes": 36, "cardinality": 2}
    actions = [{"remove": same}, {"add": same | {"modificationTime": 0, "deletionVector": vector}}]
    (path / f"_delta_log/{DeltaTable(path).version() + 1:020}.json").write_text("\n".join(map(json.dumps, actions)))


@pytest.mark.parametrize(
    ("edit", "version"),
    slow_but(
        [
            (lambda path: DeltaTable(path).delete("well = 'A'"), 1),
            (lambda path: DeltaTable(path).delete("spp > 1000"), 1),
            (lambda path: DeltaTable(path).restore(0), 1),
            (renamed("spp"), 1),
            (delete_with_a_deletion_vector, 2),
        ]
    ),
)
def test_rows_taken_out_of_readings_never_return_in_silence(edit, version, lake, run):
    edit(lake / "readings")
    before = files_under(lake / "readings")
    for command in (["nightly", "--no-spark"], ["compact"], ["sql", "SELECT count(*) FROM readings"]):
        code, _, error = run(*command)
        assert code == 2 and f"to version {version} " in error and "`lcspark withdraw`" in error
    assert files_under(lake / "readings") == before

    DeltaTable(lake / "readings").restore(version)
    assert run("withdraw", "--well", "A")[0] == run("nightly", "--no-spark")[0] == 0
    assert len(rows_of(lake / "readings")) == len(rows_of(lake / "events")) == 0


def test_deleting_the_folder_of_edited_readings_mends_them(lake, run):
    DeltaTable(lake / "readings").delete()
    shutil.rmtree(lake / "readings")
    assert run("nightly", "--no-spark")[0] == 0
    assert_same_as_scan(Lake(lake), rig(*WELL))


@pytest.mark.parametrize("edit", slow_but(FORMS))
def test_the_form_of_readings_is_restored(edit, lake, scored, run):
    FORMS[edit](lake / "readings")
    assert run("nightly", "--no-spark")[0] == 0
    assert form_of(lake / "readings") == form_of(scored / "readings")
    assert DeltaTable(lake / "readings").count() == len(rig(*WELL))


@pytest.fixture
def label(run, tmp_path):
    """Adds a loss in that hour of the well's log. The lake has one such label, and a verdict."""

    def label(hour):
        start, end = (rig(*WELL)["time"][720 * hour + row].as_py().isoformat() for row in (0, 100))
        (file := tmp_path / f"labels-{hour}.csv").write_text(f"well,start_time,end_time,label\nA,{start},{end},loss\n")
        return run("label", file)

    event = run("sql", "SELECT event_id FROM events", "--format", "csv")[1].split()[1].strip('"')
    assert label(1)[0] == run("label", "--dismiss", event)[0] == 0
    return label


KEPT_EDITS = FORMS | {"partitioned": PARTITIONED}


@pytest.mark.parametrize("edit", slow_but(KEPT_EDITS))
def test_labels_and_verdicts_outlive_a_change_of_form(edit, lake, run, label):
    judged = run("sql", "SELECT verdict FROM judged_events")
    for table in ("labels", "verdicts"):
        KEPT_EDITS[edit](lake / table)
    assert run("nightly", "--no-spark")[0] == label(2)[0] == run("compact", "--keep-hours", 0)[0] == 0
    assert run("sql", "SELECT verdict FROM judged_events") == judged and "dismissed" in judged[1]
    assert list(lcspark.sql("FROM labels", lake)["label"]) == ["loss", "loss"]


@pytest.mark.parametrize("edit", slow_but([edit for edit in FORMS if edit != "constraint"]))
def test_a_change_to_the_form_of_runs_stops_no_run(edit, lake, run):
    FORMS[edit](lake / "runs")
    assert run("nightly", "--no-spark")[0] == 0
    assert list(lcspark.sql("FROM runs", lake)["status"]) == ["ok"] * 3


def test_a_users_own_column_and_numbers_that_became_floats_are_kept(lake, label):
    retyped("tolerance_s", pa.float64())(lake / "labels")
    overwritten(lambda rows: rows.append_column("note", [["seen at the shakers"]]))(lake / "labels")
    assert label(2)[0] == 0
    labels = rows_of(lake / "labels").sort_by("start_time")
    assert labels["note"].to_pylist() == ["seen at the shakers", None]
    assert pc.count(labels["tolerance_s"]).as_py() == 2


@pytest.mark.parametrize(
    ("edit", "cause"),
    slow_but(
        [
            (renamed("label"), "dropped or renamed the column label"),
            (overwritten(lambda rows: rows.drop_columns("source")), "restore the table to version 1"),
            (retyped("start_time", pa.int64()), "changed the column start_time"),
            (ROW_TRACKING, "a Delta feature"),
        ]
    ),
)
def test_labels_that_cannot_be_used_are_refused_and_left_as_they_are(edit, cause, lake, run, label):
    edit(lake / "labels")
    before = files_under(lake / "labels")
    code, _, error = label(2)
    assert code == 2 and cause in error
    assert run("nightly", "--no-spark")[0] == run("compact")[0] == 0
    assert files_under(lake / "labels") == before


def test_verdicts_with_a_renamed_column_are_not_read_as_none(lake, run, label, tmp_path):
    renamed("verdict")(lake / "verdicts")
    for command in (["sql", "losses_by_month"], ["report", "--out", tmp_path / "report"]):
        code, _, error = run(*command)
        assert code == 2 and "renamed the column verdict" in error
