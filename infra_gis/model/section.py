"""A load-bearing cross-section found in a drawing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
import shapely
from shapely import MultiPolygon, Polygon

Box = tuple[float, float, float, float]

TRACED = "traced"
"""The template name of a shape that no template fits."""


@dataclass(frozen=True)
class Scale:
    """The ground size of one pixel of a page, and where that figure came from."""

    metres_per_pixel: float
    source: str


@dataclass(frozen=True)
class Shape:
    """An outline, y up from the top centre of the deck, with the template and parameters that give it."""

    template: str
    parameters: Mapping[str, float]
    outline: Polygon | MultiPolygon

    @property
    def width(self) -> float:
        left, _, right, _ = self.outline.bounds
        return float(right - left)

    @property
    def depth(self) -> float:
        """The greatest vertical depth through the member, whatever the crossfall."""
        _, bottom, _, top = self.outline.bounds
        xs = np.unique(shapely.get_coordinates(self.outline)[:, 0])
        ends = np.stack([np.c_[xs, np.full_like(xs, y)] for y in (bottom - 1, top + 1)], axis=1)
        cuts = shapely.bounds(shapely.intersection(shapely.linestrings(ends), self.outline))
        return float(np.nanmax(cuts[:, 3] - cuts[:, 1]))

    @property
    def area(self) -> float:
        return float(self.outline.area)


@dataclass(frozen=True)
class Section:
    """A cross-section and its place in a drawing.

    Attributes
    ----------
    source, page
        The drawing's file name, and the page counted from 1.
    box
        x0, y0, x1, y1 as fractions of the page as a viewer shows it, origin top left.
    origin
        The top centre of the deck on the page, in pixels from the top left corner.
    drawn
        The shape in pixels, as it was fitted.
    shape
        The shape in metres, with a user's edits; None without a scale.
    reasons
        Why a person must review the section; empty when it is ``ok``.
    edited
        The names of the parameters that a user changed after the fit.
    """

    source: str
    page: int
    box: Box
    origin: tuple[float, float]
    drawn: Shape
    shape: Shape | None = None
    scale: Scale | None = None
    reasons: tuple[str, ...] = ()
    edited: tuple[str, ...] = ()
    method: str = "default"

    @property
    def status(self) -> Literal["ok", "review"]:
        return "review" if self.reasons else "ok"
