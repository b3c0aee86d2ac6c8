"""From a user's route and layout to an alignment with supports: all that needs no section."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from infra_gis.errors import InfraGisError, UsageError
from infra_gis.geometry.loft import SHORTEST_STEP_M
from infra_gis.geometry.templates.parameters import is_length, kind_of
from infra_gis.io.alignments import read_alignment
from infra_gis.jobs.bridge_options import (
    Layout,
    Route,
    Typed,
    by_station,
    listed,
    parse_number,
    parse_signed_length,
)
from infra_gis.jobs.units import parse_length
from infra_gis.model.alignment import Alignment
from infra_gis.model.bridge import Support, Table

MAX_SKEW_DEGREES = 80.0
"""Beyond this an end is six times as long as the deck is wide; it is likely measured from the axis."""

MAX_ELEVATION = 30_000.0
"""Above any ground, in feet or in metres."""

MAX_LENGTH_M = 50_000.0
"""A longer bridge is likely a length in millimetres, or a whole route for want of --start and --end."""


@dataclass(frozen=True)
class Site:
    """The parts of a `Bridge` that need no section. `sections_at` holds distances and section numbers."""

    alignment: Alignment
    supports: tuple[Support, ...]
    offset: tuple[float, float]
    sections_at: Table
    tables: dict[str, Table]


def _alignment(route: Route) -> Alignment:
    if route.alignment is not None and route.length is None:
        alignment = read_alignment(
            Path(route.alignment), name=route.alignment_name, crs=route.crs and str(route.crs)
        )
    elif route.alignment is None and route.length is not None:
        if route.crs or route.alignment_name:
            option = "--crs" if route.crs else "--alignment-name"
            raise UsageError(
                f"{option} has no effect on --length, which has no place on a map; give --alignment"
            )
        alignment = Alignment.straight(parse_length(route.length, "--length"))
    else:
        raise UsageError("the bridge needs one route; give either --alignment FILE or --length M")
    if route.elevation is None:
        return alignment
    if not abs(route.elevation) < MAX_ELEVATION:
        raise UsageError(f"--elevation {route.elevation}: no road is that high; give metres or feet")
    return alignment.with_elevation(route.elevation)


def _distance(alignment: Alignment, station: Typed | None, option: str) -> float:
    if station is None:
        raise UsageError(f"{option} needs a station; put it first, followed by a colon")
    try:
        return alignment.distance_at(station)
    except UsageError as error:
        raise UsageError(f"{option}: {error}") from error


def _supports(alignment: Alignment, route: Route, layout: Layout) -> tuple[Support, ...]:
    start = 0.0 if route.start is None else _distance(alignment, route.start, "--start")
    end = alignment.length if route.end is None else _distance(alignment, route.end, "--end")
    if end - start < SHORTEST_STEP_M:
        raise UsageError("--end must lie beyond --start; swap them, and add --mirror to face the other way")
    if end - start > MAX_LENGTH_M:
        raise UsageError(
            f"the bridge would be {(end - start) / 1000:g} km long; check --length, --start and --end"
        )
    alignment.elevation([start, end])  # raises where the profile does not reach

    inner = [_distance(alignment, station, "--supports") for station in listed(layout.supports)]
    if inner != sorted(inner):
        raise UsageError("--supports: a comma separates stations; give them in order, with decimal points")
    inner = [one for one in inner if min(abs(one - start), abs(one - end)) >= SHORTEST_STEP_M]
    distances = [start, *inner, end]
    if min(np.diff(distances)) < SHORTEST_STEP_M:
        raise UsageError(
            "--supports: a station is given twice or lies off the bridge; keep them between its ends"
        )

    skews = [parse_number(angle, "--skew") for angle in listed(layout.skew)] or [0.0]
    if max(map(abs, skews)) > MAX_SKEW_DEGREES:
        raise UsageError(
            f"--skew is degrees from square, so 0 is a square end; keep it within {MAX_SKEW_DEGREES:g}"
        )
    if len(skews) <= 2:
        skews = np.interp(distances, [start, end], [skews[0], skews[-1]]).tolist()
    if len(skews) != len(distances):
        raise UsageError(
            f"--skew has {len(skews)} angles for {len(distances)} supports, ends included; give one, one for "
            "each end, or one for each support"
        )
    return tuple(map(Support, distances, skews))


def _table(rows: list[tuple[float, float]], what: str) -> Table:
    rows = sorted(rows)
    if any(second[0] - first[0] < SHORTEST_STEP_M for first, second in pairwise(rows)):
        raise UsageError(
            f"{what} is given twice for one station; for a step, keep {SHORTEST_STEP_M} m between them"
        )
    return tuple(rows)


def _tables(alignment: Alignment, layout: Layout, start: float) -> dict[str, Table]:
    rows: dict[str, list[tuple[float, float]]] = {}
    for station, text in by_station(layout.vary):
        distance = _distance(alignment, station, "--vary")
        for name, equals, value in (str(pair).partition("=") for pair in listed(text)):
            name = name.strip()
            if not equals:
                raise UsageError(
                    f"--vary {station}:{text} is malformed; write it like 260:depth=1.8,web_width=0.6"
                )
            if kind_of(name) == "count":
                raise UsageError(f"--vary: the number of {name} cannot change; edit it in sections.json")
            parse = parse_signed_length if is_length(name) else parse_number
            rows.setdefault(name, []).append((distance, parse(value, f"--vary {name}")))
    crossfalls = by_station(layout.crossfall)
    for station, text in crossfalls:
        if len(slopes := listed(text)) != 2:
            raise UsageError(
                f"--crossfall {text}: give the fall of both sides in percent, as in 230:2.5,-2.5"
            )
        throughout = station is None and len(crossfalls) == 1
        distance = start if throughout else _distance(alignment, station, "--crossfall")
        # The parameters name the sides as they are drawn, the option as they are built.
        for side, slope in zip(
            ("right", "left") if layout.mirror else ("left", "right"), slopes, strict=True
        ):
            rows.setdefault(f"crossfall_{side}", []).append((distance, parse_number(slope, "--crossfall")))
    return {name: _table(table, name) for name, table in rows.items()}


def _offset(layout: Layout) -> tuple[float, float]:
    values = [0, 0] if layout.offset is None else listed(layout.offset)
    if len(values) != 2:
        raise UsageError(f"--offset {layout.offset}: give metres to the right and up, as in 3.5,-0.08")
    return parse_signed_length(values[0], "--offset"), parse_signed_length(values[1], "--offset")


def site_of(route: Route, layout: Layout) -> Site:
    """Read the alignment, and check every station against it."""
    offset, alignment = _offset(layout), _alignment(route)
    try:
        supports = _supports(alignment, route, layout)
        numbers = [
            (_distance(alignment, station, "--section-at"), parse_number(number, "--section-at"))
            for station, number in by_station(layout.sections_at)
        ]
        tables = _tables(alignment, layout, supports[0].distance)
        return Site(alignment, supports, offset, _table(numbers, "--section-at"), tables)
    except InfraGisError as error:
        raise type(error)(f"{route.alignment}: {error}" if route.alignment else str(error)) from error
