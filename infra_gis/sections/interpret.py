"""What a trace is: a section, half of one, a girder under a scrap of slab, or something else on the sheet."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely
from shapely import affinity

from infra_gis.geometry.templates import profile_of
from infra_gis.geometry.templates.cues import Cues
from infra_gis.geometry.zoom import zoomed
from infra_gis.inference.ink import to_ink
from infra_gis.inference.segmenter import Predictor
from infra_gis.model.section import TRACED, Shape
from infra_gis.model.sheet import Sheet
from infra_gis.sections import review
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.faces import with_faces_checked
from infra_gis.sections.halves import mirrored, symmetry_axis
from infra_gis.sections.locate import settle, wedges
from infra_gis.sections.outline import Found, fit_outline
from infra_gis.sections.plate_girders import on_plate_girders
from infra_gis.sections.trace import SPACING, Trace

SLENDEREST = 0.18
SLABS = (3.0, 30.0)
"""The least width over depth of any girder, and the range for a solid slab. A wider one is a road's layer."""

SURE = 0.9
LIKELY = 0.76
MANY_DOUBTS = 3
"""The mean probability that a trace needs: sure with this many doubts, or with no shape to bear it out."""

PROBABLE = 0.84
FACE = 0.3
BARE_SLABS = (6.0, 22.0)
"""The mean probability that is enough where a tapering blank face takes this share of a slab so wide."""

SYMMETRIC = 0.88
"""The share of a hollow outline that its mirror image must cover, for that to bear it out."""

SAME_DEPTH = 0.8
"""Steel girders that are found in the ink reach at least this share of the depth of the network's trace."""

SCRAP = 3.0
UNEVEN = 0.6
"""A slab on one girder is broken off if it is under so many flanges wide, with overhangs in this ratio."""


def _is_block(shape: Shape) -> bool:
    """Whether a shape is an upright strip, a plain block or a layer, as details of walls and roads show."""
    ratio = shape.width / shape.depth
    plain = shape.template == TRACED and shape.area > 0.85 * shape.outline.convex_hull.area
    return not SLABS[0] < ratio < SLABS[1] if plain or shape.template == "slab" else ratio < SLENDEREST


def _is_hull(shape: Shape) -> bool:
    """Whether an outline is hollow, symmetric and no rectangle, as a steel box is."""
    shell = shapely.union_all(shapely.polygons(shapely.get_exterior_ring(shapely.get_parts(shape.outline))))
    alike = (shell & affinity.scale(shell, -1, 1)).area > SYMMETRIC * shell.area
    return bool(alike and shape.area < 0.8 * shell.area and shell.area < 0.88 * shell.envelope.area)


def _presence_needed(found: Found) -> float:
    if found.drawn.template == TRACED:
        return LIKELY if _is_hull(found.drawn) else SURE
    # Any long rectangle fits the slab, so that fit bears out little.
    return SURE if len(found.reasons) >= (1 if found.drawn.template == "slab" else MANY_DOUBTS) else LIKELY


def _refitted(view: Sheet, trace: Trace, outline: shapely.Polygon) -> Found:
    return fit_outline(
        view, replace(trace, outline=outline, edge=Evidence.along(outline, SPACING), others=tuple)
    )


def _girder_alone(view: Sheet, trace: Trace, found: Found) -> Found | None:
    """The girder of a detail that shows the edge of a deck; None for any other view."""
    p = found.drawn.parameters
    if found.drawn.template != "i_girder_deck" or p.get("girders", 1) > 1:
        return None
    short, long = sorted((p["cantilever_left"], p["cantilever_right"]))
    if short > UNEVEN * long or found.drawn.width > SCRAP * p["top_flange_width"]:
        return None
    girder = shapely.Polygon(profile_of(found.drawn).parts[-1].rings[0]).buffer(0)
    outline = shapely.transform(girder, lambda xy: (xy + np.multiply(found.origin, (1, -1))) * trace.zoom)
    alone = _refitted(view, trace, outline)
    return replace(alone, reasons=(review.SLAB_BROKEN_OFF, *alone.reasons))


def _bare_slab(view: Sheet, trace: Trace) -> Found | None:
    """The slab in a doubtful trace whose blank face deepens under a crossfall, as no layer of a road does."""
    left, top, right, bottom = np.maximum(trace.bounds, 0).astype(int).tolist()
    if trace.presence < PROBABLE or not BARE_SLABS[0] < (right - left) / (bottom - top + 1) < BARE_SLABS[1]:
        return None
    ink = to_ink(zoomed(view.image[max(0, 2 * top - bottom) : 2 * bottom - top, left:right], trace.zoom / 2))
    if not any(shapely.box(*box).area > FACE * trace.outline.area / 4 for box in wedges(ink)):
        return None
    cues = Cues(trace.outline)
    fall = float(np.clip(np.mean(list(cues.slopes.values())), 1, 4))
    x0, y0, x1, y1 = trace.outline.bounds
    cuts = [trace.outline & shapely.LineString([(x, y0), (x, y1)]) for x in np.linspace(x0, x1, 12)[4:8]]
    _, soffit, _, crown = np.nanmedian(shapely.bounds(cuts), axis=0)
    edge = crown - fall / 100 * 0.42 * (x1 - x0)
    crown += fall / 100 * 0.08 * (x1 - x0)
    if not edge > soffit:
        return None
    outline = shapely.Polygon([(x0, soffit), (x1, soffit), (x1, edge), ((x0 + x1) / 2, crown), (x0, edge)])
    found = _refitted(view, trace, outline)
    thick = found.drawn.width < BARE_SLABS[1] * found.drawn.depth
    return replace(found, reasons=(review.ROUGH_SLAB, *found.reasons)) if thick else None


def _fitted(view: Sheet, trace: Trace) -> Found | None:
    found = fit_outline(view, trace)
    shapeless = found.drawn.template in ("slab", TRACED)
    if (shapeless or len(found.reasons) > 1) and (girders := on_plate_girders(view, trace)):
        composite = fit_outline(view, girders)
        deep = composite.drawn.depth > SAME_DEPTH * found.drawn.depth  # or it hangs inside concrete girders
        # Extension lines with their arrowheads hang from a slab too, but seldom as evenly. Steel is a doubt.
        better = shapeless or len(composite.reasons) <= len(found.reasons)
        if deep and better and composite.drawn.template == "steel_girder_deck":
            return composite
    if trace.presence < _presence_needed(found) or _is_block(found.drawn):
        return _bare_slab(view, trace)
    return _girder_alone(view, trace, found) or with_faces_checked(view.image, found)


def _whole(view: Sheet, trace: Trace, axis: float, predict: Predictor) -> Found | None:
    """The section of which a trace is one half."""
    both, start = mirrored(view, trace, axis)
    left, top, right, bottom = trace.bounds
    reach = max(axis - left, right - axis)
    whole = settle(both.image, (axis - reach - start, top, axis + reach - start, bottom), predict)
    found = whole and _fitted(both, whole)
    if not found or found.drawn.width < 1.5 * reach:
        return None
    x, y = found.origin
    return Found(found.drawn, (x + start, y), (review.MIRRORED, *found.reasons), (left, right))


def interpret(view: Sheet, trace: Trace, predict: Predictor) -> Found | None:
    """The section that a trace shows, if any."""
    axis, cut = symmetry_axis(view, trace)
    if axis is not None and cut and (whole := _whole(view, trace, axis, predict)):
        return whole
    found = _fitted(view, trace) if trace.presence >= LIKELY else None
    return replace(found, reasons=(*found.reasons, review.AT_AXIS)) if found and axis is not None else found
