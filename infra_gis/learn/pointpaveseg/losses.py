"""The paper's five losses for classes of very different sizes."""

from __future__ import annotations

from torch import Tensor
from torch.nn import functional

FOCUS = 2.0
"""Focal loss's gamma, as its authors set it."""

MARGIN = 0.5
"""LDAM's margin for the rarest class, as its authors set it."""

IOU_SHARE = 0.5
"""The paper's lambda, which it does not give."""

IOU_SMOOTHING = 10.0
"""Points added to both sides of the ratio, so that a class that a batch lacks can be right."""


def class_weights(counts: Tensor) -> Tensor:
    """The cube root of rarity, as PointNet++ is usually trained, with a mean of 1."""
    weights = counts.clamp(min=1) ** (-1 / 3) * (counts > 0)
    return weights / weights.mean()


def point_loss(logits: Tensor, labels: Tensor, *, name: str, counts: Tensor) -> Tensor:
    """Formulas 12 to 15. ``counts`` are the set's points of each class. Other labels count for nothing."""
    known, counts = labels < len(counts), counts.to(logits)
    logits, labels = logits[known].T.contiguous(), labels[known]  # sums over a few last channels are slow
    true, weights = functional.one_hot(labels, len(counts)).T.to(logits), class_weights(counts)
    if name == "ldam":
        margins = counts.clamp(min=1) ** -0.25 * (counts > 0)
        logits = logits - true * (MARGIN * margins / margins.max())[:, None]
    logarithms = logits.log_softmax(0)
    entropy = -(logarithms * true).sum(0)
    if name == "focal":
        entropy = entropy * (1 - (-entropy).exp()) ** FOCUS
    if name not in ("ce", "ldam"):
        entropy = entropy * weights[labels]
    mean = entropy.sum() / max(len(labels), 1)
    if name != "iou":
        return mean
    found = logarithms.exp()
    shared = (found * true).sum(1)
    iou = (shared + IOU_SMOOTHING) / (found.sum(1) + true.sum(1) - shared + IOU_SMOOTHING)
    return (1 - IOU_SHARE) * mean + IOU_SHARE * (weights * (1 - iou)).mean()
