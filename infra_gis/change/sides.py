"""Which side of the surface is air, since that tells a spall from a bulge."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.cells import Cells
from infra_gis.change.sheets import Sheets
from infra_gis.geometry.rigid import dot, unit
from infra_gis.geometry.voxels import Integers, means, quantiles, sums
from infra_gis.model.frame import Floats
from infra_gis.model.survey import Distress

GUESSED, UNKNOWN = "the shape of the scene", "nothing"

UNDECIDED = 0.3
"""Of a vote. A lone smooth wall gets less by chance."""

WRAPPED = 0.25
"""Of a lone upright surface: the share that must face across the rest, for it to be a pier and no wall."""

SOFFIT = 6.0
"""Square metres. A smaller one is the top of something."""

SURROUNDINGS = 600
"""Places of the whole scene against which each piece of surface is found hollow or not."""

CLEAR_SKEW, CLEAR_HOLLOW, GROUND = 0.03, 0.15, 2.5
"""What counts as one vote. Joints and pits go into a surface, so that a cell's points reach further that way
by about this share of their range; a vault is about this hollow; and open level surface is usually ground."""


def _by_shape(xyz: Floats, normals: Floats, sheet: Integers, areas: Floats) -> Floats:
    """A vote for each sheet. What a scanner sees lies in front of a surface more than behind it."""
    count = sheet.max() + 1
    chosen = np.searchsorted(np.cumsum(areas), np.linspace(0, areas.sum(), SURROUNDINGS + 2)[1:-1])
    others, upright = xyz[chosen], np.abs(normals[:, 2]) < 0.5
    ahead = normals @ others.T - dot(normals, xyz)[:, None]
    squared = dot(xyz, xyz)[:, None] + dot(others, others) - 2 * xyz @ others.T + 0.25
    alone = upright[chosen].mean() > 0.95
    # A wall or a pier faces the ground or the roof that was seen beside it, whichever way it curves.
    walls = upright & ~alone
    squared -= walls[:, None] * (xyz[:, 2:] - others[:, 2]) ** 2
    counted = np.where(walls[:, None], ~upright[chosen] / (squared - 0.2) ** 2, 1 / squared)
    hollow = means(sheet, (counted * ahead / np.sqrt(squared)).sum(1) / counted.sum(1), count, areas)
    if alone:
        # With neither, it is a pier seen from outside, or else a wall that may curve either way.
        wrapped = np.linalg.eigvalsh((normals.T * areas) @ normals / areas.sum())[1] > WRAPPED
        return -hollow / CLEAR_HOLLOW / 2 * wrapped
    up = means(sheet, normals[:, 2], count, areas)
    ground = (np.abs(up) > 0.93) & (np.abs(hollow) < 0.12)
    rising = up * (hollow * np.sign(up) > -0.03)
    # A wide level sheet with walls that hang from it, and none that stand on it, is a soffit.
    beside = (upright[chosen] & (squared < 1.5)) * np.sign(others[:, 2] - xyz[:, 2:])
    above, below = (means(sheet, (beside == way).any(1), count, areas) for way in (1, -1))
    soffit = (below > 0.05) & (above < below / 3) & (sums(sheet, areas, count) > SOFFIT)
    return np.where(
        ground, np.where(soffit, -1, GROUND) * up, (hollow / CLEAR_HOLLOW).clip(-1.5, 1.5) + rising
    )


def face_the_air(cells: Cells, found: Sheets, stations: Floats) -> tuple[Cells, str, np.ndarray]:
    """Turn the normals toward the scanner.

    Also says what that rests on for most of the surface, and for which cells nothing shows it.
    """
    xyz, normals, sheet, node, signs = found.xyz, found.normals, found.sheet, found.node, found.signs
    node_areas, sheets = found.areas, sheet.max() + 1
    unknown = np.zeros(sheets, bool)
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
        unknown = np.abs(votes) < UNDECIDED
        if node_areas[unknown[sheet]].sum() > node_areas.sum() / 2:
            basis = UNKNOWN
        # Cracks are sought inward, and surfaces more often lose than gain.
        shifts = (signs * cells.shift).astype(float)
        shifts -= quantiles(sheet[node], shifts, sheets, [0.5])[0][sheet[node]]
        votes = np.where(unknown, -sums(sheet[node], shifts**3, sheets), votes)
    signs = (signs * np.where(votes < 0, -1, 1)[sheet][node]).astype(np.float32)
    kept = signs[:, None] > 0
    below, above = np.where(kept, cells.below, cells.above), np.where(kept, cells.above, cells.below)
    normals, shift = cells.normals * signs[:, None], cells.shift * signs
    return replace(cells, normals=normals, shift=shift, below=below, above=above), basis, unknown[sheet][node]


def from_either_side(distress: Distress) -> Distress:
    """What can be said of a distress where nothing shows which side is air."""
    why = "nothing shows which side is air, and --scanner settles it"
    if distress.kind in ("spalling", "bulge"):
        return replace(distress, kind="anomaly", note=f"a spall or a bulge: {why}")
    if distress.rotation_deg:
        note = f"turned {abs(distress.rotation_deg):.2f}° and opens either face: {why}"
        return replace(distress, rotation_deg=None, note=note)
    return distress
