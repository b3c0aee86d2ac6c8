"""The fit of Faltin et al.: Douglas-Peucker, then dual annealing on an IoU, DIoU or CIoU loss."""

from __future__ import annotations

import math

import numpy as np
import shapely
from scipy.optimize import dual_annealing
from shapely import Polygon

from infra_gis.geometry.templates import build_shape
from infra_gis.model.section import Shape
from infra_gis.model.sheet import Array

SIMPLIFY_SHARE = 0.01
"""The tolerance of Douglas-Peucker, as a share of the perimeter."""

SEARCH_RANGE = 500.0
"""Pixels to each side of a parameter's first guess."""

MIN_MEMBER = 1.0
"""Pixels. A web or flange that the fit makes thinner is given this size, so that its metres are not zero."""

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


def iou_loss(mask: Polygon, template: Polygon) -> float:
    """One minus the intersection over union."""
    shared = mask.intersection(template).area
    return float(1 - shared / (mask.area + template.area - shared))


def _distance(mask: Polygon, template: Polygon) -> float:
    boxes = np.array([mask.bounds, template.bounds])
    diagonal = math.dist(boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0))
    return float(mask.centroid.distance(template.centroid) / diagonal) ** 2


def diou_loss(mask: Polygon, template: Polygon) -> float:
    """The IoU loss plus the squared distance of the centroids, relative to the box around both."""
    return iou_loss(mask, template) + _distance(mask, template)


def ciou_loss(mask: Polygon, template: Polygon) -> float:
    """The DIoU loss plus, past half overlap, a term for the difference in proportions.

    >>> ciou_loss(shapely.box(0, 0, 2, 1), shapely.box(0, 0, 2, 1))
    0.0
    """
    lost = iou_loss(mask, template)
    angles = [math.atan2(x1 - x0, y1 - y0) for x0, y0, x1, y1 in (mask.bounds, template.bounds)]
    aspect = 4 / math.pi**2 * (angles[0] - angles[1]) ** 2
    return lost + _distance(mask, template) + (aspect**2 / (lost + aspect) if lost <= 0.5 and aspect else 0)


LOSSES = {"ciou": ciou_loss, "diou": diou_loss, "iou": iou_loss}


def fit_paper(outline: Polygon, template: str, *, loss: str = "ciou", seed: int = 0) -> tuple[Array, float]:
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
        lambda x: LOSSES[loss](mask, paper_polygon(whole(x))),
        bounds,
        x0=np.maximum(guess, lowest)[used],
        rng=seed,
    )
    return whole(result.x), float(result.fun)


def paper_shape(p: Array, template: str) -> tuple[Shape, tuple[float, float]]:
    """The shape that P1 to P8 describe, and the place of its top centre."""
    x, y, flange, taper, web, cantilever, foot, flare = p.round(3).tolist()
    origin = (round(x + cantilever + flare + foot / 2, 3), y)
    flange, foot, web = (max(length, MIN_MEMBER) for length in (flange, foot, web))
    values = {"flange_thickness": flange, "cantilever_left": cantilever, "cantilever_right": cantilever}
    if template == "slab":
        values |= {"depth": flange + taper, "bottom_width": foot}
    else:
        values |= {"depth": flange + taper + web, "web_width": foot, "flange_root_thickness": flange + taper}
        values |= {"web_taper": flare} if template == "tapered_t" else {}
    return build_shape(template, values), origin
