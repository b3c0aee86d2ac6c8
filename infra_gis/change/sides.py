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

CLEAR_SKEW = 0.12
"""Joints and pits go into a surface. Heights that are this skewed say so more surely than its shape."""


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
        return -hollow  # With neither floor nor roof, it is a pier seen from outside.
    ground = (np.abs(up) > 0.93) & (np.abs(hollow) < 0.12)
    return np.where(ground, up, hollow)


def face_the_air(cells: Cells, found: Sheets, stations: Floats) -> tuple[Cells, str]:
    """Turn the normals toward the scanner, and say what that rests on for most of the surface."""
    xyz, normals, sheet, node, signs = found.xyz, found.normals, found.sheet, found.node, found.signs
    node_areas, count, sheets = found.areas, len(xyz), sheet.max() + 1
    if len(stations):
        toward = stations[KDTree(stations).query(xyz)[1]] - xyz
        votes, basis = means(sheet, dot(normals, unit(toward)), sheets, node_areas), "the scanner's position"
    else:
        skews = means(node, cells.skew * signs, count, cells.counts[:, 0].astype(float))
        skew = means(sheet, skews.clip(-1, 1), sheets)
        lean = means(sheet, np.sign(skews), sheets) * np.sqrt(np.bincount(sheet))
        textured = (np.abs(skew) > CLEAR_SKEW) & (np.abs(lean) > 5)
        votes = np.where(textured, -skew, _by_shape(xyz - xyz.mean(0), normals, sheet, node_areas))
        mostly = node_areas[textured[sheet]].sum() > node_areas.sum() / 2
        basis = "the surface's texture" if mostly else GUESSED
    signs = (signs * np.where(votes < 0, -1, 1)[sheet][node]).astype(np.float32)
    kept = signs[:, None] > 0
    below, above = np.where(kept, cells.below, cells.above), np.where(kept, cells.above, cells.below)
    turned = {
        "normals": cells.normals * signs[:, None],
        "shift": cells.shift * signs,
        "skew": cells.skew * signs,
    }
    return replace(cells, below=below, above=above, **turned), basis
