"""The faces of a structure's elements, and the lines that they run along."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from infra_gis.geometry.triangles import Triangles
from infra_gis.model.elements import Element
from infra_gis.model.frame import Floats
from infra_gis.model.road import Road

SLOPE = 0.7
"""A face whose normal rises by more looks up, and one whose normal falls by more looks down: 45 degrees."""


def faces_of(elements: Sequence[Element]) -> Triangles:
    """All their triangles, each owned by its element's place in the sequence."""
    owners = np.repeat(np.arange(len(elements)), [len(element.mesh.triangles) for element in elements])
    return Triangles(np.concatenate([element.corners for element in elements]), owners)


def long_axis(xy: Floats) -> Road:
    """The middle line of the narrowest strip about points. It runs east, or north if it is nearer to that.

    >>> long_axis(np.array([[0, 0], [0, 9], [2, 9], [2, 0]])).centre.wkt
    'LINESTRING (1 0, 1 9)'
    """
    hull = shapely.get_coordinates(shapely.convex_hull(shapely.linestrings(xy[:, :2]))) @ [1, 1j]
    sides = np.diff(hull) / np.abs(np.diff(hull))
    along = sides[np.ptp((hull / sides[:, None]).imag, axis=1).argmin()]
    along *= np.sign(max(along.real, along.imag, key=abs))
    turned = hull / along
    middle = (turned.imag.min() + turned.imag.max()) / 2
    ends = (np.array([turned.real.min(), turned.real.max()]) + 1j * middle) * along
    return Road("axis", shapely.LineString(np.c_[ends.real, ends.imag].round(9) + 0.0))
