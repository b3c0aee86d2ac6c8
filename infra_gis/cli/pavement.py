"""The pavement command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options, road_options
from infra_gis.cli.summary import print_summary

INPUTS = "The LAS, LAZ, E57 or PLY files of one road, or its orthophotos and surface models."

Method = Annotated[str, Option(metavar="default|paper", help="'paper' is PointPaveSeg, from --model.")]
Model = Annotated[
    Path | None,
    Option(metavar="FILE", help="An ONNX photo model in place of the shipped one, or the paper's network."),
]


def pavement(
    inputs: Annotated[list[Path], Argument(metavar="SCAN|ORTHOPHOTO...", help=INPUTS)],
    output: options.Output,
    centerline: road_options.Centerline = None,
    sample_units: road_options.SampleUnits = None,
    layer: road_options.Layer = None,
    id_field: road_options.IdField = None,
    sample_field: road_options.SampleField = None,
    width_field: road_options.WidthField = None,
    width_unit: road_options.WidthUnit = None,
    width: road_options.Width = None,
    surface: road_options.Surface = None,
    crs: options.Crs = None,
    unit: options.ScanUnit = None,
    up: Annotated[
        str | None, Option(metavar="AXIS", help="The scan's axis that points into the air, such as -z or y.")
    ] = None,
    pixel_size: options.PixelSize = None,
    method: Method = "default",
    model: Model = None,
    date: options.Date = None,
    paver: road_options.Paver = False,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find, measure and rate the distress of a road in scans or orthophotos."""
    from infra_gis.jobs.pavement import REPORT, Sensor, assess_pavement
    from infra_gis.jobs.pavement_notes import describe_road
    from infra_gis.jobs.road_streets import Streets

    fields = {"id_field": id_field, "sample_field": sample_field, "width_field": width_field}
    result = assess_pavement(
        inputs,
        output,
        streets=Streets(
            centerline, sample_units, layer, width=width, width_unit=width_unit, surface=surface, **fields
        ),
        sensor=Sensor(crs=crs, unit=unit, up=up, pixel_size=pixel_size),
        method=method,
        model=model,
        date=date,
        paver=paver,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    lines = [f"{name}: {fact}" for name, fact in describe_road(result.survey).items()]
    print_summary(
        result.summary(), [*lines, *result.rated.lines(), *result.notes, f"See {output / REPORT}"], as_json
    )
