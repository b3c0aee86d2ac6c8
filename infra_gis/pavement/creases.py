"""The cracks of one tile, as points along their middles and as the points of the scan that fell into them."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, sparse
from scipy.spatial import KDTree

from infra_gis.geometry.rigid import spread
from infra_gis.measure.skeletons import skeleton
from infra_gis.model.frame import Floats
from infra_gis.model.table import Table
from infra_gis.pavement import grids
from infra_gis.pavement.cues import LEAST_NOISE, WIDEST, Cues, candidates
from infra_gis.pavement.grids import Image, Mask, Window

CrackModel = Callable[[np.ndarray], Image]
"""From a photo to the probability of crack at each pixel."""

NEAR, STRETCH = 5.0, 14.0
"""Pixels about a point of a line: over which its direction is taken, and over which it is judged."""

DEEP, LEAST_DEPTH = 0.9, 0.002
"""A groove is deeper than both its sides by this many times a point's noise, and by this many metres."""

SHALLOW = 0.08
"""A groove is also this share of its width deep. Anything shallower is a dip."""

VALLEY = 0.6
"""A line whose sides go on rising by this share of its depth is a valley, as at the foot of a hump."""

STRAY = 0.45
"""A point with less than this share of the evidence of the line about it is a stone beside the line."""

DARK, CLEARLY_DARK = 0.1, 0.3
"""Logarithms of brightness: by which a line must be darker than its sides for the photo model to be asked,
and by which it may be crack or sealant without the model."""

LIKELY = 0.4
"""The photo model's mean probability along a stretch that confirms it."""

EDGES = 0.1, 0.5
"""The shares of a crack's depth and of its darkness on its very edge. A wall only begins there, whereas blur
spreads darkness evenly to both sides."""

PLACE = 6.0
"""By how much the log odds of being crack fall with each pixel from its middle."""

BLOCK, CONTEXT = 128, 32
"""Pixels: the model sees only the blocks that hold a doubtful line, with this much about them."""


@dataclass(frozen=True)
class Creases(Table):
    """Points a pixel apart along the middles of cracks.

    Attributes
    ----------
    heading
        The line's direction as a complex number of twice its angle, so that opposite ones are alike.
    area
        Square metres of the scan's points that were judged crack and are nearest to this one.
    depth
        Their mean depth in metres, weighted towards the deepest.
    grooved, confirmed
        Whether its depth stands out of the noise, and whether that or the photo model shows it to be a crack.
    """

    xy: Floats
    heading: np.ndarray
    radius: Floats
    area: Floats
    depth: Floats
    grooved: Mask
    confirmed: Mask


@dataclass(frozen=True)
class _Lines(Table):
    """Columns and rows along lines, and each cue's level on their two sides and its excess over both."""

    xy: Floats
    normal: Floats
    radius: Floats
    sides: Floats
    contrast: Floats


def _averager(xy: Floats, reach: float) -> sparse.csr_array:
    first, second = KDTree(xy).query_pairs(reach, output_type="ndarray").T
    own = np.arange(len(xy))
    rows, columns = np.concatenate([first, second, own]), np.concatenate([second, first, own])
    return sparse.csr_array((1 / np.bincount(rows)[rows], (rows, columns)), shape=(len(xy), len(xy)))


def _sample(images: Image | list[Image], xy: Floats) -> Floats:
    return np.column_stack(
        [ndimage.map_coordinates(one, xy.T[::-1], order=1, mode="nearest") for one in images]
    )


def _lines(mask: Mask, cues: Cues) -> _Lines:
    xy, radius = skeleton(mask)
    near, place = _averager(xy, NEAR), xy @ (1, 1j)
    angle = np.angle(near @ place**2 - (near @ place) ** 2) / 2
    normal, radius = np.column_stack([-np.sin(angle), np.cos(angle)]), near @ radius
    sides = np.stack(
        [
            sum(_sample(cues.images, xy + hand * normal * (radius[:, None] + out)) for out in (1.5, 2.5, 3.5))
            / 3
            for hand in (-1, 1)
        ],
        1,
    )
    alike = near.tocoo()
    turned = (normal[alike.row] * normal[alike.col]).sum(1) < 0
    same, other = (
        sparse.csr_array((alike.data * part, alike.coords), near.shape) for part in (~turned, turned)
    )
    sides = np.stack([same @ sides[:, hand] + other @ sides[:, 1 - hand] for hand in (0, 1)], 1)
    return _Lines(xy, normal, radius, sides, near @ _sample(cues.images, xy) - sides.max(1))


