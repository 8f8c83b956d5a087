"""The classifying networks, for training. Each gives the log-odds of a loss for a batch of (time, channel, case).

`compiled.py` holds the same networks for scoring, and reads their weights by the names given here.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, relu, scaled_dot_product_attention

from lcspark.models.neural.compiled import WIDE_KERNEL, WIDE_STRIDE, wide_padding
from lcspark.models.neural.gru import GRU

_HEAD_UNITS = 32


class _Head(nn.Sequential):
    """Dense layers on the mean of (case, feature, time) over time, and on its newest step."""

    def __init__(self, width: int) -> None:
        super().__init__(nn.Linear(2 * width, _HEAD_UNITS), nn.ReLU(), nn.Linear(_HEAD_UNITS, 1))

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(torch.cat([features.mean(2), features[:, :, -1]], 1))[:, 0]


class Serial(nn.Module):
    """The paper's unoptimised "tandem" network: the wide convolution, two narrow ones and a BiGRU, in a row."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__()
        self.wide = nn.Conv1d(channels, width, WIDE_KERNEL, WIDE_STRIDE)
        self.first, self.second = (nn.Conv1d(width, width, 3, padding=1) for _ in range(2))
        self.gru = GRU(int(width), int(width) // 2, bidirectional=True)
        self.head = _Head(width)

    def extracted(self, batch: Tensor) -> Tensor:
        return relu(self.wide(pad(batch.permute(2, 1, 0), (wide_padding(len(batch)), 0))))

    def twice_convolved(self, features: Tensor) -> Tensor:
        return relu(self.second(relu(self.first(features))))

    def remembered(self, features: Tensor) -> Tensor:
        return relu(self.gru(features.permute(2, 1, 0))).permute(2, 1, 0)

    def forward(self, batch: Tensor) -> Tensor:
        return self.head(self.remembered(self.twice_convolved(self.extracted(batch))))


class Fusion(Serial):
    """Three branches side by side. The sum of the two convolutional ones attends to the BiGRU's."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(channels, width)
        self.single = nn.Conv1d(width, width, 5, padding=2)
        self.query, self.key, self.value = (nn.Linear(width, width) for _ in range(3))

    def forward(self, batch: Tensor) -> Tensor:
        features = self.extracted(batch)
        local = (self.twice_convolved(features) + relu(self.single(features))).mT
        lasting = self.remembered(features).mT
        attended = scaled_dot_product_attention(self.query(local), self.key(lasting), self.value(lasting))
        return self.head((local + attended).mT)


class Recurrent(nn.Module):
    def __init__(self, channels: int, width: int, bidirectional: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(channels, int(width), bidirectional=bidirectional)
        self.head = _Head(2 * width if bidirectional else width)

    def forward(self, batch: Tensor) -> Tensor:
        return self.head(self.lstm(batch.transpose(1, 2))[0].permute(1, 2, 0))
