"""A bridge and its distresses as the small whole numbers that the page's 3D view draws."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import shapely

from infra_gis.model.bridge import Mesh
from infra_gis.report.limits import Limits
from infra_gis.report.parts import Model, Solid
from infra_gis.report.plane import long_axis, outlines
from infra_gis.report.summaries import counted
from infra_gis.report.tables import kind_swatch, worst_first

STEPS = 20_000
"""From the middle of the model to its farthest corner: 2.5 mm on a bridge of 100 m."""

CELLS = (1024, 256, 64, 16, 4, 1)
"""Along each side of a solid's box: grids on which vertices merge, until few enough triangles are left."""

CONCRETE = "#c9cfd6"


def _coarse(mesh: Mesh, cells: int) -> Mesh:
    low, size = mesh.points.min(0), np.maximum(np.ptp(mesh.points, axis=0), 1e-9)
    keys = np.rint((mesh.points - low) / size * cells).astype(np.int64) @ (cells + 1) ** np.arange(3)
    _, first, merged = np.unique(keys, return_index=True, return_inverse=True)
    triangles = merged[mesh.triangles]
    return Mesh(mesh.points[first], triangles[(triangles != np.roll(triangles, 1, axis=1)).all(1)])


def _within(solids: Sequence[Solid], most: int) -> tuple[list[Solid], list[str]]:
    """The solids in so many triangles, and what that cost."""
    kept, notes = list(solids), list[str]()
    for cells in CELLS:
        if sum(len(one.mesh.triangles) for one in kept) <= most:
            return kept, notes
        kept, notes = (
            [one._replace(mesh=_coarse(one.mesh, cells)) for one in kept],
            ["Shapes are simplified."],
        )
    kept.sort(key=lambda one: -one.mesh.area)
    count = max(int((np.cumsum([len(one.mesh.triangles) for one in kept]) <= most).sum()), 1)
    return kept[:count], notes + [f"The {len(kept) - count:,} smallest elements are left out."] * (
        count < len(kept)
    )


def _spread(count: int, most: int) -> np.ndarray:
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def _lines(shape: shapely.Geometry, most: int) -> list[np.ndarray]:
    """Its outlines in about so many points, evenly chosen if it has more."""
    every = outlines(shape)
    chosen = [every[at] for at in _spread(len(every), most // 4 + 1)]
    points, counts = shapely.get_coordinates(chosen, include_z=True), shapely.get_num_coordinates(chosen)
    kept = np.maximum(np.rint(min(most / len(points), 1.0) * counts), 4).astype(int)
    return [
        line if len(line) <= count else line[_spread(len(line), count)]
        for line, count in zip(np.split(points, counts.cumsum()[:-1]), kept, strict=True)
        if np.isfinite(line).all()
    ]


def draw_model(figure: Model, limits: Limits) -> dict[str, Any] | None:
    """The model lies along x, about its middle."""
    if not (solids := [one for one in figure.solids if len(one.mesh.triangles)]):
        return None
    points = np.vstack([one.mesh.points for one in solids])
    angle, _ = long_axis(points)
    cos, sin = math.cos(angle), math.sin(angle)
    turn = np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])
    low, high = (points @ turn).min(0), (points @ turn).max(0)
    middle, scale = (low + high) / 2, 2 * STEPS / (float(np.linalg.norm(high - low)) or 1.0)

    def steps(xyz: np.ndarray) -> np.ndarray:
        return np.rint((xyz @ turn - middle) * scale)

    placed = [one._replace(mesh=Mesh(steps(one.mesh.points), one.mesh.triangles)) for one in solids]
    placed, notes = _within(placed, limits.triangles)
    raised = [one for one in figure.distresses if one.geometry.has_z and not one.geometry.is_empty]
    shown = [raised[at] for at in worst_first(raised)[: limits.rows]]
    crowded = shapely.get_num_coordinates([one.geometry for one in shown]).sum() > limits.triangles
    marks = []
    for one in shown:
        lines = _lines(one.geometry, limits.triangles // len(shown) if crowded else limits.triangles)
        marks.append(
            [kind_swatch(one.kind).colour, [steps(line).astype(int).ravel().tolist() for line in lines]]
        )
    if flat := len(figure.distresses) - len(raised):
        notes.append(f"Not shown, for want of a height: {counted(flat, 'distress', 'distresses')}.")
    if len(raised) > len(shown):
        notes.append(f"The worst {len(shown):,} of {len(raised):,} distresses are shown.")
    meshes = [
        [
            one.name,
            one.colour or CONCRETE,
            one.mesh.points.astype(int).ravel().tolist(),
            one.mesh.triangles.ravel().tolist(),
        ]
        for one in placed
    ]
    return {
        "title": figure.title,
        "data": {"radius": STEPS, "solids": meshes, "marks": marks},
        "keys": list(dict.fromkeys((one.legend, one.colour or CONCRETE) for one in placed if one.legend)),
        "kinds": [kind_swatch(kind) for kind in dict.fromkeys(one.kind for one in shown)],
        "size": high - low,
        "notes": notes,
    }
