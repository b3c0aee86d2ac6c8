"""The part of a structure that stayed put, so that registration does not share out a settlement."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.spatial import KDTree

from infra_gis.change.motions import Motions, fit_rigid, local_fits
from infra_gis.errors import InputError
from infra_gis.geometry.neighbours import k_nearest
from infra_gis.geometry.rigid import FREE, move
from infra_gis.model.frame import Floats

Region = Callable[[Floats], np.ndarray]
"""Which of some (n, 3) places a user says stayed put."""

SMALLEST = 0.06
"""Of the surface: a smaller rigid part is too small to register the rest by."""

RIGID, WHOLE = 0.6, 0.4
"""Of the surface: what rigid parts must make up for the scans to be true enough to tell them apart, and what
one part must, to improve on the fit by shape alone."""

NEAR = 0.15
"""Metres within which the files' own coordinates count as a registration."""

DISTINCT = 3.0
"""Times their noise that two parts must have moved against each other."""


@dataclass(frozen=True)
class Part:
    """A rigid part: its motion between the epochs, its observations, and its share of the area."""

    matrix: Floats
    members: np.ndarray
    share: float


@dataclass(frozen=True)
class Stable:
    """``moved`` are the other rigid parts, and ``basis`` says why this one was taken."""

    part: Part
    moved: list[Part]
    basis: str


class _Fitting:
    """Which places fit a motion, within the noise that small rigid pieces show."""

    def __init__(self, motions: Motions, start: Floats):
        self.motions = motions
        self.pieces, misfit = local_fits(motions, start)
        self._errors = max(misfit, 1.0) * motions.errors
        self.noise = float(np.median(self._errors))
        self._votes = []
        for rows, count in ((np.flatnonzero(motions.areas > 0), 7), (np.flatnonzero(motions.areas == 0), 6)):
            if len(rows) >= count:
                distance, near = KDTree(motions.xyz[rows]).query(motions.xyz, count)
                self._votes.append((rows[near], distance[:, -1] > 3 * np.median(distance[:, -1])))
        links = k_nearest(KDTree(motions.xyz), motions.xyz, 12)[1]
        own = np.repeat(np.arange(len(links)), links.shape[1])
        self._graph = sparse.csr_array((np.ones(links.size), (own, links.ravel())), (len(links),) * 2)

    def members(self, matrix: Floats) -> np.ndarray:
        """The surface about a place must fit, and the slides too: a wall that sank shows in them alone."""
        fits = np.abs(self.motions.beyond(matrix).values) < 2.5 * self._errors
        return np.all(
            [np.ones_like(fits), *((fits[near].mean(1) > 0.6) | far for near, far in self._votes)], axis=0
        )

    def grow(self, matrix: Floats, piece: Motions) -> tuple[Floats, np.ndarray]:
        """A part stays in one piece, or a direction that it leaves free would let in any other."""
        reach = np.linalg.norm(self.motions.xyz - piece.xyz.mean(0), axis=1)
        percents = np.array([1, 4, 10, 20, 35, 60, 100, 100])
        for radius in np.percentile(reach, percents[percents >= min(200 * len(piece) / len(reach), 100)]):
            members = self.members(matrix) & (reach <= radius)
            if members.sum() > 12:
                labels = csgraph.connected_components(self._graph[members][:, members], directed=False)[1]
                members[members] = labels == labels[reach[members].argmin()]
                matrix = fit_rigid(self.motions[members], matrix)
        return matrix, members

    def parts(self) -> list[Part]:
        """Largest first."""
        grown, shares = (
            [self.grow(*piece) for piece in self.pieces],
            self.motions.areas / self.motions.areas.sum(),
        )
        parts, free = [], shares
        while grown:
            matrix, members = grown.pop(int(np.argmax([free[members].sum() for _, members in grown])))
            if free[members].sum() >= max(SMALLEST, 0.6 * shares[members].sum()):
                parts.append(Part(matrix, members, float(free[members].sum())))
                free = free * ~members
        return parts

    def still(self, matrix: Floats) -> Part | None:
        """What a motion fits as it is, unless that is only the strip about which a part has turned."""
        members = self.members(matrix)
        share = float(self.motions.areas[members].sum() / self.motions.areas.sum())
        if share < 2 * SMALLEST:
            return None
        own = Part(fit_rigid(self.motions[members], matrix), members, share)
        return Part(matrix, members, share) if _reach(self.motions, own, matrix) < self.noise else None


def free_directions(motions: Motions, part: Part) -> Floats:
    """(k, 3) directions in which a part could have slid without its shape or its texture showing it."""
    directions = motions.directions[part.members]
    shares, vectors = np.linalg.eigh(directions.T @ directions / len(directions))
    return vectors.T[shares < FREE]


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


def find_stable(
    motions: Motions, as_given: Floats, region: Region | None, fit: bool, distortion: float
) -> Stable:
    """Choose what the later epoch is fitted to.

    Parameters
    ----------
    as_given
        The motion of a part that lies still in the files' own coordinates.
    fit
        False keeps those coordinates.
    distortion
        Metres by which the scans differ in shape nearly everywhere.
    """
    # Where a part leaves a direction free, the files' own coordinates are the best guess if they are near.
    near = np.linalg.norm(move(as_given, motions.xyz) - motions.xyz, axis=1).max() < NEAR
    start, everywhere = as_given if near else np.eye(4), np.ones(len(motions), bool)
    fitting = _Fitting(motions, start)
    parts, noise = fitting.parts(), fitting.noise
    if not fit:
        part, basis = Part(as_given, everywhere, 1.0), "nothing: the files' own coordinates were kept"
    elif region is not None:
        members = region(motions.xyz)
        if (motions.areas[members] > 0).sum() < 12:
            raise InputError(
                "the part given with --stable holds almost none of the surface that both scans saw"
            )
        share = float(motions.areas[members].sum() / motions.areas.sum())
        part, basis = Part(fit_rigid(motions[members], start, 5), members, share), "the part given as stable"
    elif sum(part.share for part in parts) < RIGID or all(
        _reach(motions, other, parts[0].matrix) < DISTINCT * noise for other in parts
    ):
        matrix = parts[0].matrix if parts and parts[0].share > WHOLE and not distortion else np.eye(4)
        return Stable(Part(matrix, everywhere, 1.0), [], "the whole surface")
    elif still := fitting.still(as_given):
        part, basis = still, "the part that lies still in the files' own coordinates"
    else:
        part = max(parts, key=lambda part: _standing(motions, part, parts))
        basis = "the rigid part that stands most like a support"
    return Stable(part, [p for p in parts if _reach(motions, p, part.matrix) >= DISTINCT * noise], basis)
