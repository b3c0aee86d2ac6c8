"""The default style of each layer of distress.gpkg and review.gpkg, as QGIS's QML."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from xml.etree.ElementTree import Element, SubElement, tostring

from infra_gis.io.geopackage_schema import (
    COVERAGE,
    DISTRESS_LAYERS,
    NOT_SURVEYED,
    PCI_LAYERS,
    SECTIONS,
    STATUSES,
    SURVEYED,
    Layer,
)
from infra_gis.io.review_schema import DEFAULTS, HIDDEN, REVIEW_LAYERS
from infra_gis.model.colours import KIND_COLOURS
from infra_gis.model.distress_types import ASPHALT, CODES, SEVERITIES, TYPES
from infra_gis.model.pci import NOT_RATED_COLOUR, RATINGS, UPPER_BOUND
from infra_gis.model.review import ACTIONS
from infra_gis.model.survey import GONE, KINDS, REVIEWS

PREVIOUS, OLDER = "previous", "older"
EARLIER = {PREVIOUS: "Previous survey", OLDER: "Older surveys"}
"""The entries of a project's legends that start unticked."""

COLOURS = {
    PREVIOUS: "#404040",
    OLDER: "#a0a0a0",
    GONE: "#00a087",
    **dict(zip(ACTIONS, ("#1a9850", "#d7191c", "#f28e00", "#2b6cd4"), strict=True)),
    **KIND_COLOURS,
    **{name: colour for name, (_, colour) in RATINGS.items()},
    SURVEYED: "#33a02c",
    NOT_SURVEYED: "#636363",
}
OTHER_COLOUR = "#000000"
"""For a value that the legend does not list, which must not vanish from the map."""

STROKE_MM = 0.8
"""Outlines are as wide as lines, because an area on a wall is only its outline in plan."""

THIN_MM = 0.3
"""The outline of a layer that lies behind the distresses."""

DOT_MM = 1.6
"""A dot marks each line and area, since a vertical crack, or any distress from afar, has no size in plan."""

HALO = 2.5
"""Earlier surveys and decisions are pale, and this many times as wide: they show around what is on top."""

POINT_MM = 2.6
FILL_ALPHA, BACKGROUND_ALPHA = 110, 30
"""Of 255: the imagery under a distress, and the distresses under the coverage, show through."""

SECTION_MM = 1.2
"""A section is a wide outline, which shows from afar and leaves its units their own colours."""

RATED_ALPHA = 170
"""Of 255: neighbouring ratings stay apart over imagery."""

_NULL = "{2839923C-8B7D-419E-B84B-CA2FE9B80EC7}"
"""What stands for null in a list of values in QGIS."""

_GRADES = {
    "pci_code": {_NULL: "", **{str(code): f"{code} {TYPES[code].name}" for code in CODES[ASPHALT]}},
    "severity": {_NULL: "", **dict(zip(SEVERITIES, ("Low", "Medium", "High"), strict=True))},
}


def qml(layer: Layer, kinds: Collection[str] = ()) -> str:
    """A layer's aliases, value lists and symbols.

    ``kinds`` are those of a distress layer, which its legend lists, or the PCI bases of a rated layer.
    """
    root = Element("qgis", version="3.22.0", styleCategories="Symbology|Fields|Forms|Rendering")
    root.set("simplifyDrawingHints", "0")  # Simplified, a sliver would be drawn as its bounding box.
    if layer.among(*DISTRESS_LAYERS):
        legend = {kind: name for kind, name in KINDS.items() if kind in kinds}
        _categories(root, layer, "kind", legend)
        verdicts = {_NULL: "", **{name: name.capitalize() for name in REVIEWS}}
        _choices(root, kind=KINDS, review=verdicts, **_GRADES)
    elif layer in REVIEW_LAYERS:
        _categories(root, layer, "action", ACTIONS)
        _form(root, _choices(root, action=ACTIONS, kind={_NULL: "", **KINDS}, **_GRADES))
    elif layer.among(*PCI_LAYERS):
        bound = f" ({UPPER_BOUND})" if UPPER_BOUND in kinds else ""
        tops = [100, *(least for least, _ in RATINGS.values())]
        ranges = zip(RATINGS, tops[1:], tops, strict=False)
        _categories(
            root, layer, "rating", {name: f"{name}, {low} to {top}{bound}" for name, low, top in ranges}
        )
    elif layer.among(COVERAGE):
        _categories(root, layer, "status", STATUSES)
        _choices(root, status=STATUSES)
    elif layer.geometry:
        renderer = SubElement(root, "renderer-v2", type="singleSymbol")
        _symbol(SubElement(renderer, "symbols"), "0", layer, "")
    aliases = SubElement(root, "aliases")
    for index, field in enumerate(layer.fields, 1):
        SubElement(aliases, "alias", field=field.name, index=str(index), name=field.alias)
    return tostring(root, encoding="unicode")


