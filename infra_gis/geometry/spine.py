"""The line along which a bridge's sections stand: its alignment, mitred at kinks and extended at the ends."""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np

from infra_gis.geometry.loft import SHORTEST_STEP_M, TOLERANCE_M, WELD_M, Loft
from infra_gis.model.bridge import Bridge, Support
from infra_gis.model.frame import Floats

MITRE_FADE = 3.0
"""Sections turn from square to a mitre over this many times its overhang; above 2, they never cross."""

SKEW_MARGIN = 2.0
"""A skewed end is sought over this many times its overhang, since the inside of a curve needs more."""

MERGE_M = 0.005
"""Sections closer than this are one: they stem from stations that were rounded differently."""

_PROBES = np.array([0.25, 0.5, 0.75])
"""Where a step is compared with its chord. The middle alone would miss a reverse curve."""


def _snapped(distance: float, joints: Floats) -> float:
    """The joint within rounding of an end, if any, so that a kink there is left to the road beyond."""
    nearest = float(joints[abs(joints - distance).argmin()])
    return nearest if abs(nearest - distance) <= MERGE_M else distance


class Spine:
    """Places points of a section in space. Sections stand vertical, and square to the plan.

    Parameters
    ----------
    reach
        Metres from the alignment to the furthest edge of the deck.
    """

    def __init__(self, bridge: Bridge, loft: Loft, reach: float):
        self._loft = loft
        self._alignment = alignment = bridge.alignment
        alignment.elevation([bridge.start, bridge.end])  # raises where the profile does not reach
        first, last = alignment.profile_range or (0.0, alignment.length)
        # Only a skewed end follows the alignment beyond its station.
        joints = alignment.plan.breaks
        self._first = _snapped(first if bridge.supports[0].skew else bridge.start, joints)
        self._last = _snapped(last if bridge.supports[-1].skew else bridge.end, joints)

        overhang = reach * max(abs(math.tan(math.radians(support.skew))) for support in bridge.supports)
        margin = SKEW_MARGIN * overhang + MITRE_FADE * reach
        joints = joints[(joints > self._first) & (joints < self._last)]
        turns = alignment.heading(joints) - alignment.heading(joints, before=True)
        kinked = abs(turns) * reach > WELD_M
        self._kinks = np.r_[-np.inf, joints[kinked], np.inf]
        self._shears = np.r_[0.0, np.tan(turns[kinked] / 2), 0.0]
        fades = np.maximum(MITRE_FADE * reach * abs(self._shears), SHORTEST_STEP_M)
        room = np.diff(self._kinks)
        self._fade_out, self._fade_in = np.minimum(fades[:-1], room), np.minimum(fades[1:], room)
        self._extent = bridge.start - margin, bridge.end + margin
        self._supports = [support.distance for support in bridge.supports]

    def _frames(self, distances: Floats) -> tuple[Floats, Floats, Floats]:
        """The point in plan as a complex number, the height, and the unit direction."""
        alignment, along = self._alignment, distances.clip(self._first, self._last)
        beyond, at_end = distances - along, along >= self._last
        heading = np.where(at_end, alignment.heading(self._last, before=True), alignment.heading(along))
        grade = np.where(at_end, alignment.grade(self._last, before=True), alignment.grade(self._first))
        ahead = np.exp(1j * heading)
        centre = alignment.position(along) @ [1, 1j] + beyond * ahead
        return centre, alignment.elevation(along) + beyond * grade, ahead

    def _shear(self, distances: Floats) -> Floats:
        """Metres that a section moves ahead per metre to the right, so as to meet a kink in its bisector."""
        leg = np.searchsorted(self._kinks, distances, side="right") - 1
        behind = (1 - (distances - self._kinks[leg]) / self._fade_out[leg]).clip(0)
        before = (1 - (self._kinks[leg + 1] - distances) / self._fade_in[leg]).clip(0)
        return self._shears[leg + 1] * before - self._shears[leg] * behind

    def place(self, points: Floats, distances: Floats) -> Floats:
        """Turn points of the sections at the loft's knots, (knots, n, 2), into space, (distances, n, 3)."""
        points = self._loft.at(points, distances)
        centre, height, ahead = self._frames(distances)
        across = ahead * (self._shear(distances) - 1j)
        plan = centre[:, None] + across[:, None] * points[..., 0]
        return np.stack([plan.real, plan.imag, height[:, None] + points[..., 1]], axis=-1)

    def direction(self, distances: Floats) -> Floats:
        """Level unit vectors along the alignment, (n, 3)."""
        ahead = self._frames(distances)[2]
        return np.column_stack([ahead.real, ahead.imag, np.zeros(len(ahead))])

    def plane(self, support: Support) -> tuple[Floats, Floats]:
        """A point of a support's plane, and its unit normal, which points ahead."""
        [centre], [height], [ahead] = self._frames(np.array([support.distance]))
        kink = int(abs(self._kinks - support.distance).argmin())
        if abs(self._kinks[kink] - support.distance) <= MERGE_M:  # on a kink, square means its bisector
            [heading] = self._alignment.heading(self._kinks[kink])
            ahead = np.exp(1j * (heading - math.atan(self._shears[kink])))
        normal = ahead * np.exp(1j * math.radians(support.skew))
        return np.array([centre.real, centre.imag, height]), np.array([normal.real, normal.imag, 0.0])

    def breaks(self) -> Floats:
        """The distances at which the surface may fold, so that a section must stand there."""
        fades = np.r_[self._kinks[:-1] + self._fade_out, self._kinks[1:] - self._fade_in]
        kept = np.array(sorted({*self._extent, *self._supports}))
        for group in (self._kinks, self._loft.knots, self._alignment.breaks, fades):
            inside = np.unique(group[(group > self._extent[0]) & (group < self._extent[1])])
            inside = inside[np.diff(inside, prepend=-np.inf) > MERGE_M]
            after = np.searchsorted(kept, inside)
            kept = np.union1d(
                kept, inside[np.minimum(kept[after] - inside, inside - kept[after - 1]) > MERGE_M]
            )
        return kept


