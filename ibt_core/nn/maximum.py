"""The maximum over points or over neighbours, where a gradient needs its places."""

from torch import Tensor
from torch.nn import functional


def largest(x: Tensor) -> tuple[Tensor, Tensor]:
    """The (n, C) maxima of an (n, m, C) tensor over m, and their rows among all n * m."""
    # Pooling an image whose channels come last takes a tenth of max(dim)'s time.
    values, rows = functional.max_pool2d(x[None].permute(0, 3, 1, 2), (1, x.shape[1]), return_indices=True)
    return values[0, :, :, 0].T, rows[0, :, :, 0].T
