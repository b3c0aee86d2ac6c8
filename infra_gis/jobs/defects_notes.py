"""What the defects job says of each image and of the whole survey. Nothing is added up across images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import shapely

from infra_gis.defects.plan import CRACK
from infra_gis.defects.scenery import SCENERY
from infra_gis.jobs.defects_image import Surveyed
from infra_gis.model.classes import CLASS_KINDS
from infra_gis.model.lists import some_names
from infra_gis.model.survey import AT_CAMERA, IN_IMAGE, KINDS, NOWHERE, ON_SURFACE, Survey
from infra_gis.report.summaries import kinds_text

OVERLAP = 0.01
"""Share of a raster's surface. Neighbours that only touch share less."""

TWICE = "Images may show the same distress twice, so do not add up their quantities."

_PLACES = {
    AT_CAMERA: "what it shows is put at the camera's position; the overlay shows where it is in the photo.",
    IN_IMAGE: "it has no position, so coordinates are its own pixels; filter the layers by `source`.",
    NOWHERE: "it has no position on the survey's map, so its rows have sizes and no geometry.",
}


def _totals(image: Surveyed) -> dict[str, dict[str, Any]]:
    """For each kind that was looked for: how many, and their length or their area."""
    totals = {}
    for kind in image.looked_for:
        found = [each for each in image.findings.found if each.kind == kind]
        pixels, metres = ("length_px", "length_m") if kind == CRACK else ("area_px", "area_m2")
        totals[kind] = {
            "count": len(found),
            metres: sum(getattr(each, metres) for each in found) if image.shot.raster.frame else None,
            pixels: sum(getattr(each, pixels) for each in found),
        }
    return totals


def image_record(image: Surveyed) -> dict[str, Any]:
    raster, plan = image.shot.raster, image.shot.plan
    return {
        "source": image.shot.file.name,
        "pixels": [raster.width, raster.height],
        "pixel_size_m": raster.pixel_size,
        "camera": raster.camera,
        "taken_on": raster.taken_on and raster.taken_on.isoformat(),
        "surveyed": bool(image.looked_for),
        "scenery_share": image.findings.scenery.area / (raster.width * raster.height),
        "found": _totals(image),
        "not_looked_for": [
            kind for kind in (*plan.looked_for, *plan.left_out) if kind not in image.looked_for
        ],
        "reason": image.reason,
    }


def _quantity(total: dict[str, Any]) -> str:
    forms = {
        "length_m": "{:,.2f} m",
        "area_m2": "{:,.3f} m²",
        "length_px": "{:,.0f} px",
        "area_px": "{:,.0f} px²",
    }
    return next(form.format(total[name]) for name, form in forms.items() if total.get(name) is not None)


def describe_image(image: Surveyed) -> str:
    if not image.looked_for:
        return f"not surveyed: {image.reason}"
    counts = [
        f"{kinds_text([kind])} {total['count']} ({_quantity(total)})"
        for kind, total in _totals(image).items()
        if total["count"]
    ]
    if image.reason:
        found = ", ".join(counts) or f"looked only for {kinds_text(image.looked_for)}, which it does not show"
        return f"{image.reason}, so not looked for: {kinds_text(image.shot.plan.left_out)}; {found}"
    return ", ".join(counts) or "nothing found"


def coverage_note(image: Surveyed) -> str | None:
    day = image.shot.raster.taken_on
    texts = [image.reason, day and f"taken on {day}"]
    return " ".join(f"{text[0].upper()}{text[1:]}." for text in texts if text) or None


def survey_notes(images: Sequence[Surveyed], survey: Survey) -> list[str]:
    """Images that the same thing is true of share a line."""
    placed = {part.source: part.placed for part in survey.coverage}
    remarks: dict[str, list[str]] = {}
    for image in images:
        raster, name = image.shot.raster, image.shot.file.name
        said = [*raster.notes, _PLACES.get(placed[name] or "")]
        if placed[name] == ON_SURFACE and raster.frame and raster.frame.crs != survey.frame.crs:
            said.append("its geometry is transformed to the CRS of the first raster.")
        if image.looked_for and not raster.frame:
            remedy = "--crs" if raster.transform else "--pixel-size or --scales"
            said.append(f"it has no scale, so sizes are in pixels; give {remedy} for metres.")
        if image.looked_for and image.findings.scenery:
            said.append(f"where it shows {SCENERY} it is not surveyed, and its overlay is hatched.")
        if not raster.in_light and any(each.width_error_px for each in image.distresses):
            said.append("its tags name no camera; if it is from one, add --lens, or cracks read too thin.")
        for text in filter(None, said):
            remarks.setdefault(text, []).append(name)
    notes = [f"{some_names(names)}: {text}" for text, names in remarks.items()]
    if len(images) > 1 and (set(placed.values()) != {ON_SURFACE} or _overlap(survey)):
        notes.append(TWICE)
    if survey.surveyed_on is None and any(image.shot.raster.taken_on for image in images):
        notes.append("The images do not all state one day, so the survey has no date; give --date.")
    if survey.looked_for:
        others = [kind for kind in CLASS_KINDS.values() if kind in KINDS and kind not in survey.looked_for]
        notes.append(f"Looked for: {kinds_text(survey.looked_for)}.")
        notes += [f"Not looked for, and possibly present: {kinds_text(others)}."] * bool(others)
    return notes


def _overlap(survey: Survey) -> bool:
    shapes = [part.geometry for part in survey.coverage if part.surveyed]
    pairs = shapely.STRtree(shapes).query(shapes, "intersects").T if shapes else ()
    return any(a != b and (shapes[a] & shapes[b]).area > OVERLAP * shapes[a].area for a, b in pairs)
