"""The cracks of one tile as points along their middles, with the brightness across them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import cv2
import numpy as np

from infra_gis.defects.following import carry_on
from infra_gis.defects.plan import LARGEST_STEP, THRESHOLD
from infra_gis.geometry.voxels import Integers
from infra_gis.measure.profiles import PROFILE, centred, gather_profiles, normals
from infra_gis.measure.skeletons import skeleton, trace
from infra_gis.measure.widths import measure_width, shared_optics
from infra_gis.model.frame import Floats
from infra_gis.model.raster import Mask, Tile

POINT = np.dtype([("xy", "f8", 2), ("radius", "f4"), ("chance", "f4"), ("stretch", "i4")])
"""A point of a centre line, its mask's half width, the network's probability, and its profile's number."""

STRETCH = 40
"""Pixels of a crack that give one profile: enough to average the surface's texture away."""

REACH = 2 * STRETCH * LARGEST_STEP
"""Pixels from its first point beyond which a stretch of a shrunk view does not reach."""

SPUR, SPUR_PER_RADIUS = 5.0, 2.5
"""A branch shorter than these pixels, plus this many half widths, is only a bump in the mask."""

ROUNDS = 2
"""Of following. Pieces that the first has joined reach further in the second."""

LEAST_NEW = 40
"""Pixels that a second look must add. Fewer do not make the shortest crack."""

WIDE, WIDE_SHRUNK = 14.0, 2.0
"""Pixels of the image, and of its shrunk view. The inside of a crack this wide may pass for a shadow."""

Branches = tuple[Floats, Floats, list[list[Integers]]]
"""The pixels of a mask's skeleton, their half widths, and the chains of each crack."""


@dataclass(frozen=True)
class Trace:
    """``POINT`` and ``PROFILE`` records. Points are in the whole image's pixels, and sizes in the tile's."""

    points: np.ndarray = field(default_factory=lambda: np.zeros(0, POINT))
    profiles: np.ndarray = field(default_factory=lambda: np.zeros(0, PROFILE))


class Stroke(NamedTuple):
    """A stretch of a wide crack, in the whole image's pixels."""

    line: Floats
    width: float
    chance: float


def shortest_branch(radii: Floats) -> Floats:
    return SPUR + SPUR_PER_RADIUS * radii


def _branches(mask: Mask) -> Branches:
    pixels, radii = skeleton(mask)
    return pixels, radii, trace(pixels, 1.5, shortest_branch(radii))


def _followed(grey: np.ndarray, valid: Mask, mask: Mask) -> tuple[Mask, Branches]:
    found = _branches(mask)
    for _ in range(ROUNDS):
        if (longer := carry_on(grey, mask, *found)) is None:
            break
        mask = longer & valid
        found = _branches(mask)
    return mask, found


def trace_cracks(
    tile: Tile, chances: np.ndarray, again: Callable[[np.ndarray, Mask], np.ndarray | None] | None = None
) -> tuple[Trace, Mask]:
    """Also returns the cracks' pixels. ``again`` takes the grey tile and those pixels, and may find more."""
    grey = cv2.cvtColor(tile.rgb, cv2.COLOR_RGB2GRAY)
    mask, found = _followed(grey, tile.valid, (chances > THRESHOLD) & tile.valid)
    more = again(grey, mask) if again else None
    if more is not None and np.count_nonzero(new := (more > THRESHOLD) & ~mask) >= LEAST_NEW:
        chances = np.maximum(chances, more)
        mask, found = _followed(grey, tile.valid, (mask | new) & tile.valid)
    return _measured(tile, grey, chances, *found), mask


def _measured(
    tile: Tile,
    grey: np.ndarray,
    chances: np.ndarray,
    pixels: Floats,
    radii: Floats,
    trees: list[list[Integers]],
) -> Trace:
    lines, numbers, sizes, means = [], [], list[float](), list[float]()
    for chain in (chain for tree in trees for chain in tree):
        lines.append(line := centred(grey, pixels[chain], float(np.median(radii[chain]))))
        count = max(round(len(chain) / STRETCH), 1)
        numbers.append(len(sizes) + np.arange(len(line)) * count // len(line))
        for part in np.array_split(chain, count):
            columns, rows = pixels[part].astype(int).T
            sizes.append(float(np.median(radii[part])))
            means.append(float(chances[rows, columns].mean()))
    if not lines:
        return Trace()
    xy, stretches = np.concatenate(lines), np.concatenate(numbers)
    profiles = gather_profiles(
        grey, xy, np.concatenate(list(map(normals, lines))), stretches, np.array(sizes)
    )
    kept = np.concatenate([_thinned(len(line)) for line in lines])
    places = xy + tile.window[:2] + 0.5
    kept &= ((places >= tile.core[:2]) & (places < tile.core[2:])).all(1)
    points = np.zeros(kept.sum(), POINT)
    points["xy"] = tile.to_raster(xy[kept])
    points["radius"], points["chance"] = np.array([sizes, means])[:, stretches[kept]]
    used, points["stretch"] = np.unique(stretches[kept], return_inverse=True)
    return Trace(points, profiles[used])


def _thinned(count: int) -> Mask:
    """Every other point, and the last."""
    return (np.arange(count) % 2 == 0) | (np.arange(count) == count - 1)


def join_traces(traces: Sequence[Trace]) -> Trace:
    points = np.concatenate([Trace().points, *(each.points for each in traces)])
    firsts = np.cumsum([0, *(len(each.profiles) for each in traces)])[:-1]
    points["stretch"] += np.repeat(firsts, [len(each.points) for each in traces])
    return Trace(points, np.concatenate([Trace().profiles, *(each.profiles for each in traces)]))


def wide_strokes(shrunk: Trace, step: int) -> list[Stroke]:
    """The stretches in a shrunk tile that are too wide for the network to be sure of at full size."""
    strokes, optics = [], shared_optics([])
    numbers: Integers = shrunk.points["stretch"]
    for points in np.split(shrunk.points, np.flatnonzero(np.diff(numbers)) + 1) if len(numbers) else ():
        if (2 * points["radius"][0] + 1) * step >= WIDE:
            measured = measure_width(shrunk.profiles[points["stretch"][:1]], optics)
            width = min(measured[0], 2 * points["radius"][0] + 1) if measured else 0.0
            if width >= max(WIDE / step, WIDE_SHRUNK):
                strokes.append(
                    Stroke(points["xy"], width * step, max(float(points["chance"][0]), THRESHOLD + 0.01))
                )
    return strokes


def draw_strokes(chances: np.ndarray, tile: Tile, strokes: Sequence[Stroke]) -> np.ndarray:
    """Add wide cracks to the probabilities of a tile at full size."""
    near = [
        stroke
        for stroke in strokes
        if tile.window.left - REACH < stroke.line[0, 0] < tile.window.right + REACH
        and tile.window.top - REACH < stroke.line[0, 1] < tile.window.bottom + REACH
    ]
    if not near:
        return chances
    drawn = np.zeros_like(chances)
    for line, width, chance in near:
        cv2.polylines(drawn, [np.rint(line - tile.window[:2]).astype(np.int32)], False, chance, round(width))
    return np.maximum(chances, drawn)
