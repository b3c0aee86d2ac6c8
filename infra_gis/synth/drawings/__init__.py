"""Drawings of bridge sections with known answers, as vector PDFs and as worn scans."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import shapely
from shapely import Geometry

from infra_gis.geometry.templates import scale_shape
from infra_gis.io.pdf import render_pdf
from infra_gis.io.pdf_canvas import PdfCanvas, Pen
from infra_gis.model.section import TRACED, Scale, Section, Shape
from infra_gis.model.sheet import Array, Image
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings.decoys import DECOYS
from infra_gis.synth.drawings.negatives import NEGATIVES
from infra_gis.synth.drawings.scene import Scene, Style, rings_of
from infra_gis.synth.drawings.shapes import joined_halves, odd_shape, random_shape, training_shape
from infra_gis.synth.drawings.steel import widened
from infra_gis.synth.drawings.structure import draw_section
from infra_gis.synth.drawings.wear import wear

DPI = 144
"""Pixels to an inch of the generated page."""

TEST_PIXEL_SIZES = (0.010, 0.020)
"""Metres a pixel, around the mean of 16.8 mm in the paper's drawings."""

TRAINING_SIZES = (110, 250)
"""Pixels across a section, as the square root of its box's area, around the size that the stage zooms to."""

PLATE = 1 / 52
"""The thickness of a steel plate in a mask, as a share of the size across its section."""


@dataclass(frozen=True)
class Drawing:
    """A generated page: the vector PDF, a scan of it, and the true sections with their outlines in pixels."""

    pdf: bytes
    image: Image
    sections: list[Section]
    outlines: list[Geometry]

    def masks(self) -> list[Image]:
        """The share of each pixel that the sections cover, and that their voids do, from 0 to 255."""
        height, width = self.image.shape
        shown = [widened(outline, PLATE * math.sqrt(outline.envelope.area)) for outline in self.outlines]
        shown = [shapely.orient_polygons(outline, exterior_cw=True) for outline in shown]
        rings = [ring * [1, -1] + [0, height] for outline in shown for ring in rings_of(outline)]
        voids = [ring for ring in rings if not shapely.LinearRing(ring).is_ccw]
        layers = []
        for layer in (rings, voids):
            canvas = PdfCanvas(width, height, DPI)
            canvas.fill([*layer, [(-9, -9), (-8, -9), (-9, -8)]], 0)  # pdfium rounds a lone rectangle
            layers.append(255 - render_pdf(canvas.finish(), DPI))
        return layers


def _as_drawn(r: Dice, shape: Shape, odd: bool, busy: bool) -> Geometry:
    """The outline, sometimes with rounded corners and, among odd views, cut off at a break line."""
    outline = shape.outline
    curved = busy and shape.template.startswith("i_girder") and r.chance(0.35)
    if (curved or r.chance(0.12)) and not shape.template.startswith("steel"):
        radius = r(0.05, 0.25) if curved else r(0.02, 0.12 if odd else 0.04)
        outline = outline.buffer(radius, quad_segs=4).buffer(-radius, quad_segs=4)
    if odd and r.chance(0.3):
        outline = joined_halves(r, shape)
    elif odd and shape.width > 3 and r.chance(0.7):
        past = r.choice((0, 0, r(0.01, 0.06)))
        ends = r.choice(((-1, past), (-past, 1), (-1, past), (r(-0.5, -0.25), r(0.25, 0.5))))
        outline &= shapely.box(ends[0] * shape.width, -20, ends[1] * shape.width, 20)
    return shapely.orient_polygons(outline)


def _shapes(r: Dice, odd: bool, training: bool) -> list[Shape]:
    if odd and r.chance(0.27):
        return [odd_shape(r)]
    first = training_shape(r) if training else random_shape(r)
    count = r.choice((1, 1, 1, 1, 1, 1, 1, 2)) if first.width > 4 else r.choice((1, 1, 2, 3))
    return [first, *(random_shape(r, first.template) for _ in range(count - 1))]


def _working(r: Dice, style: Style, zoom: float) -> Style:
    """The style of a working drawing. A small view that was scanned and enlarged has one thick pen."""
    if r.chance(0.2):
        pen = Pen(r(2, 5) * zoom)
        fine = Pen(pen.width * r(0.55, 1))
        return replace(
            style,
            heavy=pen,
            light=fine,
            fine=fine,
            letters=r(14, 28) * zoom,
            font=r.choice((None, "Helvetica-Bold")),
            busy=True,
        )
    return replace(style, letters=style.letters * r(0.7, 1.1), busy=True)


