"""What water, dirt and time leave on a surface."""

from __future__ import annotations

import numpy as np

from infra_gis.synth.dice import Dice
from infra_gis.synth.surfaces.noise import Field, blob, blurred, fractal, ramp, streaks
from infra_gis.synth.surfaces.surface import Surface, colour, planes


def add_weathering(dice: Dice, surface: Surface) -> None:
    """Moss, lichen or dirt, in patches or in runs."""
    size = surface.size
    field = fractal(dice, size, dice.spread(30, size), 1, dice(0.6, 0.95))
    if dice.chance(0.4):
        field = 0.6 * field + streaks(dice, size, dice.spread(3, 25), dice.spread(60, 300))
    cover = ramp(field, dice(-0.3, 1.2), dice.spread(0.4, 2.5))
    growth = colour(dice(0.08, 0.28), dice(0, 0.5), dice.choice([dice(0.1, 0.4)] * 3 + [dice(0.6, 0.9)]))
    surface.paint(cover * dice(0.25, 0.8), growth)
    surface.label("Weathering", blurred(cover, 3) > 0.25)


def add_wet_spot(dice: Dice, surface: Surface, where: Field | None = None) -> None:
    size = surface.size
    if where is None:
        where = blob(dice, size, size * dice.spread(0.05, 0.4), dice(1, 4), dice(0.05, 0.2))
    cover = blurred(where, dice.spread(0.8, 6))
    surface.albedo *= 1 - cover * planes(dice(0.12, 0.42) * np.array([dice(0.85, 1), 1, 1.05]))
    surface.label("Wetspot", cover > 0.5)


def add_efflorescence(dice: Dice, surface: Surface, where: Field | None = None) -> None:
    size = surface.size
    if where is None:
        where = blob(dice, size, size * dice.spread(0.05, 0.3), dice(1, 6))
    crust = fractal(dice, size, 16, 1, 0.75) + streaks(dice, size, 4, 40)
    cover = ramp(blurred(where, dice(1.5, 5)) * (1 + 0.3 * crust), 0.15, 0.7)
    surface.paint(cover * dice(0.4, 0.9), colour(0.12, dice(0, 0.12), dice(0.82, 0.98)))
    surface.height += cover * (0.5 + 0.2 * crust)
    surface.label("Efflorescence", cover > 0.35)


def rust_colours(dice: Dice, size: int) -> Field:
    """Scale in shades from dark brown to orange."""
    dark = planes(colour(dice(0.02, 0.07), dice(0.3, 0.6), dice(0.14, 0.35)))
    bright = planes(colour(dice(0.045, 0.085), dice(0.5, 0.8), dice(0.4, 0.72)))
    return dark + (bright - dark) * ramp(fractal(dice, size, 24, 1, 0.8), dice(-2, 0), 3)


def add_rust(dice: Dice, surface: Surface, where: Field | None = None) -> None:
    size = surface.size
    if where is None:
        where = blob(dice, size, size * dice.spread(0.03, 0.2), dice(1, 8))
    cover = ramp(blurred(where, dice(1, 4)) * (1 + 0.25 * fractal(dice, size, 16, 1, 0.8)), 0.1, 0.8)
    surface.paint(cover * dice(0.55, 0.95), rust_colours(dice, size))
    surface.label("Rust", cover > 0.4)


def add_blemishes(dice: Dice, surface: Surface) -> None:
    """Pores, specks and flecks too slight to be a defect."""
    field = fractal(dice, surface.size, dice.spread(2, 20), 1, dice(0.4, 0.8))
    cover = ramp(field, dice(1.4, 2.8), dice(0.15, 0.6))
    slight = 0.3 if cover.mean() > 0.02 else 0.65
    surface.albedo *= 1 - cover * dice(-0.3, slight)
    surface.height -= cover * dice(0, 1)
