"""What the fields of a street inventory say: IDs, widths and surfaces, and the roads that they make."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from statistics import median

import shapely

from infra_gis.errors import InputError
from infra_gis.io import pci_words as words
from infra_gis.io.crs import is_true_to_ground, unit_of
from infra_gis.io.streets import Features
from infra_gis.model.distress_types import ASPHALT, LENGTH
from infra_gis.model.pci import UNITS
from infra_gis.model.road import Road

_NUMBER = "(id|no|num|number)"
SECTION_FIELDS = (f"(pms|pave?(ment)?)?sec(t|tion)?{_NUMBER}?", f"seg(ment)?{_NUMBER}?")
ID_FIELDS = (
    *SECTION_FIELDS,
    "(facility|asset|street|st|road|rd|link|centerline|cl)id",
    "id",
    "(?!object|global|ogc|f?id$|origf|targetf).*id",
    "(street|st|road|rd|full)?name|street|road",
)
SAMPLE_FIELDS = (f"(sample(unit)?|unit|su){_NUMBER}?", "id", "name")
_WIDTH, _UNIT = "(width|wdth|wid)", "(m|ft|feet|met(er|re)s?)?"
WIDTH_FIELDS = (
    f"(pave?(d|ment)?|pvmt|surf(ace)?|road(way)?|rd|street|st|carriageway){_WIDTH}{_UNIT}",
    f"(avg|sec(tion)?|seg(ment)?|total)?{_WIDTH}{_UNIT}",
)
SURFACE_FIELDS = ("surf(ace)?(type?)?", "(pave?(ment)?|pvmt)(type?|surf(ace)?)|pavement")
"""Patterns of field names without their punctuation, the likeliest first."""

USUAL_WIDTHS_M = (2.0, 18.0)
"""The median street lies between these. Outside them, feet were probably taken for metres or the reverse."""

WIDEST_M = 100.0
"""A larger width is a code for an unknown one."""


def read_widths(features: Features, field: str | None, unit: str | None) -> tuple[list[float | None], str]:
    """Widths in metres, and the unit of bare numbers: the one given, the field name's, or the CRS's."""
    suffix = re.search(r"(ft|feet|m|met(er|re)s?)$", words.squeeze(field or ""))
    stated = unit or (suffix and words.UNIT_WORDS[suffix[0]])
    crs, place = features.crs, shapely.get_coordinates(features.shapes[0])[0]
    in_feet = bool(crs and is_true_to_ground(crs, place) and unit_of(crs) < 0.5)
    unit, widths = stated or ("ft" if in_feet else "m"), []
    for number, cell in zip(features.numbers, features.column(field), strict=True):
        match = re.fullmatch(r"(-?\d+(?:[.,]\d*)?)(\D*)", cell.replace("'", "ft"))
        own = match and words.UNIT_WORDS.get(words.squeeze(match[2]) or unit)
        if match and own and UNITS[own][0] == LENGTH:
            widths.append(float(match[1].replace(",", ".")) * UNITS[own][1])
        elif re.search(r"\d", cell):
            raise InputError(f"{features.path}: feature {number} has the {field} {cell!r}; give one number")
        else:
            widths.append(0.0)
    usual = median([width for width in widths if width > 0] or USUAL_WIDTHS_M)
    if usual >= WIDEST_M or not (stated or USUAL_WIDTHS_M[0] <= usual <= USUAL_WIDTHS_M[1]):
        fault = f"read in {unit}, the usual {field} is {usual:.1f} m"
        raise InputError(f"{features.path}: {fault}; give --width-unit m or ft, or another --width-field")
    return [width if 0 < width < WIDEST_M else None for width in widths], unit


def read_surfaces(features: Features, given: str | None) -> list[str]:
    """Each feature's surface. It is asphalt unless the inventory or the user says otherwise."""

    def surface(cell: str) -> str:
        known = given or words.UNKNOWN
        with suppress(ValueError):
            known = words.read_surface(cell) or ASPHALT
        return given or ASPHALT if known == ASPHALT else known

    cells = features.column(features.field(None, SURFACE_FIELDS, ""))
    surfaces = {cell: surface(cell) for cell in set(cells)}
    return [surfaces[cell] for cell in cells]


def join_roads(
    ids: Sequence[str],
    shapes: Sequence[shapely.Geometry],
    widths: Sequence[float | None],
    surfaces: Sequence[str],
) -> list[Road]:
    """Join the lines of each ID that meet and are alike. Chainage runs on from one part to the next."""
    groups: dict[tuple[str, float | None, str], list[shapely.Geometry]] = {}
    for name, shape, width, surface in zip(ids, shapes, widths, surfaces, strict=True):
        groups.setdefault((name, width, surface), []).extend(shapely.get_parts(shape))
    roads, ends = [], dict.fromkeys(ids, 0.0)
    for (name, width, surface), parts in groups.items():
        parts = [part for part in parts if part.geom_type == "LineString" and part.length]
        for line in parts if len(parts) == 1 else _merged(parts):
            roads.append(Road(name, line, width, surface, ends[name]))
            ends[name] = roads[-1].end_m
    return roads


def _merged(parts: Sequence[shapely.LineString]) -> list[shapely.LineString]:
    """Unbroken lines, each in the order and the direction of its first part."""
    tree, lines = (
        shapely.STRtree([part.interpolate(0.5, normalized=True) for part in parts]),
        dict[tuple[int, int], shapely.LineString](),
    )
    for line in shapely.get_parts(shapely.line_merge(shapely.MultiLineString(parts))):
        first = min(tree.query(line, "dwithin", 1e-6), default=0)
        start, end = (line.project(parts[first].interpolate(at, normalized=True)) for at in (0.25, 0.75))
        lines[first, len(lines)] = line if start <= end else line.reverse()
    return [lines[key] for key in sorted(lines)]
