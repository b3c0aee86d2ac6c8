"""The bridge command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.sections import reads_drawings
from infra_gis.cli.summary import print_summary

Source = Annotated[Path, Argument(metavar="DRAWING|sections.json", help="Where the cross-section is.")]
Section = Annotated[int | None, Option(metavar="N", help="Which of several sections, counted from 1.")]
AcceptReview = Annotated[bool, Option("--accept-review", help="Build a section whose status is 'review'.")]

Alignment = Annotated[Path | None, Option(metavar="FILE", help="LandXML, IFC 4.3, GeoPackage or GeoJSON.")]
AlignmentName = Annotated[str | None, Option(metavar="NAME", help="Which of several alignments in the file.")]
Start = Annotated[str | None, Option(metavar="S", help="The first station, as in 230 or 12+34.56.")]
End = Annotated[str | None, Option(metavar="S", help="The last station.")]
Elevation = Annotated[float | None, Option(metavar="Z", help="A level profile, in the alignment's units.")]
Length = Annotated[str | None, Option(metavar="M", help="A straight bridge this long, without an alignment.")]

Offset = Annotated[
    str | None, Option(metavar="Y,Z", help="Move the deck right and up from the alignment, in metres.")
]
Supports = Annotated[
    list[str] | None, Option(metavar="S,S...", help="Stations at which to divide it into spans.")
]
Skew = Annotated[
    str | None,
    Option(
        metavar="DEG[,DEG...]",
        help="Degrees from square, right edge ahead: one, both ends', or every support's.",
    ),
]
Mirror = Annotated[bool, Option("--mirror", help="The drawing looks from the end back to the start.")]
SectionAt = Annotated[list[str] | None, Option(metavar="S:N", help="Section N at a station. Repeat it.")]
Vary = Annotated[
    list[str] | None, Option(metavar="S:NAME=VALUE", help="A parameter at a station. Repeat it.")
]
Crossfall = Annotated[
    list[str] | None,
    Option(
        metavar="[S:]LEFT,RIGHT", help="Percent that each side falls from the crown. Repeat it by station."
    ),
]
Material = Annotated[str | None, Option(metavar="TEXT", help="The members' material; concrete if not given.")]
Name = Annotated[str | None, Option(metavar="TEXT", help="The bridge's name; the drawing's if not given.")]


@reads_drawings
def bridge(
    source: Source,
    output: options.Output,
    section: Section = None,
    accept_review: AcceptReview = False,
    alignment: Alignment = None,
    alignment_name: AlignmentName = None,
    start: Start = None,
    end: End = None,
    elevation: Elevation = None,
    length: Length = None,
    crs: options.Crs = None,
    offset: Offset = None,
    supports: Supports = None,
    skew: Skew = None,
    mirror: Mirror = False,
    section_at: SectionAt = None,
    vary: Vary = None,
    crossfall: Crossfall = None,
    material: Material = None,
    name: Name = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    **drawing: Any,
) -> None:
    """Build a georeferenced IFC bridge from a cross-section and an alignment."""
    from infra_gis.jobs.bridge import Layout, Reading, Route, build_bridge

    route = Route(
        alignment=alignment,
        alignment_name=alignment_name,
        start=start,
        end=end,
        elevation=elevation,
        length=length,
        crs=crs,
    )
    reading = Reading(**drawing, section=section, accept_review=accept_review)
    layout = Layout(
        name=name,
        material=material,
        offset=offset,
        supports=supports or (),
        skew=skew or (),
        mirror=mirror,
        sections_at=section_at or (),
        vary=vary or (),
        crossfall=crossfall or (),
    )
    result = build_bridge(source, output, route, reading=reading, layout=layout, overwrite=overwrite)
    lines = [f"{label}: {fact}" for label, fact in result.facts.items()]
    lines += ["Assumed:", *(f"  {subject}: {text}" for subject, text in result.bridge.assumptions.items())]
    files = ", ".join(file.relative_to(output).as_posix() for file in result.files)
    print_summary(result.summary(), [*lines, f"Wrote {files} in {output}"], as_json)
