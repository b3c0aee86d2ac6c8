"""The evaluate command for field measurements."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.learning import evaluate
from infra_gis.cli.summary import print_summary


@evaluate.command("field")
def evaluate_field(
    survey: Annotated[Path, Argument(metavar="GPKG", help="A distress.gpkg.")],
    measurements: Annotated[Path, Argument(metavar="TABLE", help="CSV or a workbook, a row a distress.")],
    output: options.Output,
    tolerance: Annotated[str, Option(metavar="M", help="From a row's place to its distress.")] = "1",
    crs: Annotated[str | None, Option(metavar="EPSG:N", help="Of x and y, if not the survey's.")] = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Compare a survey's sizes with measurements made by hand."""
    from infra_gis.jobs import evaluate_field as job

    result = job.evaluate_field(
        survey, measurements, output, tolerance=tolerance, crs=crs, overwrite=overwrite
    )
    print_summary(result.summary(), [*result.findings, *result.notes], as_json)
