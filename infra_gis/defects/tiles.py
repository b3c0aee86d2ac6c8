"""Looking at one tile."""

from __future__ import annotations

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Protocol

import numpy as np
import shapely
from numpy.typing import NDArray

from infra_gis.defects.afar import look_from_afar
from infra_gis.defects.areas import Piece, area_pieces, tile_outline
from infra_gis.defects.nodata import filled_in, trusted
from infra_gis.defects.plan import CRACK, THRESHOLD
from infra_gis.defects.traces import Stroke, Trace, draw_strokes, trace_cracks
from infra_gis.model.raster import Mask, Rgb, Tile


class Model(Protocol):
    kinds: tuple[str, ...]

    def predict(self, rgb: Rgb, *, whole: bool = False) -> NDArray[np.float32]: ...


@dataclass(frozen=True)
class Sighting:
    """What one tile showed in its core, in the columns and rows of the whole image."""

    seen: shapely.Geometry
    pieces: Sequence[Piece] = ()
    trace: Trace = field(default_factory=Trace)


def examine(
    tile: Tile, model: Model, kinds: Collection[str], wide: Sequence[Stroke] = ()
) -> tuple[Sighting, Mask]:
    """Look for ``kinds``. ``wide`` are cracks from a shrunk view. Also returns the core's crack pixels."""
    valid, core = trusted(tile.rgb, tile.valid), tile.core.within(tile.window)
    cracks = np.zeros(valid.shape, bool)
    if not valid[core].any():
        return Sighting(shapely.MultiPolygon()), cracks[core]
    tile = replace(tile, rgb=filled_in(tile.rgb, valid), valid=valid)
    pieces, trace = [], Trace()
    whole = tile.core == tile.window and set(kinds) != {CRACK}
    for kind, chances in zip(model.kinds, model.predict(tile.rgb, whole=whole), strict=True) if kinds else ():
        if kind not in kinds:
            continue
        if kind == CRACK:
            again = partial(look_from_afar, tile, lambda rgb: model.predict(rgb)[model.kinds.index(CRACK)])
            trace, cracks = trace_cracks(tile, draw_strokes(chances, tile, wide), again)
        else:
            pieces += area_pieces(tile, kind, (chances > THRESHOLD) & valid, chances)
    return Sighting(tile_outline(tile, valid), pieces, trace), cracks[core]
