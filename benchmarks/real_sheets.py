"""Score `infra-gis sections` with no options: python benchmarks/real_sheets.py FOLDER [--generated N]

FOLDER holds drawings and a truth.json with each section's box and printed dimensions. With --generated, N
generated vector PDFs and N worn scans of them are scored too. With --altered, each real drawing is instead
scored as a scan at another size, as a JPEG, askew or turned.
"""

import argparse
import json
import resource
import tempfile
import time
from dataclasses import dataclass
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np
import shapely

from infra_gis.geometry.zoom import zoomed
from infra_gis.io.drawings import read_sheets
from infra_gis.jobs.sections import DrawingReader
from infra_gis.learn.section_scores import best_match
from infra_gis.model.sheet import Sheet
from infra_gis.sections.upright import turned
from infra_gis.synth.drawings import make_test_drawing

KEYS = ("overall_width", "overall_depth", "web_width", "flange_thickness")

ALTERATIONS = ((0.8, 0, 90), (1, 1.3, 90), (1, 0, 40), (1, 90, 90), (1.3, 0, 70), (1, -0.7, 60))
"""The zoom, the turn in degrees and the JPEG quality, which the drawings take in turn."""


@dataclass
class Value:
    """One true length, and what was reported for it; None where the section or its scale was not found."""

    name: str
    true: float
    ours: float | None
    ok: bool

    @property
    def is_off(self):
        return abs(self.ours - self.true) > max(0.03 * self.true, 0.02)


def lengths_of(shape):
    return {**shape.parameters, "overall_width": shape.width, "overall_depth": shape.depth} if shape else {}


def compare(name, true, section):
    ours, ok = lengths_of(section and section.shape), bool(section) and section.status == "ok"
    return [Value(f"{name} {key}", true[key], ours.get(key), ok) for key in KEYS if true.get(key)]


def read(path):
    return [section for page in DrawingReader().read(path) for section in page.sections]


def report(label, values, listed=0.01):
    measured = [value for value in values if value.ours is not None]
    errors = np.array([value.ours - value.true for value in measured])
    for value in values:
        if listed and (value.ours is None or abs(value.ours - value.true) > listed):
            ours = (
                "not measured" if value.ours is None else f"{value.ours:.4f} {'ok' if value.ok else 'review'}"
            )
            print(f"  {value.name:52}{value.true:8.4f}  {ours}")
    passed = [value for value in measured if value.ok]
    print(
        f"{label}: {len(measured)} of {len(values)} lengths measured; median error "
        f"{1000 * np.median(abs(errors)):.1f} mm, standard deviation {1000 * errors.std():.1f} mm, "
        f"{(abs(errors) <= 0.001).sum()} within 1 mm; in sections marked ok, "
        f"{sum(value.is_off for value in passed)} of {len(passed)} are off by over 3% and 2 cm"
    )


def real(folder):
    values, matched, on_negatives, seconds = [], [], 0, {}
    for entry in json.loads((folder / "truth.json").read_text(encoding="utf-8"))["files"]:
        start = time.process_time()
        found = read(folder / entry["file"])
        seconds[entry["file"]] = time.process_time() - start, bool(entry["sections"])
        on_negatives += len(found) * entry["negative"]
        for number, true in enumerate(entry["sections"], 1):
            matched.append(best_match(true["bbox"], found))
            values += compare(f"{entry['file']} {number}", true["dims_m"] | true["derived_m"], matched[-1])
    report("Real drawings", values)
    print(f"Sections found: {sum(map(bool, matched))} of {len(matched)}; on the negatives: {on_negatives}")
    for label, wanted in (("with", True), ("without", False)):
        slowest = sorted(
            ((round(s, 1), name) for name, (s, has) in seconds.items() if has == wanted), reverse=True
        )
        print(f"CPU seconds of the slowest pages {label} sections: {slowest[:4]}")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GB")


def altered(folder):
    values, matched, reader = [], [], DrawingReader()
    entries = json.loads((folder / "truth.json").read_text(encoding="utf-8"))["files"]
    for entry, (zoom, degrees, quality) in zip(
        (one for one in entries if one["sections"]), cycle(ALTERATIONS)
    ):
        image = zoomed(next(read_sheets(folder / entry["file"])[1]).image, zoom)
        page = turned(Sheet("", 1, image), degrees)
        jpeg = cv2.imencode(".jpg", page.sheet.image, (cv2.IMWRITE_JPEG_QUALITY, quality))[1]
        found = reader.sections_on(Sheet(entry["file"], 1, cv2.imdecode(jpeg, cv2.IMREAD_GRAYSCALE)), None)
        for number, true in enumerate(entry["sections"], 1):
            corners = shapely.get_coordinates(shapely.box(*true["bbox"])) * image.shape[::-1]
            shares = page.from_page(corners) / page.sheet.image.shape[::-1]
            matched.append(best_match((*shares.min(axis=0), *shares.max(axis=0)), found))
            values += compare(f"{entry['file']} {number}", true["dims_m"] | true["derived_m"], matched[-1])
    report("Altered drawings", values)
    print(f"Sections found: {sum(map(bool, matched))} of {len(matched)}")


def generated(first, count, listed):
    values = {"pdf": [], "png": []}
    with tempfile.TemporaryDirectory() as scratch:
        for seed in range(first, first + count):
            drawing = make_test_drawing(seed)
            for kind, content in (
                ("pdf", drawing.pdf),
                ("png", cv2.imencode(".png", drawing.image)[1].tobytes()),
            ):
                path = Path(scratch, f"{seed}.{kind}")
                path.write_bytes(content)
                found = read(path)
                for true in drawing.sections:
                    values[kind] += compare(path.name, lengths_of(true.shape), best_match(true.box, found))
    report("Generated vector PDFs", values["pdf"], listed and 0.001)
    report("Generated worn scans", values["png"], listed and 0.02)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, nargs="?")
    parser.add_argument("--generated", type=int, default=0, metavar="N")
    parser.add_argument("--seed", type=int, default=9000, help="of the first generated drawing")
    parser.add_argument("--altered", action="store_true")
    parser.add_argument("--list", action="store_true", help="name each miss on the generated drawings too")
    arguments = parser.parse_args()
    if arguments.folder and arguments.altered:
        altered(arguments.folder)
    elif arguments.folder:
        read(min(arguments.folder.glob("*.png")))  # start-up is not timed
        real(arguments.folder)
    if arguments.generated:
        generated(arguments.seed, arguments.generated, arguments.list)
