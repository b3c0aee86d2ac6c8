"""What lies just inside a fitted girder's faces: the ribs of a steel box, or pads under a beam."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely

from infra_gis.geometry.templates import TEMPLATES, build_shape
from infra_gis.inference.ink import Ink, to_ink
from infra_gis.model.section import TRACED
from infra_gis.model.sheet import Image
from infra_gis.sections import review
from infra_gis.sections.evidence import normals_of
from infra_gis.sections.joints import may_be_plated
from infra_gis.sections.outline import DECIMALS, Found

DEPTH = 160
"""Pixels that a section is deep in the strips along its faces. The lengths below are in these."""

OUTSIDE = 8
INSIDE = 44
"""How far a strip reaches past a face, and into the girder, where the tallest rib ends."""

SHORTEST_FACE = 50
SHORTEST_RIB = 4
"""A shorter face is a chamfer or a haunch, and a shorter mark is a speck."""

PITCH = 110
MIN_RIBS = 6
"""Ribs are at most this far apart on average, and fewer than this many may be lettering or leaders."""

DARK = 0.35
LINE = 0.75
"""The ink from which a pixel is part of a mark, and the share of a strip's length that a line covers."""

SHORTEST_FOOT = 24
"""The soffit of a deep girder's flange is shorter than other faces."""

PAD_SHARE = 0.6
"""Pads take less than this share of what was fitted as the bottom slab or flange."""

LAMINATED = 7
"""From this height a pad may show paper between its plates. A lower layer that does is two bold lines."""

BOLD_SOFFIT = 3.0
"""Pixels of the page. Under a flange, whose strip is short, a lower layer may be a blurred line."""

PAD_FILL = 0.2
PAD_GAPS = 0.05
"""Pads are this much darker than the beam above them, or leave this share more of the soffit undrawn.
The cover under a stirrup does neither."""


@dataclass(frozen=True)
class _Strip:
    """The ink along a face, in rows from outside to inside, and the rows that its wall is thick."""

    ink: Ink
    wall: int
    is_soffit: bool


