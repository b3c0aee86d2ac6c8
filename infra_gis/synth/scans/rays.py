"""Casting rays at a structure's textured face. The texture is a function of (s, y), so it needs no memory."""

from __future__ import annotations

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from infra_gis.model.frame import Floats
from infra_gis.synth.scans.patches import CUT, INSIDE, SHADE, SWELL
from infra_gis.synth.scans.structures import Bond

X, Y, Z, S, NORMAL_X, NORMAL_Z, COSINE, REFLECTANCE, RISE, LABEL = range(10)
"""The rows of a cast. S is NaN on an obstacle, and RISE is the height of a new bulge."""

REACH = 15.0
"""Metres past which returns are cut, as a surveyor does."""
GRAZING = 0.08
"""The cosine of incidence, 85 degrees, below which too little light returns."""
STRIDE = 0.005
"""Metres that a ray moves along the face in a step: less than a joint's width."""
ARRIS = 0.003
"""Metres over which a unit's edge falls to its joint."""
NEARBY = 0.15
"""Metres that a ray may travel along the face within the relief, and so the margin in seeking patches."""

_compiled = njit(cache=True, fastmath={"contract", "arcp", "reassoc"}, error_model="numpy")
Cells = NDArray[np.float32]


@_compiled
def _random(i: int, j: int, salt: int) -> float:
    """A fixed value from -1 to 1 for each pair of whole numbers."""
    mixed = (i * 374761393 + j * 668265263 + salt * 2246822519) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 15)) * 1274126177) & 0xFFFFFFFF
    mixed = ((mixed ^ (mixed >> 13)) * 1103515245) & 0xFFFFFFFF
    return mixed / 2147483648.0 - 1.0


@_compiled
def _noise(s: float, y: float, size: float, girth: float, salt: int) -> float:
    """Smooth noise from -1 to 1 that has no seam around a ring."""
    count = int(girth / size)
    u, v = s * count / girth, y / size
    i, j = math.floor(u), math.floor(v)
    a, b = u - i, v - j
    a, b = a * a * (3 - 2 * a), b * b * (3 - 2 * b)
    k = 0 if i + 1 == count else i + 1
    near = _random(i, j, salt) * (1 - a) + _random(k, j, salt) * a
    far = _random(i, j + 1, salt) * (1 - a) + _random(k, j + 1, salt) * a
    return near * (1 - b) + far * b


@_compiled
def _masonry(s: float, y: float, bond: Bond, girth: float) -> tuple[float, float]:
    """The height of the bond's relief, and its reflectance."""
    across, along = (y, s) if bond.rings else (s, y)
    row = math.floor(across / bond.row)
    along += bond.unit * (0.5 * (row & 1) + 0.12 * _random(row, 0, bond.salt + 1))
    if bond.rings:
        along %= girth
    unit = math.floor(along / bond.unit)
    a, b = across - row * bond.row, along - unit * bond.unit
    from_row = min(a, bond.row - a)
    face = min(max((min(from_row, b, bond.unit - b) - bond.joint / 2) / ARRIS + 0.5, 0.0), 1.0)
    lean = _random(row, unit, bond.salt + 2) * (b / bond.unit - 0.5)
    height = face * bond.offset * (_random(row, unit, bond.salt) + lean)
    if face < 1:
        height -= (1 - face) * (
            bond.offset + bond.recess * (1 + 0.5 * _noise(s, y, 0.3, girth, bond.salt + 3))
        )
    if (
        abs(from_row - 0.22) < bond.pocket / 2
        and abs(b * 3 / bond.unit % 1 - 0.5) * bond.unit < 1.5 * bond.pocket
    ):
        height -= bond.pocket_depth
    return height, face * (1 + bond.variety * _random(row, unit, bond.salt + 4)) + (1 - face) * bond.mortar


@_compiled
def _layer(s: float, y: float, boxes: Floats, patch: int, cells: Cells, layer: int) -> float:
    if not (boxes[patch, 0] <= s < boxes[patch, 2] and boxes[patch, 1] <= y < boxes[patch, 3]):
        return 0.0
    u, v = (s - boxes[patch, 0]) / boxes[patch, 4], (y - boxes[patch, 1]) / boxes[patch, 4]
    a, b, columns = u - int(u), v - int(v), int(boxes[patch, 5])
    at = int(boxes[patch, 6]) + int(u) * columns + int(v)
    near = cells[at, layer] * (1 - b) + cells[at + 1, layer] * b
    return near * (1 - a) + (cells[at + columns, layer] * (1 - b) + cells[at + columns + 1, layer] * b) * a


@_compiled
def _meet_section(x: float, z: float, dx: float, dz: float, pieces: Floats) -> tuple[float, ...]:
    """Range, s, the normal's x and z, and curvature where a ray leaves the section, or an infinite range."""
    for k in range(len(pieces)):
        first, length, curvature = pieces[k, 0], pieces[k, 1], pieces[k, 5]
        ox, oz, tx, tz = x - pieces[k, 2], z - pieces[k, 3], pieces[k, 6], pieces[k, 7]
        if curvature == 0:
            nx, nz = tz, -tx
            t = -(ox * nx + oz * nz) / (dx * nx + dz * nz)
            run = (ox + t * dx) * tx + (oz + t * dz) * tz
        else:
            ox, oz = ox - tz / curvature, oz + tx / curvature
            a, b = dx * dx + dz * dz, ox * dx + oz * dz
            t = (math.sqrt(b * b - a * (ox * ox + oz * oz - curvature**-2)) - b) / a
            nx, nz = -(ox + t * dx) * curvature, -(oz + t * dz) * curvature
            run = (math.atan2(nx * tx + nz * tz, nz * tx - nx * tz) + math.pi) / curvature
        if t > 0 and 0 <= run <= length:
            return t, first + run, nx, nz, curvature
    return math.inf, 0.0, 0.0, 0.0, 0.0


