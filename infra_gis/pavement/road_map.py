"""The road of a whole scan on its grids, and what can be looked for on each part of it."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
import shapely

from infra_gis.measure.areas import outline
from infra_gis.model.frame import Floats
from infra_gis.model.survey import Coverage
from infra_gis.pavement import extent, filmed, grids
from infra_gis.pavement.grids import Image, Mask, Window
from infra_gis.pavement.ground import Ground
from infra_gis.pavement.heights import BLOCK, Heights

LIMITS = {"crack": 0.008, "pothole": 0.06}
"""Metres between points, beyond which a kind is not looked for. At the first, a crack of 5 mm catches a
point only every 13 mm of its length. At the second, a pothole of 0.2 m has nine."""

DISTRICT = 8
"""Coarse blocks along the side of the squares in which the road is sought at a time."""

CLOSE_UP = 5.0
"""Square metres. A smaller scan was taken of one thing."""

SMALLEST_PART = 0.25
"""Square metres. A denser or sparser speck than this goes with the road about it."""


@dataclass(frozen=True)
class RoadMap:
    """``heights`` of the road in fine cells, and the ``spacing`` of its points in coarse ones.

    ``filmed`` is whether the points come from video.
    """

    heights: Heights
    spacing: Heights
    filmed: bool = False

    def surface(self, window: Window) -> Image:
        """The road's smoothed height at each pixel, and NaN where it is not road or too sparse for cracks."""
        fine = Window.about(window.low, window.high, self.heights.cell).widened(6)
        z = self.heights.window(*fine.cells)
        known = np.isfinite(z)
        if not known.any():
            return np.full(window.shape, np.nan, np.float32)
        smooth = grids.fill(grids.mean_near(z - np.nanmean(z), known, 2.5)) + np.nanmean(z)
        coarse = Window.about(window.low, window.high, self.spacing.cell)
        dense = self.spacing.window(*coarse.cells) <= LIMITS["crack"]
        seen = _onto(grids.close(known, 1), fine, window) & _onto(dense, coarse, window)
        return np.where(seen, _onto(smooth, fine, window), np.float32(np.nan))

    def mask(self, window: Window) -> Mask:
        fine = Window.about(window.low, window.high, self.heights.cell).widened(2)
        return _onto(grids.close(np.isfinite(self.heights.window(*fine.cells)), 2), fine, window)

    @cached_property
    def area(self) -> float:
        return (
            sum(np.count_nonzero(block > 0) for block in self.spacing.blocks.values()) * self.spacing.cell**2
        )

    @property
    def close_up(self) -> bool:
        return bool(self.area < CLOSE_UP)

    @property
    def hidden(self) -> dict[str, str]:
        """The kinds that a video shows too poorly to count as looked for, and why. Some may be found."""
        return filmed.hidden(self.usual_spacing(), self.heights.noise) if self.filmed else {}

    def usual_spacing(self) -> float:
        return float(np.nanmedian(np.stack(list(self.spacing.blocks.values()))))


def _onto(image: np.ndarray, source: Window, target: Window) -> np.ndarray:
    scale, (x, y) = target.size / source.size, (target.place(np.zeros(2)) - source.low) / source.size - 0.5
    matrix, mask = np.array([[scale, 0, x], [0, scale, y]]), image.dtype == bool
    if mask:
        steps = (
            np.arange(side) * scale + first + 0.5 for side, first in zip(target.shape, (y, x), strict=True)
        )
        rows, columns = (
            step.astype(int).clip(0, side - 1) for step, side in zip(steps, image.shape, strict=True)
        )
        return image.take(rows, 0).take(columns, 1)
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(image, matrix, target.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE)


