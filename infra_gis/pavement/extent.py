"""Which of the ground is road: wide, smooth, and on the low side of a kerb."""

from __future__ import annotations

import cv2
import numpy as np
from scipy import ndimage

from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask, Window
from infra_gis.pavement.ground import Ground

MARGIN = 7.68
"""Metres about a window that are looked at with it: enough to see across a road."""

GAP = 0.12
"""Metres from a point within which the surface counts as seen, as between a scanner's lines."""

CLOSE_UP = 0.75
"""Metres. A scan with no place this far from its edge is a close-up, and all of it is road."""

SCRAP = 2.0
"""Square metres. A smaller piece is stray points or a ledge, unless it is much of the scan."""

HALF_WIDTH = 1.0
"""Metres. A road has a place this far from its edges, unless the scan itself is narrow."""

STEP, STEEP = 0.025, 0.45
"""A jump of this many metres between cells, or this gradient, parts two surfaces."""

VERGE, VERGE_RATIO = 0.003, 2.2
"""Grass and gravel scatter by more than this many metres, and this many times as much as the pavement."""

GREEN = 0.15
"""Of the brightness. Grass is greener, and a camera's colour cast is not."""

ROOF, VEHICLE = 0.6, 3.2
"""A surface this many metres above its surroundings, and narrower than the second figure, is a vehicle's."""

KERB, KERB_LENGTH, FOOTWAY = (0.05, 0.3), 2.0, 4.0
"""Metres: the height of a kerb, its least length, and how far behind it the ground is taken for footway."""

GUTTER_WIDTH, GUTTER_DEPTH = 0.46, 0.009
"""Metres: within which of a kerb a gutter lies, and by which it is dished."""

LARGEST_HOLE, NOTCH = 12.0, 0.6
"""Rough or broken ground is road if the road encloses it and it has at most this many square metres, or if
it is a notch in the edge with up to this radius in metres."""

STANDING = 0.045
"""Metres above the road about it at which such ground is an object or an island."""

BRIM = 0.01
"""Metres within which a fine cell beside the road must lie on it, to be road."""


def _steps(z: Image, cell: float, least: float) -> Mask:
    broken = np.zeros(z.shape, bool)
    for axis in (0, 1):
        rise = np.diff(z, axis=axis, append=z.take([-1], axis))
        grade = cv2.medianBlur(rise, 5)
        jump = (np.abs(rise - grade) > least) | (np.abs(grade) > STEEP * cell)
        broken |= jump | np.roll(jump, 1, axis)
    return broken


def _wide(smooth: Mask, z: Image, cell: float) -> tuple[Mask, Image]:
    """The smooth surfaces that are wide enough and are no roofs, and the metres to their edges."""
    labels, boxes = grids.pieces(smooth, 4)
    inside = grids.distance_to(~np.pad(grids.without_holes(smooth, LARGEST_HOLE / 4 / cell**2), 1))
    inside = inside[1:-1, 1:-1] * cell
    side = int(VEHICLE / cell) | 1
    raised = z - cv2.morphologyEx(z, cv2.MORPH_OPEN, np.ones((side, side), np.uint8)) > ROOF
    kept = np.bincount(labels[raised], minlength=len(boxes)) < boxes[:, 4] / 2
    kept[0] = False
    if not (low := kept[labels]).any():
        return low, inside
    wide = low & (inside >= min(HALF_WIDTH, 0.6 * inside[low].max()))
    return grids.touching(low, wide, 4), inside


def _footways(paved: Mask, inside: Image, steps: Mask, z: Image, cell: float) -> Mask:
    """What lies squarely behind a kerb, also where a dropped kerb joins it to the road."""
    carriageway = paved & grids.grow(paved & (inside >= HALF_WIDTH), HALF_WIDTH / cell + 1)
    pits = grids.without_holes(grids.close(steps, 2), LARGEST_HOLE / 4 / cell**2)  # Their walls are no kerbs.
    foot = carriageway & grids.grow(steps, GUTTER_WIDTH / cell) & ~pits & (z < grids.blur(z, 4))
    reach, low = grids.disc(GUTTER_WIDTH / cell), grids.mean_near(z, foot, 2.0)
    top = grids.grow(steps, 1.5) & ~steps & (z - low > KERB[0]) & (cv2.dilate(z, reach) - low < KERB[1])
    labels, boxes = grids.pieces(grids.grow(top, 1))
    top &= (np.hypot(boxes[:, 2], boxes[:, 3]) * cell > KERB_LENGTH)[labels]
    foot &= grids.mean_near(z, top, 2.0) - z > KERB[0] / 2
    behind = grids.distance_to(top)
    return (behind + 2 < grids.distance_to(foot)) & (behind * cell < FOOTWAY)


