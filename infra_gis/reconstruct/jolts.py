"""A stabiliser's shifts, where the pictures cannot tell them from the camera's own moves.

That is so for a camera that looks straight down through a plain lens. Every depth rests on the distances
between views, and is then as wrong as they are. The sign is a way that no vehicle could have driven.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from infra_gis.errors import InputError
from infra_gis.model.frame import Floats
from infra_gis.reconstruct.placement import as_complex

ACCELERATION = 2.0
"""Metres a second squared that a vehicle or a walker usually stays below."""

JOLTED = 0.01
"""The share of a step by which the usual view may lie off a smooth way. At twice this, depths err by 15%."""


def check_way(name: str, runs: Sequence[tuple[Floats, Floats]]) -> None:
    """``runs`` hold cameras and their seconds. Jolts only along the way are faults of the times."""
    jolts = []
    for cameras, seconds in runs:
        steps, gaps = np.diff(as_complex(cameras)), np.diff(seconds)
        chords = steps[:-1] + steps[1:]
        off = 2 * (steps[:-1] / chords - gaps[:-1] / (gaps[:-1] + gaps[1:]))
        jolts.append(np.abs([off.real, off.imag]) - ACCELERATION * gaps[:-1] * gaps[1:] / np.abs(chords))
    if np.median(np.hstack(jolts), axis=1).min() > JOLTED:
        raise InputError(
            f"{name}: its picture jumps from frame to frame as no camera could move, so depths would be "
            "wrong; film with stabilisation off, or tilt the camera 30° from straight down"
        )
