"""What lies on a road and is no distress."""

from __future__ import annotations

import math

import numpy as np

from infra_gis.synth.roads.ground import CAR, DRAIN, MANHOLE, MARKING, STAIN, Feature, Ground, grain
from infra_gis.synth.roads.hollows import bell
from infra_gis.synth.roads.site import Box, Site

PAINT = 0.0015
"""Metres by which a marking stands proud."""

LINE, DASH = 0.12, 3.0
"""Metres: the width of a painted line, and the length of a dash and of half its gap."""


def _anywhere(site: Site, length: float, width: float) -> Box:
    station, offset = site.dice(0, site.layout.length), site.dice(-0.5, 0.5) * site.layout.width
    return station - length / 2, offset - width / 2, station + length / 2, offset + width / 2


def _paint(site: Site, box: Box, period: tuple[float, float] | None = None) -> None:
    """Fill a box, or with ``period`` only the first half of each such stretch along and across."""
    tone, worn, seed = site.dice(0.7, 0.9), site.dice(0.8, 2.5), site.dice.randrange(1 << 20)

    def apply(ground: Ground) -> None:
        wear = 0.7 * grain(ground.x, ground.y, 0.012, seed) + 0.7 * grain(ground.x, ground.y, 0.2, seed + 1)
        painted = (wear < worn) & (ground.part != MARKING)
        if period:
            painted &= (ground.station - box[0]) % period[0] < period[0] / 2
            painted &= (ground.offset - box[1]) % period[1] < period[1] / 2
        ground.tone[painted] = tone + 0.2 * (ground.tone[painted] - 0.4)
        ground.height[painted] += PAINT
        ground.part[painted] = MARKING

    site.add(Feature(box, apply))


def lines(site: Site) -> None:
    """The edge lines and the dashes between the lanes."""
    half = site.layout.width / 2
    for offset in (0.15 - half, half - 0.15 - LINE):
        if site.dice.chance(0.7):
            _paint(site, (-math.inf, offset, math.inf, offset + LINE))
    if len(site.layout.wheel_paths) > 2:
        _paint(site, (-20 * DASH - site.dice(0, DASH), -LINE / 2, math.inf, LINE / 2), (2 * DASH, 1))


def marking(site: Site) -> None:
    """A zebra crossing or a stop line."""
    half, start = site.layout.width / 2 - 0.4, site.dice(0, site.layout.length)
    if site.dice.chance(0.5):
        _paint(site, (start, -half, start + 2.5, half), (5, 1))
    else:
        _paint(site, (start, -half, start + 0.4, 0))


def stain(site: Site) -> None:
    """A spot of oil or water, or a smear along the road."""
    dice, width = site.dice, site.dice.spread(0.1, 1.2)
    length, shade, seed = width * dice.spread(1, 4), dice(0.45, 0.8), dice.randrange(1 << 20)
    box, soft = _anywhere(site, length, width), dice.spread(0.05, 0.5)

    def apply(ground: Ground) -> None:
        share = np.hypot((ground.station - box[0]) / length - 0.5, (ground.offset - box[1]) / width - 0.5) * 2
        cover = np.clip((0.75 - share + 0.1 * grain(ground.x, ground.y, width / 4, seed)) / soft, 0, 1)
        ground.tone *= 1 - (1 - shade) * cover
        ground.part[(cover > 0.5) & (ground.part < STAIN)] = STAIN

    site.add(Feature(box, apply))


def shadow(site: Site) -> None:
    """Of a tree, a wall or a pole."""
    dice, kind = site.dice, site.dice.choice(("tree", "wall", "pole"))
    size, shade, seed, turn = dice(3, 7), dice(0.4, 0.7), dice.randrange(1 << 20), dice(0, math.pi)
    box, half = _anywhere(site, size, size), dice(0.03, 0.1) if kind == "pole" else size / 4

    def apply(ground: Ground) -> None:
        u, v = ground.station - box[0] - size / 2, ground.offset - box[1] - size / 2
        if kind == "tree":
            leaves = grain(ground.x, ground.y, 0.5, seed) + 0.6 * grain(ground.x, ground.y, 0.1, seed + 1)
            inside = 0.03 * np.minimum(leaves + 0.8, 12 * (0.4 - np.hypot(u, v) / size) + 0.4 * leaves)
        else:
            along, across = u * math.cos(turn) + v * math.sin(turn), v * math.cos(turn) - u * math.sin(turn)
            inside = np.minimum(half - np.abs(across), 0.42 * size - np.abs(along))
        ground.light = np.minimum(ground.light, 1 - (1 - shade) * np.clip(0.5 + inside / 0.03, 0, 1))

    site.add(Feature(box, apply))


