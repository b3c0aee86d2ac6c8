"""Dimension chains, leaders, axes and titles."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import pairwise

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import Geometry

from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings.scene import Scene

WORDS = (
    *("SECTION", "DECK", "slab", "GIRDER", "BEAM", "parapet", "asphalt", "TYP.", "bearing", "C35/45", "A-A"),
    *(
        "Querschnitt",
        "Kappe",
        "Achse",
        "viga",
        "laje",
        "poutre",
        "tablier",
        "#5 @ 12",
        "1:50",
        "VARIES",
        "2.5%",
    ),
)


def phrase(r: Dice, most: int = 3) -> str:
    return " ".join(r.choices(WORDS, k=r.randint(1, most)))


def notate(metres: float, notation: str) -> str:
    """A length as an office prints it.

    >>> [notate(1.175, notation) for notation in ("spaced", "comma", "feet")]
    ['1 175', '117,5', '3\\'-10 1/4"']
    """
    if notation == "feet":
        feet, eighths = divmod(round(metres / 0.0254 * 8), 96)
        fraction = f" {Fraction(eighths % 8, 8)}" if eighths % 8 else ""
        return (f"{feet}'-" if feet else "") + f'{eighths // 8}{fraction}"'
    millimetres = round(metres * 1000)
    return {
        "mm": f"{millimetres}",
        "spaced": f"{millimetres:,}".replace(",", " "),
        "cm": f"{millimetres / 10:g}",
        "comma": f"{millimetres / 10:g}".replace(".", ","),
        "m": f"{millimetres / 1000:.3f}",
        "raised": f"{millimetres // 10 / 100:.2f}" + ["", *"¹²³456789"][millimetres % 10],
    }[notation]


def _tick(s: Scene, tip: ArrayLike, towards: ArrayLike, kind: str, zoom: float = 1.0) -> None:
    along = np.asarray(towards) / (np.hypot(*np.asarray(towards)) + 1e-9) * s.letters * 0.6 * zoom
    across, point = np.array([-along[1], along[0]]), np.asarray(tip)
    barbs = [point + along + 0.25 * across, point, point + along - 0.25 * across]
    if kind == "arrow":
        s.fill([barbs], s.style.fine.grey)
    elif kind == "open":
        s.line(barbs)
    elif kind == "dot":
        s.dots(point, s.style.letters * 0.25)
    else:
        s.line([point - 0.4 * (along + across), point + 0.4 * (along + across)], s.style.light)


def chain(
    s: Scene, stops: Sequence[float], at: float, feet: Sequence[float], *, vertical: bool = False
) -> None:
    """A dimension chain along a line, with an extension line from each stop's foot."""
    order = slice(None, None, -1 if vertical else 1)
    along = np.array([1.0, 0.0])[order]
    over = s.letters * 0.3
    s.segments(
        [
            [(x, foot)[order], (x, at + np.sign(at - foot) * over)[order]]
            for x, foot in zip(stops, feet, strict=True)
        ]
    )
    for start, end in pairwise(stops):
        outside = end - start < 1.5 * s.letters
        reach = 1.2 * s.letters if outside and len(stops) == 2 else 0
        s.line([(start - reach, at)[order], (end + reach, at)[order]])
        for x, sign in ((start, 1), (end, -1)):
            _tick(s, (x, at)[order], along * sign * (-1 if outside else 1), s.style.tick)
        middle = (start + end) / 2 + 2 * reach * s.r.choice((-1, 0, 1))
        where = (middle, at + (-0.6 if vertical else 0.6) * over)[order]
        s.text(notate(end - start, s.style.notation), where, 90 if vertical else 0)


def leader(s: Scene, target: ArrayLike, end: ArrayLike) -> None:
    r, start, knee = s.r, np.asarray(target), np.asarray(end)
    bold = r.chance(0.15)
    s.line([start, knee], replace(s.style.fine, width=s.style.heavy.width * 2) if bold else None)
    _tick(s, start, knee - start, r.choice(("arrow", "dot", "open")), 2.2 if bold else 1)
    side = np.sign(knee[0] - start[0])
    s.line([knee, knee + np.array([side * s.letters * r(1, 7), 0])])
    s.text(phrase(r), knee + np.array([0, 0.2 * s.letters]), align=float(side < 0))


def _stops(s: Scene, corners: np.ndarray, axis: int, most: int) -> np.ndarray:
    """Some corners, the two outermost among them, sorted and clear of each other along an axis."""
    chosen = corners[s.r.arrays.permutation(len(corners))[:most]]
    kept = list(corners[[corners[:, axis].argmin(), corners[:, axis].argmax()]])
    for point in chosen:
        if all(abs(point[axis] - other[axis]) > (1.3 - 0.7 * axis) * s.letters for other in kept):
            kept.append(point)
    return np.array(sorted(kept, key=lambda point: point[axis]))


def dimension(s: Scene, outline: Geometry, headroom: float) -> None:
    """Chains on up to four sides of a shape, and thicknesses across it."""
    r, (left, bottom, right, top) = s.r, outline.bounds
    corners = shapely.get_coordinates(shapely.simplify(outline, 2 * s.px))
    gap = r.choice((0, r(0.2, 0.6) * s.letters, r(0.2, 0.6) * s.letters, None))
    for edge, sign, axis in ((top + headroom * r(0, 1), 1, 0), (bottom, -1, 0), (left, -1, 1), (right, 1, 1)):
        at = edge
        for most in r.choice(((), (), (0,), (0,), (14,), (5,), (14, 0), (14, 4, 0))):
            at += sign * s.letters * r(1.2, 2.6)
            points = _stops(s, corners, axis, most // (1 + 2 * axis))
            feet = (
                points[:, 1 - axis] + sign * gap if gap is not None else [at - sign * s.letters] * len(points)
            )
            chain(s, list(points[:, axis]), at, list(feet), vertical=bool(axis))
    for _ in range(r.choice((0, 0, 1, 2, 4, 7))):
        axis = r.randint(0, 1)
        at = r(bottom, top) if axis == 0 else r(left, right)
        probe = [(left, at), (right, at)] if axis == 0 else [(at, bottom), (at, top)]
        cuts = np.unique(shapely.get_coordinates(outline & shapely.LineString(probe))[:, axis])
        if len(cuts) > 1:
            first = r.randrange(len(cuts) - 1)
            stops = list(cuts[first : first + r.choice((2, 2, 3))])
            chain(s, stops, at, [at] * len(stops), vertical=bool(axis))


def _dimension_feet(s: Scene, outline: Geometry, axes: Sequence[float]) -> None:
    """The width of some soffits, close under them, so that the lines make a small box on the girder."""
    r, (left, bottom, right, top) = s.r, outline.bounds
    drop, share = s.letters * r(0.9, 2.2), r(0.4, 1)
    band = outline & shapely.box(left, bottom, right, 0.85 * bottom + 0.15 * top)
    feet = sorted(foot.bounds for foot in shapely.get_parts(band) if foot.area)
    if r.chance(0.5):
        stops = [(left, top), *((x, low) for start, low, end, _ in feet for x in (start, end)), (right, top)]
        chain(s, [x for x, _ in stops], bottom - drop, [y for _, y in stops])
        return
    for start, low, end, _ in feet:
        if r.chance(0.2):
            s.text(phrase(r, 1), ((start + end) / 2, low - 1.1 * s.letters))
        elif len(axes) == 1 or r.chance(share):
            chain(s, [start, end], low - drop, [low, low])


def annotate(s: Scene, outline: Geometry, axes: Sequence[float], headroom: float) -> None:
    """Everything that is written on and around a view."""
    r, (left, bottom, right, top) = s.r, outline.bounds
    if r.chance(0.88):
        dimension(s, outline, headroom)
    if axes and r.chance(0.4):
        _dimension_feet(s, outline, axes)
    pen = r.choice((s.dashed(centre=True), s.dashed(centre=True), s.dashed(), s.style.fine))
    for x in [*([(left + right) / 2] if r.chance(0.5) else []), *(axes if r.chance(0.4) else [])]:
        s.line([(x, top + s.letters * r(0.5, 4)), (x, bottom - s.letters * r(0.5, 3))], pen)
    if r.chance(0.12):
        y = r(bottom, top)
        s.line([(r(left, (left + right) / 2), y), (r((left + right) / 2, right + s.letters), y)], pen)
    corners = shapely.get_coordinates(shapely.segmentize(outline, (right - left) / 10))
    for _ in range(r.choice((0, 0, 0, 1, 2, 4, 9))):
        target = corners[r.randrange(len(corners))] + [0, r(-0.5, 0.5) * s.letters]
        leader(
            s, target, target + np.array([r(-7, 7) * r.choice((1, 1, 2.5)), r.sign() * r(1.5, 5)]) * s.letters
        )
    for _ in range(r.choice((0, 0, 1, 3))):
        s.text(phrase(r, 1), (r(left, right), r(bottom, top + 2 * s.letters)), r.choice((0, 0, 90)))
    if r.chance(0.25):
        x, y = r(left, right), top + r(0.3, 1.5) * s.letters
        s.line(
            [(x, y), (x - 0.4 * s.letters, y + 0.6 * s.letters), (x + 0.4 * s.letters, y + 0.6 * s.letters)],
            closed=True,
        )
        s.text(f"{r(2, 400):.2f}", (x, y + 0.8 * s.letters))
    if r.chance(0.5):
        x, y = (
            (left + right) / 2,
            r.choice((bottom - r(4, 7) * s.letters, top + headroom + r(3, 5) * s.letters)),
        )
        s.text(phrase(r), (x, y), zoom=r(1, 1.7))
        s.segments(
            [
                [(x - 3 * s.letters, y - d * s.letters), (x + 3 * s.letters, y - d * s.letters)]
                for d in (0.3, 0.5)
            ][: r.randint(0, 2)]
        )
