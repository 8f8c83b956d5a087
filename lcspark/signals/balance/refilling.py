"""Whether the pits are being refilled over a loss, which keeps the baselines frozen. `baselines` holds the memory."""

import numpy as np

from lcspark.domain.grid import TICKS_PER_MINUTE
from lcspark.domain.support.kernels import subkernel

# The pits have slowed if they fall by less than their last rate, by a share of it and by more than their noise.
_LEAST_RATE_M3_H, _SLOWED_SHARE = 1.2, 0.3
_MARGIN_M3_H, _MARGIN_NOISES, _MARGIN_FLICKERS = 1.5, 6, 3.5
_CLEAR_SHORTFALL, _CLEAR_NOISES, _STILL_SHORT_SHARE = 0.02, 2.5, 0.6
_AGREED_TICKS = 3 * TICKS_PER_MINUTE  # with no clear shortfall, pits and returns must have agreed for so long

# The rate is held through a refill, and fades. Pits that hold for longer than a batch takes have the last word.
_LONGEST_REFILL_TICKS, _REFILL_TICKS_KEPT = 45 * TICKS_PER_MINUTE, 0.9
_CREDIBLE_KEPT, _DOUBTFUL_KEPT, _OVERDUE_KEPT = 0.999, 0.98, 0.9
_MUD_CHANGE_RISE = 0.3  # of the pressure, in an hour: other mud also moves a paddle
_QUICK_SMOOTHING, _SLOW_SMOOTHING = 0.3, 0.1


@subkernel
def is_refilling(trend: float, pit_falling: bool, tick: np.void, memory: np.void) -> bool:
    """Also keeps the last rate that the pits showed."""
    fall, rate = memory["fall"] - trend, memory["loss_rate"]
    margin = _MARGIN_M3_H + max(_MARGIN_NOISES * memory["pit_noise"], _MARGIN_FLICKERS * memory["flicker"])
    clear = max(_CLEAR_SHORTFALL, _CLEAR_NOISES * memory["returns_noise"]) if tick["returns_known"] else np.inf
    returns_tell = memory["loss_shortfall"] > clear
    goes_on = memory["recent"] > _STILL_SHORT_SHARE * memory["loss_shortfall"] if returns_tell else fall < -margin
    refilling = rate > _LEAST_RATE_M3_H and fall < rate - max(_SLOWED_SHARE * rate, margin) and goes_on
    if tick["pit_settled"] and refilling:
        memory["refill_ticks"] += 1
        kept = _CREDIBLE_KEPT if returns_tell and tick["recent_pressure_rise"] < _MUD_CHANGE_RISE else _DOUBTFUL_KEPT
        memory["loss_rate"] *= _OVERDUE_KEPT if memory["refill_ticks"] > _LONGEST_REFILL_TICKS else kept
    elif tick["pit_settled"]:
        memory["refill_ticks"] *= _REFILL_TICKS_KEPT
        shown = max(memory["slow_fall"] - trend, fall - margin, 0.0) if pit_falling else 0.0
        smoothing = _QUICK_SMOOTHING if shown > rate or not (goes_on or pit_falling) else _SLOW_SMOOTHING
        memory["loss_rate"] += smoothing * (shown - rate)
        shortfall = max(memory["slow"], memory["recent"] - clear)
        memory["loss_shortfall"] += _QUICK_SMOOTHING * (shortfall - memory["loss_shortfall"])
    return refilling and (returns_tell or memory["agreed_ticks"] > _AGREED_TICKS)
