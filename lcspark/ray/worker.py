"""What each Ray Train worker runs."""

import hashlib
import json
import socket
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import ray
import ray.train
import ray.train.torch
import torch
from ray.train.backend import Backend
from ray.train.collective import broadcast_from_rank_zero
from safetensors.torch import load_file, save_file

from lcspark.lake.store import Store
from lcspark.models.neural.fitting import DivergedError, Snapshot, Worker
from lcspark.ray.fit_files import DIVERGED, FITTED, PROGRESS

_SNAPSHOT = "snapshot.safetensors"
_PROGRESS_S = 1


@dataclass(frozen=True)
class Assignment:
    estimator: Any
    data: ray.ObjectRef  # the arguments of its `fit`, which workers on one node share
    store: Store
    folder: str  # in the store, for FITTED, PROGRESS and DIVERGED
    checkpoint_steps: int  # in steps and not seconds, since all workers must agree when one is due


class _NoProcessGroup(Backend):
    share_cuda_visible_devices = True


class JoinedByWorkers(ray.train.torch.TorchConfig):
    """Ray's own process group would listen on every address of the machine, so the workers make theirs."""

    @property
    def backend_cls(self) -> type[Backend]:
        return _NoProcessGroup


def _join_process_group(rank: int, size: int, device: torch.device) -> None:
    """The first worker listens on its node's address alone, which for a local cluster is loopback."""
    listener = None if rank else socket.create_server((ray.util.get_node_ip_address(), 0))
    host, port = broadcast_from_rank_zero(listener and listener.getsockname()[:2])
    descriptor = listener.detach() if listener else None
    meeting = torch.distributed.TCPStore(host, port, size, not rank, master_listen_fd=descriptor, use_libuv=False)
    torch.distributed.init_process_group(
        "nccl" if device.type == "cuda" else "gloo", store=meeting, rank=rank, world_size=size
    )


def fit_share(config: dict[str, Assignment]) -> None:
    job, context = config["assignment"], ray.train.get_context()
    rank, told, resume_from = context.get_world_rank(), 0.0, None
    if checkpoint := ray.train.get_checkpoint():
        with checkpoint.as_directory() as folder:
            resume_from = {name: it.clone() for name, it in load_file(Path(folder, _SNAPSHOT)).items()}

    def after_step(done: int, total: int, snapshot: Callable[[], Snapshot]) -> None:
        nonlocal told
        if done % job.checkpoint_steps == 0 and done < total:
            _report(done, None if rank else snapshot())
        if not rank and time.monotonic() > told + _PROGRESS_S:
            job.store.write(f"{job.folder}/{PROGRESS}", json.dumps([done, total]).encode())
            told = time.monotonic()

    # Ray hands out a GPU that it finds even to a build of PyTorch that cannot use one.
    device = ray.train.torch.get_device() if torch.cuda.is_available() else torch.device("cpu")
    worker = Worker(rank, context.get_world_size(), device, resume_from, after_step)
    _join_process_group(rank, worker.world_size, worker.device)
    try:
        job.estimator.fit(**ray.get(job.data), worker=worker)
    except DivergedError as error:  # raised, it would only be tried again
        job.store.write(f"{job.folder}/{DIVERGED}", str(error).encode())
        return
    own = hashlib.sha256(b"".join(weight.tobytes() for weight in job.estimator.weights().values())).hexdigest()
    digests = [own] * worker.world_size
    torch.distributed.all_gather_object(digests, own)
    if set(digests) != {own}:
        raise RuntimeError("the workers ended with different weights; give them the same kind of processor")
    if not rank:
        job.store.write(f"{job.folder}/{FITTED}", job.estimator.to_bytes())


def _report(done: int, snapshot: Snapshot | None) -> None:
    with tempfile.TemporaryDirectory() as folder:
        if snapshot:
            save_file(snapshot, Path(folder, _SNAPSHOT))
        ray.train.report({"done": done}, ray.train.Checkpoint.from_directory(folder) if snapshot else None)
