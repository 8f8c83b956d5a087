"""All that the detector remembers of a well, and its saved form."""

import copy
import io
import json
import zipfile
import zlib
from dataclasses import asdict, dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from lcspark.detector.alarm import Alarm
from lcspark.detector.by_name import copy_records, from_dict
from lcspark.detector.day import Day
from lcspark.detector.model import Model
from lcspark.detector.status import Reason
from lcspark.detector.tracing import Tracer
from lcspark.domain.errors import InputError
from lcspark.domain.settings import WellSettings

# Every field is restored by its name, so adding one with a default, or dropping one, needs no new format.
FORMAT = 2
_FORMAT_1_LAYOUTS = Path(__file__).with_name("state_format_1.json")  # which that format did not save; never edit it
_BUNDLED = "bundled"  # the label of every release's own model
_LEARNED = "learned/"


@dataclass
class State:
    well: str
    model: Model
    settings: WellSettings
    tracer: Tracer
    alarm: Alarm = field(default_factory=Alarm)
    day: Day | None = None
    learned: dict[str, np.ndarray] = field(default_factory=dict)  # the model's own memory of this well
    # The last tick's verdict stands for the bins up to the next one.
    status: int = Reason.WARMING_UP
    probability: float = 0.0

    def copy(self) -> "State":
        twin = copy.copy(self)
        twin.tracer = copy.copy(self.tracer)
        twin.tracer.memory = self.tracer.memory.view(np.uint8).copy().view(self.tracer.memory.dtype)
        twin.alarm, twin.day = replace(self.alarm, event=copy.copy(self.alarm.event)), copy.copy(self.day)
        twin.learned = {name: array.copy() for name, array in self.learned.items()}
        return twin

    def to_bytes(self) -> bytes:
        facts = {
            "format": FORMAT,
            "well": self.well,
            "model": self.model.name,
            "settings": self.settings.model_dump(mode="json"),
            "alarm": asdict(self.alarm),
            "day": self.day and asdict(self.day),
            "status": self.status,
            "probability": self.probability,
        }
        arrays: dict[str, np.ndarray] = {
            "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
            "layouts": np.frombuffer(_described(self.tracer.memory.dtype, self.tracer.past_ticks.dtype), np.uint8),
            "memory": self.tracer.memory.view(np.uint8),
            "past_ticks": self.tracer.past_ticks.view(np.uint8),
            "past_bins": self.tracer.past_bins,
            **{_LEARNED + name: array for name, array in self.learned.items()},
        }
        np.savez(saved := io.BytesIO(), allow_pickle=False, **arrays)
        return saved.getvalue()


def start(well: str, model: Model, settings: WellSettings | None = None) -> State:
    return State(well, model, settings or WellSettings(), Tracer(model.scorer.channels, model.scorer.history))


def restore(data: bytes, model: Model) -> State:
    """The state that `to_bytes` saved, in this release or an earlier one.

    This model must have scored it, except that the bundled model takes over from another release's.
    """
    facts, arrays = _opened(data)
    is_same_model = facts["model"] == model.name
    if not is_same_model and not _label(facts["model"]) == _label(model.name) == _BUNDLED:
        raise InputError(f"the saved state belongs to the model {facts['model']}; use that one, or start again")
    settings = {name: value for name, value in facts["settings"].items() if name in WellSettings.model_fields}
    state = start(facts["well"], model, WellSettings.model_validate(settings))
    layouts = _layouts(arrays["layouts"].tobytes() if facts["format"] > 1 else None)
    copy_records(arrays["memory"].view(layouts["memory"]), state.tracer.memory)
    copy_records(arrays["past_ticks"].view(layouts["past_ticks"]), state.tracer.past_ticks)
    state.alarm, state.day = from_dict(Alarm, facts["alarm"]), facts["day"] and from_dict(Day, facts["day"])
    state.status, state.probability = facts["status"], facts["probability"]
    if is_same_model:  # these two mean nothing to another
        state.tracer.past_bins = arrays["past_bins"]
        state.learned = {name.removeprefix(_LEARNED): arrays[name] for name in arrays if name.startswith(_LEARNED)}
    return state


def scored_by(data: bytes) -> str:
    """The name of the model in a saved state."""
    return _opened(data)[0]["model"]


def _opened(data: bytes) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
    try:
        arrays = dict(np.load(io.BytesIO(data), allow_pickle=False))
        facts = json.loads(arrays["facts"].tobytes())
    except (ValueError, KeyError, EOFError, zipfile.BadZipFile) as error:
        raise InputError(f"the saved state is damaged ({error}); score the well again from its start") from None
    if facts["format"] > FORMAT:
        raise InputError("the saved state is from a newer lcspark; upgrade to carry on from it")
    return facts, arrays


def _label(model_name: str) -> str:
    return model_name.rpartition("-")[0]


@cache
def _described(memory: np.dtype, past_ticks: np.dtype) -> bytes:
    """The name, type and place of every field in the tracer's records, which are saved as their bytes."""
    layouts = {"memory": dtype_to_descr(memory), "past_ticks": dtype_to_descr(past_ticks)}
    return zlib.compress(json.dumps(layouts).encode())


@cache
def _layouts(described: bytes | None) -> dict[str, np.dtype]:
    text = zlib.decompress(described) if described else _FORMAT_1_LAYOUTS.read_bytes()
    return {name: descr_to_dtype(fields) for name, fields in json.loads(text).items()}
