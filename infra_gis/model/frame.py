"""The link between coordinates in memory and the coordinates of the file that they came from."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

if TYPE_CHECKING:
    import pyproj

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Frame:
    """Where the origin of the coordinates in memory lies. They are metres: x east, y north, z up.

    Attributes
    ----------
    crs
        The horizontal, projected CRS, or None where neither the source nor the user states one.
    height_system
        The vertical CRS or datum, such as ``EPSG:3900``, or None.
    origin
        Easting, northing and height in the source's units, whatever the CRS's axis order. With a CRS,
        easting and northing are in its unit.
    horizontal_unit, vertical_unit
        Metres in memory per unit of the source. They include the grid scale factor where the source
        states one.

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

    def to_source(self, xyz: ArrayLike) -> Floats:
        """Turn points in memory, (..., 3) or (..., 2), into the source's coordinates."""
        points, origin, units = self._operands(xyz)
        return points / units + origin

    def from_source(self, xyz: ArrayLike) -> Floats:
        """Turn the source's coordinates, (..., 3) or (..., 2), into metres from the origin."""
        points, origin, units = self._operands(xyz)
        return (points - origin) * units

    def _operands(self, xyz: ArrayLike) -> tuple[Floats, Floats, Floats]:
        points = np.asarray(xyz, dtype=np.float64)
        axes = points.shape[-1]
        units = np.array([self.horizontal_unit, self.horizontal_unit, self.vertical_unit])
        return points, np.array(self.origin[:axes]), units[:axes]