def manhole(site: Site) -> None:
    """A ribbed iron cover with a gap around it, a little sunk or raised."""
    dice, radius = site.dice, site.dice(0.28, 0.38)
    if not (box := site.claim("iron", 2 * radius, 2 * radius)):
        return
    (east, north), sunk, tone = site.middle(box), dice(-0.003, 0.012), dice(0.18, 0.35)

    def apply(ground: Ground) -> None:
        u, v = ground.x - east, ground.y - north
        inward = radius - np.hypot(u, v)
        ribs = (inward > 0.06) & ((u % 0.05 < 0.015) | (v % 0.05 < 0.015))
        gap, cover = np.abs(inward - 0.03) < 0.005, inward > 0
        ground.height -= sunk * cover + 0.003 * ribs + 0.012 * gap
        ground.tone[cover] = (tone * (1 - 0.25 * ribs - 0.6 * gap) + 0.2 * (ground.tone - 0.4))[cover]
        ground.part[cover] = MANHOLE

    site.add(Feature(box, apply), margin=0.05)


def drain(site: Site) -> None:
    """A slotted grate at the edge, with the asphalt dished towards it."""
    offset = site.layout.width / 2 - 0.2
    if not (box := site.claim("iron", 1.2, 0.4, [-offset, offset])):
        return
    station, offset = (box[0] + box[2]) / 2, (box[1] + box[3]) / 2

    def apply(ground: Ground) -> None:
        u, v = ground.station - station, ground.offset - offset
        grate = (np.abs(u) < 0.25) & (np.abs(v) < 0.17)
        slots = (np.abs(u) < 0.22) & (np.abs(v) < 0.14) & ((u + 0.22) % 0.06 < 0.025)
        dish = bell(np.hypot(u, v) / 0.6) * (np.abs(ground.offset) < site.layout.width / 2)
        ground.height -= 0.018 * dish + 0.05 * slots
        ground.tone[grate], ground.part[grate] = np.where(slots, 0.05, 0.25)[grate], DRAIN

    site.add(Feature(box, apply), margin=0.4)


def hump(site: Site) -> None:
    """A round speed hump, which tapers towards the edges so that water can pass."""
    length, rise, half = site.dice(2.5, 4), site.dice(0.06, 0.1), site.layout.width / 2
    if not (box := site.claim("hump", length, 2 * half, [0.0])):
        return

    def apply(ground: Ground) -> None:
        taper = 1 - bell(np.maximum(half - 0.1 - np.abs(ground.offset), 0) / 0.5)
        ground.height += rise * taper * bell(2 * (ground.station - box[0]) / length - 1)

    site.add(Feature(box, apply))


def car(site: Site) -> None:
    """Parked at the edge, or half on the verge of a narrow road. It hides what lies behind it."""
    dice, half = site.dice, site.layout.width / 2
    middle, length, tone = half - (1.0 if half > 2.6 else -0.3), dice(3.8, 4.7), dice(0.15, 0.6)
    if not (box := site.claim("car", length, 1.8, [-middle, middle])):
        return
    hand = math.copysign(1, box[1] + box[3])

    def apply(ground: Ground) -> None:
        u, v = 2 * (ground.station - box[0]) / length - 1, (hand * ground.offset - middle) / 0.9
        body = u**8 + v**8 < 1
        walls = np.clip((1 - u**8 - v**8) * 3, 0, 1)
        ground.height += body * (0.25 + walls * (0.6 + 0.6 * np.minimum(1.6 * bell((u + 0.1) / 0.75), 1)))
        ground.tone[body], ground.part[body], ground.label[body] = tone, CAR, 0
        ground.hidden |= v > 0.5

    near, far = sorted((hand * (middle - 0.9), hand * math.inf))
    site.add(Feature((box[0], near, box[2], far), apply))
