"""A later release, whose tables and ledgers have more columns, on the lake that 0.1.0 wrote."""

import json
import shutil
import subprocess
import sys
from datetime import timedelta

import pyarrow as pa
import pyarrow.compute as pc
import pytest

from lcspark.domain.tables import DAILY
from lcspark.lake import Lake, catalog
from lcspark.lake.intake import Intake
from lcspark.lake.ledger import Ledger
from lcspark.lake.series import DataFile, SeriesTable
from lcspark.lake.tables import FORMAT
from tests.lake.support import FORMAT_1, delta_rows, export, files_under, slow_but

# The command line, with a column `later` second in the results and in some small tables.
LATER_RELEASE = """
import sys
import pyarrow as pa

import lcspark.domain.labels as labels

def grow(module, *names):
    for name in names:
        setattr(module, name, getattr(module, name).insert(1, pa.field("later", pa.float64())))

grow(labels, "LABELS", "VERDICTS")
from lcspark.lake import scoring
for name, schema in scoring.RESULTS.items():
    scoring.RESULTS[name] = schema.insert(1, pa.field("later", pa.float64()))
from lcspark.lake import catalog
grow(catalog, "RUNS", "WELL_SETTINGS")
catalog._SCHEMAS.update(runs=catalog.RUNS, well_settings=catalog.WELL_SETTINGS)
from lcspark.cli.app import main
main(sys.argv[1:])
"""


@pytest.fixture
def old(tmp_path):
    return shutil.copytree(FORMAT_1 / "lake", tmp_path / "lake")


def stored_format(folder):
    return json.loads((folder / "_lcspark/format.json").read_text())["format"]


def later_release(*arguments):
    done = subprocess.run([sys.executable, "-c", LATER_RELEASE, *map(str, arguments)], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_reading_an_old_lake_writes_nothing(old, run_cli, tmp_path):
    before = files_under(old)
    assert run_cli("sql", "SELECT * FROM judged_events, daily, runs", "--lake", old)[0] == 0
    assert run_cli("report", "--lake", old, "--out", tmp_path / "report")[0] == 0
    assert run_cli("models", "list", "--lake", old)[0] == 0
    assert files_under(old) == before and stored_format(old) == 1


@pytest.mark.parametrize("command", slow_but([["nightly", "--no-spark"], ["compact"], ["withdraw", "--well", "A"]]))
def test_the_first_write_raises_the_format(old, run_cli, command):
    assert run_cli(*command, "--lake", old)[0] == 0
    assert stored_format(old) == FORMAT > 1


@pytest.mark.slow
def test_new_columns_are_null_in_sql_at_once_and_in_delta_after_a_run(old, tmp_path):
    shutil.copytree(old / "daily", old / "candidates/other/daily")
    rows = {"scores": 720, "daily": 2, "candidates/other/daily": 2, "well_settings": 1, "runs": 2}
    counts = ", ".join(f'(SELECT count(*) FROM "{name}" WHERE later IS NULL)' for name in rows)
    before = files_under(old)
    later_release("sql", f"SELECT {counts}", "--lake", old, "--out", tmp_path / "counts.csv")
    assert (tmp_path / "counts.csv").read_text().splitlines()[-1] == ",".join(map(str, rows.values()))
    assert files_under(old) == before

    lake = Lake(old)
    readings = lake.read("readings").drop_columns("source")
    next_hour = readings.set_column(1, "time", pc.add(readings["time"], timedelta(hours=1)))
    later_release("ingest", export(tmp_path / "next.parquet", next_hour), "--lake", old)
    assert {name: delta_rows(lake, name)["later"].null_count for name in rows} == rows | {"runs": 3}


def test_a_new_columns_values_reach_delta_beside_the_old_rows(old):
    daily = SeriesTable("daily", DAILY.insert(1, pa.field("later", pa.float64())))
    lake = Lake(old)

    class Days(Intake):
        days: tuple[DataFile, ...] = ()

        def files(self):
            return {daily: [("A", file) for file in self.days]}

    (stored,) = (old / "daily").glob("*.parquet")
    kept = DataFile(name=stored.name, size=stored.stat().st_size, rows=2)
    added = daily.write(lake.files, pa.table({"well": ["A"], "later": [2.5]}))
    Ledger(lake, "days", Days()).commit(Days(days=(kept, added)))
    assert delta_rows(lake, "daily").select(["later"]).sort_by("later")["later"].to_pylist() == [2.5, None, None]


def test_a_field_that_a_stored_ledger_lacks_takes_its_default_and_is_then_kept(old):
    class Later(Intake):
        later: int = 7

    ledger = Ledger(Lake(old), "readings", Later())
    assert ledger.contents.later == 7 and list(ledger.contents.wells) == ["A"]
    version = ledger.version
    ledger.commit(ledger.contents.model_copy(update={"later": 8}))
    again = Ledger(Lake(old), "readings", Later())
    assert (again.contents.later, again.version) == (8, version + 1)
    assert delta_rows(Lake(old), "_lcspark/ledgers/readings")["later"].to_pylist() == [b"8"]
    assert stored_format(old) == FORMAT


def test_a_small_table_is_read_and_changed_with_its_new_column(old):
    lake, later = Lake(old), catalog.RUNS.insert(1, pa.field("later", pa.float64()))
    assert lake.read("runs", later).schema == later
    row = pa.Table.from_pylist([{"later": 1.5}], later)
    lake.update("runs", later, lambda rows: pa.concat_tables([rows, row]))
    assert delta_rows(lake, "runs").select(["later"]).sort_by("later")["later"].to_pylist() == [1.5, None, None]
