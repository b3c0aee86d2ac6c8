"""How far the surface slid along itself, from the texture of its relief and intensity."""

from __future__ import annotations

from dataclasses import dataclass, replace

import cv2
import numpy as np
from numba import njit
from scipy import fft, ndimage
from scipy.spatial import KDTree

from infra_gis.geometry.facets import Facets
from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.rigid import dot, tangents, unit
from infra_gis.geometry.voxels import Integers, means, voxelise
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points
from infra_gis.model.table import Table

PATCH = 40
"""Pixels along the side of a patch. A pixel holds two or three points."""

IMAGE = 64
"""Pixels: room for a patch that lies askew, and for the search."""

SEARCH = 8
"""Pixels, each way."""

UNIQUE = 1.25
"""The lead over other peaks that a match needs where nothing else says which brick is which."""

CERTAIN = 5.5
"""Standard deviations of a correlation peak. Chance reaches 4.5 over the search."""


@dataclass(frozen=True)
class Matches(Table):
    """Patches of the earlier surface, and how they moved: along it only where their texture was found."""

    centres: Floats
    normals: Floats
    slides: Floats
    found: np.ndarray
    lifts: Floats

    def motion_at(self, facets: Facets, pixel: float) -> Floats:
        """For each facet, of the patches near that face its way: the usual lift, and the nearest slide."""
        motion, rows = np.zeros_like(facets.centres), np.arange(len(facets.centres))
        for patches, lifting in ((self, True), (self[self.found], False)):
            if not len(patches):
                continue
            distance, near = k_nearest(KDTree(patches.centres), facets.centres, 5)
            facing = dot(patches.normals[near], facets.normals[:, None])
            alike = (np.abs(facing) > 0.7) & (distance < 4 * PATCH * pixel)
            moves = patches.lifts[:, None] * patches.normals if lifting else patches.slides
            if lifting:
                lifts = np.where(alike, patches.lifts[near] * np.sign(facing), np.inf)
                chosen = np.argsort(lifts)[rows, np.maximum(alike.sum(1) - 1, 0) // 2]
            else:
                chosen = alike.argmax(1)
            motion += moves[near[rows, chosen]] * alike.any(1, keepdims=True)
        return motion


@njit(cache=True, nogil=True)
def _draw(xyz: Floats, tone: np.ndarray, patch: Integers, centres: Floats, axes: Floats) -> np.ndarray:
    """For each patch, images of the count of points and the sums of their heights and tones."""
    images = np.zeros((3, len(centres), IMAGE, IMAGE), np.float32)
    for i in range(len(xyz)):
        k = patch[i]
        if k >= 0:
            x, y, z = xyz[i, 0] - centres[k, 0], xyz[i, 1] - centres[k, 1], xyz[i, 2] - centres[k, 2]
            u = x * axes[k, 0, 0] + y * axes[k, 0, 1] + z * axes[k, 0, 2] + IMAGE / 2
            v = x * axes[k, 1, 0] + y * axes[k, 1, 1] + z * axes[k, 1, 2] + IMAGE / 2
            if 0 <= u < IMAGE and 0 <= v < IMAGE:
                images[0, k, int(u), int(v)] += 1
                images[1, k, int(u), int(v)] += x * axes[k, 2, 0] + y * axes[k, 2, 1] + z * axes[k, 2, 2]
                images[2, k, int(u), int(v)] += tone[i]
    return images


def _textures(images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The fine detail of each image, at unit strength and zero where there is no point, and the mask."""
    seen = (images[0] > 0).astype(np.float32).reshape(-1, IMAGE)
    weight = np.maximum(cv2.blur(seen, (9, 9)), 1e-6)
    details = []
    for total in images[1:]:
        detail = (total / np.maximum(images[0], 1)).reshape(-1, IMAGE)
        for _ in range(2):
            detail = (detail - cv2.blur(detail, (9, 9)) / weight) * seen
        detail = detail.reshape(-1, IMAGE * IMAGE)
        pixels = np.maximum(seen.reshape(detail.shape).sum(1, keepdims=True), 1)
        limit = 3 * np.abs(detail).sum(1, keepdims=True) / pixels
        detail = np.clip(detail, -limit, limit)
        details.append(detail / np.maximum(np.sqrt(dot(detail, detail)[:, None] / pixels), 1e-9))
    return np.reshape(details, images[1:].shape), seen.reshape(images[0].shape)


def _peaks(scores: Floats, lead: float) -> tuple[Floats, np.ndarray]:
    """The shift at each map's peak to a part of a pixel, and whether it is certain in both directions.

    A certain peak is also ``lead`` times as high as any other.
    """
    steps = np.arange(1 - SEARCH, SEARCH)
    # Bricks repeat, so of two peaks that are alike the nearer one wins.
    nearer = 1 - 0.02 * np.hypot(steps[:, None], steps)
    best = (scores[:, 1:-1, 1:-1] * nearer).reshape(len(scores), -1).argmax(1)
    u, v = np.array(np.divmod(best, len(steps))) + 1
    near = np.arange(-1, 2)
    top = scores[
        np.arange(len(scores))[:, None, None], u[:, None, None] + near[:, None], v[:, None, None] + near
    ]
    peak, sides = top[:, 1, 1], np.stack([top[:, ::2, 1], top[:, 1, ::2]], 1)
    fall = np.maximum(peak[:, None, None] - sides, 0)
    shift = 0.5 * (fall[..., 0] - fall[..., 1]) / np.maximum(fall.max(2), 1e-9)
    diagonals = np.stack([top[:, 0, 0] + top[:, 2, 2], top[:, 0, 2] + top[:, 2, 0]], 1)
    sharp = 2 * peak - np.hstack([sides.sum(2), diagonals]).max(1) > 0.08 * peak
    lines = np.arange(2 * SEARCH + 1)
    apart = (np.abs(lines - u[:, None]) > 1)[:, :, None] | (np.abs(lines - v[:, None]) > 1)[:, None]
    rival = (scores * apart * (scores == ndimage.maximum_filter(scores, (1, 3, 3)))).max((1, 2))
    return np.stack([u, v], 1) - SEARCH + shift, (peak > np.maximum(CERTAIN, lead * rival)) & sharp


def _agreeing(matches: Matches, pixel: float) -> np.ndarray:
    """The matches that at least two neighbours share."""
    found = np.flatnonzero(matches.found)
    agreed = np.zeros(len(matches.found), bool)
    if len(found) > 2:
        centres, slides, normals = matches.centres[found], matches.slides[found], matches.normals[found]
        around = KDTree(centres).query(centres, min(9, len(found)))[1][:, 1:]
        gap = slides[around] - slides[:, None]
        for normal in (normals[:, None], normals[around]):
            gap = gap - dot(gap, normal)[..., None] * normal
        agreed[found] = (np.linalg.norm(gap, axis=2) < pixel).sum(1) >= max(2, around.shape[1] * 3 // 8)
    return agreed


def match_patches(
    epochs: tuple[Points, Points],
    facet_of: tuple[Integers, Integers],
    facets: Facets,
    pixel: float,
    lead: float,
) -> Matches:
    """Correlate the two epochs patch by patch. ``facet_of`` gives each point's facet, or -1 for none."""
    patch, first = voxelise(facets.centres, PATCH * pixel)
    weights = facets.counts * facets.flat
    products = facets.normals[:, :, None] * facets.normals[:, None]
    values, vectors = np.linalg.eigh(
        means(patch, products.reshape(-1, 9), len(first), weights).reshape(-1, 3, 3)
    )
    counts = [np.bincount(patch[facet[facet >= 0]], minlength=len(first)) for facet in facet_of]
    usable = (values[:, 2] > 0.8) & (np.minimum(*counts) > PATCH**2 / 8)
    centres, normals = means(patch, facets.centres, len(first), weights)[usable], unit(vectors[usable, :, 2])
    if not usable.any():
        return Matches(centres, normals, np.zeros_like(centres), np.zeros(0, bool), np.zeros(0))
    number = np.append(np.where(usable, np.cumsum(usable) - 1, -1)[patch], -1)
    axes = np.stack([*tangents(normals), normals], 1)
    toned = all(points.intensity is not None for points in epochs)
    spectra, masks, heights = [], [], []
    for points, facet in zip(epochs, facet_of, strict=True):
        tone = np.zeros(len(points), np.float32) if points.intensity is None else points.intensity
        images = _draw(points.xyz, tone, number[facet], centres, axes / pixel)
        details, seen = _textures(images[: 2 + toned])
        spectra.append(fft.rfft2(details))
        masks.append(seen)
        heights.append(images[1] / np.maximum(images[0], 1))
    window = np.arange(-SEARCH, SEARCH + 1)
    maps = fft.irfft2(spectra[0].conj() * spectra[1])[:, :, window[:, None], window]
    both = masks[0] * masks[1]
    shared = np.maximum(both.sum((1, 2)), 1)
    maps /= np.sqrt(shared)[:, None, None]
    # A channel counts by the height of its own peak, so that one without texture adds no noise.
    trust = np.maximum(maps.max((2, 3), keepdims=True) - 3, 0.1)
    shifts, certain = _peaks((maps * trust).sum(0) / np.sqrt((trust**2).sum(0)), lead)
    slides = np.einsum("nk,nki->ni", shifts * pixel, axes[:, :2])
    rises = np.sort(np.where(both, heights[1] - heights[0], np.inf).reshape(len(both), -1))
    lifts = np.nan_to_num(rises[np.arange(len(both)), (shared // 2).astype(int)], posinf=0)
    matches = Matches(centres, normals, slides, certain, pixel * lifts)
    return replace(matches, found=_agreeing(matches, pixel))
