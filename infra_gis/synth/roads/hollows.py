"""Potholes, ruts and depressions."""

from __future__ import annotations

import math

import numpy as np
import shapely

from infra_gis.model import distress_types as types
from infra_gis.model.survey import Distress
from infra_gis.pavement.severity import RIM
from infra_gis.synth.roads.ground import POTHOLE, Feature, Ground, grain
from infra_gis.synth.roads.layout import Values
from infra_gis.synth.roads.site import Site

SMALLEST = 0.05
"""Metres across a pothole."""

TAPER = 1.5
"""Metres over which a rut deepens at each end."""

RIM_REACH = math.acos(2 * RIM - 1) / math.pi
"""The share of its half width at which a bell has the depth that ends a rut or a depression."""


def bell(share: Values) -> Values:
    """1 at 0, falling smoothly to 0 at 1 and beyond."""
    return 0.5 + 0.5 * np.cos(np.pi * np.clip(np.abs(share), 0, 1))


def pothole(site: Site) -> None:
    dice, radius = site.dice, site.dice.spread(SMALLEST, 0.7) / 2
    if not (box := site.claim("hole", 2.8 * radius, 2.8 * radius)):
        return
    (east, north), seed = site.middle(box), dice.randrange(1 << 20)
    angles = np.linspace(-math.pi, math.pi, 97)
    rim = 1 + sum(dice(0, 0.28) / lobes * np.cos(lobes * angles + dice(0, 7)) for lobes in range(2, 9))
    rim = rim * radius / np.sqrt(np.mean(np.square(rim)))
    deep, steep, shade = min(dice.spread(0.016, 0.08), 0.9 * radius), dice(3, 9), dice(0.6, 1.15)

    def depth(x: Values, y: Values) -> Values:
        share = np.hypot(x - east, y - north) / np.interp(np.arctan2(y - north, x - east), angles, rim)
        return deep * np.maximum(1 - share**steep, 0) * (1 + 0.04 * grain(x, y, radius / 2, seed))

    def apply(ground: Ground) -> None:
        below = depth(ground.x, ground.y)
        ground.height -= below
        ground.label[below > 0] = POTHOLE
        rubble = shade * (1 + 0.1 * grain(ground.x, ground.y, 0.015, seed))
        ground.tone *= 1 + (rubble - 1) * np.minimum(3 * below / deep, 1)

    site.add(Feature(box, apply), margin=0.3 * radius)
    across, step = np.linspace(-np.max(rim), np.max(rim), 200, retstep=True)
    depths = depth(*(axis.ravel() for axis in np.meshgrid(east + across, north + across)))
    outline = shapely.Polygon(
        np.column_stack([east + rim * np.cos(angles), north + rim * np.sin(angles)])[1:]
    )
    grade = types.pothole_severity(outline.area, depths.max())
    site.distresses.append(
        Distress(
            "pothole",
            outline,
            types.POTHOLE,
            grade,
            width_m=2 * math.sqrt(outline.area / math.pi),
            area_m2=outline.area,
            depth_m=float(depths.max()),
            volume_m3=float(depths.sum() * step**2),
        )
    )


def rut(site: Site) -> None:
    dice, layout = site.dice, site.layout
    length, half, deep = min(dice(7, 16), 0.8 * layout.length), dice(0.4, 0.55), dice.spread(0.008, 0.032)
    clear_of_crown = [path for path in layout.wheel_paths if abs(path) > half + 0.2]
    paths = [path for path in clear_of_crown if abs(path) + half < layout.width / 2 - 0.05]
    if length < 3 * TAPER or not paths or not (box := site.claim("rut", length, 2 * half, paths)):
        return
    path = (box[1] + box[3]) / 2

    def along(station: Values) -> Values:
        return deep * (1 - bell(np.clip(np.minimum(station - box[0], box[2] - station), 0, TAPER) / TAPER))

    def apply(ground: Ground) -> None:
        ground.height -= along(ground.station) * bell((ground.offset - path) / half)

    site.add(Feature(box, apply))
    stations = np.arange(box[0], box[2], 0.01)
    stations = stations[along(stations) >= types.DEPTHS_M[types.RUTTING][0]]
    mean, reach = float(along(stations).mean()), half * RIM_REACH
    outline = layout.placed(shapely.box(stations[0], path - reach, stations[-1], path + reach))
    grade = types.depth_severity(types.RUTTING, mean)
    site.distresses.append(
        Distress(
            "rutting",
            outline,
            types.RUTTING,
            grade,
            length_m=outline.area / (2 * reach),
            width_m=2 * reach,
            area_m2=outline.area,
            depth_m=mean,
        )
    )


def depression(site: Site) -> None:
    dice, deep = site.dice, site.dice.spread(0.016, 0.06)
    across = min(dice(0.55, 0.85) + 4 * deep, site.layout.width / 2 - 0.3)
    along = across * dice(1, 1.4)
    if not (box := site.claim("hollow", 2 * along, 2 * across)):
        return
    station, offset = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2

    def apply(ground: Ground) -> None:
        share = np.hypot((ground.station - station) / along, (ground.offset - offset) / across)
        ground.height -= deep * bell(share)

    site.add(Feature(box, apply))
    ring = shapely.get_coordinates(shapely.Point(0, 0).buffer(RIM_REACH)) * (along, across) + (
        station,
        offset,
    )
    outline, shares = site.layout.placed(shapely.Polygon(ring)), np.linspace(0, RIM_REACH, 200)
    site.distresses.append(
        Distress(
            "depression",
            outline,
            types.DEPRESSION,
            types.depth_severity(types.DEPRESSION, deep),
            area_m2=outline.area,
            depth_m=deep,
            volume_m3=outline.area * deep * float(np.average(bell(shares), weights=shares)),
        )
    )
