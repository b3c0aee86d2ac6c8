"""Reading the pages of a PDF as images with their vector paths."""

from __future__ import annotations

import ctypes
import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import pypdf
import pypdfium2 as pdfium
from pypdfium2 import raw

from infra_gis.errors import InputError
from infra_gis.io.pdf_text import read_words
from infra_gis.model.sheet import Array, Image, Sheet

VECTOR_DPI = 200.0
"""A vector page is rendered so that the finest pen in use, 0.13 mm, covers a pixel."""

MAX_RENDER_PIXELS = 70e6
"""An A0 sheet at that resolution. Larger pages are rendered coarser."""

SCAN_SHARE = 0.5
FIGURE_SHARE = 0.05
FIGURE_PATHS = 12
"""A page is rendered on a bitmap's pixels if that covers half of it, or a twentieth among few paths."""

COARSEST_SCAN = 70.0
"""Dpi. Beside vector paths, a coarser bitmap is a logo or a watermark."""

SAME_DPI = 0.005
"""The relative difference within which two resolutions are one."""

MAX_STRETCH = 5e-5
"""The difference of scale across and down a rendered page that is let pass: 1 mm in 20 m."""

MAX_SEGMENTS = 300_000
"""Past this many path segments, reading them takes seconds, and edges are snapped to the ink alone."""

_THIRDS = np.array([(8, 12, 6, 1), (1, 6, 12, 8)]) / 27
"""The weights of a Bezier curve's four points at a third and at two thirds of its way."""


def _render(page: pdfium.PdfPage, dpi: float) -> Image:
    # pdfium rounds the size up and stretches the page over it, so a rounding error would add a pixel.
    scale = dpi / 72 * (1 - 1e-6)
    return np.array(page.render(scale=scale, grayscale=True, may_draw_forms=False).to_numpy()).reshape(
        math.ceil(page.get_height() * scale), -1
    )


def _square_dpi(page: pdfium.PdfPage, dpi: float) -> float:
    """A resolution just over ``dpi`` at which both sides are whole pixels, so neither is stretched."""
    short, long = sorted(page.get_size())
    least = math.ceil(long * dpi / 72 - 1e-3)
    sides = np.arange(least, least + min(0.1 * least, 200) + 1)
    exact = sides * short / long
    stretches = (np.ceil(exact * (1 - 1e-6)) / exact - 1).clip(MAX_STRETCH)
    return float(72 * sides[stretches.argmin()] / long)


def render_pdf(pdf: bytes, dpi: float) -> Image:
    """The first page of a PDF in memory, in grey."""
    with pdfium.PdfDocument(pdf) as document:
        return _render(document[0], dpi)


def _to_page(item: pdfium.PdfObject) -> pdfium.PdfMatrix:
    matrix = item.get_matrix()
    return matrix.multiply(_to_page(item.container)) if item.container else matrix


def _resolution(page: pdfium.PdfPage) -> tuple[float, bool]:
    """The dpi at which to render a page, and whether that gives the pixels of the scan that it holds."""
    shares: dict[tuple[float, float], float] = defaultdict(float)  # a scan may be cut into strips
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        a, b, c, d, _, _ = _to_page(image).get()
        if area := abs(a * d - b * c):
            coarse, fine = sorted(72 * np.divide(image.get_px_size(), (math.hypot(a, b), math.hypot(c, d))))
            known = next(
                (pair for pair in shares if math.isclose(pair[0], fine, rel_tol=SAME_DPI)), (fine, coarse)
            )
            shares[known] += area / math.prod(page.get_size())
    paths = sum(1 for _ in islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), FIGURE_PATHS))
    largest = max(shares.values(), default=0.0)
    if largest < (SCAN_SHARE if paths == FIGURE_PATHS else FIGURE_SHARE):
        return VECTOR_DPI, False
    # A scanner may store a coarse background under fine lines; a stamp is far smaller than either.
    fine, coarse = max(pair for pair, share in shares.items() if share > 0.7 * largest)
    if paths and fine < COARSEST_SCAN:
        return VECTOR_DPI, False
    return float(fine), math.isclose(fine, coarse, rel_tol=SAME_DPI)


