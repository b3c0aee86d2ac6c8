"""What crowds a working drawing's views: call-outs, section marks, notes, bars and bearing pads."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry, Polygon

from infra_gis.geometry.templates.deck import Surface
from infra_gis.io.pdf_canvas import Pen
from infra_gis.synth.drawings.annotation import chain, leader, phrase
from infra_gis.synth.drawings.furniture import Edge
from infra_gis.synth.drawings.scene import Material, Scene


def _mark(s: Scene, x: float, y: float) -> None:
    """A letter in a circle, alone or on the arrow of a cutting plane."""
    r, size = s.r, s.letters * s.r(0.7, 1.2)
    if r.chance(0.6):
        corners = np.array([(-1.6, 0), (1.6, 0), (0, 1.7 * r.sign())]) * size
        s.fill([corners[:, :: r.sign()] + (x, y)], 0)
    s.body(shapely.Point(x, y).buffer(size, quad_segs=4))
    s.text(r.choice("ABCD12345"), (x, y - 0.4 * s.letters))


def _paragraph(s: Scene, x: float, y: float) -> None:
    r, lines = s.r, s.r.randint(1, 4)
    if r.chance(0.3):
        s.body(
            shapely.box(
                x - 0.5 * s.letters, y - 0.5 * s.letters, x + 9 * s.letters, y + lines * 1.3 * s.letters
            )
        )
    for line in range(lines):
        s.text(phrase(r, 2).upper(), (x, y + 1.3 * line * s.letters), align=0)


def crowd(s: Scene, outline: Geometry) -> None:
    """Marks over and around any view."""
    r, (left, bottom, right, top) = s.r, outline.bounds
    corners = shapely.get_coordinates(shapely.segmentize(outline, (right - left) / 12))

    def near(letters: float) -> np.ndarray:
        return np.asarray(corners[r.randrange(len(corners))] + r.arrays.normal(0, letters * s.letters, 2))

    for _ in range(r.choice((0, 0, 0, 1, 2, 4))):
        at = near(3)
        if not outline.buffer(s.letters).contains(shapely.Point(at)):
            _mark(s, *at)
    for _ in range(r.choice((0, 0, 1, 2, 4))):
        _paragraph(
            s,
            r(left - 8 * s.letters, right),
            r.choice((top + r(0.8, 5) * s.letters, bottom - r(6, 9) * s.letters)),
        )
    for _ in range(r.choice((0, 0, 2, 5, 10))):
        target = near(0.3)
        leader(s, target, target + np.array([r(-4, 4), r.sign() * r(1.5, 6)]) * s.letters)
    for _ in range(r.choice((0, 0, 0, 1, 3))):  # a comb of leaders to a row of bars
        (x, y), end = near(0.3), r.choice((top + r(1, 4) * s.letters, bottom - r(1, 4) * s.letters))
        places = x + np.arange(r.randint(3, 5)) * r(0.3, 0.7) * s.letters
        s.segments([[(at, y), (at, end)] for at in places] + [[(x, end), (x + 5 * s.letters, end)]])
    for _ in range(r.choice((0, 0, 0, 1, 2))):  # what a detail shows
        at, size = shapely.Point(near(0.3)), r(0.2, 0.8) * (top - bottom)
        s.outline(at.buffer(size, cap_style=r.choice(("round", "square"))), r.choice((s.dashed(), None)))
    for _ in range(r.choice((0, 0, 2, 4))):
        x, y = near(1)
        s.text(phrase(r, 2), (x, y), r.choice((0, 0, 0, 90)))
    if r.chance(0.2):  # a chain close to the outline, with no gap at its feet
        level = r.choice((bottom - r(0.6, 1.5) * s.letters, top + r(0.6, 1.5) * s.letters))
        stops = sorted([left, right, *(r(left, right) for _ in range(r.randint(0, 3)))])
        chain(s, stops, level, [(top + bottom) / 2] * len(stops))


def lettering_inside(s: Scene, void: Polygon) -> None:
    r, (left, bottom, right, top) = s.r, void.bounds
    for _ in range(r.randint(1, 5)):
        at = (r(left, right), r(bottom, top))
        if r.chance(0.5):
            leader(s, (at[0] + r(-2, 2) * s.letters, r.choice((bottom, top))), at)
        elif r.chance(0.5):
            chain(s, [bottom, top], at[0], [at[0] + r(-3, 3) * s.letters] * 2, vertical=True)
        else:
            s.text(phrase(r), at, r.choice((0, 90)))
    if r.chance(0.2):  # ballast or a duct on the floor
        x = r(left, right)
        s.body(
            shapely.box(x, bottom, x + r(0.2, 0.4) * (right - left), bottom + 0.3 * (top - bottom)) & void,
            s.material(),
        )


def pads(s: Scene, outline: Geometry) -> None:
    """Thin bearings directly under the soffit, and sometimes the seat that they lie on."""
    r, (left, bottom, right, top) = s.r, outline.bounds
    height = max(r(0.03, 0.1), 2.5 * s.px)
    material = replace(s.material(r.choice(("hatch", "hatch", "solid", "none", "tone"))), pitch=r(3, 7))
    pen = r.choice((s.style.light, s.style.heavy))
    band = outline & shapely.box(left, bottom - 1, right, bottom + 0.3 * (top - bottom))
    under = shapely.affinity.translate(band, 0, -height) - outline
    seat = []
    for foot in shapely.get_parts(band):
        start, low, end, _ = foot.bounds if foot.area else (0, 0, 0, 0)
        stops = np.linspace(start, end, 2 + int((end - start) / r(0.7, 2.5)))
        gap = r(0.01, 0.12)
        for a, b in pairwise(stops):
            pad = under & shapely.box(a + gap, low - height, b - gap, low + 0.02 * (b - a))
            Scene(s.canvas, r, replace(s.style, fine=pen), s.px, s.origin).body(pad, material, pen)
        seat += [(start - 0.3, low - height), (end + 0.3, low - height)] if foot.area else []
    if seat and r.chance(0.5):
        seat.sort()
        base = bottom - r(0.4, 1.5)
        s.line([*seat, (seat[-1][0], base), (seat[0][0], base)], pen, closed=True)


def end_wall(s: Scene, outline: Geometry, surface: Surface) -> None:
    """The bars of a diaphragm or back wall behind the girders."""
    r, (left, bottom, right, _) = s.r, outline.bounds
    low = bottom - r(0, 1)
    s.segments([[surface.below(x, 0.1), (x, low)] for x in np.arange(left, right, r(0.2, 0.6))])
    s.segments([surface.ceiling(left, right, depth)[::2] for depth in np.arange(0.4, -bottom, r(0.2, 0.4))])
    if r.chance(0.5):
        s.segments([[surface.below(x, 0.1), (x, low)] for x in (left, right)], s.style.heavy)


def mats(s: Scene, outline: Geometry, surface: Surface, depths: Sequence[float]) -> None:
    """Layers of bars along a slab, drawn as boldly as its outline."""
    r, (left, _, right, _) = s.r, outline.bounds
    pen = r.choice((s.style.heavy, Pen(1.5 * s.style.heavy.width), s.style.light))
    if r.chance(0.5):
        s.outline(outline.buffer(-r(0.06, 0.12), join_style="mitre"), pen)
        depths = depths[:1] if r.chance(0.3) else ()
    for depth in depths:
        s.line(surface.ceiling(left + 0.05, right - 0.05, depth), pen)
        if r.chance(0.7):
            places = np.arange(left + 0.1, right, max(r(0.12, 0.3), 4 * s.px))
            places = places[np.abs(np.sin(places * r(0.3, 1))) > r.choice((0, 0, 0.8))]
            s.dots([surface.below(x, depth + pen.width * s.px) for x in places], 1.5 + pen.width)


def cast_on(s: Scene, surface: Surface, half: float, material: Material, pen: Pen) -> None:
    """Kerbs, footways or barriers in one pour with the deck, so that no line parts them from it."""
    r, height = s.r, s.r.choice((s.r(0.2, 0.45), s.r(0.2, 0.45), s.r(0.7, 1)))
    widths = [r(0.3, 0.6), min(r(1.2, 2.3), half / 2)][: 1 + (height < 0.5)]
    for tip in (-half, half):
        edge, width = Edge(s, surface, tip, material), r.choice(widths)
        side = [(0, 0), (0, height), (width - r(0.02, 0.15), height), (width, 0)]
        sunk = -1.2 * pen.width * s.px
        s.paint(Polygon(edge.points([(0, sunk), *side, (width, sunk)])), material)
        s.line(edge.points([(0, 2 * sunk), *side]), pen)
        if height < 0.5 and r.chance(0.7):
            edge.railing(0.1, height)
        if r.chance(0.3):  # its stirrup
            s.line(
                edge.points(
                    [
                        (0.06, -0.15),
                        (0.06, height - 0.06),
                        (width - 0.15, height - 0.06),
                        (width - 0.06, -0.15),
                    ]
                ),
                pen,
            )


def shear_keys(s: Scene, outline: Geometry, joints: Sequence[float]) -> None:
    """The chamfers and grouted keys of box beams."""
    r, (_, bottom, _, top) = s.r, outline.bounds
    size = r(0.02, 0.05)
    for x in joints:
        s.line([(x - size, bottom), (x, bottom + size), (x + size, bottom)], s.style.heavy)
        s.body(shapely.box(x - size / 2, top - r(0.15, 0.35), x + size / 2, top - 0.05) & outline, Material())
