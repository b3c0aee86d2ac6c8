"""Least squares for views, points and the camera together.

COLMAP's adjuster knows one rigid lens that exposes all rows at once. A video has neither: its rows are
exposed in turn, and shaking or a stabiliser warps each frame in its own way. Left out, both bend the road.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

from infra_gis.geometry.rigid import move, rigid_matrix
from infra_gis.model.frame import Floats
from infra_gis.model.lens import Lens
from infra_gis.reconstruct.views import TERMS, View, across, terms

OWN = 6 + 2 * TERMS
"""The unknowns of a view: a turn, a shift and its warp."""

ROBUST = 0.5
"""Pixels of error beyond which a sighting counts for less and less."""

NOISE = 2.5
"""Times the median error: a sighting's own. Much of it goes into its point, and neighbours share some."""

STRIDE, LOOSE = 0.2, 10.0
"""Radians and camera heights: the most that a view or a point moves at once, and the doubt of one that
nothing holds. Less doubt would pass for knowledge."""

NEAR, SETTLED = 0.2, 0.002
"""Shares of the sightings' variance. A round that removes less has its warps believed, and is the last."""

WOBBLE = (0.02, 2.0)
"""Pixels: the least that a term of the warps is taken to vary by, and the first guess."""

STEADY = 1.5
"""Views: the Gaussian over which the camera's velocity is taken."""

CHUNK = 200
"""Points that are eliminated at a time. They are numbered as they were found, so few views see them."""


@dataclass
class Sightings:
    """The numbers of the points that a view sees, and where it sees them."""

    view: View
    ids: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    pixels: Floats = field(default_factory=lambda: np.empty((0, 2)))

    def add(self, ids: np.ndarray, pixels: Floats) -> None:
        self.ids, self.pixels = np.concatenate([self.ids, ids]), np.vstack([self.pixels, pixels])


@dataclass
class Optics:
    """What all views share.

    Attributes
    ----------
    values
        The time that the shutter takes across and down the picture, and then what ``make`` takes.
    wobble
        Pixels by which each term of a warp varies from view to view. It is learned from them, so a steady
        camera is held rigid and a stabilised one is let go.
    """

    make: Callable[[Floats], Lens]
    values: Floats
    wobble: Floats = field(default_factory=lambda: np.full(2 * TERMS, WOBBLE[1]))

    @property
    def lens(self) -> Lens:
        return self.make(self.values[2:])


class Belief(NamedTuple):
    """About `Optics.values`. Those with no ``doubts`` stay as they are."""

    values: Floats
    doubts: Floats


class _Slopes(NamedTuple):
    """A view's weighted errors, and how they change with their points and with its own and shared values."""

    rows: np.ndarray
    errors: Floats
    points: Floats
    values: Floats


def _slopes(
    member: Sightings, rows: np.ndarray, xyz: Floats, lenses: list[Lens], free: np.ndarray, eased: float
) -> _Slopes:
    """``lenses`` are the lens itself, and one for a small change in each of its ``free`` values."""
    view, lens = member.view, lenses[0]
    # At the sighting's own pixel, shrinking the picture would shrink the noise, and pass for a better fit.
    pixels = view.expected(xyz[rows], member.pixels)
    local, basis = view.local(xyz[rows], pixels), terms(lens, pixels)
    seen = lens.project(local)
    errors = member.pixels - seen - basis @ view.warp
    by_local = (lens.project(local[:, None] + 1e-6 * np.eye(3)) - seen[:, None]).swapaxes(1, 2) * 1e6
    values = np.zeros((len(rows), 2, OWN + len(free)))
    values[..., :3], values[..., 3:6] = np.cross(local[:, None], by_local), by_local
    values[:, 0, 6:OWN:2] = values[:, 1, 7:OWN:2] = basis
    by_time, others = -by_local @ view.velocity, iter(lenses[1:])
    for column, index in enumerate(free, OWN):
        values[..., column] = (
            by_time * across(lens, pixels)[:, [index]] / 2
            if index < 2
            else (next(others).project(local) - seen) * 1e6
        )
    lengths = np.nan_to_num(np.hypot(*errors.T), nan=1e4)
    scale = max(ROBUST, eased * np.quantile(lengths, 0.75)) if len(rows) else ROBUST
    weights = 1 / np.hypot(1, lengths / scale)[:, None]
    parts = errors * weights, by_local @ view.pose[:3, :3] * weights[..., None], values * weights[..., None]
    for part in parts:
        part[lengths >= 1e4] = 0
    return _Slopes(rows, *parts)


