"""The reconstruct command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary

Source = Annotated[
    Path, Argument(metavar="VIDEO|FOLDER", help="A video of a road, or a folder of its frames.")
]
Height = Annotated[str, Option(metavar="M", help="Of the lens above the road: metres, or as in 150cm.")]
Fov = Annotated[
    str | None,
    Option(metavar="DEGREES", help="Across the picture's longer side, or its diagonal as in 155d."),
]
Fisheye = Annotated[
    bool | None,
    Option("--fisheye/--no-fisheye", help="The lens that --fov describes; by default, from 110°."),
]
Calibration = Annotated[Path | None, Option(metavar="FILE", help="From OpenCV, COLMAP or Gyroflow, or JSON.")]
Track = Annotated[
    Path | None, Option(metavar="FILE", help="GPX or SRT, in place of the footage's positions.")
]
ClockOffset = Annotated[
    str | None, Option(metavar="TIME", help="How far the camera's clock is ahead of UTC: +02:00 or -3.5s.")
]
Crs = Annotated[str | None, Option("--crs", metavar="CRS", help="Of the results; by default the UTM zone.")]
EvenWidth = Annotated[
    bool, Option("--even-width", help="The paper's correction: stretch the road to one width all along.")
]


def reconstruct(
    source: Source,
    output: options.Output,
    camera_height: Height,
    fov: Fov = None,
    fisheye: Fisheye = None,
    calibration: Calibration = None,
    track: Track = None,
    clock_offset: ClockOffset = None,
    crs: Crs = None,
    date: options.Date = None,
    even_width: EvenWidth = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Turn a video of a road into the scan that pavement takes, an orthophoto and a surface."""
    from infra_gis.jobs.reconstruct import REPORT, Camera, reconstruct_road

    result = reconstruct_road(
        source,
        output,
        camera=Camera(camera_height, fov, calibration, fisheye, clock_offset),
        track=track,
        crs=crs,
        date=date,
        even_width=even_width,
        overwrite=overwrite,
    )
    lines = [*result.findings(), *result.gaps, *result.notes, f"See {output / REPORT}"]
    print_summary(result.summary(), lines, as_json)
