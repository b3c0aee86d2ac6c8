"""Pens, patterns and lettering for one view, drawn in metres."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from numpy.typing import ArrayLike
from shapely import Geometry

from infra_gis.io.pdf_canvas import FONTS, PdfCanvas, Pen, text_width
from infra_gis.model.sheet import Array
from infra_gis.synth.dice import Dice

PATTERNS = {"none": 42, "hatch": 22, "dashed": 7, "cross": 3, "stipple": 12, "tone": 11, "solid": 3}
"""How often each way of showing cut material is used."""

MAX_MARKS = 2500
"""Dots or strokes in one pattern, which bounds the time that a view takes."""


@dataclass(frozen=True)
class Material:
    """How cut material is shown: a pattern with its pitch in pixels, over a grey tone."""

    pattern: str = "none"
    tone: float = 1.0
    pitch: float = 8.0
    degrees: float = 45.0


@dataclass(frozen=True)
class Style:
    """One office's habits. Sizes are in pixels. A ``busy`` one crowds its views as working drawings do."""

    heavy: Pen
    light: Pen
    fine: Pen
    font: str | None
    letters: float
    tick: str
    notation: str
    halo: bool
    busy: bool = False

    @classmethod
    def random(cls, r: Dice, size: float) -> Style:
        """A style for views whose sections are about ``size`` pixels across."""
        zoom = min(max(size / 190, 0.6), 2.0)
        heavy = Pen(max(0.6, r.spread(0.7, 3.0) * zoom), r(0.2, 0.7) if r.chance(0.12) else 0.0)
        light = Pen(max(0.5, heavy.width * r.choice((1, r(0.35, 0.8), r(0.35, 0.8)))), heavy.grey)
        fine = Pen(max(0.5, light.width * r(0.5, 1.1)), r(0.2, 0.6) if r.chance(0.25) else 0.0)
        return cls(
            heavy,
            light,
            fine,
            None if r.chance(0.25) else r.choice(FONTS),
            r.spread(7, 22) * zoom,
            r.choice(("slash", "arrow", "arrow", "open", "dot")),
            r.choice(("mm", "mm", "cm", "m", "comma", "spaced", "raised", "feet")),
            r.chance(0.15),
        )


def rings_of(geometry: Geometry) -> list[Array]:
    polygons = [part for part in shapely.get_parts(geometry) if part.geom_type == "Polygon"]
    return [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygons)] if polygons else []


