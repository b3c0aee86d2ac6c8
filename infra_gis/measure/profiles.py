"""The brightness across a dark line, gathered from whole pixels so that no resampling blurs it."""

from __future__ import annotations

import numba
import numpy as np
from scipy import ndimage

from infra_gis.geometry.voxels import Integers
from infra_gis.measure.lines import resample, smooth
from infra_gis.model.frame import Floats

BINS, FINEST_BIN = 64, 0.25
"""Bins of distance from the centre line, and their size in pixels, which doubles for wide lines."""

GAMMA = 2.2
"""The power of a file's values that is the light."""

PROFILE = np.dtype(
    [("bin", "f4"), ("counts", "f4", BINS), ("sums", "f4", BINS), ("lights", "f4", BINS), ("squares", "f8")]
)
"""Of a stretch of a line: its bins' size, the pixels in each, the sums of their values and of their light,
and the sum of all their squares."""

FLANK = 5.0
"""Pixels beyond a line's mask that show the surface beside it."""

SMOOTHING = 1.3
"""Pixels along a line over which its course is evened out. Less lets noise add to its length."""

_ACROSS = np.linspace(-1, 1, 25)


def normals(line: Floats) -> Floats:
    heading = np.gradient(line, axis=0)
    return heading[:, ::-1] * (1, -1) / np.maximum(np.hypot(*heading.T), 1e-9)[:, None]


def centred(grey: np.ndarray, line: Floats, radius: float) -> Floats:
    """Move a rough centre line onto the middle of the darkness within ``radius``, in steps of one pixel."""
    sigma = max(SMOOTHING, radius / 2.5)
    line = resample(smooth(resample(line, 1), 1.5 * sigma), 1)
    offsets = _ACROSS * (1.2 * radius + 2)
    for _ in range(2):
        across = normals(line)
        places = line[:, None] + offsets[:, None] * across[:, None]
        values = ndimage.map_coordinates(grey, places.T[::-1], np.float32, order=1, mode="nearest").T
        values = ndimage.gaussian_filter1d(values, 0.8, axis=0)
        sides = np.minimum(values[:, :10].max(1), values[:, -10:].max(1))
        darkness = (0.75 * sides + 0.25 * values.min(1))[:, None] - values
        weights = darkness.clip(0)
        total = weights.sum(1)
        shift = weights @ offsets / (total + 0.02 * total.mean() + 1e-6)
        line = smooth(line + shift[:, None] * across, sigma)
    return resample(line, 1)


@numba.njit(cache=True, nogil=True)
def _about(place: float, reach: float, side: int) -> range:
    return range(max(int(place - reach - 1), 0), min(int(place + reach + 1) + 1, side))


@numba.njit(cache=True, nogil=True)
def _claim(points: Floats, reaches: Floats, owners: np.ndarray) -> None:
    """Give each pixel the number, from one, of the nearest point that reaches it."""
    for index in range(len(points)):
        x, y = points[index, 0], points[index, 1]
        for row in _about(y, reaches[index], owners.shape[0]):
            for column in _about(x, reaches[index], owners.shape[1]):
                other = owners[row, column] - 1
                former = (row - points[other, 1]) ** 2 + (column - points[other, 0]) ** 2
                if other < 0 or (row - y) ** 2 + (column - x) ** 2 < former:
                    owners[row, column] = index + 1


@numba.njit(cache=True, nogil=True)
def _gather(
    grey: np.ndarray,
    owners: np.ndarray,
    points: Floats,
    across: Floats,
    reaches: Floats,
    stretches: Integers,
    profiles: np.ndarray,
) -> None:
    for index in range(len(points)):
        for row in _about(points[index, 1], reaches[index], grey.shape[0]):
            for column in _about(points[index, 0], reaches[index], grey.shape[1]):
                if owners[row, column] != index + 1:
                    continue
                east, south = column - points[index, 0], row - points[index, 1]
                off = abs(east * across[index, 0] + south * across[index, 1])
                along = abs(east * across[index, 1] - south * across[index, 0])
                if off < reaches[index] and along < 1 + 0.1 * off:
                    profile, value = profiles[stretches[index]], float(grey[row, column])
                    place = min(int(off / profile.bin), BINS - 1)
                    profile.counts[place] += 1
                    profile.sums[place] += value
                    profile.lights[place] += value**GAMMA
                    profile.squares += value * value


def gather_profiles(
    grey: np.ndarray, points: Floats, across: Floats, stretches: Integers, radii: Floats
) -> np.ndarray:
    """A ``PROFILE`` for each stretch. Each pixel counts for the point of a line that is nearest to it.

    ``across`` and ``stretches`` are each point's normal and stretch, and ``radii`` each stretch's half width.
    """
    reaches = 1.3 * radii + FLANK
    profiles = np.zeros(len(radii), PROFILE)
    profiles["bin"] = FINEST_BIN * 2 ** np.ceil(np.log2(reaches / (BINS * FINEST_BIN))).clip(0)
    owners = np.zeros(grey.shape, np.int32)  # Only the pages that a line touches are ever filled.
    _claim(points, reaches[stretches], owners)
    _gather(np.ascontiguousarray(grey), owners, points, across, reaches[stretches], stretches, profiles)
    return profiles
