"""Telling a steel box with no ribs from a concrete one: its walls are blank, and end at the slab's soffit.

What looks like such a wall is a stiffening frame or a diaphragm, seen beyond the plates.
"""

from __future__ import annotations

import cv2
import numpy as np
import shapely

from infra_gis.geometry.templates import TEMPLATES
from infra_gis.geometry.templates.deck import Surface
from infra_gis.geometry.templates.parameters import Values
from infra_gis.inference.ink import to_ink
from infra_gis.model.section import Shape
from infra_gis.model.sheet import Array, Image
from infra_gis.sections.outline import Found

ROWS = 240
"""At which a wall is probed, from the top of the deck to the soffit."""

ACROSS = np.linspace(0.25, 0.75, 9)
"""Where each row is probed, as shares of the wall's thickness: clear of the lines of its faces."""

PLAIN = (0.45, 0.8)
"""The shares of the depth between which a wall is clear of haunches and slabs."""

BLANK = 0.08
JOINT = 0.25
"""The mean ink under which some stretch of a wall is blank, and how much darker a line across it is."""

SOLID_JOINT = 0.6
"""The same across a solid web, where a fine dimension line is far likelier than a joint."""

SHADED = 0.12
"""How much an even tone in a wall differs from the slab's, where it shades a diaphragm beyond the cut."""

BROAD = 0.7
"""A solid web whose top is wider than this share of its depth may be a box with nothing drawn inside."""


def _walls(found: Found) -> list[Array]:
    """The probes of each wall on the page, in rows from the top of the deck."""
    outline, depth = found.drawn.outline, found.drawn.parameters["depth"]
    left, bottom, right, top = outline.bounds
    middle = (top + bottom) / 2
    levels = middle + np.array([0.0, -0.1 * depth])
    cuts = [shapely.get_parts(outline & shapely.LineString([(left, y), (right, y)])) for y in levels]
    upper, lower = (np.sort(shapely.bounds(parts)[:, ::2], axis=0) for parts in cuts)
    walls, deck = [], Surface(Values(found.drawn.parameters))
    for high, low in zip(upper, lower, strict=True) if len(upper) == len(lower) else ():
        surface = (outline & shapely.LineString([(high.mean(), bottom), (high.mean(), top)])).bounds[3]
        y = surface - np.linspace(0, depth, ROWS)[:, None]
        faces = high + (low - high) * (y - levels[0]) / (levels[1] - levels[0])
        x = faces[:, :1] + ACROSS * np.diff(faces)
        fall = np.array([deck.below(one, 0.0)[1] for one in x[0]]) - deck.below(high.mean(), 0.0)[1]
        walls.append(np.stack([x, -y - fall], axis=-1) + found.origin)
    return walls


def _is_one_pour(drawn: Shape) -> bool:
    """Whether in concrete no line would part the webs from the slab; a precast U would have chamfers."""
    p = Values(drawn.parameters)
    if drawn.template == "u_girder_deck":
        return not p["cell_bottom_haunch_height"]
    family = TEMPLATES[drawn.template].family
    return family == "box" or (family == "t" and p["web_width"] + 2 * p["web_taper"] > BROAD * p["depth"])


def may_be_plated(image: Image, found: Found) -> bool:
    """Whether the webs of a templated concrete section are drawn as the frames in a steel box are."""
    if not _is_one_pour(found.drawn) or not (walls := _walls(found)):
        return False
    p, ink = Values(found.drawn.parameters), to_ink(image)
    slabs = [p[name] for name in ("top_slab_thickness", "slab_thickness", "flange_root_thickness") if p[name]]
    soffit = np.array([0.7 * min(slabs, default=0), 1.25 * max(slabs, default=0) + 2]) / p["depth"]
    under_slab, plain = (slice(*(ROWS * np.array(shares)).astype(int)) for shares in (soffit, PLAIN))
    joint = SOLID_JOINT if TEMPLATES[found.drawn.template].family == "t" else JOINT
    bare, parted = [], []
    for probes in walls:
        x, y = (probes - 0.5).astype(np.float32).transpose(2, 0, 1)
        rows = cv2.remap(ink, x, y, cv2.INTER_LINEAR)
        wall = np.median(min(np.array_split(rows[plain], 3), key=np.mean), axis=1)  # past lettering
        slab = np.median(rows[under_slab.start // 3 : under_slab.start + 1])
        bare.append(wall.mean() < BLANK or (wall.std() < BLANK and abs(wall.mean() - slab) > SHADED))
        thick = cv2.dilate(rows, np.ones((3, 1), np.uint8))  # so that a line on a slope is whole
        parted.append(thick[under_slab].min(axis=1).max(initial=0) > wall.mean() + joint)
    return bool(np.mean(bare) >= 0.5 and all(parted))
