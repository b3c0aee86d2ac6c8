"""Growing a bump into the whole area that departs from the surface around it."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from infra_gis.change.fields import Surface
from infra_gis.change.pyramid import Pyramid, Seed
from infra_gis.change.windows import same_face
from infra_gis.geometry.rigid import motion_rows, solve_robustly, spread, unit
from infra_gis.geometry.voxels import Integers
from infra_gis.measure.chart import Chart, make_chart
from infra_gis.model.frame import Floats

WIDEST = 3.5
"""Metres from its seed that an area is followed."""

FRINGE = 0.12
"""Metres, as a radius. A wider area may touch the edge of a scan and be more than an effect of it."""

CLARITY = 10.0
"""An image is smoothed until the peak stands this many standard errors high."""

FOOT = (0.02, 0.09)
"""Of its depth. An area ends at the mean of the outlines between these, since any one of them wanders."""

SPREAD = 0.9
"""Cell sizes by which cells, and a mean over them, widen a sheer edge. They widen a long flank less."""

THINNEST = 1.3
"""Cells, as a radius. One row of cells may be a scan line, and is a crack's to claim."""

FEWEST_CELLS = 5
"""In an area. Fewer may be a stray return or a corner seen from another side."""


@dataclass(frozen=True)
class Blob:
    """An area on a chart of ``cells``.

    Attributes
    ----------
    depths
        For each cell, how far it departs from the ring about the area, in the direction of ``sign``.
    outside
        An image of each pixel's metres outside the area, negative within it.
    peak, unrest
        The depth of its deepest part, and the spread of the ring's image.
    score
        Standard errors by which it departs from the ring as a whole.
    """

    cells: Integers
    chart: Chart
    sign: float
    depths: Floats
    mask: np.ndarray
    outside: Floats
    peak: float
    unrest: float
    score: float

    @property
    def inside(self) -> np.ndarray:
        return self.chart.at_points(self.mask)

    @property
    def deep(self) -> Integers:
        """The cells of its floor or its top."""
        return self.cells[self.inside & (self.depths > 0.4 * self.peak)]

    @property
    def radius(self) -> float:
        """Of the widest circle within it."""
        return float(-self.outside.min())

    def image(self, sigma: float = 0) -> Floats:
        """Of depths, in which every cell counts alike, as it must in a volume."""
        return self.chart.mean(self.depths, np.ones(len(self.depths)), sigma)[0]

    @property
    def depth(self) -> float:
        """The greatest, from a smoothed image where the deepest cell would be mostly the noisiest."""
        return float(self.image(1.0 if self.unrest > 0.03 * self.peak else 0)[self.mask].max())

    @property
    def rim(self) -> np.ndarray:
        """The pixels just outside it."""
        return (self.outside > 0) & (self.outside < 1.5 * self.chart.pixel)

    @property
    def enclosed(self) -> float:
        """The share of its surroundings that was seen."""
        return float(self.chart.seen[(self.outside > 0) & (self.outside < 2.5 * self.chart.pixel)].mean())

    def stoutness(self, surface: Surface) -> float:
        """Its radius, in its own cells."""
        return self.radius / float(np.median(surface.cells.sizes[self.cells[self.inside]]))

    def is_fringe(self, surface: Surface) -> bool:
        """Whether it is a narrow strip at the edge of what was seen, where rays graze and faces mix."""
        least = 0.35 if self.stoutness(surface) >= 3.5 else 0.8 if self.radius < FRINGE else 0.7
        return self.enclosed < least

    def band(self, start: float, end: float) -> np.ndarray:
        """The cells from ``start`` to ``end`` metres outside the area."""
        outside = self.chart.at_points(self.outside)
        return (outside > start) & (outside <= end)


