"""A square of road as the network's seven channels, and the paper's adaptive interval re-sampling."""

from __future__ import annotations

import itertools
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.special import expit

from infra_gis.geometry.rigid import solve_robustly
from infra_gis.io.buckets import SIDE, Buckets
from infra_gis.learn.pointpaveseg.design import Design
from infra_gis.learn.pointpaveseg.search import Cloud, Indices, curve_keys, nearest
from infra_gis.model.frame import Floats

CORE = 0.8
"""The share of a block's side that it labels. The rest is context, which the next block labels."""

SURROUND = 0.3
"""Metres about a block that also decide its plane, since a pothole may fill the block."""

PLANE_POINTS = 1500

GRADIENT_NEIGHBOURS = 8
"""The ring of points about one in a grid. A wider one would blur a crack of two points."""

INTERVAL = (0.75, 0.99)
"""The quantiles of the colour gradient between which the paper draws more points."""

FEWEST = 16
"""Points. A block with fewer shows no surface."""


@dataclass(frozen=True)
class Block:
    """
    Attributes
    ----------
    channels
        (n, 7) in the curve's order: metres from the block's middle and above its plane, red, green and blue
        from 0 to 1, and the colour gradient.
    core
        Which points are this block's to label.
    """

    channels: Cloud
    core: np.ndarray


@dataclass(frozen=True)
class ScanBlock(Block):
    """With the places and the numbers that its points have in their scan."""

    xyz: Floats
    numbers: np.ndarray


def corners(squares: Indices, design: Design) -> Iterator[Floats]:
    """The south-west corner of every core that touches one of the scratch file's squares."""
    step = CORE * design.side
    first, last = (
        np.floor(((squares + end) * SIDE + nudge) / step) for end, nudge in ((0, 1e-6), (1, -1e-6))
    )
    offsets = itertools.product(range(int(SIDE / step) + 2), repeat=2)
    cells = np.concatenate([np.minimum(first + offset, last) for offset in offsets])
    return iter(np.unique(cells, axis=0) * step)


def colour_gradient(xyz: Cloud, colour: Cloud) -> Cloud:
    """The mean distance in colour from each point to its neighbours: the paper's formula 7."""
    total, others = np.zeros(len(xyz), np.float32), nearest(xyz, xyz, GRADIENT_NEIGHBOURS + 1)[1][:, 1:]
    for other in others.T:
        step = colour.take(other, 0) - colour
        total += np.sqrt(np.einsum("ij,ij->i", step, step))
    return total / others.shape[1]


def read_block(
    buckets: Buckets, corner: Floats, design: Design, road: shapely.Geometry | None = None
) -> ScanBlock | None:
    """None where the core is empty, or the block nearly so. A footway beside ``road`` does not tilt it."""
    half = design.side / 2
    middle = corner + CORE * half
    points, numbers = buckets.read(middle - half - SURROUND, middle + half + SURROUND)
    x, y = (points.xyz[:, axis] - middle[axis] for axis in range(2))
    edge = CORE * half
    core = (x >= -edge) & (x < edge) & (y >= -edge) & (y < edge)
    inside = np.flatnonzero((np.abs(x) < half) & (np.abs(y) < half))
    if len(inside) < FEWEST or not core.any() or points.colour is None:
        return None
    some = np.random.default_rng(0).integers(len(x), size=PLANE_POINTS)
    if road is not None and (on := shapely.contains_xy(road, *points.xyz[some, :2].T)).sum() >= FEWEST:
        some = some[on]
    rows = np.column_stack([np.ones(len(some)), x[some], y[some]])
    level, east, north = solve_robustly(rows, points.xyz[some, 2], np.ones(len(some)), 5)[0]
    x, y = x[inside], y[inside]
    xyz = np.column_stack([x, y, points.xyz[inside, 2] - level - east * x - north * y]).astype(np.float32)
    order = np.argsort(curve_keys(xyz))
    xyz, inside = xyz.take(order, 0), inside[order]
    colour = np.divide(points.colour.take(inside, 0), 255, dtype=np.float32)
    channels = np.column_stack([xyz, colour, colour_gradient(xyz, colour)])
    return ScanBlock(channels, core[inside], points.xyz.take(inside, 0), numbers[inside])


def sampling_weights(gradient: Cloud, design: Design) -> Cloud:
    """The paper's formulas 8 to 11. A block of one colour, or a design without re-sampling, has even ones."""
    least, span = gradient.min(), np.ptp(gradient)
    if not span or not design.has("resampling"):
        return np.ones_like(gradient)
    scaled = (gradient - least) / span
    low, high = np.quantile(scaled, INTERVAL)
    within = expit(design.steepness * (scaled - low)) * expit(design.steepness * (high - scaled))
    return np.asarray(scaled * (1 + design.boost * within * (1 + scaled)), np.float32)


def draw(weights: Cloud, count: int, random: np.random.Generator) -> Indices:
    """So many points by their weights, in order. None comes twice until all have come."""
    rounds, rest = divmod(count, len(weights))
    waits = random.standard_exponential(len(weights), np.float32) / (weights + np.float32(1e-9))
    return np.sort(
        np.concatenate([np.tile(np.arange(len(weights)), rounds), np.argpartition(waits, rest)[:rest]])
    )
