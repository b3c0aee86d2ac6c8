"""A scan in a scratch file, sorted into small squares in plan, for work that reads it many times."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from numba import njit

from infra_gis.geometry.voxels import Integers, group
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points

SIDE = 0.32
"""Metres. Little is read outside a pothole's window, and a kilometre of lane has only 40,000 squares."""

MOST_POINTS = 2**32
"""What a record's number can count."""

RECORD = np.dtype([("xyz", "f4", 3), ("intensity", "f4"), ("number", "u4"), ("colour", "u1", 4)])
"""``x`` and ``y`` are from the corner of the point's square, so that 32 bits hold them to a micrometre."""

_ROW = 1 << 31


@njit(cache=True, nogil=True)
def _keys(xyz: Floats) -> Integers:
    keys = np.empty(len(xyz), np.int64)
    for i in range(len(xyz)):
        keys[i] = int(np.floor(xyz[i, 1] / SIDE)) * _ROW + int(np.floor(xyz[i, 0] / SIDE)) + _ROW // 2
    return keys


@njit(cache=True, nogil=True)
def _pack(
    xyz: Floats, intensity: Floats, colour: np.ndarray, labels: Integers, free: Integers, out: np.ndarray
) -> None:
    for i in range(len(xyz)):
        record = out[free[labels[i]]]
        free[labels[i]] += 1
        for axis in range(2):
            record.xyz[axis] = xyz[i, axis] - np.floor(xyz[i, axis] / SIDE) * SIDE
        record.xyz[2], record.number = xyz[i, 2], i
        if len(intensity):
            record.intensity = intensity[i]
        if len(colour):
            for band in range(3):
                record.colour[band] = colour[i, band]


@njit(cache=True, nogil=True)
def _unpack(records: np.ndarray, corners: Floats, counts: Integers, low: Floats, high: Floats) -> tuple:
    size = len(records)
    xyz, intensity = np.empty((size, 3)), np.empty(size, np.float32)
    colour, numbers = np.empty((size, 3), np.uint8), np.empty(size, np.uint32)
    start = kept = 0
    for square in range(len(counts)):
        for record in records[start : start + counts[square]]:
            x, y = record.xyz[0] + corners[square, 0], record.xyz[1] + corners[square, 1]
            if low[0] <= x < high[0] and low[1] <= y < high[1]:
                xyz[kept, 0], xyz[kept, 1], xyz[kept, 2] = x, y, record.xyz[2]
                intensity[kept], numbers[kept] = record.intensity, record.number
                for band in range(3):
                    colour[kept, band] = record.colour[band]
                kept += 1
        start += counts[square]
    return xyz[:kept], intensity[:kept], colour[:kept], numbers[:kept]


class Buckets:
    """Points on disk, each with its number in the order of arrival. Add them all, then read."""

    def __init__(self, path: Path):
        self._path, self._count = path, 0
        path.write_bytes(b"")
        self._added: list[Integers] = []
        self._runs = np.empty((0, 3), np.int64)
        self._has_intensity = self._has_colour = False

    def __len__(self) -> int:
        return self._count

    def add(self, points: Points) -> None:
        if not len(points):
            return
        self._has_intensity, self._has_colour = points.intensity is not None, points.colour is not None
        xyz = np.ascontiguousarray(points.xyz, np.float64)
        keys = _keys(xyz)
        labels, first = group(keys)
        counts, order = np.bincount(labels), np.argsort(keys[first])
        starts = np.empty_like(counts)
        starts[order] = np.cumsum(counts[order]) - counts[order]
        self._added.append(np.column_stack([keys[first], self._count + starts, counts]))
        intensity = np.ascontiguousarray(() if points.intensity is None else points.intensity, np.float32)
        colour = np.ascontiguousarray(np.empty((0, 3)) if points.colour is None else points.colour, np.uint8)
        records = np.zeros(len(xyz), RECORD)
        _pack(xyz, intensity, colour, labels, starts, records)
        records["number"] += self._count
        with self._path.open("ab") as file:
            records.tofile(file)
        self._count += len(xyz)

    def squares(self) -> tuple[Integers, Integers]:
        """End the adding. Returns the column and row of each square that holds points, and how many."""
        runs = np.concatenate(self._added)
        self._runs = runs[np.argsort(runs[:, 0], kind="stable")]
        keys, first = np.unique(self._runs[:, 0], return_index=True)
        return _places(keys), np.add.reduceat(self._runs[:, 2], first)

    def read(self, low: Floats, high: Floats) -> tuple[Points, np.ndarray]:
        """The points from ``low`` up to but not including ``high`` in plan, and their numbers."""
        first, last = np.floor(low / SIDE + 1e-6).astype(int), np.floor(high / SIDE - 1e-6).astype(int)
        rows = np.arange(first[1], last[1] + 1) * _ROW + _ROW // 2
        spans = np.searchsorted(self._runs[:, 0], [rows + first[0], rows + last[0] + 1]).T
        return self._load(np.concatenate([self._runs[start:end] for start, end in spans]), low, high)

    def chunks(self) -> Iterator[Points]:
        """The points as they were added, far sooner than a compressed file would give them again."""
        for runs in self._added:
            points, numbers = self._load(runs, np.full(2, -np.inf), np.full(2, np.inf))
            order = np.empty(len(numbers), np.intp)
            order[numbers - numbers.min()] = np.arange(len(numbers))
            yield replace(
                points, **{name: own.take(order, 0) for name, own in vars(points).items() if own is not None}
            )

    def _load(self, runs: Integers, low: Floats, high: Floats) -> tuple[Points, np.ndarray]:
        keys, starts, counts = runs[np.argsort(runs[:, 1])].T
        records, filled = np.empty(counts.sum(), RECORD), np.append(0, np.cumsum(counts))
        breaks = np.flatnonzero(np.diff(starts - filled[:-1], prepend=-1, append=-1))
        with self._path.open("rb") as file:
            for start, end in itertools.pairwise(breaks):
                file.seek(starts[start] * RECORD.itemsize)
                file.readinto(records[filled[start] : filled[end]].view(np.uint8).data)
        xyz, intensity, colour, numbers = _unpack(records, _places(keys) * SIDE, counts.copy(), low, high)
        points = Points(xyz, intensity if self._has_intensity else None, colour if self._has_colour else None)
        return points, numbers


def _places(keys: Integers) -> Integers:
    return np.column_stack([keys % _ROW - _ROW // 2, keys // _ROW])
