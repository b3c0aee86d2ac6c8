"""From a trace to a shape on the page: fitted, snapped to the drawn lines, and judged."""

from __future__ import annotations

from dataclasses import dataclass, replace
from itertools import chain

import numpy as np
import shapely
from shapely import Polygon, affinity

from infra_gis.errors import GeometryError
from infra_gis.geometry.templates import TEMPLATES, build_shape
from infra_gis.geometry.templates.parameters import is_length, map_lengths
from infra_gis.model.section import TRACED, Shape
from infra_gis.model.sheet import Sheet
from infra_gis.sections import review
from infra_gis.sections.evidence import Evidence, match
from infra_gis.sections.fit import choose, fit_templates, unsupported
from infra_gis.sections.paths import exact_outline, plotter_step
from infra_gis.sections.plates import narrowed
from infra_gis.sections.simplify import simplified
from infra_gis.sections.snap import Lines, snap
from infra_gis.sections.solver import Fit
from infra_gis.sections.tips import tip_reasons
from infra_gis.sections.trace import SPACING, Trace

TRACE_WEIGHT = 0.08
"""What the trace counts for against a drawn line: enough to hold an edge that has no line."""

LINE_NOISE = 0.5
"""Close-up pixels by which a point on a drawn line strays."""

FEATURE = 0.7
"""Close-up pixels by which a feature must move the outline in order to be kept."""

FINE_SCAN = 0.7
VECTOR_FEATURE = 0.25
"""The share of that which is enough on a scan finer than the close-up, and on vector paths."""

BETTER_START = 0.8
"""A fit from another level of the mask replaces one that departs from the trace this much more."""

EXACT = 0.01
EXACT_WEIGHT = 10.0
"""Close-up pixels by which a point on a chain of vector paths strays, and what it counts for."""

MARK_UP = 12.0
"""Close-up pixels. Paths that miss the ink of the same template by less are a mark-up laid over a scan."""

STEEL_PLATES = {"web_width": 0.045, "bottom_flange_thickness": 0.09}
"""The thickest steel plates as drawn, as shares of the depth. The slenderest concrete web has 0.06."""

SLIVER = 1 / 32
"""Close-up pixels. A fit must stay sound when rounded to this, or rounding its metres could break it."""

DECIMALS = 3
"""Of pixels and of percent."""


@dataclass(frozen=True)
class Found:
    """A shape in page pixels, the place of its top centre on the page, and the doubts about it."""

    drawn: Shape
    origin: tuple[float, float]
    reasons: tuple[str, ...]
    shown: tuple[float, float] | None = None
    """From which x to which the page shows it, where that is only a half."""


def traced(trace: Trace) -> Found:
    """The trace itself, for a shape that no template fits."""
    outline = shapely.simplify(trace.outline, 0.6)
    left, bottom, right, top = outline.bounds
    x = (left + right) / 2
    cut = outline & shapely.LineString([(x, bottom), (x, top)])
    y = top if cut.is_empty else cut.bounds[3]
    to_page = np.array([1, 0, 0, 1, -x, -y]) / trace.zoom
    shape = Shape(TRACED, {}, shapely.orient_polygons(affinity.affine_transform(outline, to_page)))
    return Found(shape, (x / trace.zoom, -y / trace.zoom), ("no template fits, so the outline is traced",))


def _snapped(fits: list[Fit], sheet: Sheet, trace: Trace) -> tuple[Fit, Lines]:
    """Move each fit onto the drawn lines, and take the one that explains the lines of all best."""
    zoom, contour, coarseness = trace.zoom, trace.edge, trace.coarseness
    noise, weak = LINE_NOISE * coarseness, contour.times(TRACE_WEIGHT)
    found = {}
    for fit in fits:
        fit.refine(Evidence.joined(snap(sheet, zoom, *fit.edges()).evidence, weak), (2 * noise, *[noise] * 4))
        for _ in range(2):
            lines = snap(sheet, zoom, *fit.edges())
            tolerance = FEATURE * (max(FINE_SCAN, 0.7 * zoom) if lines.exact < 0.5 else VECTOR_FEATURE)
            fit = simplified(fit, Evidence.joined(lines.evidence, weak), noise, tolerance)
        found[fit] = lines
    pooled = [lines.evidence.times(1 / len(fits)) for lines in found.values()]
    best = choose(list(found), trace.outline, Evidence.joined(*pooled, contour.times(0.5)), 1.4 * noise)
    return best, found[best]


