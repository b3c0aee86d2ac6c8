"""One hole in the surface is one distress, although a network may give it several names."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from infra_gis.defects.areas import Piece, polygons
from infra_gis.defects.cracks import Crack

HOLES = frozenset({"pothole", "spalling"})
"""Kinds that exclude each other. Rust, rebar and the like may lie in either."""

MOSTLY = 0.5
"""Share of an area. If more of it belongs to another distress, the rest is only that one's edge."""

ONLY_CRACK = {"pothole": MOSTLY, "spalling": 0.9}
"""The same for the share that lies along cracks. Real spalls follow cracks and hold them."""

LIP, LIP_SHARE = 3.0, 0.5
"""Pixels, and share of a crack's half width, by which an area that is only the crack reaches past it."""


def _reach(crack: Crack) -> float:
    return (1 + LIP_SHARE) * float(np.percentile(crack.points["radius"], 75)) + LIP


def without_repeats(areas: Sequence[Piece], cracks: Sequence[Crack]) -> list[Piece]:
    """Drop each hole that is only a crack. Where two overlap, the larger and surer one has that surface."""
    holes = [index for index, area in enumerate(areas) if area.kind in HOLES]
    if not holes:
        return list(areas)
    holes.sort(key=lambda index: -areas[index].shape.area * areas[index].confidence)
    lines, reaches = shapely.STRtree([crack.shape for crack in cracks]), np.array(list(map(_reach, cracks)))
    others, kept = shapely.STRtree([areas[index].shape for index in holes]), dict(enumerate(areas))
    for rank, index in enumerate(holes):
        shape = areas[index].shape
        stronger = [holes[other] for other in others.query(shape, "intersects") if other < rank]
        own = shape - shapely.union_all([kept[other].shape for other in stronger if other in kept])
        near = lines.query(shape, "dwithin", reaches.max(initial=0))
        bands = shapely.union_all(
            shapely.buffer(shapely.simplify(lines.geometries[near], 1), reaches[near], quad_segs=2)
        )
        only_crack = (own - bands).area < (1 - ONLY_CRACK[areas[index].kind]) * shape.area
        if only_crack or own.area < (1 - MOSTLY) * shape.area:
            del kept[index]
        elif stronger:
            kept[index] = areas[index]._replace(shape=polygons(own))
    return list(kept.values())
