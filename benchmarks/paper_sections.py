"""Both methods on the same views: python benchmarks/paper_sections.py DETECTOR [--real FOLDER]

FOLDER holds drawings and a truth.json. A view is cut from each sheet, as the paper has a person do.
"""

import argparse
import json
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import shapely

from infra_gis.geometry.templates.paper import PAPER_TEMPLATES
from infra_gis.io.drawings import read_sheets
from infra_gis.jobs.sections import DrawingReader
from infra_gis.learn.section_scores import MIN_OVERLAP, best_match, overlap
from infra_gis.model.section import Scale
from infra_gis.model.sheet import Sheet
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings import TEST_PIXEL_SIZES, make_drawing
from infra_gis.synth.drawings.shapes import random_shape

DIMENSIONS = ("overall_width", "overall_depth", "web_width", "flange_thickness")

FIRST_SEED = 1_000_000
"""Past those that either network was trained on."""


@dataclass(frozen=True)
class View:
    """An image, its scale, the box and true dimensions of each section, and the groups that it counts in."""

    sheet: Sheet
    scale: Scale
    truth: list
    groups: tuple


def wanted(values):
    return {name: values[name] for name in DIMENSIONS if values.get(name)}


def dimensions_of(shapes):
    """The dimensions of one shape, or of a deck's girders from the left. The width is the outermost's."""
    webs = [shape.parameters["web_width"] for shape in shapes if "web_width" in shape.parameters]
    tips = [shape.parameters.get("flange_thickness", 0) for shape in (shapes[0], shapes[-1])]
    values = {"overall_width": shapes[0].width, "overall_depth": np.median([one.depth for one in shapes])}
    return wanted(values | {"web_width": np.median(webs or 0), "flange_thickness": np.mean(tips)})


def measured(box, found, paper):
    """What a method makes of one true section. The paper's girders are joined by the true box."""
    if not paper:
        section = best_match(box, found)
        return dimensions_of([section.shape]) if section and section.shape else {}
    inside = [one for one in found if shapely.box(*box).contains(shapely.box(*one.box).centroid)]
    if (
        not inside
        or overlap(box, shapely.total_bounds([shapely.box(*one.box) for one in inside])) < MIN_OVERLAP
    ):
        return {}
    inside.sort(key=lambda one: one.origin[0])
    edges = [one.origin[0] + side * one.drawn.width / 2 for one in inside for side in (-1, 1)]
    width = np.ptp(edges) * inside[0].scale.metres_per_pixel
    return dimensions_of([one.shape for one in inside]) | {"overall_width": width}


def real_views(folder):
    """One view from each drawing with a scale and printed dimensions, upright."""
    seen = set()
    for entry in json.loads((folder / "truth.json").read_text(encoding="utf-8"))["files"]:
        truth = [
            (one["bbox"], wanted(one["dims_m"] | one["derived_m"]), one["type"]) for one in entry["sections"]
        ]
        truth, group = [one for one in truth if one[1]], entry["same_source_view_group"] or entry["file"]
        if not (truth and entry["scale_ref"]) or group in seen:
            continue
        seen.add(group)
        image, turns = (
            next(read_sheets(folder / entry["file"])[1]).image,
            entry["rotate_ccw_to_upright"] // 90,
        )
        boxes = np.reshape([box for box, _, _ in truth], (-1, 2, 2))
        for _ in range(turns):
            boxes = np.sort(boxes[..., ::-1] * (1, -1) + (0, 1), axis=1)
        image, reference = np.rot90(image, turns), entry["scale_ref"]
        scale = reference["metres"] / reference["fraction_of_upright_page_width"] / image.shape[1]
        boxes *= image.shape[::-1]
        if entry["origin"] == "sheet":
            truth, boxes = truth[:1], boxes[:1]
            size = boxes[0, 1] - boxes[0, 0]
            margin = 0.15 * size[0] + 0.75 * size[1]
            left, top, right, bottom = np.maximum(boxes[0] + [[-margin], [margin]], 0).astype(int).ravel()
            image, boxes = image[top:bottom, left:right], boxes - (left, top)
        truth = [  # the paper's templates are solid, so their web is not that of a box
            (
                tuple((box / image.shape[::-1]).ravel()),
                {k: v for k, v in true.items() if not ("box" in kind and k == "web_width")},
            )
            for box, (_, true, kind) in zip(boxes, truth, strict=True)
        ]
        groups = ("real", *["real, drawn to scale"] * bool(entry["drawn_to_scale"]))
        groups += ("real, the paper's templates",) * bool(entry["paper_template"])
        yield View(
            Sheet(entry["file"], 1, np.ascontiguousarray(image)), Scale(scale, "truth.json"), truth, groups
        )


def generated_views(count):
    """Worn scans of the paper's three templates in turn."""
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        dice = Dice(seed + 1)
        shape = random_shape(dice, PAPER_TEMPLATES[seed % 3])
        drawing = make_drawing(seed, pixel_size=dice(*TEST_PIXEL_SIZES), shapes=[shape], worn=True)
        [true] = drawing.sections
        sheet = Sheet(f"{seed} {shape.template}", 1, drawing.image)
        yield View(sheet, true.scale, [(true.box, dimensions_of([shape]))], ("generated",))


def summarise(group, names, errors, seconds):
    """Errors count only where every method gives the dimension, so that none gains by leaving one out."""
    shared = errors[np.isfinite(errors).all(axis=1)]
    print(f"\n{group}: {len(seconds)} views, {len(errors)} dimensions, {len(shared)} measured by all")
    print(f"{'':24}{'measured':>9}{'median cm':>11}{'mean cm':>9}{'std cm':>8}{'CPU s a view':>14}")
    for name, every, own, times in zip(names, errors.T, shared.T, seconds.T, strict=True):
        sizes = f"{np.median(abs(own)):11.2f}{abs(own).mean():9.2f}{own.std():8.2f}"
        print(f"{name:24}{np.isfinite(every).sum():9}{sizes}{times.mean():14.2f}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("detector", type=Path)
    parser.add_argument("--sam", type=Path)
    parser.add_argument("--real", type=Path)
    parser.add_argument("--generated", type=int, default=12)
    arguments = parser.parse_args()
    ours, paper = DrawingReader(), DrawingReader(method="paper", model=arguments.detector, sam=arguments.sam)
    methods = {
        "paper, scale given": (paper, True),
        "default, scale given": (ours, True),
        "default": (ours, False),
    }
    views = [*(real_views(arguments.real) if arguments.real else ()), *generated_views(arguments.generated)]
    ours.sections_on(views[0].sheet, None)  # start-up
    print(f"Errors in cm of: {'; '.join(methods)}")
    results = {}
    for view in views:
        seconds, errors = [], []
        for reader, given in methods.values():
            start = time.process_time()
            found = reader.sections_on(view.sheet, view.scale if given else None)
            seconds.append(time.process_time() - start)
            pairs = [(measured(box, found, reader is paper), true) for box, true in view.truth]
            errors.append(
                [100 * (own.get(name, np.nan) - true[name]) for own, true in pairs for name in true]
            )
        print(f"{view.sheet.source:32}" + "".join(f"{value:8.1f}s" for value in seconds))
        for name, *row in zip((name for _, true in view.truth for name in true), *errors, strict=True):
            print(f"    {name:28}" + "".join(f"{value:9.1f}" for value in row), flush=True)
        for group in view.groups:
            results.setdefault(group, []).append((np.transpose(errors), seconds))
    for group, rows in results.items():
        summarise(group, methods, np.vstack([row[0] for row in rows]), np.array([row[1] for row in rows]))


if __name__ == "__main__":
    main()
