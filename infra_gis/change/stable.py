"""The part of a structure that stayed put, so that registration does not share out a settlement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree

from infra_gis.change.motions import Motions
from infra_gis.errors import InputError
from infra_gis.geometry.rigid import move, rigid_matrix, solve, spread
from infra_gis.model.frame import Floats

Region = Callable[[Floats], np.ndarray]
"""Which of some (n, 3) places a user says stayed put."""

TRIES = 16
"""Places from which a rigid part is grown."""

SMALLEST = 0.06
"""Of the surface: a smaller rigid part is too small to register the rest by."""

DISTINCT = 4.0
"""Times their noise that two parts must have moved against each other."""


@dataclass(frozen=True)
class Part:
    """A rigid part: its motion from the earlier epoch to the later, its observations, its share of the area."""

    matrix: Floats
    members: np.ndarray
    share: float


@dataclass(frozen=True)
class Stable:
    """``moved`` are the other rigid parts, and ``basis`` says why this one was taken."""

    part: Part
    moved: list[Part]
    basis: str


def _fit(motions: Motions, matrix: Floats, rounds: int = 2) -> Floats:
    """Robust, and exact also for a turn of several degrees."""
    centre, weights = motions.xyz.mean(0), motions.errors**-2
    for number in range(rounds):
        left = motions.beyond(matrix).values
        misfit = left / motions.errors
        kept = weights / (1 + (misfit / (2.5 * spread(misfit) + 1e-9)) ** 4) if number else weights
        step = solve(motions.rows(centre), left, kept, 1e-5)
        matrix = rigid_matrix(step[:3], step[3:], centre) @ matrix
    return matrix


def _parts(motions: Motions) -> tuple[list[Part], float]:
    """The rigid parts, largest first, and the metres of noise within which they hold."""
    surface = np.flatnonzero(motions.areas > 0)
    tree, count = KDTree(motions.xyz), min(len(motions), max(len(motions) // 25, 30))
    starts = []
    for seed in np.random.default_rng(0).permutation(surface)[:TRIES]:
        near = motions[np.atleast_1d(tree.query(motions.xyz[seed], count)[1])]
        matrix = _fit(near, np.eye(4), 3)
        starts.append((matrix, spread(near.beyond(matrix).values / near.errors)))
    tolerance = 2.5 * max(float(np.median([misfit for _, misfit in starts])), 0.6) * motions.errors
    around = tree.query(motions.xyz, list(range(1, min(8, len(motions)) + 1)))[1]
    grown = []
    for matrix, _ in starts:
        for _ in range(6):
            members = (np.abs(motions.beyond(matrix).values) < tolerance)[around].mean(1) > 0.7
            matrix = _fit(motions[members], matrix) if members.sum() > 12 else matrix
        grown.append((matrix, members))
    parts, free = [], motions.areas / motions.areas.sum()
    while grown:
        matrix, members = grown.pop(int(np.argmax([free[members].sum() for _, members in grown])))
        if free[members].sum() >= max(SMALLEST, 0.6 * motions.areas[members].sum() / motions.areas.sum()):
            parts.append(Part(matrix, members, float(free[members].sum())))
            free = free * ~members
    return parts, float(np.median(tolerance)) / 2.5


def relative(motions: Motions, part: Part, matrix: Floats) -> Floats:
    """How each place of a part has moved, once ``matrix`` is taken out."""
    xyz = motions.xyz[part.members & (motions.areas > 0)]
    return move(np.linalg.inv(matrix) @ part.matrix, xyz) - xyz


def _reach(motions: Motions, part: Part, matrix: Floats) -> float:
    """Metres along the normal by which most of a part lies off a motion."""
    chosen = motions[part.members & (motions.areas > 0)]
    return float(np.percentile(np.abs(chosen.beyond(matrix).values - chosen.beyond(part.matrix).values), 80))


def _standing(motions: Motions, part: Part, parts: list[Part]) -> float:
    """How like a support a part is: large, reaching down to the ground, with the rest sinking from it."""
    heights = motions.xyz[motions.areas > 0, 2]
    low = motions.xyz[:, 2] <= np.percentile(heights, 1) + 0.1 * np.ptp(heights)
    footing = motions.areas[low & part.members].sum() / motions.areas[low].sum()
    rises = [relative(motions, other, part.matrix)[:, 2] for other in parts]
    up, down = (
        sum(o.share * (way * r).clip(0).mean() for o, r in zip(parts, rises, strict=True)) for way in (1, -1)
    )
    return part.share**0.5 * (0.4 + min(footing, 0.3) / 0.5) * (0.1 + (down / (up + down + 1e-12)) ** 2)


def find_stable(motions: Motions, as_given: Floats, region: Region | None, fit: bool) -> Stable:
    """Choose what the later epoch is fitted to.

    Parameters
    ----------
    as_given
        The motion of a part that lies still in the files' own coordinates.
    fit
        False keeps those coordinates.
    """
    parts, noise = _parts(motions)
    everywhere = np.ones(len(motions), bool)
    if not fit:
        part, basis = Part(as_given, everywhere, 1.0), "nothing: the files' own coordinates were kept"
    elif region is not None:
        members = region(motions.xyz)
        if (motions.areas[members] > 0).sum() < 12:
            raise InputError(
                "the part given with --stable holds almost none of the surface that both scans saw"
            )
        share = float(motions.areas[members].sum() / motions.areas.sum())
        part, basis = Part(_fit(motions[members], np.eye(4), 5), members, share), "the part given as stable"
    elif len(parts) < 2 or all(_reach(motions, other, parts[0].matrix) < DISTINCT * noise for other in parts):
        matrix = parts[0].matrix if parts and parts[0].share > 0.5 else np.eye(4)
        return Stable(Part(matrix, everywhere, 1.0), [], "the whole surface")
    elif still := [part for part in parts if _reach(motions, part, as_given) < 1.5 * noise]:
        part, basis = still[0], "the part that lies still in the files' own coordinates"
    else:
        part = max(parts, key=lambda part: _standing(motions, part, parts))
        basis = "the rigid part that stands most like a support"
    return Stable(part, [p for p in parts if _reach(motions, p, part.matrix) >= DISTINCT * noise], basis)
