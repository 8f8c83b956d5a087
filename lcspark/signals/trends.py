"""How far a series has fallen over several spans, measured against the noise that it has shown over the same spans.

The clock runs only on the rows that count, so a connection is cut out rather than averaged in.
"""

import numpy as np

from lcspark.domain.support.kernels import kernel

SPANS = 6
RECENT, LAG, REFERENCE, FIRST_NOISE = range(4)  # the columns of a table of spans
_RING = 256  # a power of two, above the longest lag and reference together
_LAG_RING = _RING // 2
_LEAST_REFERENCE_ROWS = 3
_NOISE_ROWS, _RIPPLE_ROWS, _WORST_ROWS = 200, 50, 360  # over which each is learned or forgotten
_FIRST_NOISE_ROWS, _FIRST_NOISE_LAGS = 3, 0.5  # what the first guess at the noise counts for
_RIPPLE_HEAD_START_ROWS = 2  # it counts for so much less in the ripple
_NOISE_OUTLIER_SIZES, _RIPPLE_OUTLIER_SIZES = 2.5, 3  # a fall counts for no more than so many mean sizes
_OUTLIER_FLOOR_SHARE, _LEAST_NOISE_SHARE = 0.1, 0.08  # of the first guess
_SIGMA_PER_MEAN_SIZE = 1.25

TREND_MEMORY = np.dtype(
    [
        ("rows", "i8"),
        ("sums", "f8", (_RING,)),
        ("waiting", "f4", (SPANS, _LAG_RING)),  # falls that have yet to leave their own span; NaN: not to be learned
        ("samples", "f8", (SPANS,)),
        ("mean_size", "f8", (SPANS,)),
        ("fall", "f8", (SPANS,)),
        ("deepest", "f8", (SPANS,)),  # of the fall in progress
        ("worst", "f8", (SPANS,)),
        ("ripple", "f8"),
    ]
)


@kernel
def falls(
    series: np.ndarray, counts: np.ndarray, usual: np.ndarray, restarts: np.ndarray, spans: np.ndarray, memory: np.void
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """(span, row) falls, their standard deviations and the worst recent fall that came to an end; and the ripple,
    which is the deviation over the shortest span in the last quarter of an hour.

    All hold their value over rows that do not count.

    Each row of `spans` is (recent, lag, reference, first guess at the noise): a fall is the mean of the `reference`
    rows that end `lag` rows ago, less the mean of the `recent` rows. Noise is learned from `usual` rows alone, and
    `lag` rows late, so that a fall never hides itself. At a row that `restarts`, only the noise is remembered.
    """
    fall, noise, worst = np.empty((3, SPANS, len(series)), np.float32)
    ripple = np.empty(len(series), np.float32)
    sums, waiting, mean_size = memory["sums"], memory["waiting"], memory["mean_size"]
    samples, first_noise = memory["samples"], spans[:, FIRST_NOISE]
    for row in range(len(series)):
        if restarts[row]:
            memory["rows"], memory["deepest"][:] = 0, 0
        if counts[row]:
            now = memory["rows"] + 1
            memory["rows"] = now
            sums[now % _RING] = sums[(now - 1) % _RING] + series[row]
            for span in range(SPANS):
                recent, lag, reference = int(spans[span, RECENT]), int(spans[span, LAG]), int(spans[span, REFERENCE])
                reference = min(reference, now - lag)
                value = np.nan
                if reference >= _LEAST_REFERENCE_ROWS:
                    value = (sums[(now - lag) % _RING] - sums[(now - lag - reference) % _RING]) / reference
                    value -= (sums[now % _RING] - sums[(now - recent) % _RING]) / recent
                memory["fall"][span] = value
                memory["worst"][span] *= 1 - 1 / _WORST_ROWS
                if value > 0:
                    memory["deepest"][span] = max(memory["deepest"][span], value)
                else:
                    memory["worst"][span] = max(memory["worst"][span], memory["deepest"][span])
                    memory["deepest"][span] = 0
                earlier = waiting[span, (now - lag) % _LAG_RING] if now > lag else np.nan
                waiting[span, now % _LAG_RING] = value if usual[row] else np.nan
                if samples[span] == 0:
                    samples[span] = _FIRST_NOISE_ROWS + _FIRST_NOISE_LAGS * lag
                    mean_size[span] = first_noise[span] / _SIGMA_PER_MEAN_SIZE
                    memory["ripple"] = mean_size[0]
                if span == 0 and not np.isnan(earlier):
                    largest = _RIPPLE_OUTLIER_SIZES * memory["ripple"] + _OUTLIER_FLOOR_SHARE * first_noise[0]
                    rows = min(samples[0] - _RIPPLE_HEAD_START_ROWS, _RIPPLE_ROWS)
                    memory["ripple"] += (min(abs(earlier), largest) - memory["ripple"]) / rows
                if not np.isnan(earlier):
                    samples[span] = min(samples[span] + 1, _NOISE_ROWS)
                    largest = _NOISE_OUTLIER_SIZES * mean_size[span] + _OUTLIER_FLOOR_SHARE * first_noise[span]
                    mean_size[span] += (min(abs(earlier), largest) - mean_size[span]) / samples[span]
        for span in range(SPANS):
            fall[span, row] = memory["fall"][span] if memory["rows"] else np.nan
            noise[span, row] = max(_SIGMA_PER_MEAN_SIZE * mean_size[span], _LEAST_NOISE_SHARE * first_noise[span])
            worst[span, row] = memory["worst"][span]
        ripple[row] = max(_SIGMA_PER_MEAN_SIZE * memory["ripple"], _LEAST_NOISE_SHARE * first_noise[0])
    return fall, noise, worst, ripple
