"""Which views see each square of ground, and where in them it lies."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import cv2
import numpy as np

from infra_gis.model.frame import Floats
from infra_gis.model.lens import Size
from infra_gis.model.raster import Rgb
from infra_gis.reconstruct import sweep
from infra_gis.reconstruct.drive import Album
from infra_gis.reconstruct.levelling import Course
from infra_gis.reconstruct.views import FARTHEST, OUTSIDE, Grey, Image, View, lattice_rays, on_road

SIDE, MARGIN = 384, 32
"""Cells across a tile, and those about it that are worked on so that neighbours agree at their edge."""

PAD = 96
"""Cells beyond the margin from which a view may show the bottom of a deep hollow."""

CELLS = (0.001, 0.0015, 0.002, 0.0025, 0.003, 0.004, 0.005, 0.006, 0.008, 0.01, 0.015, 0.02, 0.03, 0.05)
"""Metres."""

CELL_IN_PIXELS = 1.2
"""The least size of a cell, in the length of the nearest pixels on the road."""

COARSEST, HELPING = 2.6, 7.0
"""Cells that one pixel may cover in a place's best view, and in any other that is used."""

AT_THE_ENDS = 1.5
"""The same, beyond either end of a stretch. No nearer views follow there, and heights are far noisier."""

HALF_WEIGHT, UNSEEN = 1.5, 99.0
"""Cells that a pixel covers where its view counts half, and the number that stands for no pixel."""

LEAST_WEIGHT = 0.1
"""The share of the best view's weight at which another's fades to nothing."""

USED, ALIKE = 4, 0.7
"""The best views that count at a place, with any that have this share of the best one's weight.

More lie further off: they see less of a hollow, and add no precision.
"""

MOST_VIEWS = 10
"""Of a whole tile."""

HIDDEN = 2.0
"""Cells by which ground must rise over the way to the camera to hide a place, and not be noise."""

NODES = 0.022
"""Camera heights between the places that are projected exactly. Between them the error is about 0.1 px."""

REVISIT = 8.0
"""Camera heights driven without seeing a tile, after which poses have drifted too far to be combined."""

Key = tuple[int, int]
"""A tile's column and row. Rows run north."""


@dataclass(frozen=True)
class Visit:
    """One pass over a tile: the views that see it, and the part of their course that bears on it."""

    course: Course
    views: list[View]


class Draped(NamedTuple):
    """The pixel and the weight of each cell in the box, which is a left, a top, a right and a bottom."""

    pixels: Image
    weights: Image
    box: tuple[int, int, int, int]


@dataclass(frozen=True)
class Sight:
    """A view of a tile. Cells count from the corner of its margin; see `sweep.drape`."""

    rgb: Rgb
    grey: Grey
    soft: Grey
    mesh: Image
    first: float
    stride: float
    eye: Image

    def eye_in(self, zoom: int, pad: int = 0) -> Image:
        """In cells that are ``zoom`` times the tile's, and start ``pad`` of the tile's further out."""
        return (np.add(self.eye, [pad + 0.5, pad + 0.5, 0]) / zoom - [0.5, 0.5, 0]).astype(np.float32)

    def drape(self, heights: Image, zoom: int, pad: int = 0, rims: Image | None = None) -> Draped | None:
        """For heights on the grid of `eye_in`, at twice its resolution. With ``rims``, hidden cells fade."""
        first, eye, size = (self.first + pad + 0.5) / zoom - 0.5, self.eye_in(zoom, pad), np.float32(zoom)
        pixels, weights = sweep.drape(self.mesh, first, self.stride / zoom, eye, heights / size)
        left, top, width, height = cv2.boundingRect((weights > 0).view(np.uint8))
        if not width:
            return None
        if rims is not None:
            weights *= np.maximum(sweep.exposure(heights / size, rims / size, eye, HIDDEN / zoom), 0.03)
        box = np.s_[top : top + height, left : left + width]
        pixels, weights = (cv2.resize(one[box], None, fx=2, fy=2) for one in (pixels, weights))
        return Draped(
            pixels, np.maximum(weights, 0), (2 * left, 2 * top, 2 * (left + width), 2 * (top + height))
        )


