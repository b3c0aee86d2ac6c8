"""A picture of a page with its fitted sections and their dimensions."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence

import cv2
import numpy as np
import shapely
from numpy.typing import ArrayLike

from infra_gis.geometry.templates import describe
from infra_gis.geometry.zoom import zoomed
from infra_gis.model.section import Section
from infra_gis.model.sheet import Image, Sheet
from infra_gis.report.values import length_text, parameter_text, provenance_text

SIDES = (1400, 3200)
"""Pixels. The page's longer side is brought within these, so that it and the lettering can both be read."""

COLOURS = {"ok": (190, 100, 0), "review": (0, 80, 220)}
"""Blue and orange, as blue, green and red."""

ROLE_COLOURS = {"governs": (60, 150, 0), "scale": (170, 170, 120), "conflict": (60, 0, 220)}
"""Green, grey and red, for the printed dimensions."""

_FONT = cv2.FONT_HERSHEY_SIMPLEX
_SUBPIXEL_BITS = 4
_PNG = (cv2.IMWRITE_PNG_COMPRESSION, 1, cv2.IMWRITE_PNG_FILTER, cv2.IMWRITE_PNG_FILTER_NONE)
"""On line drawings this is quicker than the default, and half the size."""


def _fixed(points: ArrayLike) -> np.ndarray:
    return np.round((np.asarray(points) - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)


def _label(picture: Image, text: str, centre: ArrayLike, colour: tuple[int, ...], size: float) -> None:
    (width, height), _ = cv2.getTextSize(text, _FONT, size, 1)
    room = np.array(picture.shape[1::-1]) - (width + 4, height + 6)
    x, y = (np.asarray(centre) - (width / 2, height / 2)).clip(4, room).astype(int).tolist()
    behind = picture[max(0, y - 4) : y + height + 6, max(0, x - 4) : x + width + 4]
    behind[:] = 0.45 * behind + 0.55 * 255  # the printed dimensions show through
    cv2.putText(picture, text, (x, y + height), _FONT, size, colour, 2, cv2.LINE_AA)


def _draw(picture: Image, section: Section, number: int, zoom: float, size: float) -> None:
    colour, shape = COLOURS[section.status], section.shape or section.drawn
    outline = shapely.transform(section.drawn.outline, lambda xy: section.to_page(xy) * zoom)
    rings = [_fixed(ring.coords) for ring in shapely.get_rings(shapely.get_parts(outline))]
    first, last = max(0, int(outline.bounds[1]) - 2), int(outline.bounds[3]) + 3
    band, shift = picture[first:last], (0, -first << _SUBPIXEL_BITS)
    tinted = cv2.fillPoly(band.copy(), rings, colour, cv2.LINE_AA, _SUBPIXEL_BITS, shift)
    cv2.addWeighted(tinted, 0.22, band, 0.78, 0, band)
    left, bottom, right, top = section.drawn.outline.bounds
    gap = 34 * size / zoom
    # Depth is through the member, which crossfall makes less than the box is high.
    middle, half = (top + bottom) / 2, section.drawn.depth / 2
    width_line = [
        (x, bottom - gap * share) for x, share in ((left, 0.5), (left, 1), (right, 1), (right, 0.5))
    ]
    depth_line = [
        (right + gap * share, middle + sign * half) for share, sign in ((0.5, -1), (1, -1), (1, 1), (0.5, 1))
    ]
    cv2.polylines(picture, rings, True, colour, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
    lines = [_fixed(section.to_page(line) * zoom) for line in (width_line, depth_line)]
    cv2.polylines(picture, lines, False, colour, 1, cv2.LINE_AA, _SUBPIXEL_BITS)
    for text, place in (
        (length_text(section, shape.width), ((left + right) / 2, bottom - gap)),
        (length_text(section, shape.depth), (right + 3 * gap, middle)),
        (f"{number}  {describe(shape)}", ((left + right) / 2, top + gap)),
    ):
        _label(picture, text, section.to_page(place) * zoom, colour, size)
    for dimension in section.dimensions:
        ends, ink = np.reshape(dimension.ends, (2, 2)) * zoom, ROLE_COLOURS[dimension.role]
        cv2.polylines(picture, [_fixed(ends)], False, ink, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
        for end in _fixed(ends).tolist():
            cv2.circle(picture, end, 3 << _SUBPIXEL_BITS, ink, -1, cv2.LINE_AA, _SUBPIXEL_BITS)
        if dimension.role == "conflict":
            _label(
                picture,
                f"printed {dimension.metres:.3f} m",
                ends.mean(axis=0) + np.array([0, 24 * size]),
                ink,
                size,
            )


def _legend(section: Section, number: int, columns: int) -> list[str]:
    shape = section.shape or section.drawn
    values = [
        f"{name}={parameter_text(section, name, value)}".replace(" ", "")
        + ("*" if provenance_text(section, name) == "printed" else "")
        for name, value in shape.parameters.items()
    ]
    values += ["(* as printed)"] if any(value.endswith("*") for value in values) else []
    scale = [f"scale from {section.scale.source}"] if section.scale else []
    verdict = "; ".join([f"{number}  {describe(shape)}, {section.status}", *section.reasons, *scale])
    indent = " " * 5
    return textwrap.wrap(verdict, columns) + textwrap.wrap(
        "   ".join(values), columns, initial_indent=indent, subsequent_indent=indent
    )


def draw_overlay(sheet: Sheet, sections: Sequence[Section], first: int = 1) -> bytes:
    """A PNG of the page, with the sections numbered from ``first`` and their parameters listed below it."""
    zoom = float(np.clip(max(sheet.image.shape), *SIDES)) / max(sheet.image.shape)
    page = zoomed(sheet.image, zoom)
    size = page.shape[::-1]
    letters = 0.4 + size[0] / 7000
    columns, pitch = max(20, int(size[0] / letters / 18)), int(40 * letters)
    numbered = list(enumerate(sections, first))
    lines = [
        (line, COLOURS[one.status]) for number, one in numbered for line in _legend(one, number, columns)
    ]
    page = np.pad(
        cv2.convertScaleAbs(page, alpha=0.75, beta=64),
        ((0, pitch * (len(lines) + 1)), (0, 0)),
        constant_values=255,
    )
    picture = np.asarray(cv2.cvtColor(page, cv2.COLOR_GRAY2BGR), np.uint8)
    for number, section in numbered:
        _draw(picture, section, number, zoom, letters)
    for row, (line, colour) in enumerate(lines, 1):
        cv2.putText(picture, line, (12, size[1] + row * pitch), _FONT, letters, colour, 1, cv2.LINE_AA)
    return cv2.imencode(".png", picture, _PNG)[1].tobytes()
