"""A scan in a scratch file, from which any box of it can be read back quickly."""

from __future__ import annotations

import itertools
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from infra_gis.geometry.rigid import move
from infra_gis.geometry.voxels import Integers, voxelise
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points

BLOCKS = 256
"""At most, for each chunk of points: enough to read little outside a box, few enough to index."""

_CORNERS = np.array(list(itertools.product((False, True), repeat=3)))


@dataclass(frozen=True)
class Box:
    """From ``low`` up to but not including ``high``. Either may be infinite."""

    low: Floats
    high: Floats

    def holds(self, xyz: Floats) -> np.ndarray:
        inside = np.ones(len(xyz), bool)
        for axis in range(3):
            if np.isfinite(self.low[axis]) or np.isfinite(self.high[axis]):
                inside &= (xyz[:, axis] >= self.low[axis]) & (xyz[:, axis] < self.high[axis])
        return inside

    def widened(self, margin: float) -> Box:
        return Box(self.low - margin, self.high + margin)


class Spill:
    """Points on disk in blocks of neighbours. It holds no open file, so it can be sent to another process."""

    def __init__(self, path: Path):
        self._path = path
        self._starts: Integers = np.zeros(1, np.int64)
        self._bounds = np.empty((0, 2, 3))
        self._types: dict[str, np.dtype] = {}

    def __len__(self) -> int:
        return int(self._starts[-1])

    def add(self, points: Points) -> None:
        if not len(points):
            return
        size, sample = 1.0, points.xyz[:: len(points) // 4096 + 1]
        while len(voxelise(sample, size)[1]) > BLOCKS:
            size *= 2
        labels, first = voxelise(points.xyz, size)
        order = np.argsort(labels.astype(np.min_scalar_type(len(first))), kind="stable")
        for name, values in vars(points).items():
            if values is not None:
                self._types[name] = np.dtype((values.dtype, values.shape[1:]))
                with self._path.with_suffix(f".{name}").open("ab") as file:
                    np.take(values, order, axis=0).tofile(file)
        low = np.floor(points.xyz[first] / size) * size
        self._bounds = np.concatenate([self._bounds, np.stack([low, low + size], 1)])
        self._starts = np.concatenate([self._starts, len(self) + np.cumsum(np.bincount(labels))])

    def read(self, box: Box, matrix: Floats) -> Points:
        """The points that ``matrix`` moves into ``box``, moved."""
        corners = move(matrix, np.where(_CORNERS, self._bounds[:, 1:], self._bounds[:, :1]))
        touched = ((corners.max(1) >= box.low) & (corners.min(1) < box.high)).all(1)
        runs = self._starts[np.flatnonzero(np.diff(touched, prepend=False, append=False))].reshape(-1, 2)
        columns = {}
        for name, kind in self._types.items():
            path = self._path.with_suffix(f".{name}")
            parts = [np.fromfile(path, kind, end - at, offset=at * kind.itemsize) for at, end in runs]
            columns[name] = np.concatenate([np.empty(0, kind), *parts])
        points = Points(**columns | {"xyz": move(matrix, columns["xyz"])})
        inside = box.holds(points.xyz)
        return points if inside.all() else points[inside]


def cut_boxes(sample: Floats, most: float, smallest: float, box: Box | None = None) -> list[Box]:
    """Halve all space until no box holds more than ``most`` of the sample, or is ``smallest`` across.

    >>> len(cut_boxes(np.outer(np.arange(100.0), [1, 0, 0]), 30, 1.0))
    4
    """
    box = box or Box(np.full(3, -np.inf), np.full(3, np.inf))
    if len(sample) <= most:
        return [box]
    spans = np.subtract(*np.percentile(sample, [95, 5], axis=0))
    if spans.max() <= smallest:
        return [box]
    axis = np.arange(3) == spans.argmax()
    middle = np.median(sample[:, axis])
    halves = Box(box.low, np.where(axis, middle, box.high)), Box(np.where(axis, middle, box.low), box.high)
    if not halves[0].holds(sample).any():
        return [box]
    return [part for half in halves for part in cut_boxes(sample[half.holds(sample)], most, smallest, half)]
