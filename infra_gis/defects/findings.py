"""What all the tiles of an image showed, joined and measured."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import shapely

from infra_gis.defects.areas import Piece, frame_of, join_pieces, polygons
from infra_gis.defects.cracks import Crack, find_networks, join_cracks, outside
from infra_gis.defects.plan import CRACK, NETWORK, Plan
from infra_gis.defects.repeats import without_repeats
from infra_gis.defects.tiles import Sighting
from infra_gis.defects.traces import join_traces
from infra_gis.measure.widths import measure_width, shared_optics
from infra_gis.model.frame import Floats
from infra_gis.model.raster import Raster
from infra_gis.model.survey import Distress

LEAST_WIDTH = 1.0
"""Pixels. A narrower crack only looks fainter, so this is given as an upper bound."""

OPTICS_CRACKS = 30
"""The longest cracks of an image, which show its blur."""

SIMPLIFY = 0.2
"""Pixels by which a written line may leave the measured one."""


@dataclass(frozen=True)
class Findings:
    """Geometry is in the image's columns and rows. ``found`` holds components too, by their own kinds.

    The image is divided into what was ``seen``, what has no data and is ``unseen``, and ``scenery``.
    """

    found: list[Distress]
    seen: shapely.MultiPolygon
    unseen: shapely.MultiPolygon
    scenery: shapely.MultiPolygon = field(default_factory=shapely.MultiPolygon)


def nothing_seen(raster: Raster) -> Findings:
    return Findings([], shapely.MultiPolygon(), polygons(frame_of(raster.whole)))


def gather(
    raster: Raster, plan: Plan, sightings: Sequence[Sighting], scenery: shapely.Geometry | None = None
) -> Findings:
    pieces = [piece for sighting in sightings for piece in sighting.pieces]
    trace = join_traces([sighting.trace for sighting in sightings])
    frame = frame_of(raster.whole)
    shown = polygons(shapely.union_all([sighting.seen for sighting in sightings]) & frame)
    seen, scenery = shown, polygons(shown & scenery) if scenery else shapely.MultiPolygon()
    if scenery:
        seen, trace = polygons(shown - scenery), replace(trace, points=outside(trace.points, [scenery]))
        pieces = [piece._replace(shape=part) for piece in pieces if (part := polygons(piece.shape - scenery))]
    networks = [] if plan.piece else find_networks(trace.points, raster)
    areas = join_pieces(pieces + networks, raster.whole, plan.step)
    cracks = join_cracks(outside(trace.points, [area.shape for area in areas if area.kind == NETWORK]))
    optics = shared_optics(
        [trace.profiles[crack.stretches] for crack in cracks[:OPTICS_CRACKS]], raster.in_light
    )
    if plan.piece:
        cracks = [piece for crack in cracks for piece in crack.cut(plan.piece)]
    distresses = [_line(raster, crack, trace.profiles, optics) for crack in cracks]
    # A GIS draws rows in order, so rust in a spall must come after it.
    areas = sorted(without_repeats(areas, cracks), key=lambda area: -area.shape.area)
    distresses += [_area(raster, area) for area in areas]
    return Findings(distresses, seen, polygons(frame - shown), scenery)


def _sides(shape: shapely.Geometry) -> list[float]:
    """The length and width of the smallest rectangle about a shape."""
    corners = shapely.get_coordinates(shapely.oriented_envelope(shape))
    return sorted(np.linalg.norm(np.diff(corners[:3], axis=0), axis=1).tolist(), reverse=True)


def _area(raster: Raster, area: Piece) -> Distress:
    length, width = _sides(area.shape)
    found = Distress(
        area.kind,
        area.shape,
        confidence=area.confidence,
        length_px=length,
        width_px=width,
        area_px=area.shape.area,
    )
    if raster.frame is None:
        return found
    laid = shapely.transform(area.shape, raster.to_metres)
    length, width = _sides(laid)
    return replace(found, length_m=length, width_m=width, area_m2=laid.area)


def _line(raster: Raster, crack: Crack, profiles: np.ndarray, optics: Floats) -> Distress:
    shape, points = crack.shape, crack.points
    found = Distress(
        CRACK, shape.simplify(SIMPLIFY), confidence=float(points["chance"].mean()), length_px=shape.length
    )
    if raster.frame:
        found = replace(found, length_m=shapely.transform(shape, raster.to_metres).length)
    measured = measure_width(profiles[crack.stretches], optics, raster.in_light)
    if measured is None:
        return replace(found, note="It is not clearly darker than the surface, so its width is not measured.")
    width, error = measured
    is_bound = width < LEAST_WIDTH
    if is_bound:
        width, error = LEAST_WIDTH, max(error, LEAST_WIDTH - width)
        found = replace(found, note="It is narrower than a pixel, so its width is an upper bound.")
    found = replace(found, width_px=width, width_error_px=error, width_is_bound=is_bound)
    if found.length_m is None:
        return found
    # Pixels need not be square on the ground. Area is kept, so what stretches a line narrows it.
    across = abs(float(np.linalg.det(raster.steps(points["xy"][0])))) * shape.length / found.length_m
    return replace(found, width_m=width * across, width_error_m=error * across)
