"""A frame with its pose, and the road in it as seen from above."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from infra_gis.geometry.rigid import move
from infra_gis.model.frame import Floats
from infra_gis.model.lens import Lens

Grey = NDArray[Any]
"""8 bits."""

Image = NDArray[Any]
"""32-bit floats. OpenCV's stubs keep neither type."""

STRIDE = 8
"""Cells between the places that are projected exactly. Between them the error is below 0.1 px."""

DEPTH = 2.6
"""Camera heights of road, beyond the nearest that is in view, over which frames are matched."""

FARTHEST = 8.0
"""Camera heights. Beyond this the road is seen at under 7°, and its grain is gone."""

OVERHEAD_PIXELS = 250_000
"""Enough for a thousand corners, and cheap to search."""

FLAT = 0.6
"""Grey levels. Contrast below this is rounding, and is not amplified."""

DEGREE = 4
"""Of a view's warp, a polynomial over the picture. It follows one swing of the camera within a frame."""

POWERS = np.array([(x, y) for x in range(DEGREE + 1) for y in range(DEGREE + 1 - x)]).T
TERMS = POWERS.shape[1]

STILL = 0.5
"""Pixels that a projection may still move in its last round. The next would move it a tenth as far."""

OUTSIDE = -1e4
"""The pixel of a place that a lens cannot see."""


@dataclass
class View:
    """A frame that is kept.

    Attributes
    ----------
    pose
        4 x 4, from the coordinates of its stretch to the camera's. Their unit is about one camera height.
    ground
        The road's plane in the camera's coordinates, as the way from the camera straight down to it.
    warp
        What shaking or a stabiliser did to the picture: the pixels of each of `terms`.
    readout, velocity
        The time that the shutter takes across and down the picture, and how the camera moves meanwhile,
        in its own coordinates.
    """

    number: int
    when: float
    pose: Floats
    ground: Floats
    lens: Lens
    warp: Floats = field(default_factory=lambda: np.zeros((TERMS, 2)))
    readout: Floats = field(default_factory=lambda: np.zeros(2))
    velocity: Floats = field(default_factory=lambda: np.zeros(3))

    @property
    def centre(self) -> Floats:
        return -self.pose[:3, :3].T @ self.pose[:3, 3]

    @property
    def height(self) -> float:
        return float(np.linalg.norm(self.ground))

    def moved(self, pixels: Floats) -> Floats:
        """The way that the camera has gone, from the middle of the frame's time, when these are exposed."""
        return (across(self.lens, pixels) @ self.readout / 2)[..., None] * self.velocity

    def local(self, xyz: Floats, pixels: Floats) -> Floats:
        """Points in the camera's coordinates, at the moments at which these pixels are exposed."""
        return move(self.pose, xyz) - self.moved(pixels)

    def expected(self, xyz: Floats, near: Floats) -> Floats:
        """The pixels of points, from pixels that are ``near`` them."""
        return see(self.lens, self.local(xyz, near)) + terms(self.lens, near) @ self.warp

    def see(self, xyz: Floats) -> Floats:
        """Like `see`, of points in the stretch. The shutter and the warp depend on the pixel itself."""
        pixels = see(self.lens, move(self.pose, xyz))
        shown = (np.abs(across(self.lens, pixels)) < 1).all(-1)
        for _ in range(8):
            before, pixels = pixels, self.expected(xyz, pixels)
            if np.abs(pixels - before)[shown].max(initial=0) < STILL:
                break
        return pixels


def across(lens: Lens, pixels: Floats) -> Floats:
    """From -1 to 1 over the picture, on each axis."""
    return np.clip(2 * pixels / lens.size - 1, -1, 1)


def terms(lens: Lens, pixels: Floats) -> Floats:
    """Legendre's polynomials, which hardly overlap, so that each has a variance of its own."""
    powers = np.polynomial.legendre.legvander(across(lens, pixels), DEGREE)
    return powers[..., 0, POWERS[0]] * powers[..., 1, POWERS[1]]


def stance(ground: Floats) -> Floats:
    """4 x 4, to the camera from a frame on the road beneath it, with z up and x to the picture's right."""
    up = -ground / np.linalg.norm(ground)
    ahead = np.cross(up, [1.0, 0, 0])
    ahead /= np.linalg.norm(ahead)
    return np.vstack([np.column_stack([np.cross(ahead, up), ahead, up, ground]), [0, 0, 0, 1]])


def lattice(lens: Lens, columns: int, rows: int) -> Floats:
    """The centres (rows, columns, 2) of equal parts of the picture."""
    parts = np.stack(np.meshgrid(np.arange(columns), np.arange(rows)), -1)
    return (parts + 0.5) * np.divide(lens.size, (columns, rows)) - 0.5