def _reduced(
    slopes: list[_Slopes], count: int, fixed: int, holding: float
) -> tuple[Floats, Floats, Callable[[Floats], Floats]]:
    """The normal equations without the points, and the points' step for a step of the rest."""
    shared = slopes[0].values.shape[2] - OWN
    size = OWN * (len(slopes) - fixed) + shared
    normal, right = np.zeros((size, size)), np.zeros(size)
    blocks, pulls = np.tile(holding * np.eye(3), (count, 1, 1)), np.zeros((count, 3))
    for one in slopes:
        blocks[one.rows] += one.points.swapaxes(1, 2) @ one.points
        pulls[one.rows] += np.einsum("nij,ni->nj", one.points, one.errors)
    blocks += 1e-10 * np.trace(blocks, axis1=1, axis2=2)[:, None, None] * np.eye(3)  # Against rounding.
    roots = np.linalg.inv(np.linalg.cholesky(blocks))
    pulls, links = np.einsum("nij,nj->ni", roots, pulls), np.zeros((count, 3, size))
    for number, one in enumerate(slopes[fixed:]):
        own = np.r_[number * OWN : (number + 1) * OWN, size - shared : size]
        flat = one.values.reshape(-1, len(own))
        normal[np.ix_(own, own)] += flat.T @ flat
        right[own] += flat.T @ one.errors.ravel()
        link = roots[one.rows] @ one.points.swapaxes(1, 2) @ one.values
        links[one.rows, :, number * OWN : (number + 1) * OWN] = link[..., :OWN]
        links[one.rows, :, size - shared :] += link[..., OWN:]
    for start in range(0, count, CHUNK):
        part = links[start : start + CHUNK].reshape(-1, size)
        used = np.flatnonzero(part[::3].any(0))
        part = part[:, used]
        normal[np.ix_(used, used)] -= part.T @ part
    links = links.reshape(-1, size)
    right -= pulls.ravel() @ links
    return normal, right, lambda step: np.einsum("nji,nj->ni", roots, pulls - (links @ step).reshape(-1, 3))


def adjust(
    members: Sequence[Sightings], ids: np.ndarray, xyz: Floats, optics: Optics, belief: Belief, fixed: int
) -> Floats:
    """Move the points, all but the first ``fixed`` views, and the optics. Gives the doubts that are left."""
    rows, free = [np.searchsorted(ids, member.ids) for member in members], np.flatnonzero(belief.doubts)
    views, left = [member.view for member in members[fixed:]], np.zeros(len(belief.doubts))
    warps = np.arange(len(views))[:, None] * OWN + np.arange(6, OWN)
    shared = len(views) * OWN + np.arange(len(free))
    for turn in range(5 if fixed else 25):
        nudged = optics.values + 1e-6 * np.eye(len(optics.values))[free[free >= 2]]
        lenses = [optics.lens, *(optics.make(values[2:]) for values in nudged)]
        _share(members, fixed, optics)
        slopes = [_slopes(*one, xyz, lenses, free, 2 / 2**turn) for one in zip(members, rows, strict=True)]
        lengths = np.hypot(*np.vstack([one.errors for one in slopes]).T)
        noise = (NOISE * np.clip(np.median(lengths), 0.02, ROBUST / 2)) ** 2
        normal, right, follow = _reduced(slopes, len(xyz), fixed, noise / LOOSE**2)
        doubts, apart = np.full(len(right), LOOSE), np.zeros(len(right))
        doubts[warps], apart[warps] = optics.wobble, [view.warp.ravel() for view in views]
        doubts[shared], apart[shared] = belief.doubts[free], (optics.values - belief.values)[free]
        if not fixed:
            _hold(normal, views)
        normal[np.diag_indices_from(normal)] += noise / doubts**2
        right -= noise * apart / doubts**2
        inverse = np.linalg.inv(normal)
        step, variances = inverse @ right, noise * np.abs(inverse.diagonal())
        moves = follow(step)
        share = min(STRIDE / np.abs(step[warps[:, :6] - 6]).max(), 1)
        step, moves = share * step, share * moves
        xyz += moves / np.maximum(np.linalg.norm(moves, axis=1, keepdims=True) / STRIDE, 1)
        for view, own in zip(views, step[: len(views) * OWN].reshape(-1, OWN), strict=True):
            view.pose, view.warp = (
                rigid_matrix(own[:3], own[3:6]) @ view.pose,
                view.warp + own[6:].reshape(-1, 2),
            )
        optics.values[free] += step[shared]
        left[free] = np.sqrt(variances[shared])
        gain = step @ right / (noise * len(lengths))
        if gain < NEAR and not fixed:  # Held views would pass their errors on as wobble.
            told = (1 - variances[warps] / optics.wobble**2).clip(0).sum(0)
            squares = ((apart + step)[warps] ** 2).sum(0)
            optics.wobble = np.sqrt((squares + optics.wobble**2) / (told + 1)).clip(WOBBLE[0])
        if turn and gain < SETTLED:
            break
    _share(members, fixed, optics)
    return left


def _hold(normal: Floats, views: list[View]) -> None:
    """Pictures tell no place and no size, so the first view stays, and its distance from the furthest."""
    ways = np.array([move(view.pose, views[0].centre) for view in views])
    far, stiff = int(np.linalg.norm(ways, axis=1).argmax()), normal.max()
    shift, way = np.s_[far * OWN + 3 : far * OWN + 6], ways[far] / np.linalg.norm(ways[far])
    normal[shift, shift] += stiff * np.outer(way, way)
    normal[:6, :6] += stiff * np.eye(6)


def _share(members: Sequence[Sightings], fixed: int, optics: Optics) -> None:
    views, lens = [member.view for member in members], optics.lens
    ways = np.gradient([view.centre for view in views], [view.when for view in views], axis=0)
    own = [view.pose[:3, :3] @ way for view, way in zip(views, ways, strict=True)]
    for view, velocity in zip(views[fixed:], gaussian_filter1d(own, STEADY, 0)[fixed:], strict=True):
        view.lens, view.readout, view.velocity = lens, optics.values[:2].copy(), velocity