def _noise(cues: Cues) -> Floats:
    """Of one point, in each cue."""
    every = np.s_[:: len(cues.values) // 3000 + 1]
    xy, ring = cues.pixels[every], 4 * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)])
    off = cues.values[every] - sum(_sample(cues.images, xy + step) for step in ring) / 4
    return np.array([max(spread(column), LEAST_NOISE[bool(cue)]) for cue, column in enumerate(off.T)])


def _chances(cues: Cues, xy: Floats, model: CrackModel) -> Floats:
    """The photo model's greatest probability within a pixel or two of each place."""
    photo, chances, pixels = cues.photo(), np.zeros(len(xy)), np.rint(xy[:, ::-1]).astype(int)
    blocks = pixels // BLOCK
    for block in np.unique(blocks, axis=0):
        chosen = (blocks == block).all(1)
        low, high = np.maximum(pixels[chosen].min(0) - CONTEXT, 0), pixels[chosen].max(0) + CONTEXT
        found = model(np.ascontiguousarray(photo[low[0] : high[0], low[1] : high[1]]))
        chances[chosen] = ndimage.maximum_filter(found, 3)[tuple((pixels[chosen] - low).T)]
    return chances


def _judge(lines: _Lines, cues: Cues, noise: Floats, model: CrackModel | None) -> tuple[Mask, Mask, Mask]:
    """Which points are grooved, which are confirmed, and which are kept."""
    stretch = _averager(lines.xy, STRETCH)
    contrast = stretch @ lines.contrast
    width = 2 * (stretch @ lines.radius) * cues.window.size
    narrow, least = width < WIDEST, np.maximum(max(DEEP * noise[0], LEAST_DEPTH), SHALLOW * width)
    strength = np.linalg.norm(np.maximum(lines.contrast, 0) / noise, axis=1)
    narrow &= strength * (stretch @ strength) > STRAY * (stretch @ strength**2)
    far = lines.normal * (2 * lines.radius[:, None] + 7)
    beyond = sum(_sample(cues.images[:1], lines.xy + hand * far)[:, 0] for hand in (-1, 1)) / 2
    narrow &= stretch @ (lines.sides[:, :, 0].mean(1) - beyond) < VALLEY * np.maximum(contrast[:, 0], least)
    grooved = narrow & (contrast[:, 0] > least) & (lines.contrast[:, 0] > least / 3)
    if len(noise) == 1:
        return grooved, grooved, grooved
    paint = _sample(cues.bare, lines.xy) - lines.sides[:, :, 1:].max(1)
    tones = lines.contrast[:, 1:] - np.where(paint > DARK, paint, 0)
    darkness = stretch @ tones
    dark = narrow & (darkness.max(1) > DARK) & (tones.max(1) > DARK / 2)
    confirmed = grooved | (dark & (contrast[:, 0] > 0.6 * least))
    dark &= (darkness[:, -1] > DARK / 2) | (not cues.shadeless)  # what the laser does not see is a shadow
    doubtful = np.flatnonzero(dark & ~confirmed & (np.diff(stretch.indptr) > STRETCH))
    if model and len(doubtful):
        chances = confirmed.astype(float)
        chances[doubtful] = _chances(cues, lines.xy[doubtful], model)
        confirmed |= dark & (stretch @ chances > LIKELY)
    return grooved, confirmed, confirmed | (dark & (darkness.min(1) > CLEARLY_DARK))


