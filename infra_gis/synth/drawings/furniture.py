"""What a drawing shows on top of the load-bearing section: surfacing, caps, parapets and traffic."""

from __future__ import annotations

import numpy as np
import shapely
from numpy.typing import ArrayLike

from infra_gis.geometry.templates.deck import Surface
from infra_gis.synth.drawings.scene import Material, Scene


class Edge:
    """One edge of a deck. Points are given as distance inward from the tip and height over the surface."""

    def __init__(self, s: Scene, surface: Surface, tip: float, material: Material):
        self.s, self.surface, self.tip, self.material = s, surface, tip, material

    def points(self, points: ArrayLike) -> list[tuple[float, float]]:
        inward = -np.sign(self.tip)
        return [self.surface.below(self.tip + inward * x, -height) for x, height in np.asarray(points)]

    def body(self, points: ArrayLike, material: Material | None = None) -> None:
        pen = self.s.style.heavy if self.material.degrees > 0 else self.s.style.light
        self.s.body(shapely.Polygon(self.points(points)), material or self.material, pen)

    def block(
        self, x: float, y: float, width: float, height: float, material: Material | None = None
    ) -> None:
        self.body([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], material)

    def railing(self, x: float, y: float) -> None:
        r = self.s.r
        width, height = r.spread(0.03, 0.2), r(0.6, 1.3)
        self.block(x, y, width, height, Material(tone=r.choice((1, 1, 0.8, 0))))
        for level in np.linspace(height, 0.3, r.randint(0, 3)):
            self.block(
                x + r.choice((-0.02, width)), y + level - 0.05, width + 0.04, r(0.05, 0.15), Material()
            )

    def barrier(self, x: float, y: float, skirt: float = 0.0) -> float:
        r = self.s.r
        base, top, height = r(0.36, 0.55), r(0.14, 0.28), r(0.7, 1.15)
        face = [(base, 0), (base, r(0.05, 0.18)), (top + 0.05, r(0.25, 0.45)), (top, height)]
        back = (
            [(-0.12, height * 0.9), (-0.12, -skirt), (0, -skirt), (0, 0)]
            if skirt
            else [(r(0, 0.06), height), (0, 0)]
        )
        self.body(np.array([*face, *back]) + np.array([x, y]))
        if r.chance(0.25):
            self.railing(x + 0.05, y + height)
        return x + base

    def cap(self, thickness: float) -> float:
        r = self.s.r
        width, height, over, drop = r(0.5, 2.0), r(0.14, 0.32), r(0.15, 0.4), thickness + r(-0.03, 0.3)
        self.body(
            [(0, 0), (width, 0), (width - 0.02, height), (-over, height + 0.03), (-over, -drop), (0, -drop)]
        )
        if r.chance(0.3):  # the seal, and an anchor in the kerb
            self.s.line(self.points([(0.05, 0.03), (width, 0.03)]), self.s.style.light)
            self.block(width - 0.15, 0.03, 0.15, 0.6 * height, Material(tone=r(0, 0.5)))
        if r.chance(0.8):
            self.railing(r(-over, 0), height + 0.03)
        if r.chance(0.4):
            self.railing(width * 0.7, height)
        return width

    def footway(self) -> float:
        r = self.s.r
        start, height = r.choice((0, 0, -r(0.1, 0.7))), r(0.18, 0.5)
        width = r(0.9, 1.7)
        self.block(start, 0, width, height)
        if r.chance(0.6):
            cells, floor = r.randint(1, 3), r.choice((0, 0.06))
            for cell in range(cells):
                pitch = (width - 0.15) / cells
                self.block(
                    start + 0.15 + cell * pitch, floor, pitch - 0.13, height - 0.08 - floor, Material()
                )
        self.barrier(start, height) if r.chance(0.25) else self.railing(start + r(0, 0.1), height)
        return start + width

    def furnish(self, kind: str, thickness: float) -> float:
        """Draw one kind of edge, and return how far inward it reaches."""
        r = self.s.r
        if kind == "barrier":
            return self.barrier(r.choice((0, 0, 0.05)), 0, thickness + r(0, 0.2) if r.chance(0.2) else 0)
        if kind == "cap":
            return self.cap(thickness)
        if kind == "footway":
            return self.footway()
        if kind == "kerb":
            width, height = r(0.2, 0.7), r.choice((r(0.12, 0.35), r(0.6, 1.1)))
            self.block(0, 0, width, height)
            if height < 0.5:
                self.railing(0.08, height)
            return width
        return 0.0