def make_drawing(
    seed: int,
    *,
    pixel_size: float | None = None,
    shapes: Sequence[Shape] | None = None,
    worn: bool | None = None,
) -> Drawing:
    """Generate one page.

    Parameters
    ----------
    pixel_size
        Metres a pixel. Without it the page is made for training: its size suits the network, and it may hold
        no section, part of one, or one that no template fits.
    shapes
        The sections to draw, in place of random ones.
    worn
        Whether the image is a worn scan; by default two in three are.

    Examples
    --------
    >>> drawing = make_drawing(1, pixel_size=0.02)
    >>> drawing.sections[0].scale.metres_per_pixel
    0.02
    """
    r = Dice(seed)
    training = pixel_size is None
    odd = training and r.chance(0.22)
    if shapes is None:
        shapes = [] if training and r.chance(0.13) else _shapes(r, odd, training)
    across = math.sqrt(shapes[0].width * shapes[0].depth) if shapes else 3.0
    px = pixel_size or across / r.spread(*TRAINING_SIZES)
    style = Style.random(r, across / px)
    if training and r.chance(0.7):
        style = _working(r, style, across / px / 190)
    outlines = [_as_drawn(r, shape, odd, style.busy) for shape in shapes]
    sizes = [np.ptp(np.reshape(outline.bounds, (2, 2)), axis=0) / px for outline in outlines]
    others = r.choice((0, 0, 0, 1, 1)) if shapes else r.randint(1, 3)
    breadth = max([size[0] for size in sizes] + [r(250, 450 if shapes else 900)])
    sizes += [np.array([breadth * r(0.7, 1.2), r(60, 280 if training else 200)]) for _ in range(others)]
    corners, cells, (width, height) = _arrange(r, sizes, style.letters, 1.3 / px if across > 2 else 0)

    canvas = PdfCanvas(width, height, DPI)
    for corner, size, cell in list(zip(corners, sizes, cells, strict=True))[len(shapes) :]:
        with canvas.clipped([cell]):
            r.choice(DECOYS if training else NEGATIVES)(Scene(canvas, r, style, px, corner), *(size * px))
    sections, placed = [], []
    for shape, outline, corner, cell in zip(shapes, outlines, corners, cells, strict=False):
        x, y = corner - np.array(outline.bounds[:2]) / px
        with canvas.clipped([cell]):
            draw_section(Scene(canvas, r, style, px, (x, y)), shape, outline)
        placed.append(shapely.affinity.affine_transform(outline, [1 / px, 0, 0, -1 / px, x, height - y]))
        box = tuple(np.divide(placed[-1].bounds, [width, height] * 2).tolist())
        true = Shape(TRACED, {}, outline) if odd else shape
        drawn = scale_shape(true, 1 / px)
        sections.append(Section(f"{seed}", 1, box, (x, height - y), drawn, true, Scale(px, "generated")))
    if r.chance(0.25):
        inset = r(1, 1.2 * style.letters)
        frame = np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) * (width - 2 * inset, height - 2 * inset) + inset
        canvas.lines([frame], Pen(r(1, 4) * style.heavy.width, r(0, 0.4)), closed=True)
    pdf = canvas.finish()
    image = render_pdf(pdf, DPI)
    return Drawing(
        pdf, wear(image, r) if (r.chance(2 / 3) if worn is None else worn) else image, sections, placed
    )


def make_test_drawing(seed: int) -> Drawing:
    """A worn page of whole, templated sections at a pixel size like that of real scans."""
    return make_drawing(seed, pixel_size=round(Dice(seed + 1)(*TEST_PIXEL_SIZES), 5), worn=True)


def _arrange(
    r: Dice, sizes: Sequence[Array], letters: float, parapet: float
) -> tuple[list[Array], list[Array], tuple[int, int]]:
    """Views in a row or a column: the lower left corner and the cell of each, and the page's size."""
    axis = int(sizes[0][0] > 2 * sizes[0][1] and r.chance(0.8))
    before = np.array([letters * r(1, 7), letters * r(1, 9)])
    after = np.array([letters * r(1, 7), letters * r(1, 7) + parapet])
    page = np.max(sizes, axis=0) + before + after
    corners, cells, start = list(sizes), list(sizes), np.zeros(2)
    for index in r.sample(range(len(sizes)), len(sizes)):
        end = page.copy()
        end[axis] = (start + before + sizes[index] + after)[axis]
        corners[index], cells[index] = (
            start + before,
            np.array([start, (end[0], start[1]), end, (start[0], end[1])]),
        )
        start[axis] = end[axis] + letters * r(0, 2)
    return corners, cells, (int(end[0]) + 1, int(end[1]) + 1)