def _stretches(mapped: Floats, apart: Floats) -> tuple[Floats, Floats]:
    """The most and the least that a map stretches a length, from its values at nodes so far ``apart``."""
    (a, c), (b, d) = (np.moveaxis(np.gradient(mapped, axis=axis), -1, 0) / apart[1 - axis] for axis in (1, 0))
    turning, mirroring = np.hypot(a + d, b - c), np.hypot(a - d, b + c)
    return (turning + mirroring) / 2, np.abs(turning - mirroring) / 2


def _seen(course: Course, number: int, album: Album) -> tuple[Floats, Floats]:
    """Places on the road that a view sees, and the metres that a pixel covers at each."""
    view = course.views[number]
    to_camera, rays = view.pose @ course.anchors[number], lattice_rays(view.lens)
    places = on_road(rays, to_camera)
    sizes = _stretches(places, np.divide(view.lens.size, rays.shape[1::-1]))[0]
    away = np.linalg.norm(places - np.linalg.inv(to_camera)[:2, 3], axis=-1)
    free = cv2.resize(album.free(view.number), rays.shape[1::-1]) > 0
    kept = free & (away < FARTHEST * course.camera_height) & (sizes > 0)
    return places[kept], sizes[kept]


def choose_cell(courses: Sequence[Course], album: Album) -> float:
    some = [
        (course, n) for course in courses for n in range(0, len(course.views), len(course.views) // 9 + 1)
    ]
    sizes = [np.quantile(seen, 0.05) for one in some if len(seen := _seen(*one, album)[1])]
    least = CELL_IN_PIXELS * np.median(sizes or CELLS)
    return CELLS[min(int(np.searchsorted(CELLS, least)), len(CELLS) - 1)]


def plan_tiles(courses: Sequence[Course], album: Album, cell: float) -> dict[Key, list[Visit]]:
    """The tiles that are seen well, in the order in which the drive reaches them."""
    plan: dict[Key, list[Visit]] = defaultdict(list)
    for course in courses:
        finest: dict[Key, dict[int, float]] = defaultdict(dict)
        for number in range(len(course.views)):
            places, sizes = _seen(course, number, album)
            order = np.argsort(sizes)[: np.count_nonzero(sizes < HELPING * cell)]
            keys, firsts = np.unique(places[order] // (SIDE * cell) @ [1, 1j], return_index=True)
            for key, size in zip(keys.tolist(), sizes[order[firsts]].tolist(), strict=True):
                finest[int(key.real), int(key.imag)][number] = size
        for key, seen in finest.items():
            numbers = np.array(list(seen))
            breaks = np.flatnonzero(np.diff(course.path[numbers]) > REVISIT * course.camera_height) + 1
            for visit in map(np.ndarray.tolist, np.split(numbers, breaks)):
                if len(visit) > 1 and min(seen[number] for number in visit) < COARSEST * cell:
                    views = [course.views[number] for number in visit]
                    plan[key].append(Visit(course.about(visit[0], visit[-1]), views))
    return dict(plan)


class Viewer:
    """Hands out the sights of tiles, and keeps the latest frames in memory."""

    def __init__(self, album: Album, cell: float):
        self._album, self.cell = album, cell
        self._frame, self._fading = lru_cache(24)(self._read), lru_cache(64)(self._fade)

    def __reduce__(self) -> tuple[type[Viewer], tuple[Album, float]]:
        return Viewer, (self._album, self.cell)

    def _read(self, number: int) -> tuple[Rgb, Grey, Grey]:
        rgb = self._album.rgb(number)
        grey = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
        return rgb, grey, cv2.GaussianBlur(grey, (5, 5), 0.9)

    def _fade(self, number: int, size: Size) -> Image:
        """A small picture that falls from 1 to 0 towards the frame's edge and its fixtures."""
        free = cv2.resize(self._album.free(number), (size[0] // 6, size[1] // 6))
        free[[0, -1]], free[:, [0, -1]] = 0, 0
        return np.clip(cv2.distanceTransform(free, cv2.DIST_L2, 3) / 5, 0, 1)

    def _mesh(self, view: View, xyz: Floats, stride: float) -> tuple[Image, Image]:
        """At each node, the pixel with its weight, and the cells that it covers."""
        pixels = view.see(xyz).astype(np.float32)
        fade = self._fading(view.number, view.lens.size)
        small = ((pixels + 0.5) / view.lens.size * fade.shape[::-1] - 0.5).astype(np.float32)
        fading = cv2.remap(fade, small, None, cv2.INTER_LINEAR)
        covers = 1 / (_stretches(pixels, np.full(2, stride))[1] + 1e-3)
        weight = fading * np.clip(HELPING - covers, 0, 1) / (1 + (covers / HALF_WEIGHT) ** 2)
        sizes = np.where(fading > 0, covers, UNSEEN)
        return np.dstack([pixels, weight]).astype(np.float32), sizes.astype(np.float32)

    def sights(self, key: Key, visit: Visit) -> tuple[list[Sight], Image]:
        """The best views, and for each cell of the tile and its margin whether two see it, one finely."""
        course, size = visit.course, SIDE + 2 * MARGIN
        stride = float(np.clip(NODES * course.camera_height / self.cell, 4, 16))
        nodes = np.arange(-PAD, size + PAD + stride, stride)
        corner = (np.multiply(key, SIDE) - MARGIN + 0.5) * self.cell
        xy = corner + np.stack(np.meshgrid(nodes, nodes), -1).reshape(-1, 2) * self.cell
        anchors = course.blend(xy)
        xyz = np.einsum("nij,nj->ni", anchors[:, :3, :2], xy) + anchors[:, :3, 3]
        views, xyz = visit.views, xyz.reshape(len(nodes), -1, 3)
        meshes, sizes = zip(*(self._mesh(view, xyz, stride) for view in views), strict=True)
        stack, inner = np.array(meshes), (nodes >= 0) & (nodes < size)
        ranked = np.sort(stack[..., 2], axis=0)[::-1]
        cut = np.maximum(
            LEAST_WEIGHT * ranked[0], np.minimum(ranked[USED:].max(0, initial=0), ALIKE * ranked[0])
        )
        stack[..., 2] = np.maximum(stack[..., 2] - cut, 0) / (ranked[0] - cut + 1e-6)
        finest = np.where(ranked[1] > LEAST_WEIGHT * ranked[0], np.min(sizes, 0), np.float32(UNSEEN))
        for view, own in zip(views, sizes, strict=True):
            if view is course.views[0] or view is course.views[-1]:
                finest[(own <= finest) & (own > AT_THE_ENDS)] = UNSEEN
        stack[..., 2] *= cv2.dilate((finest < COARSEST).view(np.uint8), np.ones((9, 9), np.uint8))
        worth = stack[:, inner][:, :, inner, 2].sum((1, 2))
        stack[..., 2][stack[..., 0] < OUTSIDE / 2] = -1
        outwards = np.abs(xy - xy.mean(0)).sum(1).argsort()
        back, sights = np.linalg.inv(anchors[outwards[0]]), []
        for number in np.sort(np.argsort(-worth)[: min(MOST_VIEWS, np.count_nonzero(worth))]):
            view, mesh = views[number], stack[number].reshape(-1, 3)[outwards]
            centre = view.centre + view.moved(mesh[np.argmax(mesh[:, 2] >= 0), :2]) @ view.pose[:3, :3]
            eye = ((back @ [*centre, 1])[:3] - [*corner, 0]) / self.cell
            frame = self._frame(view.number)
            sights.append(Sight(*frame, stack[number], -PAD, stride, eye.astype(np.float32)))
        to_nodes = np.array([[1, 0, PAD], [0, 1, PAD]]) / stride
        finest = cv2.warpAffine(finest, to_nodes, (size, size), flags=cv2.WARP_INVERSE_MAP | 1)
        return sights, finest < COARSEST
