"""Plain surfaces with evenly scattered points, whose damage a reader can size by hand."""

from dataclasses import replace

import numpy as np

from infra_gis import Points, Scan, detect_change
from infra_gis.geometry.rigid import move, rigid_matrix

DENSITY = 15_000


def bricks(seed, width, height, *, pattern=0, density=DENSITY):
    """Places (u, v) on a sheet of brickwork, with its relief and tone there. ``pattern`` names the wall."""
    random = np.random.default_rng(seed)
    u, v = random.random((2, int(width * height * density))) * [[width], [height]]
    course = (v / 0.075).astype(int)
    along = u / 0.225 + course % 2 / 2
    joint = (v % 0.075 < 0.01) | (along % 1 < 0.045)
    own = np.random.default_rng(1000 + pattern).normal(size=(2, 200, 100))[:, course, along.astype(int)]
    relief = np.where(joint, -0.005, 0.0015 * own[0]) + random.normal(0, 0.002, len(u))
    tone = np.where(joint, 0.65, 0.5 + 0.06 * own[1]) + random.normal(0, 0.015, len(u))
    return u, v, relief, tone


def disc(u, v, centre, radius):
    return np.hypot(u - centre[0], v - centre[1]) < radius


def points(xyz, tone):
    return Points(np.column_stack(xyz), (tone * 30_000).astype(np.float32))


def wall(u, v, relief, tone):
    """Upright, with its face toward -y."""
    return points([u, -relief, v], tone)


def floor(u, v, relief, tone):
    return points([u, v, relief], tone)


def vault(u, v, relief, tone, radius=1.5):
    """A barrel along y, with ``v`` around it and its face inward."""
    return points([-(radius - relief) * np.cos(v / radius), u, (radius - relief) * np.sin(v / radius)], tone)


def moved(cloud, turn=(0, 0, 0), shift=(0, 0, 0), centre=(0, 0, 0), where=None):
    """Turn by a rotation vector in degrees and shift all points, or those ``where``."""
    xyz = move(rigid_matrix(np.radians(turn), shift, centre), cloud.xyz)
    return replace(cloud, xyz=xyz if where is None else np.where(where[:, None], xyz, cloud.xyz))


def recalibrated(cloud):
    drift = 1 + 0.05 * np.sin(cloud.xyz.sum(1))
    return replace(cloud, intensity=(700 + 0.2 * drift * cloud.intensity**1.1).astype(np.float32))


def compare(before, after, folder, **options):
    return detect_change(Scan.from_points(before), Scan.from_points(after), folder, **options)


def kinds(result):
    return sorted(distress.kind for distress in result.survey.distresses)
