"""The faces and voids of the girders, and the two sections that are not girders under a slab."""

from __future__ import annotations

import math

from infra_gis.geometry.profile import Part, Point, Profile, Ring
from infra_gis.geometry.templates.deck import Face, Seat, Surface, Void
from infra_gis.geometry.templates.parameters import Values

ARC_STEPS = 12
"""Chords in a quarter of a round void: they stray from a 1 m circle by under 1 mm."""

FLATTEST_WEB = 6.0
"""Run over rise. It keeps a cell finite while a fit passes through webs of no height."""

_STEP = math.pi / 2 / ARC_STEPS
_EQUAL_AREA = math.sqrt(_STEP / math.sin(_STEP))
_QUARTER = [(math.cos(i * _STEP), math.sin(i * _STEP)) for i in range(ARC_STEPS + 1)]


def _flange_slope(p: Values, end: str) -> Face:
    """From the edge of the top or bottom flange to the web, as half width and height from that edge."""
    web, taper = p["web_width"] / 2, p[f"{end}_flange_taper"]
    overhang = p.room(f"{end}_flange_width is less than web_width", p[f"{end}_flange_width"] / 2 - web)
    clear = p.room(f"{end}_fillet_width exceeds the flange", overhang - p[f"{end}_fillet_width"])
    rise = p.room(f"{end}_fillet_height exceeds the taper", taper - p[f"{end}_fillet_height"])
    knee = rise * clear / overhang if overhang > 0 else rise
    return [(web + overhang, 0.0), (web + overhang - clear, knee), (web, taper)]


def bulb(p: Values) -> Face:
    slope = [(x, p["bottom_flange_thickness"] + height) for x, height in _flange_slope(p, "bottom")]
    return [*slope[::-1], (slope[0][0], 0.0)]


def _flange_edge(p: Values) -> float:
    """The height above the soffit of the lower edge of a top flange under a slab."""
    slab = p["slab_thickness"] + p["haunch_height"]
    return p["depth"] - slab - p["top_flange_thickness"]


def flanged_bulb(p: Values) -> Face:
    top = [(x, _flange_edge(p) - drop) for x, drop in _flange_slope(p, "top")]
    bottom = bulb(p)
    p.room("the flanges leave no height for the web", top[-1][1] - bottom[0][1])
    return top + bottom


def plate_girder(p: Values) -> Face:
    web, foot = p["web_width"] / 2, p["bottom_flange_thickness"]
    top, bottom = (
        web + p.room(f"{end}_flange_width is less than web_width", p[f"{end}_flange_width"] / 2 - web)
        for end in ("top", "bottom")
    )
    neck = foot + p.room("the flanges leave no height for the web", _flange_edge(p) - foot)
    return [(top, neck), (web, neck), (web, foot), (bottom, foot), (bottom, 0.0)]


def trough_reach(p: Values) -> float:
    """Half the width of a box, U or slab at the top of its outer faces."""
    return p["bottom_width"] / 2 + p["web_taper"]


def flanged_trough(p: Values) -> Face:
    web = trough_reach(p)
    edge = web + p.room("top_flange_width is less than the U", p["top_flange_width"] / 2 - web)
    neck = p.room("the top flange is deeper than the U", _flange_edge(p) - p["top_flange_taper"])
    return [(edge, _flange_edge(p)), (web, neck), (p["bottom_width"] / 2, 0.0)]


Wall = tuple[float, float]
"""A straight side of a cell: x at y = 0, and the change of x with y."""


def _inner_face(top: Point, bottom: Point, thickness: float) -> Wall:
    """The line that lies ``thickness`` to the right of an outer face."""
    run = top[0] - bottom[0]
    slope = run / max(top[1] - bottom[1], abs(run) / FLATTEST_WEB, 1e-9)
    return bottom[0] - slope * bottom[1] + thickness * math.hypot(1, slope), slope


def _cell(seat: Seat, left: Wall, right: Wall) -> Void:
    """A cell between two walls, with haunches in its corners."""
    p, surface = seat.p, seat.surface
    roof, floor = p["top_slab_thickness"], p["bottom_slab_thickness"]

    def corners(wall: Wall, drop: float, rise: float) -> tuple[Point, Point]:
        upper = lower = (wall[0], 0.0)
        for _ in range(3):  # wall and slab are nearly square to each other, so this settles at once
            upper = surface.below(wall[0] + wall[1] * upper[1], roof + drop)
            lower = seat.above(wall[0] + wall[1] * lower[1], floor + rise)
        return upper, lower

    (upper_left, lower_left), (upper_right, lower_right) = (
        corners(wall, p["cell_top_haunch_height"], p["cell_bottom_haunch_height"]) for wall in (left, right)
    )
    for upper, lower in ((upper_left, lower_left), (upper_right, lower_right)):
        p.room("the slabs and haunches leave no height for the cell", upper[1] - lower[1])

    def flat(start: Point, end: Point, haunch: str) -> tuple[float, float]:
        half = p.room(
            f"the webs and {haunch} leave no width for the cell", (end[0] - start[0]) / 2 - p[haunch]
        )
        return (start[0] + end[0]) / 2 - half, (start[0] + end[0]) / 2 + half

    ceiling = surface.ceiling(*flat(upper_left, upper_right, "cell_top_haunch_length"), roof)
    base = [seat.above(x, floor) for x in flat(lower_left, lower_right, "cell_bottom_haunch_length")]
    return Void(
        [upper_left, *ceiling, upper_right], [upper_left, lower_left, *base, lower_right, upper_right]
    )


