"""Depressions: gentle hollows that are lower than the road on every side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely
from scipy import ndimage

from infra_gis.measure.areas import outline
from infra_gis.model.distress_types import DEPRESSION, DEPTHS_M, depth_severity
from infra_gis.model.survey import Distress
from infra_gis.pavement.relief import ACROSS, ALONG, Relief, grown
from infra_gis.pavement.ruts import ELONGATION, GUTTER, straightedge_gaps
from infra_gis.pavement.severity import RIM

LEAST_AREA = 0.25
"""Square metres. A smaller hollow is a pothole or nothing."""

SIGNIFICANT = 5.0
"""Standard deviations of the road's unevenness that a depression is deep. Less happens by chance."""

COVER, CORE, FLAT = 1.0, 0.6, 0.55
"""A hollow under that many square metres is a sunken cover if more than the last share of its area is below
the first share of its depth. A bowl has 0.3 to 0.5."""

OPEN = 0.3
"""The share of its rim that may be unseen. With more, the hollow may run on into a gutter or a drain."""

HOLLOW = 0.5
"""The share of its depth that must also show under a straightedge along the road. Beside a hump none does."""

EXPLAINED = 0.25
"""The share of a hollow that a pothole or a rut covers, from which it is that distress."""


def find_depressions(
    relief: Relief, others: Sequence[shapely.Geometry], ironwork: Sequence[shapely.Geometry]
) -> list[Distress]:
    """``others`` are potholes and ruts, which do not count again. A dish about ``ironwork`` is built so."""
    least = max(DEPTHS_M[DEPRESSION][0], SIGNIFICANT * relief.unevenness)
    below = np.nan_to_num(-relief.local)
    labels, _ = ndimage.label(below >= RIM * least)
    counted, built, found = shapely.STRtree(others), shapely.STRtree(ironwork), []
    for label, box in enumerate(ndimage.find_objects(labels), 1):
        rows = slice(max(box[0].start - 2, 0), box[0].stop + 2)
        if below[box].max() < least:
            continue
        depths = np.where(labels[rows] == label, below[rows], 0)
        if depths.max() >= least and (hollow := _measure(relief, rows, depths)):
            shape = hollow.geometry
            shared = shapely.area(shapely.intersection(counted.geometries[counted.query(shape)], shape)).sum()
            if shared < EXPLAINED * shape.area and not len(built.query(shape, "intersects")):
                found.append(hollow)
    return found


def _dip(relief: Relief, row: int, column: int, length: float) -> float:
    first = max(row - round(length / ALONG), 0)
    profile = relief.heights[first : row + round(length / ALONG), column]
    return float(straightedge_gaps(profile[None], ALONG, length)[0, row - first])


def _measure(relief: Relief, rows: slice, depths: np.ndarray) -> Distress | None:
    floor, depth = np.unravel_index(depths.argmax(), depths.shape), float(depths.max())
    parts, _ = ndimage.label(depths >= RIM * depth)
    inside = parts == parts[floor]
    unseen = np.pad(np.isnan(relief.local[rows]), 1, constant_values=True)
    rim = grown(np.pad(inside, 1), ALONG) & ~ndimage.binary_fill_holes(np.pad(inside, 1))
    length, width = inside.any(1).sum() * ALONG, inside.any(0).sum() * ACROSS
    area = inside.sum() * ALONG * ACROSS
    if (
        area < LEAST_AREA
        or max(length / width, width / length) > ELONGATION
        or (area < COVER and (-relief.sharp[rows][inside] > CORE * depth).mean() > FLAT)
        or unseen[rim].mean() > OPEN
        or relief.inset[rows][floor] <= GUTTER
        or relief.bumps[rows][inside].any()
        or _dip(relief, rows.start + floor[0], floor[1], 2 * length) < HOLLOW * depth
    ):
        return None
    corner = relief.stations[rows][0], relief.offsets[0]
    shape = shapely.transform(outline(inside), lambda cells: cells[:, ::-1] * (ALONG, ACROSS) + corner)
    shape = relief.strip.outline(shape.simplify(ACROSS / 4))
    return Distress(
        "depression",
        shape,
        DEPRESSION,
        depth_severity(DEPRESSION, depth),
        length_m=float(length),
        width_m=float(width),
        area_m2=shape.area,
        depth_m=depth,
        volume_m3=float(depths[inside].sum()) * ALONG * ACROSS,
    )
