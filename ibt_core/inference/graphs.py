"""CUDA graphs: one scan's pass is a few hundred tiny kernels, whose launches cost more than their work."""

from collections import Counter
from collections.abc import Callable, Hashable

import torch
from torch import Tensor

Forward = Callable[[Tensor], tuple[Tensor, ...]]

# Each graph keeps its own working memory.
_MOST_GRAPHS = 4


class Graphs:
    """Records a forward pass the second time that it meets an input's shape, and replays it from then on."""

    def __init__(self) -> None:
        self._met: Counter[Hashable] = Counter()
        self._recorded: dict[Hashable, tuple[torch.cuda.CUDAGraph, Tensor, tuple[Tensor, ...]]] = {}

    def replay(self, forward: Forward, xyz: Tensor, variant: Hashable) -> tuple[Tensor, ...]:
        """`forward(xyz)`, valid until the next call. `variant` tells different `forward`s apart."""
        key = (xyz.shape, variant)
        self._met[key] += 1
        with torch.cuda.device(xyz.device):
            if key not in self._recorded:
                if self._met[key] == 1 or len(self._recorded) == _MOST_GRAPHS:
                    return forward(xyz)
                self._recorded[key] = _record(forward, xyz.clone())
            graph, source, results = self._recorded[key]
            source.copy_(xyz)
            graph.replay()
        return results


def _record(forward: Forward, source: Tensor) -> tuple[torch.cuda.CUDAGraph, Tensor, tuple[Tensor, ...]]:
    # Libraries set themselves up for each stream on first use, which may not happen while recording.
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(stream):
        forward(source)
    torch.cuda.current_stream().wait_stream(stream)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        results = forward(source)
    return graph, source, results
