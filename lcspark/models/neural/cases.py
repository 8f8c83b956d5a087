"""Arrays of (case, channel, time): checked, scaled and laid out as the networks take them."""

from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor

from lcspark.models import checks

_CASES_AT_ONCE = 2048  # in double precision


def as_cases(given: ArrayLike) -> np.ndarray:
    return as_many_cases(given).astype(np.float64, copy=False)


def as_many_cases(given: ArrayLike) -> np.ndarray:
    """Single precision is left so, since a copy of them all may take gigabytes."""
    return checks.as_cases(given, least_steps=2)


def channel_scales(cases: np.ndarray, scaling: str = "standard") -> dict[str, np.ndarray]:
    """Each channel's offset and span, shaped to broadcast over cases. A constant channel's span is 1."""
    channels = (own.astype(np.float64) for own in cases.swapaxes(0, 1))  # one at a time, for memory
    lows, ranges, means, spreads = np.array([(it.min(), np.ptp(it), it.mean(), it.std()) for it in channels]).T
    offsets, spans = (lows.copy(), ranges) if scaling == "minmax" else (means.copy(), spreads)
    return {"offsets": offsets[:, None], "spans": np.where(ranges > 0, spans, 1)[:, None]}


def loss_class(classes: list[Any]) -> int:
    """Its place among sorted classes: the one named "loss", or else the greatest, as 1 and True are."""
    return classes.index("loss") if "loss" in classes else len(classes) - 1


def scaled_tensor(cases: np.ndarray, scales: dict[str, np.ndarray], device: torch.device) -> Tensor:
    scaled = np.empty(cases.shape, np.float32)
    for first in range(0, len(cases), _CASES_AT_ONCE):
        part = slice(first, first + _CASES_AT_ONCE)
        scaled[part] = (cases[part] - scales["offsets"]) / scales["spans"]
    return torch.from_numpy(scaled).to(device)


def batch_of(cases: Tensor, places: Tensor | slice) -> Tensor:
    """Some of (case, channel, time), as the networks take them."""
    return cases[places].permute(2, 1, 0).contiguous()
