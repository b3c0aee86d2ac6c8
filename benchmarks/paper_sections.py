"""Both methods on the same views: python benchmarks/paper_sections.py [--detector FILE] [--real FOLDER]

FOLDER holds drawings and a truth.json. A view is cut from each sheet, as the paper has a person do.
"""

import argparse
import json
import time
from dataclasses import dataclass
from functools import partial
from itertools import pairwise, product
from pathlib import Path

import numpy as np
import shapely

from infra_gis.geometry.girders import paper_girders
from infra_gis.geometry.templates.paper import PAPER_TEMPLATES
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.io.drawings import read_sheets
from infra_gis.jobs.sections import DrawingReader
from infra_gis.learn.sam import Segmenter
from infra_gis.learn.section_scores import MIN_OVERLAP, best_match, overlap
from infra_gis.learn.yolo import Detector
from infra_gis.model.section import Scale
from infra_gis.model.sheet import Sheet
from infra_gis.sections import CLASSES, find_sections
from infra_gis.sections.paper_pipeline import PaperPipeline, detected_girders
from infra_gis.synth.dice import Dice
from infra_gis.synth.drawings import TEST_PIXEL_SIZES, make_drawing
from infra_gis.synth.drawings.shapes import random_shape

DIMENSIONS = ("overall_width", "overall_depth", "web_width", "flange_thickness")

OURS = ("default reading no text", "default", "default with no scale given")
"""The first does the paper's work: it is given the scale, and reads no printed dimension."""

NEAREST = dict.fromkeys(("slab", "adjacent_box_beams", "box_culvert", "steel_box"), "slab")
NEAREST |= dict.fromkeys(("double_tapered_t", "box", "super_t_deck"), "tapered_t")
"""The paper's template for each labelled type that is no T."""

FIRST_SEED = 1_000_000
"""Past those that either network was trained on."""


@dataclass(frozen=True)
class View:
    """An image, its scale, each section's box and dimensions, the true detections, and its groups."""

    sheet: Sheet
    scale: Scale
    truth: list
    girders: list
    groups: list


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


