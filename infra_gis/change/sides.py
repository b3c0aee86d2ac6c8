"""Which side of the surface is air, since that tells a spall from a bulge."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.cells import Cells
from infra_gis.change.sheets import Sheets
from infra_gis.geometry.rigid import dot, unit
from infra_gis.geometry.voxels import Integers, means
from infra_gis.model.frame import Floats

GUESSED = "the shape of the scene"

SURROUNDINGS = 600
"""Places of the whole scene against which each piece of surface is found hollow or not."""

CLEAR_SKEW, CLEAR_HOLLOW, GROUND = 0.03, 0.15, 2.5
"""What counts as one vote. Joints and pits go into a surface, so that a cell's points reach further that way
by about this share of their range; a vault is about this hollow; and open level surface is usually ground."""


def _by_shape(xyz: Floats, normals: Floats, sheet: Integers, areas: Floats) -> Floats:
    """A vote for each sheet. What a scanner sees lies in front of a surface more than behind it."""
    count = sheet.max() + 1
    others = xyz[np.searchsorted(np.cumsum(areas), np.linspace(0, areas.sum(), SURROUNDINGS + 2)[1:-1])]
    ahead = normals @ others.T - dot(normals, xyz)[:, None]
    squared = dot(xyz, xyz)[:, None] + dot(others, others) - 2 * xyz @ others.T + 0.25
    hollow = means(sheet, (ahead / squared**1.5).sum(1) / (1 / squared).sum(1), count, areas)
    up = means(sheet, normals[:, 2], count, areas)
    upright = np.abs(normals[:, 2]) < 0.5
    if areas[upright].sum() > 0.95 * areas.sum():
        return -hollow / CLEAR_HOLLOW / 2  # With neither floor nor roof, it is a pier seen from outside.
    ground = (np.abs(up) > 0.93) & (np.abs(hollow) < 0.12)
    return np.where(ground, GROUND * up, (hollow / CLEAR_HOLLOW).clip(-1.5, 1.5))


def face_the_air(cells: Cells, found: Sheets, stations: Floats) -> tuple[Cells, str]:
    """Turn the normals toward the scanner, and say what that rests on for most of the surface."""
    xyz, normals, sheet, node, signs = found.xyz, found.normals, found.sheet, found.node, found.signs
    node_areas, sheets = found.areas, sheet.max() + 1
    if len(stations):
        toward = stations[KDTree(stations).query(xyz)[1]] - xyz
        votes, basis = means(sheet, dot(normals, unit(toward)), sheets, node_areas), "the scanner's position"
    else:
        skews = signs[:, None] * (cells.above - cells.below) / (cells.above + cells.below + 1e-9)
        skew = means(sheet[node], skews.mean(1), sheets)
        chance = 0.6 / np.sqrt(np.bincount(sheet[node]))
        texture = (skew.clip(-chance, chance) - skew) / CLEAR_SKEW
        votes = texture + _by_shape(xyz - xyz.mean(0), normals, sheet, node_areas)
        clear = (texture * np.sign(votes) > 0.5)[sheet]
        mostly = node_areas[clear].sum() > node_areas.sum() / 2
        basis = "the surface's texture" if mostly else GUESSED
    signs = (signs * np.where(votes < 0, -1, 1)[sheet][node]).astype(np.float32)
    kept = signs[:, None] > 0
    below, above = np.where(kept, cells.below, cells.above), np.where(kept, cells.above, cells.below)
    normals, shift = cells.normals * signs[:, None], cells.shift * signs
    return replace(cells, normals=normals, shift=shift, below=below, above=above), basis
