"""Views that hold no cross-section. Each fills a rectangle of the given size from the origin, in metres."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import shapely
from shapely import Polygon, affinity

from infra_gis.synth.drawings.annotation import annotate, chain, phrase
from infra_gis.synth.drawings.scene import Scene
from infra_gis.synth.drawings.structure import substructure


def girder_elevation(s: Scene, width: float, height: float) -> None:
    """A girder from the side, with its slab and diaphragms cut: the view most like a deck of T girders."""
    r = s.r
    top = min(height, width / r(4, 12))
    slab, rib, flange = top * r(0.06, 0.16), top * r(0.07, 0.16), top * r(0.08, 0.2)
    body = shapely.box(0, 0, width, top)
    s.body(body, None, s.style.heavy if r.chance(0.6) else None)
    start = width * r(0.02, 0.25)
    for y in (flange, flange * r(1.4, 1.9), top - slab * r(1.4, 2))[: r.randint(1, 3)]:
        s.line(
            [(start, y + (0.15 * top if y < top / 2 else 0)), (start + width * 0.15, y), (width, y)],
            s.style.light,
        )
    s.segments(
        [[(x, flange + 0.15 * top), (x, top - slab)] for x in (start, start + 0.15 * top)], s.style.light
    )
    places = np.linspace(top * r(0.1, 0.35), width - rib * r.choice((0.5, 3)), r.randint(3, 5))
    ribs = [shapely.box(x - rib / 2, flange * r(0.6, 1), x + rib / 2, top) for x in places]
    if r.chance(0.75):
        s.body(
            shapely.union_all([*ribs, shapely.box(0, top - slab, width, top)]), s.material(), s.style.heavy
        )
    else:
        s.segments([[(x, 0.05 * top), (x, 1.05 * top)] for x in width * np.linspace(0.1, 1, 40) ** 2])
        x = np.linspace(0, width, 30)
        s.line(np.c_[x, top * (0.1 + 2.4 * (x / width - 0.5) ** 2)], s.dashed())
    annotate(s, shapely.union_all([body, *ribs]), list(places), 0)


def bridge_elevation(s: Scene, width: float, height: float) -> None:
    r = s.r
    deck, level = min(height / 5, width / r(25, 60)), 0.75 * height
    s.body(shapely.box(0, level - deck, width, level), s.material(r.choice(("none", "none", "tone"))))
    s.segments([[(x, level), (x, level + deck)] for x in np.linspace(0, width, r.randint(20, 70))])
    s.line([(0, level + deck), (width, level + deck)], s.style.light)
    places, material = np.linspace(deck, width - deck, r.randint(2, 6)), s.material()
    for x in places:
        pier = shapely.box(x - deck / 2, deck, x + deck / 2, level - 1.15 * deck)
        s.body(pier | shapely.box(x - 1.6 * deck, 0, x + 1.6 * deck, deck), material)
    x = np.linspace(0, width, 25)
    s.line(
        np.c_[x, level * (0.25 + 0.6 * (2 * x / width - 1) ** 4) + r.arrays.normal(0, deck / 5, 25)],
        s.style.light,
    )
    chain(s, list(places), height, [level] * len(places))


def plan(s: Scene, width: float, height: float) -> None:
    r = s.r
    skew, beam = r.choice((0, r(-0.5, 0.5))), height * r(0.01, 0.04)
    body = Polygon([(0, 0), (width, 0), (width + skew * height, height), (skew * height, height)])
    s.body(body, None, s.style.heavy)
    pen = r.choice((s.dashed(), s.dashed(centre=True), s.style.light))
    rows = np.linspace(0.1 * height, 0.9 * height, r.randint(3, 9))
    s.segments(
        [
            [(skew * y, y + dy), (width + skew * y, y + dy)]
            for y in rows
            for dy in (-beam, beam)[: 1 + (skew == 0)]
        ],
        pen,
    )
    s.segments(
        [
            [(x + dx, 0), (x + dx + skew * height, height)]
            for x in np.linspace(0, width, r.randint(2, 7))
            for dx in (-beam, beam)
        ],
        pen,
    )
    annotate(s, body, [], 0)


def table(s: Scene, width: float, height: float) -> None:
    r = s.r
    rows = np.linspace(0, height, max(2, min(18, int(height / s.letters / r(1.5, 4)))))
    columns = np.sort(np.r_[0, width, r.arrays.uniform(0, width, r.randint(0, 6))])
    if r.chance(0.3):
        s.body(shapely.box(0, rows[-2], width, height), s.material(r.choice(("tone", "solid"))))
    s.segments([[(0, y), (width, y)] for y in rows] + [[(x, 0), (x, height)] for x in columns], s.style.light)
    s.outline(shapely.box(0, 0, width, height), s.style.heavy)
    for y in rows[:-1]:
        for x in columns[:-1]:
            if r.chance(0.6):
                s.text(phrase(r, 1), (x + 0.3 * s.letters, y + 0.3 * s.letters), align=0)


def notes(s: Scene, width: float, height: float) -> None:
    zoom = s.r.choice((1, 1, 0.6, 2.5))
    words = max(1, int(width / s.letters / zoom / 3.5))
    for y in np.arange(0, height, s.letters * zoom * s.r(1.1, 1.8))[:30]:
        s.text(phrase(s.r, words), (0, y), align=0, zoom=zoom)
    if s.r.chance(0.4):
        s.fill([[(0, 0), (width * s.r(0.2, 1), 0), (width * 0.2, s.letters * 2), (0, s.letters * 2)]], 0)


def road(s: Scene, width: float, height: float) -> None:
    """A road's typical section: thin layers between ditches or on a bank."""
    r = s.r
    half, y, fall = width * r(0.22, 0.36), 0.6 * height, r(0, 0.04)
    drop = min(0.5 * height, width * r(0.03, 0.1))
    for side in (-1, 1):
        verge = np.array(
            [
                (half, -fall * half),
                (half * 1.12, -fall * half),
                (0.44 * width, -drop),
                (0.46 * width, -drop),
                (width / 2, -drop * r(0, 1)),
            ]
        )
        s.line(verge * [side, 1] + [width / 2, y], s.style.heavy)
    s.line(
        [(0, y - drop * r(0.4, 1.3)), (width / 2, y - drop * r(0.4, 1)), (width, y - drop * r(0.4, 1.3))],
        s.dashed(),
    )
    layers = []
    for _ in range(r.randint(2, 4)):
        thick = width * r(0.003, 0.014)
        upper = [(-half, -fall * half), (0, 0), (half, -fall * half)]
        half += r.choice((0, 1.5, 4)) * thick
        layer = Polygon([*upper, (half, -fall * half - thick), (0, -thick), (-half, -fall * half - thick)])
        layers.append(affinity.translate(layer, width / 2, y))
        s.body(layers[-1], s.material())
        y -= thick
    annotate(s, shapely.union_all(layers), [], 0)


