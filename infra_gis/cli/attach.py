"""The commands that bring a survey and an IFC model together."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary
from infra_gis.errors import UsageError

Model = Annotated[Path, Argument(metavar="MODEL", help="An IFC file: from `bridge`, or your own.")]
HeightOffset = Annotated[
    float | None, Option(metavar="M", help="Metres to add to the surveyed heights to get the model's.")
]


def _pairs(typed: list[str] | None, option: str, example: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in typed or ():
        name, _, value = (part.strip() for part in text.rpartition("="))
        if not (name and value):
            raise UsageError(f"{option} {text}: give a name and a value, as in {example}")
        if pairs.setdefault(name, value) != value:
            raise UsageError(f"{option} {text}: {name} is also given as {pairs[name]}; leave one out")
    return pairs


def attach(
    model: Model,
    surveys: Annotated[list[Path], Argument(metavar="GPKG...", help="Each a distress.gpkg, or its folder.")],
    output: options.Output,
    element: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=NUMBER", help="An element's AASHTO number, as in Deck=12 or Girder=109. Repeatable."
        ),
    ] = None,
    photo: Annotated[
        list[str] | None, Option(metavar="PHOTO=NAME", help="The element that a photo shows. Repeatable.")
    ] = None,
    tolerance: Annotated[
        str, Option(metavar="M", help="How far from an element a distress may lie.")
    ] = "0.15",
    height_offset: HeightOffset = None,
    crs: options.Crs = None,
    crack_limits: Annotated[
        list[str] | None,
        Option(
            metavar="MATERIAL=A,B", help="Your agency's widths for states 2 and 3: reinforced=0.3mm,1.27mm."
        ),
    ] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Put surveyed defects on a bridge's IFC model, and propose AASHTO condition states."""
    from infra_gis.jobs.attach import attach_defects
    from infra_gis.jobs.attach_report import REPORT, findings, not_assessed

    limits = _pairs(crack_limits, "--crack-limits", "reinforced=0.3mm,1.27mm")
    result = attach_defects(
        model,
        surveys,
        output,
        elements=_pairs(element, "--element", "Deck=12"),
        photos=_pairs(photo, "--photo", "IMG_0042.jpg=Deck"),
        tolerance=tolerance,
        height_offset=height_offset,
        crs=crs,
        crack_limits={material: widths.split(",") for material, widths in limits.items()},
        overwrite=overwrite,
    )
    lines = [*findings(result), *not_assessed(result), *result.notes, f"See {output / REPORT}"]
    print_summary(result.summary(), lines, as_json)


def as_built(
    model: Model,
    scans: Annotated[list[Path], Argument(metavar="SCAN...", help="LAS, LAZ, E57 or PLY files, or folders.")],
    output: options.Output,
    tolerance: Annotated[str, Option(metavar="M", help="The departure that is still as drawn.")] = "0.02",
    bare_deck: Annotated[
        bool, Option("--bare-deck", help="The top has no surfacing: compare it too.")
    ] = False,
    height_offset: HeightOffset = None,
    crs: options.Crs = None,
    unit: options.ScanUnit = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Report where a scanned bridge departs from its IFC model."""
    from infra_gis.jobs.as_built import REPORT, compare_as_built

    result = compare_as_built(
        model,
        scans,
        output,
        tolerance=tolerance,
        bare_deck=bare_deck,
        crs=crs,
        unit=unit,
        height_offset=height_offset,
        overwrite=overwrite,
    )
    lines = [*result.findings, *result.not_assessed, *result.notes, f"See {output / REPORT}"]
    print_summary(result.summary(), lines, as_json)
