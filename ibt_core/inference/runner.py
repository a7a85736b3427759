"""Running the network on one device: numpy in, numpy out."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from ibt_core.inference.devices import choose_device, choose_precision, is_out_of_memory
from ibt_core.inference.graphs import Graphs
from ibt_core.nn import Features, IBTLayer, IBTNetwork

Result = TypeVar("Result")


class Passes(NamedTuple):
    """What V passes of n points give before a category is chosen. All float32."""

    points: np.ndarray
    """(V, n, 384): [f1, f2, f3]."""
    shape: np.ndarray
    """(V, 1024): g."""
    class_logits: np.ndarray
    """(V, classes)."""
    up: np.ndarray
    """(V, 3) in each pass's own frame; zeros without an `up` head."""


def to_numpy(tensor: Tensor) -> np.ndarray:
    return tensor.float().cpu().numpy()


class Runner:
    """Owns the network's device and precision. It moves to the CPU for good if the GPU runs out of memory."""

    def __init__(self, network: IBTNetwork, device: str, precision: str, fused: bool) -> None:
        self.network = network.eval()
        self.device = choose_device(device)
        self.dtype = choose_precision(precision, self.device)
        self.notes: tuple[str, ...] = ()
        self._placed = False
        self._graphs = Graphs() if fused and self.device.type == "cuda" else None
        if self._graphs and find_spec("triton"):
            from ibt_core.nn.fused_edges import pool_on_gpu

            for layer in network.modules():
                if isinstance(layer, IBTLayer):
                    layer.edge_kernel = pool_on_gpu

    def run(self, work: Callable[[], Result], *, full_precision: bool = False) -> Result:
        """Call `work`, which uses `network` and `tensor`, without gradients and in this precision."""
        try:
            if not self._placed:
                self.network.to(self.device)
                self._placed = True
            reduced = self.dtype != torch.float32 and not full_precision
            with (
                torch.inference_mode(),
                torch.autocast(
                    self.device.type, self.dtype if reduced else None, reduced, cache_enabled=False
                ),
            ):
                return work()
        except RuntimeError as error:
            if self.device.type == "cpu" or not is_out_of_memory(error):
                raise
        self.notes = (f"The GPU ({self.device}) ran out of memory, so the model now runs on the CPU.",)
        self.device, self._placed, self._graphs = torch.device("cpu"), False, None
        self.dtype = choose_precision("auto", self.device)
        result = self.run(work, full_precision=full_precision)
        torch.cuda.empty_cache()
        return result

    def tensor(self, array: np.ndarray) -> Tensor:
        return torch.tensor(array, device=self.device)

    def passes(self, clouds: np.ndarray, k: int) -> Passes:
        """One batch of (V, n, 3) float32 prepared points."""

        def forward(xyz: Tensor) -> tuple[Tensor, ...]:
            return self.heads(self.network.features(xyz, k))

        def work() -> Passes:
            xyz = self.tensor(clouds)
            return Passes(
                *map(to_numpy, self._graphs.replay(forward, xyz, k) if self._graphs else forward(xyz))
            )

        return self.run(work)

    def heads(self, features: Features) -> tuple[Tensor, ...]:
        """The fields of `Passes`: the features, and the heads that need no category. For use inside `run`."""
        network = self.network
        up = network.up(features.shape) if network.config.up_head else features.shape[:, :3] * 0
        return (*features, network.class_logits(features), up)

    def part_logits(self, passes: Passes, category: int) -> np.ndarray:
        """(V, n, parts) logits of all categories' parts."""

        def head() -> np.ndarray:
            features = Features(self.tensor(passes.points), self.tensor(passes.shape))
            return to_numpy(
                self.network.part_logits(features, self.tensor(np.full(len(passes.shape), category)))
            )

        return self.run(head)