def _gutters(paved: Mask, footways: Mask, z: Image, cell: float) -> Mask:
    """A long dished channel at the foot of a kerb."""
    beside = grids.grow(footways, GUTTER_WIDTH / cell + 1.5)
    if not (paved & ~beside).any():
        return footways
    surface = np.minimum(z, extended(z, paved & ~beside))
    dish = cv2.morphologyEx(surface, cv2.MORPH_BLACKHAT, grids.disc(GUTTER_WIDTH / cell / 2))
    labels, boxes = grids.pieces(beside & ~footways & (dish > GUTTER_DEPTH))
    long = np.hypot(boxes[:, 2], boxes[:, 3]) * cell > KERB_LENGTH / 2
    long[0] = False
    return grids.grow(long[labels], 1)


def extended(z: Image, known: Mask) -> Image:
    """The known surface, carried on along its own slope."""
    trend = grids.fill(grids.mean_near(z, known, 1.5), grids.shrink(known, 2) if known.sum() > 400 else known)
    inner = grids.shrink(known, 4)
    if not inner.any():
        return grids.fill(z, known)
    rows, columns = ndimage.distance_transform_edt(~inner, return_distances=False, return_indices=True)
    north, east = (grids.mean_near(slope, inner, 3)[rows, columns] for slope in np.array(np.gradient(trend)))
    here = np.indices(z.shape)
    trend = (trend[rows, columns] + north * (here[0] - rows) + east * (here[1] - columns)).astype(np.float32)
    return trend + grids.fill(z - trend, known)


def find_road(ground: Ground, core: Window) -> tuple[Image, Image]:
    """In coarse cells: the spacing of points on the road, and the heights of the surface just beyond it."""
    cell = core.size
    margin = int(MARGIN / cell)
    window = core.widened(margin)
    z, counts = ground.coarse.window(*window.cells), ground.counts.window(*window.cells)
    known = np.isfinite(z)
    crop = np.s_[tuple(slice(max(at.min() - 8, 0), at.max() + 9) for at in np.nonzero(known))]
    found = np.full((2, *window.shape), np.nan, np.float32)
    z, counts, known = z[crop], np.nan_to_num(counts[crop]), known[crop]
    seen = grids.close(known, max(GAP / cell, 1.5))
    spacing = cell / np.sqrt(grids.mean_near(counts, seen, 2.0) + 1e-6)
    whole = grids.without_holes(seen, LARGEST_HOLE / 4 / cell**2)
    if grids.distance_to(~np.pad(whole, 1)).max() * cell <= CLOSE_UP + cell:
        road, brim = seen, np.full_like(z, np.nan)
    else:
        rough, green = (
            cv2.medianBlur(grids.fill(grid.window(*window.cells)[crop]), 5)
            for grid in (ground.roughness, ground.green)
        )
        road, brim = _choose(grids.fill(z), seen, rough, green > GREEN, cell)
    labels, boxes = grids.pieces(road)
    road = road & (boxes[:, 4] * cell**2 >= min(SCRAP, ground.area / 5))[labels]
    brim[~grids.grow(road, 2)] = np.nan
    found[0][crop] = np.where(road | np.isfinite(brim), spacing, np.nan)
    found[1][crop] = brim
    return found[0, margin:-margin, margin:-margin], found[1, margin:-margin, margin:-margin]


def _choose(z: Image, seen: Mask, rough: Image, green: Mask, cell: float) -> tuple[Mask, Image]:
    usual = float(np.quantile(rough[seen], 0.2))
    steps = _steps(z, cell, max(STEP, 6 * usual)) & seen
    smooth = seen & ~steps & ~green & (rough < max(VERGE, VERGE_RATIO * usual))
    paved, inside = _wide(smooth, z, cell)
    footways = _footways(paved, inside, steps, z, cell)
    if footways.any():
        footways |= _gutters(paved & ~footways, footways, z, cell)
        paved = _wide(paved & ~footways, z, cell)[0]
    if not paved.any():
        return paved, np.full_like(z, np.nan)
    surface = extended(z, paved)
    enclosed = grids.without_holes(grids.close(paved, NOTCH / cell), LARGEST_HOLE / cell**2)
    standing = grids.grow(seen & (z - surface > max(STANDING, 10 * usual)), 1)
    road = paved | (enclosed & seen & ~standing & ~footways & ~(green & ~grids.without_holes(paved)))
    beyond = grids.grow(road, 2) & ~road & seen & (steps | standing)
    beyond |= paved & grids.grow(seen & ~road & ~steps & ~smooth, 1.5)
    return road, np.where(beyond, surface, np.float32(np.nan))


def road_heights(ground: Image, spacing: Image, brim: Image, step: int) -> Image:
    """The fine cells that are road. Beside a kerb or an object, they are those that lie on its surface."""
    road, beyond = (np.isfinite(image).repeat(step, 0).repeat(step, 1) for image in (spacing, brim))
    if beyond.any():
        off = np.abs(ground - brim.repeat(step, 0).repeat(step, 1)) > BRIM
        road &= ~(beyond & grids.grow(off & beyond, 1))
    return np.where(road, ground, np.float32(np.nan))
