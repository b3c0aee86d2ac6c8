"""Losses for multi-label masks."""

from __future__ import annotations

from torch import Tensor
from torch.nn import functional

DICE_SMOOTHING = 500.0
"""Pixels added to both sides of the ratio, so that a crop with nothing in it is not lost by one speck."""


def mask_loss(logits: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Weighted cross-entropy over every class, plus Dice on the first, which keeps thin members whole."""
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, weights)
    found, true = logits[:, 0].sigmoid(), targets[:, 0]
    wrong = (found - true).square().sum((1, 2))
    dice = wrong / ((found.square() + true.square()).sum((1, 2)) + DICE_SMOOTHING)
    return entropy + 0.3 * dice.mean()


AUXILIARY_WEIGHT = 0.1
"""The paper's weight for telling which classes an image holds."""

ALARM_WEIGHT = 0.1
"""Of a crop without the class, against one with it. At 1 a network stays silent on whatever is unfamiliar."""

PHOTO_SMOOTHING = 50.0
"""Pixels added to both sides of Dice's ratio: less than a hairline crack covers in a crop."""


def partial_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy and Dice over each class's ``known`` pixels: nothing unlabelled counts as absent.

    Dice is taken over the batch and over each crop, which gives a hairline as much say as a wide crack. In a
    crop without the class it is taken on squares, so that it punishes a sure speck and not a faint haze.
    """
    logits = logits.contiguous()  # sums over a few interleaved channels are slow
    entropy = functional.binary_cross_entropy_with_logits(logits, targets, known, reduction="sum")
    found, true = logits.sigmoid() * known, targets * known
    shared, areas = (found * true).sum((2, 3)), true.sum((2, 3))
    total, holds = found.sum((2, 3)) + areas, areas > PHOTO_SMOOTHING
    each = 1 - (2 * shared + PHOTO_SMOOTHING) / (total + PHOTO_SMOOTHING)
    pooled = 1 - (2 * shared.sum(0) + PHOTO_SMOOTHING) / (total.sum(0) + PHOTO_SMOOTHING)
    dice = _mean_where(each, holds) + _mean_where(pooled, holds.any(0))
    alarms = found.square().sum((2, 3))
    empty = (areas == 0) & (known.sum((2, 3)) > 0)
    dice = dice + ALARM_WEIGHT * _mean_where(alarms / (alarms + PHOTO_SMOOTHING), empty)
    return 3 * entropy / known.sum().clamp(min=1) + dice / 2


def _mean_where(values: Tensor, counted: Tensor) -> Tensor:
    return (values * counted).sum() / counted.sum().clamp(min=1)


def paper_loss(logits: Tensor, image_logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """synth-dacl's loss: cross-entropy and Dice on the masks, and cross-entropy on the image's classes."""
    entropy = _mean_where(
        functional.binary_cross_entropy_with_logits(logits, targets, reduction="none"), known
    )
    found, true = logits.sigmoid() * known, targets * known
    dice = 1 - 2 * (found * true).sum((0, 2, 3)) / (found + true).sum((0, 2, 3)).clamp(min=1)
    holds = true.amax((2, 3)) > 0.5
    auxiliary = functional.binary_cross_entropy_with_logits(image_logits, holds.float(), reduction="none")
    decided = holds | (known.amin((2, 3)) > 0)
    return entropy + _mean_where(dice, holds.any(0)) + AUXILIARY_WEIGHT * _mean_where(auxiliary, decided)
