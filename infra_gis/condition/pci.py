"""The PCI of sample units and of sections."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from infra_gis.condition.curves import SMALL_DEDUCT, largest_corrected, read_deducts
from infra_gis.errors import InputError
from infra_gis.model.distress_types import ASPHALT, CODES, CONCRETE, COUNT, LENGTH, SEVERITIES, SLABS, TYPES
from infra_gis.model.frame import Floats
from infra_gis.model.pci import FOOT, METRIC, UNITS, Inspection, RatedSection, RatedUnit, Record
from infra_gis.model.years import survey_years

BATCH = 4096
"""Units that are scored together: their arrays stay in the processor's cache."""

SIZE_SLACK = 1.05
"""Sample units may add up to this many times their section, since both sizes are rounded."""

ALONE, ALWAYS, NEVER = SEVERITY_RULES = ("alone", "always", "never")
"""Where the several-severities rule applies. ``alone`` is in units where one distress type has all the
deducts above 2. Most programs leave the rule out, and elsewhere it departs from their published results."""

LEAST_SPAN = 1.0
"""Points. A narrower range is within the error of the curves."""

_TO_INCH_POUND = np.array(
    [1.0, *({LENGTH: FOOT, COUNT: FOOT**2}.get(kind.measure, 1.0) for kind in TYPES.values())]
)
"""By code: what turns a metric density into one on the curves' axis."""

_LEVELS = {"": 0} | {severity: level for level, severity in enumerate(SEVERITIES)}

_REGROUPINGS = (((0,), 1), ((1,), 2), ((0,), 2), ((0, 1), 2))
"""The severities that may be rated as a higher one that is also present."""


def score_unit(records: Iterable[tuple[int, str, float]], size: float, size_unit: str = METRIC) -> float:
    """The PCI of one unit from codes, severities and quantities that are known to be valid.

    >>> round(score_unit([(13, "M", 1)], 230), 1)
    81.4
    """
    surface = CONCRETE if size_unit == SLABS else ASPHALT
    unit = Inspection("", "", "", "", surface, size, size_unit, records=[Record(*row) for row in records])
    (rated,) = rate_units([unit])
    assert rated.pci is not None
    return rated.pci


def rate_units(inspections: Sequence[Inspection], rule: str = ALONE) -> list[RatedUnit]:
    """Score each unit in which any distress type was assessed."""
    rated = [RatedUnit(unit, None, [], [], unit.note) for unit in inspections]
    scored = [one for one in rated if one.inspection.assessed is None or one.inspection.assessed]
    for surface in (ASPHALT, CONCRETE):
        alike = [one for one in scored if one.inspection.surface == surface]
        for start in range(0, len(alike), BATCH):
            _score(surface, alike[start : start + BATCH], rule)
    for one in scored:
        if extremes := one.inspection.extremes:
            others = rate_units(
                [replace(one.inspection, records=each, extremes=()) for each in extremes], rule
            )
            reached = [each.pci or 0.0 for each in (one, *others)]
            one.span = min(reached), max(reached)
            one.note = _with_span(one.note, *one.span)
    return rated


def _with_span(note: str, least: float, most: float) -> str:
    remark = f"Sizes at the limit between two severities leave the PCI between {least:.1f} and {most:.1f}."
    return f"{note} {remark}".lstrip() if most - least >= LEAST_SPAN else note


def _score(surface: str, rated: list[RatedUnit], rule: str) -> None:
    rows = [
        (number, code, _LEVELS[severity], 100 * quantity / (seen or unit.size), unit.size_unit == METRIC)
        for number, unit in enumerate(one.inspection for one in rated)
        for code, severity, quantity, seen in unit.records
    ]
    table = np.array(rows, dtype=float).reshape(-1, 5)
    (owners, codes, levels), own = table[:, :3].astype(int).T, table[:, 3]
    present, types = np.unique(np.append(codes, CODES[surface].start), return_inverse=True)
    cells = owners, types[:-1], levels
    densities, deducts = np.zeros((2, len(rated), len(present), len(SEVERITIES)))
    np.add.at(densities, cells, own * np.where(table[:, 4], _TO_INCH_POUND[codes], 1))
    deducts[cells] = listed = read_deducts(surface, codes, levels, densities[cells])
    recorded = largest_corrected(surface, deducts.reshape(len(rated), -1))
    regrouped = _regroup(surface, present, densities, deducts).reshape(len(rated), -1)
    gains = (recorded - largest_corrected(surface, regrouped)).clip(0) * (rule != NEVER)
    applies = ((deducts > SMALL_DEDUCT).any(2).sum(1) == 1) | (rule == ALWAYS)
    end, own_list, deduct_list = 0, own.tolist(), listed.tolist()
    for one, pci in zip(rated, (100 - recorded + gains * applies).tolist(), strict=True):
        start, end = end, end + len(one.inspection.records)
        one.pci, one.densities, one.deducts = pci, own_list[start:end], deduct_list[start:end]
    for number in np.flatnonzero(gains.round(1)):
        effect = "adds" if applies[number] else "would add"
        remark = f"The several-severities rule {effect} {gains[number]:.1f}."
        rated[number].note = f"{rated[number].note} {remark}".lstrip()


