"""The line through one window that a kink or a step lies along."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.change.pyramid import Level
from infra_gis.change.windows import same_face
from infra_gis.geometry.rigid import dot, motion_rows, spread, unit
from infra_gis.model.frame import Floats

KINK, STEP = 0, 1


@dataclass(frozen=True)
class Probe:
    """The best line through one window.

    ``sizes`` and ``errors`` are (2, 2): of the kink and the step, beyond rigid motion and beyond bending too.
    ``unexplained`` is what the line leaves above the noise, over what it explains. ``creased``
    windows hold a corner, where a step cannot be told from a shift.
    """

    point: Floats
    heading: Floats
    normal: Floats
    sizes: Floats
    errors: Floats
    unexplained: float
    creased: bool


def _templates(local: Floats, normals: Floats, offsets: Floats, angles: Floats, blur: float) -> Floats:
    """(2, angles, offsets, nodes): the shift from a unit turn about each line, and from a unit step."""
    cosine, sine = np.cos(angles)[:, None, None], np.sin(angles)[:, None, None]
    aside = local[:, 1] * cosine - local[:, 0] * sine - offsets[:, None]
    side = np.clip(aside / blur, -0.5, 0.5)
    lever = aside * normals[:, 2] - local[:, 2] * (normals[:, 1] * cosine - normals[:, 0] * sine)
    return np.stack([-side * lever, side * normals[:, 2]])


def fit_probe(level: Level, point: Floats, heading: Floats, radius: float, freedom: float) -> Probe | None:
    """Fit a line near ``point``, turning and sliding it by up to ``freedom`` of the usual search."""
    nodes = level.nodes
    found = level.near(point, 1.15 * radius)
    distance = np.linalg.norm(nodes.xyz[found] - point, axis=1)
    if not (close := found[distance < radius / 2]).size:
        return None
    nearest = found[distance.argmin()]
    normal = unit(nodes.normals[close][nodes.normals[close] @ nodes.normals[nearest] > 0.3].sum(0))
    found = found[: same_face(nodes, point, normal, nodes.cuts[nearest], radius / 4, found)]
    heading = unit(heading - normal * (heading @ normal))
    axes = np.array([heading, np.cross(normal, heading), normal])
    local = (nodes.xyz[found] - point) @ axes.T
    inside = (np.abs(local[:, 0]) < radius / 2) & (np.abs(local[:, 1]) < radius)
    found, local = found[inside], local[inside]
    if min((local[:, 1] > radius / 5).sum(), (local[:, 1] < -radius / 5).sum()) < 6:
        return None
    normals, values, root = nodes.normals[found] @ axes.T, nodes.values[found], np.sqrt(nodes.weights[found])
    u, v = local[:, :2].T / radius
    rows = np.column_stack([motion_rows(local / radius, normals), u * u, u * v, v * v])
    offsets = np.linspace(-0.3, 0.3, 19) * radius * freedom if freedom else np.zeros(1)
    angles = np.linspace(-0.3, 0.3, 7) * freedom if freedom else np.zeros(1)
    shapes = _templates(local, normals, offsets, angles, level.spacing).reshape(2, -1, len(found))
    for _ in range(2):
        basis = np.linalg.qr(rows * root[:, None])[0]
        left = shapes * root
        left -= left @ basis[:, :6] @ basis[:, :6].T
        target = values * root - basis[:, :6] @ (basis[:, :6].T @ (values * root))
        overlap, energy, mixed = left @ target, dot(left, left) + 1e-30, dot(left[KINK], left[STEP])
        both = (overlap**2 * energy[::-1]).sum(0) - 2 * overlap.prod(0) * mixed
        both /= np.maximum(energy.prod(0) - mixed**2, 1e-3 * energy.prod(0))
        best = np.maximum((overlap**2 / energy).max(0), 0.98 * both - 15).argmax()
        pair = left[:, best].T
        misfit = target - pair @ np.linalg.lstsq(pair, target)[0]
        root = root / np.sqrt(1 + (misfit / (3 * max(spread(misfit), 1))) ** 4)
    unexplained = (misfit @ misfit - 3 * len(misfit)) / (target @ target - misfit @ misfit + 1e-30)
    sizes, errors = np.zeros((2, 2, 2))
    for column, columns in enumerate((pair, pair - basis[:, 6:] @ (basis[:, 6:].T @ pair))):
        covariance = np.linalg.inv(columns.T @ columns + 1e-6 * np.eye(2))
        sizes[:, column], errors[:, column] = (
            covariance @ (columns.T @ target),
            np.sqrt(covariance.diagonal()),
        )
    angle, offset = angles[best // len(offsets)], offsets[best % len(offsets)]
    foot = np.array([-np.sin(angle), np.cos(angle), 0]) * offset
    foot[2] = local[np.argsort(np.linalg.norm(local[:, :2] - foot[:2], axis=1))[:4], 2].mean()
    heading, creased = (
        np.array([np.cos(angle), np.sin(angle), 0]) @ axes,
        np.percentile(normals[:, 2], 10) < 0.85,
    )
    return Probe(point + foot @ axes, heading, normal, sizes, errors, unexplained, bool(creased))
