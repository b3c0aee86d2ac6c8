"""Steelwork: girders and boxes under a slab, orthotropic boxes, and the bracing between girders."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry, Polygon

from infra_gis.model.section import TRACED, Shape
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings.scene import Material, Scene, rings_of


def _slab(r: Dice, girders: int, spacing: float, reach: float) -> dict[str, float]:
    slab = r(0.18, 0.32)
    p = {"cantilever_left": reach, "cantilever_right": reach * (r(0.6, 1.4) if r.chance(0.2) else 1)}
    p |= {"flange_thickness": slab, "slab_thickness": slab}
    if girders > 1:
        p |= {"girders": girders, "girder_spacing": spacing}
    if r.chance(0.45):
        rise = r(0.05, 0.2)
        p["flange_root_thickness"] = slab + rise
        if girders > 1:
            p |= {"haunch_height": rise, "haunch_length": min(rise * r.spread(1, 8), 0.2 * spacing)}
    return p


def plate_girders(r: Dice) -> dict[str, float]:
    girders = r.choice((2, 2, 2, 3, 4, 4, 5, 5, 6, 7, 8, 10))
    depth, flange = r(1.6, 3.6) if girders == 2 else r.spread(0.8, 3.0), r(0.025, 0.06)
    width = r(0.25, 0.3 + 0.2 * depth)
    p = {"depth": depth, "web_width": r(0.012, 0.03), "top_flange_width": width}
    p |= {"top_flange_thickness": flange + r.choice((0, r(0.03, 0.12)))}
    p |= {"bottom_flange_width": width * r.choice((1, r(1, 1.5))), "bottom_flange_thickness": flange}
    if girders == 2:
        return p | _slab(r, girders, r(4, 9), r(1.2, 3))
    return p | _slab(r, girders, min(r(1.5, 3.6), 20 / girders), r(0.4, 1.3))


def steel_boxes(r: Dice) -> dict[str, float]:
    girders, depth, plate = r.choice((1, 1, 2, 2, 2, 3, 4)), r(1.4, 3.4), r(0.014, 0.03)
    bottom, taper = r(3, 6.5) if girders == 1 else r(1.2, 3), depth * r.choice((0, r(0.1, 0.3), r(0.1, 0.3)))
    p = {"depth": depth, "bottom_width": bottom, "web_width": plate, "bottom_slab_thickness": 1.3 * plate}
    p |= _slab(r, girders, bottom + 2 * taper + r(1.8, 4), r(1, 3.2 if girders == 1 else 2))
    return p | {"top_slab_thickness": p["slab_thickness"]} | ({"web_taper": taper} if taper else {})


def orthotropic_box(r: Dice) -> Shape:
    """A box of plates alone: streamlined, or with a cantilevered deck plate."""
    half, depth, plate = r(7, 21), r(2.4, 4.6), 0.03
    fall = half * r.choice((0, 0.02, 0.025))
    if streamlined := r.chance(0.65):
        side = [(half * r(0.4, 0.75), -depth), (half, -r(0.25, 0.5) * depth), (half * r(0.85, 0.95), -fall)]
    else:
        half, share = half / 2, r(0.45, 0.7)
        side = [(half * share * r(0.7, 1), -depth), (half * share, -fall * share / 2)]
    solid = Polygon([*side, (0, 0), *((-x, y) for x, y in side[::-1])])
    plates = [solid - solid.buffer(-plate, join_style="mitre")]
    if not streamlined:
        deck = shapely.LineString([(-half, -fall / 2), (0, 0), (half, -fall / 2)])
        plates.append(deck.buffer(plate, cap_style="flat"))
    return Shape(TRACED, {}, shapely.union_all(plates))


def bolts(s: Scene, x: float, bottom: float, top: float) -> None:
    centres = [(x, y) for y in np.linspace(bottom, top, s.r.randint(2, 5))]
    size = max(0.015, 1.2 * s.px)
    if s.r.chance(0.5):
        s.outline(shapely.MultiPoint(centres).buffer(1.4 * size, quad_segs=2))
    s.dots(centres, 1.5 * size / s.px)


def bracing(s: Scene, axes: Sequence[float], lows: Sequence[float], highs: Sequence[float]) -> None:
    """Cross frames or bolted channels between girders, from each axis and between two levels on it."""
    r = s.r
    kind, size = r.choice(("x", "k", "channel", "channel", "channel")), r(0.03, 0.07)
    pen, inset = r.choice((s.style.light, s.style.heavy, s.style.fine)), r(0, 0.18)
    start, end, plate = r(0.05, 0.35), r(0.6, 0.95), r(0.12, 0.3)
    for (a, b), low, high in zip(pairwise(axes), pairwise(lows), pairwise(highs), strict=True):
        if r.chance(0.15):
            continue
        ends = np.array([a + inset, b - inset])
        under, over = (np.c_[ends, np.add(low, np.subtract(high, low) * share)] for share in (start, end))
        if kind == "channel":
            s.body(Polygon([*under, *over[::-1]]), None, pen)
            s.segments([under + np.array([0, size / 2]), over - np.array([0, size / 2])], pen)
        else:
            apex = r.choice((under, over)).mean(axis=0)
            legs = [[under[0], over[1]], [over[0], under[1]]]
            legs = legs if kind == "x" else [[corner, apex] for corner in (*under, *over)]
            for bar in [*legs, under, over][: len(legs) + r.randint(1, 2)]:
                s.body(shapely.LineString(bar).buffer(size, cap_style="flat"), None, pen)
        for (x, bottom), (_, top), way in zip(under, over, (1, -1), strict=True):
            if r.chance(0.8):
                s.outline(shapely.box(x - way * inset, bottom + size, x + way * plate, top - size), pen)
                bolts(s, x + 0.6 * way * plate, 0.8 * bottom + 0.2 * top, 0.2 * bottom + 0.8 * top)


def stiffen(s: Scene, void: Polygon) -> None:
    """Ribs along the plates of a steel box, and the diaphragm behind them."""
    r, (left, bottom, right, top) = s.r, void.bounds
    rib, pitch = max(r(0.12, 0.32), 2.5 * s.px), max(r(0.3, 0.8), 5 * s.px)
    pen = r.choice((s.style.light, s.style.heavy))
    with s.canvas.clipped([s.place(ring) for ring in rings_of(void)]):
        ring = void.exterior
        feet = shapely.line_interpolate_point(ring, np.arange(0, ring.length, pitch))
        if r.chance(0.5):
            s.outline(shapely.union_all(shapely.buffer(feet, min(rib, 0.3 * pitch), quad_segs=1)), pen)
        elif not (inner := void.buffer(-rib)).is_empty and r.chance(0.8):
            s.segments(shapely.get_coordinates(shapely.shortest_line(feet, inner)).reshape(-1, 2, 2), pen)
        if r.chance(0.6):
            s.outline(void.buffer(-rib * r(1, 2.5), join_style="mitre"), pen)
        if r.chance(0.6):
            places = np.linspace(left, right, 2 + int((right - left) / r(1, 3)))
            s.segments([[(x, bottom), (x, top)] for x in places[1:-1]], pen)
            for x in (places[1:] + places[:-1]) / 2:
                if r.chance(0.35):
                    y, height = (top + bottom) / 2, (top - bottom) * r(0.02, 0.2)
                    hole = shapely.LineString([(x, y - height), (x, y + height)]).buffer(r(0.2, 0.45))
                    s.body(hole, Material(), s.style.heavy)
        elif r.chance(0.7):
            places = np.linspace(left, right, 1 + 2 * max(1, int((right - left) / (top - bottom) / 1.5)))
            zigzag = np.c_[places, np.where(np.arange(len(places)) % 2, *r.sample((top, bottom), 2))]
            s.outline(shapely.LineString(zigzag).buffer(r(0.04, 0.1), join_style="mitre"), pen)


def widened(outline: Geometry, width: float) -> Geometry:
    """An outline with its plates about ``width`` thick, since a mask cannot hold a member under a pixel."""
    core = outline.buffer(-0.25 * width, join_style="mitre").buffer(0.3 * width, join_style="mitre")
    plates = [part for part in shapely.get_parts(outline - core) if part.length > 8 * width]
    if not plates:
        return outline
    return outline | shapely.union_all(plates).buffer(0.38 * width, join_style="mitre", mitre_limit=2)
