"""The reasons for review that printed dimensions give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from infra_gis.model.section import Provenance
from infra_gis.model.sheet import Array
from infra_gis.sections.printed.agreement import Agreement, Reading
from infra_gis.sections.printed.reconcile import TOLERANCE, Reconciled, allowed
from infra_gis.sections.printed.view import View

MAX_COST = 3.0
LONE_DIGIT_COST = 1.5
"""A dearer span agrees with its number by chance too often, and an arrowhead may read as a digit."""

ON_PATHS = 0.003
"""Metres by which rounding may part a number from its vector dimension line."""

COVERAGE = 2.0
"""Standard errors within which a measured length is taken to lie."""

SHORT = (0.85, 0.98)
"""The shares of the depth between which a printed height may be meant as the depth."""

MAIN_LENGTHS = ("depth", "web_width", "flange_thickness")


def counts(reading: Reading) -> bool:
    """Whether a number that agrees with the scale is a dimension rather than a coincidence."""
    span = reading[0].span
    lone = len(span.word.text) == 1 and span.word.confidence < 1
    return span.cost < (LONE_DIGIT_COST if lone else MAX_COST)


def conflicts(odd: Sequence[Reading], result: Reconciled, scales: Array) -> dict[Reading, str]:
    """The numbers that the drawing or the other numbers contradict. Scales are for the view's pixels."""
    found = {}
    for reading in odd:
        span, printed = reading[0].span, reading[1]
        reach = TOLERANCE[0] * printed + ON_PATHS if span.exact else allowed(printed)
        if abs((drawn := span.length * scales[span.axis]) - printed) > reach:
            found[reading] = f"the printed {span.word.text} ({printed:.3f} m) is drawn {drawn:.3f} m long"
    for relation, value in result.unmet:
        texts = " + ".join(one.span.word.text for one, _ in relation.readings)
        reason = f"the printed {texts} ({relation.metres:.3f} m) is {value:.3f} m by the other dimensions"
        found |= dict.fromkeys(relation.readings, reason)
    return found


def short_depths(readings: Sequence[Reading], result: Reconciled, view: View) -> Iterator[str]:
    """A height from the top that ends on nothing just above the soffit, which may be a bearing's."""
    if result.provenance.get("depth", Provenance("printed")).source == "printed":
        return
    depth = view.section.drawn.depth * view.zoom
    for reading in readings:
        one, (top, bottom) = reading[0], reading[0].features
        loose = one.span.axis == 1 and one.telling and top and not bottom and reading not in result.governing
        if loose and SHORT[0] < one.span.length / depth < SHORT[1]:
            yield f"the printed height {one.span.word.text} ends above the soffit of the outline"
            return


def measuring_reasons(result: Reconciled, agreement: Agreement, *, exact: bool) -> Iterator[str]:
    """Doubts about the lengths that are not printed."""
    for axis, lengths in enumerate(("width", "height")):
        if not agreement.count(axis) and not exact:
            yield f"no printed {lengths} confirms the scale, and many views are drawn out of proportion"
        elif agreement.count(axis) == 1 and agreement.scales[0] != agreement.scales[1]:
            yield f"the view is out of proportion, and one printed {lengths} alone gives that scale"
    values = result.shape.parameters
    loose = [
        name
        for name in MAIN_LENGTHS
        if name in result.provenance
        and COVERAGE * (result.provenance[name].uncertainty or 0) > allowed(values[name])
    ]
    if loose:
        yield f"no printed {' or '.join(loose)} was read, and the drawing is too coarse to measure it"
