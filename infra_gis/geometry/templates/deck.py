"""Girders joined under one slab, with cantilevers, haunches and crossfall."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from infra_gis.geometry.profile import Part, Point, Profile, Ring
from infra_gis.geometry.templates.parameters import Values

STEEPEST_HAUNCH = 4.0
"""Rise over run. A steeper one is part of the web."""

Face = list[tuple[float, float]]
"""A girder's right face from the top down, as distance from its axis and height above its soffit."""


class Surface:
    """The top of the deck: two slopes that meet at a crown, through the origin."""

    def __init__(self, p: Values):
        self.crown = p["crown_offset"]
        self._left, self._right = p["crossfall_left"] / 100, -p["crossfall_right"] / 100
        self._peak = self.crown * (self._left if self.crown > 0 else self._right)

    def below(self, x: float, depth: float) -> Point:
        run = x - self.crown
        return x, self._peak + run * (self._left if run < 0 else self._right) - depth

    def ceiling(self, left: float, right: float, depth: float) -> Ring:
        """A line that follows the surface at one depth, left to right."""
        return [self.below(x, depth) for x in (left, min(max(self.crown, left), right), right)]


class Seat:
    """Where one girder sits under the surface, and its two outer faces from the slab down."""

    def __init__(self, p: Values, surface: Surface, axis: float):
        self.p, self.surface, self.axis = p, surface, axis
        self._level = surface.below(axis, p["depth"])[1]
        self._slope = p["soffit_slope"] / 100
        self.left: Ring = []
        self.right: Ring = []

    def above(self, x: float, height: float) -> Point:
        return x, self._level + self._slope * (x - self.axis) + height


@dataclass(frozen=True)
class Void:
    """A void as its upper and its lower edge, both left to right, with the same end points."""

    roof: Ring
    floor: Ring

    def ring(self) -> Ring:
        return self.roof + self.floor[-2:0:-1]


@dataclass(frozen=True)
class Girder:
    """The cross-section of one girder.

    Attributes
    ----------
    reach
        Half the girder's width where it meets the slab.
    face
        Its outer face below that point.
    voids
        Its voids, left to right, once it is seated.
    role
        ``split`` divides the section into a deck and girders; the others keep it as one member.
    """

    reach: Callable[[Values], float]
    face: Callable[[Values], Face]
    voids: Callable[[Seat], list[Void]] = lambda seat: []
    role: Literal["split", "deck", "girder"] = "split"

    def __call__(self, p: Values) -> Profile:
        surface = Surface(p)
        seats, half = self._seats(p, surface)
        tips = surface.below(-half, -p["edge_rise_left"]), surface.below(half, -p["edge_rise_right"])
        start, end = p["edge_width_left"] - half, half - p["edge_width_right"]
        p.room("the raised edges are wider than the deck", end - start)
        top = [tips[1], *surface.ceiling(start, end, 0.0)[::-1], tips[0]]
        p.room("crown_offset lies outside the deck", half - abs(surface.crown))
        outer = top + _cantilever(p, tips[0], seats[0].left[0], "flange_thickness")
        slab, voids, girders = list(outer), [], []
        for number, seat in enumerate(seats, 1):
            own = self.voids(seat)
            underside = seat.left + seat.right[::-1]
            if number < len(seats):
                beyond = _bay(p, surface, seat.right[0][0], seats[number].left[0][0])
            else:
                beyond = _cantilever(p, tips[1], seat.right[0], "flange_thickness_right")[::-1]
            outer += underside + beyond
            slab += [underside[0], *(point for void in own for point in void.roof), underside[-1], *beyond]
            inside = [point for void in own for point in void.floor]
            girders.append(Part(f"Girder {number}", "girder", [underside + inside[::-1]]))
            voids += [void.ring() for void in own]
        rings = [outer, *voids]
        if self.role == "split":
            parts = [Part("Deck", "deck", [slab]), *girders]
        else:
            parts = [Part("Deck" if self.role == "deck" else "Girder 1", self.role, rings)]
        return Profile(rings, parts, p.clearances)

    def _seats(self, p: Values, surface: Surface) -> tuple[list[Seat], float]:
        own = [p.of_girder(number + 1) for number in range(p.count("girders"))]
        reaches = [self.reach(q) for q in own]
        axes = [p["cantilever_left"] + reaches[0]]
        for q in own[:-1]:
            axes.append(axes[-1] + q["girder_spacing"])
        half = (axes[-1] + reaches[-1] + p["cantilever_right"]) / 2
        inner, outer = p["slab_thickness"] + _haunch_height(p, "haunch"), p["flange_root_thickness"]
        seats = []
        for index, (q, reach, axis) in enumerate(zip(own, reaches, axes, strict=True)):
            seat, face = Seat(q, surface, axis - half), self.face(q)
            for side, sign, is_outer in ((seat.left, -1, index == 0), (seat.right, 1, index == len(own) - 1)):
                points = [seat.above(seat.axis + sign * x, height) for x, height in face]
                if self.role == "deck":  # a slab has no web: its cantilever runs to the top of its side
                    root = points[0]
                else:
                    x, y = surface.below(seat.axis + sign * reach, outer if is_outer else inner)
                    fault = "the slab or flange is too thick for the girder's depth"
                    root = x, points[0][1] + p.room(fault, y - points[0][1])
                side += [root, *points]
            seats.append(seat)
        return seats, half


def _haunch_height(p: Values, haunch: str) -> float:
    height, length = f"{haunch}_height", f"{haunch}_length"
    p.room(f"{height} is over {STEEPEST_HAUNCH:g} times {length}", STEEPEST_HAUNCH * p[length] - p[height])
    return p[height]


def _cantilever(p: Values, corner: Point, root: Point, thickness: str) -> Ring:
    """The underside of a cantilever, from under its top corner to the start of its haunch."""
    tip = corner[0]
    end = tip, corner[1] - p[thickness]
    length = abs(root[0] - tip)
    clear = p.room("cantilever_haunch_length exceeds a cantilever", length - p["cantilever_haunch_length"])
    share = clear / length if length > 0 else 1.0
    rise = _haunch_height(p, "cantilever_haunch")
    p.room("cantilever_haunch_height exceeds flange_root_thickness", p["flange_root_thickness"] - rise)
    return [end, (tip + share * (root[0] - tip), end[1] + share * (root[1] + rise - end[1]))]


def _bay(p: Values, surface: Surface, left: float, right: float) -> Ring:
    """The underside of the slab between two girders."""
    gap = p.room("girder_spacing is less than a girder's width", right - left)
    flat = p.room("haunch_length exceeds half the gap between girders", gap - 2 * p["haunch_length"])
    middle = (left + right) / 2
    return surface.ceiling(middle - flat / 2, middle + flat / 2, p["slab_thickness"])
