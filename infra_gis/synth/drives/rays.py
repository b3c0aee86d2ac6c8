"""Following each pixel's ray to the road, a vehicle or the sky."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from infra_gis.synth.drives.carpet import BLOCK, LEVELS, Images
from infra_gis.synth.roads.layout import BEYOND, PROFILE_STEP, Values

Colour = tuple[float, float, float]

FAR = 24.0
"""Metres along the road at which it is lost in haze."""

HAZE, ZENITH = (205.0, 212.0, 220.0), (110.0, 155.0, 225.0)

MOST_STEPS, MOST_TAPS = 150, 12

ACROSS_STEP = 0.01
"""Metres between the heights of the cross-section."""

_kernel = njit(cache=True, fastmath=True, error_model="numpy", forceinline=True, _nrt=False)  # type: ignore[call-overload]
"""Counting references to the arrays would take longer than the work on them."""


class Shot(NamedTuple):
    """One exposure. Directions are ahead, left and up at the camera's station.

    Attributes
    ----------
    place
        The camera's station, offset and height.
    profile, section
        The sound road's heights along and across it.
    pixel
        Radians between pixels.
    smear, skew
        Metres driven while one row is exposed, and between the first row and the last.
    vehicle
        The least and the greatest corner of a box, from the camera.
    """

    place: Values
    turn: Values
    radius: float
    profile: Values
    section: Values
    pixel: float
    smear: float
    skew: float
    vehicle: Values


@_kernel
def _between(values: Values, at: float) -> float:
    at = min(max(at, 0.0), len(values) - 1.001)
    return values[int(at)] + (at - int(at)) * (values[int(at) + 1] - values[int(at)])


@_kernel
def _on_road(shot: Shot, ahead: float, left: float, up: float) -> tuple[float, float, float]:
    """The station and the offset of a place that is given from the camera, and its height over the road."""
    inward = shot.radius - shot.place[1] - left
    tangent = ahead / inward
    secant = math.sqrt(1 + tangent * tangent)
    station = shot.place[0] + shot.radius * 3 * tangent / (1 + 2 * secant)  # The arc, to the fifth order.
    offset = shot.radius - inward * secant
    level = _between(shot.profile, (station + BEYOND) / PROFILE_STEP)
    level += _between(shot.section, offset / ACROSS_STEP + len(shot.section) // 2)
    return station, offset, shot.place[2] + up - level


@_kernel
def _cell(row: float, column: float, rows: int, columns: int) -> tuple[int, int, float, float]:
    """The first of two neighbours in each of two rows, and the shares of the second row and column."""
    column, top = min(max(column - 0.5, 0.0), columns - 1.001), math.floor(row - 0.5)
    first, second = (top & (rows - 1)) * columns, ((top + 1) & (rows - 1)) * columns
    return first + int(column), second + int(column), row - 0.5 - top, column - int(column)


@_kernel
def _ground(images: Images, at: Colour, slope: Colour, footprint: float, smear: float) -> Colour:
    """The colour where a ray meets the relief. ``slope`` is how ``at`` changes along a metre of it."""
    (rows, columns), relief = images.relief.shape, images.relief.flat
    row, column = at[0] / images.step, at[1] / images.step + columns / 2
    down, across = slope[0] / images.step, slope[1] / images.step
    block = (math.floor(row) & (rows - 1)) // BLOCK, min(max(int(column), 0), columns - 1) // BLOCK
    stride, gap = max(images.step, footprint), 0.0
    along = (images.tops[block] - at[2]) / slope[2]
    for taken in range(MOST_STEPS):
        a, b, v, u = _cell(row + along * down, column + along * across, rows, columns)
        height = (relief[a] * (1 - u) + relief[a + 1] * u) * (1 - v) + (
            relief[b] * (1 - u) + relief[b + 1] * u
        ) * v
        before, gap = gap, at[2] + along * slope[2] - height
        if gap <= 0:
            along -= stride * gap / (gap - before) if taken else 0.0
            break
        stride = max(images.step, footprint, gap)
        along += stride
    row, column = row + along * down, column + along * across
    long = footprint * (1 / max(-slope[2], 0.1) - 1)
    down, across = math.hypot(long * down, smear / images.step), long * across * math.copysign(1, down)
    fine = max(footprint / images.step, 1.0)
    taps = min(int(math.hypot(down, across) / fine) + 1, MOST_TAPS)
    level = min(int(math.log2(fine * 1.2)), LEVELS - 1)
    red = green = blue = 0.0
    for tap in range(taps):
        share, zoom = (tap + 0.5) / taps - 0.5, 1 / (1 << level)
        a, b, v, u = _cell(
            (row + share * down) * zoom, (column + share * across) * zoom, rows >> level, columns >> level
        )
        for index, weight in ((a, (1 - u) * (1 - v)), (a + 1, u * (1 - v)), (b, (1 - u) * v), (b + 1, u * v)):
            red += weight * images.colours[images.starts[level] + index, 0]
            green += weight * images.colours[images.starts[level] + index, 1]
            blue += weight * images.colours[images.starts[level] + index, 2]
    return red / taps, green / taps, blue / taps


@_kernel
def _vehicle(box: Values, ray: Colour) -> float:
    """The tone of the box's panels along a ray, or 0 where the ray misses it."""
    enter, leave = 0.0, FAR
    for axis in range(3):
        one, other = box[0, axis] / (ray[axis] + 1e-12), box[1, axis] / (ray[axis] + 1e-12)
        enter, leave = max(enter, min(one, other)), min(leave, max(one, other))
    if enter >= leave:
        return 0.0
    panel = 0
    for axis in range(3):
        panel = panel * 7919 + int((enter * ray[axis] - box[0, axis]) * 9 + 0.01)
    return 0.4 + 0.1 * (panel * panel % 7)


