"""Options that several commands share."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Option

Output = Annotated[Path, Option("--output", "-o", metavar="DIR", help="Folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results in that folder.")]
Json = Annotated[bool, Option("--json", help="Print the summary as JSON.")]

Page = Annotated[int | None, Option(metavar="N", help="Read only this page, counted from 1.")]
Box = Annotated[
    str | None,
    Option(metavar="X0,Y0,X1,Y1", help="Look only here: fractions of the page from its top left corner."),
]
Scale = Annotated[str | None, Option(metavar="1:50", help="The scale of the drawing at its paper size.")]
PixelSize = Annotated[
    str | None, Option(metavar="M", help="Metres that one pixel covers, or with a unit, as in 9mm.")
]
Unit = Annotated[
    str | None, Option(metavar="mm|cm|m|in|ft", help="The unit of printed dimensions that state none.")
]
Method = Annotated[
    str,
    Option(
        metavar="default|paper",
        help="'paper' is YOLOv8 (from --model), SAM and dual annealing. With no detector, only its fit.",
    ),
]
Model = Annotated[Path | None, Option(metavar="FILE", help="An ONNX model in place of the shipped one.")]
SectionModel = Annotated[
    Path | None,
    Option(metavar="FILE", help="An ONNX model in place of the shipped one, or the paper's detector."),
]
Sam = Annotated[Path | None, Option(metavar="FILE", help="SAM's checkpoint, in place of a download.")]
Loss = Annotated[str | None, Option(metavar="ciou|diou|iou", help="The loss of the paper's fit.")]
Crs = Annotated[str | None, Option("--crs", metavar="CRS", help="The CRS of input that states none.")]
ScanUnit = Annotated[
    str | None, Option(metavar="NAME", help="For scans that state none: m, cm, mm, ft, us-ft or in.")
]
Date = Annotated[str | None, Option(metavar="YYYY-MM-DD", help="The day of the survey.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Work on this Dask cluster, as in tcp://10.0.0.5:8786.")
]
