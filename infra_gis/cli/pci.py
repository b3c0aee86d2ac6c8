"""The pci command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options, road_options
from infra_gis.cli.summary import print_summary


def pci(
    inputs: Annotated[
        list[Path],
        Argument(
            metavar="TABLE|GPKG...", help="CSV or xlsx tables of distresses, and a road's distress.gpkg."
        ),
    ],
    output: options.Output,
    date: options.Date = None,
    severity_rule: Annotated[
        str,
        Option(
            metavar="alone|always|never",
            help="Where the several-severities rule applies. 'alone' is in units with one distress type.",
        ),
    ] = "alone",
    paver: road_options.Paver = False,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Compute the ASTM D6433 pavement condition index of sample units and sections."""
    from infra_gis.jobs.pci import score_pci

    scores = score_pci(
        inputs, output, date=date, severity_rule=severity_rule, paver=paver, overwrite=overwrite
    )
    lines = [*scores.lines(), *scores.notes, f"Wrote {', '.join(scores.files)} to {output}"]
    print_summary(scores.summary() if as_json else {}, lines, as_json, scores.failures)
