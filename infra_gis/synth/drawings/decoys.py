"""Views that are no cross-section but look like one, and the furniture of a sheet.

Each fills a rectangle of the given size from the origin, in metres.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import shapely
from shapely import Geometry, Polygon, affinity

from infra_gis.geometry.templates.deck import Surface
from infra_gis.geometry.templates.parameters import Values
from infra_gis.io.pdf_canvas import Pen
from infra_gis.synth.drawings.annotation import annotate, chain, phrase
from infra_gis.synth.drawings.clutter import crowd
from infra_gis.synth.drawings.furniture import Edge
from infra_gis.synth.drawings.negatives import NEGATIVES, table
from infra_gis.synth.drawings.scene import Material, Scene, rings_of
from infra_gis.synth.drawings.shapes import random_shape
from infra_gis.synth.drawings.steel import bolts
from infra_gis.synth.drawings.structure import break_line


def _zoomed(s: Scene, metres: float, extent: float, at: tuple[float, float]) -> Scene:
    """A view in which ``metres`` span an extent of this one, with its origin at a point."""
    return Scene(s.canvas, s.r, s.style, s.px * metres / extent, s.place(at))


def _zigzag(s: Scene, left: float, right: float, y: float) -> None:
    size, x = 0.4 * s.letters, (left + right) / 2
    s.line([(left, y), (right, y)], Pen(s.style.heavy.width + 1.5, 1))
    kink = np.array([(-0.6, 0), (-0.3, 1), (0.3, -1), (0.6, 0)]) * size + (x, y)
    s.line([(left - 2 * size, y), *kink, (right + 2 * size, y)])


def _noted(s: Scene, body: Geometry) -> None:
    annotate(s, body, [], 0)
    crowd(s, body)


def long_section(s: Scene, width: float, height: float) -> None:
    """A slab along its span, between approach slabs and on its abutments."""
    r, span = s.r, s.r(5, 14)
    s = _zoomed(s, span + 6, width, (width / 2, 0.7 * height))
    depth, material, half = span / r(11, 18), s.material(), span / 2
    slab = shapely.box(-half, -depth, half, 0)
    for way in (-1, 1):
        seat, wall, reach = r(0.3, 0.6), r(0.25, 0.45), r(1, 3)
        support = shapely.box(half - seat, -depth - r(0.5, 2.5), half + wall, -depth - 0.03)
        support |= shapely.box(half + 0.03, -depth - 0.1, half + wall, -0.3)
        beyond = shapely.box(half + 0.03, -r.choice((0.3, 0.3, depth)), half + reach, 0)
        for body in (support, beyond)[: 1 + (way < 0 or r.chance(0.7))]:
            s.body(affinity.scale(body, way, 1, origin=(0, 0)), r.choice((material, None)), s.style.light)
    s.body(slab, material, s.style.heavy)
    if r.chance(0.5):
        s.outline(slab.buffer(-0.07, join_style="mitre"), s.style.heavy)
    if r.chance(0.6):
        s.line([(-half - 2, 0.07), (half + 2, 0.07)], s.style.light)
    _noted(s, slab)


def pavement(s: Scene, width: float, height: float) -> None:
    """A road or path in layers, with lanes, call-outs and the ground beside it."""
    r, half = s.r, s.r.spread(1.5, 9)
    s = _zoomed(s, 2 * half * r(1.1, 1.7), width, (width / 2, 0.3 * height))
    fall, y, step = r(0, 0.04), 0.0, r.choice((0, 0, r(0.05, 0.3)))
    for index in range(r.randint(2, 4)):
        thick, edge = r(0.05, 0.14) * (1 + index), half + index * step
        upper = [(-edge, y - fall * edge), (0, y), (edge, y - fall * edge)]
        lower = [(x + np.sign(x) * step, level - thick) for x, level in upper[::-1]]
        s.body(
            Polygon(upper + lower), s.material(r.choice(("hatch", "stipple", "solid", None))), s.style.heavy
        )
        y -= thick
    for way in (-1, 1):
        run = np.cumsum([half, r(0.1, 1.5), r(0.5, 3), r(0.3, 1), r(1, 3)])
        levels = np.cumsum([0, -0.05, r(-1.2, 0.2), 0, r(0, 1.2)]) - fall * half
        s.line(
            np.c_[way * run, levels][: r.randint(3, 5)], r.choice((s.style.light, s.style.heavy, s.dashed()))
        )
        if r.chance(0.25):
            s.body(shapely.box(way * half - 0.1, y - fall * half, way * half + 0.1, 0.12 - fall * half))
        if r.chance(0.2):
            s.body(shapely.box(way * run[1] - 0.06, -1.2, way * run[1] + 0.06, 0.7))
        if r.chance(0.5):
            arrow = (
                np.array([(0, 0), (2, 3), (0.7, 3), (0.7, 8), (-0.7, 8), (-0.7, 3), (-2, 3)])
                * 0.4
                * s.letters
            )
            s.line(arrow * (1, way) + (way * half / 2, 5 * s.letters), closed=True)
    stops = sorted([-half, 0, half, *(way * half * r(1.1, 1.4) for way in (-1, 1)[: r.choice((0, 2))])])
    chain(s, stops, r(4, 12) * s.letters, [0.0] * len(stops))
    crowd(s, shapely.box(-half, y, half, 0))


def broken_girder(s: Scene, width: float, height: float) -> None:
    """The top of a girder, with or without a piece of slab, broken off through its web."""
    r = s.r
    shape = random_shape(r, r.choice(("i_girder", "i_girder", "i_girder_deck", "steel_girder_deck")))
    x = (
        shape.outline.centroid.x
        if shape.width < 3
        else shapely.get_coordinates(shape.outline)[:, 0].min() + 1
    )
    cut, reach = -shape.depth * r(0.4, 0.65), r(0.7, 1.6)
    body = shape.outline & shapely.box(x - 1.5, cut, x + reach, 1)
    left, bottom, right, top = body.bounds
    s = _zoomed(
        s, max(right - left, 1.3 * (top - bottom)), min(width, 1.7 * height), (width / 2, 0.9 * height)
    )
    body = affinity.translate(body, -(left + right) / 2, -top)
    s.body(body, s.material(), s.style.heavy)
    left, bottom, right, top = body.bounds
    for stub in shapely.get_parts(body & shapely.box(left, bottom, right, bottom + 0.01)):
        _zigzag(s, stub.bounds[0], stub.bounds[2], bottom)
    if shape.width > 3:
        break_line(s, right, top, top - 0.4)
    _noted(s, body)


def parapet(s: Scene, width: float, height: float) -> None:
    """The edge of a deck at a large scale, broken off short of the first girder."""
    r, reach, slab = s.r, s.r(0.9, 2.4), s.r(0.2, 0.35)
    s = _zoomed(s, 2.2, min(width, 1.2 * height), (0.3 * width, 0.3 * height))
    material, body = s.material(), Polygon([(0, 0), (reach, 0), (reach, -slab * r(1, 1.5)), (0, -slab)])
    Edge(s, Surface(Values({})), -1e-6, material).furnish(r.choice(("barrier", "cap", "kerb")), slab)
    s.body(body, material, s.style.heavy)
    break_line(s, reach, 0, -slab)
    _noted(s, body)


def cut_parts(s: Scene, width: float, height: float) -> None:
    """Hatched strips and blocks, bolted plates and rolled steel, as details show them."""
    r, size, x = s.r, min(width, 1.5 * height), 0.0
    while x < width - 0.3 * size:
        kind = r.choice(("strip", "block", "block", "rolled", "plate", "footing", "layers"))
        wide, high = size * r(0.4, 1.3), size * r(0.3, 0.7)
        body = shapely.box(x, 0, x + wide, high)
        if kind == "strip":
            wide = size * r(0.04, 0.15)
            body = shapely.box(x, 0, x + wide, size)
            s.segments([[(x + dx * wide, 0), (x + dx * wide, size)] for dx in (-r(0.5, 2), r(1.5, 3))])
        elif kind == "rolled":
            wide, plate = high * r(0.4, 1), high * r(0.015, 0.05)
            web = x + r.choice((0, wide / 2))
            flanges = [shapely.box(x, y, x + wide, y + plate) for y in (0, high)[: r.randint(1, 2)]]
            body = shapely.union_all([shapely.box(web, 0, web + plate, high), *flanges])
        elif kind == "footing":
            stem = wide * r(0.1, 0.3)
            start = x + (wide - stem) * r(0.2, 0.8)
            body = shapely.box(x, 0, x + wide, high * r(0.15, 0.35)) | shapely.box(
                start, 0, start + stem, size
            )
        elif kind == "layers":
            high = wide * r(0.1, 0.3)
            body = shapely.box(x, 0, x + wide, high)
        s.body(body, Material() if kind in ("plate", "layers") else s.material(), s.style.heavy)
        if kind == "plate":
            for share in np.linspace(0.2, 0.8, r.randint(1, 4)):
                bolts(s, x + share * wide, 0.2 * high, 0.8 * high)
        elif kind == "layers":
            s.segments(
                [[(x + 0.03 * wide, y), (x + 0.97 * wide, y)] for y in np.linspace(0, high, r.randint(4, 7))]
            )
        elif kind != "rolled" and r.chance(0.6):
            _zigzag(s, x, x + wide, body.bounds[3] if kind == "footing" else 0)
        _noted(s, body)
        x += wide + size * r(0.4, 0.9)


def title_block(s: Scene, width: float, height: float) -> None:
    """The border of a sheet, with its boxes, stamps, logos and blacked-out names."""
    r = s.r
    if r.chance(0.6):
        table(s, width, height * r(0.2, 1))
    for _ in range(r.randint(1, 6)):
        x, y = r(0, width), r(0, height)
        wide, high = width * r.spread(0.03, 0.9), height * r.spread(0.05, 0.9)
        box = shapely.box(x - wide / 2, y - high / 2, x + wide / 2, y + high / 2)
        kind = r.choice(("black", "black", "frame", "frame", "seal", "logo", "photo"))
        if kind == "black":
            s.fill(rings_of(box), r.choice((0, 0, r(0, 0.8))))
        elif kind == "frame":
            s.body(box, None, Pen(s.style.heavy.width * r(1, 3)))
            s.text(phrase(r), (x, y + high * r(-0.2, 0.3)), zoom=r(1, 2))
        elif kind == "seal":
            s.outline(shapely.Point(x, y).buffer(high / 2) - shapely.Point(x, y).buffer(high / 2.6))
        elif kind == "logo":
            size = min(high / s.px, 160)
            s.canvas.text(
                "".join(r.sample("TIHUEDBOLM", 3)), s.place((x, y)), "Helvetica-Bold", size, r(0, 0.5), 0
            )
        else:
            for _ in range(25):
                s.fill([r.arrays.uniform(box.bounds[:2], box.bounds[2:], (4, 2))], r(0.1, 0.9))
    s.line([(0, height), (0, 0), (width, 0)], Pen(s.style.heavy.width * r(1, 4)))


def site_plan(s: Scene, width: float, height: float) -> None:
    r = s.r
    for _ in range(r.randint(3, 12)):
        turns = np.cumsum(r.arrays.normal(0, r.choice((0.01, 0.05, 0.4)), 40)) + r(0, 6.3)
        path = np.cumsum(np.c_[np.cos(turns), np.sin(turns)], axis=0) * width / 50 + (
            r(0, width),
            r(0, height),
        )
        pen, gap = r.choice((s.dashed(), s.style.light, s.style.heavy)), r.arrays.normal(0, s.letters, 2)
        for index in range(r.randint(1, 4)):
            s.line(path + index * gap, pen)
    for _ in range(r.randint(0, 6)):
        x, y = r(0, width), r(0, height)
        house = shapely.box(x, y, x + r(2, 12) * s.letters, y + r(2, 6) * s.letters)
        s.body(affinity.rotate(house, r.choice((0, r(0, 90)))), s.material(), s.style.heavy)
    crowd(s, shapely.box(0, 0, width, height))


def girder_bars(s: Scene, width: float, height: float) -> None:
    """A girder's or wall's bars from the side, in pieces between break lines."""
    r, top = s.r, min(height, width / s.r(3, 12))
    body = shapely.box(0, 0, width, top)
    s.outline(body, s.style.heavy)
    s.segments([[(0, y), (width, y)] for y in top * r.arrays.uniform(0, 1, r.randint(2, 6))], s.style.light)
    places = width * np.linspace(0, 1, r.randint(12, 60)) ** r(1, 1.8)
    s.segments([[(x, 0.05 * top), (x, r.choice((0.95, 1.15)) * top)] for x in places])
    for _ in range(r.randint(0, 2)):
        break_line(s, r(0.3, 1) * width, top, 0)
    _noted(s, body)


DECOYS: tuple[Callable[[Scene, float, float], None], ...] = (
    *NEGATIVES,
    *[pavement, cut_parts, title_block] * 4,
    *[long_section, broken_girder] * 3,
    *[parapet, site_plan, girder_bars] * 2,
)