def support(s: Scene, width: float, height: float) -> None:
    """A pier with no deck on it."""
    metre = min(width / 9, height / 6) / s.px
    view = Scene(s.canvas, s.r, s.style, 1 / metre, s.place((width / 2, height)))
    substructure(view, [(float(x), 0.0) for x in np.linspace(-3, 3, s.r.randint(2, 5))])


def details(s: Scene, width: float, height: float) -> None:
    """Bent bars, plates, piles, an abutment wall and contour lines."""
    r, size = s.r, min(width, height)
    for x in np.arange(0, width - 0.6 * size, 1.1 * size):
        kind = r.choice(("bar", "plate", "pile", "wall", "contours"))
        if kind == "bar":
            steps = r.arrays.choice([-1, 0, 1], (6, 2)) * r.arrays.uniform(0.1, 0.4, (6, 2))
            s.line((np.cumsum(steps, axis=0).clip(-0.5, 0.5) + 0.5) * size + [x, 0], s.style.heavy)
        elif kind == "contours":
            for _ in range(8):
                turns = np.cumsum(r.arrays.normal(0, 0.3, 30)) + r(0, 6)
                s.line(
                    np.cumsum(np.c_[np.cos(turns), np.sin(turns)], axis=0) * size / 40
                    + [x + size * r(0.3, 0.7), size * r(0.3, 0.7)]
                )
        else:
            stem = r(0.2, 0.5)
            wall = (
                shapely.box(0, 0, 0.8, 0.13)
                | shapely.box(stem, 0, stem + 0.16, 0.7)
                | shapely.box(stem, 0, stem + 0.06, 0.9)
            )
            unit = {
                "plate": shapely.box(0, 0, r(0.3, 0.8), r(0.3, 0.8)),
                "pile": shapely.Point(0.4, 0.4).buffer(0.35),
                "wall": wall,
            }[kind]
            body = affinity.affine_transform(unit, [size, 0, 0, size, x, 0])
            s.body(body, s.material(), s.style.heavy)
            s.dots(shapely.get_coordinates(shapely.segmentize(body.buffer(-0.04 * size), 0.2 * size)), 3)
            annotate(s, body, [], 0)


def beam_diagram(s: Scene, width: float, height: float) -> None:
    """A static system: a line on supports, with loads and dimension chains."""
    r, level = s.r, 0.6 * height
    s.line([(0, level), (width, level)], s.style.heavy if r.chance(0.5) else None)
    stops = np.sort(np.r_[0, width, r.arrays.uniform(0, width, r.randint(1, 4))])
    for x in stops[1:-1]:
        s.line(
            [(x, level), (x - s.letters / 2, level - s.letters), (x + s.letters / 2, level - s.letters)],
            closed=True,
        )
    for row in range(r.randint(1, 3)):
        chain(
            s,
            list(stops[:: row + 1]),
            level - (row + 1) * s.letters * r(2, 3),
            [level] * len(stops[:: row + 1]),
        )
    if r.chance(0.5):
        load = shapely.box(0, level, width * r(0.4, 1), level + 2 * s.letters)
        s.outline(load, s.style.fine)
        s.segments(
            [[(x, level), (x, level + 2 * s.letters)] for x in np.arange(0, load.bounds[2], s.letters)]
        )


NEGATIVES: tuple[Callable[[Scene, float, float], None], ...] = (
    *[girder_elevation] * 3,
    *[road, table, details] * 2,
    bridge_elevation,
    plan,
    notes,
    support,
    beam_diagram,
)
