"""Small scans of roads whose answers can be worked out by hand."""

import numpy as np

from infra_gis.jobs.pavement_scan import survey_scan
from infra_gis.model.scan import Points, Scan


def lattice(length, width, spacing):
    """Jittered places about the origin, x along the road."""
    x, y = np.meshgrid(np.arange(-length / 2, length / 2, spacing), np.arange(-width / 2, width / 2, spacing))
    jitter = np.random.default_rng(0).uniform(-0.3, 0.3, (2, x.size)) * spacing
    return x.ravel() + jitter[0], y.ravel() + jitter[1]


def bowl(x, y, radius, depth, at=(0.0, 0.0)):
    """The depths of a bowl whose volume is 2/3 of its cylinder's."""
    return depth * np.maximum(1 - (np.hypot(x - at[0], y - at[1]) / radius) ** 4, 0)


def bowl_volume(radius, depth):
    return 2 / 3 * np.pi * radius**2 * depth


def points_of(x, y, z, tone=None, noise=0.001):
    random = np.random.default_rng(1)
    xyz = np.column_stack([x, y, z + random.normal(0, noise, len(x))])
    if tone is None:
        return Points(xyz)
    grey = np.clip(120 * tone * random.normal(1, 0.08, len(x)), 0, 255).astype(np.uint8)
    return Points(xyz, None, np.repeat(grey[:, None], 3, 1))


def look(points, folder, **options):
    return survey_scan(Scan.from_points(points), folder, **options)


def found(scanned, kind):
    return [one for one in scanned.survey.distresses if one.kind == kind]


def labels_of(scanned):
    return np.concatenate([extra["label"] for _, extra in scanned.labelled()])
