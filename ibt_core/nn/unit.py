"""The network's one building block."""

from torch import Tensor, nn
from torch.nn import functional

from ibt_core.config import SLOPE


class Unit(nn.Module):
    """Linear without bias, BatchNorm over channels, LeakyReLU: (..., inputs) to (..., outputs)."""

    def __init__(self, inputs: int, outputs: int, slope: float = SLOPE) -> None:
        super().__init__()
        self.linear = nn.Linear(inputs, outputs, bias=False)
        self.norm = nn.BatchNorm1d(outputs)
        self.slope = slope

    def forward(self, x: Tensor) -> Tensor:
        return self.finish(self.linear(x))

    def finish(self, x: Tensor) -> Tensor:
        """What follows the linear map, for callers that compute that map in a cheaper way."""
        return functional.leaky_relu_(self.norm(x.flatten(0, -2)), self.slope).view(x.shape)

    def folded(self) -> tuple[Tensor, Tensor]:
        """The (outputs, inputs) weight and the bias of the linear map and the running BatchNorm together."""
        norm = self.norm
        assert norm.running_mean is not None and norm.running_var is not None
        scale = norm.weight * (norm.running_var + norm.eps).rsqrt()
        return self.linear.weight * scale[:, None], norm.bias - norm.running_mean * scale
