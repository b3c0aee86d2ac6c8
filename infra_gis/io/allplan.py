"""Write a bridge as a Tcl script for Allplan Bridge: its axis, its section and one girder."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

import numpy as np
import shapely

from infra_gis.geometry.loft import TOLERANCE_M, Loft, loft_of
from infra_gis.io.allplan_section import Construction, construction_of
from infra_gis.model.bridge import NOT_VERIFIED, Bridge
from infra_gis.model.plan import NEGLIGIBLE_M

STATION_STEP_M = 2.0
"""The greatest distance between the stations at which Allplan sets up the section."""

PROFILE_STEP_M = 0.25
"""A chord this long leaves a vertical curve of 100 m radius by under 0.1 mm."""

KINK_M = 0.001
"""The length of the arc that stands for a kink, since the axis has a direction at every point."""

_UNITS = {"ANGLED": "deg", "ANGLE": "rad"} | dict.fromkeys(
    ("LCROSSD", "LCROSS", "LSTRUCTD", "LSTRUCT", "STATION"), "m"
)


def _quote(text: str) -> str:
    """A Tcl word that is exactly this text: ASCII, with nothing left for Tcl to substitute."""
    units = np.frombuffer(text.encode("utf-16-le", "surrogatepass"), "<u2").tolist()
    plain = [
        chr(unit) if 32 <= unit < 127 and chr(unit) not in '\\$[]{}"' else f"\\u{unit:04x}" for unit in units
    ]
    return f'"{"".join(plain)}"'


def _number(value: float) -> str:
    return f"{round(value, 6) + 0.0:.6f}"


def _block(head: str, body: Iterable[str]) -> list[str]:
    return [f"{head} BEGIN", *(f"\t{line}" for line in body), f"{head.split()[0]} END"]


def _plan(bridge: Bridge) -> list[str]:
    """The plan from the bridge's start, which is the origin, heading along x."""
    alignment, lines = bridge.alignment, ["POINT ABS 0 0 0"]
    for segment, (first, last) in zip(alignment.plan.segments, pairwise(alignment.plan.breaks), strict=True):
        start, end = max(first, bridge.start), min(last, bridge.end)
        if (length := end - start) < NEGLIGIBLE_M:
            continue
        turn = float(alignment.heading(start)[0] - alignment.heading(start, before=True)[0])
        if start > bridge.start and abs(turn) * (bridge.end - start) > TOLERANCE_M / 10:
            arc = min(KINK_M, length / 2)
            lines.append(f"CIRCLE DSR {arc:.12g} {arc / turn:.12g}")
            length -= arc
        curvatures = np.interp([start, end], [first, last], [segment.start_curvature, segment.end_curvature])
        if segment.kind == "line":
            lines.append(f"LINE DS {_number(length)}")
        elif segment.kind == "arc":
            lines.append(f"CIRCLE DSR {_number(length)} {1 / curvatures[0]:.12g}")
        else:
            lines.append(f"SPIRAL KKL {curvatures[0]:.12g} {curvatures[1]:.12g} {_number(length)}")
    return _block("PLAN", lines)


def _stations(bridge: Bridge, fixed: Iterable[float], step: float) -> list[float]:
    """The given distances within the bridge, its ends, and even steps between them, from the start."""
    length = bridge.end - bridge.start
    stops = np.unique(np.r_[0, length, np.fromiter(fixed, float) - bridge.start].clip(0, length).round(6))
    steps = [np.linspace(a, b, math.ceil((b - a) / step), endpoint=False) for a, b in pairwise(stops)]
    return np.r_[*steps, stops[-1]].tolist()


def _profile(bridge: Bridge) -> list[str]:
    alignment, frame = bridge.alignment, bridge.alignment.frame
    stations = np.array(_stations(bridge, alignment.breaks, PROFILE_STEP_M))
    heights = alignment.elevation(bridge.start + stations) + frame.origin[2] * frame.vertical_unit
    polygon = shapely.LineString(np.c_[stations, heights]).simplify(TOLERANCE_M, preserve_topology=False)
    points = _block("POLYGON", (f"POINT {_number(s)} {_number(z)}" for s, z in polygon.coords))
    return _block("PROFILES", _block('PROFILE "Profile" ACTIVE', ["SCALE 10", *points]))


def _tables(bridge: Bridge, loft: Loft, construction: Construction) -> list[str]:
    lines = [f'TABLE "{name}" ""' for name in construction.tables]
    for name, values in construction.tables.items():
        rows = zip(loft.knots - bridge.start, values, strict=True)
        lines += _block(
            f'CURVE "{name}" CONSTX CONSTY', (f'LINE "{_number(s)}" "{_number(v)}"' for s, v in rows)
        )
    return _block("CALC", lines)


