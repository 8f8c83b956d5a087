"""The mass balance's residuals as channels, for the models that read windows of channels.

Every well has them, and each is near zero in normal work on any rig, so a few wells are enough to learn from. Their
scale turns logarithmic, or a total loss would dwarf all others. A sensor that is absent or at fault gives zero.
"""

import numpy as np

_ORDINARY_PIT_FALL_M3_H = 2
# An ordinary shortfall: so many times the noise, a share of the last one that the pits denied, and a floor.
_ORDINARY_NOISES, _ORDINARY_DOUBT_SHARE, _FLOOR_SHORTFALL = 2, 0.5, 0.006


def residual(channel: str, ticks: np.ndarray) -> np.ndarray:
    """One of `RESIDUALS`, at each tick."""
    if channel == "pit_fall":
        return np.arcsinh(ticks["pit_fall_m3_h"] / _ORDINARY_PIT_FALL_M3_H * ticks["pit_known"])
    if channel == "returns_drop":
        shortfall = np.where(ticks["returns_settled"], ticks["shortfall"], ticks["recent_shortfall"])
        ordinary = _ORDINARY_NOISES * ticks["returns_noise"] + _ORDINARY_DOUBT_SHARE * ticks["returns_doubt"]
        return np.arcsinh(shortfall / (ordinary + _FLOOR_SHORTFALL) * ticks["returns_known"])
    return np.arcsinh(ticks["agreed_minutes"])
