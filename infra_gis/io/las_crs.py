"""The CRS records of a LAS file: WKT and GeoTIFF keys."""

from __future__ import annotations

from contextlib import suppress

import laspy
from pyproj import CRS
from pyproj.crs import CompoundCRS
from pyproj.exceptions import CRSError

from infra_gis.io import crs as systems
from infra_gis.io.geokeys import from_geokeys, parse_geokeys
from infra_gis.io.scan_crs import Stated
from infra_gis.io.scan_placing import vertical_crs
from infra_gis.io.scan_units import Unit
from infra_gis.model.frame import Frame

WKT, KEYS, DOUBLES = 2112, 34735, 34736
"""Record numbers."""


def read_crs(header: laspy.LasHeader) -> Stated:
    """What the WKT states, completed from the GeoTIFF keys, and from the copy that libLAS leaves."""
    records = {
        (record.user_id, record.record_id): record.record_data_bytes()
        for record in [*header.vlrs, *(header.evlrs or [])]
        if record.record_id in (WKT, KEYS, DOUBLES)
    }
    wkt, copy = (
        records.get((user, WKT), b"").decode(errors="replace") for user in ("LASF_Projection", "liblas")
    )
    keys = parse_geokeys(*(records.get(("LASF_Projection", number), b"") for number in (KEYS, DOUBLES)))
    stated = _completed(Stated.written(wkt), from_geokeys(keys))
    return stated if stated.crs else _completed(stated, Stated.written(copy))


def _completed(first: Stated, second: Stated) -> Stated:
    plan = first if first.crs or (first.unit and not second.crs) else second
    return Stated(
        plan.crs,
        plan.unit,
        first.height_system or second.height_system,
        first.vertical_unit or second.vertical_unit,
        () if plan.crs else first.notes + second.notes,
    )


def to_wkt(frame: Frame) -> str | None:
    """WKT that states all that a frame knows of its source, or None for plain metres."""
    unit, vertical_unit = Unit.sized(frame.horizontal_unit), Unit.sized(frame.vertical_unit)
    if not frame.crs and not frame.height_system and unit.size == vertical_unit.size == 1:
        return None
    crs = frame.crs or CRS(
        f'LOCAL_CS["local",LOCAL_DATUM["unknown",32767],UNIT["{unit.name}",{unit.size!r}]]'
    )
    if not crs.is_geocentric and (frame.height_system or vertical_unit.size != 1 or unit.size != 1):
        name = (frame.height_system or "unknown").replace('"', "")
        vertical = vertical_crs(frame) or CRS(f'VERT_CS["{name}",VERT_DATUM["{name}",2005],UNIT["metre",1]]')
        vertical = systems.in_unit(vertical, *vertical_unit)
        crs = CompoundCRS(f"{crs.name} + {vertical.name}", [crs, vertical])
    with suppress(CRSError):  # LAS asks for the old WKT, which cannot express every CRS
        old = crs.to_wkt("WKT1_GDAL", output_axis_rule=True)
        if [axis.direction for axis in CRS(old).axis_info] == [axis.direction for axis in crs.axis_info]:
            return old
    return crs.to_wkt()
