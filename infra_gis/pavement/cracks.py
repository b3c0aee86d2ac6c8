"""The creases of every tile as measured cracks. Gaps are bridged for the length, but not for the width."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
import shapely
from scipy.spatial import KDTree

from infra_gis.geometry.voxels import Integers
from infra_gis.measure.lines import resample, smooth, stations
from infra_gis.measure.skeletons import facing_ends, trace
from infra_gis.model.frame import Floats
from infra_gis.model.survey import Distress
from infra_gis.pavement.creases import Creases
from infra_gis.pavement.heights import Heights

LINK, BRIDGE, FACING = 5.0, 0.15, 0.75
"""Pixels of gap that never part a crack, and metres that do not if the ends face to within this cosine."""

SPUR = 0.025
"""Metres, beyond a crack's own width, that a branch must have."""

SHORTEST, SHORTEST_DOUBTFUL = 0.15, 0.6
"""Metres of a crack, and of a dark line that nothing confirms."""

ELONGATION, ELONGATION_FLAT = 6.0, 15.0
"""The least widths in the length of a groove, and of a dark line without depth. A smear of oil has fewer."""

BRINK = 0.1
"""Metres. A line that keeps this close to the road's edge is the edge itself, as where a verge drops away."""

STRAIGHT = 0.004
"""Metres by which such a line must stray from straight, unless a laser saw it. A wire's shadow does not."""

HOOK = 8
"""Quarters of a band's width from its end, within which its middle says nothing about its course."""

SEALANT = 0.02
"""Metres. A dark band this wide that has no depth is sealant. A narrower one may be too fine to show any."""

SMOOTHING, JITTER = 1.5, 0.5
"""Pixels, and half widths of a wide band, over which a line is evened out, so that the steps of the grid and
a ragged side add no length."""


def _stray(line: Floats, radius: float) -> float:
    """Metres from straight. The middle of a wide band jitters, and at its ends it hooks into a corner."""
    even = resample(line, radius / 2)
    hook = min(HOOK, len(even) // 4)
    middle = smooth(even[hook : len(even) - hook], 2)
    return float(np.linalg.svd(middle - middle.mean(0), compute_uv=False)[1] / np.sqrt(len(middle)))


def _is_brink(xy: Floats, heights: Heights) -> bool:
    about = heights.at(xy[:: len(xy) // 20 + 1, None] + BRINK * np.array([(1, 0), (0, 1), (-1, 0), (0, -1)]))
    return bool(np.isnan(about).any(1).mean() > 0.8)


def _is_crack(creases: Creases, chains: list[Integers], shadeless: bool) -> bool:
    members = np.concatenate(chains)
    length = sum(stations(creases.xy[chain[::3]])[-1] for chain in chains)
    elongation = ELONGATION if creases.grooved[members].mean() > 0.5 else ELONGATION_FLAT
    if length < max(SHORTEST, elongation * creases.area[members].sum() / max(length, 1e-6)):
        return False
    if creases.confirmed[members].mean() > 0.5:
        return True
    main, radii = creases.xy[chains[0]], creases.radius[members]
    even = np.subtract(*np.quantile(radii, [0.8, 0.2])) < 0.6 * np.median(radii)
    long = stations(main[::3])[-1] > SHORTEST_DOUBTFUL
    return bool(long and even and (shadeless or _stray(main, float(np.median(radii))) > STRAIGHT))


def _branches(chains: list[Integers]) -> Iterator[Integers]:
    """From each junction or end to the next."""
    forks = [chain[0] for chain in chains[1:]]
    for chain in chains:
        cuts = [0, *np.flatnonzero(np.isin(chain[1:-1], forks)) + 1, len(chain) - 1]
        yield from (chain[start : end + 1] for start, end in itertools.pairwise(cuts))


def _closed(chains: list[Integers], creases: Creases, pixel: float) -> list[Integers]:
    """Carry each loose end on to a line just ahead of it. Tracing cuts every loop, and this mends them."""
    members = np.concatenate(chains)
    tree, meetings, closed = KDTree(creases.xy[members]), np.bincount(members), []
    for chain in chains:
        for _ in range(2):
            end = creases.xy[chain[-1]]
            ahead, reach = end - creases.xy[chain[-min(len(chain), 6)]], SPUR + 4 * creases.radius[chain[-1]]
            near = members[tree.query_ball_point(end, reach + LINK * pixel)]
            away = creases.xy[near] - end
            distance = np.hypot(*away.T)
            facing = away @ ahead > FACING * distance * np.hypot(*ahead)
            if facing.any() and meetings[chain[-1]] == 1:
                chain = np.append(chain, near[facing][distance[facing].argmin()])
                meetings[chain[-2:]] += 1
            chain = chain[::-1]
        closed.append(chain)
    return closed


def _measure(creases: Creases, branch: Integers, area: float, heights: Heights, pixel: float) -> Distress:
    raw = creases.xy[branch]
    evened = max(SMOOTHING, JITTER * float(np.median(creases.radius[branch])) / pixel)
    line = resample(smooth(resample(raw, pixel), evened), 2 * pixel)
    z = heights.at(line)
    known, along = np.isfinite(z), stations(line)
    z = np.interp(along, along[known], z[known]) if known.any() else np.zeros(len(line))
    knots = np.linspace(0, along[-1], int(along[-1] / 0.25) + 2)
    line = np.column_stack([line, np.interp(along, knots, np.interp(knots, along, z))])
    length, steps = float(stations(line)[-1]), np.diff(stations(raw))
    width = area / max(length - float(steps[steps > LINK * pixel].sum()), pixel)
    depth = float(np.median(creases.depth[branch])) if creases.grooved[branch].mean() > 0.5 else None
    return Distress(
        "crack",
        shapely.LineString(line).simplify(pixel / 8),
        length_m=length,
        width_m=width,
        depth_m=0.0 if depth is None and width > SEALANT else depth,
    )


def measure_cracks(
    creases: Creases, heights: Heights, pixel: float, shadeless: bool, filmed: bool = False
) -> tuple[list[Distress], np.ndarray]:
    """One crack from each junction or end to the next, and which of the creases lie in one."""
    xy, shortest, link = creases.xy, SPUR + 2 * creases.radius, LINK * pixel
    bridges = facing_ends(xy, trace(xy, link, shortest), BRIDGE, FACING)
    branches = list[Integers]()
    for tree in trace(xy, link, shortest, bridges):
        if _is_crack(creases, tree, shadeless):
            branches += [] if _is_brink(xy[tree[0]], heights) else _branches(tree)
        elif filmed and len(tree) > 1:  # With no depth, a pole's shadow outvotes the crack that it crosses.
            branches += [branch for branch in _branches(tree) if _is_crack(creases, [branch], shadeless)]
    if not branches:
        return [], np.zeros(len(creases), bool)
    members = np.concatenate(branches)
    distance, nearest = KDTree(xy[members]).query(xy)
    within = distance < np.maximum(creases.radius[members[nearest]], link)
    owner = np.repeat(np.arange(len(branches)), [len(branch) for branch in branches])[nearest]
    areas = np.bincount(owner[within], creases.area[within], len(branches))
    measured = zip(_closed(branches, creases, pixel), areas, strict=True)
    return [_measure(creases, branch, float(area), heights, pixel) for branch, area in measured], within