@_kernel
def render(
    rays: NDArray[np.float32], shot: Shot, near: Images, wide: Images, picture: NDArray[np.float32]
) -> None:
    """Fill in red, green and blue for each of the camera's rays. ``wide`` serves beside ``near``."""
    turn = shot.turn
    height = _on_road(shot, 0.0, 0.0, 0.0)[2]
    grade = (_on_road(shot, -1.0, 0.0, 0.0)[2] - _on_road(shot, 1.0, 0.0, 0.0)[2]) / 2
    near_edge, wide_edge = near.relief.shape[1] * near.step / 2, wide.relief.shape[1] * wide.step / 2
    for row in range(rays.shape[0]):
        late = shot.skew * (row / rays.shape[0] - 0.5)
        for column in range(rays.shape[1]):
            x, y, z = rays[row, column, 0], rays[row, column, 1], rays[row, column, 2]
            ahead = turn[0, 0] * x + turn[0, 1] * y + turn[0, 2] * z
            left = turn[1, 0] * x + turn[1, 1] * y + turn[1, 2] * z
            up = turn[2, 0] * x + turn[2, 1] * y + turn[2, 2] * z
            colour, haze, fall = ZENITH, 1 - min(max(2.5 * up, 0.0), 1.0), grade * ahead - up
            tone = _vehicle(shot.vehicle, (ahead, left, up)) if len(shot.vehicle) else 0.0
            if tone:
                colour, haze = (200 * tone, 60 * tone, 50 * tone), 0.0
            elif fall * FAR > height and abs(left) * height < fall * wide_edge:
                reach = height / fall
                reach += _on_road(shot, late + reach * ahead, reach * left, reach * up)[2] / fall
                at = _on_road(shot, late + reach * ahead, reach * left, reach * up)
                on = _on_road(shot, late + (reach + 0.05) * ahead, (reach + 0.05) * left, (reach + 0.05) * up)
                slope = (20 * (on[0] - at[0]), 20 * (on[1] - at[1]), min(20 * (on[2] - at[2]), -0.02))
                if abs(at[1]) < near_edge - 0.1:  # The ray goes on a little, down to the relief.
                    colour = _ground(near, at, slope, reach * shot.pixel, shot.smear)
                else:
                    colour = _ground(wide, at, slope, reach * shot.pixel, shot.smear)
                haze = (
                    min(max(abs(at[0] - shot.place[0]) / FAR * 1.1, abs(at[1]) / wide_edge * 1.1), 1.0) ** 6
                )
            for band in range(3):
                picture[row, column, band] = colour[band] + haze * (HAZE[band] - colour[band])
