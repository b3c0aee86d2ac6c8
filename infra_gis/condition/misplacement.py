"""The one rigid motion, if there is one, that explains how a scan lies off its model."""

from __future__ import annotations

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

from infra_gis.condition.skin import NEAR_M, Cloud, Matches, match, on_top, oriented
from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.rigid import FREE, dot, fit_step, move, rigid_matrix, scaled_rows, spread
from infra_gis.geometry.solids import SLOPE
from infra_gis.geometry.triangles import Triangles
from infra_gis.model.departures import Misplacement, Skin
from infra_gis.model.frame import Floats
from infra_gis.model.road import Road

FITTED, SEARCHED, FEWEST = 10_000, 600, 30
"""Points that the fit uses, that the search for its start uses, and that are too few to fix a direction."""

STEP_M, GOOD_ENOUGH = 0.05, 0.95
"""The search's step. The least shift that lays this share of the best one's points on the model is taken."""

REACH_M = 0.3
"""How far from its face a point counts in the fit."""

EXPLAINED, LEFT_OVER = 2 / 3, 0.15
"""A motion must lay this share of the surface, or of the deck, on the model, to within this share of how far
it moves it. A sag leaves more than that over."""

SPOILT = 0.08
"""A motion that takes this share of the surface off the model on which it lay is a change of shape."""

DECK_M, DECK_WEIGHT = 0.6, 5.0
"""Level faces within this of the top are the deck's. They count so much more for the height, since a girder's
depth differs from its drawing by more than a slab's thickness does."""

BOTH_WAYS = 0.1
"""The share of the faces that must look the other way for a shift to be told from a thickness."""


def _lying_on(faces: Triangles, cloud: Cloud, bare: bool) -> int:
    """How many points lie about on their faces, or on the top as surfacing would."""
    found = match(faces, cloud, REACH_M)
    surfacing = on_top(faces, found.feet, found.normals) & (found.distances > 0) & (not bare)
    return int(((np.abs(found.distances) < STEP_M) | surfacing).sum())


def _search(faces: Triangles, cloud: Cloud, directions: Floats, bare: bool) -> Floats:
    """A shift that brings the fit within reach, one direction at a time."""
    shift, steps = np.zeros(3), np.array(sorted(np.arange(-NEAR_M, NEAR_M, STEP_M), key=abs))
    for direction in (*directions, *directions):
        shift -= direction * (shift @ direction)
        moved = (cloud._replace(xyz=cloud.xyz + shift + step * direction) for step in steps)
        scores = np.array([_lying_on(faces, each, bare) for each in moved])
        shift += direction * steps[np.argmax(scores >= GOOD_ENOUGH * scores.max())]
    return shift


def _bearing(faces: Triangles, cloud: Cloud, bare: bool) -> Matches:
    """The matches that show where the structure is: surfacing does not."""
    found = match(faces, cloud, REACH_M)
    kept = ~on_top(faces, found.feet, found.normals) | bare
    return Matches(*(each[kept] for each in found))


def _of_deck(faces: Triangles, found: Matches) -> np.ndarray:
    return (np.abs(found.normals[:, 2]) > SLOPE) & (faces.highest(found.feet)[1] - found.feet[:, 2] < DECK_M)


def _fit(faces: Triangles, cloud: Cloud, matrix: Floats, tolerance: float, bare: bool) -> Floats:
    scale = REACH_M / 2
    for _ in range(30):
        moved = cloud.moved(matrix)
        points, _, normals, distances = found = _bearing(faces, moved, bare)
        if len(points) < FEWEST:
            break
        # Height follows the faces that agree most. Sides keep their spread, to centre thick webs.
        sides, scales = np.abs(normals[:, 2]) < SLOPE, np.full(len(points), max(scale, tolerance / 2))
        scales[sides] = np.maximum(scales[sides], 2 * spread(distances[sides]))
        weights = np.where(_of_deck(faces, found), DECK_WEIGHT, 1) / (1 + (distances / scales) ** 2) ** 2
        step, length = fit_step(moved.xyz[points], normals, -distances, weights)
        matrix, scale = step @ matrix, scale / 1.5
        if scale < tolerance / 2 and length < tolerance / 200:
            break
    return matrix


