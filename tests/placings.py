"""One site on the ground, stated on several maps. The way there uses PROJ alone, and none of the product."""

from typing import NamedTuple

import laspy
import numpy as np
import pytest
from pyproj import CRS, Transformer

GROUND = CRS("+proj=tmerc +lat_0=40.7 +lon_0=-73.9 +datum=NAD83")
US_FOOT = 1200 / 3937

GRID = 4e-4
"""How far from the ground a length may be on the grids used here, which are taken as they are."""


class Placing(NamedTuple):
    """A turn in degrees and a shift in metres on the ground, then a map with metres per unit of height."""

    crs: int | None = None
    turn: float = 0.0
    shift: tuple[float, float, float] = (0.0, 0.0, 0.0)
    unit: float = 1.0
    shuffled: bool = False

    def __call__(self, points):
        points = np.array(points, float)
        flat = (points[:, :2] @ [1, 1j]) * np.exp(1j * np.radians(self.turn)) + complex(*self.shift[:2])
        if self.crs:
            way = Transformer.from_crs(GROUND, self.crs, always_xy=True)
            points[:, :2] = np.transpose(way.transform(flat.real, flat.imag))
        else:
            points[:, :2] = np.c_[flat.real, flat.imag] / self.unit
        points[:, 2:] = (points[:, 2:] + self.shift[2]) / self.unit
        return points

    def save(self, path, points):
        """As LAS, to a hundredth of a millimetre."""
        order = np.random.default_rng(0).permutation(len(points)) if self.shuffled else slice(None)
        points, header = points[order], laspy.LasHeader(version="1.4", point_format=7)
        xyz, flat = self(points.xyz), 1e-10 if self.crs == 4269 else 1e-5 / self.unit
        header.offsets, header.scales = xyz.mean(0), np.array([flat, flat, 1e-5 / self.unit])
        if self.crs:
            header.add_crs(CRS(self.crs))
        cloud = laspy.LasData(header)
        cloud.xyz = xyz
        if points.intensity is not None:
            cloud.intensity = points.intensity.astype(np.uint16)
        if points.colour is not None:
            cloud.red, cloud.green, cloud.blue = points.colour.T.astype(np.uint16) * 257
        cloud.write(path)
        return path

    def grid(self, pixel, corner=(0.0, 0.0)):
        """The transform of an image whose top left corner lies at ``corner`` on the ground."""
        origin, right, down = self(np.add(corner, [(0, 0), (1, 0), (0, -1)]))
        return tuple(np.c_[(right - origin) * pixel, (down - origin) * pixel, origin].ravel())


PLAIN = Placing(26918, shift=(0, 0, 20))

PLACINGS = {
    "utm, moved and turned": Placing(26918, 127, (311.37, -95.11, 1843.2)),
    "us feet, shuffled": Placing(2263, 45, (7.013, 3.3, 20), US_FOOT, shuffled=True),
    "web mercator": Placing(3857, 270, (0.21, 0.4, -3)),
    "degrees": Placing(4269, -161, (-40.5, 12.07, 20)),
}


def assert_alike(found, expected, **shares):
    """The same kinds and severities, with each of the named sizes within its share."""
    pair = [sorted(each, key=lambda one: (one.kind, one.width_m or 0)) for each in (found, expected)]
    assert [(one.kind, one.severity) for one in pair[0]] == [(one.kind, one.severity) for one in pair[1]]
    for field, share in shares.items():
        own, other = ([getattr(one, field) or 0 for one in each] for each in pair)
        assert own == pytest.approx(other, rel=share), f"{field}: {own} for {other}"
