"""What a comparison of a scan with its model found, in words and as tables."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from infra_gis.condition.departures import REACH_M
from infra_gis.model.departures import ElementAreas, Misplacement, Region
from infra_gis.report.parts import Row, Table

LISTED = 5
"""Regions of a kind that are put into words. The table has them all."""

SHIFTS = {
    "right_m": ("to the right", "to the left"),
    "along_m": ("ahead", "back"),
    "up_m": ("higher", "lower"),
}
UNKNOWN = {"right_m": "to the side", "along_m": "along the bridge", "up_m": "in height"}


def _mm(metres: float | None) -> str:
    return f"{abs(metres or 0) * 1000:,.0f} mm"


def _where(region: Region) -> str:
    return (
        f"{region.element}, {region.face}, station {region.station_from_m:,.1f} to "
        f"{region.station_to_m:,.1f} m, offset {region.offset_m:+.1f} m, {region.area_m2:,.1f} m²"
    )


def _of(regions: Sequence[Region], *kinds: str) -> list[Region]:
    return [region for region in regions if region.kind in kinds]


def _misplaced(moved: Misplacement, tolerance: float) -> list[str]:
    if moved.greatest_m <= tolerance:
        return []
    shifts = {name: getattr(moved, name) or 0.0 for name in SHIFTS}
    shifts = {name: shift for name, shift in shifts.items() if abs(shift) > tolerance / 4}
    parts = [f"{_mm(shift)} {SHIFTS[name][shift < 0]}" for name, shift in shifts.items()]
    turns = {
        f"turned {'anti' * ((moved.turn_deg or 0) > 0)}clockwise": moved.turn_deg,
        "tilted": moved.tilt_deg,
    }
    parts += [
        f"{name} by {abs(angle):.3f}°" for name, angle in turns.items() if angle and abs(angle) >= 0.005
    ]
    said = (
        f"The bridge as a whole lies up to {_mm(moved.greatest_m)} from where it is drawn: "
        f"{', '.join(parts) or 'slightly turned'}. Either it was set out so, or the scan and the model "
        "differ in their control. Departures exclude this."
    )
    doubts = [
        f"The shift {UNKNOWN[name]} rests on faces that all look one way, so it may be a change of thickness."
        for name in moved.one_sided
        if abs(shifts.get(name, 0)) > tolerance
    ]
    return [said, *doubts]


def findings(
    moved: Misplacement, regions: Sequence[Region], areas: Sequence[ElementAreas], tolerance: float
) -> list[str]:
    departing = sum(each.departing_m2 for each in areas)
    compared, found = departing + sum(each.as_drawn_m2 for each in areas), _of(regions, "departure")
    whole = compared + sum(each.hidden_m2 + each.not_scanned_m2 for each in areas)
    verdict = (
        f"{departing:,.1f} m² depart from the drawn shape by over"
        if found
        else "the shape is as drawn within"
    )
    first = f"{compared:,.0f} m² of {whole:,.0f} m² of surface were compared, and {verdict} {_mm(tolerance)}."
    said = [first if round(compared) else "None of the structure's own surface was scanned."]
    said += _misplaced(moved, tolerance)
    said += [
        f"{_where(each)}: {_mm(each.distance_m)} {('inside', 'outside')[(each.distance_m or 0) > 0]}"
        f" the drawn face, and {_mm(each.greatest_m)} at most."
        for each in found[:LISTED]
    ]
    return said + [
        f"{_where(each)}: the scanned surface is {_mm(each.distance_m)} outside the drawn face. "
        "Something stands before it, or the member is not the one drawn."
        for each in _of(regions, "distant")[:LISTED]
        if each.area_m2 >= 1
    ]


def not_assessed(moved: Misplacement, regions: Sequence[Region], areas: Sequence[ElementAreas]) -> list[str]:
    said = []
    if missing := sum(each.not_scanned_m2 for each in areas):
        said.append(f"{missing:,.0f} m² were not scanned, or are not within {_mm(REACH_M)} of the drawing.")
    said += [f"Not scanned: {_where(each)}." for each in _of(regions, "not_scanned")[:LISTED]]
    if tops := _of(regions, "surfacing"):
        depth = np.average([each.distance_m or 0 for each in tops], weights=[each.area_m2 for each in tops])
        said.append(
            f"{sum(each.area_m2 for each in tops):,.0f} m² of the top lie about {_mm(depth)} above the "
            "drawing, which is taken for surfacing. If the deck is bare, add --bare-deck."
        )
    if hidden := _of(regions, "parapet", "object"):
        said.append(f"Parapets and objects hide {sum(each.area_m2 for each in hidden):,.1f} m².")
    if unknown := [words for name, words in UNKNOWN.items() if getattr(moved, name) is None]:
        said.append(f"No shift of the whole bridge is established {' or '.join(unknown)}.")
    return said


def tables(regions: Sequence[Region], areas: Sequence[ElementAreas]) -> list[Table]:
    def signed(metres: float | None) -> str | None:
        return None if metres is None else f"{metres * 1000:+.0f}"

    listed: list[Row] = [
        {"ID": each.id, "Kind": each.kind.replace("_", " "), "Element": each.element, "Face": each.face}
        | {"From station (m)": f"{each.station_from_m:.1f}", "To station (m)": f"{each.station_to_m:.1f}"}
        | {"Offset (m)": f"{each.offset_m:.1f}", "Area (m²)": f"{each.area_m2:.1f}"}
        | {"Median (mm)": signed(each.distance_m), "Greatest (mm)": signed(each.greatest_m)}
        for each in regions
    ]
    summed: list[Row] = [
        {"Element": each.element, "As drawn (m²)": f"{each.as_drawn_m2:.1f}"}
        | {"Departing (m²)": f"{each.departing_m2:.1f}", "Hidden (m²)": f"{each.hidden_m2:.1f}"}
        | {"Not scanned (m²)": f"{each.not_scanned_m2:.1f}"}
        for each in areas
    ]
    return [
        Table("Regions", listed, "A distance is positive outward from the drawn face."),
        Table("Elements", summed),
    ]
