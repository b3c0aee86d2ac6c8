"""Options that say where a road's sections and sample units lie, and what goes to PAVER."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

Centerline = Annotated[
    Path | None, Option(metavar="FILE", help="Street centre lines: a Shapefile, FileGDB or GeoPackage.")
]
SampleUnits = Annotated[
    Path | None, Option(metavar="FILE", help="Sample units as polygons, or an earlier distress.gpkg.")
]
Layer = Annotated[str | None, Option(metavar="NAME", help="The layer of that file, if it has several.")]
IdField = Annotated[str | None, Option(metavar="NAME", help="The field with each section's ID.")]
SampleField = Annotated[str | None, Option(metavar="NAME", help="The field with each sample unit's ID.")]
WidthField = Annotated[str | None, Option(metavar="NAME", help="The field with each street's width.")]
WidthUnit = Annotated[str | None, Option(metavar="m|ft", help="The unit of that field.")]
Width = Annotated[str | None, Option(metavar="M", help="The width of streets that state none, as in 24ft.")]
Surface = Annotated[
    str | None, Option(metavar="asphalt|concrete|gravel", help="Only asphalt gets a PCI from sensors.")
]
Paver = Annotated[bool, Option("--paver", help="Send PAVER also the units whose PCI is an upper bound.")]
