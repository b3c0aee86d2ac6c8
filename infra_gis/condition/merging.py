"""Several inspections of one sample unit as one: what sensors measured, completed by a walking survey."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import combinations

from infra_gis.errors import InputError
from infra_gis.model.distress_types import ALLIGATOR, ASPHALT, BLOCK, CODES, CRACK, EDGE, SLABS, TYPES
from infra_gis.model.pci import QUANTITY_UNITS, UNITS, Inspection, Record, completed
from infra_gis.model.years import survey_years

SIZE_RATIO = 3.0
"""Sensors that rate a unit saw over a third of it, so a walked unit of another size is another unit."""

_CRACKING = (ALLIGATOR, BLOCK, EDGE, CRACK)
"""Whoever records one of these on foot is not leaving anything to sensors."""

_REMEDY = "To rate it from the walked rows alone, put all in their column assessed."


def merge_inspections(inspections: Sequence[Inspection]) -> tuple[list[Inspection], list[str]]:
    """One inspection for each unit, and notes for the user."""
    groups: dict[str, list[Inspection]] = {}
    partial = [one for one in inspections if one.assessed is not None]
    loosely: dict[tuple[str, str], set[str]] = {}
    for one in partial:
        groups.setdefault(_key(one), []).append(one)
        loosely.setdefault(_loose_key(one), set()).add(_key(one))
    named = {_key(one) for one in inspections if one.assessed is None} if partial else set()
    strangers = []
    for one in inspections:
        if one.assessed is None:
            key = _key(one)
            if partial and key not in groups:
                fitting = [
                    other for other in loosely.get(_loose_key(one), ()) if _fits(one, groups[other][0])
                ]
                if len(fitting) == 1 and fitting[0] not in named:
                    key = fitting[0]
                elif one.supplements:
                    strangers.append(one)
            groups.setdefault(key, []).append(one)
    merged = [one for group in groups.values() for one in (group if len(group) == 1 else _by_year(group))]
    notes = _hold_back(strangers, partial)
    if partial:
        places = {key: place for place, key in enumerate(dict.fromkeys(map(_loose_key, inspections)))}
        merged.sort(key=lambda one: places[_loose_key(one)])
        _share_branches(merged)
    return merged, notes


def _by_year(group: list[Inspection]) -> list[Inspection]:
    """Surveys that each stand alone stay apart by year. A walk never completes another year's sensors."""
    years = survey_years(one.date for one in group)
    alone = all(one.assessed is None for one in group) or not any(one.supplements for one in group)
    if not (alone and all(years.values())):
        return [_merge(group)]
    parts = [[one for one in group if years[one.date] == year] for year in sorted(set(years.values()))]
    return [part[0] if len(part) == 1 else _merge(part) for part in parts]


def _hold_back(strangers: Sequence[Inspection], partial: Sequence[Inspection]) -> list[str]:
    """Take the PCI from walked units that only supplement a section of sensors, under an ID that it lacks."""
    sections = {_loose_key(one)[0]: one for one in partial if one.assessed and not one.supplements}
    for one in strangers:
        sensed = sections.get(_loose_key(one)[0])
        if sensed and _fits(one, sensed) and _lacks_sensor_types(one, sensed):
            one.assessed, one.note = frozenset(), f"Sensors have no unit of this ID. {_REMEDY}"
    outcomes = {
        True: "are scored as full surveys from their own rows",
        False: "have no PCI. Use the IDs in pci_samples.csv",
    }
    return [
        f"{len(alike)} walked unit(s), such as {alike[0].name}, match no unit that sensors saw, and {fate}."
        for scored, fate in outcomes.items()
        if (alike := [one for one in strangers if (one.assessed is None) == scored])
    ]


def _share_branches(units: Sequence[Inspection]) -> None:
    """Keep a section whole when only its walked units name its network and branch."""
    names: dict[str, set[tuple[str, str]]] = {}
    for unit in units:
        if unit.network_id or unit.branch_id:
            names.setdefault(unit.section_id, set()).add((unit.network_id, unit.branch_id))
    for unit in units:
        if len(known := names.get(unit.section_id, set())) == 1:
            ((unit.network_id, unit.branch_id),) = known


def _key(one: Inspection) -> str:
    return f"{one.network_id}\0{one.branch_id}\0{one.section_id}\0{one.sample_id}".casefold()


def _loose_key(one: Inspection) -> tuple[str, str]:
    """A spreadsheet drops the zeros in front of an ID."""
    return one.section_id.casefold().lstrip("0"), one.sample_id.casefold().lstrip("0")


def _fits(one: Inspection, other: Inspection) -> bool:
    pairs = (one.network_id, other.network_id), (one.branch_id, other.branch_id)
    return all(not (first and second) or first.casefold() == second.casefold() for first, second in pairs)


