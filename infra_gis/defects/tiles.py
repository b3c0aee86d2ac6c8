"""Looking at one tile."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.defects.areas import Piece, area_pieces, tile_outline
from infra_gis.defects.following import BAND_SHADE
from infra_gis.defects.nodata import filled_in, trusted
from infra_gis.defects.plan import CRACK, LEAST_SIDE, THRESHOLD
from infra_gis.defects.traces import Stroke, Trace, draw_strokes, trace_cracks, wide_strokes
from infra_gis.model.raster import Mask, Rgb, Tile, Window

SHRINK = 4
"""Times that a tile is shrunk to find the cracks that are too wide for a network at full size."""

WIDEST, LEAST_SHADE = 41, 20
"""Pixels of that view: across the widest crack, and of shade that make it worth a look."""


class Model(Protocol):
    kinds: tuple[str, ...]

    def predict(self, rgb: Rgb) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Sighting:
    """What one tile showed in its core, in the columns and rows of the whole image."""

    seen: shapely.Geometry
    pieces: Sequence[Piece] = ()
    trace: Trace = field(default_factory=Trace)


def _has_wide_shade(rgb: Rgb) -> bool:
    """Whether a shrunk view has anything dark enough for a wide crack. Most tiles do not."""
    grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    surface = cv2.morphologyEx(cv2.blur(grey, (3, 3)), cv2.MORPH_CLOSE, np.ones((WIDEST, WIDEST), np.uint8))
    return np.count_nonzero(cv2.dilate(grey, np.ones((3, 3), np.uint8)) < BAND_SHADE * surface) > LEAST_SHADE


def _wide_cracks(tile: Tile, rgb: Rgb, valid: Mask, model: Model) -> list[Stroke]:
    """Stretches that a network knows for cracks only from further away."""
    height, width = (side // SHRINK for side in valid.shape)
    if min(height, width) < LEAST_SIDE:
        return []
    part = slice(height * SHRINK), slice(width * SHRINK)
    half = cv2.resize(rgb[part], (2 * width, 2 * height), interpolation=cv2.INTER_AREA)  # Halving is fastest.
    small = np.asarray(cv2.resize(half, (width, height), interpolation=cv2.INTER_AREA), np.uint8)
    if not _has_wide_shade(small):
        return []
    left, top = tile.window.left // SHRINK, tile.window.top // SHRINK
    window, seen = Window(left, top, left + width, top + height), valid[part][::SHRINK, ::SHRINK]
    chances = model.predict(small)[model.kinds.index(CRACK)]
    trace, _ = trace_cracks(Tile(small, seen, window, window, SHRINK), small, seen, chances)
    return wide_strokes(trace, SHRINK)


def examine(
    tile: Tile, model: Model, kinds: Collection[str], wide: Sequence[Stroke] = ()
) -> tuple[Sighting, Mask]:
    """Look for ``kinds``. ``wide`` are cracks from a shrunk view. Also returns the core's crack pixels."""
    valid, core = trusted(tile.rgb, tile.valid), tile.core.within(tile.window)
    cracks = np.zeros(valid.shape, bool)
    if not valid[core].any():
        return Sighting(shapely.MultiPolygon()), cracks[core]
    rgb = filled_in(tile.rgb, valid)
    pieces, trace = [], Trace()
    for kind, chances in zip(model.kinds, model.predict(rgb), strict=True) if kinds else ():
        if kind not in kinds:
            continue
        if kind == CRACK:
            wide = [*wide, *(_wide_cracks(tile, rgb, valid, model) if tile.step == 1 else ())]
            trace, cracks = trace_cracks(tile, rgb, valid, draw_strokes(chances, tile, wide))
        else:
            pieces += area_pieces(tile, kind, (chances > THRESHOLD) & valid, chances)
    return Sighting(tile_outline(tile, valid), pieces, trace), cracks[core]
