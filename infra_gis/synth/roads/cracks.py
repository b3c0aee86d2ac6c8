"""Single cracks, sealed cracks, and areas of block and alligator cracking."""

from __future__ import annotations

import itertools
from dataclasses import replace

import numpy as np
import shapely
from numba import njit

from infra_gis.model import distress_types as types
from infra_gis.model.survey import Distress
from infra_gis.synth.roads.ground import CRACK, SEALANT, Feature, Ground
from infra_gis.synth.roads.layout import Values
from infra_gis.synth.roads.site import Box, Site
from infra_gis.synth.surfaces.noise import evenly, wobble

FINEST = 0.005
"""Metres of mean width."""

STEP = 0.02
"""Metres between the corners of a crack, along which its true length is taken."""

CELL = 0.05
"""Metres across the cells that index the segments. No crack is wider than two."""

BLUR = 0.001
"""Metres over which a tone changes at an edge."""

OVERBAND = 0.001
"""Metres by which sealant stands proud."""


@njit(cache=True)
def _nearest(x: Values, y: Values, segments: Values) -> tuple[Values, Values]:
    """For each place, how far it lies outside the nearest of (x0, y0, x1, y1, half width), and that half."""
    left, low = segments[:, 0].min() - 3 * CELL, segments[:, 1].min() - 3 * CELL
    columns, rows = (
        int((segments[:, 0].max() - left) / CELL) + 4,
        int((segments[:, 1].max() - low) / CELL) + 4,
    )
    first, following = np.full((columns, rows), -1), np.empty(9 * len(segments), np.int64)
    for entry in range(len(following)):
        x0, y0, x1, y1, _ = segments[entry // 9]
        column = int(((x0 + x1) / 2 - left) / CELL) + entry % 3 - 1
        row = int(((y0 + y1) / 2 - low) / CELL) + entry % 9 // 3 - 1
        following[entry], first[column, row] = first[column, row], entry
    outside, halves = np.ones(len(x)), np.ones(len(x))
    for index in range(len(x)):
        column, row = int((x[index] - left) / CELL), int((y[index] - low) / CELL)
        entry = first[column, row] if 0 <= column < columns and 0 <= row < rows else -1
        while entry >= 0:
            at = entry // 9
            dx, dy = segments[at, 2] - segments[at, 0], segments[at, 3] - segments[at, 1]
            px, py = x[index] - segments[at, 0], y[index] - segments[at, 1]
            share = min(max((px * dx + py * dy) / (dx * dx + dy * dy), 0.0), 1.0)
            gap = np.sqrt((px - share * dx) ** 2 + (py - share * dy) ** 2) - segments[at, 4]
            if gap < outside[index]:
                outside[index], halves[index] = gap, segments[at, 4]
            entry = following[entry]
    return outside, halves


def _wander(site: Site, ends: Values, sway: float, *, pinned: bool = False) -> Values:
    """A line in stations and offsets that strays about ``sway`` from the straight one, and zigzags."""
    line = evenly(ends, STEP)
    along = (ends[-1] - ends[0]) / np.hypot(*(ends[-1] - ends[0]))
    aside = sway * np.tanh(wobble(site.dice, len(line), 80)) + 0.003 * wobble(site.dice, len(line), 3)
    if pinned:
        aside -= np.linspace(aside[0], aside[-1], len(line))
    return line + aside[:, None] * (-along[1], along[0])


def _cut(site: Site, box: Box, lines: list[Values], width: float, *, sealed: bool = False) -> list[Distress]:
    """Cut lines of one mean width into the road, and return them as ungraded cracks."""
    dice, rows, cracks = site.dice, [], []
    deepness = 0.0 if sealed else min(dice(0.7, 1.6), 0.03 / width)
    shade = dice(0.3, 0.5) if sealed else dice(0.35, 0.7)
    for line in lines:
        xy = np.column_stack(site.layout.to_plan(*line.T))
        steps = np.hypot(*np.diff(xy, axis=0).T)
        widths = 1 + (0.05 if sealed else 0.12) * np.clip(wobble(dice, len(steps), 10), -2, 2)
        widths *= width / np.average(widths, weights=steps)
        rows.append(np.column_stack([xy[:-1], xy[1:], widths / 2]))
        length, depth = float(steps.sum()), deepness * width
        cracks.append(
            Distress("crack", shapely.LineString(xy), length_m=length, width_m=width, depth_m=depth)
        )
    segments = np.vstack(rows)

    def apply(ground: Ground) -> None:
        outside, half = _nearest(ground.x, ground.y, segments)
        near = np.flatnonzero(outside < BLUR)
        outside, half = outside[near], half[near]
        inside = near[outside < 0]
        ground.tone[near] *= 1 - (1 - shade) * np.clip(0.5 - outside / (2 * BLUR), 0, 1)
        ground.height[near] -= deepness * 2 * half * np.maximum(1 - (1 + outside / half) ** 4, 0)
        ground.label[inside] = CRACK
        if sealed:
            ground.height[inside] += OVERBAND
            ground.part[inside] = SEALANT

    site.add(Feature(box, apply), margin=0.15)
    site.cracks += cracks
    return cracks


def _single(site: Site, box: Box | None, code: int, note: str, *, sealed: bool = False) -> None:
    if box is None:
        return
    dice, (start, right, end, left) = site.dice, box
    if note == "transverse":
        ends, sway = np.array([[start + 0.1, right], [end - 0.1, left]]), 0.08
    else:
        ends, sway = np.array([[start, (left + right) / 2], [end, (left + right) / 2]]), (left - right) / 2
    width = dice(0.035, 0.07) if sealed else dice.spread(FINEST, 0.025)
    (crack,) = _cut(site, box, [_wander(site, ends, sway)], width, sealed=sealed)
    grade = types.LOW if sealed else types.crack_severity(width)
    site.distresses.append(replace(crack, pci_code=code, severity=grade, note=note + ", sealed" * sealed))


def longitudinal(site: Site, *, sealed: bool = False) -> None:
    reach = site.layout.width / 2 - 0.9
    length = min(site.dice.spread(1.5, 9), site.layout.length / 2)
    box = site.claim("along", length, 0.2, [site.dice(-reach, reach) for _ in range(8)])
    _single(site, box, types.CRACK, "longitudinal", sealed=sealed)


def transverse(site: Site, *, sealed: bool = False) -> None:
    box = site.claim("across", site.dice(0.2, 0.6), site.dice(1.0, site.layout.width - 0.5))
    _single(site, box, types.CRACK, "transverse", sealed=sealed)


def sealed(site: Site) -> None:
    site.dice.choice((longitudinal, transverse))(site, sealed=True)


def edge(site: Site) -> None:
    offset = site.layout.width / 2 - site.dice(0.2, 0.35)
    length = min(site.dice.spread(1.5, 7), site.layout.length / 2)
    _single(site, site.claim("along", length, 0.14, [-offset, offset]), types.EDGE, "edge")


def _area(site: Site, kind: str, code: int, grade: str, cracks: list[Distress], box: Box) -> None:
    outline, first = site.layout.placed(shapely.box(*box)), cracks[0]
    length = sum(crack.length_m or 0 for crack in cracks)
    sizes = {"length_m": length, "width_m": first.width_m, "depth_m": first.depth_m, "area_m2": outline.area}
    site.distresses.append(Distress(kind, outline, code, grade, **sizes))


def block(site: Site) -> None:
    dice, size = site.dice, site.dice(0.7, 1.4)
    rows = dice.randint(2, 3)
    length, width = size * dice.randint(3, 5), min(size * rows, site.layout.width - 1.2)
    if not (box := site.claim("pattern", length, width)):
        return
    stations, offsets = (
        np.linspace(box[0], box[2], round(length / size) + 1),
        np.linspace(*box[1::2], rows + 1),
    )
    knots = np.stack(np.meshgrid(stations, offsets, indexing="ij"), axis=-1)
    knots[1:-1, :, 0] += dice.arrays.uniform(-0.12, 0.12, knots[1:-1, :, 0].shape) * size
    knots[:, 1:-1, 1] += dice.arrays.uniform(-0.12, 0.12, knots[:, 1:-1, 1].shape) * width / rows
    sides = [
        pair for grid in (knots, knots.swapaxes(0, 1)) for row in grid for pair in itertools.pairwise(row)
    ]
    opening = dice.spread(FINEST, 0.02)
    cracks = _cut(site, box, [_wander(site, np.array(ends), 0.03, pinned=True) for ends in sides], opening)
    _area(site, "block_crack", types.BLOCK, types.crack_severity(opening), cracks, box)


def alligator(site: Site) -> None:
    dice, network = site.dice, site.dice.chance(0.75)
    length, width = dice(1.2, 3.5), dice(0.6, 1.0) if network else dice(0.35, 0.55)
    paths = [path for path in site.layout.wheel_paths if abs(path) + width / 2 < site.layout.width / 2 - 0.1]
    if not (box := site.claim("pattern", length, width, paths)):
        return
    if network:
        size, outline = dice(0.16, 0.3), shapely.box(*box)
        seeds = (
            np.mgrid[box[0] + size / 2 : box[2] : size, box[1] + size / 2 : box[3] : size].reshape(2, -1).T
        )
        seeds += dice.arrays.uniform(-0.35, 0.35, seeds.shape) * size
        joints = shapely.voronoi_polygons(shapely.multipoints(seeds), extend_to=outline, only_edges=True)
        pieces = shapely.get_parts(shapely.intersection(shapely.get_parts(joints), outline))
        sides = [shapely.get_coordinates(piece) for piece in pieces if piece.length > 0]
        sides += [np.array(pair) for pair in itertools.pairwise(outline.exterior.coords)]
    else:
        sides = [np.array([[box[0], offset], [box[2], offset]]) for offset in np.linspace(*box[1::2], 4)]
    opening = dice.spread(FINEST, 0.016 if network else 0.007)
    cracks = _cut(site, box, [_wander(site, ends, 0.02, pinned=True) for ends in sides], opening)
    grade = types.alligator_severity(opening, network=network)
    _area(site, "alligator_crack", types.ALLIGATOR, grade, cracks, box)