def _strips(image: Image, found: Found, shortest: int = SHORTEST_FACE) -> Iterator[_Strip]:
    """The outer faces of the webs, and the soffits."""
    step, outline = found.drawn.depth / DEPTH, shapely.orient_polygons(found.drawn.outline)
    corners = np.reshape(outline.bounds, (2, 2)) * (1, -1) + found.origin
    left, top = (corners.min(axis=0) - 2 * OUTSIDE * step).clip(0).astype(int)
    right, bottom = (corners.max(axis=0) + 2 * OUTSIDE * step).astype(int)
    ink = to_ink(image[top:bottom, left:right])
    if step > 1.5:  # so that a hairline does not slip between the probes
        ink = np.asarray(cv2.dilate(ink, np.ones((int(step / 2) * 2 + 1,) * 2, np.uint8)), np.float32)
    ring = shapely.get_coordinates(shapely.get_exterior_ring(shapely.get_parts(outline.simplify(step))[0]))
    depths = np.arange(-OUTSIDE, INSIDE) * step
    for start, along in zip(ring[:-1], np.diff(ring, axis=0), strict=True):
        length, outward = np.hypot(*along) / step, normals_of(along[None])[0]
        if length < shortest or min(start[1], start[1] + along[1]) > -0.6 * found.drawn.depth:
            continue
        face = start + np.linspace(0.04, 0.96, round(0.92 * length))[:, None] * along
        grid = face - depths[:, None, None] * outward
        wall = shapely.contains_xy(outline, *grid[OUTSIDE + 1 :, len(face) // 2].T).cumprod().sum()
        x, y = (grid * (1, -1) + found.origin - (left, top) - 0.5).astype(np.float32).transpose(2, 0, 1)
        yield _Strip(np.asarray(cv2.remap(ink, x, y, cv2.INTER_LINEAR)), int(wall), outward[1] < -0.9)


def _ribs_in(strip: _Strip) -> int:
    """The marks that stand on the inside of a face, and either end within the wall or are square to it."""
    dark = strip.ink > DARK
    clear = np.flatnonzero(dark[OUTSIDE:].mean(axis=1) < LINE)
    band = dark[OUTSIDE + 1 + clear.min(initial=INSIDE) : OUTSIDE + strip.wall - 3]
    if len(band) < SHORTEST_RIB:
        return 0
    left, top, width, height, _ = cv2.connectedComponentsWithStats(band.astype(np.uint8))[2][1:].T
    crossing = [dark[:OUTSIDE, x : x + w].any(axis=1).all() for x, w in zip(left, width, strict=True)]
    shaped = np.where(height < len(band), width < 5 * height, width < 0.45 * height)  # hatching is neither
    return int(((top == 0) & (height >= SHORTEST_RIB) & shaped & ~np.array(crossing, bool)).sum())


def _has_ribs(strips: list[_Strip]) -> bool:
    webs, soffit = (sum(_ribs_in(one) for one in strips if one.is_soffit == kind) for kind in (False, True))
    length = sum(one.ink.shape[1] for one in strips)
    return min(webs, soffit) >= 2 and webs + soffit >= max(MIN_RIBS, length / PITCH)


def _pad_height(ink: Ink, slab: float) -> float:
    """The rows from a fitted soffit up to the beams' own, over a layer of pads; 0 where there is none."""
    covers = (cv2.dilate(ink, np.ones((3, 1), np.uint8)) > DARK).mean(axis=1)
    half_pen = int((covers[OUTSIDE - 1 :: -1] > LINE / 2).cumprod().sum())
    cover, inside = covers[OUTSIDE:], ink[OUTSIDE:].mean(axis=1)
    top = int(np.flatnonzero(cover[: int(PAD_SHARE * slab) + 1] > LINE).max(initial=0))
    row, above = top - half_pen, inside[top + 2 : int(slab) - 3]
    if row < SHORTEST_RIB or len(above) < 2 or cover[top + 2] > LINE:
        return 0.0
    layer = inside[2 : row - 1]
    filled = (np.median(layer) if row >= LAMINATED else layer.min()) > np.median(above) + PAD_FILL
    return float(row) if filled or cover[0] < cover[row] - PAD_GAPS else 0.0


def _off_pads(image: Image, found: Found) -> Found | None:
    """Box beams or flanged girders, less the pads that were fitted as part of them."""
    drawn, values = found.drawn, dict(found.drawn.parameters)
    boxes, step = drawn.template == "box_beams", drawn.depth / DEPTH
    floor = "bottom_slab_thickness" if boxes else "bottom_flange_thickness"
    if floor not in values:
        return None
    strips = _strips(image, found, SHORTEST_FACE if boxes else SHORTEST_FOOT)
    soffits = [one.ink for one in strips if one.is_soffit]
    pad = step * _pad_height(np.hstack(soffits), values[floor] / step) if soffits else 0
    if pad <= (0 if boxes else BOLD_SOFFIT):
        return None
    for name in ("depth", floor):
        values[name] = round(values[name] - pad, DECIMALS)
    return replace(found, drawn=build_shape(drawn.template, values), reasons=(*found.reasons, review.ON_PADS))


def with_faces_checked(image: Image, found: Found) -> Found:
    """A find without the pads that it took in, and in doubt if its walls may be those of a steel box."""
    drawn = found.drawn
    if drawn.template == TRACED or TEMPLATES[drawn.template].is_steel:
        return found
    if lifted := _off_pads(image, found):
        return lifted
    # In a solid web, lettering and bars pass for ribs too often.
    strips = list(_strips(image, found)) if TEMPLATES[drawn.template].webs > 1 else []
    if _has_ribs(strips):
        return replace(found, reasons=(review.RIBBED, *found.reasons))
    return replace(found, reasons=(review.PLATED, *found.reasons)) if may_be_plated(image, found) else found