def _on_paths(outline: Polygon, trace: Trace, tolerance: float, *, steel: bool) -> Fit | None:
    """The template that an exact outline is, or None where it is none of them."""
    edge, fits = Evidence.exactly_on(outline), []
    starts = [] if steel else [(outline, Evidence.along(outline, SPACING))]
    for rough in (*starts, (trace.outline, trace.edge)):
        for fit in fit_templates(*rough, steel=steel):
            fit.refine(
                edge.times(EXACT_WEIGHT), (8, 8, 4, 4, *np.geomspace(2, tolerance, 10), *[tolerance] * 6)
            )
            for _ in range(2):
                fit = simplified(fit, edge.times(EXACT_WEIGHT), tolerance, 2 * tolerance)
            fits.append(fit)
        if any(fit.cost(edge, 3 * tolerance) < 0.01 * edge.weights.sum() for fit in fits):
            break
    return choose(fits, outline, edge, max(tolerance, 0.1)) if fits else None


def _judged(fit: Fit, lines: Lines, sheet: Sheet, trace: Trace) -> tuple[float, Found | None]:
    """The fit as a shape on the page, after the share of it that departs from the trace."""
    zoom = trace.zoom
    values = {
        name: round(value / zoom if is_length(name) else value, DECIMALS) + 0
        for name, value in fit.values.items()
    }
    if TEMPLATES[fit.template].is_steel:  # both faces of a plate may have gone onto one line
        plates = [
            name
            for name in values
            if name.startswith(("web_width", "bottom_")) or name == "top_flange_thickness"
        ]
        values |= {name: max(values[name], round(4 * SLIVER / zoom, DECIMALS)) for name in plates}
    try:
        drawn = build_shape(fit.template, values)
        build_shape(fit.template, map_lengths(values, lambda length: round(length * zoom / SLIVER) * SLIVER))
    except GeometryError:
        return 1.0, None
    distances = np.abs(match(trace.edge, *fit.edges()).distances)
    reach = review.ASTRAY * trace.coarseness
    alone, length = unsupported(fit, trace.outline, reach)
    astray = max(float(np.average(distances > reach, weights=trace.edge.weights)), alone / length)
    origin = (fit.origin[0] / zoom, -fit.origin[1] / zoom)
    return astray, Found(
        drawn, origin, (*review.fit_reasons(drawn, trace, astray, lines), *tip_reasons(fit, sheet, zoom))
    )


def _from_paths(sheet: Sheet, trace: Trace, outline: Polygon, *, steel: bool) -> Found | None:
    tolerance = max(EXACT, plotter_step(sheet.segments) * trace.zoom / 2)
    if (fit := _on_paths(outline, trace, tolerance, steel=steel)) is None:
        return None
    exact = replace(trace, outline=outline, edge=Evidence.along(outline, SPACING))
    lines = snap(sheet, trace.zoom, *fit.edges())
    if lines.share < review.MIN_INK_SHARE and (inked := _from_ink(sheet, trace, steel=steel)):
        origin = np.multiply(inked.origin, (1, -1))
        placed = shapely.transform(inked.drawn.outline, lambda xy: (xy + origin) * trace.zoom)
        if inked.drawn.template == fit.template and shapely.hausdorff_distance(placed, outline) < MARK_UP:
            return inked
    astray, found = _judged(fit, lines, sheet, exact)
    return found if astray < review.DOUBTFUL_SHARE else None


def _from_ink(sheet: Sheet, trace: Trace, *, steel: bool) -> Found | None:
    least, best = review.TRACED_SHARE, None
    for level in chain([trace], trace.others()):
        level = (narrowed(level) or level) if steel else level
        if fits := fit_templates(level.outline, level.edge, steel=steel):
            astray, found = _judged(*_snapped(fits, sheet, level), sheet, level)
            if found and abs(level.outline.area / trace.outline.area - 1) > review.DOUBTFUL_AREA:
                found = replace(
                    found, reasons=(*found.reasons, "part of the drawing may or may not be structure")
                )
            if astray < least:
                least, best = astray * BETTER_START, found
        if least < review.DOUBTFUL_SHARE / 2:
            break
    return best


def _is_plated(drawn: Shape) -> bool:
    p = drawn.parameters
    return all(p.get(name, 0) <= share * p["depth"] for name, share in STEEL_PLATES.items())


def fit_outline(sheet: Sheet, trace: Trace) -> Found:
    """The best template for a trace, on the page's own lines; or the trace itself."""
    outline = exact_outline(sheet.segments * (trace.zoom, -trace.zoom), trace.outline)
    plates = narrowed(trace)
    for steel in (True, False) if plates else (False,):
        found = (
            _from_paths(sheet, plates if steel and plates else trace, outline, steel=steel)
            if outline
            else None
        )
        found = found or _from_ink(sheet, trace, steel=steel)
        if found and (not steel or _is_plated(found.drawn)):
            return found
    return traced(replace(trace, outline=outline or trace.outline))
