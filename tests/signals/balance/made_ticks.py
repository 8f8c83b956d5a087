"""Ticks made by hand, so that each stage of the balance can be run alone."""

import numpy as np
from scipy.signal import lfilter

from lcspark.domain.grid import TICK_BINS, TICK_S, TICKS_PER_MINUTE
from lcspark.signals.balance import BALANCE_MEMORY, GAUGES, TICK


def clock(minutes):
    """The minute at which each tick begins."""
    return np.arange(round(minutes * TICKS_PER_MINUTE)) / TICKS_PER_MINUTE


def at(minute):
    return round(minute * TICKS_PER_MINUTE)


def between(minutes, start, end=np.inf):
    return (minutes >= start) & (minutes < end)


def noise(minutes, size, seed=0):
    return size * np.random.default_rng(seed).standard_normal(len(minutes))


def lagged(series, seconds):
    share = 1 - np.exp(-TICK_S / seconds)
    return lfilter([share], [1, share - 1], series - series[0]) + series[0]


def pumps(flow):
    """The fields that the pumps' stage gives for this flow."""
    minutes, last_stop, rows = 0.0, 0.0, []
    for running in flow > 0:
        if running and minutes < 0:
            last_stop = -minutes
        minutes = max(minutes, 0) + 1 / TICKS_PER_MINUTE if running else min(minutes, 0) - 1 / TICKS_PER_MINUTE
        rows.append((minutes, last_stop))
    pumping_minutes, last_stop_minutes = np.transpose(rows)
    return {"flow": flow, "pumping_minutes": pumping_minutes, "last_stop_minutes": last_stop_minutes}


def run(stage, memory_name, minutes, **fields):
    """The ticks after one stage. A gauge that is not given is unknown, and any other field is zero."""
    ticks = np.zeros(len(minutes), TICK)
    ticks["bin"] = np.rint(minutes * TICKS_PER_MINUTE) * TICK_BINS
    for name, values in (dict.fromkeys(GAUGES, np.nan) | fields).items():
        ticks[name] = values
    stage(ticks, np.zeros(1, BALANCE_MEMORY)[0][memory_name])
    return ticks