def _categories(root: Element, layer: Layer, field: str, legend: Mapping[str, str]) -> None:
    renderer = SubElement(root, "renderer-v2", type="categorizedSymbol", attr=field)
    categories, symbols = SubElement(renderer, "categories"), SubElement(renderer, "symbols")
    legend, earlier = {**legend, "": "No PCI" if layer.among(*PCI_LAYERS) else "Other"}, {}
    if any(one.name == "surveys_ago" for one in layer.fields):
        earlier = EARLIER | ({GONE: "Gone"} if layer.among(*DISTRESS_LAYERS) else {})
        gone = f"WHEN trend = '{GONE}' AND surveys_ago = 1 THEN '{GONE}' " * (GONE in earlier)
        ages = f"WHEN surveys_ago = 1 THEN '{PREVIOUS}' WHEN surveys_ago > 1 THEN '{OLDER}'"
        renderer.attrib |= {"attr": f"CASE {gone}{ages} ELSE {field} END", "enableorderby": "1"}
        SubElement(SubElement(renderer, "orderby"), "orderByClause", asc="0").text = "surveys_ago"
    for index, (value, label) in enumerate((legend | earlier).items()):
        shown = "false" if value in earlier else "true"
        SubElement(categories, "category", value=value, label=label, symbol=str(index), render=shown)
        _symbol(symbols, str(index), layer, value, halo=value in earlier or layer in REVIEW_LAYERS)


def _form(root: Element, fields: Element) -> None:
    """Ask for the action, fill in what the next run needs, and hide that."""
    for name in HIDDEN:
        SubElement(SubElement(fields, "field", name=name), "editWidget", type="Hidden")
    day = SubElement(SubElement(fields, "field", name="surveyed_on"), "editWidget", type="DateTime")
    formats = dict.fromkeys(("display_format", "field_format"), "yyyy-MM-dd")
    _options(SubElement(day, "config"), {"allow_null": "true", "calendar_popup": "true", **formats})
    defaults = SubElement(root, "defaults")
    for name, (expression, on_update) in DEFAULTS.items():
        SubElement(defaults, "default", field=name, expression=expression, applyOnUpdate=str(int(on_update)))
    SubElement(SubElement(root, "constraints"), "constraint", field="action", constraints="1").set(
        "notnull_strength", "1"
    )


def _choices(root: Element, **legends: Mapping[str, str]) -> Element:
    """Offer each field's values in a list, so that an edit cannot mistype one."""
    fields = SubElement(root, "fieldConfiguration")
    for name, legend in legends.items():
        widget = SubElement(SubElement(fields, "field", name=name), "editWidget", type="ValueMap")
        options = SubElement(SubElement(widget, "config"), "Option", type="Map")
        entries = SubElement(options, "Option", type="List", name="map")
        for value, label in legend.items():
            _options(entries, {label or "None": value})
    return fields


def _symbol(parent: Element, name: str, layer: Layer, value: str, *, halo: bool = False) -> None:
    colour, wide = COLOURS.get(value, OTHER_COLOUR), HALO if halo else 1
    solid, stroke = _rgba(colour, FILL_ALPHA if halo else 255), STROKE_MM * wide
    if layer.geometry == "Point":
        _marker(parent, name, solid, POINT_MM + stroke * halo)
        return
    is_line = layer.geometry == "MultiLineString"
    symbol = SubElement(parent, "symbol", name=name, type="line" if is_line else "fill")
    if is_line:
        _part(symbol, "SimpleLine", line_color=solid, line_width=stroke, capstyle="round", joinstyle="round")
    elif halo:
        _fill(symbol, solid, solid, stroke, "no")
    elif layer.among(*DISTRESS_LAYERS):
        _fill(symbol, _rgba(colour, FILL_ALPHA), solid, STROKE_MM, "solid")
    elif layer.among(SECTIONS):
        _fill(symbol, solid, solid if value else _rgba(NOT_RATED_COLOUR), SECTION_MM, "no")
    elif layer.among(*PCI_LAYERS):
        inside = _rgba(colour if value else NOT_RATED_COLOUR, RATED_ALPHA)
        _fill(symbol, inside, _rgba(OTHER_COLOUR), THIN_MM / 2, "solid" if value else "f_diagonal")
    elif value == NOT_SURVEYED:
        _fill(symbol, solid, solid, THIN_MM, "b_diagonal")
    else:
        _fill(symbol, _rgba(colour, BACKGROUND_ALPHA), solid, THIN_MM, "solid")
    if layer.among(*DISTRESS_LAYERS, *REVIEW_LAYERS):
        _marker(_part(symbol, "MarkerLine", placement="firstvertex"), f"@{name}@1", solid, DOT_MM)


def _fill(symbol: Element, inside: str, outline: str, width: float, pattern: str) -> None:
    edge = {"outline_color": outline, "outline_width": width, "joinstyle": "round"}
    _part(symbol, "SimpleFill", color=inside, style=pattern, **edge)


def _marker(parent: Element, name: str, colour: str, size: float) -> None:
    symbol = SubElement(parent, "symbol", name=name, type="marker")
    _part(symbol, "SimpleMarker", name="circle", color=colour, size=size, outline_style="no")


def _part(symbol: Element, kind: str, /, **options: object) -> Element:
    part = SubElement(symbol, "layer", {"class": kind, "enabled": "1"})
    _options(part, options)
    return part


def _options(parent: Element, options: Mapping[str, object]) -> None:
    group = SubElement(parent, "Option", type="Map")
    for name, value in options.items():
        SubElement(group, "Option", type="QString", name=name, value=str(value))


def _rgba(colour: str, alpha: int = 255) -> str:
    return ",".join(map(str, (*bytes.fromhex(colour[1:]), alpha)))
