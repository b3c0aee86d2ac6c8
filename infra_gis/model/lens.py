"""How a camera turns directions into pixels."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from infra_gis.errors import InputError, UsageError
from infra_gis.model.frame import Floats

Size = tuple[int, int]
"""Width and height in pixels."""

FISHEYE_FROM = 110.0
"""Degrees across the picture. Phones keep lines straight up to about here; wider lenses bend them."""

FOV_RANGE = (20.0, 200.0)
"""Degrees, from a telephoto lens to one side of a 360° camera."""

SAME_SHAPE = 0.01
"""The share by which rounding may change the ratio of a resized picture's sides."""

ROUND_TRIP = 0.05
"""Pixels by which a direction may miss the pixel that it was found for."""


@dataclass(frozen=True)
class Lens:
    """OpenCV's two camera models. Axes are x right, y down, z ahead; the first pixel's centre is (0, 0).

    Attributes
    ----------
    distortion
        k1, k2, p1, p2, k3, k4, k5, k6, or a fisheye's k1 to k4. Those left out are 0.
    calibrated
        Whether the numbers were measured. Otherwise they are nominal, and the distortion is unknown.
    source
        Where they came from, for a report.

    Examples
    --------
    >>> lens = lens_from_fov(90, (1920, 1080)).scaled((1280, 720))
    >>> lens.project([[1, 0, 2]]).round(1).tolist(), round(lens.fov)
    ([[959.5, 359.5]], 90)
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    distortion: tuple[float, ...] = ()
    fisheye: bool = False
    calibrated: bool = False
    source: str = ""

    @classmethod
    def centred(cls, size: Size, focal: float, *, fisheye: bool = False, source: str = "") -> Lens:
        return cls(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2, fisheye=fisheye, source=source)

    @property
    def size(self) -> Size:
        return self.width, self.height

    @property
    def matrix(self) -> Floats:
        return np.array([[self.fx, 0, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    @property
    def coefficients(self) -> Floats:
        """All four of a fisheye, or all eight."""
        return np.pad(
            np.array(self.distortion, float), (0, (4 if self.fisheye else 8) - len(self.distortion))
        )

    @property
    def fov(self) -> float:
        """Degrees from the left edge to the right."""
        rays = self.rays([[-0.5, self.cy], [self.width - 0.5, self.cy]])
        return math.degrees(np.arccos(rays[:, 2]).sum())

    def scaled(self, size: Size) -> Lens:
        """For the same picture at another size."""
        across, down = size[0] / self.width, size[1] / self.height
        if abs(across / down - 1) > SAME_SHAPE:
            raise InputError(
                f"{self.source}: is for pictures of {self.width} x {self.height} pixels, which is not the "
                f"shape of {size[0]} x {size[1]}; calibrate the camera in the mode in which it filmed"
            )
        cx, cy = (self.cx + 0.5) * across - 0.5, (self.cy + 0.5) * down - 0.5
        return replace(
            self, width=size[0], height=size[1], fx=self.fx * across, fy=self.fy * down, cx=cx, cy=cy
        )

    def project(self, xyz: ArrayLike) -> Floats:
        """Pixels (..., 2) of points (..., 3). NaN behind a lens that is no fisheye."""
        x, y, z = np.moveaxis(np.asarray(xyz, float), -1, 0)
        if self.fisheye:
            off = np.maximum(np.hypot(x, y), 1e-12)
            gain = self._bent(np.arctan2(off, z)) / off
            u, v = x * gain, y * gain
        else:
            k1, k2, p1, p2, k3, k4, k5, k6 = self.coefficients
            x, y = np.array([x, y]) / np.where(z > 0, z, np.nan)
            r2 = x * x + y * y
            gain = (1 + r2 * (k1 + r2 * (k2 + r2 * k3))) / (1 + r2 * (k4 + r2 * (k5 + r2 * k6)))
            u = x * gain + 2 * p1 * x * y + p2 * (r2 + 2 * x * x)
            v = y * gain + 2 * p2 * x * y + p1 * (r2 + 2 * y * y)
        return np.stack([self.fx * u + self.cx, self.fy * v + self.cy], -1)

    def rays(self, pixels: ArrayLike) -> Floats:
        """Unit directions (..., 3) of pixels (..., 2). NaN where the distortion folds back on itself."""
        given = np.asarray(pixels, float)
        flat = given.reshape(-1, 2)
        if self.fisheye:  # OpenCV's inverse stops at 90° from the axis.
            plane = (flat - (self.cx, self.cy)) / (self.fx, self.fy)
            radius, angles = np.maximum(np.hypot(*plane.T), 1e-12), np.linspace(0, math.pi, 8192)
            angle = np.interp(radius, np.maximum.accumulate(self._bent(angles)), angles)
            rays = np.column_stack([plane * (np.sin(angle) / radius)[:, None], np.cos(angle)])
        else:
            rays = self._undistorted(flat)
            rays /= np.linalg.norm(rays, axis=1, keepdims=True)
        rays[~(np.abs(self.project(rays) - flat).max(axis=1) < ROUND_TRIP)] = np.nan
        return rays.reshape(*given.shape[:-1], 3)

    def to_colmap(self) -> tuple[str, list[float]]:
        """The name of COLMAP's model and its parameters. Its first pixel's centre is (0.5, 0.5)."""
        basic, terms = [self.fx, self.fy, self.cx + 0.5, self.cy + 0.5], self.coefficients.tolist()
        if self.fisheye:
            return "OPENCV_FISHEYE", basic + terms
        return ("FULL_OPENCV", basic + terms) if any(terms[4:]) else ("OPENCV", basic + terms[:4])

    @classmethod
    def from_colmap(cls, model: str, size: Size, parameters: ArrayLike) -> Lens:
        values = np.asarray(parameters, float).tolist()
        if model in ("SIMPLE_PINHOLE", "SIMPLE_FISHEYE") or "RADIAL" in model:
            values.insert(0, values[0])
        elif model not in ("PINHOLE", "FISHEYE", "OPENCV", "FULL_OPENCV", "OPENCV_FISHEYE"):
            raise ValueError(f"the camera model {model} is not supported")
        fx, fy, cx, cy, *terms = values
        return cls(*size, fx, fy, cx - 0.5, cy - 0.5, tuple(terms), "FISHEYE" in model)

    def _bent(self, angle: Floats) -> Floats:
        return angle * np.polynomial.polynomial.polyval(angle * angle, [1, *self.coefficients])

    def _undistorted(self, pixels: Floats) -> Floats:
        """By Newton's method, which also settles in the corners of a strongly barrelled picture."""
        rays = np.column_stack([(pixels - (self.cx, self.cy)) / (self.fx, self.fy), np.ones(len(pixels))])
        with np.errstate(all="ignore"):
            for _ in range(12 if any(self.distortion) else 0):
                here = self.project(rays)
                (a, c), (b, d) = ((self.project(rays + step) - here).T * 1e6 for step in np.eye(3)[:2] / 1e6)
                u, v = (pixels - here).T
                rays[:, :2] += np.column_stack([d * u - b * v, a * v - c * u]) / (a * d - b * c)[:, None]
        return rays


