import shutil

import pytest

from lcspark import detector
from lcspark.detector.status import Reason
from lcspark.domain.rig_states import Fault, RigState
from tests.detector.stored_outputs import OTHER_MODELS, STORE, STORED, differences, load, outputs, store_again


def test_outputs_move_only_with_the_scoring_version():
    stored, version = load()
    assert version == detector.SCORING_VERSION, f"The stored outputs are of scoring version {version}. Run `{STORE}`."
    if moved := "\n".join(differences(outputs(), stored)):
        pytest.fail(
            f"The detector's outputs have moved under scoring version {version}:\n{moved}\n"
            "If that is meant, raise SCORING_VERSION in lcspark/detector/stepping.py, so that lakes are rescored. "
            f"Then run `{STORE}`.",
            pytrace=False,
        )


def test_outputs_are_stored_again_only_under_a_higher_version(tmp_path, monkeypatch):
    folder = shutil.copytree(STORED, tmp_path / "stored")
    moved, version = load(folder)
    moved["daily"].loc[0, "volume_m3"] += 0.01
    monkeypatch.setattr("tests.detector.stored_outputs.outputs", lambda: moved)

    monkeypatch.setattr(detector, "SCORING_VERSION", version)
    with pytest.raises(SystemExit, match="raise SCORING_VERSION"):
        store_again(folder)
    assert [line.split(":")[0] for line in differences(moved, load(folder)[0])] == ["daily.volume_m3"]

    monkeypatch.setattr(detector, "SCORING_VERSION", higher := str(int(version) + 1))
    store_again(folder)
    stored, version = load(folder)
    assert (version, list(differences(moved, stored))) == (higher, [])


def test_the_stored_wells_reach_every_status_fault_rig_state_severity_and_model():
    stored, _ = load()
    words = set(" ".join(stored["scores"]["status"].unique()).replace(":", "").replace(",", "").split())
    assert {kind.name.lower() for kind in (*Reason, *Fault)} - words == {"none"}
    assert set(stored["scores"]["rig_state"]) == {state.name.lower() for state in RigState}
    assert set(stored["events"]["severity"]) == {"seepage", "partial", "severe", "total"}
    assert stored["events"]["ballooning"].any()
    assert stored["scores"].dropna(subset="probability")["model"].nunique() == 1 + len(OTHER_MODELS)
