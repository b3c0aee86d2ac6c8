"""Checking the tips of the cantilevers, which caps, parapets and dimension lines crowd more than any edge."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infra_gis.geometry.templates.deck import Surface
from infra_gis.geometry.templates.parameters import Values
from infra_gis.model.sheet import Sheet
from infra_gis.sections.snap import snap
from infra_gis.sections.solver import Fit

NEARLY_EQUAL = 0.6
"""The ratio of two cantilevers above which the designer may have meant them to be equal."""

CLEARLY_UNEQUAL = 3.5
"""Close-up pixels. Closer than this, a tip's own line would be found at the other's length too."""

DRAWN = 0.5
"""The share of a tip that must lie on a line."""


def _is_drawn(fit: Fit, sheet: Sheet, zoom: float, way: int) -> bool:
    """Whether a line runs down the left (-1) or right (1) tip."""
    starts, ends = fit.edges()
    rise = np.abs(ends[:, 1] - starts[:, 1])
    steep = np.flatnonzero((rise > 2) & (np.abs(ends[:, 0] - starts[:, 0]) < 0.3 * rise))
    if not len(steep):
        return True
    tip = steep[[(way * starts[steep, 0]).argmax()]]
    return snap(sheet, zoom, starts[tip], ends[tip]).share > DRAWN


def _with_cantilevers(fit: Fit, length: float, shift: float) -> Fit:
    """The fit with both cantilevers of one length, which moves the deck's centre along its surface."""
    values = fit.values | {"cantilever_left": length, "cantilever_right": length}
    if "crown_offset" in values:
        values["crown_offset"] -= shift
    return Fit(
        fit.template, values, np.add(fit.origin, Surface(Values(fit.values)).below(shift, 0.0)).tolist()
    )


def tip_reasons(fit: Fit, sheet: Sheet, zoom: float) -> Iterator[str]:
    left, right = (fit.values.get(f"cantilever_{side}", 0.0) for side in ("left", "right"))
    if min(left, right) > 0 and not all(_is_drawn(fit, sheet, zoom, way) for way in (-1, 1)):
        yield "no line is drawn at the tip of a cantilever"
    elif abs(left - right) > CLEARLY_UNEQUAL and min(left, right) > NEARLY_EQUAL * max(left, right):
        trials = (
            (way, _with_cantilevers(fit, length, (left - right) / 2))
            for way, length in ((1, left), (-1, right))
        )
        if any(_is_drawn(trial, sheet, zoom, way) for way, trial in trials):
            yield "the cantilevers are unequal, yet a line is drawn just where equal ones would end"
