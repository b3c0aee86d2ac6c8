"""Everything about drawn points that needs no weights: the levels, their neighbours and their normals."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from infra_gis.learn.pointpaveseg.design import Design
from infra_gis.learn.pointpaveseg.search import Cloud, Indices, farthest, nearest

LEVELS, THINNING = 3, 4
"""Set abstractions before the global one, and how many points of a level there are for one of the next."""

EDGE_NEIGHBOURS = 8

HEIGHT, HIGHEST = 0.02, 6.0
"""Metres that are 1 to the network, since relief is tiny beside a block's width; and the most it is shown."""

COLOUR, GRADIENT = 0.2, 0.05
"""The usual spreads of the other channels."""


@dataclass(frozen=True)
class Pyramid:
    """The blocks of a batch, one after another. Each list runs from the finest level to the coarsest.

    Attributes
    ----------
    channels
        (points, 7).
    places
        Of each thinned level's points, as the first three channels.
    groups, offsets
        For each point of a thinned level, its neighbours in the finer one, and where they lie from it.
    normals
        Of the first level's groups.
    sources, shares
        For each point of a level, the three nearest of the coarser one, and their inverse distance weights.
    edges
        The neighbours within each of the two coarsest levels.
    """

    blocks: int
    channels: Tensor
    normals: Tensor
    places: list[Tensor]
    groups: list[Tensor]
    offsets: list[Tensor]
    sources: list[Tensor]
    shares: list[Tensor]
    edges: list[Tensor]

    def to(self, device: torch.device) -> Pyramid:
        _, channels, normals, *lists = vars(self).values()
        moved = ([tensor.to(device) for tensor in tensors] for tensors in lists)
        return Pyramid(self.blocks, channels.to(device), normals.to(device), *moved)


def interpolation(known: Cloud, places: Cloud) -> tuple[Indices, Cloud]:
    """PointNet++'s three nearest points and their weights."""
    squares, sources = nearest(known, places, 3)
    weights = 1 / (squares + np.float32(1e-10))
    return sources, weights / weights.sum(1, keepdims=True)


def _normals(offsets: Tensor) -> Tensor:
    """The upward singular vector of least spread. A covariance is symmetric, so it is an eigenvector."""
    centred = offsets - offsets.mean(1, keepdim=True)
    normals = torch.linalg.eigh(centred.mT @ centred).eigenvectors[..., 0]
    return torch.where(normals[:, 2:] < 0, -normals, normals)


def _joined(parts: Sequence[np.ndarray], size: int = 0) -> Tensor:
    """Blocks one after another. With ``size`` they are indices into blocks of that many points."""
    return torch.from_numpy(np.concatenate([part + number * size for number, part in enumerate(parts)]))


def build_pyramid(drawn: Sequence[Cloud], design: Design) -> Pyramid:
    """From blocks' channels of equally many points, each in the curve's order."""
    middle = np.array([0, 0, 0, 0.4, 0.4, 0.4, GRADIENT], np.float32)
    spread = np.array(
        [design.side / 2, design.side / 2, HEIGHT, COLOUR, COLOUR, COLOUR, GRADIENT], np.float32
    )
    channels = _joined([((block - middle) / spread).clip(-HIGHEST, HIGHEST) for block in drawn])
    channels[:, 6] *= design.has("colour-gradient")
    fine, place = [np.ascontiguousarray(block[:, :3]) for block in drawn], channels[:, :3]
    places, groups, offsets, sources, shares, edges = ([] for _ in range(6))
    for level in range(LEVELS):
        size = len(fine[0])
        chosen = [farthest(xyz, size // THINNING) for xyz in fine]
        pairs = [(xyz, xyz[own]) for xyz, own in zip(fine, chosen, strict=True)]
        groups.append(_joined([nearest(xyz, coarse, design.neighbours)[1] for xyz, coarse in pairs], size))
        own, metres = _joined(chosen, size), _joined(fine)
        radius = design.side * math.sqrt(design.neighbours / math.pi / size)
        offsets.append(((metres[groups[-1]] - metres[own, None]) / radius).clamp(-HIGHEST, HIGHEST))
        places.append(place := place[own])
        near, weights = zip(*(interpolation(coarse, xyz) for xyz, coarse in pairs), strict=True)
        sources.append(_joined(near, size // THINNING))
        shares.append(_joined(weights))
        fine = [coarse for _, coarse in pairs]
        if level:
            edges.append(_joined([nearest(xyz, xyz, EDGE_NEIGHBOURS)[1] for xyz in fine], size // THINNING))
    return Pyramid(
        len(drawn), channels, _normals(offsets[0]), places, groups, offsets, sources, shares, edges
    )
