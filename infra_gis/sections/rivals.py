"""Doubting the lengths that the ink does not bear out: those for which another value does about as well."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from infra_gis.geometry.templates import TEMPLATES
from infra_gis.geometry.templates.parameters import DEPENDENT, Values, kind_of
from infra_gis.sections import review
from infra_gis.sections.evidence import Evidence, match
from infra_gis.sections.guide import Placed
from infra_gis.sections.snap import STRETCH

CLOSE = 4.0
"""A fit that costs less than this much more than the best is a rival."""

OTHER_VALUE = 3.0
OTHER_OUTLINE = 1.2
"""Units by which a rival's length, and some of its outline, must differ."""

_TIPS = ("cantilever_left", "cantilever_right")
"""These have doubts of their own."""


def _differences(best: Placed, other: Placed) -> Iterator[str]:
    """The lengths in which two fits differ, the most different first."""
    ours, theirs, unit = Values(best.fit.values), Values(other.fit.values), best.guide.strokes.unit
    gaps = {
        name: abs(ours.get(name, ours[shared]) - theirs.get(name, theirs[shared]))
        for name in sorted({*ours, *theirs} - {*_TIPS})
        if kind_of(name) == "length" and (name not in DEPENDENT or (name in ours and name in theirs))
        if (shared := name.rstrip("_0123456789"))
    }
    apart = match(Evidence.on_edges(*other.fit.edges(), STRETCH / 3), *best.fit.edges()).distances
    if np.abs(apart).max() > OTHER_OUTLINE * unit:
        yield from (
            name for name in sorted(gaps, key=lambda one: -gaps[one]) if gaps[name] > OTHER_VALUE * unit
        )


def rival_reasons(best: Placed, others: Sequence[Placed]) -> Iterator[str]:
    if best.guide.strokes.is_lined:
        yield review.LINED
    for other in sorted(others, key=lambda one: one.cost):
        if other.cost < best.cost + CLOSE and (name := next(_differences(best, other), None)):
            ours, theirs = (TEMPLATES[one.fit.template].title for one in (best, other))
            yield f"the lines fit {f'another {name}' if ours == theirs else f'a {theirs}'} about as well"
            return