def cells(seat: Seat) -> list[Void]:
    p, count = seat.p, seat.p.count("cells")
    walls = [_inner_face(seat.left[-2], seat.left[-1], p["web_width"])]
    for index in range(count - 1):
        axis = seat.axis + (index - (count - 2) / 2) * p["inner_web_spacing"]
        walls += [(axis - p["inner_web_width"] / 2, 0.0), (axis + p["inner_web_width"] / 2, 0.0)]
    walls.append(_inner_face(seat.right[-2], seat.right[-1], -p["web_width"]))
    return [_cell(seat, left, right) for left, right in zip(walls[::2], walls[1::2], strict=True)]


def round_voids(seat: Seat) -> list[Void]:
    p, count = seat.p, seat.p.count("voids")
    radius = min(p["void_width"], p["void_height"]) / 2
    across, up = p["void_width"] / 2 - radius, p["void_height"] / 2 - radius
    quarter = [(across + radius * _EQUAL_AREA * c, up + radius * _EQUAL_AREA * s) for c, s in _QUARTER]
    arch = [(-x, y) for x, y in quarter] + quarter[::-1]
    if count > 1:
        p.room("void_spacing is less than void_width", p["void_spacing"] - p["void_width"])
    voids = []
    for index in range(count):
        x = seat.axis + (index - (count - 1) / 2) * p["void_spacing"]
        y = seat.above(x, p["void_cover"] + p["void_height"] / 2)[1]
        roof = [(x + dx, y + dy) for dx, dy in arch]
        voids.append(Void(roof, [roof[0], *((x + dx, y - dy) for dx, dy in arch), roof[-1]]))
    return voids


def box_beams(p: Values) -> Profile:
    """Rectangular boxes side by side, each following the surface."""
    surface, count, width = Surface(p), p.count("girders"), p["girder_width"]
    half = count * width / 2
    parts, voids = [], []
    for index in range(count):
        left, right = index * width - half, (index + 1) * width - half
        (_, start), (_, end) = surface.below(left, 0.0), surface.below(right, 0.0)
        own = Values(p | {"soffit_slope": 100 * (end - start) / max(width, 1e-9)}, p.clearances)
        seat = Seat(own, surface, (left + right) / 2)
        voids.append(_cell(seat, (left + p["web_width"], 0.0), (right - p["web_width"], 0.0)).ring())
        parts.append(Part(f"Girder {index + 1}", "girder", [_band(p, surface, left, right), voids[-1]]))
    return Profile([_band(p, surface, -half, half), *voids], parts, p.clearances)


def _band(p: Values, surface: Surface, left: float, right: float) -> Ring:
    return surface.ceiling(left, right, 0.0)[::-1] + surface.ceiling(left, right, p["depth"])


def open_trough(p: Values) -> Profile:
    """A U girder with no slab on it."""
    depth, web, reach = p["depth"], p["web_width"], trough_reach(p)
    neck = -p["flange_root_thickness"]
    p.room("the flange is too thick for the girder's depth", depth + neck)
    x, slope = _inner_face((reach, neck), (p["bottom_width"] / 2, -depth), -web)
    floor = p["bottom_slab_thickness"] - depth
    knee = floor + p["cell_bottom_haunch_height"]
    p.room("the bottom slab and its haunch are deeper than the U", -knee)
    flat = p.room("the webs leave no width inside the U", x + slope * knee - p["cell_bottom_haunch_length"])

    def side(cantilever: float) -> Ring:
        tip = reach + cantilever
        outside = [(p["bottom_width"] / 2, -depth), (reach, neck), (tip, -p["flange_thickness"]), (tip, 0.0)]
        return [*outside, (x, 0.0), (x + slope * knee, knee), (flat, floor)]

    shift = (p["cantilever_left"] - p["cantilever_right"]) / 2
    ring = [(shift + x, y) for x, y in side(p["cantilever_right"])]
    ring += [(shift - x, y) for x, y in side(p["cantilever_left"])[::-1]]
    return Profile([ring], [Part("Girder 1", "girder", [ring])], p.clearances)
