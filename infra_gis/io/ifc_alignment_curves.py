"""The geometric representation of an alignment in IFC: its segments as IfcCurveSegments."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import pairwise

import ifcopenshell

from infra_gis.io.ifc_alignment_frame import Entity
from infra_gis.model.plan import PlanSegment
from infra_gis.model.profile import ProfileSegment

SMOOTH = 1e-6
"""A smaller jump in direction (radians) or curvature (1/m) is rounding: 1 mm in 1 km, a 1,000 km radius."""


class Curves:
    """Makes curve segments in one model. They share one line and one origin, which keeps polylines small."""

    def __init__(self, model: ifcopenshell.file) -> None:
        self._new = model.create_entity
        self._origin = self._placement(0.0, 0.0, 0.0)
        along_x = self._new("IfcVector", self._origin.RefDirection, 1.0)
        self._line = self._new("IfcLine", self._origin.Location, along_x)

    def plan(self, segments: Sequence[PlanSegment]) -> list[Entity]:
        """The segments of the IfcCompositeCurve. The last one given is the end marker."""
        transitions = [
            _transition(b.heading - a.end_heading, b.start_curvature - a.end_curvature)
            for a, b in pairwise(segments)
        ]
        return [
            self._segment(transition, self._placement(*segment[:3]), *self._plan_curve(segment))
            for segment, transition in zip(segments, [*transitions, "DISCONTINUOUS"], strict=True)
        ]

    def profile(self, segments: Sequence[ProfileSegment]) -> list[Entity]:
        """The segments of the IfcGradientCurve. The last one given is the end marker."""
        transitions = [
            _transition(b.start_grade - a.end_grade, _bend(b) - _bend(a)) for a, b in pairwise(segments)
        ]
        return [
            self._segment(
                transition,
                self._placement(segment.start, segment.height, math.atan(segment.start_grade)),
                *self._profile_curve(segment),
            )
            for segment, transition in zip(segments, [*transitions, "DISCONTINUOUS"], strict=True)
        ]

    def _plan_curve(self, segment: PlanSegment) -> tuple[Entity, float, float]:
        """The parent curve, and the start and signed length of the piece of it that is used."""
        curvature, length = segment.start_curvature, segment.length
        if segment.kind == "line":
            return self._line, 0.0, length
        if segment.kind == "arc":
            return (
                self._new("IfcCircle", self._origin, 1 / abs(curvature)),
                0.0,
                math.copysign(length, curvature),
            )
        rate = (segment.end_curvature - curvature) / length
        constant = math.copysign(abs(rate) ** -0.5, rate)
        return self._new("IfcClothoid", self._origin, constant), curvature / rate, length

    def _profile_curve(self, segment: ProfileSegment) -> tuple[Entity, float, float]:
        first, last, length = segment.start_grade, segment.end_grade, segment.length
        radius = segment.radius
        if radius is None:
            return self._line, 0.0, length * math.hypot(1, first)
        if segment.kind == "parabola":
            heights = (segment.height, first, _bend(segment) / 2)
            # Simpson's rule for the length along it: unlike the closed form, it holds for flat curves.
            secants = math.hypot(1, first) + 4 * math.hypot(1, (first + last) / 2) + math.hypot(1, last)
            return (
                self._new("IfcPolynomialCurve", self._origin, (0.0, 1.0), heights),
                0.0,
                length * secants / 6,
            )
        slope_in, slope_out = math.atan(first), math.atan(last)
        centre = self._placement(-radius * math.sin(slope_in), radius * math.cos(slope_in), 0.0)
        start = slope_in + (1.5 if radius > 0 else 0.5) * math.pi
        circle = self._new("IfcCircle", centre, abs(radius))
        return circle, abs(radius) * start, abs(radius) * (slope_out - slope_in)

    def _segment(
        self, transition: str, placement: Entity, curve: Entity, start: float, length: float
    ) -> Entity:
        measures = self._new("IfcLengthMeasure", start), self._new("IfcLengthMeasure", length)
        return self._new("IfcCurveSegment", transition, placement, *measures, curve)

    def _placement(self, x: float, y: float, angle: float) -> Entity:
        point = self._new("IfcCartesianPoint", (float(x), float(y)))
        return self._new(
            "IfcAxis2Placement2D", point, self._new("IfcDirection", (math.cos(angle), math.sin(angle)))
        )


def _bend(segment: ProfileSegment) -> float:
    """Change of grade per metre."""
    return (segment.end_grade - segment.start_grade) / segment.length if segment.length else 0.0


def _transition(kink: float, curvature_jump: float) -> str:
    if abs(math.remainder(kink, math.tau)) > SMOOTH:
        return "CONTINUOUS"
    return "CONTSAMEGRADIENT" if abs(curvature_jump) > SMOOTH else "CONTSAMEGRADIENTSAMECURVATURE"
