"""A large network that learns from few labels, and the lessons that it gives the small one.

DINOv2 carries over from generated photos to real ones far better than a ResNet, but is too slow for an
orthophoto. So it is trained first, and the ResNet then learns its masks and features beside the labels.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from infra_gis.learn.loop import Batch
from infra_gis.learn.losses import partial_loss
from infra_gis.learn.photo_networks import PhotoNetwork, ResNet, SurfaceUNet

TEACHER = "facebook/dinov2-small"
"""Weights under Apache-2.0."""

WIDTH, PATCH, BLOCKS = 384, 14, (4, 8, 12)
"""DINOv2's features, the pixels across its patches, and the blocks whose output is used."""

RATE, PACE, STEP_SHARE = 1e-3, 0.02, 0.2
"""The teacher's rate, the share of it at which DINOv2 learns, and its steps for each of the pupil's."""

BLENDED = 5
"""One crop in so many is a blend of two, which shows the pupil scenes that no set holds."""


class _Guided(ResNet):
    """The ResNet's three fine levels, for edges, under two coarse ones from DINOv2."""

    widths = (*ResNet.widths[:3], len(BLOCKS) * WIDTH, WIDTH)

    def __init__(self, pretrained: bool, tokens: int):
        from transformers import Dinov2Config, Dinov2Model

        super().__init__(pretrained)
        self.layer3, self.layer4, self.tokens = nn.Sequential(), nn.Sequential(), tokens
        blank = Dinov2Config(hidden_size=WIDTH, num_attention_heads=6, image_size=518)
        self.dino = Dinov2Model.from_pretrained(TEACHER).train() if pretrained else Dinov2Model(blank)
        self.dino.pace = PACE

    def forward(self, image: Tensor) -> list[Tensor]:
        rows, columns = (side // 32 * self.tokens for side in image.shape[2:])
        view = functional.interpolate(image, (rows * PATCH, columns * PATCH), mode="bilinear")
        states = self.dino(view, output_hidden_states=True).hidden_states
        joined = torch.cat([self.dino.layernorm(states[block][:, 1:]) for block in BLOCKS], 2)
        grid = joined.unflatten(1, (rows, columns)).permute(0, 3, 1, 2)
        grid = functional.interpolate(grid, [side // 16 for side in image.shape[2:]], mode="bilinear")
        return [*super().forward(image)[:3], grid, functional.avg_pool2d(grid[:, -WIDTH:], 2)]


def build_teacher(classes: int, *, pretrained: bool, tokens: int = 2) -> PhotoNetwork:
    return PhotoNetwork(SurfaceUNet(classes, _Guided(pretrained, tokens), (32, 64, 96, 192, 128)), classes)


def _look(network: PhotoNetwork, images: Tensor) -> tuple[Tensor, list[Tensor]]:
    body = cast(SurfaceUNet, network.body)
    levels = body.encoder((images - network.mean) * network.scale)
    return body.decode(levels), levels


class Pupil(nn.Module):
    """A network that also guesses the teacher's features."""

    def __init__(self, network: PhotoNetwork):
        super().__init__()
        self.network = network
        self.guess = nn.ModuleList(nn.Conv2d(width, WIDTH, 1) for width in ResNet.widths[3:])

    def forward(self, images: Tensor) -> tuple[Tensor, Tensor]:
        logits, levels = _look(self.network, images)
        coarse = functional.interpolate(self.guess[1](levels[4]), scale_factor=2.0, mode="bilinear")
        return logits, self.guess[0](levels[3]) + coarse


def lessons(teacher: PhotoNetwork, batches: Callable[[int], Iterator[Batch]], first: int) -> Iterator[Batch]:
    """Batches with the teacher's probabilities and features. Some crops are blends of two, and unlabelled."""
    for images, masks, known in batches(first):
        some = images[::BLENDED]
        patches = torch.randn(len(some), 1, 3, 3, device=images.device)
        mix = (4 * functional.interpolate(patches, images.shape[2:], mode="bicubic")).sigmoid()
        some.lerp_(images[torch.randperm(len(images))[: len(some)]], mix)
        known[::BLENDED] = 0
        with torch.no_grad(), torch.autocast(images.device.type, torch.bfloat16, enabled=images.is_cuda):
            logits, levels = _look(teacher.to(images.device), images)
        yield images, masks, known, logits.float().sigmoid(), levels[3][:, -WIDTH:].float()


def lesson_loss(
    logits: Tensor, guesses: Tensor, masks: Tensor, known: Tensor, taught: Tensor, features: Tensor
) -> Tensor:
    """The labels where they are known, the teacher's masks everywhere, and its features."""
    copied = functional.binary_cross_entropy_with_logits(logits, taught)
    apart = 1 - functional.cosine_similarity(guesses, features).mean()
    filled = torch.where(known > 0, masks, (taught > 0.5).float())
    return partial_loss(logits, filled, torch.ones_like(known)) + 10 * copied + 2 * apart
