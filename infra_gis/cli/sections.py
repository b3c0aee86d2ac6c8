"""The sections command."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary

DRAWING_OPTIONS = {
    "page": options.Page,
    "box": options.Box,
    "scale": options.Scale,
    "pixel_size": options.PixelSize,
    "unit": options.Unit,
    "method": options.Method,
    "model": options.SectionModel,
    "sam": options.Sam,
    "loss": options.Loss,
}


def reads_drawings(command: Any) -> Callable[..., None]:
    """Show the drawing options after a command's input and output. It takes them as ``**drawing``."""
    source, output, *others, _ = inspect.signature(command, eval_str=True).parameters.values()
    shared = [
        output.replace(name=name, annotation=option, default="default" if name == "method" else None)
        for name, option in DRAWING_OPTIONS.items()
    ]
    command.__signature__ = inspect.Signature([source, output, *shared, *others])
    return command


@reads_drawings
def sections(
    drawings: Annotated[list[Path], Argument(metavar="DRAWING...", help="PDF, TIFF, PNG or JPEG files.")],
    output: options.Output,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
    **drawing: Any,
) -> None:
    """Find the cross-sections in drawings and measure them."""
    from infra_gis.geometry.templates import describe
    from infra_gis.jobs.sections import extract_sections

    result = extract_sections(drawings, output, overwrite=overwrite, **drawing)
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
    print_summary(
        result.summary(),
        [*lines, *result.blank, f"Check the overlays in {output / 'report.html'}"],
        as_json,
        result.failures,
    )
