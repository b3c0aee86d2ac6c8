"""Time our fit beside the paper's on the same outlines: python benchmarks/fit.py [COUNT]

The outlines are exact slabs, Ts and tapered Ts of one girder, which both methods can describe. The paper's
fit is told the template; ours has to choose it.
"""

import math
import sys
import time

import numpy as np
from shapely import affinity

from infra_gis.geometry.templates import build_shape, scale_shape
from infra_gis.geometry.templates.paper import PAPER_TEMPLATES, paper_parameters
from infra_gis.sections.fit import fit_alone
from infra_gis.sections.locate import CLOSE_UP
from infra_gis.sections.paper import fit_paper
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings.shapes import random_shape

PAPER_PIXEL = 0.0168
PLAIN = (
    "depth",
    "web_width",
    "web_taper",
    "bottom_width",
    "cantilever_left",
    "flange_thickness",
    "flange_root_thickness",
)


def plain_shape(seed):
    """A random shape cut down to P3 to P8."""
    r, template = Dice(seed), PAPER_TEMPLATES[seed % 3]
    while "cantilever_left" not in (p := random_shape(r, template).parameters):
        pass
    return build_shape(
        template, {name: p[name] for name in PLAIN if name in p} | {"cantilever_right": p["cantilever_left"]}
    )


def sizes(shape):
    return np.array(list(paper_parameters(shape).values())[2:])


def ours(shape):
    zoom = CLOSE_UP / math.sqrt(shape.width * shape.depth)
    outline = affinity.scale(shape.outline, zoom, zoom, origin=(0, 0))
    fit = fit_alone(outline)
    return sizes(scale_shape(build_shape(fit.template, fit.values), 1 / zoom))


def papers(shape):
    outline = affinity.scale(shape.outline, 1 / PAPER_PIXEL, -1 / PAPER_PIXEL, origin=(0, 0))
    return fit_paper(outline, shape.template)[0][2:] * PAPER_PIXEL


def main():
    shapes = [plain_shape(700_000 + index) for index in range(int(sys.argv[1]) if sys.argv[1:] else 12)]
    seconds = {}
    for method in (ours, papers):
        start = time.perf_counter()
        found = [method(shape) for shape in shapes]
        seconds[method] = (time.perf_counter() - start) / len(shapes)
        errors = np.array(found) - [sizes(shape) for shape in shapes]
        print(f"{method.__name__:8}{1000 * seconds[method]:8.1f} ms each, std {100 * errors.std():.2f} cm")
    print(f"{seconds[papers] / seconds[ours]:.0f} times as fast")


if __name__ == "__main__":
    main()
