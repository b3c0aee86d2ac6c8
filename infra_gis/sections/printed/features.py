"""The corners, faces and axes of a section at which a dimension may end."""

from __future__ import annotations

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
import shapely

from infra_gis.geometry.templates import TEMPLATES
from infra_gis.model.section import TRACED
from infra_gis.model.sheet import Array
from infra_gis.sections.printed.spans import Span
from infra_gis.sections.printed.view import LETTER, View

Feature = tuple[int, int, float]
"""The point a share of the way from one vertex to another."""

REACH = 0.16 * LETTER
ROUGH_REACH = 0.9 * LETTER
"""Pixels of a view by which a dimension's end may miss its feature, with an extension line and without."""

PAGE_REACH = 1.8
EXACT_REACH = 0.5
"""Pixels of the page that it may always miss by, and that it may on a vector path."""


class Features:
    """The vertices of a view's section, which keep their numbers as its parameters change."""

    def __init__(self, view: View):
        self._view, self._drawn = view, view.section.drawn
        rings = self._rings(self._drawn.parameters)
        starts = np.cumsum([0, *map(len, rings)])
        self._next = np.concatenate([np.roll(np.arange(a, b), -1) for a, b in pairwise(starts)])
        self._points = view.placed(np.concatenate(rings))

    def _rings(self, values: Mapping[str, float]) -> list:
        if self._drawn.template == TRACED:
            # A trace has a vertex almost everywhere, so only its extremes say where a dimension belongs.
            return [shapely.get_coordinates(shapely.envelope(self._drawn.outline))[:-1]]
        return TEMPLATES[self._drawn.template].draw(values).rings

    def vertices(self, values: Mapping[str, float]) -> Array:
        return np.concatenate(self._rings(values))

    def tip(self, end: int) -> tuple[Feature, float]:
        """The left or the right tip, and its place across the view."""
        index = int((self._points[:, 0] * (2 * end - 1)).argmax())
        return (index, index, 0.0), float(self._points[index, 0])

    def tip_corners(self, end: int) -> list[tuple[Feature, float]]:
        """The upper and the lower corner of the left or the right tip, each with its row in the view."""
        p = self._drawn.parameters
        # Thickened, since the corners of a tip may be one point.
        x, y = self.vertices({**p, **{name: p[name] + 1 for name in p if name.startswith("flange_thick")}}).T
        outermost = np.flatnonzero(np.abs(x - (x.max() if end else x.min())) < PAGE_REACH)
        corners = outermost[[y[outermost].argmax(), y[outermost].argmin()]].tolist()
        return [((index, index, 0.0), float(self._points[index, 1])) for index in corners]

    def soffit(self, span: Span) -> Feature:
        """The corner under a height's lower end that is nearest to its line, and the lowest there."""
        x, y = self._points.T
        index = int(np.where(y > span.ends[1], np.abs(x - span.row) - 10 * y, np.inf).argmin())
        return index, index, 0.0

    def at(self, span: Span, end: int) -> Feature | None:
        """The feature at the first or the second end of a span."""
        place, zoom = span.ends[end], self._view.zoom
        reach = max(
            ROUGH_REACH if span.rough else REACH, PAGE_REACH * zoom, min(0.012 * span.length, 2 * REACH)
        )
        reach = EXACT_REACH * zoom if span.exact else min(reach, max(0.25 * span.length, 1.3 * zoom))
        along, across = self._points[:, span.axis], self._points[:, 1 - span.axis] - span.row
        run, rise = across[self._next] - across, along[self._next] - along
        cuts = -across / np.where(run == 0, np.inf, run)
        # Each vertex; where the dimension line cuts each edge; and each soffit's middle, which is an axis.
        shares = np.array([0 * cuts, cuts, 0 * cuts + 0.5])
        misses = np.abs(along + shares * rise - place) / reach
        valid = np.array([cuts == cuts, (cuts > 0) & (cuts < 1), (rise > 4 * np.abs(run)) & (span.axis == 0)])
        away = np.abs(across + shares * run) / max(np.ptp(across), 1.0)
        costs = np.where(valid & (misses < 1), misses + 2 * away + [[0], [0.1], [0.6]], np.inf)
        kind, index = np.unravel_index(costs.argmin(), costs.shape)
        if np.isinf(costs[kind, index]):
            return None
        return int(index), int(self._next[index]), float(shares[kind, index])
