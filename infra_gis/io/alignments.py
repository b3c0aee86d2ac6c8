"""Reading an alignment from any of the formats that hold one."""

from __future__ import annotations

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from infra_gis.errors import InputError
from infra_gis.io.alignment_choice import choose
from infra_gis.io.crs import parse_crs
from infra_gis.io.files import naming
from infra_gis.model.alignment import Alignment

READERS = {
    ".xml": "landxml",
    ".landxml": "landxml",
    ".ifc": "ifc_alignment",
    ".gpkg": "lines",
    ".geojson": "lines",
    ".json": "lines",
    ".shp": "lines",
}
"""The module for each suffix. It is imported on use, since GDAL and IfcOpenShell are slow to load."""


def read_alignment(path: str | Path, *, name: str | None = None, crs: str | None = None) -> Alignment:
    """Read an alignment from LandXML, IFC 4.3, or a line in a GeoPackage, GeoJSON or Shapefile.

    Parameters
    ----------
    path
        The file.
    name
        Which alignment, where the file holds several.
    crs
        The CRS of a file that states none, or the one to project a line in degrees or Web Mercator to.
    """
    path = Path(path)
    given = None if crs is None else parse_crs(crs)
    if not path.is_file():
        raise InputError(f"{path}: no such file; check the path of the alignment")
    if path.suffix.lower() not in READERS:
        raise InputError(f"{path}: not a format that holds an alignment; give one of {', '.join(READERS)}")
    reader = import_module(f"infra_gis.io.{READERS[path.suffix.lower()]}")
    with naming(path):
        label, candidate = choose(reader.find_alignments(path), name)
        alignment = candidate.read(label, given)
    if alignment.profile_fault:
        return replace(alignment, profile_fault=f"in {path}, {alignment.profile_fault}")
    return alignment
