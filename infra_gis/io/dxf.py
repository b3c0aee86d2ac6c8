"""Write sections as closed polylines in a DXF file."""

from __future__ import annotations

import os
from collections.abc import Sequence

import ezdxf.filemanagement
import ezdxf.units
import shapely

from infra_gis.geometry.templates import describe
from infra_gis.model.section import Section

SCALED_LAYER = "SECTIONS"
UNSCALED_LAYER = "SECTIONS_IN_PIXELS_NO_SCALE"
LABEL_LAYER = "LABELS"

TEXT_SHARE = 1 / 60
"""A label's height as a share of its section's width, so that it reads at the same zoom."""

GAP_LINES = 4
"""Label heights between one section and the label of the next."""


def _label(number: int, section: Section) -> str:
    shape = section.shape or section.drawn
    unit = "m" if section.shape else "px (no scale)"
    source = "".join(letter if letter.isprintable() else "?" for letter in section.source)
    label = f"{number}: {describe(shape)}, {shape.width:.2f} x {shape.depth:.2f} {unit}"
    return f"{label}, {source} page {section.page}{', to review' if section.reasons else ''}"


def write_dxf(path: str | os.PathLike[str], sections: Sequence[Section]) -> None:
    """Stack the sections downwards from the origin, which is the top centre of the first.

    Lengths are metres. A section without a scale is in pixels, on a layer of its own, and a file that
    holds no other states no unit.
    """
    in_metres = not sections or any(section.shape for section in sections)
    document = ezdxf.filemanagement.new("R2010", units=ezdxf.units.M if in_metres else 0)
    space = document.modelspace()
    ceiling = None
    bounds = []
    for number, section in enumerate(sections, 1):
        shape, layer = (section.shape, SCALED_LAYER) if section.shape else (section.drawn, UNSCALED_LAYER)
        for name in (layer, LABEL_LAYER):
            if name not in document.layers:
                document.layers.add(name)
        left, bottom, right, top = shape.outline.bounds
        height = shape.width * TEXT_SHARE
        shift = 0.0 if ceiling is None else ceiling - top - (GAP_LINES + 2) * height
        for ring in shapely.get_rings(shapely.get_parts(shape.outline)):
            points = shapely.get_coordinates(ring)[:-1]
            points[:, 1] += shift
            space.add_lwpolyline(points.tolist(), close=True, dxfattribs={"layer": layer})
        place = {"layer": LABEL_LAYER, "insert": (left, top + shift + height)}
        space.add_text(_label(number, section), height=height, dxfattribs=place)
        ceiling = bottom + shift
        bounds.append(shapely.box(left, ceiling, right, top + shift + 2 * height))
    if bounds:  # so that the file opens with the sections in view
        left, bottom, right, top = shapely.total_bounds(bounds)
        document.set_modelspace_vport(
            max(right - left, top - bottom), ((left + right) / 2, (bottom + top) / 2)
        )
    document.saveas(os.fspath(path))
