"""The sections command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, echo

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary


def sections(
    drawings: Annotated[list[Path], Argument(metavar="DRAWING...", help="PDF, TIFF, PNG or JPEG files.")],
    output: options.Output,
    page: options.Page = None,
    box: options.Box = None,
    scale: options.Scale = None,
    pixel_size: options.PixelSize = None,
    unit: options.Unit = None,
    method: options.Method = "default",
    model: options.SectionModel = None,
    sam: options.Sam = None,
    loss: options.Loss = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find the cross-sections in drawings and measure them."""
    from infra_gis.geometry.templates import describe
    from infra_gis.jobs.sections import extract_sections

    result = extract_sections(
        drawings,
        output,
        page=page,
        box=box,
        scale=scale,
        pixel_size=pixel_size,
        unit=unit,
        method=method,
        model=model,
        sam=sam,
        loss=loss,
        overwrite=overwrite,
    )
    for failure in result.failures:
        echo(f"error: {failure}", err=True)
    lines = []
    for number, section in enumerate(result.sections, 1):
        shape, place = section.shape, f"{section.source}, page {section.page}"
        place += f', "{section.title}"' if section.title else ""
        size = f"{shape.width:.3f} m wide, {shape.depth:.3f} m deep" if shape else "no scale"
        status = f"review: {'; '.join(section.reasons)}" if section.reasons else "ok"
        lines.append(f"{number}. {place}: {describe(shape or section.drawn)}, {size}, {status}")
    if not result.sections:
        lines.append("No section was found. If there is one, turn it upright and point to it with --box.")
    elif any(section.shape is None for section in result.sections):
        lines.append("Give --scale or --pixel-size for metres where no scale could be read.")
    print_summary(result.summary(), [*lines, f"Check the overlays in {output / 'report.html'}"], as_json)
    if result.failures:
        raise Exit(1)