def lens_from_fov(fov: float | str, size: Size, *, fisheye: bool | None = None) -> Lens:
    """A nominal lens from the degrees across the picture's longer side or, as ``155d``, its diagonal.

    Unless ``fisheye`` says otherwise, a lens wider than ``FISHEYE_FROM`` is an equidistant fisheye.

    >>> lens = lens_from_fov("155° diagonal", (2688, 1512))
    >>> lens.fisheye, round(lens.fov)
    (True, 135)
    """
    typed = re.fullmatch(
        r"(\d+\.?\d*)\s*(?:°|deg\w*)?\s*(?:(d|diag\w*)|h|horiz\w*)?", str(fov).strip().lower()
    )
    degrees = float(typed[1]) if typed else math.nan
    if not typed or not FOV_RANGE[0] <= degrees <= FOV_RANGE[1] or (fisheye is False and degrees >= 170):
        raise UsageError(
            f"--fov {fov}: give the degrees across the picture, from {FOV_RANGE[0]:g} to {FOV_RANGE[1]:g}, "
            "or across its diagonal as in 155d"
        )
    reach, half = (math.hypot(*size) if typed[2] else max(size)) / 2, math.radians(degrees) / 2
    if fisheye is None:
        across = math.atan2(math.sin(half) * max(size) / 2 / reach, math.cos(half))
        fisheye = math.degrees(2 * across) > FISHEYE_FROM + 1e-6
    focal = reach / (half if fisheye else math.tan(half))
    return Lens.centred(size, focal, fisheye=fisheye, source=f"--fov {fov}")