def _section(bridge: Bridge, construction: Construction) -> list[str]:
    variables = [
        f'VAR "{name}" {_number(value)} LENGTH {_quote(meaning)}'
        for name, value, meaning in construction.variables
    ]
    lines = ['ZAXIS "Zloc" 0 0', 'YAXIS "Yloc" 0 90']
    for name, distance, side, base in construction.lines:
        word = f'"{distance}"' if isinstance(distance, str) else _number(distance)
        lines.append(f'PARALLEL "{name}" {word} {side} LINE "{base}"')
    boundaries, units = [], ['SBEAM 1 LSECT "Zloc" "Yloc"']
    for number, corners in enumerate(construction.boundaries, 1):
        name = '"Outline"' if number == 1 else f'"Boundary {number}"'
        points = (f'BPOINT {i} LSECT "{upright}" "{level}"' for i, (upright, level) in enumerate(corners, 1))
        boundaries += _block(f"BOUNDARY {name}", _block("POINTS", points))
        units.append(f"SBEAM 1 BOUNDARY {name}")
    section = bridge.sections[0].section
    body = [f"TEXT {_quote(f'{section.source}, page {section.page}')}", *_block("CVARS", variables)]
    body += [*_block("CLINES", lines), *_block("CBOUNDARIES", boundaries), *_block("CUNITS", units)]
    return _block("CSECTIONS", _block('CSECTION "Section"', body))


def _girder(bridge: Bridge, loft: Loft, construction: Construction) -> list[str]:
    stations = _stations(bridge, [*loft.knots, *(one.distance for one in bridge.supports)], STATION_STEP_M)
    names = [f"s{number:0{max(3, len(str(len(stations))))}}" for number in range(1, len(stations) + 1)]

    def assign(what: str, value: str) -> list[str]:
        """Each station takes a value behind it and one ahead; the ends have only one side."""
        inner = [f"SPOINT [XFTS {names[1]} {names[-2]} 1] {what} {value}"] if len(names) > 2 else []
        return [f'SPOINT {names[0]} {what} "" {value}', *inner, f'SPOINT {names[-1]} {what} {value} ""']

    body = [f"TEXT {_quote(bridge.name)}", 'REFAXIS "Axis"', "CSPLANE VERTICAL", "SBEGIN 0"]
    rows = zip(names, stations, strict=True)
    body += _block("STATIONS", (f"SLOCAL {name} {_number(station)} BEAM" for name, station in rows))
    body += assign("CSECTION", '"Section"')
    for name in construction.tables:
        body += assign(f'VARIABLE "{name}"', f'"{name}(\\$s)"')
    return _block("STRUCTURE", _block('GIRDER "Superstructure"', body))


def _notes(bridge: Bridge) -> list[str]:
    alignment = bridge.alignment
    east, north = alignment.frame.to_source(alignment.position(bridge.start)[0])
    heading = math.degrees(alignment.heading(bridge.start)[0]) % 360
    crs = alignment.frame.crs.name if alignment.frame.crs else "the alignment's coordinates"
    notes = [
        bridge.name,
        NOT_VERIFIED,
        f"The origin is station {bridge.station(bridge.start)}, at E {east:.4f} N {north:.4f} in {crs}.",
        f"The x axis points {heading:.6f} degrees anticlockwise from grid east.",
    ]
    if any(support.skew for support in bridge.supports):
        notes.append("The ends are square here; the skew is only in bridge.ifc.")
    return notes


def write_allplan(folder: str | os.PathLike[str], bridge: Bridge) -> None:
    """Write ``bridge.tcl``, which needs no other file, into a folder. Lengths are metres."""
    loft = loft_of(bridge)
    construction = construction_of(bridge, loft)
    project = [f"PTEXT {_quote(note)}" for note in _notes(bridge)]
    project += [f'UNIT SETDB {quantity} "\\[{unit}\\]" "" ""' for quantity, unit in _UNITS.items()]
    axis = _block('AXIS "Axis"', ["SSLOPE ASC", "SBEGIN 0", *_plan(bridge), *_profile(bridge)])
    body = [
        *_block("PROJECT", [*project, "PORIGIN 0 0", "RADIUS+ LEFT"]),
        *_block("AXES", axis),
        *_tables(bridge, loft, construction),
        *_section(bridge, construction),
        *_girder(bridge, loft, construction),
    ]
    lines = ["# For Allplan Bridge, written by infra-gis. Lengths are metres.", *_block("ABM", body), ""]
    Path(folder).mkdir(parents=True, exist_ok=True)
    Path(folder, "bridge.tcl").write_text("\n".join(lines), encoding="ascii")
