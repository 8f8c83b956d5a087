"""A lake's models: their folders, the `models` table that lists them, and which one is promoted."""

import json
import shutil
import tempfile
import weakref
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pyarrow as pa

from lcspark import detector
from lcspark.detector.model import MANIFEST
from lcspark.domain.errors import InputError
from lcspark.evaluation.judgement import Judgement
from lcspark.lake import Lake
from lcspark.lake.catalog import MODELS, PROMOTIONS
from lcspark.lake.tables import PRIVATE

BUNDLED = "bundled"
_FOLDERS = f"{PRIVATE}/models"


def promoted_model(lake: Lake) -> detector.Model:
    """The lake's promoted model, else the bundled one."""
    return find_model(lake, promoted_name(lake), is_path=False)


def promoted_name(lake: Lake) -> str:
    history = _history(lake.read("promotions", PROMOTIONS))
    return history[-1]["model"] if history else BUNDLED


def listed(lake: Lake) -> list[dict[str, Any]]:
    return lake.read("models", MODELS).sort_by("added_time").to_pylist()


def find_model(lake: Lake, name: str, is_path: bool = True) -> detector.Model:
    """By its name or the start of it, or "bundled". With `is_path` it may also be a model's folder."""
    if name == BUNDLED:
        return detector.load_model()
    names = [row["model"] for row in listed(lake)]
    if name not in names:
        if is_path and Path(name, MANIFEST).is_file():
            return detector.load_model(name)
        alike = [known for known in names if known.startswith(name)]
        if len(alike) != 1:
            problem = "more than one model starting" if alike else "no model"
            raise InputError(f"{lake.uri} has {problem} {name!r}; use one of {', '.join(alike or [BUNDLED, *names])}")
        name = alike[0]
    folder = Path(tempfile.mkdtemp(prefix="lcspark-model-"))
    try:
        for file in lake.files.names(f"{_FOLDERS}/{name}"):
            (folder / file).write_bytes(lake.files.read(f"{_FOLDERS}/{name}/{file}") or b"")
        model = detector.load_model(folder)
    except InputError as error:
        shutil.rmtree(folder)
        raise InputError(f"the lake's model {name} cannot be used: {error}, or run `lcspark models rollback`") from None
    weakref.finalize(model, shutil.rmtree, folder, True)
    return model


def register(lake: Lake, model: detector.Model) -> None:
    """Its files are stored before it is listed, so a listed model is whole."""
    if Path(model.name).name != model.name:
        raise InputError(f"the label of the model in {model.folder} holds a slash; correct its {MANIFEST}")
    for file in model_files(model):
        lake.files.write(f"{_FOLDERS}/{model.name}/{file.name}", file.read_bytes())
    settings, judgement = model.manifest.get("settings", {}), Judgement.recorded(model.manifest)
    row = {
        "model": model.name,
        "added_time": datetime.now(UTC),
        "kind": settings.get("model", model.manifest)["kind"],
        "settings": json.dumps(settings),
        "injected_losses": model.manifest.get("injected_losses", False),
    }
    if judgement:
        row |= judgement.numbers() | {"standing": judgement.standing}

    def change(table: pa.Table) -> pa.Table:
        return (
            table
            if model.name in table["model"].to_pylist()
            else pa.Table.from_pylist([*table.to_pylist(), row], MODELS)
        )

    lake.update("models", MODELS, change)


def model_files(model: detector.Model) -> list[Path]:
    return [*sorted(model.folder.glob("*.safetensors")), model.folder / MANIFEST]


def promote(lake: Lake, name: str, force: bool = False) -> str:
    """Gives its full name. A model's folder is first copied into the lake. A worse model takes `force`."""
    model = find_model(lake, name)
    if not force and (judgement := Judgement.recorded(model.manifest)) and judgement.standing == "worse":
        raise InputError(f"{model.name} {judgement.in_words}; add --force to promote it anyway")
    if name != BUNDLED:
        register(lake, model)
        name = model.name

    def change(table: pa.Table) -> pa.Table:
        history = _history(table)
        if name == (history[-1]["model"] if history else BUNDLED):
            return table
        return _extended(history, name, len(history) - 1 if history else None)

    lake.update("promotions", PROMOTIONS, change)
    return name


def roll_back(lake: Lake) -> str:
    """Undo the last promotion that still stands, and give the model now in use."""

    def change(table: pa.Table) -> pa.Table:
        history = _history(table)
        if not history or (history[-1]["follows"] is None and history[-1]["model"] == BUNDLED):
            raise InputError("there is no promotion to roll back: the lake uses the bundled model")
        if history[-1]["follows"] is None:
            return _extended(history, BUNDLED, None)
        earlier = history[history[-1]["follows"]]
        return _extended(history, earlier["model"], earlier["follows"])

    change(lake.read("promotions", PROMOTIONS))  # refuses before a table is made
    lake.update("promotions", PROMOTIONS, change)
    return promoted_name(lake)


def _history(table: pa.Table) -> list[dict[str, Any]]:
    return table.sort_by("number").to_pylist()


def _extended(history: list[dict[str, Any]], model: str, follows: int | None) -> pa.Table:
    row = {"number": len(history), "time": datetime.now(UTC), "model": model, "follows": follows}
    return pa.Table.from_pylist([*history, row], PROMOTIONS)
