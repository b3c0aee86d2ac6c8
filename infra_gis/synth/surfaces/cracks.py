"""Fractal cracks, from a hairline to an open gap, and what gathers beside them."""

from __future__ import annotations

import math

import numba
import numpy as np
from scipy.spatial import Voronoi

from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.noise import (
    Field,
    Points,
    blurred,
    chord,
    evenly,
    fractal,
    heading,
    jagged,
    ramp,
    wobble,
)
from infra_gis.synth.surfaces.surface import Surface, colour, planes
from infra_gis.synth.surfaces.weather import add_efflorescence, add_rust, add_wet_spot

LABEL_RADIUS = 1.0
"""Pixels. A hairline is labelled this far to each side, as people label one, so that its mask is unbroken."""

SMOOTH_SHARE = 0.3
"""Of the cracks, those that run nearly straight. Without them a network takes a clean break for a cable."""

HALO = 14
"""Pixels from a crack's edge within which its stains lie."""


@numba.njit(cache=True)
def _stamp(outside: Field, radii: Field, points: Points, radius: Points) -> None:
    """Keep for each pixel the least distance to a disc's edge, and that disc's radius."""
    size = len(outside)
    for index in range(len(points)):
        x, y = points[index]
        reach = radius[index] + (HALO if index % 6 == 0 else 3)
        for row in range(max(int(y - reach), 0), min(int(y + reach) + 2, size)):
            for column in range(max(int(x - reach), 0), min(int(x + reach) + 2, size)):
                distance = math.sqrt((row - y) ** 2 + (column - x) ** 2) - radius[index]
                if distance < outside[row, column]:
                    outside[row, column], radii[row, column] = distance, radius[index]


def _routes(dice: Dice, surface: Surface, width: float) -> list[tuple[Points, float, bool]]:
    """Each crack's centre line, its width, and whether it runs out."""
    size, roughness, finest = surface.size, dice(0.05, 0.26), max(2.5, width * dice(0.4, 1.5))
    if dice.chance(SMOOTH_SHARE):
        roughness, finest = dice(0.03, 0.14), max(finest, dice.spread(8, 60))
    if surface.weak_lines and dice.chance(0.75):
        main = surface.weak_lines[0]
        if dice.chance(0.6):  # else the mortar has parted cleanly from the bricks
            main = jagged(dice, evenly(main, dice(6, 14)), dice(0.03, 0.16), finest)
    else:
        main = jagged(dice, chord(dice, size, dice(0.3, 0.9)), roughness, finest, dice(0.25, 1))
    routes = [(main, width, dice.chance(0.4))]
    for _ in range(dice.choice((0, 0, 0, 1, 1, 2, 3))):
        parent, parent_width, _ = dice.choice(routes)
        start = parent[dice.randrange(len(parent))]
        end = start + heading(dice(0, 2 * math.pi)) * size * dice.spread(0.1, 0.7)
        branch = jagged(dice, np.array([start, end]), roughness, finest, 0.7)
        routes.append((branch, max(parent_width * dice(0.3, 1), 0.6), True))
    if (
        surface.material != "masonry"
        and width < 6
        and dice.chance(0.3 if surface.material == "asphalt" else 0.08)
    ):
        cells = Voronoi(dice.arrays.uniform(-0.3, 1.3, (dice.randint(15, 90), 2)) * size)
        edges = (cells.vertices[ends] for ends in cells.ridge_vertices if min(ends) >= 0)
        near = [edge for edge in edges if np.abs(edge - size / 2).max() < 0.8 * size and dice.chance(0.8)]
        routes += [(jagged(dice, edge, roughness, finest), width * dice(0.5, 1), False) for edge in near]
    return routes


