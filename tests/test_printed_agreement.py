"""The scale that a chain's numbers agree on, where some of its spans have a wrong end."""

import numpy as np
import pytest
from dimensioned import DECK

from infra_gis.geometry.templates import build_shape, scale_shape
from infra_gis.model.sheet import Word
from infra_gis.sections.printed.agreement import agree
from infra_gis.sections.printed.candidates import Candidate
from infra_gis.sections.printed.doubts import measuring_reasons, moved
from infra_gis.sections.printed.reconcile import Reconciled
from infra_gis.sections.printed.spans import Span

ON_DECK = (0, 0, 0.0), (1, 1, 0.0)


def number(text, *spans, row=50, axis=0, features=(None, None)):
    """Each span is its start, end and weight. The first is the likeliest."""
    box = np.array([(-15, -12), (15, -12), (15, -2), (-15, -2)]) + np.array([np.mean(spans[0][:2]), row])
    word = Word(text, box[:, :: 1 - 2 * axis], 0.99)
    return [
        Candidate(Span(word, axis, ends, row, 0.5, False, False, None), features, 3, weight, not at, True)
        for at, (ends, weight) in enumerate((one[:2], one[2]) for one in spans)
    ]


def test_a_span_that_takes_in_its_neighbour_gives_no_scale():
    chain = number("500", (0, 50, 0.5)) + number("5500", (0, 600, 3.0), (50, 600, 1.0))
    (found,) = agree(chain, "mm", 1.0)
    assert found.scales[0] == pytest.approx(0.01) and len(found.readings) == 2


def test_a_chain_far_above_the_deck_has_its_own_scale_beside_the_heights():
    widths = [one for at in (0, 200, 400) for one in number("2000", (at, at + 200, 1.0))]
    heights = [
        one for row in (700, 800) for one in number("1200", (0, 100, 2.0), row=row, axis=1, features=ON_DECK)
    ]
    (found,) = agree(widths + heights, "mm", 1.0)
    assert found.scales == pytest.approx([0.01, 0.012])


@pytest.mark.parametrize(("text", "up"), [("800", 0.008), ("550", 0.01)])
def test_one_height_stretches_a_view_only_a_little(text, up):
    widths = [one for at in (0, 200, 400) for one in number("2000", (at, at + 200, 1.0))]
    (found,) = agree(widths + number(text, (0, 100, 1.0), row=700, axis=1, features=ON_DECK), "mm", 1.0)
    assert found.scales == pytest.approx([0.01, up])


@pytest.mark.parametrize(("short", "pixels", "doubted"), [("110", 10, True), ("880", 80, False)])
def test_a_short_height_does_not_bear_out_a_view_that_is_out_of_proportion(short, pixels, doubted):
    widths = [one for at in (0, 200, 400) for one in number("2000", (at, at + 200, 1.0))]
    heights = number("1100", (0, 100, 1.0), row=700, axis=1, features=ON_DECK)
    heights += number(short, (0, pixels, 1.0), row=800, axis=1, features=ON_DECK)
    (found,) = agree(widths + heights, "mm", 1.0)
    assert found.scales == pytest.approx([0.01, 0.011], rel=0.001)
    assert bool(list(measuring_reasons(Reconciled(DECK), found, exact=False))) == doubted


@pytest.mark.parametrize(("slab", "reasons"), [(0.27, 0), (0.35, 1)])
def test_any_length_that_the_numbers_move_from_its_outline_is_doubted(slab, reasons):
    shape = build_shape("t", DECK.parameters | {"slab_thickness": slab})
    result = Reconciled(shape, axes={"depth": 1, "slab_thickness": 1, "cantilever_left": 0})
    found = list(moved(scale_shape(DECK, 100), result, np.array([0.01, 0.01])))
    assert ["slab_thickness" in reason for reason in found] == [True] * reasons