def real_view(folder, entry, sections):
    """A drawing turned upright. Of a sheet, only the first section with the room for its dimensions."""
    image, reference = next(read_sheets(folder / entry["file"])[1]).image, entry["scale_ref"]
    boxes = np.reshape([one["bbox"] for one in sections], (-1, 2, 2))
    for _ in range(entry["rotate_ccw_to_upright"] // 90):
        image, boxes = np.rot90(image), np.sort(boxes[..., ::-1] * (1, -1) + (0, 1), axis=1)
    scale = reference["metres"] / reference["fraction_of_upright_page_width"] / image.shape[1]
    boxes *= image.shape[::-1]
    if entry["origin"] == "sheet":
        margin = np.dot((0.15, 0.75), boxes[0, 1] - boxes[0, 0])
        left, top, right, bottom = np.maximum(boxes[0] + [[-margin], [margin]], 0).astype(int).ravel()
        image, boxes = image[top:bottom, left:right], boxes[:1] - (left, top)
    truth, girders = [], []
    for box, one in zip(boxes, sections, strict=False):
        true = wanted(one["dims_m"] | one["derived_m"])
        if "box" in one["type"]:  # the paper's templates are solid, so they have no such web
            true.pop("web_width", None)
        truth.append((tuple((box / image.shape[::-1]).ravel()), true))
        cuts = pairwise(np.linspace(*box[:, 0], (one["girders"] or 1) + 1))
        girders += [(NEAREST.get(one["type"], "t"), (a, box[0, 1], b, box[1, 1]), 1.0) for a, b in cuts]
    groups = ["real", *["real, drawn to scale"] * bool(entry["drawn_to_scale"])]
    groups += ["real, the paper's templates"] * bool(entry["paper_template"])
    sheet = Sheet(entry["file"], 1, np.ascontiguousarray(image))
    return View(sheet, Scale(scale, "truth.json"), truth, girders, groups)


def real_views(folder):
    """One view from each drawing with a scale and printed dimensions."""
    seen = set()
    for entry in json.loads((folder / "truth.json").read_text(encoding="utf-8"))["files"]:
        sections = [one for one in entry["sections"] if wanted(one["dims_m"] | one["derived_m"])]
        group = entry["same_source_view_group"] or entry["file"]
        if sections and entry["scale_ref"] and group not in seen:
            seen.add(group)
            yield real_view(folder, entry, sections)


def generated_views(count):
    """Worn scans of the paper's three templates in turn."""
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        dice = Dice(seed + 1)
        shape = random_shape(dice, PAPER_TEMPLATES[seed % 3])
        drawing = make_drawing(seed, pixel_size=dice(*TEST_PIXEL_SIZES), shapes=[shape], worn=True)
        [true] = drawing.sections
        girders = [(one.template, one.box, 1.0) for one in paper_girders([true])]
        sheet = Sheet(f"{seed} {shape.template}", 1, drawing.image)
        yield View(sheet, true.scale, [(true.box, dimensions_of([shape]))], girders, ["generated"])


def with_true_boxes(view, segment):
    """The paper's pipeline with a detector that makes no mistake."""
    return PaperPipeline(partial(detected_girders, lambda _: view.girders, segment))


def clocks():
    return np.array([time.process_time(), time.perf_counter()])


def summarise(group, names, errors, seconds):
    """Two methods are compared on the dimensions that both give, so that neither gains by leaving one out."""
    print(f"\n{group}: {len(seconds)} views, {len(errors)} dimensions")
    means = seconds.mean(axis=0)
    for name, own, (cpu, wall), ratios in zip(names, errors.T, means, means[0] / means, strict=True):
        reuses_encoding = name != names[0] and name not in OURS
        speed = "" if reuses_encoding else f", {cpu:.2f} CPU s and {wall:.2f} s a view"
        speed += ", {:.1f} and {:.1f} times the speed".format(*ratios) if name in OURS else ""
        print(f"  {name}: {np.isfinite(own).sum()} measured{speed}")
    for pair in product(range(len(names) - len(OURS)), range(-len(OURS), 0)):
        both = errors[:, pair][np.isfinite(errors[:, pair]).all(axis=1)]
        if len(both):
            rows = {
                "median": np.median(abs(both), axis=0),
                "mean": abs(both).mean(axis=0),
                "std": both.std(axis=0),
            }
            sizes = ", ".join(f"{name} {a:.2f} to {b:.2f} cm" for name, (a, b) in rows.items())
            print(f"  {names[pair[0]]} to {names[pair[1]]}, on {len(both)}: {sizes}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", type=Path, help="without one, the paper's runs only on the true boxes")
    parser.add_argument("--sam", type=Path)
    parser.add_argument("--real", type=Path, metavar="FOLDER")
    parser.add_argument("--generated", type=int, default=6)
    arguments = parser.parse_args()
    ours, segment, trained = DrawingReader(), Segmenter(arguments.sam), {}
    if arguments.detector:
        trained["paper"] = PaperPipeline(
            partial(detected_girders, Detector.load(arguments.detector), segment)
        )
    outlines = partial(find_sections, predict=load_predictor(SECTION_WEIGHTS, CLASSES))
    views = [*(real_views(arguments.real) if arguments.real else ()), *generated_views(arguments.generated)]
    ours.sections_on(views[0].sheet, None)  # start-up
    names, results = [*trained, "paper with true boxes", *OURS], {}
    print(f"Errors in cm of: {'; '.join(names)}")
    for view in views:
        seconds, errors, groups = [], [], view.groups
        runs = (*trained.values(), with_true_boxes(view, segment), outlines, *[ours.sections_on] * 2)
        for name, run in zip(names, runs, strict=True):
            start = clocks()
            found = run(view.sheet, scale=None if name == OURS[-1] else view.scale)
            seconds.append(clocks() - start)
            if name == "paper" and found:
                groups = [*groups, f"{groups[0]}, where the detector finds something"]
            pairs = [(measured(box, found, name not in OURS), true) for box, true in view.truth]
            errors.append([100 * (own.get(key, np.nan) - true[key]) for own, true in pairs for key in true])
        print(f"{view.sheet.source:32}" + "".join(f"{cpu:8.1f}s" for cpu, _ in seconds))
        for key, *row in zip((key for _, true in view.truth for key in true), *errors, strict=True):
            print(f"    {key:28}" + "".join(f"{value:9.1f}" for value in row), flush=True)
        for group in groups:
            results.setdefault(group, []).append((np.transpose(errors), seconds))
    for group, rows in results.items():
        summarise(group, names, np.vstack([row[0] for row in rows]), np.array([row[1] for row in rows]))


if __name__ == "__main__":
    main()
