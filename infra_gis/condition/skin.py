"""The surface of a model that a scanner could see, and a scan's points laid against it."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from infra_gis.geometry.facets import fit_facets
from infra_gis.geometry.rigid import dot, move, unit
from infra_gis.geometry.solids import SLOPE, faces_of
from infra_gis.geometry.triangles import Triangles, spread_over
from infra_gis.geometry.voxels import group, means, sums, voxelise
from infra_gis.model.departures import END, LEDGE, LEFT, RIGHT, TOP, UNDERSIDE, Skin
from infra_gis.model.elements import Structure
from infra_gis.model.frame import Floats

CELL_M, MOST_CELLS = 0.15, 400_000
"""The cells that a surface is compared in, which grow on a structure that would have more."""

CONTACT_M = 0.01
"""A face with another element this close in front of it cannot be seen."""

SPACING_M, MOST_POINTS, BATCH = 0.05, 3_000_000, 100_000
"""A scan is thinned to this, or further to stay within memory. Planes are fitted to a batch at a time."""

NEAR_M = 2.5
"""Points further from the model are dropped. A misplacement is looked for within this."""

PARALLEL = np.cos(np.radians(15))
"""A scanned surface can be a drawn face only if the two agree in direction within this."""

BESIDE_M, BESIDE_SHARE = 0.01, 0.05
"""How far past a face's edge a point still lies over it: this, and a share of its distance."""


class Cloud(NamedTuple):
    """Points about ``spacing`` apart, each with the normal of its neighbours' plane, or zero if none fits."""

    xyz: Floats
    normals: Floats
    spacing: float
    noise: float

    def moved(self, matrix: Floats) -> Cloud:
        return self._replace(xyz=move(matrix, self.xyz), normals=self.normals @ matrix[:3, :3].T)

    def some(self, chosen: np.ndarray) -> Cloud:
        return self._replace(xyz=self.xyz[chosen], normals=self.normals[chosen])


class Matches(NamedTuple):
    """The points that lie over a face: their numbers, their feet on it, its normal, and metres outward."""

    points: np.ndarray
    feet: Floats
    normals: Floats
    distances: Floats


def on_top(faces: Triangles, xyz: Floats, normals: Floats) -> np.ndarray:
    """Whether places on the faces are open to the sky."""
    top = normals[:, 2] > SLOPE
    top[top] = ~(faces.highest(xyz[top])[1] - xyz[top, 2] > CONTACT_M)
    return top


def make_skin(structure: Structure) -> tuple[Triangles, Skin]:
    """The triangles that are not wholly against another element, and the cells of what is exposed."""
    faces = faces_of(structure.elements)
    size = max(CELL_M, np.sqrt(sum(each.mesh.area for each in structure.elements) / MOST_CELLS))
    xyz, triangle, area = spread_over(faces.corners, size / 2)
    normals, owners = faces.normals[triangle], faces.owners[triangle]
    way = (np.rint(1.5 * normals).astype(np.int64) + 2) @ [1, 5, 25]
    cell, first = group((voxelise(xyz, size)[0] * len(structure.elements) + owners) * 125 + way)
    xyz, normals = (means(cell, values, len(first), area) for values in (xyz, normals))
    normals, owners = unit(normals), owners[first]
    exposed = faces.nearest(xyz + CONTACT_M * normals, 1.0, other_than=owners).distance > 0
    shown = np.unique(triangle[exposed[cell]])
    xyz, normals, owners = xyz[exposed], normals[exposed], owners[exposed]
    areas = sums(cell, area, len(first))[exposed]

    ahead = structure.axis.direction(structure.axis.locate(xyz)[0])
    rightward = normals[:, 0] * ahead[:, 1] - normals[:, 1] * ahead[:, 0]
    tests = {
        TOP: on_top(faces, xyz, normals),
        LEDGE: normals[:, 2] > SLOPE,
        UNDERSIDE: normals[:, 2] < -SLOPE,
        END: np.abs(dot(normals[:, :2], ahead)) > np.abs(rightward),
        RIGHT: rightward > 0,
    }
    skin = Skin(xyz, normals, areas, owners, np.select([*tests.values()], [*tests], LEFT), float(size))
    return Triangles(faces.corners[shown], faces.owners[shown]), skin


def thin(chunks: Iterable[Floats], faces: Triangles) -> tuple[Floats, float]:
    """One point of each voxel near the faces, and the voxels' size. Memory does not grow with the scan."""
    kept: list[Floats] = [np.empty((0, 3))]
    size = SPACING_M

    def merged() -> Floats:
        xyz = np.concatenate(kept)
        return xyz[voxelise(xyz, size)[1]]

    for chunk in chunks:
        xyz = chunk[voxelise(chunk, size)[1]]
        coarse, first = voxelise(xyz, NEAR_M / 8)
        kept.append(xyz[(faces.nearest(xyz[first], NEAR_M).triangle >= 0)[coarse]])
        if sum(map(len, kept)) > 2 * MOST_POINTS:
            kept = [merged()]
            while len(kept[0]) > MOST_POINTS:
                size *= np.sqrt(2)
                kept = [merged()]
    return merged(), float(size)


def with_planes(xyz: Floats, size: float) -> Cloud:
    """Fit planes in slices across the points' longer side."""
    xyz = xyz[np.argsort(xyz[:, np.ptp(xyz, axis=0).argmax()], kind="stable")]
    normals, extents = [], []
    for batch in np.array_split(xyz, len(xyz) // BATCH + 1):
        facets = fit_facets(batch, np.arange(len(batch)))
        normals.append(facets.normals * facets.flat[:, None])
        extents.append(np.c_[facets.extents[:, 0], facets.density(facets.counts)][facets.flat])
    noise, density = np.median(np.concatenate(extents), axis=0) if any(map(len, extents)) else (0.0, np.inf)
    return Cloud(xyz, np.concatenate(normals), max(size, float(density**-0.5)), float(noise))


def match(faces: Triangles, cloud: Cloud, reach: float) -> Matches:
    """Each point against the nearest face that is parallel to its own plane, if it lies over that face."""
    flat = np.flatnonzero(cloud.normals.any(axis=1))
    triangle, feet, _ = faces.nearest(cloud.xyz[flat], reach, parallel=(cloud.normals[flat], PARALLEL))
    normals, away = faces.normals[triangle], cloud.xyz[flat] - feet
    heights = dot(away, normals)
    beside = np.linalg.norm(away - heights[:, None] * normals, axis=1)
    over = (triangle >= 0) & (beside <= BESIDE_M + BESIDE_SHARE * np.abs(heights))
    return Matches(flat[over], feet[over], normals[over], heights[over])


def oriented(xyz: Floats, normals: Floats, size: float) -> Floats:
    """(n, 6): places that are within a few times ``size`` of each other only if they also face alike."""
    return np.c_[xyz, 4 * size * normals]
