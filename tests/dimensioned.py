"""A drawing of a double T with dimensions that a test words as it likes."""

import io
from dataclasses import dataclass

import numpy as np
from reportlab.pdfbase.pdfdoc import PDFString
from reportlab.pdfgen.canvas import Canvas

from infra_gis.geometry.templates import build_shape, scale_shape
from infra_gis.model.section import Section

PAGE = (760, 400)
ORIGIN = (380, 250)
"""Points from the bottom left corner."""

POINTS = 72 / 0.0254 / 50
"""To a metre at 1:50."""

VALUES = {"girders": 2, "girder_spacing": 5.0, "slab_thickness": 0.25, "depth": 1.4, "web_width": 0.6}
DECK = build_shape("t", VALUES | {"cantilever_left": 1.7, "cantilever_right": 1.7, "flange_thickness": 0.25})

# Each dimension's axis, its two ends, and where its line lies, in metres.
LINES = {
    "width": (0, -4.5, 4.5, -2.4),
    "left": (0, -4.5, -2.8, -1.9),
    "web": (0, -2.8, -2.2, -1.9),
    "bay": (0, -2.2, 2.2, -1.9),
    "right": (0, 2.8, 4.5, -1.9),
    "depth": (1, -1.4, 0, -5.5),
    "tip": (1, -0.25, 0, 5.0),
    "stem": (1, -1.4, -0.25, -5.0),
}


def numbers(form="{:.0f}", factor=1000, **other):
    return {name: form.format((line[2] - line[1]) * factor) for name, line in LINES.items()} | other


@dataclass
class Plan:
    texts: dict
    title: str = "TYPICAL SECTION"
    note: str = ""
    stretch: tuple = (1.0, 1.0)
    shape: object = DECK
    lines: dict | None = None
    as_annotations: bool = False

    def draw(self, canvas):
        def at(x, y):
            return (np.array([x, y]) * self.stretch * POINTS + ORIGIN).tolist()

        canvas.setLineWidth(1)
        path = canvas.beginPath()
        for index, point in enumerate(self.shape.outline.exterior.coords):
            (path.lineTo if index else path.moveTo)(*at(*point))
        canvas.setFillGray(0.85)
        canvas.drawPath(path, fill=1)
        canvas.setFillGray(0)
        canvas.setLineWidth(0.35)
        canvas.setFont("Helvetica", 9)
        for name, text in self.texts.items():
            axis, low, high, row = (self.lines or LINES)[name]
            ends = [at(*(end, row)[:: 1 - 2 * axis]) for end in (low, high)]
            canvas.saveState()
            canvas.translate(*np.mean(ends, axis=0).tolist())
            canvas.rotate(90 * axis)
            half = float(np.ptp(ends, axis=0).max()) / 2
            canvas.line(-half - 4, 0, half + 4, 0)
            for x in (-half, half):
                canvas.lines([(x, -6, x, 12), (x - 2.5, -2.5, x + 2.5, 2.5)])
            if not self.as_annotations:
                canvas.drawCentredString(0 if half > 10 else half + 16, 2.5, text)
            canvas.restoreState()
            if self.as_annotations and half > 10:
                x, y = np.mean(ends, axis=0).tolist()
                box = (x - 9, y - 10, x - 2, y + 10) if axis else (x - 10, y + 2, x + 10, y + 9)
                canvas.textAnnotation(text, box, T=PDFString("AutoCAD SHX Text"), F=2)
        canvas.drawString(20, 15, self.note)
        canvas.setFont("Helvetica", 14)
        canvas.drawCentredString(ORIGIN[0], ORIGIN[1] + 50, self.title)
        canvas.showPage()

    def section(self, sheet, scale=None):
        """The section as a perfect fit gives it, on the page's rendering."""
        pixels = sheet.image.shape[1] / PAGE[0]
        across, up = (POINTS * pixels * one for one in self.stretch)
        values = {
            name: value * (1 if name == "girders" else up if "thick" in name or name == "depth" else across)
            for name, value in self.shape.parameters.items()
        }
        drawn = build_shape(self.shape.template, values)
        origin = (ORIGIN[0] * pixels, (PAGE[1] - ORIGIN[1]) * pixels)
        shape = scale and scale_shape(drawn, scale.metres_per_pixel)
        return Section(sheet.source, 1, (0, 0, 1, 1), origin, drawn, shape, scale)


def write_pdf(path, *plans):
    file = io.BytesIO()
    canvas = Canvas(file, pagesize=PAGE, invariant=True)
    for plan in plans:
        plan.draw(canvas)
    canvas.save()
    path.write_bytes(file.getvalue())
    return path
