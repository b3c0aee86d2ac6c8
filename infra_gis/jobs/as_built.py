"""Comparing a scan of a bridge with its IFC model."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import asdict, astuple, dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np

from infra_gis.condition.departures import compare, element_areas, list_regions
from infra_gis.condition.misplacement import FEWEST, find_misplacement
from infra_gis.condition.skin import NEAR_M, Cloud, make_skin, thin, with_planes
from infra_gis.errors import InputError, UsageError
from infra_gis.io.folders import Paths
from infra_gis.io.ifc_elements import read_elements
from infra_gis.io.las import write_laz
from infra_gis.io.scans import read_scan
from infra_gis.io.survey_placing import doubts
from infra_gis.io.tables import write_guarded
from infra_gis.jobs import as_built_notes as words
from infra_gis.jobs.output import PathLike, check_output, staged_output
from infra_gis.jobs.progress import Progress
from infra_gis.jobs.survey import check_inputs_kept
from infra_gis.jobs.units import parse_length
from infra_gis.model.departures import NOT_SCANNED, ElementAreas, Misplacement, Region
from infra_gis.model.elements import Structure
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points, Scan
from infra_gis.report.departures import colours, draw_departures
from infra_gis.report.html import write_report

CLOUD, TABLE, PICTURE, REPORT = FILES = ("as_built.laz", "departures.csv", "as_built.png", "report.html")

TOLERANCE_M, WIDEST_TOLERANCE_M = 0.02, 0.2
"""About what concrete is built to, and the most that leaves room for a departure within reach."""


@dataclass(frozen=True)
class AsBuiltResult:
    """``regions`` are the departures, the largest first, then what hides the faces, then the gaps."""

    misplacement: Misplacement
    regions: list[Region]
    elements: list[ElementAreas]
    findings: list[str]
    not_assessed: list[str]
    notes: list[str]
    files: list[Path]

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"files": [str(file) for file in self.files]}


def _open(
    scan: Paths | Scan, structure: Structure, crs: str | None, unit: str | None, offset: float | None
) -> tuple[Scan, list[str]]:
    if not isinstance(scan, Scan):
        scan = read_scan(scan, crs=crs, unit=unit, frame=structure.frame, height_offset=offset)
    elif scan.frame != structure.frame:
        raise UsageError(f"{scan.name}: is in another frame; pass the frame of read_elements to read_scan")
    try:
        assumed = doubts(scan.own_frame or scan.frame, scan.frame, heights=offset is None)
    except InputError as error:
        raise InputError(f"{scan.name}: {error}") from None
    return scan, [*structure.notes, *scan.notes, *(f"{scan.name}: {note}" for note in assumed)]


def _streamed(scan: Scan) -> Iterator[Floats]:
    progress, done = Progress(f"{scan.name}: point", scan.count), 0
    for points in scan.chunks():
        yield points.xyz
        progress.show(done := done + len(points))


def _check_noise(scan: Scan, cloud: Cloud, tolerance: float) -> None:
    if cloud.noise > tolerance / 2:
        raise UsageError(
            f"{scan.name}: its surfaces are rough by {cloud.noise * 1000:.1f} mm, which would pass for "
            f"departures; give --tolerance {np.ceil(cloud.noise * 2000):.0f}mm or more"
        )


def compare_as_built(
    model: PathLike,
    scan: Paths | Scan,
    output: PathLike,
    *,
    tolerance: str | float = TOLERANCE_M,
    bare_deck: bool = False,
    crs: str | None = None,
    unit: str | None = None,
    height_offset: float | None = None,
    overwrite: bool = False,
) -> AsBuiltResult:
    """Find where a scanned bridge departs from its model, as ``infra-gis as-built`` does.

    Parameters
    ----------
    scan
        A file, a folder, a wildcard, a list of these, or a Scan in the model's frame.
    bare_deck
        The top has no surfacing, so that it is compared like any other face.
    crs, unit
        The CRS of a model or scan that states none, and the unit of a scan that states none.
    height_offset
        Metres to add to the scan's heights to bring them into the model's height system.
    """
    folder, allowed = Path(output), parse_length(tolerance, "--tolerance")
    if allowed > WIDEST_TOLERANCE_M:
        raise UsageError(
            f"--tolerance {tolerance}: give at most {WIDEST_TOLERANCE_M:g} m, or add a unit, as in 20mm"
        )
    check_output(folder, FILES, overwrite=overwrite)
    structure = read_elements(model, crs)
    scan, notes = _open(scan, structure, crs, unit, height_offset)
    check_inputs_kept([folder / CLOUD], scan.files)
    faces, skin = make_skin(structure)
    xyz, size = thin(_streamed(scan), faces)
    apart = InputError(
        f"{scan.name}: shows no face of {Path(model).name} within {NEAR_M:g} m of where it is drawn; "
        "check that both are in the same coordinates, and give --crs, --unit or --height-offset"
    )
    if len(xyz) < FEWEST:
        raise apart
    cloud = with_planes(xyz, size)
    _check_noise(scan, cloud, allowed)
    matrix, misplacement = find_misplacement(faces, skin, structure.axis, cloud, allowed, bare_deck)
    cells, points = compare(faces, skin, cloud.moved(matrix), allowed, bare_deck)
    if (cells.statuses == NOT_SCANNED).all():
        raise apart

    regions, areas = list_regions(structure, skin, cells), element_areas(structure, skin, cells)
    found, missing = (
        words.findings(misplacement, regions, areas, allowed),
        words.not_assessed(misplacement, regions, areas),
    )
    picture = draw_departures(structure, skin, cells, allowed)
    extra: dict[str, np.ndarray] = {
        "departure": points.distances.astype(np.float32),
        "status": points.statuses.astype(np.uint8),
        "region": points.regions,
    }
    with staged_output(folder, overwrite=overwrite) as scratch:
        write_laz(
            scratch / CLOUD, structure.frame, [(Points(cloud.xyz, colour=colours(points, allowed)), extra)]
        )
        write_guarded(scratch / TABLE, [field.name for field in fields(Region)], map(astuple, regions))
        (scratch / PICTURE).write_bytes(picture)
        write_report(
            scratch / REPORT,
            title=f"{structure.name} as built",
            findings=found,
            not_assessed=missing,
            pictures={"The drawn faces along the stations. Numbers are the IDs of the departures.": picture},
            tables=words.tables(regions, areas),
            facts={
                "Model": Path(model).name,
                "Scan": scan.name,
                "Scan's noise": f"{cloud.noise * 1000:.1f} mm",
            },
            notes=notes,
        )
    return AsBuiltResult(
        misplacement, regions, areas, found, missing, notes, [folder / name for name in FILES]
    )
