"""What the lake assumes of a bucket, and output to one, against real servers."""

import base64
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

from lcspark.lake import Lake
from lcspark.lake.store import Store
from lcspark.workflows.ingest.job import ingest
from lcspark.workflows.nightly.compact import vacuum
from lcspark.workflows.nightly.job import nightly
from lcspark.workflows.review.query import sql
from tests.lake.support import assert_same_as_scan, export, rig

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scored(root, tmp_path_factory):
    lake, readings, folder = Lake(f"{root}/å lake+1", create=True), rig("A", 2), tmp_path_factory.mktemp("exports")
    ingest([export(folder / f"{start}.parquet", readings[start : start + 500]) for start in (0, 400, 900, 1400)], lake)
    nightly(lake)
    return lake


def test_conditional_writes_keep_racing_commits_apart(root):
    one = pa.table({"count": [1]})

    def add_one(_):
        Lake(f"{root}/racing", create=True).update("labels", one.schema, lambda rows: pa.concat_tables([rows, one]))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add_one, range(8)))
    assert len(Lake(f"{root}/racing").read("labels")) == 8


def test_a_file_that_is_written_again_is_never_seen_empty(root):
    store = Store(f"{root}/rewritten")
    with ThreadPoolExecutor(4) as pool:
        seen = set(pool.map(lambda _: store.write("a", b"whole") or store.read("a"), range(16)))
    assert (seen, store.names()) == ({b"whole"}, ["a"])


def test_small_files_are_ingested_scored_and_queried(scored):
    assert vacuum(scored, keep_hours=0) > 0
    assert_same_as_scan(scored, rig("A", 2))
    assert sql("coverage", scored.uri).hours.sum() == pytest.approx(2, abs=0.02)


def test_a_querys_rows_go_to_a_bucket_whole_or_not_at_all(root, scored, run_cli):
    def query(text, name="rows.csv"):
        return run_cli("sql", text, "--lake", scored.uri, "--out", f"{root}/out/{name}")[0]

    assert query("SELECT count(*) FROM readings") == 0
    assert query("SELECT CASE WHEN range < 2e5 THEN range ELSE error('late') END FROM range(200001)") != 0
    assert [query("SELECT 1", name) for name in ("", "../rows.csv")] == [2, 2]
    out = Store(f"{root}/out")
    assert (out.names(), out.read("rows.csv").split()[-1]) == (["rows.csv"], b"1440")


def test_a_report_in_a_bucket_has_the_files_of_a_local_one(root, scored, run_cli, tmp_path):
    out = Store(f"{root}/report")
    out.write("wells/gone-0123456789.html", b"the page of a well since withdrawn")
    out.write("wells/notes.txt", b"a user's own")
    assert run_cli("report", "--lake", scored.uri, "--out", tmp_path)[0] == 0
    code, said, _ = run_cli("report", "--lake", scored.uri, "--out", f"{out.uri}/")
    assert (code, f"{out.uri}/index.html" in said) == (0, True)
    local = {path.relative_to(tmp_path).as_posix() for path in tmp_path.rglob("*.*")}
    assert set(out.written("", recursive=True)) == local | {"wells/notes.txt"}
    assert out.read("wells/notes.txt") == b"a user's own" and b"</html>" in out.read("index.html")
    assert out.filesystem.open_input_file("index.html").metadata()["Content-Type"] == b"text/html"


def test_a_mistyped_bucket_is_refused_and_not_made(root, scored, run_cli, tmp_path):
    wrong = root.replace("field", "feild")
    for command in (
        ["ingest", tmp_path, "--lake", f"{wrong}/lake"],
        ["sql", "coverage", "--lake", scored.uri, "--out", f"{wrong}/coverage.csv"],
        ["report", "--lake", scored.uri, "--out", f"{wrong}/report"],
    ):
        code, _, error = run_cli(*command)
        assert (code, f"there is no bucket {wrong};" in error) == (2, True)


def test_a_wrong_secret_is_not_taken_for_a_missing_lake_or_file(root, run_cli, monkeypatch, tmp_path):
    wrong = base64.b64encode(b"the key of another account").decode()
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY" if root.startswith("s3") else "AZURE_STORAGE_ACCOUNT_KEY", wrong)
    for command in (["sql", "coverage", "--lake", f"{root}/racing"], ["ingest", root, "--lake", tmp_path]):
        code, _, error = run_cli(*command)
        assert (code, "cannot reach" in error, wrong in error) == (2, True, False)
