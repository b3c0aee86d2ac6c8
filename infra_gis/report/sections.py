"""A cross-section as the report shows it: its outline and its parameters."""

from __future__ import annotations

from collections.abc import Sequence

import shapely

from infra_gis.geometry.templates import count_webs, describe
from infra_gis.geometry.templates.parameters import definition
from infra_gis.model.section import Section
from infra_gis.report.summaries import counted
from infra_gis.report.values import length_text, parameter_text, provenance_text


def section_findings(sections: Sequence[Section]) -> list[str]:
    """How many there are, and why any needs review."""
    if not sections:
        return ["No section was found."]
    doubts = [
        f"Section {number} needs review: {'; '.join(one.reasons)}."
        for number, one in enumerate(sections, 1)
        if one.reasons
    ]
    return [f"{counted(len(sections), 'cross-section')} found, {len(doubts) or 'none'} to review.", *doubts]


def draw_section(section: Section) -> dict[str, object]:
    shape, unit = (section.shape, "m") if section.shape else (section.drawn, "px")
    rows = [
        (
            name,
            parameter_text(section, name, value),
            provenance_text(section, name),
            getattr(definition(name), "meaning", ""),
        )
        for name, value in shape.parameters.items()
    ]
    left, bottom, right, top = shape.outline.buffer(0.02 * shape.width).bounds
    rings = shapely.get_rings(shapely.get_parts(shape.outline))
    return {
        "section": section,
        "name": describe(shape),
        "webs": count_webs(shape),
        "width": length_text(section, shape.width),
        "depth": length_text(section, shape.depth),
        "area": f"{shape.area:.{3 if section.shape else 0}f} {unit}²",
        "rows": rows,
        "view_box": f"{left:.4f} {-top:.4f} {right - left:.4f} {top - bottom:.4f}",
        "path": " ".join("M" + " ".join(f"{x:.4f},{-y:.4f}" for x, y in ring.coords) + "Z" for ring in rings),
    }