def _user_units(path: Path) -> list[float]:
    """Points in one unit of each page, which pdfium takes to be 1. Empty if only pdfium can read the file."""
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    try:
        with path.open("rb") as file:
            return [float(page.user_unit) for page in pypdf.PdfReader(file).pages]
    except (pypdf.errors.PyPdfError, pypdf.errors.DependencyError, LookupError, TypeError, ValueError):
        return []


def _segments(page: pdfium.PdfPage) -> Array:
    """The straight pieces of every path, and three chords of each curve, in the page's own coordinates."""
    x, y = ctypes.c_float(), ctypes.c_float()
    rows: list[tuple[float, float, int, int]] = []
    matrices: list[tuple[float, ...]] = []
    for path in page.get_objects([raw.FPDF_PAGEOBJ_PATH]):
        count = raw.FPDFPath_CountSegments(path.raw)
        if len(rows) + count > MAX_SEGMENTS:
            return np.empty((0, 2, 2))
        for index in range(count):
            segment = raw.FPDFPath_GetPathSegment(path.raw, index)
            raw.FPDFPathSegment_GetPoint(segment, x, y)
            rows.append((x.value, y.value, raw.FPDFPathSegment_GetType(segment), len(matrices)))
        matrices.append(_to_page(path).get())
    if not rows:
        return np.empty((0, 2, 2))
    table = np.array(rows)
    matrix = np.reshape(matrices, (-1, 3, 2))[table[:, 3].astype(int)]
    points = table[:, :1] * matrix[:, 0] + table[:, 1:2] * matrix[:, 1] + matrix[:, 2]
    first = np.flatnonzero(table[:, 2] == raw.FPDF_SEGMENT_BEZIERTO)[:-2:3]
    controls = points[first + np.arange(-1, 3)[:, None]]
    points[first], points[first + 1] = np.tensordot(_THIRDS, controls, 1)
    ends = np.flatnonzero(table[1:, 2] != raw.FPDF_SEGMENT_MOVETO) + 1
    return np.stack([points[ends - 1], points[ends]], axis=1)


def _to_pixels(points: Array, page: pdfium.PdfPage, size: tuple[int, ...]) -> Array:
    left, bottom, right, top = page.get_bbox()
    u, v = (points[..., 0] - left) / (right - left), (top - points[..., 1]) / (top - bottom)
    for _ in range(page.get_rotation() // 90):
        u, v = 1 - v, u
    return np.stack([u * size[1], v * size[0]], axis=-1)


def _open(path: Path) -> pdfium.PdfDocument:
    try:
        return pdfium.PdfDocument(path)
    except pdfium.PdfiumError as error:
        if error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY):
            raise InputError(f"{path}: the PDF is locked; save a copy without the password") from error
        raise InputError(f"{path}: the PDF is broken or cut off; export or download it again") from error


def count_pages(path: Path) -> int:
    with _open(path) as document:
        return len(document)


def read_pages(path: Path, numbers: range) -> Iterator[Sheet]:
    units = dict(enumerate(_user_units(path), 1))
    with _open(path) as document:
        for number in numbers:
            try:
                page = document[number - 1]
                dpi, own_pixels = _resolution(page)
                if dpi > (finest := 72 * math.sqrt(MAX_RENDER_PIXELS / math.prod(page.get_size()))):
                    dpi, own_pixels = finest, False
                image = _render(page, dpi if own_pixels else _square_dpi(page, dpi))
                segments = _to_pixels(_segments(page), page, image.shape)
                words = read_words(
                    page,
                    partial(_to_pixels, page=page, size=image.shape),
                    scanned=not len(segments) or own_pixels,
                )
                dpi = 72 * image.shape[1] / page.get_width() / units.get(number, 1.0)
                page.close()
            except pdfium.PdfiumError as error:
                remedy = "export the PDF again" + (", or choose another with --page" * (len(document) > 1))
                raise InputError(f"{path}: page {number} is broken; {remedy}") from error
            yield Sheet(path.name, number, image, dpi, segments, own_pixels, words)
