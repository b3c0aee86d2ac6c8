"""Each place compared with the same place: both epochs binned into the same small cells of the surface."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numba import njit

from infra_gis.change.matches import UNIQUE, Matches, match_patches
from infra_gis.geometry.facets import Facets, fit_facets
from infra_gis.geometry.rigid import dot
from infra_gis.geometry.voxels import Integers, group, means, pack, voxelise
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points
from infra_gis.model.table import Table

FACET = 4
"""Cells along the side of a facet."""

FEWEST = 5.0
"""Points of the sparser epoch that a cell should hold. Cells double or halve in size until they do."""

HALVINGS = 2
"""At most, so that a place near the scanner is compared as finely as it was seen."""

DOUBLINGS, COARSEST = 4, 0.5
"""At most, and metres at most. Surface that is sparser still is not surveyed."""

PIXELS = np.array([1.75, 0.5])
"""Cell sizes, of the images in which texture is matched: to find a wide slide, then to measure it."""

REACH = 0.25
"""Metres. Surfaces further apart than this are different surfaces, one of which hides the other."""


@dataclass(frozen=True)
class Cells(Table):
    """Cells that both epochs saw. Where there are two columns, the first is the earlier epoch.

    All but ``xyz`` are in single precision.

    Attributes
    ----------
    xyz
        On the earlier surface.
    shift
        Metres that the surface moved along ``normals``.
    scatter
        (n, 2) the standard deviation of the points' heights.
    tones
        (n, 2) mean intensities, or zero where an epoch has none.
    below, above, darkest
        (n, 2) how far the lowest and the highest point lie from the mean, and the least intensity.
    """

    xyz: Floats
    normals: Floats
    sizes: Floats
    areas: Floats
    counts: Floats
    shift: Floats
    scatter: Floats
    tones: Floats
    below: Floats
    above: Floats
    darkest: Floats

    @property
    def sampling(self) -> Floats:
        """The variance of a difference between the epochs' means, over that of one point."""
        return 1 / self.counts[:, 0] + 1 / self.counts[:, 1]


@dataclass(frozen=True)
class Gaps(Table):
    """Pieces of surface that could not be compared. One that is not ``solid`` may be a stray return."""

    xyz: Floats
    areas: Floats
    solid: np.ndarray


@dataclass(frozen=True)
class Comparison:
    """What one tile gives. ``cell_of`` has the cell of each later point, or -1."""

    cells: Cells
    gaps: Gaps
    matches: Matches
    cell_of: Integers


def nearest_facets(facets: Facets, xyz: Floats, size: float) -> Integers:
    """Each point's facet: that of its own voxel, or else the nearest within reach, or else -1."""
    count = len(facets.centres)
    labels, first = voxelise(np.concatenate([facets.centres, xyz]), size)
    facet = first.copy()
    strange = first >= count
    centres = means(labels[count:], xyz, len(first))[strange]
    distance, nearest = facets.tree.query(centres)
    height = np.abs(dot(centres - facets.centres[nearest], facets.normals[nearest]))
    beside = np.sqrt(np.maximum(distance**2 - height**2, 0))
    near = (height < max(REACH, size)) & (beside < np.maximum(size, 1.5 * facets.extents[nearest, 1]))
    facet[strange] = np.where(near, nearest, -1)
    return facet[labels[count:]]


@njit(cache=True, nogil=True)
def _cell_keys(
    xyz: Floats, facet: Integers, centres: Floats, normals: Floats, levels: Integers, h: float
) -> Integers:
    """Points drop onto their facet's plane, which is cut into squares as seen along its nearest axis."""
    keys = np.full(len(xyz), -1, np.int64)
    for i in range(len(xyz)):
        k = facet[i]
        if k < 0 or levels[k] > DOUBLINGS:
            continue
        w = 0
        for axis in (1, 2):
            if abs(normals[k, axis]) > abs(normals[k, w]):
                w = axis
        u, v, size = (w + 1) % 3, (w + 2) % 3, h * 2.0 ** levels[k]
        height = 0.0
        for axis in range(3):
            height += (xyz[i, axis] - centres[k, axis]) * normals[k, axis]
        a = np.floor((xyz[i, u] - height * normals[k, u]) / size)
        b = np.floor((xyz[i, v] - height * normals[k, v]) / size)
        rise = ((a + 0.5) * size - centres[k, u]) * normals[k, u]
        rise += ((b + 0.5) * size - centres[k, v]) * normals[k, v]
        # Layers end in the middle of voxels, where a surface has one facet and so cannot be torn in two.
        layer = np.floor((centres[k, w] - rise / normals[k, w] + h * FACET / 2) / (max(size, h) * FACET))
        keys[i] = pack(int(a), int(b), (int(layer) * 3 + w) * 8 + levels[k] + HALVINGS)
    return keys


@njit(cache=True, nogil=True)
def _totals(
    xyz: Floats, tone: Floats, cell: Integers, facet: Integers, planes: Floats, own: Integers
) -> Floats:
    """By cell: count, sums of x, y, z, tone, height and its square; then the least
    height, negated height and tone.

    A row of ``planes`` is a facet's centre and normal. ``own`` is each cell's facet.
    """
    total = np.zeros((len(own), 10))
    total[:, 7:] = np.inf
    for i in range(len(xyz)):
        c = cell[i]
        if facet[i] >= 0:
            k, height = own[c], 0.0
            for axis in range(3):
                total[c, 1 + axis] += xyz[i, axis]
                height += (xyz[i, axis] - planes[k, axis]) * planes[k, 3 + axis]
            total[c, 0] += 1
            total[c, 4] += tone[i]
            total[c, 5] += height
            total[c, 6] += height * height
            total[c, 7], total[c, 8] = min(total[c, 7], height), min(total[c, 8], -height)
            total[c, 9] = min(total[c, 9], tone[i])
    return total


