"""The stage that turns a Sheet into Sections."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import shapely

from infra_gis.geometry.templates import scale_shape
from infra_gis.inference.segmenter import Predictor
from infra_gis.model.section import TRACED, Box, Scale, Section
from infra_gis.model.sheet import Sheet
from infra_gis.sections import review
from infra_gis.sections.interpret import MANY_DOUBTS, interpret
from infra_gis.sections.locate import locate
from infra_gis.sections.outline import Found
from infra_gis.sections.upright import Upright, rotations, turned

CLASSES = ("section", "void")
"""The masks that the predictor gives, in order."""

BOX_MARGIN = 0.15
"""The share of a user's box that is added on each side, so that a tight box still shows the outline."""

FITTING_GAP = 0.02
FITTING_WIDTH = 0.4
"""A fitting lies within this share of the page from its section, and is under this share of its width."""


def search_window(sheet: Sheet, box: Box | None) -> tuple[int, int, int, int]:
    """The pixels that are searched."""
    size = np.array(sheet.image.shape[::-1])
    corners = np.reshape(box or (0, 0, 1, 1), (2, 2)) * size
    margin = BOX_MARGIN * np.sqrt(np.prod(corners[1] - corners[0])) + 4
    left, top = np.maximum(corners[0] - margin, 0).astype(int).tolist()
    right, bottom = np.minimum(corners[1] + margin, size).astype(int).tolist()
    return left, top, right, bottom


def _doubts(sections: list[Section]) -> int:
    """The fewest doubts about any section that a template fits."""
    counts = [len(section.reasons) for section in sections if section.drawn.template != TRACED]
    return min(counts, default=MANY_DOUBTS)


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


def _on_page(found: Found, sheet: Sheet, page: Upright, window: Box, scale: Scale | None) -> Section:
    """A find in a window of the upright page, as a section of the page that a viewer shows."""
    origin = np.add(found.origin, window[:2])
    points = shapely.get_coordinates(found.drawn.outline) * (1, -1) + origin
    if found.shown:
        points[:, 0] = points[:, 0].clip(*np.add(found.shown, window[0]))
    reasons = (*found.reasons, *review.place_reasons((*points.min(axis=0), *points.max(axis=0)), window))
    shares = (page.to_page(points) / sheet.image.shape[::-1]).clip(0, 1).round(6)
    box = tuple(np.r_[shares.min(axis=0), shares.max(axis=0)].tolist())
    x, y = page.to_page(origin).round(3).tolist()
    shape = scale_shape(found.drawn, scale.metres_per_pixel) if scale else None
    return Section(
        sheet.source, sheet.page, box, (x, y), found.drawn, shape, scale, reasons, rotation=page.degrees
    )


def _search(
    sheet: Sheet, degrees: float, predict: Predictor, scale: Scale | None, box: Box | None
) -> list[Section]:
    """The sections that stand upright once the page is turned."""
    page, (x0, y0, x1, y1) = turned(sheet, degrees), search_window(sheet, box)
    corners = page.from_page(np.array([(x0, y0), (x1, y0), (x1, y1), (x0, y1)])).round().clip(0).astype(int)
    left, top, right, bottom = np.r_[corners.min(axis=0), corners.max(axis=0)].tolist()
    window = left, top, right, bottom
    view = replace(
        sheet, image=page.sheet.image[top:bottom, left:right], segments=page.sheet.segments - (left, top)
    )
    finds = (interpret(view, trace, predict) for trace in locate(view.image, predict))
    sections = [_on_page(found, sheet, page, window, scale) for found in finds if found]
    wanted = shapely.box(*(box or (0, 0, 1, 1)))
    return [section for section in sections if wanted.contains(shapely.box(*section.box).centroid)]


def find_sections(
    sheet: Sheet,
    predict: Predictor,
    *,
    scale: Scale | None = None,
    box: Box | None = None,
) -> list[Section]:
    """The load-bearing sections on a page, or those whose centre lies in a box, in reading order."""
    left, top, right, bottom = search_window(sheet, box)
    if (
        np.median(sheet.image[top:bottom:7, left:right:7]) < 100
    ):  # microfilm and CAD screens are light on dark
        sheet = replace(sheet, image=255 - sheet.image)
    likeliest, *others = rotations(sheet)
    sections = _search(sheet, likeliest, predict, scale, box)
    for degrees in others:
        if all(section.reasons for section in sections):
            rivals = _search(sheet, degrees, predict, scale, box)
            if _doubts(rivals) < _doubts(sections) - (1 if sections else 0):
                sections = rivals
    sections = [one for one in sections if not any(_is_fitting(one, other) for other in sections)]
    return reading_order([review.with_size_doubted(section) for section in sections])
