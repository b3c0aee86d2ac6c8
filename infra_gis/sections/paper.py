"""The fit of Faltin et al.: Douglas-Peucker, then dual annealing on the CIoU loss of two polygons."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely
from scipy.optimize import dual_annealing
from shapely import Polygon, affinity

from infra_gis.geometry.templates import build_shape
from infra_gis.geometry.templates.cues import Cues
from infra_gis.model.sheet import Array
from infra_gis.sections.fit import fit_alone
from infra_gis.sections.outline import DECIMALS, Found
from infra_gis.sections.trace import Trace

GOOD_LOSS = 0.05
"""The loss past which a fit is marked for review: a twentieth of the area is wrong."""

SIMPLIFY_SHARE = 0.01
"""The tolerance of Douglas-Peucker, as a share of the perimeter."""

SEARCH_RANGE = 500.0
"""Pixels to each side of a parameter's first guess."""

GUESSES = {
    "slab": (0.5, 0.5, None, 0.125, 0.75, None),
    "t": (0.25, 0.25, 0.5, 0.25, 0.5, None),
    "tapered_t": (0.25, 0.25, 0.5, 0.25, 0.25, 0.125),
}
"""P3 to P5 as shares of the box's height and P6 to P8 of its width; None where a template lacks one."""


def paper_polygon(p: Array) -> Polygon:
    """The outline for P1 to P8, with y down."""
    x, y, flange, taper, web, cantilever, foot, flare = p
    width, root = 2 * cantilever + 2 * flare + foot, flange + taper
    left = [(cantilever + flare, root + web), (cantilever, root), (0, flange), (0, 0)]
    return shapely.polygons(np.array([*left, *((width - a, b) for a, b in left[::-1])]) + np.array([x, y]))


def ciou_loss(mask: Polygon, template: Polygon) -> float:
    """One minus the overlap, plus the distance of the centroids and, past half overlap, the aspect term.

    >>> ciou_loss(shapely.box(0, 0, 2, 1), shapely.box(0, 0, 2, 1))
    0.0
    """
    shared = mask.intersection(template).area
    overlap = shared / (mask.area + template.area - shared)
    boxes = np.array([mask.bounds, template.bounds])
    diagonal = math.dist(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
    loss = 1 - overlap + (mask.centroid.distance(template.centroid) / diagonal) ** 2
    angles = np.arctan2(*(boxes[:, 2:] - boxes[:, :2]).T)
    aspect = 4 / math.pi**2 * (angles[0] - angles[1]) ** 2
    return float(loss + aspect**2 / (1 - overlap + aspect) if overlap >= 0.5 and aspect > 0 else loss)


def fit_paper(outline: Polygon, template: str, *, seed: int = 0) -> tuple[Array, float]:
    """P1 to P8 and the loss for one of the paper's templates. The outline is in page pixels with y down."""
    shell = Polygon(outline.exterior)
    mask = shapely.simplify(shell, SIMPLIFY_SHARE * shell.length)
    left, top, right, bottom = mask.bounds
    shares = np.array(GUESSES[template], float)
    guess = np.r_[left, top, shares * np.repeat([bottom - top, right - left], 3)]
    used = np.isfinite(guess)
    lowest = np.maximum(guess - SEARCH_RANGE, [-np.inf] * 2 + [0.01] * 6)

    def whole(values: Array) -> Array:
        p = np.zeros(8)
        p[used] = values
        return p

    bounds = np.c_[lowest, guess + SEARCH_RANGE][used]
    result = dual_annealing(
        lambda x: ciou_loss(mask, paper_polygon(whole(x))), bounds, x0=guess[used], rng=seed
    )
    return whole(result.x), float(result.fun)


def _found(p: Array, template: str, loss: float) -> Found:
    x, y, flange, taper, web, cantilever, foot, flare = p.round(DECIMALS).tolist()
    values = {"depth": flange + taper + web, "flange_thickness": flange}
    values |= {"cantilever_left": cantilever, "cantilever_right": cantilever}
    if template == "slab":
        values["bottom_width"] = foot
    else:
        values |= {"web_width": foot, "flange_root_thickness": flange + taper}
        values |= {"web_taper": flare} if template == "tapered_t" else {}
    reasons = (f"the paper's fit ends at a CIoU loss of {loss:.2f}",) if loss > GOOD_LOSS else ()
    return Found(build_shape(template, values), (x + cantilever + flare + foot / 2, y), reasons)


def fit_girders(trace: Trace) -> Iterator[Found]:
    """Each girder of a trace as a section of its own, as the paper has it.

    The default fit names the template, where the paper has its detector do so.
    """
    left, bottom, right, top = trace.outline.bounds
    axes = left + Cues(trace.outline).axes
    for start, end in pairwise([left, *(axes[1:] + axes[:-1]) / 2, right]):
        girder = max(
            shapely.get_parts(trace.outline & shapely.box(start, bottom, end, top)), key=shapely.area
        )
        known = fit_alone(girder)
        template = known.template if known and known.template in GUESSES else "tapered_t"
        p, loss = fit_paper(affinity.scale(girder, 1 / trace.zoom, -1 / trace.zoom, origin=(0, 0)), template)
        yield _found(p, template, loss)
