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

SURE = 9.0
"""Standard errors by which an area must be darker as a whole. Its outline was drawn to suit the noise too."""

BRIGHTER = 2.4
"""Standard errors by which one window in fifty grows brighter between sound scans."""

GLOSS = 0.3
"""Of its intensity as written. A patch of a few cells that keeps less is a glossy thing at another angle."""

SMALLEST = 0.06
"""Metres, of the widest circle within it, as a radius: less is a joint that is seen from another side."""

WIDE, WIDE_SCORE = 1.5, 15.0
"""Square metres, and standard errors, of a patch that is found against the whole scene."""

RIM = 0.12
"""Metres to either side of the edge, within which much of the darkening must happen. Light that falls off
with range and angle does so more slowly."""


def _is_damp(surface: Surface, blob: Blob) -> bool:
    """Whether it is dark enough, and most of its rim is sharp for no other reason."""
    assert surface.tone is not None and surface.old_tone is not None
    chart, darkening = blob.chart, float(np.median(blob.depths[blob.inside]))
    small = blob.radius < max(SMALLEST, 2 * chart.pixel)
    raw, around = (
        np.median(surface.cells.tones[blob.cells[part]], 0) for part in (blob.inside, ~blob.inside)
    )
    glossy = 0 < raw[1] * around[0] < GLOSS * raw[0] * around[1] and blob.stoutness(surface) < 3.5
    if small or glossy or darkening < max(LEAST_DARKENING, CONTRAST * blob.unrest):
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
    sharp = np.mean(step(blob.depths) - excused > 0.3 * darkening) > 0.65
    # A rim that was there before bounds another material, whose tone changes in its own way with the view.
    return bool(sharp and -0.4 < np.median(old) / darkening < 0.6)


def _wide_seeds(pyramid: Pyramid) -> Iterator[tuple[Seed, Integers]]:
    """Patches too wide for any window to see their rim, from being darker than the scene as a whole."""
    number = pyramid.base + 2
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


def _fickleness(pyramid: Pyramid) -> float:
    """How many times further than is usual the tone strays, told by the places that grew brighter."""
    bumps = pyramid.levels[pyramid.base].bumps
    return max(1.0, float(np.quantile(bumps[bumps != 0], 0.98)) / BRIGHTER) if bumps.any() else 1.0


def find_damp(surface: Surface, pyramid: Pyramid) -> list[tuple[Blob, float]]:
    patches = []

    def examine(seed: Seed, known: Integers | None = None) -> tuple[Floats, bool]:
        level = pyramid.levels[seed.level]
        likely = seed.size < -0.7 * LEAST_DARKENING and level.spacing > 0.75 * SMALLEST
        if not likely or not (blob := grow_blob(surface, pyramid, seed, 0.4, known)):
            return level.nodes.xyz[seed.node][None], False
        if blob.score < (SURE if known is None else WIDE_SCORE) or not _is_damp(surface, blob):
            return surface.cells.xyz[blob.cells[blob.inside][::8]], False
        patches.append((blob, blob.peak / max(LEAST_DARKENING, CONTRAST * blob.unrest)))
        return take_out(surface, pyramid, blob, 2 * blob.chart.pixel + 0.15 * blob.radius), True

    for seed, known in _wide_seeds(pyramid):
        examine(seed, known)
    pursue(pyramid, examine)
    least = SURE * _fickleness(pyramid)
    return [(blob, score) for blob, score in patches if blob.score > least]
