"""The defects command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary

LISTED = 20
"""Images in the summary, besides those that were not surveyed in full. The report lists all."""


def defects(
    images: Annotated[list[Path], Argument(metavar="IMAGE|FOLDER...", help="Photos and orthophotos.")],
    output: options.Output,
    pixel_size: options.PixelSize = None,
    scales: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV table with the columns photo and pixel_size.")
    ] = None,
    crs: options.Crs = None,
    model: options.Model = None,
    masks: Annotated[bool, Option("--masks", help="Also write a mask for each image and kind.")] = False,
    lens: Annotated[
        bool, Option("--lens", help="The images are from a camera, although their tags no longer say so.")
    ] = False,
    everywhere: Annotated[
        bool, Option("--everywhere", help="Also survey what seems to be sky, plants, ground or far away.")
    ] = False,
    date: options.Date = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find and measure cracks, spalls and rust in photos and orthophotos."""
    from infra_gis.jobs.defects import REPORT, detect_defects
    from infra_gis.jobs.defects_notes import describe_image

    result = detect_defects(
        images,
        output,
        pixel_size=pixel_size,
        scales=scales,
        crs=crs,
        model=model,
        masks=masks,
        lens=lens,
        everywhere=everywhere,
        date=date,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    shown = [image for number, image in enumerate(result.images) if number < LISTED or image.reason]
    lines = [f"{image.shot.file.name}: {describe_image(image)}" for image in shown]
    if more := len(result.images) - len(shown):
        lines.append(f"and {more} more")
    print_summary(
        result.summary(),
        [*lines, *result.notes, f"Check the overlays in {output / REPORT}"],
        as_json,
        result.failures,
    )
