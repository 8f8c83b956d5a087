"""Finding shapelets: draw candidates, rank them by information gain, and prune near-duplicates."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from lcspark.domain.support.kernels import kernel
from lcspark.models.shapelet import distances_to
from lcspark.signals.distances import Normalisation

# Like the built-in `map`, but free to run the calls on threads or on a cluster.
Spread = Callable[[Callable[[np.ndarray], np.ndarray], Sequence[np.ndarray]], Iterable[np.ndarray]]

CANDIDATE = np.dtype([(field, np.int64) for field in ("channel", "length", "case", "start")])
_CANDIDATES_A_TASK, _PROFILES_AT_ONCE = 500, 64
_SAME_PROFILE = 0.98  # candidates whose distances to the cases correlate more than this say the same thing


def draw_candidates(
    shape: tuple[int, ...], classes: np.ndarray, lengths: range, count: int, random: np.random.RandomState
) -> np.ndarray:
    """At most `count` distinct stretches, as many from a rare class as from a common one, by channel and length."""
    n_cases, n_channels, n_rows = shape
    chances = 1 / np.bincount(classes)[classes]
    candidates = np.empty(count, CANDIDATE)
    candidates["case"] = random.choice(n_cases, count, p=chances / chances.sum())
    candidates["channel"] = random.randint(n_channels, size=count)
    candidates["length"] = random.randint(lengths.start, lengths.stop, count)
    candidates["start"] = random.randint(n_rows - candidates["length"] + 1)
    return np.unique(candidates)


@dataclass(frozen=True)
class Search:
    """The cases that candidates are cut from and ranked on."""

    cases: np.ndarray
    classes: np.ndarray  # numbered from 0
    normalise: Normalisation

    @classmethod
    def of(cls, cases: np.ndarray, classes: np.ndarray, normalise: Normalisation) -> "Search":
        """float32 is twice as fast, and exact enough to rank by once the level is taken off."""
        level = cases.mean(axis=(0, 2) if normalise == "none" else 2, keepdims=True)
        return cls((cases - level).astype(np.float32), classes, normalise)

    def best(self, candidates: np.ndarray, count: int, spread: Spread) -> tuple[np.ndarray, np.ndarray]:
        """The chosen candidates and their gains. The first k of them are the choice for any smaller k."""
        tasks = np.array_split(candidates, -(-len(candidates) // _CANDIDATES_A_TASK))
        gains, separations = np.concatenate(list(spread(self.qualities, tasks))).T
        ranked = np.lexsort((-separations, -gains))
        classes = self.classes[candidates["case"][ranked]]
        queues = [ranked[classes == each] for each in dict.fromkeys(classes.tolist())]
        chosen = self._distinct(candidates, queues, count)
        # Where too few differ, near-duplicates keep the transform as wide as was asked.
        chosen += ranked[~np.isin(ranked, chosen)][: count - len(chosen)].tolist()
        places = np.resize(chosen, count)  # the draw itself may have repeated, and left fewer than `count`
        return candidates[places], gains[places]

    def qualities(self, candidates: np.ndarray) -> np.ndarray:
        """(candidate, 2): the gain for its own class against the rest, and a separation that breaks ties."""
        distances = self._distances(candidates)
        is_own = self.classes[candidates["case"], None] == self.classes
        # A distance's bits sort as it does, so its class can ride along in the lowest one.
        keys = np.sort(distances.view(np.uint32) << 1 | is_own, axis=1)
        own, rest = (distances.mean(axis=1, where=side) for side in (is_own, ~is_own))
        return np.column_stack([_gains(keys).round(12), (rest - own) / (distances.std(axis=1) + 1e-30)])

    def _distances(self, candidates: np.ndarray) -> np.ndarray:
        shapes = [self.cases[case, channel, start : start + n] for channel, n, case, start in candidates.tolist()]
        return distances_to(self.cases, candidates["channel"].tolist(), shapes, self.normalise).T

    def _distinct(self, candidates: np.ndarray, queues: list[np.ndarray], count: int) -> list[int]:
        """The classes take turns, each giving its best candidate that repeats none already chosen."""
        chosen: list[int] = []
        profiles = np.zeros((count, len(self.cases)), np.float32)
        taken = np.zeros(self.cases.shape, bool)
        turns = deque(self._with_profiles(candidates, queue) for queue in queues)
        while turns and len(chosen) < count:
            queue = turns.popleft()
            for place, profile in queue:
                channel, length, case, start = candidates[place].tolist()
                rows = taken[case, channel, start : start + length]
                if not rows.any() and (profiles @ profile).max() <= _SAME_PROFILE:
                    rows[:] = True
                    profiles[len(chosen)] = profile
                    chosen.append(place)
                    turns.append(queue)
                    break
        return chosen

    def _with_profiles(self, candidates: np.ndarray, queue: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        """Each place in the queue with its distances, scaled so that the product of two is their correlation."""
        for first in range(0, len(queue), _PROFILES_AT_ONCE):
            places = queue[first : first + _PROFILES_AT_ONCE]
            profiles = self._distances(candidates[places])
            profiles -= profiles.mean(axis=1, keepdims=True)
            profiles /= np.linalg.norm(profiles, axis=1, keepdims=True) + 1e-30
            yield from zip(places.tolist(), profiles, strict=True)


@kernel
def _gains(keys: np.ndarray) -> np.ndarray:
    """For each row of sorted keys, the bits gained by the best cut between two unequal distances."""
    n = keys.shape[1]
    counts = np.arange(n + 1)
    weighted_log = counts * np.log2(np.maximum(counts, 1))
    gains = np.empty(len(keys))
    for candidate, row in enumerate(keys):
        own = 0
        for key in row:
            own += key & 1
        least = uncut = weighted_log[n] - weighted_log[own] - weighted_log[n - own]
        own_near = 0
        for near in range(1, n):
            own_near += row[near - 1] & 1
            if row[near - 1] >> 1 != row[near] >> 1:
                far, own_far = n - near, own - own_near
                entropy = weighted_log[near] - weighted_log[own_near] - weighted_log[near - own_near]
                entropy += weighted_log[far] - weighted_log[own_far] - weighted_log[far - own_far]
                least = min(least, entropy)
        gains[candidate] = (uncut - least) / n
    return gains
