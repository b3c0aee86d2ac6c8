"""Finding the drawn line beside each edge of a fitted template, to a fraction of a pixel."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.model.sheet import Array, Sheet
from infra_gis.sections.evidence import Evidence, normals_of
from infra_gis.sections.paths import reaching
from infra_gis.sections.strokes import STEP, Strokes, Table

STRETCH = 9.0
"""Close-up pixels of edge that give one point."""

REACH = 3.0
PULL = 0.03
"""Units within which a line belongs to the edge, and what the square of its distance adds to its miss."""

ON_LINE = 1.6
"""Close-up pixels, or else one pixel of the page, within which an edge lies on its line."""

UNLIKE = 0.75
DISTINCT = 0.12
"""A face misses the look by less than the first, and by the second less than a place beside it does."""

VECTOR_WEIGHT = 8.0
"""What a point on a vector path counts for, against one on ink."""


def _line_offsets(misses: Table) -> tuple[Array, Array]:
    """How many units outside each stretch its face lies, NaN where none is near; and its miss."""
    count, rows, around = misses.shape[1], np.arange(len(misses))[:, None], np.array([-1, 0, 1])
    steps = STEP * (np.arange(count) - count // 2)
    best = (misses + PULL * steps**2).argmin(axis=1).clip(1, count - 2)
    for _ in range(2):
        best = (best - 1 + misses[rows, best[:, None] + around].argmin(axis=1)).clip(1, count - 2)
    before, least, after = misses[rows, best[:, None] + around].T
    between = (before - after) / np.maximum(2 * (before + after - 2 * least), 1e-6)
    clear = (least < np.minimum(UNLIKE, misses.max(axis=1) - DISTINCT)) & (least <= np.minimum(before, after))
    return np.where(clear, steps[best] + STEP * between, np.nan), least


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


def snap(sheet: Sheet, strokes: Strokes, starts: Array, ends: Array, reach: float = REACH) -> Lines:
    """The lines that draw these edges. Edges and points are in close-up pixels."""
    at = Evidence.on_edges(starts, ends, STRETCH)
    offsets, misses = _line_offsets(strokes.misses(at, reach))
    offsets *= strokes.unit
    paths = _path_offsets(sheet, strokes.zoom, at, offsets)
    exact = np.isfinite(paths)
    offsets[exact] = paths[exact]
    seen = np.isfinite(offsets)
    points = at.points + offsets[:, None] * at.normals
    weights = at.weights * np.where(exact, VECTOR_WEIGHT, np.minimum(1, 1.5 * (1 - misses)))
    close = np.abs(offsets) < max(ON_LINE, strokes.zoom)
    share, exact_share = (float(np.average(flags, weights=at.weights)) for flags in (close, exact))
    return Lines(Evidence(points, at.normals, weights).where(seen), share, exact_share)
