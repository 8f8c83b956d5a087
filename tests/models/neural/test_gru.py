import numpy as np
import pytest
import torch

from lcspark.models.neural.gru import GRU


def outputs_and_gradients(run, layer, batch, direction):
    output = run(batch)
    wanted = [tensor for tensor in (batch, *layer.parameters()) if tensor.requires_grad]
    return output, *torch.autograd.grad((output * direction).sum(), wanted)


@pytest.mark.parametrize(
    ("steps", "inputs", "hidden", "cases", "layers", "bidirectional"),
    [(50, 7, 24, 128, 3, False), (1, 1, 1, 1, 1, False), (14, 4, 5, 37, 2, True), (13, 32, 2, 64, 1, True)],
)
@pytest.mark.parametrize("frozen", ["nothing", "inputs", "weights"])
def test_outputs_and_gradients_match_pytorch(steps, inputs, hidden, cases, layers, bidirectional, frozen):
    torch.manual_seed(0)
    theirs = torch.nn.GRU(inputs, hidden, layers, bidirectional=bidirectional).requires_grad_(frozen != "weights")
    ours = GRU(inputs, hidden, layers, bidirectional=bidirectional).requires_grad_(frozen != "weights")
    ours.load_state_dict(theirs.state_dict())
    batch = (3 * torch.randn(steps, inputs, cases)).requires_grad_(frozen != "inputs")
    direction = torch.randn(steps, hidden * (1 + bidirectional), cases)
    expected = outputs_and_gradients(lambda it: theirs(it.mT)[0].mT, theirs, batch, direction)
    for got, wanted in zip(outputs_and_gradients(ours, ours, batch, direction), expected, strict=True):
        torch.testing.assert_close(got, wanted, rtol=0, atol=1e-5 * max(1, wanted.abs().max().item()))


def test_huge_inputs_saturate_and_nan_is_passed_on_in_its_own_case():
    layer, batch = GRU(2, 3), torch.full((4, 2, 3), 1e20)
    batch[1, 0, 1] = np.nan
    states = layer(batch).detach()
    assert states[1:, :, 1].isnan().all()
    assert states[:, :, [0, 2]].abs().max() <= 1


def test_a_batch_of_another_width_is_refused():
    with pytest.raises(ValueError, match="takes 2 features"):
        GRU(2, 3)(torch.zeros(4, 5, 32))
