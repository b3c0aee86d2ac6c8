"""The network. Features have their channels last, so that a convolution over single points is one product."""

from __future__ import annotations

import itertools

import torch
from torch import Tensor, nn
from torch.nn import functional

from infra_gis.learn.pointpaveseg.design import CLASSES, Design
from infra_gis.learn.pointpaveseg.pyramid import Pyramid

SQUEEZE = 4
"""How much narrower the middle of an attention is than its features."""


class Conv(nn.Conv2d):
    """A 1 x 1 convolution. Its weights are kept as a kernel, which is what the optimiser gives to Muon."""

    def __init__(self, inputs: int, outputs: int, *, bias: bool = True):
        super().__init__(inputs, outputs, 1, bias=bias)

    def forward(self, features: Tensor) -> Tensor:
        return functional.linear(features, self.weight.flatten(1), self.bias)


class Norm(nn.BatchNorm1d):
    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.flatten(0, -2)).view_as(features)


def mlp(*widths: int) -> nn.Sequential:
    layers = [(Conv(a, b, bias=False), Norm(b), nn.ReLU(inplace=True)) for a, b in itertools.pairwise(widths)]
    return nn.Sequential(*itertools.chain(*layers))


def _gathered(features: Tensor, indices: Tensor) -> Tensor:
    return features.index_select(0, indices.flatten()).view(*indices.shape, -1)


def _pooled(groups: Tensor) -> Tensor:
    """The greatest of each channel in each of (groups, neighbours, channels)."""
    image = groups[None].permute(0, 3, 1, 2)
    return functional.max_pool2d(image, (1, groups.shape[1])).permute(0, 2, 3, 1).view(len(groups), -1)