def _levels(facets: Facets, later_facet: Integers, size: float, finest: float) -> Integers:
    """How often each facet's cells double in size: too often where its points form no sheet."""
    later = np.bincount(later_facet + 1, minlength=len(facets.counts) + 1)[1:].astype(float)
    earlier = facets.density(facets.counts)
    # Beside a shadow, only the facets that the later epoch saw tell its density.
    seen = (facets.counts * (later > 0))[facets.around].sum(1) / facets.counts[facets.around].sum(1)
    sparser = np.minimum(earlier, facets.density(later) / np.maximum(seen, 0.5))
    levels = np.ceil(0.5 * np.log2(FEWEST / np.maximum(sparser * size**2, 1e-9))).astype(np.int64)
    levels = levels.clip(-int(np.clip(np.log2(size / finest), 0, HALVINGS)))
    off, narrow, wide = facets.extents.T
    levels[size * 2.0**levels > max(COARSEST, 2 * size)] = DOUBLINGS + 1
    levels[(off > 0.6 * narrow) | (narrow < 0.15 * wide)] = DOUBLINGS + 1
    return levels


def _gaps(xyz: Floats, compared: np.ndarray, size: float) -> Gaps:
    """The pieces of one epoch in which hardly a point was compared."""
    labels, first = voxelise(xyz, size)
    lost = means(labels, compared, len(first)) < 0.25
    if not lost.any():
        return Gaps(np.empty((0, 3)), np.empty(0), np.empty(0, bool))
    points = xyz[lost[labels]]
    facets = fit_facets(points, voxelise(points, size)[0])
    areas = np.minimum(
        facets.counts / facets.density(facets.counts), size**2 * np.minimum(facets.counts / 4, 1)
    )
    return Gaps(facets.centres, areas, facets.counts > FEWEST)


def _slide_back(
    before: Points, after: Points, facet_before: Integers, facets: Facets, size: float
) -> tuple[Floats, Integers, Matches]:
    """Move each later point along the surface to where its texture was, and find its facet there."""
    slid, facet = after, nearest_facets(facets, after.xyz, FACET * size)
    total = np.zeros_like(facets.centres)
    for pixel in PIXELS * size:
        matches = match_patches(
            (before, slid), (facet_before, facet), facets, pixel, UNIQUE if pixel > size else 0
        )
        slides = matches.motion_at(facets, pixel)
        whole = replace(matches, slides=matches.slides + total[facets.tree.query(matches.centres)[1]])
        if np.linalg.norm(slides, axis=1).max() > (1.5 * size if pixel > size else 0.1 * size):
            slid = replace(slid, xyz=slid.xyz - np.take(np.vstack([slides, np.zeros(3)]), facet, axis=0))
            facet, total = nearest_facets(facets, slid.xyz, FACET * size), total + slides
    return slid.xyz, facet, whole


def compare_points(before: Points, after: Points, size: float, finest: float) -> Comparison:
    """Compare two registered sets of points in cells of usually ``size`` metres, and at least ``finest``."""
    if not len(before) or not len(after):
        alone = before if len(before) else after
        nothing = compare_points(alone[:1], alone[:1], size, finest)
        gaps = _gaps(alone.xyz, np.zeros(len(alone), bool), FACET * size)
        return replace(nothing, gaps=gaps, cell_of=np.full(len(after), -1))
    facet_before = voxelise(before.xyz, FACET * size)[0]
    facets = fit_facets(before.xyz, facet_before)
    slid, facet_after, matches = _slide_back(before, after, facet_before, facets, size)
    levels = _levels(facets, facet_after, size, finest)
    shape = facets.centres, facets.normals, levels, size
    keys = np.concatenate(
        [_cell_keys(before.xyz, facet_before, *shape), _cell_keys(slid, facet_after, *shape)]
    )
    cell, first = group(keys)
    facet = np.where(keys < 0, -1, np.concatenate([facet_before, facet_after]))
    own = facet[first]
    planes = np.hstack([facets.centres, facets.normals])
    totals = []
    for points, rows in ((before, slice(len(before))), (after, slice(len(before), None))):
        tone = np.zeros(len(points), np.float32) if points.intensity is None else points.intensity
        totals.append(_totals(points.xyz, tone, cell[rows], facet[rows], planes, own))
    both = (totals[0][:, 0] > 0) & (totals[1][:, 0] > 0)
    total = np.stack([totals[0][both], totals[1][both]], 1)
    counts, mean = total[:, :, 0], total / total[:, :, :1]
    normals, sizes = facets.normals[own[both]], size * 2.0 ** levels[own[both]]
    columns = {
        "normals": normals,
        "sizes": sizes,
        "areas": sizes**2 / np.abs(normals).max(1),
        "counts": counts,
        "shift": mean[:, 1, 5] - mean[:, 0, 5],
        "scatter": np.sqrt(np.maximum(mean[:, :, 6] - mean[:, :, 5] ** 2, 0)),
        "tones": mean[:, :, 4],
        "below": mean[:, :, 5] - total[:, :, 7],
        "above": -total[:, :, 8] - mean[:, :, 5],
        "darkest": total[:, :, 9],
    }
    cells = Cells(mean[:, 0, 1:4].copy(), **{name: rows.astype(np.float32) for name, rows in columns.items()})
    cell = np.where(both, np.cumsum(both) - 1, -1)[cell]
    parts = (before.xyz, cell[: len(before)]), (after.xyz, cell[len(before) :])
    gaps = Gaps.join([_gaps(xyz, found >= 0, FACET * size) for xyz, found in parts])
    return Comparison(cells, gaps, matches, parts[1][1])