def add_cracks(dice: Dice, surface: Surface) -> None:
    size = surface.size
    width = dice.spread(*dice.choice([(0.6, 2), (0.8, 3), (1.2, 6), (2, 9), (4, 16), (6, 36)]))
    if surface.material == "masonry" and dice.chance(0.5):
        width = surface.joint * dice.spread(0.3, 1.8)
    if surface.material in ("asphalt", "masonry"):
        width = max(
            width, dice(1.2, 3), surface.grain * dice(0.3, 0.9)
        )  # a hairline is lost among stones and joints
    outside, radii = np.full((size, size), HALO, np.float32), np.zeros((size, size), np.float32)
    uneven = dice(0.05, 0.45)
    for route, route_width, runs_out in _routes(dice, surface, width):
        points = evenly(route)
        swell = wobble(dice, len(points), dice.spread(30, 250) * max(route_width / 3, 1))
        radius = route_width / 2 * np.exp(uneven * swell)
        if runs_out:
            radius *= np.linspace(1, 0.03, len(points)) ** 0.4
        _stamp(outside, radii, points, radius)
    grit = fractal(dice, size, max(3, width), 1, 0.7)
    outside += grit * np.minimum(radii, 4) * dice(0, 0.25)
    if surface.grain:  # stones stand out into it
        outside += radii * (surface.albedo[1] / surface.albedo[1].mean() - 1).clip(-0.5, 1)
    _stain(dice, surface, outside)
    if dice.chance(0.4) and width >= 2:  # the edges have broken away, which would hide a hairline
        reach = ramp(fractal(dice, size, dice.spread(8, 40), 2), dice(-0.5, 1), 1.5) * min(
            1.5 + width * dice(0.3, 1), 9
        )
        chips = ramp(reach - outside, 0, 1) * (reach > 0.3)
        surface.albedo *= 1 + chips * (dice(-0.2, 0.3) + 0.05 * grit)
        surface.height -= chips * (dice(0.3, 1.5) + 0.3 * grit)
    cover = ramp(-outside, -0.5, 1) * np.minimum(2 * radii, 1)
    if width > 4 and (surface.material == "asphalt" or dice.chance(0.3)):  # its edges crumble and slope
        cover = blurred(cover, width * dice(0.05, 0.2))
    if width > 5 and dice.chance(0.3):  # light falls on one of its walls
        shift = np.round(heading(dice(0, 2 * math.pi)) * width * dice(0.2, 0.5)).astype(int)
        cover *= 1 - dice(0.3, 0.8) * blurred(1 - np.roll(cover, shift.tolist(), (0, 1)), 1)
    depth = dice(0.25, 0.9) if width < 2 and surface.material != "masonry" else dice(0.45, 1)
    darkness = depth * (1 + dice(0.05, 0.3) * fractal(dice, size, dice.spread(8, 60), 2, 0.7))
    if dice.chance(0.4):  # debris lies in it
        darkness *= 1 - dice(0.2, 0.7) * ramp(grit, dice(0, 1), 0.8)
    surface.albedo *= 1 - cover * darkness.clip(0.15, 0.96) * (
        1 - planes(colour(0.08, dice(0, 0.6), dice(0, 0.15)))
    )
    surface.height -= blurred(cover, 0.6) * np.minimum(radii, 5) * dice(0, 1.5)
    surface.label("Crack", (outside < np.maximum(LABEL_RADIUS - radii, 0.3)) & (radii > 0.12))


def _stain(dice: Dice, surface: Surface, outside: Field) -> None:
    kind = dice.random()
    if kind > 0.45:
        return
    reach = dice(3, HALO - 5) * (1 + 0.5 * fractal(dice, surface.size, 50, 4)).clip(0, 1.5)
    beside = ramp(reach - outside, 0, 2)
    if kind < 0.25:
        surface.albedo *= 1 - dice(-0.12, 0.25) * blurred(beside * ramp(-outside, -HALO, HALO), 2)
    else:
        dice.choice([add_wet_spot, add_wet_spot, add_efflorescence, add_efflorescence, add_rust])(
            dice, surface, beside
        )
