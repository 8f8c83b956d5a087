"""Turns probabilities into events: one alarm for one loss, held through a connection."""

from dataclasses import dataclass

import numpy as np

from lcspark.detector.tracing import PAST_TICKS
from lcspark.detector.tracker.event import Event, watching
from lcspark.domain.grid import BINS_PER_HOUR, BINS_PER_MINUTE, TICK_BINS
from lcspark.signals.balance.sheet import NO_PUMP_CHANNEL

_HOLDING_SHARE = 0.4  # of the threshold: an event stays open above this
# An event ends after 12 quiet minutes of circulation, or an hour in which nothing could be seen.
_WATCHED_WEIGHT = 5
_QUIET_LIMIT = 12 * BINS_PER_MINUTE * _WATCHED_WEIGHT
# Pits and returns that have agreed on a loss for so long hold it open, while returns stay as short as this.
_AGREED_MINUTES, _STILL_SHORT_SHARE, _STILL_SHORT_NOISES = 5, 0.7, 2.5
_LONG_GAP_BINS = 10 * BINS_PER_MINUTE  # an onset is not looked for across one
_BALLOONING_BINS = 2 * BINS_PER_HOUR  # how long an ended event waits for its mud to come back


@dataclass
class Alarm:
    event: Event | None = None  # the latest, until it is final
    was_above: bool = False  # at the tick before: it takes two in a row to ring
    last_probability: float = 0.0  # at that tick

    def advance(self, sheet: np.ndarray, probabilities: np.ndarray, threshold: float) -> tuple[list[Event], np.ndarray]:
        """Take `PAST_TICKS` of the sheet and then one tick for each probability, which is NaN where not scored.

        Gives the events that became final, and the ticks at which one was open.
        """
        ticks = sheet[PAST_TICKS:]
        watched = (watching(ticks) | (ticks["pump_source"] == NO_PUMP_CHANNEL)) & np.isfinite(probabilities)
        above = np.concatenate([[self.was_above], watched & (probabilities >= threshold)])
        rings, self.was_above = np.flatnonzero(above[1:] & above[:-1]), bool(above[-1])
        before = np.append(self.last_probability, np.nan_to_num(probabilities))
        self.last_probability = float(before[-1])
        # While pits and returns agree on a loss, it goes on, whatever a model makes of the crew refilling the pits.
        bound = np.maximum(_STILL_SHORT_SHARE * ticks["slow_shortfall"], _STILL_SHORT_NOISES * ticks["returns_noise"])
        agreed = (ticks["recent_shortfall"] > bound) & (ticks["agreed_minutes"] > _AGREED_MINUTES)
        agreed &= np.diff(sheet["agreed_minutes"][PAST_TICKS - 1 :]) > 0
        showing = watched & ((probabilities >= _HOLDING_SHARE * threshold) | agreed)
        weights = np.where(watched, _WATCHED_WEIGHT * TICK_BINS, np.diff(sheet["bin"][PAST_TICKS - 1 :]))

        final, is_open, place = [], np.zeros(len(ticks), dtype=bool), 0
        while place < len(ticks):
            if self.event and self.event.is_open:
                end = place + _stay_open(self.event, showing[place:], weights[place:])
                self.event.follow(ticks[place:end], showing[place:end], probabilities[place:end])
                self.event.look_for_ballooning(ticks[place:end], was_open=True)
                is_open[place:end], place = True, end
                continue
            later = rings[rings >= place]
            ring = int(later[0]) if len(later) else len(ticks)
            if self.event:
                waited = int(np.searchsorted(ticks["bin"], self.event.last_bin + _BALLOONING_BINS))
                if place < min(ring, waited):
                    self.event.look_for_ballooning(ticks[place : min(ring, waited)], was_open=False)
            ended_bin = self.event.last_bin if self.event else 0
            if self.event and min(ring, waited) < len(ticks):
                final.append(self.event)
                self.event = None
            if ring < len(ticks):
                self.event = Event.ring(_unbroken(sheet[ring + 1 : ring + 1 + PAST_TICKS], ended_bin))
                self.event.peak_probability = float(before[ring])
            place = ring
        return final, is_open


def _stay_open(event: Event, showing: np.ndarray, weights: np.ndarray) -> int:
    """How many of these ticks the event takes in. If it ends at the last of them, it is closed."""
    elapsed = event.quiet + np.cumsum(weights)
    quiet = elapsed - np.maximum.accumulate(np.where(showing, elapsed, 0))
    over = np.flatnonzero(quiet >= _QUIET_LIMIT)
    count = int(over[0]) + 1 if len(over) else len(quiet)
    event.quiet, event.is_open = int(quiet[count - 1]), not len(over)
    return count


def _unbroken(ticks: np.ndarray, ended_bin: int) -> np.ndarray:
    """The last run of ticks with no long gap, from the end of the event before."""
    breaks = np.flatnonzero((np.diff(ticks["bin"]) > _LONG_GAP_BINS) | (ticks["bin"][1:] == ended_bin))
    return ticks[breaks[-1] + 1 :] if len(breaks) else ticks
