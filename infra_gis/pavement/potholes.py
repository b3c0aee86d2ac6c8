"""Whether a hollow is a pothole, and its depth and volume below the surface that its rim spans."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
import shapely

from infra_gis.geometry.rigid import spread
from infra_gis.measure.areas import measure_area, outline
from infra_gis.model.frame import Floats
from infra_gis.model.scan import Points
from infra_gis.model.survey import Distress
from infra_gis.pavement import bowls, filmed, grids
from infra_gis.pavement.covers import has_bars
from infra_gis.pavement.grids import Image, Mask, Window
from infra_gis.pavement.hollows import Hollow
from infra_gis.pavement.rims import (
    EVENED,
    FEWEST,
    RING,
    Patch,
    fit_plane,
    fits,
    radius,
    read_patch,
    ring_about,
    trace_rim,
    trunk,
)
from infra_gis.pavement.road_map import RoadMap

Reader = Callable[[Floats, Floats], tuple[Points, np.ndarray]]
"""From the corners of a box in plan to its points and their numbers in the scan."""

LEAST_ACROSS, LEAST_SPACINGS = 0.05, 3.0
"""A pothole is this many metres across, and this many spacings of the points."""

LEAST_DEPTH = 0.012
"""Metres. ASTM D6433 rates potholes from 13 mm deep, and a measured depth may be a little short."""

CLEAR, CLEAR_PER_METRE, CLOSE_UP = 9.0, 9.0, 0.65
"""Times the unevenness of the road that a pothole is deep, and more for each metre across: cobbles have
hollows, but none that stands out. A close-up has few places for chance to act, and needs only this share."""

ROUGH = 0.0015
"""Metres of unevenness. A road with more is paved with stones, and the factor grows with it, up to double."""

SURE, SURE_OF_ONE = 3.5, 30.0
"""Times the noise that it is deep: the first, and the second over the root of the points that show it."""

WALLS = (0.4, 0.8), (0.08, 0.15)
"""Metres across, and the gradient that three quarters of the wall exceed. A depression is wide and gentle."""

HELD, ENCLOSED, SOLID = 0.45, 0.7, 0.6
"""Shares: of its depth to which it would hold water, of its wall and rim that are on the road seen, and of
its convex hull that it fills."""

SLENDER, SLENDER_AT_EDGE = 6.0, 2.5
"""A hollow this many times as long as it is wide is a crack, or at the road's edge a gutter."""

LIP, LIP_SHARE = 0.005, 0.2
"""The outline keeps close to where the wall is this many metres deep, or this share of the whole depth."""

SUNK = 0.5
"""Times the noise by which a point in the outline's last pixels lies low, if it is the pothole's."""

COVER_ACROSS, COVER_DEPTH, COVER_FIT = (0.4, 1.0), 0.025, 0.93
"""A sunken cover is this many metres across and at most this deep. It fills this share of its circle or
rectangle, and its floor is flat but for its joint."""

FLOOR_SMOOTHING = 36.0
"""Pixels for a noise as great as the depth. It leaves 1% of the depth as noise on the deepest place."""

PIXELS, FINEST = 200, 0.002
"""At most along a window, and their least size in metres."""

REACHES = (0.6, 1.5, 3.5)
"""Margins about a hollow, in its own widths, that are tried until its rim fits."""


@dataclass(frozen=True)
class Pothole:
    """With the numbers of its points. A ``cover`` is a manhole or a grate that has the shape of one."""

    distress: Distress
    numbers: np.ndarray
    cover: bool = False


def _walled_in(patch: Patch, mask: Mask, lower: Mask, deepest: float) -> bool:
    """Whether its lower half is a compact bowl that would hold water, unlike a gutter or a crack's fork."""
    size, ring = patch.window.size, ring_about(mask, patch.window.size)[0]
    rim, wall = ring & patch.seen, lower & ~grids.shrink(lower, 1)
    if rim.sum() < FEWEST or grids.shrink(patch.within, 2)[wall].mean() < ENCLOSED:
        return False
    pixels = cv2.findNonZero(lower.view(np.uint8))
    short, long = sorted(cv2.minAreaRect(pixels)[1])
    if long > (SLENDER if patch.road[ring].mean() > 0.9 else SLENDER_AT_EDGE) * (short + 1):
        return False
    level = patch.smooth - fit_plane(patch.smooth, rim)
    water = trunk((level < np.quantile(level[mask], 0.02) + HELD * deepest) & patch.within, lower)
    if (
        water[ring & ~grids.shrink(ring | grids.grow(mask, 2), 1.5)].any()
        or patch.road[rim].mean() < ENCLOSED
    ):
        return False
    slopes = grids.slope(grids.blur(level, max(radius(lower) / 12, 0.5))) / size
    steep = np.interp(2 * radius(lower) * size, *WALLS)
    hull = cv2.contourArea(cv2.convexHull(pixels))
    gentle = 0.5 if patch.shared else 0.25  # A camera does not see the near wall, which is filled as a ramp.
    return bool(np.quantile(slopes[wall], gentle) > steep and lower.sum() > SOLID * hull)


