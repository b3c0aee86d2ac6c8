"""Steel plates, which the network marks thicker than they are, since most are under a pixel thick."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from infra_gis.sections.evidence import Evidence
from infra_gis.sections.trace import Trace

WIDENING = 1.5
"""Close-up pixels by which the mask of a plate reaches past each of its faces."""

THICKEST = 7.5
"""Close-up pixels across the mask of a plate."""

THINNEST = 0.4
"""Close-up pixels that are left of a plate, so that its two faces stay apart."""

PLATE_SHARE = 0.2
"""The share of an outline that must be that thin for the section to be tried as steel."""


def narrowed(trace: Trace) -> Trace | None:
    """The trace with its edge moved in to the faces of its plates; None where it has too few."""
    edge, depths = trace.edge, np.arange(1.0, THICKEST + 0.25, 0.5)
    probes = edge.points - depths[:, None, None] * edge.normals
    inside = shapely.contains_xy(trace.outline, probes[..., 0], probes[..., 1])
    thin = ~inside.all(axis=0)
    if np.average(thin, weights=edge.weights) < PLATE_SHARE:
        return None
    upward = shapely.linestrings(edge.points[:, None] + np.array([(0, 1.5 * THICKEST), (0, 1e4)]))
    shapely.prepare(trace.outline)
    thin &= shapely.intersects(trace.outline, upward)  # what has nothing above it is the slab
    moves = thin * np.minimum(WIDENING, (depths[inside.argmin(axis=0)] - 0.25 - THINNEST) / 2)
    return replace(
        trace, edge=Evidence(edge.points - moves[:, None] * edge.normals, edge.normals, edge.weights)
    )
