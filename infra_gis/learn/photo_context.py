"""The context network: a small head on frozen DINOv2, which sees a photo whole.

DINOv2 knows what things are from far more photos than we have labels for, so it tells a spall from a shadow
where a ResNet cannot. It is too coarse for cracks and too slow for an orthophoto.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import Dinov2Config, Dinov2Model

from infra_gis.errors import InputError
from infra_gis.learn.loop import Batch, has_bfloat16
from infra_gis.learn.networks import _conv
from infra_gis.learn.photo_networks import PhotoNetwork

ENCODER = "facebook/dinov2-small"
"""Weights under Apache-2.0."""

WIDTH, PATCH, BLOCKS = 384, 14, (6, 8, 10, 12)
"""DINOv2's features, the pixels across its patches, and the blocks whose output is used."""

SIDE = 336
"""Pixels across the square that a photo is resized to."""

SHAPES = ((8, 224),)
"""The crops that are encoded at a time, and their side."""

RATE, BATCH = 2e-3, 16

REUSE, KEPT = 4, 1500
"""Encoding takes most of the time. So the head takes several steps for each, on the latest crops (1.2 GB)."""


class _Context(nn.Module):
    def __init__(self, classes: int, pretrained: bool):
        super().__init__()
        blank = Dinov2Config(hidden_size=WIDTH, num_attention_heads=6, image_size=SIDE)
        try:
            self.encoder = Dinov2Model.from_pretrained(ENCODER) if pretrained else Dinov2Model(blank)
        except OSError as error:
            raise InputError(f"{ENCODER}: its weights cannot be downloaded; go online") from error
        last = nn.Conv2d(96, 4 * classes, 1)
        nn.init.constant_(last.get_parameter("bias"), -2.0)
        self.head = nn.Sequential(_conv(len(BLOCKS) * WIDTH, 96, 1), _conv(96, 96), last, nn.PixelShuffle(2))

    def encode(self, image: Tensor) -> Tensor:
        states = self.encoder(image, output_hidden_states=True).hidden_states
        joined = torch.cat([self.encoder.layernorm(states[block][:, 1:]) for block in BLOCKS], 2)
        return joined.unflatten(1, (int(image.shape[2]) // PATCH, -1)).permute(0, 3, 1, 2)

    def forward(self, image: Tensor) -> Tensor:
        return functional.interpolate(self.head(self.encode(image)), (SIDE, SIDE), mode="bilinear")


@dataclass(frozen=True)
class ContextNetwork:
    """The whole ``network``, and the ``head`` of it that learns."""

    network: PhotoNetwork
    body: _Context

    @classmethod
    def build(cls, classes: int, *, pretrained: bool) -> ContextNetwork:
        body = _Context(classes, pretrained)
        return cls(PhotoNetwork(body, classes).eval(), body)

    @property
    def head(self) -> nn.Module:
        return self.body.head

    @torch.no_grad()
    def _encoded(self, images: Tensor, masks: Tensor, known: Tensor) -> Batch:
        self.body.encoder.to(images.device)
        mean, scale = (values.to(images.device) for values in (self.network.mean, self.network.scale))
        with torch.autocast(images.device.type, torch.bfloat16, enabled=has_bfloat16(images.device)):
            features = self.body.encode((images - mean) * scale).half()
        return features, *(functional.avg_pool2d(labels, PATCH // 2) for labels in (masks, known))

    def batches(self, crops: Callable[[int], Iterator[Batch]], first: int) -> Iterator[Batch]:
        """Features of the crops, with their masks at the size that the head gives."""
        kept: deque[Batch] = deque(maxlen=KEPT)
        rng = np.random.default_rng(first)
        for batch in crops(first // REUSE):
            kept.extend(zip(*self._encoded(*batch), strict=True))
            for _ in range(REUSE):
                drawn = [kept[index] for index in rng.integers(len(kept), size=BATCH)]
                yield tuple(torch.stack(parts).float() for parts in zip(*drawn, strict=True))


def context_loss(logits: Tensor, targets: Tensor, known: Tensor) -> Tensor:
    """Cross-entropy, and Dice over the batch. A crop holds too few cells for a Dice of its own."""
    logits = logits.contiguous()
    found, true = logits.sigmoid() * known, targets * known
    dice = 1 - (2 * (found * true).sum((0, 2, 3)) + 5) / ((found + true).sum((0, 2, 3)) + 5)
    return 3 * functional.binary_cross_entropy_with_logits(logits, targets, known) + dice.mean()
