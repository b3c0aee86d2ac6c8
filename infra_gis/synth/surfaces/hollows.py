"""Where material is missing: cavities, spalls with their reinforcement, and potholes."""

from __future__ import annotations

import math

import cv2
import numpy as np

from infra_gis.synth.drawings.dice import Dice
from infra_gis.synth.surfaces.materials import add_stones, concrete, masonry
from infra_gis.synth.surfaces.noise import (
    Field,
    blob,
    blurred,
    depth_inside,
    fractal,
    heading,
    perlin,
    ramp,
    stroked,
)
from infra_gis.synth.surfaces.surface import Surface, colour, planes
from infra_gis.synth.surfaces.weather import add_rust, rust_colours

LEAST_CAVITY = 12
"""Pixels. Smaller regions of the noise are dropped, since nobody would label them."""


def add_cavities(dice: Dice, surface: Surface) -> None:
    """Air voids where layers of Perlin noise pass a threshold, and at times a large one with sharp edges."""
    size, found = surface.size, np.zeros((surface.size,) * 2, bool)
    for _ in range(dice.randint(1, 3)):
        layer = perlin(
            dice, size, dice.spread(10, 50), dice.randint(2, 32), dice(0.6, 0.9), dice.choice((1.5, 2))
        )
        found |= layer > dice(2, 2.7)
    if dice.chance(0.35):
        found |= blob(dice, size, dice.spread(6, 22), dice(1, 2.5), 0.2) > 0.5
    _, regions, stats, _ = cv2.connectedComponentsWithStats(found.view(np.uint8))
    found &= (stats[:, cv2.CC_STAT_AREA] >= LEAST_CAVITY)[np.asarray(regions)]
    inside = depth_inside(found)
    surface.height -= np.sqrt(inside) * dice(1, 3.5)
    surface.albedo *= 1 - ramp(inside, 0, dice(1, 3)) * dice(0.15, 0.65)
    surface.label("Cavity", found)


def _break_out(dice: Dice, surface: Surface, cover: Field, core: Surface, depth: float) -> None:
    size = surface.size
    if dice.chance(0.75):
        add_stones(dice, core, dice.spread(3, 18), dice(0.2, 1), dice(0.08, 0.35))
    core.height += fractal(dice, size, dice.spread(10, 50), 1, dice(0.45, 0.65)) * dice.spread(1, 6)
    wall = ramp(depth_inside(cover), 0, dice.spread(1, 16))
    core.albedo *= 1 - dice(0, 0.5) * ramp(fractal(dice, size, 40, 2), 0.3, 1.5)
    surface.paint(cover, core.albedo)
    surface.height += cover * (wall * (core.height - depth) - surface.height)
    surface.hide(cover > 0.5)


def _add_bars(dice: Dice, surface: Surface, spall: Field) -> None:
    size, rows = surface.size, np.argwhere(spall > 0.5)
    width, angle = dice.spread(2.5, 15), dice.choice([0, math.pi / 2, dice(0, math.pi)]) + dice.gauss(0, 0.05)
    bare = ramp(depth_inside(spall) + 4 * fractal(dice, size, 30, 4), dice(2, 6), 1.5) * spall
    for turn in range(dice.randint(1, 2)):
        along, across = heading(angle + turn * math.pi / 2), heading(angle + (turn + 1) * math.pi / 2)
        spacing, ends = width * dice(4, 12), rows.mean(axis=0)[::-1] + np.outer((-size, size), along)
        lines = [ends + place * spacing * across + dice.arrays.normal(0, 3, (2, 2)) for place in range(-4, 5)]
        cover = stroked(size, lines if dice.chance(0.7) else lines[4:5], width) * bare
        if rusty := dice.chance(0.75):
            add_rust(dice, surface, blurred(cover, width / 2) * dice(0.3, 1.2))
        steel = (
            rust_colours(dice, size) * dice(0.5, 1) if rusty else colour(0.07, dice(0, 0.3), dice(0.12, 0.4))
        )
        surface.paint(cover, steel)
        ribs = np.sin(np.tensordot(along[::-1], np.indices((size, size)), 1) * 8 / width).astype(np.float32)
        surface.height += cover * (np.sqrt(depth_inside(cover) * width) * 0.7 + ribs * width * dice(0, 0.05))
        surface.label("ExposedRebars", cover > 0.5)
        surface.label("Rust", (cover > 0.5) & rusty)
        width *= dice(0.6, 1)


def add_spall(dice: Dice, surface: Surface) -> None:
    size = surface.size
    radius = size * dice.spread(0.08, 0.48)
    cover = blob(dice, size, radius, dice.spread(1, 7), dice(0.08, 0.22))
    for _ in range(dice.choice((0, 0, 1, 3))):
        cover = np.maximum(cover, blob(dice, size, radius * dice(0.15, 0.7), dice(1, 4)))
    core = (masonry if dice.chance(0.08) else concrete)(dice, size)
    if dice.chance(0.4):  # the same concrete, only broken
        core.albedo *= planes(surface.albedo.mean(axis=(1, 2)) / core.albedo.mean(axis=(1, 2)))
    core.albedo *= dice(0.55, 1.15)
    _break_out(dice, surface, cover, core, dice.spread(1.5, 20))
    surface.label("Spalling", cover > 0.5)
    if radius > 25 and cover.max() > 0.5 and dice.chance(0.5):
        _add_bars(dice, surface, cover)


def add_pothole(dice: Dice, surface: Surface) -> None:
    size = surface.size
    outline = blob(dice, size, size * dice.spread(0.07, 0.35), dice(1, 3), 0.1)
    cover = ramp(blurred(outline, 5) + 0.06 * fractal(dice, size, 12, 2), 0.45, 0.08)
    core = concrete(dice, size)
    core.albedo *= planes(colour(0.09, dice(0, 0.25), dice(0.45, 1)))
    _break_out(dice, surface, cover, core, dice(5, 25))
    if dice.chance(0.3):
        water = ramp(depth_inside(cover) + 2 * fractal(dice, size, 20, 3), dice(5, 12), 1.5) * cover
        surface.paint(water * 0.9, colour(dice.choice((0.09, 0.58)), dice(0, 0.3), dice(0.3, 0.8)))
        surface.height += water * (float(surface.height.min()) / 2 - surface.height)
    surface.label("Pothole", cover > 0.5)
