"""Choosing the template that fits a traced outline."""

from __future__ import annotations

from shapely import MultiPolygon, Polygon

from infra_gis.geometry.templates import MAX_COUNT, accepted_names
from infra_gis.geometry.templates.catalogue import TEMPLATES
from infra_gis.geometry.templates.cues import Cues
from infra_gis.geometry.templates.parameters import PER_GIRDER, Values
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.solver import Fit

SPACING = 2.5
"""Pixels between the points taken from a trace."""

TRACE_NOISE = 1.0
"""Pixels by which a good trace strays from the edge."""

PARAMETER_COST = 6.0
"""What a parameter must save of the fit's cost: about ten pixels of edge moved by one."""

EQUAL_FIT = 1.1
"""A later template must beat an earlier one by this factor."""


def _released(fit: Fit) -> Fit:
    """The fit with the rarer freedoms: an off-centre crown, a lean, unequal tips and unequal girders."""
    values = Values(fit.values)
    girders = values.count("girders")
    accepted = accepted_names(fit.template, girders)
    rare = ["crown_offset", "web_lean", *["flange_thickness_right"] * ("flange_thickness" in values)]
    extra = {name: values[name] for name in rare if name in accepted}
    for shared in PER_GIRDER:
        names = [name for name in accepted if name.removeprefix(f"{shared}_").isdecimal()]
        extra |= {name: values[shared] for name in names[:-1]}  # the last girder has the shared value
    return Fit(fit.template, values | extra, fit.origin)


def fit_template(trace: Polygon | MultiPolygon, evidence: Evidence) -> Fit | None:
    """The template that fits an outline best, with every feature still free; None if none can start.

    The outline is in pixels with y up, and is about 200 pixels across.
    """
    cues = Cues(trace)
    if max(cues.girders, len(cues.voids)) > MAX_COUNT:
        return None
    slopes = cues.slopes | {
        "soffit_slope": (cues.slopes["crossfall_left"] - cues.slopes["crossfall_right"]) / 4
    }
    fits = []
    for name, template in TEMPLATES.items():
        accepted = accepted_names(name)
        for start in template.start(cues):
            start |= {slope: value for slope, value in slopes.items() if slope in accepted}
            fits.append(Fit(name, start, cues.origin))
            fits[-1].refine(evidence, (6, 4, 3, 2))
    if not fits:
        return None
    hopeless = 3 * min(fit.cost for fit in fits) + 20 * PARAMETER_COST
    fits = [fit for fit in fits if fit.cost < hopeless]
    scores = []
    for fit in fits:
        fit.refine(evidence, (TRACE_NOISE,) * 6)
        spare = len(fit.simplest(evidence, TRACE_NOISE, TRACE_NOISE)) if len(fits) > 1 else 0
        needs = sum(name.endswith(("haunch_length", "fillet_width")) for name in fit.names)
        scores.append(fit.cost + PARAMETER_COST * (len(fit.names) - needs - spare))
    best = _released(
        next(fit for fit, score in zip(fits, scores, strict=True) if score <= EQUAL_FIT * min(scores))
    )
    best.refine(evidence, (3, 2, *[TRACE_NOISE] * 4))
    return best
