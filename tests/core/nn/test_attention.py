import pytest
import torch

from ibt_core.nn.attention import attend


@pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 2e-2)])
@pytest.mark.parametrize("sharpness", [0.3, 3.0])
def test_values_and_gradients_are_those_of_eq_10(dtype, tolerance, sharpness):
    torch.manual_seed(0)
    inputs = [(sharpness * torch.randn(3, 70, width)).to(dtype).requires_grad_() for width in (32, 32, 128)]
    query, key, value = (each.double() for each in inputs)
    expected, found = (query @ key.mT / 32**0.5).softmax(2) @ value, attend(*inputs)
    seed = torch.randn_like(found)
    for got, wanted in zip(
        (found, *torch.autograd.grad(found, inputs, seed)),
        (expected, *torch.autograd.grad(expected, inputs, seed.double())),
        strict=True,
    ):
        assert (got.double() - wanted).norm() < tolerance * wanted.norm()