def _members(
    lines: _Lines, mask: Mask, cues: Cues, noise: Floats
) -> tuple[np.ndarray, np.ndarray, Floats, Floats]:
    """The points that are in a crack, each with its nearest line point and depth, and the lines recentred.

    A point is judged by its own values against those of the crack about it, and in doubt by its place.
    """
    columns, rows = (cues.pixels + 0.5).astype(np.intp).T
    points = np.flatnonzero(
        grids.grow(mask, 2)[rows.clip(0, len(mask) - 1), columns.clip(0, mask.shape[1] - 1)]
    )
    distance, owner = KDTree(lines.xy).query(cues.pixels[points])
    beside = distance < lines.radius[owner] + 1.5
    points, owner = points[beside], owner[beside]
    across = ((cues.pixels[points] - lines.xy[owner]) * lines.normal[owner]).sum(1)
    share = np.clip(0.5 + across / (2 * lines.radius[owner] + 5), 0, 1)[:, None]
    excess = cues.values[points] - lines.sides[owner, 0] * (1 - share) - lines.sides[owner, 1] * share
    near, stretch, count = _averager(lines.xy, 2.5), _averager(lines.xy, NEAR + 2), len(lines)
    uneven = stretch @ np.abs(lines.sides[:, 0] - lines.sides[:, 1])  # as at the edge of paint or of a shadow
    weights = np.maximum(stretch @ lines.contrast, 0) * noise / (noise**2 + uneven**2)
    weights[:, 1:] /= max(len(noise) - 1, 1)  # Both tones show the same stones.
    weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-9
    score = (excess / noise * weights[owner]).sum(1)

    def mean(values: Floats, weight: Floats, over: sparse.csr_array) -> Floats:
        return (
            over
            @ np.bincount(owner, values * weight, count)
            / (over @ np.bincount(owner, weight, count) + 1e-9)
        )

    full = np.maximum(mean(score, np.maximum(score, 0) ** 2, stretch), 1.0)[owner]
    parts = weights * np.maximum(stretch @ lines.contrast, 0) / noise
    edge = (EDGES[1] + (EDGES[0] - EDGES[1]) * parts[:, 0] / (parts.sum(1) + 1e-9))[owner]
    odds = np.minimum(full, 6) * (score - np.maximum(edge * full, np.minimum(0.5 * full, 2.2)))
    inside = 1 / (1 + np.exp(-odds.clip(-20, 20)))
    shift = mean(cues.pixels[points, 0], inside, near), mean(cues.pixels[points, 1], inside, near)
    shift = ((np.column_stack(shift) - lines.xy) * lines.normal).sum(1).clip(-1.5, 1.5)
    half = mean(inside, np.ones(len(points)), stretch) * (lines.radius + 1.5)
    odds += np.clip(PLACE * (half[owner] - np.abs(across - shift[owner])), -12, 6)
    chosen = odds > 0
    return points[chosen], owner[chosen], excess[chosen, 0], lines.xy + shift[:, None] * lines.normal


def find_creases(
    cues: Cues, core: Window, model: CrackModel | None
) -> tuple[Creases, np.ndarray, np.ndarray] | None:
    """Those in ``core``, the points of ``cues`` that are in them, and the crease of each point."""
    if not (mask := candidates(cues)).any() or not len(lines := _lines(mask, cues)):
        return None
    noise, size = _noise(cues), cues.window.size
    grooved, confirmed, kept = _judge(lines, cues, noise, model)
    if not kept.any():
        return None
    lines, grooved, confirmed = lines[kept], grooved[kept], confirmed[kept]
    points, owner, depths, xy = _members(lines, mask, cues, noise)
    counts = np.bincount(cues.window.index(cues.window.place(cues.pixels[::3])), minlength=mask.size) * 3
    density = _sample(grids.mean_near(counts.reshape(mask.shape), cues.road, 8)[None], lines.xy)[:, 0]
    area = np.bincount(owner, minlength=len(lines)) * size**2 / np.fmax(density, 0.05)
    weights, near = np.maximum(depths, noise[0]) ** 2, _averager(lines.xy, NEAR)
    deep, total = (near @ np.bincount(owner, part, len(lines)) for part in (depths * weights, weights))
    heading = -((lines.normal @ (1, 1j)) ** 2)
    creases = Creases(
        cues.window.place(xy), heading, lines.radius * size, area, deep / (total + 1e-18), grooved, confirmed
    )
    own = core.holds(cues.window.place(lines.xy))
    return creases[own], points[own[owner]], (np.cumsum(own) - 1)[owner[own[owner]]]
