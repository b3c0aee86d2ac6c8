"""A line in a GeoPackage, GeoJSON or Shapefile, as an alignment."""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path

import numpy as np
import pyogrio
import pyogrio.raw
import shapely
from pyogrio.errors import DataLayerError, DataSourceError
from pyproj import CRS

from infra_gis.errors import GeometryError, InputError, UsageError
from infra_gis.io import alignment_crs
from infra_gis.io import crs as systems
from infra_gis.io.alignment_choice import Candidate
from infra_gis.model.alignment import Alignment
from infra_gis.model.frame import Floats
from infra_gis.model.plan import NEGLIGIBLE_M, Plan, PlanSegment
from infra_gis.model.profile import Profile, Pvi
from infra_gis.model.stationing import Stationing

ARC_STEP_DEGREES = 0.1
"""GDAL cuts true curves into chords: this step keeps them within 1 mm up to a radius of 2.6 km."""

DEGREE_LIMITS = (360.0, 90.0)
"""Longitude and latitude stay within these; larger coordinates are lengths."""

SHORTEST_WITHOUT_CRS = 1.0
"""A line with no CRS that spans fewer units is in degrees: no bridge is shorter than a metre."""


def find_alignments(path: Path) -> list[Candidate]:
    """One candidate for each line. Features of a layer that share a name and join up are one line."""
    with _fine_arcs(), reading_gis(path, "export the line again from your GIS"):
        layers = [name for name, geometry_type in pyogrio.list_layers(path) if geometry_type]
        return [candidate for layer in layers for candidate in _layer(path, layer)]


@contextmanager
def reading_gis(path: Path, remedy: str) -> Iterator[None]:
    """Without GDAL's and Shapely's warnings on broken features, which each reader counts or leaves out."""
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            warnings.filterwarnings("ignore", "Measured .* geometry types are not supported")
            yield
    except (DataSourceError, DataLayerError, UnicodeDecodeError):
        raise InputError(f"{path}: is missing, damaged or not a GIS file; {remedy}") from None


@contextmanager
def _fine_arcs() -> Iterator[None]:
    before = pyogrio.get_gdal_config_option("OGR_ARC_STEPSIZE")
    pyogrio.set_gdal_config_options({"OGR_ARC_STEPSIZE": str(ARC_STEP_DEGREES)})
    try:
        yield
    finally:
        pyogrio.set_gdal_config_options({"OGR_ARC_STEPSIZE": before})


def _layer(path: Path, layer: str) -> Iterator[Candidate]:
    columns = [field for field in pyogrio.read_info(path, layer=layer)["fields"] if field.lower() == "name"]
    meta, _, wkb, fields = pyogrio.raw.read(path, layer=layer, columns=columns)
    stated = CRS.from_user_input(meta["crs"]) if meta["crs"] else None
    groups = defaultdict(list)
    geometries = shapely.from_wkb(wkb, on_invalid="ignore")
    missing = shapely.is_missing(geometries).sum()
    skipped = [f"Layer {layer!r} has {missing} feature(s) with no readable geometry."] if missing else []
    for row, geometry in enumerate(geometries):
        parts = shapely.get_parts(shapely.get_parts(geometry))
        if lines := [part for part in parts if isinstance(part, shapely.LineString) and not part.is_empty]:
            name = fields[0][row] if columns else None
            groups[None if name is None else str(name)].append(lines)
    for name, features in groups.items():
        together = [line for lines in features for line in lines]
        for lines in [together] if _join(together) is not None else features:
            yield Candidate([name, layer], partial(_read, lines, stated, skipped))


def _join(lines: list[shapely.LineString]) -> Floats | None:
    """The (n, 3) vertices of the one line that the parts form, in the direction of the first part."""
    first = shapely.get_coordinates(lines[0], include_z=True)
    if len(lines) == 1:
        return first
    merged = shapely.line_merge(shapely.MultiLineString(lines))
    if not isinstance(merged, shapely.LineString):
        return None
    _, against = shapely.shared_paths(merged, lines[0]).geoms
    return shapely.get_coordinates(merged if against.is_empty else merged.reverse(), include_z=True)


