"""Labelled blocks in a scratch folder, and the augmented batches that are drawn from them."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from infra_gis.io.buckets import Buckets
from infra_gis.learn.pointpaveseg.blocks import Block, corners, draw, read_block, sampling_weights
from infra_gis.learn.pointpaveseg.design import CLASSES, Design
from infra_gis.learn.pointpaveseg.pyramid import Pyramid, build_pyramid
from infra_gis.learn.pointpaveseg.search import Cloud

BATCH = 4
"""Blocks, as in the paper."""

SCALE, SHIFT, LIFT = 0.15, 0.05, 0.003
"""The most by which a block is scaled, as a share, and moved across and up, in metres."""

GAIN, TINT, OFFSET = 0.35, 0.06, 0.08
"""The most by which all colours are scaled, each band is, and all are offset."""

RECORD = np.dtype([("channels", "f2", 7), ("label", "u1"), ("core", "?")])
"""Half precision holds a place in a block to a millimetre, and a height to a hundredth of that."""


def augment(channels: Cloud, random: np.random.Generator) -> Cloud:
    """The paper's rotation, translation and scaling, and its global offset and scaling of colour."""
    angle, scale = random.uniform(0, 2 * np.pi), 1 + random.uniform(-SCALE, SCALE)
    cos, sin, gain = scale * np.cos(angle), scale * np.sin(angle), 1 + random.uniform(-GAIN, GAIN)
    matrix = np.diag([cos, cos, scale, *gain * (1 + random.uniform(-TINT, TINT, 3)), gain])
    matrix[0, 1], matrix[1, 0] = sin, -sin
    shift = [*random.uniform(-1, 1, 3) * (SHIFT, SHIFT, LIFT), *[random.uniform(-OFFSET, OFFSET)] * 3, 0]
    return np.asarray(channels @ matrix.astype(np.float32) + np.array(shift, np.float32))


class Blocks:
    """Cut once, so that a step of training only draws points."""

    def __init__(self, folder: Path, design: Design):
        folder.mkdir()
        self._folder, self._design = folder, design
        self._counts: list[np.ndarray] = []

    def __len__(self) -> int:
        return len(self._counts)

    @property
    def counts(self) -> np.ndarray:
        """The points of each class in each block's core."""
        return np.reshape(self._counts, (-1, len(CLASSES)))

    def add(self, buckets: Buckets, labels: np.ndarray) -> None:
        for corner in corners(buckets.squares()[0], self._design):
            if block := read_block(buckets, corner, self._design):
                records = np.empty(len(block.core), RECORD)
                records["channels"], records["core"] = block.channels, block.core
                records["label"] = labels[block.numbers]
                records.tofile(self._folder / str(len(self)))
                self._counts.append(np.bincount(records["label"][block.core], minlength=3)[: len(CLASSES)])

    def read(self, number: int) -> tuple[Block, np.ndarray]:
        """A block and its labels."""
        records = np.fromfile(self._folder / str(number), RECORD)
        channels = torch.from_numpy(records["channels"]).float().numpy()  # many times quicker than NumPy
        return Block(channels, records["core"]), records["label"]

    def batches(self, first: int, seed: int) -> Iterator[tuple[Pyramid, Tensor]]:
        """Blocks come by the root of their points of each class, as the paper chose distressed sections."""
        shares = np.sqrt(self.counts)
        chances = (shares / np.maximum(shares.sum(0), 1)).sum(1)
        for step in itertools.count(first):
            random, drawn, labels = np.random.default_rng([seed, step]), [], []
            for number in random.choice(len(self), BATCH, p=chances / chances.sum()):
                block, own = self.read(number)
                chosen = draw(
                    sampling_weights(block.channels[:, 6], self._design), self._design.points, random
                )
                drawn.append(augment(block.channels.take(chosen, 0), random))
                labels.append(own[chosen])
            yield build_pyramid(drawn, self._design), torch.from_numpy(np.concatenate(labels)).long()
