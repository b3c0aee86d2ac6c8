"""Where material is missing: cavities, spalls with their reinforcement, and potholes."""

from __future__ import annotations

import math

import cv2
import numpy as np

from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.materials import add_stones, concrete, masonry
from infra_gis.synth.surfaces.noise import (
    Field,
    blob,
    blurred,
    chord,
    depth_inside,
    fractal,
    heading,
    jagged,
    perlin,
    ramp,
    rounded,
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


def _roughen(dice: Dice, core: Surface) -> None:
    if dice.chance(0.75):
        add_stones(dice, core, dice.spread(3, 24), dice(0.2, 1), dice(0.08, 0.35))
    if dice.chance(0.35):  # crushed into lumps, with dark gaps between them
        lumps = np.abs(fractal(dice, core.size, dice.spread(25, 90), 3, 0.4))
        core.height += np.sqrt(lumps) * dice(4, 16)
        core.albedo *= 1 - dice(0.2, 0.85) * ramp(-lumps, -dice(0.1, 0.4), 0.1) * ramp(
            fractal(dice, core.size, 60, 15), -0.5, 1
        )
    core.height += fractal(dice, core.size, dice.spread(10, 60), 1, dice(0.4, 0.65)) * dice.spread(1, 9)
    core.albedo *= 1 - dice(0, 0.8) * ramp(fractal(dice, core.size, 50, 2), dice(0, 1), dice(0.3, 1.5))


def _break_out(dice: Dice, surface: Surface, cover: Field, core: Surface, depth: float) -> None:
    wall = ramp(depth_inside(cover), 0, 1 + depth * dice(0, 1))
    surface.paint(cover, core.albedo)
    surface.height += cover * (wall * (core.height - depth) - surface.height)
    surface.hide(cover > 0.5)


def _add_bars(dice: Dice, surface: Surface, spall: Field, radius: float) -> None:
    size, rows = surface.size, np.argwhere(spall > 0.5)
    width = max(radius * dice.spread(0.025, 0.3), 2.5)
    angle = dice.choice([0, math.pi / 2, dice(0, math.pi)]) + dice.gauss(0, 0.05)
    bare = ramp(depth_inside(spall) + 4 * fractal(dice, size, 30, 4), dice(0, 6), 1.5) * spall
    scale, rusty = fractal(dice, size, 16, 2) * dice(0, 0.13), dice.chance(0.6)
    bent = dice.spread(3, 50)
    steel = rust_colours(dice, size) * dice(0.3, 1)
    if not rusty:
        steel = planes(colour(0.05, dice(0, 0.35), dice.spread(0.1, 0.45))) * (1 + scale)
    for turn in range(dice.randint(1, 2)):
        along, across = heading(angle + turn * math.pi / 2), heading(angle + (turn + 1) * math.pi / 2)
        spacing, ends = width * dice.spread(3, 12), rows.mean(axis=0)[::-1] + np.outer((-size, size), along)
        lines = [
            ends + place * spacing * across + dice.arrays.normal(0, bent, (2, 2)) for place in range(-4, 5)
        ]
        lines = [rounded(jagged(dice, line, bent / 700, size / 3)) for line in lines]
        straight = stroked(size, lines if dice.chance(0.7) else lines[4:5], width)
        cover = ramp(blurred(straight, width / 4) + scale, 0.45, 0.2) * bare
        if rusty and dice.chance(0.6):
            add_rust(dice, surface, blurred(cover, width / 2) * dice(0.3, 1.2))
        surface.paint(cover, steel)
        ribs = np.sin(np.tensordot(along[::-1], np.indices((size, size)), 1) * 8 / width).astype(np.float32)
        bulge = np.sqrt(depth_inside(cover) * width) * dice(0.3, 0.8) + ribs * width * dice(0, 0.04)
        surface.height += cover * (blurred(surface.height, 5) + bulge - surface.height)
        surface.label("ExposedRebars", cover > 0.5)
        surface.label("Rust", (cover > 0.5) & rusty)
        width = max(width * dice(0.4, 1), 2.5)


def _spall_outline(dice: Dice, surface: Surface, radius: float) -> Field:
    """Patches anywhere, or a ragged band along a crack or a corner."""
    size, kind = surface.size, dice.random()
    if kind < 0.3:
        line = surface.masks.get("Crack")
        if line is None or not line.any():
            line = stroked(size, [chord(dice, size)], 2) > 0.5
        reach = radius * (dice(0, 0.35) + 0.3 * fractal(dice, size, size / 3, 3, dice(0.45, 0.65)))
        return ramp(reach - depth_inside(~line), 2, 1)
    cover = blob(dice, size, radius, dice.spread(1, 7), dice(0.08, 0.25))
    for _ in range(dice.choice((0, 0, 1, 3))):
        cover = np.maximum(cover, blob(dice, size, radius * dice(0.15, 0.7), dice(1, 4)))
    return cover


def add_spall(dice: Dice, surface: Surface) -> None:
    """Concrete that has broken away, or a coat of render that has come off it."""
    size = surface.size
    radius, shallow = size * dice.spread(0.12, 0.7), dice.chance(0.3)
    cover = _spall_outline(dice, surface, radius)
    core = (masonry if dice.chance(0.12) else concrete)(dice, size)
    if dice.chance(0.4):  # the same material, only broken
        core.albedo *= planes(surface.albedo.mean(axis=(1, 2)) / core.albedo.mean(axis=(1, 2)))
    core.albedo *= dice.choice([dice(0.55, 1.2)] * 4 + [dice(0.2, 0.55)])
    if shallow:  # it comes off in layers
        layer = ramp(depth_inside(cover) + 8 * fractal(dice, size, 50, 2), dice(0, 15), 1)
        core.albedo *= 1 + dice(-0.35, 0.15) * layer
        core.height += fractal(dice, size, 20, 1) * dice(0, 1) - layer * dice(0, 3)
    else:
        _roughen(dice, core)
    _break_out(dice, surface, cover, core, dice(1, 5) if shallow else dice.spread(2, 25))
    surface.label("Spalling", cover > 0.5)
    if cover.max() > 0.5 and dice.chance(0.2 if shallow else 0.7):
        _add_bars(dice, surface, cover, radius)


def add_pothole(dice: Dice, surface: Surface) -> None:
    size = surface.size
    outline = blob(dice, size, size * dice.spread(0.07, 0.35), dice(1, 3), 0.1)
    cover = ramp(blurred(outline, 5) + 0.06 * fractal(dice, size, 12, 2), 0.45, 0.08)
    core = concrete(dice, size)
    core.albedo *= planes(colour(0.09, dice(0, 0.25), dice(0.45, 1)))
    _roughen(dice, core)
    _break_out(dice, surface, cover, core, dice(5, 25))
    if dice.chance(0.3):
        water = ramp(depth_inside(cover) + 2 * fractal(dice, size, 20, 3), dice(5, 12), 1.5) * cover
        surface.paint(water * 0.9, colour(dice.choice((0.09, 0.58)), dice(0, 0.3), dice(0.3, 0.8)))
        surface.height += water * (float(surface.height.min()) / 2 - surface.height)
    surface.label("Pothole", cover > 0.5)