def _surfacing(s: Scene, surface: Surface, left: float, right: float) -> float:
    r, below = s.r, surface.ceiling(left, right, 0.0)
    total, camber = 0.0, r(0.03, 0.012 * (right - left) + 0.03) if r.chance(0.3) else 0.0
    for _ in range(r.choice((1, 1, 1, 2, 2, 3))):
        total += r(0.035, 0.15) if total == 0 else r(0.03, 0.08)
        above = surface.ceiling(left, right, -total)
        above[1] = (above[1][0], above[1][1] + camber)
        pattern = r.choice(("none", "none", "none", "none", "solid", "tone", None))
        pen = s.style.heavy if r.chance(0.4) else s.style.light
        s.body(shapely.Polygon(below + above[::-1]), s.material(pattern), pen)
        below = above
    return total


def _traffic(s: Scene, x: float, y: float, height: float) -> None:
    r = s.r
    if r.chance(0.5):
        half = r(0.8, 1.2)
        s.outline(shapely.box(x - half, y + 0.4, x + half, y + height).buffer(0.1, quad_segs=3), s.style.fine)
        for side in (-0.7, 0.7):
            s.body(shapely.box(x + side * half - 0.13, y, x + side * half + 0.13, y + 0.5), s.material())
    else:
        arrow = (
            np.array([(0, 0), (2, 3), (0.7, 3), (0.7, 6), (-0.7, 6), (-0.7, 3), (-2, 3)]) * s.letters * 0.3
        )
        s.fill([arrow + np.array([x, y + r(0, 1)])], 0)


def _wheel(s: Scene, x: float, height: float) -> None:
    """A wheel load, spread through the surfacing."""
    half = s.r(0.15, 0.35)
    s.outline(shapely.box(x - half, height, x + half, height + s.r(0.15, 0.5)), s.style.heavy)
    s.segments([[(x + side * half, height), (x + side * (half + height), 0)] for side in (-1, 1)], s.dashed())


def furnish(s: Scene, surface: Surface, half: float, thickness: float, material: Material) -> float:
    """Draw what the deck carries, and return its rough height."""
    r = s.r
    if half < 1.9:
        if half > 0.8 and s.rarely(0.3):
            width, height, own = r(0.15, 0.35), r(0.12, 0.3), s.material()
            for tip in (-half, half):
                Edge(s, surface, tip, own).block(0, 0, width, height)
            return height
        if r.chance(0.35):
            height = _surfacing(s, surface, -half, half)
            if r.chance(0.3):
                _wheel(s, r(-0.4, 0.4) * half, height)
        return 0.0
    kind = r.choice(
        ("barrier", "barrier", "barrier", "cap", "cap", "cap", "footway", "footway", "kerb", "none", "none")
    )
    own = material if r.chance(0.35) else s.material()
    if s.rarely(0.25):  # a footway on one side only, as where a view joins two halves
        Edge(s, surface, r.sign() * half, own).block(0, 0, min(r(1.2, 2.3), half / 2), r(0.2, 0.4))
    state, reach = r.getstate(), []
    for tip in (-half, half):
        if r.chance(0.9):
            r.setstate(state)  # both edges alike
        reach.append(Edge(s, surface, tip, own).furnish(kind, thickness) if r.chance(0.97) else 0.0)
    height = (
        _surfacing(s, surface, reach[0] - half, half - reach[1])
        if r.chance(0.7) and sum(reach) < 1.8 * half
        else 0
    )
    if half > 6 and r.chance(0.3):
        Edge(s, surface, -0.3, own).barrier(0, 0)
    if r.chance(0.15):
        for x in (-half / 3, half / 3):
            _traffic(s, x, surface.below(x, -height)[1], r(1.3, 2.5))
    return 0.0 if kind == "none" else 1.2
