"""PointPaveSeg's post-processing: labelled points become masks in plan, and those cracks and potholes."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.errors import InputError
from infra_gis.measure.areas import measure_area
from infra_gis.measure.lines import clusters
from infra_gis.measure.skeletons import skeleton
from infra_gis.model.frame import Floats
from infra_gis.model.survey import Distress
from infra_gis.model.table import Table
from infra_gis.pavement import creases, findings, grids, potholes, rims
from infra_gis.pavement.cracks import measure_cracks
from infra_gis.pavement.creases import Creases
from infra_gis.pavement.grids import Mask, Window
from infra_gis.pavement.road_map import RoadMap

DILATION, LINE, DISC = 1, 5, 1.5
"""Pixels: by which a crack's mask is dilated, and the radii of the lines and of the disc that close it."""

DIRECTIONS = 8
"""Of those lines."""

SMALL_HOLE = 50
"""Pixels. A larger hole in a crack's mask is a piece of road between cracks."""

CLOSING, GAP = 2.5, 5.0
"""Spacings of the points: by which a pothole's mask is closed, and beyond which two are surely apart."""

LARGEST = 8.0
"""Metres across. No pothole is, and the bound keeps a failing model from filling the memory."""


@dataclass(frozen=True)
class Marked(Table):
    """The points of one label, with their numbers in the scan."""

    xyz: Floats
    numbers: np.ndarray


def _mask(window: Window, xy: Floats) -> Mask:
    mask = np.zeros(window.shape, bool)
    mask.flat[window.index(xy)] = True
    return mask


def connect(mask: Mask) -> Mask:
    """Dilate, close along lines and then with a smaller disc, and remove small holes."""
    image = grids.grow(mask, DILATION).view(np.uint8)
    closed = image > 0
    for turn in np.exp(1j * np.pi * np.arange(DIRECTIONS) / DIRECTIONS):
        x, y, line = round(LINE * turn.real), round(LINE * turn.imag), np.zeros((2 * LINE + 1,) * 2, np.uint8)
        cv2.line(line, (LINE - x, LINE - y), (LINE + x, LINE + y), 1)
        closed |= cv2.morphologyEx(image, cv2.MORPH_CLOSE, line | line[::-1, ::-1], borderValue=0) > 0
    return grids.without_holes(grids.close(closed, DISC), SMALL_HOLE)


def _creases(xyz: Floats, tile: Window, pixel: float, road: RoadMap) -> Creases:
    """The mended mask gives the line, and only the labelled points its width and depth."""
    window = Window.about(tile.low - findings.MARGIN, tile.high + findings.MARGIN, pixel)
    xyz = xyz[window.holds(xyz)]
    pixels, radii = skeleton(connect(_mask(window, xyz)))
    xy, count = window.place(pixels), len(pixels)
    area, depth = np.zeros(count), np.zeros(count)
    if count:
        owner, spacing = KDTree(xy).query(xyz[:, :2])[1], road.spacing.at(xyz[:, :2])
        area += np.bincount(owner, np.where(spacing > 0, spacing, pixel) ** 2, count)
        below = np.nan_to_num(road.surface(window).ravel()[window.index(xyz)] - xyz[:, 2])
        np.maximum.at(depth, owner, below)
    grooved, radii = depth > creases.LEAST_DEPTH + 3 * road.heights.noise, np.maximum(radii - DILATION, 0.5)
    found = Creases(xy, np.zeros(count, complex), radii * pixel, area, depth, grooved, np.ones(count, bool))
    return found[tile.holds(xy)]


def measure_marked_cracks(marked: Marked, road: RoadMap) -> list[Distress]:
    """The ends of the skeleton are bridged as in the default method. A video shows no crack's depth."""
    pixel, tiles = findings.crack_tiles(road)
    xyz = marked.xyz[np.argsort(marked.xyz[:, 0])]
    parts = []
    for tile in tiles:
        first, last = np.searchsorted(
            xyz[:, 0], [tile.low[0] - findings.MARGIN, tile.high[0] + findings.MARGIN]
        )
        parts.append(_creases(xyz[first:last], tile, pixel, road))
    if not any(map(len, parts)):
        return []
    cracks = measure_cracks(Creases.join(parts), road.heights, pixel, shadeless=False)[0]
    return [replace(crack, depth_m=None) for crack in cracks] if road.filmed else cracks


def _pothole(patch: rims.Patch, mask: Mask) -> Distress | None:
    """Below the plane of its rim. None for noise: what is too small or too shallow to be a pothole."""
    window = patch.window
    rim = rims.ring_about(mask, window.size)[0] & patch.known
    if rim.sum() < rims.FEWEST or 2 * rims.radius(mask) * window.size < potholes.LEAST_ACROSS:
        return None
    surface = rims.fit_plane(patch.own, rim)
    top = patch.plane + surface
    rises = np.array([top[0, 1] - top[0, 0], top[1, 0] - top[0, 0]], float)

    def place(pixels: Floats) -> Floats:
        return np.column_stack([window.place(pixels), top[0, 0] + pixels @ rises])

    area = measure_area(mask, place, surface - patch.own)
    if (area.depth or 0) < potholes.LEAST_DEPTH:
        return None
    shapes = shapely.get_parts(area.geometry)
    return Distress(
        "pothole",
        shapes[0] if len(shapes) == 1 else area.geometry,
        length_m=area.length,
        width_m=area.width,
        area_m2=area.area,
        depth_m=area.depth,
        volume_m3=area.volume,
    )


def measure_marked_potholes(marked: Marked, road: RoadMap, read: potholes.Reader) -> Iterator[Distress]:
    """Close each mask and fill its holes. The depth is the greatest of a grid of depths."""
    spacing = max(road.usual_spacing(), potholes.FINEST)
    cells, cell_of = np.unique(marked.xyz[:, :2] // (GAP * spacing), axis=0, return_inverse=True)
    for cluster in clusters(cells, 1.5):
        low, high = cells[cluster].min(0) * GAP * spacing, (cells[cluster].max(0) + 1) * GAP * spacing
        if (across := float((high - low).max())) > LARGEST:
            raise InputError(
                f"the model takes {across:.0f} m of road for one pothole; train it on clouds like this one"
            )
        if np.hypot(*(high - low)) < potholes.LEAST_ACROSS:
            continue
        margin = rims.RING + rims.RING_SHARE * across + 2 * GAP * spacing
        window = Window.about(low - margin, high + margin, spacing)
        patch = rims.read_patch(read(window.low, window.high)[0].xyz, window, spacing, road.mask(window))
        mask = grids.close(_mask(window, marked.xyz[np.isin(cell_of, cluster)]), CLOSING)
        labels, boxes = grids.pieces(grids.without_holes(mask))
        yield from filter(None, (_pothole(patch, labels == label) for label in range(1, len(boxes))))
