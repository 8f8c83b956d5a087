import pytest

from lcspark.lake import Lake
from lcspark.lake.intake import intake_ledger
from lcspark.workflows.ingest import appending
from tests.workflows.ingest.field import pits


def test_nights_add_small_files_that_are_then_joined(field, monkeypatch):
    monkeypatch.setattr(appending, "_MOST_SMALL_FILES", 2)
    counts = []
    for night in range(4):
        field.save(f"{night}.csv", pits(range(10 * night, 10 * night + 10)), "A")
        field.ingest()
        counts.append(len(intake_ledger(Lake(field.lake)).contents.wells["A"].files))
    assert counts == [1, 2, 1, 2]
    assert field.readings() == {"A": pits(range(40))}


@pytest.mark.slow
def test_a_night_that_was_copied_can_be_corrected_and_withdrawn(field):
    for night in range(2):
        last = field.save(f"{night}.csv", pits(range(10 * night, 10 * night + 10)), "A")
        field.ingest()
    field.save("fix.csv", {9: 1.0, 10: 2.0}, "A")
    field.ingest()
    assert field.readings() == {"A": pits(range(20)) | {9: 1.0, 10: 2.0}}
    field.run("withdraw", last)
    assert field.readings() == {"A": pits(range(10)) | {9: 1.0, 10: 2.0}}