def _merge(group: list[Inspection]) -> Inspection:
    """Partial inspections come first in the group. A walked distress replaces the same one measured."""
    walks = [one for one in group if one.assessed is None]
    sensed = sorted((one for one in group if one.assessed), key=lambda one: one.supplements)
    if len(walks) > 1:
        raise _twice(*walks[:2])
    if not (walks or sensed):
        return group[0]
    layers, first = [*sensed, *walks], min(group, key=lambda one: one.supplements or one.assessed is None)
    base, assessed = layers[-1], frozenset[int]().union(*(one.assessed or () for one in sensed))
    for one, other in combinations(sensed, 2):
        if one.supplements == other.supplements and set(one.assessed or ()) & set(other.assessed or ()):
            raise _twice(one, other)
    records, replaced = list[Record](), set[int]()
    for one in layers:
        _check_alike(one, base)
        own = {record.code for record in one.records}
        replaced |= own & {record.code for record in records}
        records = [record for record in records if record.code not in own]
        records += [record if one is base else _converted(record, one, base) for record in one.records]
    merged = replace(
        base,
        section_id=first.section_id,
        sample_id=first.sample_id,
        additional=any(one.additional for one in group),
        section_size=base.section_size or _section_size(first, base),
        date=base.date or first.date,
        assessed=None if walks else completed(assessed, base.surface),
        records=records,
        extremes=tuple(
            _merge(
                [replace(each, records=other if each is one else each.records, extremes=()) for each in group]
            ).records
            for one in sensed
            for other in one.extremes
        ),
    )
    notes = [f"Walked rows replace the measured {_names(replaced)}."] * bool(replaced)
    if walks and sensed and _lacks_sensor_types(base, first) and assessed.isdisjoint(_CRACKING):
        merged.assessed = frozenset(CODES[ASPHALT]).difference(_CRACKING)
        notes.append("Sensors did not look for cracks. If the walk did, put all in its column assessed.")
    merged.note = " ".join(notes)
    if walks and not sensed and _lacks_sensor_types(base, first):
        return replace(merged, assessed=frozenset(), note=f"{first.note} {_REMEDY}".lstrip())
    return merged


def _names(codes: set[int]) -> str:
    return ", ".join(TYPES[code].name for code in sorted(codes))


def _lacks_sensor_types(walk: Inspection, unseen: Inspection) -> bool:
    """Whether rows for the remaining types are all that is known of a unit that sensors should have rated."""
    walked_in_full = not walk.supplements or any(record.code in _CRACKING for record in walk.records)
    return walk.surface == unseen.surface == ASPHALT and not walked_in_full


def _twice(first: Inspection, second: Inspection) -> InputError:
    remedy = "score each survey by itself, or put the unit's rows in one table"
    return InputError(f"{second.origin}: {second.name} is also in {first.origin}; {remedy}")


def _check_alike(sensed: Inspection, base: Inspection) -> None:
    if sensed.surface != base.surface:
        fault = f"{base.name} is {base.surface}, but {sensed.surface} in {sensed.origin}"
        raise InputError(f"{base.origin}: {fault}; correct the surface of one")
    if len(set(survey_years((sensed.date, base.date)).values())) > 1:
        fault = f"{base.name} is of {base.date}, but of {sensed.date} in {sensed.origin}"
        raise InputError(f"{base.origin}: {fault}; score each year by itself")
    size = sensed.size * _factor(sensed.size_unit, base.size_unit)
    if not 1 / SIZE_RATIO <= size / base.size <= SIZE_RATIO:
        fault = f"{base.name} has {base.size:g} {base.size_unit}, but {size:.0f} in {sensed.origin}"
        raise InputError(f"{base.origin}: {fault}; correct its sample_size or its IDs")


def _factor(unit: str, target: str) -> float:
    return UNITS[unit][1] / UNITS[target][1]


def _section_size(one: Inspection, base: Inspection) -> float | None:
    if one.section_size is None or (one.size_unit == SLABS) != (base.size_unit == SLABS):
        return None
    return one.section_size * _factor(one.size_unit, base.size_unit)


def _converted(record: Record, one: Inspection, base: Inspection) -> Record:
    """The record in the base's units, at the same density."""
    measure = TYPES[record.code].measure
    factor = _factor(QUANTITY_UNITS[one.size_unit][measure], QUANTITY_UNITS[base.size_unit][measure])
    seen = round((record.area_seen or one.size) * _factor(one.size_unit, base.size_unit), 4)
    return Record(record.code, record.severity, record.quantity * factor, None if seen == base.size else seen)
