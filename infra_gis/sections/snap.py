"""Finding the drawn line beside each edge of a fitted template, to a fraction of a pixel."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.inference.ink import to_ink
from infra_gis.model.sheet import Array, Sheet
from infra_gis.sections.evidence import Evidence, normals_of
from infra_gis.sections.paths import reaching

STRETCH = 9.0
"""Close-up pixels of edge that give one point. The median along them ignores lines that cross."""

PROBES = np.linspace(-0.5, 0.5, 7)
"""Where a stretch is probed, as shares of its length."""

OFFSETS = np.linspace(-7.0, 7.0, 57)
"""Close-up pixels across the edge at which the ink is read."""

REACH = 1.6
"""Close-up pixels within which a line belongs to the edge."""

MIN_DARKNESS = 0.12
"""How much darker than its side a line must be, as a share of the darkest ink."""

VECTOR_WEIGHT = 8.0
"""What a point on a vector path counts for, against one on ink."""


def _profiles(sheet: Sheet, zoom: float, at: Evidence) -> Array:
    """Darkness across each stretch, from inside the section to outside."""
    tangents = at.normals[:, ::-1] * (-1, 1) * at.weights[:, None]
    probes = (at.points[:, None] + PROBES[:, None] * tangents[:, None]) * (1, -1) / zoom - 0.5
    across = OFFSETS[:, None] * at.normals[:, None] * (1, -1) / zoom
    corners = (probes[:, [0, -1], None] + across[:, None, [0, -1]]).reshape(-1, 2)
    left, top = (corners.min(axis=0) - 2).clip(0, np.subtract(sheet.image.shape[::-1], 1)).astype(int)
    right, bottom = (corners.max(axis=0) + 3).clip(1).astype(int)
    ink = to_ink(sheet.image[top:bottom, left:right])
    pixels_a_step = (OFFSETS[1] - OFFSETS[0]) / zoom
    if pixels_a_step > 0.4:  # so that a hairline on a fine scan does not slip between the probes
        ink = np.asarray(cv2.GaussianBlur(ink, (0, 0), pixels_a_step))
    probes, across = (probes - (left, top)).astype(np.float32), across.astype(np.float32)
    x, y = ((probes[..., None, axis] + across[:, None, :, axis]).reshape(len(probes), -1) for axis in (0, 1))
    values = cv2.remap(ink, x, y, cv2.INTER_LINEAR)
    return np.sort(values.reshape(len(probes), len(PROBES), -1), axis=1)[:, len(PROBES) // 2].astype(float)


def _flank(profiles: Array, peaks: NDArray[np.intp], way: int) -> Array:
    """Where each profile has fallen halfway from its peak to the next valley; NaN where it does not fall."""
    rows, steps = np.arange(len(profiles)), np.arange(len(OFFSETS))
    run = profiles[rows[:, None], (peaks[:, None] + way * steps).clip(0, len(OFFSETS) - 1)]
    lowest = np.minimum.accumulate(run, axis=1)
    valley = np.where(np.maximum.accumulate(run - lowest, axis=1) < MIN_DARKNESS, lowest, np.inf).min(axis=1)
    half = (run[:, 0] + valley) / 2
    after = (run < half[:, None]).argmax(axis=1).clip(1)
    high, low = run[rows, after - 1], run[rows, after]
    distance = (after - (half - low) / np.maximum(high - low, 1e-9)) * (OFFSETS[1] - OFFSETS[0])
    return np.where(run[:, 0] - valley > MIN_DARKNESS, OFFSETS[peaks] + way * distance, np.nan)


def _line_offsets(profiles: Array, reach: float) -> Array:
    """How far outside each stretch the middle of its line lies; NaN where no line is near."""
    rows = np.arange(len(profiles))
    peaks = (profiles * np.exp(-0.5 * (OFFSETS / reach) ** 2)).argmax(axis=1)
    for _ in range(6):
        near = (peaks[:, None] + (0, -1, 1)).clip(0, len(OFFSETS) - 1)
        peaks = near[rows, profiles[rows[:, None], near].argmax(axis=1)]
    inner, outer = _flank(profiles, peaks, -1), _flank(profiles, peaks, 1)
    widths, middles = outer - inner, (outer + inner) / 2
    centred = np.abs(middles) < reach / 2
    if centred.mean() > 0.3:
        half_pen = float(np.percentile(widths[centred], 45)) / 2
    else:  # a solid fill has no inner flank, so only the network can tell how much of it is the pen
        half_pen = float(np.median(outer[np.isfinite(outer)])) if np.isfinite(outer).any() else 0.0
    # A wider mark is the line run together with a fill or another line: one flank is still the line's.
    flanks = np.nan_to_num([outer - half_pen, inner + half_pen], nan=np.inf)
    offsets = np.where(widths < 2.6 * half_pen + 0.3, middles, flanks[np.abs(flanks).argmin(axis=0), rows])
    return np.where(np.abs(offsets) < reach, offsets, np.nan)


def _path_offsets(sheet: Sheet, zoom: float, at: Evidence, offsets: Array) -> Array:
    """The offset of the vector path that lies on each stretch's ink; NaN where there is none."""
    segments = sheet.segments * (zoom, -zoom)
    low, high = at.points.min(axis=0) - STRETCH, at.points.max(axis=0) + STRETCH
    segments = segments[reaching(segments, low, high)]
    along = segments[:, 1] - segments[:, 0]
    lengths = np.hypot(*along.T)
    near = lengths > 2
    if not near.any():
        return np.full(len(offsets), np.nan)
    starts, lengths, normals = segments[near, 0], lengths[near], normals_of(along[near])
    tangents = normals[:, ::-1] * (-1, 1)
    facing = at.normals @ normals.T
    run = at.points @ tangents.T - (starts * tangents).sum(axis=1)
    gaps = ((starts * normals).sum(axis=1) - at.points @ normals.T) * np.sign(facing)
    # Of paths under the same ink, the longer is likelier the outline than a tick or a hatch stroke.
    misses = np.abs(gaps - offsets[:, None])
    usable = (np.abs(facing) > 0.995) & (run > 0) & (run < lengths) & (misses < max(0.6, 0.6 * zoom))
    best = np.where(usable, misses + 1 / lengths, np.inf).argmin(axis=1)
    return np.where(usable.any(axis=1), gaps[np.arange(len(best)), best], np.nan)


@dataclass(frozen=True)
class Lines:
    """Points on drawn lines, the share of the outline that has a line, and the share that has a path."""

    evidence: Evidence
    share: float
    exact: float


def snap(sheet: Sheet, zoom: float, starts: Array, ends: Array) -> Lines:
    """The lines that draw these edges. Edges and points are in close-up pixels."""
    at = Evidence.on_edges(starts, ends, STRETCH)
    offsets = _line_offsets(_profiles(sheet, zoom, at), max(REACH, zoom))
    paths = _path_offsets(sheet, zoom, at, offsets)
    exact = np.isfinite(paths)
    offsets[exact] = paths[exact]
    seen = np.isfinite(offsets)
    points = at.points + offsets[:, None] * at.normals
    weights = at.weights * np.where(exact, VECTOR_WEIGHT, 1.0)
    share, exact_share = (float(np.average(flags, weights=at.weights)) for flags in (seen, exact))
    return Lines(Evidence(points[seen], at.normals[seen], weights[seen]), share, exact_share)
