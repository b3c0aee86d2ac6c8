"""Where the fit of each template starts. Each yields nothing for an outline that is plainly not its own."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from infra_gis.geometry.templates.cues import SLACK, Cues, Face
from infra_gis.model.sheet import Array

Start = dict[str, float]
Starts = Iterator[Start]


def _tips(c: Cues, reach: float) -> Start:
    return {
        "cantilever_left": max(0.0, c.axes[0] - reach),
        "cantilever_right": max(0.0, c.width - c.axes[-1] - reach),
        "flange_thickness": c.tip,
    }


def _knee(under: Array, root: float, far: float) -> tuple[float, float]:
    """The length and height of a haunch, from depths that run from a girder's face outward."""
    if len(under) < 4:
        return 1.0, 0.0
    share = np.linspace(0, 1, len(under))
    inside = root + share * (far - root) - under
    knee = int(inside[:-2].argmax())
    if inside[knee] < SLACK / 2 or share[knee] > 0.65:
        return 0.3 * len(under), 0.0
    return knee + 1.0, float(inside[knee] / (1 - share[knee]))


def _slab_on(c: Cues, face: Face, inner_root: float | None = None) -> Start:
    """The cantilevers and bays of a slab that meets its girders at a face."""
    p = _tips(c, face.reach) | {"depth": c.depth, "flange_root_thickness": face.root}
    length, height = _knee(c.beside(face.reach), face.root, c.tip)
    length = min(length, 0.8 * p["cantilever_left"], 0.8 * p["cantilever_right"])
    p |= {"cantilever_haunch_length": length, "cantilever_haunch_height": height}
    if c.girders > 1:
        under = c.beside(face.reach, inner=True)
        slab = float(np.median(under[-1 - len(under) // 10 :])) if len(under) else c.tip
        root = c.neck(c.inner, face.reach) if inner_root is None else inner_root
        height = max(0.0, min(root, 0.7 * c.depth) - slab)
        length = (under > slab + 0.3 * height).sum() / 0.7 if height > SLACK else 0.3 * len(under)
        *own, last = np.diff(c.axes).tolist()
        p |= {"girders": c.girders, "girder_spacing": last, "slab_thickness": slab}
        p |= {f"girder_spacing_{number}": spacing for number, spacing in enumerate(own, 1)}
        p |= {"haunch_height": height, "haunch_length": float(np.clip(length, 1, max(1, len(under))))}
    return p


def _has_cantilevers(c: Cues) -> bool:
    return c.tip < 0.75 * c.depth and c.width / 2 - c.outer[-2] > 3 * SLACK


def _solid(c: Cues) -> bool:
    """Voids in a few of many girders are more likely flaws in the trace."""
    return 2 * len(c.voids) <= c.girders and not c.is_open


def _bulb(c: Cues) -> Start:
    """The bottom flange; empty where there is none."""
    middles = c.sides[:, c.sides.shape[1] // 2]
    side = np.median(c.sides[middles <= np.median(middles)], axis=0)  # a thick web hides its bulb
    foot = side[len(side) * 2 // 3 :][::-1]
    widest = int(foot.argmax())
    if foot[widest] < c.web + SLACK or 3 * c.web > c.depth:
        return {}
    edge = widest + c.row_within(foot[widest:], foot[widest] - 2 * SLACK + 0.5)
    taper = max(1, widest + c.row_within(side[::-1][widest:], c.web - 0.5) - edge)
    return {
        "web_width": 2 * c.web,
        "bottom_flange_width": 2 * foot[widest],
        "bottom_flange_thickness": edge,
        "bottom_flange_taper": taper,
        "bottom_fillet_width": 0.35 * (foot[widest] - c.web),
        "bottom_fillet_height": 0.1 * taper,
    }


def slab(c: Cues) -> Starts:
    if _solid(c) and c.girders == 1 and c.corner[1] < 0.25 * c.depth and c.width > c.depth:
        yield from _slabs(c)


def _slabs(c: Cues) -> Starts:
    """A slab with square edges, and one that tapers from a corner of its soffit to each tip."""
    if not _has_cantilevers(c):
        yield {"depth": c.depth, "bottom_width": c.width}
    axis, lengths = int(c.axes[0]), []
    for under in (c.under[2:axis], c.under[axis:-2][::-1]):
        below = under - np.linspace(c.tip, c.depth, len(under))
        if len(under) and below.max() > SLACK:
            lengths.append(below.argmax() + 2.0)
    if len(lengths) == 2:
        p = {"depth": c.depth, "bottom_width": c.width - sum(lengths), "flange_thickness": c.tip}
        yield p | {"cantilever_left": lengths[0], "cantilever_right": lengths[1]}


def tapered_t(c: Cues) -> Starts:
    if _solid(c) and c.corner[1] > SLACK:
        yield _slab_on(c, c.face) | {"web_width": 2 * c.face.foot, "web_taper": c.face.reach - c.face.foot}


def _flanged(c: Cues, *, narrow: bool) -> Starts:
    bulb = _bulb(c) if _solid(c) else {}
    if bulb and narrow == (c.girders == 1 and c.width < 1.5 * bulb["bottom_flange_width"]):
        yield _slab_on(c, Face(c.web, c.web, c.neck(c.outer, c.web))) | bulb


def bulb_t(c: Cues) -> Starts:
    return _flanged(c, narrow=False)


def i_girder(c: Cues) -> Starts:
    return _flanged(c, narrow=True)


def _top_flange(c: Cues, web: float) -> Start:
    """A girder's own top flange and the slab on it; empty where no step shows."""
    under = c.beside(0.0, inner=c.girders > 1)
    slab = float(np.percentile(under[len(under) // 2 :], 10)) if c.girders > 1 and len(under) else c.tip
    if c.girders == 1 and len(under) > 12:  # the flange's edge is the outermost step under the slab
        steps = np.flatnonzero(under[:-3] - under[3:] > 2 * SLACK)
        slab = float(under[steps[-1] + 3]) if len(steps) else c.depth
    row = int(slab + SLACK + 0.5)
    if row + 2 >= len(c.inner):
        return {}
    reach, neck = float(c.inner[row]), c.neck(c.inner, web - 0.5)
    edge = row + c.row_within(c.inner[row:], reach - 3 * SLACK)
    edge = max(row, min(edge, neck - 1))
    p = _slab_on(c, Face(reach, reach, slab), slab) | {"slab_thickness": slab, "top_flange_width": 2 * reach}
    p |= {"top_flange_thickness": edge - slab, "top_flange_taper": max(1, neck - edge)}
    return {name: value for name, value in p.items() if "haunch" not in name}


def i_girder_deck(c: Cues) -> Starts:
    if _solid(c) and (bulb := _bulb(c)) and (top := _top_flange(c, c.web)):
        if c.width < 1.5 * bulb["bottom_flange_width"]:
            return
        overhang = max(1.0, top["top_flange_width"] / 2 - c.web)
        yield (
            top
            | bulb
            | {"top_fillet_width": 0.25 * overhang, "top_fillet_height": 0.3 * top["top_flange_taper"]}
        )


def _cells(c: Cues, web: float) -> Start:
    left, top, right, bottom = np.median(c.voids - c.voids[:, :1] * (1, 0, 1, 0), axis=0)
    small = min(right - left, bottom - top)
    return {
        "web_width": max(1.0, web),
        "top_slab_thickness": max(1.0, top),
        "bottom_slab_thickness": max(1.0, c.depth - bottom),
        "cell_top_haunch_height": float(np.clip(c.haunch[1] + 1, 2, 0.4 * small)),
        "cell_top_haunch_length": float(np.clip(1.15 * c.haunch[0], 2, 0.45 * (right - left))),
        "cell_bottom_haunch_height": 0.1 * small,
        "cell_bottom_haunch_length": 0.12 * small,
    }


def _trough(c: Cues) -> Start:
    """Boxes under a slab, or one box with no cantilevers."""
    face = c.face
    if c.girders == 1 and c.corner[1] < SLACK:
        taper = max(0.0, c.width / 2 - c.outer[-2])
        return {"depth": c.depth, "bottom_width": c.width - 2 * taper, "web_taper": taper} | _cells(
            c, 0.8 * c.voids[0, 0]
        )
    p = _slab_on(c, face) | {"bottom_width": 2 * face.foot, "web_taper": face.reach - face.foot}
    return p | _cells(c, max(0.03 * c.depth, face.reach - (c.axes[0] - c.voids[0, 0])))


def box(c: Cues) -> Starts:
    if 0 < len(c.voids) < 1.5 * c.girders:
        yield _trough(c)


def multi_cell_box(c: Cues) -> Starts:
    if (cells := round(len(c.voids) / c.girders)) > 1:
        p = _trough(c) | {"cells": cells, "inner_web_width": max(1.0, c.voids[1, 0] - c.voids[0, 2])}
        yield p | ({"inner_web_spacing": c.voids[1, 2] - c.voids[0, 2]} if cells > 2 else {})


def u_girder_deck(c: Cues) -> Starts:
    if c.girders > 1 and 0 < len(c.voids) < 1.5 * c.girders:
        p = {name: value for name, value in _trough(c).items() if not name.startswith("cell_top")}
        yield p
        if (top := _top_flange(c, c.face.reach)) and top["top_flange_width"] > 2 * (c.face.reach + SLACK):
            yield {
                name: value for name, value in p.items() if name.startswith("cell") or "haunch" not in name
            } | top


def u_girder(c: Cues) -> Starts:
    if c.is_open and not len(c.voids):
        face, floor = c.face, c.depth - c.trough_depth
        wall = c.wall
        p = {
            "depth": c.depth,
            "bottom_width": 2 * face.foot,
            "web_width": wall,
            "bottom_slab_thickness": floor,
        }
        p |= {"cell_bottom_haunch_height": 0.5 * wall, "cell_bottom_haunch_length": 0.5 * wall}
        slope = (face.reach - face.foot) / max(1.0, c.depth - face.root)
        if c.width / 2 - face.foot - slope * c.depth < 2 * SLACK:
            yield p | {"web_taper": slope * c.depth}
        else:
            tips = _tips(c, face.reach) | {"flange_root_thickness": face.root}
            yield p | tips | {"web_taper": face.reach - face.foot}


def voided_slab(c: Cues) -> Starts:
    if not len(c.voids) or c.girders > 1:
        return
    width, height = np.median(c.voids[:, 2:] - c.voids[:, :2], axis=0)
    if not 0.4 < width / height < 2.5:
        return
    p = {"voids": len(c.voids), "void_width": width, "void_height": height}
    p["void_cover"] = max(1.0, c.depth - np.median(c.voids[:, 3]))
    p |= {"void_spacing": float(np.diff(c.voids[:, 0]).mean())} if len(c.voids) > 1 else {}
    yield from (p | outside for outside in _slabs(c))
    if _has_cantilevers(c) and c.corner[1] > SLACK:
        face = c.face
        p |= {"depth": c.depth, "bottom_width": 2 * face.foot, "web_taper": face.reach - face.foot}
        yield p | _tips(c, face.reach) | {"side_height": c.depth - face.root}


def box_beams(c: Cues) -> Starts:
    if len(c.voids) > 1 and c.girders == 1 and not _has_cantilevers(c):
        width = c.width / len(c.voids)
        web = (width - np.median(c.voids[:, 2] - c.voids[:, 0])) / 2
        yield {"girders": len(c.voids), "girder_width": width, "depth": c.depth} | _cells(c, web)


def steel_girder_deck(c: Cues) -> Starts:
    if c.girders < 2 or len(c.voids):
        return
    side = np.median(c.sides, axis=0)
    foot = float(side[-len(side) // 4 :].max())
    if foot < c.web + SLACK:
        return
    under = c.beside(foot + 2, inner=True)
    if not len(under):
        return
    slab, neck = float(np.percentile(under, 20)), float(c.neck(c.inner, c.web))
    step = float(
        np.clip(under[0], slab, max(slab, neck - 1))
    )  # a haunch has reached this depth at the flange
    p = _slab_on(c, Face(foot - 1, foot - 1, step), step) | {"web_width": max(0.5, 2 * c.web - 2)}
    p |= {"top_flange_width": 2 * foot - 2, "top_flange_thickness": max(1.0, neck - step - 1)}
    p |= {"bottom_flange_width": 2 * foot - 2, "bottom_flange_thickness": 1.5, "depth": c.depth - 1}
    yield {name: value for name, value in p.items() if not name.startswith("cantilever_haunch")}


def steel_box_deck(c: Cues) -> Starts:
    if 0 < len(c.voids) < 1.5 * c.girders and _has_cantilevers(c):
        p = {name: value for name, value in _trough(c).items() if not name.startswith("cell")}
        yield (
            {"slab_thickness": p["top_slab_thickness"]} | p | {"web_width": 1.5, "bottom_slab_thickness": 1.5}
        )
