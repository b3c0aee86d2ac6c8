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
from infra_gis.defects.plan import CRACK, THRESHOLD
from infra_gis.defects.traces import Stroke, Trace, draw_strokes, trace_cracks
from infra_gis.model.raster import Mask, Rgb, Tile

SPECK = 64
"""Pixels. Less nodata than this is a black or white spot on the surface that happens to have that value."""

FRINGE = 3
"""Pixels beside nodata that are not trusted, since resampling and JPEG smear its colour into them."""


class Model(Protocol):
    kinds: tuple[str, ...]

    def predict(self, rgb: Rgb) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Sighting:
    """What one tile showed in its core, in the columns and rows of the whole image."""

    seen: shapely.Geometry
    pieces: Sequence[Piece] = ()
    trace: Trace = field(default_factory=Trace)


def _trusted(valid: Mask) -> Mask:
    if valid.all():
        return valid
    _, labels, sizes, _ = cv2.connectedComponentsWithStats((~valid).view(np.uint8))
    missing = np.append(False, sizes[1:, cv2.CC_STAT_AREA] >= min(SPECK, valid.size)).take(
        np.asarray(labels, int)
    )
    return cv2.dilate(missing.view(np.uint8), np.ones((2 * FRINGE + 1,) * 2, np.uint8)) == 0


def _filled(rgb: Rgb, valid: Mask) -> Rgb:
    """Nodata as a mirror image of the surface beside it. A network takes a plain fill for a pothole."""
    if valid.all():
        return rgb
    missing = ~valid
    labels = cv2.distanceTransformWithLabels(
        missing.view(np.uint8), cv2.DIST_L2, 5, labelType=cv2.DIST_LABEL_PIXEL
    )[1]
    nearest = np.flatnonzero(valid)[np.asarray(labels, int)[missing] - 1]
    rows, columns = (
        (2 * edge - own).clip(0, side - 1)
        for edge, own, side in zip(
            np.unravel_index(nearest, valid.shape), missing.nonzero(), valid.shape, strict=True
        )
    )
    filled = rgb.copy()
    filled[missing] = np.where(valid[rows, columns, None], rgb[rows, columns], rgb.reshape(-1, 3)[nearest])
    return filled


def examine(
    tile: Tile, model: Model, kinds: Collection[str], wide: Sequence[Stroke] = ()
) -> tuple[Sighting, Mask]:
    """Look for ``kinds``. ``wide`` are cracks from a shrunk view. Also returns the core's crack pixels."""
    valid, core = _trusted(tile.valid), tile.core.within(tile.window)
    cracks = np.zeros(valid.shape, bool)
    if not valid[core].any():
        return Sighting(shapely.MultiPolygon()), cracks[core]
    rgb = _filled(tile.rgb, valid)
    pieces, trace = [], Trace()
    for kind, chances in zip(model.kinds, model.predict(rgb), strict=True) if kinds else ():
        if kind not in kinds:
            continue
        if kind == CRACK:
            trace, cracks = trace_cracks(tile, rgb, valid, draw_strokes(chances, tile, wide))
        else:
            pieces += area_pieces(tile, kind, (chances > THRESHOLD) & valid, chances)
    return Sighting(tile_outline(tile, valid), pieces, trace), cracks[core]
