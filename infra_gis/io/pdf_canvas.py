"""Drawing a one-page vector PDF."""

from __future__ import annotations

import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from reportlab.pdfbase.pdfmetrics import stringWidth
from reportlab.pdfgen.canvas import Canvas

FONTS = (
    "Helvetica",
    "Helvetica-Bold",
    "Helvetica-Oblique",
    "Times-Roman",
    "Times-Bold",
    "Times-Italic",
    "Courier",
)
"""Fonts that every PDF reader has."""


@dataclass(frozen=True)
class Pen:
    """Width and dash lengths in the canvas's units; grey from 0 for black to 1 for white."""

    width: float
    grey: float = 0.0
    dash: tuple[float, ...] = ()


def _path(lines: Iterable[ArrayLike], closed: bool) -> str:
    pieces = []
    for line in lines:
        numbers = np.ravel(line).tolist()
        form = "%.3f %.3f m" + " %.3f %.3f l" * (len(numbers) // 2 - 1) + (" h" if closed else "")
        pieces.append(form % tuple(numbers))
    return "\n".join(pieces)


def text_width(text: str, font: str, size: float) -> float:
    return float(stringWidth(text, font, size))


class PdfCanvas:
    """A page measured in pixels at ``dpi``, origin bottom left."""

    def __init__(self, width: int, height: int, dpi: float):
        self._file = io.BytesIO()
        size = (width * 72 / dpi, height * 72 / dpi)
        self._canvas = Canvas(self._file, pagesize=size, invariant=True, pageCompression=0)
        self._canvas.scale(72 / dpi, 72 / dpi)
        self._canvas.setLineJoin(1)

    def _stroke(self, path: str, pen: Pen) -> None:
        dash = " ".join(f"{length:.2f}" for length in pen.dash)
        cap = 0 if dash else 1
        self._canvas.addLiteral(f"{pen.width:.2f} w {pen.grey:.2f} G [{dash}] 0 d {cap} J\n{path} S")

    def lines(self, lines: Iterable[ArrayLike], pen: Pen, *, closed: bool = False) -> None:
        self._stroke(_path(lines, closed), pen)

    def segments(self, segments: ArrayLike, pen: Pen) -> None:
        """Many lines of two points each, shape (n, 2, 2)."""
        numbers = np.ravel(segments).tolist()
        self._stroke("%.2f %.2f m %.2f %.2f l\n" * (len(numbers) // 4) % tuple(numbers), pen)

    def fill(self, rings: Iterable[ArrayLike], grey: float) -> None:
        self._canvas.addLiteral(f"{grey:.3f} g\n{_path(rings, True)} f*")

    @contextmanager
    def clipped(self, rings: Iterable[ArrayLike]) -> Iterator[None]:
        self._canvas.addLiteral(f"q\n{_path(rings, True)} W* n")
        yield
        self._canvas.addLiteral("Q")

    def text(self, text: str, at: ArrayLike, font: str, size: float, grey: float, degrees: float) -> None:
        """Text whose baseline starts at a point."""
        cos, sin = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
        words = self._canvas.beginText()
        words.setTextTransform(*(float(value) for value in (cos, sin, -sin, cos, *np.ravel(at))))
        words.setFont(font, size)
        words.setFillGray(grey)
        words.textOut(text)
        self._canvas.drawText(words)

    def finish(self) -> bytes:
        self._canvas.save()
        return self._file.getvalue()