def _read(
    lines: list[shapely.LineString], stated: CRS | None, skipped: list[str], name: str, given: CRS | None
) -> Alignment:
    vertices = _join(lines)
    if vertices is None:
        raise GeometryError(f"the parts of line {name!r} leave a gap or branch; snap them into one line")
    xy, z = vertices[:, :2], vertices[:, 2]
    if not np.isfinite(xy).all():
        raise GeometryError(f"line {name!r} has a vertex that is not a number; correct it in your GIS")
    stated = stated if describes(stated, xy) else None
    source = stated or given
    heights = alignment_crs.height_system(stated, given)
    unit = systems.unit_of(source) if source and source.is_projected else 1.0
    vertical = systems.vertical_part(stated, given)
    vertical_unit = systems.unit_of(vertical) if vertical else unit
    notes, stretch = [*skipped], 1.0
    if source is None:
        if _fits_degrees(xy) and np.ptp(xy, axis=0).max() < SHORTEST_WITHOUT_CRS:
            raise InputError(
                "it states no CRS and seems to be in degrees; give its CRS, as in --crs EPSG:4326"
            )
        notes.append("The file states no CRS: its coordinates are taken as metres.")
    elif not systems.is_true_to_ground(systems.horizontal_part(source), xy[0]):
        xy, target = _to_ground(xy, systems.horizontal_part(source), given if stated else None)
        notes.append(f"The line is projected from {systems.label(source)} to {systems.label(target)}.")
        source, given, stretch = target, None, systems.scale_factor(target, xy[len(xy) // 2])
    map_unit = systems.unit_of(source) if source else 1.0
    reference = alignment_crs.georeference(xy[0], map_unit, vertical_unit, source, given, heights)
    # Such a line was not drawn on that grid, so its lengths stay the ground's.
    ground_unit = reference.frame.horizontal_unit / stretch
    frame = replace(reference.frame, horizontal_unit=ground_unit, vertical_unit=vertical_unit)

    points = reference.local(xy) / stretch
    distinct = np.append(True, np.linalg.norm(np.diff(points, axis=0), axis=1) > NEGLIGIBLE_M)
    plan = Plan.of(PlanSegment.between(*ends) for ends in pairwise(points[distinct]))
    alignment = Alignment(name, frame, plan, None, Stationing(unit=unit), (*notes, *reference.notes))
    if not np.nan_to_num(z).any():  # many programs write Z = 0 for a line that has no heights
        return alignment
    if not np.isfinite(z).all():
        return replace(alignment, profile_fault="only some vertices have a height; complete them in your GIS")
    pvis = map(Pvi, plan.breaks.tolist(), (z[distinct] * vertical_unit).tolist())
    return replace(alignment, profile=Profile.through(list(pvis)))


def _fits_degrees(xy: Floats) -> bool:
    return bool((np.abs(xy) <= DEGREE_LIMITS).all())


def describes(crs: CRS | None, xy: Floats) -> bool:
    """GDAL reports degrees for any GeoJSON that names no CRS, and placeholders for an undefined one."""
    if crs is None or crs.name.lower().startswith("undefined"):
        return False
    return crs.is_projected or (crs.is_geographic and _fits_degrees(xy))


def _to_ground(xy: Floats, source: CRS, given: CRS | None) -> tuple[Floats, CRS]:
    """Project to the user's CRS, or else to the UTM zone of the line's middle vertex."""
    lon, lat = systems.to_degrees(source, xy[[len(xy) // 2]])[0].tolist()
    if not _fits_degrees(np.array([lon, lat])):
        raise InputError(
            f"its coordinates do not fit {systems.label(source)}; correct the file's CRS or --crs"
        )
    if given and systems.label(systems.horizontal_part(given)) != systems.label(source):
        target = systems.horizontal_part(given)
    else:
        target = systems.utm_zone(lon, lat)
    projected = systems.project(xy, source, target)
    if not np.isfinite(projected).all() or not systems.is_true_to_ground(target, projected[0]):
        raise UsageError(
            f"{systems.label(target)} does not give true lengths at longitude {lon:.3f}, latitude {lat:.3f}; "
            "give a projected --crs that is made for that place"
        )
    return projected, target
