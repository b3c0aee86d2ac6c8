"""Reading the pages of a PDF as images with their vector paths."""

from __future__ import annotations

import ctypes
import math
from collections import defaultdict
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np
import pypdfium2 as pdfium
from pypdfium2 import raw

from infra_gis.errors import InputError
from infra_gis.model.sheet import Array, Image, Sheet

VECTOR_DPI = 200.0
"""A vector page is rendered so that the finest pen in use, 0.13 mm, covers a pixel."""

MAX_RENDER_PIXELS = 70e6
"""An A0 sheet at that resolution. Larger pages are rendered coarser."""

SCAN_SHARE = 0.5
FIGURE_SHARE = 0.05
FIGURE_PATHS = 50
"""A page is rendered on a bitmap's pixels if that covers half of it, or a twentieth among few paths."""

MAX_SEGMENTS = 300_000
"""Past this many path segments, reading them takes seconds, and edges are snapped to the ink alone."""


def _render(page: pdfium.PdfPage, dpi: float) -> Image:
    # pdfium rounds the size up and stretches the page over it, so a rounding error would add a pixel.
    scale = dpi / 72 * (1 - 1e-6)
    return np.array(page.render(scale=scale, grayscale=True, may_draw_forms=False).to_numpy()).reshape(
        math.ceil(page.get_height() * scale), -1
    )


def render_pdf(pdf: bytes, dpi: float) -> Image:
    """The first page of a PDF in memory, in grey."""
    with pdfium.PdfDocument(pdf) as document:
        return _render(document[0], dpi)


def _to_page(item: pdfium.PdfObject) -> pdfium.PdfMatrix:
    matrix = item.get_matrix()
    return matrix.multiply(_to_page(item.container)) if item.container else matrix


def _bitmap_dpi(page: pdfium.PdfPage) -> float | None:
    """The resolution of the bitmap that holds the page's drawing; None for a vector page."""
    strips: dict[int, list[tuple[float, float]]] = defaultdict(list)  # a scan may be cut into several
    for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]):
        a, b, c, d, _, _ = _to_page(image).get()
        if area := abs(a * d - b * c):
            dpi = 72 * math.sqrt(math.prod(image.get_px_size()) / area)
            strips[round(dpi)].append((area / math.prod(page.get_size()), dpi))
    paths = sum(1 for _ in islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH]), FIGURE_PATHS))
    least = SCAN_SHARE if paths == FIGURE_PATHS else FIGURE_SHARE
    return max((max(s)[1] for s in strips.values() if sum(share for share, _ in s) > least), default=None)


def _segments(page: pdfium.PdfPage) -> Array:
    """The straight pieces of every path, in the page's own coordinates."""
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
    ends = np.flatnonzero(table[1:, 2] == raw.FPDF_SEGMENT_LINETO) + 1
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
    with _open(path) as document:
        for number in numbers:
            try:
                page = document[number - 1]
                bitmap = _bitmap_dpi(page)
                dpi = min(
                    bitmap or VECTOR_DPI, 72 * math.sqrt(MAX_RENDER_PIXELS / math.prod(page.get_size()))
                )
                own_pixels = dpi == bitmap
                image = _render(page, dpi)
                segments = _to_pixels(_segments(page), page, image.shape)
                dpi = 72 * image.shape[1] / page.get_width()
                page.close()
            except pdfium.PdfiumError as error:
                raise InputError(f"{path}: page {number} is broken; export the PDF again") from error
            yield Sheet(path.name, number, image, dpi, segments, own_pixels)
