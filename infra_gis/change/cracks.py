"""Lines of novel cells: new open cracks."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.fields import Surface
from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.rigid import dot, tangents, unit
from infra_gis.geometry.voxels import Integers
from infra_gis.measure.lines import centre_lines, clusters, resample, smooth, stations
from infra_gis.model.frame import Floats

REACH, LINK, SHORTEST, ASIDE = 8.0, 6.0, 10.0, 12.0
"""Cell sizes: how far each way a cell looks for a line, the widest gap in a crack, the shortest crack, and
the width to each side that a crack is compared with."""

HEADINGS = 24
"""So that the ends of the nearest heading lie within half a cell of any line."""

IN_LINE, IN_CRACK = 2.2, 7.0
"""Novel cells that make a piece of a line, and a whole crack, where there are none around it."""

MEAN_SCORE = 5.5
"""Standard errors by which the cells along a crack must be deeper or darker as a whole."""

RULED = (0.008, 0.8)
"""Metres, or log intensity, that a level or plumb crack must reach. The earlier scan lines may all have
missed a formwork line that is shallower and paler than this."""

OLD_GROOVE = 0.35
"""Of a line: with this much old relief on or just beside it, it is a groove seen from another side."""

THINNING = 0.5
"""In log points a square metre, between the two sides of a line."""

THIN = 0.25
"""Novel cells for each cell's length, under which a crack has ended."""

DENSER = 5.0
"""Times that they must lie thicker on a line than around it."""


@dataclass(frozen=True)
class Crack:
    cells: Integers
    lines: list[Floats]
    size: float
    score: float


