"""A pothole's edge, deepest place and hidden walls, without the bias that noise and shadows give each."""

from __future__ import annotations

import numpy as np

from infra_gis.pavement import grids
from infra_gis.pavement.grids import Image, Mask
from infra_gis.pavement.rims import Patch, radius

VOTE, FILLED = 0.8, 0.1
"""Pixels over which points vote on an edge, and the weight of a pixel that has no point of its own."""

WIDE = 20.0
"""Times the smoothing that a floor's radius is, from which noise adds in full to its greatest depth."""

STEEPER = 0.75
"""The quantile of the walls seen that stands for a hidden one. It is the steep walls that hide."""

SHADOW = 0.3
"""The share of a hollow's radius by which a gap in the scan may reach beyond it, and be its hidden wall."""


def edged(patch: Patch, low: Mask, body: Mask) -> Mask:
    """Where most of a body's points are ``low``, with its hidden walls. Closing a ragged edge only adds."""
    votes = grids.mean_near(low, np.where(patch.known, 1, FILLED), VOTE)
    kept = grids.without_holes((body & (votes > 0.5)) | hidden_walls(patch, body))
    return grids.touching(kept, core) if (core := kept & grids.shrink(body, 2)).any() else body


def greatest_depth(depths: Image, floor: Mask, sigma: float) -> float:
    """The deepest of many noisy places reads too deep.

    One that half of the pixels choose and the other half measure reads about as much too shallow. A small
    floor has few places to choose from, and smoothing takes as much from it as noise adds.
    """
    if not floor.any():
        return 0.0
    black = np.indices(depths.shape).sum(0) % 2 == 0
    one, other = (grids.mean_near(depths, half, sigma)[floor] for half in (black, ~black))
    crossed = (one[other.argmax()] + other[one.argmax()]) / 2
    share = min(radius(floor) / sigma / WIDE, 1) ** 2 / 2
    return float(share * crossed + (1 - share) * grids.blur(depths, sigma)[floor].max())


def hidden_walls(patch: Patch, body: Mask) -> Mask:
    return grids.touching(~patch.seen & patch.within & grids.grow(body, SHADOW * radius(body)), body)


def with_hidden_walls(patch: Patch, depths: Image, body: Mask) -> Image:
    """Depths in which the walls that were not seen take the shape of those that were.

    The ramp that fills a gap follows the line of sight over the rim, so the wall lies somewhere below it.
    """
    if not (hidden := hidden_walls(patch, body)).any() or not (seen := body & patch.known).any():
        return depths
    inward = grids.distance_to(~(body | hidden))
    steps, step = np.unique(np.rint(inward[seen]), return_inverse=True)
    wall = [np.quantile(depths[seen][step == each], STEEPER) for each in range(len(steps))]
    return np.where(hidden, np.maximum(depths, np.interp(inward, steps, wall)), depths)
