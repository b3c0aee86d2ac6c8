"""A deck as Faltin et al. label it: each girder on its own, as a slab, a T or a tapered T."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry, Polygon

from infra_gis.geometry.templates import profile_of
from infra_gis.geometry.templates.cues import Cues
from infra_gis.geometry.templates.paper import PAPER_TEMPLATES, paper_parameters
from infra_gis.geometry.templates.parameters import Values
from infra_gis.model.section import TRACED, Box, Section, Shape

SLAB_FILL = 0.7
"""The share of its box that a girder of another template must fill in order to pass for a slab."""


@dataclass(frozen=True)
class PaperGirder:
    """One girder with its part of the slab, in page pixels with y down.

    Attributes
    ----------
    template
        The nearest of the paper's three.
    parameters
        P1 to P8, where the paper's templates describe the girder.
    """

    template: str
    box: Box
    outline: Geometry
    confidence: float = 1.0
    parameters: tuple[float, ...] | None = None


def divided(outline: Geometry, axes: Sequence[float]) -> list[Polygon]:
    """An outline cut midway between the axes of its girders."""
    left, bottom, right, top = outline.bounds
    cuts = [left, *((a + b) / 2 for a, b in pairwise(axes)), right]
    pieces = [outline & shapely.box(start, bottom, end, top) for start, end in pairwise(cuts)]
    return [max(shapely.get_parts(piece), key=shapely.area) for piece in pieces if piece.area]


def _axes(shape: Shape) -> list[float]:
    if shape.template == TRACED:
        return list(shape.outline.bounds[0] + Cues(shape.outline).axes)
    girders = (Polygon(part.rings[0]) for part in profile_of(shape).parts if part.role == "girder")
    return [girder.envelope.centroid.x for girder in girders]


def _nearest_template(shape: Shape, piece: Polygon) -> str:
    if shape.template in PAPER_TEMPLATES:
        return shape.template
    if Polygon(piece.exterior).area >= SLAB_FILL * piece.minimum_rotated_rectangle.area:
        return "slab"
    return "tapered_t" if shape.parameters.get("web_taper") else "t"


def _parameters(section: Section, piece: Polygon, index: int) -> tuple[float, ...] | None:
    """P1 to P8 of one girder. As in the paper, a value that differs between the two sides is their mean."""
    shape = section.drawn
    if alone := paper_parameters(shape, section.origin):
        return tuple(value or 0.0 for value in alone.values())
    if shape.template not in PAPER_TEMPLATES:
        return None
    p = Values(shape.parameters).of_girder(index + 1)
    inner = (p["slab_thickness"], p["slab_thickness"] + p["haunch_height"])
    first, last = index == 0, index == p.count("girders") - 1
    left = (p["flange_thickness"], p["flange_root_thickness"]) if first else inner
    right = (p["flange_thickness_right"], p["flange_root_thickness"]) if last else inner
    tip, root = np.mean([left, right], axis=0).tolist()
    x0, _, x1, _ = piece.bounds
    corners = shapely.get_coordinates(piece)
    x, y = section.to_page((x0, corners[corners[:, 0] < x0 + 1e-6, 1].max())).tolist()
    flange = (x1 - x0 - p["web_width"]) / 2 - p["web_taper"]
    return x, y, tip, root - tip, p["depth"] - root, flange, p["web_width"], p["web_taper"]


def paper_girders(sections: Iterable[Section]) -> list[PaperGirder]:
    """The girders of sections, each deck from the left."""
    girders = []
    for section in sections:
        for index, piece in enumerate(divided(section.drawn.outline, _axes(section.drawn))):
            placed = shapely.transform(piece, section.to_page)
            template, parameters = (
                _nearest_template(section.drawn, piece),
                _parameters(section, piece, index),
            )
            girders.append(PaperGirder(template, placed.bounds, placed, parameters=parameters))
    return girders
