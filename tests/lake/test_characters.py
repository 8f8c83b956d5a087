"""Every character in a lake's path, or in a candidate's name, either works or is refused before any write."""

import json
import string

import pytest

from lcspark.lake import Lake
from tests.lake.seaweed import s3_server
from tests.lake.support import delta_rows, export, files_under, other_model, rig

REFUSED = ["[", "]", "|", "\\", "\t", "\n", "\x01", "\x7f", "\udcff", "%20"]
REFUSED_ON_S3 = [*REFUSED, "#", "?", "\x85", "//", "/./", "/../"]
OTHERS = [*string.punctuation.replace("/", ""), " ", "é", "井", "😀", "\xa0", "%zz"]


def all_but(refused):
    """One name that holds every other character."""
    return "".join(text for text in OTHERS if text not in refused)


@pytest.fixture
def log(tmp_path):
    return export(tmp_path / "A.parquet", rig("A", 1))


def model_called(label, folder):
    manifest = other_model(folder) / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"label": label}))
    return folder


def assert_works(run_cli, log, place, name):
    model = model_called(name, log.with_name("model"))
    for command in (
        ["ingest", log],
        ["nightly", "--no-spark"],
        ["models", "try", model],
        ["compact", "--keep-hours=0"],
    ):
        code, _, error = run_cli(*command, "--lake", place)
        assert code == 0, error
    lake = Lake(place)
    (candidate,) = lake.files.names("candidates")
    assert candidate.startswith(name)
    for table in ("scores", f"candidates/{candidate}/scores"):
        query = f"""SELECT count(*) FROM "{table.replace('"', '""')}" """
        assert run_cli("sql", query, "--lake", place, "--format", "csv")[1].split()[-1] == "720"
        assert len(delta_rows(lake, table)) == 720


@pytest.mark.slow
def test_all_other_characters_work(run_cli, log, tmp_path):
    assert_works(run_cli, log, tmp_path / all_but(REFUSED), all_but(REFUSED))


@pytest.mark.parametrize("text", REFUSED)
def test_a_folder_that_delta_misreads_is_refused(text, run_cli, log, tmp_path):
    for command in (["ingest", log, "--lake"], ["demo", "--no-spark", "--out"]):
        code, _, error = run_cli(*command, tmp_path / f"a{text}b")
        assert code == 2 and f"misreads the {text!r}" in error
    assert list(tmp_path.iterdir()) == [log]


def test_it_is_the_full_path_that_counts(run_cli, log, tmp_path, monkeypatch):
    (folder := tmp_path / "[2024]").mkdir()
    monkeypatch.chdir(folder)
    assert run_cli("ingest", log, "--lake", "lake")[0] == 2
    assert not list(folder.iterdir())


@pytest.mark.slow
def test_a_candidates_name_that_delta_misreads_is_refused(run_cli, log, tmp_path):
    lake = tmp_path / "lake"
    assert run_cli("ingest", log, "--lake", lake)[0] == run_cli("nightly", "--no-spark", "--lake", lake)[0] == 0
    before = files_under(lake)
    for text in [*REFUSED, "/", "/../"]:
        code, _, error = run_cli("models", "try", model_called(f"a{text}b", tmp_path / "model"), "--lake", lake)
        assert code == 2 and "label" in error
    assert files_under(lake) == before


@pytest.mark.slow
def test_on_s3(run_cli, log, tmp_path_factory):
    with s3_server(tmp_path_factory.mktemp("s3")):
        for text in REFUSED_ON_S3:
            code, _, error = run_cli("ingest", log, "--lake", f"s3://field/a{text}b")
            assert code == 2 and "misreads" in error
        assert Lake("s3://field", create=True).files.names() == []
        assert_works(run_cli, log, f"S3A://field/{all_but(REFUSED_ON_S3)}/", all_but(REFUSED_ON_S3))
