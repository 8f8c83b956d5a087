"""A rig built by hand, apart from the simulator, so that each test can stage one thing and know the right answer."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.signal import lfilter

from lcspark import detector
from lcspark.domain.channels import M3_PER_BBL
from lcspark.domain.settings import WellSettings

START = pd.Timestamp("2026-03-01 02:00", tz="UTC")
FLOW = 2000.0  # L/min
MUD_LOG = ("pit_volume", "flow_out_pct", "spp")
FULL = (*MUD_LOG, "flow_in", "bit_depth", "hole_depth", "block_height", "trip_tank")


def l_min(bbl_h):
    return bbl_h * M3_PER_BBL * 1000 / 60


def lag(series, seconds):
    share = 1 - np.exp(-5 / seconds)
    return lfilter([share], [1, share - 1], series - series[0]) + series[0]


def at(minutes):
    return START + pd.Timedelta(minutes=minutes)


def minutes_of(time):
    return (time - START) / pd.Timedelta(minutes=1)


@dataclass
class PlainRig:
    """Circulates at 2,000 L/min, with a connection at minute 50, until a test changes it."""

    hours: float = 4
    flowback_m3: float = 1.0
    paddle_noise: float = 0.015
    pit_noise_m3: float = 0.04
    seed: int = 0
    overrides: dict = field(default_factory=dict)

    def __post_init__(self):
        self.minutes = np.arange(round(self.hours * 720)) / 12
        self.flow = np.full(len(self.minutes), FLOW)
        self.lost, self.added_m3, self.trip_tank_m3, self.bit_m, self.drilled_m = np.zeros((5, len(self.minutes)))
        self.pressure_factor, self.paddle_factor = np.ones((2, len(self.minutes)))
        self.stop_pumps(50, 56)

    def during(self, start, end=1e6, ramp=1.0):
        return np.interp(self.minutes, [start, start + ramp, end, end + ramp], [0, 1, 1, 0])

    def span(self, start, end=1e6):
        return (self.minutes >= start) & (self.minutes < end)

    def stop_pumps(self, start, end=1e6):
        self.flow = self.flow * (1 - self.during(start, end, 0.6))

    def lose(self, rate_l_min, start, end=1e6, ramp=1.0):
        self.lost = self.lost + rate_l_min * self.during(start, end, ramp)

    def transfer(self, volume_m3, start, minutes):
        self.added_m3 = self.added_m3 + volume_m3 * self.during(start, ramp=minutes)

    @property
    def lost_m3(self):
        return np.cumsum(np.minimum(self.lost, FLOW) * self.flow / FLOW) / 12_000

    def readings(self, channels=MUD_LOG):
        noise = np.random.default_rng(self.seed).standard_normal((5, len(self.minutes)))
        pumping, lost_share = self.flow / FLOW, np.minimum(self.lost / FLOW, 1)
        steel = np.diff(self.bit_m, prepend=0) * 0.005 * (self.flow > 0)
        returns = lag(np.maximum(pumping * (1 - lost_share) + steel * 12_000 / FLOW, 0), 15)
        gone = self.lost_m3 - np.cumsum(steel) + 0.09 * self.drilled_m
        pit = 120 - lag(lag(gone, 40), 30) - self.flowback_m3 * lag(pumping, 70) + self.added_m3
        values = {
            "pit_volume": np.maximum(pit + self.pit_noise_m3 * noise[0], 0),
            "flow_out_pct": 6 + 40 * returns**0.8 * self.paddle_factor * (1 + self.paddle_noise * noise[1]),
            "flow_out": FLOW * returns * (1 + 0.01 * noise[1]),
            "spp": 150
            + 16_000 * lag(pumping**1.8, 6) * self.pressure_factor * (1 - 0.08 * lost_share + 0.004 * noise[2]),
            "flow_in": self.flow * (1 + 0.002 * noise[3]),
            "pump_rate": self.flow / 19 * (1 + 0.002 * noise[3]),
            "bit_depth": 2500 + self.bit_m + self.drilled_m,
            "hole_depth": 2500 + self.drilled_m,
            "block_height": 30 - (self.bit_m + self.drilled_m) % 28,
            "trip_tank": 6 + self.trip_tank_m3 + 0.01 * noise[4],
        }
        frame = pd.DataFrame({"time": START + pd.to_timedelta(np.arange(len(pit)) * 5, "s")})
        return frame.assign(**{channel: values[channel] for channel in channels})

    def scan(self, channels=MUD_LOG, **settings):
        return scan(self.readings(channels), **settings)


@dataclass
class Result:
    scores: pd.DataFrame
    events: pd.DataFrame
    daily: pd.DataFrame

    def during(self, start, end):
        return self.scores[self.scores.time.between(at(start), at(end))]

    def only_event(self):
        assert len(self.events) == 1, self.events.to_string()
        return self.events.iloc[0]


def gather(pieces):
    """Steps' results as frames, with text as plain strings."""
    scores, events, daily = (
        pa.concat_tables(getattr(piece, name) for piece in pieces).to_pandas() for name in ("scores", "events", "daily")
    )
    return Result(scores.astype(dict.fromkeys(["well", "status", "rig_state", "model"], str)), events, daily)


def scan(readings, **settings):
    table = pa.Table.from_pandas(readings, preserve_index=False)
    return gather(list(detector.score_well("well", [table], detector.load_model(), WellSettings(**settings))))
