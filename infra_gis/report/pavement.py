"""A piece of road from above: its relief, with each distress outlined and numbered."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np
import shapely

from infra_gis.model.frame import Floats
from infra_gis.model.survey import Distress
from infra_gis.report.defects import Marked, annotate, small_jpeg

SIDE = 1400
"""Pixels along the longer side."""

LEAST_RANGE = 0.010
"""Metres either way that the greys span, so that noise does not look like damage."""

DEEPER = 1.5
"""Hollows get this much more of the greys than bumps."""

UNSEEN = (228, 237, 245)


def draw_road(relief: Floats, low: Floats, high: Floats, distresses: Sequence[Distress]) -> tuple[bytes, str]:
    """A JPEG of the box from ``low`` to ``high``, and its key. ``relief`` is in metres, rows north."""
    most = max(float(np.nanpercentile(np.abs(relief), 99.5)), LEAST_RANGE)
    grey = (255 * np.nan_to_num((relief / most + DEEPER) / (1 + DEEPER)).clip(0, 1)).astype(np.uint8)
    rgb = np.where(np.isfinite(relief)[..., None], grey[..., None], np.array(UNSEEN, np.uint8))[::-1]
    zoom = SIDE / float((high - low).max())
    size = np.ceil((high - low) * zoom).astype(int).tolist()
    rgb = cv2.resize(
        rgb, size, interpolation=cv2.INTER_AREA if max(relief.shape) > SIDE else cv2.INTER_NEAREST
    )
    inside = shapely.intersects([one.geometry for one in distresses], shapely.box(*low, *high))
    marks = []
    for at in np.flatnonzero(inside).tolist():
        shape = shapely.transform(
            distresses[at].geometry, lambda xy: (xy - (low[0], high[1])) * (zoom, -zoom)
        )
        marks.append(Marked(at + 1, distresses[at].kind, shape))
    key = (
        f"{high[0] - low[0]:.1f} by {high[1] - low[1]:.1f} m. Black is {DEEPER * most * 1e3:.0f} mm below "
        f"the road about it, white {most * 1e3:.0f} mm above, and blue was not seen"
    )
    return small_jpeg(annotate(rgb, marks), SIDE), key
