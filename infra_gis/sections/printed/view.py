"""A section's surroundings, cut from the page, upright and at a size that suits its lettering."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from infra_gis.geometry.marks import marks_of
from infra_gis.geometry.zoom import zoomed
from infra_gis.inference.ink import ink_levels
from infra_gis.model.section import Section
from infra_gis.model.sheet import Array, Image, Sheet, Word

LETTER = 20.0
"""Pixels of a view to the height of its usual letter."""

MARGINS = (0.2, 0.42)
"""Beside and above a section, as shares of its longer side, lie its dimensions and its title."""

MARGIN_LETTERS = 13.0
"""The margin is at least this many letters, which is room for three chains and a title."""

INK = 175
"""The grey level under which a pixel is ink."""

MAX_PIXELS = 9e6
"""Of a view; a larger one is shown with smaller letters."""


@dataclass(frozen=True)
class View:
    """Positions are in the view's pixels, y down.

    Attributes
    ----------
    image
        Black on white, at full contrast.
    origin
        The top centre of the deck.
    zoom
        The view's pixels to one of the page.
    """

    section: Section
    image: Image
    origin: Array
    zoom: float
    segments: Array
    words: tuple[Word, ...]

    @cached_property
    def outline(self) -> shapely.Geometry:
        return self.outline_of(self.section)

    def placed(self, drawn: ArrayLike) -> Array:
        """Points of the section's drawn shape in the view."""
        return np.asarray(drawn) * (self.zoom, -self.zoom) + self.origin

    def to_page(self, points: ArrayLike) -> Array:
        return self.section.to_page((np.asarray(points) - self.origin) / (self.zoom, -self.zoom))

    def from_page(self, points: ArrayLike) -> Array:
        return self.placed(self.section.from_page(points))

    def outline_of(self, section: Section) -> shapely.Geometry:
        return shapely.transform(section.drawn.outline, lambda xy: self.from_page(section.to_page(xy)))


def letter_height(image: Image) -> float | None:
    """The usual height of the marks that stand in rows of equals, as letters do."""
    x, y, width, height, area = marks_of(image < INK)[1].T
    like = (height >= 5) & (height < 120) & (width > 0.4 * height) & (width < 1.2 * height)
    like &= area > 1.3 * np.maximum(width, height)
    if like.sum() < 2:
        return None
    x, y, width, height = x[like], y[like], width[like], height[like]
    places = np.c_[x + width / 2, 4 * y, 4 * (y + height)]
    points = shapely.points(places[:, :2])
    own, other = shapely.STRtree(points).query(points, "dwithin", 1.8 * height)
    near = (own != other) & (np.linalg.norm(places[own] - places[other], axis=1) < 1.8 * height[own])
    in_rows = np.bincount(own[near], minlength=len(places)) > 0
    if in_rows.sum() < 4:
        return None
    heights = np.sort(height[in_rows])
    # Weighted by size, so that the grains of a stipple count for little.
    usual = heights[np.searchsorted(np.cumsum(heights), 0.45 * heights.sum())]
    # Where those are a title's letters, the numbers are a smaller kind; inch marks are smaller still.
    smaller = heights[(heights >= max(0.47 * usual, 8)) & (heights < 0.62 * usual)]
    return float(np.median(smaller) if len(smaller) >= max(4, 0.15 * len(heights)) else usual)


def _cut(sheet: Sheet, section: Section, margins: ArrayLike, zoom: float | None = None) -> View:
    page = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * sheet.image.shape[::-1]
    limits, bounds = section.from_page(page), np.reshape(section.drawn.outline.bounds, (2, 2))
    low = np.maximum(bounds[0] - margins, limits.min(axis=0))
    high = np.minimum(bounds[1] + margins, limits.max(axis=0))
    zoom = min(zoom or 1.0, float(np.sqrt(MAX_PIXELS / np.prod(high - low))))
    view = View(section, sheet.image, np.array([-low[0], high[1]]) * zoom, zoom, sheet.segments, ())
    size = np.maximum((high - low) * zoom, 8).astype(int)
    frame = view.to_page(np.array([(0, 0), (1, 0), (0, 1), (1, 1)]) * size)
    left, top = frame.min(axis=0).clip(0).astype(int)
    right, bottom = np.ceil(frame.max(axis=0)).astype(int) + 1
    crop = sheet.image[top:bottom, left:right]
    crop = 255 - crop if np.median(crop[::7, ::7]) < 100 else crop
    clean = cv2.LUT(crop, (255 - 255 * ink_levels(crop).clip(0, 1)).astype(np.uint8))
    clean = zoomed(clean, zoom) if zoom < 0.8 else clean
    source = (frame[:3] - (left, top)) * np.divide(clean.shape, crop.shape)[::-1] - 0.5
    target = np.array([(0, 0), (1, 0), (0, 1)]) * size - 0.5
    matrix = cv2.getAffineTransform(source.astype(np.float32), target.astype(np.float32))
    image = cv2.warpAffine(clean, matrix, size.tolist(), flags=cv2.INTER_CUBIC, borderValue=(255,))
    return replace(view, image=np.asarray(image, np.uint8))


def whole_page(sheet: Sheet, section: Section) -> View:
    """The page, turned as the section is."""
    return _cut(sheet, section, 2 * max(sheet.image.shape))


def cut_view(sheet: Sheet, section: Section) -> View:
    """The part of the page that holds a section's dimensions."""
    side = max(section.drawn.width, section.drawn.depth)
    first = _cut(sheet, section, np.multiply(MARGINS, side) + 60)
    letter = float(np.clip((letter_height(first.image) or 10) / first.zoom, 6, max(side / 5, 6)))
    margins = np.maximum(np.multiply(MARGINS, side), MARGIN_LETTERS * letter)
    view = _cut(sheet, section, margins, LETTER / letter)
    size = view.image.shape[::-1]
    words = (replace(word, corners=view.from_page(word.corners)) for word in sheet.words)
    segments = view.from_page(sheet.segments)
    inside = ((segments.max(axis=1) > 0) & (segments.min(axis=1) < size)).all(axis=1)
    shown = tuple(word for word in words if (word.centre > 0).all() and (word.centre < size).all())
    return replace(view, segments=segments[inside], words=shown)
