"""From a record of sections.json to a Section: every edit takes effect or is refused."""

from __future__ import annotations

import math
from typing import Any, cast

import shapely
from shapely import MultiPolygon, Polygon

from infra_gis.errors import GeometryError, InputError
from infra_gis.geometry.templates import build_shape, count_webs, scale_shape
from infra_gis.geometry.templates.paper import paper_parameters
from infra_gis.geometry.templates.parameters import PER_GIRDER, is_length
from infra_gis.io.sections_schema import Outline, SectionRecord, ShapeRecord
from infra_gis.model.section import TRACED, Box, Dimension, Provenance, Scale, Section, Shape

ROUNDING = 0.0006
"""Metres (or square metres) by which a derived value may be off: rounding to a millimetre is no edit."""

HAND_WRITTEN = "hand-written"
"""The method of a section that comes from no drawing."""


def derived_fields(
    shape: Shape | None, origin: tuple[float, float] | None, pixel_size: float | None
) -> dict[str, Any]:
    """The read-only fields that follow from a shape in metres."""
    if shape is None:
        return dict.fromkeys(("width", "depth", "area", "paper_parameters", "outline"))
    on_page = (origin[0] * pixel_size, origin[1] * pixel_size) if origin and pixel_size else None
    return {
        "width": shape.width,
        "depth": shape.depth,
        "area": shape.area,
        "paper_parameters": paper_parameters(shape, on_page),
        "outline": shape.outline,
    }


def _polygon(outline: Outline) -> Polygon | MultiPolygon:
    return shapely.geometry.shape(outline.model_dump())


def _shape(record: ShapeRecord) -> Shape:
    return Shape(record.template, record.parameters, _polygon(record.outline))


def _same(given: Any, expected: Any) -> bool:
    if given is None or expected is None:
        return given is None
    if isinstance(given, dict):
        return all(_same(value, expected.get(name)) for name, value in given.items())
    if isinstance(given, shapely.Geometry):
        return shapely.hausdorff_distance(given, expected) <= math.sqrt(2) * ROUNDING
    return abs(given - expected) <= ROUNDING


def _changed_parameters(record: SectionRecord, drawn: Shape, written: Shape | None) -> list[str]:
    """The parameters that were changed, added or removed. A null one stands for the measured value."""
    unscaled = {name: None if is_length(name) else value for name, value in drawn.parameters.items()}
    before = written.parameters if written else unscaled
    given = record.parameters
    changed = [name for name, value in given.items() if value is not None and value != before.get(name)]
    return changed + [name for name in before if name not in given]


def _templated(record: SectionRecord, measured: Shape | None, edited: list[str]) -> Shape | None:
    """The template with the user's values over the measured ones; None while lengths await a scale."""
    known = measured.parameters if measured else {}
    values = {
        name: value if name in edited and value is not None else known.get(name, value)
        for name, value in record.parameters.items()
    }
    numbers = {name: value for name, value in values.items() if value is not None}
    if missing := [name for name in values if name not in numbers]:
        if measured is None:
            return None
        raise InputError(f"parameters.{missing[0]} is null; give it a value or remove it")
    shape = build_shape(record.template, numbers)
    for name in set(PER_GIRDER).intersection(edited, known, numbers):
        own = [f"{name}_{i}" for i in range(1, int(numbers.get("girders", 1)) + (name != "girder_spacing"))]
        if own and numbers.keys() >= set(own):
            raise InputError(f"{name} has no effect beside {', '.join(own)}; edit or remove those")
    return shape


def _traced(record: SectionRecord, measured: Shape | None, edited: list[str]) -> Shape | None:
    """The user's outline where it was edited, otherwise the measured one."""
    if given := [name for name in record.parameters if name in edited]:
        raise InputError(f"a traced section has no parameter {given[0]}; edit its outline or name a template")
    if "outline" in edited and record.outline:
        outline = _polygon(record.outline)
    elif measured:
        outline = measured.outline
    elif record.in_pixels:
        return None
    else:
        raise InputError("a traced section needs an outline; add one, or name a template")
    if not outline.is_valid:
        raise GeometryError(f"the outline crosses itself ({shapely.is_valid_reason(outline)}); correct it")
    return Shape(TRACED, {}, outline)


