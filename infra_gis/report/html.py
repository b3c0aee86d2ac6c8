"""The report that every job writes: one file, which asks for nothing else."""

from __future__ import annotations

import base64
import hashlib
from collections.abc import Mapping, Sequence
from functools import cache
from importlib import resources
from pathlib import Path
from typing import TYPE_CHECKING, Any

import jinja2

from infra_gis.model.pci import RATINGS
from infra_gis.report.charts import draw_history, draw_strips
from infra_gis.report.limits import CHAPTERS, PRINTED_ROWS, SENTENCES, Limits
from infra_gis.report.maps import draw_maps
from infra_gis.report.parts import Chapter, Figure, Map, Model, Strips, Table
from infra_gis.report.solids import draw_model
from infra_gis.report.tables import lay_out

if TYPE_CHECKING:
    from infra_gis.model.section import Section

SCRIPTS = ("tables.js", "map.js", "model.js")

OVERVIEW_ROWS = 5000
"""Of a table that precedes chapters, which must name every asset of a large project."""


@cache
def _environment() -> jinja2.Environment:
    loader = jinja2.PackageLoader("infra_gis.report", "page")
    pages = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    pages.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    pages.filters["thousands"] = "{:,}".format
    return pages


def _text(name: str) -> str:
    return (resources.files("infra_gis.report") / "page" / name).read_text("utf-8")


def _cut(sentences: Sequence[str]) -> list[str]:
    more = len(sentences) - SENTENCES
    return [*sentences[:SENTENCES], *[f"And {more:,} more, which the report leaves out."] * (more > 0)]


def _pictures(pictures: Mapping[str, bytes], most: int) -> list[tuple[str, str]]:
    kept = []
    for caption, data in pictures.items():
        if (most := most - len(data)) >= 0:
            kind = "png" if data.startswith(b"\x89PNG") else "jpeg"
            kept.append((caption, f"data:image/{kind};base64,{base64.b64encode(data).decode()}"))
    return kept


def _draw(chapter: Chapter, key: str, limits: Limits) -> dict[str, Any]:
    """A map and its table share a key, by which the page links them."""
    figures: list[tuple[str, dict[str, Any] | None]] = []
    tables = [lay_out(table, limits.rows) for table in chapter.tables]
    each = limits.shared(sum(1 + bool(one.earlier) for one in chapter.figures if isinstance(one, Map)))
    for number, figure in enumerate(chapter.figures):
        if isinstance(figure, Map):
            pair = draw_maps(figure, each)
            keyed = [
                (drawn, table, {"key": f"{key}-{number}-{at}"}) for at, (drawn, table) in enumerate(pair)
            ]
            maps = [drawn | link for drawn, _, link in keyed if drawn]
            figures.append(("map", {"maps": maps} if maps else None))
            tables += [table | link for _, table, link in reversed(keyed)]
        elif isinstance(figure, Model):
            figures.append(("model", draw_model(figure, limits)))
        elif isinstance(figure, Strips):
            figures.append(("strips", draw_strips(figure)))
        else:
            figures.append(("history", draw_history(figure)))
    pictures, facts = _pictures(chapter.pictures, limits.picture_bytes), list(chapter.facts.items())
    lost = {"picture(s)": len(chapter.pictures) - len(pictures), "line(s) of details": len(facts) - SENTENCES}
    left_out = [f"The report leaves out {count:,} {what}." for what, count in lost.items() if count > 0]
    return {
        "key": key,
        "title": chapter.title,
        "findings": _cut(chapter.findings),
        "not_assessed": _cut(chapter.not_assessed),
        "figures": [(name, drawn) for name, drawn in figures if drawn],
        "pictures": pictures,
        "tables": [table for table in tables if table["rows"]],
        "facts": facts[:SENTENCES],
        "notes": _cut([note for note in chapter.notes if note not in chapter.not_assessed]) + left_out,
    }


def write_report(
    path: Path,
    *,
    title: str,
    findings: Sequence[str] = (),
    not_assessed: Sequence[str] = (),
    figures: Sequence[Figure] = (),
    pictures: Mapping[str, bytes] | None = None,
    tables: Sequence[Table] = (),
    facts: Mapping[str, str] | None = None,
    notes: Sequence[str] = (),
    sections: Sequence[Section] = (),
    chapters: Sequence[Chapter] = (),
) -> None:
    """Write a report. Whatever is too long is cut, and the report says so.

    Parameters
    ----------
    findings
        Plain sentences. The first is the headline.
    not_assessed
        What the results say nothing about.
    pictures
        PNG or JPEG files, by caption.
    facts, notes
        Labelled details, and assumptions and limits.
    sections
        Cross-sections, which are drawn with their parameters.
    """
    views = []
    if sections:
        from infra_gis.report.sections import draw_section

        views = [draw_section(section) for section in sections[:SENTENCES]]
    if len(chapters) > CHAPTERS or len(sections) > SENTENCES:
        what, shown = ("chapters", CHAPTERS) if chapters else ("sections", SENTENCES)
        notes = [f"The report shows the first {shown} of {len(chapters or sections):,} {what}.", *notes]
    head = Chapter(
        title,
        findings=findings,
        not_assessed=not_assessed,
        figures=figures,
        pictures=pictures or {},
        tables=tables,
        facts=facts or {},
        notes=notes,
    )
    chapters = chapters[:CHAPTERS]
    limits = Limits().shared(sum(bool(one.figures or one.pictures) for one in chapters))
    brief = Limits().shared(len(chapters))
    script = "\n".join(map(_text, SCRIPTS))
    page = (
        _environment()
        .get_template("report.html")
        .render(
            head=_draw(head, "top", Limits(rows=OVERVIEW_ROWS) if chapters else limits) | {"sections": views},
            chapters=[
                _draw(chapter, f"c{number}", limits if chapter.figures or chapter.pictures else brief)
                for number, chapter in enumerate(chapters, 1)
            ],
            anchors={chapter.title: f"c{number}" for number, chapter in enumerate(chapters, 1)},
            ratings=RATINGS,
            printed_rows=PRINTED_ROWS,
            style=_text("report.css"),
            script=script,
            digest=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        )
    )
    path.write_text(page, encoding="utf-8", errors="backslashreplace")
