"""The D6433 procedure, against published answers and its own rules."""

from itertools import product

import numpy as np
import pytest

from infra_gis.condition.curves import largest_corrected, read_correction, read_deducts
from infra_gis.condition.pci import rate_sections, rate_units, score_unit
from infra_gis.errors import InputError
from infra_gis.model.distress_types import CODES, TYPES
from infra_gis.model.pci import Inspection, RatedUnit, Record

STANDARD = "1L13 1H14 7L130 8M143 11H22 13L1 15L21 19L250"


def records(text):
    """Codes, severities and quantities from words such as 10M35.5."""
    split = (word.partition(next(letter for letter in word if letter.isalpha())) for word in text.split())
    return [Record(int(code), severity, float(quantity)) for code, severity, quantity in split]


def unit(text="", size=100.0, **values):
    return Inspection("", "", "A", "1", "asphalt", size, "m2", records=records(text), **values)


@pytest.mark.parametrize(
    ("text", "size", "size_unit", "published", "within"),
    [
        pytest.param(STANDARD, 2500, "ft2", 49, 3, id="the standard, asphalt"),
        pytest.param("26H20 22L3 22M1 23M3 30M4 34M2 38L6 39H1", 20, "slabs", 49, 3, id="concrete"),
        pytest.param("1L0.78 16L2.83 11M6.91", 350, "m2", 82, 3, id="Kediri thesis"),
        pytest.param("1L30.45 1M80.17 3L4.88 3H6.3 10L21.4 10M69.35", 800, "m2", 40, 4, id="Mslata thesis"),
        pytest.param("1L200 1M320 1H120 10L44 10M177 10H31 7L20 7M180", 2200, "ft2", 10.2, 3, id="RoadCare"),
    ],
)
def test_published_examples(text, size, size_unit, published, within):
    assert score_unit(records(text), size, size_unit) == pytest.approx(published, abs=within)


def test_published_readings():
    deducts = np.array([[7.9, 23.4, 7.5, 25.1, 17.9, 11.2, 6.9, 5.3]])
    assert largest_corrected("asphalt", deducts) == pytest.approx([51], abs=0.5)
    assert read_correction("asphalt", 2, 45) == pytest.approx(33, abs=0.5)
    read = read_deducts("asphalt", np.array([1, 15]), np.array([1, 0]), np.array([10.0, 5.0]))
    assert read == pytest.approx([47, 21], abs=0.5)


@pytest.mark.parametrize("code", CODES["asphalt"])
def test_metres_score_as_feet(code):
    factor = {"area": 0.3048**2, "length": 0.3048, "count": 1}[TYPES[code].measure]
    feet = score_unit([(code, "H", 7 if code == 13 else 150)], 2500, "ft2")
    assert feet < 100
    assert score_unit([(code, "H", (7 if code == 13 else 150) * factor)], 2500 * 0.3048**2) == pytest.approx(
        feet
    )


@pytest.mark.parametrize("surface", ["asphalt", "concrete"])
def test_deducts_rise_with_density_and_severity(surface):
    densities = np.append(0, np.geomspace(0.001, 200, 99))
    for code in CODES[surface]:
        curves = read_deducts(surface, code, np.arange(3)[:, None], densities)
        assert (np.diff(curves, axis=0) >= -1e-9).all() and (np.diff(curves, axis=1) >= -1e-9).all()
        assert not curves[:, 0].any() and 0 < curves.max() <= 100


def by_hand(surface, deducts):
    if sum(value > 2 for value in deducts) < 2:
        return min(sum(deducts), 100)
    deducts = sorted(deducts, reverse=True)
    whole, fraction = divmod(min(10, 1 + 9 / 98 * (100 - deducts[0])), 1)
    kept = deducts[: int(whole)] + [value * fraction for value in deducts[int(whole) :][:1]]
    values = []
    while q := sum(value > 2 for value in kept):
        values.append(read_correction(surface, q, sum(kept)))
        kept[q - 1] = 2
    return max(values)


@pytest.mark.parametrize("surface", ["asphalt", "concrete"])
def test_the_iteration_matches_one_done_step_by_step(surface):
    random = np.random.default_rng(1)
    deducts = 100 * random.random((300, 14)) ** random.uniform(1, 60, (300, 1))
    expected = [by_hand(surface, row) for row in deducts.tolist()]
    assert largest_corrected(surface, deducts) == pytest.approx(expected)


def test_a_split_between_severities_is_no_worse_than_the_higher_one():
    for code, (low, medium, high) in product((1, 10, 15), product((0, 2, 9, 30), repeat=3)):
        split = score_unit([(code, "L", low), (code, "M", medium), (code, "H", high)], 100)
        assert split >= score_unit([(code, "H" if high else "M", low + medium + high)], 100) - 1e-9


def test_where_the_severity_rule_applies():
    def pci(text, rule):
        return rate_units([unit(text)], rule)[0]

    assert pci("1M15 1H6", "never").pci < pci("1M15 1H6", "alone").pci == pci("1H21", "never").pci
    mixed = pci("1M15 1H6 11M5", "alone")
    assert mixed.pci == pci("1M15 1H6 11M5", "never").pci and "would add" in mixed.note
    assert pci("1M15 1H6 11M5", "always").pci == pytest.approx(pci("1H21 11M5", "never").pci)


def section(whole):
    units = [unit(size=2500, section_size=whole), unit(size=2500, additional=True)]
    return rate_sections([RatedUnit(one, pci, [], [], "") for one, pci in zip(units, (50, 10), strict=True)])[
        0
    ]


def test_an_additional_unit_stands_only_for_itself():
    assert section(10000).pci == pytest.approx(40)
    assert section(None).pci == pytest.approx(30) and "section_size" in section(None).note
    with pytest.raises(InputError, match="more than its section_size"):
        section(3000)


def test_a_section_is_weighted_by_area_in_any_units_and_skips_unrated_units():
    feet = Inspection("", "", "a", "2", "asphalt", 300 / 0.3048**2, "ft2")
    rated = rate_units([unit("1H10"), feet, unit(assessed=frozenset())])
    (whole,) = rate_sections(rated)
    assert rated[2].pci is None
    assert whole.pci == pytest.approx((rated[0].pci + 3 * 100) / 4)
