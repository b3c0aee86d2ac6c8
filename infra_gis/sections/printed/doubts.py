"""The reasons for review that printed dimensions give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from infra_gis.model.sheet import Array
from infra_gis.sections.printed.agreement import Agreement, Reading
from infra_gis.sections.printed.reconcile import Reconciled, allowed

MAX_COST = 3.0
LONE_DIGIT_COST = 1.5
"""A dearer span agrees with its number by chance too often; and a hatch stroke or an arrowhead reads as a digit."""

COVERAGE = 2.0
"""Standard errors within which a measured length is taken to lie."""

MAIN_LENGTHS = ("depth", "web_width", "flange_thickness")


def counts(reading: Reading) -> bool:
    """Whether a number that agrees with the scale is a dimension rather than a coincidence."""
    span = reading[0].span
    lone = len(span.word.text) == 1 and span.word.confidence < 1
    return span.cost < (LONE_DIGIT_COST if lone else MAX_COST)


def conflicts(odd: Sequence[Reading], result: Reconciled, scales: Array) -> dict[Reading, str]:
    """The numbers that the drawing or the other numbers contradict. Scales are metres to a pixel of the view."""
    found = {}
    for reading in odd:
        span, printed = reading[0].span, reading[1]
        if abs((drawn := span.length * scales[span.axis]) - printed) > allowed(printed):
            found[reading] = f"the printed {span.word.text} ({printed:.3f} m) is drawn {drawn:.3f} m long"
    for relation, value in result.unmet:
        texts = " + ".join(one.span.word.text for one, _ in relation.readings)
        reason = f"the printed {texts} ({relation.metres:.3f} m) is {value:.3f} m by the other dimensions"
        found |= dict.fromkeys(relation.readings, reason)
    return found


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
        if name in values and COVERAGE * (result.provenance[name].uncertainty or 0) > allowed(values[name])
    ]
    if loose:
        yield f"no printed {' or '.join(loose)} was read, and the drawing is too coarse to give it within 2 cm"
