"""The stage that turns a Sheet into Sections."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from infra_gis.geometry.plausible import with_size_checked
from infra_gis.geometry.templates import scale_shape
from infra_gis.inference.segmenter import Predictor
from infra_gis.model.section import TRACED, Box, Scale, Section
from infra_gis.model.sheet import Sheet
from infra_gis.sections import review
from infra_gis.sections.locate import locate
from infra_gis.sections.outline import Found, fit_outline
from infra_gis.sections.trace import Trace

METHODS = ("default", "paper")

CLASSES = ("section", "void")
"""The masks that the predictor gives, in order."""

BOX_MARGIN = 0.15
"""The share of a user's box that is added on each side, so that a tight box still shows the outline."""

FITTING_GAP = 0.02
FITTING_WIDTH = 0.4
"""A fitting lies within this share of the page from its section, and is under this share of its width."""

MIN_TRACED_PRESENCE = 0.9
MANY_DOUBTS = 3
"""With no template to bear it out, or this many doubts, a trace must be this sure to count as a section."""


def search_window(sheet: Sheet, box: Box | None) -> tuple[int, int, int, int]:
    """The pixels that are searched."""
    size = np.array(sheet.image.shape[::-1])
    corners = np.reshape(box or (0, 0, 1, 1), (2, 2)) * size
    margin = BOX_MARGIN * np.sqrt(np.prod(corners[1] - corners[0])) + 4
    left, top = np.maximum(corners[0] - margin, 0).astype(int).tolist()
    right, bottom = np.minimum(corners[1] + margin, size).astype(int).tolist()
    return left, top, right, bottom


def _fits(view: Sheet, trace: Trace) -> list[Found]:
    found = fit_outline(view, trace)
    unconfirmed = found.drawn.template == TRACED or len(found.reasons) >= MANY_DOUBTS
    return [] if unconfirmed and trace.presence < MIN_TRACED_PRESENCE else [found]


def _is_fitting(part: Section, whole: Section) -> bool:
    """Whether a doubtful find is only a parapet, bearing or pier that touches a far larger section."""
    touching = shapely.dwithin(shapely.box(*part.box), shapely.box(*whole.box), FITTING_GAP)
    return bool(part.reasons and touching and part.drawn.width < FITTING_WIDTH * whole.drawn.width)


def reading_order(sections: list[Section]) -> list[Section]:
    """Rows from the top, each from the left."""
    rows: list[list[Section]] = []
    for section in sorted(sections, key=lambda section: section.box[1]):
        if rows and section.box[1] < (rows[-1][0].box[1] + rows[-1][0].box[3]) / 2:
            rows[-1].append(section)
        else:
            rows.append([section])
    return [section for row in rows for section in sorted(row, key=lambda section: section.box[0])]


def find_sections(
    sheet: Sheet,
    predict: Predictor,
    *,
    scale: Scale | None = None,
    box: Box | None = None,
) -> list[Section]:
    """The load-bearing sections on a page, or those whose centre lies in a box, in reading order."""
    window = left, top, right, bottom = search_window(sheet, box)
    image = sheet.image[top:bottom, left:right]
    if np.median(image[::7, ::7]) < 100:  # microfilm and CAD screens show light lines on dark
        image = 255 - image
    view = replace(sheet, image=image, segments=sheet.segments - (left, top))
    sections = []
    for found in (found for trace in locate(image, predict) for found in _fits(view, trace)):
        x, y = found.origin[0] + left, found.origin[1] + top
        x0, y0, x1, y1 = found.drawn.outline.bounds
        pixels = (x + x0, y - y1, x + x1, y - y0)
        x0, y0, x1, y1 = np.divide(pixels, sheet.image.shape[::-1] * 2).clip(0, 1).round(6).tolist()
        if box and not (box[0] < (x0 + x1) / 2 < box[2] and box[1] < (y0 + y1) / 2 < box[3]):
            continue
        shape = scale_shape(found.drawn, scale.metres_per_pixel) if scale else None
        reasons = (*found.reasons, *review.place_reasons(pixels, window))
        origin = (round(x, 3), round(y, 3))
        sections.append(
            Section(
                sheet.source,
                sheet.page,
                (x0, y0, x1, y1),
                origin,
                found.drawn,
                shape,
                scale,
                reasons,
            )
        )
    sections = [one for one in sections if not any(_is_fitting(one, other) for other in sections)]
    return reading_order([with_size_checked(section) for section in sections])