@lru_cache(maxsize=4)
def lattice_rays(lens: Lens, columns: int = 96, rows: int = 54) -> Floats:
    return lens.rays(lattice(lens, columns, rows))


def see(lens: Lens, xyz: Floats) -> Floats:
    """Like `Lens.project`, but `OUTSIDE` far off the picture, where a distortion may fold back into it."""
    widest = np.cos(np.arccos(np.nanmin(lattice_rays(lens)[..., 2])) + 0.05)
    inside = xyz[..., 2] > widest * np.sqrt(np.einsum("...i,...i", xyz, xyz))
    return np.where(inside[..., None], np.nan_to_num(lens.project(xyz), nan=OUTSIDE), OUTSIDE)


def on_road(rays: Floats, to_camera: Floats) -> Floats:
    """Where rays meet the plane z = 0 of the frame that ``to_camera`` starts from. NaN if they do not."""
    back = np.linalg.inv(to_camera)
    turned = rays @ back[:3, :3].T
    down = np.where(turned[..., 2:] < -1e-6, turned[..., 2:], np.nan)
    return back[:2, 3] - turned[..., :2] * back[2, 3] / down


def grain(image: Image, seen: Image, size: int) -> Image:
    """Detail finer than ``size`` pixels, at one contrast whatever the light. 0 where nothing is ``seen``."""

    def mean(values: Image) -> Image:
        return cv2.blur(values, (size, size))

    share = 1 / (mean(seen) + np.float32(1e-4))
    detail = (image - mean(image * seen) * share) * seen
    return detail / np.sqrt(np.abs(mean(detail * detail)) * share + np.float32(FLAT**2))


@dataclass(frozen=True)
class Overhead:
    """A grid on the road, in the frame of `stance`. ``low`` is the centre of its first cell."""

    low: Floats
    cell: float
    shape: tuple[int, int]
    reach: float

    @classmethod
    def before(cls, lens: Lens, ground: Floats) -> Overhead | None:
        """Over the near part of what a camera sees, if it sees road at all."""
        height = float(np.linalg.norm(ground))
        places = on_road(lattice_rays(lens), stance(ground)).reshape(-1, 2)
        away = np.nan_to_num(np.hypot(*places.T), nan=np.inf)
        if away.min() > (FARTHEST - 1) * height:
            return None
        reach = min(away.min() + DEPTH * height, FARTHEST * height)
        low, high = places[away <= reach].min(0), places[away <= reach].max(0)
        cell = max(float(np.sqrt(np.prod(high - low) / OVERHEAD_PIXELS)), height / lens.fx)
        columns, rows = (np.ceil((high - low) / cell / STRIDE).astype(int) + 1) * STRIDE
        return cls(low, cell, (int(rows), int(columns)), reach)

    def places(self, cells: Floats) -> Floats:
        """(..., 3) on the road, of columns and rows."""
        return np.concatenate([self.low + cells * self.cell, np.zeros_like(cells[..., :1])], -1)

    def cells(self, rays: Floats, to_camera: Floats) -> Floats:
        return (on_road(rays, to_camera) - self.low) / self.cell

    def pixels(self, cells: Floats, lens: Lens, to_camera: Floats) -> Floats:
        return see(lens, move(to_camera, self.places(cells).reshape(-1, 3))).reshape(cells.shape)

    def draw(self, grey: Grey, lens: Lens, to_camera: Floats) -> tuple[Grey, Grey]:
        """The road's grain from above, and where there is any. Each cell is the mean of four samples."""
        step, (rows, columns) = STRIDE // 2, self.shape
        across, along = (np.arange(-step, count + step, step) + (step - 1) / 2 for count in (columns, rows))
        mesh = self.pixels(np.stack(np.meshgrid(across, along), -1), lens, to_camera).astype(np.float32)
        source = cv2.resize(mesh, None, fx=STRIDE, fy=STRIDE)[STRIDE:-STRIDE, STRIDE:-STRIDE]
        fine = cv2.remap(grey, source, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        image = cv2.resize(fine.astype(np.float32), (columns, rows), interpolation=cv2.INTER_AREA)
        inside = np.asarray(((mesh >= 0) & (mesh < lens.size)).all(-1), np.uint8)
        seen = cv2.resize(inside * 255, None, fx=step, fy=step)[step:-step, step:-step] == 255
        detail = grain(image, seen.astype(np.float32), 21)
        return cv2.convertScaleAbs(np.maximum(detail, -3.2), alpha=40, beta=128), seen.astype(np.uint8)