def _stands_out(patch: Patch, mask: Mask, lower: Mask, deepest: float, share: float | None) -> bool:
    """Whether it is far deeper than the road about it is uneven, and than its points are noisy.

    ``share`` is that of the usual depth which is enough, where chance has less room than on an open road.
    """
    size, about = patch.window.size, patch.known & ~grids.grow(mask, 2)
    reach = np.clip(0.5 * radius(mask), 0.03 / size, 0.06 / size) + 1
    trend = grids.mean_near(patch.smooth, about, reach)
    uneven, noise = (spread((image - trend)[about]) for image in (patch.smooth, patch.own))
    points = max(int(np.count_nonzero(patch.known & lower)), 1)
    by_road = (
        (CLEAR + CLEAR_PER_METRE * 2 * radius(mask) * size)
        * uneven
        * (share or np.clip(uneven / max(ROUGH, patch.shared), 1, 2))
    )
    return bool(deepest > max(by_road, (SURE + SURE_OF_ONE / np.sqrt(points)) * noise))


def _is_narrow(patch: Patch, seed: Mask, depth: float) -> bool:
    """A quick look, which spares the tracing of a rim about every wide place in a crack."""
    low = patch.smooth < np.quantile(patch.smooth[seed], 0.1) + 0.6 * depth
    inside = grids.distance_to(~low)
    thickest = 2 * float(inside[seed].max()) * patch.window.size
    if thickest > LEAST_ACROSS + patch.window.size:
        return False
    spot = grids.touching(low, seed)
    return bool(thickest < LEAST_ACROSS / 2 or spot.sum() * patch.window.size**2 > 2.5 * thickest**2)


def _is_pothole(patch: Patch, mask: Mask, surface: Image, hollow: Hollow, share: float | None) -> bool:
    depths = (surface - patch.smooth) * patch.within
    deepest = float(np.quantile(depths[mask], 0.98))
    lower = grids.without_holes(mask & (depths > deepest / 2))
    return (
        0 < HELD * deepest < hollow.depth
        and fits(mask, 3)
        and _stands_out(patch, mask, lower, deepest, share)
        and _walled_in(patch, mask, lower, deepest)
    )


def _cover(patch: Patch, mask: Mask, surface: Image) -> Pothole | None:
    if not COVER_ACROSS[0] < 2 * radius(mask) * patch.window.size < COVER_ACROSS[1]:
        return None
    floor, low, deepest = np.quantile((surface - patch.smooth)[mask], [0.5, 0.9, 0.995])
    pixels = cv2.findNonZero(mask.view(np.uint8))
    frame = min(np.pi * cv2.minEnclosingCircle(pixels)[1] ** 2, float(np.prod(cv2.minAreaRect(pixels)[1])))
    if deepest > COVER_DEPTH or floor < 0.6 * low or mask.sum() < COVER_FIT * frame or not fits(mask, 3):
        return None
    shape = shapely.transform(outline(mask).convex_hull, patch.window.place)
    return Pothole(Distress("pothole", shape), np.empty(0, np.uint32), cover=True)


