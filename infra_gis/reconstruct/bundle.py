"""The latest views of a stretch with the points that they share."""

from __future__ import annotations

import numpy as np

from infra_gis.geometry.rigid import move
from infra_gis.model.frame import Floats
from infra_gis.reconstruct.adjustment import ROBUST, Belief, Optics, Sightings, adjust
from infra_gis.reconstruct.views import View

STRAY = 4.0
"""Times the median error, and at least `ROBUST`, beyond which a sighting is dropped."""

LANE = 0.6
"""Camera heights to either side of its way within which the wheels stand."""

ROUGHNESS = 0.01
"""Camera heights off the plane beyond which a point counts for less and less as road."""


class Bundle:
    def __init__(self, first: View):
        self.members = [Sightings(first)]
        self._ids, self._xyz, self._next = np.empty(0, int), np.empty((0, 3)), 0

    def add_points(self, xyz: Floats) -> np.ndarray:
        ids = self._next + np.arange(len(xyz))
        self._ids, self._xyz = np.concatenate([self._ids, ids]), np.vstack([self._xyz, xyz])
        self._next += len(xyz)
        return ids

    def points(self, member: Sightings) -> Floats:
        return self._xyz[np.searchsorted(self._ids, member.ids)]

    def adjust(self, optics: Optics, belief: Belief | None = None, *, fixed: int = 0) -> Floats:
        """See `adjustment.adjust`. Without a ``belief``, the lens and the shutter stay as they are."""
        belief = belief or Belief(optics.values, 0 * optics.values)
        return adjust(self.members, self._ids, self._xyz, optics, belief, fixed)

    def tidy(self, start: int) -> float:
        """From this member on, drop stray sightings and fit the ground. Gives the median error."""
        medians = []
        for member in self.members[start:]:
            if not len(member.ids):
                continue
            view = member.view
            lengths = np.hypot(*(member.pixels - view.expected(self.points(member), member.pixels)).T)
            medians.append(float(np.median(lengths)))
            kept = lengths <= max(STRAY * medians[-1], ROBUST)
            member.ids, member.pixels = member.ids[kept], member.pixels[kept]
            view.ground = fit_ground(move(view.pose, self.points(member)), view.ground, view.velocity)
        return float(np.median(medians))

    def retire(self) -> View:
        """Let go of the oldest view, and of the points that no other sees."""
        view = self.members.pop(0).view
        if self.members:
            kept = np.isin(self._ids, np.concatenate([member.ids for member in self.members]))
            self._ids, self._xyz = self._ids[kept], self._xyz[kept]
        return view


def fit_ground(xyz: Floats, ground: Floats, way: Floats) -> Floats:
    """The plane through the near points on the camera's ``way``. A verge may well have more points."""
    side = np.cross(ground, way) / (np.linalg.norm(np.cross(ground, way)) + 1e-12)
    aside = (xyz @ side) ** 2 / (LANE**2 * (ground @ ground))
    counts = np.einsum("ij,ij->i", xyz, xyz) ** -2 / (1 + aside**2)
    plane = ground / (ground @ ground)
    for slack in (16, 8, 4, 2, 1, 1):
        weighted = xyz.T * counts / (1 + ((xyz @ plane - 1) / (slack * ROUGHNESS)) ** 2)
        plane = np.linalg.lstsq(weighted @ xyz, weighted.sum(1))[0]
    return plane / (plane @ plane)
