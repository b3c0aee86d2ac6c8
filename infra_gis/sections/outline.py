"""From a trace to a shape on the page: fitted, snapped to the drawn lines, and judged."""

from __future__ import annotations

from collections.abc import Iterable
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
from infra_gis.sections.climb import climb
from infra_gis.sections.evidence import Evidence, match
from infra_gis.sections.fit import choose, fit_templates, unsupported
from infra_gis.sections.guide import Guide, Placed
from infra_gis.sections.paths import exact_outline, plotter_step
from infra_gis.sections.plates import narrowed
from infra_gis.sections.rivals import rival_reasons
from infra_gis.sections.simplify import simplified
from infra_gis.sections.snap import ON_LINE, STRETCH, Lines, snap
from infra_gis.sections.solver import Fit
from infra_gis.sections.strokes import Strokes
from infra_gis.sections.tips import SAME_PLACE, best_tips
from infra_gis.sections.trace import SPACING, Trace

RIVAL = 25.0
"""A second template whose cost is within this of the best is also searched for better lines."""

OTHER_LEVEL = 5.0
"""What it costs to take the mask at another level than the likeliest."""

EQUAL_COST = 4.0
"""A later template must cost this much less than an earlier one."""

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


def _drawn(fit: Fit, zoom: float) -> Shape | None:
    """The fit in pixels of the page, if it is a sound shape."""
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
        return None
    rings = TEMPLATES[fit.template].draw(values).rings  # a cell that has closed up breaks when it is scaled
    return drawn if all(Polygon(ring).area > 1 for ring in rings) else None


def _astray(fit: Fit, trace: Trace) -> float:
    """The share of the fit that departs from the trace."""
    distances = np.abs(match(trace.edge, *fit.edges()).distances)
    reach = review.ASTRAY * trace.coarseness
    alone, length = unsupported(fit, trace.outline, reach)
    return max(float(np.average(distances > reach, weights=trace.edge.weights)), alone / length)


def _judged(fit: Fit, lines: Lines, trace: Trace, doubts: Iterable[str] = ()) -> Found | None:
    """The fit as a shape on the page."""
    if (drawn := _drawn(fit, trace.zoom)) is None:
        return None
    origin = (fit.origin[0] / trace.zoom, -fit.origin[1] / trace.zoom)
    return Found(drawn, origin, (*review.fit_reasons(drawn, trace, _astray(fit, trace), lines), *doubts))


def _from_paths(sheet: Sheet, trace: Trace, outline: Polygon, *, steel: bool) -> Found | None:
    tolerance = max(EXACT, plotter_step(sheet.segments) * trace.zoom / 2)
    if (fit := _on_paths(outline, trace, tolerance, steel=steel)) is None:
        return None
    exact = replace(trace, outline=outline, edge=Evidence.along(outline, SPACING))
    strokes = Strokes(sheet.image, exact)
    strokes.learn(Evidence.on_edges(*fit.edges(), STRETCH))
    lines = snap(sheet, strokes, *fit.edges(), ON_LINE)  # a better line nearby says nothing against a path
    if lines.share < review.MIN_INK_SHARE and (inked := _from_ink(sheet, trace, steel=steel)):
        origin = np.multiply(inked.origin, (1, -1))
        placed = shapely.transform(inked.drawn.outline, lambda xy: (xy + origin) * trace.zoom)
        if inked.drawn.template == fit.template and shapely.hausdorff_distance(placed, outline) < MARK_UP:
            return inked
    if _astray(fit, exact) > review.DOUBTFUL_SHARE:
        return None
    elsewhere = best_tips(fit, strokes, exact).moved > SAME_PLACE
    return _judged(fit, lines, exact, [review.TWO_TIPS] * elsewhere)


def _placings(sheet: Sheet, trace: Trace, *, steel: bool) -> list[Placed]:
    """Each template that suits the trace, on its nearest lines; at other levels too until one suits well."""
    placings: list[Placed] = []
    least = 1.0
    for level in chain([trace], trace.others()):
        level = (narrowed(level) or level) if steel else level
        if not (fits := fit_templates(level.outline, level.edge, steel=steel)):
            continue
        if placings:
            guide = replace(placings[0].guide, trace=level, handicap=OTHER_LEVEL)
        else:
            guide = Guide.learnt(sheet, level, min(fits, key=lambda fit: fit.cost(level.edge, 1.0)))
        for placed in map(guide.settle, fits):
            astray = _astray(placed.fit, level)
            if astray < review.TRACED_SHARE and _drawn(placed.fit, level.zoom):
                placings.append(placed)
                least = min(least, astray)
        if least < review.DOUBTFUL_SHARE / 2:
            break
    return sorted(placings, key=lambda placed: placed.cost)


def _from_ink(sheet: Sheet, trace: Trace, *, steel: bool) -> Found | None:
    if not (placings := _placings(sheet, trace, steel=steel)):
        return None

    def is_sound(fit: Fit) -> bool:
        return _drawn(fit, trace.zoom) is not None

    starts: dict[str, Placed] = {}
    for placed in placings:
        if placed.cost < placings[0].cost + RIVAL and len(starts) < 2:
            starts.setdefault(placed.fit.template, placed)
    for placed in () if steel else starts.values():  # plates are too thin to tell one line from another
        placings += climb(placed, is_sound)
    least = min(placed.cost for placed in placings)
    best = min(
        (placed for placed in placings if placed.cost <= least + EQUAL_COST),
        key=lambda placed: (list(TEMPLATES).index(placed.fit.template), placed.cost),
    )
    guide, level = best.guide, best.guide.trace
    tips = best_tips(best.fit, guide.strokes, level)
    doubts = [*tips.reasons, *(() if steel else rival_reasons(best, placings))]
    if tips.fit is not best.fit and is_sound((tipped := guide.settle(tips.fit, held=True)).fit):
        best = tipped
    if abs(level.outline.area / trace.outline.area - 1) > review.DOUBTFUL_AREA:
        doubts.append(review.PART_UNSURE)
    return _judged(best.fit, best.lines, level, doubts)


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
