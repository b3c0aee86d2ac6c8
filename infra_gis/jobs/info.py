"""What a file holds."""

from __future__ import annotations

import os
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np

from infra_gis.errors import InfraGisError, InputError
from infra_gis.io import alignments, scans
from infra_gis.io.files import naming, read_json
from infra_gis.io.scan_crs import Stated
from infra_gis.io.scan_units import Unit

Info = dict[str, Any]

DRAWINGS = (".pdf", ".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".gif", ".webp", ".jp2")


def read_info(path: str | os.PathLike[str]) -> Info:
    """Describe a scan, a raster, a photo, a drawing, a file of alignments, sections.json or a survey.

    Returns
    -------
    dict
        `kind`, `crs` and `unit`, the last two None where the file states none, and what is particular to
        the kind. A scan has `points` and `bounds`: the least x, y and z of its valid points, then the
        greatest, in the file's units and after poses.
    """
    path = Path(path)
    with naming(path):
        if not path.is_file():
            raise InputError(
                "it is a folder; name one file" if path.is_dir() else "no such file; check the path"
            )
        kind = _kind(path)
    if kind == "drawing" and (image := _image(path)):
        return image
    describe = {
        "scan": _scan,
        "drawing": _drawing,
        "alignment": _alignment,
        "sections": _sections,
        "survey": _survey,
    }
    return {"kind": kind, "crs": None, "unit": None} | describe[kind](path)


def _kind(path: Path) -> str:
    suffix = path.suffix.lower()
    if suffix == ".json":
        content = read_json(path)
        if not isinstance(content, dict) or "pipeline" in content:
            return "scan"
        return "sections" if "sections" in content else "alignment"
    if suffix == ".gpkg" and _has_distresses(path):
        return "survey"
    for kind, suffixes in (("scan", scans.READERS), ("alignment", alignments.READERS), ("drawing", DRAWINGS)):
        if suffix in suffixes:
            return kind
    known = ", ".join(dict.fromkeys([*scans.READERS, *alignments.READERS, *DRAWINGS]))
    raise InputError(f"not a format that infra-gis reads; give one of {known}")


def _has_distresses(path: Path) -> bool:
    import pyogrio

    from infra_gis.io.lines import reading_gis

    with reading_gis(path, "copy it again"):
        return {"distress_lines", "provenance"} <= set(pyogrio.list_layers(path)[:, 0])


def _reference(stated: Stated) -> Info:
    code = stated.crs.to_authority() if stated.crs else None
    return {
        "crs": ":".join(code) if code else stated.crs and stated.crs.to_wkt(),
        "crs_name": stated.crs and stated.crs.name,
        "unit": stated.unit.name if stated.unit else None,
        "height_system": stated.height_system,
    }


def _scan(path: Path) -> Info:
    parts = scans.open_parts(path)
    count, corners = 0, []
    for part in parts:
        for batch in part.read():
            if len(xyz := batch.valid().xyz):
                count += len(xyz)
                corners += [[axis.min() for axis in xyz.T], [axis.max() for axis in xyz.T]]
    bounds = [*np.min(corners, axis=0).tolist(), *np.max(corners, axis=0).tolist()] if count else None
    samples = [sample for part in parts if (sample := part.glimpse())]
    stated = parts[0].stated if parts else Stated()
    stated = stated.checked(samples[0].centre) if samples else stated
    date = min((part.surveyed_on for part in parts if part.surveyed_on), default=None)
    return _reference(stated) | {
        "vertical_unit": stated.vertical_unit.name if stated.vertical_unit else None,
        "format": parts[0].format if parts else path.suffix[1:].upper(),
        "points": count,
        "bounds": bounds,
        "scans": len(parts),
        "intensity": bool(samples) and all(sample.has_intensity for sample in samples),
        "colour": bool(samples) and all(sample.brightest > 0 for sample in samples),
        "surveyed_on": date.isoformat() if date else None,
        "notes": list(stated.notes),
    }


def _image(path: Path) -> Info | None:
    """A raster has a georeference, and a photo has a camera's tags. None for any other."""
    from infra_gis.io.raster_pixels import check_end, opened_dataset
    from infra_gis.io.rasters import SUFFIXES, read_header, scaled

    if path.suffix.lower() not in SUFFIXES:
        return None
    try:
        with opened_dataset(path):
            pass
    except InputError as error:
        if isinstance(error.__context__, UnicodeEncodeError):  # GDAL cannot be given its name.
            raise
        return None  # Pillow may still read it as a drawing.
    header = read_header(path)
    raster = header.raster
    common = _reference(header.stated) | {"pixels": [raster.width, raster.height]}
    if raster.transform:
        with opened_dataset(path) as dataset:
            check_end(path, dataset)
        corners = header.corners
        return (
            {"kind": "raster"}
            | common
            | {
                "bands": header.bands,
                "dtype": header.dtype,
                "transform": list(raster.transform),
                "bounds": [*corners.min(0).tolist(), *corners.max(0).tolist()],
                "pixel_size_m": scaled(header).pixel_size,
                "notes": list(header.stated.notes),
            }
        )
    if raster.camera or raster.taken_on:
        day = raster.taken_on.isoformat() if raster.taken_on else None
        return (
            {"kind": "photo"}
            | common
            | {"camera": list(raster.camera) if raster.camera else None, "surveyed_on": day}
        )
    return None


def _drawing(path: Path) -> Info:
    from infra_gis.io.drawings import read_sheets

    pages, sheets = read_sheets(path)
    first = next(sheets, None)
    if first is None:
        return {"pages": pages}
    height, width = first.image.shape
    return {
        "pages": pages,
        "pixels": [width, height] if first.own_pixels else None,
        "dpi": first.dpi if first.own_pixels else None,
        "paper_mm": [round(side / first.dpi * 25.4) for side in (width, height)] if first.dpi else None,
        "vectors": bool(len(first.segments)),
    }


def _alignment(path: Path) -> Info:

    from infra_gis.io.alignment_choice import choose, labels

    suffix = path.suffix.lower()
    with naming(path):
        candidates = import_module(f"infra_gis.io.{alignments.READERS[suffix]}").find_alignments(path)
        if not candidates:
            choose(candidates, None)
    found, rows = [], list[Info]()
    for name, candidate in zip(labels(candidates), candidates, strict=True):
        try:
            found.append(line := candidate.read(name, None))
            rows.append(
                {"name": name, "length_m": round(line.length, 3), "profile": line.profile is not None}
            )
        except InfraGisError as error:
            rows.append({"name": name, "error": str(error)})
    if alignments.READERS[suffix] == "lines":
        stated = _layer_crs(path)
    elif found:
        frame = found[0].frame
        stated = Stated(frame.crs, Unit.sized(found[0].station_unit), frame.height_system)
    else:
        stated = Stated()
    return _reference(stated) | {"alignments": rows}


def _layer_crs(path: Path) -> Stated:
    """What a GIS file states, which is not the CRS that a line in degrees is projected to."""
    import pyogrio

    layers = [
        name
        for name, shape in pyogrio.list_layers(path)
        if shape and "Point" not in shape and "Polygon" not in shape
    ]
    info = pyogrio.read_info(path, layer=layers[0] if layers else 0, force_total_bounds=True)
    stated = Stated.written(info["crs"] or "")
    return stated.checked(np.array([*info["total_bounds"][:2], 0.0]))


def _sections(path: Path) -> Info:
    from infra_gis.io.sections_json import read_sections_json, section_record

    records = map(section_record, read_sections_json(path))
    keys = ("source", "page", "template", "width", "depth", "status")
    return {"unit": "metre", "sections": [{key: record[key] for key in keys} for record in records]}


def _survey(path: Path) -> Info:
    from infra_gis.io.geopackage_reader import read_survey

    survey = read_survey(path)
    return _reference(Stated.of(survey.frame.crs)) | {
        "height_system": survey.frame.height_system,
        "distresses": len(survey.distresses),
    }
