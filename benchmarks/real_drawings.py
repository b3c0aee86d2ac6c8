"""Score the shipped method on real views: python benchmarks/real_drawings.py FOLDER [--sheets]

FOLDER holds drawings and a truth.json with each section's type, box and printed dimensions.
"""

import argparse
import json
from pathlib import Path

from infra_gis.geometry.templates import count_webs, describe
from infra_gis.inference.segmenter import SECTION_WEIGHTS, load_predictor
from infra_gis.io.drawings import read_sheets
from infra_gis.learn.section_scores import best_match, family
from infra_gis.model.section import Scale
from infra_gis.sections import CLASSES, find_sections

# The family of each labelled type, and the webs in one of its girders.
TYPES = {
    "slab": ("slab", 0),
    **dict.fromkeys(("t", "double_t", "multi_t", "double_tapered_t"), ("t", 1)),
    **dict.fromkeys(("i_girder", "i_girder_deck", "multi_t_bulb"), ("i", 1)),
    "box": ("box", 2),
    "steel_composite": ("steel girders", 1),
    "super_t_deck": ("u", 2),
    "adjacent_box_beams": ("box beams", 2),
}


def measured(shape):
    """A shape's dimensions under the names that truth.json uses."""
    p = {**shape.parameters, "overall_width": shape.width, "overall_depth": shape.depth}
    if "cantilever_left" in p:
        p["cantilever"] = (p["cantilever_left"] + p["cantilever_right"]) / 2
    if "girder_spacing" in p and "web_width" in p:
        p["clear_web_spacing"] = p["girder_spacing"] - p["web_width"]
        p["web_height"] = p["depth"] - p["slab_thickness"]
    if shape.template == "u_girder_deck":
        p["slab_thickness"] = p["top_slab_thickness"]
    return p


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--sheets", action="store_true", help="score whole sheets in place of views")
    parser.add_argument("--boxed", action="store_true", help="look only in each section's box, as --box does")
    arguments = parser.parse_args()
    predict = load_predictor(SECTION_WEIGHTS, CLASSES)
    right, within, spurious, ok, located = [], [], 0, 0, 0
    for entry in json.loads((arguments.folder / "truth.json").read_text(encoding="utf-8"))["files"]:
        if (entry["origin"] == "sheet") != arguments.sheets:
            continue
        sheet, reference, scale = (
            next(read_sheets(arguments.folder / entry["file"])[1]),
            entry["scale_ref"],
            None,
        )
        if reference:
            pixels = (
                reference["fraction_of_upright_page_width"]
                * sheet.image.shape[entry["rotate_ccw_to_upright"] == 0]
            )
            scale = Scale(reference["metres"] / pixels, "truth.json")
        boxes = [tuple(true["bbox"]) for true in entry["sections"]] if arguments.boxed else [None]
        found = [section for box in boxes for section in find_sections(sheet, predict, scale=scale, box=box)]
        matches = [best_match(true["bbox"], found) for true in entry["sections"]]
        located += sum(map(bool, matches))
        spurious += sum(section not in matches for section in found)
        for true, section in zip(entry["sections"], matches, strict=True):
            name, webs = TYPES.get(true["type"], (true["type"], 0))
            expected = (name, webs * (true["girders"] or 0))
            right.append(bool(section) and (family(section.drawn), count_webs(section.drawn)) == expected)
            ok += bool(section) and section.status == "ok"
            what = f"{describe(section.drawn)}, {section.status}" if section else "not found"
            print(f"{entry['file']:28}{true['type']:20}{'right' if right[-1] else 'WRONG':7}{what}")
            if not (scale and entry["drawn_to_scale"]):
                continue
            ours = measured(section.shape) if section else {}
            for key, printed in (true["dims_m"] | true["derived_m"]).items():
                if printed and (key in ours or key.startswith(("overall", "web_width", "flange_thickness"))):
                    allowed = max(0.03 * printed, 3 * scale.metres_per_pixel)
                    within.append(key in ours and abs(ours[key] - printed) <= allowed)
                    value = ours.get(key, float("nan"))
                    print(f"    {key:24}{printed:8.3f}{value:8.3f}{'' if within[-1] else '  OFF'}")
    print(f"Found: {located} of {len(right)}")
    print(f"Right family and webs: {sum(right)} of {len(right)}; marked ok: {ok}; spurious: {spurious}")
    print(f"Printed dimensions within 3% or 3 px: {sum(within)} of {len(within)}")


if __name__ == "__main__":
    main()
