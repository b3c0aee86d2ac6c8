"""The link between coordinates in memory and the coordinates of the file that they came from."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pyproj

Floats = NDArray[np.floating]

EARTH_RADIUS = 6.371e6
"""Metres, the mean."""

FARTHEST = 1e11
"""No place on Earth has a larger coordinate, even in millimetres and with a zone's number before it."""


@dataclass(frozen=True)
class Frame:
    """Where the origin of the coordinates in memory lies. They are metres: x east, y north, z up.

    Attributes
    ----------
    crs
        The source's CRS without its heights, or None where neither the source nor the user states one.
    height_system
        The vertical CRS or datum, such as ``EPSG:3900`` or ``ellipsoidal``, or None.
    origin
        Easting, northing and height in the source's units, whatever the CRS's axis order. With a CRS,
        easting and northing are in its unit.
    horizontal_unit, vertical_unit
        Metres in memory per unit of the source. They include the grid scale factor where the source
        states one.
    curved
        The CRS is not true to the ground: degrees, Web Mercator, geocentric. Memory then holds a transverse
        Mercator projection about the origin, and `horizontal_unit` plays no part.

    Examples
    --------
    >>> Frame(origin=(1000.0, 2000.0, 0.0), horizontal_unit=0.5).to_source([1, 2, 3]).tolist()
    [1002.0, 2004.0, 3.0]
    """

    crs: pyproj.CRS | None = None
    height_system: str | None = None
    origin: tuple[float, float, float] = (0.0, 0.0, 0.0)
    horizontal_unit: float = 1.0
    vertical_unit: float = 1.0
    curved: bool = False

    def to_source(self, xyz: ArrayLike) -> Floats:
        """Turn points in memory, (..., 3) or (..., 2), into the source's coordinates."""
        points, origin, units = self._operands(xyz)
        return self._bend(points, inverse=True) if self.curved else points / units + origin

    def from_source(self, xyz: ArrayLike) -> Floats:
        """Turn the source's coordinates, (..., 3) or (..., 2), into metres from the origin."""
        points, origin, units = self._operands(xyz)
        return self._bend(points, inverse=False) if self.curved else (points - origin) * units

    def in_source(self, matrix: Floats) -> Floats:
        """A 4 x 4 motion in memory as one of the source's coordinates, unless the frame is curved."""
        to_memory = np.diag([self.horizontal_unit, self.horizontal_unit, self.vertical_unit, 1.0])
        to_memory[:3, 3] = -to_memory[:3, :3] @ self.origin
        return matrix if self.curved else np.linalg.inv(to_memory) @ matrix @ to_memory

    def for_maps(self) -> Frame:
        """The same frame in memory, with a CRS that a map can show: degrees in place of geocentric axes."""
        if not (self.crs and self.crs.is_geocentric):
            return self
        _, degrees, centre = self._ground
        return replace(self, crs=degrees, origin=centre, vertical_unit=1.0)

    def flat(self) -> Frame:
        """The same frame in memory, with a CRS that differs from it by only a shift and a unit."""
        if not self.curved:
            return self
        onto, _, (_, _, height) = self._ground
        assert onto.target_crs
        return Frame(onto.target_crs.to_2d(), self.height_system, (0.0, 0.0, height))

    @cached_property
    def _ground(self) -> tuple[pyproj.Transformer, pyproj.CRS, tuple[float, float, float]]:
        """The way onto the ground, the datum in degrees, and the origin's longitude, latitude and metres."""
        from pyproj import CRS, Transformer
        from pyproj.crs import GeographicCRS, ProjectedCRS
        from pyproj.crs.coordinate_operation import TransverseMercatorConversion

        assert self.crs and self.crs.geodetic_crs
        degrees = CRS(GeographicCRS(name=self.crs.geodetic_crs.name, datum=self.crs.geodetic_crs.datum))
        solid = self.crs.is_geocentric
        to_degrees = Transformer.from_crs(self.crs, degrees.to_3d() if solid else degrees, always_xy=True)
        lon, lat, height = to_degrees.transform(*self.origin)
        height *= 1.0 if solid else self.vertical_unit
        scale = 1 + height / EARTH_RADIUS
        ground = CRS(ProjectedCRS(TransverseMercatorConversion(lat, lon, 0, 0, scale), geodetic_crs=degrees))
        onto = Transformer.from_crs(self.crs, ground.to_3d() if solid else ground, always_xy=True)
        return onto, degrees, (lon, lat, height)

    def _bend(self, points: Floats, *, inverse: bool) -> Floats:
        onto, _, (_, _, height) = self._ground
        unit = 1.0 if self.crs and self.crs.is_geocentric else self.vertical_unit
        axes = points.shape[-1]
        xyz = np.zeros((3, points.size // axes))
        xyz[:axes] = points.reshape(-1, axes).T
        if inverse:
            xyz[2] = (xyz[2] + height) / unit
        xyz = np.array(onto.transform(xyz[0], xyz[1], xyz[2], direction="INVERSE" if inverse else "FORWARD"))
        if not inverse:
            xyz[2] = xyz[2] * unit - height
        return np.ascontiguousarray(xyz[:axes].T).reshape(points.shape)

    def _operands(self, xyz: ArrayLike) -> tuple[Floats, Floats, Floats]:
        points = np.asarray(xyz, dtype=np.float64)
        axes = points.shape[-1]
        units = np.array([self.horizontal_unit, self.horizontal_unit, self.vertical_unit])
        return points, np.array(self.origin[:axes]), units[:axes]