def _check_derived(record: SectionRecord, shapes: list[Shape | None], pixel_size: float | None) -> None:
    """Refuse a read-only field that follows neither from the shape as written nor from the edited one."""
    origin = (record.origin[0], record.origin[1]) if record.origin else None
    allowed = [derived_fields(shape, origin, pixel_size) for shape in shapes]
    given = {name: getattr(record, name) for name in allowed[0]}
    given["outline"] = _polygon(record.outline) if record.outline and record.template != TRACED else None
    faults = [name for name, value in given.items() if not any(_same(value, one[name]) for one in allowed)]
    drawn = _shape(record.in_pixels) if record.in_pixels else None
    if record.webs not in (None, *(count_webs(shape) for shape in (*shapes, drawn) if shape)):
        faults.append("webs")
    if faults:
        field, source = faults[0], "outline" if record.template == TRACED else "parameters"
        other = ', or set template to "traced"' if field == "outline" else ""
        raise InputError(
            f"{field} does not follow from the {source} and cannot be edited; "
            f"edit the {source} and restore or remove {field}{other}"
        )


def _scale(record: SectionRecord) -> Scale | None:
    if record.scale is None or record.scale.metres_per_pixel is None:
        return None
    own, entered = record.scale, "entered in sections.json"
    if record.in_pixels and record.in_pixels.scaled_by != record.scale.metres_per_pixel:
        return Scale(record.scale.metres_per_pixel, entered)
    return Scale(
        record.scale.metres_per_pixel, own.source or entered, own.vertical_metres_per_pixel, own.unit
    )


def _provenance(
    record: SectionRecord, shape: Shape | None, edited: list[str], rescaled: bool
) -> dict[str, Provenance]:
    """What the file says of each parameter, unless an edit or another scale has outdated that."""
    if shape is None or not record.provenance:
        return {}
    known = (
        {} if rescaled else {name: Provenance(**one.model_dump()) for name, one in record.provenance.items()}
    )
    return {
        name: Provenance("edited") if name in edited else known.get(name, Provenance("measured"))
        for name in shape.parameters
    }


def _from_drawing(record: SectionRecord, drawn: Shape, scale: Scale | None) -> tuple[Shape | None, list[str]]:
    """The shape in metres of a section that the program wrote, and the names of the user's edits."""
    scaled_by = record.in_pixels.scaled_by if record.in_pixels else None
    written = scale_shape(drawn, scaled_by) if scaled_by else None
    written = _shape(record.as_written) if record.as_written else written
    rescaled = scale is not None and scale.metres_per_pixel != scaled_by
    measured = scale_shape(drawn, scale.metres_per_pixel) if scale and rescaled else written

    edited = [*record.edited, *_changed_parameters(record, drawn, written)]
    if record.template != (written or drawn).template:
        edited.insert(0, "template")
    if record.template == TRACED:
        if record.outline and not _same(_polygon(record.outline), written and written.outline):
            edited.append("outline")
        if rescaled and "outline" in edited:
            raise InputError(
                "its outline was edited in metres, so a new scale has no effect; keep one of them"
            )
    shape = (_traced if record.template == TRACED else _templated)(record, measured, edited)
    _check_derived(record, [written, shape], scaled_by)
    return shape, list(dict.fromkeys(edited))


def _by_hand(record: SectionRecord) -> Shape:
    """The shape of a section that has no drawn shape behind it."""
    edited = ["outline", *record.parameters]
    shape = (_traced if record.template == TRACED else _templated)(record, None, edited)
    if shape is None:
        raise InputError(
            "some parameters are null, and there is no drawn shape to scale; give them in metres"
        )
    _check_derived(record, [shape], record.scale.metres_per_pixel if record.scale else None)
    return shape


def section_from(record: SectionRecord, file_name: str, scale: Scale | None = None) -> Section:
    """The section that a record describes, at the given scale or else at its own."""
    shape: Shape | None
    if record.in_pixels:
        drawn, scale = _shape(record.in_pixels), scale or _scale(record)
        shape, edited = _from_drawing(record, drawn, scale)
    elif scale:
        raise InputError("has no drawn shape to scale; leave out --pixel-size and give its lengths in metres")
    else:
        drawn = shape = _by_hand(record)
        scale, edited = _scale(record), record.edited
    reasons = record.reasons or (["its status is review"] if record.status == "review" else [])
    x0, y0, x1, y1 = record.box or (0.0, 0.0, 1.0, 1.0)
    x, y = record.origin or (0.0, 0.0)
    rescaled = bool(record.in_pixels and scale and scale.metres_per_pixel != record.in_pixels.scaled_by)
    printed = (
        Dimension(one.text, one.metres, cast(Box, tuple(one.ends)), one.role) for one in record.dimensions
    )
    return Section(
        source=record.source or file_name,
        page=record.page or 1,
        box=(x0, y0, x1, y1),
        origin=(x, y),
        drawn=drawn,
        shape=shape,
        scale=scale,
        reasons=() if record.status == "ok" else tuple(reasons),
        edited=tuple(edited),
        method=record.method or ("default" if record.in_pixels else HAND_WRITTEN),
        rotation=record.rotation,
        title=record.title,
        provenance=_provenance(record, shape, edited, rescaled),
        dimensions=() if rescaled else tuple(printed),
    )
