"""What a road's summary and report say and show."""

from __future__ import annotations

from collections import Counter
from typing import Any

import numpy as np
import shapely

from infra_gis.jobs import survey as surveys
from infra_gis.model.survey import KINDS, Survey
from infra_gis.pavement import filmed, grids
from infra_gis.pavement.heights import BLOCK, Heights
from infra_gis.pavement.potholes import LEAST_ACROSS, LEAST_SPACINGS
from infra_gis.pavement.road_map import LIMITS

VIEW, VIEWS = 25.0, 3
"""Metres across a picture of the road, and how many of them a report has."""

TREND = 1.5
"""Metres over which a picture takes the road's own shape out of its relief."""


def seen_area(survey: Survey, kind: str | None = None) -> float:
    """Square metres on which a kind, or anything, was looked for."""
    parts = [part for part in survey.coverage if part.surveyed]
    return sum(
        part.area_m2 or 0 for part in parts if not kind or kind in (part.looked_for or survey.looked_for)
    )


def describe_road(survey: Survey) -> dict[str, str]:
    facts: dict[str, Any] = dict(survey.facts)
    lines = {"Road surveyed": f"{seen_area(survey):,.1f} m²"}
    if "spacing_m" in facts:
        lines["Points"] = (
            f"{facts['points']:,}, about {facts['spacing_m'] * 1e3:.1f} mm apart on the road, "
            f"with {facts['noise_m'] * 1e3:.1f} mm of noise and texture"
        )
    if error := facts.get("position_error_m"):
        lines["Position on the map"] = f"good to about {error:.0f} m"
    lines["Looked for"] = ", ".join(KINDS[kind].lower() for kind in survey.looked_for) or "nothing"
    lines["Found"] = surveys.count_kinds(survey)
    if holes := [one for one in survey.distresses if one.kind == "pothole" and one.volume_m3 is not None]:
        deepest, volume = max(one.depth_m or 0 for one in holes), sum(one.volume_m3 or 0 for one in holes)
        lines["Potholes"] = f"{volume * 1e3:,.2f} litres in all, at most {deepest * 1e3:.0f} mm deep"
    if stretches := facts.get("iri"):
        lengths, values = zip(
            *((one["end_m"] - one["start_m"], one["iri"]) for one in stretches), strict=True
        )
        lines["IRI"] = f"{np.average(values, weights=lengths):.2f} m/km, at most {max(values):.2f}"
    return lines


def limits_of_road(survey: Survey) -> list[str]:
    """What was not looked for, and why."""
    facts: dict[str, Any] = dict(survey.facts)
    notes, whole = [], sum(part.area_m2 or 0 for part in survey.coverage)
    for kind, limit in LIMITS.items() if "spacing_m" in facts and whole else ():
        if reason := facts.get("not_looked_for", {}).get(kind):
            found = any(kind in one.kind for one in survey.distresses)
            some = " Those listed are only the plainest." * found
            notes.append(f"{KINDS[kind]}s count as not looked for: {reason}.{some}")
        elif (share := 1 - seen_area(survey, kind) / whole) > 0.01:
            where = f" on {share:.0%} of the road" if share < 0.995 else ""
            notes.append(
                f"{KINDS[kind]}s were not looked for{where}: they need a point every {limit * 1e3:g} mm."
            )
    if (
        "pothole" in survey.looked_for
        and not facts.get("from_video")
        and (least := LEAST_SPACINGS * facts.get("spacing_m", 0)) > LEAST_ACROSS
    ):
        notes.append(f"At this spacing, potholes under about {least * 1e3:.0f} mm across do not show.")
    for reason, count in Counter(facts.get("ruts_not_looked_for", {}).values()).items():
        notes.append(f"Ruts and depressions were not looked for in {count} section(s): {reason}.")
    if facts.get("from_video"):
        notes.append("There is no IRI: a surface from video drifts slowly, which would pass for roughness.")
        if "pothole" in survey.looked_for:
            across = max(filmed.LEAST_ACROSS * facts["spacing_m"], LEAST_ACROSS)
            notes.append(f"This video shows potholes from about {across * 1e3:.0f} mm across.")
        if "crack" in survey.looked_for:
            width = f"{facts['spacing_m'] * 1e3:.0f} mm"
            notes.append(f"This video shows cracks from about {width} wide, with no depth, and few in paint.")
    return notes


def road_records(survey: Survey) -> list[dict[str, Any]]:
    """The distresses as ``--json`` prints them."""
    names = ("pci_code", "severity", "asset", "station_m", "offset_m")
    pairs = zip(surveys.distress_records(survey), survey.distresses, strict=True)
    return [record | {name: getattr(one, name) for name in names} for record, one in pairs]


def road_pictures(survey: Survey, heights: Heights) -> dict[str, bytes]:
    """The whole of a short road, or the most distressed pieces of a long one."""
    from infra_gis.report.pavement import draw_road

    corners = np.array(list(heights.blocks)) * BLOCK * heights.cell
    origin, side = corners.min(0), max(VIEW, 4 * BLOCK * heights.cell)
    middles = shapely.get_coordinates(shapely.centroid([one.geometry for one in survey.distresses]))
    squares, counts = np.unique((corners - origin) // side, axis=0, return_counts=True)
    found = Counter(map(tuple, (middles - origin) // side))
    order = np.lexsort((-counts, -np.array([found[tuple(square)] for square in squares])))[:VIEWS]
    pictures = {}
    for square in squares[np.sort(order)]:
        window = grids.Window.about(origin + square * side, origin + (square + 1) * side, heights.cell)
        cells = np.argwhere(np.isfinite(heights.window(*window.cells)))[:, ::-1]
        window = grids.Window.about(
            window.place(cells.min(0)), window.place(cells.max(0)), heights.cell
        ).widened(2)
        relief = grids.relief(heights.window(*window.cells), max(int(TREND / 5 / heights.cell), 2))
        x, y = survey.frame.to_source(window.low)
        picture, key = draw_road(relief, window.low, window.high, survey.distresses)
        pictures[f"The road from above, from the corner {x:.9g}, {y:.9g}: {key}. Numbers are IDs."] = picture
    return pictures
