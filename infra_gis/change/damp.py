"""Areas that have become darker in a way that neither calibration nor the scanner's place explains."""

from __future__ import annotations

import numpy as np

from infra_gis.change.blobs import Blob, grow_blob
from infra_gis.change.fields import Surface
from infra_gis.change.pursuit import pursue
from infra_gis.change.pyramid import BUMP_SCORE, Pyramid, Seed
from infra_gis.model.frame import Floats

LEAST_DARKENING = 0.12
"""In log intensity. Wetting takes a fifth to a half of what masonry and concrete return."""

CONTRAST = 4.0
"""Times that an area must be darker than the surface around it is restless."""

SMALLEST = 0.06
"""Metres, of the widest circle within it, as a radius: less is a joint that is seen from another side."""

RIM = 0.12
"""Metres to either side of the edge, within which much of the darkening must happen. Light that falls off
with range and angle does so more slowly."""


def _is_damp(surface: Surface, blob: Blob) -> bool:
    """Whether it is dark enough, and most of its rim is sharp for no other reason."""
    assert surface.old_tone is not None
    chart, darkening = blob.chart, float(np.median(blob.depths[blob.inside]))
    if blob.radius < max(SMALLEST, 2.5 * chart.pixel) or darkening < max(
        LEAST_DARKENING, CONTRAST * blob.unrest
    ):
        return False
    width = max(min(RIM, blob.radius), 3 * chart.pixel)
    inner, outer, sigma = blob.band(-width, 0), blob.band(0, width), width / chart.pixel / 1.5
    rim = (blob.outside > 0) & (blob.outside < 1.5 * chart.pixel) & chart.seen
    if rim.sum() < 8:
        return False

    def step(values: Floats) -> Floats:
        within, without = (chart.mean(values, side + 1e-9, sigma)[0][rim] for side in (inner, outer))
        return within - without

    # An old stain, or a place lit otherwise in the earlier epoch, shows in the earlier tones by themselves.
    old = step(surface.old_tone[blob.cells])
    # Where a station's shadow begins, the points thin out as the light changes.
    earlier, later = (
        step(np.log(counts / surface.cells.areas[blob.cells]))
        for counts in surface.cells.counts[blob.cells].T
    )
    excused = 0.5 * np.maximum(old, 0) + 0.3 * np.maximum(np.abs(later - earlier) - 0.1, 0)
    return bool(
        np.mean(step(blob.depths) - excused > 0.3 * darkening) > 0.65 and np.median(old) < 0.6 * darkening
    )


def find_damp(surface: Surface, pyramid: Pyramid) -> list[tuple[Blob, float]]:
    patches = []

    def examine(seed: Seed) -> tuple[Floats, bool]:
        centre = pyramid.levels[seed.level].nodes.xyz[seed.node][None]
        blob = grow_blob(surface, pyramid, seed, 0.4) if seed.size < -LEAST_DARKENING / 2 else None
        if blob is None or not _is_damp(surface, blob):
            return centre, False
        patches.append((blob, abs(seed.score) / BUMP_SCORE))
        taken = blob.cells[blob.band(-np.inf, 2 * blob.chart.pixel + 0.15 * blob.radius)]
        pyramid.blank(taken)
        return surface.cells.xyz[taken[:: len(taken) // 100 + 1]], True

    pursue(pyramid, examine)
    return patches