def _explains(faces: Triangles, found: Matches, removed: Floats, tolerance: float) -> bool:
    """Whether a motion accounts for the distances of some faces, of which it has ``removed`` this much."""
    if len(removed) < FEWEST:
        return False
    places = oriented(found.feet, found.normals, 1.0)
    after = np.median(found.distances[k_nearest(KDTree(places), places, 9)[1]], axis=1)
    before, after = np.abs(after + removed), np.abs(after)
    if (before > REACH_M).mean() > 0.5:
        return True
    explained = after <= max(tolerance / 4, LEFT_OVER * float(np.median(np.abs(removed))))
    spoilt = (before < tolerance / 2) & (after > before + tolerance / 2)
    deck = explained[_of_deck(faces, found)]
    share = max(explained.mean(), deck.mean() if len(deck) >= FEWEST else 0)
    return bool(share >= EXPLAINED and spoilt.mean() < SPOILT)


def find_misplacement(
    faces: Triangles, skin: Skin, axis: Road, cloud: Cloud, tolerance: float, bare: bool
) -> tuple[Floats, Misplacement]:
    """The matrix that lays the scan on the model, and the misplacement that this takes out.

    Height and plan are judged apart, so that a sag does not hide a shift to the side.
    """
    middle = np.average(skin.xyz, axis=0, weights=skin.areas)
    east, north = axis.direction(axis.locate(middle)[0]).tolist()
    directions = np.array([[0, 0, 1], [north, -east, 0], [east, north, 0]])
    flat = np.flatnonzero(cloud.normals.any(axis=1))
    cloud = cloud.some(np.random.default_rng(0).permutation(flat)[:FITTED])
    start = rigid_matrix(
        np.zeros(3), _search(faces, cloud.some(np.arange(len(flat))[:SEARCHED]), directions[:2], bare)
    )
    matrix = _fit(faces, cloud, start, tolerance, bare)
    found = _bearing(faces, cloud.moved(matrix), bare)
    if len(found.points) < FEWEST:
        return np.eye(4), Misplacement()

    xyz = cloud.xyz[found.points]
    removed, level = dot(xyz - move(matrix, xyz), found.normals), np.abs(found.normals[:, 2]) > SLOPE
    height, plan = (
        _explains(faces, Matches(*(each[part] for each in found)), removed[part], tolerance)
        for part in (level, ~level)
    )
    rows = scaled_rows(xyz, found.normals)[0]
    doubt = np.linalg.inv(rows.T @ rows / len(rows) + FREE / 100 * np.eye(6))[3:, 3:]
    fixed = (dot(directions @ doubt, directions) < 2 / FREE) & [height, plan, plan]
    turn = Rotation.from_matrix(matrix[:3, :3]).as_rotvec() * [height, height, plan]
    matrix = rigid_matrix(turn, (move(matrix, middle) - middle) * [plan, plan, height], middle)

    back = np.linalg.inv(matrix)
    shifts = (directions @ (move(back, middle) - middle)).round(4) + 0.0
    up, right, along = (float(shift) if known else None for shift, known in zip(shifts, fixed, strict=True))
    facing = found.normals @ directions.T
    one_side, other_side = (facing > SLOPE).sum(axis=0), (facing < -SLOPE).sum(axis=0)
    one_way = np.minimum(one_side, other_side) < BOTH_WAYS * (one_side + other_side)
    return matrix, Misplacement(
        along,
        right,
        up,
        round(-float(np.degrees(turn[2])), 4) + 0.0 if plan else None,
        round(float(np.degrees(np.hypot(*turn[:2]))), 4) if height else None,
        round(float(np.linalg.norm(move(back, skin.xyz) - skin.xyz, axis=1).max()), 4),
        tuple(np.array(["up_m", "right_m", "along_m"])[one_way & fixed].tolist()),
    )
