"""The features of the mass balance, at each new tick. Training and scoring both call these.

Each is made by arithmetic on its own tick, so it cannot depend on where a chunk was cut.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from lcspark.detector import tracing
from lcspark.detector.tracing import PAST_TICKS, PIT_SPANS, RETURNS_SPANS, SPAN_2_MIN, SPAN_4_MIN, SPAN_8_MIN, Traces
from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.signals import shapelet_distances, wavelet_bands
from lcspark.signals.balance.sheet import M3_H_PER_L_MIN
from lcspark.signals.trends import LAG, RECENT, REFERENCE, SPANS

RISES, FALLS, EITHER = 1, -1, 0  # how the odds of a loss may move as a feature grows
Feature = tuple[str, int, np.ndarray]

SHAPED = ("pit_unexplained_m3", "shortfall")  # the residuals that wavelets and shapelets look at
SHAPELET_WINDOW_TICKS = 10 * TICKS_PER_MINUTE
_WAVELET_LEVELS = (2, 3, 4, 5)
# The ticks between the middles of a span's two means, which turn its fall into a rate.
_PIT_TICKS = (PIT_SPANS[:, LAG] + (PIT_SPANS[:, REFERENCE] - PIT_SPANS[:, RECENT]) / 2).astype(np.float32)
_LEAST_FLOW_L_MIN, _NOISE_FLOOR_SHORTFALL = 300, 0.002  # so that no ratio is over nearly nothing
_SHORTFALL_PER_FLOW_SHARE = 0.6  # how far a paddle is taken to close for the share of flow that it loses
_PIT_RIPPLE_SHARE = 0.6  # what a fall in the pits counts for, against one of as many ripples in returns
_LONGEST_STOP_MINUTES, _LONGEST_PUMPING_MINUTES, _LONGEST_PIT_MINUTES = 10, 40, 60  # longer times count as these


def balance_features(traces: Traces) -> Iterator[Feature]:
    ticks = traces.ticks
    pit, returns = _mask(ticks["pit_known"]), _mask(ticks["returns_known"] & ~ticks["on_trip_tank"])
    flow = np.maximum(ticks["flow"], _LEAST_FLOW_L_MIN)
    rates = traces.pit_fall.size * pit * (TICKS_PER_HOUR / _PIT_TICKS[:, None])
    pit_scores = traces.pit_fall.size * pit / traces.pit_fall.noise
    drops = traces.returns_fall.size * returns
    returns_scores = drops / traces.returns_fall.noise
    slowing = traces.flow_fall.size / flow
    for span in range(SPANS):
        yield f"pit_fall_m3_h_{span}", RISES, rates[span]
        yield f"pit_fall_score_{span}", RISES, pit_scores[span]
        yield f"returns_drop_{span}", RISES, drops[span]
        yield f"returns_drop_score_{span}", RISES, returns_scores[span]
    for span in range(SPAN_8_MIN + 1):
        pit_worst = traces.pit_fall.worst[span] + traces.pit_fall.noise[span]
        returns_worst = traces.returns_fall.worst[span] + traces.returns_fall.noise[span]
        yield f"pit_fall_over_worst_{span}", RISES, traces.pit_fall.size[span] * pit / pit_worst
        yield f"returns_drop_over_worst_{span}", RISES, drops[span] / returns_worst
    # The same falls against the ripple alone, as if it were white. That forgets a rough hour sooner.
    pit_ripples = traces.pit_fall.size * pit / (traces.pit_fall.ripple * _whiteness(PIT_SPANS))
    returns_ripples = drops / (traces.returns_fall.ripple * _whiteness(RETURNS_SPANS))
    for span in range(SPAN_2_MIN, SPANS):
        yield f"pit_fall_ripples_{span}", RISES, pit_ripples[span]
        yield f"returns_drop_ripples_{span}", RISES, returns_ripples[span]
    yield "pit_best_score", RISES, np.fmax.reduce(pit_scores)
    yield "returns_best_score", RISES, np.fmax.reduce(returns_scores)
    for span in (SPAN_2_MIN, SPAN_8_MIN, tracing.SPAN_28_MIN):
        yield f"pumps_slowing_{span}", EITHER, slowing[span]

    # A loss moves both, in proportion. A transfer moves only the pits, and a fouled paddle only returns.
    for span, returns_span in pairwise(range(SPANS)):
        expected = _SHORTFALL_PER_FLOW_SHARE * (rates[span] / (M3_H_PER_L_MIN * flow))
        seen = np.maximum(drops[returns_span], ticks["slow_shortfall"])
        both_ripples = np.minimum(_PIT_RIPPLE_SHARE * pit_ripples[span], returns_ripples[returns_span])
        yield f"both_fall_{span}", RISES, pit_scores[span] + returns_scores[returns_span]
        yield f"both_fall_ripples_{span}", RISES, both_ripples
        yield f"returns_deny_{span}", FALLS, (expected - seen) / traces.returns_fall.noise[returns_span]
    yield "pit_fall_sustained", RISES, rates[SPAN_2_MIN : SPAN_8_MIN + 1].min(axis=0)
    beyond_trend = np.maximum(ticks["usual_fall_m3_h"] - np.maximum(ticks["pit_trend_m3_h"], 0), 0)
    for span in (SPAN_4_MIN, SPAN_8_MIN, tracing.SPAN_16_MIN):
        yield f"pit_fall_beyond_usual_{span}", RISES, rates[span] - beyond_trend
    yield "hole_depth_known", RISES, np.isfinite(ticks["hole_depth"])
    yield "pit_fall_share", EITHER, ticks["pit_fall_m3_h"] * pit / (M3_H_PER_L_MIN * flow)
    yield "pit_slow_fall", EITHER, ticks["pit_slow_fall_m3_h"] * pit
    yield "pit_noise_short", EITHER, traces.pit_fall.ripple * pit
    yield "pit_noise_long", FALLS, traces.pit_fall.noise[SPAN_8_MIN] * pit
    yield "returns_noise_short", EITHER, traces.returns_fall.ripple * returns
    yield "returns_noise_long", EITHER, traces.returns_fall.noise[SPAN_8_MIN] * returns
    for name in ("recent_shortfall", "slow_shortfall"):
        yield name, RISES, ticks[name] * returns
        yield f"{name}_score", RISES, ticks[name] * returns / (ticks["returns_noise"] + _NOISE_FLOOR_SHORTFALL)
    # What no fall of the pumps, on any paddle's curve, could explain.
    yield "sure_drop", RISES, drops[SPAN_2_MIN] - _SHORTFALL_PER_FLOW_SHARE * np.abs(slowing[SPAN_2_MIN])
    yield "shortfall", RISES, ticks["shortfall"] * returns
    yield "returns_low_minutes", EITHER, ticks["returns_low_minutes"] * returns
    yield "returns_doubt", FALLS, ticks["returns_doubt"] * returns
    for name, direction in (
        ("pit_falling_minutes", EITHER),
        ("loss_m3_h", RISES),
        ("agreed_minutes", RISES),
        ("pit_trend_m3_h", FALLS),
        ("usual_fall_m3_h", FALLS),
        ("recent_gain_m3_h", EITHER),
        ("pit_unrest_m3_h", FALLS),
        ("recent_step_m3", FALLS),
        ("refill_m3_h", EITHER),
        ("pressure_drift", EITHER),
        ("recent_pressure_rise", FALLS),
        ("flowback_m3", EITHER),
        ("flow_from_baseline", EITHER),
        ("pit_settled", EITHER),
        ("returns_settled", EITHER),
        ("on_trip_tank", EITHER),
        ("pump_source", EITHER),
    ):
        yield name, direction, ticks[name]
    yield "pumping_minutes", EITHER, np.clip(ticks["pumping_minutes"], -_LONGEST_STOP_MINUTES, _LONGEST_PUMPING_MINUTES)
    yield "pit_minutes", EITHER, np.minimum(ticks["pit_minutes"], _LONGEST_PIT_MINUTES)


def wavelet_features(traces: Traces) -> Iterator[Feature]:
    """Haar details of the residuals. Unlike the trends they keep running while the pumps change."""
    at = PAST_TICKS + np.arange(len(traces.ticks))
    bands = [f"d{level}" for level in _WAVELET_LEVELS]
    for residual, direction in zip(SHAPED, (RISES, EITHER), strict=True):
        details = wavelet_bands(traces.sheet[residual], "haar", max(_WAVELET_LEVELS), bands, at=at)
        for band, detail in zip(bands, details.T, strict=True):
            yield f"{residual}_{band}", direction, detail


def shapelet_features(traces: Traces, shapelets: Sequence[tuple[str, np.ndarray]]) -> Iterator[Feature]:
    """Distances to (residual, values) shapelets, cut at one value a tick."""
    at = PAST_TICKS + np.arange(len(traces.ticks))
    for residual in SHAPED:
        own = [values for name, values in shapelets if name == residual]
        distances = shapelet_distances(traces.sheet[residual], own, SHAPELET_WINDOW_TICKS, "centre", at=at)
        for number, distance in enumerate(distances.T):
            yield f"{residual}_shapelet_{number}", EITHER, distance


def _whiteness(spans: np.ndarray) -> np.ndarray:
    """White noise's size over each span, as a share of its size over the first."""
    sizes = np.sqrt(1 / spans[:, [RECENT]] + 1 / spans[:, [REFERENCE]])
    return (sizes / sizes[0]).astype(np.float32)


def _mask(known: np.ndarray) -> np.ndarray:
    return np.where(known, np.float32(1), np.float32(np.nan))
