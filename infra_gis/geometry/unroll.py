"""Laying a surface flat, since a vault or a wall cannot be read in plan."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from infra_gis.geometry.rigid import tangents
from infra_gis.geometry.voxels import Integers
from infra_gis.model.frame import Floats

STATIONS = 90
"""Around a cross-section."""

MOST_PANELS = 12


@dataclass(frozen=True)
class Panel:
    """Some of the points, at (n, 2) metres across and up a picture."""

    members: Integers
    places: Floats
    title: str
    labels: tuple[str, str]


def _bearing(direction: Floats) -> str:
    if abs(direction[2]) > 0.7:
        return "up" if direction[2] > 0 else "down"
    return f"toward {np.degrees(np.arctan2(direction[0], direction[1])) % 360:.0f}°"


def _view(xyz: Floats, members: Integers, normal: Floats) -> Panel:
    axes = np.array(tangents(normal))
    places = xyz[members] @ axes.T
    across, up = (f"metres, {_bearing(axis)}" for axis in axes)
    return Panel(members, places - places.min(0), f"Surface that faces {_bearing(normal)}", (across, up))


def _unrolled(xyz: Floats, members: Integers, axis: Floats) -> Panel | None:
    """Along the axis and around it, or None if a ray from the middle would cross the surface twice."""
    axis = axis * np.sign(axis[np.abs(axis).argmax()])
    across, up = tangents(axis)
    section = xyz[members] @ across + 1j * (xyz[members] @ up)
    low, high = np.percentile([section.real, section.imag], [1, 99], axis=1)
    section -= complex(*(low + high) / 2)
    angles = np.angle(1j * section.conj())  # From the crown, so that a closed ring is cut at its foot.
    order = np.argsort(angles)
    ring = np.array_split(section[order], min(STATIONS, len(order)))
    outline = np.array([complex(np.median(part.real), np.median(part.imag)) for part in ring])
    steps = np.abs(np.diff(outline))
    wander = np.concatenate([np.abs(part - middle) for part, middle in zip(ring, outline, strict=True)])
    if np.percentile(wander, 85) > max(1.5 * np.percentile(steps, 75), 0.1):
        return None
    knots = np.append(0, np.cumsum(steps))
    at = np.clip(np.searchsorted(np.angle(1j * outline.conj()), angles) - 1, 0, len(steps) - 1)
    around = knots[at] + ((section - outline[at]) * np.diff(outline)[at].conj()).real / (steps[at] + 1e-12)
    places = np.column_stack([around, xyz[members] @ axis])
    labels = f"metres around, {_bearing(across)} over the top", f"metres along, {_bearing(axis)}"
    return Panel(members, places - np.percentile(places, 0.05, axis=0), "Unrolled", labels)


def _panels(xyz: Floats, normals: Floats, members: Integers) -> list[Panel]:
    own = normals[members].astype(float)
    values, vectors = np.linalg.eigh(own.T @ own / len(own))
    if values[0] < 0.08 < values[1] and (panel := _unrolled(xyz, members, vectors[:, 0])):
        return [panel]
    directions = np.vstack([vectors.T, -vectors.T])
    face = (own @ directions.T).argmax(1)
    shown = [k for k in np.argsort(-np.bincount(face, minlength=6)) if np.mean(face == k) > 0.01]
    return [_view(xyz, members[face == k], directions[k]) for k in shown]


def unroll(xyz: Floats, normals: Floats) -> list[Panel]:
    """A vault, a tunnel or a pier unrolled, a long one in lengths; any other surface as a view of each face."""
    sample = xyz[:: len(xyz) // 20_000 + 1]
    axes = np.linalg.svd(sample - sample.mean(0), full_matrices=False)[2]
    length, width = np.subtract(*np.percentile(sample @ axes[:2].T, [99, 1], axis=0))
    pieces = int(np.clip(length / (3 * width + 1e-9), 1, MOST_PANELS))
    parts = np.array_split(np.argsort(xyz @ axes[0]), pieces)
    panels = [panel for members in parts for panel in _panels(xyz, normals, members)]
    return panels if pieces > 1 and len(panels) <= MOST_PANELS else _panels(xyz, normals, np.arange(len(xyz)))
