"""The section as it is drawn, with its joints and bars, and the structure behind and under it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np
import shapely
from shapely import Geometry, Polygon, affinity

from infra_gis.geometry.templates import profile_of
from infra_gis.geometry.templates.deck import Surface
from infra_gis.geometry.templates.parameters import Values
from infra_gis.io.pdf_canvas import Pen
from infra_gis.model.section import Shape
from infra_gis.synth.drawings import clutter, steel
from infra_gis.synth.drawings.annotation import annotate
from infra_gis.synth.drawings.furniture import furnish
from infra_gis.synth.drawings.scene import Material, Scene, rings_of


def _shade(s: Scene, body: Geometry) -> None:
    """A face seen beyond the cut: blank, grey, or graded."""
    r, rings = s.r, rings_of(body)
    s.fill(rings, r(0.7, 0.93) if r.chance(0.25) else 1)
    if r.chance(0.1) and rings:
        left, bottom, right, top = body.bounds
        darkest = r(0.5, 0.75)
        with s.canvas.clipped([s.place(ring) for ring in rings]):
            for share in np.linspace(0, 1, 12):
                y = bottom + share * (top - bottom)
                s.fill([[(left, y), (right, y), (right, top), (left, top)]], 0.92 - share * (0.92 - darkest))
    s.outline(body, s.style.heavy if r.chance(0.35) else s.style.light)


def _opening(s: Scene, box: Sequence[float], kind: str) -> None:
    left, bottom, right, top = box
    x, y, size = (left + right) / 2, (bottom + top) / 2, min(right - left, top - bottom)
    if kind == "manhole":
        hole = shapely.box(
            x - 0.12 * size, y - 0.15 * (top - bottom), x + 0.12 * size, y + 0.15 * (top - bottom)
        )
        s.body(hole.buffer(0.14 * size, quad_segs=1 + 4 * (s.style.tick == "dot")))
    elif kind == "joint":
        s.segments([[(x + dx, bottom), (x + dx, top)] for dx in (-0.03, 0.03)], s.style.light)
        _opening(s, box, "manhole")
    elif kind == "bracing":
        for ends in ([(left, bottom), (right, top)], [(left, top), (right, bottom)]):
            s.outline(shapely.LineString(ends).buffer(0.04, cap_style="flat"))
    elif kind == "bars":
        s.segments([[(at, bottom), (at, top)] for at in np.arange(left, right, 0.3)])
        s.segments([[(left, at), (right, at)] for at in np.arange(bottom + 0.06, top, 0.35)])


def _diaphragms(s: Scene, girders: Sequence[Polygon], surface: Surface) -> None:
    r = s.r
    lift = r.choice((0, -r(0.1, 0.3), r(0.1, 0.4), r(0.1, 0.4), r(0.1, 0.4)))
    drop = r.choice((0.05, 0.05, 0.05, r(0.3, 0.5)))
    feet = [(girder.centroid.x, girder.bounds[1] + lift) for girder in girders]
    if lift < 0:
        feet[0], feet[-1] = (girders[0].bounds[0], feet[0][1]), (girders[-1].bounds[2], feet[-1][1])
    _shade(s, Polygon(feet + surface.ceiling(feet[0][0], feet[-1][0], drop)[::-1]))
    kind = r.choice(("none", "none", "none", "manhole", "joint", "bracing", "bars"))
    for (left, low), (right, _) in pairwise(feet):
        _opening(s, (left, low, right, surface.below(left, 0.3)[1]), kind)


def substructure(s: Scene, feet: Sequence[tuple[float, float]]) -> None:
    """Bearings under some points, on columns, a wall or a cross-head."""
    r = s.r
    material = s.material(r.choice(("none", "none", "tone", None)))
    level, width, height = min(y for _, y in feet) - r(0.08, 0.5), r(0.25, 0.6), r(1.5, 5)
    left, right = feet[0][0] - r(0.4, 1.2), feet[-1][0] + r(0.4, 1.2)
    for x, y in feet:
        for index, (upper, lower) in enumerate(pairwise(np.linspace(y, level, 2 + int((y - level) / 0.12)))):
            half = width * (0.5 - 0.12 * (index % 2))
            s.body(shapely.box(x - half, lower, x + half, upper), Material(tone=0 if index == 1 else 1))
    kind = r.choice(("columns", "wall", "head", "head", "hammer", "none"))
    if kind == "none":
        return
    head = 0.0 if kind == "columns" and len(feet) < 4 else r(0.6, 1.4)
    middle, stem = (left + right) / 2, (right - left) * r(0.15, 0.3)
    if kind == "hammer":
        side = [
            (right, level),
            (right, level - head / 2),
            (middle + stem, level - 1.3 * head),
            (middle + stem, level - height - head),
        ]
        s.body(Polygon(side + [(2 * middle - x, y) for x, y in side[::-1]]), material)
    else:
        radius = r(0.3, 0.9)
        places = [x for x, _ in feet] if not head else np.linspace(left + 1, right - 1, r.randint(2, 4))
        for x in [] if kind == "wall" else places:
            s.body(shapely.box(x - radius, level - head - height, x + radius, level - head), material)
            offsets = radius * np.sin(np.linspace(-1.3, 1.3, 8 if abs(material.degrees) == 60 else 0))
            s.segments([[(x + dx, level - head), (x + dx, level - head - height)] for dx in offsets])
        if head:
            s.body(
                shapely.box(left, level - (height + head if kind == "wall" else head), right, level), material
            )
    base = level - head - height
    s.body(
        shapely.box(left - 0.5, base - r(0.6, 1.2), right + 0.5, base),
        material,
        s.dashed() if r.chance(0.4) else None,
    )
    s.line([(left - 4, base + 0.6), (right + 4, base + 0.6)], s.style.light)


def _reinforce(s: Scene, outline: Geometry, members: Sequence[Polygon]) -> None:
    r = s.r
    cover, size = max(r(0.035, 0.06), 2.5 * s.px), max(2.0, r(0.012, 0.035) / s.px)
    pen = r.choice((s.style.fine, s.style.light, s.style.heavy, s.dashed()))
    for body in members if r.chance(0.5) else [outline]:
        with np.errstate(divide="ignore", invalid="ignore"):  # GEOS mitres a corner that is a straight line
            cage = body.buffer(-cover, join_style="mitre")
        if not cage.is_empty:
            s.outline(cage, pen)
            bars = cage.buffer(-size * s.px / 2, join_style="mitre")
            if r.chance(0.8):
                s.dots(shapely.get_coordinates(shapely.segmentize(bars, max(r(0.12, 0.35), 6 * s.px))), size)
    for member in members if r.chance(0.5) else []:
        x, top = member.centroid.x, outline.bounds[3] + r(-0.1, 0.15)
        s.segments([[(x + dx, member.bounds[1] + cover), (x + dx, top)] for dx in (-0.04, 0.04)], pen)


def _tendons(s: Scene, outline: Geometry) -> None:
    r, (left, bottom, right, top) = s.r, outline.bounds
    pitch = max(r(0.06, 0.25), 5 * s.px)
    x, y = np.meshgrid(np.arange(left, right, pitch), bottom + pitch * np.arange(1, r.randint(2, 4)))
    inside = shapely.contains_xy(outline.buffer(-pitch / 2), x, y) & (y < (top + bottom) / 2)
    points = np.c_[x[inside], y[inside]][:200]
    if r.chance(0.5) or not len(points):
        s.dots(points, max(2, 0.3 * pitch / s.px))
    else:
        s.outline(shapely.MultiPoint(points).buffer(0.3 * pitch, quad_segs=3), s.style.fine)


def _joints(
    s: Scene, shape: Shape, members: Sequence[Polygon], axes: Sequence[float], surface: Surface
) -> None:
    """Lines inside the section: between precast units, and between them and the slab."""
    r, p = s.r, Values(shape.parameters)
    pen = s.style.heavy if r.chance(0.6) else s.style.light
    if r.chance(0.9 if shape.template in ("i_girder_deck", "u_girder_deck", "box_beams") else 0.08):
        for member in members:
            s.outline(member, pen)
    if shape.template == "u_girder_deck" and p["top_slab_thickness"] < p["slab_thickness"]:
        s.line(surface.ceiling(-shape.width / 2, shape.width / 2, p["top_slab_thickness"]), pen)
    middles = [(a + b) / 2 for a, b in pairwise(axes)]
    if shape.template == "voided_slab" and "cantilever_left" not in p and r.chance(0.7):
        middles = [(i - p["voids"] / 2) * p["void_spacing"] for i in range(1, int(p["voids"]))]
    elif shape.template == "i_girder_deck" and r.chance(0.4):
        height = r.choice((0.015, 0.06, 0.08))  # of the planks that the slab is cast on
        for a, b in pairwise(axes):
            seat = p["top_flange_width"] / 2 - 0.06
            plank = surface.ceiling(a + seat, b - seat, p["slab_thickness"])
            s.line(plank + [(x, y + height) for x, y in plank[::-1]], pen, closed=True)
        return
    elif shape.template == "i_girder_deck" or p["girder_spacing"] > 3.3 or r.chance(0.4):
        return
    half, hinge = r.choice((0, 0.012, 0.03, r(0.1, 0.25))), r.chance(0.2)
    keyed = shape.template in ("box_beams", "voided_slab")
    key = np.array([(0.04, 0), (0.07, -0.25), (0, -r(0.3, 0.7))]) * (r(0.6, 1.4), shape.depth)
    for x in middles:
        if keyed:
            s.line(np.r_[key, key[::-1] * (-1, 1)] + surface.below(x, 0), pen)
            half, hinge = 0, False
        s.outline(shape.outline & shapely.box(x - half - 1e-4, -20, x + half + 1e-4, 5), pen)
        if hinge:
            s.body(shapely.Point(surface.below(x, p["slab_thickness"] / 2)).buffer(0.035, quad_segs=3))


def break_line(s: Scene, x: float, y: float, bottom: float) -> None:
    """Where a view stops short of the deck's edge: a zigzag, or an axis in place of the outline."""
    size, ends = 0.5 * s.letters, [(x, y + 3 * s.letters), (x, bottom - s.letters)]
    s.line(ends, Pen(1.5 * s.style.heavy.width + 1, 1))
    if s.r.chance(0.5):
        s.line(ends, s.dashed(centre=True))
    else:
        zigzag = np.array([(0, 4), (0, 0.6), (1, 0.3), (-1, -0.3), (0, -0.6), (0, -s.r(3, 7))])
        s.line(zigzag * size + (x, y))


