"""The rate and the running total of mud lost. `baselines` holds the memory."""

import numpy as np

from lcspark.domain.grid import TICKS_PER_HOUR, TICKS_PER_MINUTE
from lcspark.domain.support.kernels import kernel
from lcspark.signals.balance.sheet import M3_H_PER_L_MIN

_LONGEST_REFILL_TICKS = 45 * TICKS_PER_MINUTE  # pits that hold for longer have the last word


@kernel
def estimate_loss(trend: float, pit_falling: bool, tick: np.void, memory: np.void) -> bool:
    """Add this tick's loss, and say whether the pits are being refilled while it goes on.

    The pits measure it when they can. At other times it goes on at the rate they last showed, or as returns say.
    """
    fall, rate = memory["fall"] - trend, memory["loss_rate"]
    margin = 1.5 + max(6 * memory["pit_noise"], 3.5 * memory["flicker"])
    clear_shortfall = max(0.02, 2.5 * memory["returns_noise"]) if tick["returns_known"] else np.inf
    returns_tell = memory["loss_shortfall"] > clear_shortfall
    goes_on = memory["recent"] > 0.6 * memory["loss_shortfall"] if returns_tell else fall < -margin
    refilling = rate > 1.2 and fall < rate - max(0.3 * rate, margin) and goes_on
    if tick["pit_settled"]:
        memory["refill_ticks"] = memory["refill_ticks"] + 1 if refilling else 0.9 * memory["refill_ticks"]
        if refilling:
            credible = returns_tell and tick["recent_pressure_rise"] < 0.3
            memory["loss_rate"] *= (
                0.9 if memory["refill_ticks"] > _LONGEST_REFILL_TICKS else 0.999 if credible else 0.98
            )
        else:
            shown = max(memory["slow_fall"] - trend, fall - margin, 0.0) if pit_falling else 0.0
            share = 0.3 if shown > rate or not (goes_on or pit_falling) else 0.1
            memory["loss_rate"] += share * (shown - rate)
            memory["loss_shortfall"] += 0.3 * (
                max(memory["slow"], memory["recent"] - clear_shortfall) - memory["loss_shortfall"]
            )

    # A paddle's opening falls by a little less than the flow does.
    by_returns = (1 - max(1 - tick["shortfall"], 0.0) ** 1.25) * M3_H_PER_L_MIN * tick["flow"]
    memory["lost_by_returns_m3"] += by_returns / TICKS_PER_HOUR
    if tick["pit_settled"] and tick["pit_known"] and not refilling and fall > -margin:
        memory["lost_m3"] -= tick["pit_change_m3"]
    elif tick["flow"] > 0:
        by_held_rate = rate if tick["pit_known"] else 0.0
        trust_returns = (
            not tick["pit_known"] or tick["shortfall"] > 0.5 or (rate < 1.2 and memory["recent"] > clear_shortfall)
        )
        memory["lost_m3"] += (trend + (by_returns if trust_returns else by_held_rate)) / TICKS_PER_HOUR
    return refilling and (returns_tell or memory["agreed_ticks"] > 3 * TICKS_PER_MINUTE)
