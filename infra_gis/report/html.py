"""The self-contained report that every job writes."""

from __future__ import annotations

import base64
from collections.abc import Mapping, Sequence
from pathlib import Path

import jinja2
import shapely

from infra_gis.geometry.templates import count_webs, describe
from infra_gis.geometry.templates.parameters import definition
from infra_gis.model.section import Section
from infra_gis.report.parts import Figure, Table
from infra_gis.report.values import length_text, parameter_text, provenance_text


def _view(section: Section) -> dict[str, object]:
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


def write_report(
    path: Path,
    *,
    title: str,
    facts: Mapping[str, str],
    findings: Sequence[str] = (),
    not_assessed: Sequence[str] = (),
    figures: Sequence[Figure] = (),
    tables: Sequence[Table] = (),
    sections: Sequence[Section] | None = None,
    pictures: Mapping[str, bytes] | None = None,
    notes: Sequence[str] = (),
    table: Sequence[Mapping[str, str]] = (),
) -> None:
    """Write the findings, PNG pictures by caption, a table by its rows, and each section's parameters."""
    loader = jinja2.PackageLoader("infra_gis.report", "")
    template = jinja2.Environment(loader=loader, autoescape=True).get_template("report.html")
    page = template.render(
        title=title,
        facts=facts,
        notes=[*findings, *not_assessed, *notes],
        table=table,
        views=None if sections is None else [_view(section) for section in sections],
        pictures={name: base64.b64encode(png).decode() for name, png in (pictures or {}).items()},
    )
    path.write_text(page, encoding="utf-8")
