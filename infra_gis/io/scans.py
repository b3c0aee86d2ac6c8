"""Reading one epoch of points from any of the formats that hold them."""

from __future__ import annotations

import glob
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from infra_gis.errors import InputError, UsageError
from infra_gis.io.crs import parse_crs
from infra_gis.io.files import naming
from infra_gis.io.folders import Paths, as_paths
from infra_gis.io.scan_crs import Stated
from infra_gis.io.scan_part import Part
from infra_gis.io.scan_placing import seen_from
from infra_gis.io.scan_sources import Placed, Source, place_sources
from infra_gis.io.scan_units import parse_unit
from infra_gis.model.frame import Frame
from infra_gis.model.lists import some_names
from infra_gis.model.scan import FromVideo, Points, Scan

READERS = {".las": "las", ".laz": "las", ".e57": "e57", ".ply": "ply", ".json": "pdal"}
"""The module for each suffix, imported on use."""


def scan_paths(paths: Paths) -> list[Path]:
    """The files of one epoch, each once: from one path or several, each a file, a folder or a wildcard.

    A folder gives the LAS, LAZ, E57 and PLY files directly in it, and a wildcard those that it matches.
    """
    found: dict[Path, Path] = {}
    for typed in as_paths(paths):
        for path in _expand(typed):
            found.setdefault(path.resolve(), path)
    if not found:
        raise UsageError("no scan was given; name a LAS, LAZ, E57 or PLY file")
    return list(found.values())


def _expand(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    with naming(path):
        matches = (
            list(path.iterdir())
            if path.is_dir()
            else [Path(match) for match in glob.glob(str(path.expanduser()), recursive=True)]  # noqa: PTH207
        )
        if not matches and not path.is_dir():
            raise InputError("no such file; check the path of the scan")
        suffixes = READERS.keys() - ({".json"} - {path.suffix.lower()})
        files = [
            file
            for file in matches
            if file.suffix.lower() in suffixes and not file.name.startswith(".") and not file.is_dir()
        ]
        if not files:
            raise InputError("no LAS, LAZ, E57 or PLY file is there; check the path of the scan")
    return sorted(files)


def open_parts(path: Path) -> list[Part]:
    """The scans in one file, with their headers read."""
    with naming(path):
        if path.suffix.lower() not in READERS:
            raise InputError("not a format that holds a scan; give LAS, LAZ, E57, PLY or a PDAL pipeline")
        if not path.stat().st_size:
            raise InputError("the file is empty; copy or export it again")
        return list(import_module(f"infra_gis.io.{READERS[path.suffix.lower()]}").open_parts(path))


def read_scan(
    paths: Paths,
    *,
    crs: str | None = None,
    unit: str | None = None,
    frame: Frame | None = None,
    height_offset: float | None = None,
) -> Scan:
    """Open one epoch of LAS, LAZ, COPC, E57 or PLY files, or PDAL pipelines. Points are read on demand.

    Parameters
    ----------
    paths
        One path or several, each a file, a folder or a wildcard.
    crs, unit
        The CRS and the unit of the files that state none.
    frame
        The frame to bring the points into. By default, that of the first file with a CRS.
    height_offset
        Metres to add to the heights of the files whose height system is not the frame's, or of all files
        where none differs.
    """
    if height_offset is not None and not math.isfinite(height_offset):
        raise UsageError(f"--height-offset {height_offset}: give a number of metres")
    given = Stated.of(None if crs is None else parse_crs(crs, geocentric=True))
    given = replace(given, unit=None if unit is None else parse_unit(unit))
    files = scan_paths(paths)
    return scan_of([part for path in files for part in open_parts(path)], files, given, frame, height_offset)


def scan_of(
    opened: list[Part],
    files: list[Path],
    given: Stated,
    frame: Frame | None = None,
    height_offset: float | None = None,
) -> Scan:
    """One epoch from the parts of these files, with what the user has ``given`` about them."""
    sources = [source for part in opened if (source := Source.open(part, given))]
    if not sources:
        raise InputError(f"{_names(files)}: it holds no valid points; export the scan again")
    leader = max(sources, key=lambda source: (source.own.frame.crs is not None, source.own.unit_known))
    heights = next(filter(None, (source.own.frame.height_system for source in (leader, *sources))), None)
    own_frame = replace(leader.own.frame, height_system=heights)
    frame = frame or own_frame
    target, assumed = seen_from(leader.own, frame) if bool(frame.crs) != bool(own_frame.crs) else (frame, [])
    target = replace(target, height_system=frame.height_system or heights)
    placed = place_sources(sources, target, height_offset)

    notes = [(path, note) for path in files for note in assumed]
    notes += [(one.part.path, note) for one in placed for note in one.notes]
    filled = {source.part.path for source in sources}
    notes += [(path, "it holds no valid points.") for path in files if path not in filled]
    stations = [one.placing(one.part.station[np.newaxis]) for one in placed if one.part.station is not None]
    return Scan(
        name=_names(files),
        frame=frame,
        count=sum(part.count for part in opened),
        chunks=partial(_chunks, placed),
        surveyed_on=min((part.surveyed_on for part in opened if part.surveyed_on), default=None),
        stations=np.concatenate([np.empty((0, 3)), *stations]),
        notes=_grouped(notes),
        own_frame=own_frame,
        files=tuple(files),
        video=FromVideo.worst(part.video for part in opened),
        others=partial(_others, placed) if any(one.part.others for one in placed) else None,
    )


def _chunks(placed: list[Placed]) -> Iterator[Points]:
    for one in placed:
        yield from filter(len, map(one.points, one.part.read()))


def _others(placed: list[Placed]) -> Iterator[dict[str, NDArray[np.generic]]]:
    """A dimension that only some files have is zero in the rest."""
    types: dict[str, np.dtype] = {}
    for table in filter(None, (one.part.others for one in placed)):
        for name in table.names or ():
            types[name] = np.result_type(types.get(name, table[name]), table[name])
    for one in placed:
        for batch in replace(one.part, batches=one.part.with_others or one.part.batches).read():
            batch = batch.usable()
            kept = np.isfinite(one.placing(batch.xyz)).all(axis=1)
            fields = {name: np.zeros(np.count_nonzero(kept), kind) for name, kind in types.items()}
            if batch.others is not None:
                for name in batch.others.dtype.names or ():
                    fields[name][:] = batch.others[name][kept]
            if kept.any():
                yield fields


def _grouped(notes: list[tuple[Path, str]]) -> tuple[str, ...]:
    """Each note once, after the names of the files that it is about."""
    about = defaultdict(list)
    for path, note in notes:
        about[note].append(path)
    return tuple(f"{_names(paths)}: {note}" for note, paths in about.items())


def _names(paths: list[Path]) -> str:
    return some_names([path.name for path in dict.fromkeys(paths)])
