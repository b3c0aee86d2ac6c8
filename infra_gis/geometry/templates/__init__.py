"""Parametric cross-sections: from a template's name and parameters to a checked outline."""

from __future__ import annotations

import difflib
from collections.abc import Mapping

import shapely
from shapely import affinity

from infra_gis.errors import GeometryError
from infra_gis.geometry.profile import Part, Profile
from infra_gis.geometry.templates.catalogue import TEMPLATES
from infra_gis.geometry.templates.parameters import PARAMETERS, PER_GIRDER, Values, kind_of, map_lengths
from infra_gis.model.frame import FARTHEST
from infra_gis.model.section import TRACED, Shape

MAX_COUNT = 60
"""Girders, cells or voids in one section; the widest decks of box beams have about 40."""

MAX_SLOPE_PERCENT = 30.0
"""Three times the steepest superelevation."""

CLEARANCE_TOLERANCE = 0.002
"""The share of the depth by which a clearance may be negative, so that rounded values still build."""

LENGTH_DECIMALS = 4
"""Metres are kept to 0.1 mm."""

_SIZES = ("depth", "web_width", "bottom_width", "girder_width", "void_width", "slab_thickness")
_SPACINGS = (
    ("girders", 2, ("girder_spacing", "slab_thickness")),
    ("cells", 3, ("inner_web_spacing",)),
    ("voids", 2, ("void_spacing",)),
)


def accepted_names(template: str, girders: int = 1) -> list[str]:
    """Every parameter that a template takes."""
    names = f"{TEMPLATES[template].required} {TEMPLATES[template].optional}".split()
    if "girder_spacing" in names:
        shared = [name for name in PER_GIRDER if name in names]
        names += [f"{name}_{i}" for name in shared for i in range(1, girders + (name != "girder_spacing"))]
    return list(dict.fromkeys(names))


def _check_values(values: Mapping[str, float]) -> None:
    for name, value in values.items():
        kind = kind_of(name)
        if not abs(value) < FARTHEST:
            raise GeometryError(f"{name} is {value}; give a number of a real size")
        if kind == "count" and (value != int(value) or not 1 <= value <= MAX_COUNT):
            raise GeometryError(f"{name} is {value:g}; give a whole number from 1 to {MAX_COUNT}")
        if kind == "percent" and abs(value) > MAX_SLOPE_PERCENT:
            raise GeometryError(f"{name} is {value:g}%; give a slope within {MAX_SLOPE_PERCENT:g}%")
        if kind == "length" and (value < 0 or (value == 0 and name.startswith(_SIZES))):
            raise GeometryError(f"{name} is {value:g}; give a positive length")


def _check_names(template: str, values: Mapping[str, float]) -> None:
    accepted = accepted_names(template, int(values.get("girders", 1)))
    for name in values:
        if name not in accepted:
            near = difflib.get_close_matches(name, accepted, 1)
            remedy = f"did you mean {near[0]}?" if near else f"it has {', '.join(accepted)}"
            raise GeometryError(f"the template {template} has no parameter {name}; {remedy}")
    required = TEMPLATES[template].required.split()
    required += [name for given in values if given in PARAMETERS for name in PARAMETERS[given].needs]
    for count, least, names in _SPACINGS:
        if values.get(count, 1) >= least:
            required += [name for name in names if name in accepted]
    if missing := [name for name in dict.fromkeys(required) if name not in values]:
        raise GeometryError(f"the template {template} needs {', '.join(missing)}; add it to the parameters")


def build_profile(template: str, values: Mapping[str, float]) -> Profile:
    """Draw a template, or raise `GeometryError` where the values give no real section.

    Examples
    --------
    >>> build_profile("slab", {"bottom_width": 10.0, "depth": 0.5}).polygon().area
    5.0
    """
    if template not in TEMPLATES:
        raise GeometryError(f"there is no template {template!r}; use one of {', '.join(TEMPLATES)}")
    _check_values(values)
    _check_names(template, values)
    profile = TEMPLATES[template].draw(values)
    for fault, length in profile.clearances:
        if length < -CLEARANCE_TOLERANCE * values["depth"]:
            raise GeometryError(f"the outline crosses itself: {fault}; correct the parameters")
    members = [shapely.Polygon(part.rings[0], part.rings[1:]) for part in profile.parts]
    if not all(shapely.is_valid(_welded(polygon)) for polygon in (profile.polygon(), *members)):
        raise GeometryError("the outline crosses itself; correct the parameters")
    return profile


def _welded(polygon: shapely.Polygon) -> shapely.Polygon:
    """The polygon without the vertices that coincide where a feature is absent."""
    return shapely.transform(shapely.remove_repeated_points(polygon, 1e-8), lambda xy: xy.round(9) + 0.0)


def build_shape(template: str, values: Mapping[str, float]) -> Shape:
    outline = shapely.simplify(_welded(build_profile(template, values).polygon()), 1e-8)
    return Shape(template, dict(values), outline)


def profile_of(shape: Shape) -> Profile:
    """The members of a shape. A traced outline is one member for each of its polygons."""
    if shape.template != TRACED:
        return build_profile(shape.template, shape.parameters)
    parts = []
    for number, polygon in enumerate(shapely.get_parts(shapely.orient_polygons(shape.outline)), 1):
        rings = [list(ring.coords)[:-1] for ring in shapely.get_rings(polygon)]
        parts.append(Part("Deck" if number == 1 else f"Deck {number}", "deck", rings))
    return Profile(parts[0].rings, parts)


def scale_shape(shape: Shape, factor: float) -> Shape:
    """The shape with every length multiplied, as from pixels to metres."""
    if shape.template == TRACED:
        return Shape(TRACED, {}, affinity.scale(shape.outline, factor, factor, origin=(0, 0)))
    values = map_lengths(shape.parameters, lambda length: round(length * factor, LENGTH_DECIMALS))
    return build_shape(shape.template, values)


def count_webs(shape: Shape) -> int | None:
    """The number of webs in the whole section; None for a traced outline."""
    if shape.template == TRACED:
        return None
    values = Values(shape.parameters)
    return values.count("girders") * (TEMPLATES[shape.template].webs + values.count("cells") - 1)


def describe(shape: Shape) -> str:
    """The shape in an engineer's words, such as ``double T``."""
    if shape.template == TRACED:
        return "traced outline"
    title, values = TEMPLATES[shape.template].title, Values(shape.parameters)
    if values.count("girders") == 2 and title.endswith("T"):
        return f"double {title}"
    counts = [
        f"{values.count(name)} {name}" for name in ("girders", "cells", "voids") if values.count(name) > 1
    ]
    return f"{title} ({', '.join(counts)})" if counts else title
