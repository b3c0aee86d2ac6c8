"""Settling a fit on the nearest lines, and weighing it by the ink, the trace and its own simplicity."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np

from infra_gis.geometry.templates.parameters import DEPENDENT, PARAMETERS
from infra_gis.model.sheet import Sheet
from infra_gis.sections.evidence import Evidence, match
from infra_gis.sections.fit import unsupported
from infra_gis.sections.simplify import RARE, simplified
from infra_gis.sections.snap import STRETCH, Lines, snap
from infra_gis.sections.solver import Fit
from infra_gis.sections.strokes import STEP, Strokes
from infra_gis.sections.trace import Trace

TRACE_WEIGHT = 0.08
"""What the trace counts for against a drawn line: enough to hold an edge that has no line."""

LINE_NOISE = 0.5
"""Units by which a point on a drawn line strays."""

FEATURE = 0.7
"""Close-up pixels by which a feature must move the outline in order to be kept."""

FINE_SCAN = 0.7
VECTOR_FEATURE = 0.25
"""The share of that which is enough on a scan finer than the close-up, and on vector paths."""

PIECE = 3.0
"""Units of edge in a piece that is weighed: short enough to show a corner that is cut off."""

BARE_COST = 0.55
TOP_FACE = 0.35
"""What a piece with no ink adds to its miss, and what the top counts for, since surfacing looks alike."""

TRACE_NOISE = 1.5
TRACE_COST = 0.065
UNSUPPORTED_COST = 0.09
"""Units by which a good trace strays; what that costs; and what a unit of edge far from any trace does."""

PARAMETER_COST = 7.0
RARE_COST = 11.0
HAUNCH_COST = 4.0
"""What a free parameter must save; one that few sections have; and a haunch or flange, which most have."""

PRECAST = 12.0
"""What U girders under a slab are let off, since a row of boxes would have haunches under its roof."""


def _price(name: str) -> float:
    if name in RARE or name not in PARAMETERS:
        return RARE_COST
    return HAUNCH_COST if PARAMETERS[name].needs or name == "top_flange_width" else PARAMETER_COST


@dataclass(frozen=True)
class Placed:
    """A fit on its lines, and its cost in units of edge that has no line."""

    fit: Fit
    lines: Lines
    cost: float
    guide: Guide


@dataclass(frozen=True)
class Guide:
    """What a fit is held against. ``usual`` is the miss of a true face; ``handicap`` adds to every cost."""

    sheet: Sheet
    trace: Trace
    strokes: Strokes
    usual: float = 0.0
    handicap: float = 0.0

    @classmethod
    def learnt(cls, sheet: Sheet, trace: Trace, fit: Fit) -> Guide:
        """The look is learnt along a fit to the trace, and grows sharper as that moves onto the lines."""
        guide = cls(sheet, trace, Strokes(sheet.image, trace))
        for turn in range(3):
            edges = (guide._approach(fit) if turn else fit).edges()
            at, traced = Evidence.on_edges(*edges, STRETCH), np.median(match(trace.edge, *edges).distances)
            upright = np.abs(at.normals[:, 0]) > 0.5
            if fit.template == "steel_girder_deck" and upright.any():  # a web's two faces are one mark
                at = at.where(upright)
            guide.strokes.learn(at, float(traced))
        return replace(guide, usual=float(np.median(guide.strokes.misses(at, 2 * STEP).min(axis=1))))

    def _rough(self, weight: float) -> Evidence:
        """Every other point of the trace, which is enough beside the ink."""
        return self.trace.edge.where(slice(None, None, 2)).times(2 * weight)

    def _evidence(self, fit: Fit, weight: float) -> tuple[Lines, Evidence]:
        lines = snap(self.sheet, self.strokes, *fit.edges())
        return lines, Evidence.joined(lines.evidence, self._rough(weight))

    def _approach(self, fit: Fit, weight: float = TRACE_WEIGHT) -> Fit:
        noise = LINE_NOISE * self.strokes.unit
        return fit.refine(self._evidence(fit, weight)[1], (2 * noise, *[noise] * 3))

    def settle(self, fit: Fit, *, held: bool = False) -> Placed:
        """The fit on its nearest lines, without needless features. A ``held`` one hardly feels the trace."""
        weight = TRACE_WEIGHT / (4 if held else 1)
        lines, evidence = self._evidence(self._approach(fit, weight), weight)
        tolerance = FEATURE * (max(FINE_SCAN, 0.7 * self.trace.zoom) if lines.exact < 0.5 else VECTOR_FEATURE)
        fit = simplified(fit, evidence, LINE_NOISE * self.strokes.unit, tolerance)
        return Placed(fit, lines, self.cost(fit), self)

    def cost(self, fit: Fit) -> float:
        """What the ink, the trace and each free parameter count against a fit."""
        unit = self.strokes.unit
        at = Evidence.on_edges(*fit.edges(), PIECE * unit, corner=0.0)
        misses = self.strokes.misses(at, STEP).min(axis=1) - self.usual + BARE_COST * self.strokes.bare(at)
        ink = misses @ (at.weights * np.where(at.normals[:, 1] > 0.9, TOP_FACE, 1))
        trace = TRACE_COST * fit.cost(self._rough(1.0), TRACE_NOISE * unit)
        trace += UNSUPPORTED_COST * unsupported(fit, self.trace.outline, 2 * TRACE_NOISE * unit)[0]
        free = {*fit.names} - DEPENDENT - {rule.name for rule in fit.rules}
        prior = sum(map(_price, free)) - PRECAST * (fit.template == "u_girder_deck")
        return float((ink + trace) / unit + prior + self.handicap)
