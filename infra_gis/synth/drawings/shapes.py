"""Random sections of every template, in metres, within the proportions that bridges are built to."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import shapely

from infra_gis.errors import GeometryError
from infra_gis.geometry.templates import TEMPLATES, build_shape
from infra_gis.geometry.templates.parameters import map_lengths
from infra_gis.model.section import TRACED, Shape
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings.steel import orthotropic_box, plate_girders, steel_boxes

Values = dict[str, float]


def _tips(r: Dice, reach: float, thickness: float) -> Values:
    right = reach * r(0.55, 1.4) if r.chance(0.25) else reach
    return {"cantilever_left": reach, "cantilever_right": right, "flange_thickness": thickness}


def _wings(r: Dice, reach: float, thickness: float, deepest: float) -> Values:
    """Cantilevers of constant thickness, tapered, haunched or both."""
    p = _tips(r, reach, thickness)
    root = thickness + (
        r(0.06, max(0.07, min(0.14 * reach + 0.05, deepest - thickness))) if r.chance(0.7) else 0
    )
    shorter = min(p["cantilever_left"], p["cantilever_right"])
    if r.chance(0.25) and shorter > 0.35:
        length = r(0.08, min(0.4 * shorter, 0.9))
        p |= {"cantilever_haunch_length": length, "cantilever_haunch_height": r(0.07, min(length, 0.22))}
        root += p["cantilever_haunch_height"]
    return p | ({"flange_root_thickness": root} if root > thickness else {})


def _bays(r: Dice, p: Values, girders: int, girder_width: float, gap: float) -> Values:
    if girders == 1:
        return {}
    root = p.get("flange_root_thickness", p["flange_thickness"])
    bays = {"girders": girders, "girder_spacing": girder_width + gap, "slab_thickness": root}
    if root - p["flange_thickness"] > 0.055 and r.chance(0.85):
        height = r(0.055, root - p["flange_thickness"])
        length = min(gap / 2, height * r.spread(1, 9))
        bays |= {"slab_thickness": root - height, "haunch_height": height, "haunch_length": length}
    elif r.chance(0.25):
        bays |= {"haunch_height": r(0.07, 0.2), "haunch_length": min(r(0.1, 0.6), 0.3 * gap)}
    return bays


def _precast(r: Dice, girders: int, web: float) -> Values:
    """The flanges of T girders that touch at their tips."""
    reach, tip = r(0.5, 1.15), r(0.08, 0.2)
    p = _wings(r, reach, tip, tip + 0.14)
    if girders == 1:
        return p
    p |= {"girders": girders, "girder_spacing": web + 2 * reach, "slab_thickness": tip}
    if "flange_root_thickness" in p:
        length = p.get("cantilever_haunch_length", reach)
        p |= {"haunch_height": p["flange_root_thickness"] - tip, "haunch_length": length}
    return p


def _slab(r: Dice) -> Values:
    depth = r(0.4, 1.3)
    p = {"depth": depth, "bottom_width": r(4, 12)}
    return p | (_tips(r, r(0.5, 2.5), r(0.15, min(0.35, depth - 0.2))) if r.chance(0.6) else {})


def _t(r: Dice, taper: float = 0.0) -> Values:
    girders = r.choice((1, 1, 1, 2, 2, 2, 2, 3, 3, 4, 5, 6, 8))
    if r.chance(0.3) and not taper:
        web = r(0.15, 0.35)
        return {"depth": r(0.7, 2.0), "web_width": web} | _precast(r, girders, web)
    web = r.spread(0.25, {1: 8.0, 2: 2.2}.get(girders, 0.8))
    depth = r(0.8, 1.6 if web > 2.2 else 2.5)
    reach = r(0.8, 3.2) if girders < 3 else r(0.5, 1.5)
    p = {"depth": depth, "web_width": web} | _wings(r, reach, r(0.15, 0.32), 0.45 * depth)
    if taper:
        p["web_taper"] = max(0.05, depth * taper * min(1.0, 0.3 + web / 2))
    return p | _bays(r, p, girders, web + 2 * p.get("web_taper", 0), r(2.2, 6) if girders == 2 else r(1.1, 3))


def _bulb(r: Dice, web: float) -> Values:
    overhang = r(0.08, 0.32)
    p = {"web_width": web, "bottom_flange_width": web + 2 * overhang, "bottom_flange_thickness": r(0.1, 0.28)}
    p["bottom_flange_taper"] = max(0.06, overhang * r(0.4, 1.5))
    if overhang > 0.22 and r.chance(0.3):
        p |= {"bottom_fillet_width": r(0.07, 0.1), "bottom_fillet_height": r(0.06, 0.1)}
        p["bottom_flange_taper"] = overhang * r(0.2, 0.45) + p["bottom_fillet_height"]
    return p


def _bulb_t(r: Dice) -> Values:
    web, girders = r(0.15, 0.3), r.choice((1, 1, 2, 2, 3, 4, 5, 5, 6, 7))
    p = {"depth": r(1.0, 2.6)} | _bulb(r, web)
    if girders == 1 or r.chance(0.6):
        return p | _precast(r, girders, web)
    p |= _wings(r, r(0.7, 2.0), r(0.15, 0.28), 0.45)
    return p | _bays(r, p, girders, web, r(1.6, 4.5 if girders == 2 else 2.8))


def _i_girder(r: Dice) -> Values:
    web = r(0.13, 0.24)
    p = {"depth": r(0.8, 2.2)} | _bulb(r, web)
    reach = max(0.07, (p["bottom_flange_width"] * r(0.6, 1.45) - web) / 2)
    return p | _wings(r, reach, r(0.08, 0.18), 0.3) | {"cantilever_right": reach}


def _slab_on_girders(r: Dice, girders: int, flange: float, gap: float) -> Values:
    slab = r(0.16, 0.28)
    p = _tips(r, r(0.15, 1.3), slab) | {"slab_thickness": slab}
    if r.chance(0.25) and p["cantilever_left"] > 0.5:
        p |= {"flange_thickness": slab - r(0, 0.04), "flange_root_thickness": slab + 0.05}
    return p | ({"girders": girders, "girder_spacing": flange + gap} if girders > 1 else {})


def _i_girder_deck(r: Dice) -> Values:
    web = r(0.15, 0.25)
    p = {"depth": r(1.1, 2.6)} | _bulb(r, web)
    overhang = r(0.5, 1.1) if r.chance(0.3) else r.spread(0.09, 0.6)
    p |= {"top_flange_width": web + 2 * overhang, "top_flange_thickness": r(0.08, 0.2)}
    p["top_flange_taper"] = r(0.06, 0.15)
    if overhang > 0.3 and r.chance(0.5):
        p |= {"top_fillet_width": r(0.08, 0.15), "top_fillet_height": r(0.07, 0.13)}
        p["top_flange_taper"] = r(0.03, 0.09) + p["top_fillet_height"]
    girders = r.choice((1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 8))
    p |= _slab_on_girders(r, girders, web + 2 * overhang, r(0.3, 2.6 - 1.6 * overhang))
    if r.chance(0.2) and p["cantilever_left"] > 0.5:  # the cantilever is cast against the flange's edge
        root = p["slab_thickness"] + p["top_flange_thickness"] * r(0.3, 0.9)
        p |= {"flange_thickness": r(0.12, 0.2), "flange_root_thickness": root}
    return p


def _haunches(r: Dice, width: float, height: float, top: float, bottom: float) -> Values:
    p: Values = {}
    for end, chance in (("top", top), ("bottom", bottom)):
        if r.chance(chance):
            rise = r(0.07, max(0.08, min(0.35, 0.2 * height)))
            run = min(rise * r.choice((1, 1, r(1, 3), r(2, 6))), 0.33 * width)
            p |= {f"cell_{end}_haunch_height": rise, f"cell_{end}_haunch_length": run}
    return p


def _box(r: Dice, cells: int = 1) -> Values:
    small = cells == 1 and r.chance(0.3)
    depth = r(1.1, 2.0) if small else r.spread(1.4, 6.5 if cells == 1 else 3.5)
    bottom = r(0.9, 1.8) if small else r(3, 8) if cells == 1 else cells * r(1.8, 4.2)
    web = r(0.16, 0.3) if small else r(0.28, 0.5 + 0.08 * depth)
    p = {"depth": depth, "bottom_width": bottom, "web_width": web}
    p["top_slab_thickness"] = r(0.17, 0.32) * (r(1, 2.4) if depth > 4 else 1)
    p["bottom_slab_thickness"] = r(0.17, 0.3) * (r(1, 4) if depth > 3.5 else 1)
    if r.chance(0.8 if small else 0.55):
        p["web_taper"] = depth * r(0.08, 0.28 if small or depth > 3 else 0.7)
    if r.chance(0.93):
        p |= _wings(r, r(0.35, 0.9) if small else r(1.2, 4), r(0.15, 0.28), min(0.7, 0.35 * depth))
        if cells == 1 and bottom < 5 and r.chance(0.3):
            girders = r.randint(2, 5) if small else 2
            p |= _bays(r, p, girders, bottom + 2 * p.get("web_taper", 0), r(0.8, 1.8) if small else r(2, 4))
    if cells > 1:
        p["cells"] = cells
        p |= {"inner_web_width": web + r.sign() * r(0.06, 0.1)} if r.chance(0.3) else {}
        p |= {"inner_web_spacing": (bottom + p.get("web_taper", 0) - web) / cells} if cells > 2 else {}
    return p | _haunches(r, bottom / cells - 2 * web, depth, 1 if "girders" in p else 0.85, 0.55)


def _trough(r: Dice) -> Values:
    depth, bottom, web = r(1.0, 2.3), r(0.75, 2.0), r(0.11, 0.24)
    p = {"depth": depth, "bottom_width": bottom, "web_width": web, "web_taper": depth * r(0.06, 0.26)}
    return p | {"bottom_slab_thickness": r(0.16, 0.32)} | _haunches(r, bottom - 2 * web, depth, 0, 0.5)


def _u_girder(r: Dice) -> Values:
    tip = r(0.08, 0.2)
    wings = _tips(r, r(0.12, 0.7), tip) | {"flange_root_thickness": tip + r(0.05, 0.1)}
    return _trough(r) | (wings if r.chance(0.8) else {})


def _u_girder_deck(r: Dice) -> Values:
    p, girders = _trough(r), r.choice((2, 2, 3, 3, 4, 5, 5, 6))
    width = p["bottom_width"] + 2 * p["web_taper"]
    if r.chance(0.45):  # super T: thin flanges that meet under the slab
        slab, flange, reach = r(0.15, 0.22), r(0.07, 0.11), r(0.4, 0.75)
        p |= _tips(r, reach, slab + flange) | {"slab_thickness": slab + flange, "top_slab_thickness": slab}
        return p | {"girders": girders, "girder_spacing": width + 2 * reach}
    if r.chance(0.5):
        width += 2 * r(0.12, 0.35)
        p |= {
            "top_flange_width": width,
            "top_flange_thickness": r(0.09, 0.16),
            "top_flange_taper": r(0.05, 0.1),
        }
    p |= _slab_on_girders(r, girders, width, r(0.7, 2.2))
    return p | {"top_slab_thickness": p["slab_thickness"]}


def _voided_slab(r: Dice) -> Values:
    depth = r(0.6, 1.5)
    voids, size = r.choice((1, 2, 2, 3, 4, 5, 6, 7, 8, 10)), depth - r(0.28, 0.3 + 0.15 * depth)
    p = {"depth": depth, "voids": voids, "void_width": size, "void_cover": (depth - size) * r(0.4, 0.52)}
    if r.chance(0.25):
        p |= {"void_height": size, "void_width": size * r.choice((r(0.6, 0.8), r(1.25, 1.7)))}
    spacing = p["void_width"] + r(0.14, 0.45)
    p |= {"bottom_width": voids * spacing + r(0.1, 0.7)} | ({"void_spacing": spacing} if voids > 1 else {})
    if voids > 2 and r.chance(0.7):
        tip = r(0.15, 0.26)
        p |= _tips(r, r(0.7, 2.5), tip)
        if depth > 0.8 and r.chance(0.75):
            p["side_height"] = depth - tip - r(0.05, 0.2)
            p |= {"web_taper": r(0.1, 0.5)} if r.chance(0.6) else {}
    return p


def _box_beams(r: Dice) -> Values:
    width, depth, web = r(0.9, 1.5), r(0.55, 1.15), r(0.1, 0.17)
    p = {"girders": r.choice((2, 2, 3, 4, 5, 6, 7, 8, 9, 11)), "girder_width": width, "depth": depth}
    p |= {"web_width": web, "top_slab_thickness": r(0.1, 0.17), "bottom_slab_thickness": r(0.1, 0.16)}
    chamfer = r(0.07, min(0.15, (depth - 0.36) / 2))
    corners = {
        f"cell_{end}_haunch_{way}": chamfer for end in ("top", "bottom") for way in ("height", "length")
    }
    return p | (corners if r.chance(0.85) else {})


SAMPLERS: dict[str, tuple[float, Callable[[Dice], Values]]] = {
    "slab": (8, _slab),
    "t": (20, _t),
    "tapered_t": (11, lambda r: _t(r, r(0.06, 0.4))),
    "bulb_t": (9, _bulb_t),
    "i_girder": (5, _i_girder),
    "i_girder_deck": (13, _i_girder_deck),
    "box": (12, _box),
    "multi_cell_box": (6, lambda r: _box(r, r.choice((2, 2, 3, 3, 4, 5)))),
    "u_girder": (2, _u_girder),
    "u_girder_deck": (6, _u_girder_deck),
    "voided_slab": (5, _voided_slab),
    "box_beams": (4, _box_beams),
    "steel_girder_deck": (0, plate_girders),
    "steel_box_deck": (0, steel_boxes),
}
"""How often each template is drawn among concrete sections, and its parameters."""


def _slopes(r: Dice, template: str, p: Values) -> Values:
    if r.chance(0.45):
        return {}
    fall = r(1.5, 3)
    if r.chance(0.55):
        return {"crossfall_left": fall, "crossfall_right": fall}
    fall = r.sign() * r(1.5, 6)
    parallel = template != "box_beams" and (p.get("bottom_width", 0) > 6 or r.chance(0.5))
    return {"crossfall_left": fall, "crossfall_right": -fall} | ({"soffit_slope": fall} if parallel else {})


def random_shape(r: Dice, template: str | None = None) -> Shape:
    """A sound section of the given template, or of any."""
    template = template or r.choices(list(SAMPLERS), [weight for weight, _ in SAMPLERS.values()])[0]
    while True:
        p = map_lengths(SAMPLERS[template][1](r), lambda length: round(length, 3))
        try:
            shape = build_shape(template, p)
            if shape.width > 4 and template != "u_girder":
                shape = build_shape(template, p | _slopes(r, template, p))
        except GeometryError:
            continue
        if shape.width < 24:
            return shape


def _culvert(r: Dice) -> Shape:
    cells, span, wall, chamfer = r.choice((1, 1, 2, 2, 3, 4)), r(1.5, 4.5), r(0.2, 0.4), r(0.08, 0.25)
    p = {"depth": span * r(0.5, 1) + 0.5, "bottom_width": cells * (span + wall) + wall, "web_width": wall}
    p |= {"top_slab_thickness": r(0.2, 0.45), "bottom_slab_thickness": r(0.2, 0.45)}
    for end in ("top", "bottom")[: r.randint(0, 2)]:
        p |= {f"cell_{end}_haunch_height": chamfer, f"cell_{end}_haunch_length": chamfer}
    p |= ({"cells": cells} if cells > 1 else {}) | ({"inner_web_spacing": span + wall} if cells > 2 else {})
    return build_shape("multi_cell_box" if cells > 1 else "box", p)


def training_shape(r: Dice) -> Shape:
    """Any section, with more of the kinds that are hard to tell from their surroundings."""
    if r.chance(0.05):
        return _culvert(r)
    hard = ("steel_girder_deck",) * 5 + ("slab",) * 4 + ("steel_box_deck", "i_girder", "box_beams") * 2
    return random_shape(r, r.choice(hard) if r.chance(0.35) else None)


def odd_shape(r: Dice) -> Shape:
    """A section that no template fits: a curved soffit, a trough, a shell or an orthotropic box."""
    if r.chance(0.45):
        return orthotropic_box(r)
    half, depth, tip = r(3, 7), r(0.7, 2), r(0.18, 0.3)
    kind = r.choice(("belly", "ribs", "trough", "shell"))
    x = np.linspace(-half, half, 81)
    if kind in ("belly", "ribs"):
        waves = np.abs(np.cos(x / half * np.pi / 2)) if kind == "belly" else np.sin(x / half * np.pi) ** 2
        under = -tip - np.minimum(1, waves ** r(0.7, 3) * r(1, 1.4)) * (depth - tip)
        outline = shapely.Polygon([(half, 0), (-half, 0), *zip(x, under, strict=True)])
    elif kind == "trough":
        beam = r(0.5, 1.1)
        inside = [(-half + beam, 0), (half - beam, 0), (half - beam - r(0, 0.3), tip + 0.2 - depth)]
        outline = shapely.box(-half, -depth - 0.3, half, 0) - shapely.Polygon(
            [*inside, (-inside[2][0], inside[2][1])]
        )
    else:
        half, depth, nose = 2.5 * half, 1.5 + 1.4 * depth, r(0.2, 0.45)
        side = [(half * r(0.4, 0.7), -depth), (half, -nose * depth), (half * r(0.85, 0.95), -0.025 * half)]
        solid = shapely.Polygon([*side, (0, 0), *((-a, b) for a, b in side[::-1])])
        outline = solid - solid.buffer(-r(0.2, 0.35), join_style="mitre")
    return Shape(TRACED, {}, outline)


def joined_halves(r: Dice, shape: Shape) -> shapely.Geometry:
    """The outline with one half as at a support, where the webs and the bottom slab are thicker."""
    p = dict(shape.parameters)
    if "web_width" not in p or shape.template.startswith(("box_beams", "steel")):
        return shape.outline
    extra = p["bottom_flange_width"] - p["web_width"] if "bottom_flange_width" in p else r(0.1, 0.35)
    p["web_width"] += extra
    if "bottom_slab_thickness" in p:
        p["bottom_slab_thickness"] += r(0, 0.3)
    elif "top_flange_width" not in p:
        p |= {name: max(0, p[name] - extra / 2) for name in ("cantilever_left", "cantilever_right")}
    thick = TEMPLATES[shape.template].draw(p).polygon().buffer(0) & shapely.box(0, -20, r.sign() * 30, 20)
    return (shape.outline | thick).buffer(1e-3, join_style="mitre").buffer(-1e-3, join_style="mitre")
