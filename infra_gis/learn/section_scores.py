"""Scoring found sections against true ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import shapely

from infra_gis.geometry.templates import TEMPLATES, count_webs
from infra_gis.geometry.templates.paper import PAPER_TEMPLATES
from infra_gis.geometry.templates.parameters import DEPENDENT, PARAMETERS, Values, is_length
from infra_gis.model.section import TRACED, Box, Section, Shape

MIN_OVERLAP = 0.5
"""Intersection over union of two boxes that show the same section."""


def overlap(one: Box, other: Box) -> float:
    a, b = shapely.box(*one), shapely.box(*other)
    return float((a & b).area / (a | b).area)


def best_match(box: Box, found: Sequence[Section]) -> Section | None:
    best = max(found, key=lambda section: overlap(box, section.box), default=None)
    return best if best and overlap(box, best.box) >= MIN_OVERLAP else None


def family(shape: Shape) -> str:
    return TEMPLATES[shape.template].family if shape.template in TEMPLATES else TRACED


def parameter_errors(true: Shape, found: Shape) -> dict[str, float]:
    """Found less true, in metres, for the width, the depth and every length that either shape has.

    A feature that one shape lacks counts with its height, since it then has no length to compare. Between
    different templates, only the lengths that both have are compared.
    """
    errors = {"overall_width": found.width - true.width, "overall_depth": found.depth - true.depth}
    given, fitted = Values(true.parameters), Values(found.parameters)
    alike = {true.template, found.template} <= {"t", "tapered_t"} or true.template == found.template
    for name in filter(is_length, PARAMETERS):
        both, either = name in given and name in fitted, name in given or name in fitted
        if both or (either and alike and name not in DEPENDENT and name != "crown_offset"):
            each = [
                fitted.of_girder(number + 1)[name] - given[name] for number in range(fitted.count("girders"))
            ]
            errors[name] = max(each, key=abs)
    return errors


@dataclass(frozen=True)
class Score:
    """One true section, and what was found there."""

    source: str
    template: str
    found: str | None = None
    status: str | None = None
    right: bool = False
    errors: dict[str, float] = field(default_factory=dict)


def score_section(true: Section, found: Section | None) -> Score:
    assert true.shape is not None
    if found is None or found.shape is None:
        return Score(true.source, true.shape.template)
    right = (family(true.shape), count_webs(true.shape)) == (family(found.shape), count_webs(found.shape))
    errors = parameter_errors(true.shape, found.shape)
    return Score(true.source, true.shape.template, found.shape.template, found.status, right, errors)


def _row(scores: Sequence[Score]) -> dict[str, float | None]:
    errors = 100 * np.array([error for score in scores for error in score.errors.values()])
    return {
        "sections": len(scores),
        "found": sum(score.found is not None for score in scores),
        "right_family_and_webs": sum(score.right for score in scores),
        "lengths": len(errors),
        "std_cm": round(float(errors.std()), 2) if len(errors) else None,
        "median_cm": round(float(np.median(np.abs(errors))), 2) if len(errors) else None,
        "within_2_cm": round(float(np.mean(np.abs(errors) <= 2)), 3) if len(errors) else None,
    }


def summarise(scores: Sequence[Score]) -> dict[str, dict[str, float | None]]:
    """A row for all sections, for those marked ok, for the paper's templates and for each template."""
    groups = {
        "all": scores,
        "marked ok": [score for score in scores if score.status == "ok"],
        "the paper's templates": [score for score in scores if score.template in PAPER_TEMPLATES],
    } | {name: [score for score in scores if score.template == name] for name in TEMPLATES}
    return {name: _row(group) for name, group in groups.items() if group}
