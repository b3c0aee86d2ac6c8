"""Finding where one set of weighted points lies in another, over every shift and a range of turns."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import fft

from infra_gis.geometry.rigid import move, rigid_matrix, tangents
from infra_gis.model.frame import Floats

Marks = tuple[Floats, Floats]
"""Points (n, 3), and their weights in each of k channels (n, k)."""


def _spectra(xyz: Floats, weights: Floats, shape: tuple[int, ...]) -> np.ndarray:
    places = np.ravel_multi_index(tuple(np.floor(xyz).astype(np.int64).T), shape, mode="wrap")
    volumes = np.zeros((weights.shape[1], np.prod(shape)), np.float32)
    for volume, channel in zip(volumes, weights.T, strict=True):
        np.add.at(volume, places, channel.astype(np.float32))
    return fft.rfftn(volumes.reshape(-1, *shape), axes=(1, 2, 3))


def _core(marks: Marks, axes: Floats) -> tuple[Marks, Floats]:
    """The marks along ``axes`` and about their middle, without the few that lie far out."""
    xyz = marks[0] @ axes.T
    low, high = np.percentile(xyz, [3, 97], axis=0)
    middle = (low + high) / 2
    kept = (np.abs(xyz - middle) <= 0.6 * (high - low) + 1e-6).all(1)
    return (xyz[kept] - middle, marks[1][kept]), middle


def _peak(scores: Floats, apart: int) -> tuple[float, Floats]:
    """The highest score and its place to a part of a voxel. It is then struck out, with all that is near."""
    at = np.array(np.unravel_index(scores.argmax(), scores.shape))
    top, steps = float(scores[tuple(at)]), np.eye(3, dtype=int)
    falls = top - np.array([scores[tuple(((at + way * steps) % scores.shape).T)] for way in (-1, 1)])
    place = at + 0.5 * (falls[0] - falls[1]) / np.maximum(falls.max(0), 1e-30)
    scores[np.ix_(*((at[:, None] + np.arange(-apart, apart + 1)) % np.array(scores.shape)[:, None]))] = 0
    half = np.array(scores.shape) / 2
    return top, (place + half) % scores.shape - half


def best_poses(
    fixed: Marks,
    moving: Marks,
    axis: Floats,
    angles: Sequence[float],
    finest: float,
    voxels: float,
    count: int,
) -> list[Floats]:
    """The ``count`` best matrices that turn ``moving`` about ``axis`` by one of ``angles``, and shift it.

    The search is a cross-correlation on a grid of about so many ``voxels``, none smaller than ``finest``.
    """
    axes = np.array([*tangents(axis), axis])
    (target, weights), target_middle = _core(fixed, axes)
    (source, source_weights), source_middle = _core(moving, axes)
    reach = np.abs(source).max(0)
    if len(angles) > 1:
        reach[:2] = np.linalg.norm(source[:, :2], axis=1).max()
    span, size = 2 * (np.abs(target).max(0) + reach), finest
    while np.prod(span / size + 2) > voxels:
        size *= 1.05
    shape = tuple(fft.next_fast_len(int(length) + 2, real=True) for length in span / size)
    spectra = _spectra(target / size, weights, shape)
    found = []
    for angle in angles:
        turn = rigid_matrix([0, 0, angle], np.zeros(3))
        product = (spectra * _spectra(move(turn, source) / size, source_weights, shape).conj()).sum(0)
        scores = fft.irfftn(product, shape)
        for _ in range(2):
            score, place = _peak(scores, 3)
            found.append((score, angle, place * size))
    kept: list[tuple[float, Floats]] = []
    for _, angle, shift in sorted(found, key=lambda pose: -pose[0]):
        alike = (np.cos(angle - a) > 0.96 and np.linalg.norm(shift - s) < 3 * size for a, s in kept)
        if len(kept) < count and not any(alike):
            kept.append((angle, shift))
    centre, target_centre = source_middle @ axes, target_middle @ axes
    return [
        rigid_matrix(angle * axis, shift @ axes + target_centre - centre, centre) for angle, shift in kept
    ]
