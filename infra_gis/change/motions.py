"""The movement of the surface as observations that rigid motions can be fitted to."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.fields import Surface
from infra_gis.change.matches import Matches
from infra_gis.change.windows import group_cells
from infra_gis.geometry.rigid import (
    dot,
    fit_step,
    motion_rows,
    move,
    solve_robustly,
    spread,
    tangents,
)
from infra_gis.geometry.voxels import means, sums
from infra_gis.model.frame import Floats
from infra_gis.model.table import Table

NODES = 20_000
"""About, at most."""

PIECES, PIECE = 16, 3.0
"""That are fitted by themselves, and their square metres at most: few enough to lie between two hinges."""

BENDING = 0.002
"""Metres that a sound structure may bend by within such a piece."""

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
    parts = [Motions(xyz, normals, shift, errors, sums(node, cells.areas, count))]
    found = matches[matches.found]
    for along in tangents(found.normals):
        errors = np.full(len(found), surface.size / 12)
        parts.append(Motions(found.centres, along, (found.slides * along).sum(1), errors, 0 * errors))
    return Motions.join(parts)


def fit_rigid(motions: Motions, matrix: Floats, rounds: int = 2) -> Floats:
    """Robust, and exact also for a turn of several degrees."""
    weights = motions.errors**-2
    for number in range(rounds):
        left = motions.beyond(matrix).values
        misfit = left / motions.errors
        kept = weights / (1 + (misfit / (2.5 * spread(misfit) + 1e-9)) ** 4) if number else weights
        matrix = fit_step(motions.xyz, motions.directions, left, kept)[0] @ matrix
    return matrix


def local_fits(motions: Motions, start: Floats) -> tuple[list[tuple[Floats, Motions]], float]:
    """Small pieces with their rigid motions, and how many standard errors they usually misfit by."""
    share = min(1 / 25, PIECE / float(motions.areas.sum()))
    tree, count = KDTree(motions.xyz), min(len(motions), max(int(len(motions) * share), 30))
    fits, misfits = [], []
    for seed in np.random.default_rng(0).permutation(np.flatnonzero(motions.areas > 0))[:PIECES]:
        near = motions[np.atleast_1d(tree.query(motions.xyz[seed], count)[1])]
        fits.append((fit_rigid(near, start, 3), near))
        misfits.append(spread(near.beyond(fits[-1][0]).values / near.errors))
    return fits, float(np.median(misfits))


def distortion(motions: Motions) -> float:
    """Metres by which the scans differ in shape nearly everywhere, as those of a poor instrument do."""
    misfit, errors = local_fits(motions, np.eye(4))[1], motions.errors[motions.areas > 0]
    return max(float(np.sqrt(max(misfit**2 - 1, 0)) * np.median(errors)) - BENDING, 0.0)