class Excitation(nn.Sequential):
    """Logits of channel attention, from the mean over each block of (blocks, points, channels)."""

    def __init__(self, inputs: int, outputs: int):
        super().__init__(Conv(inputs, outputs // SQUEEZE), nn.ReLU(), Conv(outputs // SQUEEZE, outputs))

    def forward(self, features: Tensor) -> Tensor:
        return super().forward(features.mean(1, keepdim=True))


class DualStreamFusion(nn.Module):
    """Geo-Sem DSFF: place and colour each have an MLP, and meet under channel and spatial attention."""

    def __init__(self, width: int):
        super().__init__()
        self.width, self.geometry, self.semantics = width, mlp(4, width), mlp(4, width)
        self.by_geometry, self.by_semantics = Excitation(width, 2 * width), Excitation(width, 2 * width)
        self.shape = nn.Sequential(Conv(6, width // 2), nn.ReLU(inplace=True), Conv(width // 2, 1))
        self.spatial = Conv(3, 1)
        self.balance = nn.Parameter(torch.zeros(2))

    def forward(self, offsets: Tensor, channels: Tensor, normals: Tensor, blocks: int) -> Tensor:
        geometry = self.geometry(torch.cat([offsets, channels[..., 2:3]], -1)).view(blocks, -1, self.width)
        semantics = self.semantics(channels[..., 3:]).view_as(geometry)
        streams, attentions = self.balance.sigmoid()
        channel = (
            streams * self.by_geometry(geometry) + (1 - streams) * self.by_semantics(semantics)
        ).sigmoid()
        shape = self.shape(torch.cat([normals[:, None].expand_as(offsets), offsets], -1)).view(blocks, -1, 1)
        pooled = [semantics.max(-1, keepdim=True).values, semantics.mean(-1, keepdim=True), shape.sigmoid()]
        spatial = self.spatial(torch.cat(pooled, -1)).sigmoid()
        weights = (attentions * channel).to(geometry.dtype) + ((1 - attentions) * spatial).to(geometry.dtype)
        return (torch.cat([geometry, semantics], -1) * weights).view(*offsets.shape[:2], -1)


class EdgeConv(nn.Module):
    """The paper's formula 2."""

    def __init__(self, width: int):
        super().__init__()
        self.mapping = mlp(2 * width, width)

    def forward(self, features: Tensor, edges: Tensor) -> Tensor:
        others = _gathered(features, edges)
        own = features[:, None].expand_as(others)
        return _pooled(self.mapping(torch.cat([own, others - own], -1)))


class GlobalInteraction(nn.Sequential):
    """Formulas 3 and 4."""

    def __init__(self, width: int):
        super().__init__(mlp(width, width), Conv(width, width))

    def forward(self, features: Tensor) -> Tensor:
        return features + super().forward(features)


class GradientConv(nn.Sequential):
    """Formulas 5 and 6. Point j - 1 is the one before on the curve."""

    def __init__(self, width: int):
        super().__init__(Norm(width), nn.ReLU(inplace=True), Conv(width, width))

    def forward(self, features: Tensor, blocks: int) -> Tensor:  # type: ignore[override]
        before = features.view(blocks, -1, features.shape[-1]).roll(1, 1).view_as(features)
        return features + super().forward(features - before)


class Propagation(nn.Module):
    """A decoder layer: with EdgeConv and global interaction if it is ``high``, else with GradientConv."""

    def __init__(self, inputs: int, width: int, design: Design, *, high: bool):
        super().__init__()
        self.mlp = mlp(inputs, width, width)
        self.edges = EdgeConv(width) if high and design.has("edgeconv") else None
        self.interaction = GlobalInteraction(width) if high and design.has("global") else None
        self.gradient = GradientConv(width) if not high and design.has("gradientconv") else None

    def forward(self, coarse: Tensor, skipped: Tensor, blocks: int, edges: Tensor | None = None) -> Tensor:
        features = self.mlp(torch.cat([coarse, skipped.to(coarse.dtype)], -1))
        if self.edges is not None:
            features = self.edges(features, edges)
        if self.interaction is not None:
            features = self.interaction(features)
        return features if self.gradient is None else self.gradient(features, blocks)


class PointPaveSeg(nn.Module):
    """Four encoder and four decoder layers. Gives (points, 3) logits of ``CLASSES``."""

    def __init__(self, design: Design):
        super().__init__()
        self.design, w = design, design.width
        self.fusion = DualStreamFusion(w) if design.has("fusion") else None
        first = mlp(2 * w, 2 * w) if design.has("fusion") else mlp(3 + 7, 2 * w, 2 * w)
        self.abstractions = nn.ModuleList([first, mlp(3 + 2 * w, 2 * w, 4 * w), mlp(3 + 4 * w, 4 * w, 8 * w)])
        self.attention = Excitation(4 * w, 4 * w) if design.has("attention") else None
        self.whole = mlp(3 + 8 * w, 8 * w, 12 * w)
        self.propagations = nn.ModuleList(
            [
                Propagation(2 * w + 7, 2 * w, design, high=False),
                Propagation(4 * w + 2 * w, 2 * w, design, high=False),
                Propagation(6 * w + 4 * w, 4 * w, design, high=True),
                Propagation(12 * w + 8 * w, 6 * w, design, high=True),
            ]
        )
        self.head = nn.Sequential(mlp(2 * w, w), Conv(w, len(CLASSES)))

    def forward(self, pyramid: Pyramid) -> Tensor:
        blocks, levels = pyramid.blocks, [pyramid.channels]
        for level, abstraction in enumerate(self.abstractions):
            offsets, grouped = pyramid.offsets[level], _gathered(levels[-1], pyramid.groups[level])
            if level == 0 and self.fusion is not None:
                grouped = self.fusion(offsets, grouped, pyramid.normals, blocks)
            else:
                grouped = torch.cat([offsets.to(grouped.dtype), grouped], -1)
            features = _pooled(abstraction(grouped))
            if level == 1 and self.attention is not None:
                by_block = features.reshape(blocks, -1, features.shape[-1])
                features = (by_block * self.attention(by_block).sigmoid()).flatten(0, 1)
            levels.append(features)
        count = len(features) // blocks
        whole = self.whole(torch.cat([pyramid.places[-1].to(features.dtype), features], -1))
        whole = _pooled(whole.view(blocks, count, -1)).repeat_interleave(count, 0)
        features = self.propagations[3](whole, features, blocks, pyramid.edges[1])
        for level in (2, 1, 0):
            shares = pyramid.shares[level].to(features.dtype)
            spread = functional.embedding_bag(
                pyramid.sources[level], features, mode="sum", per_sample_weights=shares
            )
            features = self.propagations[level](spread, levels[level], blocks, pyramid.edges[0])
        return self.head(features)
