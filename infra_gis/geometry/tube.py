"""The open surface between successive sections, which is cut by planes and closed into a solid."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import shapely

from infra_gis.errors import GeometryError
from infra_gis.geometry.loft import WELD_M
from infra_gis.model.bridge import Indices, Mesh
from infra_gis.model.frame import Floats

ON_PLANE_M = 0.0002
"""A point this close to a cutting plane lies in it, so that the cut leaves no splinters."""

_PINCHED = "its outline touches itself or has no thickness; correct the parameters or the outline"


def _welded(ring: Floats, first: int) -> Indices:
    """Number the points of a ring (sections, vertices, 3); coincident neighbours share a number."""
    sections, vertices, _ = ring.shape
    distinct = np.linalg.norm(ring - np.roll(ring, 1, axis=1), axis=2) >= WELD_M
    latest = np.maximum.accumulate(np.where(distinct, np.arange(vertices), -1), axis=1)
    return first + vertices * np.arange(sections)[:, None] + np.where(latest < 0, latest[:, -1:], latest)


def _edges(triangles: Indices) -> tuple[Indices, Indices]:
    return triangles.ravel(), np.roll(triangles, -1, axis=1).ravel()


class Tube:
    """Faces along rings, each (sections, vertices, 3): seen from behind, material lies to their left."""

    def __init__(self, rings: Sequence[Floats]):
        self._points = np.concatenate([ring.reshape(-1, 3) for ring in rings])
        self._section = np.concatenate([np.arange(len(ring)).repeat(ring.shape[1]) for ring in rings])
        quads, first = [], 0
        for ring in rings:
            here = _welded(ring, first)
            beside = np.roll(here, -1, axis=1)
            faces = np.stack([here[:-1], here[1:], beside[1:], beside[:-1]], axis=2)
            # Alternate diagonals, so that the volumes gained and lost in twisted faces cancel.
            faces[1::2] = np.roll(faces[1::2], 1, axis=2)
            quads.append(faces.reshape(-1, 4))
            first += here.size
        self._quads = np.concatenate(quads)
        self._trimmed: list[list[int]] = []
        self._planes: list[tuple[Floats, Floats]] = []

    def cut(self, point: Floats, normal: Floats, sections: range) -> None:
        """Keep what lies on the normal's side of a vertical plane.

        Only the given sections are cut, since the far end of a curved bridge may come round behind the plane.
        """
        near = (self._section >= sections.start) & (self._section < sections.stop)
        side = np.where(near, (self._points - point) @ normal, 1.0)
        side[abs(side) < ON_PLANE_M] = 0.0
        sides = side[self._quads]
        whole, kept = (sides >= 0).all(axis=1), (sides > 0).any(axis=1)
        faces = self._trimmed + self._quads[kept & ~whole].tolist()
        self._quads = self._quads[kept & whole]

        crossings: dict[tuple[int, int], int] = {}
        self._trimmed = []
        for face in faces:
            corners = []
            for a, b in zip(face, [*face[1:], face[0]], strict=True):
                if side[a] >= 0 and a != b:
                    corners.append(a)
                if side[a] * side[b] < 0:
                    corners.append(crossings.setdefault((min(a, b), max(a, b)), len(side) + len(crossings)))
            if len(corners) >= 3:
                self._trimmed.append(corners)
        one, other = np.array(list(crossings), dtype=np.intp).reshape(-1, 2).T
        share = (side[one] / (side[one] - side[other]))[:, None]
        added = self._points[one] + share * (self._points[other] - self._points[one])
        self._points = np.concatenate([self._points, added])
        self._section = np.concatenate([self._section, self._section[np.where(side[one] > 0, one, other)]])
        self._planes.append((point, normal))

    def close(self) -> Mesh:
        """The solid, with a cap where each plane cut it."""
        fans = [(face[0], face[i], face[i + 1]) for face in self._trimmed for i in range(1, len(face) - 1)]
        halves = self._quads[:, [0, 1, 2, 0, 2, 3]].reshape(-1, 3)
        sides = np.concatenate([halves, np.array(fans, dtype=np.intp).reshape(-1, 3)])
        sides = sides[(sides != np.roll(sides, 1, axis=1)).all(axis=1)]
        rims: list[list[list[int]]] = [[] for _ in self._planes]
        for loop in self._loops(sides):
            gaps = [abs((self._points[loop] - point) @ normal).max() for point, normal in self._planes]
            rims[int(np.argmin(gaps))].append(loop)
        caps = [self._cap(loops, normal) for loops, (_, normal) in zip(rims, self._planes, strict=True)]
        triangles = np.concatenate([sides, *caps])
        if len(self._open_edges(triangles)[0]):
            raise GeometryError(_PINCHED)
        used = np.bincount(triangles.ravel(), minlength=len(self._points)) > 0
        return Mesh(self._points[used], (np.cumsum(used) - 1)[triangles])

    def _open_edges(self, triangles: Indices) -> tuple[Indices, Indices]:
        """The edges that no other triangle runs along in the opposite direction."""
        tails, heads = _edges(triangles)
        forward, backward = tails * len(self._points) + heads, heads * len(self._points) + tails
        return np.divmod(np.setdiff1d(np.sort(forward), backward, assume_unique=True), len(self._points))

    def _loops(self, triangles: Indices) -> list[list[int]]:
        tails, heads = self._open_edges(triangles)
        following = dict(zip(tails.tolist(), heads.tolist(), strict=True))
        if len(following) != len(tails):
            raise GeometryError(_PINCHED)
        loops = []
        while following:
            loop = [next(iter(following))]
            while (point := following.pop(loop[-1])) != loop[0]:
                loop.append(point)
            loops.append(loop)
        return loops

    def _cap(self, loops: list[list[int]], inward: Floats) -> Indices:
        axes = np.array([[inward[1], -inward[0], 0.0], [0.0, 0.0, 1.0]]).T  # right and up, seen from outside
        rings = [((self._points[loop] - self._points[loops[0][0]]) @ axes).round(9) for loop in loops]
        numbers = {
            (x, y): number
            for loop, ring in zip(loops, rings, strict=True)
            for number, (x, y) in zip(loop, ring.tolist(), strict=True)
        }
        rings.sort(key=lambda ring: -np.ptp(ring, axis=0).sum())
        face = shapely.Polygon(rings[0], rings[1:])
        if not face.is_valid or len(numbers) != sum(map(len, loops)):
            raise GeometryError(_PINCHED)
        pieces = shapely.orient_polygons(shapely.get_parts(shapely.constrained_delaunay_triangles(face)))
        corners = [numbers[x, y] for x, y in shapely.get_coordinates(pieces).tolist()]
        return np.array(corners, dtype=np.intp).reshape(-1, 4)[:, :3]
