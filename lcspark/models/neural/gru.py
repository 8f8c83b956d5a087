"""Recurrent layers for batches of (time, feature, case)."""

from typing import Any

import torch
from torch import Tensor, nn

from lcspark.models.neural import gru_kernel
from lcspark.models.neural.lanes import LANES


class _FusedLayer(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, keep: bool, *tensors: Tensor) -> Tensor:
        states, context.gates = gru_kernel.forward(*(tensor.detach().numpy() for tensor in tensors), keep)
        output = torch.from_numpy(states)
        context.save_for_backward(*tensors[:3], output)
        return output

    @staticmethod
    def backward(context: Any, d_states: Tensor) -> tuple[Tensor | None, ...]:
        arrays = (tensor.detach().numpy() for tensor in (d_states.contiguous(), *context.saved_tensors))
        _, *wanted = context.needs_input_grad
        gradients = gru_kernel.backward(*arrays, context.gates, wanted[0], any(wanted[1:]))
        return None, *(torch.from_numpy(array) if want else None for array, want in zip(gradients, wanted, strict=True))


class GRU(nn.GRU):
    """`nn.GRU`'s weights and outputs, by a fused kernel on the CPU and by PyTorch's own elsewhere."""

    fused = True

    def reset_parameters(self) -> None:
        """Weights that keep a signal's size. PyTorch's shrink it at each layer, so a stack learns late."""
        for name, weight in self.named_parameters():
            if name.startswith("bias"):
                nn.init.zeros_(weight)
            else:
                nn.init.normal_(weight, std=(1.5 if "_ih_" in name else 1) / weight.shape[1] ** 0.5)

    def forward(self, batch: Tensor) -> Tensor:  # type: ignore[override]
        if batch.is_cuda or not self.fused:
            return super().forward(batch.transpose(1, 2))[0].transpose(1, 2)
        weights: Any = iter(self.all_weights)
        keep, cases = torch.is_grad_enabled(), batch.shape[2]
        if batch.shape[1] != self.input_size:
            raise ValueError(f"this layer takes {self.input_size} features, not {batch.shape[1]}")
        if cases % LANES:
            return self.forward(nn.functional.pad(batch, (0, -cases % LANES)))[:, :, :cases]
        for _ in range(self.num_layers):
            states = _FusedLayer.apply(keep, batch.contiguous(), *next(weights))
            if self.bidirectional:
                states = torch.cat(
                    [states, _FusedLayer.apply(keep, batch.flip(0).contiguous(), *next(weights)).flip(0)], 1
                )
            batch = states
        return batch


class Dense(nn.Linear):
    """The same linear map at every step."""

    def forward(self, batch: Tensor) -> Tensor:
        return torch.baddbmm(self.bias[:, None], self.weight.expand(len(batch), -1, -1), batch)


def recurrent(inputs: int, hidden: int, layers: int, outputs: int, *after: nn.Module) -> nn.Sequential:
    return nn.Sequential(GRU(int(inputs), int(hidden), int(layers)), Dense(hidden, outputs), *after)
