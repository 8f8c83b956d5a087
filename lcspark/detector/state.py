"""All that the detector remembers of a well, and its saved form."""

import copy
import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from lcspark.detector import format_1
from lcspark.detector.alarm import Alarm
from lcspark.detector.by_name import copy_records, from_dict
from lcspark.detector.day import Day
from lcspark.detector.model import Model
from lcspark.detector.status import Reason
from lcspark.detector.tracing import Tracer
from lcspark.detector.tracker.compiling import ASIDE
from lcspark.detector.tracker.course import COURSE
from lcspark.detector.tracker.filters.unknowns import FILTER
from lcspark.domain.errors import InputError
from lcspark.domain.settings import WellSettings

# Every field is restored by its name, so adding one with a default, or dropping one, needs no new format.
FORMAT = 2
_FORMAT_1_LAYOUTS = Path(__file__).with_name("state_format_1.json")  # which that format did not save; never edit it
_BUNDLED = "bundled"  # the label of every release's own model
_LEARNED = "learned/"
_RECORDS = ("memory", "past_ticks", "verdict", "course", "filters")
VERDICT = np.dtype(
    [("status", "i8"), *((name, "f4") for name in ("probability", "returns_pct", "loss_rate_m3_h", "alarm_level"))]
)


@dataclass
class State:
    well: str
    model: Model
    settings: WellSettings
    tracer: Tracer
    alarm: Alarm = field(default_factory=Alarm)
    days: list[Day] = field(default_factory=list)  # today, after any that wait for an event to be final
    learned: dict[str, np.ndarray] = field(default_factory=dict)  # the model's own memory of this well
    # The last tick's, which stands for the bins up to the next one.
    verdict: np.ndarray = field(default_factory=lambda: np.array([(Reason.WARMING_UP, 0, np.nan, 0, 0)], VERDICT))

    def copy(self) -> "State":
        twin = copy.copy(self)
        twin.tracer = copy.copy(self.tracer)
        twin.tracer.memory = self.tracer.memory.view(np.uint8).copy().view(self.tracer.memory.dtype)
        twin.alarm, twin.days = self.alarm.copy(), [copy.copy(day) for day in self.days]
        twin.learned = {name: array.copy() for name, array in self.learned.items()}
        return twin

    def to_bytes(self) -> bytes:
        event = self.alarm.event and {name: it for name, it in vars(self.alarm.event).items() if name not in _RECORDS}
        facts = {
            "format": FORMAT,
            "well": self.well,
            "model": self.model.name,
            "settings": self.settings.model_dump(mode="json"),
            "alarm": vars(self.alarm) | {"event": event},
            "days": [vars(day) for day in self.days],
        }
        arrays: dict[str, np.ndarray] = {
            "facts": np.frombuffer(json.dumps(facts).encode(), np.uint8),
            "layouts": np.frombuffer(_described(*(records.dtype for records in _records(self).values())), np.uint8),
            **{name: records.view(np.uint8) for name, records in _records(self).items()},
            "past_bins": self.tracer.past_bins,
            **{_LEARNED + name: array for name, array in self.learned.items()},
        }
        np.savez(saved := io.BytesIO(), allow_pickle=False, **arrays)
        return saved.getvalue()


def start(well: str, model: Model, settings: WellSettings | None = None) -> State:
    ASIDE.begin()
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
    state.alarm = from_dict(Alarm, facts["alarm"])
    for name, records in _records(state).items():
        if name in arrays:
            copy_records(arrays[name].view(layouts[name]), records)
    if facts["format"] == 1:
        facts["days"] = [facts["day"]] if facts["day"] else []
        state.verdict["status"], state.verdict["probability"] = facts["status"], facts["probability"]
        state.alarm.event = facts["alarm"]["event"] and format_1.event_of(facts["alarm"]["event"], state.tracer)
    state.days = [from_dict(Day, day) for day in facts["days"]]
    if is_same_model:  # these two mean nothing to another
        state.tracer.past_bins = arrays["past_bins"]
        state.learned = {name.removeprefix(_LEARNED): arrays[name] for name in arrays if name.startswith(_LEARNED)}
    return state


def scored_by(data: bytes) -> str:
    """The name of the model in a saved state."""
    return _opened(data)[0]["model"]


def _records(state: State) -> dict[str, np.ndarray]:
    """The parts that are saved as their bytes, in the order of `_RECORDS`."""
    event = state.alarm.event
    tracked = (event.course, event.filters) if event else (np.zeros(0, COURSE), np.zeros(0, FILTER))
    return dict(zip(_RECORDS, (state.tracer.memory, state.tracer.past_ticks, state.verdict, *tracked), strict=True))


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
def _described(*kinds: np.dtype) -> bytes:
    """The name, type and place of every field in those records."""
    layouts = dict(zip(_RECORDS, map(dtype_to_descr, kinds), strict=True))
    return zlib.compress(json.dumps(layouts).encode())


@cache
def _layouts(described: bytes | None) -> dict[str, np.dtype]:
    text = zlib.decompress(described) if described else _FORMAT_1_LAYOUTS.read_bytes()
    return {name: descr_to_dtype(fields) for name, fields in json.loads(text).items()}
