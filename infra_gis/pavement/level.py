"""Which way is up in a scan that is in its sensor's own frame."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.spatial.transform import Rotation

from infra_gis.geometry.facets import fit_facets, size_for
from infra_gis.geometry.rigid import move, solve_robustly, spread, tangents, unit
from infra_gis.geometry.voxels import voxelise
from infra_gis.model.frame import Floats
from infra_gis.pavement.heights import Heights

UP = np.array([0.0, 0.0, 1.0])

FACETS = 1500
"""Pieces of surface that vote on the road's direction."""

LEVEL = np.cos(np.radians(10))
"""A road within this angle of level is on a grade, and is left as it is."""

ALIKE = np.cos(np.radians(12))
"""Facets within this angle lie the same way."""

GROUND_SHARE = 0.4
"""Level ground with this share of the votes of the commonest direction is the road. The rest is walls."""

UPRIGHT = np.cos(np.radians(65))
"""A road tilted further than this says nothing about which side of it is up."""

SENSOR_HEIGHT = (0.25, 5.0)
"""Metres from a road to a sensor that is held, or carried on a vehicle."""

OBJECT = 0.4
"""Metres off the road. What stands this far out, with steep sides, is a car or a wall and no pothole."""

CLEARLY = 4.0
"""How many times more relief one side must have than the other."""


def _relief(centres: Floats, normals: Floats, up: Floats) -> tuple[int, float, bool]:
    """Whether the relief speaks for ``up`` (1) or against it (-1), the road's height, and whether the origin
    stands over or near the scan."""
    x, y = (centres @ axis for axis in tangents(up))
    heights, flat = centres @ up, np.abs(normals @ up)
    over = np.hypot(x.mean(), y.mean()) < 2 * max(abs(np.median(heights)), np.hypot(x.std(), y.std()))
    x, y = ((along - along.mean()) / (along.std() + 1e-9) for along in (x, y))
    rows = np.column_stack([np.ones(len(x)), x, y])
    outer = np.hypot(x, y) >= np.quantile(np.hypot(x, y), 0.7)  # A pothole may fill all the rest.
    off = heights - rows @ solve_robustly(rows, heights, outer + 1e-6 * (flat > ALIKE), 6)[0]
    objects = off[(np.abs(off) > OBJECT) & (flat < UPRIGHT)]
    marks = objects if len(objects) > 0.01 * len(off) else -off[np.abs(off) > 4 * spread(off[outer])]
    above, below = (np.square(marks[side]).sum() for side in (marks > 0, marks < 0))
    verdict = int(above > CLEARLY * below) - int(below > CLEARLY * above)
    return verdict, float(np.median(heights[flat >= min(ALIKE, flat.max())])), bool(over)


def find_up(xyz: Floats, stations: Floats) -> Floats:
    """The direction from the road into the air, from a sample of points and where the scanner stood.

    A pothole from below is a mound, so relief alone never overrules the file's z axis. It takes a sensor on
    the other side as well, which in a camera's frame is the origin.
    """
    facets = fit_facets(xyz, voxelise(xyz, size_for(xyz, FACETS))[0])
    normals = facets.normals
    voters = np.vstack([UP, normals[:: len(normals) // 300 + 1]])
    votes = (np.abs(voters @ normals.T) > ALIKE).sum(1)
    up = UP if votes[0] >= GROUND_SHARE * votes.max() else voters[votes.argmax()]
    for _ in range(3):
        along = normals @ up
        up = unit((np.sign(along) * (np.abs(along) > ALIKE)) @ normals + 1e-9 * up)
    up = up if up[2] >= 0 else -up
    relief, height, over = _relief(facets.centres, normals, up)
    placed = stations[np.abs(stations).sum(1) > 0]
    sensor = float(np.median(placed @ up)) - height if len(placed) else -height
    side = np.sign(sensor) * (over and SENSOR_HEIGHT[0] < abs(sensor) < SENSOR_HEIGHT[1])
    if (side < 0 and relief < 0) if up[2] > UPRIGHT else (side or relief) < 0:
        return -up
    return UP if up[2] > LEVEL else up


def levelling(up: Floats) -> Floats:
    """The 4 x 4 matrix of the least turn about the origin that brings ``up`` onto z.

    >>> (levelling(np.array([0.0, 1.0, 0.0]))[:3, :3] @ [0, 1, 0]).round(9).tolist()[2]
    1.0
    """
    matrix = np.eye(4)
    matrix[:3, :3] = Rotation.align_vectors([UP], [up])[0].as_matrix()
    return matrix


@dataclass(frozen=True)
class Tilt:
    """The way between a scan's own frame and the level one, in which the road has these ``heights``."""

    matrix: Floats
    heights: Heights

    @property
    def on_edge(self) -> bool:
        return bool(abs(self.matrix[2, 2]) < UPRIGHT)

    @cached_property
    def _height(self) -> float:
        return float(np.median([np.nanmean(block) for block in self.heights.blocks.values()]))

    def unlevelled(self, shape: shapely.Geometry) -> shapely.Geometry:
        """A shape without heights is first laid at the road's mean height."""
        solid = shapely.force_3d(shape, self._height)
        return shapely.transform(solid, lambda xyz: move(self.matrix.T, xyz), include_z=True)

    def levelled(self, shape: shapely.Geometry) -> shapely.Geometry:
        """From the plan of the scan's own frame."""

        def turn(xy: Floats) -> Floats:
            z = (self._height - xy @ self.matrix[2, :2]) / self.matrix[2, 2]
            return move(self.matrix, np.column_stack([xy, z]))[:, :2]

        return shapely.transform(shape, turn)
