"""What is looked for in one tile, and how the finds of all tiles are joined."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from infra_gis.model.survey import Component, Distress
from infra_gis.pavement import hollows
from infra_gis.pavement.covers import FRAME, find_covers
from infra_gis.pavement.cracks import measure_cracks
from infra_gis.pavement.creases import CrackModel, Creases, find_creases
from infra_gis.pavement.cues import read_cues
from infra_gis.pavement.filmed import unblurred
from infra_gis.pavement.grids import Window
from infra_gis.pavement.potholes import Pothole, Reader, examine
from infra_gis.pavement.road_map import LIMITS, RoadMap, squares

HOLLOW_BLOCKS, CRACK_BLOCKS = 6, 2
"""Blocks of the road's grid along the side of a tile."""

PIXELS = (0.003, 0.006)
"""Metres: the finest and the coarsest pixel in which cracks are sought. Finer ones show every stone."""

MARGIN = 0.1
"""Metres about a tile within which a crack is followed."""

SAME = 0.06
"""Metres to which two hollows have the same extent if they are one, seen under two straightedges."""

RIM = 0.015
"""Metres about a pothole within which its wall is no crack."""


@dataclass(frozen=True)
class Creased:
    """A tile's creases, the numbers of the points in them, and the crease that each of those belongs to."""

    creases: Creases
    numbers: np.ndarray
    owners: np.ndarray
    shadeless: bool


class Holes:
    """Potholes, to be left out of a window."""

    def __init__(self, potholes: Sequence[Pothole]):
        self._tree = shapely.STRtree([pothole.distress.geometry.buffer(RIM, 2) for pothole in potholes])

    def mask(self, window: Window) -> np.ndarray:
        mask = np.zeros(window.shape, np.uint8)
        near = self._tree.geometries[self._tree.query(shapely.box(*window.low, *window.high))]
        for part in shapely.get_parts(near):
            ring = (shapely.get_coordinates(part.exterior) - window.low) / window.size
            cv2.fillPoly(mask, [ring.astype(np.int32)], 1)
        return mask.view(bool)


def potholes_in(tile: Window, road: RoadMap, read: Reader) -> list[Pothole]:
    window = tile.widened(int(hollows.MARGIN / tile.size))
    found: list[Pothole] = []
    examined = set()
    z = road.heights.window(*window.cells)
    candidates = hollows.find_hollows(z, window, tile) + (
        hollows.whole_hollow(z, window) if road.close_up else []
    )
    for hollow in sorted(candidates, key=lambda hollow: -hollow.depth):
        if any(shapely.contains_xy(one.distress.geometry, *hollow.xy.T).mean() > 0.5 for one in found):
            continue
        if (extent := (*np.round(hollow.xy.min(0) / SAME), *np.round(hollow.xy.max(0) / SAME))) in examined:
            continue
        examined.add(extent)
        about = Window.about(hollow.xy.min(0), hollow.xy.max(0), road.spacing.cell).widened(2)
        spacings = road.spacing.window(*about.cells)
        spacing = np.median(spacings[spacings > 0]) if (spacings > 0).any() else np.inf
        if spacing <= LIMITS["pothole"] and (pothole := examine(hollow, read, road, float(spacing))):
            found.append(pothole)
    return found


def distinct(potholes: Sequence[Pothole]) -> list[Pothole]:
    """The largest first, without those that lie within a larger one."""
    ordered = sorted(potholes, key=lambda pothole: -(pothole.distress.volume_m3 or 0))
    shapes = np.array([pothole.distress.geometry for pothole in ordered], object)
    small, large = shapely.STRtree(shapes).query(shapes, "intersects")
    shared = shapely.area(shapely.intersection(shapes[small], shapes[large])) / shapely.area(shapes[small])
    repeated = set(small[(large < small) & (shared > 0.3)].tolist())
    return [pothole for number, pothole in enumerate(ordered) if number not in repeated]


def crack_tiles(road: RoadMap) -> tuple[float, list[Window]]:
    """The size of a pixel, and the tiles to look at."""
    spacings = np.stack(list(road.spacing.blocks.values()))
    dense = spacings[spacings <= LIMITS["crack"]]
    if not len(dense):
        return PIXELS[1], []
    return float(np.clip(np.median(dense), *PIXELS)), squares(road.heights, CRACK_BLOCKS)


def creases_in(
    tile: Window, pixel: float, road: RoadMap, read: Reader, holes: Holes, model: CrackModel | None
) -> Creased | None:
    cells = np.argwhere(np.isfinite(road.heights.window(*tile.cells)))[:, ::-1]
    window = Window.about(tile.place(cells.min(0)) - MARGIN, tile.place(cells.max(0)) + MARGIN, pixel)
    surface = road.surface(window)
    surface[holes.mask(window)] = np.nan
    if not np.isfinite(surface).any():
        return None
    points, numbers = read(window.low, window.high)
    if not (seen := read_cues(points, window, surface, filmed=road.filmed)) or not (
        found := find_creases(seen[0], tile, model)
    ):
        return None
    return Creased(found[0], numbers[seen[1][found[1]]], found[2], seen[0].shadeless)


def join_cracks(
    tiles: Sequence[Creased], road: RoadMap, pixel: float
) -> tuple[list[Distress], list[Component], np.ndarray]:
    """The cracks, the covers, and the numbers of the points that are in a crack."""
    if not tiles or not len(creases := Creases.join([tile.creases for tile in tiles])):
        return [], [], np.empty(0, np.uint32)
    covers = find_covers(creases, pixel, road.heights)
    covered = shapely.union_all([cover.geometry for cover in covers])
    shapely.prepare(covered)
    kept = ~shapely.contains_xy(covered, *creases.xy.T)
    cracks, kept[kept.copy()] = measure_cracks(
        creases[kept], road.heights, pixel, tiles[0].shadeless, road.filmed
    )
    if road.filmed:
        spacing = road.usual_spacing()
        cracks = [replace(one, width_m=unblurred(one.width_m or 0, spacing), depth_m=None) for one in cracks]
    parts = np.split(kept, np.cumsum([len(tile.creases) for tile in tiles]))
    return (
        cracks,
        covers,
        np.concatenate([tile.numbers[part[tile.owners]] for tile, part in zip(tiles, parts, strict=False)]),
    )


def apart_from_covers(
    potholes: Sequence[Pothole], covers: Sequence[Component]
) -> tuple[list[Pothole], list[Component]]:
    """The hollows that are potholes, and the covers with those that the other hollows showed."""
    sunk = [shapely.force_2d(one.distress.geometry).buffer(FRAME) for one in potholes if one.cover]
    covered = shapely.union_all([*sunk, *(cover.geometry for cover in covers)])
    kept = [
        one for one in potholes if (one.distress.geometry & covered).area < one.distress.geometry.area / 2
    ]
    return kept, [Component("cover", shape) for shape in shapely.get_parts(covered)]