def draw_section(s: Scene, shape: Shape, outline: Geometry) -> None:
    """One view of a section. ``outline`` is the shape's own, or that with rounded corners or cut short."""
    r, p = s.r, Values(shape.parameters)
    surface, whole = Surface(p), shape.outline
    parts = [
        (part.role, Polygon(part.rings[0], part.rings[1:]).buffer(0)) for part in profile_of(shape).parts
    ]
    members = [member for _, body in parts if (member := body & outline).area]
    girders = [body for role, body in parts if role == "girder" and body.intersects(outline)]
    axes = [girder.centroid.x for girder in girders]
    left, bottom, right, _ = outline.bounds
    material = s.material()
    plated = shape.template.startswith("steel") or outline.area < 0.03 * outline.length
    apart = len(girders) > 1 and shape.template != "box_beams"
    if apart and s.rarely(0.1):
        clutter.end_wall(s, outline, surface)
    elif apart and (r.chance(0.55) if plated else s.rarely(0.15)):
        lows = [girder.bounds[1] for girder in girders]
        steel.bracing(s, axes, lows, [surface.below(x, p["slab_thickness"] + 0.1)[1] for x in axes])
    elif apart and r.chance(0.15 if plated else 0.45):
        _diaphragms(s, girders, surface)
    elif shape.template == "i_girder" and s.rarely(0.4):
        webs = r.choice(((-2, 0), (0, 2), (-2, 0, 2)))
        steel.bracing(s, webs, [bottom + r(-0.1, 0.2)] * len(webs), [-0.2 * shape.depth] * len(webs))
    if s.rarely(0.5 if shape.template == "box_beams" else 0.15):
        clutter.pads(s, outline)
    elif shape.width > 3 and r.chance(0.3):
        base = shapely.get_coordinates(outline & shapely.box(left, bottom, right, bottom + 0.3 * shape.depth))
        ends = [
            (float(x), bottom) for x in np.percentile(base[:, 0], (0, 100)) @ [[0.85, 0.15], [0.15, 0.85]]
        ]
        substructure(s, [(g.centroid.x, g.bounds[1]) for g in girders] if len(girders) > 1 else ends)
    if r.chance(0.08):  # the thicker web or deeper soffit of the support, seen beyond
        beyond = (
            affinity.translate(whole, 0, -r(0.1, 0.5))
            if r.chance(0.5)
            else whole.buffer(r(0.06, 0.15), join_style="mitre")
        )
        s.outline(
            beyond & shapely.box(left + 0.1, bottom - 0.5, right - 0.1, -0.4 * shape.depth),
            s.dashed() if r.chance(0.4) else s.style.fine,
        )
    voids = [
        Polygon(ring) for polygon in shapely.get_parts(outline) for ring in getattr(polygon, "interiors", ())
    ]
    kind = r.choice(("none",) * 5 + ("manhole", "bars", "inner", "shade"))
    for void in voids:
        _shade(s, void) if kind == "shade" else s.fill(rings_of(void), 1)
        if plated:
            steel.stiffen(s, void)
            continue
        if void.area > 1.5 and s.rarely(0.5):
            clutter.lettering_inside(s, void)
        if kind == "inner":
            s.outline(void.buffer(-0.15, join_style="mitre"), s.style.fine)
        with s.canvas.clipped([s.place(ring) for ring in rings_of(void)]):
            _opening(s, void.bounds, "bars" if shape.template == "traced" else kind)
    broken = len(girders) > 1 and r.chance(0.08)  # part of a wider deck, so it has no edges
    bare = broken or shape.template == "u_girder" or (shape.template == "traced" and r.chance(0.6))
    poured = (
        not bare
        and right - left > max(4, shape.width - 0.1)
        and s.rarely(0.4 if shape.template == "slab" else 0.12)
    )
    overhangs = [0.8 * (abs(x) > shape.width / 2 - 0.01) for x in (left, right)]
    shown = shapely.box(left - overhangs[0], -30, right + overhangs[1], 30)
    with s.canvas.clipped([s.place(ring) for ring in rings_of(shown)]):
        headroom = (
            0.0
            if bare or poured
            else furnish(s, surface, shape.width / 2, p["flange_thickness"] or 0.3, material)
        )
    s.paint(outline, material)
    if plated and shape.template != "traced":
        s.body(shapely.union_all(members[1:]), s.material(r.choice(("solid", "none", "hatch"))))
    elif shape.template in ("i_girder_deck", "u_girder_deck") and r.chance(0.45):
        s.paint(shapely.union_all(members[1:]), s.material())
    elif r.chance(0.04):  # half in section, half in elevation
        s.paint(outline & shapely.box(0, -20, r.sign() * 30, 5), Material())
    if material.tone > 0.85 or r.chance(0.85):
        s.outline(outline, replace(s.style.fine, grey=r(0.3, 0.65)) if r.chance(0.1) else s.style.heavy)
    if poured:
        if r.chance(0.6):
            s.line(surface.ceiling(left, right, -r(0.05, 0.1)), s.style.light)
        clutter.cast_on(s, surface, shape.width / 2, material, s.style.heavy)
    for x in (left, right):
        if broken or abs(x) < shape.width / 2 - 0.05:
            break_line(s, x, surface.below(x, 0.1)[1], bottom)
    if not plated:
        _joints(s, replace(shape, outline=outline), members, axes, surface)
    if shape.template == "box_beams" and s.rarely(0.6):
        clutter.shear_keys(s, outline, [girder.bounds[0] for girder in girders[1:]])
    slab = p["slab_thickness"] or p["top_slab_thickness"] or p["flange_thickness"] or p["depth"]
    if shape.width > 3 and slab and s.rarely(0.35 if shape.template == "slab" else 0.2):
        clutter.mats(s, outline, surface, (0.06, slab - 0.06))
    if r.chance(0.2 + 0.1 * s.style.busy) and shape.template != "traced":
        _reinforce(s, outline, members)
    if r.chance(0.12) and not plated:
        _tendons(s, outline)
    if shape.width > 5 and r.chance(0.2):  # a drain through the slab
        x, y = surface.below(r(left, right), 0.0)
        s.outline(
            shapely.box(x - 0.15, y - 0.15, x + 0.15, y + 0.05) | shapely.box(x - 0.05, y - 0.7, x + 0.05, y)
        )
        s.outline(shapely.Point(x, y - 0.8).buffer(0.1, quad_segs=4), s.style.heavy)
    annotate(s, outline, axes, headroom)
    if s.rarely(0.7):
        clutter.crowd(s, outline)
