"""Reading one epoch of points from any of the formats that hold them."""

from __future__ import annotations

import glob
import math
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path

import numpy as np

from infra_gis.errors import InputError, UsageError
from infra_gis.io.crs import parse_crs
from infra_gis.io.scan_crs import Settled, Stated, parse_unit, settle
from infra_gis.io.scan_part import Batch, Part, naming, varies
from infra_gis.io.scan_placing import Placing, heights_differ, place
from infra_gis.model.frame import Frame
from infra_gis.model.scan import Points, Scan, to_bytes

READERS = {".las": "las", ".laz": "las", ".e57": "e57", ".ply": "ply", ".json": "pdal"}
"""The module for each suffix, imported on use."""

NAMED_FILES = 3
"""Files that a message names before it counts the rest."""

Paths = str | os.PathLike[str] | Iterable[str | os.PathLike[str]]


def scan_paths(paths: Paths) -> list[Path]:
    """The files of one epoch, each once: from one path or several, each a file, a folder or a wildcard.

    A folder gives the LAS, LAZ, E57 and PLY files directly in it, and a wildcard those that it matches.
    """
    found: dict[Path, Path] = {}
    for typed in [paths] if isinstance(paths, str | os.PathLike) else paths:
        for path in _expand(Path(typed)):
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


@dataclass(frozen=True)
class _Source:
    """A part, and how to turn it into Points. `gain` and `white` are None for what is left out."""

    part: Part
    placing: Placing
    gain: float | None
    white: float | None

    def points(self, batch: Batch) -> Points:
        intensity = colour = None
        if self.gain and batch.intensity is not None:
            intensity = batch.intensity.astype(np.float32) * np.float32(self.gain)
            if batch.intensity.dtype.kind == "f" and not (known := np.isfinite(intensity)).all():
                intensity[~known] = np.median(intensity[known]) if known.any() else 0
        if self.white and batch.colour is not None:
            colour = to_bytes(batch.colour, self.white)
        points = Points(self.placing(batch.xyz), intensity, colour)
        return points if np.isfinite(points.xyz).all() else points[np.isfinite(points.xyz).all(axis=1)]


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
    opened = [part for path in files for part in open_parts(path)]
    seen = [(part, sample) for part in opened if (sample := part.glimpse())]
    if not seen:
        raise InputError(f"{_names(files)}: it holds no valid points; export the scan again")
    parts, samples = [part for part, _ in seen], [sample for _, sample in seen]
    notes = [
        (path, "it holds no valid points.") for path in files if all(part.path != path for part in parts)
    ]
    settled = []
    for part, sample in seen:
        with naming(part.path):
            settled.append(settle(part.stated, given, sample.xyz))
    own_frame = _leading(settled)
    frame = frame or own_frame
    all_alike = not any(heights_differ(own.frame, frame) for own in settled)
    gains, whites = _gains(samples), _whites(parts, samples)
    sources = []
    for part, own, gain, white in zip(parts, settled, gains, whites, strict=True):
        with naming(part.path):
            placing, assumed = place(
                own, frame, height_offset if all_alike or heights_differ(own.frame, frame) else None
            )
        assumed += (
            [f"its intensity is multiplied by {gain:g} to match the other files."]
            if gain not in (None, 1)
            else []
        )
        notes += [(part.path, note) for note in (*part.notes, *own.notes, *assumed)]
        sources.append(_Source(part, placing, gain, white))
    if any(varies(sample.intensity) for sample in samples):
        notes += [
            (part.path, "it has no intensity, so none is used.")
            for part, sample in seen
            if not varies(sample.intensity)
        ]
    stations = [
        source.placing(source.part.station[np.newaxis])
        for source in sources
        if source.part.station is not None
    ]
    return Scan(
        name=_names(files),
        frame=frame,
        count=sum(part.count for part in opened),
        chunks=partial(_chunks, sources),
        surveyed_on=min((part.surveyed_on for part in parts if part.surveyed_on), default=None),
        stations=np.concatenate([np.empty((0, 3)), *stations]),
        notes=tuple(
            f"{_names([path for path, other in notes if other == note])}: {note}"
            for note in dict.fromkeys(note for _, note in notes)
        ),
        own_frame=own_frame,
        files=tuple(files),
    )


def _chunks(sources: list[_Source]) -> Iterator[Points]:
    for source in sources:
        for batch in source.part.read():
            if len(points := source.points(batch.usable())):
                yield points


def _leading(settled: list[Settled]) -> Frame:
    """The frame of the first file that says the most, with the first height system that any states."""
    frame = max(settled, key=lambda own: (own.frame.crs is not None, own.unit_known)).frame
    heights = (own.frame.height_system for own in settled)
    return replace(frame, height_system=frame.height_system or next(filter(None, heights), None))


def _gains(samples: list[Batch]) -> list[float | None]:
    """What brings intensities of 0 to 1, 8 bits and 16 bits onto the widest scale among them."""
    values = [
        sample.intensity[np.isfinite(sample.intensity)]
        for sample in samples
        if sample.intensity is not None and varies(sample.intensity)
    ]
    if len(values) < len(samples):
        return [None] * len(samples)
    levels = [float(np.abs(part.astype(np.float64)).mean()) for part in values]
    gains: list[float | None] = []
    for part, level in zip(values, levels, strict=True):
        choices = np.array([1, 255, 65535] if part.max() <= 1 else [1, 257] if part.max() <= 255 else [1])
        gains.append(float(choices[np.abs(np.log(choices * level / max(levels))).argmin()]))
    return gains


def _whites(parts: list[Part], samples: list[Batch]) -> list[float | None]:
    """Each part's value of full colour. Many programs put 8 bits into fields of 16, or leave them black."""
    whites: list[float | None] = []
    for part, sample in zip(parts, samples, strict=True):
        if sample.colour is None or not (most := np.nan_to_num(sample.colour).max()) > 0:
            return [None] * len(parts)
        fractions = most <= 1 and sample.colour.dtype.kind == "f"
        whites.append(
            255 if 1 < most <= 255 else part.white or (1 if fractions else 255 if most <= 255 else 65535)
        )
    return whites


def _names(paths: list[Path]) -> str:
    names = [path.name for path in dict.fromkeys(paths)]
    rest = len(names) - NAMED_FILES
    return ", ".join(names[:NAMED_FILES]) + (f" and {rest} more" if rest > 0 else "")