def _measure(
    patch: Patch, mask: Mask, surface: Image, spacing: float, blurred: bool
) -> tuple[Distress, Mask] | None:
    window, depths, own = patch.window, surface - patch.smooth, surface - patch.own
    level = min(LIP_SHARE * float(depths[mask].max()), LIP)
    certain = mask & (depths > level)
    wall = np.median(grids.slope(depths)[certain & ~grids.shrink(certain, 1)])
    low = mask & grids.grow(certain, max(level / max(wall, 1e-6), 2.0)) & (own > 0.4 * depths)
    body = grids.without_holes(grids.touching(grids.close(low, 1), depths > 0.7 * depths[mask].max()))
    if not body.any():
        return None
    if blurred:
        own = depths if patch.shared > EVENED else own
        body = filmed.within_rim(own, body, spacing / window.size, patch.shared)
        if filmed.is_mismatch(patch, own, body, spacing):
            return None
    top = patch.plane + surface
    north, east = (float(np.mean(slope[body])) / window.size for slope in np.gradient(top))
    upright = 1 / np.sqrt(1 + north**2 + east**2)
    level, middle = top[body].mean(), np.argwhere(body)[:, ::-1].mean(0)

    def place(pixels: Floats) -> Floats:
        return np.column_stack(
            [window.place(pixels), level + (pixels - middle) @ (east, north) * window.size]
        )

    area = measure_area(body if blurred else bowls.edged(patch, low, body), place)
    across, thickest = 2 * np.sqrt(area.area / np.pi), 2 * grids.distance_to(~body).max() * window.size
    noise = spread((patch.own - patch.smooth)[patch.known]) / float(depths[mask].max())
    widest = np.clip(radius(body) / 9, 0.8, 3)
    sigma = widest if blurred else np.clip(FLOOR_SMOOTHING * noise, 0.7, widest)
    deepest = bowls.greatest_depth(own, body & patch.seen, sigma) * float(upright)
    narrow = across < max(0.9 * LEAST_ACROSS, LEAST_SPACINGS * spacing) or thickest < 0.6 * LEAST_ACROSS
    if narrow or area.area > SLENDER * thickest**2 or deepest < LEAST_DEPTH:
        return None
    hidden, note = 1 - patch.seen[body].mean(), None
    if depths[grids.grow(body, 2) & ~patch.within & patch.seen].max(initial=0) > deepest / 2:
        note = "It reaches the edge of the scan, so it may be larger."
    elif hidden > 0.1:
        note = f"{hidden:.0%} of it was not seen, so it may be deeper."
    own = own if blurred else bowls.with_hidden_walls(patch, own, body)
    shape = shapely.get_parts(area.geometry)
    distress = Distress(
        "pothole",
        shape[0] if len(shape) == 1 else area.geometry,
        length_m=area.length,
        width_m=area.width,
        area_m2=area.area,
        depth_m=deepest,
        volume_m3=float(own[grids.grow(mask, 1.5)].sum() * window.size**2),
        note=note,
    )
    return distress, body


def examine(hollow: Hollow, read: Reader, road: RoadMap, spacing: float) -> Pothole | None:
    """The pothole that a hollow is part of, if it is one. ``spacing`` is that of the points there."""
    low, high = hollow.xy.min(0) - hollow.cell / 2, hollow.xy.max(0) + hollow.cell / 2
    if hollow.depth < filmed.SURE * (shared := road.heights.noise * road.filmed):
        return None
    for reach in REACHES:
        margin = min(reach * float((high - low).max()), 0.5 * reach + 0.3) + 4 * RING + 6 * spacing
        size = max(spacing, FINEST, float((high - low).max() + 2 * margin) / PIXELS)
        window = Window.about(low - margin, high + margin, size)
        points, numbers = read(window.low, window.high)
        if len(points) < 2 * FEWEST:
            return None
        patch = read_patch(points.xyz, window, spacing, road.mask(window), shared)
        seed = np.zeros(window.shape, bool)
        seed.flat[window.index(hollow.xy)] = True
        seed = grids.grow(seed, 0.7 * hollow.cell / size)
        if _is_narrow(patch, seed, hollow.depth) or not (rounds := trace_rim(patch, seed)):
            return None
        if fits(rounds[-1][0], int(ring_about(rounds[-1][0], size)[1]) + 2):
            break
    if cover := _cover(patch, *rounds[-1]):
        return cover
    # On rough ground an outline may creep away down a slope. A close-up then keeps an earlier one.
    tried = [rounds[-1], *rounds[-3::-2] * road.close_up]
    share = CLOSE_UP if road.close_up else None
    if not share and filmed.is_seconded(patch, points, rounds[-1][0], spacing):
        share = filmed.SECONDED
    if not (chosen := next((one for one in tried if _is_pothole(patch, *one, hollow, share)), None)):
        return None
    mask, surface = chosen
    if (measured := _measure(patch, mask, surface, spacing, road.filmed)) is None:
        return None
    distress, body = measured
    if road.filmed and filmed.is_paint(patch, points, body, spacing):
        return None
    index = window.index(points.xyz)
    levelled = np.column_stack([points.xyz[:, :2], points.xyz[:, 2] - (patch.plane + surface).ravel()[index]])
    inside, about = (part.ravel()[index] for part in (body, patch.road & ~mask))
    # A phone's close-up may hold two layers over a deep hole, and nobody takes one of a grate.
    if not road.close_up and has_bars(levelled[inside], levelled[about], distress.depth_m or 0):
        return Pothole(Distress("pothole", distress.geometry.convex_hull), numbers[:0], cover=True)
    top = np.where(grids.shrink(body, 1).ravel()[index], LEAST_DEPTH, -SUNK * spread(levelled[about, 2]))
    return Pothole(distress, numbers[inside & (levelled[:, 2] < top)])