def _regroup(surface: str, codes: np.ndarray, densities: Floats, deducts: Floats) -> Floats:
    """The deducts once no distress, taken alone, scores worse split between severities than at a higher one.

    ``densities`` and ``deducts`` are by unit, type and severity.
    """
    units, types = np.nonzero((densities > 0).sum(2) > 1)
    split, regrouped = densities[units, types], deducts.copy()
    best = largest_corrected(surface, deducts[units, types])
    for lower, higher in _REGROUPINGS:
        moved = split.copy()
        moved[:, higher] += moved[:, lower].sum(1)
        moved[:, lower] = 0
        trial = read_deducts(surface, codes[types, None], np.arange(len(SEVERITIES)), moved)
        values = largest_corrected(surface, trial)
        gains = (values < best) & split[:, [*lower, higher]].all(1)
        best[gains], regrouped[units[gains], types[gains]] = values[gains], trial[gains]
    return regrouped


def rate_sections(units: Iterable[RatedUnit]) -> list[RatedSection]:
    """The mean PCI of each section by area. Slabs and areas do not add up, so each surface has its own.

    So has each year.
    """
    groups: dict[tuple[str, ...], list[RatedUnit]] = {}
    for one in units:
        unit = one.inspection
        key = unit.network_id.casefold(), unit.branch_id.casefold(), unit.section_id.casefold(), unit.surface
        groups.setdefault(key, []).append(one)
    return [section for group in groups.values() for section in _by_year(group)]


def _by_year(units: list[RatedUnit]) -> list[RatedSection]:
    dates = {one.inspection.date for one in units}
    if len(dates) == 1 or len(set((years := survey_years(dates)).values())) == 1:
        return [_section(units)]
    return [
        replace(
            _section([one for one in units if years[one.inspection.date] == year]), year=year or "no date"
        )
        for year in sorted(set(years.values()))
    ]


def _section(units: list[RatedUnit]) -> RatedSection:
    section = _averaged(units)
    if any(one.span for one in units):
        ends = (
            _averaged([replace(one, pci=one.span[end]) if one.span else one for one in units]).pci or 0.0
            for end in (0, 1)
        )
        section.note = _with_span(section.note, *ends)
    return section


def _averaged(units: list[RatedUnit]) -> RatedSection:
    rated = [(one.inspection, one.pci) for one in units if one.pci is not None]
    if not rated:
        note = "None of its sample units has a PCI."
        return RatedSection(units, None, 0.0, units[0].inspection.size_unit, frozenset(), note)
    size_unit, sizes, sums, whole, assessed = rated[0][0].size_unit, [0.0, 0.0], [0.0, 0.0], 0.0, None
    for unit, pci in rated:
        factor = UNITS[unit.size_unit][1] / UNITS[size_unit][1]
        sizes[unit.additional] += unit.size * factor
        sums[unit.additional] += unit.size * factor * pci
        whole = max(whole, (unit.section_size or 0) * factor)
        if unit.assessed is not None:
            assessed = unit.assessed if assessed is None else assessed & unit.assessed
    (random, additional), surveyed, note = sizes, sum(sizes), ""
    pci = sum(sums) / surveyed
    if random and additional and whole:
        if surveyed > whole * SIZE_SLACK:
            raise InputError(
                f"{unit.origin}: the units of section {unit.section_id} add up to {surveyed:g} {size_unit}, "
                f"more than its section_size of {whole:g}; correct the sizes"
            )
        whole = max(whole, surveyed)
        pci = (sums[0] / random * (whole - additional) + sums[1]) / whole
    elif additional and random:
        note = "No section_size is given, so the units surveyed are taken as the whole section."
    elif additional:
        note = "Only additional units were rated, and they are not typical of a section."
    if len(rated) < len(units):
        note = f"{note} From {len(rated)} of its {len(units)} sample units.".lstrip()
    return RatedSection(units, pci, surveyed, size_unit, assessed, note)
