"""What each file in a folder is to a project, and the day that it is from. Only headers are read."""

from __future__ import annotations

import datetime
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import shapely

from infra_gis.errors import InfraGisError
from infra_gis.io import rasters, scans
from infra_gis.io.files import naming
from infra_gis.io.folders import files_in
from infra_gis.io.remote import sidecar_endings
from infra_gis.io.scan_crs import Stated
from infra_gis.jobs.info import read_info
from infra_gis.jobs.project_cache import RECORD
from infra_gis.model.frame import Floats

PAPER, BLANK, EVEN = 190, 0.75, 5
"""A drawing's paper is lighter than this grey, and that share of the image lies within those levels of it.
Pale concrete is as light, but not as even."""

DAY = re.compile(r"(?<!\d)((?:19|20)\d\d)([-_. ]?)(0[1-9]|1[0-2])\2([0-3]\d)(?!\d)")

Place = tuple[str, shapely.Polygon]
"""The name of a projected CRS, and a box in it, in metres."""


class Seen(NamedTuple):
    role: str
    day: datetime.date | str | None = None
    place: Place | None = None


class Find(NamedTuple):
    """``role`` is a key of the project file, or ``lines`` for GIS lines, or ``heights`` for a surface model.

    If it is empty, see ``why``. With ``tagged``, only the file's own tags give the day.
    """

    path: Path
    role: str
    day: datetime.date | None = None
    why: str = ""
    tagged: bool = False
    place: Place | None = None


def _place(stated: Stated, points: Floats) -> Place | None:
    if not (stated.crs and stated.crs.is_projected and len(points)):
        return None
    metres = points[:, :2] * stated.crs.axis_info[0].unit_conversion_factor
    return stated.crs.name, shapely.box(*metres.min(axis=0), *metres.max(axis=0))


def _scan(path: Path) -> Seen:
    parts = scans.open_parts(path)
    day = min((part.surveyed_on for part in parts if part.surveyed_on), default=None)
    samples = [part.sample.usable().xyz for part in parts if part.sample]
    return Seen("scans", day, _place(parts[0].stated, np.concatenate(samples)) if samples else None)


def _image(path: Path) -> Seen:
    raster = (header := rasters.read_header(path)).raster
    if raster.transform and not header.is_picture:
        return Seen("heights")
    if raster.transform:
        corners = raster.to_source([(x, y) for x in (0, raster.width) for y in (0, raster.height)])
        return Seen("imagery", raster.taken_on, _place(header.stated, corners))
    if raster.camera or raster.taken_on:
        return Seen("photos", raster.taken_on)
    from infra_gis.io.drawings import read_sheets

    grey = next(read_sheets(path)[1]).image[::4, ::4]
    paper = np.median(grey)
    return Seen("drawing" if paper > PAPER and np.mean(np.abs(grey - paper) <= EVEN) > BLANK else "photos")


def _table(path: Path) -> Seen:
    from infra_gis.io.pci_table import read_inspections
    from infra_gis.io.scale_table import read_scales

    with suppress(InfraGisError):
        return Seen("scales" if read_scales(path) else "")
    days = {unit.date for unit in read_inspections(path)[0]} - {"", None}
    return Seen("tables", days.pop() if len(days) == 1 else None)


def _ifc(path: Path) -> Seen:
    from infra_gis.io.ifc_elements import read_elements

    with suppress(InfraGisError):
        return Seen("ifc" if read_elements(path).elements else "")
    return _other(path)


def _other(path: Path) -> Seen:
    kind: str = read_info(path)["kind"]
    if kind == "survey":
        from infra_gis.io.geopackage_reader import read_survey

        return Seen("layers", read_survey(path).surveyed_on)
    if kind == "alignment":
        return Seen("alignment" if path.suffix.lower() in (".xml", ".landxml", ".ifc") else "lines")
    return Seen({"sections": "drawing", "scan": "scans"}.get(kind, kind))


_READERS: dict[str, Callable[[Path], Seen]] = {
    **dict.fromkeys((".pdf", ".xml", ".landxml", ".json", ".geojson", ".gpkg", ".shp"), _other),
    **dict.fromkeys((".las", ".laz", ".e57", ".ply"), _scan),
    **dict.fromkeys(rasters.SUFFIXES, _image),
    **dict.fromkeys((".csv", ".tsv", ".xlsx", ".xls", ".ods"), _table),
    **dict.fromkeys((".mp4", ".mov", ".mkv", ".avi"), lambda path: Seen("video")),
    ".gpx": lambda path: Seen("track"),
    ".ifc": _ifc,
}


def _day_in(text: str) -> datetime.date | None:
    """
    >>> _day_in("2024-05-01/DJI_20250612_1.jpg"), _day_in("B 20251399.laz")
    (datetime.date(2025, 6, 12), None)
    """
    for year, _, month, day in reversed(DAY.findall(text)):
        with suppress(ValueError):
            return datetime.date(int(year), int(month), int(day))
    return None


def identify(path: Path, root: Path) -> Find:
    """A day in a folder's name goes before one in the file's name, and that before the file's own tags.

    Tags do not count in the folder of another year: a clock was wrong, or the file is misplaced.
    """
    name, reader = path.relative_to(root), _READERS.get(path.suffix.lower())
    if reader is None:
        return Find(name, "", why="not a format that infra-gis reads")
    try:
        with naming(path):
            role, day, place = reader(path)
    except InfraGisError as error:
        return Find(name, "", why=str(error).replace(f"{path}: ", "").split(";")[0])
    named = _day_in(str(name.parent)) or _day_in(name.name)
    years = [part for part in name.parts[:-1] if re.fullmatch(r"(19|20)\d\d([-_.]\d\d)?", part)]
    tagged = _day_in(str(day)) if all(str(day).startswith(year[:4]) for year in years) else None
    return Find(name, role, named or tagged, "" if role else "it is empty", not named, place)


def candidates(root: Path) -> Iterator[Path]:
    """The files under a folder, but for sidecars, project files, and what the commands wrote."""
    paths = list(files_in(root))
    sidecars = {
        path.parent / (path.stem + ending) for path in paths for ending in sidecar_endings(path.suffix)
    }
    runs = {path.parent for path in paths if path.name == "review.gpkg" or (path.parent / RECORD).exists()}
    jobs = {path.parent for path in paths if path.name == "report.html"} - {root}
    for path in paths:
        kept = path.name in ("distress.gpkg", "sections.json") or jobs.isdisjoint(path.parents)
        if (
            kept
            and path not in sidecars
            and path.suffix != ".toml"
            and (runs - {root}).isdisjoint(path.parents)
        ):
            yield path