def _in_line(xyz: Floats, normals: Floats, sizes: Floats, novelty: Floats) -> np.ndarray:
    """Which novel cells line up with others."""
    tree, angles = KDTree(xyz), np.arange(HEADINGS) * np.pi / HEADINGS
    lined = np.zeros(len(xyz), bool)
    for rows in np.array_split(np.arange(len(xyz)), len(xyz) // 4000 + 1):
        distance, near = k_nearest(tree, xyz[rows], 40)
        size = sizes[rows, None]
        weights = novelty[near] * np.minimum(sizes[near] / size, 1) * (distance < REACH * size)
        u, v = (dot(xyz[near] - xyz[rows, None], axis[:, None]) / size for axis in tangents(normals[rows]))
        aside = np.abs(v[:, None] * np.cos(angles)[:, None] - u[:, None] * np.sin(angles)[:, None])
        best = dot(np.clip(1.5 - aside, 0, 1), weights[:, None]).max(1)
        lined[rows] = best > IN_LINE + DENSER * (weights.sum(1) - best) * 4 / (np.pi * REACH - 4) / 2
    return lined


def _trimmed(surface: Surface, novelty: Floats, line: Floats, size: float) -> Floats:
    """The stretch of a line that holds the most novel cells for its length, without strays at its ends."""
    line, near = resample(line, size / 2), surface.along([line], 1.2 * size)
    gains = np.bincount(KDTree(line).query(surface.cells.xyz[near])[1], novelty[near], len(line)) - THIN / 2
    totals = np.append(0, np.cumsum(gains))
    end = int((totals - np.minimum.accumulate(totals)).argmax())
    return line[int(totals[: end + 1].argmin()) : end]


def _is_ruled(line: Floats, normals: Floats) -> bool:
    """Whether it runs level or plumb, as both formwork lines and a scanner's own lines do."""
    rise = np.abs(unit(np.gradient(smooth(line, 3), axis=0))[:, 2])
    slope = float(np.median(np.hypot(normals[:, 0], normals[:, 1])))
    return bool(slope > 0.5 and np.mean((rise < 0.12) | (rise > 0.99)) > 0.7)


def _was_there(surface: Surface, on: Integers, beside: Integers) -> bool:
    """Whether the earlier scan shows the line too, at least a third as strongly."""
    cells, fields = surface.cells, []
    if surface.darkest is not None and surface.tone is not None:
        later = surface.darkest[:, 1][np.append(on, beside)] - surface.tone.medians[np.append(on, beside)]
        fields.append(-np.column_stack([surface.darkest[:, 0][np.append(on, beside)], later]))
    fields.append(cells.below[np.append(on, beside)])
    for values in fields:
        old, new = values[: len(on)].mean(0) - values[len(on) :].mean(0)
        if old > max(new / 3, 4 * values[len(on) :, 0].std() / np.sqrt(len(on))):
            return True
    return False


def _standing(surface: Surface, novelty: Floats, beyond: Floats, line: Floats, size: float) -> float:
    """A line's evidence over its threshold, which novel cells to either side of it raise."""
    line = resample(line, size)
    near = surface.along([line], ASIDE * size)
    distance, foot = KDTree(line).query(surface.cells.xyz[near])
    offsets, headings = surface.cells.xyz[near] - line[foot], unit(np.gradient(smooth(line, 3), axis=0))[foot]
    abreast = np.abs(dot(offsets, headings)) < size + 0.1 * distance
    across = dot(offsets, np.cross(surface.cells.normals[near], headings)) / size
    on, sides = distance < 1.2 * size, [abreast & (way * across > 2) for way in (1, -1)]
    if not on.any() or min((side & (distance < 5 * size)).sum() for side in sides) < 0.7 * on.sum():
        return 0.0  # The edge of what was seen, where rays graze and mix.
    counts = surface.cells.counts[near] / surface.cells.areas[near, None]
    left, right = (np.median(counts[side & (distance < 5 * size)], axis=0) for side in sides)
    if np.abs(np.log(left / right)).max() > THINNING:
        return 0.0  # The edge of a shadow, where another station's points begin.
    strips = np.rint(across[abreast & (np.abs(across) < 3.5)]).astype(np.int64) + 3
    rough = surface.relief[near[abreast & (np.abs(across) < 3.5)]] > 0
    if (np.bincount(strips, rough) > OLD_GROOVE * np.maximum(np.bincount(strips), len(line) / 2)).any():
        return 0.0
    hits = near[on & (novelty[near] > 0)]
    if not len(hits) or _was_there(surface, near[on], near[(sides[0] | sides[1]) & (distance < 6 * size)]):
        return 0.0
    deep = (np.percentile(beyond[hits], 75, axis=0) > RULED[: beyond.shape[1]]).any()
    ruled = _is_ruled(line, surface.cells.normals[hits])
    if ruled and not deep:
        return 0.0
    # Single returns can mislead, so the means of the cells must show the line too.
    details = []
    for field in filter(None, (surface.shift, surface.tone)):
        detail = np.clip(
            (field.medians - field.values)[near] * np.sqrt(np.median(field.weights[near])), -4, 4
        )
        details.append(
            (detail[on] * np.minimum(1.4 - distance[on] / size, 1)).sum() / np.sqrt(on.sum() * 0.6)
        )
    rate = max(novelty[near[side]].mean() for side in sides)
    count = novelty[near[on]].sum() / (IN_CRACK + on.sum() * max(DENSER * rate, 0.04))
    return float(min(count, max(*details, sum(details) / np.sqrt(2)) / MEAN_SCORE)) / (1.4 if ruled else 1)


def find_cracks(surface: Surface, novelty: Floats, beyond: Floats) -> list[Crack]:
    cells, seeds = surface.cells, np.flatnonzero(novelty > 0.1)
    if len(seeds):
        seeds = seeds[_in_line(cells.xyz[seeds], cells.normals[seeds], cells.sizes[seeds], novelty[seeds])]
    cracks = []
    for size in np.unique(cells.sizes[seeds]).tolist()[::-1]:
        fine, taken = np.flatnonzero(cells.sizes[seeds] <= size), np.zeros(len(seeds), bool)
        for group in clusters(cells.xyz[seeds[fine]], LINK * size):
            members = seeds[fine[group]]
            if novelty[members].sum() < IN_CRACK or (cells.sizes[members] == size).mean() < 0.15:
                continue
            lines = centre_lines(cells.xyz[members], LINK * size, SHORTEST * size, 1.5 * size)
            lines = [_trimmed(surface, novelty, line, size) for line in lines]
            lines = [line for line in lines if stations(line)[-1] >= SHORTEST * size]
            scores = [_standing(surface, novelty, beyond, line, size) for line in lines]
            if lines := [line for line, score in zip(lines, scores, strict=True) if score > 1]:
                on = surface.along(lines, 1.5 * size)
                cracks.append(Crack(on[novelty[on] > 0], lines, size, max(scores)))
                taken[fine[group]] = True
        seeds = seeds[~taken]
    return cracks
