"""The volumes of Fan's potholes from their laser-scanned casts, with nothing of the pavement stage.

A cast has every wall, but lacks the top few millimetres and the road. So it is fitted into a stereo view,
which gives the road's plane and the lip between the two.
"""

import numpy as np
from scipy.interpolate import griddata
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation

CELL, LIP, ROAD = 0.001, 0.012, 0.035
"""Metres: of the grid, and from the cast's edge within which lie the lip, and the road for the plane."""


def fit_cast(cast, wall):
    """The cast where it best fits a view's points on the wall, and their RMS distance from it."""
    tree = KDTree(cast := cast[::8] - cast.mean(0))

    def fitted(turn, shift, points, rounds):
        for _ in range(rounds):
            distance, nearest = tree.query(turn.apply(points) + shift)
            close = distance <= np.quantile(distance, 0.9)
            own, other = points[close], cast[nearest[close]]
            turn = Rotation.align_vectors(other - other.mean(0), own - own.mean(0))[0]
            shift = other.mean(0) - turn.apply(own.mean(0))
        return np.sqrt(np.mean(distance[close] ** 2)), turn, shift

    turns = [Rotation.from_euler("z", degrees, degrees=True) for degrees in range(0, 360, 30)]
    starts = [fitted(turn, -turn.apply(wall.mean(0)), wall[:: len(wall) // 100], 12) for turn in turns]
    misfit, turn, shift = fitted(*min(starts, key=lambda start: start[0])[1:], wall[::4], 40)
    return turn.inv().apply(cast - shift), misfit


def cast_volume(cast, xyz, in_pothole):
    """Cubic metres below the road's plane, the share of it that is the cast's own, and the misfit."""
    placed, misfit = fit_cast(cast, xyz[in_pothole & (xyz[:, 2] < -0.008)])
    plan = KDTree(placed[:, :2])
    away = plan.query(xyz[:, :2], distance_upper_bound=ROAD)[0]
    road, lip = xyz[(away > LIP) & (away < ROAD)], xyz[(away > CELL) & (away < ROAD)]
    plane = np.linalg.lstsq(np.c_[road[:, :2], np.ones(len(road))], road[:, 2], rcond=None)[0]
    low, high = placed.min(0) - LIP, placed.max(0) + LIP
    cells = np.mgrid[low[0] : high[0] : CELL, low[1] : high[1] : CELL].reshape(2, -1).T
    cells, known = cells[plan.query(cells)[0] < LIP], np.vstack([placed, lip])
    depths = cells @ plane[:2] + plane[2] - griddata(known[:, :2], known[:, 2], cells)
    plan = cast[::8, :2]
    own = -np.nansum(griddata(plan, cast[::8, 2], tuple(np.mgrid[-0.06:0.06:CELL, -0.06:0.06:CELL])))
    return np.nansum(depths) * CELL**2, own / np.nansum(depths), misfit
