"""A second look at a tile, from further away.

Close up, a network takes a wide crack for a shadow and a smooth one for a cable. It knows both in a shrunk
view, which is too coarse to be trusted alone: the image itself must show a wide or a stark dark line there.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import cv2
import numpy as np

from infra_gis.defects.following import BAND_SHADE
from infra_gis.defects.plan import LEAST_SIDE, THRESHOLD
from infra_gis.defects.traces import WIDE, draw_strokes, trace_cracks, wide_strokes
from infra_gis.model.raster import Mask, Rgb, Tile, Window

SHRINK = 4
"""A power of two. The view costs a sixteenth of the first look."""

WIDEST = 41
"""Pixels of the shrunk view across the widest crack."""

LEAST_MISSED = 20
"""Pixels of that view that are dark and in no crack yet. Most tiles have fewer, and need no second look."""

LINE_SHADE, LINE_CONTRAST = 0.7, 4.8
"""A stark line has at most this share of the surface's brightness, even if it is one pixel wide, and each of
its pixels stands out by these standard deviations of the texture."""


def _square(side: float) -> np.ndarray:
    return np.ones((int(side) | 1,) * 2, np.uint8)


def _shrunk(image: np.ndarray) -> np.ndarray:
    """Halving twice is several times as fast as one step."""
    for _ in range(SHRINK.bit_length() - 1):
        image = cv2.resize(
            image[: image.shape[0] & -2, : image.shape[1] & -2], None, None, 0.5, 0.5, cv2.INTER_AREA
        )
    return image


def _stark_lines(grey: np.ndarray, surface: np.ndarray, shade: float) -> Mask:
    """Where a line stands out from the surface's texture beyond doubt."""
    texture = max(1.5 * float(np.median(cv2.absdiff(surface[::7, ::7], grey[::7, ::7]))), 1.0)
    levels = np.arange(256)
    limits = np.minimum(levels - LINE_CONTRAST * texture, shade * levels).clip(0).round().astype(np.uint8)
    return grey < cv2.LUT(surface, limits)


def _worth_a_look(grey: np.ndarray, surface: np.ndarray, known: Mask) -> tuple[bool, bool]:
    """Whether a shrunk view has a wide shade, and a stark line, beside the cracks that are known."""
    free = cv2.dilate(_shrunk(known * np.uint8(255)), _square(3)) == 0
    closed = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, _square(WIDEST))
    wide = cv2.dilate(grey, _square(3)) < BAND_SHADE * closed
    stark = _stark_lines(grey, surface, 1 - (1 - LINE_SHADE) / SHRINK)
    return bool((wide & free).sum() > LEAST_MISSED), bool((stark & free).sum() > LEAST_MISSED)


def look_from_afar(
    tile: Tile, predict: Callable[[Rgb], np.ndarray], grey: np.ndarray, known: Mask
) -> np.ndarray | None:
    """The probabilities of cracks besides the ``known`` ones, or None."""
    if tile.step > 1 or min(known.shape) < SHRINK * LEAST_SIDE:
        return None
    small = _shrunk(grey)
    surface = cv2.medianBlur(small, 2 * math.ceil(WIDE / SHRINK) + 1)
    has_wide, has_stark = _worth_a_look(small, surface, known)
    if not (has_wide or has_stark):
        return None
    rgb, (height, width) = _shrunk(tile.rgb), small.shape
    valid, chances = tile.valid[::SHRINK, ::SHRINK][:height, :width], predict(rgb)
    if not (chances > THRESHOLD).any():
        return None
    more = np.zeros(known.shape, np.float32)
    if has_stark:
        part = np.s_[: height * SHRINK, : width * SHRINK]
        spread = cv2.resize(chances, None, fx=SHRINK, fy=SHRINK, interpolation=cv2.INTER_NEAREST)
        lines = _stark_lines(grey[part], cv2.resize(surface, None, fx=SHRINK, fy=SHRINK), LINE_SHADE)
        lines &= cv2.dilate(known.view(np.uint8), _square(5))[part] == 0
        more[part] = spread * cv2.dilate(lines.view(np.uint8), _square(3))
    if has_wide:
        left, top = tile.window.left // SHRINK, tile.window.top // SHRINK
        window = Window(left, top, left + width, top + height)
        trace, _ = trace_cracks(Tile(rgb, valid, window, window, SHRINK), chances)
        more = draw_strokes(more, tile, wide_strokes(trace, SHRINK))
    return more
