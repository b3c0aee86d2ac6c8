"""The areas in a tile's masks, and the same areas joined across tiles."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
import shapely

from infra_gis.measure.areas import outline
from infra_gis.model.raster import Mask, Tile, Window

LEAST_AREA = 25
"""Pixels of the image that the network saw. A smaller spot cannot be told from dirt."""


class Piece(NamedTuple):
    kind: str
    shape: shapely.Geometry
    confidence: float


def _overlapping(tile: Tile) -> tuple[tuple[slice, slice], tuple[int, int]]:
    """The core and one pixel more, so that the pieces of neighbours overlap, and its first column and row."""
    rows, columns = tile.core.grown(1, tile.window).within(tile.window)
    return (rows, columns), (columns.start, rows.start)


def tile_outline(tile: Tile, mask: Mask) -> shapely.Geometry:
    part, corner = _overlapping(tile)
    if mask[part].all():
        shape = shapely.box(-0.5, -0.5, mask[part].shape[1] - 0.5, mask[part].shape[0] - 0.5)
    else:
        shape = outline(mask[part]).simplify(0.01)
    return shapely.transform(shape, lambda pixels: tile.to_raster(pixels + corner))


def area_pieces(tile: Tile, kind: str, mask: Mask, chances: np.ndarray) -> list[Piece]:
    part, corner = _overlapping(tile)
    if not mask[part].any():
        return []
    left, top, width, height = cv2.boundingRect(mask[part].view(np.uint8))
    corner = corner[0] + left, corner[1] + top
    part = slice(corner[1], corner[1] + height), slice(corner[0], corner[0] + width)
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(mask[part].astype(np.uint8), connectivity=4)
    pieces = []
    for label, (left, top, width, height, _) in enumerate(boxes[1:], 1):
        box = slice(top, top + height), slice(left, left + width)
        inside = labels[box] == label
        edge = shapely.transform(outline(inside), np.add(corner, (left, top)).__add__)
        shape = shapely.transform(edge.simplify(0.01), tile.to_raster)
        pieces.append(Piece(kind, shape, float(chances[part][box][inside].mean())))
    return pieces


def frame_of(whole: Window) -> shapely.Polygon:
    """The outer edge of an image."""
    return shapely.box(*np.subtract(whole, 0.5))


def join_pieces(pieces: Sequence[Piece], whole: Window, step: int) -> list[Piece]:
    """One piece for each area that hangs together, the largest of a kind first."""
    joined = []
    for kind in dict.fromkeys(piece.kind for piece in pieces):
        _, parts, chances = zip(*(piece for piece in pieces if piece.kind == kind), strict=True)
        shapes, confidences = np.array(parts, object), np.array(chances)
        areas = shapely.get_parts(shapely.union_all(shapes))
        inner, owners = shapely.STRtree(areas).query(shapely.point_on_surface(shapes), "intersects")
        weights = shapely.area(shapes[inner])
        sums, totals = (np.bincount(owners, w, len(areas)) for w in (weights * confidences[inner], weights))
        for index in np.argsort(-shapely.area(areas), kind="stable"):
            shape = areas[index] & frame_of(whole)
            if shape.area >= LEAST_AREA * step**2 and totals[index]:
                joined.append(Piece(kind, polygons(shape), float(sums[index] / totals[index])))
    return joined


def polygons(shape: shapely.Geometry) -> shapely.MultiPolygon:
    """Without the lines and points that an overlay leaves where two shapes touch."""
    return shapely.MultiPolygon([part for part in shapely.get_parts(shape) if part.area > 0])
