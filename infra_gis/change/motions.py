"""The movement of the surface as observations that rigid motions can be fitted to."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from infra_gis.change.fields import Surface
from infra_gis.change.matches import Matches
from infra_gis.change.windows import group_cells
from infra_gis.geometry.rigid import dot, motion_rows, move, solve_robustly, tangents
from infra_gis.geometry.voxels import means
from infra_gis.model.frame import Floats
from infra_gis.model.table import Table

NODES = 20_000
"""About, at most."""

STATION_ERROR = 0.0005
"""Metres that a whole piece of a scan may lie off, however many points it has."""


@dataclass(frozen=True)
class Motions(Table):
    """Places that moved by ``values`` metres along ``directions``. Slides along the surface have no area."""

    xyz: Floats
    directions: Floats
    values: Floats
    errors: Floats
    areas: Floats

    def rows(self, centre: Floats) -> Floats:
        return motion_rows(self.xyz - centre, self.directions)

    def beyond(self, matrix: Floats) -> Motions:
        """What is left of them once a rigid motion is taken out."""
        return replace(self, values=self.values - dot(move(matrix, self.xyz) - self.xyz, self.directions))

    def fit(self, centre: Floats) -> tuple[Floats, Floats]:
        """The small turn about ``centre`` and the shift that most places share, and the weights it gave."""
        return solve_robustly(self.rows(centre), self.values, self.errors**-2)


def observe(surface: Surface, matches: Matches) -> Motions:
    cells, weights = surface.cells, surface.shift.weights
    spacing = max(8 * surface.size, float(np.sqrt(cells.areas.sum() / NODES)))
    node, count = group_cells(cells.xyz, cells.normals, spacing)
    xyz, normals, shift = (
        means(node, each, count, weights) for each in (cells.xyz, cells.normals, cells.shift)
    )
    errors = np.sqrt(1 / np.bincount(node, weights) + max(STATION_ERROR, surface.roughness / 5) ** 2)
    parts = [Motions(xyz, normals, shift, errors, np.bincount(node, cells.areas))]
    found = matches[matches.found]
    for along in tangents(found.normals):
        errors = np.full(len(found), surface.size / 12)
        parts.append(Motions(found.centres, along, (found.slides * along).sum(1), errors, 0 * errors))
    return Motions.join(parts)
