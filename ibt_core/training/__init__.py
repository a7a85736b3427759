"""Training: examples, batches, augmentation, losses, optimisers, checkpoints and the loop."""

from ibt_core.training.job import train

__all__ = ["train"]
