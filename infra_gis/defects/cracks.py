"""Points from every tile as whole cracks, and dense networks of them as areas."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress, pairwise

import numpy as np
import shapely

from infra_gis.defects.areas import Piece
from infra_gis.defects.plan import NETWORK
from infra_gis.defects.traces import shortest_branch
from infra_gis.geometry.voxels import Integers
from infra_gis.measure.skeletons import facing_ends, trace
from infra_gis.model.raster import Raster

LINK = 8.0
"""Pixels of gap that never part a crack."""

BRIDGE, FACING = 40.0, 0.8
"""Pixels of gap that do not part it either, if its two ends point at each other to within this cosine."""

LEAST_LENGTH, LEAST_ELONGATION = 20.0, 3.0
"""Pixels, and widths of its mask. A shorter mark cannot be told from a pore or a stone's shadow."""

LEAST_EVIDENCE = 48.0
"""Pixels of length times probability. A lone mark with less is more often a scratch or a trowel's edge."""

CELL_SIDE = 0.5
"""Metres: the side of a square as large as the largest piece that a dense network encloses."""

CELL_SHARE, CELL_PIXELS = 1 / 6, 700.0
"""That side without a scale: this share of the image's longer side, and at most these pixels."""

SEALS = (4.0, 10.0)
"""Pixels. The first leaves small pieces open to be counted, and the second closes gaps about large ones."""

LEAST_CELLS = 4
"""Enclosed pieces, side by side, that make a network. A single crack may fork and join again."""


@dataclass(frozen=True)
class Crack:
    """The ``POINT`` records of each of its branches."""

    branches: list[np.ndarray]

    @property
    def shape(self) -> shapely.MultiLineString:
        return shapely.MultiLineString([branch["xy"] for branch in self.branches])

    @property
    def points(self) -> np.ndarray:
        return np.concatenate(self.branches)

    @property
    def stretches(self) -> Integers:
        return np.unique(self.points["stretch"])

    def cut(self, length: float) -> Iterator[Crack]:
        """Each branch in even pieces of about that many pixels."""
        for branch in self.branches:
            count = max(round(shapely.LineString(branch["xy"]).length / length), 1)
            cuts = np.unique(np.linspace(0, len(branch) - 1, count + 1).astype(int))
            yield from (Crack([branch[start : end + 1]]) for start, end in pairwise(cuts))


def join_cracks(points: np.ndarray) -> list[Crack]:
    """The longest first."""
    xy, shortest = points["xy"], shortest_branch(points["radius"]) + LINK / 2
    bridges = facing_ends(xy, trace(xy, LINK, shortest), BRIDGE, FACING)
    cracks = [Crack([points[chain] for chain in tree]) for tree in trace(xy, LINK, shortest, bridges)]
    lengths = [crack.shape.length for crack in cracks]
    least = [max(LEAST_LENGTH, 2 * LEAST_ELONGATION * np.median(crack.points["radius"])) for crack in cracks]
    kept = [cracks[index] for index in np.argsort(lengths)[::-1] if lengths[index] >= least[index]]
    return list(compress(kept, _supported(kept)))


def _supported(cracks: Sequence[Crack]) -> np.ndarray:
    """Whether each, with its neighbours, is more than a lone short mark."""
    shapes = np.array([crack.shape.simplify(2) for crack in cracks], object)
    evidence = shapely.length(shapes) * [crack.points["chance"].mean() for crack in cracks]
    own, near = shapely.STRtree(shapes).query(shapes, "dwithin", distance=2 * BRIDGE)
    return np.bincount(own, evidence[near], len(cracks)) >= LEAST_EVIDENCE


def _networks(crack: Crack, seal: float, largest: float) -> Iterator[shapely.Geometry]:
    """Groups of the pieces that a crack encloses, once its lines are ``seal`` pixels wider on each side."""
    bands = shapely.buffer(shapely.get_parts(crack.shape.simplify(1)), seal, quad_segs=2)
    holes = [ring for part in shapely.get_parts(shapely.union_all(bands)) for ring in part.interiors]
    smallest = max(seal, 2 * np.median(crack.points["radius"])) ** 2
    cells = [cell for cell in map(shapely.Polygon, holes) if smallest < cell.area <= largest]
    for area in shapely.get_parts(shapely.union_all(shapely.buffer(cells, 3 * seal, quad_segs=2))):
        if area.intersects(cells).sum() >= LEAST_CELLS:
            sound = [ring for ring in area.interiors if shapely.Polygon(ring).area > largest]
            yield shapely.Polygon(area.exterior, sound).buffer(1 - 2 * seal, quad_segs=2)


def find_networks(points: np.ndarray, raster: Raster) -> list[Piece]:
    """They may overlap. Even the shortest branch counts here, since it may close a piece."""
    trees = trace(points["xy"], LINK, np.ones(len(points)))
    cracks = (Crack([points[chain] for chain in tree]) for tree in trees if len(tree) >= LEAST_CELLS)
    size = raster.pixel_size
    largest = (CELL_SIDE / size if size else min(CELL_SHARE * max(raster.whole.shape), CELL_PIXELS)) ** 2
    return [
        Piece(NETWORK, shape, float(crack.points["chance"].mean()))
        for crack in cracks
        for seal in SEALS
        for shape in _networks(crack, seal, largest)
        if not shape.is_empty
    ]


def outside(points: np.ndarray, areas: Sequence[shapely.Geometry]) -> np.ndarray:
    """The points that are neither in the areas nor along their edges."""
    region = shapely.union_all(areas).buffer(LINK)
    shapely.prepare(region)
    return points[~shapely.contains_xy(region, *points["xy"].T)]
