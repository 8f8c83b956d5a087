import os
import subprocess
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

from lcspark import detector
from lcspark.lake import Lake
from lcspark.models import FusionNet
from lcspark.models.neural.fitting import DivergedError
from lcspark.ray.training import on_ray_train
from lcspark.workflows.learning.config import RaySettings
from lcspark.workflows.registry import listed

pytestmark = pytest.mark.ray
TRAINING = """
name = "tiny"
model = { kind = "fusion", windows = 200, settings = { iterations = 30, batch_size = 32 } }
recipe = { name = "network", window = 40 }
augmentation = { factor = 1, settings = { iterations = 4, hidden = 8, batch_size = 32 } }
ray = { workers = 2 }
evaluation = { tested = 0 }
"""
CASES, CLASSES = np.random.default_rng(0).normal(size=(64, 2, 20)), np.arange(64) % 2


def listening_addresses():
    """Of this process and all that it has started."""
    import ray  # noqa: F401, I001, since it brings its own psutil
    import psutil

    found = set()
    for process in psutil.Process().children(recursive=True):
        try:
            found |= {it.laddr.ip for it in process.net_connections("tcp") if it.status == "LISTEN"}
        except psutil.NoSuchProcess:
            continue
    return found


def test_a_job_trains_a_gan_and_a_network_on_two_workers(cluster, lake, tmp_path):
    """As `ray job submit` runs it: another process, told the cluster's address by its environment."""
    import ray

    (tmp_path / "train.toml").write_text(TRAINING)
    job = Path(__file__).parents[2] / "ray_jobs/train.py"
    command = [sys.executable, job, tmp_path / "train.toml", "--lake", lake.uri, "--out", tmp_path / "model"]
    environment = os.environ | {"RAY_ADDRESS": ray.get_runtime_context().gcs_address}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    assert run.returncode == 0, run.stderr
    assert all(words in run.stdout for words in ("TimeGAN on 2 worker(s): about", "FusionNet on 2", "discriminative"))
    model = detector.load_model(tmp_path / "model")
    assert [row["model"] for row in listed(lake)] == [model.name]
    assert model.manifest["generated"]["spread"] > 0
    assert (tmp_path / "model/generated.png").exists()
    assert not lake.files.names("_lcspark/fits")


def test_two_workers_split_each_batch_resume_after_a_crash_and_stay_on_loopback(cluster, tmp_path):
    """They end with the weights that one process gets from the whole batches, undisturbed."""
    log = tmp_path / "batches"

    class Crashing(FusionNet):
        def _run(self, step, steps, descents, seed, crew):
            def logged(number, draws):
                if number == 13 and not (tmp_path / f"crashed-{crew.rank}").exists():
                    (tmp_path / f"crashed-{crew.rank}").touch()
                    raise ConnectionError("the node was lost")
                step(number, draws)
                with log.open("a") as stream:
                    stream.write(f"{crew.rank} {number} {len(draws.places(1))}\n")

            super()._run(logged, steps, descents, seed, crew)

    settings, told, seen, ended = (
        {"iterations": 20, "batch_size": 16, "learning_rate": 1e-3},
        [],
        set(),
        threading.Event(),
    )

    def watch():
        while not ended.wait(0.1):
            seen.update(listening_addresses() if log.exists() else ())

    threading.Thread(target=watch, daemon=True).start()
    with on_ray_train(
        Lake(tmp_path / "lake", create=True), RaySettings(workers=2, checkpoint_s=1e-9), tell=told.append
    ) as engine:
        try:
            shared = engine.fit(Crashing(**settings), X=CASES, y=CLASSES)
        finally:
            ended.set()
        again = engine.fit(Crashing(**settings), X=CASES, y=CLASSES)
    batches = [tuple(map(int, line.split())) for line in log.read_text().splitlines() if line.endswith(" 8")]
    assert set(batches) == {(rank, number, 8) for rank in (0, 1) for number in range(20)}
    assert batches.count((0, 0, 8)) == 1  # it did not start again
    alone = FusionNet(**settings).fit(CASES, CLASSES)
    np.testing.assert_allclose(shared.decision_function(CASES), alone.decision_function(CASES), atol=1e-4)
    np.testing.assert_equal(again.weights(), shared.weights())
    assert "earlier run" in told[-1]
    assert {address.removeprefix("::ffff:") for address in seen} == {"127.0.0.1"}


def test_a_diverged_fit_fails_loudly(cluster, tmp_path):
    lake = Lake(tmp_path, create=True)
    with pytest.raises(DivergedError, match="FusionNet: the fit diverged"), on_ray_train(lake, RaySettings()) as engine:
        engine.fit(FusionNet(iterations=5, learning_rate=1e30), X=CASES, y=CLASSES)
    assert not lake.files.names("_lcspark/fits")
