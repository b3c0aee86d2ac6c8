"""The pipeline of Faltin et al.: find each girder, outline it, and fit one of three templates to it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np
import shapely
from numpy.typing import NDArray
from shapely import Polygon, affinity

from infra_gis.geometry.girders import PaperGirder, divided
from infra_gis.geometry.plausible import with_size_checked
from infra_gis.geometry.templates import scale_shape
from infra_gis.geometry.templates.cues import Cues
from infra_gis.inference.segmenter import Predictor
from infra_gis.model.section import Box, Scale, Section
from infra_gis.model.sheet import Image, Sheet
from infra_gis.sections import FITTING_WIDTH, reading_order, review, search_window
from infra_gis.sections.fit import fit_alone
from infra_gis.sections.locate import locate
from infra_gis.sections.paper import GUESSES, fit_paper, paper_shape

GOOD_LOSS = 0.05
"""The loss past which a fit is marked for review: a twentieth of the area is wrong."""

SURE = 0.9
"""The network's mean probability under which a small trace beside a large one is a parapet or a scrap."""

UNCHECKED = "SAM's outline is not checked against the drawn lines"

Detect = Callable[[Image], Sequence[tuple[str, Box, float]]]
Segment = Callable[[Image, Sequence[Box]], Sequence[NDArray[np.bool_]]]


def mask_outline(mask: NDArray[np.bool_], size: Sequence[int]) -> Polygon:
    """A mask's largest piece by Suzuki and Abe's border following, on an image of this width and height."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    zoom = np.divide(size, mask.shape[::-1])
    pieces = [Polygon((contour[:, 0] + 0.5) * zoom).buffer(0) for contour in contours if len(contour) > 2]
    return max(shapely.get_parts(pieces or Polygon()), key=shapely.area, default=Polygon())


def detected_girders(detect: Detect, segment: Segment, image: Image) -> list[PaperGirder]:
    """The paper's first two steps. A box in which the segmenter marks nothing has an empty outline."""
    found = detect(image)
    masks = segment(image, [box for _, box, _ in found]) if found else []
    return [
        PaperGirder(template, box, mask_outline(mask, image.shape[::-1]), confidence)
        for (template, box, confidence), mask in zip(found, masks, strict=True)
    ]


def traced_girders(predict: Predictor, image: Image) -> list[PaperGirder]:
    """What stands in for those steps without a detector: the default trace, divided between its girders."""
    girders, traces = [], locate(image, predict)
    widths = [trace.bounds[2] - trace.bounds[0] for trace in traces]
    for trace, width in zip(traces, widths, strict=True):
        if trace.presence < SURE and width < FITTING_WIDTH * max(widths):
            continue
        for piece in divided(trace.outline, list(trace.outline.bounds[0] + Cues(trace.outline).axes)):
            known = fit_alone(piece)
            template = known.template if known and known.template in GUESSES else "tapered_t"
            outline = affinity.scale(piece, 1 / trace.zoom, -1 / trace.zoom, origin=(0, 0))
            girders.append(PaperGirder(template, outline.bounds, outline, trace.presence))
    return girders


@dataclass(frozen=True)
class PaperPipeline:
    """A way to find girders, the loss to fit them by, and the doubts that hold for all that it finds."""

    find: Callable[[Image], list[PaperGirder]]
    loss: str = "ciou"
    doubts: tuple[str, ...] = ()

    def girders(self, sheet: Sheet, box: Box | None = None) -> list[PaperGirder]:
        """The girders on a page, or those whose centre lies in a box."""
        left, top, right, bottom = search_window(sheet, box)
        image = sheet.image[top:bottom, left:right]
        wanted = shapely.box(*np.multiply(box or (0, 0, 1, 1), sheet.image.shape[::-1] * 2))
        girders = []
        for girder in self.find(255 - image if np.median(image[::7, ::7]) < 100 else image):
            frame = affinity.translate(shapely.box(*girder.box), left, top)
            if wanted.contains(frame.centroid):
                outline = affinity.translate(girder.outline, left, top)
                girders.append(replace(girder, box=frame.bounds, outline=outline))
        return girders

    def fit(self, sheet: Sheet, girder: PaperGirder, scale: Scale | None, box: Box | None = None) -> Section:
        p, loss = fit_paper(girder.outline, girder.template, loss=self.loss)
        drawn, (x, y) = paper_shape(p, girder.template)
        pixels = (x - drawn.width / 2, y, x + drawn.width / 2, y + drawn.depth)
        x0, y0, x1, y1 = np.divide(pixels, sheet.image.shape[::-1] * 2).clip(0, 1).round(6).tolist()
        poor = [f"the paper's fit ends at a loss of {loss:.2f}"] if loss > GOOD_LOSS else []
        reasons = (*self.doubts, *poor, *review.place_reasons(pixels, search_window(sheet, box)))
        shape = scale_shape(drawn, scale.metres_per_pixel) if scale else None
        place = sheet.source, sheet.page, (x0, y0, x1, y1), (x, y)
        return with_size_checked(Section(*place, drawn, shape, scale, reasons, method="paper"))

    def __call__(self, sheet: Sheet, *, scale: Scale | None = None, box: Box | None = None) -> list[Section]:
        """Each girder as a section of its own, in reading order."""
        girders = (girder for girder in self.girders(sheet, box) if girder.outline.area)
        return reading_order([self.fit(sheet, girder, scale, box) for girder in girders])
