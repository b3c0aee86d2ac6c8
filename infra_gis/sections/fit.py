"""Fitting the templates to a traced outline, and choosing among them."""

from __future__ import annotations

from collections.abc import Sequence

import shapely
from shapely import MultiPolygon, Polygon

from infra_gis.geometry.templates import MAX_COUNT, accepted_names
from infra_gis.geometry.templates.catalogue import TEMPLATES
from infra_gis.geometry.templates.cues import Cues
from infra_gis.geometry.templates.parameters import PER_GIRDER, Values
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.simplify import RARE, simplified
from infra_gis.sections.solver import Fit
from infra_gis.sections.trace import SPACING

TRACE_NOISE = 1.0
"""Pixels by which a good trace strays from the edge."""

PARAMETER_COST = 5.0
"""What a parameter must save of a fit's cost: about seven pixels of edge moved by the noise."""

UNSUPPORTED_COST = 3.0
"""For each pixel of a fit's outline that lies where the trace does not."""

SMALLEST = 12.0
"""Pixels across the top, and of depth, under which an outline is a scrap."""

RIVAL = 2.0
"""A template whose cost is within this factor of the best stays in the running."""

EQUAL_FIT = 1.04
"""A later template must beat an earlier one by this factor."""


def _released(fit: Fit) -> Fit:
    """The fit with the rarer freedoms: an off-centre crown, a lean, unequal tips and unequal girders."""
    values = Values(fit.values)
    accepted = accepted_names(fit.template, values.count("girders"))
    extra = {name: values[name] for name in RARE if name in accepted}
    if "flange_thickness" not in values:
        extra.pop("flange_thickness_right", None)
    for side in ("left", "right"):
        if f"edge_rise_{side}" in extra and values[f"cantilever_{side}"] > values["depth"]:
            extra[f"edge_width_{side}"] = 0.7 * values[f"cantilever_{side}"]
        else:
            extra.pop(f"edge_rise_{side}", None)
    for shared in PER_GIRDER:
        names = [name for name in accepted if name.removeprefix(f"{shared}_").isdecimal()]
        extra |= dict.fromkeys(names[:-1], values[shared])  # the last girder has the shared value
    return Fit(fit.template, extra | values, fit.origin)


def _rivals(fits: list[Fit], evidence: Evidence, allowance: float) -> list[Fit]:
    if len(fits) < 2:
        return fits
    costs = [fit.cost(evidence, TRACE_NOISE) for fit in fits]
    return [fit for fit, cost in zip(fits, costs, strict=True) if cost < RIVAL * min(costs) + allowance]


def fit_templates(trace: Polygon | MultiPolygon, evidence: Evidence, *, steel: bool = False) -> list[Fit]:
    """The concrete or steel templates that fit an outline about equally well, with every feature free.

    The outline is in pixels with y up, and is about 200 pixels across.
    """
    cues = Cues(trace)
    if max(cues.girders, len(cues.voids)) > MAX_COUNT or min(cues.width, cues.depth) < SMALLEST:
        return []
    left, right = cues.slopes.values()
    slopes, fits = cues.slopes | {"soffit_slope": (left - right) / 4}, []
    for name, template in TEMPLATES.items():
        for start in template.start(cues) if template.is_steel == steel else ():
            start |= {slope: value for slope, value in slopes.items() if slope in accepted_names(name)}
            fits.append(Fit(name, start, cues.origin).refine(evidence, (6, 4, 2.5, 1.5)))
    fits = [_released(fit) for fit in _rivals(fits, evidence, 30 * PARAMETER_COST)]
    fits = [fit.refine(evidence, (2.5, 1.5, *[TRACE_NOISE] * 6)) for fit in fits]
    return _rivals(fits, evidence, 10 * PARAMETER_COST)


def unsupported(fit: Fit, trace: Polygon | MultiPolygon, reach: float) -> tuple[float, float]:
    """The length of the fit's edges that has no trace within reach, and its whole length."""
    at, boundary = Evidence.on_edges(*fit.edges(), 2 * SPACING), trace.boundary
    shapely.prepare(boundary)
    near = shapely.dwithin(boundary, shapely.points(at.points), reach)
    return float(at.weights[~near].sum()), float(at.weights.sum())


def choose(fits: Sequence[Fit], trace: Polygon | MultiPolygon, evidence: Evidence, noise: float) -> Fit:
    """Among simplified fits, the one that explains the most with the fewest free parameters."""
    if len(fits) == 1:
        return fits[0]
    scores = [
        fit.cost(evidence, noise)
        + UNSUPPORTED_COST * unsupported(fit, trace, 4 * noise)[0]
        + PARAMETER_COST * (len(fit.names) - len(fit.rules))
        for fit in fits
    ]
    good = EQUAL_FIT * min(scores) + 1.5 * PARAMETER_COST
    return next(fit for fit, score in zip(fits, scores, strict=True) if score <= good)


def fit_alone(trace: Polygon | MultiPolygon) -> Fit | None:
    """The best template for an outline that has no page to snap to."""
    evidence = Evidence.along(trace, SPACING)
    fits = [simplified(fit, evidence, TRACE_NOISE, TRACE_NOISE) for fit in fit_templates(trace, evidence)]
    return choose(fits, trace, evidence, TRACE_NOISE) if fits else None
