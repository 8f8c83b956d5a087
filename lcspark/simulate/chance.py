"""The random draws and first-order responses that the rest of the simulator is made from."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from lcspark.domain.grid import BIN_S, BINS_PER_HOUR
from lcspark.domain.support.kernels import kernel

Series = NDArray[np.float64]


@kernel
def lagged(series: Series, time_constant_s: float) -> Series:
    """The response of a first-order lag that starts settled."""
    share = 1 - math.exp(-BIN_S / time_constant_s)
    response, level = np.empty(len(series)), series[0]
    for row in range(len(series)):
        level += share * (series[row] - level)
        response[row] = level
    return response


def delayed(series: Series, seconds: float) -> Series:
    rows = min(round(seconds / BIN_S), len(series))
    return np.concatenate([np.full(rows, series[0]), series[: len(series) - rows]])


def trapezium(length: int, rise: float, fall: float) -> Series:
    """From 0 up to 1 over `rise` rows, and back over the last `fall` rows."""
    rows = np.arange(length)
    return np.minimum(np.minimum((rows + 1) / max(rise, 1), (length - rows) / max(fall, 1)), 1.0)


class Chance:
    """Seeded draws for one well of `rows` rows."""

    def __init__(self, rng: np.random.Generator, rows: int) -> None:
        self.rng, self.rows = rng, rows

    def between(self, low: float, high: float) -> float:
        return low + (high - low) * self.rng.random()

    def scale(self, low: float, high: float) -> float:
        """Evenly spread over the orders of magnitude from `low` to `high`."""
        return low * (high / low) ** self.rng.random()

    def happens(self, probability: float) -> bool:
        return self.rng.random() < probability

    def sign(self) -> float:
        return 1.0 if self.happens(0.5) else -1.0

    def pick(self, *choices: float) -> float:
        return choices[int(self.rng.random() * len(choices))]

    def white(self) -> NDArray[np.float32]:
        return self.rng.standard_normal(self.rows, dtype=np.float32)

    def wander(self, time_constant_s: float) -> Series:
        """Noise of unit variance that forgets itself over the time constant."""
        kept = math.exp(-BIN_S / time_constant_s)
        # Uniform shocks are cheaper than normal ones, and the lag's sum of them is nearly normal.
        shocks = (self.rng.random(self.rows) - 0.5) * math.sqrt(12 * (1 + kept) / (1 - kept))
        shocks[0] = self.rng.standard_normal()
        return lagged(shocks, time_constant_s)

    def moments(self, per_day: float) -> list[int]:
        """The rows at which something happens, `per_day` times a day on average."""
        count = self.rng.poisson(per_day * self.rows / (24 * BINS_PER_HOUR))
        return sorted(self.rng.integers(0, self.rows, count).tolist())

    def spells(self, per_day: float, shortest_s: float, longest_s: float) -> Iterator[slice]:
        for start in self.moments(per_day):
            yield self.spell(start, self.scale(shortest_s, longest_s))

    def spell(self, start: int, seconds: float) -> slice:
        start = min(start, self.rows)
        return slice(start, min(start + math.ceil(seconds / BIN_S), self.rows))


def length(spell: slice) -> int:
    return spell.stop - spell.start
