"""The change command."""

from __future__ import annotations

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from infra_gis.cli import options
from infra_gis.cli.summary import print_summary
from infra_gis.errors import UsageError

EPOCH = "A LAS, LAZ, E57 or PLY file, a PDAL pipeline, a folder, or a quoted wildcard."


def change(
    before: Annotated[Path, Argument(metavar="BEFORE", help=EPOCH)],
    after: Annotated[Path, Argument(metavar="AFTER", help="The same for the later date.")],
    output: options.Output,
    stable: Annotated[
        Path | None, Option(metavar="FILE", help="Polygons, or a scan, of the part that stayed put.")
    ] = None,
    no_register: Annotated[bool, Option("--no-register", help="Keep the files' own coordinates.")] = False,
    crs: options.Crs = None,
    unit: options.ScanUnit = None,
    height_offset: Annotated[
        float | None, Option(metavar="M", help="Metres to add to the later scan's heights.")
    ] = None,
    scanner: Annotated[
        list[str] | None, Option(metavar="X,Y,Z", help="A place from which the surface was seen. Repeatable.")
    ] = None,
    date: options.Date = None,
    method: Annotated[str, Option(metavar="default|paper", help="'paper' scores by PatchCore.")] = "default",
    feature: Annotated[
        str | None, Option(metavar="NAME", help="For 'paper': fpfhi (the default), fpfh, intensity or cpmf.")
    ] = None,
    threshold: Annotated[float | None, Option(metavar="S", help="For 'paper': 0.5 by default.")] = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    as_json: options.Json = False,
) -> None:
    """Find and measure what changed between two laser scans."""
    from infra_gis.jobs.change import REPORT, Paper, detect_change
    from infra_gis.jobs.change_notes import describe_change
    from infra_gis.jobs.epochs import Placement

    tuned = {
        name: value for name, value in (("feature", feature), ("threshold", threshold)) if value is not None
    }
    if tuned and method != "paper":
        raise UsageError(
            "--feature and --threshold belong to --method paper; the default method needs neither"
        )
    result = detect_change(
        before,
        after,
        output,
        placement=Placement(crs=crs, unit=unit, height_offset=height_offset, scanners=scanner or ()),
        stable=stable,
        register=not no_register,
        method=Paper(**tuned) if tuned else method,  # type: ignore[arg-type]
        date=date,
        scheduler=scheduler,
        overwrite=overwrite,
    )
    lines = [f"{name}: {fact}" for name, fact in describe_change(result.survey).items()]
    print_summary(
        result.summary(), [*lines, *result.notes, f"See the heat map in {output / REPORT}"], as_json
    )
