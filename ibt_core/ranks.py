"""Sharing work among the processes that `torchrun` starts. Alone, it does nothing and needs no torch."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

T = TypeVar("T")


@dataclass(frozen=True)
class Ranks:
    """This process's place among those that run the same command."""

    rank: int = 0
    size: int = 1
    local_rank: int = 0

    @property
    def first(self) -> bool:
        """Whether this is the one process that prints and writes what they all share."""
        return self.rank == 0

    def share(self, items: Sequence[T]) -> list[T]:
        """This process's part of `items`."""
        return list(items[self.rank :: self.size])

    def gather(self, results: Sequence[T]) -> list[T]:
        """Given one result for each item of this process's share, everyone's, in the order of the items."""
        if self.size == 1:
            return list(results)
        from torch import distributed

        shares: list[Any] = [None] * self.size
        distributed.all_gather_object(shares, list(results))
        return [shares[i % self.size][i // self.size] for i in range(sum(map(len, shares)))]

    def agree(self, value: T) -> T:
        """The first process's value."""
        return self.gather([value])[0]

    def device(self, name: str = "auto") -> str:
        """`name`, narrowed to this process's own GPU where it leaves the choice open."""
        if self.size == 1 or name not in ("auto", "cuda"):
            return name
        import torch

        return f"cuda:{self.local_rank}" if torch.cuda.is_available() else name


@contextmanager
def join_ranks() -> Iterator[Ranks]:
    """Meet the other processes, if there are any. The caller's own group is used and left open."""
    size = int(os.environ.get("WORLD_SIZE", "1"))
    if size == 1:
        yield Ranks()
        return
    import torch
    from torch import distributed

    ranks = Ranks(int(os.environ["RANK"]), size, int(os.environ.get("LOCAL_RANK", "0")))
    if distributed.is_initialized():
        yield ranks
        return
    if torch.cuda.is_available():
        torch.cuda.set_device(ranks.local_rank)
    distributed.init_process_group("cpu:gloo,cuda:nccl" if torch.cuda.is_available() else "gloo")
    try:
        yield ranks
    finally:
        distributed.destroy_process_group()
