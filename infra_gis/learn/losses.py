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
