"""What a step minimises."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ibt_core.config import ModelCard
from ibt_core.nn import IBTNetwork
from ibt_core.runs.settings import Settings
from ibt_core.training.batches import Batch


class Objective(nn.Module):
    """The network and its loss as one module, which DistributedDataParallel can wrap."""

    own_parts: Tensor
    """(categories, parts): whether each part logit belongs to the category."""

    def __init__(self, network: IBTNetwork, card: ModelCard, settings: Settings) -> None:
        super().__init__()
        self.network, self.settings = network, settings
        own = torch.zeros(card.config.classes, card.config.parts, dtype=torch.bool)
        for category in range(card.config.classes):
            own[category, card.part_slice(category)] = True
        self.register_buffer("own_parts", own)
        # With one category there is nothing to detect.
        network.classes.requires_grad_(card.config.classes > 1)

    def forward(self, batch: Batch) -> Tensor:
        network, settings, config = self.network, self.settings, self.network.config
        features = network.features(batch.xyz, settings.k)
        if config.parts:
            logits = network.part_logits(features, batch.category).float()
            loss = parts_loss(logits, batch.labels, self.own_parts[batch.category], settings)
        else:
            logits = network.class_logits(features).float()
            loss = functional.cross_entropy(logits, batch.category, label_smoothing=settings.smoothing)
        if config.parts and config.classes > 1:
            # At weight 0 the head still learns to detect the category, but leaves the features alone.
            shared = (
                features if settings.category_weight else features._replace(shape=features.shape.detach())
            )
            detection = functional.cross_entropy(network.class_logits(shared).float(), batch.category)
            loss = loss + (settings.category_weight or 0.1) * detection
        if config.up_head:
            loss = (
                loss + settings.up_weight * (network.up(features.shape).float() - batch.up).norm(dim=1).mean()
            )
        return loss


def parts_loss(logits: Tensor, labels: Tensor, own: Tensor, settings: Settings) -> Tensor:
    """Smoothed cross-entropy plus soft IoU, over labelled points and over the parts of each scan's category.

    `logits` is (B, n, parts); `labels` is (B, n) places among the own parts, or -1; `own` is (B, parts).
    """
    labelled, sizes = (labels >= 0)[:, :, None], own.sum(1)
    log_probability = logits.masked_fill(~own[:, None], -1e4).log_softmax(2)
    places = (own.cumsum(1) - 1).masked_fill(~own, -2)
    truth = (labels[:, :, None] == places[:, None]).float()
    smoothed = torch.lerp(truth, (own / sizes[:, None])[:, None], settings.smoothing) * labelled
    loss = -(smoothed * log_probability).sum() / labelled.sum().clamp(min=1)
    if settings.iou_weight:
        probability = log_probability.exp() * labelled
        both = (probability * truth).sum(1)
        iou = (both + 1) / (probability.sum(1) + truth.sum(1) - both + 1)
        loss = loss + settings.iou_weight * (((1 - iou) * own).sum(1) / sizes).mean()
    return loss
