"""Areas that have become darker in a way that neither calibration nor the scanner's place explains."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infra_gis.change.blobs import Blob, grow_blob, take_out
from infra_gis.change.fields import Surface
from infra_gis.change.pursuit import pursue
from infra_gis.change.pyramid import Pyramid, Seed
from infra_gis.geometry.voxels import Integers
from infra_gis.measure.lines import clusters
from infra_gis.model.frame import Floats

LEAST_DARKENING = 0.14
"""In log intensity. Wetting takes a fifth to a half of what masonry and concrete return."""

CONTRAST = 4.0
"""Times that an area must be darker than the surface around it is restless."""

SMALLEST = 0.06
"""Metres, of the widest circle within it, as a radius: less is a joint that is seen from another side."""

WIDE, WIDE_SCORE = 1.5, 20.0
"""Square metres, and standard errors, of a patch that is found against the whole scene."""

RIM = 0.12
"""Metres to either side of the edge, within which much of the darkening must happen. Light that falls off
with range and angle does so more slowly."""


def _is_damp(surface: Surface, blob: Blob) -> bool:
    """Whether it is dark enough, and most of its rim is sharp for no other reason."""
    assert surface.tone is not None and surface.old_tone is not None
    chart, darkening = blob.chart, float(np.median(blob.depths[blob.inside]))
    if blob.radius < max(SMALLEST, 2 * chart.pixel) or darkening < max(
        LEAST_DARKENING, CONTRAST * blob.unrest
    ):
        return False
    width = max(min(RIM, blob.radius), 3 * chart.pixel)
    inner, outer, sigma = blob.band(-width, 0), blob.band(0, width), width / chart.pixel / 1.5
    rim = blob.rim & chart.seen
    tones = surface.tone.values[blob.cells]
    if rim.sum() < 8 or np.median(tones[~blob.inside]) - np.median(tones[blob.inside]) < 0.6 * darkening:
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


def _is_wide(surface: Surface, pyramid: Pyramid, blob: Blob) -> bool:
    """No window has vouched for such a patch, so it must stand far out of the noise by itself."""
    cells = blob.cells[blob.inside]
    weights = pyramid.cells.weights[cells]
    score = blob.depths[blob.inside] @ weights / np.sqrt(weights.sum())
    return bool(score > WIDE_SCORE and surface.cells.areas[cells].sum() > WIDE)


def _wide_seeds(pyramid: Pyramid) -> Iterator[tuple[Seed, Integers]]:
    """Patches too wide for any window to see their rim, from being darker than the scene as a whole."""
    number = min(2, len(pyramid.levels) - 1)
    level = pyramid.levels[number]
    nodes, seen = level.nodes, level.nodes.weights > 0
    if not seen.any():
        return
    dark = np.flatnonzero(
        seen & (nodes.values < np.percentile(nodes.values[seen], 65) - 1.3 * LEAST_DARKENING)
    )
    node_of = pyramid.node_of(np.arange(len(pyramid.cells.xyz)), number)
    for members in (dark[group] for group in clusters(nodes.xyz[dark], 1.6 * level.spacing)):
        if len(members) * level.spacing**2 > WIDE:
            places = nodes.xyz[members]
            middle = members[np.linalg.norm(places - places.mean(0), axis=1).argmin()]
            yield Seed(0.0, number, int(middle), -1.0, -1.0, None), np.flatnonzero(np.isin(node_of, members))


def find_damp(surface: Surface, pyramid: Pyramid) -> list[tuple[Blob, float]]:
    patches = []

    def examine(seed: Seed, known: Integers | None = None) -> tuple[Floats, bool]:
        blob = grow_blob(surface, pyramid, seed, 0.4, known) if seed.size < -LEAST_DARKENING / 2 else None
        if blob is None:
            return pyramid.levels[seed.level].nodes.xyz[seed.node][None], False
        if not _is_damp(surface, blob) or (known is not None and not _is_wide(surface, pyramid, blob)):
            return surface.cells.xyz[blob.cells[blob.inside][::8]], False
        patches.append((blob, blob.peak / max(LEAST_DARKENING, CONTRAST * blob.unrest)))
        return take_out(surface, pyramid, blob, 2 * blob.chart.pixel + 0.15 * blob.radius), True

    for seed, known in _wide_seeds(pyramid):
        examine(seed, known)
    pursue(pyramid, examine)
    return patches
