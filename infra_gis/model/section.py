"""A load-bearing cross-section found in a drawing."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
import shapely
from numpy.typing import ArrayLike, NDArray
from shapely import MultiPolygon, Polygon

Box = tuple[float, float, float, float]

TRACED = "traced"
"""The template name of a shape that no template fits."""


@dataclass(frozen=True)
class Scale:
    """The ground size of one pixel of a view, and where that figure came from.

    Attributes
    ----------
    vertical
        Metres a pixel up the section, where that differs from across it.
    unit
        The unit of the printed numbers that state none.
    """

    metres_per_pixel: float
    source: str
    vertical: float | None = None
    unit: str | None = None


@dataclass(frozen=True)
class Provenance:
    """Where a parameter's value came from, and its standard uncertainty in the value's own unit."""

    source: Literal["printed", "measured", "edited"]
    uncertainty: float | None = None


@dataclass(frozen=True)
class Dimension:
    """A printed length and its dimension line, whose ends are x0, y0, x1, y1 in pixels of the page.

    It ``governs`` the section's parameters, only bears out the ``scale``, or is in ``conflict``.
    """

    text: str
    metres: float
    ends: Box
    role: Literal["governs", "scale", "conflict"]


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

    @cached_property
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
    rotation
        Degrees anticlockwise by which the page must be turned for the section to stand upright.
    title
        The view's title, as printed.
    provenance
        For each parameter of ``shape``.
    dimensions
        The printed dimensions that were tied to their lines.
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
    rotation: float = 0.0
    title: str | None = None
    provenance: Mapping[str, Provenance] = field(default_factory=dict)
    dimensions: tuple[Dimension, ...] = ()

    @property
    def axes(self) -> NDArray[np.float64]:
        """The section's right and up as rows, in the page's pixels. The matrix is its own inverse."""
        cos, sin = np.cos(np.radians(self.rotation)), np.sin(np.radians(self.rotation))
        return np.array([[cos, sin], [sin, -cos]])

    def to_page(self, points: ArrayLike) -> NDArray[np.float64]:
        """Points of ``drawn`` in pixels of the page."""
        return np.asarray(points) @ self.axes + self.origin

    def from_page(self, points: ArrayLike) -> NDArray[np.float64]:
        return (np.asarray(points) - self.origin) @ self.axes

    @property
    def status(self) -> Literal["ok", "review"]:
        return "review" if self.reasons else "ok"