class Scene:
    """A view on a canvas. ``px`` is the size of a pixel in metres."""

    def __init__(self, canvas: PdfCanvas, r: Dice, style: Style, px: float, origin: ArrayLike):
        self.canvas, self.r, self.style, self.px = canvas, r, style, px
        self.origin = np.asarray(origin, float)
        self.letters = style.letters * px

    def rarely(self, probability: float) -> bool:
        """Whether to draw something that only a busy style has."""
        return self.style.busy and self.r.chance(probability)

    def place(self, points: ArrayLike) -> Array:
        return np.asarray(points, float) / self.px + self.origin

    def line(self, points: ArrayLike, pen: Pen | None = None, *, closed: bool = False) -> None:
        self.canvas.lines([self.place(points)], pen or self.style.fine, closed=closed)

    def segments(self, segments: ArrayLike, pen: Pen | None = None) -> None:
        if np.size(segments):
            self.canvas.segments(self.place(segments), pen or self.style.fine)

    def dots(self, points: ArrayLike, diameter: float) -> None:
        centres = np.reshape(points, (-1, 1, 2))
        self.segments(centres + np.array([[0, 0], [0.1 * self.px, 0]]), Pen(diameter, self.style.fine.grey))

    def fill(self, rings: Iterable[ArrayLike], grey: float) -> None:
        self.canvas.fill([self.place(ring) for ring in rings], grey)

    def outline(self, geometry: Geometry, pen: Pen | None = None) -> None:
        self.canvas.lines(
            [self.place(ring) for ring in rings_of(geometry)], pen or self.style.light, closed=True
        )

    def dashed(self, *, centre: bool = False) -> Pen:
        dash = self.style.letters * self.r(0.4, 1.0)
        pattern = (2.5 * dash, dash / 3, dash / 5, dash / 3) if centre else (dash, dash / 2)
        return replace(self.style.fine, dash=pattern)

    def material(self, pattern: str | None = None) -> Material:
        r = self.r
        pattern = pattern or r.choices(list(PATTERNS), list(PATTERNS.values()))[0]
        tinted = pattern == "tone" or (pattern != "none" and r.chance(0.25))
        tone = r(0, 0.4) if pattern == "solid" else r(0.55, 0.94) if tinted else 1.0
        pitch = max(2.5 * self.style.fine.width, self.style.letters * r.spread(0.22, 1.3), 3)
        return Material(pattern, tone, pitch, r.sign() * r.choice((45, 45, 45, 60, 30)))

    def body(self, geometry: Geometry, material: Material | None = None, pen: Pen | None = None) -> None:
        """A solid that hides what lies behind it."""
        self.paint(geometry, material or Material())
        self.outline(geometry, pen)

    def paint(self, geometry: Geometry, material: Material) -> None:
        if not (rings := rings_of(geometry)):
            return
        self.fill(rings, material.tone)
        if material.pattern == "stipple":
            self._stipple(geometry, material.pitch * self.px)
        elif material.pattern in ("hatch", "dashed", "cross"):
            with self.canvas.clipped([self.place(ring) for ring in rings]):
                self._hatch(geometry.bounds, material)

    def _hatch(self, bounds: Sequence[float], material: Material) -> None:
        left, bottom, right, top = bounds
        run = (top - bottom) / np.tan(np.radians(material.degrees))
        x = np.arange(left - abs(run), right + abs(run), 1.4 * material.pitch * self.px)[:MAX_MARKS]
        lines = np.stack([np.c_[x, np.full_like(x, bottom)], np.c_[x + run, np.full_like(x, top)]], axis=1)
        if material.pattern == "dashed":
            self.segments(lines[1::2], self.dashed())
            lines = lines[::2]
        self.segments(lines)
        if material.pattern == "cross":
            self.segments(np.stack([lines[:, ::-1, 0], lines[:, :, 1]], axis=2))

    def _stipple(self, geometry: Geometry, pitch: float) -> None:
        bounds, rng = np.reshape(geometry.bounds, (2, 2)), self.r.arrays
        count = min(int(np.prod(bounds[1] - bounds[0]) / pitch**2 * self.r(0.6, 2.5)), 3 * MAX_MARKS)
        points = rng.uniform(bounds[0], bounds[1], (count, 2))
        points = points[shapely.contains_xy(geometry, *points.T)][:MAX_MARKS]
        self.dots(points, self.style.fine.width * self.r(1, 1.6))
        if self.r.chance(0.7):
            stones = points[:: self.r.randint(5, 14), None]
            corners = stones + rng.normal(0, self.r(1.2, 3) * self.px, (len(stones), 3, 2))
            self.segments(np.stack([corners, np.roll(corners, 1, axis=1)], axis=2))

    def text(
        self, text: str, at: ArrayLike, degrees: float = 0, *, zoom: float = 1, align: float = 0.5
    ) -> None:
        """Lettering above a point: centred on it, or from it with ``align`` 0."""
        style, size = self.style, self.letters * zoom
        along = np.array([np.cos(np.radians(degrees)), np.sin(np.radians(degrees))])
        axes = np.array([along, [-along[1], along[0]]])
        width = text_width(text, style.font, size) if style.font else 0.62 * size * len(text)
        start = np.asarray(at) - align * width * along
        if style.halo:
            self.fill(
                [start + np.array([(0, 0), (width, 0), (width, 0.8 * size), (0, 0.8 * size)]) @ axes], 1
            )
        if style.font:
            self.canvas.text(text, self.place(start), style.font, size / self.px, style.fine.grey, degrees)
            return
        # Stroke fonts, handwriting and ideographs all look alike to a network that does not read.
        cells = np.array([i for i, letter in enumerate(text) if letter != " "])
        strokes = self.r.arrays.integers(0, 3, (len(cells), self.r.randint(3, 6), 2, 2)) * [0.22, 0.38]
        strokes[..., 0] += 0.62 * cells[:, None, None]
        self.segments(
            start + strokes * size @ axes,
            replace(
                style.fine,
                width=min(
                    style.light.width,
                    size / self.px / (6 if style.busy and style.light is style.fine else 11),
                ),
            ),
        )
