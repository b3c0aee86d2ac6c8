"""The plan in a LandXML ``CoordGeom``.

Headings come from coordinates alone: programs disagree on the zero, the sense and the unit of ``dir``.
"""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from xml.etree.ElementTree import Element

import numpy as np

from infra_gis.errors import GeometryError, InputError
from infra_gis.io.alignment_crs import Georeference
from infra_gis.model.frame import Floats
from infra_gis.model.plan import NEGLIGIBLE_M, ROUNDING_M, Plan, PlanSegment

LENGTH_MISMATCH = 0.01
"""Share by which a stated length may differ from the coordinates: above any scale factor or chord rule."""

REMEDY = "export the alignment again"


def numbers(element: Element, text: str | None, least: int) -> list[float]:
    """At least `least` finite numbers from an element's text or attribute."""
    try:
        values = [float(word) for word in (text or "").split()]
    except ValueError:
        values = []
    if len(values) < least or not all(map(math.isfinite, values)):
        raise InputError(f"<{element.tag}> has {(text or '')[:60]!r} in place of {least} number(s); {REMEDY}")
    return values


def attribute(element: Element, name: str, default: float | None = None) -> float:
    """A numeric attribute, which must be there unless it has a default."""
    text = element.get(name, "").strip()
    if text:
        return numbers(element, text, 1)[0]
    if default is None:
        raise InputError(f"a <{element.tag}> lacks its {name}; {REMEDY}")
    return default


@dataclass(frozen=True)
class Points:
    """Eastings and northings in the file's unit, written in place or as references to ``CgPoint``s."""

    named: Mapping[str | None, Element]

    def of(self, element: Element, tag: str) -> Floats:
        """The point in a child such as ``Start``."""
        point = element.find(tag)
        if point is None:
            raise InputError(f"a <{element.tag}> lacks its <{tag}>; {REMEDY}")
        if not (point.text or "").strip() and "pntRef" in point.attrib:
            return self._lookup(point.attrib["pntRef"])
        return _east_north(point)

    def vertices(self, element: Element) -> Floats:
        """The first and last point of an element, and those between where it is a polyline."""
        if element.tag == "Chain":
            names = (element.text or "").split() or [""]
            return np.array([self._lookup(name) for name in names])
        between = []
        for tag, size in (("PntList2D", 2), ("PntList3D", 3)):
            if (listed := element.find(tag)) is not None:
                values = numbers(listed, listed.text, size)
                between = list(zip(values[1::size], values[::size], strict=False))
        return np.array([self.of(element, "Start"), *between, self.of(element, "End")])

    def _lookup(self, name: str) -> Floats:
        if name not in self.named:
            raise InputError(f"point {name!r} is referred to but not defined; export with the COGO points")
        return _east_north(self.named[name])


def plan_elements(alignment: Element) -> list[Element]:
    """The geometric children of an alignment's ``CoordGeom``."""
    tags = {"Line", "Curve", "Spiral", "IrregularLine", "Chain"}
    return [element for element in alignment.iterfind("CoordGeom/*") if element.tag in tags]


def read_plan(elements: list[Element], points: Points, reference: Georeference) -> Plan:
    """Build the plan, and check each element against the length that it states."""
    segments = []
    for number, element in enumerate(elements, 1):
        pieces = [PlanSegment.between(*ends) for ends in pairwise(reference.local(points.vertices(element)))]
        if element.tag == "Curve":
            pieces = [_arc(element, pieces[0], points, reference)]
        elif element.tag == "Spiral":
            pieces = [_clothoid(element, pieces[0], reference.unit)]
        length = sum(piece.length for piece in pieces)
        stated = abs(attribute(element, "length", length / reference.unit)) * reference.unit
        if abs(length - stated) > ROUNDING_M + LENGTH_MISMATCH * stated:
            raise GeometryError(
                f"element {number}, a <{element.tag}>, states {stated:.3f} m but its points give "
                f"{length:.3f} m; check that points are northing, then easting, and export it again"
            )
        segments += pieces
    return Plan.of(segments)


def _east_north(point: Element) -> Floats:
    north, east = numbers(point, point.text, 2)[:2]
    return np.array([east, north])


def _sense(element: Element) -> int:
    rotation = element.get("rot", "").strip().lower()
    if rotation not in ("cw", "ccw"):
        raise InputError(f'a <{element.tag}> lacks rot="cw" or rot="ccw"; {REMEDY}')
    return 1 if rotation == "ccw" else -1


def _arc(element: Element, chord: PlanSegment, points: Points, reference: Georeference) -> PlanSegment:
    stated = abs(attribute(element, "length", 0.0)) * reference.unit
    if max(chord.length, stated) <= ROUNDING_M:
        return chord
    sense = _sense(element)
    if element.find("Center") is None:
        radius = abs(attribute(element, "radius")) * reference.unit
        misfit = chord.length - 2 * radius
        turn = 2 * math.asin(min(1.0, chord.length / max(2 * radius, NEGLIGIBLE_M)))
        turn = math.tau - turn if stated > math.pi * radius else turn
    else:
        centre = reference.local(points.of(element, "Center"))
        first, last = (PlanSegment.between(centre, end) for end in (np.array(chord[:2]), chord.end))
        radius, misfit = (first.length + last.length) / 2, abs(first.length - last.length)
        turn = sense * (last.heading - first.heading) % math.tau
        if chord.length <= NEGLIGIBLE_M:
            # A full circle has no chord to take a heading from; this is the limit as its ends close.
            turn, chord = math.tau, chord._replace(heading=first.heading - sense * math.pi / 2)
    if misfit > 2 * ROUNDING_M or radius <= ROUNDING_M:
        raise GeometryError(f"the ends of a <Curve> of radius {radius:.3f} m miss its circle; {REMEDY}")
    heading = chord.heading - sense * turn / 2
    return PlanSegment(chord.x, chord.y, heading, radius * turn, sense / radius, sense / radius)


def _clothoid(element: Element, chord: PlanSegment, unit: float) -> PlanSegment:
    length = attribute(element, "length") * unit
    if length <= ROUNDING_M:
        return chord
    kind = element.get("spiType", "clothoid")
    if kind.strip().lower() != "clothoid":
        raise InputError(
            f"{kind!r} spirals are not supported; export with clothoids, or as a line with heights"
        )
    curvatures = [_sense(element) * _curvature(element, end) / unit for end in ("radiusStart", "radiusEnd")]
    shape = PlanSegment(0.0, 0.0, 0.0, length, *curvatures)
    own_chord = PlanSegment.between(np.zeros(2), shape.end)
    if (misfit := abs(own_chord.length - chord.length)) > 2 * ROUNDING_M:
        raise GeometryError(f"a <Spiral> of {length:.3f} m misses its <End> by {misfit:.3f} m; {REMEDY}")
    return shape._replace(x=chord.x, y=chord.y, heading=chord.heading - own_chord.heading)


def _curvature(element: Element, name: str) -> float:
    """Programs write a straight end as INF, as 0 or not at all."""
    if "inf" in element.get(name, "").lower():
        return 0.0
    radius = abs(attribute(element, name, 0.0))
    return 1 / radius if radius else 0.0