def squares(grid: Heights, blocks: int) -> list[Window]:
    """The squares of so many blocks a side that hold something, each cut down to the blocks that do."""
    keys = np.array(list(grid.blocks)).reshape(-1, 2)
    _, groups = np.unique(keys // blocks, axis=0, return_inverse=True)
    parts = np.split(keys[np.argsort(groups, kind="stable")], np.cumsum(np.bincount(groups)))[:-1]
    side = BLOCK * grid.cell
    return [Window.about(part.min(0) * side, (part.max(0) + 1) * side, grid.cell) for part in parts]


def map_road(ground: Ground, found: Iterable[tuple[Window, tuple[Image, Image]]]) -> RoadMap:
    """From what ``extent.find_road`` made of each district."""
    road, step = RoadMap(Heights(ground.heights.cell), Heights(ground.coarse.cell)), ground.step
    for district, (spacing, brim) in found:
        column, row, shape = district.column * step, district.row * step, np.multiply(district.shape, step)
        heights = extent.road_heights(ground.heights.window(column, row, tuple(shape)), spacing, brim, step)
        road.heights.put(column, row, heights)
        filled = np.isfinite(heights).reshape(-1, step, district.shape[1], step).mean((1, 3))
        edge = ~grids.shrink(np.isfinite(spacing), 1) & (spacing < road.heights.cell)
        partial = (np.isfinite(brim) | edge) & (filled <= 0.5)
        road.spacing.put(district.column, district.row, np.where(partial, np.nan, spacing))
    return road


def _part(road: RoadMap, district: Window, limit: float) -> shapely.Geometry:
    window = district.widened(2)
    shape = outline(road.spacing.window(*window.cells) <= limit)
    return shapely.clip_by_rect(shapely.transform(shape, window.place), *district.low, *district.high)


def _without_specks(region: shapely.Geometry) -> shapely.Geometry:
    least = min(SMALLEST_PART, region.area / 10)
    parts = [part for part in shapely.get_parts(region) if part.area > least]
    holes = [[ring for ring in part.interiors if shapely.Polygon(ring).area > least] for part in parts]
    return shapely.union_all(
        [shapely.Polygon(part.exterior, kept) for part, kept in zip(parts, holes, strict=True)]
    )


def coverage(road: RoadMap) -> list[Coverage]:
    """The road where cracks and potholes were looked for, where only potholes were, and where neither."""
    districts, parts = squares(road.spacing, DISTRICT), []
    inner, cell, hidden = shapely.Polygon(), road.spacing.cell, road.hidden
    kinds: list[tuple[str, ...]] = [("crack", "pothole"), ("pothole",), ()]
    for dense_for, limit in zip(kinds, [*LIMITS.values(), np.inf], strict=True):
        pieces = shapely.make_valid([_part(road, district, limit) for district in districts])
        whole = _without_specks(shapely.union_all(pieces, grid_size=cell / 100)).simplify(cell / 2)
        own = (
            _without_specks(whole - inner)
            if whole.area - inner.area > 0.01 * whole.area
            else shapely.Polygon()
        )
        if not own.is_empty:
            looked_for, fault = tuple(kind for kind in dense_for if kind not in hidden), "too sparse"
            fault += " or noisy" * bool(hidden)
            note = None if len(looked_for) == 2 else f"The points are {fault} for {_lacking(looked_for)}."
            parts.append(Coverage(own, bool(looked_for), own.area, note=note, looked_for=looked_for or None))
            inner = whole | inner
    return parts


def _lacking(looked_for: tuple[str, ...]) -> str:
    return " and ".join(f"{kind}s" for kind in LIMITS if kind not in looked_for)


def noise_of(ground: Ground, road: RoadMap) -> tuple[float, float]:
    """Metres by which one point, and one cell's height, scatter about the road's surface."""
    keys = [key for key in road.spacing.blocks if key in ground.roughness.blocks]
    rough: Floats = np.concatenate(
        [ground.roughness.blocks[key][road.spacing.blocks[key] > 0] for key in keys]
    )
    point = float(np.nanmedian(rough))
    return point, point * min(1.25 * road.usual_spacing() / road.heights.cell, 1.0)
