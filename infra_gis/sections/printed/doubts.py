"""The reasons for review that printed dimensions give."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import shapely

from infra_gis.model.section import Provenance, Shape
from infra_gis.model.sheet import Array
from infra_gis.sections.printed.agreement import Agreement
from infra_gis.sections.printed.candidates import Candidate, Reading, apart, clash
from infra_gis.sections.printed.notation import is_plain
from infra_gis.sections.printed.reconcile import TOLERANCE, Reconciled, allowed
from infra_gis.sections.printed.view import LETTER, View

MAX_COST = 3.0
READ_COSTS = (1.3, 2.1)
"""A dearer span agrees by chance too often: any, and a short one whose one or more digits OCR has read."""

PLAIN_COST = 1.3
"""Of a span that has both its arrowheads and its number on it."""

ON_PATHS = 0.003
"""Metres by which rounding may part a number from its vector dimension line."""

ON_INK = 2.0
"""Pixels of the page by which the arrowheads of a scan may part a number from its line."""

MOVED = 3.0
"""Pixels of the page by which an outline may miss the two faces of a member."""

COVERAGE = 2.0
"""Standard errors within which a measured length is taken to lie."""

BESIDE = 5 * LETTER
OVERLAP = 0.6
"""A height this near a tip, which shares this much of its extent, may be meant as its thickness."""

MAIN_LENGTHS = ("depth", "web_width", "flange_thickness")


def counts(reading: Reading) -> bool:
    """Whether a number that agrees with the scale is a dimension rather than a coincidence."""
    span = reading[0].span
    if span.word.confidence == 1 or reading[0].weight > 1:
        return span.cost < MAX_COST
    return span.word.confidence > 0.6 and span.cost < READ_COSTS[len(span.word.text) > 1]


def conflicts(odd: Sequence[Reading], result: Reconciled, scales: Array, zoom: float) -> dict[Reading, str]:
    """The numbers that the drawing or the other numbers contradict. Scales are for the page's pixels."""
    found = {}
    for reading in odd:
        span, printed = reading[0].span, reading[1]
        on_ink = max(allowed(printed), ON_INK * scales[span.axis])
        reach = TOLERANCE[0] * printed + ON_PATHS if span.exact else on_ink
        if abs((drawn := span.length * scales[span.axis] / zoom) - printed) > reach:
            found[reading] = f"the printed {span.word.text} ({printed:.3f} m) is drawn {drawn:.3f} m long"
    for relation, value in result.unmet:
        texts = " + ".join(one.span.word.text for one, _ in relation.readings)
        reason = f"the printed {texts} ({relation.metres:.3f} m) is {value:.3f} m by the other dimensions"
        # A rough end may have been tied to the wrong corner.
        sure = all(one.telling and (one.plain or not one.span.rough) for one, _ in relation.readings)
        exact = all(one.span.exact for one, _ in relation.readings)
        if sure and (exact or abs(value - relation.metres) > ON_INK * scales[relation.axis]):
            found |= dict.fromkeys(relation.readings, reason)
    return found


def moved(drawn: Shape, result: Reconciled, scales: Array) -> Iterator[str]:
    """Lengths that the numbers take far from their drawn values, as one tied to a wrong corner does."""
    for name, axis in result.axes.items():
        scale, value = scales[axis], result.shape.parameters[name]
        if abs((measured := drawn.parameters[name] * scale) - value) > max(allowed(value), MOVED * scale):
            yield f"the printed dimensions make {name} {value:.3f} m, but its outline has {measured:.3f} m"


def tip_misses(readings: Sequence[Reading], result: Reconciled, view: View) -> Iterator[str]:
    """Heights that nearly span a tip, but end on nothing: the outline may be on a wrong line there."""
    if result.provenance.get("flange_thickness", Provenance("printed")).source != "measured":
        return
    left, _, right, _ = view.outline.bounds
    for one in (
        one[0] for one in readings if one[0].span.axis and one[0].telling and one not in result.governing
    ):
        span = one.span
        x = left + 1 if span.row < (left + right) / 2 else right - 1
        tip = (view.outline & shapely.LineString([(x, 0), (x, len(view.image))])).bounds[1::2]
        low, *_, high = sorted([*tip, *span.ends])
        overlap = (min(tip[1], span.ends[1]) - max(tip[0], span.ends[0])) / (high - low)
        differs = abs(tip[1] - tip[0] - span.length) > max(one.slack, TOLERANCE[0] * span.length)
        beside = not span.exact and abs(span.row - x) < BESIDE and overlap > OVERLAP
        if beside and differs:
            yield f"the printed {span.word.text} stands by a tip, but is not its drawn thickness"


def disagreement(candidates: Sequence[Candidate], agreement: Agreement) -> Iterator[str]:
    """Whether the numbers that sit plainly on their lines mostly give other scales."""
    agreeing = [one.span for one, _ in agreement.readings if one.telling]
    plain = [
        one for one in candidates if one.likeliest and one.near and one.telling and one.span.cost < PLAIN_COST
    ]
    others = [
        one
        for one, _ in apart([(one, 0.0) for one in plain if is_plain(one.span.word.text)])
        if not any(clash(one.span, span) for span in agreeing)
    ]
    if len(others) >= max(len(agreeing), 2):
        yield "as many printed dimensions disagree with the scale as agree, so the view may not be to scale"


def measuring_reasons(result: Reconciled, agreement: Agreement, *, exact: bool) -> Iterator[str]:
    """Doubts about the lengths that are not printed."""
    for axis, lengths in enumerate(("width", "height")):
        # A number that is too short to tell the two scales apart bears out neither.
        plain = sum(
            one.miss(metres, agreement.scales[1 - axis]) > 1
            for one, metres in agreement.readings
            if one.span.axis == axis and one.telling and one.likeliest
        )
        if not agreement.count(axis) and not exact:
            yield f"no printed {lengths} confirms the scale, and many views are drawn out of proportion"
        elif plain < 2 and agreement.scales[0] != agreement.scales[1]:
            yield f"the view is out of proportion, and too few printed {lengths}s bear out that scale"
    values = result.shape.parameters
    loose = [
        name
        for name in MAIN_LENGTHS
        if name in result.provenance
        and COVERAGE * (result.provenance[name].uncertainty or 0) > allowed(values[name])
    ]
    if loose:
        yield f"no printed {' or '.join(loose)} was read, and the drawing is too coarse to measure it"
