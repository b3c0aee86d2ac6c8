"""An image with its distresses drawn on it."""

from __future__ import annotations

import io
from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

import cv2
import numpy as np
import shapely
from PIL import Image, ImageColor, ImageDraw, ImageFont

from infra_gis.model.colours import KIND_COLOURS
from infra_gis.model.raster import Tile, Window
from infra_gis.model.survey import Distress

SIDE, LEAST_SIDE, REPORT_SIDE = 2000, 640, 1000
"""Pixels along the longer side: at most, at least, and in the report."""

LABELS = 40
"""The largest distresses get their ID. More would hide the image."""

HATCH = 16
"""Pixels between the stripes over what was left out."""

NODATA, COMPONENT = (235, 235, 235), "#ffffff"


class Marked(NamedTuple):
    """A shape in a picture's pixels. A component has no number."""

    number: int | None
    kind: str
    shape: shapely.Geometry


class Overlay:
    """Collects a small copy of an image from its tiles."""

    def __init__(self, whole: Window):
        longest = max(whole.shape)
        self._zoom = float(np.clip(longest, LEAST_SIDE, SIDE)) / longest
        self._whole = self._placed(whole, 1)
        self._rgb = np.full((*self._whole.shape, 3), NODATA, np.uint8)

    def _placed(self, window: Window, step: int) -> Window:
        return Window(*(int(np.ceil(edge * step * self._zoom - 1e-6)) for edge in window))

    def _zoomed(self, shape: shapely.Geometry) -> shapely.Geometry:
        return shapely.transform(shape, lambda xy: (xy + 0.5) * self._zoom - 0.5)

    def add(self, tile: Tile) -> None:
        place, core = self._placed(tile.core, tile.step).grown(0, self._whole), tile.core.within(tile.window)
        if min(place.shape) > 0:
            rgb, valid = tile.rgb[core], tile.valid[core]
            shown = rgb if valid.all() else np.where(valid[..., None], rgb, np.array(NODATA, np.uint8))
            method = cv2.INTER_AREA if self._zoom * tile.step <= 1 else cv2.INTER_CUBIC
            self._rgb[place.within(self._whole)] = cv2.resize(shown, place.shape[::-1], interpolation=method)

    def draw(self, found: Sequence[Distress], first_id: int, left_out: shapely.Geometry) -> Image.Image:
        """Geometry is in the image's columns and rows. Distresses are numbered in order."""
        numbers, rgb = count(first_id), self._rgb.copy()
        if left_out:
            hatched = np.zeros(rgb.shape[:2], np.uint8)
            rings = shapely.get_rings(shapely.get_parts(self._zoomed(left_out)))
            cv2.fillPoly(hatched, [np.rint(ring.coords).astype(np.int32) for ring in rings], 1)
            rows, columns = np.nonzero(hatched)
            striped = (rows + columns) % HATCH < HATCH // 4
            rgb[rows[striped], columns[striped]] = NODATA
        marks = [
            Marked(
                next(numbers) if each.kind in KIND_COLOURS else None, each.kind, self._zoomed(each.geometry)
            )
            for each in found
        ]
        return annotate(rgb, marks)


def annotate(rgb: np.ndarray, marks: Sequence[Marked]) -> Image.Image:
    """Draw outlines, numbers and a legend on ``rgb``."""
    size = max(12, max(rgb.shape) // 70)
    colours = {each.kind: ImageColor.getrgb(KIND_COLOURS.get(each.kind, COMPONENT)) for each in marks}
    for _, kind, shape in marks:
        parts = shapely.get_parts(shape.boundary if shape.area else shape)
        lines = [np.rint(shapely.get_coordinates(part) * 8).astype(np.int32) for part in parts]
        cv2.polylines(rgb, lines, False, colours[kind], 2 if shape.area else 1 + size // 20, cv2.LINE_AA, 3)
    picture = Image.fromarray(rgb)
    pen, font = ImageDraw.Draw(picture), ImageFont.load_default(size)

    def write(place: tuple[float, float], text: str, kind: str) -> None:
        edge = "white" if kind in KIND_COLOURS else "black"
        pen.text(place, text, colours[kind], font, stroke_width=2, stroke_fill=edge)

    numbered = [each for each in marks if each.number is not None]
    for number, kind, shape in sorted(numbered, key=lambda each: -each.shape.length)[:LABELS]:
        x, y = shape.representative_point().coords[0]
        write(
            (min(x + 4, picture.width - 3 * size), min(y + 2, picture.height - 1.3 * size)), str(number), kind
        )
    for row, kind in enumerate(colours):
        write((6, 4 + 1.3 * size * row), kind.replace("_", " "), kind)
    return picture


def small_jpeg(picture: Image.Image, side: int = REPORT_SIDE) -> bytes:
    small, file = picture.copy(), io.BytesIO()
    small.thumbnail((side, side))
    small.save(file, "JPEG", quality=85, subsampling=0)
    return file.getvalue()
