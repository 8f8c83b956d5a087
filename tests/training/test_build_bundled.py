from lcspark.training.build_bundled import build, simulated_windows
from tests.detector.plain_rig import PlainRig, l_min


def test_a_small_rebuild_learns_to_find_a_loss(tmp_path, run_cli):
    model = build(simulated_windows(150), tmp_path / "model")
    kinds = {kind for name in model.scorer.features for kind in ("shapelet", "_d3", "pit_fall") if kind in name}
    assert len(kinds) == 3
    rig = PlainRig(paddle_noise=0.3)  # too rough a paddle to ring by itself
    rig.lose(l_min(80), 120, 160)
    rig.readings().to_parquet(tmp_path / "well.parquet")
    _, said, _ = run_cli("scan", tmp_path / "well.parquet", "--model", model.folder, "--out", tmp_path / "out")
    assert said.startswith("Found 1 loss event")
