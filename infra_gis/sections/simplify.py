"""Removing the features of a fit that the drawing does not show."""

from __future__ import annotations

import numpy as np

from infra_gis.geometry.templates.catalogue import TEMPLATES
from infra_gis.geometry.templates.deck import STEEPEST_HAUNCH
from infra_gis.geometry.templates.parameters import DEPENDENT, PARAMETERS, definition
from infra_gis.model.sheet import Array
from infra_gis.sections.evidence import Evidence
from infra_gis.sections.solver import Fit, Rule

TIES = (
    Rule("cantilever_right", "cantilever_left"),
    Rule("crossfall_right", "crossfall_left"),
    Rule("crossfall_right", "crossfall_left", -1),
    Rule("crossfall_left"),
    Rule("soffit_slope", "crossfall_left"),
    Rule("slab_thickness", "flange_thickness"),
    Rule("top_slab_thickness", "slab_thickness"),
)
"""Equalities that designers use, which are taken to hold unless the drawing contradicts them."""

RARE = (
    "crown_offset",
    "web_lean",
    "flange_thickness_right",
    "soffit_slope",
    "edge_rise_left",
    "edge_rise_right",
)
"""Features that few sections have. Like one girder's own values, they need more evidence than others."""

SHORT_EDGE = 2.0
RARE_EDGE = 25.0
LONG_EDGE = 150.0
"""Pixels of edge, moved by the tolerance. A feature goes if it explains less than the first, or the second
if it is rare; and up to the third if it moves no point by the tolerance."""

_OF_CANTILEVERS = ("cantilever_", "flange_", "edge_")

_KEPT = (
    "cantilever_left",
    "cantilever_right",
    "flange_thickness",
    "crossfall_left",
    "crossfall_right",
    "girder_spacing",
    "slab_thickness",
    "inner_web_spacing",
    "void_spacing",
    "top_flange_width",
    "top_flange_thickness",
    "top_flange_taper",
    *DEPENDENT,
)


def without_cantilevers(values: dict[str, float]) -> dict[str, float]:
    return {name: value for name, value in values.items() if not name.startswith(_OF_CANTILEVERS)}


def _candidates(fit: Fit) -> list[Rule]:
    """The rule under which each optional parameter can be left out, then the ties."""
    template = TEMPLATES[fit.template]
    kept = {*template.required.split(), *_KEPT} - {template.simpler[0]}
    absences = [
        Rule(name, getattr(definition(name), "follows", None)) for name in fit.names if name not in kept
    ]
    return absences + [tie for tie in TIES if tie.name in fit.names and tie.other in (None, *fit.names)]


def _rules(fit: Fit, evidence: Evidence, noise: float, tolerance: float) -> tuple[list[Rule], Array]:
    """The rules that can hold together, and the values under them.

    Each is tried on the linearised problem, the least costly first, so no trial needs a fit of its own.
    """
    system, rules = fit.system(evidence, noise), _candidates(fit)
    rows = system.rows[system.distances < 3 * noise]
    table = np.array([fit.row(rule) for rule in rules])
    covariance, x = np.linalg.inv(system.matrix + 1e-3 * np.eye(len(fit.x))), fit.x.copy()
    taken, pending = [], list(range(len(rules)))
    while pending:
        gaps, gains = table[pending] @ x, table[pending] @ covariance
        variances = np.abs((gains * table[pending]).sum(axis=1)) + 1e-9
        first = int((gaps**2 / variances).argmin())
        step = gains[first] * gaps[first] / variances[first]
        rule, edge = rules[pending.pop(first)], gaps[first] ** 2 / variances[first] / tolerance**2
        rare = rule.name in RARE or rule.name not in PARAMETERS
        slight = np.abs(rows @ step).max(initial=0) < tolerance
        if rule in TIES and abs(gaps[first]) > 3 * tolerance:  # a shallow edge hides a large difference
            slight, rare = False, rare or slight
        if edge < (LONG_EDGE if slight else RARE_EDGE if rare else SHORT_EDGE):
            x -= step
            covariance -= np.outer(gains[first], gains[first]) / variances[first]
            taken.append(rule)
    return taken, x


def simplified(fit: Fit, evidence: Evidence, noise: float, tolerance: float) -> Fit:
    """The fit without the parameters that the evidence does not call for, and with its ties exact."""
    rules, x = _rules(fit, evidence, noise, tolerance)
    values = fit.named(x)
    for rule in rules:
        if rule not in TIES and (parameter := definition(rule.name)):
            for name in (rule.name, *parameter.needs):
                del values[name]
    for name in list(values):  # a haunch of no length is none, whatever its height
        needs = getattr(definition(name), "needs", ())
        if needs and name.startswith("cell_") and values[needs[0]] < tolerance:
            del values[name], values[needs[0]]
    for end in ("top", "bottom"):  # and so steep a fillet is the web's face
        if values.get(f"{end}_fillet_height", 0) > STEEPEST_HAUNCH * values.get(
            f"{end}_fillet_width", np.inf
        ):
            values[f"{end}_flange_taper"] -= values.pop(f"{end}_fillet_height")
            del values[f"{end}_fillet_width"]
    reach = max(values.get("cantilever_left", 0.0), values.get("cantilever_right", 0.0))
    if reach < 2 * tolerance and "flange_thickness" not in TEMPLATES[fit.template].required:
        values = without_cantilevers(values)
    feature, simpler = TEMPLATES[fit.template].simpler
    template = simpler if feature and feature not in values else fit.template
    ties = [rule for rule in rules if rule in TIES and {rule.name, rule.other} <= {*values, None}]
    same = template == fit.template and len(values) == len(fit.values)
    fit = fit.under(ties, x) if same else Fit(template, values, x[-2:].tolist(), ties)
    return fit.refine(evidence, [noise] * 6)
