"""One task of a rehearsal: a day of one well is scored as it is, and each loss branches off from it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from lcspark import detector
from lcspark.detector.day import smallest_visible_rate
from lcspark.detector.tracing import Traces
from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.grid import BIN_US
from lcspark.domain.tables import EVENTS, TIME
from lcspark.domain.times import ALWAYS, DAY_US, HOUR_US, MINUTE_US, between
from lcspark.lake.catalog import REHEARSALS
from lcspark.lake.intake import WellReadings
from lcspark.lake.scoring import ScoredWell
from lcspark.lake.store import Store
from lcspark.signals.balance.sheet import NO_PUMP_CHANNEL
from lcspark.simulate import TOTAL
from lcspark.simulate.chance import Chance
from lcspark.simulate.injection import AFTERMATH_MINUTES, Background, inject
from lcspark.simulate.losses import steady_loss
from lcspark.training.data.openings import CATCH_MINUTES
from lcspark.training.data.wells import read_files
from lcspark.training.rehearse.plan import PlannedLoss
from lcspark.training.rehearse.survey import ring_levels
from lcspark.workflows.nightly.score_well import PackedModel, last_save, unpack

_LONGEST_MINUTES, _LONGEST_TOTAL_MINUTES = 150, 60  # no crew pumps a total loss away for long
_BRANCH_US = 2 * HOUR_US  # losses that begin within so long branch off from one state, since each call has its cost
_TIMES_AS_NUMBERS = pa.schema([it.with_type(pa.int64()) if it.type == TIME else it for it in EVENTS])
_SLOW_LOG_MINUTES, _NOISY_BBL_H = 1, 50  # the second is the smallest loss that would stand clear of the noise


def size_name(bbl_h: float) -> str:
    return "total" if bbl_h == TOTAL else f"{bbl_h:g} bbl/h"


@dataclass(frozen=True)
class RehearsedDay:
    store: Store
    folder: str  # of the saved states
    well: str
    readings: WellReadings
    scored: ScoredWell
    model: PackedModel
    losses: Sequence[PlannedLoss]  # in order
    seed: int

    def __call__(self) -> pa.Table:
        """Its rows of `rehearsals`."""
        model = unpack(self.model)
        if save := last_save(self.store, self.folder, self.scored, self.losses[0].onset - 1):
            state, first = detector.restore(save.state, model), save.time + 1
        else:
            state, first = detector.start(self.well, model, self.scored.settings), ALWAYS
        last = self.losses[-1].onset + (_LONGEST_MINUTES + AFTERMATH_MINUTES) * MINUTE_US
        files = [file for file in self.readings.files if file.last >= first and file.first <= last]
        pieces = [between(piece, first, last) for piece in read_files(self.store, files)]
        readings = pa.concat_tables(pieces, promote_options="default").combine_chunks()
        if first < (midnight := self.losses[0].onset // DAY_US * DAY_US):
            state, first = detector.step(state, between(readings, first, midnight - 1))[0], midnight
            readings = between(readings, first, last)
        traces = state.copy().tracer.trace(readings, state.settings)[1]
        background, limits, rows = Background(traces.ticks), _sensor_limits(traces), []
        for loss in self.losses:
            if loss.onset - first > _BRANCH_US:
                state, first = detector.step(state, between(readings, first, loss.onset - 1))[0], loss.onset
            rows.append(self._rehearse(loss, state, between(readings, first, last), background))
            rows[-1]["sensor_limit"] = _limit_at(loss.onset, background.bins, limits)
        return pa.Table.from_pylist(rows, REHEARSALS)

    def _rehearse(
        self, planned: PlannedLoss, state: detector.State, readings: pa.Table, background: Background
    ) -> dict[str, Any]:
        """`readings` follow on from `state`."""
        onset, random = planned.onset, np.random.default_rng([self.seed, planned.number])
        chance, longest = Chance(random, 0), _LONGEST_TOTAL_MINUTES if planned.bbl_h == TOTAL else _LONGEST_MINUTES
        minutes = min(chance.between(CATCH_MINUTES, longest), (planned.until - onset) / MINUTE_US)
        loss = steady_loss(planned.bbl_h, minutes, chance)
        injection = inject(loss, onset, background, random)
        changed = injection.applied_to(between(readings, ALWAYS, min(injection.last, planned.until + BIN_US)))
        after, scored = detector.step(state, changed)

        stamps, levels = ring_levels(scored.scores)
        in_time = (stamps > onset) & (stamps <= onset + CATCH_MINUTES * MINUTE_US)
        rings = stamps[in_time & (levels >= np.float32(detector.threshold_of(state.model, state.settings)))]
        latest = [after.alarm.event.row(self.well, self.model.name, state.settings)] if after.alarm.event else []
        final = scored.events.cast(_TIMES_AS_NUMBERS).to_pylist() if len(scored.events) else []
        events = [it for it in (*final, *latest) if it["onset_time"] <= injection.end and it["last_seen_time"] > onset]
        earlier = state.alarm.event  # which a loss may join, as a new episode
        is_joined = earlier and any(it["alarm_time"] == earlier.alarm_bin * BIN_US for it in events)
        earlier_m3 = earlier.volume_m3 if earlier and is_joined else 0
        return {
            "well": self.well,
            "onset_time": onset,
            "size": size_name(planned.bbl_h),
            "rate_m3_h": round(injection.rate_m3_h, 3),
            "end_time": injection.end,
            "make_up": loss.make_up,
            "caught": bool(len(rings)),
            "minutes_to_alarm": round((rings[0] - onset) / MINUTE_US, 2) if len(rings) else None,
            "alarm_level": float(levels[in_time].max(initial=0)),
            "volume_m3": round(injection.volume_m3, 3),
            "reported_m3": round(sum(it["volume_m3"] for it in events) - earlier_m3, 3) if events else None,
            "confidence": min((it["confidence"] for it in events), default=None),  # "likely" comes first
            "model": self.model.name,
        }


def _sensor_limits(traces: Traces) -> dict[str, np.ndarray]:
    """The gravest first, each with the ticks at which it holds."""
    ticks = traces.ticks
    return {
        "no working pit volume or return flow": ~ticks["pit_known"] & ~ticks["returns_known"],
        "no working pit volume": ~ticks["pit_known"],
        "no working return flow": ~ticks["returns_known"],
        "no pump channel": ticks["pump_source"] == NO_PUMP_CHANNEL,
        "a slow log": ticks["log_minutes"] >= _SLOW_LOG_MINUTES,
        "noisy pits and returns": smallest_visible_rate(traces) > _NOISY_BBL_H * M3_PER_BBL,
    }


def _limit_at(onset: int, bins: np.ndarray, limits: dict[str, np.ndarray]) -> str | None:
    first, end = np.searchsorted(bins, [onset // BIN_US, (onset + CATCH_MINUTES * MINUTE_US) // BIN_US])
    return next((name for name, holds in limits.items() if 2 * holds[first:end].sum() > end - first), None)