@_compiled
def _meet_obstacle(
    station: Floats, dx: float, dy: float, dz: float, obstacles: Floats
) -> tuple[float, float]:
    """Range and cosine of incidence at the nearest upright cylinder: x, y, radius and top."""
    nearest, cosine, a = math.inf, 0.0, dx * dx + dy * dy
    for k in range(len(obstacles)):
        ox, oy, radius = station[0] - obstacles[k, 0], station[1] - obstacles[k, 1], obstacles[k, 2]
        b = ox * dx + oy * dy
        square = b * b - a * (ox * ox + oy * oy - radius * radius)
        if square <= 0 or b >= 0:
            continue
        root = math.sqrt(square)
        t, facing = (-b - root) / a, root / radius
        if station[2] + t * dz > obstacles[k, 3]:
            t, facing = (obstacles[k, 3] - station[2]) / dz, -dz
            if dz >= 0 or t > (root - b) / a:
                continue
        if t < nearest and station[2] + t * dz > 0:
            nearest, cosine = t, facing
    return nearest, cosine


@_compiled
def cast(
    station: Floats,
    azimuths: Floats,
    elevations: Floats,
    pieces: Floats,
    length: float,
    bond: Bond,
    boxes: Floats,
    cells: Cells,
    obstacles: Floats,
) -> Floats:
    """Cast a ray at each azimuth and elevation, and return a column for each that came back, in order.

    ``pieces`` are a Structure's, with the cosine and sine of the heading added. ``boxes`` has a row for each
    patch: both corners, the cell's size, the cells in a row, its first place in ``cells``, and its label.
    """
    out = np.empty((10, len(azimuths) * len(elevations)))
    girth, count = pieces[:, 1].sum(), 0
    ups, levels, near = np.sin(elevations), np.cos(elevations), np.empty(len(boxes), np.int64)
    for azimuth in azimuths:
        east, north = math.cos(azimuth), math.sin(azimuth)
        for step in range(len(ups)):
            dx, dy, dz = east * levels[step], north * levels[step], ups[step]
            t, s0, nx, nz, curvature = _meet_section(station[0], station[2], dx, dz, pieces)
            y0, cosine = station[1] + t * dy, -(dx * nx + dz * nz)
            blocked, facing = _meet_obstacle(station, dx, dy, dz, obstacles)
            if blocked < min(t, REACH):
                t, s, nx, nz, cosine = blocked, math.nan, 0.0, 0.0, facing
                lift, reflectance, rise, label = 0.0, 0.8, 0.0, 0.0
            elif t > REACH or cosine < GRAZING or not 0 <= y0 <= length:
                continue
            else:
                found = 0
                for k in range(len(boxes)):
                    near[found] = k
                    found += (
                        (boxes[k, 0] - NEARBY < s0)
                        & (s0 < boxes[k, 2] + NEARBY)
                        & (boxes[k, 1] - NEARBY < y0)
                        & (y0 < boxes[k, 3] + NEARBY)
                    )
                # Walk down the ray from above the relief, so that joints and spalls shade their own floors.
                ds, dv = (dz * nx - dx * nz) / cosine, dy / cosine
                stride = STRIDE / (math.sqrt(ds * ds + dv * dv) + 1e-3)
                level = 1.5 * bond.offset
                above, below = level, -math.inf
                for _ in range(60):
                    s, y = s0 - ds * level, y0 - dv * level
                    height, reflectance = _masonry(s, y, bond, girth)
                    for k in range(found):
                        height -= _layer(s, y, boxes, near[k], cells, CUT)
                    if abs(level - height) < 1e-4 or above - below < stride / 8:
                        break
                    if level > height:
                        above = level
                    else:
                        below = level
                    level = max(height, level - stride)
                    if not below < level < above:
                        level = (above + below) / 2
                grain = _noise(s, y, 0.015, girth, bond.salt + 5)
                mottle = _noise(s, y, 0.11, girth, bond.salt + 6)
                grime = _noise(s, y, 0.7, girth, bond.salt + 7)
                reflectance *= (1 + 0.06 * grain) * (1 + 0.08 * mottle) * (1 + 0.15 * grime)
                lift = bond.roughness * (grain + mottle)
                lift += bond.waviness * (_noise(s, y, 1.7, girth, bond.salt + 8) + 0.2 * grime)
                rise, label = 0.0, 0.0
                for k in range(found):
                    reflectance *= 1 + _layer(s, y, boxes, near[k], cells, SHADE)
                    swell = _layer(s, y, boxes, near[k], cells, SWELL)
                    if boxes[near[k], 7] == 0:
                        lift += swell
                        continue
                    rise += swell
                    if _layer(s, y, boxes, near[k], cells, INSIDE) > 0.5:
                        label = boxes[near[k], 7]
                # The walk took the face as flat. Its curve is put back here.
                lift += curvature * (s - s0) ** 2 / 2
                t -= level / cosine
            out[X, count], out[Z, count] = station[0] + t * dx + lift * nx, station[2] + t * dz + lift * nz
            out[Y, count], out[S, count] = station[1] + t * dy, s
            out[NORMAL_X, count], out[NORMAL_Z, count], out[COSINE, count] = nx, nz, cosine
            out[REFLECTANCE, count], out[RISE, count], out[LABEL, count] = reflectance, rise, label
            count += 1
    return out[:, :count]