def take_out(surface: Surface, pyramid: Pyramid, blob: Blob, margin: float) -> Floats:
    """Blank an area that is explained, and ``margin`` metres about it. Returns some places within that."""
    taken = blob.cells[blob.band(-np.inf, margin)]
    pyramid.blank(taken)
    return surface.cells.xyz[taken[:: len(taken) // 100 + 1]]


def to_its_foot(surface: Surface, blob: Blob) -> Blob:
    """The area out to where it fades into the surface, which the mean of the cells at each distance shows.

    Its outline had to be drawn higher up its flank, clear of the noise.
    """
    pixel, size = blob.chart.pixel, blob.radius / blob.stoutness(surface)
    outside = ndimage.gaussian_filter(blob.outside - np.sign(blob.outside) * pixel / 2, 1, mode="nearest")
    distances = np.arange(0, max(2 * size, 0.4 * blob.radius), pixel / 8)
    near = blob.band(-2 * size, distances[-1] + 2 * size)
    weights = np.exp(-2 * ((blob.chart.at_points(outside)[near] - distances[:, None]) / size) ** 2) + 1e-12
    profile = np.minimum.accumulate(weights @ blob.depths[near] / weights.sum(1)) / blob.peak
    if profile[-1] > FOOT[1]:
        return blob
    foot = np.interp(profile, FOOT, (0, 1)).sum() * distances[1]
    foot -= SPREAD * size / max(1, foot / size)
    mask = blob.mask | ((outside < foot) & blob.chart.seen)
    return replace(blob, mask=mask, outside=_outside(mask, pixel))


def _outside(mask: np.ndarray, pixel: float) -> Floats:
    return (ndimage.distance_transform_edt(~mask) - ndimage.distance_transform_edt(mask)) * pixel


def _grow(
    surface: Surface, pyramid: Pyramid, seed: Seed, radius: float, share: float, known: Integers | None
) -> Blob | None:
    """Fit the surroundings and outline what departs from them, in turn, within one radius."""
    level, field = pyramid.levels[seed.level], pyramid.cells
    centre, normal = level.nodes.xyz[seed.node], unit(level.nodes.normals[seed.node])
    cells = surface.near(centre, radius)
    cells = cells[: same_face(field, centre, normal, level.nodes.cuts[seed.node], level.spacing, cells)]
    if len(cells) < 4 * FEWEST_CELLS:
        return None
    local, sizes = field.xyz[cells] - centre, surface.cells.sizes[cells]
    pixel = float(np.percentile(sizes, 25))
    chart, sign = make_chart(field.xyz[cells], normal, pixel, sizes), np.sign(seed.score)
    directions = field.normals[cells] if pyramid.moves else np.tile(normal, (len(cells), 1))
    rows, values = motion_rows(local / radius, directions), sign * field.values[cells]
    weights, distance = field.weights[cells], np.linalg.norm(local, axis=1)
    core, ring = distance < level.spacing, distance > 2 * level.spacing
    if known is not None:
        ring &= ~np.isin(cells, known)
    blob = None
    for _ in range(3):
        if ring.sum() < 2 * FEWEST_CELLS or not core.any():
            return blob
        thinned = np.flatnonzero(ring)[:: ring.sum() // 1500 + 1]
        depths = values - rows @ solve_robustly(rows[thinned], values[thinned], weights[thinned])[0]
        # A broken surface is rough, and its cells would hardly count beside the sound ones at its edge.
        even = np.minimum(weights, np.median(weights)) ** 0.5 * np.median(weights) ** 0.5
        for sigma in (0, 0.5, 1, 2, 4, 8):
            image, error = chart.mean(depths, even, sigma)
            at = chart.at_points(image)
            peak, unrest = float(np.sort(at[core])[-max(2, core.sum() // 5) :].mean()), spread(at[ring])
            # Noise that reaches the level of the edge would move the edge inward.
            clear = peak > CLARITY * np.median(chart.at_points(error)[ring])
            if (clear and (sigma or share * peak > 2 * unrest)) or 2.5 * sigma * pixel > level.spacing:
                break
        labels = ndimage.label((image > max(share * peak, 2 * unrest)) & chart.seen)[0]
        votes = np.bincount(chart.at_points(labels)[core], at[core].clip(0), 2)[1:]
        if peak <= 0 or not votes.any():
            return None
        mask = ndimage.binary_fill_holes(labels == 1 + votes.argmax())
        shape = np.clip(at / peak, 0, 1) * chart.at_points(mask)
        noise = max(1.0, spread(depths[ring] * np.sqrt(even[ring]))) * np.sqrt(even @ shape**2)
        score = float(even @ (shape * depths) / noise)
        blob = Blob(cells, chart, sign, depths, mask, _outside(mask, pixel), peak, unrest, score)
        margin = max(1.5 * pixel, 0.25 * blob.radius)
        ring, core = blob.band(margin, margin + max(6 * pixel, 1.2 * blob.radius)), blob.inside
    return blob


def grow_blob(
    surface: Surface, pyramid: Pyramid, seed: Seed, share: float, known: Integers | None = None
) -> Blob | None:
    """The area about a seed that departs by more than ``share`` of its peak, or None if nothing closes it.

    ``known`` are cells that are already thought to be part of it.
    """
    level = pyramid.levels[seed.level]
    radius = max(3.5 * level.spacing, 12 * surface.size) if known is None else WIDEST
    while blob := _grow(surface, pyramid, seed, radius, share, known):
        known = blob.cells[blob.inside]
        reach = np.linalg.norm(surface.cells.xyz[known] - level.nodes.xyz[seed.node], axis=1).max()
        if reach < 0.8 * radius:
            small = len(known) < FEWEST_CELLS or blob.stoutness(surface) < THINNEST
            return None if small or blob.is_fringe(surface) else blob
        if radius >= min(WIDEST, 20 * level.spacing):
            return None
        radius = min(1.7 * radius, WIDEST)
    return None