def _errors(ring_at: Callable[[Floats], Floats], first: Floats, last: Floats) -> tuple[Floats, Floats]:
    """For each step: how far a vertex's path leaves its chord, and how far a face twists out of flat."""
    start, end = ring_at(first), ring_at(last)
    chord = end - start
    along = chord / np.linalg.norm(chord, axis=2, keepdims=True).clip(WELD_M)
    strays = [np.cross(ring_at(first + share * (last - first)) - start, along) for share in _PROBES]
    edges = [np.roll(ring, -1, axis=1) - ring for ring in (start, end)]
    normal = np.cross(chord + np.roll(chord, -1, axis=1), edges[0] + edges[1])
    twist = abs(((edges[1] - edges[0]) * normal).sum(axis=2)) / np.linalg.norm(normal, axis=2).clip(WELD_M**2)
    return np.linalg.norm(strays, axis=3).max(axis=(0, 2)), twist.max(axis=1) / 4


def refine(distances: Floats, ring_at: Callable[[Floats], Floats]) -> Floats:
    """Divide the steps until flat faces between the rings that `ring_at` places are within tolerance."""
    first, last = distances[:-1], distances[1:]
    found = [distances]
    while len(first):
        stray, twist = _errors(ring_at, first, last)
        # A chord's error falls with the square of the step, a twist with the step.
        wanted = np.ceil(np.maximum(np.sqrt(stray / TOLERANCE_M), twist / TOLERANCE_M))
        pieces = np.minimum(wanted, (last - first) // SHORTEST_STEP_M).astype(int)
        divided = [np.linspace(first[i], last[i], pieces[i] + 1) for i in np.flatnonzero(pieces > 1)]
        found += [steps[1:-1] for steps in divided]
        first = np.concatenate([[], *(steps[:-1] for steps in divided)])
        last = np.concatenate([[], *(steps[1:] for steps in divided)])
    return np.sort(np.concatenate(found))
